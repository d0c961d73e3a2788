//! Matrices that the caller owns.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::guard::required;
use super::pointers::{view, view_mut};
use crate::Points;
use crate::runtime::{Result, ensure, error};

/// `double`.
pub const DK_F64: i32 = 1;
/// `float`.
pub const DK_F32: i32 = 2;
/// IEEE half precision. Input only.
pub const DK_F16: i32 = 3;
/// bfloat16. Input only.
pub const DK_BF16: i32 = 4;

/// An input matrix. Element (i, j) is `data[i * row_stride + j * col_stride]`: strides count elements,
/// and may be negative.
#[repr(C)]
pub struct dk_matrix {
    pub data: *const c_void,
    pub dtype: i32,
    pub rows: usize,
    pub cols: usize,
    pub row_stride: isize,
    pub col_stride: isize,
}

/// An output matrix of `DK_F64` or `DK_F32`, laid out like `dk_matrix`. A failed call leaves it unchanged.
#[repr(C)]
pub struct dk_matrix_mut {
    pub data: *mut c_void,
    pub dtype: i32,
    pub rows: usize,
    pub cols: usize,
    pub row_stride: isize,
    pub col_stride: isize,
}

/// Sound if the matrix describes readable elements of its dtype.
pub(super) unsafe fn input<'a>(matrix: Option<&dk_matrix>, name: &str) -> Result<Points<'a>> {
    let matrix = required(matrix, name)?;
    // SAFETY: each view has the type that the dtype names.
    unsafe {
        match matrix.dtype {
            DK_F64 => view(matrix, name).map(Points::F64),
            DK_F32 => view(matrix, name).map(Points::F32),
            DK_F16 => view(matrix, name).map(Points::F16),
            DK_BF16 => view(matrix, name).map(Points::BF16),
            other => Err(error!(
                Argument,
                "the dtype of {name} must be DK_F64, DK_F32, DK_F16 or DK_BF16, not {other}"
            )),
        }
    }
}

/// An output that was checked before the work began.
pub(super) enum Output<'a> {
    F64(ArrayViewMut2<'a, MaybeUninit<f64>>),
    F32(ArrayViewMut2<'a, MaybeUninit<f32>>),
}

impl Output<'_> {
    /// Sound if the matrix describes writable elements of its dtype, which nothing else uses.
    pub(super) unsafe fn new(
        matrix: Option<&dk_matrix_mut>,
        shape: (usize, usize),
        name: &str,
    ) -> Result<Self> {
        let &dk_matrix_mut { data, dtype, rows, cols, row_stride, col_stride } = required(matrix, name)?;
        ensure!(
            (rows, cols) == shape,
            Argument,
            "{name} is {rows} x {cols}, but must be {} x {}",
            shape.0,
            shape.1
        );
        let layout = dk_matrix { data, dtype, rows, cols, row_stride, col_stride };
        // SAFETY: each view has the type that the dtype names.
        unsafe {
            match dtype {
                DK_F64 => view_mut(&layout, name).map(Self::F64),
                DK_F32 => view_mut(&layout, name).map(Self::F32),
                other => Err(error!(Argument, "the dtype of {name} must be DK_F64 or DK_F32, not {other}")),
            }
        }
    }

    /// [`Self::new`] for an output that may be NULL.
    pub(super) unsafe fn optional(
        matrix: Option<&dk_matrix_mut>,
        shape: (usize, usize),
        name: &str,
    ) -> Result<Option<Self>> {
        // SAFETY: passed on from the caller.
        matrix.map(|matrix| unsafe { Self::new(Some(matrix), shape, name) }).transpose()
    }

    pub(super) fn write(self, values: ArrayView2<f64>) {
        match self {
            Self::F64(mut out) => out.zip_mut_with(&values, |out, &value| *out = MaybeUninit::new(value)),
            Self::F32(mut out) => {
                out.zip_mut_with(&values, |out, &value| *out = MaybeUninit::new(value as f32))
            }
        }
    }
}
