//! Rank normalisation of one feature: its weighted quantiles, and the straight lines between them.

use std::hint::select_unpredictable;

use super::{Bags, VALUES_PER_BLOCK, median};
use crate::runtime::statistics::normal_cdf;
use crate::runtime::{Result, memory, vectorised};

/// This many quantiles of a feature are kept, evenly spaced in normal scores.
pub(super) const KNOTS: usize = LINES + 1;
const LINES: usize = 256;
/// The normal score of the outermost quantiles; 0.02% of the points lie beyond each.
const EXTREME_SCORE: f64 = 3.5;

/// The share of the weight below each quantile, and its normal score.
pub(super) fn score_by_share() -> Vec<[f64; 2]> {
    let scores = (0..KNOTS).map(|knot| EXTREME_SCORE * (2.0 * knot as f64 / (KNOTS - 1) as f64 - 1.0));
    scores.map(|score| [normal_cdf(score), score]).collect()
}

/// Rising ranges of values, which widen with the distance from a centre so that they suit any tails.
struct Buckets {
    half_centre: f64,
    /// A distance's level is the high bits of its f64, counted from `lowest`.
    shift: u32,
    lowest: u64,
    /// On each side of the centre.
    levels: usize,
}

/// Each bucket's weight and number of points.
type Histogram = Vec<(f64, usize)>;

impl Buckets {
    const OCTAVES: usize = 16;

    fn new(bags: &Bags, feature: usize) -> Self {
        let mut sample: Vec<f64> =
            bags.spaced_rows(63).iter().map(|&row| 0.5 * bags.value(row, feature)).collect();
        let half_centre = median(&mut sample);
        let reach = sample.iter().fold(0.0, |reach: f64, half| reach.max((half - half_centre).abs()));
        let bits = bags.point_count().ilog2().saturating_sub(5).min(10);
        let shift = f64::MANTISSA_DIGITS - 1 - bits;
        let levels = Self::OCTAVES << bits;
        let lowest = ((16.0 * reach).to_bits() >> shift).saturating_sub(levels as u64);
        Self { half_centre, shift, lowest, levels }
    }

    /// Each point's bucket, and what the buckets then hold.
    fn fill(&self, bags: &Bags, feature: usize) -> Result<(Vec<u16>, Histogram)> {
        let mut all = memory::reserved(bags.point_count(), "a feature's values")?;
        let (mut buckets, mut histogram) = ([0; VALUES_PER_BLOCK], vec![(0.0, 0); 2 * self.levels]);
        bags.for_each_block(feature, &mut |values, weights| {
            vectorised!(_simd => for (bucket, &value) in buckets.iter_mut().zip(values) {
                *bucket = self.of(value) as u16;
            });
            for (&bucket, &weight) in buckets.iter().zip(weights) {
                let (mass, count) = &mut histogram[usize::from(bucket)];
                (*mass, *count) = (*mass + weight, *count + 1);
            }
            all.extend_from_slice(&buckets[..values.len()]);
        });
        Ok((all, histogram))
    }

    #[inline(always)]
    fn of(&self, value: f64) -> usize {
        let distance = 0.5 * value - self.half_centre;
        let level = (distance.abs().to_bits() >> self.shift).saturating_sub(self.lowest);
        let level = level.min(self.levels as u64 - 1) as usize;
        select_unpredictable(distance < 0.0, self.levels - 1 - level, self.levels + level)
    }
}

/// A feature's rising quantiles, each with its normal score. Every bag counts equally.
///
/// A histogram finds the buckets that hold a quantile, and only their values are sorted.
pub(super) fn knots(bags: &Bags, feature: usize, score_by_share: &[[f64; 2]]) -> Result<Vec<[f64; 2]>> {
    // The margin keeps rounding in the running sum from deciding a quantile that falls between two values.
    let quantile_counter = || {
        let mut shares = score_by_share.iter().map(|[share, _]| share - 1e-9).peekable();
        move |up_to: f64| std::iter::from_fn(|| shares.next_if(|&share| share <= up_to)).count()
    };
    let (buckets, histogram) = Buckets::new(bags, feature).fill(bags, feature)?;
    let per_bag = (bags.len() as f64).recip();

    // For each bucket that holds a quantile, the weight below it and its values.
    let (mut kept, mut places) = (Vec::new(), vec![u16::MAX; histogram.len()]);
    let (mut passed, mut below) = (quantile_counter(), 0.0);
    for (&(mass, count), place) in histogram.iter().zip(&mut places) {
        if passed(below + mass * per_bag) > 0 {
            *place = kept.len() as u16;
            kept.push((below, memory::reserved::<[f64; 2]>(count, "a feature's values")?));
        }
        below += mass * per_bag;
    }
    for (bag, ends) in bags.offsets().windows(2).enumerate() {
        let locate = bags.locator(bag);
        for (&bucket, point) in buckets[ends[0]..ends[1]].iter().zip(ends[0]..) {
            if let Some((_, values)) = kept.get_mut(usize::from(places[usize::from(bucket)])) {
                let row = locate(point);
                values.push([bags.value(row.stored, feature), row.weight * per_bag]);
            }
        }
    }

    let (mut passed, mut quantiles, mut scores) = (quantile_counter(), Vec::new(), Vec::new());
    for (mut below, mut values) in kept {
        values.sort_unstable_by(|first, second| first[0].total_cmp(&second[0]));
        for ties in values.chunk_by(|first, second| first[0] == second[0]) {
            let mass: f64 = ties.iter().map(|[_, weight]| weight).sum();
            if passed(below + mass) > 0 {
                quantiles.push(ties[0][0]);
                scores.push(below + 0.5 * mass);
            }
            below += mass;
        }
    }
    Lines::new(score_by_share).apply(&mut scores);
    Ok(quantiles.into_iter().zip(scores).map(Into::into).collect())
}

