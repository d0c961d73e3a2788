//! Fitting a model: the checks first, then the views, then the search.

use std::sync::{Arc, OnceLock};

use super::novelty::Novelty;
use super::search::Found;
use super::{Cohort, LabelOptions, Model, Problem, Record, Search, Specification, inputs_of_encoder};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::outcome::{Labelled, Labels, LeftOut};
use crate::runtime::{Job, Result, Settings, ensure};

/// The arguments of a fit, a validation or a test, once all that can be checked before the long work has been.
#[derive(Clone)]
pub(crate) struct Study {
    /// Those that have a label, with just the encoder's features if there is one.
    pub(crate) bags: Bags,
    pub(crate) labels: Arc<Labels>,
    pub(crate) left_out: LeftOut,
    pub(crate) problem: Problem,
    pub(crate) encoder: Option<Arc<Encoder>>,
    pub(crate) specification: Specification,
}

impl Study {
    pub(crate) fn new(
        job: &Job,
        bags: &Bags,
        labels: &Labels,
        encoder: Option<&Encoder>,
        settings: Settings,
    ) -> Result<Self> {
        let Labelled { bags, labels, left_out } = labels.without_missing(job, bags)?;
        let mut specification = Specification::new(settings, &bags, encoder.is_some())?;
        ensure!(
            !specification.views[0].kind.is_given
                || left_out.positions.is_empty()
                || bags.names().and(bags.feature_names()).is_some(),
            Data,
            "some labels are missing; name the kernel matrix's rows and columns, or leave those bags out of it"
        );
        let bags = encoder.map_or_else(|| Ok(bags.clone()), |encoder| inputs_of_encoder(encoder, &bags))?;
        let mut bags = super::draft::within_reach(job, &bags, &specification)?;
        let mut options =
            LabelOptions { is_kernel: specification.views[0].kind.is_given, ..LabelOptions::new(settings) };
        if labels.is_ordered() && specification.learner.only_classifies() {
            // The SVM has no use for an order.
            options.task.get_or_insert("classify");
        }
        let problem = Problem::new(job, &mut bags, &labels, &options)?;
        specification.settle(&*problem.outcome, &bags, settings)?;
        let (labels, encoder) = (Arc::new(labels), encoder.cloned().map(Arc::new));
        Ok(Self { bags, labels, left_out, problem, encoder, specification })
    }

    /// The views, fitted to all its bags.
    pub(crate) fn cohort(&self, engine: Engine) -> Result<Cohort> {
        Cohort::fit(engine, &self.bags, Some(&self.problem), self.encoder.clone(), &self.specification)
    }
}

pub(crate) fn fit(engine: Engine, study: &Study) -> Result<Model> {
    let (job, Study { bags, problem, specification, .. }) = (engine.job, study);
    let cohort = job.part(0.0, 0.7, || study.cohort(engine))?;
    job.set_stage("selection");
    let search = Search { specification, cohort: &cohort };
    let Found { mut predictor, response, scores, held_out } =
        job.part(0.7, 1.0, || search.run(job, problem))?;

    let used = predictor.heads[0].parameter;
    if specification.parameters.as_ref().is_some_and(|given| !given.contains(&used)) {
        job.warn(&format!("the penalty was raised to {used:.3e}, the least that is numerically safe"));
    }
    if predictor.repaired > 0.0 {
        job.warn(&format!(
            "the kernel matrix is indefinite; its negative eigenvalues, {:.2e} of its spectrum, were removed",
            predictor.repaired
        ));
    }
    let (novelty, mut representation) =
        (Novelty::fit(job, &cohort, bags, &problem.groups)?, cohort.representation);
    // Views that the blend left out would only slow prediction down. Novelty needs the first of each panel.
    let leading: Vec<usize> = representation.leading_sources().collect();
    let is_used =
        |&source: &usize| leading.contains(&source) || predictor.terms().any(|term| term.source == source);
    let used: Vec<usize> = (0..representation.sources.len()).filter(is_used).collect();
    representation.sources = used.iter().map(|&source| representation.sources[source].clone()).collect();
    for term in predictor.heads.iter_mut().flat_map(|head| &mut head.terms) {
        term.source = used.partition_point(|&source| source < term.source);
    }
    let record = Record {
        names: bags.names().map(<[String]>::to_vec),
        observed: problem.outcome.observed(),
        scores,
        held_out,
        left_out: study.left_out.clone(),
    };
    Ok(Model {
        representation,
        predictor,
        response,
        novelty,
        bags: bags.len(),
        points: bags.point_count(),
        confounders: bags.confounders().iter().map(|confounder| confounder.name.clone()).collect(),
        record: Some(record),
        point_model: OnceLock::new(),
    })
}
