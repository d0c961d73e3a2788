//! A classifier's last step: the softmax of its scores. The likeliest class is always the one with the highest score.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1};

use super::classes::Classes;
use super::{Claims, Forecast, LabelValues, Labels, Outcome, Prediction, Response};
use crate::persist::{Reader, Writer, malformed, require};
use crate::runtime::statistics::{mean, percentile, sorted};
use crate::runtime::{Dimension, Report, Result, error, listing};

#[derive(Debug)]
pub(super) struct Probabilities {
    pub(super) label_type: String,
    pub(super) names: Arc<[String]>,
    /// Whether the names run from the lowest class to the highest. Otherwise they are sorted.
    pub(super) is_ordered: bool,
    /// What the scores are divided by.
    pub(super) temperature: f64,
}

/// The first class with the highest score.
pub(crate) fn likeliest(scores: ArrayView1<f64>) -> usize {
    (1..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}

/// Logical labels are the same classes as 0 and 1.
fn as_number(class: &str) -> &str {
    match class {
        "false" => "0",
        "true" => "1",
        other => other,
    }
}

/// log Σ exp.
pub(super) fn log_total(logits: impl Iterator<Item = f64> + Clone) -> f64 {
    let highest = logits.clone().fold(f64::NEG_INFINITY, f64::max);
    highest + logits.map(|logit| (logit - highest).exp()).sum::<f64>().ln()
}

impl Probabilities {
    pub(super) fn read(reader: &Reader, at: &str, scores: usize) -> Result<Arc<dyn Response>> {
        let (name, temperature) = (format!("{at}classes"), reader.number(&format!("{at}temperature"))?);
        require(temperature > 0.0, &format!("{at}temperature"))?;
        Ok(Arc::new(Self {
            label_type: reader.choice(&format!("{at}label_type"), &["number", "text", "logical"])?.to_owned(),
            names: reader.names(&name, Some(scores.max(2)))?.ok_or_else(|| malformed(&name))?.into(),
            is_ordered: reader.flag(&format!("{at}ordered")).unwrap_or(false),
            temperature,
        }))
    }

    /// A bag's rank is the mean of its percentiles among a class's training bags and among the others, so that the
    /// class's share of the training bags does not move it. Those have the scores `held_out`, and the classes `observed`.
    pub(super) fn forecast_among(
        &self,
        scores: Array2<f64>,
        held_out: Array2<f64>,
        observed: ArrayView1<f64>,
    ) -> Forecast {
        let (known, mut ranks) = (self.log_odds(held_out), self.log_odds(scores.clone()));
        for (class, mut ranks) in ranks.columns_mut().into_iter().enumerate() {
            let side = |inside| {
                let bags = (0..observed.len()).filter(|&bag| (observed[bag] == class as f64) == inside);
                sorted(bags.map(|bag| known[(bag, class)]))
            };
            let sides = [side(true), side(false)];
            ranks.mapv_inplace(|odds| mean(sides.iter().map(|side| percentile(side, odds))));
        }
        Forecast { values: self.present(scores, &Prediction::Probabilities), ranks }
    }

    /// Of each class against the rest. They keep their order where probabilities would round to 0 or 1.
    fn log_odds(&self, scores: Array2<f64>) -> Array2<f64> {
        let mut logits = self.expanded(scores) / self.temperature;
        for mut row in logits.rows_mut() {
            let (first, total) = (likeliest(row.view()), log_total(row.iter().copied()));
            let lead = row[first]
                - log_total((0..row.len()).filter(|&class| class != first).map(|class| row[class]));
            row.mapv_inplace(|logit| logit - total - (-(logit - total).exp()).ln_1p());
            row[first] = lead;
        }
        logits
    }
}

impl Response for Probabilities {
    fn task(&self) -> &'static str {
        super::classes::KIND.task
    }

    fn classes(&self) -> Option<&[String]> {
        Some(&self.names)
    }

    fn columns(&self) -> Dimension {
        Dimension::labelled("class", self.names.iter())
    }

    /// Two classes share one score f, and get −f and f.
    fn expanded(&self, scores: Array2<f64>) -> Array2<f64> {
        if scores.ncols() > 1 {
            return scores;
        }
        Array2::from_shape_fn((scores.nrows(), 2), |(row, class)| [-1.0, 1.0][class] * scores[(row, 0)])
    }

    fn width(&self, prediction: &Prediction) -> Result<usize> {
        match prediction {
            Prediction::Response => Ok(1),
            Prediction::Probabilities | Prediction::Scores => Ok(self.names.len()),
            other => Err(other.refusal("a classifier, which has type \"prob\"")),
        }
    }

    fn present(&self, scores: Array2<f64>, prediction: &Prediction) -> Array2<f64> {
        let mut scores = self.expanded(scores);
        if *prediction == Prediction::Response {
            return Array2::from_shape_fn((scores.nrows(), 1), |(bag, _)| likeliest(scores.row(bag)) as f64);
        }
        for mut row in scores.rows_mut().into_iter().filter(|_| *prediction == Prediction::Probabilities) {
            let highest = row[likeliest(row.view())];
            row.mapv_inplace(|score| ((score - highest) / self.temperature).exp());
            row /= row.sum();
        }
        scores
    }

    fn forecast(&self, scores: Array2<f64>, held_out: &Array2<f64>, training: &dyn Outcome) -> Forecast {
        self.forecast_among(scores, held_out.clone(), training.observed().column(0))
    }

    fn outcome(&self, values: LabelValues, _: &Labels) -> Result<Arc<dyn Outcome>> {
        let (names, observed) = super::classes::categories(&values)?;
        let place = |name: &String| {
            let find =
                |spell: fn(&str) -> &str| self.names.iter().position(|known| spell(known) == spell(name));
            find(|class| class).or_else(|| find(as_number)).ok_or_else(|| {
                error!(
                    Data,
                    "the model has no class \"{name}\"; its classes are {}",
                    listing(self.names.iter())
                )
            })
        };
        let places: Vec<usize> = names.iter().map(place).collect::<Result<_>>()?;
        let observed = observed.iter().map(|&own| places[own]).collect();
        Ok(Arc::new(Classes::new(values.type_name(), self.names.clone(), self.is_ordered, observed)?))
    }

    fn claims(&self, scores: Array2<f64>, outcome: &dyn Outcome, _: Option<f64>) -> Result<Claims> {
        let (chances, observed) = (self.present(scores, &Prediction::Probabilities), outcome.observed());
        let happened = Array2::from_shape_fn(chances.dim(), |(bag, class)| {
            f64::from(observed[(bag, 0)] == class as f64)
        });
        // Two classes have one error, which the sum over the classes counts twice.
        let worst = if self.names.len() == 2 { 1.0 } else { 2.0 };
        Ok(Claims::new(self.columns(), chances, happened, Some([0.5, worst])))
    }

    fn admits(&self, observed: &Array2<f64>) -> bool {
        let is_class = |&class: &f64| class.fract() == 0.0 && (0.0..self.names.len() as f64).contains(&class);
        observed.ncols() == 1 && observed.iter().all(is_class)
    }

    fn describe(&self, report: &mut Report) {
        report.add_texts("classes", self.names.iter());
        report.add_texts("label_type", [&self.label_type]);
        if self.is_ordered {
            report.add_count("ordered", 1);
        }
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.text(format!("{at}label_type"), &self.label_type);
        writer.names(format!("{at}classes"), Some(&self.names));
        if self.is_ordered {
            writer.flag(format!("{at}ordered"), true);
        }
        writer.numbers(at, [("temperature", self.temperature)])
    }
}
