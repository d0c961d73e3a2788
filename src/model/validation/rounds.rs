//! Fits and predicts each fold of a cross-validation.

use std::collections::BTreeSet;

use ndarray::Array2;

use super::Round;
use crate::bags::Bags;
use crate::encoder::{self, Encoder};
use crate::engine::Engine;
use crate::learner::calibration::{class_scores, probabilities};
use crate::learner::complement;
use crate::model::bank::Bank;
use crate::model::blend::Blend;
use crate::model::fit::fit_bank;
use crate::model::geometry::{Geometry, Training};
use crate::model::problem::Problem;
use crate::model::search::{Learner, Search, choose_blends};
use crate::runtime::{Result, Settings, memory};

pub(super) struct Validation<'a> {
    engine: Engine<'a>,
    bags: &'a Bags,
    encoder: Option<&'a Encoder>,
    learner: Learner,
    settings: Settings<'a>,
    /// The candidate kernels of all bags, if the folds share them.
    shared: Option<Bank<'a>>,
    /// The geometry of all bags under the shared blend that was last chosen.
    latest: Option<(Blend, Training)>,
}

impl<'a> Validation<'a> {
    pub(super) fn new(
        engine: Engine<'a>,
        bags: &'a Bags,
        encoder: Option<&'a Encoder>,
        learner: Learner,
        settings: Settings<'a>,
    ) -> Self {
        Self { engine, bags, encoder, learner, settings, shared: None, latest: None }
    }

    /// Does the work that needs no labels once, for all folds.
    pub(super) fn share(&mut self) -> Result<()> {
        self.shared = Some(fit_bank(self.engine, self.bags, self.encoder, self.learner, self.settings)?);
        Ok(())
    }

    /// The first problem's predictions in each round, and the other problems' in the first round.
    pub(super) fn run(&mut self, rounds: &[Round], problems: &[Problem]) -> Result<[Vec<Array2<f64>>; 2]> {
        let (job, mut by_round, mut others) = (self.engine.job, Vec::new(), Vec::new());
        for (index, round) in rounds.iter().enumerate() {
            let problems = if index == 0 { problems } else { &problems[..1] };
            let mut predictions = job.nth_part(index, rounds.len(), || self.round(round, problems))?;
            others.extend(predictions.drain(1..));
            by_round.extend(predictions);
        }
        Ok([by_round, others])
    }

    /// For each problem, each bag's probabilities or values; NaN for a bag that no fold tests.
    fn round(&mut self, round: &Round, problems: &[Problem]) -> Result<Vec<Array2<f64>>> {
        let (job, target) = (self.engine.job, &problems[0].target);
        let width = target.classes().map_or_else(|| target.matrix().ncols(), |(names, _)| names.len());
        let blank = |_| Ok(memory::matrix(self.bags.len(), width, "the predictions")? + f64::NAN);
        let mut predictions = problems.iter().map(blank).collect::<Result<Vec<Array2<f64>>>>()?;
        for (index, tested) in round.iter().enumerate() {
            let kept = complement(tested, self.bags.len());
            let problems: Vec<Problem> = problems.iter().map(|problem| problem.select(&kept)).collect();
            let found = job.nth_part(index, round.len(), || self.fold(&kept, tested, &problems))?;
            for (problem, found) in found {
                for (&bag, row) in tested.iter().zip(found.rows()) {
                    predictions[problem].row_mut(bag).assign(&row);
                }
            }
        }
        Ok(predictions)
    }

    /// Each problem's number, with its predictions of the tested bags.
    fn fold(
        &mut self,
        kept: &[usize],
        tested: &[usize],
        problems: &[Problem],
    ) -> Result<Vec<(usize, Array2<f64>)>> {
        let engine = self.engine;
        let job = self.engine.job;
        let learner = self.learner;
        let settings = self.settings;
        let search = |training: &Training, geometry: &Geometry, problems: &[Problem]| {
            let predictors = Search { job, settings, learner, training }.run(problems)?;
            let predict = |predictor: &crate::model::Predictor| {
                let scores = predictor.scores(job, geometry)?;
                Ok(match problems[0].target.classes() {
                    Some(_) => probabilities(&class_scores(scores), predictor.sharpness),
                    None => scores,
                })
            };
            predictors.iter().map(predict).collect::<Result<Vec<Array2<f64>>>>()
        };
        if let Some(bank) = &self.shared {
            let latest = &mut self.latest;
            return by_blend(
                engine,
                &choose_blends(job, bank, kept, problems)?,
                problems,
                |blend, problems| {
                    let all = match latest.take().filter(|(known, _)| *known == blend) {
                        Some((_, all)) => all,
                        None => job.part(0.0, 0.5, || bank.represent(engine, blend))?.1,
                    };
                    let (training, geometry) = latest.insert((blend, all)).1.split(kept, tested)?;
                    job.part(0.5, 1.0, || search(&training, &geometry, problems))
                },
            );
        }
        let bags = self.bags.subset(job, kept)?;
        let tested = self.bags.subset(job, tested)?;
        let refit = |encoder| job.part(0.0, 0.5, || encoder::refit(engine, encoder, &bags));
        let encoder = self.encoder.map(refit).transpose()?;
        let start = if encoder.is_some() { 0.5 } else { 0.0 };
        let bank = job.part(start, 0.8, || fit_bank(engine, &bags, encoder.as_ref(), learner, settings))?;
        let blends = choose_blends(job, &bank, &(0..bags.len()).collect::<Vec<usize>>(), problems)?;
        job.part(0.8, 1.0, || {
            by_blend(engine, &blends, problems, |blend, problems| {
                let (representation, training) = job.part(0.0, 0.25, || bank.represent(engine, blend))?;
                let geometry = job.part(0.25, 0.5, || representation.geometry(engine, &tested))?;
                job.part(0.5, 1.0, || search(&training, &geometry, problems))
            })
        })
    }
}

/// Calls `solve` once for each blend, on the problems that chose it, and numbers the results by problem.
fn by_blend(
    engine: Engine,
    blends: &[Blend],
    problems: &[Problem],
    mut solve: impl FnMut(Blend, &[Problem]) -> Result<Vec<Array2<f64>>>,
) -> Result<Vec<(usize, Array2<f64>)>> {
    let (distinct, mut found): (BTreeSet<Blend>, _) = (blends.iter().copied().collect(), Vec::new());
    for (index, &blend) in distinct.iter().enumerate() {
        let numbers: Vec<usize> = (0..blends.len()).filter(|&number| blends[number] == blend).collect();
        let chosen: Vec<Problem> = numbers.iter().map(|&number| problems[number].clone()).collect();
        found.extend(
            numbers.into_iter().zip(engine.job.nth_part(index, distinct.len(), || solve(blend, &chosen))?),
        );
    }
    Ok(found)
}
