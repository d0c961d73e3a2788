//! Every cast from a C pointer.
//!
//! Each function is sound if its pointer is NULL or valid, for the stated extent, until the export returns.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Ix2, ShapeBuilder, StrideShape};

use super::matrix::dk_matrix;
use crate::runtime::{Result, ensure, error, memory};

fn check<T>(pointer: *const T, extent: Option<usize>, name: &str) -> Result<()> {
    let fits = extent
        .and_then(|extent| extent.checked_mul(size_of::<T>()))
        .is_some_and(|bytes| bytes <= isize::MAX as usize);
    ensure!(fits, Argument, "the size of {name} overflows");
    ensure!(!pointer.is_null(), Argument, "{name} is NULL");
    ensure!(pointer.is_aligned(), Argument, "{name} is not aligned to its {} bytes", align_of::<T>());
    Ok(())
}

/// An empty array may be NULL.
pub(super) unsafe fn array<'a, T>(pointer: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check(pointer, Some(len), name)?;
    // SAFETY: the pointer is aligned and not NULL, the size fits an isize, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(pointer, len) })
}

pub(super) unsafe fn optional_array<'a, T>(
    pointer: *const T,
    len: usize,
    name: &str,
) -> Result<Option<&'a [T]>> {
    // SAFETY: passed on from the caller.
    (!pointer.is_null()).then(|| unsafe { array(pointer, len, name) }).transpose()
}

/// A position beyond `usize` becomes the largest, which is out of every range.
pub(super) unsafe fn positions<'a>(pointer: *const u64, len: usize, name: &str) -> Result<Cow<'a, [usize]>> {
    // SAFETY: passed on from the caller.
    let given = unsafe { array(pointer, len, name) }?;
    if size_of::<usize>() == size_of::<u64>() {
        return Ok(Cow::Borrowed(bytemuck::cast_slice(given)));
    }
    let mut positions = memory::reserved(len, name)?;
    positions.extend(given.iter().map(|&position| usize::try_from(position).unwrap_or(usize::MAX)));
    Ok(Cow::Owned(positions))
}

unsafe fn c_string<'a>(pointer: *const c_char, name: &str) -> Result<&'a CStr> {
    check(pointer, Some(1), name)?;
    // SAFETY: the pointer is not NULL, and the caller vouches for its terminator.
    Ok(unsafe { CStr::from_ptr(pointer) })
}

pub(super) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: passed on from the caller.
    let text = unsafe { c_string(pointer, name) }?;
    text.to_str().map_err(|_| error!(Argument, "{name} must be UTF-8, but {text:?} is not"))
}

/// A message from elsewhere, which need not be UTF-8.
pub(super) unsafe fn lossy_text(pointer: *const c_char) -> Option<String> {
    // SAFETY: passed on from the caller.
    unsafe { c_string(pointer, "text") }.ok().map(|text| text.to_string_lossy().into_owned())
}

/// A NULL among the texts becomes empty text, which means a missing value.
pub(super) unsafe fn texts<'a>(
    pointers: *const *const c_char,
    len: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    // SAFETY: passed on from the caller.
    let pointers = unsafe { array(pointers, len, name) }?;
    let mut texts = memory::reserved(len, name)?;
    // Interned ids, as R's are, come in long runs of one pointer.
    for run in pointers.chunk_by(|first, second| first == second) {
        // SAFETY: the caller vouches for each text.
        let text = if run[0].is_null() { "" } else { unsafe { text(run[0], name) }? };
        texts.resize(texts.len() + run.len(), text);
    }
    Ok(texts)
}

/// Any bytes on Unix, where file names need not be UTF-8.
pub(super) unsafe fn path<'a>(pointer: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    // SAFETY: passed on from the caller.
    let path: &std::ffi::OsStr =
        std::os::unix::ffi::OsStrExt::from_bytes(unsafe { c_string(pointer, "path") }?.to_bytes());
    #[cfg(not(unix))]
    // SAFETY: passed on from the caller.
    let path = unsafe { text(pointer, "path") }?;
    Ok(Path::new(path))
}

