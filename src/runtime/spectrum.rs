//! The eigendecomposition of a large symmetric matrix, on all threads, with the same bits for any number of them.
//!
//! Householder reflections make the matrix tridiagonal, faer decomposes that, and the reflections are then undone.
//! faer's own threads would bring a second thread pool, and sums that depend on its size.

use faer::diag::{DiagMut, DiagRef};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd_scratch, tridiagonal_self_adjoint_evd};
use faer::{Accum, MatMut, Par};
use ndarray::Array2;

use super::householder::tridiagonalise;
use super::linear_algebra::{LARGE_FROM, borrow, eigen, multiply_into, transposed};
use super::memory::{self, flat, flat_mut};
use super::{Job, Result, Tridiagonal, error};

const REFLECTIONS_PER_BLOCK: usize = 64;
const COLUMNS_PER_TASK: usize = 96;
const WHAT: &str = "an eigendecomposition";

/// [`eigen`], which shares the work on a large matrix and answers a cancellation at once.
pub(crate) fn parallel_eigen(job: &Job, matrix: &Array2<f64>) -> Result<(Vec<f64>, Array2<f64>)> {
    if matrix.nrows() < LARGE_FROM {
        return eigen(matrix);
    }
    Reduction::new(job, memory::copy(matrix)?)?.eigen(job)
}

/// A symmetric matrix as Q T Qᵀ, where Q is orthogonal.
pub(crate) struct Reduction {
    pub(crate) tridiagonal: Tridiagonal,
    reflections: Array2<f64>,
    /// The largest entry, in units of which no square overflows.
    unit: f64,
}

impl Reduction {
    pub(crate) fn new(job: &Job, mut matrix: Array2<f64>) -> Result<Self> {
        let largest = flat(&matrix).iter().map(|value| value.abs().to_bits()).max().map(f64::from_bits);
        let unit = largest.filter(|unit| unit.is_normal()).unwrap_or(1.0);
        matrix *= unit.recip();
        let Tridiagonal { mut diagonal, mut below } = tridiagonalise(job, &mut matrix)?;
        diagonal.iter_mut().chain(&mut below).for_each(|value| *value *= unit);
        Ok(Self { tridiagonal: Tridiagonal { diagonal, below }, reflections: matrix, unit })
    }

    /// Q.
    pub(crate) fn rotation(self, job: &Job) -> Result<Array2<f64>> {
        let size = self.reflections.nrows();
        let mut vectors = memory::matrix(size, size, WHAT)?;
        vectors.diag_mut().fill(1.0);
        self.undo(job, vectors, true)
    }

    /// The eigenvalues, rising, and the eigenvectors as columns.
    pub(crate) fn eigen(self, job: &Job) -> Result<(Vec<f64>, Array2<f64>)> {
        let (values, vectors) = self.decompose(job, ComputeEigenvectors::Yes)?;
        Ok((values, self.undo(job, vectors, false)?))
    }

    /// The eigenvalues alone, which cost a fraction of [`Self::eigen`].
    pub(crate) fn eigenvalues(&self, job: &Job) -> Result<Vec<f64>> {
        Ok(self.decompose(job, ComputeEigenvectors::No)?.0)
    }

    fn decompose(&self, job: &Job, wanted: ComputeEigenvectors) -> Result<(Vec<f64>, Array2<f64>)> {
        let Tridiagonal { diagonal, below } = &self.tridiagonal;
        let [diagonal, below] =
            [diagonal, below].map(|all| all.iter().map(|value| value / self.unit).collect::<Vec<f64>>());
        let is_large = diagonal.len() >= LARGE_FROM;
        let decompose = move || tridiagonal_eigen(&diagonal, &below, wanted);
        let (values, vectors) = if is_large { job.abandonable(decompose) } else { decompose() }?;
        Ok((values.iter().map(|value| value * self.unit).collect(), vectors))
    }

    /// Q times the transpose of `vectors`.
    fn undo(self, job: &Job, mut vectors: Array2<f64>, is_identity: bool) -> Result<Array2<f64>> {
        reflect(job, &self.reflections, &mut vectors, is_identity)?;
        transposed(job, &vectors, self.reflections)
    }
}

