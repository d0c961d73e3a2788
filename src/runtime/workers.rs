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
    pool: Arc<ThreadPool>,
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
    pub(super) fn pool(&self) -> Result<Arc<ThreadPool>> {
        let process = std::process::id();
        let mut slot = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(owned) = slot.as_ref().filter(|owned| owned.process == process) {
            return Ok(Arc::clone(&owned.pool));
        }
        let pool = ThreadPoolBuilder::new()
            .num_threads(self.threads - 1)
            .thread_name(|_| Self::THREAD_NAME.to_owned())
            .build()
            .map(Arc::new)
            .map_err(|cause| error!(Memory, "cannot start {} threads: {cause}", self.threads))?;
        *slot = Some(OwnedPool { process, pool: Arc::clone(&pool) });
        Ok(pool)
    }
}
