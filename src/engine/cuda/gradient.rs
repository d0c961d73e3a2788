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
use crate::engine::{Pairs, Pulls};
use crate::runtime::{Result, memory};

const PANELS_PER_MULTIPROCESSOR: usize = 4;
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
        let mut pulls = Pulls { sides: Vec::new(), mass: 0.0 };
        for (side, (rows, columns, upstream)) in sides.into_iter().enumerate() {
            let mut panels = Panels::zeros(rows.layout.len(), dim)?;
            let mut collect = |block: &Block, totals: &Memory<f64>| {
                let totals = totals.download(totals.len())?;
                for (panel, lines) in block.panels.clone().zip(totals.as_chunks().0.chunks(dim + 1)) {
                    panels.panel_mut(panel).iter_mut().zip(lines).for_each(|(out, line)| out.0 = *line);
                    // Every pair is met from both of its ends.
                    pulls.mass += 0.5 * lines[dim].iter().sum::<f64>();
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

    /// Hands `finish` each block of `rows` with the pulls on it: panels with one more line, the mass.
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
            let len = block.panels.len() * (self.frame.dim() + 1) * PANEL;
            let totals = self.with_room(|pass| Memory::new(pass.driver, len, PULLS))?;
            while let Some(task) = tasks.next_if(|task| task.rows.panels == block.panels) {
                if done > 0 {
                    // Work that is queued cannot be cancelled.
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
        let arithmetic = Arithmetic::of(self.frame, task);
        let launch = self.prepare(pairs, task, 0..self.terms.len(), WARP)?;
        assert_eq!(upstream.len(), launch.rows.segments * launch.columns.segments);
        let (adder, bytes) = if arithmetic.is_f64() {
            ("add_chunks_f64", size_of::<f64>())
        } else {
            ("add_chunks_widening", size_of::<f32>())
        };
        let chunks = Memory::<u8>::new(self.driver, launch.grid[1] * totals.len() * bytes, PULLS)?;
        let gradient = Gradient { pairs: launch.arguments, upstream: upstream.at(0), pulls: chunks.at(0) };
        let add = AddChunks {
            chunks: chunks.at(0),
            totals: totals.at(0),
            length: totals.len() as i64,
            count: launch.grid[1] as i32,
            fresh: (task.columns.panels.start == 0).into(),
        };
        // SAFETY: the blocks hold what their forms' arithmetic reads, and each chunk is as long as the totals.
        unsafe {
            self.driver.launch(&arithmetic.gradient_kernel(self.frame), launch.grid, gradient)?;
            self.driver.launch_each(adder, totals.len(), add)
        }
    }
}
