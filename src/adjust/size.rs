//! Keeps a model from learning bag size.
//!
//! A small bag is noisier than a large one, and any comparison that is not linear in the bags can see that. So where
//! size goes with the outcome, those comparisons get bags that are thinned to a size at which it no longer does.

use ndarray::{Array2, aview1};

use super::depth::depth;
use crate::bags::Bags;
use crate::runtime::linear_algebra::{orthonormal, standardised};
use crate::runtime::statistics::{chi_squared_quantile, percentiles, sorted};
use crate::runtime::{Job, Result};

/// Size is harmless if it explains no more than this share of the outcome's variance. For two classes, size alone
/// then has an AUC of 0.56.
const HARMLESS_SHARE: f64 = 0.01;
const CONFIDENCE: f64 = 0.95;
/// Caps are tried at this many quantiles of the sizes.
const STEPS: usize = 40;

/// The number of independent draws that each bag is worth.
pub(crate) fn sizes(job: &Job, bags: &Bags) -> Result<Vec<f64>> {
    bags.map_bags(job, |bag| match bags.tally() {
        Some(_) => depth(bags, bag),
        None => bags.concentration(bag).recip().round(),
    })
}

/// The most draws that a bag may be worth, in training and in prediction alike. There is no cap unless a test shows
/// that size is not harmless. Then it is the largest at which size explains no more of the `targets` than is harmless
/// or than chance would.
pub(crate) fn choose_cap(sizes: &[f64], targets: &Array2<f64>) -> Result<Option<f64>> {
    let basis = orthonormal(&standardised(targets)?)?;
    let (freedom, harmless) = (basis.ncols() as f64, HARMLESS_SHARE * sizes.len() as f64);
    if association(sizes, f64::INFINITY, &basis) <= chi_squared_quantile(CONFIDENCE, freedom, harmless) {
        return Ok(None);
    }
    let rising = sorted(sizes.iter().copied());
    let mut caps = (0..STEPS).rev().map(|step| rising[step * rising.len() / STEPS]);
    let size = caps.find(|&cap| association(sizes, cap, &basis) <= freedom + harmless);
    Ok(Some(size.unwrap_or(rising[0])))
}

pub(crate) fn thin(job: &Job, bags: &Bags, cap: f64, seed: u64) -> Result<Bags> {
    bags.thinned(job, &sizes(job, bags)?, cap, seed)
}

/// The χ² statistic of the capped sizes' ranks against the orthonormal columns of `basis`: of how large the bags are,
/// or of how extreme their sizes are, whichever is greater.
fn association(sizes: &[f64], cap: f64, basis: &Array2<f64>) -> f64 {
    let ranks = percentiles(&sizes.iter().map(|size| size.min(cap)).collect::<Vec<f64>>());
    let statistic = |values: ndarray::Array1<f64>| {
        let variance = values.var(0.0);
        if variance > 1e-20 { values.dot(basis).pow2().sum() / variance } else { 0.0 }
    };
    statistic(aview1(&ranks).to_owned()).max(statistic((&aview1(&ranks) - 0.5).abs()))
}
