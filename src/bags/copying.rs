//! Copies matrices of any layout into rows.

use ndarray::{ArrayView2, Axis, Slice};

use super::{Element, Points, Values, for_points};
use crate::runtime::{Job, Result};

/// About this many values are copied at a time, so that they are checked in the nearest cache.
const VALUES_PER_BLOCK: usize = 4096;
/// Fewer rows would leave part of each cache line of a column unread.
const FEWEST_ROWS_PER_BLOCK: usize = 16;

pub(super) fn rows_per_block(dim: usize) -> usize {
    (VALUES_PER_BLOCK / dim).max(FEWEST_ROWS_PER_BLOCK)
}

pub(super) fn copy_whole(job: &Job, points: Points) -> Result<Values> {
    let (shape, step) = (points.shape(), rows_per_block(points.shape().1));
    for_points!(points, view => {
        job.filled(shape, step, "the points", || (), |(), first, out| copy_rows_from(view, first, out))
            .map(Element::into_values)
    })
}

/// With no early exit, so that the usual case vectorises.
#[inline(always)]
pub(super) fn all_finite<T: Element>(values: &[T]) -> bool {
    let mut finite = true;
    for value in values {
        finite &= value.is_finite();
    }
    finite
}

pub(super) fn gather<T: Copy>(from: ArrayView2<T>, rows: &[usize], out: &mut [T]) {
    let dim = from.ncols();
    if let Some(values) = from.as_slice() {
        return out
            .chunks_mut(dim)
            .zip(rows)
            .for_each(|(out, row)| out.copy_from_slice(&values[row * dim..][..dim]));
    }
    for (feature, column) in from.columns().into_iter().enumerate() {
        out[feature..].iter_mut().step_by(dim).zip(rows).for_each(|(out, &row)| *out = column[row]);
    }
}

/// Fills `out` with the stacked views' rows from `first` on.
pub(super) fn copy_stacked<T: Copy>(
    views: &[ArrayView2<T>],
    starts: &[usize],
    mut first: usize,
    mut out: &mut [T],
) {
    let block = starts.partition_point(|&start| start <= first) - 1;
    for (view, start) in views[block..].iter().zip(&starts[block..]) {
        let (skipped, dim) = (first - start, view.ncols());
        let count = (view.nrows() - skipped).min(out.len() / dim);
        let part;
        (part, out) = out.split_at_mut(count * dim);
        copy_rows_from(view.view(), skipped, part);
        first += count;
        if out.is_empty() {
            return;
        }
    }
}

/// Fills `out` with the view's rows from `first` on.
pub(super) fn copy_rows_from<T: Copy>(view: ArrayView2<T>, first: usize, out: &mut [T]) {
    let from = view.slice_axis_move(Axis(0), Slice::from(first..first + out.len() / view.ncols()));
    if let Some(values) = from.as_slice() {
        return out.copy_from_slice(values);
    }
    let (dim, mut feature) = (from.ncols(), 0);
    let column = |feature| from.index_axis_move(Axis(1), feature).to_slice();
    // Four columns at a time are written as whole vectors.
    while feature + 4 <= dim {
        let [Some(a), Some(b), Some(c), Some(d)] = [0, 1, 2, 3].map(|step| column(feature + step)) else {
            break;
        };
        for (out, (((&a, &b), &c), &d)) in out.chunks_exact_mut(dim).zip(a.iter().zip(b).zip(c).zip(d)) {
            out[feature..feature + 4].copy_from_slice(&[a, b, c, d]);
        }
        feature += 4;
    }
    for (feature, column) in from.columns().into_iter().enumerate().skip(feature) {
        out[feature..].iter_mut().step_by(dim).enumerate().for_each(|(row, out)| *out = column[row]);
    }
}
