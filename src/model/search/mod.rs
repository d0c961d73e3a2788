//! Chooses the outer kernel and the penalty or cost, by the loss of held-out training bags.

mod operators;
mod plan;
mod selection;
mod size_guard;

use ndarray::Array2;

pub(super) use plan::{Learner, MOST_BAGS_IN_A_SQUARE, landmark_bags};
pub(super) use selection::choose_blends;

use super::geometry::{Outer, Training};
use super::predictor::{Head, Predictor};
use super::problem::Problem;
use crate::kernel::Kernel;
use crate::learner::landmark_ridge::LandmarkRidge;
use crate::learner::ridge::{self, Ridge};
use crate::learner::{Expansion, Repair, deal_folds, smoother, svm};
use crate::runtime::{Error, Job, Result, Settings, ensure, error};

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

/// The best predictor so far, and the loss that a later one must beat.
#[derive(Clone)]
struct Leader {
    predictor: Option<Predictor>,
    bar: f64,
}

impl Default for Leader {
    fn default() -> Self {
        Self { predictor: None, bar: f64::INFINITY }
    }
}

/// Each training bag's scores from a fit at one penalty or cost that left it out, and what they are worth.
struct Trial {
    parameter: f64,
    held_out: Array2<f64>,
    loss: f64,
    sharpness: f64,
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
        outers.iter().try_for_each(|text| text.parse::<Kernel>()?.check_outer())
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
        let is_linear = |outer: &Outer| outer.kernel == Kernel::linear();
        let guarded = self.training.scales.bias_spread > 0.0 && !self.settings.is_set("outer");
        let count = outers.len();
        let linear = outers.iter().take_while(|outer| is_linear(outer)).count();
        let mut leaders = vec![Leader::default(); problems.len()];
        for (index, outer) in outers.into_iter().enumerate() {
            let mut candidate = self.prepare(outer)?;
            for (done, (problem, leader)) in problems.iter().zip(&mut leaders).enumerate() {
                self.job.advance((index as f64 + done as f64 / problems.len() as f64) / count as f64)?;
                if let Some(best) = leader.predictor.as_ref().filter(|_| guarded && index == linear) {
                    leader.bar = size_guard::bar(problem, best);
                }
                self.try_candidate(&mut candidate, problem, leader)?;
            }
        }
        leaders.into_iter().map(|leader| leader.predictor.ok_or_else(no_finite_model)).collect()
    }

    fn prepare(&self, outer: Outer) -> Result<Candidate> {
        let scales = self.training.scales;
        let mut kernel = self.training.references().kernel(self.job, &outer)?;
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

    fn try_candidate(&self, candidate: &mut Candidate, problem: &Problem, leader: &mut Leader) -> Result<()> {
        let Candidate { outer, kernel, repair, ridge } = candidate;
        let job = self.job;
        let targets = problem.target.matrix();
        let weights = problem.weights();
        let folds = || deal_folds(&problem.groups, &problem.strata(), &self.training.all.keys(), INNER_FOLDS);
        let judge = |parameters: &[f64], held_out| trials(problem, &weights, parameters, held_out);
        let mut offer = |trials: Vec<Trial>, fit: Fit| {
            let Some(Trial { parameter, held_out, loss, sharpness }) = improvement(trials, leader.bar) else {
                return Ok(());
            };
            let mut fitted = fit(parameter)?;
            repair.iter().try_for_each(|repair| repair.carry_over(&mut fitted))?;
            leader.bar = loss;
            leader.predictor = Some(Predictor {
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
                let [mut costs, higher] = given.unwrap_or_else(|| svm::default_costs(kernel));
                let folds = folds();
                costs.sort_by(f64::total_cmp);
                let try_costs = |costs: &[f64]| {
                    svm::held_out(job, kernel, &targets, &weights, &folds, costs)
                        .map(|found| judge(costs, found))
                };
                let mut trials = try_costs(&costs)?;
                if !higher.is_empty() && is_still_improving(&trials) {
                    trials.extend(try_costs(&higher)?);
                }
                offer(trials, &|cost| {
                    let (fitted, converged) = svm::fit(job, kernel, &targets, &weights, cost)?;
                    if !converged {
                        job.warn(&format!("the SVM stopped short of its optimum at cost {cost:.3e}; a lower cost converges sooner"));
                    }
                    Ok(fitted)
                })
            }
            Learner::Smoother => {
                let fitted = smoother::fit(&targets, &weights);
                offer(
                    judge(&[0.0], vec![smoother::held_out(kernel, &fitted, &weights, &problem.groups)?]),
                    &|_| Ok(fitted.clone()),
                )
            }
            Learner::Ridge if self.training.among.is_some() => {
                let (all, folds) = (&self.training.all, folds());
                let rows = |bags: &[usize]| all.kernel_rows(outer, bags);
                let ridge = LandmarkRidge::new(job, kernel, &rows, &targets, &weights, &folds)?;
                let penalties = self.penalties(ridge.spread, |penalty| ridge.usable(penalty));
                offer(judge(&penalties, ridge.held_out(job, &penalties)?), &|penalty| ridge.fit(penalty))
            }
            Learner::Ridge => {
                let ridge = reuse_or_decompose(ridge, &weights, || Ridge::new(job, kernel, &weights))?;
                let penalties = self.penalties(ridge.spread, |penalty| ridge.usable(penalty));
                offer(judge(&penalties, ridge.held_out(&targets, &penalties, &problem.groups)?), &|penalty| {
                    ridge.fit(&targets, penalty)
                })
            }
        }
    }
}

fn trials(problem: &Problem, weights: &[f64], parameters: &[f64], held_out: Vec<Array2<f64>>) -> Vec<Trial> {
    let trial = |(&parameter, held_out)| {
        let (loss, sharpness) = problem.judge(&held_out, weights);
        Trial { parameter, held_out, loss, sharpness }
    };
    parameters.iter().zip(held_out).map(trial).collect()
}

fn beats(loss: f64, bar: f64) -> bool {
    loss < bar * (1.0 - LEAST_IMPROVEMENT)
}

/// Whether the last trial is clearly the best, so that the search ended too soon.
fn is_still_improving(trials: &[Trial]) -> bool {
    trials.split_last().is_some_and(|(last, others)| others.iter().all(|other| beats(last.loss, other.loss)))
}

/// The known decomposition if it is for these weights, and else a new one.
fn reuse_or_decompose<'a>(
    known: &'a mut Option<Ridge>,
    weights: &[f64],
    decompose: impl FnOnce() -> Result<Ridge>,
) -> Result<&'a Ridge> {
    let reusable = known.take().filter(|ridge| ridge.weights == weights);
    Ok(known.insert(reusable.map_or_else(decompose, Ok)?))
}

/// The trial that beats `bar` and those before it.
fn improvement(trials: Vec<Trial>, bar: f64) -> Option<Trial> {
    trials.into_iter().fold(None, |best, trial| {
        if beats(trial.loss, best.as_ref().map_or(bar, |best: &Trial| best.loss)) {
            Some(trial)
        } else {
            best
        }
    })
}

fn no_finite_model() -> Error {
    error!(Numerical, "no candidate model gave finite predictions")
}
