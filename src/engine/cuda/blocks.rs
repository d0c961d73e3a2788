//! A block of panels on the device, with its division into segments.

use std::sync::Arc;

use super::arguments::{self, PackRows, SplitPoints};
use super::arithmetic::{self, STEP};
use super::driver::Driver;
use super::memory::{Memory, address_of};
use crate::engine::Batch;
use crate::engine::frame::Form;
use crate::engine::lines::Line;
use crate::engine::packing::Packed;
use crate::engine::panels::{PANEL, PointPanel};
use crate::engine::tiling::Block;
use crate::runtime::Result;

const POINTS: &str = "a block of points";

/// The size of both `Halves` and `Norms` in `kernels/points.cuh`.
type Quartet = [u32; 4];

/// Row-major points that are already on the device, to be packed there in their own order.
#[derive(Clone, Copy)]
pub(super) struct DeviceRows<'a> {
    pub(super) values: &'a Memory<f32>,
    pub(super) batch: &'a Batch,
}

pub(super) struct DeviceBlock {
    /// The segment at each position, then the segments' bounds, their bags, and their bags' sizes if needed.
    tables: Memory<i32>,
    narrow: Option<Memory<Line<f32>>>,
    wide: Option<Memory<Line<f64>>>,
    /// The halves and the norms.
    split: Option<[Memory<Quartet>; 2]>,
    pub(super) panels: usize,
    pub(super) segments: usize,
}

impl DeviceBlock {
    /// The points come from `packed`, unless `rows` has them.
    pub(super) fn new(
        driver: &Arc<Driver>,
        packed: &Packed,
        block: &Block,
        rows: Option<DeviceRows>,
    ) -> Result<Self> {
        let mut made = Self {
            tables: Memory::upload(driver, &tables(packed, block, rows.map(|rows| rows.batch)), POINTS)?,
            narrow: None,
            wide: None,
            split: None,
            panels: block.panels.len(),
            segments: block.segments.len(),
        };
        if let Some(rows) = rows {
            made.pack(driver, packed, block, rows)?;
        } else {
            let narrow = packed.narrow_lines(block.panels.clone());
            let wide = (block.form == Form::Wide).then(|| packed.wide_lines(block.panels.clone()));
            made.narrow = narrow.map(|lines| Memory::upload(driver, lines, POINTS)).transpose()?;
            made.wide = wide.map(|lines| Memory::upload(driver, lines, POINTS)).transpose()?;
        }
        if arithmetic::suits_tensor_cores(&packed.frame, block.form) {
            made.split(driver, packed, block.form)?;
        }
        Ok(made)
    }

    fn pack(&mut self, driver: &Arc<Driver>, packed: &Packed, block: &Block, rows: DeviceRows) -> Result<()> {
        let (dim, span) = (packed.frame.dim(), rows_of(block, rows.batch));
        let lines = self.panels * (dim + PointPanel::<f32>::EXTRA_LINES);
        if block.form == Form::Wide {
            self.wide = Some(Memory::new(driver, lines, POINTS)?);
        } else {
            self.narrow = Some(Memory::new(driver, lines, POINTS)?);
        }
        let weights =
            rows.batch.weights.as_ref().map(|weights| Memory::upload(driver, &weights[span.clone()], POINTS));
        let (weights, block_arguments) = (weights.transpose()?, self.arguments());
        let arguments = PackRows {
            rows: rows.values.at(span.start * dim),
            weights: address_of(weights.as_ref()),
            bag_sizes: self.tables.at(self.tables.len() - self.segments),
            segment_at: block_arguments.segment_at,
            narrow: block_arguments.narrow,
            wide: block_arguments.wide,
            scale: if block.form == Form::Wide { 0.5 } else { packed.frame.scale },
            count: span.len() as i32,
            panels: self.panels as i32,
            dim: dim as i32,
        };
        // SAFETY: the batch describes the rows, and the panels have just been allocated at this size.
        unsafe { driver.launch_each("pack_rows", lines * PANEL, arguments) }
    }

    fn split(&mut self, driver: &Arc<Driver>, packed: &Packed, form: Form) -> Result<()> {
        let steps = arithmetic::steps(&packed.frame);
        let positions = (self.panels + 1) * PANEL;
        let halves = Memory::new(driver, positions * steps * STEP / 4, POINTS)?;
        let norms = Memory::new(driver, positions, POINTS)?;
        let arguments = SplitPoints {
            narrow: address_of(self.narrow.as_ref()),
            halves: halves.at(0),
            norms: norms.at(0),
            panels: self.panels as i32,
            dim: packed.frame.dim() as i32,
            steps: steps as i32,
            grid: arithmetic::grid(&packed.frame, form),
        };
        self.split = Some([halves, norms]);
        // SAFETY: forms that suit the tensor cores have f32 panels, and the outputs have room for one more.
        unsafe { driver.launch_each("split_points", positions, arguments) }
    }

    pub(super) fn arguments(&self) -> arguments::Block {
        let split = |part: usize| address_of(self.split.as_ref().map(|split| &split[part]));
        arguments::Block {
            narrow: address_of(self.narrow.as_ref()),
            wide: address_of(self.wide.as_ref()),
            halves: split(0),
            norms: split(1),
            segment_at: self.tables.at(0),
            bounds: self.tables.at(self.panels * PANEL),
            bags: self.tables.at(self.panels * PANEL + self.segments + 1),
            segments: self.segments as i32,
            panels: self.panels as i32,
        }
    }
}

/// The rows of a batch that a block holds.
pub(super) fn rows_of(block: &Block, batch: &Batch) -> std::ops::Range<usize> {
    block.panels.start * PANEL..batch.offsets[batch.offsets.len() - 1].min(block.panels.end * PANEL)
}

fn tables(packed: &Packed, block: &Block, batch: Option<&Batch>) -> Vec<i32> {
    let positions = block.panels.len() * PANEL;
    let bags = &packed.segments[block.segments.clone()];
    let mut tables = Vec::with_capacity(positions + 3 * bags.len() + 1);
    let mut bounds = vec![0; bags.len() + 1];
    for run in block.panels.clone().flat_map(|panel| packed.runs(panel)) {
        let segment = run.segment - block.segments.start;
        tables.extend(std::iter::repeat_n(segment as i32, run.lanes.len()));
        bounds[segment + 1] = tables.len() as i32;
    }
    tables.resize(positions, bags.len() as i32 - 1);
    tables.extend(bounds);
    tables.extend(bags.iter().map(|&bag| bag as i32));
    if let Some(Batch { offsets, .. }) = batch {
        tables.extend(bags.iter().map(|&bag| (offsets[bag + 1] - offsets[bag]) as i32));
    }
    tables
}
