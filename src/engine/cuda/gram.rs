//! The pooled pair sum on the GPU. Each task is summed there by pair of segments, and added to G here,
//! or there if G is a training batch's.

use std::ops::Range;

use ndarray::Array2;

use super::arguments::{Gram, SumPieces};
use super::arithmetic::Arithmetic;
use super::matrix::{BAGS_BY_BAGS, Wide};
use super::memory::Memory;
use super::pass::{Pass, WARP};
use crate::engine::Pairs;
use crate::engine::packing::Packed;
use crate::engine::panels::PANEL;
use crate::engine::tiling::{Block, Shape, Task, Tiling};
use crate::kernel::{Family, Term};
use crate::runtime::{Result, memory};

/// Kernels in one launch, as in `kernels/gram.cuh`.
const MOST_TERMS: usize = 4;
const PANELS_PER_MULTIPROCESSOR: usize = 16;
/// A task's result is square even where only its diagonal is wanted.
const MOST_DIAGONAL_SEGMENTS: usize = 256;
const SUMS: &str = "the partial sums";

impl Pass<'_> {
    pub(super) fn gram(&mut self, pairs: Pairs) -> Result<Vec<Array2<f64>>> {
        let width = if pairs.shape == Shape::Diagonal { 1 } else { pairs.columns.bag_count };
        let mut grams = (self.terms.iter())
            .map(|_| memory::matrix(pairs.rows.bag_count, width, "the Gram matrix"))
            .collect::<Result<Vec<_>>>()?;
        let swapped = pairs.shape == Shape::Rectangle && has_smaller_bags(pairs.columns, pairs.rows);
        let pairs = if swapped { Pairs { rows: pairs.columns, columns: pairs.rows, ..pairs } } else { pairs };
        self.for_each_sum(pairs, |task, terms, sums| {
            (grams[terms].iter_mut().enumerate())
                .try_for_each(|(term, gram)| add_sums(pairs, task, swapped, sums, term, gram))
        })?;
        Ok(grams)
    }

    /// The symmetric G under the weights of `terms`, left on the device. Each bag is one segment.
    pub(super) fn resident_gram(&mut self, packed: &Packed, terms: &[Term]) -> Result<Wide> {
        let (driver, size) = (self.driver, packed.bag_count);
        assert_eq!(packed.segments.len(), size);
        let mut half =
            Wide { values: Memory::zeros(driver, size * size, BAGS_BY_BAGS)?, rows: size, cols: size };
        self.for_each_sum(
            Pairs { rows: packed, columns: packed, shape: Shape::Triangle },
            |task, group, sums| {
                (terms[group].iter().enumerate()).try_for_each(|(index, term)| {
                    half.add_to_window(driver, task.segments(), (sums, index), term.weight)
                })
            },
        )?;
        half.symmetric_window(driver, [0..size, 0..size], None)
    }

    /// Hands `add` the sums of each task and group of terms.
    fn for_each_sum(
        &mut self,
        pairs: Pairs,
        mut add: impl FnMut(Task, Range<usize>, &Memory<f64>) -> Result<()>,
    ) -> Result<()> {
        let mut size = self.block_size(pairs, PANELS_PER_MULTIPROCESSOR);
        if pairs.shape == Shape::Diagonal {
            size.segments = size.segments.min(MOST_DIAGONAL_SEGMENTS);
        }
        let tiling = Tiling::new(pairs, size);
        let count = self.terms.len();
        let total = tiling.tasks().map(|task| task.tile_count()).sum::<usize>() * count;
        let mut done = 0;
        for task in tiling.tasks() {
            for first in (0..count).step_by(MOST_TERMS) {
                let terms = first..count.min(first + MOST_TERMS);
                let sums = self.with_room(|pass| pass.segment_sums(pairs, task, terms.clone()))?;
                done += task.tile_count() * terms.len();
                add(task, terms, &sums)?;
                if done < total {
                    // Work that is queued cannot be cancelled.
                    self.driver.synchronize()?;
                }
                self.job.advance(done as f64 / total as f64)?;
            }
        }
        Ok(())
    }

    /// A task's sums, by kernel, row segment and column segment.
    fn segment_sums(&mut self, pairs: Pairs, task: Task, terms: Range<usize>) -> Result<Memory<f64>> {
        let one_gaussian = matches!(self.terms, [term] if term.family == Family::Gaussian);
        let (name, warp_rows) = Arithmetic::of(self.frame, task).gram_kernel(self.frame, one_gaussian);
        let launch = self.prepare(pairs, task, terms.clone(), warp_rows)?;
        let (rows, columns) = (launch.rows.segments, launch.columns.segments);
        let row_pieces = rows + launch.rows.panels * PANEL / WARP;
        let column_pieces = columns + launch.grid[1];
        let pieces = Memory::<f64>::zeros(self.driver, terms.len() * row_pieces * column_pieces, SUMS)?;
        let by_column = Memory::<f64>::new(self.driver, terms.len() * row_pieces * columns, SUMS)?;
        let sums = Memory::new(self.driver, terms.len() * rows * columns, SUMS)?;
        let gram = Gram {
            pairs: launch.arguments,
            pieces: pieces.at(0),
            row_pieces: row_pieces as i32,
            column_pieces: column_pieces as i32,
            triangle: (pairs.shape != Shape::Rectangle && task.rows.panels == task.columns.panels).into(),
            diagonal: (pairs.shape == Shape::Diagonal).into(),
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
            output: sums.at(0),
            bounds: launch.arguments.rows.bounds,
            unit: WARP as i32,
            outer: terms.len() as i32,
            pieces: row_pieces as i32,
            segments: rows as i32,
            inner: columns as i32,
        };
        // SAFETY: the blocks hold what their forms' arithmetic reads, and each array has the stated shape.
        unsafe {
            self.driver.launch(&name, launch.grid, gram)?;
            self.driver.launch_each("sum_pieces", by_column.len(), along_columns)?;
            self.driver.launch_each("sum_pieces", sums.len(), along_rows)?;
        }
        Ok(sums)
    }
}

