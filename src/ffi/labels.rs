use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, guard, required};
use super::matrix::{dk_matrix, input};
use super::pointers::{array, texts};
use crate::Labels;
use crate::runtime::Result;

fn update(labels: Option<&mut Labels>, change: impl FnOnce(Labels) -> Result<Labels>) -> dk_status {
    guard(|| {
        let labels = required(labels, "labels")?;
        *labels = change(labels.clone())?;
        Ok(())
    })
}

/// Numeric labels: a row for each bag and a column for each output. Several columns of 0 and 1 are yes/no labels.
/// NaN is a missing value; a bag whose label is missing is left out, with a warning.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_labels_numbers(
    values: Option<&dk_matrix>,
    out: Option<&mut MaybeUninit<*mut Labels>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Ok(Labels::matrix(unsafe { input(values, "values") }?.to_f64("the labels")?.view())))
}

/// Survival times with right censoring: a row for each bag, with its time, and 1 if its event was seen at that time
/// or 0 if it was censored. NaN is a missing value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_labels_survival(
    values: Option<&dk_matrix>,
    out: Option<&mut MaybeUninit<*mut Labels>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Ok(Labels::survival(unsafe { input(values, "values") }?.to_f64("the labels")?.view())))
}

/// `n` class names. NULL or empty text is a missing value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_labels_texts(
    values: *const *const c_char,
    n: usize,
    out: Option<&mut MaybeUninit<*mut Labels>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Ok(Labels::texts(unsafe { texts(values, n, "values") }?)))
}

/// `n` logical labels: 0 is the class "false", above 0 is "true", and below 0 is a missing value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_labels_flags(
    values: *const i32,
    n: usize,
    out: Option<&mut MaybeUninit<*mut Labels>>,
) -> dk_status {
    create(out, || {
        // SAFETY: the header's rule for pointers.
        let flags = unsafe { array(values, n, "values") }?;
        Ok(Labels::flags(flags.iter().map(|&flag| (flag >= 0).then_some(flag > 0))))
    })
}

/// Gives each of the `n` labels its bag's id. They are then joined to named bags by id, so they may be in
/// any order, repeat, and cover other bags too. Ids that spell the same number match. Bags without names are
/// then an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_labels_set_ids(
    labels: Option<&mut Labels>,
    ids: *const *const c_char,
    n: usize,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    update(labels, |labels| labels.with_ids(unsafe { texts(ids, n, "ids") }?))
}

/// Says that the classes have an order: that of the `n` `classes`, from the lowest. Some may be those of no bag.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_labels_set_order(
    labels: Option<&mut Labels>,
    classes: *const *const c_char,
    n: usize,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    update(labels, |labels| labels.with_order(unsafe { texts(classes, n, "classes") }?))
}

/// Names the `n` columns of numeric labels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_labels_set_output_names(
    labels: Option<&mut Labels>,
    names: *const *const c_char,
    n: usize,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    update(labels, |labels| labels.with_output_names(unsafe { texts(names, n, "names") }?))
}

/// Gives each bag a group, such as its patient. No split inside a fit separates a group. `groups` is another
/// handle, which is copied, and is matched to the bags as labels are.
#[unsafe(no_mangle)]
pub extern "C" fn dk_labels_set_groups(labels: Option<&mut Labels>, groups: Option<&Labels>) -> dk_status {
    update(labels, |labels| labels.with_groups(required(groups, "groups")?.clone()))
}

/// Gives each bag a weight above 0 in the loss. `weights` holds numbers, and is copied and matched like `groups`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_labels_set_weights(labels: Option<&mut Labels>, weights: Option<&Labels>) -> dk_status {
    update(labels, |labels| labels.with_weights(required(weights, "weights")?.clone()))
}

/// Gives the fold that tests each bag in `dk_cross_validate`: texts, or numbers with a column for each round.
/// Flags give one split, which tests the bags that are true. `folds` is copied and matched like `groups`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_labels_set_folds(labels: Option<&mut Labels>, folds: Option<&Labels>) -> dk_status {
    update(labels, |labels| Ok(labels.with_folds(required(folds, "folds")?.clone())))
}

/// Frees labels.
#[unsafe(no_mangle)]
pub extern "C" fn dk_labels_free(labels: Option<Box<Labels>>) {
    drop(labels);
}
