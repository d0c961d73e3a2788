//! A Gaussian Gram and its gradient from one pass over the pairs.
//!
//! The gradient weighs all pairs of two bags alike. So the pass that sums G also keeps each bag's unweighted pull on
//! each point, and weighing those pulls later costs next to nothing. Small bags have too many such pulls, so a few
//! thousand points in them keep the kernel's values instead.

use bytemuck::Zeroable;
use ndarray::{Array2, ArrayView2};

use super::Cpu;
use super::gradient::{gradient, pull_both_sides};
use super::gram::add_wave;
use super::micro::{Rows, Tile};
use super::waves::{FEW_TASKS, for_each_wave};
use crate::engine::lines::Line;
use crate::engine::packing::{Packed, Run};
use crate::engine::panels::PANEL;
use crate::engine::tiling::{Block, Shape, Task};
use crate::engine::{Pairs, Pulls, add_transpose};
use crate::kernel::{Family, Term};
use crate::runtime::{Job, Result, memory};

/// With fewer points in a bag, writing the pulls costs more than a second pass.
const FEWEST_POINTS: usize = 64;
const MOST_PULL_BYTES: usize = 1 << 28;
/// Values are quicker to read than to compute only from this many features, and while they stay in cache.
const FEWEST_FEATURES: usize = 16;
const MOST_VALUE_BYTES: usize = 1 << 23;

/// What the pass keeps for the gradient.
#[derive(Clone, Copy, PartialEq)]
enum Kept {
    /// For each row panel, each column segment's pull. Then the same for the column panels and the row segments.
    Pulls,
    /// w w k for each of a task's [`tiles`].
    Values,
}

impl Kept {
    fn choose(packed: &Packed) -> Option<Self> {
        let (points, segments, panels) = (packed.points.len(), packed.segments.len(), packed.layout.len());
        if points >= FEWEST_POINTS * segments {
            (points * segments * packed.frame.dim() <= MOST_PULL_BYTES / size_of::<f32>())
                .then_some(Self::Pulls)
        } else {
            let fit = panels * (panels + 1) / 2 <= MOST_VALUE_BYTES / size_of::<Tile<f32>>();
            (fit && packed.frame.dim() >= FEWEST_FEATURES).then_some(Self::Values)
        }
    }
}

pub(in crate::engine) struct Moments {
    kept: Kept,
    /// For each task of the pass, in order.
    found: Vec<Found>,
}

struct Found {
    /// By row segment and column segment.
    sums: Vec<f64>,
    /// What is [`Kept`].
    lines: Vec<Line<f32>>,
}

/// The row panel, the column panel and the share of each tile that a task visits.
fn tiles<'a>(pairs: Pairs<'a>, task: Task<'a>) -> impl Iterator<Item = (usize, usize, f64)> {
    let of_column =
        move |column| task.rows.panels.clone().map(move |row| (row, column, pairs.tile_share(row, column)));
    task.columns.panels.clone().flat_map(of_column).filter(|&(_, _, share)| share > 0.0)
}

fn line_count(on: &Block, from: &Block, dim: usize) -> usize {
    on.panels.len() * from.segments.len() * dim
}

impl Moments {
    /// G of the only term, with its moments, or `None` where two passes do better.
    pub(in crate::engine) fn with_gram(
        cpu: &Cpu,
        job: &Job,
        pairs: Pairs,
        terms: &[Term],
    ) -> Result<Option<(Array2<f64>, Self)>> {
        let (packed, [term @ Term { family: Family::Gaussian, .. }]) = (pairs.rows, terms) else {
            return Ok(None);
        };
        let suits = pairs.shape == Shape::Triangle && !packed.has_wide_panels();
        let Some(kept) = Kept::choose(packed).filter(|_| suits) else { return Ok(None) };
        let (mut gram, mut all) =
            (memory::matrix(packed.bag_count, packed.bag_count, "the Gram matrix")?, Vec::new());
        for_each_wave(
            job,
            pairs,
            FEW_TASKS,
            |_| 0,
            |wave| {
                let mut found =
                    job.map(wave.len(), |task, _| Found::new(cpu, pairs, wave[task], term, kept))?;
                let sums: Vec<&mut [f64]> = found.iter_mut().map(|found| &mut found.sums[..]).collect();
                add_wave(job, pairs, wave, &sums, 0, &mut gram)?;
                all.append(&mut found);
                Ok(())
            },
        )?;
        add_transpose(job, &mut gram)?;
        Ok(Some((gram, Self { kept, found: all })))
    }

    /// [`PairLoops::gradient`](crate::engine::PairLoops::gradient) of the same pairs. The term's weight is 1 or −1.
    pub(in crate::engine) fn gradient(
        &self,
        cpu: &Cpu,
        job: &Job,
        pairs: Pairs,
        terms: &[Term],
        upstream: ArrayView2<f64>,
    ) -> Result<Pulls> {
        gradient(cpu, job, pairs, terms, (&upstream * terms[0].weight).view(), Some(self))
    }

    /// Writes the pulls of the task with this number, and returns their mass.
    pub(super) fn weigh(
        &self,
        cpu: &Cpu,
        pairs: Pairs,
        (index, task): (usize, &Task),
        upstream: ArrayView2<f64>,
        pulls: &mut [Line<f32>],
    ) -> f64 {
        let (packed, found) = (pairs.rows, &self.found[index]);
        let between =
            |first: usize, second: usize| upstream[(packed.segments[first], packed.segments[second])];
        pulls.fill(Line::zeroed());
        match self.kept {
            Kept::Pulls => found.weigh_pulls(cpu, pairs, *task, between, pulls),
            Kept::Values => found.pull_by_values(cpu, pairs, *task, between, pulls),
        }
        let [rows, columns] = task.segments();
        let weights = rows.flat_map(|row| columns.clone().map(move |column| between(row, column).abs()));
        weights.zip(&found.sums).map(|(weight, sum)| weight * sum).sum()
    }
}

