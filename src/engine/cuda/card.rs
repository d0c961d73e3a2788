//! The NVIDIA driver, loaded at run time: the first device, and the embedded module in its primary context.
//!
//! cudarc's safe layer leaves its own context current on the calling thread, so this uses the layer below.

use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::fmt;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};

use crate::runtime::{Error, Result, ensure, error};

const PTX: &str = concat!(include_str!("../../../kernels/distkern.ptx"), "\0");
const OLDEST_DRIVER: Version = Version(12, 0);
const OLDEST_CAPABILITY: Version = Version(8, 0);

/// The process that started the driver. A forked child can neither use the driver nor start it again.
static OWNER: OnceLock<u32> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Version(c_int, c_int);

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

pub(super) struct Card {
    device: sys::CUdevice,
    pub(super) name: String,
    pub(super) capability: Version,
    pub(super) driver_version: Version,
    pub(super) multiprocessors: usize,
}

/// The kernels, in the primary context. Both take long to make, so they stay until the process ends.
pub(super) struct Module {
    context: sys::CUcontext,
    handle: sys::CUmodule,
    functions: Mutex<HashMap<String, sys::CUfunction>>,
}

// SAFETY: the driver's handles may be used from any thread, and from several at once.
unsafe impl Send for Module {}
// SAFETY: as for `Send`.
unsafe impl Sync for Module {}

fn failure(doing: &str, cause: DriverError) -> Error {
    let reason = cause.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
    if cause.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        error!(Memory, "not enough GPU memory for {doing}")
    } else {
        error!(Device, "CUDA failed in {doing}: {reason} (error {})", cause.0 as u32)
    }
}

pub(super) fn ensure_not_forked() -> Result<()> {
    ensure!(
        *OWNER.get_or_init(std::process::id) == std::process::id(),
        Device,
        "CUDA cannot be used in a forked child of a process that has used it; start a new process, or use \
         device = \"cpu\" in the child"
    );
    Ok(())
}

impl Card {
    /// The first device that `CUDA_VISIBLE_DEVICES` shows, if the kernels can run on it.
    pub(super) fn find() -> Result<Self> {
        ensure!(
            // SAFETY: this only loads the system's driver library.
            unsafe { sys::is_culib_present() },
            Device,
            "device = \"cuda\" needs the NVIDIA driver, and its library (libcuda) was not found"
        );
        ensure_not_forked()?;
        let failed = |cause| failure("finding the GPU", cause);
        let mut version = 0;
        // SAFETY: the pointer is valid, and every release of the driver has this call.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(failed)?;
        let driver_version = Version(version / 1000, version % 1000 / 10);
        ensure!(
            driver_version >= OLDEST_DRIVER,
            Device,
            "the NVIDIA driver is too old: it supports CUDA {driver_version}, and device = \"cuda\" needs \
             {OLDEST_DRIVER} (driver 525) or newer"
        );
        result::init().map_err(|cause| match cause.0 {
            CUresult::CUDA_ERROR_NO_DEVICE => error!(Device, "the NVIDIA driver found no GPU"),
            CUresult::CUDA_ERROR_NOT_INITIALIZED => {
                error!(
                    Device,
                    "CUDA could not start, as happens in a forked child of a process that has used it"
                )
            }
            _ => failed(cause),
        })?;
        let device = result::device::get(0).map_err(failed)?;
        // SAFETY: the driver has just returned this device.
        let attribute = |which| unsafe { result::device::get_attribute(device, which) }.map_err(failed);
        let name = result::device::get_name(device).map_err(failed)?;
        let capability = Version(
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        ensure!(
            capability >= OLDEST_CAPABILITY,
            Device,
            "the GPU is too old: {name} has compute capability {capability}, and device = \"cuda\" needs \
             {OLDEST_CAPABILITY} or newer"
        );
        let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
        Ok(Self { device, name, capability, driver_version, multiprocessors })
    }
}

impl Module {
    pub(super) fn on(card: &Card) -> Result<&'static Self> {
        static LOADED: Mutex<Option<&'static Module>> = Mutex::new(None);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = *loaded {
            return Ok(module);
        }
        // SAFETY: the driver returned this device.
        let context = unsafe { result::primary_ctx::retain(card.device) };
        let context = context.map_err(|cause| failure("a context", cause))?;
        let mut module = Self { context, handle: null_mut(), functions: Mutex::default() };
        // SAFETY: the text ends with a zero.
        let load = || unsafe { result::module::load_data(PTX.as_ptr().cast()) };
        module.handle = module.call("loading the kernels", load).inspect_err(|_| {
            // SAFETY: the context was retained above, and nothing else holds it.
            let _ = unsafe { result::primary_ctx::release(card.device) };
        })?;
        Ok(*loaded.insert(Box::leak(Box::new(module))))
    }

    /// Runs `call` with the primary context current, and puts the caller's back, even between callbacks.
    pub(super) fn call<T>(
        &self,
        doing: impl fmt::Display,
        call: impl FnOnce() -> Result<T, DriverError>,
    ) -> Result<T> {
        ensure_not_forked()?;
        let failed = |cause| failure(&doing.to_string(), cause);
        // SAFETY: the context is never released.
        unsafe { sys::cuCtxPushCurrent_v2(self.context) }.result().map_err(failed)?;
        let outcome = call();
        // SAFETY: the pointer is valid, and this pops what was pushed above.
        let restored = unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) }.result();
        outcome.and_then(|value| restored.map(|()| value)).map_err(failed)
    }

    pub(super) fn function(&self, name: &str) -> Result<sys::CUfunction> {
        let mut functions = lock(&self.functions)?;
        if let Some(&function) = functions.get(name) {
            return Ok(function);
        }
        let symbol = CString::new(name).expect("kernel names hold no zeros");
        // SAFETY: the module is never unloaded.
        let function = self.call(name, || unsafe { result::module::get_function(self.handle, symbol) })?;
        functions.insert(name.to_owned(), function);
        Ok(function)
    }
}

/// A forked child could wait for ever for a lock that another thread of its parent held.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    if let Ok(guard) = mutex.try_lock() {
        return Ok(guard);
    }
    ensure_not_forked()?;
    Ok(mutex.lock().unwrap_or_else(PoisonError::into_inner))
}
