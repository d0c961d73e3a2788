//! What the driver hands out, each released when it is dropped.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cudarc::driver::{DriverError, result, sys};

use super::card::Module;
use crate::runtime::Result;

/// A device pointer. Zero is null.
pub(super) type Address = u64;
/// Plain data as it is copied, with any padding.
pub(super) type Byte = MaybeUninit<u8>;

pub(super) struct Owned<T: Copy> {
    pub(super) raw: T,
    module: &'static Module,
    release: unsafe fn(T) -> Result<(), DriverError>,
}

// SAFETY: only this file makes one, and only of the driver's handles, which any thread may use.
unsafe impl<T: Copy> Send for Owned<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Copy> Sync for Owned<T> {}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // Nothing can be done about a failure here, and a forked child must leave the handle alone.
        // SAFETY: the handle is live, and `release` is the call that matches the one that made it.
        let _ = self.module.call("closing", || unsafe { (self.release)(self.raw) });
    }
}

/// Page-locked host memory, which the device can copy while the host goes on.
pub(super) struct Pinned {
    memory: Owned<*mut c_void>,
    len: usize,
}

impl Pinned {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// # Safety
    /// No copy from or to this memory may be under way while the bytes are borrowed.
    pub(super) unsafe fn bytes(&mut self) -> &mut [Byte] {
        // SAFETY: the allocation has this length, and the caller vouches that the device leaves it alone.
        unsafe { std::slice::from_raw_parts_mut(self.memory.raw.cast(), self.len) }
    }

    /// Starts to copy the first `len` bytes to the device.
    ///
    /// # Safety
    /// The context must be current, and the stream live. Both sides must last until the copy ends.
    pub(super) unsafe fn send(&self, len: usize, to: Address, on: sys::CUstream) -> Result<(), DriverError> {
        assert!(len <= self.len);
        // SAFETY: the length was checked, and the caller vouches for the rest.
        unsafe { sys::cuMemcpyHtoDAsync_v2(to, self.memory.raw, len, on) }.result()
    }

    /// Starts to copy `len` bytes from the device.
    ///
    /// # Safety
    /// As for [`Self::send`].
    pub(super) unsafe fn fetch(
        &self,
        len: usize,
        from: Address,
        on: sys::CUstream,
    ) -> Result<(), DriverError> {
        assert!(len <= self.len);
        // SAFETY: the length was checked, and the caller vouches for the rest.
        unsafe { sys::cuMemcpyDtoHAsync_v2(self.memory.raw, from, len, on) }.result()
    }
}

impl Module {
    fn own<T: Copy>(
        &'static self,
        what: impl std::fmt::Display,
        make: impl FnOnce() -> Result<T, DriverError>,
        release: unsafe fn(T) -> Result<(), DriverError>,
    ) -> Result<Owned<T>> {
        Ok(Owned { raw: self.call(what, make)?, module: self, release })
    }

    pub(super) fn stream(&'static self) -> Result<Owned<sys::CUstream>> {
        let create = || result::stream::create(result::stream::StreamKind::NonBlocking);
        self.own("a stream", create, result::stream::destroy)
    }

    pub(super) fn event(&'static self) -> Result<Owned<sys::CUevent>> {
        let create = || result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING);
        self.own("an event", create, result::event::destroy)
    }

    /// Its owner must wait for all work that uses it before dropping it. `what` names it in the error.
    pub(super) fn allocate(&'static self, bytes: usize, what: &str) -> Result<Owned<Address>> {
        // SAFETY: the memory is not read here.
        let allocate = || unsafe { result::malloc_sync(bytes) };
        self.own(format_args!("{what} ({:.3} GB)", bytes as f64 / 1e9), allocate, result::free_sync)
    }

    /// Its owner must wait for all copies that use it before dropping it.
    pub(super) fn pin(&'static self, len: usize) -> Result<Pinned> {
        // SAFETY: the memory is only ever seen as bytes that may be uninitialised.
        let allocate = || unsafe { result::malloc_host(len, 0) };
        Ok(Pinned { memory: self.own("page-locked memory on the host", allocate, result::free_host)?, len })
    }

    /// A graph that can be launched, from the nodes that `add` gives it.
    pub(super) fn graph(
        &'static self,
        add: impl FnOnce(sys::CUgraph) -> Result<(), DriverError>,
    ) -> Result<Owned<sys::CUgraphExec>> {
        let make = || {
            let (mut plan, mut graph) = (std::ptr::null_mut(), std::ptr::null_mut());
            // SAFETY: the pointers are valid, and a graph does not need its plan once it is made.
            unsafe {
                sys::cuGraphCreate(&mut plan, 0).result()?;
                let made =
                    add(plan).and_then(|()| sys::cuGraphInstantiateWithFlags(&mut graph, plan, 0).result());
                let _ = result::graph::destroy(plan);
                made.map(|()| graph)
            }
        };
        self.own("a graph of launches", make, result::graph::exec_destroy)
    }
}

pub(super) fn bytes_of<T: Copy>(values: &[T]) -> &[Byte] {
    // SAFETY: the range is that of `values`, and a `Byte` may be padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
