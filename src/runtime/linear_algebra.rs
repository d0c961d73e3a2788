//! Dense algebra on ndarray's matrices, through faer, on the calling thread.

use std::ops::Range;

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Accum, MatMut, MatRef, Par, Side};
use ndarray::{Array2, ArrayViewMut2};

use super::memory::{self, flat, flat_mut};
use super::{Job, Result, error};

/// A smaller factorisation takes under a tenth of a second.
pub(super) const LARGE_FROM: usize = 500;

/// faer's products leave the upper halves of the AVX registers in use. Until those are cleared, each call of a function
/// such as `exp`, here or in the host, costs a hundred cycles more on AMD's processors.
pub(super) fn clear_registers() {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        simd.avx._mm256_zeroupper();
    }
}

/// `out` is replaced by `factor` · left · right, or has it added.
pub(crate) fn multiply_into<T: faer::traits::ComplexField>(
    out: MatMut<T>,
    accumulate: Accum,
    left: MatRef<T>,
    right: MatRef<T>,
    factor: T,
) {
    faer::linalg::matmul::matmul(out, accumulate, left, right, factor, Par::Seq);
    clear_registers();
}

pub(super) fn borrow(matrix: &Array2<f64>) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(flat(matrix), matrix.nrows(), matrix.ncols())
}

fn owned(matrix: MatRef<f64>) -> Array2<f64> {
    clear_registers();
    let mut copy = Array2::zeros(matrix.shape());
    copy_rows(matrix, flat_mut(&mut copy));
    copy
}

fn copy_rows(matrix: MatRef<f64>, out: &mut [f64]) {
    /// Columns that are copied together, so that each cache line is fetched once.
    const BAND: usize = 16;
    for first in (0..matrix.ncols()).step_by(BAND) {
        for (row, out) in out.chunks_mut(matrix.ncols()).enumerate() {
            out[first..]
                .iter_mut()
                .take(BAND)
                .zip(first..)
                .for_each(|(out, column)| *out = matrix[(row, column)]);
        }
    }
}

/// The transpose of a square matrix, in the `room` of another.
pub(super) fn transposed(job: &Job, matrix: &Array2<f64>, mut room: Array2<f64>) -> Result<Array2<f64>> {
    const ROWS_PER_TASK: usize = 128;
    let size = matrix.nrows();
    job.for_each(flat_mut(&mut room).chunks_mut(ROWS_PER_TASK * size).enumerate(), |(task, out)| {
        copy_rows(borrow(matrix).transpose().subrows(task * ROWS_PER_TASK, out.len() / size), out);
    })?;
    Ok(room)
}

fn multiply(left: MatRef<f64>, right: MatRef<f64>) -> Result<Array2<f64>> {
    let mut product = memory::matrix(left.nrows(), right.ncols(), "a matrix product")?;
    let out = MatMut::from_row_major_slice_mut(flat_mut(&mut product), left.nrows(), right.ncols());
    multiply_into(out, Accum::Replace, left, right, 1.0);
    Ok(product)
}

/// left · right.
pub(crate) fn product(left: &Array2<f64>, right: &Array2<f64>) -> Result<Array2<f64>> {
    multiply(borrow(left), borrow(right))
}

/// leftᵀ · right.
pub(crate) fn transposed_product(left: &Array2<f64>, right: &Array2<f64>) -> Result<Array2<f64>> {
    multiply(borrow(left).transpose(), borrow(right))
}

/// left · rightᵀ.
pub(crate) fn product_with_transpose(left: &Array2<f64>, right: &Array2<f64>) -> Result<Array2<f64>> {
    multiply(borrow(left), borrow(right).transpose())
}

/// Takes left · right from `total`.
pub(crate) fn subtract_product(total: &mut Array2<f64>, left: &Array2<f64>, right: &Array2<f64>) {
    let out = MatMut::from_row_major_slice_mut(flat_mut(total), left.nrows(), right.ncols());
    multiply_into(out, Accum::Add, borrow(left), borrow(right), -1.0);
}

/// [`product`] on all threads.
pub(crate) fn parallel_product(job: &Job, left: &Array2<f64>, right: &Array2<f64>) -> Result<Array2<f64>> {
    const ROWS_PER_TASK: usize = 256;
    let (mut product, width) =
        (memory::matrix(left.nrows(), right.ncols(), "a matrix product")?, right.ncols().max(1));
    job.for_each(flat_mut(&mut product).chunks_mut(ROWS_PER_TASK * width).enumerate(), |(task, out)| {
        let height = out.len() / width;
        let (out, rows) = (
            MatMut::from_row_major_slice_mut(out, height, width),
            borrow(left).subrows(task * ROWS_PER_TASK, height),
        );
        multiply_into(out, Accum::Replace, rows, borrow(right), 1.0);
    })?;
    Ok(product)
}

