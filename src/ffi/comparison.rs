use std::mem::MaybeUninit;

use super::guard::{create, dk_status, required};
use super::options::or_defaults;
use super::report::dk_report;
use crate::{Bags, Context, Kernel, Options};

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
        let (context, inner, outer) =
            (required(context, "context")?, required(inner, "inner")?, required(outer, "outer")?);
        Ok(context.diagnostics(inner, outer, required(bags, "bags")?, or_defaults(options))?.into())
    })
}
