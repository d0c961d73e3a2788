//! Class probabilities as a softmax of the scores. One positive sharpness serves all classes, so the
//! likeliest class is always the one with the highest score.

use ndarray::Array2;

use crate::runtime::memory::flat;

/// A score for each class. Two classes share one decision value f, and get −f and f.
pub(crate) fn class_scores(scores: Array2<f64>) -> Array2<f64> {
    if scores.ncols() > 1 {
        return scores;
    }
    Array2::from_shape_fn((scores.nrows(), 2), |(row, class)| [-1.0, 1.0][class] * scores[(row, 0)])
}

/// The first class with the highest score.
pub(crate) fn likeliest(scores: ndarray::ArrayView1<f64>) -> usize {
    (1..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}

pub(crate) fn probabilities(class_scores: &Array2<f64>, sharpness: f64) -> Array2<f64> {
    let mut probabilities = class_scores.clone();
    for mut row in probabilities.rows_mut() {
        let highest = row[likeliest(row.view())];
        row.mapv_inplace(|score| (sharpness * (score - highest)).exp());
        row /= row.sum();
    }
    probabilities
}

/// The sharpness that best explains `classes` from held-out scores, and its weighted mean log loss.
pub(crate) fn calibrate(class_scores: &Array2<f64>, classes: &[usize], weights: &[f64]) -> (f64, f64) {
    let (width, scores) = (class_scores.ncols(), flat(class_scores));
    let mut counts = vec![0.0; width];
    classes.iter().for_each(|&class| counts[class] += 1.0);
    // By Laplace's rule, n examples of a class justify a probability of (n + 1)/(n + 2), and no more.
    let aimed_at = |row: &[f64], class: usize| {
        let others = (row.iter().sum::<f64>() - row[class]) / (width - 1) as f64;
        row[class] + (others - row[class]) / (counts[class] + 2.0)
    };
    // The loss, and its first and second derivatives.
    let measure = |sharpness: f64| {
        scores.chunks(width).zip(classes).zip(weights).fold(
            [0.0; 3],
            |[loss, slope, curvature], ((row, &class), weight)| {
                let highest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let [total, first, second] =
                    row.iter().map(|score| score - highest).fold([0.0; 3], |sums, gap| {
                        let odds = if gap == 0.0 { 1.0 } else { (sharpness * gap).exp() };
                        [sums[0] + odds, sums[1] + odds * gap, sums[2] + odds * gap * gap]
                    });
                let (mean, aim) = (first / total, aimed_at(row, class) - highest);
                [
                    loss + weight * (total.ln() - sharpness * aim),
                    slope + weight * (mean - aim),
                    curvature + weight * (second / total - mean * mean),
                ]
            },
        )
    };
    // Newton's method on a convex loss, within a bracket that it narrows.
    let size = (scores.iter().map(|score| score * score).sum::<f64>() / scores.len() as f64).sqrt().max(1e-6);
    let (mut low, mut high, mut sharpness) = (1e-3 / size, 1e3 / size, size.recip());
    for _ in 0..40 {
        let [_, slope, curvature] = measure(sharpness);
        if slope > 0.0 {
            high = sharpness
        } else {
            low = sharpness
        }
        let stepped = sharpness - slope / curvature;
        let next = if (low..=high).contains(&stepped) { stepped } else { (low * high).sqrt() };
        if (std::mem::replace(&mut sharpness, next) / next - 1.0).abs() < 1e-4 {
            break;
        }
    }
    (sharpness, measure(sharpness)[0] / weights.iter().sum::<f64>())
}
