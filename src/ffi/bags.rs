use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, guard, required};
use super::matrix::{Output, dk_matrix, dk_matrix_mut, input};
use super::options::or_defaults;
use super::pointers::{array, optional_array, positions, text, texts};
use super::report::dk_report;
use crate::runtime::Result;
use crate::{Bags, Context, Grouping, Options};

/// Sound under the header's rule for pointers.
unsafe fn build(
    context: Option<&Context>,
    points: Option<&dk_matrix>,
    grouping: Grouping,
    weights: *const f64,
    options: Option<&Options>,
) -> Result<Bags> {
    // SAFETY: passed on from the caller.
    unsafe {
        let points = input(points, "points")?;
        let weights = optional_array(weights, points.shape().0, "weights")?;
        required(context, "context")?.bags(points, grouping, weights, or_defaults(options))
    }
}

/// Copies points, one in each row, into bags. Bag i is the rows from `offsets[i]` up to `offsets[i + 1]`, so
/// `offsets` has `n_bags + 1` entries. `weights` is NULL or has one for each row; each bag's are scaled to
/// sum to 1. Takes the options of `bags`, such as "feature_names".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_new(
    context: Option<&Context>,
    points: Option<&dk_matrix>,
    offsets: *const u64,
    n_bags: usize,
    weights: *const f64,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe {
        let offsets = positions(offsets, n_bags.saturating_add(1), "offsets")?;
        build(context, points, Grouping::Offsets(&offsets), weights, options)
    })
}

/// Like `dk_bags_new`, with a bag id for each row. Rows may be interleaved. Bags come in order of first
/// appearance and are named by their ids, so their labels need ids too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_from_text_ids(
    context: Option<&Context>,
    points: Option<&dk_matrix>,
    ids: *const *const c_char,
    weights: *const f64,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe {
        let ids = texts(ids, required(points, "points")?.rows, "ids")?;
        build(context, points, Grouping::TextIds(&ids), weights, options)
    })
}

/// Like `dk_bags_from_text_ids`, with numbers as ids. The bags' names are those numbers in decimal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_from_number_ids(
    context: Option<&Context>,
    points: Option<&dk_matrix>,
    ids: *const f64,
    weights: *const f64,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe {
        let ids = array(ids, required(points, "points")?.rows, "ids")?;
        build(context, points, Grouping::NumberIds(ids), weights, options)
    })
}

/// Like `dk_bags_new`, with one matrix for each bag, all of one dtype. `weights` runs through their rows in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_from_matrices(
    context: Option<&Context>,
    matrices: *const dk_matrix,
    n_bags: usize,
    weights: *const f64,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe {
        let matrices = array(matrices, n_bags, "matrices")?;
        let rows = matrices.iter().map(|matrix| matrix.rows).fold(0, usize::saturating_add);
        let matrices =
            matrices.iter().map(|matrix| input(Some(matrix), "matrices[i]")).collect::<Result<Vec<_>>>()?;
        let weights = optional_array(weights, rows, "weights")?;
        required(context, "context")?.bags_from_matrices(&matrices, weights, or_defaults(options))
    })
}

/// Joins `n` panels, such as the tubes of each patient, into bags that models, tests and the map take as one. Each panel
/// is bags of points or of counts with features of its own, and has one of `names`. Bags are matched by name, or by
/// position if no panel names them, and come in the order of the first panel. The result shares the panels' points, and
/// may outlive them. Takes the options of `panels`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_from_panels(
    context: Option<&Context>,
    panels: *const Option<&Bags>,
    names: *const *const c_char,
    n: usize,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    create(out, || {
        // SAFETY: the header's rule for pointers.
        let (panels, names) = unsafe { (array(panels, n, "panels")?, texts(names, n, "names")?) };
        let named =
            names.into_iter().zip(panels).map(|(name, &bags)| Ok((name, required(bags, "panels[i]")?)));
        required(context, "context")?
            .bags_from_panels(&named.collect::<Result<Vec<_>>>()?, or_defaults(options))
    })
}

/// One panel of bags from `dk_bags_from_panels`, for a call that takes just one, such as `dk_gram` or `dk_explain`.
/// It shares their points and covariates, and may outlive them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_panel(
    bags: Option<&Bags>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || required(bags, "bags")?.panel(unsafe { text(name, "name") }?))
}

/// The bags at `n` zero-based positions, which may repeat. They share the points, and may outlive `bags`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_subset(
    context: Option<&Context>,
    bags: Option<&Bags>,
    positions: *const usize,
    n: usize,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    create(out, || {
        // SAFETY: the header's rule for pointers.
        let positions = unsafe { array(positions, n, "positions") }?;
        required(context, "context")?.subset(required(bags, "bags")?, positions)
    })
}

/// The number of bags; 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bags_count(bags: Option<&Bags>) -> usize {
    bags.map_or(0, Bags::len)
}

/// The number of points in all bags together; 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bags_point_count(bags: Option<&Bags>) -> usize {
    bags.map_or(0, Bags::point_count)
}

/// The number of features; 0 for NULL, for count bags without item coordinates, and for bags with panels.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bags_dim(bags: Option<&Bags>) -> usize {
    bags.map_or(0, Bags::dim)
}

/// Reports the bags' sizes, names and features; for count bags also "items", "item_kernel" and "item_names".
#[unsafe(no_mangle)]
pub extern "C" fn dk_bags_describe(
    bags: Option<&Bags>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(bags, "bags")?.describe().into()))
}

/// Copies the points to `out`, points x features: in the rows that they came in, or bag after bag for a subset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_points(bags: Option<&Bags>, out: Option<&dk_matrix_mut>) -> dk_status {
    guard(|| {
        let bags = required(bags, "bags")?;
        bags.require_one_panel("a copy of the points")?;
        // SAFETY: the header's rule for pointers.
        unsafe { Output::new(out, points_shape(bags), "out") }?.write(bags.to_points()?.view());
        Ok(())
    })
}

pub(super) fn points_shape(bags: &Bags) -> (usize, usize) {
    (bags.point_count(), bags.dim())
}

/// Frees bags.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bags_free(bags: Option<Box<Bags>>) {
    drop(bags);
}
