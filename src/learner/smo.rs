//! The dual of the two-class SVM, by sequential minimal optimisation with second-order pair selection.
//!
//! Most examples rest at a bound. Each round therefore works on just those that could move, and then
//! brings the others up to date.

use ndarray::{Array2, ArrayView1};

use super::working_set::{Extremes, Variable, WorkingSet};
use crate::runtime::{GoOn, memory, vectorised};

const STEPS_PER_EXAMPLE: usize = 2000;
/// A round ends when it has cut the worst violation to this share, since fewer examples can then move.
const ROUND_GAIN: f64 = 0.2;

/// One problem. It keeps its solution, from which a solve at a higher cost starts.
pub(super) struct Solver<'a> {
    kernel: &'a [f64],
    least_curvature: f64,
    /// Each example's sign times its weight.
    signs: Vec<f64>,
    /// y α: between 0 and the cost, with the example's sign, and summing to 0.
    pub(super) coefficients: Vec<f64>,
    /// y − K · coefficients: the intercept that would put each example exactly on its margin.
    residuals: Vec<f64>,
    working: WorkingSet,
}

impl Extremes {
    fn violation(&self) -> f64 {
        self.highest - self.lowest
    }

    /// With examples of one sign only, one side is infinite, and the other is that sign.
    fn intercept(&self) -> f64 {
        match (self.highest.is_finite(), self.lowest.is_finite()) {
            (true, true) => 0.5 * (self.highest + self.lowest),
            (true, false) => self.highest,
            (false, _) => self.lowest,
        }
    }

    fn could_move(&self, variable: &Variable) -> bool {
        (variable.coefficient < variable.ceiling && variable.residual >= self.lowest)
            || (variable.coefficient > variable.floor && variable.residual <= self.highest)
    }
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
            least_curvature,
            signs: weights.iter().enumerate().map(|(example, weight)| signs[example] * weight).collect(),
            coefficients: vec![0.0; signs.len()],
            residuals: signs.to_vec(),
            working: WorkingSet::default(),
        }
    }

    fn row(&self, example: usize) -> &'a [f64] {
        &self.kernel[example * self.signs.len()..][..self.signs.len()]
    }

    /// Optimises until no margin is violated by more than `tolerance`. Returns the intercept, and whether
    /// that was reached. `cost` must not be lower than in an earlier solve.
    pub(super) fn solve(&mut self, cost: f64, tolerance: f64, go_on: GoOn) -> (f64, bool) {
        let count = self.signs.len();
        let diagonal: Vec<f64> = (0..count).map(|example| self.row(example)[example]).collect();
        let mut steps_left = STEPS_PER_EXAMPLE * count.max(100);
        loop {
            let variable = |example: usize| Variable {
                coefficient: self.coefficients[example],
                floor: (cost * self.signs[example]).min(0.0),
                ceiling: (cost * self.signs[example]).max(0.0),
                residual: self.residuals[example],
                diagonal: diagonal[example],
            };
            let variables = || (0..count).map(|example| (example, variable(example)));
            self.working.refill(variables());
            let extremes = self.working.extremes();
            if extremes.violation() <= tolerance || steps_left == 0 || !go_on() {
                return (extremes.intercept(), extremes.violation() <= tolerance);
            }
            self.working.refill(variables().filter(|(_, variable)| extremes.could_move(variable)));
            let goal = tolerance.max(ROUND_GAIN * extremes.violation());
            while steps_left > 0 {
                steps_left -= 1;
                let moved = self.working.step((self.kernel, count), self.least_curvature, goal);
                if !moved || (steps_left.is_multiple_of(64) && !go_on()) {
                    break;
                }
            }
            for index in 0..self.working.examples.len() {
                self.set(self.working.examples[index], self.working.coefficients[index]);
            }
        }
    }

    fn set(&mut self, example: usize, coefficient: f64) {
        let change = coefficient - std::mem::replace(&mut self.coefficients[example], coefficient);
        if change != 0.0 {
            let row = self.row(example);
            vectorised!(_simd => for (residual, value) in self.residuals.iter_mut().zip(row) {
                *residual -= change * value;
            });
        }
    }
}
