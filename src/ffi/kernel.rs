use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, required};
use super::options::or_defaults;
use super::pointers::{array, optional_array, text};
use super::report::dk_report;
use crate::{Bags, Context, Kernel, Options, Result};

/// The kernel exp(-r^2 / (2 bandwidth^2)) at distance r. The bandwidth is from 1e-100 to 1e100.
#[unsafe(no_mangle)]
pub extern "C" fn dk_kernel_gaussian(
    bandwidth: f64,
    out: Option<&mut MaybeUninit<*mut Kernel>>,
) -> dk_status {
    create(out, || Kernel::gaussian(bandwidth))
}

/// A kernel from text such as "matern52(bandwidth=2)", "gaussian(bandwidth=1 2 4)" with a bandwidth for each
/// feature, or "0.5*cauchy(1) + linear". `docs/kernels.md` lists the families. A kernel whose bandwidth is
/// left out is for `dk_fit_kernel` and `dk_fit_model`, which choose one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_kernel_parse(
    notation: *const c_char,
    out: Option<&mut MaybeUninit<*mut Kernel>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe { text(notation, "notation") }?.parse())
}

/// The sum of `n` kernels, times `weights`. A weight is 0, which leaves its kernel out, or from 1e-100 to 1e100, and
/// at least one is above 0. NULL weights are all 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_kernel_sum(
    kernels: *const Option<&Kernel>,
    weights: *const f64,
    n: usize,
    out: Option<&mut MaybeUninit<*mut Kernel>>,
) -> dk_status {
    create(out, || {
        // SAFETY: the header's rule for pointers.
        let (kernels, weights) =
            unsafe { (array(kernels, n, "kernels")?, optional_array(weights, n, "weights")?) };
        let term = |index: usize| {
            Ok((weights.map_or(1.0, |weights| weights[index]), required(kernels[index], "kernels[i]")?))
        };
        Kernel::sum((0..n).map(term).collect::<Result<Vec<_>>>()?)
    })
}

/// The option "kernel", Gaussian by default, with any bandwidth that it lacks set to half the median distance
/// between the distinct points of `bags`. Fit it to the training bags, and use the same one for new bags.
#[unsafe(no_mangle)]
pub extern "C" fn dk_fit_kernel(
    context: Option<&Context>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Kernel>>,
) -> dk_status {
    create(out, || required(context, "context")?.fit_kernel(required(bags, "bags")?, or_defaults(options)))
}

/// Reports the "kernel" as text, which `dk_kernel_parse` reads back exactly and options take, and its terms.
#[unsafe(no_mangle)]
pub extern "C" fn dk_kernel_describe(
    kernel: Option<&Kernel>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(kernel, "kernel")?.describe().into()))
}

/// Frees a kernel.
#[unsafe(no_mangle)]
pub extern "C" fn dk_kernel_free(kernel: Option<Box<Kernel>>) {
    drop(kernel);
}
