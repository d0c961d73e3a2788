//! How much each candidate counts in a blend. Keeping only the best would follow the noise in a few held-out bags, and
//! keeping all equally would bury a good one among many. So each loses weight as the evidence against it grows.

use ndarray::Array1;

use crate::learner::best;
use crate::runtime::Result;

/// A candidate with less of the blend is left out of it.
const LEAST_SHARE: f64 = 0.01;

/// The shares, which sum to 1, of candidates with these priors and these held-out losses of each group.
///
/// A prior is multiplied by the root of Student's density at the paired t statistic of its candidate against the best.
/// The root allows for the best having been picked by the same losses. With many groups, a candidate that is one, two
/// or four standard errors behind keeps 78%, 37% or 2% of its prior. A `trust` below 1 softens that further.
pub(super) fn shares(losses: &[Array1<f64>], priors: &[f64], trust: f64) -> Result<Vec<f64>> {
    let leader = &losses[best(losses.iter().map(|losses| losses.sum()))?];
    let count = leader.len() as f64;
    let weight = |(losses, prior): (&Array1<f64>, &f64)| {
        let gaps = losses - leader;
        // Candidates that differ only by rounding are not told apart, however steadily they differ.
        let variance = count * gaps.var(0.0) + (1e-3 * leader.sum()).powi(2) + 1e-12;
        let weight =
            prior * (1.0 + gaps.sum().max(0.0).powi(2) / (count * variance)).powf(-0.25 * trust * count);
        if gaps.sum().is_finite() { weight } else { 0.0 }
    };
    let mut weights: Vec<f64> = losses.iter().zip(priors).map(weight).collect();
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let least = (LEAST_SHARE * weights.iter().sum::<f64>()).min(largest);
    weights.iter_mut().filter(|weight| **weight < least).for_each(|weight| *weight = 0.0);
    let total: f64 = weights.iter().sum();
    Ok(weights.iter().map(|weight| weight / total).collect())
}
