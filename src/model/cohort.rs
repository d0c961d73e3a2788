//! The views of a cohort, fitted to its training bags. The search for a model, the map and the tests all start here.

use std::sync::Arc;

use super::draft::{self, Draft};
use super::forms::Samples;
use super::problem::Problem;
use super::representation::{Representation, Summaries};
use super::specification::Specification;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Job, Result, memory};
use crate::view::{Geometry, typical_distance};

/// The part of the work on a large cohort that comes before the pass over all its points.
const DRAFTING_SHARE: f64 = 0.2;

pub(crate) struct Cohort {
    pub(crate) representation: Representation,
    /// Of all bags, including those that are not for training.
    pub(crate) summaries: Summaries,
    /// The rising positions of the reference bags.
    pub(crate) references: Vec<usize>,
    /// Each training bag's place in an order that comes from the data, along which samples and folds are drawn.
    pub(crate) keys: Vec<f64>,
}

/// What one cohort is fitted to: the bags of the problem, or all if there is none.
pub(crate) struct Training<'a> {
    pub(crate) problem: Option<&'a Problem>,
    pub(crate) encoder: Option<Arc<Encoder>>,
}

impl Cohort {
    /// Fits to the bags of `problem`, or to all if there is none. The bags have just the encoder's features.
    pub(crate) fn fit(
        engine: Engine,
        bags: &Bags,
        problem: Option<&Problem>,
        encoder: Option<Arc<Encoder>>,
        specification: &Specification,
    ) -> Result<Self> {
        Ok(Self::fit_all(engine, bags, &[Training { problem, encoder }], specification, None)?.remove(0))
    }

    /// A cohort for each of the `trainings`, from one pass over the points. Each is as it would be alone.
    pub(crate) fn fit_all(
        engine: Engine,
        bags: &Bags,
        trainings: &[Training],
        specification: &Specification,
        samples: Option<&Samples>,
    ) -> Result<Vec<Self>> {
        let (job, bags) = (engine.job, &draft::within_reach(engine.job, bags, specification)?);
        let count = trainings[0].problem.map_or(bags.len(), |problem| problem.rows.len());
        let share = if bags.is_large() && draft::streams(specification) {
            DRAFTING_SHARE
        } else {
            count.min(specification.reference_bags) as f64 / bags.len() as f64
        };
        let draft = |(index, training)| {
            job.nth_part(index, trainings.len(), || {
                Draft::new(engine, bags, training, specification, samples)
            })
        };
        let drafts = job.part(0.0, share, || trainings.iter().enumerate().map(draft).collect())?;
        job.part(share, 1.0, || Draft::complete(engine, bags, drafts))
    }

    /// The part that serves a specification which this cohort's [includes](Specification::includes).
    pub(crate) fn part_for(&self, alone: &Specification) -> Result<Self> {
        let all = self.representation.sources.iter().zip(&self.summaries.by_source);
        let own = all.filter(|(source, _)| source.choice.name() == alone.views[0].name());
        let sources = own.clone().map(|(source, _)| source.clone()).collect();
        let by_source = own.map(|(_, rows)| memory::copy(rows)).collect::<Result<_>>()?;
        Ok(Self {
            representation: Representation { sources, ..self.representation.clone() },
            summaries: Summaries { by_source, covariates: self.summaries.covariates.clone() },
            references: self.references.clone(),
            keys: self.keys.clone(),
        })
    }

    /// All bags against the reference bags, under the first view with equal weights. Panels count equally.
    pub(crate) fn geometry(&self, job: &Job) -> Result<Geometry> {
        let rows: Vec<usize> = (0..self.keys.len()).collect();
        let columns: Vec<usize> = (0..self.references.len()).collect();
        let of = |source: usize| {
            let view = &*self.representation.sources[source].view;
            super::kernel::geometry(job, view, &self.summaries.by_source[source], &rows, &columns)
        };
        if self.representation.panels.is_empty() {
            return of(0);
        }
        let mut sum = Geometry::of_distances(memory::matrix(rows.len(), columns.len(), "the Gram matrix")?);
        for source in self.representation.leading_sources() {
            let own = of(source)?;
            sum.add(typical_distance(&memory::rows_of(&own.products, &self.references)?)?.recip(), &own);
        }
        Ok(sum)
    }
}
