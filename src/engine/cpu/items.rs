//! The Gram of count bags on the CPU: the kernel between their items, mixed by their weights.

use std::ops::Range;

use bytemuck::Zeroable;
use ndarray::Array2;

use super::micro::Tile;
use super::{Cpu, Path};
use crate::engine::frame::Form;
use crate::engine::lines::{Line, Real};
use crate::engine::packing::Packed;
use crate::engine::panels::PANEL;
use crate::engine::{Mixture, Pairs};
use crate::kernel::Term;
use crate::runtime::{Job, Result, vectorised};

/// In f32, smaller kernel values count as 0. Their products with weights could be subnormal, which is slow.
const SMALLEST_NARROW_VALUE: f64 = 1e-25_f32 as f64;

impl Cpu {
    /// G under one term, without its weight. The packed points are the items in use.
    pub(in crate::engine) fn mixed_gram(
        &self,
        job: &Job,
        pairs: Pairs,
        term: &Term,
        mixture: Mixture,
    ) -> Result<Array2<f64>> {
        let rows = slots(pairs.rows, mixture.rows.items.len());
        let slots = [&rows[..], &slots(pairs.columns, mixture.columns.unwrap_or(mixture.rows).items.len())];
        if pairs.rows.frame.is_narrow() {
            mixture.gram::<f32>(job, slots, |panel, rows, lines| self.fill(pairs, term, panel, rows, lines))
        } else {
            mixture.gram::<f64>(job, slots, |panel, rows, lines| self.fill(pairs, term, panel, rows, lines))
        }
    }

    /// The kernel between the items of some row panels and those of one column panel.
    fn fill<T: Real>(
        &self,
        pairs: Pairs,
        term: &Term,
        column_panel: usize,
        row_panels: Range<usize>,
        lines: &mut [Line<T>],
    ) {
        let mut block = Block { pairs, term, column_panel, lines };
        let mut first = row_panels.start;
        for panels in pairs.rows.layout[row_panels].chunk_by(|first, second| first.form == second.form) {
            let range = first..first + panels.len();
            first = range.end;
            match panels[0].form.min(pairs.columns.layout[column_panel].form) {
                Form::Wide => block.compute(&self.wide_path(pairs), range),
                form => block.compute(&self.narrow_path(pairs, form), range),
            }
        }
    }
}

/// Where each of `count` points is packed.
fn slots(packed: &Packed, count: usize) -> Vec<usize> {
    let mut slots = vec![0; count];
    for (panel, layout) in packed.layout.iter().enumerate() {
        (panel * PANEL..panel * PANEL + layout.len).for_each(|slot| slots[packed.points[slot]] = slot);
    }
    slots
}

struct Block<'a, T> {
    pairs: Pairs<'a>,
    term: &'a Term,
    column_panel: usize,
    lines: &'a mut [Line<T>],
}

impl<T: Real> Block<'_, T> {
    fn compute<P: Real>(&mut self, path: &Path<P>, row_panels: Range<usize>) {
        let factor = path.argument_factor(self.pairs, self.term);
        let columns = (path.panel)(self.pairs.columns, self.column_panel);
        let mut tile: Tile<P> = Zeroable::zeroed();
        for panel in row_panels {
            let rows = (path.panel)(self.pairs.rows, panel);
            path.micro.exponents(path.product, path.unit, rows, columns, &mut tile);
            path.micro.evaluate(&mut tile[..rows.len], self.term, factor);
            vectorised!(_simd => for (out, values) in self.lines[panel * PANEL..].iter_mut().zip(&tile[..rows.len]) {
                for (out, &value) in out.0.iter_mut().zip(&values.0) {
                    let value: f64 = value.into();
                    let is_tiny = size_of::<T>() == size_of::<f32>() && value.abs() < SMALLEST_NARROW_VALUE;
                    *out = if is_tiny { T::zeroed() } else { T::round_from(value) };
                }
            });
        }
    }
}
