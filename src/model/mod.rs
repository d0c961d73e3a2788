//! The fitted pipeline: its specification, its one search, and its predictions.
//!
//! bags → thinning → views → kernel between bags → learner → calibration

mod cohort;
mod draft;
mod fit;
mod forms;
mod kernel;
mod migration;
mod novelty;
mod panels;
mod point_scores;
mod prediction;
mod predictor;
mod problem;
mod representation;
mod saving;
mod search;
mod specification;

use std::sync::{Arc, OnceLock};

use ndarray::Array2;

pub(crate) use cohort::{Cohort, Training};
pub(crate) use fit::{Study, fit};
pub(crate) use forms::Samples;
pub(crate) use kernel::Rows;
pub(crate) use prediction::Request;
pub(crate) use problem::Problem;
pub(crate) use representation::inputs_of_encoder;
pub(crate) use search::Search;
pub(crate) use specification::{LabelOptions, MOST_BAGS_IN_A_SQUARE, Specification};

use crate::encoder::Encoder;
use crate::outcome::{self, LeftOut, Response};
use crate::runtime::Report;

/// A fitted model of classes, numbers or survival times.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) representation: representation::Representation,
    predictor: predictor::Predictor,
    pub(crate) response: Arc<dyn Response>,
    novelty: novelty::Novelty,
    /// How many bags and points it was trained on.
    bags: usize,
    points: usize,
    /// What it was kept from relying on.
    confounders: Vec<String>,
    /// A model from a file has none.
    record: Option<Record>,
    /// Made on first use.
    point_model: OnceLock<point_scores::PointModel>,
}

/// What ties each training bag to its outcome.
#[derive(Clone, Debug)]
struct Record {
    names: Option<Vec<String>>,
    observed: Array2<f64>,
    /// From the final fit, and from fits that left each bag out.
    scores: Array2<f64>,
    held_out: Array2<f64>,
    left_out: LeftOut,
}

impl Model {
    /// The classes, in the order of the columns and indices that prediction returns. `None` for other outcomes.
    pub fn classes(&self) -> Option<&[String]> {
        self.response.classes()
    }

    /// The encoder that it applies to new bags.
    pub fn encoder(&self) -> Option<&Encoder> {
        self.representation.inputs.encoder.as_deref()
    }

    /// The number of columns of an explanation: one for each class, or for each output.
    pub fn score_width(&self) -> usize {
        self.response.columns().len
    }

    /// What it was fitted to, and what was chosen.
    pub fn describe(&self) -> Report {
        let (mut report, record) = (Report::default(), self.record.as_ref());
        let names = record.and_then(|record| record.names.as_deref());
        outcome::describe(&mut report, &*self.response, names, record.map(|record| &record.observed));
        report.add_count("bags", self.bags);
        report.add_count("points", self.points);
        record.iter().for_each(|record| record.left_out.describe(&mut report));
        report.add_texts("confounders", &self.confounders);
        let sources = &self.representation.sources;
        let main = self.predictor.terms().find(|term| sources[term.source].is_same_view(&sources[0]));
        self.representation.describe(&mut report, main.map_or(&[], |term| &term.weights));
        self.predictor.describe(&mut report, sources);
        report
    }
}
