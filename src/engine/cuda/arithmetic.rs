//! Which units compute a task's exponents, and how far from the centre the tensor cores may be trusted.
//!
//! Tensor cores take f16 and truncate as they add. So a coordinate is split into a high half, on a grid of
//! 1/g, and a low half. The products of high halves then add up exactly while they stay below 2²⁴/g², which
//! they do if both points have |x|² under two thirds of that. What is lost is the rounding of the low
//! halves, up to 2⁻¹³/g in each coordinate, so more features need a finer grid and get a shorter reach.

use crate::engine::Precision;
use crate::engine::frame::{Form, Frame};
use crate::engine::tiling::Task;

/// Features in one tensor-core step.
pub(super) const STEP: usize = 16;
/// A warp's rows stay in registers, which hold no more features than this.
const MOST_TENSOR_FEATURES: usize = 128;
/// Within this |x|², rounding x to f16 moves a Gaussian by less than 1e-3.
const PLAIN_REACH: f64 = 3.9;
/// A grid this fine leaves the high half as the nearest f16.
const NO_GRID: f32 = (1 << 24) as f32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arithmetic {
    /// Tensor cores, on the high halves alone where there is a kernel for that.
    Plain,
    /// Tensor cores, on both halves.
    Split,
    /// Differences in f32.
    Difference,
    /// Differences in f64.
    Wide,
    /// Inner products in f64, for the kernels that are not radial.
    Inner,
}

/// The g of points of a form that suits the tensor cores.
pub(super) fn grid(frame: &Frame, form: Form) -> f32 {
    match frame.precision {
        Precision::Fast if form == Form::Dot => NO_GRID,
        Precision::Fast => 128.0,
        _ if frame.dim() <= 32 => 512.0,
        _ => 1024.0,
    }
}

/// The largest |x|² of the dot form.
pub(super) fn dot_reach(frame: &Frame) -> f64 {
    match frame.precision {
        _ if frame.dim() > MOST_TENSOR_FEATURES => -1.0,
        Precision::Fast => PLAIN_REACH,
        _ => 0.625 * f64::from(1 << 24) / f64::from(grid(frame, Form::Dot)).powi(2),
    }
}

pub(super) fn steps(frame: &Frame) -> usize {
    frame.dim().div_ceil(STEP).next_power_of_two()
}

/// Whether the tensor cores may read points of this form. `fast` can bear the grid of a longer reach.
pub(super) fn suits_tensor_cores(frame: &Frame, form: Form) -> bool {
    let tolerated = frame.precision == Precision::Fast && frame.form(0.0) == Form::Dot;
    form == Form::Dot || (form == Form::Difference && tolerated)
}

impl Arithmetic {
    pub(super) fn of(frame: &Frame, task: Task) -> Self {
        let farther = task.rows.form.max(task.columns.form);
        match task.form() {
            _ if !frame.radial => Self::Inner,
            Form::Wide => Self::Wide,
            _ if farther == Form::Dot && frame.precision == Precision::Fast => Self::Plain,
            _ if suits_tensor_cores(frame, farther) => Self::Split,
            _ => Self::Difference,
        }
    }

    /// The name of the Gram kernel in `kernels/distkern.cu`, and the rows that each of its warps takes.
    pub(super) fn gram_kernel(self, frame: &Frame, one_gaussian: bool) -> (String, usize) {
        let stem = if one_gaussian { "gaussian" } else { "gram" };
        let steps = steps(frame);
        let tensor_rows = if steps <= 2 { 64 } else { 32 };
        match self {
            Self::Plain if one_gaussian => (format!("gaussian_plain{steps}"), tensor_rows),
            Self::Plain | Self::Split => (format!("{stem}_split{steps}"), tensor_rows),
            Self::Difference => (format!("{stem}_difference"), 64),
            Self::Wide => ("gram_wide".to_owned(), 32),
            Self::Inner => ("gram_inner".to_owned(), 32),
        }
    }

    /// The name of the gradient kernel. The pulls take most of its time, so both halves are always kept.
    pub(super) fn gradient_kernel(self, frame: &Frame) -> String {
        match self {
            Self::Plain | Self::Split => format!("gradient_split{}", steps(frame)),
            Self::Difference => "gradient_difference".to_owned(),
            Self::Wide => "gradient_wide".to_owned(),
            Self::Inner => "gradient_inner".to_owned(),
        }
    }

    pub(super) fn is_f64(self) -> bool {
        matches!(self, Self::Wide | Self::Inner)
    }

    /// One unit of the panels' coordinates, in the frame's.
    pub(super) fn unit(self, frame: &Frame) -> f64 {
        if self.is_f64() { 2.0 * frame.scale } else { 1.0 }
    }
}
