//! An outcome of survival times with right censoring.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use super::hazard::Hazard;
use super::{
    Calibration, Forecast, HeldOut, Kind, LabelValues, Labels, Measure, Outcome, Validated, concordance,
    values,
};
use crate::learner::{RiskSets, Spells};
use crate::runtime::{Result, ensure, error};

pub(super) const KIND: Kind = Kind {
    task: "survival",
    claims: |_, labels| labels.is_survival,
    new: Survival::from_labels,
    read: Hazard::read,
};

#[derive(Debug)]
pub(super) struct Survival {
    spells: Spells,
    /// The martingale residuals of a model in which all bags are alike, which are the log-rank test's scores.
    targets: Array2<f64>,
}

impl Survival {
    fn new(spells: Spells) -> Self {
        let count = spells.times.len();
        let residuals = RiskSets::of_all(&spells, &vec![1.0; count]).at(&Array1::zeros(count)).residuals();
        Self { spells, targets: residuals.insert_axis(Axis(1)) }
    }

    pub(super) fn of(values: LabelValues) -> Result<Self> {
        let numbers = values.into_numbers("a survival model")?;
        let width = numbers.ncols();
        ensure!(width == 2, Data, "survival times need two columns, the time and the event, not {width}");
        let [times, events] = [0, 1].map(|column| numbers.column(column).to_vec());
        if let Some(event) = events.iter().find(|&&event| event != 0.0 && event != 1.0) {
            return Err(error!(
                Data,
                "an event is 1 if it was seen and 0 if it was censored, not {event}; the time comes first"
            ));
        }
        if let Some(time) = times.iter().find(|&&time| time < 0.0) {
            return Err(error!(Data, "a survival time cannot be negative, but one is {time}"));
        }
        Ok(Self::new(Spells { times, events: events.iter().map(|&event| event == 1.0).collect() }))
    }

    fn from_labels(values: LabelValues, _: &Labels) -> Result<Arc<dyn Outcome>> {
        let outcome = Self::of(values)?;
        let events = outcome.spells.events.iter().filter(|&&event| event).count();
        ensure!(events > 1, Data, "survival times need at least two events, but these have {events}");
        Ok(Arc::new(outcome))
    }
}

impl Outcome for Survival {
    /// The targets are made afresh, so that they know nothing of the other bags.
    fn select(&self, bags: &[usize]) -> Arc<dyn Outcome> {
        let Spells { times, events } = &self.spells;
        let (times, events) = bags.iter().map(|&bag| (times[bag], events[bag])).unzip();
        Arc::new(Self::new(Spells { times, events }))
    }

    fn observed(&self) -> Array2<f64> {
        let Spells { times, events } = &self.spells;
        Array2::from_shape_fn((times.len(), 2), |(bag, column)| [times[bag], f64::from(events[bag])][column])
    }

    fn targets(&self) -> &Array2<f64> {
        &self.targets
    }

    fn spells(&self) -> Option<&Spells> {
        Some(&self.spells)
    }

    fn strata(&self) -> Vec<usize> {
        self.spells.events.iter().map(|&event| event.into()).collect()
    }

    fn is_copied_by(&self, values: &[f64]) -> bool {
        values::is_a_column(&self.observed(), values)
    }

    fn calibrate(&self, held_out: &HeldOut) -> Result<Calibration> {
        let sets = RiskSets::of_all(&self.spells, held_out.weights);
        let loss = sets.at(&held_out.scores.column(0).to_owned()).loss / sets.event_count().max(1e-100);
        let response = Arc::new(Hazard::fit(&self.spells, &sets, &held_out.fitted.column(0).to_owned()));
        Ok(Calibration { decoder: None, response, held_out: held_out.scores.clone(), loss })
    }

    fn measures(&self, validated: &Validated) -> Vec<Measure> {
        vec![concordance::measure(&self.spells, validated, |forecast| forecast.values.column(0).to_owned())]
    }

    fn merit(&self, forecast: &Forecast) -> f64 {
        concordance::pooled(&self.spells, forecast)
    }
}
