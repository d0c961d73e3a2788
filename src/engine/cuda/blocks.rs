//! A block of panels on the device, with its division into segments.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::arguments::{self, PackRows, SplitPoints, SplitSources};
use super::arithmetic::{self, Arithmetic, STEP};
use super::driver::Driver;
use super::handles::Address;
use super::memory::{Memory, address_of};
use super::rows::DeviceRows;
use crate::engine::frame::{Form, Frame};
use crate::engine::lines::Line;
use crate::engine::packing::Packed;
use crate::engine::panels::{PANEL, PointPanel};
use crate::engine::tiling::Block;
use crate::runtime::{Job, Result};

pub(super) const POINTS: &str = "a block of points";
/// As in `kernels/packing.cuh`.
const FEATURES_PER_THREAD: usize = 8;

/// The size of both `Halves` and `Norms` in `kernels/points.cuh`.
type Quartet = [u32; 4];

pub(super) struct DeviceBlock {
    /// The segment at each position.
    segment_at: Memory<i32>,
    /// The segments' bounds, their bags, and their bags' sizes if needed.
    tables: Memory<i32>,
    narrow: Option<Memory<Line<f32>>>,
    wide: Option<Memory<Line<f64>>>,
    /// The halves and the norms.
    split: Option<[Memory<Quartet>; 2]>,
    sources: OnceLock<Memory<Quartet>>,
    pub(super) panels: usize,
    pub(super) segments: usize,
}

impl DeviceBlock {
    /// From panels that the host packed.
    pub(super) fn upload(
        driver: &Arc<Driver>,
        job: &Job,
        packed: &Packed,
        block: &Block,
        what: &'static str,
    ) -> Result<Self> {
        let bags = &packed.segments[block.segments.clone()];
        let (mut segment_at, mut tables) =
            (Vec::with_capacity(block.panels.len() * PANEL), vec![0; bags.len() + 1]);
        for run in block.panels.clone().flat_map(|panel| packed.runs(panel)) {
            let segment = run.segment - block.segments.start;
            segment_at.extend(std::iter::repeat_n(segment as i32, run.lanes.len()));
            tables[segment + 1] = segment_at.len() as i32;
        }
        segment_at.resize(block.panels.len() * PANEL, bags.len() as i32 - 1);
        tables.extend(bags.iter().map(|&bag| bag as i32));
        let narrow = packed.narrow_lines(block.panels.clone());
        let wide = (block.form == Form::Wide).then(|| packed.wide_lines(block.panels.clone()));
        let mut made = Self {
            segment_at: Memory::upload(driver, &segment_at, what)?,
            tables: Memory::upload(driver, &tables, what)?,
            narrow: narrow.map(|lines| Memory::upload_with(Some(job), driver, lines, what)).transpose()?,
            wide: wide.map(|lines| Memory::upload_with(Some(job), driver, lines, what)).transpose()?,
            split: None,
            sources: OnceLock::new(),
            panels: block.panels.len(),
            segments: bags.len(),
        };
        if arithmetic::suits_tensor_cores(&packed.frame, block.form) {
            made.split(driver, &packed.frame, block.form, what)?;
        }
        Ok(made)
    }

