//! The pooled pair sum on the CPU.

use bytemuck::Zeroable;
use ndarray::Array2;

use super::integers::Integers;
use super::micro::{Rows, Tile};
use super::waves::{MANY_TASKS, for_each_wave, split_into_pieces};
use super::{Cpu, Path};
use crate::engine::Pairs;
use crate::engine::frame::Form;
use crate::engine::lines::{Line, Real};
use crate::engine::tiling::{Shape, Task};
use crate::kernel::Term;
use crate::runtime::{Job, Result, memory};

/// Rows of G that one thread adds a wave's results to.
const BAND: usize = 16;
/// Fewer results than this are quicker to add on one thread.
const FEWEST_SHARED_RESULTS: usize = 1 << 15;

pub(super) fn gram(cpu: &Cpu, job: &Job, pairs: Pairs, terms: &[Term]) -> Result<Vec<Array2<f64>>> {
    let width = if pairs.shape == Shape::Diagonal { 1 } else { pairs.columns.bag_count };
    let mut grams = terms
        .iter()
        .map(|_| memory::matrix(pairs.rows.bag_count, width, "the Gram matrix"))
        .collect::<Result<Vec<_>>>()?;
    let result_len = |task: &Task| terms.len() * task.rows.segments.len() * task.columns.segments.len();
    let mut storage = Vec::new();
    let integers = Integers::new(job, cpu.integer, pairs)?;
    let from_integers = |row_panel, column_panel, tile: &mut Tile<f32>| {
        integers.as_ref().is_some_and(|integers| integers.exponents(row_panel, column_panel, tile))
    };
    for gram in &mut grams {
        // Fresh pages that are first read and then written would fault twice.
        job.for_each(memory::flat_mut(gram).chunks_mut(1 << 16), |values| values.fill(0.0))?;
    }
    for_each_wave(
        job,
        pairs,
        MANY_TASKS,
        |task| result_len(task) * size_of::<f64>(),
        |wave| {
            let mut results = split_into_pieces(job, &mut storage, wave.iter().map(result_len))?;
            job.for_each_with(
                wave.iter().zip(&mut results),
                || vec![Line::zeroed(); terms.len()],
                |pooled, (&task, sums)| {
                    let mut block = BlockSums { pairs, task, terms, pooled, sums };
                    match task.form() {
                        Form::Wide => block.compute(&cpu.wide_path(pairs), |_, _, _| false),
                        form => block.compute(&cpu.narrow_path(pairs, form), from_integers),
                    }
                },
            )?;
            grams
                .iter_mut()
                .enumerate()
                .try_for_each(|(term, gram)| add_wave(job, pairs, wave, &results, term, gram))
        },
    )?;
    Ok(grams)
}

/// One task's sums, by term, row segment and column segment.
struct BlockSums<'a> {
    pairs: Pairs<'a>,
    task: Task<'a>,
    terms: &'a [Term],
    /// For each term, the current row segment's sum against each point of the current column panel.
    pooled: &'a mut [Line<f64>],
    sums: &'a mut [f64],
}

impl BlockSums<'_> {
    /// `integer_exponents` returns true if it has written the exponents of a row panel and a column panel.
    #[inline(never)]
    fn compute<T: Real>(
        &mut self,
        path: &Path<T>,
        integer_exponents: impl Fn(usize, usize, &mut Tile<T>) -> bool,
    ) {
        let Pairs { rows, columns, .. } = self.pairs;
        let mut tile: Tile<T> = Zeroable::zeroed();
        let factors: Vec<f64> =
            self.terms.iter().map(|term| path.argument_factor(self.pairs, term)).collect();
        self.sums.fill(0.0);
        for column_panel in self.task.columns.panels.clone() {
            let y = (path.panel)(columns, column_panel);
            let mut open_segment = None;
            for row_panel in self.task.rows.panels.clone() {
                let share = self.pairs.tile_share(row_panel, column_panel);
                if share == 0.0 {
                    continue;
                }
                let x = (path.panel)(rows, row_panel);
                if !integer_exponents(row_panel, column_panel, &mut tile) {
                    path.micro.exponents(path.product, path.unit, x, y, &mut tile);
                }
                let moderate = self.pairs.is_moderate(row_panel, column_panel);
                for run in rows.runs(row_panel) {
                    if let Some(finished) =
                        open_segment.replace(run.segment).filter(|&open| open != run.segment)
                    {
                        self.close(path, finished, column_panel, y.weights);
                    }
                    for ((term, &factor), pooled) in self.terms.iter().zip(&factors).zip(&mut *self.pooled) {
                        let run =
                            Rows { range: run.lanes.clone(), weights: x.weights, term, factor, moderate };
                        path.micro.pool(&tile, run, share, pooled);
                    }
                }
            }
            if let Some(finished) = open_segment {
                self.close(path, finished, column_panel, y.weights);
            }
        }
    }

    /// Pools over the column points too, and clears the pooled lines.
    fn close<T: Real>(&mut self, path: &Path<T>, row_segment: usize, column_panel: usize, weights: &Line<T>) {
        let rows = &self.task.rows.segments;
        let columns = &self.task.columns.segments;
        let runs = self.pairs.columns.runs(column_panel);
        for (term, pooled) in self.pooled.iter_mut().enumerate() {
            let row = (term * rows.len() + row_segment - rows.start) * columns.len();
            path.micro.drain(pooled, weights, runs, &mut self.sums[row + runs[0].segment - columns.start..]);
        }
    }
}

pub(super) fn add_wave(
    job: &Job,
    pairs: Pairs,
    wave: &[Task],
    results: &[&mut [f64]],
    term: usize,
    gram: &mut Array2<f64>,
) -> Result<()> {
    let width = gram.ncols();
    let row_bags = |task: &Task| &pairs.rows.segments[task.rows.segments.clone()];
    let add_band = |first: usize, band: &mut [f64]| {
        let end = first + band.len() / width;
        for (task, result) in wave.iter().zip(results) {
            let rows = row_bags(task);
            let columns = &pairs.columns.segments[task.columns.segments.clone()];
            let consecutive = columns[columns.len() - 1] - columns[0] + 1 == columns.len();
            for row in rows.partition_point(|&bag| bag < first)..rows.partition_point(|&bag| bag < end) {
                let sums = &result[(term * rows.len() + row) * columns.len()..][..columns.len()];
                let out = &mut band[(rows[row] - first) * width..][..width];
                if pairs.shape != Shape::Diagonal && consecutive {
                    out[columns[0]..].iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
                } else if pairs.shape != Shape::Diagonal {
                    columns.iter().zip(sums).for_each(|(&bag, sum)| out[bag] += sum);
                } else if let Ok(column) = columns.binary_search(&rows[row]) {
                    out[0] += sums[column];
                }
            }
        }
    };
    let gram = memory::flat_mut(gram);
    if results.iter().map(|result| result.len()).sum::<usize>() < FEWEST_SHARED_RESULTS {
        add_band(0, gram);
        return Ok(());
    }
    let first = wave.iter().map(|task| row_bags(task)[0]).min().unwrap_or(0);
    let last = wave.iter().filter_map(|task| row_bags(task).last()).max().unwrap_or(&0);
    let bands = gram[first * width..(last + 1) * width].chunks_mut(BAND * width);
    job.for_each(bands.enumerate(), |(index, band)| add_band(first + index * BAND, band))
}
