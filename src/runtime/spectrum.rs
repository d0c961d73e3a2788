//! The eigendecomposition of a large symmetric matrix, on all threads, with the same bits for any number of them.
//!
//! Householder reflections make the matrix tridiagonal, faer decomposes that, and the reflections are then undone.
//! faer's own threads would bring a second thread pool, and sums that depend on its size.

use faer::diag::{DiagMut, DiagRef};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd_scratch, tridiagonal_self_adjoint_evd};
use faer::{Accum, MatMut, Par};
use ndarray::Array2;
use pulp::Simd;

use super::linear_algebra::{LARGE_FROM, borrow, eigen, multiply_into, owned};
use super::memory::{self, flat, flat_mut};
use super::{Job, Result, error, vectorised};

/// A pass over the triangle has a band for each so many rows, up to a limit, however many threads there are.
const ROWS_PER_BAND: usize = 128;
const MOST_BANDS: usize = 16;
const REFLECTIONS_PER_BLOCK: usize = 64;
const COLUMNS_PER_TASK: usize = 96;
const WHAT: &str = "an eigendecomposition";

/// [`eigen`], which shares the work on a large matrix and answers a cancellation at once.
pub(crate) fn parallel_eigen(job: &Job, matrix: &Array2<f64>) -> Result<(Vec<f64>, Array2<f64>)> {
    let (size, unit) = (matrix.nrows(), matrix.fold(0.0, |most: f64, value| most.max(value.abs())));
    if size < LARGE_FROM || !unit.is_normal() {
        return eigen(matrix);
    }
    let mut reflections = memory::copy(matrix)? / unit;
    let (diagonal, below) = tridiagonalise(job, &mut reflections)?;
    let (values, mut vectors) = job.abandonable(move || tridiagonal_eigen(&diagonal, &below))?;
    reflect(job, &reflections, &mut vectors)?;
    Ok((values.iter().map(|value| value * unit).collect(), owned(borrow(&vectors).transpose())))
}

/// Returns the diagonal and the entries below it. Row i becomes the v of the reflection I − v vᵀ that cleared that row.
fn tridiagonalise(job: &Job, matrix: &mut Array2<f64>) -> Result<(Vec<f64>, Vec<f64>)> {
    let size = matrix.nrows();
    let (mut diagonal, mut below) = (vec![0.0; size], vec![0.0; size]);
    // The rows still lack −(v wᵀ + w vᵀ) of the last reflection, which the pass for the next one adds.
    let (mut v, mut w, mut parts) = (vec![0.0; size], vec![0.0; size], vec![0.0; MOST_BANDS * size]);
    for last in (0..size).rev() {
        job.poll()?;
        let (mut above, row) = flat_mut(matrix)[..(last + 1) * size].split_at_mut(last * size);
        (0..=last).for_each(|column| row[column] -= v[last] * w[column] + w[last] * v[column]);
        diagonal[last] = row[last];
        row[last..].fill(0.0);
        let Some(previous) = last.checked_sub(1) else { break };
        below[previous] = into_reflection(&mut row[..last]);

        let (next, count) = (&row[..last], (last / ROWS_PER_BAND).clamp(1, MOST_BANDS));
        let edge = |band: usize| (last as f64 * (band as f64 / count as f64).sqrt()) as usize;
        let bands =
            (0..count).map(|band| (edge(band), above.split_off_mut(..(edge(band + 1) - edge(band)) * size)));
        job.for_each(bands.zip(parts.chunks_mut(size)), |((first, rows), image)| {
            image[..last].fill(0.0);
            let rows = rows.expect("the bands add up to the rows").chunks_mut(size).zip(first..);
            vectorised!(simd => for (row, index) in rows {
                update_and_multiply(simd, &mut row[..=index], [&v, &w, next], image);
            });
        })?;
        v[..last].copy_from_slice(next);
        w.fill(0.0);
        for part in parts.chunks(size).take(count) {
            w[..last].iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
        }
        let half = 0.5 * w.iter().zip(next).map(|(w, v)| w * v).sum::<f64>();
        w.iter_mut().zip(next).for_each(|(w, v)| *w -= half * v);
    }
    Ok((diagonal, below))
}

