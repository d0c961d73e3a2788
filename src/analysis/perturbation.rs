//! Shuffles a feature among all points of some bags, while each point stays one that could occur.
//!
//! A plain shuffle would part correlated features, and the model would then answer for points unlike any that it knows.
//! So values are dealt out in the order that the other features predict for them within their bags, plus shuffled
//! residuals. That removes all that sets one bag apart from another in the feature, and keeps the correlations that all
//! bags share.

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::bags::Bags;
use crate::runtime::linear_algebra::{parallel_product, shifted_inverse, transposed_product};
use crate::runtime::statistics::{order_by, sorted};
use crate::runtime::{Job, Result, memory};

/// A feature is predicted from the others of its block, which keeps the time linear in their number.
const FEATURES_PER_BLOCK: usize = 256;

/// The points with each of the `features` shuffled, as it would be if it alone were.
pub(super) fn shuffled(
    job: &Job,
    bags: &Bags,
    points: &Array2<f64>,
    features: &[usize],
    random: &mut ChaCha8Rng,
) -> Result<Array2<f64>> {
    let count = points.nrows();
    // One shuffle serves all features, so that luck does not rank them.
    let mut donors: Vec<usize> = (0..count).collect();
    donors.shuffle(random);
    let (mut shuffled, jitter) =
        (memory::copy(points)?, (0..count).map(|_| random.random()).collect::<Vec<f64>>());
    for block in features.chunks(FEATURES_PER_BLOCK) {
        let columns = job.map(block.len(), |own, _| {
            Ok(ranks_within_bags(bags, &points.column(block[own]).to_vec(), &jitter, own))
        })?;
        let ranks = Array2::from_shape_fn((count, block.len()), |(point, own)| columns[own][point]);
        let scatter = transposed_product(&ranks, &ranks)?;
        // A ridge of one point for each feature keeps few points from predicting each other by chance.
        let (precision, _) = shifted_inverse(&scatter, (scatter.diag().sum() / count as f64).max(1e-9))?;
        let residuals = parallel_product(job, &ranks, &(&precision / &precision.diag()))?;
        let dealt = job.map(block.len(), |own, _| {
            let residuals = residuals.column(own);
            let keys: Vec<f64> = (0..count)
                .map(|point| ranks[(point, own)] - residuals[point] + residuals[donors[point]])
                .collect();
            Ok(order_by(&keys)
                .into_iter()
                .zip(sorted(points.column(block[own]).iter().copied()))
                .collect::<Vec<_>>())
        })?;
        for (&feature, dealt) in block.iter().zip(dealt) {
            let mut column = shuffled.index_axis_mut(Axis(1), feature);
            dealt.into_iter().for_each(|(point, value)| column[point] = value);
        }
    }
    Ok(shuffled)
}

/// Each value's rank within its bag, on the logistic scale. `jitter` breaks ties and spreads the ranks of a small bag;
/// each feature reads it from its own `offset`.
fn ranks_within_bags(bags: &Bags, values: &[f64], jitter: &[f64], offset: usize) -> Vec<f64> {
    let (mut ranks, noise) =
        (vec![0.0; values.len()], |point: usize| jitter[(point + 7919 * offset) % jitter.len()]);
    for ends in bags.offsets().windows(2) {
        let mut order: Vec<usize> = (ends[0]..ends[1]).collect();
        order.sort_unstable_by(|&a, &b| {
            values[a].total_cmp(&values[b]).then_with(|| noise(a).total_cmp(&noise(b)))
        });
        for (rank, &point) in order.iter().enumerate() {
            let share = (rank as f64 + 0.25 + 0.5 * noise(point)) / order.len() as f64;
            ranks[point] = (share / (1.0 - share)).ln();
        }
    }
    ranks
}
