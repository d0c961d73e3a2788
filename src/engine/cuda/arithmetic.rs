//! Which units compute a task's exponents, and how far from the centre the tensor cores may be trusted.
//!
//! Tensor cores take f16 and truncate as they add. So a coordinate is split into a high half, on a grid of
//! 1/g, and a low half. The products of high halves then add up exactly while they stay below 2²⁴/g², which
//! they do if both points have |x|² under two thirds of that.
//!
//! What is lost is the rounding of the low halves, up to 2⁻¹³/g in each coordinate. If all coordinates rounded
//! alike, as equal ones do, the loss would grow with their number. So each feature is first shifted by a *dither*,
//! a fixed pseudo-random amount below 1/g. That changes no distance, and makes the roundings independent.
//!
//! A point that is farther out gets a coarser grid, so its products with a point within reach are exact too. Its
//! low halves are coarser as well, which matters little, since the two are then far apart.

use crate::engine::Precision;
use crate::engine::frame::{Form, Frame};
use crate::engine::tiling::Task;
use crate::kernel::Term;

/// Features in one tensor-core step.
pub(super) const STEP: usize = 16;
/// A warp's rows stay in registers up to this many features. More take the tile that is called deep.
const MOST_REGISTER_FEATURES: usize = 128;
/// With more, the products of low halves would add up to too much for f32.
const MOST_NARROW_FEATURES: usize = 1 << 16;
const GRID: f32 = 256.0;
/// From 8 on, f16 is coarser than the grid, and the low halves round twice as much.
const EXTENT: f64 = 7.99;
/// The range of the dither.
pub(super) const DITHER: f32 = 1.0 / GRID;
/// Within this |x|², rounding x to f16 moves a Gaussian by less than 1e-3.
const PLAIN_REACH: f64 = 3.9;
/// A grid this fine leaves the high half as the nearest f16.
const NO_GRID: f32 = (1 << 24) as f32;
/// `split_points` clamps coordinates a little beyond this.
const LARGEST_HALF_DISTANCE: f64 = 59_000.0;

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

fn is_deep(frame: &Frame) -> bool {
    frame.dim() > MOST_REGISTER_FEATURES
}

/// Whether the dot form is on the high halves alone.
fn is_plain(frame: &Frame) -> bool {
    frame.precision == Precision::Fast && !is_deep(frame)
}

/// The g of points of a form that suits the tensor cores.
pub(super) fn grid(frame: &Frame, form: Form) -> f32 {
    if is_plain(frame) && form == Form::Dot { NO_GRID } else { GRID }
}

/// The frame, with the reach of the tensor cores as that of its dot form.
pub(super) fn adapt(frame: Frame) -> Frame {
    if !frame.radial || frame.dim() > MOST_NARROW_FEATURES {
        return frame.widened();
    }
    let reach =
        if is_plain(&frame) { PLAIN_REACH } else { 0.625 * f64::from(1 << 24) / f64::from(GRID).powi(2) };
    let mut frame = frame.with_dot_reach(reach);
    frame.dot_extent = (frame.precision != Precision::Fast).then_some(EXTENT);
    frame
}

pub(super) fn steps(frame: &Frame) -> usize {
    let steps = frame.dim().div_ceil(STEP);
    if is_deep(frame) { steps.next_multiple_of(2) } else { steps.next_power_of_two() }
}

/// Whether the tensor cores may read points of this form. `fast` can bear the grid of a longer reach.
pub(super) fn suits_tensor_cores(frame: &Frame, form: Form) -> bool {
    let tolerated = frame.precision == Precision::Fast && frame.form(0.0) == Form::Dot;
    form == Form::Dot || (form == Form::Difference && tolerated)
}

impl Arithmetic {
    /// For pairs of points of these two forms.
    pub(super) fn between(frame: &Frame, first: Form, second: Form) -> Self {
        let farther = first.max(second);
        match first.min(second) {
            _ if !frame.radial => Self::Inner,
            Form::Wide => Self::Wide,
            _ if farther == Form::Dot && is_plain(frame) => Self::Plain,
            _ if suits_tensor_cores(frame, farther) => Self::Split,
            _ => Self::Difference,
        }
    }

    pub(super) fn of(frame: &Frame, task: Task) -> Self {
        Self::between(frame, task.rows.form, task.columns.form)
    }

    /// For rows of this form and columns that may be anywhere. Plain halves would not serve.
    pub(super) fn for_any_columns(frame: &Frame, terms: &[Term], rows: Form) -> Self {
        /// A kernel value that is well below the contract's error.
        const NEGLIGIBLE: f64 = 1e-8;
        let vanishes =
            |term: &Term| term.value((LARGEST_HALF_DISTANCE / frame.scale).powi(2)).abs() < NEGLIGIBLE;
        let clamping_is_harmless = frame.precision == Precision::Auto && terms.iter().all(vanishes);
        match Self::between(frame, rows, rows) {
            own if own.uses_tensor_cores() && !clamping_is_harmless => Self::Difference,
            own => own,
        }
    }

    /// The same for a gradient, whose kernels for the tensor cores keep their rows in registers.
    pub(super) fn for_gradient(self, frame: &Frame) -> Self {
        if self.uses_tensor_cores() && is_deep(frame) { Self::Difference } else { self }
    }

    /// The name of the Gram kernel in `kernels/distkern.cu`, and the rows that each of its warps takes.
    pub(super) fn gram_kernel(self, frame: &Frame, one_gaussian: bool) -> (String, usize) {
        let stem = if one_gaussian { "gaussian" } else { "gram" };
        let steps = steps(frame);
        let tensor_rows = if steps <= 2 { 64 } else { 32 };
        match self {
            Self::Split if is_deep(frame) => ("gram_split_deep".to_owned(), tensor_rows),
            Self::Plain if one_gaussian => (format!("gaussian_plain{steps}"), tensor_rows),
            Self::Plain | Self::Split => (format!("{stem}_split{steps}"), tensor_rows),
            Self::Difference => (format!("{stem}_difference"), 64),
            Self::Wide => ("gram_wide".to_owned(), 32),
            Self::Inner => ("gram_inner".to_owned(), 32),
        }
    }

    /// The name of the gradient kernel, and the parts in which it takes the features. Both halves are always kept.
    pub(super) fn gradient_kernel(self, frame: &Frame, one_gaussian: bool) -> (String, usize) {
        let stem = if one_gaussian { "folded" } else { "split" };
        let part = if steps(frame) == 8 && !one_gaussian { STEP } else { 2 * STEP };
        match self {
            Self::Plain | Self::Split => {
                (format!("gradient_{stem}{}", steps(frame)), frame.dim().div_ceil(part))
            }
            Self::Difference => ("gradient_difference".to_owned(), 1),
            Self::Wide => ("gradient_wide".to_owned(), 1),
            Self::Inner => ("gradient_inner".to_owned(), 1),
        }
    }

    pub(super) fn uses_tensor_cores(self) -> bool {
        matches!(self, Self::Plain | Self::Split)
    }

    pub(super) fn is_f64(self) -> bool {
        matches!(self, Self::Wide | Self::Inner)
    }

    /// One unit of the panels' coordinates, in the frame's.
    pub(super) fn unit(self, frame: &Frame) -> f64 {
        if self.is_f64() { 2.0 * frame.scale } else { 1.0 }
    }
}
