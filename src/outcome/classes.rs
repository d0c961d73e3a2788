//! An outcome of two or more classes.

use std::collections::HashSet;
use std::sync::Arc;

use ndarray::{Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::labels::{LabelValues, Labels};
use super::measure::{average, mean_over};
use super::probabilities::{Probabilities, likeliest};
use super::{Calibration, Forecast, HeldOut, Kind, Measure, Outcome, Validated, auc, calibration};
use crate::runtime::linear_algebra::weighted_means;
use crate::runtime::statistics::mean;
use crate::runtime::{Result, ensure, memory};

pub(super) const KIND: Kind =
    Kind { task: "classify", claims: |_| true, new: Classes::from_labels, read: Probabilities::read };

/// More classes get random codes of this length, which span the directions that tell them apart best.
const LONGEST_CODE: usize = 64;

#[derive(Debug)]
struct Classes {
    /// How the caller gave the sorted `names`: as number, text or logical.
    label_type: &'static str,
    names: Arc<[String]>,
    /// A row of −1 and 1 for each class.
    codes: Arc<Array2<f64>>,
    observed: Vec<usize>,
    targets: Array2<f64>,
}

/// Each class against the rest. Two classes need one column, which is 1 for the second.
fn codes(classes: usize) -> Array2<f64> {
    let (first, mut random) = (usize::from(classes == 2), ChaCha8Rng::seed_from_u64(0));
    Array2::from_shape_fn((classes, (classes - first).min(LONGEST_CODE)), |(class, column)| {
        let is_one = if classes > LONGEST_CODE { random.random() } else { class == first + column };
        if is_one { 1.0 } else { -1.0 }
    })
}

impl Classes {
    fn from_labels(values: LabelValues, _: &Labels) -> Result<Arc<dyn Outcome>> {
        ensure!(values.width() == 1, Data, "a classifier needs one column of labels, not {}", values.width());
        let (names, observed) = values.categories(0);
        ensure!(
            names.len() > 1,
            Data,
            "every bag is of the class \"{}\"; a classifier needs at least two classes",
            names[0]
        );
        let codes = codes(names.len());
        let targets = memory::rows_of(&codes, &observed)?;
        Ok(Arc::new(Self {
            label_type: values.type_name(),
            names: names.into(),
            codes: codes.into(),
            observed,
            targets,
        }))
    }
}

impl Outcome for Classes {
    fn select(&self, bags: &[usize]) -> Arc<dyn Outcome> {
        Arc::new(Self {
            label_type: self.label_type,
            names: self.names.clone(),
            codes: self.codes.clone(),
            observed: bags.iter().map(|&bag| self.observed[bag]).collect(),
            targets: self.targets.select(Axis(0), bags).as_standard_layout().into_owned(),
        })
    }

    fn observed(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.observed.len(), 1), |(bag, _)| self.observed[bag] as f64)
    }

    fn targets(&self) -> &Array2<f64> {
        &self.targets
    }

    /// A score beyond its class's code is no error.
    fn residuals(&self, scores: &Array2<f64>) -> Array2<f64> {
        scores.clamp(-1.0, 1.0) - &self.targets
    }

    fn classes(&self) -> Option<(&[String], &[usize])> {
        Some((&self.names, &self.observed))
    }

    fn is_copied_by(&self, values: &[f64]) -> bool {
        let bits = || values.iter().map(|value| value.to_bits());
        bits().collect::<HashSet<_>>().len() == self.names.len()
            && bits().zip(&self.observed).collect::<HashSet<_>>().len() == self.names.len()
    }

    /// Bags that overlap little give faint scores that can still rank the classes well.
    fn rescaled(&self, held_out: &HeldOut) -> Array2<f64> {
        let (deviations, factor) = calibration::deviations(&self.targets, held_out);
        deviations * factor.max(1.0) + weighted_means(self.targets.view(), held_out.weights)
    }

    fn calibrate(&self, held_out: &HeldOut) -> Result<Calibration> {
        let (decoder, held_out, loss) = calibration::fit(&self.codes, &self.observed, held_out)?;
        let response =
            Probabilities { label_type: self.label_type.into(), names: self.names.clone(), temperature: 1.0 };
        Ok(Calibration { decoder: Some(decoder), response: Arc::new(response), held_out, loss })
    }

    fn measures(&self, validated: &Validated) -> Vec<Measure> {
        let (observed, count, groups) =
            (&self.observed, self.observed.len(), validated.groups_with(|_| true));
        let sizes = (0..self.names.len()).map(|class| validated.groups_with(|bag| observed[bag] == class));
        let sizes: Vec<f64> = sizes.filter(|&size| size > 0.0).collect();
        let accuracy = |round: usize, class: Option<usize>| {
            let forecast = &validated.forecasts[round];
            let bags = forecast.tested().filter(|&bag| class.is_none_or(|class| observed[bag] == class));
            mean_over(bags, count, |bag| f64::from(likeliest(forecast.values.row(bag)) == observed[bag]))
        };
        // Wilson's interval, for a share of 1 / `per_group` trials.
        let share = |name: &'static str, baseline_name, (estimate, influences), per_group: f64| {
            let interval = validated.score_interval(estimate, |share| share * (1.0 - share) * per_group);
            Measure {
                name,
                baseline_name,
                by_output: false,
                label: name.into(),
                interval,
                influences,
                step: per_group,
            }
        };
        let balanced = validated.over_rounds(|round| {
            average((0..self.names.len()).map(|class| accuracy(round, Some(class))), count)
        });
        let per_balanced_group = mean(sizes.iter().map(|size| size.recip())) / sizes.len() as f64;
        vec![
            share(
                "accuracy",
                "baseline_accuracy",
                validated.over_rounds(|round| accuracy(round, None)),
                groups.recip(),
            ),
            share("balanced_accuracy", "baseline_balanced_accuracy", balanced, per_balanced_group),
            auc::measure(observed, &sizes, validated),
        ]
    }

    fn merit(&self, forecast: &Forecast) -> f64 {
        auc::pooled(&self.observed, forecast)
    }
}