/// Replaces x by the v that reflects it onto its last axis, and returns its coordinate there.
fn into_reflection(x: &mut [f64]) -> f64 {
    let (squares, end) = (x.iter().map(|value| value * value).sum::<f64>(), x[x.len() - 1]);
    if squares < 1e-200 {
        x.fill(0.0);
        return 0.0;
    }
    let length = squares.sqrt().copysign(end);
    x[x.len() - 1] += length;
    let scale = (squares + length * end).sqrt().recip();
    x.iter_mut().for_each(|value| *value *= scale);
    -length
}

/// Subtracts v wᵀ + w vᵀ from a row of the lower triangle, and adds its part of the matrix times `next` to `image`.
#[inline(always)]
fn update_and_multiply<S: Simd>(simd: S, row: &mut [f64], [v, w, next]: [&[f64]; 3], image: &mut [f64]) {
    let own = row.len() - 1;
    let [by_w, by_v, by_row] = [-v[own], -w[own], next[own]];
    let (values, images) = (S::as_mut_simd_f64s(&mut row[..own]).0, S::as_mut_simd_f64s(&mut image[..own]).0);
    let [vs, ws, nexts] = [v, w, next].map(|vector| &S::as_simd_f64s(vector).0[..values.len()]);
    let (mut sum, mut other_sum) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
    for (at, (value, image)) in values.iter_mut().zip(images).enumerate() {
        *value = simd.mul_add_f64s(simd.splat_f64s(by_w), ws[at], *value);
        *value = simd.mul_add_f64s(simd.splat_f64s(by_v), vs[at], *value);
        *image = simd.mul_add_f64s(simd.splat_f64s(by_row), *value, *image);
        // Two sums in turn hide the wait for each.
        (sum, other_sum) = (other_sum, simd.mul_add_f64s(*value, nexts[at], sum));
    }
    let mut sum = simd.reduce_sum_f64s(simd.add_f64s(sum, other_sum));
    for column in own - own % S::F64_LANES..=own {
        row[column] += by_w * w[column] + by_v * v[column];
        sum += row[column] * next[column];
        image[column] += if column < own { by_row * row[column] } else { sum };
    }
}

/// The eigenvalues, rising, and the eigenvectors as rows.
fn tridiagonal_eigen(diagonal: &[f64], below: &[f64]) -> Result<(Vec<f64>, Array2<f64>)> {
    let size = diagonal.len();
    let (mut values, mut vectors) = (vec![0.0; size], memory::matrix(size, size, WHAT)?);
    let room = self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    let mut room = MemBuffer::try_new(room).map_err(|_| memory::refusal::<f64>(4 * size, size, WHAT))?;
    tridiagonal_self_adjoint_evd(
        DiagRef::from_slice(diagonal),
        DiagRef::from_slice(below),
        DiagMut::from_slice_mut(&mut values),
        Some(MatMut::from_column_major_slice_mut(flat_mut(&mut vectors), size, size)),
        Par::Seq,
        MemStack::new(&mut room),
        Default::default(),
    )
    .map_err(|_| error!(Numerical, "the eigendecomposition of the kernel matrix did not converge"))?;
    Ok((values, vectors))
}

/// Applies the `reflections`, from the first row on, to each row of `vectors`.
fn reflect(job: &Job, reflections: &Array2<f64>, vectors: &mut Array2<f64>) -> Result<()> {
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
    let scratch = || faer::Mat::<f64>::zeros(REFLECTIONS_PER_BLOCK, COLUMNS_PER_TASK);
    job.for_each_with(flat_mut(vectors).chunks_mut(COLUMNS_PER_TASK * size), scratch, |amounts, vectors| {
        let count = vectors.len() / size;
        let mut vectors = MatMut::from_column_major_slice_mut(vectors, size, count);
        for (own, partner) in blocks.iter().zip(&partners) {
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
