use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::gram::gram_shape;
use super::guard::{create, dk_status, guard, required};
use super::matrix::{Output, dk_matrix_mut};
use super::options::or_defaults;
use super::pointers::text;
use super::report::dk_report;
use crate::{Bags, Comparison, Context, Kernel, Options};

/// Reports how distinct the bags are, with `inner` between points and `outer` between bags: the falling
/// "spectrum" of K / tr K; its Renyi "entropy" of each of the "orders", and its "von_neumann_entropy"; the
/// distributional "variance", which is "mean_squared_norm" less "mixture_squared_norm"; and the "bag_variances"
/// in feature space. A bandwidth that `outer` lacks is the median distance between the bags, and "outer" has the
/// kernel that was used. Takes the options of `diagnostics`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_diagnostics(
    context: Option<&Context>,
    inner: Option<&Kernel>,
    outer: Option<&Kernel>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        let context = required(context, "context")?;
        let inner = required(inner, "inner")?;
        let outer = required(outer, "outer")?;
        Ok(context.diagnostics(inner, outer, required(bags, "bags")?, or_defaults(options))?.into())
    })
}

/// Fits a distance between bags. `method` is "sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density" or
/// "hausdorff". What it chooses (directions, a mixture, a width) is kept, so that all its distances agree.
/// Takes the options of `fit_comparison`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_fit_comparison(
    context: Option<&Context>,
    bags: Option<&Bags>,
    method: *const c_char,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Comparison>>,
) -> dk_status {
    create(out, || {
        let context = required(context, "context")?;
        let bags = required(bags, "bags")?;
        // SAFETY: the header's rule for pointers.
        context.fit_comparison(bags, unsafe { text(method, "method") }?, or_defaults(options))
    })
}

/// The distances between the bags of `a` (rows) and of `b` (columns). NULL for `b` means `a`, and halves the work.
/// Named features are matched to those that the comparison was fitted on. Takes the options of `compare`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_compare(
    context: Option<&Context>,
    comparison: Option<&Comparison>,
    a: Option<&Bags>,
    b: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
) -> dk_status {
    guard(|| {
        let context = required(context, "context")?;
        let comparison = required(comparison, "comparison")?;
        let a = required(a, "a")?;
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, gram_shape(a, b), "out") }?;
        context.compare(comparison, a, b, or_defaults(options)).map(|distances| out.write(distances.view()))
    })
}

/// Reports a comparison's "method", "dim" and any "features", and what it chose: "directions" and
/// "direction_vectors"; "components", "component_weights", "component_means" and "component_deviations"; or "width".
#[unsafe(no_mangle)]
pub extern "C" fn dk_comparison_describe(
    comparison: Option<&Comparison>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(comparison, "comparison")?.describe().into()))
}

/// Frees a comparison.
#[unsafe(no_mangle)]
pub extern "C" fn dk_comparison_free(comparison: Option<Box<Comparison>>) {
    drop(comparison);
}