/// The eigenvalues, rising, and any eigenvectors that are wanted, as rows.
fn tridiagonal_eigen(
    diagonal: &[f64],
    below: &[f64],
    wanted: ComputeEigenvectors,
) -> Result<(Vec<f64>, Array2<f64>)> {
    let size = diagonal.len();
    let count = if wanted == ComputeEigenvectors::Yes { size } else { 0 };
    let (mut values, mut vectors) = (vec![0.0; size], memory::matrix(count, size, WHAT)?);
    let room = self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default());
    let mut room = MemBuffer::try_new(room).map_err(|_| memory::refusal::<f64>(4 * size, size, WHAT))?;
    tridiagonal_self_adjoint_evd(
        DiagRef::from_slice(diagonal),
        DiagRef::from_slice(below),
        DiagMut::from_slice_mut(&mut values),
        (count > 0).then(|| MatMut::from_column_major_slice_mut(flat_mut(&mut vectors), size, size)),
        Par::Seq,
        MemStack::new(&mut room),
        Default::default(),
    )
    .map_err(|_| error!(Numerical, "the eigendecomposition of the kernel matrix did not converge"))?;
    Ok((values, vectors))
}

/// Applies the `reflections`, from the first row on, to each row of `vectors`.
fn reflect(job: &Job, reflections: &Array2<f64>, vectors: &mut Array2<f64>, is_identity: bool) -> Result<()> {
    let size = reflections.nrows();
    let blocks = flat(reflections).chunks(REFLECTIONS_PER_BLOCK * size).enumerate().map(|(block, rows)| {
        let (first, count) = (block * REFLECTIONS_PER_BLOCK, rows.len() / size);
        borrow(reflections).submatrix(first, 0, count, first + count)
    });
    // The reflections V of a block act together as I − Vᵀ Y, where (I + the strict lower part of V Vᵀ) Y = V.
    let blocks: Vec<_> = blocks.collect();
    let partners = job.map(blocks.len(), |block, _| {
        let (own, count) = (blocks[block], blocks[block].nrows());
        let (mut overlaps, mut partner) = (faer::Mat::zeros(count, count), own.to_owned());
        multiply_into(overlaps.as_mut(), Accum::Replace, own, own.transpose(), 1.0);
        faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place(
            overlaps.as_ref(),
            partner.as_mut(),
            Par::Seq,
        );
        Ok(partner)
    })?;
    let scratch = || faer::Mat::<f64>::zeros(REFLECTIONS_PER_BLOCK.min(size), COLUMNS_PER_TASK.min(size));
    let tasks = flat_mut(vectors).chunks_mut(COLUMNS_PER_TASK * size).enumerate();
    job.for_each_with(tasks, scratch, |amounts, (task, vectors)| {
        let count = vectors.len() / size;
        let mut vectors = MatMut::from_column_major_slice_mut(vectors, size, count);
        // An axis stays as it is until a reflection reaches it.
        let untouched = if is_identity { task * COLUMNS_PER_TASK / REFLECTIONS_PER_BLOCK } else { 0 };
        for (own, partner) in blocks.iter().zip(&partners).skip(untouched) {
            let mut amounts = amounts.submatrix_mut(0, 0, own.nrows(), count);
            let reached = vectors.as_mut().subrows_mut(0, own.ncols());
            multiply_into(amounts.as_mut(), Accum::Replace, partner.as_ref(), reached.as_ref(), 1.0);
            multiply_into(reached, Accum::Add, own.transpose(), amounts.as_ref(), -1.0);
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::linear_algebra::{compose, transposed_product};
    use crate::runtime::{Options, Workers};

    #[test]
    fn large_matrices_of_any_rank_and_scale_are_recomposed_alike_on_any_threads() {
        let size = LARGE_FROM + 13;
        let entries: [fn(f64, f64) -> f64; 4] = [
            |i, j| (i * j + i + j).sin(),
            |i, j| 1e140 * (-(i - j).powi(2) / 5000.0).exp(),
            |i, j| 1e-140 * f64::from(i % 3.0 == j % 3.0),
            |i, j| f64::from(i == j) * (i % 7.0),
        ];
        for entry in entries {
            let matrix = Array2::from_shape_fn((size, size), |(i, j)| entry(i as f64, j as f64));
            let [(values, vectors), again] = [1, 3].map(|threads| {
                parallel_eigen(&Job::new(&Workers::new(threads), &Options::new(), 0, "test"), &matrix)
                    .unwrap()
            });
            assert!(values.is_sorted() && values == again.0 && vectors == again.1);
            let largest = |matrix: Array2<f64>| matrix.fold(0.0, |most: f64, value| most.max(value.abs()));
            assert!(largest(compose(&vectors, &values).unwrap() - &matrix) < 1e-13 * values[size - 1]);
            assert!(
                largest(transposed_product(&vectors, &vectors).unwrap() - Array2::<f64>::eye(size)) < 1e-13
            );
        }
    }
}
