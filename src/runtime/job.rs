use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::workers::Pool;
use super::{Error, Options, Progress, Result, Workers, crew, error};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A step's pace is measured for this long, and its end is announced if that is [`LONG_WORK`] away.
const PACE_INTERVAL: Duration = Duration::from_secs(1);
const LONG_WORK: Duration = Duration::from_secs(30);

/// A step whose time is still to be estimated.
#[derive(Clone, Copy)]
struct Unannounced {
    what: &'static str,
    span: (f64, f64),
    began: Instant,
}

/// Returns false once the call is cancelled.
pub(crate) type GoOn<'a> = &'a dyn Fn() -> bool;

/// One call in progress. It stays on the calling thread, and with it the caller's callbacks.
pub(crate) struct Job<'a> {
    workers: &'a Workers,
    options: &'a Options,
    index_base: usize,
    /// For a task of another job, whether that job goes on.
    parent: Option<GoOn<'a>>,
    pool: OnceCell<Arc<Pool>>,
    stage: Cell<&'static str>,
    /// The start and length of the current step's share of the whole call.
    span: Cell<(f64, f64)>,
    fraction: Cell<f64>,
    last_poll: Cell<Option<Instant>>,
    unannounced: Cell<Option<Unannounced>>,
    warnings: RefCell<HashSet<String>>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        workers: &'a Workers,
        options: &'a Options,
        index_base: usize,
        stage: &'static str,
    ) -> Self {
        Self {
            workers,
            options,
            index_base,
            parent: None,
            pool: OnceCell::new(),
            stage: Cell::new(stage),
            span: Cell::new((0.0, 1.0)),
            fraction: Cell::new(0.0),
            last_poll: Cell::new(None),
            unannounced: Cell::new(None),
            warnings: RefCell::default(),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        self.workers.threads()
    }

    /// A zero-based index as the caller's language counts it.
    pub(crate) fn position(&self, index: usize) -> usize {
        index.saturating_add(self.index_base)
    }

    /// A warning that each fold repeats is given once.
    pub(crate) fn warn(&self, message: &str) {
        let repeated = !self.warnings.borrow_mut().insert(message.to_owned());
        if let Some(callback) = self.options.warning.as_ref().filter(|_| !repeated) {
            callback(message);
        }
    }

    pub(crate) fn set_stage(&self, stage: &'static str) {
        self.stage.set(stage);
    }

    /// Runs `step` as the part of the current step between the fractions `from` and `to`.
    pub(crate) fn part<T>(&self, from: f64, to: f64, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let (start, length) = self.span.get();
        self.span.set((start + from * length, (to - from) * length));
        let result = self.advance(0.0).and_then(|()| step());
        self.span.set((start, length));
        result
    }

    /// Runs `step` as number `index` of `count` equal parts.
    pub(crate) fn nth_part<T>(
        &self,
        index: usize,
        count: usize,
        step: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.part(index as f64 / count as f64, (index + 1) as f64 / count as f64, step)
    }

    /// Records how much of the current step is done, and fails if the caller has cancelled.
    pub(crate) fn advance(&self, done: f64) -> Result<()> {
        let (start, length) = self.span.get();
        self.fraction.set((start + done * length).clamp(self.fraction.get(), 1.0));
        self.announce();
        self.poll()
    }

    /// Runs `step`, which must advance at an even pace. If it is long, a warning gives its estimated time.
    pub(crate) fn announced<T>(&self, what: &'static str, step: impl FnOnce() -> Result<T>) -> Result<T> {
        self.unannounced.set(Some(Unannounced { what, span: self.span.get(), began: Instant::now() }));
        let result = step();
        self.unannounced.set(None);
        result
    }

    fn announce(&self) {
        let Some(Unannounced { what, span: (start, length), began }) = self.unannounced.get() else { return };
        // The clock starts at the first progress, which leaves out packing.
        let done = (self.fraction.get() - start) / length;
        if done <= 0.0 {
            return self.unannounced.set(Some(Unannounced {
                what,
                span: (start, length),
                began: Instant::now(),
            }));
        }
        if began.elapsed() < PACE_INTERVAL {
            return;
        }
        self.unannounced.set(None);
        let seconds = began.elapsed().as_secs_f64() / done;
        if seconds >= LONG_WORK.as_secs_f64() {
            let (unit, name) = match seconds {
                ..120.0 => (1.0, "seconds"),
                ..7200.0 => (60.0, "minutes"),
                _ => (3600.0, "hours"),
            };
            self.warn(&format!("{what} will take about {:.0} {name}", seconds / unit));
        }
    }

    /// Fails if the caller has cancelled. Cheap enough for any loop whose turns take a microsecond.
    pub(crate) fn poll(&self) -> Result<()> {
        if self.parent.is_some_and(|go_on| !go_on()) {
            return Err(cancellation());
        }
        let Some(callback) = &self.options.progress else { return Ok(()) };
        if self.last_poll.get().is_some_and(|last| last.elapsed() < POLL_INTERVAL) {
            return Ok(());
        }
        let answer = callback(Progress { stage: self.stage.get(), fraction: self.fraction.get() });
        self.last_poll.set(Some(Instant::now()));
        if answer.is_continue() { Ok(()) } else { Err(cancellation()) }
    }

    /// Runs `work` on every task, on all threads. Tasks must be short: cancelling waits for them.
    pub(crate) fn for_each<T>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    ) -> Result<()> {
        self.for_each_with(tasks, || (), |(), task| work(task))
    }

    /// Like [`Self::for_each`], for work that can fail. The error is that of the first task that did.
    pub(crate) fn try_for_each<T>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        work: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let failures = Mutex::new(BTreeMap::new());
        self.for_each(tasks.enumerate(), |(index, task)| {
            if let Err(error) = work(task) {
                failures.lock().unwrap_or_else(PoisonError::into_inner).insert(index, error);
            }
        })?;
        failures.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().next().map_or(Ok(()), Err)
    }

    /// Like [`Self::for_each`], with scratch space for each thread.
    pub(crate) fn for_each_with<T, S>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) + Sync,
    ) -> Result<()> {
        self.run_tasks(tasks, scratch, |space, task, _| work(space, task))
    }

    /// The results of `work` on `0..count`, in order, or the first of its errors.
    /// Long work should stop early, with any result, once its second argument returns false.
    pub(crate) fn map<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize, GoOn) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut results: Vec<Option<Result<T>>> = (0..count).map(|_| None).collect();
        let slots = results.iter_mut().enumerate();
        self.run_tasks(slots, || (), |(), (index, slot), go_on| *slot = Some(work(index, go_on)))?;
        results.into_iter().flatten().collect()
    }

    /// Like [`Self::map`], for work that needs a job. Several tasks each get one of a single thread, which gives no
    /// warnings and is cancelled with this one.
    pub(crate) fn map_jobs<T: Send>(
        &self,
        count: usize,
        work: impl Fn(&Job, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if count == 1 {
            return Ok(vec![work(self, 0)?]);
        }
        let (workers, options) = (Workers::new(1), Options::new());
        let (index_base, stage, cancellable) = (self.index_base, self.stage.get(), self.is_cancellable());
        self.map(count, |index, go_on| {
            let parent = cancellable.then_some(go_on);
            work(&Job { parent, ..Job::new(&workers, &options, index_base, stage) }, index)
        })
    }

    fn is_cancellable(&self) -> bool {
        self.options.progress.is_some() || self.parent.is_some()
    }

    /// Runs a factorisation that cannot be interrupted on a thread of its own. After cancelling, it finishes there unheeded.
    pub(crate) fn abandonable<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if !self.is_cancellable() {
            return work();
        }
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().name(Workers::THREAD_NAME.to_owned());
        thread
            .spawn(move || drop(sender.send(work())))
            .map_err(|cause| error!(Memory, "cannot start a thread: {cause}"))?;
        let stage = self.stage.replace("factorisation");
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => self.poll()?,
                finished => {
                    self.stage.set(stage);
                    return finished.map_err(|_| error!(Internal, "a bug in distkern: a thread panicked"))?;
                }
            }
        }
    }

    /// Like [`Self::for_each_with`], for long tasks, which stop early once their last argument returns false.
    pub(crate) fn run_tasks<T, S>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T, GoOn) + Sync,
    ) -> Result<()> {
        let helpers = self.threads().min(tasks.size_hint().1.unwrap_or(usize::MAX)).saturating_sub(1);
        let tasks = Mutex::new(tasks);
        self.share(helpers, &|go_on| {
            let mut space = None;
            while go_on() {
                let Some(task) = tasks.lock().unwrap_or_else(PoisonError::into_inner).next() else { break };
                work(space.get_or_insert_with(&scratch), task, go_on);
            }
        })
    }

    /// Runs `drain` here, and on up to `helpers` pool threads as other calls leave them idle.
    fn share(&self, helpers: usize, drain: &(dyn Fn(GoOn) + Sync)) -> Result<()> {
        let cancelled = AtomicBool::new(false);
        let go_on_there = || !cancelled.load(Ordering::Relaxed);
        let go_on_here = || {
            if go_on_there() && self.poll().is_err() {
                cancelled.store(true, Ordering::Relaxed);
            }
            go_on_there()
        };
        if helpers == 0 {
            drain(&go_on_here);
        } else {
            let lead = |invite: &dyn Fn()| {
                drain(&|| {
                    invite();
                    go_on_here()
                });
            };
            let waiting = (POLL_INTERVAL, || _ = go_on_here());
            crew::share(self.pool()?, helpers, &|| drain(&go_on_there), lead, waiting);
        }
        if go_on_there() { Ok(()) } else { Err(cancellation()) }
    }

    fn pool(&self) -> Result<&Pool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool = self.workers.pool()?;
        Ok(self.pool.get_or_init(|| pool))
    }
}

