//! The gradient of the pair sum on the GPU. Each side in turn is pulled by the whole of the other, which
//! takes every exponential twice but lets each point's sum stay with one thread.

use ndarray::ArrayView2;

use super::arguments::{AddChunks, Gradient};
use super::arithmetic::Arithmetic;
use super::memory::Memory;
use super::pass::{Pass, WARP};
use crate::engine::packing::Packed;
use crate::engine::panels::{PANEL, Panels};
use crate::engine::tiling::{Block, Shape, Task, Tiling};
use crate::engine::{Pairs, Precision, Pulls};
use crate::runtime::{Result, memory};

const PANELS_PER_MULTIPROCESSOR: usize = 4;
/// After a panel's pulls come each point's sum of |term|, which is its mass, and its sum of the terms.
const EXTRA_LINES: usize = 2;
const PULLS: &str = "the gradient";

impl Pass<'_> {
    pub(super) fn gradient(&mut self, pairs: Pairs, upstream: ArrayView2<f64>) -> Result<Pulls> {
        let mut sides = vec![(pairs.rows, pairs.columns, upstream)];
        if pairs.shape == Shape::Rectangle {
            sides.push((pairs.columns, pairs.rows, upstream.reversed_axes()));
        }
        let driver = self.driver;
        let job = self.job;
        let dim = self.frame.dim();
        let count = sides.len();
        let mut pulls = Pulls { sides: Vec::new(), mass: 0.0, least_resolved: [0.0; 2] };
        for (side, (rows, columns, upstream)) in sides.into_iter().enumerate() {
            let mut panels = Panels::zeros(rows.layout.len(), dim)?;
            let mut collect = |block: &Block, totals: &Memory<f64>| {
                let totals = totals.download(job)?;
                for (panel, lines) in block.panels.clone().zip(totals.as_chunks().0.chunks(dim + EXTRA_LINES))
                {
                    panels.panel_mut(panel).iter_mut().zip(lines).for_each(|(out, line)| out.0 = *line);
                    // Every pair is met from both of its ends.
                    pulls.mass += 0.5 * lines[dim].iter().sum::<f64>();
                    let least = &mut pulls.least_resolved[side];
                    *least = least.max(least_resolved(rows, panel, &lines[dim..]));
                }
                Ok(())
            };
            let by_segment = |task: Task| {
                let rows = &rows.segments[task.rows.segments.clone()];
                let columns = &columns.segments[task.columns.segments.clone()];
                let mut values = memory::reserved(rows.len() * columns.len(), PULLS)?;
                for &row in rows {
                    values.extend(columns.iter().map(|&column| upstream[(row, column)]));
                }
                Memory::upload(driver, &values, "the upstream gradient")
            };
            job.nth_part(side, count, || self.pull(rows, columns, by_segment, &mut collect))?;
            pulls.sides.push(panels);
        }
        Ok(pulls)
    }

    /// Hands `finish` each block of `rows` with the pulls on it: panels with [`EXTRA_LINES`].
    /// `upstream` gives a task's, by row segment and column segment.
    pub(super) fn pull(
        &mut self,
        rows: &Packed,
        columns: &Packed,
        upstream: impl Fn(Task) -> Result<Memory<f64>>,
        mut finish: impl FnMut(&Block, &Memory<f64>) -> Result<()>,
    ) -> Result<()> {
        let pairs = Pairs { rows, columns, shape: Shape::Rectangle };
        let tiling = Tiling::new(pairs, self.block_size(pairs, PANELS_PER_MULTIPROCESSOR));
        let (mut tasks, mut done) = (tiling.tasks().peekable(), 0);
        while let Some(block) = tasks.peek().map(|task| task.rows) {
            let len = block.panels.len() * (self.frame.dim() + EXTRA_LINES) * PANEL;
            let totals = self.with_room(|pass| Memory::new(pass.driver, len, PULLS))?;
            while let Some(task) = tasks.next_if(|task| task.rows.panels == block.panels) {
                if done > 0 {
                    // Work that has started cannot be cancelled.
                    self.driver.synchronize()?;
                    self.job.advance(done as f64 / (rows.layout.len() * columns.layout.len()) as f64)?;
                }
                self.with_room(|pass| pass.add_pulls(pairs, task, &upstream(task)?, &totals))?;
                done += task.tile_count();
            }
            finish(block, &totals)?;
        }
        Ok(())
    }

    fn add_pulls(
        &mut self,
        pairs: Pairs,
        task: Task,
        upstream: &Memory<f64>,
        totals: &Memory<f64>,
    ) -> Result<()> {
        let arithmetic = Arithmetic::of(self.frame, task).for_gradient(self.frame);
        let blocks = self.blocks(pairs, task)?;
        let launch = self.prepare(blocks, arithmetic, 0..self.terms.len(), WARP);
        assert_eq!(upstream.len(), launch.rows.segments * launch.columns.segments);
        let (adder, bytes) = if arithmetic.is_f64() {
            ("add_chunks_f64", size_of::<f64>())
        } else {
            ("add_chunks_widening", size_of::<f32>())
        };
        let chunks = Memory::<u8>::new(self.driver, launch.grid[1] * totals.len() * bytes, PULLS)?;
        let source_scale = source_scale(pairs);
        let sources = arithmetic
            .uses_tensor_cores()
            .then(|| launch.columns.sources(self.driver, self.frame, source_scale));
        let gradient = Gradient {
            pairs: launch.arguments,
            upstream: upstream.at(0),
            pulls: chunks.at(0),
            sources: sources.unwrap_or(Ok(0))?,
            source_scale,
        };
        let (name, parts) = arithmetic.gradient_kernel(self.frame, self.is_one_gaussian());
        let add = AddChunks {
            chunks: chunks.at(0),
            totals: totals.at(0),
            length: totals.len() as i64,
            count: launch.grid[1] as i32,
            fresh: (task.columns.panels.start == 0).into(),
        };
        // SAFETY: the blocks hold what their forms' arithmetic reads, and each chunk is as long as the totals.
        unsafe {
            self.driver.launch(&name, [launch.grid[0], launch.grid[1], parts], gradient)?;
            self.driver.launch_each(adder, totals.len(), add)
        }
    }
}