/// Adds matrixᵀ · matrix to the lower triangle of `total`.
pub(crate) fn add_lower_square(total: &mut Array2<f64>, matrix: &Array2<f64>) {
    use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
    let (out, matrix) =
        (MatMut::from_row_major_slice_mut(flat_mut(total), matrix.ncols(), matrix.ncols()), borrow(matrix));
    faer::linalg::matmul::triangular::matmul(
        out,
        TriangularLower,
        Accum::Add,
        matrix.transpose(),
        Rectangular,
        matrix,
        Rectangular,
        1.0,
        Par::Seq,
    );
    clear_registers();
}

/// Multiplies some `columns` of `rows`, a row-major matrix, by an upper triangular matrix.
pub(crate) fn times_upper_triangle(
    rows: &mut [f64],
    width: usize,
    columns: Range<usize>,
    triangle: &Array2<f64>,
) {
    use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
    let out = MatMut::from_column_major_slice_mut(rows, width, rows.len() / width);
    let out = out.subrows_mut(columns.start, columns.len());
    let before = out.to_owned();
    faer::linalg::matmul::triangular::matmul(
        out,
        Rectangular,
        Accum::Replace,
        borrow(triangle).transpose(),
        TriangularLower,
        &before,
        Rectangular,
        1.0,
        Par::Seq,
    );
    clear_registers();
}

/// Adds to `total` the inner products of the rows of `left` with those of `right` from its column `first` on, times `weight`.
pub(crate) fn add_inner_products(
    total: &mut Array2<f64>,
    left: &Array2<f64>,
    right: &Array2<f64>,
    first: usize,
    weight: f64,
) {
    let out = MatMut::from_row_major_slice_mut(flat_mut(total), left.nrows(), right.nrows());
    multiply_into(
        out,
        Accum::Add,
        borrow(left),
        borrow(right).subcols(first, left.ncols()).transpose(),
        weight,
    );
}

/// matrix⁻¹ · right, for a matrix that is positive definite, or else semi-definite but for rounding.
pub(crate) fn solve(matrix: &Array2<f64>, right: &Array2<f64>) -> Result<Array2<f64>> {
    memory::probe::<f64>(2 * matrix.nrows(), matrix.ncols(), "a Cholesky factorisation")?;
    match borrow(matrix).llt(Side::Lower) {
        Ok(cholesky) => Ok(owned(cholesky.solve(borrow(right)).as_ref())),
        Err(_) => {
            let root = pseudo_inverse_root(matrix)?;
            product(&root, &transposed_product(&root, right)?)
        }
    }
}

/// The columns B for which Bᵀ · matrix · B is the identity, over the directions in which the matrix is not zero.
pub(crate) fn pseudo_inverse_root(matrix: &Array2<f64>) -> Result<Array2<f64>> {
    let (values, vectors) = eigen(matrix)?;
    let least = values.last().map_or(0.0, |largest| 1e-10 * largest).max(1e-200);
    let first = values.partition_point(|&value| value <= least);
    Ok(Array2::from_shape_fn((values.len(), values.len() - first), |(row, k)| {
        vectors[(row, first + k)] / values[first + k].sqrt()
    }))
}

/// Orthonormal columns that span those of `matrix`, which have like sizes.
pub(crate) fn orthonormal(matrix: &Array2<f64>) -> Result<Array2<f64>> {
    product(matrix, &pseudo_inverse_root(&transposed_product(matrix, matrix)?)?)
}

/// Takes out of each column of `values` its projection on the orthonormal columns of `basis`.
pub(crate) fn remove_span(values: &mut Array2<f64>, basis: &Array2<f64>) -> Result<()> {
    let amounts = transposed_product(basis, values)?;
    subtract_product(values, basis, &amounts);
    Ok(())
}

/// [`remove_span`] from the rows and from the columns of a Gram.
pub(crate) fn remove_span_twice(gram: &mut Array2<f64>, basis: &Array2<f64>) -> Result<()> {
    remove_span(gram, basis)?;
    *gram -= &product_with_transpose(&product(gram, basis)?, basis)?;
    Ok(())
}

/// The part of `values` in the span of columns that are orthonormal under the `weights`.
pub(crate) fn weighted_projection(
    values: &Array2<f64>,
    basis: &Array2<f64>,
    weights: &[f64],
) -> Result<Array2<f64>> {
    let weighted = basis * &ndarray::aview1(weights).insert_axis(ndarray::Axis(1));
    product(basis, &transposed_product(&weighted, values)?)
}

/// L⁻ᵀ, where L Lᵀ is the Cholesky factorisation of a small positive definite matrix.
pub(crate) fn inverse_root(matrix: &Array2<f64>) -> Result<Array2<f64>> {
    let size = matrix.nrows();
    memory::probe::<f64>(3 * size, size, "a Cholesky factorisation")?;
    let cholesky = borrow(matrix)
        .llt(Side::Lower)
        .map_err(|_| error!(Numerical, "a covariance matrix is not positive definite"))?;
    let mut root = memory::matrix(size, size, "a Cholesky factorisation")?;
    let inverse = MatMut::from_column_major_slice_mut(flat_mut(&mut root), size, size);
    faer::linalg::triangular_inverse::invert_lower_triangular(inverse, cholesky.L(), Par::Seq);
    clear_registers();
    Ok(root)
}

