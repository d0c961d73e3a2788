//! The first part of a model: from bags to their summaries under each view.

use std::sync::Arc;

use ndarray::Array2;

use super::specification::Choice;
use crate::adjust::covariates::{self, Coding};
use crate::adjust::size;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Job, Report, Result, error};
use crate::view::{Input, View};

#[derive(Clone, Debug)]
pub(crate) struct Representation {
    pub(crate) inputs: Inputs,
    pub(crate) sources: Vec<Source>,
    pub(crate) codings: Vec<Coding>,
}

/// How the caller's bags become those that the views see.
#[derive(Clone, Debug)]
pub(crate) struct Inputs {
    /// The features of the bags that the model takes, and their number.
    pub(crate) features: Option<Vec<String>>,
    pub(crate) dim: usize,
    pub(crate) encoder: Option<Arc<Encoder>>,
    /// What bags are thinned to, for the views that could see their size.
    pub(crate) size_cap: Option<f64>,
    pub(crate) seed: u64,
}

/// A fitted view, and which bags it sees.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) choice: Choice,
    pub(crate) thinned: bool,
    pub(crate) view: Arc<dyn View>,
}

/// Each matrix has a row for each of some bags.
pub(crate) struct Summaries {
    pub(crate) by_source: Vec<Array2<f64>>,
    /// It may have no columns.
    pub(crate) covariates: Array2<f64>,
}

/// Some bags in each of the forms that views see, made on first use.
pub(super) struct Forms<'a> {
    inputs: &'a Inputs,
    bags: &'a Bags,
    /// By whether they are thinned, and whether they are encoded.
    made: [[Option<Input>; 2]; 2],
}

impl<'a> Forms<'a> {
    pub(super) fn new(inputs: &'a Inputs, bags: &'a Bags) -> Self {
        Self { inputs, bags, made: Default::default() }
    }

    pub(super) fn get(&mut self, engine: Engine, thinned: bool, encoded: bool) -> Result<&Input> {
        let (Inputs { encoder, size_cap, seed, .. }, place) =
            (self.inputs, [thinned, encoded].map(usize::from));
        if self.made[place[0]][place[1]].is_none() {
            let bags = match (encoder, size_cap) {
                (Some(encoder), _) if encoded => {
                    let plain = &self.get(engine, thinned, false)?.bags;
                    engine.job.part(0.0, 0.0, || encoder.encode(engine, plain))?
                }
                (_, Some(cap)) if thinned => size::thin(engine.job, self.bags, *cap, *seed)?,
                _ => self.bags.clone(),
            };
            self.made[place[0]][place[1]] = Some(Input::new(bags, *seed));
        }
        Ok(self.made[place[0]][place[1]].as_ref().expect("it was just made"))
    }
}

/// The bags with just the features that an encoder takes. A table takes the items, without their coordinates.
pub(crate) fn inputs_of_encoder(encoder: &Encoder, bags: &Bags) -> Result<Bags> {
    if encoder.dim() > 0 {
        return encoder.inputs_of(bags);
    }
    bags.without_item_space()
        .ok_or_else(|| error!(Argument, "a table encoder takes count bags, but these are bags of points"))
}

impl Representation {
    pub(crate) fn is_given(&self) -> bool {
        self.sources[0].choice.kind.is_given
    }

    /// The bags with just the model's features, in its order.
    pub(crate) fn matched(&self, bags: &Bags) -> Result<Bags> {
        match &self.inputs {
            _ if self.is_given() => Ok(bags.clone()),
            Inputs { encoder: Some(encoder), .. } => inputs_of_encoder(encoder, bags),
            Inputs { features, dim, .. } => bags.matched(features.as_deref(), *dim, "the model"),
        }
    }

    /// Under each source, of bags that are matched.
    pub(super) fn view(&self, engine: Engine, bags: &Bags) -> Result<Vec<Array2<f64>>> {
        let mut forms = Forms::new(&self.inputs, bags);
        let summarise = |(index, source): (usize, &Source)| {
            engine.job.nth_part(index, self.sources.len(), || {
                source.view.summarise(engine, forms.get(engine, source.thinned, source.choice.encoded)?)
            })
        };
        self.sources.iter().enumerate().map(summarise).collect()
    }

    pub(crate) fn code(&self, job: &Job, bags: &Bags) -> Result<Array2<f64>> {
        covariates::code(job, &self.codings, bags)
    }

    /// `weights` are those of the first view.
    pub(crate) fn describe(&self, report: &mut Report, weights: &[f64]) {
        report.add_count("dim", self.inputs.dim);
        report.add_names("features", self.inputs.features.as_deref());
        report.add_texts("covariates", self.codings.iter().map(|coding| &coding.name));
        report.add_count("encoder", self.inputs.encoder.is_some().into());
        report.add_texts("method", [self.sources[0].choice.kind.name]);
        self.sources[0].view.describe(report, weights);
        if let Some(cap) = self.inputs.size_cap {
            report.add_numbers("size_cap", [cap]);
        }
    }
}