/// The power of two that takes the coordinates of points for the tensor cores to the top of the range of f16.
fn source_scale(pairs: Pairs) -> f32 {
    /// The tensor cores read no point that is farther out.
    const FARTHEST: f64 = 32.0;
    let bound = pairs.rows.radius_bound.max(pairs.columns.radius_bound);
    let bound = if bound < 1.0 { bound.max(1e-25) } else { FARTHEST };
    2.0_f32.powi(15 - bound.log2().ceil() as i32)
}

/// [`Pulls::least_resolved`] for one panel, from its extra lines. The tensor cores find a pull as Σ t y − x Σ t and
/// truncate the first sum, which leaves a bias in proportion to x Σ t, and noise in proportion to x Σ |t|.
fn least_resolved(packed: &Packed, panel: usize, extra: &[[f64; PANEL]]) -> f64 {
    const BIAS: f64 = 4.0 * f32::EPSILON as f64;
    const NOISE: f64 = f32::EPSILON as f64;
    let (frame, form) = (&packed.frame, packed.layout[panel].form);
    if !Arithmetic::between(frame, form, form).for_gradient(frame).uses_tensor_cores() {
        return 0.0;
    }
    let mut sizes = [0.0_f32; PANEL];
    for line in packed.narrow(panel).coordinates {
        sizes.iter_mut().zip(line.0).for_each(|(size, x)| *size = size.max(x.abs()));
    }
    let error = |lane: usize| f64::from(sizes[lane]) * (NOISE * extra[0][lane] + BIAS * extra[1][lane].abs());
    let allowed = if frame.precision == Precision::Fast { 5e-2 } else { 1e-4 };
    (0..PANEL).map(error).fold(0.0, f64::max) / allowed
}
