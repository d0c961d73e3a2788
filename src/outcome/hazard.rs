//! A survival model's last step: from log hazards to risks and survival curves.

use std::sync::Arc;

use ndarray::{Array1, Array2};

use super::survival::{KIND, Survival};
use super::{Claims, Forecast, LabelValues, Labels, Outcome, Prediction, Response};
use crate::bags::median;
use crate::learner::{RiskSets, Spells};
use crate::persist::{Reader, Writer, require};
use crate::runtime::statistics::{percentile, sorted};
use crate::runtime::{Dimension, Report, Result, ensure};

/// Greater log hazards would overflow.
const LARGEST_SCORE: f64 = 700.0;

#[derive(Debug)]
pub(super) struct Hazard {
    /// The distinct times of events, rising, and the logarithm of the cumulative hazard of a score of 0 at each.
    times: Vec<f64>,
    log_hazards: Vec<f64>,
    /// The longest time that a training bag was followed. Nothing is known beyond it.
    follow_up: f64,
}

impl Hazard {
    pub(super) fn fit(spells: &Spells, sets: &RiskSets, scores: &Array1<f64>) -> Self {
        let steps: Vec<(f64, f64)> =
            sets.at(scores).log_hazards().map(|(bag, hazard)| (spells.times[bag], hazard)).collect();
        let (times, log_hazards) = steps.chunk_by(|a, b| a.0 == b.0).map(|ties| ties[ties.len() - 1]).unzip();
        Self { times, log_hazards, follow_up: spells.times.iter().copied().fold(0.0, f64::max) }
    }

    pub(super) fn read(reader: &Reader, at: &str, scores: usize) -> Result<Arc<dyn Response>> {
        let name = format!("{at}times");
        let times = reader.list(&name, None)?;
        require(scores == 1 && !times.is_empty() && times.is_sorted(), &name)?;
        let log_hazards = reader.list(&format!("{at}log_hazards"), Some(times.len()))?;
        Ok(Arc::new(Self { times, log_hazards, follow_up: reader.number(&format!("{at}follow_up"))? }))
    }

    fn curves(&self, scores: &Array2<f64>, times: &[f64]) -> Array2<f64> {
        let log_hazard = |&time: &f64| match self.times.partition_point(|&event| event <= time) {
            _ if time > self.follow_up => f64::NAN,
            0 => f64::NEG_INFINITY,
            past => self.log_hazards[past - 1],
        };
        let log_hazards: Vec<f64> = times.iter().map(log_hazard).collect();
        Array2::from_shape_fn((scores.nrows(), times.len()), |(bag, time)| {
            (-(scores[(bag, 0)] + log_hazards[time]).exp()).exp()
        })
    }
}

/// For each bag whose fate at the `horizon` is known, the inverse of its chance of that, by Kaplan and Meier's estimate
/// of censoring. Other bags have 0.
fn censoring_weights(spells: &Spells, horizon: f64) -> Vec<f64> {
    let count = spells.times.len();
    let (mut weights, mut followed, mut left) = (vec![0.0; count], 1.0_f64, count);
    for ties in spells.in_order(&(0..count).collect::<Vec<usize>>()).chunk_by(|&a, &b| spells.are_tied(a, b))
    {
        if !spells.events[ties[0]] && spells.times[ties[0]] < horizon {
            followed *= 1.0 - ties.len() as f64 / left as f64;
        } else {
            ties.iter().for_each(|&bag| weights[bag] = followed.recip());
        }
        left -= ties.len();
    }
    weights
}

impl Response for Hazard {
    fn task(&self) -> &'static str {
        KIND.task
    }

    fn columns(&self) -> Dimension {
        Dimension::labelled("output", ["risk"])
    }

    fn width(&self, prediction: &Prediction) -> Result<usize> {
        match prediction {
            Prediction::Response | Prediction::Risk | Prediction::Scores => Ok(1),
            Prediction::Survival(times) => Ok(times.as_ref().unwrap_or(&self.times).len()),
            other => Err(other.refusal("of survival times, and has the types \"risk\" and \"survival\"")),
        }
    }

    fn present(&self, scores: Array2<f64>, prediction: &Prediction) -> Array2<f64> {
        match prediction {
            Prediction::Scores => scores,
            Prediction::Survival(times) => self.curves(&scores, times.as_ref().unwrap_or(&self.times)),
            _ => scores.clamp(-LARGEST_SCORE, LARGEST_SCORE).exp(),
        }
    }

    fn forecast(&self, scores: Array2<f64>, held_out: &Array2<f64>, _: &dyn Outcome) -> Forecast {
        let known = sorted(held_out.iter().copied());
        Forecast {
            ranks: scores.mapv(|score| percentile(&known, score)),
            values: self.present(scores, &Prediction::Risk),
        }
    }

    fn outcome(&self, values: LabelValues, _: &Labels) -> Result<Arc<dyn Outcome>> {
        Ok(Arc::new(Survival::of(values)?))
    }

    fn claims(&self, scores: Array2<f64>, outcome: &dyn Outcome, horizon: Option<f64>) -> Result<Claims> {
        let spells = outcome.spells().expect("its outcome is survival times");
        let Spells { times, events } = spells;
        let mut of_events: Vec<f64> =
            (0..times.len()).filter(|&bag| events[bag]).map(|bag| times[bag]).collect();
        ensure!(!of_events.is_empty(), Data, "none of these bags had its event");
        let horizon = horizon.unwrap_or_else(|| median(&mut of_events).min(self.follow_up));
        let longest = times.iter().copied().fold(0.0, f64::max).min(self.follow_up);
        ensure!(
            horizon <= longest,
            Option,
            "the horizon is {horizon}, but the training bags or these were followed only to {longest}"
        );
        let happened =
            Array2::from_shape_fn(scores.dim(), |(bag, _)| f64::from(events[bag] && times[bag] <= horizon));
        let (columns, chances) =
            (Dimension::labelled("output", ["event"]), 1.0 - self.curves(&scores, &[horizon]));
        Ok(Claims::new(columns, chances, happened, Some([1.0, 1.0]))
            .censored(horizon, censoring_weights(spells, horizon)))
    }

    fn admits(&self, observed: &Array2<f64>) -> bool {
        observed.ncols() == 2
    }

    fn describe(&self, report: &mut Report) {
        report.add_count("outputs", 1);
        report.add_numbers("times", self.times.iter().copied());
        report.add_numbers("follow_up", [self.follow_up]);
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.list(format!("{at}times"), &self.times)?;
        writer.list(format!("{at}log_hazards"), &self.log_hazards)?;
        writer.numbers(at, [("follow_up", self.follow_up)])
    }
}
