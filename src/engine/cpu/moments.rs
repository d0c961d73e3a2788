//! A Gaussian Gram and its gradient from one pass over the pairs.
//!
//! The gradient weighs all pairs of two bags alike. So the pass that sums G also keeps each bag's unweighted pull on
//! each point, and weighing those pulls later costs next to nothing.

use bytemuck::Zeroable;
use ndarray::{Array2, ArrayView2};

use super::Cpu;
use super::gradient::gradient;
use super::gram::add_wave;
use super::micro::{Rows, Tile};
use super::waves::{FEW_TASKS, for_each_wave};
use crate::engine::lines::Line;
use crate::engine::tiling::{Block, Shape, Task};
use crate::engine::{Pairs, Pulls, add_transpose};
use crate::kernel::{Family, Term};
use crate::runtime::{Job, Result, memory};

/// With fewer points in a bag, writing the pulls costs more than a second pass.
const FEWEST_POINTS: usize = 64;
const MOST_BYTES: usize = 1 << 28;

/// What each task of the pass found, in order.
pub(in crate::engine) struct Moments(Vec<Found>);

struct Found {
    /// By row segment and column segment.
    sums: Vec<f64>,
    /// For each row panel, each column segment's pull. Then the same for the column panels and the row segments.
    pulls: Vec<Line<f32>>,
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
        let bytes = packed.points.len() * packed.segments.len() * packed.frame.dim() * size_of::<f32>();
        if pairs.shape != Shape::Triangle
            || packed.has_wide_panels()
            || packed.points.len() < FEWEST_POINTS * packed.segments.len()
            || bytes > MOST_BYTES
        {
            return Ok(None);
        }
        let (mut gram, mut all) =
            (memory::matrix(packed.bag_count, packed.bag_count, "the Gram matrix")?, Vec::new());
        for_each_wave(
            job,
            pairs,
            FEW_TASKS,
            |_| 0,
            |wave| {
                let mut found = job.map(wave.len(), |task, _| Found::new(cpu, pairs, &wave[task], term))?;
                let sums: Vec<&mut [f64]> = found.iter_mut().map(|found| &mut found.sums[..]).collect();
                add_wave(job, pairs, wave, &sums, 0, &mut gram)?;
                all.append(&mut found);
                Ok(())
            },
        )?;
        add_transpose(job, &mut gram)?;
        Ok(Some((gram, Self(all))))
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
        let (packed, found) = (pairs.rows, &self.0[index]);
        let between =
            |first: usize, second: usize| upstream[(packed.segments[first], packed.segments[second])];
        let sides = [(task.rows, task.columns), (task.columns, task.rows)];
        let panels =
            sides.into_iter().flat_map(|(on, from)| on.panels.clone().map(move |panel| (panel, from)));
        let (mut unweighted, mut factors) = (found.pulls.chunks(packed.frame.dim()), Line::zeroed());
        for ((panel, from), pulls) in panels.zip(pulls.chunks_mut(packed.frame.dim())) {
            pulls.fill(Line::zeroed());
            for (segment, lines) in from.segments.clone().zip(&mut unweighted) {
                for run in packed.runs(panel) {
                    factors.0[run.lanes.clone()].fill(between(run.segment, segment) as f32);
                }
                cpu.narrow.add_scaled(lines, &factors, pulls);
            }
        }
        let [rows, columns] = task.segments();
        let weights = rows.flat_map(|row| columns.clone().map(move |column| between(row, column).abs()));
        weights.zip(&found.sums).map(|(weight, sum)| weight * sum).sum()
    }
}

impl Found {
    fn new(cpu: &Cpu, pairs: Pairs, &Task { rows, columns }: &Task, term: &Term) -> Result<Self> {
        let (packed, dim) = (pairs.rows, pairs.rows.frame.dim());
        let path = cpu.narrow_path(pairs, rows.form.min(columns.form));
        let (micro, factor) = (path.micro, path.argument_factor(pairs, term));
        let on_rows = line_count(rows, columns, dim);
        let mut pulls = memory::zeros(on_rows + line_count(columns, rows, dim), 1, "the gradient")?;
        let mut sums = vec![0.0; rows.segments.len() * columns.segments.len()];
        let (row_pulls, column_pulls) = pulls.split_at_mut(on_rows);
        let (mut tile, mut pooled): (Tile<f32>, Line<f64>) = Zeroable::zeroed();
        let place = |on: &Block, panel: usize, from: &Block, segment: usize| {
            let first =
                ((panel - on.panels.start) * from.segments.len() + segment - from.segments.start) * dim;
            first..first + dim
        };
        for column_panel in columns.panels.clone() {
            let (y, column_runs) = (packed.narrow(column_panel), packed.runs(column_panel));
            for row_panel in rows.panels.clone() {
                let share = pairs.tile_share(row_panel, column_panel);
                if share == 0.0 {
                    continue;
                }
                let (x, moderate) = (packed.narrow(row_panel), pairs.is_moderate(row_panel, column_panel));
                micro.exponents(path.product, path.unit, x, y, &mut tile);
                for run in packed.runs(row_panel) {
                    // A Gaussian's slope is its value, so the tile's mass is its part of G.
                    let own = Rows { range: run.lanes.clone(), weights: x.weights, term, factor, moderate };
                    micro.weigh(&mut tile, own, y.weights, &mut pooled);
                    let first = (run.segment - rows.segments.start) * columns.segments.len()
                        + (column_runs[0].segment - columns.segments.start);
                    micro.drain(&mut pooled, &Line::splat(share), column_runs, &mut sums[first..]);
                    let out = &mut column_pulls[place(columns, column_panel, rows, run.segment)];
                    micro.pull(path.product, &tile, run.lanes.clone(), x, y, out);
                }
                // A panel with itself has already met each of its pairs from both sides.
                if share == 1.0 {
                    tile[x.len..].fill(Line::zeroed());
                    micro.transpose(&mut tile);
                    for run in column_runs {
                        let out = &mut row_pulls[place(rows, row_panel, columns, run.segment)];
                        micro.pull(path.product, &tile, run.lanes.clone(), y, x, out);
                    }
                }
            }
        }
        Ok(Self { sums, pulls })
    }
}
