//! The options of models, and of the calls that compare bags as a model does.

use super::Kind::{Choice, Flag, Kernel, Kernels, Names, Real, Reals, Table, Whole};
use super::{PRECISION, Spec, spec};

const TASK: Spec = spec(
    "task",
    Choice(&["auto", "classify", "regress", "ordinal", "multilabel", "survival"]),
    "auto",
    "`auto` classifies text, logical labels and numbers that are all 0 or 1, and regresses other numbers. Several columns of 0 and 1 are `multilabel`. Labels that were made as ordered classes or as survival times are `ordinal` or `survival`.",
);
const LEVEL: Spec =
    spec("level", Real(0.01, 0.9999), "0.9", "The share of cases that an interval should cover.");
pub(super) const SEED: Spec = spec(
    "seed",
    Whole(0.0, 9_007_199_254_740_991.0),
    "0",
    "Seeds all that is drawn: directions, mixtures, folds, permutations and samples.",
);

#[rustfmt::skip]
pub(super) const REPRESENT: &[Spec] = &[
    PRECISION,
    spec("method", Choice(&["kernel", "sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density", "hausdorff", "precomputed"]), "kernel",
         "The one way to compare bags, in place of the default views. With `precomputed`, each bag is one row of the caller's kernel matrix, with a column for each training bag."),
    spec("transform", Choice(&["auto", "rank", "standardise", "asinh", "none"]), "auto",
         "How features are scaled. `auto` is both `standardise` and `rank`, or is `none` if a bandwidth is given; \
          other methods standardise. \
          An encoder brings its own."),
    spec("cofactors", Table(1e-100, 1e100), "auto",
         "c in asinh(x/c), which is then standardised: one, or one for each feature. `auto` is the tenth percentile of a feature's sizes."),
    spec("kernel", Kernel, "gaussian", "The kernel between points, after the transform or encoder."),
    spec("bandwidth", Reals(1e-100, 1e100), "auto",
         "The values of σ for a kernel that lacks one. Their Grams are summed, with the weights that `select` gives. `auto` is 1, 1/2, 1/4 and 1/8 of the median distance."),
    spec("debiased", Flag, "1", "Keep bag size out of a model, and out of the distances of the map."),
    spec("landmarks", Whole(0.0, 2048.0), "auto",
         "Compare bags through this many landmark points, or by exact sums if 0. `auto` is up to 512 if the bags average 100 points or more, or have over 16,384 in all."),
    spec("landmark_bags", Whole(2.0, 10_000.0), "auto",
         "Ridge and the map work within the span of this many of the bags. `auto` is all of up to 2,000 bags. It stays 2,000 up to 4,000 bags, and falls to 1,000 at 16,000."),
];

#[rustfmt::skip]
pub(super) const FIT_MODEL: &[Spec] = &[
    TASK,
    spec("views", Names, "auto",
         "The ways to compare bags that the model blends: any of `kernel`, `quantiles`, `clusters`, `abundances`, `encoder` and the values of `method`. \
          `auto` is all of the first five that suit the bags, unless `method`, `transform`, `cofactors`, `kernel`, `bandwidth`, `outer` or `outer_bandwidth` chooses a kernel."),
    spec("learner", Choice(&["auto", "svm", "ridge", "smoother", "cox"]), "auto",
         "`auto` is Cox's model for survival times, the smoother for `density` and `hausdorff`, the SVM if `cost` is given, and else ridge."),
    spec("select", Flag, "1", "Weigh the transforms and bandwidths by how well each predicts held-out bags. With 0 they count equally."),
    spec("outer", Kernels, "auto", "The kernels between bags, of which the best is kept. `auto` is a blend of `linear` and `gaussian`."),
    spec("outer_bandwidth", Reals(1e-100, 1e100), "auto",
         "The values of σ to try for an outer kernel that lacks one. `auto` is 2, 1 and 1/2 of the median distance between bags."),
    spec("penalty", Reals(0.0, 1e100), "auto", "The penalties λ to try. Ridge solves with K + lλI for l bags, and Cox's model takes lλ/2 times the squared norm from its log partial likelihood."),
    spec("cost", Reals(1e-100, 1e100), "auto", "The SVM costs C to try."),
    spec("balance", Flag, "0", "Give every class the same total weight."),
    spec("class_weights", Table(1e-100, 1e100), "auto", "A weight for each of `weighted_classes`, or else for each class in their sorted order. `auto` is all 1."),
    spec("weighted_classes", Names, "none", "The classes that `class_weights` is for, in any order. Others have a weight of 1."),
    spec("operator", Choice(&["shared", "diagonal", "combined"]), "shared",
         "Whether the outputs of a regression share a kernel, each choose their own, or use Σ K_s a_s a_sᵀ."),
    spec("operator_matrix", Table(-1e50, 1e50), "none",
         "The rows a_s, one after another, each with a value for each output. `outer` gives one kernel K_s for all or for each."),
];

