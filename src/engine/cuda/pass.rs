//! What the Gram and the gradient share: tasks short enough to cancel, and blocks that come as they are needed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::arguments::{self, Constants};
use super::arithmetic::{Arithmetic, STEP};
use super::blocks::{DeviceBlock, POINTS};
use super::driver::Driver;
use super::graphs::THREADS;
use super::memory::Memory;
use super::rows::DeviceRows;
use crate::engine::Pairs;
use crate::engine::frame::{Form, Frame};
use crate::engine::packing::Packed;
use crate::engine::panels::PANEL;
use crate::engine::tiling::{Block, BlockSize, Task};
use crate::kernel::{Family, Term};
use crate::runtime::{ErrorKind, Job, Result, ensure};

include!("../../../kernels/formula_names.inc");

pub(super) const WARP: usize = 32;
/// A warp sums at most this many panels of columns in f32.
const LONGEST_CHUNK: usize = 16;
/// Chunks shrink until each multiprocessor has about this many warps to run.
const WARPS_PER_MULTIPROCESSOR: usize = 32;

pub(super) struct Pass<'a> {
    pub(super) driver: &'a Arc<Driver>,
    pub(super) job: &'a Job<'a>,
    pub(super) frame: &'a Frame,
    pub(super) terms: &'a [Term],
    described: Memory<arguments::Term>,
    /// The points, if they are on the device already. Each bag is then one segment.
    device_rows: Option<DeviceRows<'a>>,
    resident: HashMap<(*const Packed, Range<usize>), Arc<DeviceBlock>>,
}

/// The rows and the columns of a task.
pub(super) type Blocks = [Arc<DeviceBlock>; 2];

/// A task whose blocks are on the device.
pub(super) struct Launch {
    pub(super) rows: Arc<DeviceBlock>,
    pub(super) columns: Arc<DeviceBlock>,
    pub(super) arguments: arguments::Pairs,
    /// Blocks of threads along the rows, and chunks of the columns.
    pub(super) grid: [usize; 3],
}

