//! The safe Rust API: methods of [`Context`] that check their arguments and options, and start a job.

mod analysis;
mod bags;
mod comparison;
mod gram;
mod landmarks;
mod learning;
mod populations;

pub use gram::{EntropyLoss, Gradients};

use crate::bags::Bags;
use crate::engine::{Backend, Engine, Precision};
use crate::runtime::{Call, Job, Options, Report, Reported, Result, Settings, Workers};

/// Both sides of a comparison, with all their points at hand.
fn held_pair(job: &Job, a: &Bags, b: Option<&Bags>) -> Result<(Bags, Option<Bags>)> {
    Ok((a.held(job)?, b.map(|b| b.held(job)).transpose()?))
}

/// Threads and a device. Calls from several threads may share one context, and it survives a fork.
pub struct Context {
    workers: Workers,
    backend: Backend,
    index_base: usize,
}

impl Context {
    /// Takes the options of `context`.
    pub fn new(options: &Options) -> Result<Self> {
        let settings = options.settings(Call::Context)?;
        Ok(Self {
            workers: Workers::new(settings.count("threads")),
            backend: Backend::new(settings)?,
            index_base: settings.count("index_base"),
        })
    }

    /// The device, instruction set and threads that it uses.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        self.backend.describe(&mut report);
        report.add_count("threads", self.workers.threads());
        report
    }

    fn run<T>(
        &self,
        call: Call,
        options: &Options,
        work: impl FnOnce(Engine, Settings) -> Result<T>,
    ) -> Result<T> {
        let settings = options.settings(call)?;
        let job = Job::new(&self.workers, options, self.index_base, call.name());
        job.poll()?;
        work(
            Engine { job: &job, backend: &self.backend, precision: Precision::from_settings(settings) },
            settings,
        )
    }

    /// [`Self::run`], with a report of where and how the work was done, to which `work` may add.
    fn run_reported<T>(
        &self,
        call: Call,
        options: &Options,
        work: impl FnOnce(Engine, Settings, &mut Report) -> Result<T>,
    ) -> Result<Reported<T>> {
        self.run(call, options, |engine, settings| {
            let mut report = self.describe();
            report.add_texts("precision", [settings.choice("precision")]);
            Ok(Reported { value: work(engine, settings, &mut report)?, report })
        })
    }
}
