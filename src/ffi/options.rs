use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use super::guard::{c_text, create, dk_status, guard, required};
use super::pointers::{UserData, array, text, texts};
use crate::runtime::{Options, Progress, Result, Value};

/// Told what a call is doing and what share of it is done, at its start and then about 20 times a second.
/// Returning anything but 0 cancels the call.
pub type dk_progress_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, stage: *const c_char, fraction: f64) -> i32>;

/// Told of something that did not stop the call, but that its user should know.
pub type dk_warning_callback = Option<unsafe extern "C" fn(user_data: *mut c_void, message: *const c_char)>;

pub(super) fn or_defaults(options: Option<&Options>) -> &Options {
    static DEFAULTS: LazyLock<Options> = LazyLock::new(Options::new);
    options.unwrap_or(&DEFAULTS)
}

/// Sound if `name` is NULL or a C string.
unsafe fn set(
    options: Option<&mut Options>,
    name: *const c_char,
    value: impl FnOnce() -> Result<Value>,
) -> dk_status {
    // SAFETY: passed on from the caller.
    guard(|| required(options, "options")?.set(unsafe { text(name, "name") }?, value()?))
}

/// Makes a set of options that holds the defaults. `docs/options.md` lists the names.
#[unsafe(no_mangle)]
pub extern "C" fn dk_options_new(out: Option<&mut MaybeUninit<*mut Options>>) -> dk_status {
    create(out, || Ok(Options::new()))
}

/// Sets an option to one number. Flags are 0 or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_options_set_number(
    options: Option<&mut Options>,
    name: *const c_char,
    value: f64,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    unsafe { set(options, name, || Ok(value.into())) }
}

/// Sets an option to a list of `n` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_options_set_numbers(
    options: Option<&mut Options>,
    name: *const c_char,
    values: *const f64,
    n: usize,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    unsafe { set(options, name, || Ok(array(values, n, "values")?.to_vec().into())) }
}

/// Sets an option to text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_options_set_text(
    options: Option<&mut Options>,
    name: *const c_char,
    value: *const c_char,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    unsafe { set(options, name, || Ok(text(value, "value")?.into())) }
}

/// Sets an option to a list of `n` texts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_options_set_texts(
    options: Option<&mut Options>,
    name: *const c_char,
    values: *const *const c_char,
    n: usize,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    unsafe {
        set(options, name, || {
            Ok(Value::Texts(texts(values, n, "values")?.into_iter().map(String::from).collect()))
        })
    }
}

/// Sets the progress callback of every call that is given these options. NULL removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_options_set_progress(
    options: Option<&mut Options>,
    callback: dk_progress_callback,
    user_data: *mut c_void,
) -> dk_status {
    let user_data = UserData::new(user_data);
    guard(|| {
        required(options, "options")?.progress = callback.map(|callback| {
            Arc::new(move |progress: Progress| {
                // SAFETY: the header's rule for callbacks; the text outlives the call.
                let answer = unsafe {
                    callback(user_data.pointer(), c_text(progress.stage).as_ptr(), progress.fraction)
                };
                if answer == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            }) as _
        });
        Ok(())
    })
}

/// Sets the warning callback of every call that is given these options. NULL removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_options_set_warning(
    options: Option<&mut Options>,
    callback: dk_warning_callback,
    user_data: *mut c_void,
) -> dk_status {
    let user_data = UserData::new(user_data);
    guard(|| {
        required(options, "options")?.warning = callback.map(|callback| {
            // SAFETY: the header's rule for callbacks; the text outlives the call.
            Arc::new(move |message: &str| unsafe { callback(user_data.pointer(), c_text(message).as_ptr()) })
                as _
        });
        Ok(())
    })
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn dk_options_free(options: Option<Box<Options>>) {
    drop(options);
}
