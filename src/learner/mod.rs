//! Ridge regression, the SVM and calibration. They see only kernel matrices.

pub(crate) mod calibration;
mod folds;
pub(crate) mod ridge;
mod smo;
pub(crate) mod svm;

use ndarray::{Array1, Array2};

pub(crate) use folds::deal_folds;

use crate::runtime::Result;
use crate::runtime::linear_algebra::product;

/// What every learner fits: scores = K · coefficients + intercepts, with a column for each output.
#[derive(Clone, Debug)]
pub(crate) struct Expansion {
    pub(crate) coefficients: Array2<f64>,
    pub(crate) intercepts: Array1<f64>,
}

impl Expansion {
    /// `kernel` has a row for each new bag and a column for each training bag.
    pub(crate) fn scores(&self, kernel: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(product(kernel, &self.coefficients)? + &self.intercepts)
    }
}

/// The mean squared distance of the examples from their centre in feature space. Penalties and costs are
/// searched relative to it, which makes the search the same for every scale of kernel.
pub(crate) fn spread(kernel: &Array2<f64>) -> f64 {
    let count = kernel.nrows() as f64;
    let diagonal = kernel.diag().sum() / count;
    (diagonal - kernel.sum() / (count * count)).max(1e-9 * diagonal).max(f64::MIN_POSITIVE.sqrt())
}
