//! Ridge regression, the SVM, the smoother and calibration. They see only kernel matrices.

pub(crate) mod calibration;
mod folds;
pub(crate) mod landmark_ridge;
mod repair;
pub(crate) mod ridge;
mod smo;
pub(crate) mod smoother;
pub(crate) mod svm;
#[cfg(test)]
mod tests;
mod working_set;

use ndarray::{Array1, Array2};

pub(crate) use folds::{complement, deal_folds};
pub(crate) use repair::Repair;

/// What every learner fits: scores = K · coefficients + intercepts, with a column for each output.
#[derive(Clone, Debug)]
pub(crate) struct Expansion {
    pub(crate) coefficients: Array2<f64>,
    pub(crate) intercepts: Array1<f64>,
}

/// The mean squared distance of the examples from their centre in feature space. Penalties and costs are
/// searched relative to it, which makes the search the same for every scale of kernel.
pub(crate) fn spread(kernel: &Array2<f64>) -> f64 {
    let count = kernel.nrows() as f64;
    let diagonal = kernel.diag().sum() / count;
    (diagonal - kernel.sum() / (count * count)).max(1e-9 * diagonal).max(f64::MIN_POSITIVE.sqrt())
}

/// The weighted mean of each column.
pub(crate) fn weighted_means(values: ndarray::ArrayView2<f64>, weights: &[f64]) -> Array1<f64> {
    let mut means = Array1::zeros(values.ncols());
    values.rows().into_iter().zip(weights).for_each(|(row, &weight)| means.scaled_add(weight, &row));
    means / weights.iter().sum::<f64>()
}
