//! Rank normalisation of one feature: its weighted quantiles, and the straight lines between them.

use std::hint::select_unpredictable;

use super::{Bags, median};
use crate::runtime::statistics::normal_cdf;
use crate::runtime::{Result, memory};

/// This many quantiles of a feature are kept, evenly spaced in normal scores.
const KNOTS: usize = 257;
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

impl Buckets {
    const OCTAVES: usize = 16;

    fn new(bags: &Bags, feature: usize) -> Self {
        let mut sample: Vec<f64> =
            bags.spaced_rows(63).iter().map(|&row| 0.5 * bags.value(row, feature)).collect();
        let half_centre = median(&mut sample);
        let reach = sample.iter().fold(0.0, |reach: f64, half| reach.max((half - half_centre).abs()));
        let bits = bags.point_count().ilog2().saturating_sub(6).min(10);
        let (shift, levels) = (f64::MANTISSA_DIGITS - 1 - bits, Self::OCTAVES << bits);
        let lowest = ((16.0 * reach).to_bits() >> shift).saturating_sub(levels as u64);
        Self { half_centre, shift, lowest, levels }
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
    let (buckets, per_bag) = (Buckets::new(bags, feature), (bags.len() as f64).recip());
    let mut histogram = vec![(0.0, 0_usize); 2 * buckets.levels];
    bags.for_each_value(feature, |value, weight| {
        let (mass, count) = &mut histogram[buckets.of(value)];
        (*mass, *count) = (*mass + weight, *count + 1);
    });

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
    bags.for_each_value(feature, |value, weight| {
        if let Some((_, values)) = kept.get_mut(usize::from(places[buckets.of(value)])) {
            values.push([value, weight * per_bag]);
        }
    });

    let (mut passed, mut knots) = (quantile_counter(), Vec::new());
    for (mut below, mut values) in kept {
        values.sort_unstable_by(|first, second| first[0].total_cmp(&second[0]));
        for ties in values.chunk_by(|first, second| first[0] == second[0]) {
            let mass: f64 = ties.iter().map(|[_, weight]| weight).sum();
            if passed(below + mass) > 0 {
                knots.push([ties[0][0], interpolate(score_by_share, [below + 0.5 * mass])[0]]);
            }
            below += mass;
        }
    }
    Ok(knots)
}

/// The piecewise linear function through `knots`, constant beyond them. The values are searched for side by side,
/// so that none waits for memory or a branch.
#[inline(always)]
pub(super) fn interpolate<const N: usize>(knots: &[[f64; 2]], values: [f64; N]) -> [f64; N] {
    let last = knots[knots.len() - 1];
    let (mut lows, mut left) = ([0; N], knots.len() - 1);
    if left == 0 {
        return [last[1]; N];
    }
    while left > 1 {
        let half = left / 2;
        for (low, &value) in lows.iter_mut().zip(&values) {
            *low = select_unpredictable(knots[*low + half][0] <= value, *low + half, *low);
        }
        left -= half;
    }
    let mut scores = values;
    for (score, low) in scores.iter_mut().zip(lows) {
        let (value, [low, low_score], [high, high_score]) = (*score, knots[low], knots[low + 1]);
        let share = (0.5 * value - 0.5 * low) / (0.5 * high - 0.5 * low).max(f64::MIN_POSITIVE);
        let between = low_score + share.max(0.0) * (high_score - low_score);
        *score = if value < last[0] { between } else { last[1] };
    }
    scores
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
            for [value, score] in &knots {
                assert_eq!(interpolate(&knots, [*value]), [*score]);
            }
            assert_eq!(interpolate(&knots, [f64::MIN, f64::MAX]), [knots[0][1], knots[knots.len() - 1][1]]);
        }
    }
}
