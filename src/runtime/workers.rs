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

/// The least of the limits that OpenMP, rayon, Slurm and R's package checks set in the environment.
fn allowed_threads(variable: impl Fn(&str) -> Option<String>) -> Option<usize> {
    // OpenMP's may be a list, whose first number is for the outermost level.
    let count = |name| variable(name)?.split(',').next()?.trim().parse().ok().filter(|&count| count > 0);
    let checked = variable("_R_CHECK_LIMIT_CORES_")
        .filter(|value| !value.is_empty() && !value.eq_ignore_ascii_case("false"));
    ["OMP_NUM_THREADS", "RAYON_NUM_THREADS", "SLURM_CPUS_PER_TASK"]
        .into_iter()
        .filter_map(count)
        .chain(checked.map(|_| 2))
        .min()
}

impl Workers {
    /// The name of every pool thread.
    pub(crate) const THREAD_NAME: &str = "distkern-worker";

    /// Zero threads means one for each available core, or as many as the environment allows.
    pub(crate) fn new(threads: usize) -> Self {
        let available = || {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            allowed_threads(|name| std::env::var(name).ok()).map_or(cores, |allowed| allowed.min(cores))
        };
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

#[cfg(test)]
mod tests {
    use super::allowed_threads;

    #[test]
    fn the_strictest_limit_in_the_environment_holds() {
        let allowed = |set: &[(&str, &str)]| {
            allowed_threads(|name| {
                set.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string())
            })
        };
        assert_eq!(allowed(&[("OMP_NUM_THREADS", "4,2"), ("SLURM_CPUS_PER_TASK", "6")]), Some(4));
        assert_eq!(allowed(&[("RAYON_NUM_THREADS", "3"), ("_R_CHECK_LIMIT_CORES_", "TRUE")]), Some(2));
        assert_eq!(
            allowed(&[
                ("RAYON_NUM_THREADS", "0"),
                ("OMP_NUM_THREADS", ""),
                ("_R_CHECK_LIMIT_CORES_", "false")
            ]),
            None
        );
    }
}
