use ndarray::s;

use super::Context;
use crate::bags::{BAGS_PER_BATCH, Bags};
use crate::gram::landmarks::{Candidates, Landmarks, unchanged};
use crate::kernel::Kernel;
use crate::runtime::{Call, Options, Reported, Result, memory};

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
            let mut embeddings = memory::matrix(bags.len(), landmarks.width(), "the embeddings")?;
            let embed = |first: usize, batch: &Bags| {
                let own = landmarks.embed(engine, batch)?;
                embeddings.slice_mut(s![first..first + batch.len(), ..]).assign(&own);
                Ok(())
            };
            engine
                .job
                .announced("embedding the bags", || bags.for_each_batch(engine.job, BAGS_PER_BATCH, embed))?;
            Ok(embeddings)
        })
    }
}
