use std::mem::MaybeUninit;

use super::guard::{create, dk_status};
use super::pointers::array;
use super::report::dk_report;
use crate::roc_curve;
use crate::runtime::ensure;

/// The ROC curve of `n` scores, such as one class's cross-validated "ranks". `positive` is above 0 for the bags of
/// that class, and 0 for the others. The report has the "false_positive_rate" and "true_positive_rate" of calling a
/// bag positive when its score reaches each "threshold", which falls from infinity through the distinct scores.
/// A bag whose score is NaN is left out. A rate is NaN if no bag is left on its side.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_roc_curve(
    scores: *const f64,
    positive: *const i32,
    n: usize,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        // SAFETY: the header's rule for pointers.
        let (scores, flags) = unsafe { (array(scores, n, "scores")?, array(positive, n, "positive")?) };
        ensure!(flags.iter().all(|&flag| flag >= 0), Data, "a flag in positive is missing (below 0)");
        Ok(roc_curve(scores, &flags.iter().map(|&flag| flag > 0).collect::<Vec<bool>>())?.into())
    })
}
