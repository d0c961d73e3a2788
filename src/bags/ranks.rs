//! Rank normalisation of one feature: its weighted quantiles, and the straight lines between them.

use std::sync::OnceLock;

use super::{Bags, VALUES_PER_BLOCK, median};
use crate::runtime::statistics::normal_cdf;
use crate::runtime::{Result, memory, vectorised};

/// This many quantiles of a feature are kept, evenly spaced in normal scores.
const KNOTS: usize = 257;
/// The normal score of the outermost quantiles; 0.02% of the points lie beyond each.
const EXTREME_SCORE: f64 = 3.5;

/// The share of the weight below each quantile, and its normal score.
pub(super) fn score_by_share() -> &'static Lines {
    static LINES: OnceLock<Lines> = OnceLock::new();
    let scores = (0..KNOTS).map(|knot| EXTREME_SCORE * (2.0 * knot as f64 / (KNOTS - 1) as f64 - 1.0));
    LINES.get_or_init(|| Lines::new(scores.map(|score| [normal_cdf(score), score]).collect()))
}

/// Rising ranges of values, which widen with the distance from a centre so that they suit any tails.
#[derive(Clone, Debug, PartialEq)]
struct Buckets {
    half_centre: f64,
    /// A distance's level is the high bits of the upper half of its f64, counted from `lowest`.
    shift: u32,
    lowest: i32,
    /// On each side of the centre.
    levels: usize,
}

/// Each bucket's weight and number of points.
type Histogram = Vec<(f64, usize)>;

impl Buckets {
    const OCTAVES: usize = 16;

    /// For the points of one feature.
    fn of_feature(bags: &Bags, feature: usize) -> Self {
        let sample = bags.spaced_rows(63).iter().map(|&row| bags.value(row, feature)).collect();
        Self::new(sample, 16.0, bags.point_count().ilog2().saturating_sub(5).min(10))
    }

    /// They reach `margin` times as far as a `sample` of the values, and split each octave by so many `bits`.
    fn new(mut sample: Vec<f64>, margin: f64, bits: u32) -> Self {
        let half_centre = 0.5 * median(&mut sample);
        let reach = sample.iter().fold(0.0, |reach: f64, value| reach.max((0.5 * value - half_centre).abs()));
        let shift = f64::MANTISSA_DIGITS - 1 - 32 - bits;
        let levels = Self::OCTAVES << bits;
        let lowest = (((margin * reach).to_bits() >> (32 + shift)) as i32 - levels as i32).max(0);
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
    fn of(&self, value: f64) -> u32 {
        let upper = ((0.5 * value - self.half_centre + 0.0).to_bits() >> 32) as i32;
        let level = (((upper & i32::MAX) >> self.shift) - self.lowest).max(0).min(self.levels as i32 - 1);
        // The sign flips every bit, so that levels below the centre count down from it.
        (self.levels as i32 + (level ^ (upper >> 31))) as u32
    }
}

/// A feature's rising quantiles, each with its normal score. Every bag counts equally.
///
/// A histogram finds the buckets that hold a quantile, and only their values are sorted.
pub(super) fn knots(bags: &Bags, feature: usize, score_by_share: &Lines) -> Result<Lines> {
    // The margin keeps rounding in the running sum from deciding a quantile that falls between two values.
    let quantile_counter = || {
        let mut shares = score_by_share.knots().iter().map(|[share, _]| share - 1e-9).peekable();
        move |up_to: f64| std::iter::from_fn(|| shares.next_if(|&share| share <= up_to)).count()
    };
    let (buckets, histogram) = Buckets::of_feature(bags, feature).fill(bags, feature)?;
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
    score_by_share.apply(&mut scores);
    Ok(Lines::new(quantiles.into_iter().zip(scores).map(Into::into).collect()))
}

/// The piecewise linear function through up to [`KNOTS`] rising knots, constant beyond them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lines {
    /// They are followed by a few at infinity, so that a search needs no check for the end.
    padded: Vec<[f64; 2]>,
    buckets: Buckets,
    /// For each bucket, the last knot in an earlier one, or the first knot.
    starts: Vec<u8>,
}

