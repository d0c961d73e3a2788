//! The values at which a feature may be cut. They are chosen without the labels.

/// A feature has at most this many, so its points fall into one more level than that.
pub(super) const MOST_THRESHOLDS: usize = 63;
/// The outermost threshold leaves about this many points beyond it.
const FEWEST_BEYOND: f64 = 4.0;
/// In a valley the values lie this many times more thinly than to either side.
const VALLEY: f64 = 1.5;

/// Rising thresholds for the `sorted` values. Their ranks are evenly spaced in log odds, so the tails, where rare
/// populations lie, are cut finely. Each moves to the thinnest stretch near its rank, and is a round number.
pub(super) fn thresholds(sorted: &[f64]) -> Vec<f64> {
    let count = sorted.len();
    let widest = (count as f64 / FEWEST_BEYOND).ln().clamp(2.0, 8.5);
    let rank = |step: usize| {
        let odds = widest * (1.0 - 2.0 * step as f64 / MOST_THRESHOLDS as f64);
        ((count - 1) as f64 / (1.0 + odds.exp())).round() as usize
    };
    let mut thresholds: Vec<f64> = Vec::new();
    for step in 0..MOST_THRESHOLDS {
        let (start, end) = (rank(step), rank(step + 1));
        let span = (end - start).div_ceil(4);
        let stretch = |first: usize| (sorted[first], sorted[(first + span).min(count - 1)]);
        let thinnest = (start..end).map(stretch).max_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
        let Some((low, high)) = thinnest.filter(|(low, high)| low < high) else { continue };
        let threshold = round_between(low, high);
        let below = |threshold: f64| sorted.partition_point(|&value| value <= threshold);
        if thresholds.last().is_none_or(|&last| below(last) < below(threshold)) {
            thresholds.push(threshold);
        }
    }
    thresholds
}

/// Which of the thresholds best parts negative from positive points, if the values thin out there and thicken again.
pub(super) fn valley(sorted: &[f64], thresholds: &[f64]) -> Option<usize> {
    let depth = |&threshold: &f64| {
        let rank = sorted.partition_point(|&value| value <= threshold);
        let reach = rank.min(sorted.len() - rank) / 16;
        let width = |middle: usize| sorted[middle + reach] - sorted[middle - reach];
        let depth = width(rank) / width(rank - 6 * reach).max(width(rank + 6 * reach));
        if reach < FEWEST_BEYOND as usize || depth.is_nan() { 0.0 } else { depth }
    };
    let deepest = thresholds.iter().map(depth).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    deepest.filter(|(_, depth)| *depth > VALLEY).map(|(threshold, _)| threshold)
}

/// The number with the fewest digits in the middle half of the range.
fn round_between(low: f64, high: f64) -> f64 {
    let (middle, quarter) = (low.midpoint(high), (0.25 * high - 0.25 * low));
    let rounded = (0..17).map(|digits| format!("{middle:.digits$e}").parse().expect("it is a number"));
    let fits = |number: &f64| (number - middle).abs() <= quarter && (low..high).contains(number);
    std::iter::once(0.0).chain(rounded).find(fits).unwrap_or(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_are_round_and_fall_in_gaps() {
        let flags: Vec<f64> = (0..1000).map(|row| f64::from(row > 700)).collect();
        assert_eq!(thresholds(&flags), [0.5]);
        assert!(thresholds(&[3.0; 50]).is_empty() && thresholds(&[1.0]).is_empty());
        let apart: Vec<f64> =
            (0..1000).map(|row| 0.001 * f64::from(row) + 19.0 * f64::from(row > 987)).collect();
        assert!(thresholds(&apart).contains(&10.0));
        let halves: Vec<f64> = (0..1000).map(|row| f64::from(row + 500 * (row / 700))).collect();
        let cuts = thresholds(&halves);
        assert!((699.0..1200.0).contains(&cuts[valley(&halves, &cuts).unwrap()]));
        assert_eq!(valley(&halves[..700], &thresholds(&halves[..700])), None);
        assert_eq!(round_between(-f64::MAX, f64::MAX), 0.0);
        assert_eq!(round_between(1.0, 1.0_f64.next_up()), 1.0);
    }
}
