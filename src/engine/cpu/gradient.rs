//! The gradient of the pair sum on the CPU. One pass over a tile feeds the points on both of its sides.

use bytemuck::Zeroable;
use ndarray::ArrayView2;

use super::micro::{Rows, Tile};
use super::moments::Moments;
use super::waves::{FEW_TASKS, for_each_wave, split_into_pieces};
use super::{Cpu, Path};
use crate::engine::frame::Form;
use crate::engine::lines::{Line, Real};
use crate::engine::panels::{Panels, PointPanel};
use crate::engine::tiling::{Block, Shape, Task};
use crate::engine::{Pairs, Pulls};
use crate::kernel::Term;
use crate::runtime::{Job, Result};

/// Panels that one thread adds a wave's results to.
const BAND: usize = 8;

/// A task's pulls on its row panels and then on its column panels.
enum BlockPulls<'a> {
    Narrow(&'a mut [Line<f32>]),
    Wide(&'a mut [Line<f64>]),
}

/// With the `moments` of the same pairs and terms, no kernel is evaluated again.
pub(super) fn gradient(
    cpu: &Cpu,
    job: &Job,
    pairs: Pairs,
    terms: &[Term],
    upstream: ArrayView2<f64>,
    moments: Option<&Moments>,
) -> Result<Pulls> {
    let dim = pairs.rows.frame.dim();
    let mut pulls = Pulls {
        sides: vec![Panels::zeros(pairs.rows.layout.len(), dim)?],
        mass: 0.0,
        least_resolved: [0.0; 2],
    };
    if pairs.shape == Shape::Rectangle {
        pulls.sides.push(Panels::zeros(pairs.columns.layout.len(), dim)?);
    }
    let lines = |task: &Task| (task.rows.panels.len() + task.columns.panels.len()) * dim;
    let pass = Pass { pairs, terms, upstream };
    let (mut narrow_storage, mut wide_storage, mut done) = (Vec::new(), Vec::new(), 0);
    for_each_wave(
        job,
        pairs,
        FEW_TASKS,
        |task| lines(task) * size_of::<Line<f32>>(),
        |wave| {
            let lengths = |wide| {
                wave.iter().map(move |task| if (task.form() == Form::Wide) == wide { lines(task) } else { 0 })
            };
            let pieces = split_into_pieces(job, &mut narrow_storage, lengths(false))?
                .into_iter()
                .zip(split_into_pieces(job, &mut wide_storage, lengths(true))?);
            let mut results: Vec<(BlockPulls, f64)> = pieces
                .map(|(narrow, wide)| {
                    (if wide.is_empty() { BlockPulls::Narrow(narrow) } else { BlockPulls::Wide(wide) }, 0.0)
                })
                .collect();
            job.for_each(wave.iter().zip(done..).zip(&mut results), |((task, index), (result, mass))| {
                *mass = match (result, moments) {
                    (BlockPulls::Narrow(lines), Some(moments)) => {
                        moments.weigh(cpu, pairs, (index, task), upstream, lines)
                    }
                    (BlockPulls::Narrow(lines), None) => {
                        pass.block(task, &cpu.narrow_path(pairs, task.form()), lines)
                    }
                    (BlockPulls::Wide(lines), _) => pass.block(task, &cpu.wide_path(pairs), lines),
                };
            })?;
            done += wave.len();
            results.iter().for_each(|(_, mass)| pulls.mass += mass);
            add_wave(cpu, job, pairs, wave, &results, &mut pulls.sides)
        },
    )?;
    Ok(pulls)
}

struct Pass<'a, 'b> {
    pairs: Pairs<'a>,
    terms: &'a [Term],
    upstream: ArrayView2<'b, f64>,
}

impl Pass<'_, '_> {
    /// Writes a task's pulls and returns their mass.
    #[inline(never)]
    fn block<T: Real>(&self, task: &Task, path: &Path<T>, pulls: &mut [Line<T>]) -> f64 {
        let Pairs { rows, columns, .. } = self.pairs;
        let dim = rows.frame.dim();
        let mut tile: Tile<T> = Zeroable::zeroed();
        let mut spare: Option<Box<[Tile<T>; 2]>> = (self.terms.len() > 1).then(bytemuck::zeroed_box);
        let mut mass = Line::zeroed();
        pulls.fill(Line::zeroed());
        let (row_pulls, column_pulls) = pulls.split_at_mut(task.rows.panels.len() * dim);
        for (column_panel, column_pulls) in task.columns.panels.clone().zip(column_pulls.chunks_mut(dim)) {
            let y = (path.panel)(columns, column_panel);
            for (row_panel, row_pulls) in task.rows.panels.clone().zip(row_pulls.chunks_mut(dim)) {
                let share = self.pairs.tile_share(row_panel, column_panel);
                if share == 0.0 {
                    continue;
                }
                let x = (path.panel)(rows, row_panel);
                path.micro.exponents(path.product, path.unit, x, y, &mut tile);
                let mut weigh = |term, tile: &mut Tile<T>| {
                    self.weigh(path, term, [(row_panel, x), (column_panel, y)], tile, &mut mass)
                };
                if let Some([exponents, part]) = spare.as_deref_mut() {
                    *exponents = tile;
                    weigh(&self.terms[0], &mut tile);
                    for term in &self.terms[1..] {
                        *part = *exponents;
                        weigh(term, part);
                        path.micro.add_tile(part, &mut tile);
                    }
                } else {
                    weigh(&self.terms[0], &mut tile);
                }
                pull_both_sides(path, &mut tile, share, [x, y], [row_pulls, column_pulls]);
            }
        }
        mass.total()
    }

    /// Turns a tile of exponents into one term's share of upstream · w w · slope.
    fn weigh<T: Real>(
        &self,
        path: &Path<T>,
        term: &Term,
        panels: [(usize, PointPanel<T>); 2],
        tile: &mut Tile<T>,
        mass: &mut Line<f64>,
    ) {
        let (Pairs { rows, columns, .. }, [(row_panel, x), (column_panel, y)]) = (self.pairs, panels);
        let factor = path.argument_factor(self.pairs, term);
        let moderate = self.pairs.is_moderate(row_panel, column_panel);
        for run in rows.runs(row_panel) {
            let upstream = self.upstream.row(rows.segments[run.segment]);
            let mut factors = *y.weights;
            for run in columns.runs(column_panel) {
                let share = T::round_from(term.weight * upstream[columns.segments[run.segment]]);
                factors.0[run.lanes.clone()].iter_mut().for_each(|factor| *factor = *factor * share);
            }
            path.micro.weigh(
                tile,
                Rows { range: run.lanes.clone(), weights: x.weights, term, factor, moderate },
                &factors,
                mass,
            );
        }
    }
}

/// Adds the pulls under a tile of weighted slopes, for the rows and for the columns. The tile is used up.
pub(super) fn pull_both_sides<T: Real>(
    path: &Path<T>,
    tile: &mut Tile<T>,
    share: f64,
    [x, y]: [PointPanel<T>; 2],
    [row_pulls, column_pulls]: [&mut [Line<T>]; 2],
) {
    path.micro.pull(path.product, tile, 0..x.len, x, y, column_pulls);
    // A panel with itself has already met each of its pairs from both sides.
    if share == 1.0 {
        tile[x.len..].fill(Line::zeroed());
        path.micro.transpose(tile);
        path.micro.pull(path.product, tile, 0..y.len, y, x, row_pulls);
    }
}

fn add_wave(
    cpu: &Cpu,
    job: &Job,
    pairs: Pairs,
    wave: &[Task],
    results: &[(BlockPulls, f64)],
    sides: &mut [Panels<f64>],
) -> Result<()> {
    let dim = pairs.rows.frame.dim();
    let column_side = sides.len() - 1;
    let wide_unit = cpu.wide_path(pairs).unit;
    let bands = sides.iter_mut().enumerate().flat_map(|(side, panels)| {
        panels.groups_mut(BAND).enumerate().map(move |(index, band)| (side, index * BAND, band))
    });
    job.for_each(bands, |(side, first, band)| {
        let end = first + band.len() / dim;
        for (task, (result, _)) in wave.iter().zip(results) {
            let mut add = |block: &Block, panels_before: usize| {
                let shared = block.panels.start.max(first)..block.panels.end.min(end);
                if shared.is_empty() {
                    return;
                }
                let from = (panels_before + shared.start - block.panels.start) * dim;
                let totals = &mut band[(shared.start - first) * dim..(shared.end - first) * dim];
                match result {
                    BlockPulls::Narrow(lines) => cpu.narrow.accumulate(&lines[from..], 1.0, totals),
                    BlockPulls::Wide(lines) => cpu.wide.accumulate(&lines[from..], wide_unit, totals),
                }
            };
            if side == 0 {
                add(task.rows, 0);
            }
            if side == column_side {
                add(task.columns, task.rows.panels.len());
            }
        }
    })
}
