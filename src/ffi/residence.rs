//! Keeps the library's code mapped. Its threads outlive the calls that start them: a freed context's are still
//! ending, and a cancelled eigendecomposition runs on. Unloading the code under them would crash the host.

use std::ffi::c_void;
use std::sync::Once;

/// Pins the shared object that holds this code, be it distkern's own or one that links it statically.
pub(super) fn stay_loaded() {
    static PINNED: Once = Once::new();
    PINNED.call_once(|| pin(stay_loaded as *const c_void));
}

#[cfg(unix)]
fn pin(address: *const c_void) {
    let mut object = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: dladdr fills `object` when it returns other than 0, with a name that lives as long as this code.
    // RTLD_NOLOAD opens nothing new, so no initialiser runs.
    unsafe {
        if libc::dladdr(address, object.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            if libc::dlopen(object.assume_init().dli_fname, flags).is_null() {
                // The code is in the program itself. The host's next dlerror must not report this.
                libc::dlerror();
            }
        }
    }
}

#[cfg(windows)]
fn pin(address: *const c_void) {
    const PIN_FROM_ADDRESS: u32 = 0x1 | 0x4;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
    }
    let mut module = std::ptr::null_mut();
    // SAFETY: under these flags the second argument is any address in a module, and `module` is writable.
    unsafe { GetModuleHandleExW(PIN_FROM_ADDRESS, address, &mut module) };
}
