//! Encoded points lie on the unit sphere, where a wide kernel is nearly a polynomial of low degree in x·y.
//!
//! With no negative coefficient that polynomial is itself a kernel, so training can follow the exact gradient of a loss
//! that is very near the stated one.

use std::ops::RangeInclusive;

use crate::kernel::Kernel;

/// That of `precision = fast`.
const TOLERANCE: f64 = 1e-3;
/// A lower degree gives so few moments that the log-determinant of the bags' kernel would be far from the true one.
pub(super) const DEGREES: RangeInclusive<usize> = 4..=8;

/// The coefficients, lowest first, or `None` if no short polynomial will do. The `kernel` treats all features alike.
pub(super) fn coefficients(kernel: &Kernel) -> Option<Vec<f64>> {
    let function = |cosine: f64| kernel.between(2.0 - 2.0 * cosine, cosine);
    // No self term is below the constant coefficient, so that bounds the error as the contract measures it. Distances
    // between bags see only the kernel's range.
    let is_close = |coefficients: &Vec<f64>| {
        let value = |cosine| coefficients.iter().rfold(0.0, |sum, term| sum * cosine + term);
        let allowed = 0.9 * TOLERANCE * coefficients[0].min(function(1.0) - function(-1.0));
        let mut cosines = (-128..=128).map(|step| f64::from(step) / 128.0);
        cosines.all(|cosine| (value(cosine) - function(cosine)).abs() < allowed)
    };
    DEGREES
        .map(|degree| interpolant(function, degree))
        .find(is_close)
        .filter(|coefficients| coefficients.iter().all(|&term| term >= 0.0))
}

/// The coefficients, lowest first, of the polynomial that meets `function` at Chebyshev's nodes.
fn interpolant(function: impl Fn(f64) -> f64, degree: usize) -> Vec<f64> {
    let node = |k: usize| (std::f64::consts::PI * (k as f64 + 0.5) / (degree + 1) as f64).cos();
    let mut terms: Vec<f64> = (0..=degree).map(|k| function(node(k))).collect();
    // Newton's divided differences, and then their products multiplied out.
    for order in 1..=degree {
        for k in (order..=degree).rev() {
            terms[k] = (terms[k] - terms[k - 1]) / (node(k) - node(k - order));
        }
    }
    for first in (0..degree).rev() {
        (first..degree).for_each(|k| terms[k] -= node(first) * terms[k + 1]);
    }
    terms
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use ndarray::{Array2, Axis, s};

    use super::*;
    use crate::encoder::pairwise::Pairwise;
    use crate::encoder::series::Series;
    use crate::engine::Batch;
    use crate::runtime::{Job, Options, Workers};

    #[test]
    fn the_gram_and_the_gradient_along_the_sphere_match_naive_sums() {
        let (options, workers) = (Options::new(), Workers::new(2));
        let job = Job::new(&workers, &options, 0, "test");
        let offsets = vec![0, 1, 18, 82, 411];
        let ranges: Vec<Range<usize>> = offsets.windows(2).map(|ends| ends[0]..ends[1]).collect();
        let by_gram = Array2::from_shape_fn((4, 4), |(i, j)| (1.0 + (3 * i + 7 * j) as f64).sin());
        for (dim, bandwidth, is_weighted) in [
            (10, 1.0, false),
            (2, 0.8, true),
            (5, 3.0, true),
            (3, 5.0, false),
            (32, 1.0, true),
            (19, 0.8, false),
        ] {
            let mut points = Array2::from_shape_fn((offsets[4], dim), |(row, column)| {
                (((row + 2) * (row + column + 3)) as f64).sin() + 0.3
            });
            points.rows_mut().into_iter().for_each(|mut point| point /= point.dot(&point).sqrt());
            let mut weights = Array2::zeros((4, offsets[4]));
            for (mut row, range) in weights.rows_mut().into_iter().zip(&ranges) {
                range
                    .clone()
                    .for_each(|point| row[point] = if is_weighted { (1 + point % 5) as f64 } else { 1.0 });
                row /= row.sum();
            }
            let rate = 1.0 / (bandwidth * bandwidth);
            let pairs = points.dot(&points.t()).mapv(|cosine| ((cosine - 1.0) * rate).exp());
            let expected =
                (weights.t().dot(&(&by_gram + &by_gram.t())).dot(&weights) * &pairs).dot(&points) * rate;
            let batch = Batch {
                offsets: offsets.clone(),
                weights: is_weighted.then(|| weights.sum_axis(Axis(0)).to_vec()),
            };
            let check = |gram: Array2<f64>| {
                let gaps = gram - weights.dot(&pairs).dot(&weights.t());
                assert!(gaps.iter().all(|gap| gap.abs() < TOLERANCE * (-rate).exp()), "{gaps}");
                Ok(by_gram.clone())
            };
            let terms = coefficients(&Kernel::gaussian(bandwidth).unwrap()).unwrap();
            let (series, points) = (Series::new(&terms, dim), points.mapv(|value| value as f32));
            assert_eq!(series.is_some(), dim <= 10);
            let by_series = series.map(|series| series.pull_back(&job, &points, &batch, check).unwrap());
            let by_pairs = Pairwise::new(&terms).pull_back(&job, &points, &batch, check).unwrap();
            for found in by_series.into_iter().chain([by_pairs]) {
                let gaps = found.mapv(f64::from) - &expected;
                for range in &ranges {
                    let largest =
                        expected.slice(s![range.clone(), ..]).abs().fold(0.0, |a: f64, &b| a.max(b));
                    assert!(
                        gaps.slice(s![range.clone(), ..]).iter().all(|gap| gap.abs() < 0.05 * largest),
                        "{dim}"
                    );
                }
            }
        }
    }

    #[test]
    fn narrow_kernels_and_cusps_have_no_polynomial() {
        for kernel in ["gaussian(0.3)", "laplacian(1000)"] {
            assert!(coefficients(&kernel.parse().unwrap()).is_none(), "{kernel}");
        }
    }
}
