//! The bags that a view is given, with one sample of their points that all views share.

use std::cell::OnceCell;

use crate::bags::Bags;
use crate::runtime::{Job, Result};

/// A bag's sample has about this many values, and at least [`FEWEST_POINTS`] points.
const VALUES_PER_BAG: usize = 1 << 17;
const FEWEST_POINTS: usize = 512;

pub(crate) struct Input {
    pub(crate) bags: Bags,
    pub(crate) seed: u64,
    sample: OnceCell<Bags>,
    /// Whether `bags` have only their sizes and features, and the sample has the only points.
    pub(crate) is_outline: bool,
}

impl Input {
    pub(crate) fn new(bags: Bags, seed: u64) -> Self {
        Self { bags, seed, sample: OnceCell::new(), is_outline: false }
    }

    /// Stands for bags of the sizes that `offsets` give, which are too large to hold.
    pub(crate) fn outline(offsets: &[usize], sample: Bags, seed: u64) -> Self {
        Self { bags: sample.outline(offsets), seed, sample: sample.into(), is_outline: true }
    }

    /// The most points in the sample of a bag that has so many features.
    pub(crate) fn sample_size(dim: usize) -> usize {
        (VALUES_PER_BAG / dim).max(FEWEST_POINTS)
    }

    /// The bags with at most some thousands of points each, which is enough for their quantiles and clusters.
    pub(crate) fn sample(&self, job: &Job) -> Result<&Bags> {
        if let Some(sample) = self.sample.get() {
            return Ok(sample);
        }
        self.bags.require_coordinates("this view")?;
        let most = Self::sample_size(self.bags.dim());
        if self.bags.sizes().all(|size| size <= most) {
            return Ok(&self.bags);
        }
        let sample = self.bags.systematic_sample(job, |_| most, self.seed)?;
        Ok(self.sample.get_or_init(|| sample))
    }
}
