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
}

impl Input {
    pub(crate) fn new(bags: Bags, seed: u64) -> Self {
        Self { bags, seed, sample: OnceCell::new() }
    }

    /// The bags with at most some thousands of points each, which is enough for their quantiles and clusters.
    pub(crate) fn sample(&self, job: &Job) -> Result<&Bags> {
        self.bags.require_coordinates("this view")?;
        let most = (VALUES_PER_BAG / self.bags.dim()).max(FEWEST_POINTS);
        if self.bags.sizes().all(|size| size <= most) {
            return Ok(&self.bags);
        }
        if let Some(sample) = self.sample.get() {
            return Ok(sample);
        }
        let sample = self.bags.systematic_sample(job, |_| most, self.seed)?;
        Ok(self.sample.get_or_init(|| sample))
    }
}
