//! An outcome of two or more classes, which may have an order.
//!
//! Ordered classes share one score, and their calibration is then the adjacent-category logit model.

use std::collections::HashSet;
use std::sync::Arc;

use ndarray::{Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::label_values::LabelValues;
use super::labels::Labels;
use super::measure::{average, mean_over};
use super::probabilities::{Probabilities, likeliest};
use super::{
    Calibration, Forecast, HeldOut, Kind, Measure, Outcome, Validated, auc, calibration, concordance,
};
use crate::learner::Spells;
use crate::runtime::statistics::mean;
use crate::runtime::{Result, ensure, error, listing, memory};

pub(super) const KIND: Kind =
    Kind { task: "classify", claims: |_, _| true, new: Classes::unordered, read: Probabilities::read };
pub(super) const ORDINAL: Kind = Kind {
    task: "ordinal",
    claims: |_, labels| labels.is_ordered(),
    new: Classes::ordered,
    read: Probabilities::read,
};

/// More classes get random codes of this length, which span the directions that tell them apart best.
const LONGEST_CODE: usize = 64;

#[derive(Debug)]
pub(super) struct Classes {
    /// How the caller gave the `names`: as number, text or logical.
    label_type: &'static str,
    names: Arc<[String]>,
    is_ordered: bool,
    /// A row for each class: of −1 and 1, or of its place between those in the order.
    codes: Arc<Array2<f64>>,
    observed: Vec<usize>,
    targets: Array2<f64>,
}

/// Each class against the rest. Two classes need one column, which is 1 for the second.
fn codes(classes: usize, is_ordered: bool) -> Array2<f64> {
    if is_ordered {
        return Array2::from_shape_fn((classes, 1), |(class, _)| {
            2.0 * class as f64 / (classes - 1) as f64 - 1.0
        });
    }
    let (first, mut random) = (usize::from(classes == 2), ChaCha8Rng::seed_from_u64(0));
    Array2::from_shape_fn((classes, (classes - first).min(LONGEST_CODE)), |(class, column)| {
        let is_one = if classes > LONGEST_CODE { random.random() } else { class == first + column };
        if is_one { 1.0 } else { -1.0 }
    })
}

/// The sorted classes, and each bag's.
pub(super) fn categories(values: &LabelValues) -> Result<(Vec<String>, Vec<usize>)> {
    ensure!(values.width() == 1, Data, "a classifier needs one column of labels, not {}", values.width());
    Ok(values.categories(0))
}

impl Classes {
    pub(super) fn new(
        label_type: &'static str,
        names: Arc<[String]>,
        is_ordered: bool,
        observed: Vec<usize>,
    ) -> Result<Self> {
        ensure!(
            names.len() > 1,
            Data,
            "every bag is of the class \"{}\"; a classifier needs at least two classes",
            names[0]
        );
        let codes = codes(names.len(), is_ordered);
        let targets = memory::rows_of(&codes, &observed)?;
        Ok(Self { label_type, names, is_ordered, codes: codes.into(), observed, targets })
    }

    fn unordered(values: LabelValues, _: &Labels) -> Result<Arc<dyn Outcome>> {
        let (names, observed) = categories(&values)?;
        Ok(Arc::new(Self::new(values.type_name(), names.into(), false, observed)?))
    }

    /// Numbers rise, unless the labels give another order.
    fn ordered(values: LabelValues, labels: &Labels) -> Result<Arc<dyn Outcome>> {
        let (sorted, observed) = categories(&values)?;
        let is_text = matches!(values, LabelValues::Texts(_));
        ensure!(
            labels.is_ordered() || !is_text,
            Data,
            "task \"ordinal\" needs numbers, or classes with their order"
        );
        let order = labels.order.as_ref().unwrap_or(&sorted);
        let names: Vec<String> = order.iter().filter(|name| sorted.contains(name)).cloned().collect();
        let place = |name: &String| {
            (names.iter().position(|known| known == name))
                .ok_or_else(|| error!(Data, "the class \"{name}\" is not in the order {}", listing(order)))
        };
        let places: Vec<usize> = sorted.iter().map(place).collect::<Result<_>>()?;
        let observed = observed.iter().map(|&own| places[own]).collect();
        Ok(Arc::new(Self::new(values.type_name(), names.into(), true, observed)?))
    }

    /// Ordered classes as times, of which the highest class's is the first.
    fn as_spells(&self) -> Spells {
        let times = self.observed.iter().map(|&class| -(class as f64)).collect();
        Spells { times, events: vec![true; self.observed.len()] }
    }
}

impl Outcome for Classes {
    fn select(&self, bags: &[usize]) -> Arc<dyn Outcome> {
        Arc::new(Self {
            label_type: self.label_type,
            names: self.names.clone(),
            is_ordered: self.is_ordered,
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

    fn calibrate(&self, held_out: &HeldOut) -> Result<Calibration> {
        let (decoder, held_out, loss) = calibration::fit(&self.codes, &self.observed, held_out)?;
        let response = Probabilities {
            label_type: self.label_type.into(),
            names: self.names.clone(),
            is_ordered: self.is_ordered,
            temperature: 1.0,
        };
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
            Measure::single([name, baseline_name], interval, influences, per_group)
        };
        let balanced = validated.over_rounds(|round| {
            average((0..self.names.len()).map(|class| accuracy(round, Some(class))), count)
        });
        let per_balanced_group = mean(sizes.iter().map(|size| size.recip())) / sizes.len() as f64;
        let mut measures = vec![
            share(
                "accuracy",
                "baseline_accuracy",
                validated.over_rounds(|round| accuracy(round, None)),
                groups.recip(),
            ),
            share("balanced_accuracy", "baseline_balanced_accuracy", balanced, per_balanced_group),
            auc::measure(observed, &sizes, validated),
        ];
        if self.is_ordered {
            let expected = |forecast: &Forecast| forecast.values.dot(&self.codes.column(0));
            measures.push(concordance::measure(&self.as_spells(), validated, expected));
        }
        measures
    }

    fn merit(&self, forecast: &Forecast) -> f64 {
        if self.is_ordered {
            return concordance::pooled(&self.as_spells(), forecast);
        }
        auc::pooled(&self.observed, forecast)
    }
}
