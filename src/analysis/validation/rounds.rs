//! Fits and predicts each fold of a cross-validation.

use std::sync::Arc;

use super::Round;
use crate::encoder;
use crate::engine::Engine;
use crate::learner::complement;
use crate::model::{Cohort, Problem, Rows, Samples, Search, Study, Training};
use crate::outcome::{Forecast, Response};
use crate::runtime::{Job, Result, memory};

/// One pass over a reader's bags serves so many folds, which are then all in memory.
const FOLDS_PER_READ: usize = 10;

/// What a model and its baselines have in common.
pub(super) struct Plan<'a> {
    pub(super) rounds: &'a [Round],
    /// Whether the views are fitted once, to all bags.
    pub(super) share: bool,
    pub(super) samples: Samples,
}

pub(super) struct Forecasts {
    /// Of the first problem in each round, and of the other problems in the first round.
    pub(super) by_round: Vec<Forecast>,
    pub(super) shuffled: Vec<Forecast>,
    /// Of the first problem in each round, for each of the companions.
    pub(super) companions: Vec<Vec<Forecast>>,
    /// That of one fold, which names the classes or the outputs.
    pub(super) response: Arc<dyn Response>,
}

/// The `problems` are the study's own, and then shuffles of it. The `companions` are baselines whose views the study has too.
pub(super) fn run(
    engine: Engine,
    study: &Study,
    companions: &[&Study],
    plan: &Plan,
    problems: &[Problem],
) -> Result<Forecasts> {
    let (job, count, rounds) = (engine.job, study.bags.len(), plan.rounds);
    // A kernel matrix from the caller has a column for every bag, so there is nothing to fit again.
    let share = plan.share || study.specification.views[0].kind.is_given;
    let fit_shared = || {
        let training = Training { problem: Some(&study.problem), encoder: study.encoder.clone() };
        Cohort::fit_all(engine, &study.bags, &[training], &study.specification, Some(&plan.samples))
    };
    let shared = if share { job.part(0.0, 0.5, fit_shared)?.pop() } else { None };
    let folds_at_once = if study.bags.has_reader() { FOLDS_PER_READ } else { 1 };
    let (start, total) = (if share { 0.5 } else { 0.0 }, rounds.iter().map(Vec::len).sum::<usize>() as f64);
    let (mut by_round, mut shuffled, mut response, mut done) = (Vec::new(), Vec::new(), None, 0.0);
    let mut of_companions: Vec<Vec<Forecast>> = companions.iter().map(|_| Vec::new()).collect();
    for (index, round) in rounds.iter().enumerate() {
        let (problems, mut all) =
            (if index == 0 { problems } else { &problems[..1] }, Vec::<Forecast>::new());
        for folds in round.chunks(folds_at_once) {
            let [from, to] =
                [done, done + folds.len() as f64].map(|done| start + (1.0 - start) * done / total);
            let by_fold = job.part(from, to, || {
                let own = if share {
                    Vec::new()
                } else {
                    job.part(0.0, 0.8, || cohorts(engine, study, plan, folds))?
                };
                let predict = |(fold, tested): (usize, &Vec<usize>)| {
                    let cohort = shared.as_ref().unwrap_or_else(|| &own[fold]);
                    job.nth_part(fold, folds.len(), || {
                        let mut found = predict(job, study, cohort, tested, problems)?;
                        for companion in companions {
                            let part = &cohort.part_for(&companion.specification)?;
                            found.extend(predict(job, companion, part, tested, &problems[..1])?);
                        }
                        Ok(found)
                    })
                };
                job.part(0.8, 1.0, || folds.iter().enumerate().map(predict).collect::<Result<Vec<_>>>())
            })?;
            for (tested, found) in folds.iter().zip(by_fold) {
                for (problem, (forecast, own)) in found.into_iter().enumerate() {
                    if problem == all.len() {
                        all.push(blank_like(&forecast, count)?);
                    }
                    for (row, &bag) in tested.iter().enumerate() {
                        all[problem].values.row_mut(bag).assign(&forecast.values.row(row));
                        all[problem].ranks.row_mut(bag).assign(&forecast.ranks.row(row));
                    }
                    response.get_or_insert(own);
                }
            }
            done += folds.len() as f64;
        }
        of_companions.iter_mut().zip(all.drain(problems.len()..)).for_each(|(rounds, own)| rounds.push(own));
        shuffled.extend(all.drain(1..));
        by_round.extend(all);
    }
    Ok(Forecasts {
        by_round,
        shuffled,
        companions: of_companions,
        response: response.expect("there is a fold"),
    })
}

/// A forecast of `count` bags, none of them tested yet.
fn blank_like(forecast: &Forecast, count: usize) -> Result<Forecast> {
    let blank = |width| memory::matrix(count, width, "the predictions").map(|zeros| zeros + f64::NAN);
    Ok(Forecast { values: blank(forecast.values.ncols())?, ranks: blank(forecast.ranks.ncols())? })
}

/// For each fold, the views and any encoder, fitted to the bags that it does not test.
fn cohorts(engine: Engine, study: &Study, plan: &Plan, folds: &[Vec<usize>]) -> Result<Vec<Cohort>> {
    let (job, Study { bags, problem, specification, .. }) = (engine.job, study);
    let problems: Vec<Problem> =
        folds.iter().map(|tested| problem.select(&complement(tested, bags.len()))).collect();
    let training = |(fold, problem)| {
        let Problem { rows, .. }: &Problem = problem;
        let refit = |encoder| {
            let kept = bags.subset(job, rows)?.held_for(job, "training an encoder in each fold")?;
            job.nth_part(fold, folds.len(), || encoder::refit(engine, encoder, &kept).map(Arc::new))
        };
        Ok(Training { problem: Some(problem), encoder: study.encoder.as_deref().map(refit).transpose()? })
    };
    let start = if study.encoder.is_some() { 0.6 } else { 0.0 };
    let trainings: Vec<Training> =
        job.part(0.0, start, || problems.iter().enumerate().map(training).collect())?;
    job.part(start, 1.0, || Cohort::fit_all(engine, bags, &trainings, specification, Some(&plan.samples)))
}

/// Each problem's predictions of the tested bags.
fn predict(
    job: &Job,
    Study { bags, specification, .. }: &Study,
    cohort: &Cohort,
    tested: &[usize],
    problems: &[Problem],
) -> Result<Vec<(Forecast, Arc<dyn Response>)>> {
    let kept = complement(tested, bags.len());
    let predict = |job: &Job, problem: usize| {
        let (training, tested) = (problems[problem].select(&kept), problems[problem].select(tested));
        let found = Search { specification, cohort }.run(job, &training)?;
        let rows = Rows { summaries: &cohort.summaries, bags: &tested.rows, donors: &tested.donors };
        let scores = found.predictor.scores(job, &cohort.representation.sources, rows)?;
        Ok((found.response.forecast(scores, &found.held_out, &*training.outcome), found.response))
    };
    job.map_jobs(problems.len(), predict)
}