/// The piecewise linear function through up to [`KNOTS`] rising knots, constant beyond them.
pub(super) struct Lines {
    /// The last knot fills the rest.
    knots: [[f64; 2]; KNOTS],
}

impl Lines {
    pub(super) fn new(knots: &[[f64; 2]]) -> Self {
        let mut padded = [knots[knots.len() - 1]; KNOTS];
        padded[..knots.len()].copy_from_slice(knots);
        Self { knots: padded }
    }

    /// Each stage runs over a whole block, so that no value waits for its own last step.
    pub(super) fn apply(&self, values: &mut [f64]) {
        /// Lines in each group. A value is compared with the first of every group, and then halves its own.
        const GROUP: usize = 16;
        let pivots: [f64; LINES / GROUP - 1] =
            std::array::from_fn(|group| self.knots[(group + 1) * GROUP][0]);
        let mut lines = [0_usize; VALUES_PER_BLOCK];
        let mut ends = [[0.0; VALUES_PER_BLOCK]; 4];
        for values in values.chunks_mut(VALUES_PER_BLOCK) {
            vectorised!(_simd => for (line, &value) in lines.iter_mut().zip(&*values) {
                *line = 0;
                for pivot in pivots {
                    *line += GROUP * usize::from(pivot <= value);
                }
            });
            for half in [GROUP / 2, GROUP / 4, GROUP / 8, GROUP / 16] {
                for (line, &value) in lines.iter_mut().zip(&*values) {
                    let middle = (*line + half) % LINES;
                    *line = select_unpredictable(self.knots[middle][0] <= value, middle, *line);
                }
            }
            let [lows, low_scores, highs, high_scores] = &mut ends;
            for (at, line) in lines[..values.len()].iter().enumerate() {
                [lows[at], low_scores[at]] = self.knots[line % LINES];
                [highs[at], high_scores[at]] = self.knots[line % LINES + 1];
            }
            vectorised!(_simd => for (at, value) in values.iter_mut().enumerate().take(VALUES_PER_BLOCK) {
                *value = between([lows[at], low_scores[at]], [highs[at], high_scores[at]], *value);
            });
        }
    }
}

#[inline(always)]
fn between([low, low_score]: [f64; 2], [high, high_score]: [f64; 2], value: f64) -> f64 {
    let share = (0.5 * value - 0.5 * low) / (0.5 * high - 0.5 * low).max(f64::MIN_POSITIVE);
    let score = low_score + share.max(0.0) * (high_score - low_score);
    if value < high { score } else { high_score }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::bags::{Naming, Values};

    fn by_sorting(bags: &Bags) -> Vec<f64> {
        let mut column: Vec<(f64, f64)> =
            bags.rows().map(|row| (bags.value(row.stored, 0), row.weight)).collect();
        column.sort_by(|first, second| first.0.total_cmp(&second.0));
        let quantile = |[share, _]: [f64; 2]| {
            let mut below = 0.0;
            let found = column.iter().find(|(_, weight)| {
                below += weight / bags.len() as f64;
                below >= share - 1e-9
            });
            found.expect("the weights sum to 1").0
        };
        let mut quantiles: Vec<f64> = score_by_share().into_iter().map(quantile).collect();
        quantiles.dedup();
        quantiles
    }

    #[test]
    fn knots_are_the_quantiles_of_a_full_sort() {
        let shapes: [fn(f64) -> f64; 6] = [
            |unit| unit,
            |unit| (60.0 * unit).exp(),
            |unit| (unit - 0.7).max(0.0),
            |unit| (9.0 * unit).round() - 4.0,
            |unit| (2.0 * unit - 1.0) * f64::MAX,
            |unit| if unit < 0.999 { 1e9 } else { 1e9 + unit },
        ];
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for (shape, count) in shapes.iter().flat_map(|shape| [3, 70, 20_000].map(|count| (shape, count))) {
            let values = Values::F64((0..count).map(|_| shape(random.random())).collect());
            let bags = Bags::assemble(values, 1, &[0, count / 3, count], None, Naming::default());
            let knots = knots(&bags, 0, &score_by_share()).unwrap();
            assert_eq!(knots.iter().map(|knot| knot[0]).collect::<Vec<_>>(), by_sorting(&bags));
            let beyond = [[f64::MIN, knots[0][1]], [f64::MAX, knots[knots.len() - 1][1]]];
            let (mut values, scores): (Vec<f64>, Vec<f64>) =
                knots.iter().chain(&beyond).map(|&[value, score]| (value, score)).unzip();
            Lines::new(&knots).apply(&mut values);
            assert_eq!(values, scores);
        }
    }
}
