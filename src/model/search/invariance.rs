//! Makes a model's scores the same in every batch, among bags that have the same outcome.
//!
//! A learner that gives the confounders effects of their own gains nothing from them. But its scores still move, by
//! chance, with whatever a batch does to the points. So a second ridge learns to tell the confounders from the bags,
//! and as much of its scores is subtracted as cancels that movement on held-out bags. New bags need no confounders.
//!
//! If the batch moves the points just as the outcome does, no informative score can be the same in every batch. The
//! subtraction then spoils the predictions within batches, and is cut back.

use ndarray::{Array1, Array2, Axis};

use crate::adjust::confounders::basis_of_targets;
use crate::learner::{Examples, Expansion, Kernels, Learner, Ridge};
use crate::runtime::linear_algebra::{
    centre_columns, eigen, orthonormal, product, remove_span, standardised, transposed_product,
    weighted_projection,
};
use crate::runtime::statistics::{mean, normal_quantile};
use crate::runtime::{Job, Result};

/// The shares of the subtraction that are tried.
const SHARES: [f64; 5] = [1.0, 0.75, 0.5, 0.25, 0.0];
/// A share may cost this much of what the scores explain within batches, or as much as chance would at this confidence.
const TOLERATED_LOSS: f64 = 0.1;
const CONFIDENCE: f64 = 0.95;

/// Corrects a fit with confounders, and turns its held-out scores into those that new bags would get.
pub(super) fn impose(
    job: &Job,
    kernels: &Kernels,
    examples: &Examples,
    expansion: &mut Expansion,
    held_out: &mut Array2<f64>,
) -> Result<()> {
    let Some(confounders) = &examples.confounders else { return Ok(()) };
    *held_out += &weighted_projection(&expansion.scores(&kernels.all)?, confounders, &examples.weights)?;

    // Only what the outcome does not explain of the confounders shows their own effect.
    let count = held_out.nrows();
    let (known, mut surplus) = (basis_of_targets(examples.targets)?, confounders.clone());
    remove_span(&mut surplus, &known)?;
    if surplus.pow2().sum() < 1e-12 {
        return Ok(());
    }
    let surplus = orthonormal(&surplus)?;
    let of_surplus = Examples {
        targets: &surplus,
        spells: None,
        confounders: Some(Array2::zeros((count, 0))),
        weights: vec![1.0; count],
        groups: examples.groups,
        folds: Vec::new(),
        losses: Box::new(|scores| squares_by_group(&(scores - &surplus), examples.groups)),
        leniency: 0.0,
    };
    let tuned = Ridge.tune(job, kernels, &of_surplus, None)?;
    let (detector, mut detected) = ((tuned.fit)(job)?, tuned.held_out);
    centre_columns(detected.view_mut());

    let mut noise = detected.clone();
    remove_span(&mut noise, &known)?;
    remove_span(&mut noise, &surplus)?;
    let response = transposed_product(&surplus, &detected)?;
    let (gains, directions) = eigen(&((&response + &response.t()) * 0.5))?;
    // As in Fuller's estimator for weak instruments, a direction counts as far as it is detected beyond its noise.
    let share = surplus.ncols() as f64 / count.saturating_sub(known.ncols() + surplus.ncols()).max(1) as f64;
    let variances = product(&noise, &directions)?.pow2().sum_axis(Axis(0)) * share;
    let inverse = |(gain, variance): (&f64, &f64)| gain.max(0.0) / (gain * gain + variance).max(1e-200);
    let inverses: Array1<f64> = gains.iter().zip(&variances).map(inverse).collect();
    let movement = transposed_product(&directions, &transposed_product(&surplus, held_out)?)?;
    let mut amounts = product(&(directions * inverses), &movement)?;
    amounts *= harmless_share(examples, confounders, held_out, &product(&detected, &amounts)?)?;
    expansion.coefficients -= &product(&detector.coefficients, &amounts)?;
    expansion.intercepts -= &detector.intercepts.dot(&amounts);
    *held_out -= &product(&detected, &amounts)?;
    Ok(())
}

/// The largest share of the `correction` that leaves held-out bags about as well predicted within their batches.
fn harmless_share(
    examples: &Examples,
    confounders: &Array2<f64>,
    held_out: &Array2<f64>,
    correction: &Array2<f64>,
) -> Result<f64> {
    let within = |values: &Array2<f64>| -> Result<Array2<f64>> {
        standardised(&(values - &weighted_projection(values, confounders, &examples.weights)?))
    };
    let targets = within(examples.targets)?;
    // Squared correlations, since calibration sets the scale of the scores later.
    let explained = |&share: &f64| {
        let correlations = (within(&(held_out - &(correction * share)))? * &targets).sum_axis(Axis(0));
        Ok(mean((correlations / targets.nrows() as f64).clamp(0.0, 1.0).pow2()))
    };
    let explained: Vec<f64> = SHARES.iter().map(explained).collect::<Result<_>>()?;
    let (best, count) = (explained.iter().copied().fold(0.0, f64::max), examples.groups.len() as f64);
    // The second allowance is that of a one-sided F test, in which each group counts once.
    let allowed = (TOLERATED_LOSS * best).max(normal_quantile(CONFIDENCE).powi(2) * (1.0 - best) / count);
    Ok(SHARES[explained.iter().position(|own| best - own <= allowed).unwrap_or(0)])
}

fn squares_by_group(errors: &Array2<f64>, groups: &[Vec<usize>]) -> Array1<f64> {
    let squares = errors.pow2().sum_axis(Axis(1));
    groups.iter().map(|group| group.iter().map(|&bag| squares[bag]).sum()).collect()
}
