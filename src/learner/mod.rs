//! Ridge regression, Cox's model, the SVM and the smoother. They see only kernel matrices.

mod basis;
mod cox;
mod folds;
mod repair;
pub(crate) mod ridge;
mod risk_sets;
mod smo;
mod smoother;
mod svm;
#[cfg(test)]
mod tests;
mod working_set;

use ndarray::{Array1, Array2, aview1};

pub(crate) use cox::Cox;
pub(crate) use folds::{complement, deal_folds, spaced_sample};
pub(crate) use repair::Repair;
pub(crate) use ridge::Ridge;
pub(crate) use risk_sets::{RiskSets, Spells};
pub(crate) use smoother::Smoother;
pub(crate) use svm::Svm;

use crate::runtime::linear_algebra::product;
use crate::runtime::{Job, Result, error};

/// A later candidate must lower the loss by this share, so that rounding never decides between equals.
const LEAST_IMPROVEMENT: f64 = 1e-3;

/// Every learner, under its value of the option `learner`.
const LEARNERS: [&dyn Learner; 4] = [&Ridge, &Svm, &Smoother, &Cox];

pub(crate) fn named(name: &str) -> Option<&'static dyn Learner> {
    LEARNERS.into_iter().find(|learner| learner.name() == name)
}

/// A way to fit targets from a kernel.
pub(crate) trait Learner: std::fmt::Debug + Sync {
    fn name(&self) -> &'static str;

    /// The option that lists the values of its one parameter to try.
    fn parameter(&self) -> Option<&'static str>;

    /// Chooses the parameter, among those `given` or its own, whose held-out scores have the least loss.
    fn tune<'a>(
        &self,
        job: &Job,
        kernels: &'a Kernels,
        examples: &'a Examples,
        given: Option<&[f64]>,
    ) -> Result<Tuned<'a>>;

    /// Whether it can work within the span of some of the examples.
    fn takes_landmark_bags(&self) -> bool {
        false
    }

    /// Whether it can give confounders unpenalised effects.
    fn takes_confounders(&self) -> bool {
        false
    }

    /// Whether it fits survival times, and nothing else. Ridge then judges its kernels, on the targets.
    fn fits_spells(&self) -> bool {
        false
    }

    fn only_classifies(&self) -> bool {
        false
    }

    /// Whether it averages the targets of near examples. Its kernel must then fall with distance, and need not be definite.
    fn is_local(&self) -> bool {
        false
    }
}

/// The kernel between the examples and the reference examples among them.
pub(crate) struct Kernels {
    pub(crate) all: Array2<f64>,
    /// If the kernel was itself fitted to the targets, each row as it would be had that row's targets been unknown.
    pub(crate) cross_fitted: Option<Array2<f64>>,
    /// The rising positions of the reference examples.
    pub(crate) references: Vec<usize>,
}

impl Kernels {
    /// The rows by which held-out examples are predicted.
    fn held_out(&self) -> &Array2<f64> {
        self.cross_fitted.as_ref().unwrap_or(&self.all)
    }
}

pub(crate) struct Examples<'a> {
    /// A column for each output. Classes are coded as −1 and 1.
    pub(crate) targets: &'a Array2<f64>,
    pub(crate) spells: Option<&'a Spells>,
    /// Columns that are orthonormal under the weights, and to a constant; there may be none. With them, held-out scores
    /// are the targets' mean plus what is left of the kernel's part once these columns are projected out of it.
    pub(crate) confounders: Option<Array2<f64>>,
    /// Their mean is 1.
    pub(crate) weights: Vec<f64>,
    /// The examples that are held out together, and a few folds that keep those whole.
    pub(crate) groups: &'a [Vec<usize>],
    pub(crate) folds: Vec<Vec<usize>>,
    pub(crate) losses: Losses<'a>,
    /// A more regularised fit is preferred if its loss is within this many standard errors of the best one's.
    pub(crate) leniency: f64,
}

/// Turns scores into the loss of each group.
pub(crate) type Losses<'a> = Box<dyn Fn(&Array2<f64>) -> Array1<f64> + Sync + 'a>;

impl Examples<'_> {
    /// The position of the scores to keep, among those of fits from the most regularised to the least.
    fn choose(&self, job: &Job, held_out: &[Array2<f64>]) -> Result<usize> {
        /// The losses of fewer scores take less time than waking a thread.
        const FEWEST_SHARED_SCORES: usize = 512;
        let losses = if self.targets.len() < FEWEST_SHARED_SCORES {
            held_out.iter().map(&self.losses).collect()
        } else {
            job.map(held_out.len(), |index, _| Ok((self.losses)(&held_out[index])))?
        };
        let best = best(losses.iter().map(|losses| losses.sum()))?;
        let is_near = |losses: &Array1<f64>, best: &Array1<f64>| {
            let gaps = losses - best;
            gaps.sum() <= self.leniency * gaps.std(0.0) * (gaps.len() as f64).sqrt()
        };
        Ok(best - losses[..best].iter().rev().take_while(|own| is_near(own, &losses[best])).count())
    }
}

pub(crate) struct Tuned<'a> {
    pub(crate) parameter: f64,
    /// Each example's scores from a fit that left it out.
    pub(crate) held_out: Array2<f64>,
    /// Whether each of those fits left out one group, which tilts its intercept.
    pub(crate) by_group: bool,
    /// Fits all examples at that parameter.
    pub(crate) fit: Fit<'a>,
}

type Fit<'a> = Box<dyn FnOnce(&Job) -> Result<Expansion> + 'a>;

/// What every learner fits: scores = K · coefficients + intercepts, with a column for each output.
#[derive(Clone, Debug)]
pub(crate) struct Expansion {
    pub(crate) coefficients: Array2<f64>,
    pub(crate) intercepts: Array1<f64>,
    /// For a local learner, the weights under which each row of K is first scaled to a sum of 1.
    pub(crate) normaliser: Option<Vec<f64>>,
}

impl Expansion {
    pub(crate) fn scores(&self, kernel: &Array2<f64>) -> Result<Array2<f64>> {
        let mut scores = product(kernel, &self.coefficients)?;
        if let Some(weights) = &self.normaliser {
            // A row of zeros stays so, and predicts the mean.
            for (mut scores, row) in scores.rows_mut().into_iter().zip(kernel.rows()) {
                scores /= row.dot(&aview1(weights)).max(f64::MIN_POSITIVE);
            }
        }
        Ok(scores + &self.intercepts)
    }
}

/// The position of the least loss, where a later one must be clearly less than an earlier one.
pub(crate) fn best(losses: impl IntoIterator<Item = f64>) -> Result<usize> {
    let (mut best, mut bar) = (None, f64::INFINITY);
    for (index, loss) in losses.into_iter().enumerate() {
        if loss < bar {
            (best, bar) = (Some(index), loss * (1.0 - LEAST_IMPROVEMENT));
        }
    }
    best.ok_or_else(|| error!(Numerical, "no candidate model gave finite predictions"))
}

/// The mean squared distance of the examples from their centre in feature space. Penalties and costs are
/// searched relative to it, which makes the search the same for every scale of kernel.
pub(crate) fn spread(kernel: &Array2<f64>) -> f64 {
    let count = kernel.nrows() as f64;
    let diagonal = kernel.diag().sum() / count;
    (diagonal - kernel.sum() / (count * count)).max(1e-9 * diagonal).max(f64::MIN_POSITIVE.sqrt())
}
