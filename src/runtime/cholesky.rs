//! The Cholesky factorisation of a large matrix, block by block on all threads, so that the caller can cancel it too.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, Par, Side};
use ndarray::Array2;

use super::linear_algebra::{borrow, clear_registers, multiply_into};
use super::memory::{self, flat_mut};
use super::{Job, Result};

const BLOCK: usize = 128;

/// The row at which the factorisation of the symmetric matrix + shift · I breaks down, if it does.
pub(crate) fn first_indefinite_row(job: &Job, matrix: &Array2<f64>, shift: f64) -> Result<Option<usize>> {
    let mut copy = memory::copy(matrix)?;
    copy.diag_mut().mapv_inplace(|value| value + shift);
    factorise(job, &mut copy)
}

/// L⁻ᵀ, where the matrix is L Lᵀ. `None` unless it is positive definite.
pub(crate) fn parallel_inverse_root(job: &Job, matrix: &Array2<f64>) -> Result<Option<Array2<f64>>> {
    let (size, mut lower) = (matrix.nrows(), memory::copy(matrix)?);
    if job.part(0.0, 0.0, || factorise(job, &mut lower))?.is_some() {
        return Ok(None);
    }
    let mut root = memory::matrix(size, size, "a factorisation")?;
    root.diag_mut().fill(1.0);
    job.for_each(flat_mut(&mut root).chunks_mut(BLOCK * size).enumerate(), |(block, rows)| {
        let (first, rest) = (block * BLOCK, size - block * BLOCK);
        let columns =
            MatMut::from_column_major_slice_mut(rows, size, rows.len() / size).subrows_mut(first, rest);
        solve_lower_triangular_in_place(
            borrow(&lower).submatrix(first, first, rest, rest),
            columns,
            Par::Seq,
        );
        clear_registers();
    })?;
    Ok(Some(root))
}

/// Replaces the lower triangle by L, up to any row at which that breaks down, which is returned.
fn factorise(job: &Job, matrix: &mut Array2<f64>) -> Result<Option<usize>> {
    let size = matrix.nrows();
    for first in (0..size).step_by(BLOCK) {
        job.advance(first as f64 / size as f64)?;
        let width = BLOCK.min(size - first);
        let (top, below) = flat_mut(matrix)[first * size..].split_at_mut(width * size);
        let (done, rest) = MatMut::from_row_major_slice_mut(top, width, size).split_at_col_mut(first);
        let (done, mut corner) = (done.as_ref(), rest.subcols_mut(0, width));
        multiply_into(corner.as_mut(), Accum::Add, done, done.transpose(), -1.0);
        let cholesky = match corner.llt(Side::Lower) {
            Ok(cholesky) => cholesky,
            Err(faer::linalg::solvers::LltError::NonPositivePivot { index }) => {
                return Ok(Some(first + index));
            }
        };
        corner.copy_from(cholesky.L());
        job.for_each(below.chunks_mut(BLOCK * size), |rows| {
            let (own, rest) =
                MatMut::from_column_major_slice_mut(rows, size, rows.len() / size).split_at_row_mut(first);
            let mut panel = rest.subrows_mut(0, width);
            multiply_into(panel.as_mut(), Accum::Add, done, own.as_ref(), -1.0);
            cholesky.L().solve_lower_triangular_in_place(panel);
            clear_registers();
        })?;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::linear_algebra::inverse_root;
    use crate::runtime::{Options, Workers};

    #[test]
    fn blocks_give_the_root_of_one_whole_factorisation() {
        let (workers, options, size) = (Workers::new(2), Options::new(), 2 * BLOCK + 7);
        let job = &Job::new(&workers, &options, 0, "test");
        let mut matrix = Array2::from_shape_fn((size, size), |(i, j)| (-(i.abs_diff(j) as f64) / 9.0).exp());
        let gaps = parallel_inverse_root(job, &matrix).unwrap().unwrap() - inverse_root(&matrix).unwrap();
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-12));
        matrix[(BLOCK + 3, BLOCK + 3)] = 0.0;
        assert_eq!(first_indefinite_row(job, &matrix, 0.0).unwrap(), Some(BLOCK + 3));
        assert!(parallel_inverse_root(job, &matrix).unwrap().is_none());
    }
}
