//! Class probabilities as a softmax of the scores. One positive sharpness serves all classes, so the
//! likeliest class is always the one with the highest score.

use ndarray::{Array2, Zip};

/// A score for each class. Two classes share one decision value f, and get −f and f.
pub(crate) fn class_scores(scores: Array2<f64>) -> Array2<f64> {
    if scores.ncols() > 1 {
        return scores;
    }
    Array2::from_shape_fn((scores.nrows(), 2), |(row, class)| [-1.0, 1.0][class] * scores[(row, 0)])
}

pub(crate) fn probabilities(class_scores: &Array2<f64>, sharpness: f64) -> Array2<f64> {
    let mut probabilities = class_scores.clone();
    for mut row in probabilities.rows_mut() {
        let highest = row.fold(f64::NEG_INFINITY, |highest, &score| highest.max(score));
        row.mapv_inplace(|score| (sharpness * (score - highest)).exp());
        row /= row.sum();
    }
    probabilities
}

/// The sharpness that best explains `classes` from held-out scores, and its mean log loss.
pub(crate) fn calibrate(class_scores: &Array2<f64>, classes: &[usize]) -> (f64, f64) {
    let targets = smoothed_targets(classes, class_scores.ncols());
    let size = (class_scores.fold(0.0, |sum, score| sum + score * score) / class_scores.len() as f64)
        .sqrt()
        .max(1e-6);
    // The loss is convex in the sharpness, so bisect on the sign of its slope.
    let (mut low, mut high) = (1e-3 / size, 1e3 / size);
    for _ in 0..24 {
        let middle = (low * high).sqrt();
        let slope = Zip::from(&probabilities(class_scores, middle))
            .and(&targets)
            .and(class_scores)
            .fold(0.0, |slope, probability, target, score| slope + (probability - target) * score);
        if slope > 0.0 { high = middle } else { low = middle }
    }
    let loss = Zip::from(&probabilities(class_scores, low))
        .and(&targets)
        .fold(0.0, |loss, probability, target| loss - target * probability.max(f64::MIN_POSITIVE).ln());
    (low, loss / classes.len() as f64)
}

/// Laplace's rule of succession: n examples of a class justify a probability of (n + 1)/(n + 2), no more.
fn smoothed_targets(classes: &[usize], class_count: usize) -> Array2<f64> {
    let mut counts = vec![0.0; class_count];
    classes.iter().for_each(|&class| counts[class] += 1.0);
    Array2::from_shape_fn((classes.len(), class_count), |(example, class)| {
        let doubt = 1.0 / (counts[classes[example]] + 2.0);
        if class == classes[example] { 1.0 - doubt } else { doubt / (class_count - 1) as f64 }
    })
}