#[rustfmt::skip]
pub(super) const CROSS_VALIDATE: &[Spec] = &[
    spec("folds", Whole(2.0, 1e6), "5", "Folds in each round, or one for each group if there are fewer. They are stratified by class."),
    spec("repeats", Whole(1.0, 1000.0), "1", "Rounds, each with new folds."),
    spec("share", Flag, "0", "Fit the views once, to all bags, and use the encoder as it is. It is faster, but has seen the tested bags."),
    spec("permutations", Whole(0.0, 1e5), "0", "Shuffles of the labels for a p-value, on the first round's folds."),
    spec("baselines", Flag, "1", "Also validate simpler models on the same folds, and compare them with this one."),
    LEVEL,
];

#[rustfmt::skip]
pub(super) const PREDICT: &[Spec] = &[
    PRECISION,
    spec("type", Choice(&["response", "prob", "score", "interval", "novelty", "risk", "survival"]), "response",
         "Predicted values or the class; a probability or its logarithm, but for a constant, for each class; each output's value, lower end and \
          upper end; or how unlike the training bags it is, where 95% of those would score at most 1. \
          A survival model's `response` is its `risk`, the hazard relative to an average training bag; its `score` is the logarithm of that, and `survival` is the chance of outlasting each of `times`."),
    LEVEL,
    spec("times", Table(0.0, 1e100), "auto", "The times of a survival curve. `auto` is those at which training bags had events."),
];

#[rustfmt::skip]
pub(super) const ASSESS: &[Spec] = &[
    PRECISION,
    LEVEL,
    spec("horizon", Real(0.0, 1e100), "auto",
         "The time by which a survival model's Brier score and calibration count events. `auto` is the median time of the assessed bags' events."),
];

pub(super) const FITTED: &[Spec] =
    &[spec("held_out", Flag, "0", "Predict each training bag by a fit that left it out.")];

#[rustfmt::skip]
pub(super) const IMPORTANCE: &[Spec] = &[
    PRECISION,
    spec("sample_bags", Whole(2.0, 1e9), "32", "The most bags to use."),
    spec("sample_points", Whole(1.0, 1e9), "500", "The most points to use from each."),
    LEVEL,
    SEED,
];

#[rustfmt::skip]
pub(super) const FIND_POPULATIONS: &[Spec] = &[
    TASK,
    spec("alpha", Real(1e-6, 1.0), "0.05", "The highest adjusted p-value that is reported. It is the chance of any finding in noise."),
    spec("level", Real(0.01, 0.9999), "0.95", "The chance that the intervals of all effects cover together."),
    spec("populations", Whole(1.0, 1e4), "auto", "The most populations to report. `auto` is 10 gates, or any number of items."),
    spec("permutations", Whole(1.0, 1e7), "999", "Shuffles of the labels. They stop after 99 if nothing is near significance."),
    spec("types_by_bag", Flag, "0",
         "The cell types run bag after bag, and not in the rows that the points came in. A subset that has reordered those rows takes them only so."),
    SEED,
];

pub(super) const OUTLIERS: &[Spec] =
    &[spec("alpha", Real(1e-9, 0.5), "0.05", "The chance of any flag in a cohort that has no bad bag.")];

#[rustfmt::skip]
pub(super) const MAP: &[Spec] = &[
    spec("dimensions", Whole(1.0, 1000.0), "2", "Axes of the map."),
    spec("distances", Flag, "0", "Also report the distances between the bags."),
];

pub(super) const TEST_GROUPS: &[Spec] = &[TASK];

pub(super) const TEST_BAGS: &[Spec] =
    &[spec("permutations", Whole(1.0, 1e7), "999", "Shuffles of the labels.")];
