//! What a model predicts. Each kind of outcome owns its targets, its loss, its calibration and its measures.

mod auc;
mod calibration;
mod classes;
mod concordance;
mod hazard;
mod joining;
mod label_values;
mod labels;
mod measure;
mod multilabel;
mod probabilities;
mod reliability;
mod survival;
mod values;

use std::fmt::Debug;
use std::sync::Arc;

use ndarray::{Array1, Array2};

pub(crate) use joining::{Labelled, LeftOut};
use label_values::LabelValues;
pub use labels::Labels;
pub(crate) use measure::{Forecast, Measure, Validated};
pub(crate) use probabilities::likeliest;
pub(crate) use reliability::Claims;
pub(crate) use values::Values;

use crate::bags::Bags;
use crate::learner::Spells;
use crate::persist::{Reader, Writer, malformed};
use crate::runtime::{Dimension, Job, Report, Result, ensure, error};

/// Every kind of outcome, in the order in which each is offered the labels when the task is not given.
const KINDS: [&Kind; 5] =
    [&survival::KIND, &classes::ORDINAL, &multilabel::KIND, &values::KIND, &classes::KIND];

struct Kind {
    /// Its value of the option `task`.
    task: &'static str,
    /// Whether such labels are its own, unless the task says otherwise.
    claims: fn(&LabelValues, &Labels) -> bool,
    new: fn(LabelValues, &Labels) -> Result<Arc<dyn Outcome>>,
    /// Reads what [`Response::write`] wrote, for a model with this many scores.
    read: fn(&Reader, &str, usize) -> Result<Arc<dyn Response>>,
}

/// The outcome of each training bag.
pub(crate) trait Outcome: Debug + Send + Sync {
    /// The outcome of some bags, which may repeat.
    fn select(&self, bags: &[usize]) -> Arc<dyn Outcome>;

    /// A row for each bag, as reports give it. Bags have the same outcome if they have the same row.
    fn observed(&self) -> Array2<f64>;

    /// What a learner fits, with a row for each bag.
    fn targets(&self) -> &Array2<f64>;

    /// The gradient of each bag's squared loss in its scores, halved.
    fn residuals(&self, scores: &Array2<f64>) -> Array2<f64> {
        scores - self.targets()
    }

    /// The names of the classes and each bag's, if it has classes.
    fn classes(&self) -> Option<(&[String], &[usize])> {
        None
    }

    /// The survival times, if it has those.
    fn spells(&self) -> Option<&Spells> {
        None
    }

    /// A small number for each bag, by which folds are balanced.
    fn strata(&self) -> Vec<usize> {
        self.classes().map_or_else(|| vec![0; self.targets().nrows()], |(_, observed)| observed.to_vec())
    }

    /// Whether a feature with these values, one for each bag, is the outcome itself.
    fn is_copied_by(&self, values: &[f64]) -> bool;

    /// Learns from held-out scores how to turn a learner's scores into predictions.
    fn calibrate(&self, held_out: &HeldOut) -> Result<Calibration>;

    /// The measures of a cross-validation of these bags.
    fn measures(&self, validated: &Validated) -> Vec<Measure>;

    /// How good one round's predictions are, for comparison with those of shuffled labels.
    fn merit(&self, forecast: &Forecast) -> f64;
}

/// Each training bag's scores from a fit that left it out.
pub(crate) struct HeldOut<'a> {
    pub(crate) scores: &'a Array2<f64>,
    /// Those from the fit to all of them.
    pub(crate) fitted: &'a Array2<f64>,
    pub(crate) weights: &'a [f64],
    /// The groups, if each was left out alone.
    pub(crate) left_out: Option<&'a [Vec<usize>]>,
    /// A few folds that keep groups whole.
    pub(crate) folds: &'a [Vec<usize>],
}

pub(crate) struct Calibration {
    /// A matrix and a shift, if the model's scores are the learner's times the one plus the other.
    pub(crate) decoder: Option<(Array2<f64>, Array1<f64>)>,
    pub(crate) response: Arc<dyn Response>,
    /// The held-out scores as the model's own.
    pub(crate) held_out: Array2<f64>,
    /// Their loss, as the report gives it.
    pub(crate) loss: f64,
}

/// What a caller may ask of a model's scores.
#[derive(Debug, PartialEq)]
pub(crate) enum Prediction {
    Response,
    Probabilities,
    Scores,
    /// With the share of cases to cover.
    Interval(f64),
    Risk,
    /// At these times, or at those of the training bags' events.
    Survival(Option<Vec<f64>>),
}

