//! Each feature's weighted mean and spread, in one parallel pass. Every bag counts equally.

use pulp::Simd;

use super::{Bags, ROWS_PER_TASK};
use crate::runtime::{Job, Result, vectorised};

/// As many running sums as hide the wait for each.
const LANES: usize = 16;

/// One feature over some points, as halved offsets from a member: nothing overflows, and a constant is exactly 0.
struct Part {
    weight: f64,
    /// The largest offset, which is the unit of the next two.
    unit: f64,
    mean: f64,
    /// The weighted sum of squares about the mean.
    squares: f64,
}

/// For each feature, the mean of `scaled(feature, value)` and the reciprocal of its standard deviation, which is 0
/// for a constant.
pub(super) fn moments(
    job: &Job,
    bags: &Bags,
    scaled: impl Fn(usize, f64) -> f64 + Sync,
) -> Result<Vec<[f64; 2]>> {
    let first = bags.rows().find(|row| row.weight > 0.0).expect("each bag has weight").stored;
    let origins: Vec<f64> =
        (0..bags.dim()).map(|feature| scaled(feature, bags.value(first, feature))).collect();
    let parts = job.map(bags.point_count().div_ceil(ROWS_PER_TASK), |task, _| {
        let mut stored = Vec::with_capacity(ROWS_PER_TASK);
        let mut weights = Vec::with_capacity(ROWS_PER_TASK);
        let points = task * ROWS_PER_TASK..bags.point_count().min((task + 1) * ROWS_PER_TASK);
        for row in bags.rows_in(points).filter(|row| row.weight > 0.0) {
            stored.push(row.stored);
            weights.push(row.weight);
        }
        weights.resize(stored.len().next_multiple_of(LANES), 0.0);
        let mut offsets = vec![0.0; weights.len()];
        let weight = weights.iter().sum::<f64>();
        let part = |(feature, origin): (usize, &f64)| {
            vectorised!(simd => {
                bags.read_feature(&stored, feature, &mut offsets);
                for value in &mut offsets[..stored.len()] {
                    *value = 0.5 * scaled(feature, *value) - 0.5 * origin;
                }
                summarise(simd, &offsets, &weights, weight)
            })
        };
        Ok(origins.iter().enumerate().map(part).collect::<Vec<Part>>())
    })?;
    let merged = |(feature, &origin)| merge(parts.iter().map(|parts| &parts[feature]), origin);
    Ok(origins.iter().enumerate().map(merged).collect())
}

/// Folds the offsets and their weights into [`LANES`] running values, whatever the width of a vector.
#[inline(always)]
fn fold_lanes<S: Simd>(
    offsets: &[f64],
    weights: &[f64],
    step: impl Fn(S::f64s, S::f64s, S::f64s) -> S::f64s,
) -> [f64; LANES] {
    let mut lanes = [0.0; LANES];
    for (offsets, weights) in offsets.as_chunks::<LANES>().0.iter().zip(weights.as_chunks::<LANES>().0) {
        let inputs = S::as_simd_f64s(offsets).0.iter().zip(S::as_simd_f64s(weights).0);
        for (lane, (&offset, &weight)) in S::as_mut_simd_f64s(&mut lanes).0.iter_mut().zip(inputs) {
            *lane = step(*lane, offset, weight);
        }
    }
    lanes
}

#[inline(always)]
fn summarise<S: Simd>(simd: S, offsets: &[f64], weights: &[f64], weight: f64) -> Part {
    let largest = fold_lanes::<S>(
        offsets,
        weights,
        #[inline(always)]
        |most, offset, _| simd.max_f64s(most, simd.abs_f64s(offset)),
    );
    let unit = largest.into_iter().fold(1e-300, f64::max);
    let scale = simd.splat_f64s(unit.recip());
    let total = fold_lanes::<S>(
        offsets,
        weights,
        #[inline(always)]
        |sum, offset, weight| simd.add_f64s(sum, simd.mul_f64s(weight, simd.mul_f64s(offset, scale))),
    );
    let mean = if weight > 0.0 { total.iter().sum::<f64>() / weight } else { 0.0 };
    let squares = fold_lanes::<S>(
        offsets,
        weights,
        #[inline(always)]
        |sum, offset, weight| {
            let gap = simd.sub_f64s(simd.mul_f64s(offset, scale), simd.splat_f64s(mean));
            simd.add_f64s(sum, simd.mul_f64s(weight, simd.mul_f64s(gap, gap)))
        },
    );
    Part { weight, unit, mean, squares: squares.iter().sum() }
}

fn merge<'a>(parts: impl Iterator<Item = &'a Part> + Clone, origin: f64) -> [f64; 2] {
    let unit = parts.clone().fold(0.0, |unit: f64, part| unit.max(part.unit));
    if unit <= 4.0 * f64::EPSILON * origin.abs() + 1e-290 {
        return [origin, 0.0];
    }
    let average = |term: &dyn Fn(&Part, f64) -> f64| {
        parts.clone().map(|part| term(part, part.unit / unit)).sum::<f64>()
            / parts.clone().map(|part| part.weight).sum::<f64>()
    };
    let mean = average(&|part, ratio| part.weight * part.mean * ratio);
    let variance = average(&|part, ratio| {
        part.squares * ratio * ratio + part.weight * (part.mean * ratio - mean).powi(2)
    });
    [2.0 * (0.5 * origin + mean * unit), (0.5 / unit / variance.sqrt()).min(f64::MAX)]
}
