//! Cox's proportional hazards model with a ridge penalty. The scores are log hazards.
//!
//! The penalty is chosen by Verweij and van Houwelingen's cross-validated partial likelihood.

use ndarray::{Array1, Array2, Axis, s};

use super::basis::{Basis, Overlap};
use super::{Examples, Kernels, Learner, RiskSets, Tuned, complement};
use crate::runtime::linear_algebra::{product, transposed_product};
use crate::runtime::{Job, Result};

/// The search ends once this many penalties in a row have done worse than the best.
const PATIENCE: usize = 2;
/// Newton's method ends when a step promises less than this gain in the log likelihood.
const SEARCH_TOLERANCE: f64 = 1e-4;
const FINAL_TOLERANCE: f64 = 1e-12;
const MOST_STEPS: usize = 50;
/// A confounder's penalty, as a share of its information. Without it, a batch with no event would have no finite effect.
const CONFOUNDER_PENALTY: f64 = 1e-6;

#[derive(Debug)]
pub(crate) struct Cox;

impl Learner for Cox {
    fn name(&self) -> &'static str {
        "cox"
    }

    fn parameter(&self) -> Option<&'static str> {
        Some("penalty")
    }

    fn takes_landmark_bags(&self) -> bool {
        true
    }

    fn takes_confounders(&self) -> bool {
        true
    }

    fn fits_spells(&self) -> bool {
        true
    }

    fn tune<'a>(
        &self,
        job: &Job,
        kernels: &'a Kernels,
        examples: &'a Examples,
        given: Option<&[f64]>,
    ) -> Result<Tuned<'a>> {
        let Examples { spells, weights, folds, .. } = examples;
        let (spells, count) = (spells.expect("only survival times get this learner"), weights.len());
        let (basis, everyone) =
            (Basis::new(job, kernels, examples, 1, Overlap::Diagonal)?, RiskSets::of_all(spells, weights));
        let (features, cross_fitted) = basis.features(&(0..count).collect::<Vec<usize>>())?;
        let design = Design { features, basis, rate: everyone.event_count().max(1e-6) / count as f64 };
        let sets: Vec<RiskSets> =
            folds.iter().map(|tested| RiskSets::new(spells, weights, &complement(tested, count))).collect();
        let mut solutions = vec![Array1::zeros(design.features.ncols()); folds.len()];
        let (mut best, mut failures) = (None::<(f64, f64, Array2<f64>)>, 0);
        for penalty in design.basis.penalties(given, design.rate) {
            let found = job.map_jobs(folds.len(), |job, fold| {
                let solution =
                    design.fit(job, &sets[fold], penalty, solutions[fold].clone(), SEARCH_TOLERANCE)?;
                let (mut scores, fixed) = (design.scores(&solution)?, design.basis.fixed_count());
                let within = |&example: &usize| {
                    let trained = design.features.row(example);
                    let own = cross_fitted.as_ref().map_or(trained, |features| features.row(example));
                    scores[example] += (&own - &trained).dot(&solution);
                    own.slice(s![fixed..]).dot(&solution.slice(s![fixed..]))
                };
                let within: Vec<f64> = folds[fold].iter().map(within).collect();
                Ok((everyone.at(&scores).loss - sets[fold].at(&scores).loss, within, solution))
            })?;
            let (mut loss, mut held_out) = (0.0, Array2::zeros((count, 1)));
            for (fold, (part, within, solution)) in found.into_iter().enumerate() {
                folds[fold].iter().zip(within).for_each(|(&example, score)| held_out[(example, 0)] = score);
                (loss, solutions[fold]) = (loss + part, solution);
            }
            if best.as_ref().is_none_or(|best| loss < best.0) {
                (best, failures) = (Some((loss, penalty, held_out)), 0);
            } else {
                failures += 1;
            }
            if failures == PATIENCE {
                break;
            }
        }
        let (_, parameter, held_out) = best.expect("there is a penalty");
        let fit = Box::new(move |job: &Job| {
            let start = Array1::zeros(design.features.ncols());
            let mut solution = design.fit(job, &everyone, parameter, start, FINAL_TOLERANCE)?;
            // The likelihood does not see the intercept. At zero, the training examples' scores have a mean of zero.
            solution[0] = 0.0;
            design.basis.expansion(&solution.insert_axis(Axis(1)))
        });
        Ok(Tuned { parameter, held_out, by_group: false, fit })
    }
}

