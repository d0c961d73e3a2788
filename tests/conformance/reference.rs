//! Naive f64 sums of differences.

use distkern::ndarray::Array2;

use crate::common::Cloud;

/// Each point's bag and normalised weight.
fn memberships(cloud: &Cloud) -> Vec<(usize, f64)> {
    let weight = |row: usize| cloud.weights.as_ref().map_or(1.0, |weights| weights[row]);
    let members = |bag| {
        let total: f64 = cloud.rows(bag).map(weight).sum();
        cloud.rows(bag).map(move |row| (bag, weight(row) / total))
    };
    (0..cloud.len()).flat_map(members).collect()
}

/// Calls `visit` with both bags, both rows, w w k, and the first point minus the second.
fn for_pairs(
    bandwidth: f64,
    a: &Cloud,
    b: &Cloud,
    mut visit: impl FnMut((usize, usize), (usize, usize), f64, &[f64]),
) {
    let (mut difference, in_b) = (vec![0.0; a.points.ncols()], memberships(b));
    for (first, (i, weight_a)) in memberships(a).into_iter().enumerate() {
        for (second, &(j, weight_b)) in in_b.iter().enumerate() {
            for (feature, difference) in difference.iter_mut().enumerate() {
                *difference = a.points[(first, feature)] - b.points[(second, feature)];
            }
            let squared: f64 = difference.iter().map(|difference| (difference / bandwidth).powi(2)).sum();
            visit((i, j), (first, second), weight_a * weight_b * (-0.5 * squared).exp(), &difference);
        }
    }
}

pub fn gram(bandwidth: f64, a: &Cloud, b: &Cloud) -> Array2<f64> {
    // Compensated, since a plain sum of a million terms is itself off by more than `double` may be.
    let (mut gram, mut lost) = (Array2::zeros((a.len(), b.len())), Array2::<f64>::zeros((a.len(), b.len())));
    for_pairs(bandwidth, a, b, |bags, _, term, _| {
        let (before, term) = (gram[bags], term + lost[bags]);
        gram[bags] = before + term;
        lost[bags] = term - (gram[bags] - before);
    });
    gram
}

/// The gradients of Σ upstream · G in the points of `a` and of `b`.
pub fn gradients(bandwidth: f64, a: &Cloud, b: &Cloud, upstream: &Array2<f64>) -> [Array2<f64>; 2] {
    let mut gradients = [a, b].map(|cloud| Array2::zeros(cloud.points.dim()));
    for_pairs(bandwidth, a, b, |bags, (first, second), term, difference| {
        for (feature, difference) in difference.iter().enumerate().filter(|_| term > 0.0) {
            let pull = upstream[bags] * term * (difference / bandwidth) / bandwidth;
            gradients[0][(first, feature)] -= pull;
            gradients[1][(second, feature)] += pull;
        }
    });
    gradients
}
