//! An outcome of several yes/no labels at once. They share a kernel, and each is calibrated and measured alone.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, s};

use super::classes::Classes;
use super::probabilities::Probabilities;
use super::{
    Calibration, Claims, Forecast, HeldOut, Kind, LabelValues, Labels, Measure, Outcome, Prediction,
    Response, Validated, values,
};
use crate::persist::{Reader, Writer};
use crate::runtime::statistics::mean;
use crate::runtime::{Dimension, Report, Result, ensure};

pub(super) const KIND: Kind = Kind {
    task: "multilabel",
    claims: |values, _| values.width() > 1 && values.are_bits(),
    new: Multilabel::from_labels,
    read: Answers::read,
};

#[derive(Debug)]
struct Multilabel {
    outputs: Dimension,
    /// −1 for no and 1 for yes.
    targets: Array2<f64>,
}

fn bits(values: LabelValues) -> Result<Array2<f64>> {
    ensure!(values.are_bits(), Data, "several yes/no labels must be columns of 0 and 1");
    values.into_numbers("several yes/no labels")
}

fn no_and_yes() -> Arc<[String]> {
    ["no", "yes"].map(String::from).into()
}

fn column(values: &Array2<f64>, output: usize) -> Array2<f64> {
    Array2::from_shape_fn((values.nrows(), 1), |(bag, _)| values[(bag, output)])
}

/// One label's part of a forecast, as that of two classes.
fn of_two_classes(forecast: &Forecast, output: usize) -> Forecast {
    let both = |all: &Array2<f64>| {
        Array2::from_shape_fn((all.nrows(), 2), |(bag, class)| {
            [1.0 - all[(bag, output)], all[(bag, output)]][class]
        })
    };
    Forecast { values: both(&forecast.values), ranks: both(&forecast.ranks) }
}

impl Multilabel {
    fn from_labels(values: LabelValues, labels: &Labels) -> Result<Arc<dyn Outcome>> {
        let bits = bits(values)?;
        let outputs = Dimension::new("output", bits.ncols(), labels.output_names.as_deref());
        for (output, yeses) in bits.sum_axis(Axis(0)).into_iter().enumerate() {
            let name =
                outputs.labels.as_ref().map_or(format!("label {} of {}", output + 1, outputs.len), |names| {
                    format!("\"{}\"", names[output])
                });
            ensure!(
                yeses.min(bits.nrows() as f64 - yeses) > 1.0,
                Data,
                "each yes/no label needs two bags with either answer, but {name} is yes for {yeses} of {}",
                bits.nrows()
            );
        }
        Ok(Arc::new(Self { outputs, targets: bits * 2.0 - 1.0 }))
    }

    fn label(&self, output: usize) -> Classes {
        let observed = self.targets.column(output).iter().map(|&sign| usize::from(sign > 0.0)).collect();
        Classes::new("logical", no_and_yes(), false, observed)
            .expect("it has two classes, and fewer targets than this")
    }
}

impl Outcome for Multilabel {
    fn select(&self, bags: &[usize]) -> Arc<dyn Outcome> {
        let targets = self.targets.select(Axis(0), bags).as_standard_layout().into_owned();
        Arc::new(Self { outputs: self.outputs.clone(), targets })
    }

    fn observed(&self) -> Array2<f64> {
        self.targets.mapv(|sign| f64::from(sign > 0.0))
    }

    fn targets(&self) -> &Array2<f64> {
        &self.targets
    }

    fn residuals(&self, scores: &Array2<f64>) -> Array2<f64> {
        scores.clamp(-1.0, 1.0) - &self.targets
    }

    /// Each bag's rarest answer.
    fn strata(&self) -> Vec<usize> {
        let balances = self.targets.sum_axis(Axis(0));
        let rarest = |signs: ndarray::ArrayView1<f64>| {
            let commonness = |output: &usize| signs[*output] * balances[*output];
            let output = (0..signs.len()).min_by(|a, b| commonness(a).total_cmp(&commonness(b))).unwrap_or(0);
            2 * output + usize::from(signs[output] > 0.0)
        };
        self.targets.rows().into_iter().map(rarest).collect()
    }

    fn is_copied_by(&self, values: &[f64]) -> bool {
        values::is_a_column(&self.observed(), values)
    }

