//! An outcome of one or more numbers.

use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::label_values::LabelValues;
use super::labels::Labels;
use super::measure::mean_over;
use super::{
    Calibration, Claims, Forecast, HeldOut, Kind, Measure, Outcome, Prediction, Response, Validated,
};
use crate::persist::{Reader, Writer, require};
use crate::runtime::linear_algebra::weighted_means;
use crate::runtime::statistics::{mean, sort_columns, student_quantile};
use crate::runtime::{Dimension, Report, Result, ensure};

pub(super) const KIND: Kind =
    Kind { task: "regress", claims, new: Values::from_labels, read: Intervals::read };

/// Above this, squared errors would overflow.
const LARGEST_VALUE: f64 = 1e100;

/// Numbers, unless they are all zeros and ones.
fn claims(values: &LabelValues, _: &Labels) -> bool {
    matches!(values, LabelValues::Numbers(_)) && !values.are_bits()
}

/// Whether `values` are one of the columns of `observed`.
pub(super) fn is_a_column(observed: &Array2<f64>, values: &[f64]) -> bool {
    // The margin allows for a copy stored in single precision.
    let close = |(label, value): (&f64, &f64)| (label - value).abs() <= 1e-6 * label.abs();
    values.iter().any(|&value| value != values[0])
        && observed.columns().into_iter().any(|output| output.iter().zip(values).all(close))
}

fn numbers(values: LabelValues) -> Result<Array2<f64>> {
    let numbers = values.into_numbers("a regression")?;
    ensure!(
        numbers.iter().all(|value| value.abs() <= LARGEST_VALUE),
        Data,
        "labels beyond 1e100 need rescaling"
    );
    Ok(numbers)
}

#[derive(Debug)]
pub(crate) struct Values {
    names: Option<Vec<String>>,
    observed: Array2<f64>,
}

impl Values {
    /// Unnamed outputs.
    pub(crate) fn of(observed: Array2<f64>) -> Arc<dyn Outcome> {
        Arc::new(Self { names: None, observed })
    }

    fn from_labels(values: LabelValues, labels: &Labels) -> Result<Arc<dyn Outcome>> {
        Ok(Arc::new(Self { names: labels.output_names.clone(), observed: numbers(values)? }))
    }

    /// The sum over the outputs of mean squared errors, each as a share of its output's variance.
    fn unexplained(&self, errors: impl Iterator<Item = f64>) -> f64 {
        errors
            .zip(self.observed.var_axis(Axis(0), 0.0))
            .filter(|(_, variance)| *variance > 0.0)
            .map(|(error, variance)| error / variance)
            .sum()
    }

    fn squared_error(&self, forecast: &Forecast, output: usize) -> (f64, ndarray::Array1<f64>) {
        let error = |bag: usize| (forecast.values[(bag, output)] - self.observed[(bag, output)]).powi(2);
        mean_over(forecast.tested(), self.observed.nrows(), error)
    }
}

impl Outcome for Values {
    fn select(&self, bags: &[usize]) -> Arc<dyn Outcome> {
        Arc::new(Self {
            names: self.names.clone(),
            observed: self.observed.select(Axis(0), bags).as_standard_layout().into_owned(),
        })
    }

    fn observed(&self) -> Array2<f64> {
        self.observed.clone()
    }

    fn targets(&self) -> &Array2<f64> {
        &self.observed
    }

    fn is_copied_by(&self, values: &[f64]) -> bool {
        is_a_column(&self.observed, values)
    }

    fn calibrate(&self, held_out: &HeldOut) -> Result<Calibration> {
        let mut errors = (held_out.scores - &self.observed).abs();
        let loss = self.unexplained(weighted_means(errors.pow2().view(), held_out.weights).into_iter());
        sort_columns(&mut errors);
        let response = Arc::new(Intervals { names: self.names.clone(), errors });
        Ok(Calibration { decoder: None, response, held_out: held_out.scores.clone(), loss })
    }

