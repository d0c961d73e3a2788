//! `precision = fast`: the dot form's exponents from 16-bit integers, whose instructions take two features at once.
//!
//! Each panel is rounded to its own grid. The norms are those of the rounded points, so the only error is that
//! the points have moved, and a panel that would move too far stays in f32.

use bytemuck::Zeroable;

use super::micro::Tile;
use crate::engine::frame::Form;
use crate::engine::lines::Line;
use crate::engine::packing::Packed;
use crate::engine::panels::PointPanel;
use crate::engine::{Pairs, Precision};
use crate::runtime::{Job, Result, memory};

/// With fewer features the exponential takes most of the time.
const FEWEST_FEATURES: usize = 16;
/// A panel must meet this many others to repay its rounding.
const FEWEST_PANELS: usize = 16;
/// In the frame no kernel's slope is above 0.51, so moving both points this far changes the kernel by 8.2e-4 at most.
const LARGEST_ROUNDING_ERROR: f32 = 8e-4;
/// In steps of the grid. Its square fits in 31 bits even after rounding.
const LARGEST_NORM: f32 = 46_000.0;

/// Writes the dot form's tile.
pub(super) type IntegerKernel = fn(IntegerPanel, IntegerPanel, &mut Tile<f32>);

#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only x86 has an integer kernel"))]
pub(super) struct IntegerPanel<'a> {
    /// Two features in each lane.
    pub(super) pairs: &'a [Line<[i16; 2]>],
    pub(super) half_norms: &'a Line<f32>,
    pub(super) step: f32,
    pub(super) len: usize,
}

/// The panels of the dot form, of one side.
struct Rounded {
    pairs: Vec<Line<[i16; 2]>>,
    half_norms: Vec<Line<f32>>,
    /// `None` for a panel that stays in f32.
    steps: Vec<Option<f32>>,
}

/// Both sides of a pass, rounded.
pub(super) struct Integers<'a> {
    kernel: IntegerKernel,
    pairs: Pairs<'a>,
    /// The rows, and then the columns unless they are the same.
    sides: Vec<Rounded>,
}

impl<'a> Integers<'a> {
    /// `None` unless the precision allows 16-bit operands, and those are faster.
    pub(super) fn new(job: &Job, kernel: Option<IntegerKernel>, pairs: Pairs<'a>) -> Result<Option<Self>> {
        let frame = &pairs.rows.frame;
        let is_faster = frame.dim() >= FEWEST_FEATURES
            && pairs.rows.layout.len().min(pairs.columns.layout.len()) >= FEWEST_PANELS;
        let Some(kernel) = kernel.filter(|_| frame.precision == Precision::Fast && frame.radial && is_faster)
        else {
            return Ok(None);
        };
        let mut sides = vec![Rounded::new(job, pairs.rows)?];
        if !std::ptr::eq(pairs.rows, pairs.columns) {
            sides.push(Rounded::new(job, pairs.columns)?);
        }
        Ok(Some(Self { kernel, pairs, sides }))
    }

    /// Writes the tile of exponents and returns true, if both panels were rounded.
    pub(super) fn exponents(&self, row_panel: usize, column_panel: usize, tile: &mut Tile<f32>) -> bool {
        let rows = self.sides[0].panel(self.pairs.rows, row_panel);
        let columns = self.sides[self.sides.len() - 1].panel(self.pairs.columns, column_panel);
        rows.zip(columns).map(|(rows, columns)| (self.kernel)(rows, columns, tile)).is_some()
    }
}

impl Rounded {
    fn new(job: &Job, packed: &Packed) -> Result<Self> {
        let count = packed.layout.partition_point(|panel| panel.form == Form::Dot);
        let height = packed.frame.dim().div_ceil(2);
        let mut rounded = Self {
            pairs: memory::zeros(count, height, "the packed points")?,
            half_norms: memory::zeros(count, 1, "the packed points")?,
            steps: vec![None; count],
        };
        let panels = rounded.pairs.chunks_mut(height).zip(&mut rounded.half_norms).zip(&mut rounded.steps);
        job.for_each(panels.enumerate(), |(panel, ((pairs, half_norms), step))| {
            *step = round(packed.narrow(panel), pairs, half_norms);
        })?;
        Ok(rounded)
    }

    fn panel(&self, packed: &Packed, panel: usize) -> Option<IntegerPanel<'_>> {
        let step = (*self.steps.get(panel)?)?;
        let height = packed.frame.dim().div_ceil(2);
        let pairs = &self.pairs[panel * height..][..height];
        let len = packed.layout[panel].len;
        Some(IntegerPanel { pairs, half_norms: &self.half_norms[panel], step, len })
    }
}

/// Rounds a panel and returns its step, unless a point moves too far.
fn round(points: PointPanel<f32>, pairs: &mut [Line<[i16; 2]>], half_norms: &mut Line<f32>) -> Option<f32> {
    /// Adding this rounds to a whole number, which is left in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let mut extents = points.half_norms.0.map(|half_norm| (-2.0 * half_norm).sqrt() / LARGEST_NORM);
    for line in points.coordinates {
        for (extent, value) in extents.iter_mut().zip(line.0) {
            *extent = extent.max(value.abs() / f32::from(i16::MAX - 1));
        }
    }
    let step = extents.into_iter().fold(1e-15, f32::max);
    let (mut norms, mut moves) = (Line::<i32>::zeroed(), Line::<f32>::zeroed());
    for (feature, line) in points.coordinates.iter().enumerate() {
        for (lane, pair) in pairs[feature / 2].0.iter_mut().enumerate() {
            let shifted = line.0[lane] / step + ROUNDER;
            let whole = shifted.to_bits() as i16;
            pair[feature % 2] = whole;
            norms.0[lane] += i32::from(whole) * i32::from(whole);
            moves.0[lane] += (line.0[lane] - (shifted - ROUNDER) * step).powi(2);
        }
    }
    half_norms.0 = norms.0.map(|norm| -0.5 * norm as f32 * (step * step));
    moves.0.iter().all(|&squared| squared <= LARGEST_ROUNDING_ERROR * LARGEST_ROUNDING_ERROR).then_some(step)
}
