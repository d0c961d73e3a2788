//! The one wrapper around every fallible export, and the status codes.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use crate::runtime::{ErrorKind, Result, Workers, error};

/// `DK_OK`, or the class of a failure. `dk_last_error` has its message.
pub type dk_status = i32;

/// Success.
pub const DK_OK: dk_status = 0;
/// A null pointer, a wrong shape, or arguments that do not belong together.
pub const DK_ERROR_ARGUMENT: dk_status = 1;
/// An unknown option, one that the call does not use, or a bad value.
pub const DK_ERROR_OPTION: dk_status = 2;
/// Points, weights, ids or labels that cannot be used.
pub const DK_ERROR_DATA: dk_status = 3;
/// The work needs more memory than there is, or exceeds a stated limit.
pub const DK_ERROR_MEMORY: dk_status = 4;
/// The progress callback asked to stop.
pub const DK_ERROR_CANCELLED: dk_status = 5;
/// A file could not be read or written.
pub const DK_ERROR_IO: dk_status = 6;
/// Saved bytes are damaged, of another kind, or from a newer version.
pub const DK_ERROR_FORMAT: dk_status = 7;
/// The requested device or instruction set is missing or failed.
pub const DK_ERROR_DEVICE: dk_status = 8;
/// A factorisation failed, or training diverged.
pub const DK_ERROR_NUMERICAL: dk_status = 9;
/// A bug in distkern. The handles are still usable.
pub const DK_ERROR_INTERNAL: dk_status = 10;

/// Rises when functions are added. None is ever changed or removed.
pub const DK_ABI_VERSION: u32 = 2;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    static INSIDE_CALL: Cell<bool> = const { Cell::new(false) };
}

/// The `DK_ABI_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn dk_abi_version() -> u32 {
    DK_ABI_VERSION
}

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn dk_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The message of this thread's latest failure, valid until its next one. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dk_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Text for C, which cannot hold a NUL.
pub(super) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// A panic becomes a status, so it must not be printed. Panics of other Rust code in the process still are.
fn silence_own_panics() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |info| {
            if !INSIDE_CALL.get() && std::thread::current().name() != Some(Workers::THREAD_NAME) {
                earlier(info);
            }
        }));
    });
}

pub(super) fn guard(call: impl FnOnce() -> Result<()>) -> dk_status {
    silence_own_panics();
    let was_inside = INSIDE_CALL.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(error!(Internal, "a bug in distkern: {}", text.unwrap_or("unknown panic")))
    });
    INSIDE_CALL.set(was_inside);
    let Err(failure) = outcome else { return DK_OK };
    // A call from a thread-local destructor may find the slot gone; the status still tells.
    let _ = LAST_ERROR.try_with(|message| message.replace(c_text(&failure.message)));
    match failure.kind {
        ErrorKind::Argument => DK_ERROR_ARGUMENT,
        ErrorKind::Option => DK_ERROR_OPTION,
        ErrorKind::Data => DK_ERROR_DATA,
        ErrorKind::Memory => DK_ERROR_MEMORY,
        ErrorKind::Cancelled => DK_ERROR_CANCELLED,
        ErrorKind::Io => DK_ERROR_IO,
        ErrorKind::Format => DK_ERROR_FORMAT,
        ErrorKind::Device => DK_ERROR_DEVICE,
        ErrorKind::Numerical => DK_ERROR_NUMERICAL,
        ErrorKind::Internal => DK_ERROR_INTERNAL,
    }
}

/// [`guard`] for a call that makes a handle. `*out` is NULL after a failure.
pub(super) fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> dk_status {
    guard(|| {
        let out = required(out, "out")?.write(std::ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

pub(super) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| error!(Argument, "{name} is NULL"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("lost {}", 7)), DK_ERROR_INTERNAL);
        assert_eq!(LAST_ERROR.take().to_str(), Ok("a bug in distkern: lost 7"));
    }
}
