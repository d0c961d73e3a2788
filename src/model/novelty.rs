//! How far a bag is from its nearest training bag, against how far training bags are from theirs.

use super::geometry::{Geometry, Training};

/// The share of training bags whose own novelty would be at most 1.
const USUAL_SHARE: f64 = 0.95;

fn nearest(geometry: &Geometry, bag: usize, counts: impl Fn(usize) -> bool) -> f64 {
    (0..geometry.gram.ncols())
        .filter(|&other| counts(other))
        .map(|other| geometry.distance(bag, other))
        .fold(f64::INFINITY, f64::min)
}

/// The D at which the novelty is 1.
pub(super) fn scale(training: &Training, groups: &[Vec<usize>]) -> f64 {
    let references = training.references();
    let mut group_of: Vec<usize> = (0..references.gram.nrows()).collect();
    for group in groups.iter().filter(|_| training.among.is_none()) {
        group.iter().for_each(|&bag| group_of[bag] = group[0]);
    }
    let mut gaps: Vec<f64> = (0..group_of.len())
        .map(|bag| nearest(references, bag, |other| group_of[other] != group_of[bag]))
        .collect();
    gaps.sort_by(f64::total_cmp);
    // Where bags differ only by sampling, debiased gaps are noise about zero, and the noise is the scale.
    let noise = (0.25 * training.scales.largest_bias.min(training.scales.typical_distance))
        .max(1e-6 * training.scales.typical_distance);
    gaps[((USUAL_SHARE * gaps.len() as f64).ceil() as usize).max(1) - 1].max(noise)
}

pub(super) fn score(geometry: &Geometry, bag: usize, scale: f64) -> f64 {
    (nearest(geometry, bag, |_| true).max(0.0) / scale).sqrt()
}
