//! The dual of the two-class SVM, by sequential minimal optimisation with second-order pair selection.
//!
//! Most examples rest at a bound. Each round therefore works on just those that could move, and then
//! brings the others up to date.

use ndarray::{Array2, ArrayView1};

use crate::runtime::{GoOn, memory};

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
}

/// An example's state within a round.
#[derive(Clone, Copy)]
struct Variable {
    example: usize,
    coefficient: f64,
    floor: f64,
    ceiling: f64,
    residual: f64,
    diagonal: f64,
}

/// The variables that most violate optimality.
struct Extremes {
    /// Among those that can rise, the one with the highest residual.
    riser: usize,
    highest: f64,
    /// The lowest residual among those that can fall.
    lowest: f64,
}

impl Extremes {
    fn of(variables: &[Variable]) -> Self {
        let mut extremes = Self { riser: 0, highest: f64::NEG_INFINITY, lowest: f64::INFINITY };
        for (index, variable) in variables.iter().enumerate() {
            // No short circuit: each half is a coin toss to the branch predictor, but both are rarely true.
            if (variable.residual > extremes.highest) & (variable.coefficient < variable.ceiling) {
                (extremes.riser, extremes.highest) = (index, variable.residual);
            }
            if (variable.residual < extremes.lowest) & (variable.coefficient > variable.floor) {
                extremes.lowest = variable.residual;
            }
        }
        extremes
    }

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
            signs: signs.iter().zip(weights).map(|(sign, weight)| sign * weight).collect(),
            coefficients: vec![0.0; signs.len()],
            residuals: signs.to_vec(),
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
                example,
                coefficient: self.coefficients[example],
                floor: (cost * self.signs[example]).min(0.0),
                ceiling: (cost * self.signs[example]).max(0.0),
                residual: self.residuals[example],
                diagonal: diagonal[example],
            };
            let mut variables: Vec<Variable> = (0..count).map(variable).collect();
            let extremes = Extremes::of(&variables);
            if extremes.violation() <= tolerance || steps_left == 0 || !go_on() {
                return (extremes.intercept(), extremes.violation() <= tolerance);
            }
            variables.retain(|variable| extremes.could_move(variable));
            let goal = tolerance.max(ROUND_GAIN * extremes.violation());
            while steps_left > 0 {
                steps_left -= 1;
                if !self.step(&mut variables, goal) || (steps_left.is_multiple_of(64) && !go_on()) {
                    break;
                }
            }
            variables.iter().for_each(|variable| self.set(variable.example, variable.coefficient));
        }
    }

    fn set(&mut self, example: usize, coefficient: f64) {
        let change = coefficient - std::mem::replace(&mut self.coefficients[example], coefficient);
        if change != 0.0 {
            let row = self.row(example);
            self.residuals.iter_mut().zip(row).for_each(|(residual, value)| *residual -= change * value);
        }
    }

    /// Raises the worst violator and lowers the partner that gains most, unless `goal` is met.
    fn step(&self, variables: &mut [Variable], goal: f64) -> bool {
        let extremes = Extremes::of(variables);
        if extremes.violation() <= goal {
            return false;
        }
        let riser = variables[extremes.riser];
        let (up, mut partner, mut length, mut best_gain) =
            (self.row(riser.example), extremes.riser, 0.0, 0.0);
        for (index, variable) in variables.iter().enumerate() {
            let gap = riser.residual - variable.residual;
            let curvature =
                (riser.diagonal + variable.diagonal - 2.0 * up[variable.example]).max(self.least_curvature);
            if (gap * gap.abs() > best_gain * curvature) & (variable.coefficient > variable.floor) {
                (partner, length, best_gain) = (index, gap / curvature, gap * gap / curvature);
            }
        }
        let faller = variables[partner];
        let (headroom, footroom) = (riser.ceiling - riser.coefficient, faller.coefficient - faller.floor);
        let length = length.min(headroom).min(footroom);
        // Landing exactly on a bound keeps rounding from leaving a sliver of room.
        variables[extremes.riser].coefficient =
            if length == headroom { riser.ceiling } else { riser.coefficient + length };
        variables[partner].coefficient =
            if length == footroom { faller.floor } else { faller.coefficient - length };
        let down = self.row(faller.example);
        variables.iter_mut().for_each(|variable| {
            variable.residual -= length * (up[variable.example] - down[variable.example])
        });
        true
    }
}
