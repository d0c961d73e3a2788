use std::mem::MaybeUninit;

use ndarray::{Axis, aview1};

use super::bags::points_shape;
use super::guard::{dk_status, required};
use super::matrix::{Output, dk_matrix, dk_matrix_mut, input};
use super::options::or_defaults;
use super::pointers::array;
use super::report::{dk_report, reporting};
use crate::runtime::{Result, ensure};
use crate::{Bags, Context, Kernel, Options, Reported};

pub(super) fn gram_shape(a: &Bags, b: Option<&Bags>) -> (usize, usize) {
    (a.len(), b.unwrap_or(a).len())
}

pub(super) fn deliver<T>(result: Reported<T>, write: impl FnOnce(T)) -> Result<Reported<()>> {
    write(result.value);
    Ok(Reported { value: (), report: result.report })
}

/// G between the bags of `a` (rows) and of `b` (columns): the weighted mean of the kernel over their pairs of
/// points. NULL for `b` means `a`, and halves the work. Named features of `a` are matched to those of `b`.
/// Takes the options of `gram`: it is exact unless "tolerance" is set. `report` may be NULL; it has the "route"
/// ("exact" or "landmarks"), the number of "landmarks" and the "estimated_error" of D.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_gram(
    context: Option<&Context>,
    kernel: Option<&Kernel>,
    a: Option<&Bags>,
    b: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
    report: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    reporting(report, || {
        let context = required(context, "context")?;
        let kernel = required(kernel, "kernel")?;
        let a = required(a, "a")?;
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, gram_shape(a, b), "out") }?;
        deliver(context.gram(kernel, a, b, or_defaults(options))?, |gram| out.write(gram.view()))
    })
}

/// `dk_gram` for 1 to 64 kernels in one pass over the pairs. `outs` has a matrix for each kernel.
/// Takes the options of `grams`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_grams(
    context: Option<&Context>,
    kernels: *const Option<&Kernel>,
    n_kernels: usize,
    a: Option<&Bags>,
    b: Option<&Bags>,
    options: Option<&Options>,
    outs: *const dk_matrix_mut,
    report: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    reporting(report, || unsafe {
        let context = required(context, "context")?;
        let a = required(a, "a")?;
        let kernels = array(kernels, n_kernels, "kernels")?
            .iter()
            .map(|kernel| required(kernel.cloned(), "kernels[i]"));
        let outs = array(outs, n_kernels, "outs")?
            .iter()
            .map(|out| Output::new(Some(out), gram_shape(a, b), "outs[i]"));
        let kernels = kernels.collect::<Result<Vec<_>>>()?;
        let outs = outs.collect::<Result<Vec<_>>>()?;
        deliver(context.grams(&kernels, a, b, or_defaults(options))?, |grams| {
            outs.into_iter().zip(grams).for_each(|(out, gram)| out.write(gram.view()));
        })
    })
}

/// The diagonal of `dk_gram` of `bags`, without the rest. `out` is bags x 1. Takes the options of `self_terms`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_self_terms(
    context: Option<&Context>,
    kernel: Option<&Kernel>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
    report: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    reporting(report, || {
        let context = required(context, "context")?;
        let kernel = required(kernel, "kernel")?;
        let bags = required(bags, "bags")?;
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, (bags.len(), 1), "out") }?;
        deliver(context.self_terms(kernel, bags, or_defaults(options))?, |terms| {
            out.write(aview1(&terms).insert_axis(Axis(1)))
        })
    })
}

/// Like `dk_gram`, but the distance sqrt(G_ii + G_jj - 2 G_ij), the maximum mean discrepancy.
/// Takes the options of `distances`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_distances(
    context: Option<&Context>,
    kernel: Option<&Kernel>,
    a: Option<&Bags>,
    b: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
    report: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    reporting(report, || {
        let context = required(context, "context")?;
        let kernel = required(kernel, "kernel")?;
        let a = required(a, "a")?;
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, gram_shape(a, b), "out") }?;
        deliver(context.distances(kernel, a, b, or_defaults(options))?, |distances| {
            out.write(distances.view())
        })
    })
}

/// The gradient of sum(upstream * G) in the points, where G is what `dk_gram` gives for the same arguments.
/// Each gradient is laid out like `dk_bags_points`. `gradient_b` may be NULL, and must be if `b` is.
/// Takes the options of `gram_backward`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_gram_backward(
    context: Option<&Context>,
    kernel: Option<&Kernel>,
    a: Option<&Bags>,
    b: Option<&Bags>,
    upstream: Option<&dk_matrix>,
    options: Option<&Options>,
    gradient_a: Option<&dk_matrix_mut>,
    gradient_b: Option<&dk_matrix_mut>,
    report: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    reporting(report, || unsafe {
        let context = required(context, "context")?;
        let kernel = required(kernel, "kernel")?;
        let a = required(a, "a")?;
        ensure!(
            b.is_some() || gradient_b.is_none(),
            Argument,
            "gradient_b must be NULL when b is; gradient_a then has all"
        );
        let upstream = input(upstream, "upstream")?.to_f64("the upstream gradient")?;
        let out_a = Output::new(gradient_a, points_shape(a), "gradient_a")?;
        let out_b = Output::optional(gradient_b, points_shape(b.unwrap_or(a)), "gradient_b")?;
        deliver(context.gram_backward(kernel, a, b, upstream.view(), or_defaults(options))?, |gradients| {
            out_a.write(gradients.a.view());
            out_b.into_iter().zip(gradients.b).for_each(|(out, gradient)| out.write(gradient.view()));
        })
    })
}

/// The training loss of the points as given, with `inner` between points and `outer` between bags.
/// `gradient` is NULL, or is laid out like `dk_bags_points`. Takes the options of `entropy_loss`, where
/// "logdet" is 0 by default. The report has the "entropy" of the bags.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_entropy_loss(
    context: Option<&Context>,
    inner: Option<&Kernel>,
    outer: Option<&Kernel>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    loss: Option<&mut MaybeUninit<f64>>,
    gradient: Option<&dk_matrix_mut>,
    report: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    reporting(report, || {
        let context = required(context, "context")?;
        let inner = required(inner, "inner")?;
        let outer = required(outer, "outer")?;
        let bags = required(bags, "bags")?;
        let loss = required(loss, "loss")?;
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::optional(gradient, points_shape(bags), "gradient") }?;
        deliver(context.entropy_loss(inner, outer, bags, out.is_some(), or_defaults(options))?, |result| {
            loss.write(result.loss);
            out.into_iter().zip(result.gradient).for_each(|(out, gradient)| out.write(gradient.view()));
        })
    })
}
