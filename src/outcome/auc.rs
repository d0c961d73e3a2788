//! The area under the ROC curve of held-out predictions: the mean over the classes of each one's against the rest.
//!
//! Folds train on different shares of the classes, so their probabilities are not on one scale, and ranking them
//! together would understate the area. Bags are compared within their fold, or else by their ranks in training.

use ndarray::{Array1, ArrayView1};

use super::measure::{Forecast, Measure, Validated, average, mean_over};
use crate::runtime::statistics::{mean, sorted};

/// The chance that a member among `bags` has a higher value than another of them, and each bag's influence on that.
fn area(bags: &[usize], values: ArrayView1<f64>, is_member: impl Fn(usize) -> bool) -> (f64, Array1<f64>) {
    let (members, others): (Vec<usize>, Vec<usize>) = bags.iter().partition(|&&bag| is_member(bag));
    let placements = |own: &[usize], rivals: &[usize]| {
        let rivals = sorted(rivals.iter().map(|&bag| values[bag]));
        mean_over(own.iter().copied(), values.len(), |bag| {
            let beaten = rivals.partition_point(|&rival| rival < values[bag])
                + rivals.partition_point(|&rival| rival <= values[bag]);
            0.5 * beaten as f64 / rivals.len() as f64
        })
    };
    let (estimate, influences) = placements(&members, &others);
    (estimate, influences - placements(&others, &members).1)
}

/// Over all tested bags together.
pub(super) fn pooled(observed: &[usize], forecast: &Forecast) -> f64 {
    let tested: Vec<usize> = forecast.tested().collect();
    let columns = forecast.ranks.columns().into_iter().zip(0..);
    mean(columns.map(|(ranks, class)| area(&tested, ranks, |bag| observed[bag] == class).0))
}

/// `sizes` are the numbers of tested groups with each class that has any.
pub(super) fn measure(observed: &[usize], sizes: &[f64], validated: &Validated) -> Measure {
    let count = observed.len();
    let (estimate, influences) = validated.over_rounds(|round| {
        let (Forecast { values, ranks }, folds) = (&validated.forecasts[round], &validated.rounds[round]);
        let of_class = |class: usize| {
            let is_member = |bag: usize| observed[bag] == class;
            if folds
                .iter()
                .all(|fold| fold.iter().any(|&bag| is_member(bag)) && !fold.iter().all(|&bag| is_member(bag)))
            {
                average(folds.iter().map(|fold| area(fold, values.column(class), is_member)), count)
            } else {
                area(&folds.concat(), ranks.column(class), is_member)
            }
        };
        average((0..values.ncols()).map(of_class), count)
    });
    // Hanley and McNeil's variance, made symmetric in the two sides as Newcombe does, for a mean over the folds.
    let (groups, folds) = (validated.groups_with(|_| true), validated.rounds[0].len() as f64);
    let variance = |area: f64| {
        let each = sizes.iter().map(|&size| {
            let parts = if size.min(groups - size) >= folds { folds } else { 1.0 };
            let shape =
                parts + (0.5 * groups - parts).max(0.0) * ((1.0 - area) / (2.0 - area) + area / (1.0 + area));
            area * (1.0 - area) * shape / (size * (groups - size).max(1.0))
        });
        mean(each) / (sizes.len() as f64 - 1.0).max(1.0)
    };
    let interval = validated.score_interval(estimate, variance);
    Measure::single(["auc", "baseline_auc"], interval, influences, groups.recip())
}
