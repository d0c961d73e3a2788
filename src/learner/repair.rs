//! Makes a kernel matrix positive semi-definite by removing its negative eigenvalues.

use ndarray::{Array2, s};

use super::Expansion;
use crate::runtime::cholesky::first_indefinite_row;
use crate::runtime::linear_algebra::{compose, product, transposed_product};
use crate::runtime::{Job, Result, parallel_eigen};

/// Eigenvalues above minus this share of the largest are rounding, which the learners tolerate.
const ROUNDING: f64 = 1e-7;

pub(crate) struct Repair {
    /// The eigenvectors that were removed, as columns.
    removed: Array2<f64>,
    /// Their share of the sum of all eigenvalues' sizes.
    pub(crate) share: f64,
}

impl Repair {
    /// Repairs `kernel` in place, if it needs it.
    pub(crate) fn apply(job: &Job, kernel: &mut Array2<f64>) -> Result<Option<Self>> {
        // A Cholesky factorisation clears most kernels, in a tenth of the time that their eigenvalues take.
        let mean_row_sum = kernel.sum() / kernel.nrows() as f64;
        let below_largest = kernel.diag().fold(mean_row_sum, |most, &value| most.max(value));
        if job.part(0.0, 0.0, || first_indefinite_row(job, kernel, ROUNDING * below_largest))?.is_none() {
            return Ok(None);
        }
        let (values, vectors) = parallel_eigen(job, kernel)?;
        let count = values.partition_point(|&value| value < -ROUNDING * values[values.len() - 1].abs());
        if count == 0 {
            return Ok(None);
        }
        let removed =
            Array2::from_shape_fn((values.len(), count), |index| vectors.slice(s![.., ..count])[index]);
        *kernel -= &compose(&removed, &values[..count])?;
        let size = |values: &[f64]| values.iter().map(|value| value.abs()).sum::<f64>();
        Ok(Some(Self { removed, share: size(&values[..count]) / size(&values) }))
    }

    /// Makes a fit to the repaired matrix give the same scores from rows that are not repaired, as new ones are.
    pub(crate) fn carry_over(&self, fit: &mut Expansion) -> Result<()> {
        fit.coefficients -= &product(&self.removed, &transposed_product(&self.removed, &fit.coefficients)?)?;
        Ok(())
    }
}