    /// Bonett's interval for a variance, on its logarithm.
    fn measures(&self, validated: &Validated) -> Vec<Measure> {
        let (groups, score) = (validated.groups_with(|_| true), validated.student());
        let measure = |output: usize| {
            let (square, influences) =
                validated.over_rounds(|round| self.squared_error(&validated.forecasts[round], output));
            let relative = influences / square.max(f64::MIN_POSITIVE);
            // Few errors understate their own spread, so it counts as at least that of normal ones.
            let variance = validated.dependence() * validated.variance(&relative).max(2.0 / groups);
            let (rmse, skew) = (square.sqrt(), groups / (groups - score).max(1.0));
            let stretch = (0.5 * score * skew * variance.sqrt()).exp();
            let interval = [rmse, rmse * skew.sqrt() / stretch, rmse * skew.sqrt() * stretch];
            Measure::single(["rmse", "baseline_rmse"], interval, relative * (0.5 * rmse), 0.0)
                .of_output(&Dimension::new("output", self.observed.ncols(), self.names.as_deref()), output)
        };
        (0..self.observed.ncols()).map(measure).collect()
    }

    fn merit(&self, forecast: &Forecast) -> f64 {
        -self.unexplained((0..self.observed.ncols()).map(|output| self.squared_error(forecast, output).0))
    }
}

/// A regression's last step: the jackknife's intervals about its scores.
#[derive(Debug)]
struct Intervals {
    names: Option<Vec<String>>,
    /// The rising sizes of the held-out errors, with a column for each output.
    errors: Array2<f64>,
}

impl Intervals {
    fn read(reader: &Reader, at: &str, outputs: usize) -> Result<Arc<dyn Response>> {
        let name = format!("{at}errors");
        let errors = reader.matrix(&name, None, Some(outputs))?;
        require(errors.nrows() > 0, &name)?;
        Ok(Arc::new(Self { names: reader.names(&format!("{at}output_names"), Some(outputs))?, errors }))
    }

    /// The size that a new error stays under with probability `level`, if it is like the held-out ones.
    fn margin(&self, output: usize, level: f64) -> f64 {
        let (errors, count) = (self.errors.column(output), self.errors.nrows());
        let rank = (level * (count + 1) as f64 - 1e-9).ceil().max(1.0) as usize;
        // Too few errors cannot vouch for so high a level by their ranks, so their tail is taken to be normal.
        let normal = || student_quantile(0.5 + 0.5 * level, count as f64) * mean(errors.pow2()).sqrt();
        errors.get(rank - 1).copied().unwrap_or_else(|| normal().max(errors[count - 1]))
    }
}

impl Response for Intervals {
    fn task(&self) -> &'static str {
        KIND.task
    }

    fn columns(&self) -> Dimension {
        Dimension::new("output", self.errors.ncols(), self.names.as_deref())
    }

    fn width(&self, prediction: &Prediction) -> Result<usize> {
        match prediction {
            Prediction::Response => Ok(self.errors.ncols()),
            Prediction::Interval(_) => Ok(3 * self.errors.ncols()),
            other => Err(other.refusal("a regression")),
        }
    }

    fn present(&self, scores: Array2<f64>, prediction: &Prediction) -> Array2<f64> {
        let &Prediction::Interval(level) = prediction else { return scores };
        let margins: Vec<f64> = (0..scores.ncols()).map(|output| self.margin(output, level)).collect();
        let bound = |(bag, column): (usize, usize)| {
            scores[(bag, column / 3)] + [0.0, -1.0, 1.0][column % 3] * margins[column / 3]
        };
        Array2::from_shape_fn((scores.nrows(), 3 * scores.ncols()), bound)
    }

    fn forecast(&self, scores: Array2<f64>, _: &Array2<f64>, _: &dyn Outcome) -> Forecast {
        Forecast { ranks: Array2::zeros((scores.nrows(), 0)), values: scores }
    }

    fn outcome(&self, values: LabelValues, labels: &Labels) -> Result<Arc<dyn Outcome>> {
        let observed = labels.outputs_like(&numbers(values)?, self.names.as_deref(), self.errors.ncols())?;
        Ok(Arc::new(Values { names: self.names.clone(), observed }))
    }

    fn claims(&self, scores: Array2<f64>, outcome: &dyn Outcome, _: Option<f64>) -> Result<Claims> {
        Ok(Claims::new(self.columns(), scores, outcome.observed(), None))
    }

    fn admits(&self, observed: &Array2<f64>) -> bool {
        observed.ncols() == self.errors.ncols()
    }

    fn describe(&self, report: &mut Report) {
        report.add_count("outputs", self.errors.ncols());
        report.add_names("output_names", self.names.as_deref());
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}output_names"), self.names.as_deref());
        writer.array(format!("{at}errors"), &self.errors)
    }
}
