//! Fitting a model: the checks first, then the geometry, then the search.

use super::bank::Bank;
use super::labels::Labels;
use super::problem::Problem;
use super::representation::Similarity;
use super::search::{Learner, Search, choose_blends, landmark_bags};
use super::{Model, novelty};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Job, Result, Settings, ensure};

/// The problem and its learner, once all that can be checked before the long work has been.
pub(super) fn check(
    job: &Job,
    bags: &Bags,
    labels: &Labels,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<(Problem, Learner)> {
    let problem = Problem::new(job, bags, labels, settings)?;
    problem
        .target
        .check_features(&encoder.map_or_else(|| Ok(bags.clone()), |encoder| encoder.inputs_of(bags))?)?;
    let learner = Learner::choose(&problem.target, bags.len(), settings)?;
    Search::check(learner, &problem, settings)?;
    Ok((problem, learner))
}

/// The candidate kernels, on the reference bags that `learner` needs.
pub(super) fn fit_bank<'a>(
    engine: Engine,
    bags: &Bags,
    encoder: Option<&'a Encoder>,
    learner: Learner,
    settings: Settings,
) -> Result<Bank<'a>> {
    let landmarks = if learner == Learner::Ridge { landmark_bags(bags.len(), settings)? } else { None };
    Bank::fit(engine, bags, encoder, landmarks, settings)
}

pub(crate) fn fit(
    engine: Engine,
    bags: &Bags,
    labels: &Labels,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<Model> {
    let job = engine.job;
    ensure!(!labels.has_folds(), Argument, "only cross-validation uses folds; a fit chooses its own");
    let (problem, learner) = check(job, bags, labels, encoder, settings)?;
    let (representation, mut training) = job.part(0.0, 0.9, || {
        let bank = fit_bank(engine, bags, encoder, learner, settings)?;
        let everyone: Vec<usize> = (0..bags.len()).collect();
        bank.represent(engine, choose_blends(job, &bank, &everyone, std::slice::from_ref(&problem))?[0])
    })?;
    job.set_stage("selection");
    let search = Search { job, settings, learner, training: &training };
    let predictor = job.part(0.9, 1.0, || search.run(std::slice::from_ref(&problem)))?.remove(0);

    let used = predictor.heads[0].parameter;
    if settings.numbers("penalty").is_some_and(|penalties| !penalties.contains(&used)) {
        job.warn(&format!("the penalty was raised to {used:.3e}, the least that is numerically safe"));
    }
    if training.scales.precomputed && predictor.repaired > 0.0 {
        job.warn(&format!(
            "the kernel matrix is indefinite; its negative eigenvalues, {:.2e} of its spectrum, were removed",
            predictor.repaired
        ));
    }
    if let (Similarity::Landmarks(kernel), None) = (&representation.similarity, &training.among) {
        kernel.restore_diagonal(&mut training.all.gram);
    }
    Ok(Model {
        training_scores: predictor.scores(job, &training.all)?,
        novelty_scale: novelty::scale(&training, &problem.groups),
        names: bags.names().map(<[String]>::to_vec),
        points: bags.point_count(),
        representation,
        predictor,
        target: problem.target,
    })
}
