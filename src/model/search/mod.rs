//! Chooses the outer kernel and the penalty or cost, by the loss of held-out training bags.

mod operators;
mod plan;

use ndarray::Array2;

pub(super) use plan::{Learner, MOST_BAGS_IN_A_SQUARE, landmark_bags};

use super::geometry::{Outer, Training};
use super::predictor::{Head, Predictor};
use super::problem::Problem;
use crate::learner::landmark_ridge::LandmarkRidge;
use crate::learner::ridge::{self, Ridge};
use crate::learner::{Expansion, Repair, deal_folds, smoother, svm};
use crate::runtime::{Job, Result, Settings, ensure, error};

const INNER_FOLDS: usize = 5;
/// A later candidate must lower the loss by this share, so that rounding never decides between equals.
const LEAST_IMPROVEMENT: f64 = 1e-3;
/// A matrix with more of its spectrum below zero is no kernel, and repairing it would invent one.
const MOST_REPAIR: f64 = 0.25;

pub(super) struct Search<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) settings: Settings<'a>,
    pub(super) learner: Learner,
    pub(super) training: &'a Training,
}

/// An outer kernel, with all the work on it that needs no labels.
struct Candidate {
    outer: Outer,
    /// Among the reference bags.
    kernel: Array2<f64>,
    repair: Option<Repair>,
    ridge: Option<Ridge>,
}

/// A fit at one penalty or cost.
type Fit<'a> = &'a dyn Fn(f64) -> Result<Expansion>;

impl Search<'_> {
    /// Checks the options that concern only the search, so that a fault in them costs no Gram.
    pub(super) fn check(learner: Learner, problem: &Problem, settings: Settings) -> Result<()> {
        let operator = settings.choice("operator");
        ensure!(
            settings.is_set("operator_matrix") == (operator == "combined"),
            Option,
            "operator \"combined\" and \"operator_matrix\" go together"
        );
        let regresses = learner == Learner::Ridge && problem.target.classes().is_none();
        ensure!(
            operator == "shared" || regresses,
            Option,
            "operator \"{operator}\" needs a ridge regression"
        );
        if operator == "combined" {
            operators::check_combined(problem, settings)?;
        }
        let outers = settings.texts("outer").filter(|_| settings.is_set("outer")).unwrap_or_default();
        outers.iter().try_for_each(|text| text.parse::<crate::Kernel>()?.check_outer())
    }

    /// The best predictor for each of several problems on the same bags.
    pub(super) fn run(&self, problems: &[Problem]) -> Result<Vec<Predictor>> {
        match self.settings.choice("operator") {
            "diagonal" => self.by_output(problems),
            "combined" => self.combined(problems),
            _ => self.shared(problems),
        }
    }

    /// One kernel for all outputs.
    fn shared(&self, problems: &[Problem]) -> Result<Vec<Predictor>> {
        let outers = plan::outer_kernels(self.learner, self.training, self.settings)?;
        let (count, mut best) = (outers.len(), vec![None; problems.len()]);
        for (index, outer) in outers.into_iter().enumerate() {
            let mut candidate = self.prepare(outer)?;
            for (done, (problem, best)) in problems.iter().zip(&mut best).enumerate() {
                self.job.advance((index as f64 + done as f64 / problems.len() as f64) / count as f64)?;
                self.try_candidate(&mut candidate, problem, best)?;
            }
        }
        best.into_iter().map(found).collect()
    }

    fn prepare(&self, outer: Outer) -> Result<Candidate> {
        let (scales, mut kernel) =
            (self.training.scales, self.training.references().kernel(self.job, &outer)?);
        let gaussian = outer.floor < 0.0 && outer.kernel.constant_diagonal().is_some();
        ensure!(
            !gaussian || kernel.diag().iter().all(|&value| value < 1e12 * outer.kernel.between(0.0, 0.0)),
            Option,
            "the outer kernel {} is too narrow for the smallest bags; widen it, or set \"debiased\" to 0",
            outer.kernel
        );
        ensure!(
            kernel.iter().all(|value| value.abs() < 1e150),
            Data,
            "the outer kernel {} overflows on these bags",
            outer.kernel
        );
        let clamped = scales.largest_bias > 0.0 && !Outer::takes_negative_distances(&outer.kernel);
        let doubtful = self.learner != Learner::Smoother && (clamped || scales.precomputed);
        let repair = if doubtful { Repair::apply(self.job, &mut kernel)? } else { None };
        if let Some(Repair { share, .. }) = repair {
            ensure!(
                share <= MOST_REPAIR,
                Data,
                "the kernel matrix is far from positive semi-definite: {:.0}% of its spectrum is negative; is it a matrix of distances?",
                100.0 * share
            );
        }
        Ok(Candidate { outer, kernel, repair, ridge: None })
    }

    fn penalties(&self, spread: f64, usable: impl Fn(f64) -> f64) -> Vec<f64> {
        let given = self.settings.numbers("penalty");
        given
            .unwrap_or_else(|| ridge::default_penalties(spread, self.training.all.gram.nrows()))
            .into_iter()
            .map(usable)
            .collect()
    }

    fn try_candidate(
        &self,
        candidate: &mut Candidate,
        problem: &Problem,
        best: &mut Option<Predictor>,
    ) -> Result<()> {
        let Candidate { outer, kernel, repair, ridge } = candidate;
        let (job, targets, weights) = (self.job, problem.target.matrix(), problem.weights());
        let folds = || deal_folds(&problem.groups, &problem.strata(), &self.training.all.keys(), INNER_FOLDS);
        let mut offer = |parameters: &[f64], held_out, fit: Fit| {
            let Some((parameter, held_out, (loss, sharpness))) =
                improvement(problem, &weights, parameters, held_out, best)
            else {
                return Ok(());
            };
            let mut fitted = fit(parameter)?;
            repair.iter().try_for_each(|repair| repair.carry_over(&mut fitted))?;
            *best = Some(Predictor {
                learner: self.learner,
                heads: vec![Head { outer: outer.clone(), parameter, coefficients: fitted.coefficients }],
                intercepts: fitted.intercepts,
                normaliser: (self.learner == Learner::Smoother).then(|| weights.clone()),
                held_out,
                loss,
                sharpness,
                repaired: repair.as_ref().map_or(0.0, |repair| repair.share),
            });
            Ok(())
        };
        match self.learner {
            Learner::Svm => {
                let given = self.settings.numbers("cost").map(|costs| [costs, Vec::new()]);
                let ([mut costs, higher], folds) =
                    (given.unwrap_or_else(|| svm::default_costs(kernel)), folds());
                costs.sort_by(f64::total_cmp);
                let mut held_out = svm::held_out(job, kernel, &targets, &weights, &folds, &costs)?;
                if !higher.is_empty() && is_still_improving(problem, &weights, &held_out) {
                    held_out.extend(svm::held_out(job, kernel, &targets, &weights, &folds, &higher)?);
                    costs.extend(higher);
                }
                offer(&costs, held_out, &|cost| {
                    let (fitted, converged) = svm::fit(job, kernel, &targets, &weights, cost)?;
                    if !converged {
                        job.warn(&format!("the SVM stopped short of its optimum at cost {cost:.3e}; a lower cost converges sooner"));
                    }
                    Ok(fitted)
                })
            }
            Learner::Smoother => {
                let fitted = smoother::fit(&targets, &weights);
                offer(&[0.0], vec![smoother::held_out(kernel, &fitted, &weights, &problem.groups)?], &|_| {
                    Ok(fitted.clone())
                })
            }
            Learner::Ridge if self.training.among.is_some() => {
                let (all, folds) = (&self.training.all, folds());
                let rows = |bags: &[usize]| all.kernel_rows(outer, bags);
                let ridge = LandmarkRidge::new(job, kernel, &rows, &targets, &weights, &folds)?;
                let penalties = self.penalties(ridge.spread, |penalty| ridge.usable(penalty));
                offer(&penalties, ridge.held_out(job, &penalties)?, &|penalty| ridge.fit(penalty))
            }
            Learner::Ridge => {
                let ridge = reuse_or_decompose(job, ridge, kernel, &weights)?;
                let penalties = self.penalties(ridge.spread, |penalty| ridge.usable(penalty));
                offer(&penalties, ridge.held_out(&targets, &penalties, &problem.groups)?, &|penalty| {
                    ridge.fit(&targets, penalty)
                })
            }
        }
    }
}

