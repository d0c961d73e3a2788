//! The one search. Every candidate kernel is judged by the learner's own held-out loss on some of the bags. The
//! learner is then fitted to all bags under a blend of the candidates, and its held-out scores calibrate it.

mod candidates;
mod invariance;
mod operators;
mod shares;
mod trainer;

use std::sync::Arc;

use candidates::Candidate;
use ndarray::{Array1, Array2};
use trainer::Trainer;

use super::cohort::Cohort;
use super::predictor::{Contribution, Head, Predictor};
use super::problem::Problem;
use super::specification::{Operator, Specification};
use crate::adjust::copies::group_numbers;
use crate::kernel::Kernel;
use crate::learner::{best, deal_folds, spaced_sample};
use crate::outcome::{HeldOut, Response};
use crate::runtime::linear_algebra::product;
use crate::runtime::{Job, Result};

/// These are enough to tell a clear gain, and a candidate takes milliseconds on them.
const JUDGED_BAGS: usize = 256;
/// A view's weights are also learned without each of this many folds.
const CROSS_FITTING_FOLDS: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub(crate) specification: &'a Specification,
    pub(crate) cohort: &'a Cohort,
}

/// What a search finds.
pub(crate) struct Found {
    pub(crate) predictor: Predictor,
    pub(crate) response: Arc<dyn Response>,
    /// The training bags' scores: from the final fit, and from fits that left each out.
    pub(crate) scores: Array2<f64>,
    pub(crate) held_out: Array2<f64>,
}

/// A fit before its calibration.
struct Trained {
    heads: Vec<Head>,
    scores: Array2<f64>,
    held_out: Array2<f64>,
    by_group: bool,
    repaired: f64,
    contributions: Vec<Contribution>,
}

impl<'a> Search<'a> {
    pub(crate) fn run(self, job: &Job, problem: &Problem) -> Result<Found> {
        let folds = deal_folds(&problem.groups, &problem.strata(), &self.keys(problem), CROSS_FITTING_FOLDS);
        let everyone = Trainer::new(self, problem, group_numbers(&folds))?;
        let Trained { mut heads, mut scores, held_out, by_group, repaired, contributions } =
            match &self.specification.operator {
                Operator::Shared => self.shared(job, &everyone, &folds),
                Operator::Diagonal => self.diagonal(job, problem, &folds),
                Operator::Combined(rows) => self.combined(job, &everyone, &folds, rows),
            }?;
        let (weights, left_out) = (&problem.weights(), by_group.then_some(&problem.groups[..]));
        let calibration = problem.outcome.calibrate(&HeldOut {
            scores: &held_out,
            fitted: &scores,
            weights,
            left_out,
            folds: &folds,
        })?;
        if let Some((matrix, shift)) = &calibration.decoder {
            for Head { expansion, .. } in &mut heads {
                expansion.coefficients = product(&expansion.coefficients, matrix)?;
                expansion.intercepts = expansion.intercepts.dot(matrix);
            }
            heads[0].expansion.intercepts += shift;
            scores = product(&scores, matrix)? + shift;
        }
        let (learner, loss) = (self.specification.learner, calibration.loss);
        let predictor =
            Predictor { learner, heads, columns: everyone.columns, loss, repaired, contributions };
        Ok(Found { predictor, response: calibration.response, scores, held_out: calibration.held_out })
    }

    fn keys(&self, problem: &Problem) -> Vec<f64> {
        problem.rows.iter().map(|&row| self.cohort.keys[row]).collect()
    }

    /// Calls `work` with a trainer for the bags that candidates are judged on, all of which are reference bags.
    fn with_judge<T>(
        self,
        everyone: &Trainer,
        folds: &[Vec<usize>],
        work: impl FnOnce(&Trainer) -> Result<T>,
    ) -> Result<T> {
        let (references, fold_of) = (everyone.problem.select(&everyone.references), group_numbers(folds));
        let chosen = spaced_sample(&self.keys(&references), &[references.strata()], JUDGED_BAGS);
        let fold_of = chosen.iter().map(|&bag| fold_of[everyone.references[bag]]).collect();
        work(&Trainer::new(self, &references.select(&chosen), fold_of)?)
    }

