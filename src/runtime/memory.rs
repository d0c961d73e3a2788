//! Allocations that fail with an error, where Rust's own would abort the host.

use bytemuck::Zeroable;
use ndarray::{Array2, ArrayRef2};

use super::filling::ask_for_huge_pages;
use super::{Error, Result, error};

pub(super) fn refusal<T>(rows: usize, cols: usize, what: &str) -> Error {
    let gigabytes = rows as f64 * cols as f64 * size_of::<T>() as f64 / 1e9;
    error!(Memory, "not enough memory for {what}: {rows} x {cols} values need {gigabytes:.3} GB")
}

/// Whether `len` more values could ever be held beside those of this process. Linux grants more than that, and then
/// ends the process once it is used. Other systems have none of these files.
fn fits<T>(len: usize) -> bool {
    /// Smaller blocks are not worth reading the files for.
    const FEWEST_BYTES: usize = 1 << 27;
    let kilobytes = |path: &str, fields: [&str; 2]| -> Option<usize> {
        let text = std::fs::read_to_string(path).ok()?;
        let field = |name| {
            text.lines()
                .find_map(|line| line.strip_prefix(name))?
                .split_whitespace()
                .next()?
                .parse::<usize>()
                .ok()
        };
        fields.into_iter().map(field).sum()
    };
    let left = || {
        let all = kilobytes("/proc/meminfo", ["MemTotal:", "SwapTotal:"])?;
        Some(all.saturating_sub(kilobytes("/proc/self/status", ["RssAnon:", "VmSwap:"])?))
    };
    let bytes = len.saturating_mul(size_of::<T>());
    bytes < FEWEST_BYTES || left().is_none_or(|left| bytes / 1024 <= left)
}

/// `rows * cols` zeros. `what` names them in the error.
pub(crate) fn zeros<T: Zeroable>(rows: usize, cols: usize, what: &str) -> Result<Vec<T>> {
    let mut zeros = rows
        .checked_mul(cols)
        .filter(|&len| fits::<T>(len))
        .and_then(|len| bytemuck::allocation::try_zeroed_vec(len).ok())
        .ok_or_else(|| refusal::<T>(rows, cols, what))?;
    ask_for_huge_pages(&mut zeros);
    Ok(zeros)
}

/// A row-major matrix of zeros.
pub(crate) fn matrix<T: Zeroable>(rows: usize, cols: usize, what: &str) -> Result<Array2<T>> {
    Array2::from_shape_vec((rows, cols), zeros(rows, cols, what)?).map_err(|_| refusal::<T>(rows, cols, what))
}

/// An empty vector with room for `len` items.
pub(crate) fn reserved<T>(len: usize, what: &str) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    let is_granted = fits::<T>(len) && vector.try_reserve_exact(len).is_ok();
    if is_granted { Ok(vector) } else { Err(refusal::<T>(len, 1, what)) }
}

/// [`reserved`] for items that will all be written, in the memory of `spare` if that is enough.
pub(crate) fn reused<T>(mut spare: Vec<T>, len: usize, what: &str) -> Result<Vec<T>> {
    spare.clear();
    if spare.capacity() < len {
        drop(spare);
        spare = reserved(len, what)?;
        ask_for_huge_pages(spare.spare_capacity_mut());
    }
    Ok(spare)
}

/// Checks that a library which aborts on failure will find room for `rows * cols` values.
pub(crate) fn probe<T>(rows: usize, cols: usize, what: &str) -> Result<()> {
    let room = reserved::<T>(rows.saturating_mul(cols), what).map_err(|_| refusal::<T>(rows, cols, what));
    room.map(|room| drop(std::hint::black_box(room)))
}

/// The elements of a matrix made by [`matrix`], row after row.
pub(crate) fn flat_mut<T>(matrix: &mut Array2<T>) -> &mut [T] {
    matrix.as_slice_mut().expect("the library's own matrices are row-major")
}

/// The shared counterpart of [`flat_mut`].
pub(crate) fn flat<T>(matrix: &Array2<T>) -> &[T] {
    matrix.as_slice().expect("the library's own matrices are row-major")
}

/// The entries in these rows and columns.
pub(crate) fn block(source: &Array2<f64>, rows: &[usize], columns: &[usize]) -> Result<Array2<f64>> {
    let mut block = matrix(rows.len(), columns.len(), "a part of a matrix")?;
    for (mut out, &row) in block.rows_mut().into_iter().zip(rows) {
        let row = source.row(row);
        out.iter_mut().zip(columns).for_each(|(out, &column)| *out = row[column]);
    }
    Ok(block)
}

pub(crate) fn rows_of(source: &ArrayRef2<f64>, rows: &[usize]) -> Result<Array2<f64>> {
    let mut chosen = matrix(rows.len(), source.ncols(), "a part of a matrix")?;
    chosen.rows_mut().into_iter().zip(rows).for_each(|(mut out, &row)| out.assign(&source.row(row)));
    Ok(chosen)
}

pub(crate) fn columns_of(source: &Array2<f64>, columns: &[usize]) -> Result<Array2<f64>> {
    block(source, &(0..source.nrows()).collect::<Vec<usize>>(), columns)
}

/// A row-major copy.
pub(crate) fn copy(source: &ArrayRef2<f64>) -> Result<Array2<f64>> {
    let mut copy = matrix(source.nrows(), source.ncols(), "a copy of a matrix")?;
    copy.assign(source);
    Ok(copy)
}
