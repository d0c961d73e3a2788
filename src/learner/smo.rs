//! The dual of the two-class SVM, by sequential minimal optimisation with second-order pair selection.

use ndarray::{Array2, ArrayView1};

use crate::runtime::{GoOn, memory};

const STEPS_PER_EXAMPLE: usize = 2000;

/// One problem. It keeps its solution, from which a solve at a higher cost starts.
pub(super) struct Solver<'a> {
    kernel: &'a [f64],
    diagonal: Vec<f64>,
    least_curvature: f64,
    /// Each example's sign times its weight.
    signs: Vec<f64>,
    /// y α: between 0 and the cost, with the example's sign, and summing to 0.
    pub(super) coefficients: Vec<f64>,
    /// y − K · coefficients: the intercept that would put each example exactly on its margin.
    residuals: Vec<f64>,
}

/// The examples that most violate optimality.
struct Extremes {
    /// Among those whose coefficient can rise, the one with the highest residual.
    riser: usize,
    highest: f64,
    /// The lowest residual among those whose coefficient can fall.
    lowest: f64,
}

impl<'a> Solver<'a> {
    /// `signs` are +1 and −1. `least_curvature` stands in for that of a pair of duplicates.
    pub(super) fn new(
        kernel: &'a Array2<f64>,
        least_curvature: f64,
        signs: ArrayView1<f64>,
        weights: &[f64],
    ) -> Self {
        Self {
            kernel: memory::flat(kernel),
            diagonal: kernel.diag().to_vec(),
            least_curvature,
            signs: signs.iter().zip(weights).map(|(sign, weight)| sign * weight).collect(),
            coefficients: vec![0.0; signs.len()],
            residuals: signs.to_vec(),
        }
    }

    fn row(&self, example: usize) -> &'a [f64] {
        &self.kernel[example * self.signs.len()..][..self.signs.len()]
    }

    fn bounds(&self, example: usize, cost: f64) -> (f64, f64) {
        let limit = self.signs[example] * cost;
        if limit > 0.0 { (0.0, limit) } else { (limit, 0.0) }
    }

    fn extremes(&self, cost: f64) -> Extremes {
        let mut extremes = Extremes { riser: 0, highest: f64::NEG_INFINITY, lowest: f64::INFINITY };
        for (example, (&coefficient, &residual)) in self.coefficients.iter().zip(&self.residuals).enumerate()
        {
            let (low, high) = self.bounds(example, cost);
            if residual > extremes.highest && coefficient < high {
                (extremes.riser, extremes.highest) = (example, residual);
            }
            if residual < extremes.lowest && coefficient > low {
                extremes.lowest = residual;
            }
        }
        extremes
    }

    /// The example whose fall, against the riser's rise, gains most; and their best unconstrained step.
    fn partner(&self, extremes: &Extremes, cost: f64) -> (usize, f64) {
        let (row, own) = (self.row(extremes.riser), self.diagonal[extremes.riser]);
        let (mut best, mut best_gain) = ((extremes.riser, 0.0), 0.0);
        for (example, &residual) in self.residuals.iter().enumerate() {
            let (gap, norms) = (extremes.highest - residual, own + self.diagonal[example]);
            let curvature = (norms - 2.0 * row[example]).max(self.least_curvature);
            if gap * gap.abs() > best_gain * curvature
                && self.coefficients[example] > self.bounds(example, cost).0
            {
                (best, best_gain) = ((example, gap / curvature), gap * gap / curvature);
            }
        }
        best
    }

    /// Optimises until no margin is violated by more than `tolerance`. Returns the intercept, and whether
    /// that was reached. `cost` must not be lower than in an earlier solve.
    pub(super) fn solve(&mut self, cost: f64, tolerance: f64, go_on: GoOn) -> (f64, bool) {
        let mut extremes = self.extremes(cost);
        for turn in 0..STEPS_PER_EXAMPLE * self.signs.len().max(100) {
            if extremes.highest - extremes.lowest <= tolerance || (turn % 64 == 0 && !go_on()) {
                break;
            }
            let (riser, (faller, step)) = (extremes.riser, self.partner(&extremes, cost));
            let (ceiling, floor) = (self.bounds(riser, cost).1, self.bounds(faller, cost).0);
            let (headroom, footroom) =
                (ceiling - self.coefficients[riser], self.coefficients[faller] - floor);
            let step = step.min(headroom).min(footroom);
            // Landing exactly on a bound keeps rounding from leaving a sliver of room.
            self.coefficients[riser] =
                if step == headroom { ceiling } else { self.coefficients[riser] + step };
            self.coefficients[faller] =
                if step == footroom { floor } else { self.coefficients[faller] - step };
            let (up, down) = (self.row(riser), self.row(faller));
            for (residual, (up, down)) in self.residuals.iter_mut().zip(up.iter().zip(down)) {
                *residual -= step * (up - down);
            }
            extremes = self.extremes(cost);
        }
        // With one sign only, one side is infinite, and the other is that sign.
        let sides: Vec<f64> =
            [extremes.highest, extremes.lowest].into_iter().filter(|side| side.is_finite()).collect();
        (sides.iter().sum::<f64>() / sides.len() as f64, extremes.highest - extremes.lowest <= tolerance)
    }
}