    fn calibrate(&self, held_out: &HeldOut) -> Result<Calibration> {
        let count = self.outputs.len;
        let (mut matrix, mut shift) = (Array2::zeros((count, count)), Array1::zeros(count));
        let (mut scores, mut loss) = (held_out.scores.clone(), 0.0);
        for output in 0..count {
            let own = self
                .label(output)
                .calibrate(&HeldOut { scores: &column(held_out.scores, output), ..*held_out })?;
            let (slope, intercept) = own.decoder.expect("classes have one");
            (matrix[(output, output)], shift[output]) = (slope[(0, 0)], intercept[0]);
            scores.slice_mut(s![.., output..=output]).assign(&own.held_out);
            loss += own.loss / count as f64;
        }
        let response = Arc::new(Answers { outputs: self.outputs.clone() });
        Ok(Calibration { decoder: Some((matrix, shift)), response, held_out: scores, loss })
    }

    fn measures(&self, validated: &Validated) -> Vec<Measure> {
        let of_label = |output: usize| {
            let forecasts: Vec<Forecast> =
                validated.forecasts.iter().map(|own| of_two_classes(own, output)).collect();
            let measures = self.label(output).measures(&Validated { forecasts: &forecasts, ..*validated });
            measures.into_iter().map(move |measure| measure.of_output(&self.outputs, output)).enumerate()
        };
        let mut measures: Vec<(usize, Measure)> = (0..self.outputs.len).flat_map(of_label).collect();
        measures.sort_by_key(|(kind, _)| *kind);
        measures.into_iter().map(|(_, measure)| measure).collect()
    }

    fn merit(&self, forecast: &Forecast) -> f64 {
        mean((0..self.outputs.len).map(|output| self.label(output).merit(&of_two_classes(forecast, output))))
    }
}

/// The last step of such a model. Each score is half of the log odds of a yes, as for two classes.
#[derive(Debug)]
struct Answers {
    outputs: Dimension,
}

impl Answers {
    fn read(reader: &Reader, at: &str, outputs: usize) -> Result<Arc<dyn Response>> {
        let names = reader.names(&format!("{at}output_names"), Some(outputs))?;
        Ok(Arc::new(Self { outputs: Dimension::new("output", outputs, names.as_deref()) }))
    }
}

impl Response for Answers {
    fn task(&self) -> &'static str {
        KIND.task
    }

    fn columns(&self) -> Dimension {
        self.outputs.clone()
    }

    fn expanded(&self, scores: Array2<f64>) -> Array2<f64> {
        scores * 2.0
    }

    fn width(&self, prediction: &Prediction) -> Result<usize> {
        match prediction {
            Prediction::Response | Prediction::Probabilities | Prediction::Scores => Ok(self.outputs.len),
            other => Err(other.refusal("of yes/no labels, and has type \"prob\"")),
        }
    }

    fn present(&self, scores: Array2<f64>, prediction: &Prediction) -> Array2<f64> {
        self.expanded(scores).mapv_into(|log_odds| match prediction {
            Prediction::Scores => log_odds,
            Prediction::Probabilities => (1.0 + (-log_odds).exp()).recip(),
            _ => f64::from(log_odds > 0.0),
        })
    }

    fn forecast(&self, scores: Array2<f64>, held_out: &Array2<f64>, training: &dyn Outcome) -> Forecast {
        let one = Probabilities {
            label_type: String::new(),
            names: no_and_yes(),
            is_ordered: false,
            temperature: 1.0,
        };
        let (observed, mut ranks) = (training.observed(), scores.clone());
        for (output, mut ranks) in ranks.columns_mut().into_iter().enumerate() {
            let own = one.forecast_among(
                column(&scores, output),
                column(held_out, output),
                observed.column(output),
            );
            ranks.assign(&own.ranks.column(1));
        }
        Forecast { values: self.present(scores, &Prediction::Probabilities), ranks }
    }

    fn outcome(&self, values: LabelValues, labels: &Labels) -> Result<Arc<dyn Outcome>> {
        let bits = labels.outputs_like(&bits(values)?, self.outputs.labels.as_deref(), self.outputs.len)?;
        Ok(Arc::new(Multilabel { outputs: self.outputs.clone(), targets: bits * 2.0 - 1.0 }))
    }

    fn claims(&self, scores: Array2<f64>, outcome: &dyn Outcome, _: Option<f64>) -> Result<Claims> {
        let chances = self.present(scores, &Prediction::Probabilities);
        Ok(Claims::new(
            self.columns(),
            chances,
            outcome.observed(),
            Some([1.0 / self.outputs.len as f64, 1.0]),
        ))
    }

    fn admits(&self, observed: &Array2<f64>) -> bool {
        observed.ncols() == self.outputs.len
    }

    fn describe(&self, report: &mut Report) {
        report.add_count("outputs", self.outputs.len);
        report.add_names("output_names", self.outputs.labels.as_deref());
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}output_names"), self.outputs.labels.as_deref());
        Ok(())
    }
}