impl Lines {
    const PADDING: usize = 3;

    /// `None` unless the knots rise, and their number is right.
    pub(super) fn checked(knots: &[[f64; 2]]) -> Option<Self> {
        let is_valid = (1..=KNOTS).contains(&knots.len()) && knots.is_sorted_by(|low, high| low[0] < high[0]);
        is_valid.then(|| Self::new(knots.to_vec()))
    }

    fn new(mut knots: Vec<[f64; 2]>) -> Self {
        let buckets = Buckets::new(
            knots.iter().map(|knot| knot[0]).collect(),
            1.0,
            knots.len().ilog2().clamp(2, 8) - 2,
        );
        let mut starts = Vec::with_capacity(2 * buckets.levels);
        for (knot, &[value, _]) in knots.iter().enumerate().skip(1) {
            starts.resize(buckets.of(value) as usize + 1, (knot - 1) as u8);
        }
        starts.resize(2 * buckets.levels, (knots.len() - 1).min(u8::MAX.into()) as u8);
        knots.reserve_exact(Self::PADDING);
        knots.extend([[f64::INFINITY, knots[knots.len() - 1][1]]; Self::PADDING]);
        Self { padded: knots, buckets, starts }
    }

    pub(crate) fn knots(&self) -> &[[f64; 2]] {
        &self.padded[..self.padded.len() - Self::PADDING]
    }

    /// Each stage runs over a whole block, so that no value waits for its own last step.
    pub(super) fn apply(&self, values: &mut [f64]) {
        const BLOCK: usize = 64;
        let (knots, starts) = (&self.padded[..], &self.starts[..]);
        let (mut buckets, mut ends) = ([0; BLOCK], [[[0.0; 2]; 2]; BLOCK]);
        vectorised!(_simd => for values in values.chunks_mut(BLOCK) {
            for (bucket, &value) in buckets.iter_mut().zip(&*values) {
                *bucket = self.buckets.of(value);
            }
            for ((ends, &bucket), &value) in ends.iter_mut().zip(&buckets).zip(&*values) {
                let start = usize::from(starts[bucket as usize]);
                let next = &knots[start + 1..][..Self::PADDING];
                let [first, second, third] = [next[0][0] <= value, next[1][0] <= value, next[2][0] <= value];
                // Few buckets hold more than two knots.
                let line = if third { self.search(value) } else { start + usize::from(first) + usize::from(second) };
                *ends = [knots[line], knots[line + 1]];
            }
            for (value, &[low, high]) in values.iter_mut().zip(&ends) {
                *value = between(low, high, *value);
            }
        });
    }

    #[cold]
    fn search(&self, value: f64) -> usize {
        self.knots()[1..].partition_point(|knot| knot[0] <= value)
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
        let mut quantiles: Vec<f64> = score_by_share().knots().iter().copied().map(quantile).collect();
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
            let lines = knots(&bags, 0, score_by_share()).unwrap();
            let knots = lines.knots();
            assert_eq!(knots.iter().map(|knot| knot[0]).collect::<Vec<_>>(), by_sorting(&bags));
            let beyond = [[f64::MIN, knots[0][1]], [f64::MAX, knots[knots.len() - 1][1]]];
            let (mut values, scores): (Vec<f64>, Vec<f64>) =
                knots.iter().chain(&beyond).map(|&[value, score]| (value, score)).unzip();
            lines.apply(&mut values);
            assert_eq!(values, scores);
            let mut values: Vec<f64> = (0..500).map(|_| shape(random.random())).collect();
            let by_scanning = |&value: &f64| {
                let line = knots.iter().rposition(|knot| knot[0] <= value).unwrap_or(0);
                between(knots[line], knots[(line + 1).min(knots.len() - 1)], value)
            };
            let expected: Vec<f64> = values.iter().map(by_scanning).collect();
            lines.apply(&mut values);
            assert_eq!(values, expected);
        }
    }
}
