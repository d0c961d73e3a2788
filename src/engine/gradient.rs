//! The gradient of a Gram in the points: scaling the upstream, unpacking, and judging the rounding error.

use ndarray::{Array2, ArrayView2};

use super::packing::Packed;
use super::panels::{PANEL, Panels};
use super::{Engine, Operands, PairSums, Precision, add_transpose, for_backend};
use crate::kernel::{Formula, for_formula};
use crate::runtime::{Result, memory};

/// Pulls below this may be made of kernel values that f32 lanes flush to zero.
const SMALLEST_NARROW_PULL: f64 = 1e-12;

impl Operands<'_> {
    /// The gradient of Σ upstream · G under the first kernel, for `a` and then for `b` if there is one.
    /// Rows are points, bag after bag. A gradient that f32 lanes cannot resolve is computed again in f64.
    pub(crate) fn gradients(&self, upstream: ArrayView2<f64>) -> Result<Vec<Array2<f64>>> {
        let (gradients, resolved) = self.gradients_once(upstream)?;
        if resolved || self.engine.precision == Precision::Double {
            return Ok(gradients);
        }
        drop(gradients);
        let engine = Engine { precision: Precision::Double, ..self.engine };
        engine.pack(self.kernels, self.a.0, self.b.as_ref().map(|b| b.0))?.gradients(upstream)
    }

    /// One pass, and whether its largest entry stands clear of the rounding errors.
    pub(crate) fn gradients_once(&self, upstream: ArrayView2<f64>) -> Result<(Vec<Array2<f64>>, bool)> {
        let (job, kernel, pairs) = (self.engine.job, &self.kernels[0], self.pairs());
        let mut unit = upstream.fold(0.0, |largest: f64, value| largest.max(value.abs()));
        let mut scaled = memory::matrix(upstream.nrows(), upstream.ncols(), "the upstream gradient")?;
        if unit > 0.0 {
            let share = if self.b.is_none() { 0.5 } else { 1.0 };
            scaled.zip_mut_with(&upstream, |scaled, value| *scaled = share * (value / unit));
            unit /= share;
        }
        if self.b.is_none() {
            add_transpose(job, &mut scaled)?;
        }
        let pulls =
            for_backend!(self.engine.backend, device => device.gradient(job, pairs, kernel, scaled.view()))?;

        let factor = unit * pairs.rows.frame.scale * for_formula!(kernel, formula => formula.slope_factor());
        let (mut gradients, mut resolved) = (Vec::new(), true);
        for ((bags, packed), panels) in std::iter::once(&self.a).chain(&self.b).zip(&pulls.sides) {
            let mut gradient = memory::matrix(bags.point_count(), bags.dim(), "the gradient")?;
            let largest = unpack(packed, panels, factor, &mut gradient);
            // A point's pulls cancel, but their errors only average out, the more so in larger bags.
            let points = bags.point_count() as f64;
            let clearance = (3e-2 * (bags.len() as f64 / points).sqrt()).max(1e-3);
            let uncancelled = pulls.mass / points * packed.typical_radius.min(1.0);
            resolved &= largest > SMALLEST_NARROW_PULL.max(clearance * uncancelled);
            gradients.push(gradient);
        }
        Ok((gradients, resolved || unit == 0.0))
    }
}

/// Writes `factor` times each point's pull to its row, and returns the largest pull.
fn unpack(packed: &Packed, pulls: &Panels<f64>, factor: f64, gradient: &mut Array2<f64>) -> f64 {
    let (dim, mut largest) = (gradient.ncols(), 0.0_f64);
    let gradient = memory::flat_mut(gradient);
    for (panel, layout) in packed.layout.iter().enumerate() {
        for (lane, &point) in packed.points[panel * PANEL..][..layout.len].iter().enumerate() {
            for (out, line) in gradient[point * dim..][..dim].iter_mut().zip(pulls.panel(panel)) {
                *out = factor * line.0[lane];
                largest = if line.0[lane].abs() > largest { line.0[lane].abs() } else { largest };
            }
        }
    }
    largest
}
