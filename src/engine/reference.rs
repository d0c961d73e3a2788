//! Naive f64 sums of differences, against which tests check every back end.

use ndarray::{Array2, ArrayView2};

use crate::bags::Bags;

/// Calls `visit` with both rows, w w k, and the first point minus the second.
fn for_pairs(
    bandwidth: f64,
    a: &Bags,
    b: &Bags,
    mut visit: impl FnMut(crate::bags::Row, crate::bags::Row, f64, &[f64]),
) {
    let mut difference = vec![0.0; a.dim()];
    for first in a.rows() {
        for second in b.rows() {
            for (feature, difference) in difference.iter_mut().enumerate() {
                *difference = a.value(first.stored, feature) - b.value(second.stored, feature);
            }
            let squared: f64 = difference.iter().map(|difference| (difference / bandwidth).powi(2)).sum();
            visit(first, second, first.weight * second.weight * (-0.5 * squared).exp(), &difference);
        }
    }
}

pub(crate) fn gram(bandwidth: f64, a: &Bags, b: &Bags) -> Array2<f64> {
    let mut gram = Array2::zeros((a.len(), b.len()));
    for_pairs(bandwidth, a, b, |first, second, term, _| gram[(first.bag, second.bag)] += term);
    gram
}

/// The gradients of Σ upstream · G in the points of `a` and of `b`.
pub(crate) fn gradients(bandwidth: f64, a: &Bags, b: &Bags, upstream: ArrayView2<f64>) -> [Array2<f64>; 2] {
    let mut gradients = [a, b].map(|bags| Array2::zeros((bags.point_count(), bags.dim())));
    for_pairs(bandwidth, a, b, |first, second, term, difference| {
        for (feature, difference) in difference.iter().enumerate().filter(|_| term > 0.0) {
            let pull = upstream[(first.bag, second.bag)] * term * difference / bandwidth / bandwidth;
            gradients[0][(first.point, feature)] -= pull;
            gradients[1][(second.point, feature)] += pull;
        }
    });
    gradients
}
