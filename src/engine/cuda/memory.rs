//! Arrays on the device.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::driver::{Allocation, Driver};
use super::handles::{Address, bytes_of};
use super::queue::{ALIGNMENT, PARCEL_LOAD};
use crate::runtime::{Job, Result, memory};

/// Arrays of many cache lines start on one.
const CACHE_LINE: usize = 128;

pub(super) struct Memory<T> {
    driver: Arc<Driver>,
    /// Absent only once it is dropped.
    allocation: Option<Allocation>,
    address: Address,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Copy> Memory<T> {
    /// Room for `len` items, with any contents. `what` names them in the error.
    pub(super) fn new(driver: &Arc<Driver>, len: usize, what: &'static str) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>()).min(isize::MAX as usize);
        let alignment = if bytes < 32 * CACHE_LINE { ALIGNMENT } else { CACHE_LINE };
        let bytes = bytes.next_multiple_of(alignment);
        let allocation = driver.lend(bytes, what)?;
        // At the end of its allocation, an array that is overrun is noticed by a memory checker.
        let address = allocation.memory.raw + ((allocation.bytes - bytes) / alignment * alignment) as Address;
        Ok(Self { driver: Arc::clone(driver), allocation: Some(allocation), address, len, item: PhantomData })
    }

    pub(super) fn zeros(driver: &Arc<Driver>, len: usize, what: &'static str) -> Result<Self> {
        let zeros = Self::new(driver, len, what)?;
        // SAFETY: the array has this many bytes.
        unsafe { driver.queue()?.copy(0, zeros.address, len * size_of::<T>()) }?;
        Ok(zeros)
    }

    pub(super) fn upload(driver: &Arc<Driver>, values: &[T], what: &'static str) -> Result<Self> {
        Self::upload_with(None, driver, values, what)
    }

    /// The threads of `job` help with a large array.
    pub(super) fn upload_with(
        job: Option<&Job>,
        driver: &Arc<Driver>,
        values: &[T],
        what: &'static str,
    ) -> Result<Self> {
        let (copy, bytes) = (Self::new(driver, values.len(), what)?, bytes_of(values));
        // SAFETY: the lengths are equal.
        unsafe {
            if bytes.len() <= PARCEL_LOAD {
                driver.queue()?.upload(bytes, copy.address)?;
            } else {
                driver.upload(job, bytes, copy.address)?;
            }
        }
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
    /// The threads of `job` help with a large array.
    pub(super) fn read(&self, job: Option<&Job>, first: usize, values: &mut [T]) -> Result<()> {
        assert!(first + values.len() <= self.len);
        // SAFETY: the range was checked, and any bits that the device holds are a `T`.
        unsafe {
            let bytes = std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values));
            if bytes.len() <= PARCEL_LOAD {
                self.driver.queue()?.read(self.at(first), bytes)
            } else {
                self.driver.download(job, self.at(first), bytes)
            }
        }
    }

    pub(super) fn download(&self, job: &Job) -> Result<Vec<T>> {
        let mut values = memory::zeros(self.len, 1, "a result from the GPU")?;
        self.read(Some(job), 0, &mut values)?;
        Ok(values)
    }
}

/// The address of the first item, or null.
pub(super) fn address_of<T: Copy>(memory: Option<&Memory<T>>) -> Address {
    memory.map_or(0, |memory| memory.at(0))
}

impl<T> Drop for Memory<T> {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation.take() {
            self.driver.take_back(allocation);
        }
    }
}
