//! The SVM. Each column of signs is one two-class problem, so several classes are fitted one against the rest.

use ndarray::{Array2, Axis, aview1};

use super::smo::Solver;
use super::{Expansion, folds, spread};
use crate::runtime::{Job, Result, memory};

const SEARCH_TOLERANCE: f64 = 1e-3;
const FINAL_TOLERANCE: f64 = 1e-6;

/// Rising costs, half a decade apart: the usual ones, and higher ones, which are slow unless the classes separate.
pub(crate) fn default_costs(kernel: &Array2<f64>) -> [Vec<f64>; 2] {
    let unit = spread(kernel).recip();
    [0..8, 8..13].map(|steps| steps.map(|step| unit * 10_f64.powf(0.5 * f64::from(step) - 1.0)).collect())
}

/// The fit, and whether every problem converged. Each example's cost is `cost` times its weight.
pub(crate) fn fit(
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
    };
    Ok((expansion, solutions.iter().all(|solution| solution.2)))
}

/// A pair of duplicates has no curvature; this stands in.
fn least_curvature(kernel: &Array2<f64>) -> f64 {
    1e-12 * spread(kernel)
}

/// For each of the rising `costs`, every example's scores from the fit that leaves its fold out.
pub(crate) fn held_out(
    job: &Job,
    kernel: &Array2<f64>,
    signs: &Array2<f64>,
    weights: &[f64],
    folds: &[Vec<usize>],
    costs: &[f64],
) -> Result<Vec<Array2<f64>>> {
    let least_curvature = least_curvature(kernel);
    let by_fold = job.map(folds.len(), |fold, go_on| {
        let tested = &folds[fold];
        let kept = folds::complement(&folds[fold], kernel.nrows());
        let inner = memory::block(kernel, &kept, &kept)?;
        let across = memory::block(kernel, tested, &kept)?;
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
