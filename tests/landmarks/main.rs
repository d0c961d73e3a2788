//! The linear-time route, against exact sums.

#[path = "../common/mod.rs"]
mod common;
mod embeddings;
mod integers;
mod models;
mod tolerance;

use common::{Cloud, Random};
use distkern::ndarray::Array2;

/// Five clusters of unit spread, whose shares vary between the bags.
fn clustered(seed: u64, sizes: &[usize], dim: usize) -> Cloud {
    let mut random = Random::new(seed);
    let centres = random.matrix(5, dim) * 2.0;
    let mut cloud = random.cloud(sizes, dim);
    for bag in 0..cloud.len() {
        let skew = 0.5 + random.uniform();
        for row in cloud.rows(bag) {
            cloud
                .points
                .row_mut(row)
                .scaled_add(1.0, &centres.row((5.0 * random.uniform().powf(skew)) as usize));
        }
    }
    cloud
}

/// Moves the first `count` points of a bag to a cluster of spread 0.3, centred at 3 in three features.
fn plant(cloud: &mut Cloud, bag: usize, count: usize) {
    for row in cloud.rows(bag).take(count) {
        for (column, value) in cloud.points.row_mut(row).iter_mut().enumerate() {
            *value = 0.3 * *value + if column < 3 { 3.0 } else { 0.0 };
        }
    }
}

fn squared_distances(gram: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(gram.dim(), |(i, j)| gram[(i, i)] + gram[(j, j)] - 2.0 * gram[(i, j)])
}

/// In the Frobenius norm.
fn relative_error(found: &Array2<f64>, exact: &Array2<f64>) -> f64 {
    ((found - exact).pow2().sum() / exact.pow2().sum()).sqrt()
}
