use ndarray::Array2;

use super::Context;
use crate::bags::Bags;
use crate::encoder::{self, Encoder};
use crate::model::{self, Labels, Model};
use crate::runtime::{Call, Options, Result};

impl Context {
    /// Learns, without labels, a map of the points under which the bags are as distinct as they can be.
    pub fn fit_encoder(&self, bags: &Bags, options: &Options) -> Result<Encoder> {
        self.run(Call::FitEncoder, options, |engine, settings| encoder::fit(engine, bags, settings))
    }

    /// A copy of `encoder`, trained further with its own settings. On the same bags, the result has the same
    /// bits as one run that was never stopped.
    pub fn resume_encoder(&self, encoder: &Encoder, bags: &Bags, options: &Options) -> Result<Encoder> {
        self.run(Call::ResumeEncoder, options, |engine, settings| {
            encoder::resume(engine, encoder, bags, settings)
        })
    }

    /// The same bags, with their points mapped to the unit sphere. A table leaves out items unseen in training.
    pub fn encode(&self, encoder: &Encoder, bags: &Bags, options: &Options) -> Result<Bags> {
        self.run(Call::Encode, options, |engine, _| encoder.encode(engine, bags))
    }

    /// Fits a classifier or a regression, choosing its settings from these bags alone.
    pub fn fit_model(
        &self,
        bags: &Bags,
        labels: &Labels,
        encoder: Option<&Encoder>,
        options: &Options,
    ) -> Result<Model> {
        self.run(Call::FitModel, options, |engine, settings| {
            model::fit(engine, bags, labels, encoder, settings)
        })
    }

    /// A row for each bag. By default it holds the outputs of a regression, or the class as an index into
    /// [`Model::classes`]. With the option `type`, it holds probabilities, scores, intervals or novelty.
    pub fn predict(&self, model: &Model, bags: &Bags, options: &Options) -> Result<Array2<f64>> {
        self.run(Call::Predict, options, |engine, settings| model.predict(engine, bags, settings))
    }
}

impl Model {
    /// The number of columns that [`Context::predict`] returns under these options.
    pub fn prediction_width(&self, options: &Options) -> Result<usize> {
        self.width(options.settings(Call::Fitted)?)
    }

    /// What [`Context::predict`] would return for the training bags, without computing it again.
    pub fn training_predictions(&self, options: &Options) -> Result<Array2<f64>> {
        self.fitted(options.settings(Call::Fitted)?)
    }
}