struct Design<'a> {
    basis: Basis<'a>,
    features: Array2<f64>,
    /// The share of the examples that had their event, which is about the information that each holds.
    rate: f64,
}

impl Design<'_> {
    fn scores(&self, solution: &Array1<f64>) -> Result<Array1<f64>> {
        Ok(product(&self.features, &solution.clone().insert_axis(Axis(1)))?.remove_axis(Axis(1)))
    }

    /// The transpose of [`Self::scores`].
    fn pull(&self, values: Array1<f64>) -> Result<Array1<f64>> {
        Ok(transposed_product(&self.features, &values.insert_axis(Axis(1)))?.remove_axis(Axis(1)))
    }

    /// Newton's method from `solution`, which halves a step until it lowers the penalised loss.
    fn fit(
        &self,
        job: &Job,
        sets: &RiskSets,
        penalty: f64,
        mut solution: Array1<f64>,
        tolerance: f64,
    ) -> Result<Array1<f64>> {
        let (fixed, shift) = (self.basis.fixed_count(), self.features.nrows() as f64 * penalty);
        let shifts = Array1::from_shape_fn(solution.len(), |feature| {
            if feature < fixed { CONFOUNDER_PENALTY * self.rate } else { shift }
        });
        // The features are orthogonal, so the Hessian is near this diagonal.
        let lengths = std::iter::repeat_n(&1.0, fixed).chain(&self.basis.products.diagonal);
        let diagonal = lengths.map(|length| length * self.rate).collect::<Array1<f64>>() + &shifts;
        let mut scores = self.scores(&solution)?;
        for _ in 0..MOST_STEPS {
            let here = sets.at(&scores);
            let descent = self.pull(here.residuals())? - &shifts * &solution;
            let step = conjugate_gradients(&descent, &diagonal, |direction| {
                job.poll()?;
                Ok(self.pull(here.curvature(&self.scores(direction)?))? + &shifts * direction)
            })?;
            let (change, cost) =
                (self.scores(&step)?, |solution: &Array1<f64>| 0.5 * solution.pow2().dot(&shifts));
            let lowers = |&share: &f64| {
                sets.at(&(&change * share + &scores)).loss + cost(&(&step * share + &solution))
                    < here.loss + cost(&solution)
            };
            let Some(share) = (0..30).map(|halvings| 0.5_f64.powi(halvings)).find(lowers) else { break };
            solution.scaled_add(share, &step);
            scores.scaled_add(share, &change);
            if step.dot(&descent) < tolerance {
                break;
            }
        }
        Ok(solution)
    }
}

/// Solves H x = `right` to a hundredth, for a positive definite H that is near `diagonal`.
fn conjugate_gradients(
    right: &Array1<f64>,
    diagonal: &Array1<f64>,
    times: impl Fn(&Array1<f64>) -> Result<Array1<f64>>,
) -> Result<Array1<f64>> {
    let (mut solution, mut residual, mut direction) =
        (Array1::zeros(right.len()), right.clone(), right / diagonal);
    let mut size = residual.dot(&direction);
    let enough = 1e-4 * size;
    for _ in 0..MOST_STEPS {
        let image = times(&direction)?;
        let share = size / direction.dot(&image);
        if !(share.is_finite() && share > 0.0) {
            break;
        }
        solution.scaled_add(share, &direction);
        residual.scaled_add(-share, &image);
        let scaled = &residual / diagonal;
        let next = residual.dot(&scaled);
        if next <= enough {
            break;
        }
        (direction, size) = (scaled + direction * (next / size), next);
    }
    Ok(solution)
}
