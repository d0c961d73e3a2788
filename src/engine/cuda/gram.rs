//! The pooled pair sum on the GPU. Each task is summed by pair of segments, and added to G there, or on the
//! host if G is only a diagonal or would not fit.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::arguments::{AddSums, Gram, MOST_TERMS, SumPieces};
use super::arithmetic::Arithmetic;
use super::driver::Driver;
use super::handles::Address;
use super::matrix::{BAGS_BY_BAGS, Wide};
use super::memory::Memory;
use super::pass::{Blocks, Launch, Pass, WARP};
use crate::engine::packing::Packed;
use crate::engine::panels::PANEL;
use crate::engine::tiling::{Shape, Task, Tiling};
use crate::engine::{Pairs, add_transpose};
use crate::kernel::Term;
use crate::runtime::{Result, memory};

pub(super) const PANELS_PER_MULTIPROCESSOR: usize = 16;
/// A task's result is square even where only its diagonal is wanted.
const MOST_DIAGONAL_SEGMENTS: usize = 256;
const SUMS: &str = "the partial sums";
const GRAM: &str = "the Gram matrix";

/// A task's sums under some of the pass's terms, by term, row segment and column segment.
pub(super) struct Sums {
    launch: Launch,
    terms: Range<usize>,
    values: Memory<f64>,
}

impl Sums {
    /// Adds them to matrices with these `strides` for a row bag and a column bag. `total` gives a term's matrix and weight.
    ///
    /// # Safety
    /// Each matrix must have an entry for every pair of bags.
    pub(super) unsafe fn add_to(
        &self,
        driver: &Driver,
        strides: [usize; 2],
        total: impl Fn(usize) -> (Address, f64),
    ) -> Result<()> {
        let pairs = &self.launch.arguments;
        let totals: [_; MOST_TERMS] =
            std::array::from_fn(|index| self.terms.clone().nth(index).map(&total).unwrap_or_default());
        let arguments = AddSums {
            sums: self.values.at(0),
            row_bags: pairs.rows.bags,
            column_bags: pairs.columns.bags,
            totals: totals.map(|(matrix, _)| matrix),
            weights: totals.map(|(_, weight)| weight),
            strides: strides.map(|stride| stride as i64),
            terms: self.terms.len() as i32,
            rows: pairs.rows.segments,
            columns: pairs.columns.segments,
        };
        // SAFETY: the launch keeps its blocks, and the caller vouches for the matrices.
        unsafe { driver.launch_each("add_sums", self.values.len() / self.terms.len(), arguments) }
    }
}