fn cancellation() -> Error {
    error!(Cancelled, "cancelled by the caller")
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_call_never_waits_for_one_that_holds_the_pool() {
        let (workers, options, all_busy) = (Workers::new(2), Options::new(), Barrier::new(3));
        let (other_call_done, signal) = mpsc::channel::<()>();
        let signal = Mutex::new(signal);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let hold = |_| {
                    all_busy.wait();
                    let waited = signal.lock().unwrap().recv_timeout(Duration::from_secs(60));
                    assert_eq!(waited, Err(RecvTimeoutError::Disconnected));
                };
                Job::new(&workers, &options, 0, "long").for_each(0..2, hold).unwrap();
            });
            all_busy.wait();
            let doubles = Job::new(&workers, &options, 0, "short").map(3, |index, _| Ok(2 * index));
            assert_eq!(doubles.unwrap(), [0, 2, 4]);
            drop(other_call_done);
        });
    }

    #[test]
    fn a_thread_that_falls_idle_joins_a_call_in_progress() {
        let (workers, options) = (Workers::new(2), Options::new());
        let pool = workers.pool().unwrap();
        let taken = Mutex::new(pool.claim());
        let helped = AtomicBool::new(false);
        let began = Instant::now();
        let work = |(): &mut (), _, go_on: GoOn| {
            taken.lock().unwrap().take();
            helped.fetch_or(std::thread::current().name() == Some(Workers::THREAD_NAME), Ordering::Relaxed);
            while go_on() && !helped.load(Ordering::Relaxed) {
                assert!(began.elapsed().as_secs() < 60);
            }
        };
        Job::new(&workers, &options, 0, "long").run_tasks(0..2, || (), work).unwrap();
        assert!(pool.claim().is_some());
    }
}
