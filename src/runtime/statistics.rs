//! The distributions that intervals and tests use, and ranks.

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal, StudentsT};

pub(crate) fn normal_cdf(score: f64) -> f64 {
    Normal::standard().cdf(score)
}

pub(crate) fn normal_quantile(share: f64) -> f64 {
    Normal::standard().inverse_cdf(share)
}

/// Fewer than one degree of freedom count as one.
pub(crate) fn student_quantile(share: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.max(1.0)).expect("the parameters are positive").inverse_cdf(share)
}

/// Of the noncentral χ² distribution, by Patnaik's approximation.
pub(crate) fn chi_squared_quantile(share: f64, freedom: f64, noncentrality: f64) -> f64 {
    let mean = freedom.max(1.0) + noncentrality;
    let scale = 1.0 + noncentrality / mean;
    scale * ChiSquared::new(mean / scale).expect("the degrees of freedom are positive").inverse_cdf(share)
}

/// Where a rising function crosses zero between `low` and `high`, or the end nearer to that.
pub(crate) fn bisect(mut low: f64, mut high: f64, rising: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        if rising(middle) > 0.0 { high = middle } else { low = middle }
    }
    0.5 * (low + high)
}

/// The mean of the values that are not NaN.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let known = values.into_iter().filter(|value| !value.is_nan());
    let (sum, count) = known.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub(crate) fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

pub(crate) fn sort_columns(matrix: &mut ndarray::Array2<f64>) {
    for mut column in matrix.columns_mut() {
        let values = sorted(column.iter().copied());
        column.assign(&ndarray::aview1(&values));
    }
}

/// The positions of `keys`, from that of the least to that of the greatest.
pub(crate) fn order_by(keys: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&first, &second| keys[first].total_cmp(&keys[second]));
    order
}

/// The share of the `sorted` values that are below `value`. Those that differ from it only by rounding count half.
pub(crate) fn percentile(sorted: &[f64], value: f64) -> f64 {
    let rounding = if value.is_finite() { 1e-11 * value.abs() } else { 0.0 };
    let below = sorted.partition_point(|&other| other < value - rounding);
    let tied = match sorted.get(below) {
        Some(&next) if next <= value + rounding => {
            sorted[below..].partition_point(|&other| other <= value + rounding)
        }
        _ => 0,
    };
    (below as f64 + 0.5 * tied as f64) / sorted.len() as f64
}

/// Each value's [`percentile`] among all of them.
pub(crate) fn percentiles(values: &[f64]) -> Vec<f64> {
    let sorted = sorted(values.iter().copied());
    values.iter().map(|&value| percentile(&sorted, value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_scipy() {
        assert!((normal_quantile(0.975) - 1.959_964).abs() < 1e-6);
        for (freedom, expected) in [(2.0, 4.302_653), (5.0, 2.570_582), (30.0, 2.042_272)] {
            assert!((student_quantile(0.975, freedom) - expected).abs() < 1e-5);
        }
        for (freedom, noncentrality, expected) in [(1.0, 0.0, 3.841), (2.0, 4.0, 14.64), (4.0, 10.0, 26.83)] {
            assert!((chi_squared_quantile(0.95, freedom, noncentrality) / expected - 1.0).abs() < 0.01);
        }
    }

    #[test]
    fn ties_share_their_rank() {
        assert_eq!(percentiles(&[3.0, 1.0, 1.0 + 1e-15, f64::INFINITY]), [0.625, 0.25, 0.25, 0.875]);
    }
}
