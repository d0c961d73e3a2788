use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Result, error};

/// A context's threads. The calling thread works too, so the pool has one thread fewer than asked.
pub(crate) struct Workers {
    threads: usize,
    pool: Mutex<Option<OwnedPool>>,
}

struct OwnedPool {
    process: u32,
    pool: Arc<Pool>,
}

/// Work goes only to a thread that is claimed for it, so no call ever waits in a queue behind another.
pub(super) struct Pool {
    pub(super) threads: ThreadPool,
    idle: AtomicUsize,
}

/// The use of one pool thread, until it is dropped.
pub(super) struct Claim<'a>(&'a AtomicUsize);

impl Pool {
    pub(super) fn claim(&self) -> Option<Claim<'_>> {
        let taken = self.idle.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |idle| idle.checked_sub(1));
        taken.ok().map(|_| Claim(&self.idle))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for OwnedPool {
    fn drop(&mut self) {
        // A forked child has none of the threads, and waking them could block on a lock held at the fork.
        if self.process != std::process::id() {
            std::mem::forget(Arc::clone(&self.pool));
        }
    }
}

impl Workers {
    /// The name of every pool thread.
    pub(crate) const THREAD_NAME: &str = "distkern-worker";

    /// Zero threads means one for each available core.
    pub(crate) fn new(threads: usize) -> Self {
        let available = || std::thread::available_parallelism().map_or(1, usize::from);
        Self { threads: if threads == 0 { available() } else { threads }, pool: Mutex::new(None) }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// The pool of this process, started on first use and again after a fork.
    pub(super) fn pool(&self) -> Result<Arc<Pool>> {
        let process = std::process::id();
        let mut slot = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(owned) = slot.as_ref().filter(|owned| owned.process == process) {
            return Ok(Arc::clone(&owned.pool));
        }
        let pool = ThreadPoolBuilder::new()
            .num_threads(self.threads - 1)
            .thread_name(|_| Self::THREAD_NAME.to_owned())
            .build()
            .map(|threads| Arc::new(Pool { threads, idle: AtomicUsize::new(self.threads - 1) }))
            .map_err(|cause| error!(Memory, "cannot start {} threads: {cause}", self.threads))?;
        *slot = Some(OwnedPool { process, pool: Arc::clone(&pool) });
        Ok(pool)
    }
}
