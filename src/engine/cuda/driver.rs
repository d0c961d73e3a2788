//! A context's share of the device: its queue of work, and the memory that it keeps.

use std::sync::{Mutex, MutexGuard};

use cudarc::driver::result;

use super::card::{Card, Module, lock};
use super::graphs::THREADS;
use super::handles::{Address, Owned, Pinned};
use super::queue::Queue;
use crate::engine::panels::PANEL;
use crate::runtime::{ErrorKind, Result};

/// Device memory up to this much is kept between calls, since allocating is slow.
const RETAINED_BYTES: usize = 512 << 20;
/// An allocation is twice as large as asked, but at most this much larger, so that it serves a larger batch too.
const MOST_SPARE_BYTES: usize = 16 << 20;
/// The driver hands out no less.
const SMALLEST_BYTES: usize = 512;

/// The one purpose for which memory outlasts a call.
pub(super) const LANDMARKS: &str = "the landmarks";

pub(super) struct Allocation {
    pub(super) memory: Owned<Address>,
    pub(super) bytes: usize,
    what: &'static str,
    /// How many were made before it.
    number: usize,
}

/// All work is in one order, so later work may reuse memory as soon as the host has let it go. It gets the oldest
/// that fits and had the same purpose, so a training step finds just what the one before it had.
#[derive(Default)]
struct Store {
    idle: Vec<Allocation>,
    made: usize,
    /// The allocations that calls are using.
    lent: usize,
}

impl Store {
    fn idle_bytes(&self) -> usize {
        self.idle.iter().map(|allocation| allocation.bytes).sum()
    }
}

pub(super) struct Driver {
    pub(super) card: Card,
    pub(super) module: &'static Module,
    queue: Mutex<Queue>,
    store: Mutex<Store>,
    /// Buffers for large transfers that none is using.
    pub(super) pinned: Mutex<Vec<Pinned>>,
}

impl Driver {
    pub(super) fn open() -> Result<Self> {
        let card = Card::find()?;
        let module = Module::on(&card)?;
        let queue = Mutex::new(Queue::new(module)?);
        Ok(Self { card, module, queue, store: Mutex::default(), pinned: Mutex::default() })
    }

    /// In a block. A task's sums take the square of this.
    pub(super) fn most_segments(&self) -> usize {
        (16 * self.card.multiprocessors).max(2 * PANEL)
    }

    /// No callback may run while this is held.
    pub(super) fn queue(&self) -> Result<MutexGuard<'_, Queue>> {
        lock(&self.queue)
    }

    /// Waits for all work so far.
    pub(super) fn synchronize(&self) -> Result<()> {
        self.queue()?.wait()
    }

    /// Queues a kernel on `grid` blocks.
    ///
    /// # Safety
    /// `arguments` must be the struct that the kernel takes, with addresses of live memory of the sizes that
    /// the struct states. Memory that is dropped afterwards is reused only by later work.
    pub(super) unsafe fn launch<A: Copy>(&self, name: &str, grid: [usize; 3], arguments: A) -> Result<()> {
        // SAFETY: the caller vouches for `arguments`.
        unsafe { self.queue()?.launch(name, grid, arguments) }
    }

    /// Queues a kernel on at least `threads` threads.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub(super) unsafe fn launch_each<A: Copy>(&self, name: &str, threads: usize, arguments: A) -> Result<()> {
        // SAFETY: the caller vouches for `arguments`, as `launch` requires.
        unsafe { self.launch(name, [threads.div_ceil(THREADS).max(1), 1, 1], arguments) }
    }

    /// Runs `work`, which will come again with the same kernels, and starts all that it has queued.
    pub(super) fn repeatedly<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        {
            let mut queue = self.queue()?;
            queue.flush()?;
            queue.repeating += 1;
        }
        let outcome = work();
        let mut queue = self.queue()?;
        let started = queue.flush();
        queue.repeating -= 1;
        outcome.and_then(|value| started.map(|()| value))
    }

    /// Whether this much would take under half of the memory that is free.
    pub(super) fn has_room_for(&self, bytes: usize) -> Result<bool> {
        /// Asking how much memory is free takes longer than filling this much.
        const SMALL: usize = 1 << 20;
        if bytes <= SMALL {
            return Ok(true);
        }
        let (free, _) = self.module.call("measuring the free memory", result::mem_get_info)?;
        Ok(bytes <= (free + lock(&self.store)?.idle_bytes()) / 2)
    }

    /// At least `bytes`, to be returned with [`Self::take_back`].
    pub(super) fn lend(&self, bytes: usize, what: &'static str) -> Result<Allocation> {
        let (mut store, bytes) = (lock(&self.store)?, bytes.max(SMALLEST_BYTES));
        let fits = |(_, own): &(usize, &Allocation)| {
            own.what == what && own.bytes >= bytes && own.bytes / 4 <= bytes
        };
        let (oldest, number) =
            (store.idle.iter().enumerate().filter(fits).min_by_key(|(_, own)| own.number), store.made);
        let allocate = |bytes| {
            self.module.allocate(bytes, what).map(|memory| Allocation { memory, bytes, what, number })
        };
        let allocation = if let Some((index, _)) = oldest {
            store.idle.swap_remove(index)
        } else {
            store.made += 1;
            match allocate(bytes + bytes.min(MOST_SPARE_BYTES)) {
                Err(error) if error.kind() == ErrorKind::Memory => {
                    self.synchronize()?;
                    store.idle.clear();
                    allocate(bytes)?
                }
                allocation => allocation?,
            }
        };
        store.lent += usize::from(what != LANDMARKS);
        Ok(allocation)
    }

    pub(super) fn take_back(&self, allocation: Allocation) {
        let Ok(mut store) = lock(&self.store) else { return };
        store.lent -= usize::from(allocation.what != LANDMARKS);
        store.idle.push(allocation);
        if store.lent > 0 {
            return;
        }
        // No call is under way.
        let Ok(mut queue) = self.queue() else { return };
        if queue.failure.is_some() || store.idle_bytes() > RETAINED_BYTES {
            let _ = queue.wait();
            queue.failure = None;
            store.idle.sort_by_key(|allocation| allocation.bytes);
            while store.idle_bytes() > RETAINED_BYTES {
                store.idle.pop();
            }
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // The fields free what the work uses. Nothing can be done about a failure here.
        let _ = self.synchronize();
    }
}
