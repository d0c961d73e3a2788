use std::mem::MaybeUninit;

use super::guard::{create, dk_status, required};
use super::options::or_defaults;
use super::report::dk_report;
use super::residence::stay_loaded;
use crate::{Context, Options};

/// Makes a context, with the options of `context`: "threads", "device" and others.
#[unsafe(no_mangle)]
pub extern "C" fn dk_context_new(
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Context>>,
) -> dk_status {
    stay_loaded();
    create(out, || Context::new(or_defaults(options)))
}

/// Reports the device and the threads that a context uses.
#[unsafe(no_mangle)]
pub extern "C" fn dk_context_describe(
    context: Option<&Context>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(context, "context")?.describe().into()))
}

/// Frees a context. Handles that were made with it stay usable with any other.
#[unsafe(no_mangle)]
pub extern "C" fn dk_context_free(context: Option<Box<Context>>) {
    drop(context);
}
