//! Ways to compare bags. A view reduces each bag to a row of numbers, its *summary*, and compares such rows with
//! those of its reference bags. `docs/maintainers/architecture.md` shows how to add one.

mod distances;
mod geometry;
mod input;
mod kernel_means;
mod precomputed;
mod profile;

use std::fmt::Debug;
use std::sync::Arc;

use ndarray::Array2;

pub(crate) use geometry::{Geometry, SelfTerms, typical_distance};
pub(crate) use input::Input;
pub(crate) use kernel_means::landmark_count;

use crate::bags::Bags;
use crate::engine::Engine;
use crate::gram::comparison::ComparisonOptions;
use crate::kernel::Kernel;
use crate::persist::{Reader, Writer};
use crate::runtime::{Job, Report, Result};

/// Every kind of view.
pub(crate) const KINDS: &[Kind] = &[
    kernel_means::KIND,
    profile::QUANTILES,
    profile::CLUSTERS,
    profile::ABUNDANCES,
    distances::kind("sliced_wasserstein1", &["transform", "cofactors", "directions"]),
    distances::kind("sliced_wasserstein2", &["transform", "cofactors", "directions"]),
    distances::kind("fisher", &["transform", "cofactors", "components"]),
    distances::DENSITY,
    distances::HAUSDORFF,
    precomputed::KIND,
];

pub(crate) fn named(name: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.name == name)
}

/// A fitted view, and the summaries of its reference bags. A view that needs more of them than an outline has gives
/// no rows, and waits for [`View::adopt`].
pub(crate) type Fitted = (Arc<dyn View>, Array2<f64>);
type Fit = fn(Engine, &References) -> Result<Fitted>;
type Read = fn(&Reader, &str, Shape) -> Result<Arc<dyn View>>;

/// What a model must know of a view before it has one.
#[derive(Debug)]
pub(crate) struct Kind {
    /// Its name in the option `views`, in reports and in files.
    pub(crate) name: &'static str,
    /// Fits it without labels.
    pub(crate) fit: Fit,
    /// Reads what [`View::write`] wrote, and checks all that the view relies on.
    pub(crate) read: Read,
    /// The options that it uses, of those that only some views do.
    pub(crate) options: &'static [&'static str],
    /// Whether a default model of such bags has it, and whether cross-validation then shows it alone as a baseline.
    pub(crate) is_default: fn(&Bags) -> bool,
    pub(crate) is_baseline: bool,
    /// Whether it can be fitted to an [outline](Input::outline), so that no more than a batch of bags is needed at once.
    pub(crate) streams: fn(&ViewOptions) -> bool,
    /// Its weight beside the other views until the outcome says otherwise.
    pub(crate) prior: f64,
    /// Whether a model tries the linear kernel between its bags.
    pub(crate) tries_linear: bool,
    /// The Gaussian kernels between bags that a model tries, as multiples of the typical distance.
    pub(crate) bandwidths: &'static [f64],
    /// Whether its products are means over pairs of points, which do not depend on bag size.
    pub(crate) is_unbiased: bool,
    /// Whether it gives distances alone, and no inner products.
    pub(crate) by_distance: bool,
    /// Whether only the smoother can use it, since it gives no definite kernel; and whether that is its usual learner.
    pub(crate) needs_smoother: bool,
    pub(crate) prefers_smoother: bool,
    /// Whether the bags are rows of the caller's kernel matrix, and so have no features and may be indefinite.
    pub(crate) is_given: bool,
}

impl Kind {
    /// Whether a default model of these bags, or of any of their panels, has it.
    pub(crate) fn is_default_for(&self, bags: &Bags) -> bool {
        bags.parts().any(|part| (self.is_default)(&part))
    }

    /// Whether it is for such a panel. The profiles are each for points or for counts, and the distances need points.
    pub(crate) fn suits(&self, panel: &Bags) -> bool {
        (self.is_default)(panel) || (!self.is_baseline && panel.has_coordinates())
    }

    /// A view that gives distances between bags, has no options, and is used only when it is named.
    const fn new(name: &'static str, fit: Fit, read: Read) -> Self {
        Self {
            name,
            fit,
            read,
            options: &[],
            is_default: |_| false,
            is_baseline: false,
            streams: |_| false,
            prior: 1.0,
            tries_linear: true,
            bandwidths: &[2.0, 1.0, 0.5],
            is_unbiased: false,
            by_distance: true,
            needs_smoother: false,
            prefers_smoother: false,
            is_given: false,
        }
    }
}

