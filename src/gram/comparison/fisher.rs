//! Fisher vectors: a bag's mean score under a mixture, scaled by the usual diagonal Fisher information.

use ndarray::Array2;

use super::mixture::Mixture;
use super::pairwise;
use super::scores::{LANES, Scorer};
use crate::bags::{Bags, ROWS_PER_TASK};
use crate::runtime::memory::{self, flat, flat_mut};
use crate::runtime::{Job, Result, vectorised};

/// A row for each bag. A row has the scores of each component's weight, means and deviations.
/// Zeros fill a row's last vector.
fn vectors(job: &Job, mixture: &Mixture, bags: &Bags) -> Result<Array2<f64>> {
    let (dim, per_component) = (bags.dim(), 1 + 2 * bags.dim());
    let width = (mixture.weights.len() * per_component).next_multiple_of(LANES);
    let mut vectors = memory::matrix(bags.len(), width, "the Fisher vectors")?;
    let tasks = flat_mut(&mut vectors).chunks_mut(width).enumerate();
    let scorer = Scorer::new(mixture);
    job.run_tasks(
        tasks,
        || (vec![0.0; dim], scorer.sums(false)),
        |(point, sums), (bag, vector), go_on| {
            for row in bags.rows_of(bag).filter(|row| row.weight > 0.0) {
                if row.point % ROWS_PER_TASK == 0 && !go_on() {
                    return;
                }
                bags.read(row.stored, point);
                sums.add(point, row.weight);
            }
            let moments = sums.take();
            for (component, scores) in
                vector.chunks_mut(per_component).take(mixture.weights.len()).enumerate()
            {
                let weight = mixture.weights[component];
                let mass = moments.masses[component];
                scores[0] = (mass - weight) / weight.sqrt();
                for feature in 0..dim {
                    scores[1 + feature] = moments.firsts[(component, feature)] / weight.sqrt();
                    scores[1 + dim + feature] =
                        (moments.seconds[(component, feature)] - mass) / (2.0 * weight).sqrt();
                }
            }
        },
    )?;
    Ok(vectors)
}

/// The squared Euclidean distances between the vectors.
pub(super) fn distances(job: &Job, mixture: &Mixture, a: &Bags, b: Option<&Bags>) -> Result<Array2<f64>> {
    let rows = vectors(job, mixture, a)?;
    let columns = b.map(|b| vectors(job, mixture, b)).transpose()?;
    pairwise(job, a.len(), b.map(Bags::len), |row, column, _| {
        let [first, second] = [(&rows, row), (columns.as_ref().unwrap_or(&rows), column)]
            .map(|(vectors, bag)| &flat(vectors)[bag * vectors.ncols()..][..vectors.ncols()]);
        vectorised!(_simd => squared_distance(first, second))
    })
}

#[inline(always)]
fn squared_distance(first: &[f64], second: &[f64]) -> f64 {
    let mut sums = [0.0; LANES];
    for (first, second) in first.as_chunks::<LANES>().0.iter().zip(second.as_chunks::<LANES>().0) {
        for ((sum, x), y) in sums.iter_mut().zip(first).zip(second) {
            *sum += (x - y) * (x - y);
        }
    }
    sums.iter().sum()
}
