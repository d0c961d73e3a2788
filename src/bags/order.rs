//! Orders of bags and of points that come from the data alone. What is drawn along them does not depend on the order
//! of rows, columns or bags, nor on the units of the features.

use std::collections::HashMap;

use ndarray::{Array1, Array2, ArrayView1, Axis, azip};

use super::median::{ROUNDED_BITS, fingerprint, scramble};
use super::{Bags, ROWS_PER_TASK, Row};
use crate::runtime::{Job, Result, memory, vectorised};

/// Values count as at most this large, so that their squares do not overflow.
const LARGEST: f64 = 1e150;
/// A sum over the features is kept in so many parts, so that no term waits for the one before.
const LANES: usize = 16;

/// The weighted mean and standard deviation of each feature, with a row for each bag.
pub(crate) struct BagMoments {
    pub(crate) means: Array2<f64>,
    pub(crate) deviations: Array2<f64>,
}

impl Bags {
    /// The number of bags in one parallel task of a pass over points.
    pub(crate) fn bags_per_task(&self) -> usize {
        (ROWS_PER_TASK * self.len()).div_ceil(self.point_count())
    }

    /// The results of `work` for each bag, computed in parallel.
    pub(crate) fn map_bags<T: Send>(&self, job: &Job, work: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
        let step = self.bags_per_task();
        let run =
            |task: usize| (task * step..self.len().min((task + 1) * step)).map(&work).collect::<Vec<T>>();
        Ok(job.map(self.len().div_ceil(step), |task, _| Ok(run(task)))?.into_iter().flatten().collect())
    }

    /// One bag's mean and standard deviation of each feature. That of a constant is exactly 0.
    pub(crate) fn moments_of(&self, bag: usize) -> [Vec<f64>; 2] {
        let [mut origin, mut point, mut sums, mut squares] = std::array::from_fn(|_| vec![0.0; self.dim]);
        let rows = || self.rows_of(bag).filter(|row| row.weight > 0.0);
        self.read(rows().next().expect("each bag has weight").stored, &mut origin);
        origin.iter_mut().for_each(|origin| *origin = origin.clamp(-LARGEST, LARGEST));
        vectorised!(_simd => for row in rows() {
            self.read(row.stored, &mut point);
            for ((sum, square), (value, origin)) in
                sums.iter_mut().zip(&mut squares).zip(point.iter().zip(&origin))
            {
                let offset = value.clamp(-LARGEST, LARGEST) - origin;
                *sum += row.weight * offset;
                *square += row.weight * offset * offset;
            }
        });
        squares
            .iter_mut()
            .zip(&sums)
            .for_each(|(square, sum)| *square = (*square - sum * sum).max(0.0).sqrt());
        sums.iter_mut().zip(origin).for_each(|(sum, origin)| *sum += origin);
        [sums, squares]
    }

    /// The features of panels come side by side.
    pub(crate) fn bag_moments(&self, job: &Job) -> Result<BagMoments> {
        if self.has_panels() {
            let parts: Vec<BagMoments> =
                self.parts().map(|part| part.bag_moments(job)).collect::<Result<_>>()?;
            let join = |of: fn(&BagMoments) -> &Array2<f64>| {
                let views: Vec<_> = parts.iter().map(|part| of(part).view()).collect();
                memory::copy(&ndarray::concatenate(Axis(1), &views).expect("each panel has every bag"))
            };
            return Ok(BagMoments {
                means: join(|own| &own.means)?,
                deviations: join(|own| &own.deviations)?,
            });
        }
        let blank = || memory::matrix(self.len(), self.dim, "the bags' means");
        let (mut means, mut deviations, step) = (blank()?, blank()?, self.bags_per_task());
        let digests = self.digests(job)?;
        let tasks =
            means.axis_chunks_iter_mut(Axis(0), step).zip(deviations.axis_chunks_iter_mut(Axis(0), step));
        job.for_each(tasks.enumerate(), |(task, (mut means, mut deviations))| {
            for row in 0..means.nrows() {
                let bag = task * step + row;
                let [mean, deviation] =
                    digests.as_ref().map_or_else(|| self.moments_of(bag), |all| all[bag].moments.clone());
                means.row_mut(row).assign(&ndarray::aview1(&mean));
                deviations.row_mut(row).assign(&ndarray::aview1(&deviation));
            }
        })?;
        Ok(BagMoments { means, deviations })
    }

