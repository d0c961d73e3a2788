//! Measures of held-out predictions, with intervals.
//!
//! A measure is taken over all tested bags of a round, and averaged over the rounds. Its interval counts each
//! group once, however many bags or rounds there are, since repeating a split brings no new patients.

use ndarray::Array2;

use crate::learner::calibration::likeliest;
use crate::model::problem::Problem;
use crate::model::target::Target;
use crate::runtime::statistics::{bisect, normal_quantile, student_quantile};
use crate::runtime::{Dimension, Report};

pub(super) const NAMES: [&str; 4] = ["accuracy", "balanced_accuracy", "auc", "rmse"];
pub(super) const BASELINE_NAMES: [&str; 4] =
    ["baseline_accuracy", "baseline_balanced_accuracy", "baseline_auc", "baseline_rmse"];

/// What each textbook variance is multiplied by. Held-out errors are correlated, since each bag also trains the folds
/// that test the others, and those folds' models differ from the final one. These factors come from simulations.
mod inflation {
    pub(super) const ACCURACY: f64 = 1.5;

    /// Ranking the predictions of different folds together adds noise, and a little pessimism.
    pub(super) fn auc(groups: f64) -> f64 {
        1.4 * instability(groups)
    }

    pub(super) fn rmse(groups: f64) -> f64 {
        1.2 * instability(groups)
    }

    /// The fewer the groups, the more the folds' searches disagree.
    fn instability(groups: f64) -> f64 {
        1.0 + 20.0 / groups
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values
        .filter(|value| !value.is_nan())
        .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn tested(predictions: &Array2<f64>) -> impl Iterator<Item = usize> {
    (0..predictions.nrows()).filter(|&bag| !predictions[(bag, 0)].is_nan())
}

/// The share of the tested bags among those that `counts` whose class is predicted.
fn accuracy(observed: &[usize], predictions: &Array2<f64>, counts: impl Fn(usize) -> bool) -> f64 {
    mean(
        tested(predictions)
            .filter(|&bag| counts(observed[bag]))
            .map(|bag| f64::from(likeliest(predictions.row(bag)) == observed[bag])),
    )
}

/// The mean over the classes of each one's AUC against the rest.
fn auc(observed: &[usize], predictions: &Array2<f64>) -> f64 {
    mean((0..predictions.ncols()).map(|class| {
        let mut ranked: Vec<(f64, bool)> =
            tested(predictions).map(|bag| (predictions[(bag, class)], observed[bag] == class)).collect();
        ranked.sort_by(|first, second| first.0.total_cmp(&second.0));
        let (mut wins, mut inside, mut outside) = (0.0, 0.0, 0.0);
        for ties in ranked.chunk_by(|first, second| first.0 == second.0) {
            let members = ties.iter().filter(|(_, member)| *member).count() as f64;
            let others = ties.len() as f64 - members;
            (wins, inside, outside) =
                (wins + members * (outside + 0.5 * others), inside + members, outside + others);
        }
        wins / (inside * outside)
    }))
}

/// What the permutation test compares: the AUC, or minus the squared error as a share of the variance.
pub(super) fn merit(problem: &Problem, predictions: &Array2<f64>) -> f64 {
    match &problem.target {
        Target::Classes { observed, .. } => auc(observed, predictions),
        Target::Values { observed, .. } => -mean((0..observed.ncols()).map(|output| {
            mean((&predictions.column(output) - &observed.column(output)).pow2().into_iter())
                / observed.column(output).var(0.0)
        })),
    }
}

/// The estimate, and the least and most values in [0, 1] that are within `score` of their own standard errors of it.
fn score_interval(estimate: f64, score: f64, variance: impl Fn(f64) -> f64) -> [f64; 3] {
    let reach = |value: f64| score * variance(value).sqrt();
    [
        estimate,
        bisect(0.0, estimate, |value| value + reach(value) - estimate),
        bisect(estimate, 1.0, |value| value - reach(value) - estimate),
    ]
}

/// Adds each measure as its estimate and the two ends of its interval; RMSE has those three for each output.
pub(super) fn describe(
    report: &mut Report,
    names: [&'static str; 4],
    problem: &Problem,
    rounds: &[Array2<f64>],
    level: f64,
) {
    let was_tested = |bag: usize| rounds.iter().any(|round| !round[(bag, 0)].is_nan());
    let groups_with = |counts: &dyn Fn(usize) -> bool| {
        problem.groups.iter().filter(|group| group.iter().any(|&bag| was_tested(bag) && counts(bag))).count()
            as f64
    };
    let groups = groups_with(&|_| true);
    let score = normal_quantile(0.5 + 0.5 * level);
    match &problem.target {
        Target::Classes { names: classes, observed, .. } => {
            let sizes: Vec<f64> = (0..classes.len())
                .map(|class| groups_with(&|bag| observed[bag] == class))
                .filter(|&size| size > 0.0)
                .collect();
            let over_rounds = |measure: &dyn Fn(&Array2<f64>) -> f64| mean(rounds.iter().map(measure));
            let per_example = |share: f64| inflation::ACCURACY * share * (1.0 - share);
            let plain = over_rounds(&|round| accuracy(observed, round, |_| true));
            report.add_array(
                names[0],
                &[Dimension::statistic()],
                score_interval(plain, score, |share| per_example(share) / groups),
            );

            let balanced = over_rounds(&|round| {
                mean((0..classes.len()).map(|class| accuracy(observed, round, |own| own == class)))
            });
            let per_group = mean(sizes.iter().map(|size| size.recip())) / sizes.len() as f64;
            report.add_array(
                names[1],
                &[Dimension::statistic()],
                score_interval(balanced, score, |share| per_example(share) * per_group),
            );

            // Hanley and McNeil's variance, made symmetric in the two sides as Newcombe does.
            let variance = |area: f64| {
                let shape =
                    1.0 + (0.5 * groups - 1.0).max(0.0) * ((1.0 - area) / (2.0 - area) + area / (1.0 + area));
                let each = mean(
                    sizes.iter().map(|size| area * (1.0 - area) * shape / (size * (groups - size).max(1.0))),
                );
                inflation::auc(groups) * each / (sizes.len() as f64 - 1.0).max(1.0)
            };
            report.add_array(
                names[2],
                &[Dimension::statistic()],
                score_interval(over_rounds(&|round| auc(observed, round)), score, variance),
            );
        }
        Target::Values { observed, names: outputs } => {
            let interval = |output: usize| {
                let squared = |bag: usize| {
                    mean(rounds.iter().map(|round| (round[(bag, output)] - observed[(bag, output)]).powi(2)))
                };
                let overall = mean((0..problem.len()).map(squared));
                let by_group = problem.groups.iter().map(|group| mean(group.iter().map(|&bag| squared(bag))));
                // Few errors understate their own spread, so it counts as at least that of normal ones.
                let relative_variance = mean(by_group.map(|group| (group / overall - 1.0).powi(2))).max(2.0);
                let stretch = (0.5
                    * student_quantile(0.5 + 0.5 * level, (groups - 1.0).max(1.0))
                    * (inflation::rmse(groups) * relative_variance / groups).sqrt())
                .exp();
                [1.0, stretch.recip(), stretch].map(|factor| factor * overall.sqrt())
            };
            let shape =
                [Dimension::new("output", observed.ncols(), outputs.as_deref()), Dimension::statistic()];
            report.add_array(names[3], &shape, (0..observed.ncols()).flat_map(interval));
        }
    }
}
