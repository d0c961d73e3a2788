//! The Nadaraya–Watson smoother: a mean of the targets, weighted by the kernel. It needs no definite kernel.

use ndarray::{Array2, Axis, aview1};

use super::{Expansion, weighted_means};
use crate::runtime::Result;
use crate::runtime::linear_algebra::product;

/// The weighted deviations of the targets from their means, which are the intercepts.
pub(crate) fn fit(targets: &Array2<f64>, weights: &[f64]) -> Expansion {
    let intercepts = weighted_means(targets.view(), weights);
    Expansion { coefficients: (targets - &intercepts) * aview1(weights).insert_axis(Axis(1)), intercepts }
}

/// Scales each row so that its weighted sum is 1. A row of zeros stays so, and predicts the mean.
pub(crate) fn normalise(kernel: &mut Array2<f64>, weights: &[f64]) {
    for mut row in kernel.rows_mut() {
        row /= row.dot(&aview1(weights)).max(f64::MIN_POSITIVE);
    }
}

/// Each example's prediction from those outside its group.
pub(crate) fn held_out(
    kernel: &Array2<f64>,
    fit: &Expansion,
    weights: &[f64],
    groups: &[Vec<usize>],
) -> Result<Array2<f64>> {
    let mut others = crate::runtime::memory::copy(kernel)?;
    for group in groups {
        group.iter().for_each(|&row| group.iter().for_each(|&column| others[(row, column)] = 0.0));
    }
    normalise(&mut others, weights);
    Ok(product(&others, &fit.coefficients)? + &fit.intercepts)
}
