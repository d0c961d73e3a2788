//! The SVM. Each column of signs is one two-class problem, so several classes are fitted one against the rest.

use std::ops::Range;

use ndarray::{Array2, Axis, aview1};

use super::smo::Solver;
use super::{Examples, Expansion, Kernels, Learner, Tuned, folds, spread};
use crate::runtime::statistics::sorted;
use crate::runtime::{Job, Result, memory};

const SEARCH_TOLERANCE: f64 = 1e-4;
const FINAL_TOLERANCE: f64 = 1e-6;

#[derive(Debug)]
pub(crate) struct Svm;

impl Learner for Svm {
    fn name(&self) -> &'static str {
        "svm"
    }

    fn parameter(&self) -> Option<&'static str> {
        Some("cost")
    }

    fn only_classifies(&self) -> bool {
        true
    }

    fn tune<'a>(
        &self,
        job: &Job,
        kernels: &'a Kernels,
        examples: &'a Examples,
        given: Option<&[f64]>,
    ) -> Result<Tuned<'a>> {
        let usual = |steps: Range<i32>| {
            steps.map(|step| 10_f64.powf(0.5 * f64::from(step) - 1.0) / spread(&kernels.all))
        };
        let mut costs = given.map_or_else(|| usual(0..8).collect(), |given| sorted(given.iter().copied()));
        let mut scores = held_out(job, kernels, examples, &costs)?;
        // Higher costs are slow unless the classes separate, so they are tried only while the loss still falls.
        if given.is_none() && examples.choose(job, &scores)? + 1 == costs.len() {
            costs.extend(usual(8..13));
            scores.extend(held_out(job, kernels, examples, &costs[scores.len()..])?);
        }
        let chosen = examples.choose(job, &scores)?;
        let cost = costs[chosen];
        let fit = Box::new(move |job: &Job| {
            let (fitted, converged) = fit(job, &kernels.all, examples.targets, &examples.weights, cost)?;
            if !converged {
                job.warn(&format!(
                    "the SVM stopped short of its optimum at cost {cost:.3e}; a lower cost converges sooner"
                ));
            }
            Ok(fitted)
        });
        Ok(Tuned { parameter: cost, held_out: scores.swap_remove(chosen), by_group: false, fit })
    }
}

/// The fit, and whether every problem converged. Each example's cost is `cost` times its weight.
pub(super) fn fit(
    job: &Job,
    kernel: &Array2<f64>,
    signs: &Array2<f64>,
    weights: &[f64],
    cost: f64,
) -> Result<(Expansion, bool)> {
    let least_curvature = least_curvature(kernel);
    let solutions = job.map(signs.ncols(), |output, go_on| {
        let mut solver = Solver::new(kernel, least_curvature, signs.column(output), weights);
        let (intercept, converged) = solver.solve(cost, FINAL_TOLERANCE, go_on);
        Ok((solver.coefficients, intercept, converged))
    })?;
    let expansion = Expansion {
        coefficients: Array2::from_shape_fn(signs.dim(), |(example, output)| solutions[output].0[example]),
        intercepts: solutions.iter().map(|solution| solution.1).collect(),
        normaliser: None,
    };
    Ok((expansion, solutions.iter().all(|solution| solution.2)))
}

/// A pair of duplicates has no curvature; this stands in.
fn least_curvature(kernel: &Array2<f64>) -> f64 {
    1e-12 * spread(kernel)
}

/// For each of the rising `costs`, every example's scores from the fit that leaves its fold out.
fn held_out(job: &Job, kernels: &Kernels, examples: &Examples, costs: &[f64]) -> Result<Vec<Array2<f64>>> {
    let (kernel, Examples { targets: signs, weights, folds, .. }) = (&kernels.all, examples);
    let least_curvature = least_curvature(kernel);
    let by_fold = job.map(folds.len(), |fold, go_on| {
        let tested = &folds[fold];
        let kept = folds::complement(&folds[fold], kernel.nrows());
        let inner = memory::block(kernel, &kept, &kept)?;
        let across = memory::block(kernels.held_out(), tested, &kept)?;
        let weights: Vec<f64> = kept.iter().map(|&example| weights[example]).collect();
        let mut scores = vec![Array2::zeros((tested.len(), signs.ncols())); costs.len()];
        for (output, signs) in signs.select(Axis(0), &kept).columns().into_iter().enumerate() {
            let mut solver = Solver::new(&inner, least_curvature, signs, &weights);
            for (&cost, scores) in costs.iter().zip(&mut scores).take_while(|_| go_on()) {
                let (intercept, _) = solver.solve(cost, SEARCH_TOLERANCE, go_on);
                scores.column_mut(output).assign(&(across.dot(&aview1(&solver.coefficients)) + intercept));
            }
        }
        Ok(scores)
    })?;
    Ok(folds::gather(folds, by_fold))
}
