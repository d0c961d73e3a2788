use std::mem::MaybeUninit;

use super::guard::{create, dk_status, required};
use super::report::dk_report;
use crate::Bags;

/// Divides bags among `workers` other processes, such as for `dk_embed`. The report's "runs" has a row for each of at
/// most that many runs of consecutive bags, with about as many points in each: its first bag, and the one after its last.
#[unsafe(no_mangle)]
pub extern "C" fn dk_plan_runs(
    bags: Option<&Bags>,
    workers: usize,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(bags, "bags")?.plan_runs(workers)?.into()))
}

/// Divides the Gram of `a` and `b` into a few blocks for each of `workers` other processes. The report's "blocks" has
/// a row for each, in the order to hand them out: a run of `a` and a run of `b`, each as in `dk_plan_runs`.
/// If `b` is NULL, the blocks cover the upper triangle of the Gram of `a`, and those on its diagonal have equal runs.
#[unsafe(no_mangle)]
pub extern "C" fn dk_plan_blocks(
    a: Option<&Bags>,
    b: Option<&Bags>,
    workers: usize,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(a, "a")?.plan_blocks(b, workers)?.into()))
}