impl Prediction {
    /// Why a `model` of some kind has no such prediction.
    fn refusal(&self, model: &str) -> crate::Error {
        let (name, needs) = match self {
            Self::Response => ("response", "a model"),
            Self::Probabilities => ("prob", "a classifier"),
            Self::Scores => ("score", "a classifier"),
            Self::Interval(_) => ("interval", "a regression"),
            Self::Risk => ("risk", "a survival model"),
            Self::Survival(_) => ("survival", "a survival model"),
        };
        error!(Option, "type \"{name}\" needs {needs}, but this model is {model}")
    }
}

/// The calibrated last step of a model. It holds nothing that ties an outcome to a bag.
pub(crate) trait Response: Debug + Send + Sync {
    fn task(&self) -> &'static str;

    fn classes(&self) -> Option<&[String]> {
        None
    }

    /// The columns of [`Self::expanded`]: the classes or the outputs.
    fn columns(&self) -> Dimension;

    /// The scores with a column for each class or output. It is linear in them.
    fn expanded(&self, scores: Array2<f64>) -> Array2<f64> {
        scores
    }

    /// The columns of such a prediction, or why there is none.
    fn width(&self, prediction: &Prediction) -> Result<usize>;

    /// A prediction that [`Self::width`] has accepted.
    fn present(&self, scores: Array2<f64>, prediction: &Prediction) -> Array2<f64>;

    /// What cross-validation keeps of the `scores` of tested bags. `held_out` are those of the bags of `training`.
    fn forecast(&self, scores: Array2<f64>, held_out: &Array2<f64>, training: &dyn Outcome) -> Forecast;

    /// The outcome of other bags, in this model's terms. They need not have all its classes.
    fn outcome(&self, values: LabelValues, labels: &Labels) -> Result<Arc<dyn Outcome>>;

    /// What it claims for bags with these scores and this [`Self::outcome`]. Only survival times have a `horizon`.
    fn claims(&self, scores: Array2<f64>, outcome: &dyn Outcome, horizon: Option<f64>) -> Result<Claims>;

    /// Whether a loaded matrix could be [`Outcome::observed`].
    fn admits(&self, observed: &Array2<f64>) -> bool;

    fn describe(&self, report: &mut Report);
    fn write(&self, writer: &mut Writer, at: &str) -> Result<()>;
}

/// The outcome that `labels` give the bags. `task` is `None` where the labels are to decide.
pub(crate) fn of(job: &Job, bags: &Bags, labels: &Labels, task: Option<&str>) -> Result<Arc<dyn Outcome>> {
    ensure!(
        !labels.is_survival || task.is_none_or(|task| task == survival::KIND.task),
        Option,
        "these labels are survival times, so leave out \"task\""
    );
    let values = labels.join(job, bags, "label")?;
    let suits = |kind: &&Kind| task.map_or_else(|| (kind.claims)(&values, labels), |task| task == kind.task);
    (KINDS.into_iter().find(suits).expect("the last kind claims all labels").new)(values, labels)
}

/// The outcome that `labels` give the bags, in the terms of a fitted `response`.
pub(crate) fn like(
    job: &Job,
    bags: &Bags,
    labels: &Labels,
    response: &dyn Response,
) -> Result<Arc<dyn Outcome>> {
    response.outcome(labels.join(job, bags, "label")?, labels)
}

pub(crate) fn write(response: &dyn Response, writer: &mut Writer, at: &str) -> Result<()> {
    writer.text(format!("{at}task"), response.task());
    response.write(writer, at)
}

pub(crate) fn read(reader: &Reader, at: &str, scores: usize) -> Result<Arc<dyn Response>> {
    let name = format!("{at}task");
    let task = reader.text(&name)?;
    (KINDS.into_iter().find(|kind| kind.task == task).ok_or_else(|| malformed(&name))?.read)(
        reader, at, scores,
    )
}

/// What was observed and predicted, as the reports of models and of cross-validation give it.
pub(crate) fn describe(
    report: &mut Report,
    response: &dyn Response,
    names: Option<&[String]>,
    observed: Option<&Array2<f64>>,
) {
    report.add_texts("task", [response.task()]);
    response.describe(report);
    if let Some(observed) = observed {
        let shape =
            [Dimension::new("bag", observed.nrows(), None), Dimension::new("output", observed.ncols(), None)];
        report.add_array("observed", &shape, observed.iter().copied());
    }
    report.add_names("names", names);
}