    fn fingerprints(&self, job: &Job) -> Result<Vec<u64>> {
        match self.digests(job)? {
            Some(digests) => Ok(digests.iter().map(|digest| digest.fingerprint).collect()),
            None => self.map_bags(job, |bag| self.fingerprint_of(bag)),
        }
    }

    /// A number that identical bags share, whatever the order of their points.
    pub(super) fn fingerprint_of(&self, bag: usize) -> u64 {
        let (names, mut point, mut sum) = (self.item_names(), vec![0.0; self.dim], 0_u64);
        vectorised!(_simd => for row in self.rows_of(bag).filter(|row| row.weight > 0.0) {
            let own = match (self.tally(), names) {
                (_, Some(names)) => {
                    names[row.stored].bytes().fold(0, |print, byte| scramble(print ^ u64::from(byte)))
                }
                (Some(_), None) => row.stored as u64,
                (None, None) => {
                    self.read(row.stored, &mut point);
                    print_of_point(&point)
                }
            };
            sum = sum.wrapping_add(scramble(own ^ fingerprint(&[row.weight], ROUNDED_BITS)));
        });
        sum
    }

    /// The sets of two or more bags that are identical in single precision, each in rising order.
    pub(crate) fn identical_sets(&self, job: &Job) -> Result<Vec<Vec<usize>>> {
        let mut sets: HashMap<u64, Vec<usize>> = HashMap::new();
        self.fingerprints(job)?
            .into_iter()
            .zip(0..)
            .for_each(|(print, bag)| sets.entry(print).or_default().push(bag));
        let mut sets: Vec<Vec<usize>> = sets.into_values().filter(|set| set.len() > 1).collect();
        sets.sort_unstable();
        Ok(sets)
    }

    /// How often each distinct point of a bag occurs. An item whose count is not whole occurs once.
    pub(crate) fn multiplicities(&self, bag: usize) -> Vec<u64> {
        if let Some(tally) = self.tally() {
            return self
                .rows_of(bag)
                .map(|row| (row.weight * tally.draws[bag]).round().max(1.0) as u64)
                .collect();
        }
        let same = |a: &Row, b: &Row| {
            (0..self.dim).all(|feature| self.value(a.stored, feature) == self.value(b.stored, feature))
        };
        self.canonical_rows(bag).0.chunk_by(same).map(|repeats| repeats.len() as u64).collect()
    }

    /// The positions of the bags, ordered by a smooth function of their contents.
    pub(crate) fn canonical_order(&self, job: &Job) -> Result<Vec<usize>> {
        if let Some(first) = self.panels.first() {
            return first.canonical_order(job);
        }
        let keys: Vec<(f32, u64)> = if self.tally().is_some() {
            let concentrations = self.map_bags(job, |bag| self.concentration(bag) as f32)?;
            concentrations.into_iter().zip(self.fingerprints(job)?).collect()
        } else {
            let BagMoments { means, deviations } = self.bag_moments(job)?;
            let centre = means.mean_axis(Axis(0)).expect("there are bags");
            let (rows, mut sums) =
                (|| means.rows().into_iter().zip(deviations.rows()), Array1::<f64>::zeros(self.dim));
            for (means, deviations) in rows() {
                azip!((sum in &mut sums, mean in means, centre in &centre, deviation in deviations) {
                    *sum += (mean - centre).powi(2) + deviation.powi(2);
                });
            }
            let scales = (sums / self.len() as f64)
                .mapv(|variance| if variance > 1e-300 { variance.sqrt().recip() } else { 0.0 });
            // The bend keeps features that sum to a constant, such as one-hot codes, from cancelling.
            let key = |(means, deviations): (ArrayView1<f64>, ArrayView1<f64>)| {
                let bent = ((&means - &centre) * &scales).mapv_into(|offset| offset + 0.3 * offset.abs());
                ((bent.sum() + deviations.dot(&scales) * 0.7) as f32, 0)
            };
            rows().map(key).collect()
        };
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by(|&a, &b| keys[a].0.total_cmp(&keys[b].0).then(keys[a].1.cmp(&keys[b].1)));
        Ok(order)
    }

