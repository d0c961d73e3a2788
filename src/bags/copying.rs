//! Copies matrices of any layout into rows.

use std::sync::atomic::{AtomicBool, Ordering};

use ndarray::{ArrayView2, Axis, Slice};

use super::{Element, Points, Values, for_points};
use crate::runtime::{Job, Result, memory, vectorised};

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

/// The values bag after bag, and whether all are finite. Each bag has the rising `rows` between its `offsets`.
///
/// Gathering from long columns would miss the cache for every value, so the rows are read in turn and dealt to their bags.
pub(super) fn deal<T: Element>(
    job: &Job,
    from: ArrayView2<T>,
    offsets: &[usize],
    rows: &[usize],
) -> Result<(Values, bool)> {
    let ((count, dim), step) = (from.dim(), rows_per_block(from.ncols()));
    let mut values = job.zeros::<T>((count, dim), step, "the points")?;
    // Each thread takes a range of the rows, which is one stretch of each bag.
    let length = count.div_ceil(job.threads().min(count / (offsets.len() - 1)));
    let mut rooms = (0..count.div_ceil(length))
        .map(|_| memory::reserved(offsets.len(), "the bags"))
        .collect::<Result<Vec<Vec<_>>>>()?;
    let (mut owners, mut rest) =
        (memory::zeros::<usize>(count, 1, "the order of the rows")?, &mut values[..]);
    for (bag, ends) in offsets.windows(2).enumerate() {
        let mut rows = &rows[ends[0]..ends[1]];
        rows.iter().for_each(|&row| owners[row] = bag);
        for (share, rooms) in rooms.iter_mut().enumerate() {
            let len = rows.partition_point(|&row| row < (share + 1) * length);
            rows = &rows[len..];
            rooms.extend(rest.split_off_mut(..len * dim));
        }
    }
    let is_finite = AtomicBool::new(true);
    let shares = rooms.into_iter().zip(owners.chunks(length)).enumerate();
    job.run_tasks(
        shares,
        || vec![T::zeroed(); step * dim],
        |block, (share, (mut rooms, owners)), go_on| {
            for (index, owners) in owners.chunks(step).enumerate().take_while(|_| go_on()) {
                let block = &mut block[..owners.len() * dim];
                copy_rows_from(from, share * length + index * step, block);
                if !vectorised!(_simd => all_finite(block)) {
                    is_finite.store(false, Ordering::Relaxed);
                }
                for (row, &bag) in block.chunks_exact(dim).zip(owners) {
                    rooms[bag].split_off_mut(..dim).expect("the rows were counted").copy_from_slice(row);
                }
            }
        },
    )?;
    Ok((T::into_values(values), is_finite.into_inner()))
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