/// Whether the last of these held-out scores are clearly the best, so that the search ended too soon.
fn is_still_improving(problem: &Problem, weights: &[f64], held_out: &[Array2<f64>]) -> bool {
    let mut losses = held_out.iter().rev().map(|scores| problem.judge(scores, weights).0);
    losses.next().is_some_and(|last| losses.all(|loss| last < loss * (1.0 - LEAST_IMPROVEMENT)))
}

fn reuse_or_decompose<'a>(
    job: &Job,
    known: &'a mut Option<Ridge>,
    kernel: &Array2<f64>,
    weights: &[f64],
) -> Result<&'a Ridge> {
    let reusable = known.take().filter(|ridge| ridge.weights == weights);
    Ok(known.insert(reusable.map_or_else(|| Ridge::new(job, kernel, weights), Ok)?))
}

/// The parameter whose held-out scores beat `best` and those before it, with the scores and their judgement.
fn improvement(
    problem: &Problem,
    weights: &[f64],
    parameters: &[f64],
    held_out: Vec<Array2<f64>>,
    best: &Option<Predictor>,
) -> Option<(f64, Array2<f64>, (f64, f64))> {
    let (mut bar, mut winner) = (best.as_ref().map_or(f64::INFINITY, |best| best.loss), None);
    for (&parameter, scores) in parameters.iter().zip(held_out) {
        let (loss, sharpness) = problem.judge(&scores, weights);
        if loss < bar * (1.0 - LEAST_IMPROVEMENT) {
            (bar, winner) = (loss, Some((parameter, scores, (loss, sharpness))));
        }
    }
    winner
}

fn found(best: Option<Predictor>) -> Result<Predictor> {
    best.ok_or_else(|| error!(Numerical, "no candidate model gave finite predictions"))
}
