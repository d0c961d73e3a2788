//! The NVIDIA driver, loaded at run time: one device, one stream, and the embedded module.
//!
//! cudarc's safe layer leaves its own context current on the calling thread, so this uses the layer below.

use std::collections::HashMap;
use std::ffi::{CString, c_int};
use std::fmt;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock, PoisonError};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};

use crate::runtime::{Error, Result, ensure, error};

const PTX: &str = concat!(include_str!("../../../kernels/distkern.ptx"), "\0");
const OLDEST_DRIVER: Version = Version(12, 0);
const OLDEST_CAPABILITY: Version = Version(8, 0);
/// Freed device memory up to this much is kept for the next call, since allocating is slow.
const RETAINED_BYTES: u64 = 512 << 20;
/// In every block of every kernel.
pub(super) const THREADS: usize = 128;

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

/// Handles are null until they are made. All work goes to the one stream, in order.
pub(super) struct Driver {
    pub(super) card: Card,
    context: sys::CUcontext,
    module: sys::CUmodule,
    pub(super) stream: sys::CUstream,
    pub(super) pool: sys::CUmemoryPool,
    functions: Mutex<HashMap<String, sys::CUfunction>>,
}

// SAFETY: the driver's handles may be used from any thread, and from several at once.
unsafe impl Send for Driver {}
// SAFETY: as for `Send`.
unsafe impl Sync for Driver {}

fn failure(doing: &str, cause: DriverError) -> Error {
    let reason = cause.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
    if cause.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        error!(Memory, "not enough GPU memory for {doing}")
    } else {
        error!(Device, "CUDA failed in {doing}: {reason} (error {})", cause.0 as u32)
    }
}

fn ensure_not_forked() -> Result<()> {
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
    fn find() -> Result<Self> {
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

impl Driver {
    pub(super) fn open() -> Result<Self> {
        let card = Card::find()?;
        let device = card.device;
        // SAFETY: the device is valid, and `drop` releases the context.
        let context =
            unsafe { result::primary_ctx::retain(device) }.map_err(|cause| failure("a context", cause))?;
        let (module, stream, pool) = (null_mut(), null_mut(), null_mut());
        let mut driver = Self { card, context, module, stream, pool, functions: Mutex::default() };
        // SAFETY: the text ends with a zero.
        let load = || unsafe { result::module::load_data(PTX.as_ptr().cast()) };
        driver.module = driver.call("loading the kernels", load)?;
        driver.stream =
            driver.call("a stream", || result::stream::create(result::stream::StreamKind::NonBlocking))?;
        // SAFETY: zeros are valid in every field, and ask for the defaults.
        let mut properties: sys::CUmemPoolProps = unsafe { std::mem::zeroed() };
        properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = device;
        // SAFETY: the properties are complete.
        driver.pool = driver.call("a memory pool", || unsafe { result::mem_pool::create(&properties) })?;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        let mut bytes = RETAINED_BYTES;
        // SAFETY: this attribute is a u64.
        let retain =
            || unsafe { result::mem_pool::set_attribute(driver.pool, threshold, (&raw mut bytes).cast()) };
        driver.call("a memory pool", retain)?;
        Ok(driver)
    }

    /// Runs `call` with this context current, and puts the caller's back, even between callbacks.
    pub(super) fn call<T>(
        &self,
        doing: impl fmt::Display,
        call: impl FnOnce() -> Result<T, DriverError>,
    ) -> Result<T> {
        ensure_not_forked()?;
        let failed = |cause| failure(&doing.to_string(), cause);
        // SAFETY: the context lives as long as `self`.
        unsafe { sys::cuCtxPushCurrent_v2(self.context) }.result().map_err(failed)?;
        let outcome = call();
        // SAFETY: the pointer is valid, and this pops what was pushed above.
        let restored = unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) }.result();
        outcome.and_then(|value| restored.map(|()| value)).map_err(failed)
    }

    pub(super) fn free_bytes(&self) -> Result<usize> {
        Ok(self.call("measuring the free memory", result::mem_get_info)?.0)
    }

    /// Waits for all work so far.
    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.call("a kernel", || unsafe { result::stream::synchronize(self.stream) })
    }

    /// Starts a kernel on `grid` blocks.
    ///
    /// # Safety
    /// `arguments` must be the struct that the kernel takes, with addresses of live memory of the sizes that
    /// the struct states. Memory that is dropped afterwards is freed in the stream's order, after the kernel ends.
    pub(super) unsafe fn launch<A>(&self, name: &str, grid: [usize; 3], mut arguments: A) -> Result<()> {
        ensure!(
            grid[0] <= i32::MAX as usize && grid[1].max(grid[2]) <= u16::MAX.into(),
            Memory,
            "the work is too large for one launch of {name}"
        );
        let grid = (grid[0] as u32, grid[1] as u32, grid[2] as u32);
        self.call(name, || {
            let function = self.function(name)?;
            let mut parameters = [(&raw mut arguments).cast()];
            // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
            unsafe {
                result::launch_kernel(function, grid, (THREADS as u32, 1, 1), 0, self.stream, &mut parameters)
            }
        })
    }

    /// Starts a kernel on at least `threads` threads.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub(super) unsafe fn launch_each<A>(&self, name: &str, threads: usize, arguments: A) -> Result<()> {
        // SAFETY: the caller vouches for `arguments`, as `launch` requires.
        unsafe { self.launch(name, [threads.div_ceil(THREADS).max(1), 1, 1], arguments) }
    }

    fn function(&self, name: &str) -> Result<sys::CUfunction, DriverError> {
        let mut functions = self.functions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&function) = functions.get(name) {
            return Ok(function);
        }
        let symbol = CString::new(name).expect("kernel names hold no zeros");
        // SAFETY: the module lives as long as `self`.
        let function = unsafe { result::module::get_function(self.module, symbol) }?;
        functions.insert(name.to_owned(), function);
        Ok(function)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // Nothing can be done about a failure here, and a forked child must leave the handles alone.
        let _ = self.call("closing", || {
            // SAFETY: each handle that is not null is live. All memory holds the driver, so none is left.
            unsafe {
                if !self.stream.is_null() {
                    let _ = result::stream::synchronize(self.stream);
                    let _ = result::stream::destroy(self.stream);
                }
                if !self.pool.is_null() {
                    let _ = result::mem_pool::destroy(self.pool);
                }
                if self.module.is_null() { Ok(()) } else { result::module::unload(self.module) }
            }
        });
        if ensure_not_forked().is_ok() {
            // SAFETY: `open` retained the primary context, which is released only here.
            let _ = unsafe { result::primary_ctx::release(self.card.device) };
        }
    }
}
