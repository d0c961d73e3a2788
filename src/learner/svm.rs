//! The SVM. Each column of signs is one two-class problem, so several classes are fitted one against the rest.

use ndarray::{Array1, Array2, Axis, aview1};

use super::smo::Solver;
use super::{Expansion, spread};
use crate::runtime::{Job, Result, memory};

const SEARCH_TOLERANCE: f64 = 1e-3;
const FINAL_TOLERANCE: f64 = 1e-6;

/// Rising costs, half a decade apart.
pub(crate) fn default_costs(kernel: &Array2<f64>) -> Vec<f64> {
    let unit = spread(kernel).recip();
    (0..8).map(|step| unit * 10_f64.powf(0.5 * f64::from(step) - 1.0)).collect()
}

/// The fit, and whether every problem converged.
pub(crate) fn fit(
    job: &Job,
    kernel: &Array2<f64>,
    signs: &Array2<f64>,
    cost: f64,
) -> Result<(Expansion, bool)> {
    let solutions = job.map(signs.ncols(), |output, go_on| {
        let mut solver = Solver::new(kernel, signs.column(output));
        let (intercept, converged) = solver.solve(cost, FINAL_TOLERANCE, go_on);
        Ok((solver.coefficients, intercept, converged))
    })?;
    let expansion = Expansion {
        coefficients: Array2::from_shape_fn(signs.dim(), |(example, output)| solutions[output].0[example]),
        intercepts: solutions.iter().map(|solution| solution.1).collect(),
    };
    Ok((expansion, solutions.iter().all(|solution| solution.2)))
}

/// For each of the rising `costs`, every example's scores from the fit that leaves its fold out.
pub(crate) fn held_out(
    job: &Job,
    kernel: &Array2<f64>,
    signs: &Array2<f64>,
    folds: &[Vec<usize>],
    costs: &[f64],
) -> Result<Vec<Array2<f64>>> {
    let by_fold = job.map(folds.len(), |fold, go_on| {
        let tested = &folds[fold];
        let kept: Vec<usize> =
            (0..kernel.nrows()).filter(|example| tested.binary_search(example).is_err()).collect();
        let (inner, across) = (block(kernel, &kept, &kept)?, block(kernel, tested, &kept)?);
        let mut scores = vec![Array2::zeros((tested.len(), signs.ncols())); costs.len()];
        for (output, signs) in signs.select(Axis(0), &kept).columns().into_iter().enumerate() {
            let mut solver = Solver::new(&inner, signs);
            for (&cost, scores) in costs.iter().zip(&mut scores).take_while(|_| go_on()) {
                let (intercept, _) = solver.solve(cost, SEARCH_TOLERANCE, go_on);
                let column: Array1<f64> = across.dot(&aview1(&solver.coefficients)) + intercept;
                scores.column_mut(output).assign(&column);
            }
        }
        Ok(scores)
    })?;
    let mut by_cost = vec![Array2::zeros(signs.dim()); costs.len()];
    for (tested, fold_scores) in folds.iter().zip(by_fold) {
        for (all, scores) in by_cost.iter_mut().zip(fold_scores) {
            tested.iter().zip(scores.rows()).for_each(|(&example, row)| all.row_mut(example).assign(&row));
        }
    }
    Ok(by_cost)
}

fn block(kernel: &Array2<f64>, rows: &[usize], columns: &[usize]) -> Result<Array2<f64>> {
    let mut block = memory::matrix(rows.len(), columns.len(), "a fold's kernel matrix")?;
    block.indexed_iter_mut().for_each(|((row, column), value)| *value = kernel[(rows[row], columns[column])]);
    Ok(block)
}