impl Pass<'_> {
    /// G for each term. That of a triangle is whole.
    pub(super) fn gram(&mut self, pairs: Pairs) -> Result<Vec<Array2<f64>>> {
        let (driver, job, shape) = (self.driver, self.job, pairs.shape);
        let (height, width) =
            (pairs.rows.bag_count, if shape == Shape::Diagonal { 1 } else { pairs.columns.bag_count });
        let mut grams =
            self.terms.iter().map(|_| memory::matrix(height, width, GRAM)).collect::<Result<Vec<_>>>()?;
        let swapped = shape == Shape::Rectangle && has_smaller_bags(pairs.columns, pairs.rows);
        let pairs = if swapped { Pairs { rows: pairs.columns, columns: pairs.rows, ..pairs } } else { pairs };
        if shape == Shape::Diagonal
            || !driver.has_room_for(grams.len() * height * width * size_of::<f64>())?
        {
            self.for_each_sum(pairs, |task, sums| {
                let values = sums.values.download(job)?;
                let by_term =
                    grams[sums.terms.clone()].iter_mut().zip(values.chunks(values.len() / sums.terms.len()));
                by_term.for_each(|(gram, values)| add_on_host(pairs, task, swapped, values, gram));
                Ok(())
            })?;
            if shape == Shape::Triangle {
                grams.iter_mut().try_for_each(|half| add_transpose(job, half))?;
            }
            return Ok(grams);
        }
        let zeros = |_| Ok(Wide::of(Memory::zeros(driver, height * width, GRAM)?, height, width));
        let mut totals = grams.iter().map(zeros).collect::<Result<Vec<_>>>()?;
        let strides = if swapped { [1, width] } else { [width, 1] };
        // SAFETY: each total has the shape of G.
        self.for_each_sum(pairs, |_, sums| unsafe {
            sums.add_to(driver, strides, |term| (totals[term].values.at(0), 1.0))
        })?;
        for (total, gram) in totals.iter_mut().zip(&mut grams) {
            if shape == Shape::Triangle {
                total.add_transpose(driver)?;
            }
            total.values.read(Some(job), 0, memory::flat_mut(gram))?;
        }
        Ok(grams)
    }

    /// The symmetric G under the weights of `terms`, left on the device.
    pub(super) fn resident_gram(&mut self, packed: &Packed, terms: &[Term]) -> Result<Wide> {
        let (driver, size) = (self.driver, packed.bag_count);
        let mut gram = Wide::of(Memory::zeros(driver, size * size, BAGS_BY_BAGS)?, size, size);
        let (pairs, total) =
            (Pairs { rows: packed, columns: packed, shape: Shape::Triangle }, gram.values.at(0));
        // SAFETY: the total has the shape of G.
        self.for_each_sum(pairs, |_, sums| unsafe {
            sums.add_to(driver, [size, 1], |term| (total, terms[term].weight))
        })?;
        gram.add_transpose(driver)?;
        Ok(gram)
    }

    /// The terms, in groups that one launch takes.
    pub(super) fn term_groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.terms.len();
        (0..count).step_by(MOST_TERMS).map(move |first| first..count.min(first + MOST_TERMS))
    }

    /// Hands `add` the sums of each task and group of terms.
    fn for_each_sum(&mut self, pairs: Pairs, mut add: impl FnMut(Task, &Sums) -> Result<()>) -> Result<()> {
        let mut size = self.block_size(pairs, PANELS_PER_MULTIPROCESSOR);
        if pairs.shape == Shape::Diagonal {
            size.segments = size.segments.min(MOST_DIAGONAL_SEGMENTS);
        }
        let tiling = Tiling::new(pairs, size);
        let total = tiling.tasks().map(|task| task.tile_count()).sum::<usize>() * self.terms.len();
        let (mut done, mut awaited) = (0, 0);
        for task in tiling.tasks() {
            let arithmetic = Arithmetic::of(self.frame, task);
            for terms in self.term_groups() {
                let sums = self.with_room(|pass| {
                    let blocks = pass.blocks(pairs, task)?;
                    pass.segment_sums(blocks, arithmetic, pairs.shape, terms.clone())
                })?;
                done += task.tile_count() * terms.len();
                add(task, &sums)?;
                // Work that has started cannot be cancelled, so only a little may be under way.
                if done < total && done - awaited >= size.panels.pow(2) / 16 {
                    self.driver.synchronize()?;
                    awaited = done;
                }
                self.job.advance(done as f64 / total as f64)?;
            }
        }
        Ok(())
    }

    /// `blocks` hold what `arithmetic` reads.
    pub(super) fn segment_sums(
        &self,
        blocks: Blocks,
        arithmetic: Arithmetic,
        shape: Shape,
        terms: Range<usize>,
    ) -> Result<Sums> {
        let (name, warp_rows) = arithmetic.gram_kernel(self.frame, self.is_one_gaussian());
        let launch = self.prepare(blocks, arithmetic, terms.clone(), warp_rows);
        let (rows, columns) = (launch.rows.segments, launch.columns.segments);
        let row_pieces = rows + launch.rows.panels * PANEL / WARP;
        let column_pieces = columns + launch.grid[1];
        let pieces = Memory::<f64>::zeros(self.driver, terms.len() * row_pieces * column_pieces, SUMS)?;
        let by_column = Memory::<f64>::new(self.driver, terms.len() * row_pieces * columns, SUMS)?;
        let values = Memory::new(self.driver, terms.len() * rows * columns, SUMS)?;
        let gram = Gram {
            pairs: launch.arguments,
            pieces: pieces.at(0),
            row_pieces: row_pieces as i32,
            column_pieces: column_pieces as i32,
            triangle: (shape != Shape::Rectangle && Arc::ptr_eq(&launch.rows, &launch.columns)).into(),
            diagonal: (shape == Shape::Diagonal).into(),
        };
        let along_columns = SumPieces {
            input: pieces.at(0),
            output: by_column.at(0),
            bounds: launch.arguments.columns.bounds,
            unit: launch.arguments.chunk,
            outer: (terms.len() * row_pieces) as i32,
            pieces: column_pieces as i32,
            segments: columns as i32,
            inner: 1,
        };
        let along_rows = SumPieces {
            input: by_column.at(0),
            output: values.at(0),
            bounds: launch.arguments.rows.bounds,
            unit: WARP as i32,
            outer: terms.len() as i32,
            pieces: row_pieces as i32,
            segments: rows as i32,
            inner: columns as i32,
        };
        // SAFETY: the blocks hold what the arithmetic reads, and each array has the stated shape.
        unsafe {
            self.driver.launch(&name, launch.grid, gram)?;
            self.driver.launch_each("sum_pieces", by_column.len(), along_columns)?;
            self.driver.launch_each("sum_pieces", values.len(), along_rows)?;
        }
        Ok(Sums { launch, terms, values })
    }
}

/// The kernels pay for each bag among the columns, and little for each among the rows.
fn has_smaller_bags(first: &Packed, second: &Packed) -> bool {
    let per_panel = |packed: &Packed| packed.segments.len() / packed.layout.len();
    per_panel(first) > 2 * per_panel(second).max(1)
}

fn add_on_host(pairs: Pairs, task: Task, swapped: bool, values: &[f64], gram: &mut Array2<f64>) {
    let rows = &pairs.rows.segments[task.rows.segments.clone()];
    let columns = &pairs.columns.segments[task.columns.segments.clone()];
    let mut gram = if swapped { gram.view_mut().reversed_axes() } else { gram.view_mut() };
    for (&row, values) in rows.iter().zip(values.chunks(columns.len())) {
        let mut out = gram.row_mut(row);
        if pairs.shape != Shape::Diagonal {
            columns.iter().zip(values).for_each(|(&column, value)| out[column] += value);
        } else if let Ok(column) = columns.binary_search(&row) {
            out[0] += values[column];
        }
    }
}