    /// Packs `span` of the rows in their own order, with all that is read in `uses`. Each of `bags` has some of them.
    pub(super) fn pack(
        driver: &Arc<Driver>,
        frame: &Frame,
        rows: DeviceRows,
        [span, bags]: [Range<usize>; 2],
        uses: &[Arithmetic],
    ) -> Result<Self> {
        let (dim, panels, offsets) =
            (frame.dim(), span.len().div_ceil(PANEL), &rows.offsets[bags.start..=bags.end]);
        let bounds = offsets.iter().map(|offset| offset.clamp(&span.start, &span.end) - span.start);
        let sizes = offsets.windows(2).map(|ends| ends[1] - ends[0]);
        let tables: Vec<i32> = bounds.chain(bags.clone()).chain(sizes).map(|number| number as i32).collect();
        let lines = panels * (dim + PointPanel::<f32>::EXTRA_LINES);
        let needs = |wide: bool| uses.iter().any(|arithmetic| arithmetic.is_f64() == wide);
        let mut made = Self {
            segment_at: Memory::new(driver, panels * PANEL, POINTS)?,
            tables: Memory::upload(driver, &tables, POINTS)?,
            narrow: needs(false).then(|| Memory::new(driver, lines, POINTS)).transpose()?,
            wide: needs(true).then(|| Memory::new(driver, lines, POINTS)).transpose()?,
            split: None,
            sources: OnceLock::new(),
            panels,
            segments: bags.len(),
        };
        let block = made.arguments();
        let arguments = PackRows {
            rows: rows.arguments(span.start, dim),
            bounds: block.bounds,
            bag_sizes: made.tables.at(2 * bags.len() + 1),
            segment_at: block.segment_at,
            narrow: block.narrow,
            wide: block.wide,
            scale: frame.scale,
            panels: block.panels,
            segments: block.segments,
            dim: dim as i32,
        };
        // SAFETY: the offsets describe the rows, and the panels have just been allocated at this size.
        unsafe {
            driver.launch_each("pack_rows", panels * PANEL * dim.div_ceil(FEATURES_PER_THREAD), arguments)
        }?;
        if let Some(arithmetic) = uses.iter().find(|arithmetic| arithmetic.uses_tensor_cores()) {
            made.split(
                driver,
                frame,
                if *arithmetic == Arithmetic::Plain { Form::Dot } else { Form::Difference },
                POINTS,
            )?;
        }
        Ok(made)
    }

    fn split(&mut self, driver: &Arc<Driver>, frame: &Frame, form: Form, what: &'static str) -> Result<()> {
        let steps = arithmetic::steps(frame);
        let positions = (self.panels + 1) * PANEL;
        let halves = Memory::new(driver, positions * steps * STEP / 4, what)?;
        let norms = Memory::new(driver, positions, what)?;
        let arguments = SplitPoints {
            narrow: address_of(self.narrow.as_ref()),
            halves: halves.at(0),
            norms: norms.at(0),
            panels: self.panels as i32,
            dim: frame.dim() as i32,
            steps: steps as i32,
            grid: arithmetic::grid(frame, form),
            dither: arithmetic::DITHER,
        };
        self.split = Some([halves, norms]);
        // SAFETY: blocks for the tensor cores have f32 panels, and the outputs have room for one more.
        unsafe { driver.launch_each("split_points", 4 * positions, arguments) }
    }

    /// The points times `scale`, as the tensor cores take the columns of a gradient. The scale never changes.
    pub(super) fn sources(&self, driver: &Arc<Driver>, frame: &Frame, scale: f32) -> Result<Address> {
        if let Some(sources) = self.sources.get() {
            return Ok(sources.at(0));
        }
        let features = arithmetic::steps(frame) * STEP;
        let sources = Memory::new(driver, self.panels * PANEL * features / 4, POINTS)?;
        let arguments = SplitSources {
            narrow: address_of(self.narrow.as_ref()),
            sources: sources.at(0),
            panels: self.panels as i32,
            dim: frame.dim() as i32,
            octets: (features / 8) as i32,
            scale,
        };
        // SAFETY: blocks for the tensor cores have f32 panels, and each thread writes one item.
        unsafe { driver.launch_each("split_sources", sources.len(), arguments) }?;
        Ok(self.sources.get_or_init(|| sources).at(0))
    }

    pub(super) fn arguments(&self) -> arguments::Block {
        let split = |part: usize| address_of(self.split.as_ref().map(|split| &split[part]));
        arguments::Block {
            narrow: address_of(self.narrow.as_ref()),
            wide: address_of(self.wide.as_ref()),
            halves: split(0),
            norms: split(1),
            segment_at: self.segment_at.at(0),
            bounds: self.tables.at(0),
            bags: self.tables.at(self.segments + 1),
            segments: self.segments as i32,
            panels: self.panels as i32,
        }
    }
}