/// The kernels pay for each bag among the columns, and little for each among the rows.
fn has_smaller_bags(first: &Packed, second: &Packed) -> bool {
    let per_panel = |packed: &Packed| packed.segments.len() / packed.layout.len();
    per_panel(first) > 2 * per_panel(second).max(1)
}

fn add_sums(
    pairs: Pairs,
    task: Task,
    swapped: bool,
    sums: &Memory<f64>,
    term: usize,
    gram: &mut Array2<f64>,
) -> Result<()> {
    let rows = &pairs.rows.segments[task.rows.segments.clone()];
    let columns = &pairs.columns.segments[task.columns.segments.clone()];
    let first = term * rows.len() * columns.len();
    let whole = |packed: &Packed, block: &Block| block.panels.len() == packed.layout.len();
    // The sums of a pass's only task are G itself.
    if whole(pairs.rows, task.rows)
        && whole(pairs.columns, task.columns)
        && !swapped
        && pairs.shape != Shape::Diagonal
    {
        return sums.read(first, memory::flat_mut(gram));
    }
    let mut values = memory::zeros(rows.len(), columns.len(), SUMS)?;
    sums.read(first, &mut values)?;
    let mut gram = if swapped { gram.view_mut().reversed_axes() } else { gram.view_mut() };
    for (&row, values) in rows.iter().zip(values.chunks(columns.len())) {
        let mut out = gram.row_mut(row);
        if pairs.shape != Shape::Diagonal {
            columns.iter().zip(values).for_each(|(&column, value)| out[column] += value);
        } else if let Ok(column) = columns.binary_search(&row) {
            out[0] += values[column];
        }
    }
    Ok(())
}
