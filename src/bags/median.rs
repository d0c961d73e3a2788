//! The median distance between points, from which automatic bandwidths are taken.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::Bags;
use crate::runtime::{Job, Result, ensure, memory, vectorised};

const SAMPLE_SIZE: usize = 512;

/// The upper median. Reorders `values`, which must not be empty.
pub(crate) fn median(values: &mut [f64]) -> f64 {
    *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

/// The median distance between distinct points. Repeated rows count once, so they cannot drag it to zero.
///
/// The sample is the points with the smallest fingerprints, so the order of rows and columns does not matter.
pub(crate) fn median_distance(job: &Job, bags: &Bags) -> Result<f64> {
    let items = bags.tally().map(|_| bags.usage().map(|usage| bags.some_items(&usage.items))).transpose()?;
    let bags = items.as_ref().unwrap_or(bags);
    let mut points = sample(job, bags, ROUNDED_BITS)?;
    if points.len() < SAMPLE_SIZE {
        // Rounding may have merged points that lie far from the origin.
        points = sample(job, bags, 0)?;
    }
    ensure!(
        points.len() > 1,
        Data,
        "all points are identical, so no bandwidth can be chosen from their distances"
    );
    let mut squares = vec![0.0; points.len() * (points.len() - 1) / 2];
    for feature in 0..bags.dim() {
        job.poll()?;
        let values: Vec<f64> = points.iter().map(|&stored| bags.value(stored, feature)).collect();
        vectorised!(_simd => add_squared_gaps(&values, &mut squares));
    }
    let middle = squares.len() / 2;
    // The bits of a number that is not negative sort as it does.
    let bits = bytemuck::cast_slice_mut::<f64, u64>(&mut squares);
    Ok(f64::from_bits(*bits.select_nth_unstable(middle).1).sqrt())
}

/// `squares` has a sum for each value and each one before it.
#[inline(always)]
fn add_squared_gaps(values: &[f64], mut squares: &mut [f64]) {
    for (count, value) in values.iter().enumerate() {
        let row;
        (row, squares) = squares.split_at_mut(count);
        for (square, other) in row.iter_mut().zip(values) {
            *square += (value - other) * (value - other);
        }
    }
}

/// Fingerprints ignore this many low bits, which a round trip through decimal text can change.
pub(super) const ROUNDED_BITS: u32 = 22;

/// Stored rows.
fn sample(job: &Job, bags: &Bags, rounded_bits: u32) -> Result<Vec<usize>> {
    let chosen = smallest_prints(job, bags, SAMPLE_SIZE, |point| fingerprint(point, rounded_bits))?;
    Ok(chosen.iter().map(|&(stored, _)| stored).collect())
}

/// Up to `most` distinct points, and the share of their weight that each has with its repeats.
/// Neither they nor their order depend on the order of the rows.
pub(crate) fn pooled_sample(job: &Job, bags: &Bags, most: usize) -> Result<(Array2<f64>, Vec<f64>)> {
    let in_order = |print, value: &f64| scramble(print ^ fingerprint(&[*value], ROUNDED_BITS));
    let chosen = smallest_prints(job, bags, most, |point| point.iter().fold(0, in_order))?;
    let mut points = memory::matrix(chosen.len(), bags.dim(), "a sample of the points")?;
    for (point, &(stored, _)) in memory::flat_mut(&mut points).chunks_mut(bags.dim()).zip(&chosen) {
        bags.read(stored, point);
    }
    let total: f64 = chosen.iter().map(|(_, weight)| weight).sum();
    Ok((points, chosen.iter().map(|(_, weight)| weight / total).collect()))
}

/// A stored row for each of the `most` smallest prints, with the weight of all the points that have it.
fn smallest_prints(
    job: &Job,
    bags: &Bags,
    most: usize,
    print: impl Fn(&[f64]) -> u64 + Sync,
) -> Result<Vec<(usize, f64)>> {
    let prints = bags.map_points(job, 1, |point, out: &mut [u64]| out[0] = print(point))?;
    let mut smallest = BTreeMap::new();
    let mut bar = u64::MAX;
    for row in bags.rows().filter(|row| row.weight > 0.0) {
        if prints[row.point] <= bar {
            smallest.entry(prints[row.point]).or_insert((row.stored, 0.0)).1 += row.weight;
            if smallest.len() > most {
                bar = smallest.pop_last().map_or(bar, |(print, _)| print);
            }
        }
    }
    Ok(smallest.into_values().collect())
}

/// With rounding, a sum over the features, which ignores their order. Without, it tells all points apart.
pub(super) fn fingerprint(point: &[f64], rounded_bits: u32) -> u64 {
    let bits = point.iter().map(|value| (value + 0.0).to_bits());
    if rounded_bits == 0 {
        return bits.fold(0, |print, bits| scramble(print ^ bits));
    }
    let half = 1 << (rounded_bits - 1);
    bits.fold(0, |print, bits| print.wrapping_add(scramble((bits + half) >> rounded_bits)))
}

/// One step of the SplitMix64 generator.
#[inline(always)]
pub(super) fn scramble(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
