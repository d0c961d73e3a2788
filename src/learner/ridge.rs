//! Weighted kernel ridge regression with unpenalised intercepts. One eigendecomposition, which needs no
//! labels, serves every penalty and every set of targets.

use ndarray::{Array2, Axis, aview1, s};

use super::{Expansion, spread, weighted_means};
use crate::runtime::linear_algebra::{
    cancellable_eigen, compose, product, shifted_inverse, transposed_product,
};
use crate::runtime::{Job, Result, memory};

/// The least lλ, relative to the kernel's spread. It keeps duplicate bags solvable at zero penalty.
pub(super) const LEAST_SHIFT: f64 = 1e-9;
const ROWS_PER_PRODUCT: usize = 64;

/// Penalties from strong to weak, half a decade apart. Weaker ones would fit the Gram's rounding errors.
pub(crate) fn default_penalties(spread: f64, examples: usize) -> Vec<f64> {
    (0..15).map(|step| spread / examples as f64 * 10_f64.powf(3.0 - 0.5 * f64::from(step))).collect()
}

pub(crate) struct Ridge {
    /// One for each example, with a mean of 1.
    pub(crate) weights: Vec<f64>,
    pub(crate) spread: f64,
    /// The centred (K + lλW⁻¹)⁻¹ is vectors · diag(1/(values + lλ)) · vectorsᵀ. No value is negative.
    values: Vec<f64>,
    vectors: Array2<f64>,
    /// The weighted means of the kernel's rows, for each block.
    kernel_means: Array2<f64>,
}

/// Subtracts from each block of rows its weighted mean, and returns those means.
fn centre_blocks(mut matrix: ndarray::ArrayViewMut2<f64>, weights: &[f64]) -> Array2<f64> {
    let mut means = Array2::zeros((matrix.nrows() / weights.len(), matrix.ncols()));
    for (mut block, mut mean) in matrix.axis_chunks_iter_mut(Axis(0), weights.len()).zip(means.rows_mut()) {
        mean.assign(&weighted_means(block.view(), weights));
        block -= &mean;
    }
    means
}

impl Ridge {
    /// An operator kernel has several blocks of rows, one for each output, and an intercept for each.
    pub(crate) fn new(job: &Job, kernel: &Array2<f64>, weights: &[f64]) -> Result<Self> {
        let mut centred = memory::copy(kernel)?;
        let kernel_means = centre_blocks(centred.view_mut(), weights);
        for mut row in centred.rows_mut() {
            for mut block in row.exact_chunks_mut(weights.len()) {
                block -= block.dot(&aview1(weights)) / weights.len() as f64;
            }
        }
        let roots: Vec<f64> =
            weights.iter().cycle().take(kernel.nrows()).map(|weight| weight.sqrt()).collect();
        let down = aview1(&roots).insert_axis(Axis(1));
        centred *= &aview1(&roots);
        centred *= &down;
        let (values, mut vectors) = cancellable_eigen(job, &centred)?;
        // Centring the eigenvectors removes the constant directions, which belong to the intercepts.
        vectors /= &down;
        centre_blocks(vectors.view_mut(), weights);
        vectors *= &down.mapv(|root| root * root);
        let values = values.iter().map(|value| value.max(0.0)).collect();
        Ok(Self { weights: weights.to_vec(), spread: spread(kernel), values, vectors, kernel_means })
    }

    /// The penalty that is really applied.
    pub(crate) fn usable(&self, penalty: f64) -> f64 {
        penalty.max(LEAST_SHIFT * self.spread / self.weights.len() as f64)
    }

    fn gains(&self, penalty: f64) -> Vec<f64> {
        let shift = self.weights.len() as f64 * self.usable(penalty);
        self.values.iter().map(|value| (value + shift).recip()).collect()
    }

    /// The centred targets in the basis of the eigenvectors, and their means by block.
    fn project(&self, targets: &Array2<f64>) -> Result<(Array2<f64>, Array2<f64>)> {
        let mut deviations = targets.clone();
        let means = centre_blocks(deviations.view_mut(), &self.weights);
        Ok((transposed_product(&self.vectors, &deviations)?, means))
    }

    fn coefficients(&self, projections: &Array2<f64>, gains: &[f64]) -> Result<Array2<f64>> {
        product(&self.vectors, &(projections * &aview1(gains).insert_axis(Axis(1))))
    }

    pub(crate) fn fit(&self, targets: &Array2<f64>, penalty: f64) -> Result<Expansion> {
        let (projections, means) = self.project(targets)?;
        let coefficients = self.coefficients(&projections, &self.gains(penalty))?;
        let intercepts = means - product(&self.kernel_means, &coefficients)?;
        Ok(Expansion { intercepts: intercepts.into_iter().collect(), coefficients })
    }

    /// For each penalty, each row's prediction by the fit, with the same lλ, that leaves its whole group out.
    pub(crate) fn held_out(
        &self,
        targets: &Array2<f64>,
        penalties: &[f64],
        groups: &[Vec<usize>],
    ) -> Result<Vec<Array2<f64>>> {
        let (projections, _) = self.project(targets)?;
        // A column for each penalty, so that the eigenvectors are read once for all of them.
        let all_gains: Vec<Vec<f64>> = penalties.iter().map(|&penalty| self.gains(penalty)).collect();
        let (size, outputs) = targets.dim();
        let mut scaled = memory::matrix(size, penalties.len() * outputs, "the held-out predictions")?;
        scaled.indexed_iter_mut().for_each(|((row, column), value)| {
            *value = projections[(row, column % outputs)] * all_gains[column / outputs][row];
        });
        let all_coefficients = product(&self.vectors, &scaled)?;
        let gain_columns =
            Array2::from_shape_fn((size, penalties.len()), |(row, index)| all_gains[index][row]);
        let diagonals = self.vectors.axis_chunks_iter(Axis(0), ROWS_PER_PRODUCT);
        let diagonals =
            diagonals.map(|rows| product(&rows.pow2(), &gain_columns)).collect::<Result<Vec<_>>>()?;
        let at = |(index, gains): (usize, &Vec<f64>)| {
            let coefficients =
                all_coefficients.slice(s![.., index * outputs..(index + 1) * outputs]).to_owned();
            let mut predictions = targets.clone();
            for group in groups {
                // The group's errors are its coefficients, solved against its block of the inverse.
                if let &[only] = &group[..] {
                    let block = diagonals[only / ROWS_PER_PRODUCT][(only % ROWS_PER_PRODUCT, index)];
                    predictions.row_mut(only).scaled_add(-block.recip(), &coefficients.row(only));
                    continue;
                }
                let block = compose(&memory::rows_of(&self.vectors, group)?, gains)?;
                let errors = product(
                    &shifted_inverse(&block, f64::MIN_POSITIVE)?.0,
                    &memory::rows_of(&coefficients, group)?,
                )?;
                group
                    .iter()
                    .zip(errors.rows())
                    .for_each(|(&row, error)| predictions.row_mut(row).scaled_add(-1.0, &error));
            }
            Ok(predictions)
        };
        all_gains.iter().enumerate().map(at).collect()
    }
}
