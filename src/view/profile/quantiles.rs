//! Each feature's mean, standard deviation and quantiles.

use ndarray::{Array2, Axis, aview1};

use super::Statistics;
use crate::bags::{Bags, Row};
use crate::engine::Engine;
use crate::persist::{Reader, Writer, require};
use crate::runtime::{Job, Result, memory};
use crate::view::{Input, References};

/// The outer ones see a population of a few percent.
const SHARES: [f64; 7] = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99];

#[derive(Debug)]
pub(super) struct Quantiles {
    dim: usize,
}

/// A whole number that sorts as the value does. Taking it twice gives the bits back.
fn sort_key(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// The quantiles of values with weights that sum to 1. Each value stands at the middle of its weight, and straight
/// lines run from the first to the last. With equal weights this is the default rule of R and NumPy.
/// The values are in rising order.
fn quantiles(values: &[[f64; 2]]) -> [f64; SHARES.len()] {
    let (mut index, mut middle) = (0, 0.5 * values[0][1]);
    let (first, last) = (middle, 1.0 - 0.5 * values[values.len() - 1][1]);
    SHARES.map(|share| {
        let share = first + share * (last - first);
        while let Some(&[[low, low_weight], [high, high_weight]]) = values[index..].first_chunk() {
            let gap = 0.5 * (low_weight + high_weight);
            if share < middle + gap {
                // A share that is at a value but for rounding gives just that value.
                let along = ((share - middle) / gap * 1e9).round().max(0.0) / 1e9;
                return if low == high { low } else { (1.0 - along) * low + along * high };
            }
            (index, middle) = (index + 1, middle + gap);
        }
        values[index][0]
    })
}

impl Statistics for Quantiles {
    fn fit(_: Engine, references: &References) -> Result<Self> {
        references.input.bags.require_coordinates("the view \"quantiles\"")?;
        Ok(Self { dim: references.input.bags.dim() })
    }

    fn read(_: &Reader, at: &str, dim: usize) -> Result<Self> {
        require((1..u32::MAX as usize).contains(&dim), &format!("{at}profiles")).map(|()| Self { dim })
    }

    fn write(&self, _: &mut Writer, _: &str) -> Result<()> {
        Ok(())
    }

    fn widths(&self) -> [usize; 2] {
        [self.dim, (2 + SHARES.len()) * self.dim]
    }

    fn of(&self, job: &Job, input: &Input) -> Result<Array2<f64>> {
        let bags = input.sample(job)?;
        let (mut profiles, step) =
            (memory::matrix(bags.len(), self.widths()[1], "the profiles")?, bags.bags_per_task());
        job.for_each(profiles.axis_chunks_iter_mut(Axis(0), step).enumerate(), |(task, mut profiles)| {
            let (mut rows, mut values, mut keys) = (Vec::new(), Vec::new(), Vec::new());
            for (mut profile, bag) in profiles.rows_mut().into_iter().zip(task * step..) {
                profile.iter_mut().zip(bags.moments_of(bag).concat()).for_each(|(out, moment)| *out = moment);
                rows.clear();
                rows.extend(bags.rows_of(bag).filter(|row| row.weight > 0.0));
                for feature in 0..self.dim {
                    values.clear();
                    let value = |row: &Row| bags.value(row.stored, feature);
                    if bags.is_weighted() {
                        values.extend(rows.iter().map(|row| [value(row), row.weight]));
                        values.sort_unstable_by(|a, b| {
                            a[0].total_cmp(&b[0]).then_with(|| a[1].total_cmp(&b[1]))
                        });
                    } else {
                        // Whole numbers sort several times as fast as pairs.
                        keys.clear();
                        keys.extend(rows.iter().map(|row| sort_key(value(row).to_bits() as i64)));
                        keys.sort_unstable();
                        values.extend(
                            keys.iter().map(|&key| [f64::from_bits(sort_key(key) as u64), rows[0].weight]),
                        );
                    }
                    quantiles(&values)
                        .into_iter()
                        .zip(2..)
                        .for_each(|(value, place)| profile[place * self.dim + feature] = value);
                }
            }
        })?;
        Ok(profiles)
    }

    fn of_points(&self, job: &Job, points: &Bags, slopes: &Array2<f64>) -> Result<Array2<f64>> {
        let scores = points.map_points(job, slopes.ncols(), |point, out: &mut [f64]| {
            out.iter_mut().zip(slopes.columns()).for_each(|(out, slopes)| *out = slopes.dot(&aview1(point)));
        })?;
        Ok(Array2::from_shape_vec((points.len(), slopes.ncols()), scores).expect("each point gave one row"))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quantiles_match_numpy() {
        let found = super::quantiles(&[1.0, 2.0, 4.0, 7.0, 9.0].map(|value| [value, 0.2]));
        let expected = [1.04, 1.2, 2.0, 4.0, 7.0, 8.6, 8.92];
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-8),
            "{found:?}"
        );
    }
}
