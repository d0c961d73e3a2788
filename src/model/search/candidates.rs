//! The kernels between bags that a search tries: each weighting of each view, under each outer kernel.

use std::sync::Arc;

use super::Search;
use super::shares::shares;
use super::trainer::Trainer;
use crate::kernel::Kernel;
use crate::model::kernel::Term;
use crate::model::problem::Problem;
use crate::runtime::{Job, Result};
use crate::view::{Kind, Supervision, Weighting, typical_distance};

/// Multiples of the typical distance between bags, for an outer kernel that the caller names, and for the smoother.
const BANDWIDTHS: [f64; 3] = [2.0, 1.0, 0.5];
const SMOOTHER_BANDWIDTHS: [f64; 10] = [1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.125, 0.09, 0.06, 0.03];
const COVARIATE_WEIGHTS: [f64; 3] = [0.1, 1.0, 10.0];

#[derive(Clone)]
pub(super) struct Candidate {
    /// Its `share` is its prior until the candidates have been judged.
    pub(super) term: Term,
    pub(super) without_folds: Arc<[Vec<f64>]>,
}

impl Search<'_> {
    /// `judge` has the bags by which weights are judged. The views learn from all of `problem`, and without each of `folds`.
    pub(super) fn candidates(
        &self,
        job: &Job,
        problem: &Problem,
        judge: &Trainer,
        folds: &[Vec<usize>],
    ) -> Result<Vec<Candidate>> {
        let (sources, mut candidates) = (&self.cohort.representation.sources, Vec::new());
        let has_covariates = self.cohort.summaries.covariates.ncols() > 0;
        let covariate_weights = if has_covariates { &COVARIATE_WEIGHTS[..] } else { &[0.0] };
        for (source, own) in sources.iter().enumerate() {
            // A view that is here twice has whole bags for the linear kernel, and thinned ones for the others.
            let is_whole =
                own.choice.kind.is_unbiased && self.cohort.representation.inputs_of(own).size_cap.is_some();
            let suits = |outer: &Kernel| !is_whole || outer.is_linear() != own.thinned;
            if !self.outers(own.choice.kind, 1.0)?.iter().any(|(outer, _)| suits(outer)) {
                continue;
            }
            for Weighting { weights, without_folds, prior } in
                self.weightings(job, source, problem, judge, folds)?
            {
                let (term, without_folds) =
                    (self.linear_term(source, weights, judge)?, Arc::<[_]>::from(without_folds));
                for &covariate_weight in covariate_weights {
                    let outers =
                        self.outers(own.choice.kind, (term.unit * (1.0 + covariate_weight)).sqrt())?;
                    candidates.extend(outers.into_iter().filter(|(outer, _)| suits(outer)).map(
                        |(outer, part)| {
                            let share = own.choice.kind.prior * prior * part;
                            Candidate {
                                term: Term { outer, covariate_weight, share, ..term.clone() },
                                without_folds: without_folds.clone(),
                            }
                        },
                    ));
                }
            }
        }
        Ok(candidates)
    }

    /// The ways to weigh the parts of a view.
    pub(super) fn weightings(
        &self,
        job: &Job,
        source: usize,
        problem: &Problem,
        judge: &Trainer,
        folds: &[Vec<usize>],
    ) -> Result<Vec<Weighting>> {
        let shares = |alternatives: Vec<Vec<f64>>| {
            let equal = vec![1.0 / alternatives.len() as f64; alternatives.len()];
            if alternatives.len() == 1 || !self.specification.select {
                return Ok(equal);
            }
            let candidates = job.map(alternatives.len(), |index, _| {
                let mut term = self.linear_term(source, alternatives[index].clone(), judge)?;
                if self.specification.learner.is_local() {
                    term.outer = Kernel::gaussian(0.5 * term.unit.sqrt())?;
                }
                Ok(Candidate { term, without_folds: Arc::default() })
            })?;
            // The more bags there are beyond those judged, the more they can use parts that those few cannot.
            shares(
                &judge.judge(job, &candidates)?.0,
                &equal,
                judge.problem.len() as f64 / problem.len() as f64,
            )
        };
        let (summaries, targets) = (&self.cohort.summaries.by_source[source], &problem.adjusted_targets()?);
        let supervision = Supervision { summaries, rows: &problem.rows, targets, folds, shares: &shares };
        self.cohort.representation.sources[source].view.weightings(&supervision)
    }

    /// The linear kernel on the points alone, with the typical distance among the judged bags.
    pub(super) fn linear_term(&self, source: usize, weights: Vec<f64>, judge: &Trainer) -> Result<Term> {
        let geometry = self.cohort.representation.sources[source].view.compare(
            &self.cohort.summaries.by_source[source],
            &judge.problem.rows,
            &judge.columns.positions,
            &weights,
        )?;
        let unit = typical_distance(&geometry.products)?;
        Ok(Term {
            source,
            weights,
            outer: Kernel::linear(),
            covariate_weight: 0.0,
            unit,
            floor: None,
            share: 1.0,
        })
    }

    /// The outer kernels for bags that are typically `distance` apart, with priors that sum to 1. A linear one has half.
    fn outers(&self, kind: &Kind, distance: f64) -> Result<Vec<(Kernel, f64)>> {
        let (specification, local) = (self.specification, self.specification.learner.is_local());
        let (named, given) = (specification.outers.as_ref(), specification.outer_bandwidths.as_ref());
        let multiples = if local {
            &SMOOTHER_BANDWIDTHS[..]
        } else if named.is_some() {
            &BANDWIDTHS
        } else {
            kind.bandwidths
        };
        let bandwidths =
            given.cloned().unwrap_or_else(|| multiples.iter().map(|multiple| multiple * distance).collect());
        let linear = (kind.tries_linear && !local && given.is_none()).then(Kernel::linear);
        let templates = named.cloned().unwrap_or(linear.into_iter().chain(["gaussian".parse()?]).collect());
        let mut outers = Vec::new();
        for template in &templates {
            let bandwidths = if template.is_fitted() { &[1.0] } else { &bandwidths[..] };
            for &bandwidth in bandwidths {
                outers.push((
                    template.fitted_with(bandwidth)?,
                    1.0 / (templates.len() * bandwidths.len()) as f64,
                ));
            }
        }
        Ok(outers)
    }
}
