use std::mem::MaybeUninit;

use super::gram::deliver;
use super::guard::{create, dk_status, required};
use super::matrix::{Output, dk_matrix_mut};
use super::options::or_defaults;
use super::report::{dk_report, reporting};
use crate::{Bags, Context, Kernel, Landmarks, Options};

/// Chooses landmarks for `kernel` that cover the points of `bags`, rare populations included.
/// Takes the options of `fit_landmarks`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_fit_landmarks(
    context: Option<&Context>,
    kernel: Option<&Kernel>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Landmarks>>,
) -> dk_status {
    create(out, || {
        let context = required(context, "context")?;
        let kernel = required(kernel, "kernel")?;
        context.fit_landmarks(kernel, required(bags, "bags")?, or_defaults(options))
    })
}

/// Writes a row for each bag, whose inner products approximate `dk_gram`. `out` has as many columns as
/// `dk_landmarks_describe` reports "landmarks". Named features are matched by name.
///
/// A row is a weighted mean over the bag's points, so a bag can be fed in chunks, which `dk_chunks_add` merges.
/// Takes the options of `embed`. `report` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_embed(
    context: Option<&Context>,
    landmarks: Option<&Landmarks>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
    report: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    reporting(report, || {
        let context = required(context, "context")?;
        let landmarks = required(landmarks, "landmarks")?;
        let bags = required(bags, "bags")?;
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, (bags.len(), landmarks.width()), "out") }?;
        deliver(context.embed(landmarks, bags, or_defaults(options))?, |rows| out.write(rows.view()))
    })
}

/// Reports the number of "landmarks", their "dim", "features" and "kernel".
#[unsafe(no_mangle)]
pub extern "C" fn dk_landmarks_describe(
    landmarks: Option<&Landmarks>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(landmarks, "landmarks")?.describe().into()))
}

/// Frees landmarks.
#[unsafe(no_mangle)]
pub extern "C" fn dk_landmarks_free(landmarks: Option<Box<Landmarks>>) {
    drop(landmarks);
}
