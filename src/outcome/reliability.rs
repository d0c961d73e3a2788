//! Whether predictions mean what they say: the Brier score and the calibration curve.

use ndarray::{Array1, Array2, Axis, aview1};

use super::Validated;
use crate::runtime::statistics::{order_by, student_quantile};
use crate::runtime::{Dimension, Report};

/// A curve has a bin for about every so many groups, but no fewer and no more bins than this.
const GROUPS_PER_BIN: usize = 12;
const BINS: [usize; 2] = [2, 10];

/// What a model predicted for some bags, beside what happened.
pub(crate) struct Claims {
    columns: Dimension,
    predicted: Array2<f64>,
    happened: Array2<f64>,
    /// For probabilities: what brings a bag's sum of squared errors to at most 1, and the worst Brier score.
    brier: Option<[f64; 2]>,
    /// How many bags each stands for, where censoring hides what happened to some.
    weights: Vec<f64>,
    horizon: Option<f64>,
}

impl Claims {
    pub(super) fn new(
        columns: Dimension,
        predicted: Array2<f64>,
        happened: Array2<f64>,
        brier: Option<[f64; 2]>,
    ) -> Self {
        Self { columns, weights: vec![1.0; predicted.nrows()], predicted, happened, brier, horizon: None }
    }

    pub(super) fn censored(self, horizon: f64, weights: Vec<f64>) -> Self {
        Self { horizon: Some(horizon), weights, ..self }
    }

    pub(crate) fn describe(&self, report: &mut Report, validated: &Validated) {
        self.horizon.iter().for_each(|&horizon| report.add_numbers("horizon", [horizon]));
        if let Some([unit, worst]) = self.brier {
            let errors =
                (&self.predicted - &self.happened).pow2().sum_axis(Axis(1)) * aview1(&self.weights) * unit;
            report.add_array(
                "brier",
                &[Dimension::statistic()],
                mean_error(&errors, validated).map(|end| worst * end),
            );
        }
        let bins = (validated.groups.len() / GROUPS_PER_BIN).clamp(BINS[0], BINS[1]);
        let shape = [
            self.columns.clone(),
            Dimension::new("bin", bins, None),
            Dimension::labelled("calibration", ["predicted", "observed", "lower", "upper", "bags"]),
        ];
        let mut group_of = vec![0; self.weights.len()];
        validated
            .groups
            .iter()
            .zip(0..)
            .for_each(|(bags, group)| bags.iter().for_each(|&bag| group_of[bag] = group));
        let curve = |column: usize| {
            let values = self.predicted.column(column).to_vec();
            let (mut members, mut done) = (vec![Vec::new(); bins], 0);
            // Bags with the same prediction share a bin, which may leave another one empty.
            for ties in order_by(&values).chunk_by(|&a, &b| values[a] == values[b]) {
                members[(2 * done + ties.len()) * bins / (2 * values.len())].extend_from_slice(ties);
                done += ties.len();
            }
            members
                .into_iter()
                .flat_map(|bags| self.bin(column, bags, &group_of, validated))
                .collect::<Vec<f64>>()
        };
        report.add_array("calibration", &shape, (0..self.columns.len).flat_map(curve));
    }

    /// The mean prediction of some bags, the mean of what happened with the ends of its interval, and their number.
    fn bin(
        &self,
        column: usize,
        mut bags: Vec<usize>,
        group_of: &[usize],
        validated: &Validated,
    ) -> [f64; 5] {
        bags.sort_by_key(|&bag| group_of[bag]);
        let sum = |bags: &[usize], value: &dyn Fn(usize) -> f64| -> f64 {
            bags.iter().map(|&bag| self.weights[bag] * value(bag)).sum()
        };
        let (total, count) = (sum(&bags, &|_| 1.0), bags.len() as f64);
        let observed = sum(&bags, &|bag| self.happened[(bag, column)]) / total;
        let groups = || bags.chunk_by(|&a, &b| group_of[a] == group_of[b]);
        let squares =
            |value: &dyn Fn(usize) -> f64| groups().map(|own| (sum(own, value) / total).powi(2)).sum::<f64>();
        let [_, lower, upper] = if self.brier.is_some() {
            // Wilson's interval, for as many trials as the groups are worth.
            let per_trial = squares(&|_| 1.0);
            validated.score_interval(observed, |share| share * (1.0 - share) * per_trial)
        } else {
            let freedom = groups().count() as f64 - 1.0;
            let variance =
                squares(&|bag| self.happened[(bag, column)] - observed) * (freedom + 1.0) / freedom;
            let margin = student_quantile(0.5 + 0.5 * validated.level, freedom) * variance.sqrt();
            [observed, observed - margin, observed + margin]
        };
        [
            bags.iter().map(|&bag| self.predicted[(bag, column)]).sum::<f64>() / count,
            observed,
            lower,
            upper,
            count,
        ]
    }
}

/// The mean of errors from 0 to about 1, with a score interval: they are taken to keep their size as they grow rarer.
fn mean_error(errors: &Array1<f64>, validated: &Validated) -> [f64; 3] {
    let count = validated.groups.len() as f64;
    let of_group =
        |bags: &Vec<usize>| bags.iter().map(|&bag| errors[bag]).sum::<f64>() * count / errors.len() as f64;
    let errors: Array1<f64> = validated.groups.iter().map(of_group).collect();
    // One imagined error of a half keeps a few bags that were all predicted well from giving certainty.
    let size = (errors.pow2().sum() + 0.25) / (errors.sum() + 0.5);
    let estimate = errors.sum() / count;
    let spread = (size - estimate).max(errors.var(1.0) / estimate.max(1e-150));
    validated.score_interval(estimate, |mean| mean * spread / count)
}
