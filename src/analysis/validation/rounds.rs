//! Fits and predicts each fold of a cross-validation.

use std::sync::Arc;

use super::Round;
use crate::encoder;
use crate::engine::Engine;
use crate::learner::complement;
use crate::model::{Cohort, Problem, Rows, Search, Study};
use crate::outcome::{Forecast, Response};
use crate::runtime::{Job, Result, memory};

pub(super) struct Forecasts {
    /// Of the first problem in each round, and of the other problems in the first round.
    pub(super) by_round: Vec<Forecast>,
    pub(super) shuffled: Vec<Forecast>,
    /// That of one fold, which names the classes or the outputs.
    pub(super) response: Arc<dyn Response>,
}

/// The `problems` are the study's own, and then shuffles of it. With `share`, the views are fitted once, to all bags.
pub(super) fn run(
    engine: Engine,
    study: &Study,
    rounds: &[Round],
    problems: &[Problem],
    share: bool,
) -> Result<Forecasts> {
    let (job, count) = (engine.job, study.bags.len());
    // A kernel matrix from the caller has a column for every bag, so there is nothing to fit again.
    let share = share || study.specification.views[0].kind.is_given;
    let shared = share.then(|| job.part(0.0, 0.5, || study.cohort(engine))).transpose()?;
    let (start, total) = (if share { 0.5 } else { 0.0 }, rounds.iter().map(Vec::len).sum::<usize>() as f64);
    let (mut by_round, mut shuffled, mut response, mut done) = (Vec::new(), Vec::new(), None, 0.0);
    for (index, round) in rounds.iter().enumerate() {
        let (problems, mut all) =
            (if index == 0 { problems } else { &problems[..1] }, Vec::<Forecast>::new());
        for tested in round {
            let [from, to] = [done, done + 1.0].map(|done| start + (1.0 - start) * done / total);
            let found = job.part(from, to, || fold(engine, study, shared.as_ref(), tested, problems))?;
            for (problem, (Forecast { values, ranks }, own)) in found.into_iter().enumerate() {
                if problem == all.len() {
                    let blank =
                        |width| memory::matrix(count, width, "the predictions").map(|zeros| zeros + f64::NAN);
                    all.push(Forecast { values: blank(values.ncols())?, ranks: blank(ranks.ncols())? });
                }
                for (row, &bag) in tested.iter().enumerate() {
                    all[problem].values.row_mut(bag).assign(&values.row(row));
                    all[problem].ranks.row_mut(bag).assign(&ranks.row(row));
                }
                response.get_or_insert(own);
            }
            done += 1.0;
        }
        shuffled.extend(all.drain(1..));
        by_round.extend(all);
    }
    Ok(Forecasts { by_round, shuffled, response: response.expect("there is a fold") })
}

/// Each problem's predictions of the tested bags.
fn fold(
    engine: Engine,
    study: &Study,
    shared: Option<&Cohort>,
    tested: &[usize],
    problems: &[Problem],
) -> Result<Vec<(Forecast, Arc<dyn Response>)>> {
    let (job, Study { bags, specification, .. }) = (engine.job, study);
    let kept = complement(tested, bags.len());
    let fit_views = || {
        let refit = |encoder| {
            job.part(0.0, 0.5, || encoder::refit(engine, encoder, &bags.subset(job, &kept)?).map(Arc::new))
        };
        let encoder = study.encoder.as_deref().map(refit).transpose()?;
        let start = if encoder.is_some() { 0.5 } else { 0.0 };
        job.part(start, 0.8, || {
            Cohort::fit(engine, bags, Some(&study.problem.select(&kept)), encoder, specification)
        })
    };
    let own = shared.is_none().then(fit_views).transpose()?;
    let cohort = shared.or(own.as_ref()).expect("it is one or the other");
    let predict = |job: &Job, problem: usize| {
        let (training, tested) = (problems[problem].select(&kept), problems[problem].select(tested));
        let found = Search { specification, cohort }.run(job, &training)?;
        let rows = Rows { summaries: &cohort.summaries, bags: &tested.rows, donors: &tested.donors };
        let scores = found.predictor.scores(job, &cohort.representation.sources, rows)?;
        Ok((found.response.forecast(scores, &found.held_out, &*training.outcome), found.response))
    };
    job.part(0.8, 1.0, || job.map_jobs(problems.len(), predict))
}
