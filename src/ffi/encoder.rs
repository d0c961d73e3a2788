use std::mem::MaybeUninit;

use super::guard::{create, dk_status, required};
use super::options::or_defaults;
use super::report::dk_report;
use crate::{Bags, Context, Encoder, Kernel, Options};

/// Learns, without labels, a map of the points to the unit sphere under which the bags are as distinct as
/// they can be. Points get a network, and count bags a table. Takes the options of `fit_encoder`; with
/// "when_stopped" set to "keep", a call that is cancelled while it trains returns `DK_OK` and the encoder so far.
#[unsafe(no_mangle)]
pub extern "C" fn dk_fit_encoder(
    context: Option<&Context>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Encoder>>,
) -> dk_status {
    create(out, || required(context, "context")?.fit_encoder(required(bags, "bags")?, or_defaults(options)))
}

/// A copy of `encoder`, trained further with its own settings. On the same bags, the result has the same bits
/// as one run that was never stopped. Takes the options of `resume_encoder`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_resume_encoder(
    context: Option<&Context>,
    encoder: Option<&Encoder>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Encoder>>,
) -> dk_status {
    create(out, || {
        required(context, "context")?.resume_encoder(
            required(encoder, "encoder")?,
            required(bags, "bags")?,
            or_defaults(options),
        )
    })
}

/// A table encoder's items, each as a bag of one point that has the item's name. `dk_bags_points` of them gives
/// the encoded items, zero for those unseen in training, and `dk_gram` under `dk_encoder_kernel` the learned
/// item kernel.
#[unsafe(no_mangle)]
pub extern "C" fn dk_encoder_items(
    encoder: Option<&Encoder>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    create(out, || required(encoder, "encoder")?.items())
}

/// The same bags with their points encoded. A table leaves out the items that it did not see in training.
#[unsafe(no_mangle)]
pub extern "C" fn dk_encode(
    context: Option<&Context>,
    encoder: Option<&Encoder>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    create(out, || {
        required(context, "context")?.encode(
            required(encoder, "encoder")?,
            required(bags, "bags")?,
            or_defaults(options),
        )
    })
}

/// The kernel between encoded points that the encoder was trained for.
#[unsafe(no_mangle)]
pub extern "C" fn dk_encoder_kernel(
    encoder: Option<&Encoder>,
    out: Option<&mut MaybeUninit<*mut Kernel>>,
) -> dk_status {
    create(out, || Ok(required(encoder, "encoder")?.kernel().clone()))
}

/// Reports an encoder's shape and settings, the "loss" and "entropy" of each training step, and the diagnostics
/// that docs/c-abi.md lists.
#[unsafe(no_mangle)]
pub extern "C" fn dk_encoder_describe(
    encoder: Option<&Encoder>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(encoder, "encoder")?.describe().into()))
}

/// Frees an encoder. A model keeps its own copy.
#[unsafe(no_mangle)]
pub extern "C" fn dk_encoder_free(encoder: Option<Box<Encoder>>) {
    drop(encoder);
}
