//! The normal and Student distributions.

pub(crate) fn normal_cdf(score: f64) -> f64 {
    0.5 * libm::erfc(-score / std::f64::consts::SQRT_2)
}

/// Where a rising function crosses zero between `low` and `high`, or the end nearer to that.
pub(crate) fn bisect(mut low: f64, mut high: f64, rising: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        if rising(middle) > 0.0 { high = middle } else { low = middle }
    }
    0.5 * (low + high)
}

pub(crate) fn normal_quantile(share: f64) -> f64 {
    bisect(-10.0, 10.0, |score| normal_cdf(score) - share)
}

/// For a share above one half. Wallace's approximation, which errs by a few percent at 2 degrees of freedom
/// and by under 1% from 5.
pub(crate) fn student_quantile(share: f64, freedom: f64) -> f64 {
    let score = normal_quantile(share) * (8.0 * freedom + 3.0) / (8.0 * freedom + 1.0);
    (freedom * (score * score / freedom).exp_m1()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables() {
        assert!((normal_quantile(0.975) - 1.959_964).abs() < 1e-6);
        for (freedom, expected, error) in [(2.0, 4.303, 0.05), (5.0, 2.571, 0.01), (30.0, 2.042, 0.001)] {
            assert!((student_quantile(0.975, freedom) / expected - 1.0).abs() < error);
        }
    }
}
