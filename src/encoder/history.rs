//! What training records of its batches, each before its step.

use ndarray::Array2;

use crate::gram::diagnostics::{Spectrum, Spread};
use crate::kernel::Kernel;
use crate::runtime::{Dimension, Job, Report, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    /// The loss and the Rényi-2 entropy at each step.
    pub(crate) steps: Vec<[f64; 2]>,
    pub(crate) snapshots: Vec<Snapshot>,
}

/// The diagnostics of one batch.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    /// The number of steps before this batch.
    pub(crate) step: usize,
    pub(crate) spread: Spread,
    pub(crate) spectrum: Spectrum,
}

impl Snapshot {
    pub(super) fn new(job: &Job, step: usize, gram: &Array2<f64>, outer: &Kernel) -> Result<Self> {
        Ok(Self { step, spread: Spread::new(gram), spectrum: Spectrum::new(job, gram, outer)? })
    }
}

impl History {
    /// The snapshots' spectra as the rows of a matrix, and its width. Those of smaller batches end in zeros.
    pub(crate) fn spectra(&self) -> (Vec<f64>, usize) {
        let spectra = || self.snapshots.iter().map(|snapshot| &snapshot.spectrum.0);
        let width = spectra().map(Vec::len).max().unwrap_or(1);
        let rows =
            spectra().flat_map(|values| values.iter().copied().chain(std::iter::repeat(0.0)).take(width));
        (rows.collect(), width)
    }

    pub(super) fn describe(&self, report: &mut Report) {
        report.add_count("steps", self.steps.len());
        let steps = [Dimension::new("step", self.steps.len(), None)];
        report.add_array("loss", &steps, self.steps.iter().map(|step| step[0]));
        report.add_array("entropy", &steps, self.steps.iter().map(|step| step[1]));
        let steps = [Dimension::new("step", self.snapshots.len(), None)];
        let mut add = |name, value: fn(&Snapshot) -> f64| {
            report.add_array(name, &steps, self.snapshots.iter().map(value))
        };
        add("diagnostic_steps", |snapshot| snapshot.step as f64);
        add("von_neumann_entropy", |snapshot| snapshot.spectrum.entropy(1.0));
        add("variance", |snapshot| snapshot.spread.variance());
        add("mean_squared_norm", |snapshot| snapshot.spread.mean_squared_norm);
        add("mixture_squared_norm", |snapshot| snapshot.spread.mixture_squared_norm);
        let (spectra, width) = self.spectra();
        let steps = Dimension::labelled("step", self.snapshots.iter().map(|snapshot| snapshot.step));
        report.add_array("spectrum", &[steps, Dimension::new("rank", width, None)], spectra);
    }
}
