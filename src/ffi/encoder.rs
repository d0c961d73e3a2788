use std::mem::MaybeUninit;

use super::guard::{create, dk_status, required};
use super::options::or_defaults;
use super::report::dk_report;
use crate::{Bags, Context, Encoder, Kernel, Options};

/// Learns, without labels, a map of the points to the unit sphere under which the bags are as distinct as
/// they can be. Takes the options of `fit_encoder`.
#[unsafe(no_mangle)]
pub extern "C" fn dk_fit_encoder(
    context: Option<&Context>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Encoder>>,
) -> dk_status {
    create(out, || required(context, "context")?.fit_encoder(required(bags, "bags")?, or_defaults(options)))
}

/// The same bags with their points encoded.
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

/// Reports an encoder's shape, and the "loss" and "entropy" of each training step.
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