    /// One kernel for all outputs.
    fn shared(self, job: &Job, everyone: &Trainer, folds: &[Vec<usize>]) -> Result<Trained> {
        let (candidates, judged) = self.with_judge(everyone, folds, |judge| {
            let candidates = self.candidates(job, everyone.problem, judge, folds)?;
            job.advance(0.1)?;
            // The best bandwidth depends on the number of bags, so a choice of just one is made on all of them.
            let judge = if self.specification.blends() || candidates.len() == 1 { judge } else { everyone };
            // A lone candidate's loss comes with its fit, unless ridge stands in for the learner.
            let is_needed = candidates.len() > 1 || self.specification.learner.fits_spells();
            let judged = is_needed.then(|| judge.judge(job, &candidates)).transpose()?;
            Ok((candidates, judged))
        })?;
        let Some((losses, spreads)) = judged else {
            let alone = blend(candidates.clone(), &[1.0], &[1.0])?;
            let (trained, losses) = job.part(0.1, 1.0, || everyone.train(job, alone))?;
            return Ok(Trained {
                contributions: self.contributions(&candidates, &[losses], &[1.0]),
                ..trained
            });
        };
        let shares = if self.specification.blends() {
            shares::shares(&losses, &candidates.iter().map(|own| own.term.share).collect::<Vec<f64>>(), 1.0)?
        } else {
            let chosen = best(losses.iter().map(|losses| losses.sum()))?;
            (0..candidates.len()).map(|index| f64::from(index == chosen)).collect()
        };
        let contributions = self.contributions(&candidates, &losses, &shares);
        // A kernel that was not blended keeps its scale, to which a penalty or a cost from the caller refers.
        let scales = if self.specification.blends() && candidates.len() > 1 {
            spreads
        } else {
            vec![1.0; shares.len()]
        };
        let (trained, _) =
            job.part(0.3, 1.0, || everyone.train(job, blend(candidates, &shares, &scales)?))?;
        Ok(Trained { contributions, ..trained })
    }

    fn contributions(
        &self,
        candidates: &[Candidate],
        losses: &[Array1<f64>],
        shares: &[f64],
    ) -> Vec<Contribution> {
        let view_of = |index: &usize| self.cohort.representation.name_of(candidates[*index].term.source);
        let contribution = |own: &[usize]| Contribution {
            view: view_of(&own[0]),
            weight: own.iter().map(|&index| shares[index]).sum(),
            loss: own.iter().map(|&index| losses[index].sum()).fold(f64::MAX, f64::min),
        };
        (0..candidates.len())
            .collect::<Vec<usize>>()
            .chunk_by(|a, b| view_of(a) == view_of(b))
            .map(contribution)
            .collect()
    }
}

/// The candidates that have a share, each divided by its scale. Those that differ only in their outer kernels become one.
fn blend(candidates: Vec<Candidate>, shares: &[f64], scales: &[f64]) -> Result<Vec<Candidate>> {
    let mut blended: Vec<Candidate> = Vec::new();
    for ((mut candidate, &share), scale) in
        candidates.into_iter().zip(shares).zip(scales).filter(|((_, share), _)| **share > 0.0)
    {
        let term = &mut candidate.term;
        (term.outer, term.share) = (Kernel::sum([((share / scale).clamp(1e-40, 1e40), &term.outer)])?, share);
        let same = |last: &&mut Candidate| {
            (last.term.source, last.term.covariate_weight, &last.term.weights)
                == (term.source, term.covariate_weight, &term.weights)
        };
        match blended.last_mut().filter(same) {
            Some(Candidate { term: last, .. }) => {
                (last.outer, last.share) =
                    (Kernel::sum([(1.0, &last.outer), (1.0, &term.outer)])?, last.share + share);
            }
            None => blended.push(candidate),
        }
    }
    Ok(blended)
}
