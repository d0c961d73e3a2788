//! The fitted pipeline, its selection and validation, and what it can say about new bags.
//!
//! bags → [`Representation`] (encoder, transforms, kernels) → geometry → [`Predictor`] → scores

mod bank;
mod blend;
mod confusion;
mod covariates;
mod distance_kernel;
mod explanation;
mod file;
mod fit;
mod geometry;
mod importance;
mod labels;
mod landmark_kernel;
mod map;
mod novelty;
mod precomputed;
mod prediction;
mod predictor;
mod problem;
mod representation;
mod roc;
mod search;
mod set_kernel;
mod significance;
mod target;
mod validation;

use ndarray::Array2;

pub use file::Persist;
pub(crate) use fit::fit;
pub use labels::Labels;
pub(crate) use map::map;
use predictor::Predictor;
use representation::Representation;
pub use roc::roc_curve;
pub(crate) use significance::{test_bags, test_groups};
use target::Target;
pub(crate) use validation::cross_validate;

use crate::encoder::Encoder;
use crate::runtime::Report;

/// A fitted classifier or regression.
#[derive(Clone, Debug)]
pub struct Model {
    representation: Representation,
    predictor: Predictor,
    target: Target,
    training_scores: Array2<f64>,
    novelty_scale: f64,
    /// Of the training bags, with the number of their points.
    names: Option<Vec<String>>,
    points: usize,
}

impl Model {
    /// The classes, in the order of the columns and indices that prediction returns. `None` for a regression.
    pub fn classes(&self) -> Option<&[String]> {
        self.target.classes().map(|(names, _)| names)
    }

    /// The encoder that it applies to new bags.
    pub fn encoder(&self) -> Option<&Encoder> {
        self.representation.encoder.as_ref()
    }

    /// The number of columns of an explanation: one for each class, or for each output.
    pub fn score_width(&self) -> usize {
        self.classes().map_or(self.training_scores.ncols(), <[String]>::len)
    }

    /// What it was fitted to, and what was chosen.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        self.target.describe(&mut report);
        report.add_count("bags", self.training_scores.nrows());
        report.add_count("points", self.points);
        report.add_names("names", self.names.as_deref());
        self.representation.describe(&mut report);
        self.predictor.describe(&mut report, !self.representation.codings.is_empty());
        report
    }
}
