//! Pool threads that are invited to share one step of a call.
//!
//! A scope would wait for each thread to wake, which takes longer than a small step, and a whole time slice on a
//! busy machine. Here an invitation that no thread has taken up by the end of the step is withdrawn.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::workers::{Claim, Pool};

/// Sleeping and waking cost about this much, so the caller first waits awake for the last task.
const SPIN_LIMIT: Duration = Duration::from_micros(200);

type Panic = Box<dyn Any + Send>;

/// `work` and `claim` are valid until `sender` is dropped.
struct Invitation<'a> {
    work: &'a (dyn Fn() + Sync),
    claim: Claim<'a>,
    sender: Sender<Panic>,
}

type Invitations = Mutex<Vec<Invitation<'static>>>;

fn lock(invitations: &Invitations) -> MutexGuard<'_, Vec<Invitation<'static>>> {
    invitations.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take_up(invitations: &Invitations) {
    let Some(Invitation { work, claim, sender }) = lock(invitations).pop() else { return };
    let outcome = catch_unwind(AssertUnwindSafe(work));
    drop(claim);
    if let Err(panic) = outcome {
        drop(sender.send(panic));
    }
}

/// Dropping the crew withdraws the open invitations, and waits for the threads that took up the others.
struct Crew {
    open: Arc<Invitations>,
    /// The channel closes when the last sender is dropped.
    finished: Receiver<Panic>,
}

impl Drop for Crew {
    fn drop(&mut self) {
        lock(&self.open).clear();
        self.finished.iter().for_each(drop);
    }
}

/// Runs `lead` here and `work` on up to `wanted` pool threads, and returns when all that began have finished.
///
/// `lead` is given a function that invites any threads that are idle. `waiting` is called after each `interval` of
/// waiting for the other threads.
pub(super) fn share(
    pool: &Pool,
    wanted: usize,
    work: &(dyn Fn() + Sync),
    lead: impl FnOnce(&dyn Fn()),
    (interval, waiting): (Duration, impl Fn()),
) {
    let (sender, finished) = mpsc::channel();
    let crew = Crew { open: Arc::default(), finished };
    {
        // The sender moves in here, so that a panic drops it before the crew waits for the channel to close.
        let (sender, wanted) = (sender, Cell::new(wanted));
        lead(&|| {
            while wanted.get() > 0 {
                let Some(claim) = pool.claim() else { break };
                wanted.set(wanted.get() - 1);
                let invitation = Invitation { work, claim, sender: sender.clone() };
                // SAFETY: only the lifetime changes. This function neither returns nor unwinds before `crew` is
                // dropped, which waits for every sender, and a thread drops its sender after using the borrows.
                lock(&crew.open)
                    .push(unsafe { std::mem::transmute::<Invitation, Invitation<'static>>(invitation) });
                let open = Arc::clone(&crew.open);
                pool.threads.spawn(move || take_up(&open));
            }
        });
    }
    lock(&crew.open).clear();
    let since = Instant::now();
    while since.elapsed() < SPIN_LIMIT {
        match crew.finished.try_recv() {
            Ok(panic) => resume_unwind(panic),
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => std::hint::spin_loop(),
        }
    }
    loop {
        match crew.finished.recv_timeout(interval) {
            Ok(panic) => resume_unwind(panic),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => waiting(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;
    use crate::runtime::Workers;

    const NO_WAITING: (Duration, fn()) = (Duration::from_secs(1), || ());

    #[test]
    fn a_thread_that_has_not_begun_is_not_waited_for() {
        let pool = Workers::new(2).pool().unwrap();
        let (release, held) = mpsc::channel::<()>();
        pool.threads.spawn(move || assert!(held.recv().is_err()));
        share(&pool, 1, &|| unreachable!("the thread is busy"), |invite| invite(), NO_WAITING);
        assert!(pool.claim().is_some());
        drop(release);
    }

    #[test]
    fn a_panic_on_either_side_waits_for_the_other() {
        let pool = Workers::new(2).pool().unwrap();
        for lead_fails in [true, false] {
            let (both_began, other_ended) = (Barrier::new(2), AtomicBool::new(false));
            let side = |fails: bool| {
                both_began.wait();
                assert!(!fails, "on purpose");
                std::thread::sleep(Duration::from_millis(20));
                other_ended.store(true, Ordering::Relaxed);
            };
            let lead = |invite: &dyn Fn()| {
                invite();
                side(lead_fails);
            };
            let outcome =
                catch_unwind(AssertUnwindSafe(|| share(&pool, 1, &|| side(!lead_fails), lead, NO_WAITING)));
            assert!(outcome.is_err() && other_ended.into_inner() && pool.claim().is_some());
        }
    }
}
