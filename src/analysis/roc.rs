//! The receiver operating characteristic of scores.

use crate::runtime::{Dimension, Report, Result, ensure, memory};

/// The `false_positive_rate` and `true_positive_rate` of calling a bag positive when its score reaches each
/// `threshold`, which falls from infinity through the distinct scores.
///
/// A bag whose score is NaN is left out. A rate is NaN if no bag is left on its side.
pub fn roc_curve(scores: &[f64], positive: &[bool]) -> Result<Report> {
    ensure!(
        scores.len() == positive.len(),
        Argument,
        "there are {} scores for {} bags",
        scores.len(),
        positive.len()
    );
    let mut ranked = memory::reserved(scores.len(), "the scores")?;
    ranked.extend(scores.iter().copied().zip(positive.iter().copied()).filter(|(score, _)| !score.is_nan()));
    ranked.sort_unstable_by(|first, second| second.0.total_cmp(&first.0));

    let mut corners = memory::reserved(ranked.len() + 1, "the ROC curve")?;
    let mut called = [0.0; 2];
    corners.push((f64::INFINITY, called));
    // Tied bags move the curve together, along a diagonal.
    for ties in ranked.chunk_by(|first, second| first.0 == second.0) {
        ties.iter().for_each(|&(_, positive)| called[usize::from(positive)] += 1.0);
        corners.push((ties[0].0, called));
    }

    let (mut report, shape) = (Report::default(), [Dimension::new("threshold", corners.len(), None)]);
    report.add_array("threshold", &shape, corners.iter().map(|corner| corner.0));
    for (side, name) in ["false_positive_rate", "true_positive_rate"].into_iter().enumerate() {
        report.add_array(name, &shape, corners.iter().map(|corner| corner.1[side] / called[side]));
    }
    Ok(report)
}
