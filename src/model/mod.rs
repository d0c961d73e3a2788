//! The fitted pipeline: encoder, transforms, kernels between points and between bags, and a learner.

mod file;
mod fit;
mod labels;
mod selection;
mod set_kernel;
mod target;

use ndarray::{Array2, Axis};

pub use file::Persist;
pub(crate) use fit::fit;
pub use labels::Labels;
use selection::Choice;
use set_kernel::SetKernel;
use target::Target;

use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::learner::{Expansion, calibration};
use crate::runtime::{Report, Result, ensure};

/// Prediction takes as many bags at a time as keep a kernel matrix at about this many entries.
const ENTRIES_PER_PASS: usize = 1 << 22;

/// A fitted classifier or regression. It holds its training points, encoded if it has an encoder.
#[derive(Clone, Debug)]
pub struct Model {
    encoder: Option<Encoder>,
    set_kernel: SetKernel,
    choice: Choice,
    expansion: Expansion,
    target: Target,
    training_scores: Array2<f64>,
}

impl Model {
    /// The classes, in the order of the columns and indices that prediction returns. `None` for a regression.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.target {
            Target::Classes { names, .. } => Some(names),
            Target::Values { .. } => None,
        }
    }

    /// The encoder that it applies to new bags.
    pub fn encoder(&self) -> Option<&Encoder> {
        self.encoder.as_ref()
    }

    /// The number of training bags.
    pub fn training_bags(&self) -> usize {
        self.set_kernel.training.len()
    }

    /// What it was fitted to, and what was chosen.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        let training = &self.set_kernel.training;
        self.target.describe(&mut report);
        report.add_count("bags", training.len());
        report.add_count("points", training.point_count());
        report.add_count("dim", self.encoder().map_or(training.dim(), Encoder::dim));
        report.add_names(
            "features",
            self.encoder().map_or(training.feature_names(), |encoder| encoder.features.as_deref()),
        );
        report.add_names("names", training.names());
        report.add_count("encoder", self.encoder.is_some().into());
        self.set_kernel.describe(&mut report);
        self.choice.describe(&mut report);
        report
    }

    /// The columns of a prediction of this `type`.
    pub(crate) fn width(&self, kind: &str) -> Result<usize> {
        let Some(classes) = self.classes() else {
            ensure!(
                kind == "response",
                Option,
                "type \"{kind}\" needs a classifier, but this model is a regression"
            );
            return Ok(self.training_scores.ncols());
        };
        Ok(if kind == "response" { 1 } else { classes.len() })
    }

    pub(crate) fn predict(&self, engine: Engine, bags: &Bags, kind: &str) -> Result<Array2<f64>> {
        self.width(kind)?;
        let training = &self.set_kernel.training;
        let bags = match &self.encoder {
            Some(encoder) => engine.job.part(0.0, 0.0, || encoder.encode(engine, bags))?,
            None => bags.matched(training.feature_names(), training.dim(), "the model")?,
        };
        let all: Vec<usize> = (0..bags.len()).collect();
        let passes = all.chunks(ENTRIES_PER_PASS.div_ceil(training.len()));
        let (count, mut scores) = (passes.len(), Array2::zeros((0, self.training_scores.ncols())));
        for (index, pass) in passes.enumerate() {
            let pass = bags.subset(engine.job, pass)?;
            let kernel = engine.job.nth_part(index, count, || {
                self.set_kernel.against(engine, &pass, self.choice.outer.as_ref())
            })?;
            scores
                .append(Axis(0), self.expansion.scores(&kernel)?.view())
                .expect("every pass has the same outputs");
        }
        Ok(self.present(scores, kind))
    }

    /// The predictions for the training bags.
    pub(crate) fn fitted(&self, kind: &str) -> Result<Array2<f64>> {
        self.width(kind).map(|_| self.present(self.training_scores.clone(), kind))
    }

    fn present(&self, scores: Array2<f64>, kind: &str) -> Array2<f64> {
        if self.classes().is_none() {
            return scores;
        }
        let scores = calibration::class_scores(scores);
        match kind {
            "score" => scores,
            "prob" => calibration::probabilities(&scores, self.choice.sharpness),
            _ => Array2::from_shape_fn((scores.nrows(), 1), |(bag, _)| {
                let row = scores.row(bag);
                (1..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best }) as f64
            }),
        }
    }
}
