//! From inner products between bags to distances, with or without the part that comes from bag size.

use ndarray::Array2;

use crate::bags::{Bags, median_distance};
use crate::engine::Engine;
use crate::kernel::Kernel;
use crate::runtime::{Job, Result, ensure};

/// A bag whose 1 − Σ w² is below this is in effect one point, and has no spread to estimate.
const LEAST_SPREAD_OF_WEIGHT: f64 = 1e-3;

/// Gaussian kernels at these multiples of the median distance between points.
pub(crate) fn kernels_at(job: &Job, bags: &Bags, multiples: &[f64]) -> Result<Vec<Kernel>> {
    let distance = median_distance(job, bags)?;
    ensure!(
        (1e-98..=1e98).contains(&distance),
        Data,
        "the points are too close or too far apart for a bandwidth (median distance {distance:e}); rescale them"
    );
    multiples.iter().map(|multiple| Kernel::gaussian(multiple * distance)).collect()
}

/// By how much each G_ii exceeds its value for the whole population that the bag was drawn from.
pub(crate) fn size_biases(bags: &Bags, kernel: &Kernel, self_terms: &[f64]) -> Vec<f64> {
    let bias = |(concentration, self_term): (f64, &f64)| {
        let spread = 1.0 - concentration;
        if spread < LEAST_SPREAD_OF_WEIGHT {
            0.0
        } else {
            concentration * (kernel.value(0.0) - self_term).max(0.0) / spread
        }
    };
    bags.weight_concentrations().into_iter().zip(self_terms).map(bias).collect()
}

/// Turns G into D, the squared distances, no lower than `floor`.
pub(crate) fn into_distances(
    mut gram: Array2<f64>,
    row_terms: &[f64],
    column_terms: &[f64],
    floor: f64,
) -> Array2<f64> {
    for (mut row, row_term) in gram.rows_mut().into_iter().zip(row_terms) {
        for (value, column_term) in row.iter_mut().zip(column_terms) {
            *value = (row_term + column_term - 2.0 * *value).max(floor);
        }
    }
    gram
}

/// D between `a` and `b`, or within `a`.
pub(crate) fn squared_distances(
    engine: Engine,
    kernel: Kernel,
    a: &Bags,
    b: Option<&Bags>,
    debiased: bool,
) -> Result<Array2<f64>> {
    let kernels = [kernel];
    let adjust = |bags: &Bags, mut terms: Vec<f64>| {
        if debiased {
            let biases = size_biases(bags, &kernel, &terms);
            terms.iter_mut().zip(biases).for_each(|(term, bias)| *term -= bias);
        }
        terms
    };
    let floor = if debiased { f64::NEG_INFINITY } else { 0.0 };
    let gram = || Ok(engine.pack(&kernels, a, b)?.grams()?.remove(0));
    let Some(b) = b else {
        let gram = gram()?;
        let terms = adjust(a, gram.diag().to_vec());
        return Ok(into_distances(gram, &terms, &terms, floor));
    };
    let terms = |bags| Ok(adjust(bags, engine.pack(&kernels, bags, None)?.self_terms()?.remove(0)));
    let row_terms = engine.job.part(0.0, 0.1, || terms(a))?;
    let column_terms = engine.job.part(0.1, 0.2, || terms(b))?;
    Ok(into_distances(engine.job.part(0.2, 1.0, gram)?, &row_terms, &column_terms, floor))
}
