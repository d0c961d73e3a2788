//! What a back end supplies so that G, the loss and its gradient can stay in the back end's memory.

use std::borrow::Cow;

use ndarray::Array2;

use crate::kernel::Kernel;
use crate::runtime::{Job, Result};

/// ρ = K / tr K, where K is the outer kernel between bags, and the sums that losses are made of.
pub(crate) struct Density<W> {
    pub(crate) matrix: W,
    pub(crate) bags: usize,
    /// tr K.
    pub(crate) trace: f64,
    /// Σ ρ².
    pub(crate) purity: f64,
    /// Σ D.
    pub(crate) distances: f64,
}

/// A loss's gradient in D or in ρ.
pub(crate) enum Slopes<'a, W> {
    /// The same in every distance.
    Distances(f64),
    /// `per_density` · ρ − `barrier`.
    Density {
        density: &'a Density<W>,
        per_density: f64,
        barrier: Option<&'a W>,
        /// The inner product of this gradient and ρ.
        through_trace: f64,
        /// Distances below this share of the self terms may be nothing but rounding. The distance between
        /// duplicates is at its minimum, with no gradient, so there the barrier would only magnify errors.
        resolution: f64,
    },
}

/// Operations on row-major f64 matrices in a back end's own memory. Each sums in a fixed order.
pub(crate) trait Losses {
    type Wide;

    fn upload_wide(&self, values: Array2<f64>) -> Result<Self::Wide>;

    fn download_wide<'a>(&self, matrix: &'a Self::Wide) -> Result<Cow<'a, Array2<f64>>>;

    /// Says that this G will be downloaded after [`Self::density`], which may then bring it along.
    fn announce_download(&self, _gram: &Self::Wide) {}

    /// The caller checks that the trace is positive and finite. `for_host` says that it will download the matrix.
    fn density(
        &self,
        job: &Job,
        outer: &Kernel,
        gram: &Self::Wide,
        for_host: bool,
    ) -> Result<Density<Self::Wide>>;

    /// Ḡ, the loss's gradient in G.
    fn loss_gradient(
        &self,
        job: &Job,
        outer: &Kernel,
        gram: &Self::Wide,
        slopes: Slopes<Self::Wide>,
    ) -> Result<Self::Wide>;

    /// G = W K Wᵀ, exactly symmetric, for the weights W of bags on items and the kernel K between items.
    fn mix(&self, weights: &Self::Wide, kernel: &Self::Wide) -> Result<Self::Wide>;

    /// Wᵀ Ḡ W, the gradient in K.
    fn mix_backward(&self, weights: &Self::Wide, upstream: &Self::Wide) -> Result<Self::Wide>;
}

/// Turns a batch's G into the loss's gradient in G.
pub(crate) type Upstream<'a, L> = &'a mut dyn FnMut(&<L as Losses>::Wide) -> Result<<L as Losses>::Wide>;
