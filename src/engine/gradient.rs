//! The gradient of a Gram in the points: scaling the upstream, unpacking, and judging the rounding error.

use ndarray::{Array2, ArrayView2};

use super::frame::Frame;
use super::packing::Packed;
use super::panels::{PANEL, Panels};
use super::{Operands, PairLoops, Side, add_transpose, for_backend};
use crate::kernel::Term;
use crate::runtime::{Job, Result, memory};

/// Pulls below this may be made of kernel values that f32 lanes flush to zero.
const SMALLEST_NARROW_PULL: f64 = 1e-12;

impl Operands<'_> {
    /// The gradient of Σ upstream · G under the weighted sum of the terms, for `a` and then for `b` if there is one.
    /// Rows are points, bag after bag. A gradient that f32 lanes cannot resolve is computed again in f64.
    pub(crate) fn gradients(&self, upstream: ArrayView2<f64>) -> Result<Vec<Array2<f64>>> {
        if !self.a.packed.frame.is_narrow() {
            return Ok(self.gradients_once(upstream)?.0);
        }
        // At a cusp, close points pull at full strength along a direction that f32 coordinates have lost.
        if !self.terms.iter().any(|term| term.family.has_cusp())
            && let (gradients, true) = self.gradients_once(upstream)?
        {
            return Ok(gradients);
        }
        self.in_double()?.gradients(upstream)
    }

    /// One pass, and whether the gradient's largest entry stands clear of the rounding errors.
    pub(crate) fn gradients_once(&self, upstream: ArrayView2<f64>) -> Result<(Vec<Array2<f64>>, bool)> {
        let job = self.engine.job;
        let pairs = self.pairs();
        let frame = &self.a.packed.frame;
        let (terms, largest_slope) = scaled_terms(frame, &self.terms);
        let (scaled, unit) = scaled_upstream(job, upstream, self.b.is_none())?;
        let pulls = match self.moments.get().zip(self.engine.backend.cpu()) {
            Some((moments, cpu)) => moments.gradient(cpu, job, pairs, &terms, scaled.view()),
            None => {
                for_backend!(self.engine.backend, device => device.gradient(job, pairs, &terms, scaled.view()))
            }
        }?;

        let factor = unit * frame.scale * largest_slope;
        let (mut gradients, mut resolved) = (Vec::new(), true);
        for ((Side { bags, packed }, panels), least) in
            self.sides().zip(&pulls.sides).zip(pulls.least_resolved)
        {
            let mut gradient = memory::matrix(bags.point_count(), bags.dim(), "the gradient")?;
            let largest = unpack(packed, panels, factor, &mut gradient);
            // A point's pulls cancel, but their errors only average out, the more so in larger bags.
            let points = bags.point_count() as f64;
            let relative_noise = (3e-2 * (bags.len() as f64 / points).sqrt()).max(1e-3);
            let typical_magnitude = pulls.mass / points * packed.typical_radius.min(1.0);
            resolved &= largest > SMALLEST_NARROW_PULL.max(relative_noise * typical_magnitude).max(least);
            gradients.push(gradient);
        }
        Ok((gradients, resolved || unit == 0.0))
    }
}

/// The upstream gradient, scaled to [−1, 1] and made `symmetric` if asked, and the factor that undoes the scaling.
fn scaled_upstream(job: &Job, upstream: ArrayView2<f64>, symmetric: bool) -> Result<(Array2<f64>, f64)> {
    let mut unit = upstream.fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let mut scaled = memory::matrix(upstream.nrows(), upstream.ncols(), "the upstream gradient")?;
    if unit > 0.0 {
        let share = if symmetric { 0.5 } else { 1.0 };
        scaled.zip_mut_with(&upstream, |scaled, value| *scaled = share * (value / unit));
        unit /= share;
    }
    if symmetric {
        add_transpose(job, &mut scaled)?;
    }
    Ok((scaled, unit))
}

/// The terms weighted by their slopes in the exponent, within [−1, 1], and the unit that those are in.
pub(super) fn scaled_terms(frame: &Frame, terms: &[Term]) -> (Vec<Term>, f64) {
    let slope = |term: &Term| term.weight * term.slope_factor() * frame.argument_factor(term);
    let largest_slope = terms.iter().map(|term| slope(term).abs()).fold(f64::MIN_POSITIVE, f64::max);
    let terms: Vec<Term> =
        terms.iter().map(|term| Term { weight: slope(term) / largest_slope, ..*term }).collect();
    (terms, largest_slope)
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
