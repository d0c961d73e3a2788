//! From inner products between bags to distances, with or without the part that comes from bag size.

pub(crate) mod chunks;
pub(crate) mod comparison;
pub(crate) mod diagnostics;
mod items;
pub(crate) mod landmarks;
mod overlaps;
mod pair_sums;
mod planning;
mod routes;

use ndarray::Array2;

pub(crate) use pair_sums::PairSums;

use crate::bags::{Bags, Row, median_distance};
use crate::engine::Engine;
use crate::kernel::Kernel;
use crate::runtime::{Job, Result, ensure};

/// A bag whose 1 − Σ w² is below this is in effect one point, and has no spread to estimate.
const LEAST_SPREAD_OF_WEIGHT: f64 = 1e-3;

/// The kernel with its automatic bandwidths at each of these multiples of the median distance between points,
/// or just the kernel if it has none. Without item coordinates, the default kernel is the linear one.
pub(crate) fn kernels_at(job: &Job, kernel: &Kernel, bags: &Bags, multiples: &[f64]) -> Result<Vec<Kernel>> {
    bags.require_one_panel("a kernel between points")?;
    if !bags.has_coordinates() {
        let kernel = if *kernel == "gaussian".parse()? { Kernel::linear() } else { kernel.clone() };
        return items::linear_weight(&kernel).map(|_| vec![kernel]);
    }
    if kernel.is_fitted() {
        return Ok(vec![kernel.clone()]);
    }
    let distance = median_distance(job, bags)?;
    ensure!(
        (1e-98..=1e98).contains(&distance),
        Data,
        "the points are too close or too far apart for a bandwidth (median distance {distance:e}); rescale them"
    );
    multiples.iter().map(|multiple| kernel.fitted_with(multiple * distance)).collect()
}

/// k(x, x) of any point.
fn own_values(job: &Job, bags: &Bags, kernel: &Kernel) -> Result<impl Fn(Row) -> f64> {
    let constant = kernel.constant_diagonal();
    let norms = if constant.is_some() { Vec::new() } else { bags.squared_norms(job)? };
    Ok(move |row: Row| constant.unwrap_or_else(|| kernel.diagonal(norms[row.point])))
}

/// By how much each G_ii exceeds its value for the whole population that the bag was drawn from.
/// A whole count is that many draws; count bags with other weights have no bias.
pub(crate) fn size_biases(job: &Job, bags: &Bags, kernel: &Kernel, self_terms: &[f64]) -> Result<Vec<f64>> {
    let own_value = own_values(job, bags, kernel)?;
    let bias = |(bag, self_term): (usize, &f64)| {
        // For a count bag, the weight of one draw, which is 0 unless its counts are whole.
        let counted = bags
            .tally()
            .map(|tally| tally.draws[bag])
            .map(|draws| if draws > 0.0 { draws.recip() } else { 0.0 });
        let (mut concentration, mut own_pairs) = (0.0, 0.0);
        for row in bags.rows_of(bag).filter(|row| row.weight > 0.0) {
            let weight_of_a_draw = counted.unwrap_or(row.weight);
            concentration += row.weight * weight_of_a_draw;
            own_pairs += row.weight * weight_of_a_draw * own_value(row);
        }
        size_bias(concentration, own_pairs, *self_term)
    };
    Ok(self_terms.iter().enumerate().map(bias).collect())
}

/// One bag's size bias, from its Σ w², its Σ w² k(x, x) and its G_ii.
pub(crate) fn size_bias(concentration: f64, own_pairs: f64, self_term: f64) -> f64 {
    let spread = 1.0 - concentration;
    if spread < LEAST_SPREAD_OF_WEIGHT {
        0.0
    } else {
        (own_pairs - concentration * self_term).max(0.0) / spread
    }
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
    kernel: &Kernel,
    a: &Bags,
    b: Option<&Bags>,
    debiased: bool,
) -> Result<Array2<f64>> {
    let kernels = std::slice::from_ref(kernel);
    let adjust = |bags: &Bags, mut terms: Vec<f64>| {
        if debiased {
            let biases = size_biases(engine.job, bags, kernel, &terms)?;
            terms.iter_mut().zip(biases).for_each(|(term, bias)| *term -= bias);
        }
        Ok(terms)
    };
    let floor = if debiased { f64::NEG_INFINITY } else { 0.0 };
    let gram = || PairSums::new(engine, kernels, a, b)?.gram();
    let Some(b) = b else {
        let gram = gram()?;
        let terms = adjust(a, gram.diag().to_vec())?;
        return Ok(into_distances(gram, &terms, &terms, floor));
    };
    let terms = |bags| adjust(bags, PairSums::new(engine, kernels, bags, None)?.self_terms()?.remove(0));
    let row_terms = engine.job.part(0.0, 0.1, || terms(a))?;
    let column_terms = engine.job.part(0.1, 0.2, || terms(b))?;
    Ok(into_distances(engine.job.part(0.2, 1.0, gram)?, &row_terms, &column_terms, floor))
}