/// A matrix whose dtype is `T`, as ndarray takes it: with rising strides, from the lowest address.
struct Layout<T> {
    shape: StrideShape<Ix2>,
    lowest: *mut T,
    /// The axes whose strides fall, which a view must turn round.
    falling: Vec<Axis>,
}

/// Checks that the pointer is aligned and not NULL, and that the extent fits an `isize`.
fn layout<T>(matrix: &dk_matrix, name: &str) -> Result<Layout<T>> {
    let &dk_matrix { data, rows, cols, row_stride, col_stride, .. } = matrix;
    let elements = rows.max(1).checked_mul(cols.max(1)).filter(|&elements| elements <= isize::MAX as usize);
    ensure!(elements.is_some(), Argument, "the size of {name} overflows");
    if rows == 0 || cols == 0 {
        // An empty view never moves or reads its pointer.
        return Ok(Layout {
            shape: (rows, cols).into(),
            lowest: std::ptr::dangling_mut(),
            falling: Vec::new(),
        });
    }
    // The stride of an axis of length 1 is never used, and may be anything.
    let axes = [(rows, row_stride), (cols, col_stride)]
        .map(|(len, stride)| (len, if len == 1 { 1 } else { stride }));
    let reach = |(len, stride): (usize, isize)| (len - 1).checked_mul(stride.unsigned_abs());
    let extent = reach(axes[0])
        .zip(reach(axes[1]))
        .and_then(|(down, across)| down.checked_add(across)?.checked_add(1));
    check(data.cast::<T>(), extent, &format!("{name}->data"))?;
    let offset: isize = axes.iter().map(|&(len, stride)| (len as isize - 1) * stride.min(0)).sum();
    Ok(Layout {
        shape: (rows, cols).strides(axes.map(|(_, stride)| stride.unsigned_abs()).into()),
        lowest: data.cast::<T>().cast_mut().wrapping_offset(offset),
        falling: (0..2).filter(|&axis| axes[axis].1 < 0).map(Axis).collect(),
    })
}

/// Elements may overlap, as they do when a stride of zero repeats a row.
pub(super) unsafe fn view<'a, T>(matrix: &dk_matrix, name: &str) -> Result<ArrayView2<'a, T>> {
    let Layout { shape, lowest, falling } = layout::<T>(matrix, name)?;
    // SAFETY: `layout` checked the pointer and the extent. The caller vouches that the elements lie in one
    // allocation, are initialised and stay unchanged.
    let mut view = unsafe { ArrayView2::from_shape_ptr(shape, lowest) };
    falling.into_iter().for_each(|axis| view.invert_axis(axis));
    Ok(view)
}

pub(super) unsafe fn view_mut<'a, T>(
    matrix: &dk_matrix,
    name: &str,
) -> Result<ArrayViewMut2<'a, std::mem::MaybeUninit<T>>> {
    let mut axes =
        [(matrix.row_stride.unsigned_abs(), matrix.rows), (matrix.col_stride.unsigned_abs(), matrix.cols)];
    axes.sort_unstable();
    let mut covered = 0_usize;
    for (stride, len) in axes.into_iter().filter(|&(_, len)| len > 1) {
        ensure!(stride > covered, Argument, "the strides of {name} make its elements overlap");
        covered = stride.saturating_mul(len - 1);
    }
    let Layout { shape, lowest, falling } = layout(matrix, name)?;
    // SAFETY: `layout` checked the pointer and the extent, no two elements overlap, and none need be initialised.
    // The caller vouches that the elements lie in one allocation, and that nothing else uses them.
    let mut view = unsafe { ArrayViewMut2::from_shape_ptr(shape, lowest) };
    falling.into_iter().for_each(|axis| view.invert_axis(axis));
    Ok(view)
}

/// The caller's pointer for a callback. The library never reads through it.
#[derive(Clone, Copy)]
pub(super) struct UserData(usize);

impl UserData {
    pub(super) fn new(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    pub(super) fn pointer(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}
