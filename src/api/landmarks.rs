use super::Context;
use crate::bags::Bags;
use crate::gram::landmarks::{Candidates, Landmarks, unchanged};
use crate::kernel::Kernel;
use crate::runtime::{Call, Options, Reported, Result};

impl Context {
    /// Chooses landmarks that cover the points of `bags`, rare populations included.
    pub fn fit_landmarks(&self, kernel: &Kernel, bags: &Bags, options: &Options) -> Result<Landmarks> {
        self.run(Call::FitLandmarks, options, |engine, settings| {
            bags.require_coordinates("a choice of landmarks")?;
            kernel.check_fitted()?;
            let mut candidates =
                Candidates::new(engine, &[bags], &unchanged, settings.number("seed") as u64)?;
            candidates.choose(engine, kernel, settings.count("landmarks"))
        })
    }

    /// A row of [`Landmarks::width`] numbers for each bag, whose inner products approximate [`Self::gram`].
    ///
    /// A row is a weighted mean over the bag's points. So a bag can be fed in chunks, which [`crate::Chunks`] merges.
    pub fn embed(&self, landmarks: &Landmarks, bags: &Bags, options: &Options) -> Result<Reported> {
        self.run_reported(Call::Embed, options, |engine, _, _| {
            engine.job.announced("embedding the bags", || landmarks.embed(engine, bags))
        })
    }
}
