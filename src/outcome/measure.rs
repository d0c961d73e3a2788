//! Held-out predictions, and a measure of them with its interval.
//!
//! An interval counts each group once, however many bags or rounds there are, since repeating a split brings no new
//! patients.

use ndarray::{Array1, Array2};

use crate::runtime::Dimension;
use crate::runtime::statistics::{bisect, mean, normal_quantile, student_quantile};

/// Predictions of bags, with a row for each. A bag that was not tested has NaN.
#[derive(Clone)]
pub(crate) struct Forecast {
    /// Each class's probability, each output, or the risk.
    pub(crate) values: Array2<f64>,
    /// For each class or for the risk, where the bag falls among the training bags, from 0 to 1. Unlike probabilities, these can be
    /// compared between folds. Regressions have no columns here.
    pub(crate) ranks: Array2<f64>,
}

impl Forecast {
    pub(crate) fn tested(&self) -> impl Iterator<Item = usize> {
        (0..self.values.nrows()).filter(|&bag| !self.values[(bag, 0)].is_nan())
    }
}

/// A whole cross-validation.
#[derive(Clone, Copy)]
pub(crate) struct Validated<'a> {
    /// For each round, its predictions, and the bags that each of its folds tests.
    pub(crate) forecasts: &'a [Forecast],
    pub(crate) rounds: &'a [Vec<Vec<usize>>],
    pub(crate) groups: &'a [Vec<usize>],
    pub(crate) level: f64,
}

pub(crate) struct Measure {
    /// Its entry in the report.
    pub(crate) name: &'static str,
    /// The entry that has it for the bag means.
    pub(crate) baseline_name: &'static str,
    /// Whether each output has one, and they follow each other.
    pub(crate) by_output: bool,
    /// Its name among all measures.
    pub(crate) label: String,
    /// The estimate, and the ends of its interval.
    pub(crate) interval: [f64; 3],
    /// How far each bag moves the estimate. They sum to zero.
    pub(super) influences: Array1<f64>,
    /// The least that one bag going the other way would change it, or 0 for a continuous measure.
    pub(super) step: f64,
}

impl Measure {
    /// One for all outputs, with its `name` and its `baseline_name`.
    pub(super) fn single(
        [name, baseline_name]: [&'static str; 2],
        interval: [f64; 3],
        influences: Array1<f64>,
        step: f64,
    ) -> Self {
        Self { name, baseline_name, by_output: false, label: name.into(), interval, influences, step }
    }

    /// The same measure, as that of one of the `outputs`.
    pub(super) fn of_output(self, outputs: &Dimension, output: usize) -> Self {
        let name =
            outputs.labels.as_ref().map_or_else(|| (output + 1).to_string(), |names| names[output].clone());
        let label = if outputs.len > 1 { format!("{} {name}", self.name) } else { self.label };
        Self { by_output: true, label, ..self }
    }
}

impl Validated<'_> {
    /// The number of groups with a tested bag that `counts`.
    pub(super) fn groups_with(&self, counts: impl Fn(usize) -> bool) -> f64 {
        let tested = |bag: usize| self.forecasts.iter().any(|round| !round.values[(bag, 0)].is_nan());
        self.groups.iter().filter(|group| group.iter().any(|&bag| tested(bag) && counts(bag))).count() as f64
    }

    /// What a variance for independent tests is multiplied by. Where each of two bags helps to predict the other,
    /// their chance likeness enters both errors alike, and that can double the variance. A single split has no such pairs.
    pub(super) fn dependence(&self) -> f64 {
        if matches!(self.rounds, [only] if only.len() == 1) { 1.0 } else { 2.0 }
    }

    pub(super) fn student(&self) -> f64 {
        student_quantile(0.5 + 0.5 * self.level, self.groups_with(|_| true) - 1.0)
    }

    /// The variance of an estimate with these influences, were the groups independent.
    pub(super) fn variance(&self, influences: &Array1<f64>) -> f64 {
        let count = self.groups_with(|_| true);
        let squares =
            self.groups.iter().map(|group| group.iter().map(|&bag| influences[bag]).sum::<f64>().powi(2));
        squares.sum::<f64>() * count / (count - 1.0).max(1.0)
    }

    /// The estimate, and the least and most values in [0, 1] that are within reach of it by their own standard errors.
    pub(super) fn score_interval(&self, estimate: f64, variance: impl Fn(f64) -> f64) -> [f64; 3] {
        let score = normal_quantile(0.5 + 0.5 * self.level);
        let reach = |value: f64| score * (self.dependence() * variance(value)).sqrt();
        [
            estimate,
            bisect(0.0, estimate, |value| value + reach(value) - estimate),
            bisect(estimate, 1.0, |value| value - reach(value) - estimate),
        ]
    }

    /// The mean over the rounds of an estimate and of its influences.
    pub(super) fn over_rounds(&self, measure: impl Fn(usize) -> (f64, Array1<f64>)) -> (f64, Array1<f64>) {
        average((0..self.forecasts.len()).map(measure), self.forecasts[0].values.nrows())
    }

    /// By how much `first` exceeds `second` on the same bags, and the ends of the interval of that.
    pub(crate) fn difference(&self, first: &Measure, second: &Measure) -> [f64; 3] {
        // As in Agresti and Min's interval, one disagreement is imagined, so that agreeing on every bag is no certainty.
        let variance = self.variance(&(&first.influences - &second.influences)) + first.step * first.step;
        let (difference, reach) =
            (first.interval[0] - second.interval[0], self.student() * (self.dependence() * variance).sqrt());
        [difference, difference - reach, difference + reach]
    }
}

/// The mean of `value` over some of `count` bags, and their influences on it.
pub(super) fn mean_over(
    bags: impl Iterator<Item = usize>,
    count: usize,
    value: impl Fn(usize) -> f64,
) -> (f64, Array1<f64>) {
    let values: Vec<(usize, f64)> = bags.map(|bag| (bag, value(bag))).collect();
    let (estimate, mut influences) = (mean(values.iter().map(|&(_, value)| value)), Array1::zeros(count));
    values.iter().for_each(|&(bag, value)| influences[bag] = (value - estimate) / values.len() as f64);
    (estimate, influences)
}

/// The mean of those estimates that are not NaN, and the influences of `count` bags on it.
pub(super) fn average(parts: impl Iterator<Item = (f64, Array1<f64>)>, count: usize) -> (f64, Array1<f64>) {
    let (mut total, mut influences, mut known) = (0.0, Array1::zeros(count), 0.0);
    for (estimate, part) in parts.filter(|(estimate, _)| !estimate.is_nan()) {
        (total, known) = (total + estimate, known + 1.0);
        influences += &part;
    }
    (total / known, influences / known)
}