/// A view that is fitted to its reference bags.
///
/// Some methods take `weights` that [`View::weightings`] proposed. An empty list weighs all parts equally.
pub(crate) trait View: Debug + Send + Sync {
    /// A row for each bag, which must not depend on the other bags. They have the features of the references.
    fn summarise(&self, engine: Engine, input: &Input) -> Result<Array2<f64>>;

    /// The summaries of the reference bags.
    fn references(&self, engine: Engine) -> Result<Array2<f64>>;

    /// How the bags with these `rows` of the summaries relate to the reference bags at the positions `columns`.
    fn compare(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        weights: &[f64],
    ) -> Result<Geometry>;

    /// Writes its entries, with names that begin with `at`.
    fn write(&self, writer: &mut Writer, at: &str) -> Result<()>;

    /// Completes a view that was waiting. `summaries` are those that it has since given, of bags among which the
    /// references are at these positions. They become those that the complete view gives.
    fn adopt(&mut self, _: &Job, _summaries: &mut Array2<f64>, _references: &[usize]) -> Result<()> {
        Ok(())
    }

    /// The ways to weigh its parts that a model should try for this outcome.
    fn weightings(&self, _: &Supervision) -> Result<Vec<Weighting>> {
        Ok(vec![Weighting::EQUAL])
    }

    /// The part of it that is a mean over each bag's points, from which point scores are made.
    fn linear_part(&self) -> Option<&dyn LinearPart> {
        None
    }

    /// Adds to a model's report, if it is the model's first view.
    fn describe(&self, _: &mut Report, _weights: &[f64]) {}
}

pub(crate) trait LinearPart {
    /// Its inner products among the reference bags, which have these summaries.
    fn gram(&self, summaries: &Array2<f64>, weights: &[f64]) -> Result<Array2<f64>>;

    /// For each of `points`, which are bags of one, its inner products with the reference bags times `coefficients`.
    fn point_scores(
        &self,
        engine: Engine,
        points: &Bags,
        weights: &[f64],
        coefficients: &Array2<f64>,
    ) -> Result<Array2<f64>>;
}

/// What a view is fitted to.
pub(crate) struct References<'a> {
    /// The name of its kind.
    pub(crate) name: &'static str,
    pub(crate) input: &'a Input,
    /// Whether their points come from an encoder, and so need no transform.
    pub(crate) encoded: bool,
    /// All training bags, and the positions of the references among them.
    pub(crate) training: &'a Bags,
    pub(crate) positions: &'a [usize],
    pub(crate) options: &'a ViewOptions,
}

/// The numbers of reference bags and of features that a saved view must have.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) references: usize,
    pub(crate) dim: usize,
}

/// The part of a model's specification that views read.
#[derive(Clone)]
pub(crate) struct ViewOptions {
    /// `None` leaves each of these three to the view.
    pub(crate) transform: Option<String>,
    pub(crate) cofactors: Option<Vec<f64>>,
    pub(crate) bandwidths: Option<Vec<f64>>,
    pub(crate) kernel: Kernel,
    /// Whether to keep bag size out.
    pub(crate) debiased: bool,
    /// The number of landmark points, or 0 for exact sums.
    pub(crate) landmarks: usize,
    pub(crate) comparison: ComparisonOptions,
    /// The bags of the whole cohort, of which a fold trains on fewer.
    pub(crate) bag_count: usize,
    pub(crate) seed: u64,
}

/// What a view may learn its weights from.
pub(crate) struct Supervision<'a> {
    /// The training bags are these rows of the summaries. Each has a row of `targets`.
    pub(crate) summaries: &'a Array2<f64>,
    pub(crate) rows: &'a [usize],
    pub(crate) targets: &'a Array2<f64>,
    /// Positions among the training bags.
    pub(crate) folds: &'a [Vec<usize>],
    /// The shares that some weights deserve, by how well each predicts held-out bags.
    pub(crate) shares: &'a dyn Fn(Vec<Vec<f64>>) -> Result<Vec<f64>>,
}

#[derive(Clone)]
pub(crate) struct Weighting {
    pub(crate) weights: Vec<f64>,
    /// If there are so many weights that they would flatter held-out bags, those learned without each of the folds.
    pub(crate) without_folds: Vec<Vec<f64>>,
    /// Its part of the view's prior.
    pub(crate) prior: f64,
}

impl Weighting {
    pub(crate) const EQUAL: Self = Self { weights: Vec::new(), without_folds: Vec::new(), prior: 1.0 };
}
