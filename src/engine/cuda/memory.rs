//! Device memory, allocated and freed in the stream's order.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::result;

use super::driver::Driver;
use crate::runtime::{Result, memory};

/// A device pointer. Zero is null.
pub(super) type Address = u64;

/// An array on the device.
pub(super) struct Memory<T> {
    driver: Arc<Driver>,
    address: Address,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Copy> Memory<T> {
    /// Room for `len` items, with any contents. `what` names them in the error.
    pub(super) fn new(driver: &Arc<Driver>, len: usize, what: &str) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>()).max(1);
        // SAFETY: the pool and the stream live as long as the driver.
        let allocate = || unsafe { result::mem_pool::alloc_async(driver.pool, bytes, driver.stream) };
        let address = driver.call(format_args!("{what} ({:.3} GB)", bytes as f64 / 1e9), allocate)?;
        Ok(Self { driver: Arc::clone(driver), address, len, item: PhantomData })
    }

    pub(super) fn zeros(driver: &Arc<Driver>, len: usize, what: &str) -> Result<Self> {
        let zeros = Self::new(driver, len, what)?;
        // SAFETY: the allocation has this many bytes.
        let clear =
            || unsafe { result::memset_d8_async(zeros.address, 0, len * size_of::<T>(), driver.stream) };
        driver.call(what, clear)?;
        Ok(zeros)
    }

    pub(super) fn upload(driver: &Arc<Driver>, values: &[T], what: &str) -> Result<Self> {
        let copy = Self::new(driver, values.len(), what)?;
        // SAFETY: the lengths are equal, and the driver has read pageable memory when the copy returns.
        driver.call(what, || unsafe { result::memcpy_htod_async(copy.address, values, driver.stream) })?;
        Ok(copy)
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The address of an item.
    pub(super) fn at(&self, index: usize) -> Address {
        assert!(index <= self.len);
        self.address + (index * size_of::<T>()) as Address
    }
}

impl<T: Pod> Memory<T> {
    /// Waits for the work so far, and fills `values` with the items from `first` on.
    pub(super) fn read(&self, first: usize, values: &mut [T]) -> Result<()> {
        assert!(first + values.len() <= self.len);
        // SAFETY: the range was checked, any bits are a `T`, and the copy ends before the borrow does.
        let copy = || unsafe { result::memcpy_dtoh_async(values, self.at(first), self.driver.stream) };
        self.driver.call("a kernel, or reading its result", copy).and(self.driver.synchronize())
    }

    /// The first `len` items.
    pub(super) fn download(&self, len: usize) -> Result<Vec<T>> {
        let mut values = memory::zeros(len, 1, "a result from the GPU")?;
        self.read(0, &mut values)?;
        Ok(values)
    }
}

/// The address of the first item, or null.
pub(super) fn address_of<T: Copy>(memory: Option<&Memory<T>>) -> Address {
    memory.map_or(0, |memory| memory.at(0))
}

impl<T> Drop for Memory<T> {
    fn drop(&mut self) {
        // SAFETY: the allocation is live, and is freed in the stream's order, after its last use.
        let _ =
            self.driver.call("freeing", || unsafe { result::free_async(self.address, self.driver.stream) });
    }
}
