//! The Gram of count bags on the CPU: the kernel between their items, mixed by their weights.

use bytemuck::Zeroable;
use ndarray::Array2;

use super::micro::{Rows, Tile};
use super::{Cpu, Path};
use crate::engine::frame::Form;
use crate::engine::lines::{Line, Real};
use crate::engine::panels::PANEL;
use crate::engine::{Mixture, Pairs};
use crate::kernel::Term;
use crate::runtime::{Job, Result};

/// In f32, smaller kernel values count as 0. Their products with weights could be subnormal, which is slow.
const SMALLEST_NARROW_VALUE: f64 = 1e-25;

impl Cpu {
    /// G under one term, without its weight. The packed points are the items in use.
    pub(in crate::engine) fn mixed_gram(
        &self,
        job: &Job,
        pairs: Pairs,
        term: &Term,
        mixture: Mixture,
    ) -> Result<Array2<f64>> {
        let mut slots = vec![0; mixture.columns.unwrap_or(mixture.rows).items.len()];
        for (panel, layout) in pairs.columns.layout.iter().enumerate() {
            (panel * PANEL..panel * PANEL + layout.len)
                .for_each(|slot| slots[pairs.columns.points[slot]] = slot);
        }
        if pairs.rows.frame.is_narrow() {
            mixture.gram::<f32>(job, &slots, |panel, lines| {
                self.fill(pairs, term, panel, SMALLEST_NARROW_VALUE, lines)
            })
        } else {
            mixture.gram::<f64>(job, &slots, |panel, lines| self.fill(pairs, term, panel, 0.0, lines))
        }
    }

    /// The kernel between each row item and the items of one column panel.
    fn fill<T: Real>(
        &self,
        pairs: Pairs,
        term: &Term,
        column_panel: usize,
        smallest: f64,
        lines: &mut [Line<T>],
    ) {
        let mut block = Block { pairs, term, column_panel, smallest, lines };
        let mut first = 0;
        for panels in pairs.rows.layout.chunk_by(|first, second| first.form == second.form) {
            let range = first..first + panels.len();
            first = range.end;
            match panels[0].form.min(pairs.columns.layout[column_panel].form) {
                Form::Wide => block.compute(&self.wide_path(pairs), range),
                form => block.compute(&self.narrow_path(pairs, form), range),
            }
        }
    }
}

struct Block<'a, T> {
    pairs: Pairs<'a>,
    term: &'a Term,
    column_panel: usize,
    smallest: f64,
    lines: &'a mut [Line<T>],
}

impl<T: Real> Block<'_, T> {
    fn compute<P: Real>(&mut self, path: &Path<P>, row_panels: std::ops::Range<usize>) {
        let (Pairs { rows, columns, .. }, term, smallest) = (self.pairs, self.term, self.smallest);
        let factor = path.argument_factor(self.pairs, term);
        let ones = Line([P::round_from(1.0); PANEL]);
        let (mut tile, mut values): (Tile<P>, Line<f64>) = Zeroable::zeroed();
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for panel in row_panels {
                    let x = (path.panel)(rows, panel);
                    path.micro.exponents(
                        path.product,
                        path.unit,
                        x,
                        (path.panel)(columns, self.column_panel),
                        &mut tile,
                    );
                    for (lane, &item) in rows.points[panel * PANEL..][..x.len].iter().enumerate() {
                        let row =
                            Rows { range: lane..lane + 1, weights: &ones, term, factor, moderate: false };
                        path.micro.pool(&tile, row, 1.0, &mut values);
                        for (out, value) in self.lines[item].0.iter_mut().zip(&mut values.0) {
                            let value = std::mem::take(value);
                            *out = T::round_from(if value.abs() < smallest { 0.0 } else { value });
                        }
                    }
                }
            },
        );
    }
}
