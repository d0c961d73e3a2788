//! Kernel ridge regression with an unpenalised intercept. One eigendecomposition serves every penalty.

use ndarray::{Array1, Array2, Axis, aview1};

use super::{Expansion, spread};
use crate::runtime::linear_algebra::{
    centre_columns, compose, eigen, product, shifted_inverse, transposed_product,
};
use crate::runtime::{Result, memory};

/// The least lλ, relative to the kernel's spread. It keeps duplicate bags solvable at zero penalty.
const LEAST_SHIFT: f64 = 1e-9;

/// Penalties from strong to weak, half a decade apart. Weaker ones would fit the Gram's rounding errors.
pub(crate) fn default_penalties(kernel: &Array2<f64>) -> Vec<f64> {
    let unit = spread(kernel) / kernel.nrows() as f64;
    (0..15).map(|step| unit * 10_f64.powf(3.0 - 0.5 * f64::from(step))).collect()
}

pub(crate) struct Ridge {
    /// Of the centred kernel matrix; none is negative.
    values: Vec<f64>,
    vectors: Array2<f64>,
    kernel_means: Array1<f64>,
    targets: Array2<f64>,
    target_means: Array1<f64>,
    /// The centred targets in the basis of the eigenvectors.
    projections: Array2<f64>,
    least_penalty: f64,
}

impl Ridge {
    pub(crate) fn new(kernel: &Array2<f64>, targets: &Array2<f64>) -> Result<Self> {
        let mut centred = memory::matrix(kernel.nrows(), kernel.ncols(), "the kernel matrix")?;
        centred.assign(kernel);
        let kernel_means = centre_columns(centred.view_mut());
        centre_columns(centred.view_mut().reversed_axes());
        let (values, mut vectors) = eigen(&centred)?;
        // Centring the eigenvectors removes the constant direction, which belongs to the intercept.
        centre_columns(vectors.view_mut());
        let mut deviations = targets.clone();
        let target_means = centre_columns(deviations.view_mut());
        Ok(Self {
            values: values.iter().map(|value| value.max(0.0)).collect(),
            projections: transposed_product(&vectors, &deviations)?,
            vectors,
            kernel_means,
            targets: targets.clone(),
            target_means,
            least_penalty: LEAST_SHIFT * spread(kernel) / kernel.nrows() as f64,
        })
    }

    /// The penalty that is really applied.
    pub(crate) fn usable(&self, penalty: f64) -> f64 {
        penalty.max(self.least_penalty)
    }

    /// The eigenvalues of (K + lλI)⁻¹.
    fn gains(&self, penalty: f64) -> Vec<f64> {
        let shift = self.values.len() as f64 * self.usable(penalty);
        self.values.iter().map(|value| (value + shift).recip()).collect()
    }

    fn coefficients(&self, gains: &[f64]) -> Result<Array2<f64>> {
        product(&self.vectors, &(&self.projections * &aview1(gains).insert_axis(Axis(1))))
    }

    pub(crate) fn fit(&self, penalty: f64) -> Result<Expansion> {
        let coefficients = self.coefficients(&self.gains(penalty))?;
        Ok(Expansion { intercepts: &self.target_means - &self.kernel_means.dot(&coefficients), coefficients })
    }

    /// Each example's prediction by the fit, with the same lλ, that leaves its whole group out.
    pub(crate) fn held_out(&self, penalty: f64, groups: &[Vec<usize>]) -> Result<Array2<f64>> {
        let gains = self.gains(penalty);
        let coefficients = self.coefficients(&gains)?;
        let mut predictions = self.targets.clone();
        for group in groups {
            // The group's errors are its coefficients, solved against its block of (K + lλI)⁻¹.
            let errors = if let &[only] = &group[..] {
                let block: f64 =
                    self.vectors.row(only).iter().zip(&gains).map(|(entry, gain)| entry * entry * gain).sum();
                (&coefficients.row(only) / block).insert_axis(Axis(0))
            } else {
                let block = compose(&self.vectors.select(Axis(0), group), &gains)?;
                product(&shifted_inverse(&block, f64::MIN_POSITIVE)?.0, &coefficients.select(Axis(0), group))?
            };
            for (&example, error) in group.iter().zip(errors.rows()) {
                predictions.row_mut(example).scaled_add(-1.0, &error);
            }
        }
        Ok(predictions)
    }
}
