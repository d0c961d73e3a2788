use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, guard, required};
use super::matrix::{Output, dk_matrix_mut};
use super::options::or_defaults;
use super::pointers::text;
use super::report::dk_report;
use crate::{Bags, Context, Encoder, Labels, Model, Options};

/// The same bags with one more covariate, such as age, which models fitted to them will use. `values` holds one
/// number, text or flag for each bag, and is matched to the bags as labels are. The points are shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_with_covariate(
    context: Option<&Context>,
    bags: Option<&Bags>,
    name: *const c_char,
    values: Option<&Labels>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    create(out, || {
        // SAFETY: the header's rule for pointers.
        let name = unsafe { text(name, "name") }?;
        required(context, "context")?.with_covariate(
            required(bags, "bags")?,
            name,
            required(values, "values")?,
        )
    })
}

/// Like `dk_bags_with_covariate`, for a confounder such as the batch. Tests, the map and populations remove its
/// effect, and a model that is fitted to these bags is kept from relying on it. New bags need not have it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_with_confounder(
    context: Option<&Context>,
    bags: Option<&Bags>,
    name: *const c_char,
    values: Option<&Labels>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    create(out, || {
        // SAFETY: the header's rule for pointers.
        let name = unsafe { text(name, "name") }?;
        required(context, "context")?.with_confounder(
            required(bags, "bags")?,
            name,
            required(values, "values")?,
        )
    })
}

/// Scores a model on a cohort that it was not fitted to. Takes the options of `assess`. The report has the measures
/// of a cross-validation and the "brier" score, each with its interval, the "calibration" curve and the "predictions".
#[unsafe(no_mangle)]
pub extern "C" fn dk_assess(
    context: Option<&Context>,
    model: Option<&Model>,
    bags: Option<&Bags>,
    labels: Option<&Labels>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        let model = required(model, "model")?;
        let bags = required(bags, "bags")?;
        let labels = required(labels, "labels")?;
        Ok(required(context, "context")?.assess(model, bags, labels, or_defaults(options))?.into())
    })
}

/// Estimates how well `dk_fit_model` with these arguments would predict new bags. Everything is fitted afresh in
/// each fold, `encoder` too, which may be NULL. Takes the options of `cross_validate`. The report has each measure
/// with its interval, the same for simpler models, the paired differences from those, and the held-out predictions;
/// `docs/c-abi.md` lists its entries.
#[unsafe(no_mangle)]
pub extern "C" fn dk_cross_validate(
    context: Option<&Context>,
    bags: Option<&Bags>,
    labels: Option<&Labels>,
    encoder: Option<&Encoder>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        let bags = required(bags, "bags")?;
        let labels = required(labels, "labels")?;
        Ok(required(context, "context")?.cross_validate(bags, labels, encoder, or_defaults(options))?.into())
    })
}

/// A score for each point, from the linear model of the points that best follows the model's scores. The weighted
/// mean over a bag is the bag's own score, at average covariates.
/// `out` has the rows of `dk_bags_points` or `dk_bags_entries`, and a column for each class or output.
/// Takes the options of `explain`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_explain(
    context: Option<&Context>,
    model: Option<&Model>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
) -> dk_status {
    guard(|| {
        let model = required(model, "model")?;
        let bags = required(bags, "bags")?;
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, (bags.point_count(), model.score_width()), "out") }?;
        out.write(required(context, "context")?.explain(model, bags, or_defaults(options))?.view());
        Ok(())
    })
}

/// How much of the spread of the model's scores for `bags` is lost when each feature is shuffled among the points.
/// Takes the options of `feature_importance`.
/// The report has "importance" by "features", and "covariate_importance" by "covariates". The entries
/// that add "_interval" to those names have the estimate and the ends of its interval.
/// If the model sees items, through a table or without coordinates, the features are the items of `bags`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_feature_importance(
    context: Option<&Context>,
    model: Option<&Model>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        let model = required(model, "model")?;
        let bags = required(bags, "bags")?;
        Ok(required(context, "context")?.feature_importance(model, bags, or_defaults(options))?.into())
    })
}

/// Kernel PCA of the bags. `encoder` may be NULL. Takes the options of `map_bags`. The report has "coordinates",
/// bags x dimensions by row, the share of variance that each axis "explained", and on request "distances".
#[unsafe(no_mangle)]
pub extern "C" fn dk_map_bags(
    context: Option<&Context>,
    bags: Option<&Bags>,
    encoder: Option<&Encoder>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        Ok(required(context, "context")?
            .map_bags(required(bags, "bags")?, encoder, or_defaults(options))?
            .into())
    })
}

/// A permutation test that the two bags of `pair` come from one distribution. `encoder` may be NULL.
/// Takes the options of `test_bags`. The report has the "statistic", which is HSIC over its sampling noise, its
/// "null" values, the "p_value" and the number of "distinct_shuffles".
#[unsafe(no_mangle)]
pub extern "C" fn dk_test_bags(
    context: Option<&Context>,
    pair: Option<&Bags>,
    encoder: Option<&Encoder>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        Ok(required(context, "context")?
            .test_bags(required(pair, "pair")?, encoder, or_defaults(options))?
            .into())
    })
}

/// Like `dk_test_bags`, for the null that the bags' distributions have nothing to do with their labels, once
/// the bags' covariates are allowed for. The report names those "covariates", confounders included, and
/// has the effect size of each of the "terms". Takes the options of `test_groups`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_test_groups(
    context: Option<&Context>,
    bags: Option<&Bags>,
    labels: Option<&Labels>,
    encoder: Option<&Encoder>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        let bags = required(bags, "bags")?;
        let labels = required(labels, "labels")?;
        Ok(required(context, "context")?.test_groups(bags, labels, encoder, or_defaults(options))?.into())
    })
}