/// vectors · diag(values) · vectorsᵀ.
pub(crate) fn compose(vectors: &Array2<f64>, values: &[f64]) -> Result<Array2<f64>> {
    memory::probe::<f64>(vectors.nrows(), vectors.ncols(), "a matrix product")?;
    multiply(borrow(&(vectors * &ndarray::aview1(values))), borrow(vectors).transpose())
}

/// The eigenvalues of a symmetric matrix, rising, and its eigenvectors as columns.
pub(crate) fn eigen(matrix: &Array2<f64>) -> Result<(Vec<f64>, Array2<f64>)> {
    if matrix.is_empty() {
        return Ok((Vec::new(), matrix.clone()));
    }
    memory::probe::<f64>(6 * matrix.nrows(), matrix.ncols(), "an eigendecomposition")?;
    let eigen = borrow(matrix)
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| error!(Numerical, "the eigendecomposition of the kernel matrix did not converge"))?;
    Ok((eigen.S().column_vector().iter().copied().collect(), owned(eigen.U())))
}

/// Runs a factorisation of `matrix`, and answers a cancellation at once however large that is.
pub(crate) fn cancellably<T: Send + 'static>(
    job: &Job,
    matrix: &Array2<f64>,
    factorise: impl FnOnce(&Array2<f64>) -> Result<T> + Send + 'static,
) -> Result<T> {
    if matrix.nrows() < LARGE_FROM {
        return factorise(matrix);
    }
    let copy = memory::copy(matrix)?;
    job.abandonable(move || factorise(&copy))
}

/// The inverse and the log-determinant of matrix + shift · I, for a matrix that is positive semi-definite
/// but for rounding. Eigenvalues that rounding made negative count as zero.
pub(crate) fn shifted_inverse(matrix: &Array2<f64>, shift: f64) -> Result<(Array2<f64>, f64)> {
    memory::probe::<f64>(4 * matrix.nrows(), matrix.ncols(), "a matrix inverse")?;
    let mut shifted = matrix.clone();
    shifted.diag_mut().mapv_inplace(|value| value + shift);
    if let Ok(cholesky) = borrow(&shifted).llt(Side::Lower) {
        let pivots: Vec<f64> =
            cholesky.L().diagonal().column_vector().iter().map(|root| root * root).collect();
        if pivots.iter().all(|&pivot| pivot >= shift) {
            return Ok((owned(cholesky.inverse().as_ref()), pivots.iter().map(|pivot| pivot.ln()).sum()));
        }
    }
    let (values, vectors) = eigen(matrix)?;
    let reciprocals: Vec<f64> = values.iter().map(|value| (value.max(0.0) + shift).recip()).collect();
    Ok((compose(&vectors, &reciprocals)?, -reciprocals.iter().map(|value| value.ln()).sum::<f64>()))
}

/// The weighted mean of each column.
pub(crate) fn weighted_means(values: ndarray::ArrayView2<f64>, weights: &[f64]) -> ndarray::Array1<f64> {
    let mut means = ndarray::Array1::zeros(values.ncols());
    values.rows().into_iter().zip(weights).for_each(|(row, &weight)| means.scaled_add(weight, &row));
    means / weights.iter().sum::<f64>()
}

/// Subtracts each column's mean, and returns the means.
pub(crate) fn centre_columns(mut matrix: ArrayViewMut2<f64>) -> ndarray::Array1<f64> {
    let means = matrix.sum_axis(ndarray::Axis(0)) / matrix.nrows() as f64;
    matrix -= &means;
    means
}

/// A copy whose columns have a mean of 0 and, unless they are constant, a variance of 1.
pub(crate) fn standardised(matrix: &Array2<f64>) -> Result<Array2<f64>> {
    let mut copy = memory::copy(matrix)?;
    centre_columns(copy.view_mut());
    let deviations = copy.std_axis(ndarray::Axis(0), 0.0);
    Ok(copy / deviations.mapv(|deviation| deviation.max(1e-150)))
}

/// Copies the lower triangle of a square matrix to the upper one.
pub(crate) fn mirror_lower(job: &Job, matrix: &mut Array2<f64>) -> Result<()> {
    /// A cache line of each row that is read, so that none is fetched twice.
    const BAND: usize = 8;
    let size = matrix.nrows();
    let values = flat_mut(matrix);
    for first in (0..size).step_by(BAND) {
        job.poll()?;
        for column in first..size {
            for row in first..column.min(first + BAND) {
                values[row * size + column] = values[column * size + row];
            }
        }
    }
    Ok(())
}