impl Found {
    fn new(cpu: &Cpu, pairs: Pairs, task: Task, term: &Term, kept: Kept) -> Result<Self> {
        let (packed, dim, Task { rows, columns }) = (pairs.rows, pairs.rows.frame.dim(), task);
        let path = cpu.narrow_path(pairs, task.form());
        let (micro, factor) = (path.micro, path.argument_factor(pairs, term));
        let on_rows = line_count(rows, columns, dim);
        let len = match kept {
            Kept::Pulls => on_rows + line_count(columns, rows, dim),
            Kept::Values => tiles(pairs, task).count() * PANEL,
        };
        let mut lines = memory::zeros(len, 1, "the gradient")?;
        let mut sums = vec![0.0; rows.segments.len() * columns.segments.len()];
        let (mut passing, mut pooled): (Tile<f32>, Line<f64>) = Zeroable::zeroed();
        let place = |on: &Block, panel: usize, from: &Block, segment: usize| {
            let first =
                ((panel - on.panels.start) * from.segments.len() + segment - from.segments.start) * dim;
            first..first + dim
        };
        for (index, (row_panel, column_panel, share)) in tiles(pairs, task).enumerate() {
            let (x, row_runs) = (packed.narrow(row_panel), packed.runs(row_panel));
            let (y, column_runs) = (packed.narrow(column_panel), packed.runs(column_panel));
            let moderate = pairs.is_moderate(row_panel, column_panel);
            let tile = if kept == Kept::Values { &mut lines.as_chunks_mut().0[index] } else { &mut passing };
            micro.exponents(path.product, path.unit, x, y, tile);
            for run in row_runs {
                // A Gaussian's slope is its value, so the tile's mass is its part of G.
                let own = Rows { range: run.lanes.clone(), weights: x.weights, term, factor, moderate };
                micro.weigh(tile, own, y.weights, &mut pooled);
                let first = (run.segment - rows.segments.start) * columns.segments.len()
                    + (column_runs[0].segment - columns.segments.start);
                micro.drain(&mut pooled, &Line::splat(share), column_runs, &mut sums[first..]);
            }
            if kept == Kept::Values {
                continue;
            }
            let (row_pulls, column_pulls) = lines.split_at_mut(on_rows);
            for run in row_runs {
                let out = &mut column_pulls[place(columns, column_panel, rows, run.segment)];
                micro.pull(path.product, &passing, run.lanes.clone(), x, y, out);
            }
            // A panel with itself has already met each of its pairs from both sides.
            if share == 1.0 {
                passing[x.len..].fill(Line::zeroed());
                micro.transpose(&mut passing);
                for run in column_runs {
                    let out = &mut row_pulls[place(rows, row_panel, columns, run.segment)];
                    micro.pull(path.product, &passing, run.lanes.clone(), y, x, out);
                }
            }
        }
        Ok(Self { sums, lines })
    }

    /// `between` gives the upstream of two segments.
    fn weigh_pulls(
        &self,
        cpu: &Cpu,
        pairs: Pairs,
        task: Task,
        between: impl Fn(usize, usize) -> f64,
        pulls: &mut [Line<f32>],
    ) {
        let (packed, dim) = (pairs.rows, pairs.rows.frame.dim());
        let sides = [(task.rows, task.columns), (task.columns, task.rows)];
        let panels =
            sides.into_iter().flat_map(|(on, from)| on.panels.clone().map(move |panel| (panel, from)));
        let (mut unweighted, mut factors) = (self.lines.chunks(dim), Line::zeroed());
        for ((panel, from), pulls) in panels.zip(pulls.chunks_mut(dim)) {
            for (segment, lines) in from.segments.clone().zip(&mut unweighted) {
                spread(packed.runs(panel), |own| between(own, segment), &mut factors);
                cpu.narrow.add_scaled(lines, &factors, pulls);
            }
        }
    }

    fn pull_by_values(
        &self,
        cpu: &Cpu,
        pairs: Pairs,
        task: Task,
        between: impl Fn(usize, usize) -> f64,
        pulls: &mut [Line<f32>],
    ) {
        let (packed, dim, path) = (pairs.rows, pairs.rows.frame.dim(), cpu.narrow_path(pairs, task.form()));
        let (row_pulls, column_pulls) = pulls.split_at_mut(task.rows.panels.len() * dim);
        let (mut tile, mut factors): (Tile<f32>, Line<f32>) = Zeroable::zeroed();
        for ((row_panel, column_panel, share), values) in tiles(pairs, task).zip(self.lines.chunks(PANEL)) {
            for run in packed.runs(row_panel) {
                spread(packed.runs(column_panel), |column| between(run.segment, column), &mut factors);
                path.micro.scale(&values[run.lanes.clone()], &factors, &mut tile[run.lanes.clone()]);
            }
            let pulls = [
                &mut row_pulls[(row_panel - task.rows.panels.start) * dim..][..dim],
                &mut column_pulls[(column_panel - task.columns.panels.start) * dim..][..dim],
            ];
            pull_both_sides(
                &path,
                &mut tile,
                share,
                [packed.narrow(row_panel), packed.narrow(column_panel)],
                pulls,
            );
        }
    }
}

/// Gives each lane of the runs the value of its segment.
fn spread(runs: &[Run], value: impl Fn(usize) -> f64, line: &mut Line<f32>) {
    for run in runs {
        line.0[run.lanes.clone()].fill(value(run.segment) as f32);
    }
}