    /// A bag's points that have weight, ordered by a smooth function of their values, and a number for seeding
    /// draws from them that other bags are unlikely to share.
    pub(super) fn canonical_rows(&self, bag: usize) -> (Vec<Row>, u64) {
        let mut rows: Vec<Row> = self.rows_of(bag).filter(|row| row.weight > 0.0).collect();
        if self.tally().is_some() {
            let name = |row: &Row| self.item_names().map(|names| &names[row.stored]);
            rows.sort_by(|a, b| {
                (a.weight as f32).total_cmp(&(b.weight as f32)).then_with(|| name(a).cmp(&name(b)))
            });
            return (rows, (1e6 * self.concentration(bag)) as u64);
        }
        let [means, deviations] = self.moments_of(bag);
        let scales: Vec<f64> =
            deviations.iter().map(|&spread| if spread > 1e-300 { spread.recip() } else { 0.0 }).collect();
        let (mut point, mut size) = (vec![0.0; self.dim], 0.0);
        let mut keys: Vec<(u64, usize)> = Vec::with_capacity(rows.len());
        vectorised!(_simd => for row in &rows {
            self.read(row.stored, &mut point);
            for ((value, mean), scale) in point.iter_mut().zip(&means).zip(&scales) {
                let offset = (*value - mean) * scale;
                *value = offset + 0.3 * offset.abs();
            }
            let key = sum_in_lanes(&point);
            size += row.weight * key * key;
            // These bits sort as the number does.
            let bits = (key as f32).to_bits();
            keys.push((u64::from(if bits >> 31 == 1 { !bits } else { bits | 1 << 31 }), keys.len()));
        });
        keys.sort_unstable_by_key(|&(key, _)| key);
        for ties in keys.chunk_by_mut(|first, second| first.0 == second.0).filter(|ties| ties.len() > 1) {
            for (key, index) in ties.iter_mut() {
                let values = (0..self.dim).map(|feature| self.value(rows[*index].stored, feature).to_bits());
                *key = values.fold(rows[*index].weight.to_bits(), |print, bits| scramble(print ^ bits));
            }
            ties.sort_unstable_by_key(|&(key, _)| key);
        }
        (keys.into_iter().map(|(_, index)| rows[index]).collect(), (1e4 * size / self.dim as f64) as u64)
    }
}

/// It tells apart points that differ in single precision, or in the order of their columns.
#[inline(always)]
pub(crate) fn print_of_point(point: &[f64]) -> u64 {
    let mut print = 0_u64;
    for (column, &value) in point.iter().enumerate() {
        // Products of 32 bits vectorise everywhere, and mixing the halves between two of them leaves no linear pattern.
        let key = (column as u32).wrapping_mul(0x9e37_79b9);
        let first = u64::from((value as f32 + 0.0).to_bits() ^ key) * 0x85eb_ca6b;
        let mixed = (first ^ (first >> 32)) as u32;
        print = print
            .wrapping_add(first.rotate_left(32) ^ (u64::from(mixed) * u64::from((key ^ 0xc2b2_ae35) | 1)));
    }
    print
}

#[inline(always)]
fn sum_in_lanes(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let (mut lanes, sum) = ([0.0; LANES], rest.iter().sum());
    if chunks.is_empty() {
        return sum;
    }
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane += value;
        }
    }
    sum + lanes.iter().sum::<f64>()
}