/// The term in the form of `kernels/formulas.cuh`. `factor` turns an input into the formula's argument.
pub(super) fn describe(term: &Term, factor: f64) -> arguments::Term {
    let (formula, parameters) = match term.family {
        Family::Gaussian | Family::Exponential { .. } => (Formula::PowerOfTwo, [0.0; 2]),
        Family::Laplacian => (Formula::Laplacian, [0.0; 2]),
        Family::Cauchy => (Formula::Cauchy, [0.0; 2]),
        Family::Student { power } => (Formula::Student, [0.5 * power, 0.0]),
        Family::InverseMultiquadric => (Formula::InverseMultiquadric, [0.0; 2]),
        Family::Matern32 => (Formula::Matern32, [0.0; 2]),
        Family::Matern52 => (Formula::Matern52, [0.0; 2]),
        Family::Energy => (Formula::MinusDistance, [0.0; 2]),
        Family::Polynomial { degree, offset } => (Formula::Polynomial, [degree.into(), offset]),
        Family::Binomial { power, .. } => (Formula::Binomial, [power, 0.0]),
    };
    let wide = Constants { factor, weight: term.weight, parameters };
    let narrow = Constants {
        factor: wide.factor as f32,
        weight: wide.weight as f32,
        parameters: parameters.map(|parameter| parameter as f32),
    };
    arguments::Term { narrow, wide, formula: formula as i32 }
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        driver: &'a Arc<Driver>,
        job: &'a Job<'a>,
        frame: &'a Frame,
        terms: &'a [Term],
        device_rows: Option<DeviceRows<'a>>,
    ) -> Result<Self> {
        const MOST_FEATURES: usize = 1 << 24;
        ensure!(frame.dim() <= MOST_FEATURES, Memory, "the GPU takes at most {MOST_FEATURES} features");
        let described: Vec<_> =
            terms.iter().map(|term| describe(term, frame.argument_factor(term))).collect();
        let described = Memory::upload(driver, &described, "the kernels")?;
        Ok(Self { driver, job, frame, terms, described, device_rows, resident: HashMap::new() })
    }

    /// Blocks whose tasks fill the device and take some milliseconds. `panels` is for each multiprocessor,
    /// at the cheapest arithmetic.
    pub(super) fn block_size(&self, pairs: Pairs, panels: usize) -> BlockSize {
        /// Most cards are this squared, or more, times slower in f64.
        const WIDE_SHRINKAGE: usize = 4;
        let multiprocessors = self.driver.card.multiprocessors;
        let mut panels = multiprocessors * panels / self.frame.dim().div_ceil(STEP).isqrt();
        let wide =
            |packed: &Packed| packed.layout.iter().rev().take_while(|panel| panel.form == Form::Wide).count();
        if wide(pairs.rows) * wide(pairs.columns) > (panels / WIDE_SHRINKAGE).pow(2) {
            panels /= WIDE_SHRINKAGE;
        }
        // Against few segments, a block may have more of its own.
        let (most, fewer) =
            (self.driver.most_segments(), pairs.rows.segments.len().min(pairs.columns.segments.len()));
        BlockSize { panels, segments: most * (most / fewer).clamp(1, 8) }
    }

    /// Blocks stay on the device while there is room. If `step` finds none, the blocks are freed and `step` is retried.
    pub(super) fn with_room<T>(&mut self, mut step: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        match step(self) {
            Err(error) if error.kind() == ErrorKind::Memory && !self.resident.is_empty() => {
                self.resident.clear();
                step(self)
            }
            outcome => outcome,
        }
    }

    fn block(&mut self, packed: &Packed, block: &Block) -> Result<Arc<DeviceBlock>> {
        let key = (std::ptr::from_ref(packed), block.panels.clone());
        if let Some(block) = self.resident.get(&key) {
            return Ok(Arc::clone(block));
        }
        ensure!(packed.bag_count <= i32::MAX as usize, Memory, "the GPU takes at most {} bags", i32::MAX);
        let block = Arc::new(match self.device_rows {
            Some(rows) => {
                let ranges = [rows.in_panels(block.panels.clone()), block.segments.clone()];
                let arithmetic = Arithmetic::between(self.frame, block.form, block.form);
                DeviceBlock::pack(self.driver, self.frame, rows, ranges, &[arithmetic])?
            }
            None => DeviceBlock::upload(self.driver, self.job, packed, block, POINTS)?,
        });
        self.resident.insert(key, Arc::clone(&block));
        Ok(block)
    }

    pub(super) fn blocks(&mut self, pairs: Pairs, task: Task) -> Result<Blocks> {
        Ok([self.block(pairs.rows, task.rows)?, self.block(pairs.columns, task.columns)?])
    }

    pub(super) fn is_one_gaussian(&self) -> bool {
        matches!(self.terms, [term] if term.family == Family::Gaussian)
    }

    /// Prepares a task for a kernel whose warps take `warp_rows` rows each, on these of the pass's terms.
    pub(super) fn prepare(
        &self,
        [rows, columns]: Blocks,
        arithmetic: Arithmetic,
        terms: Range<usize>,
        warp_rows: usize,
    ) -> Launch {
        let warps = rows.panels * PANEL / warp_rows;
        let wanted = WARPS_PER_MULTIPROCESSOR * self.driver.card.multiprocessors;
        let chunk = (warps * columns.panels / wanted).clamp(1, LONGEST_CHUNK);
        let arguments = arguments::Pairs {
            rows: rows.arguments(),
            columns: columns.arguments(),
            terms: self.described.at(terms.start),
            unit: arithmetic.unit(self.frame),
            term_count: terms.len() as i32,
            dim: self.frame.dim() as i32,
            chunk: (chunk * PANEL) as i32,
        };
        let grid = [warps.div_ceil(THREADS / WARP), columns.panels.div_ceil(chunk), 1];
        Launch { rows, columns, arguments, grid }
    }
}
