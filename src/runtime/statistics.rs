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

/// For each of the `values`, the number of `sorted` ones that are below it, in halves. Those that differ from it only by
/// rounding count one half. The searches go in step, so that none waits for its own last comparison.
fn half_ranks<const N: usize>(sorted: &[f64], values: [f64; N]) -> [usize; N] {
    let rounding = values.map(|value| if value.is_finite() { 1e-11 * value.abs() } else { 0.0 });
    let lows: [f64; N] = std::array::from_fn(|index| values[index] - rounding[index]);
    let (mut below, mut left) = ([0; N], sorted.len() + 1);
    while left > 1 {
        let half = left / 2;
        for (below, &low) in below.iter_mut().zip(&lows) {
            *below = std::hint::select_unpredictable(sorted[*below + half - 1] < low, *below + half, *below);
        }
        left -= half;
    }
    std::array::from_fn(|index| {
        let (rest, is_tied) =
            (&sorted[below[index]..], |other: &f64| *other <= values[index] + rounding[index]);
        let tied = match rest.get(1) {
            Some(second) if is_tied(second) => rest.partition_point(is_tied),
            _ => usize::from(rest.first().is_some_and(is_tied)),
        };
        2 * below[index] + tied
    })
}

/// Replaces each of the `values` by a function of its [`half_ranks`].
pub(crate) fn map_half_ranks(sorted: &[f64], values: &mut [f64], map: impl Fn(usize) -> f64) {
    let (blocks, rest) = values.as_chunks_mut::<16>();
    for block in blocks {
        *block = half_ranks(sorted, *block).map(&map);
    }
    rest.iter_mut().for_each(|value| *value = map(half_ranks(sorted, [*value])[0]));
}

/// The share of the `sorted` values that are below `value`, with ties counting half.
pub(crate) fn percentile(sorted: &[f64], value: f64) -> f64 {
    half_ranks(sorted, [value])[0] as f64 / (2 * sorted.len()) as f64
}

/// The [`percentile`] of each of the `values`.
pub(crate) fn percentiles_among(sorted: &[f64], mut values: Vec<f64>) -> Vec<f64> {
    map_half_ranks(sorted, &mut values, |halves| halves as f64 / (2 * sorted.len()) as f64);
    values
}

/// Each value's [`percentile`] among all of them.
pub(crate) fn percentiles(values: &[f64]) -> Vec<f64> {
    percentiles_among(&sorted(values.iter().copied()), values.to_vec())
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
        let values: Vec<f64> = (-2..70).map(|value| f64::from(value) / 2.0).collect();
        for len in 1..40 {
            let known = sorted((0..len).map(|index| f64::from(index * index % 31)));
            let halves =
                |value: f64| known.iter().map(move |&own| f64::from(own < value) + f64::from(own <= value));
            let counted: Vec<f64> = values.iter().map(|&value| mean(halves(value)) / 2.0).collect();
            assert_eq!(percentiles_among(&known, values.clone()), counted);
        }
    }
}
