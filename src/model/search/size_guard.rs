//! Keeps a model from learning bag size. A linear outer kernel cannot see it. Any other can, given enough bags,
//! because a small bag is noisier. So another must beat the linear model that is told the sizes.

use ndarray::{Array2, Axis};

use crate::learner::weighted_means;
use crate::model::predictor::Predictor;
use crate::model::problem::Problem;

/// The loss to beat, given the best linear predictor. Whatever factor the sizes gain it, a rival must gain twice,
/// so that one which only reads the sizes a little better does not pass.
pub(super) fn bar(problem: &Problem, linear: &Predictor) -> f64 {
    let factor = (loss_given_sizes(problem, &linear.held_out) / linear.loss).min(1.0);
    linear.loss * factor * factor
}

/// The loss that held-out `scores` would have if they could also use bag size. Infinite if sizes are all the same.
fn loss_given_sizes(problem: &Problem, scores: &Array2<f64>) -> f64 {
    let bands = bands(&problem.sizes);
    let weights = problem.weights();
    let targets = problem.target.matrix();
    let (bags, parameters) = (problem.len() as f64, bands.len() as f64);
    if bands.len() < 2 {
        return f64::INFINITY;
    }
    // Least squares with a slope for each output, and an intercept for each band.
    let errors = centred(&targets, &bands, &weights);
    let deviations = centred(scores, &bands, &weights);
    let moment = |values: Array2<f64>| weighted_means(values.view(), &weights);
    let slopes = moment(&errors * &deviations) / (moment(deviations.pow2()) + f64::MIN_POSITIVE);
    let fitted = targets - errors + deviations * slopes.mapv(|slope| slope.max(0.0));
    // Akaike's correction, since the bands are judged on the bags that they were fitted to.
    problem.judge(&fitted, &weights).0 * (bags + parameters) / (bags - parameters)
}

/// About √n bands of bags of like size. Bags of the same size are never apart.
fn bands(sizes: &[f64]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&first, &second| sizes[first].total_cmp(&sizes[second]));
    let full = sizes.len().isqrt().max(2);
    let mut bands = Vec::<Vec<usize>>::new();
    for ties in order.chunk_by(|&first, &second| (sizes[first] - sizes[second]).abs() <= 1e-9 * sizes[first])
    {
        match bands.last_mut() {
            Some(band) if band.len() < full => band.extend(ties),
            _ => bands.push(ties.to_vec()),
        }
    }
    bands
}

/// Each row less the weighted mean of its band.
fn centred(values: &Array2<f64>, bands: &[Vec<usize>], weights: &[f64]) -> Array2<f64> {
    let mut centred = values.clone();
    for band in bands {
        let weights: Vec<f64> = band.iter().map(|&bag| weights[bag]).collect();
        let mean = weighted_means(values.select(Axis(0), band).view(), &weights);
        band.iter().for_each(|&bag| centred.row_mut(bag).scaled_add(-1.0, &mean));
    }
    centred
}
