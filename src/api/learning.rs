use ndarray::Array2;

use super::Context;
use crate::bags::Bags;
use crate::encoder::{self, Encoder};
use crate::model::{self, Model, Request, Study};
use crate::outcome::Labels;
use crate::runtime::{Call, Options, Result, ensure};

impl Context {
    /// Learns, without labels, a map of the points under which the bags are as distinct as they can be.
    pub fn fit_encoder(&self, bags: &Bags, options: &Options) -> Result<Encoder> {
        self.run(Call::FitEncoder, options, |engine, settings| {
            encoder::fit(engine, &bags.held(engine.job)?, settings)
        })
    }

    /// A copy of `encoder`, trained further with its own settings. On the same bags, the result has the same
    /// bits as one run that was never stopped.
    pub fn resume_encoder(&self, encoder: &Encoder, bags: &Bags, options: &Options) -> Result<Encoder> {
        self.run(Call::ResumeEncoder, options, |engine, settings| {
            encoder::resume(engine, encoder, &bags.held(engine.job)?, settings)
        })
    }

    /// The same bags, with their points mapped to the unit sphere. A table leaves out items unseen in training.
    pub fn encode(&self, encoder: &Encoder, bags: &Bags, options: &Options) -> Result<Bags> {
        self.run(Call::Encode, options, |engine, _| encoder.encode(engine, &bags.held(engine.job)?))
    }

    /// Fits a model of classes, numbers or survival times, choosing its settings from these bags alone.
    pub fn fit_model(
        &self,
        bags: &Bags,
        labels: &Labels,
        encoder: Option<&Encoder>,
        options: &Options,
    ) -> Result<Model> {
        self.run(Call::FitModel, options, |engine, settings| {
            ensure!(!labels.has_folds(), Argument, "only cross-validation uses folds; a fit chooses its own");
            model::fit(engine, &Study::new(engine.job, bags, labels, encoder, settings)?)
        })
    }

    /// A row for each bag. By default it holds the outputs of a regression, or the class as an index into
    /// [`Model::classes`]. With the option `type`, it holds probabilities, scores, intervals or novelty.
    pub fn predict(&self, model: &Model, bags: &Bags, options: &Options) -> Result<Array2<f64>> {
        self.run(Call::Predict, options, |engine, settings| {
            model.predict(engine, bags, &Request::new(settings)?)
        })
    }
}

impl Model {
    /// The number of columns that [`Context::predict`] returns under these options.
    pub fn prediction_width(&self, options: &Options) -> Result<usize> {
        self.width(&Request::new(options.settings(Call::Fitted)?)?)
    }

    /// What [`Context::predict`] would return for the training bags, without computing it again. A model from a
    /// file has no record of those bags.
    pub fn training_predictions(&self, options: &Options) -> Result<Array2<f64>> {
        let settings = options.settings(Call::Fitted)?;
        self.fitted(&Request::new(settings)?, settings.flag("held_out"))
    }
}
