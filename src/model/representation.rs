//! The first part of a model: from bags to their summaries under each view.

use std::sync::Arc;

use ndarray::Array2;

use super::forms::Forms;
use super::specification::Choice;
use crate::adjust::covariates::{self, Coding};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Job, Report, Result, ensure, error, listing};
use crate::view::View;

#[derive(Clone, Debug)]
pub(crate) struct Representation {
    /// For a model of panels, it lists the features of all of them, as `panel: feature`.
    pub(crate) inputs: Inputs,
    /// By rising name.
    pub(crate) panels: Vec<Panel>,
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

#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub(crate) name: String,
    pub(crate) inputs: Inputs,
}

/// A fitted view, and which bags it sees.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) choice: Choice,
    /// The position of its panel, or 0. The sources of one panel come together.
    pub(crate) panel: usize,
    pub(crate) thinned: bool,
    pub(crate) view: Arc<dyn View>,
}

/// Each matrix has a row for each of some bags.
pub(crate) struct Summaries {
    pub(crate) by_source: Vec<Array2<f64>>,
    /// It may have no columns.
    pub(crate) covariates: Array2<f64>,
}

/// The bags with just the features that an encoder takes. A table takes the items, without their coordinates.
pub(crate) fn inputs_of_encoder(encoder: &Encoder, bags: &Bags) -> Result<Bags> {
    bags.require_one_panel("an encoder")?;
    if encoder.dim() > 0 {
        return encoder.inputs_of(bags);
    }
    bags.without_item_space().ok_or_else(|| error!(Argument, "a table encoder takes count bags, not points"))
}

impl Inputs {
    /// The bags with just these features, in this order.
    fn matched(&self, bags: &Bags) -> Result<Bags> {
        let bags = bags.with_levels(self.features.as_deref())?;
        match &self.encoder {
            Some(encoder) => inputs_of_encoder(encoder, &bags),
            None => bags.matched(self.features.as_deref(), self.dim, "the model"),
        }
    }

    /// Those of all `panels` together. Features without names are numbered from 1.
    pub(super) fn of_panels(panels: &[Panel]) -> Self {
        let own = |Panel { name, inputs }: &Panel| {
            let numbers = || (1..=inputs.dim).map(|feature| format!("feature {feature}")).collect();
            inputs
                .features
                .clone()
                .unwrap_or_else(numbers)
                .iter()
                .map(|own| format!("{name}: {own}"))
                .collect::<Vec<_>>()
        };
        let features: Vec<String> = panels.iter().flat_map(own).collect();
        let seed = panels[0].inputs.seed;
        Self { dim: features.len(), features: Some(features), encoder: None, size_cap: None, seed }
    }
}

impl Source {
    pub(super) fn is_same_view(&self, other: &Self) -> bool {
        (self.panel, self.choice.name()) == (other.panel, other.choice.name())
    }
}

impl Representation {
    pub(crate) fn inputs_of(&self, source: &Source) -> &Inputs {
        self.panels.get(source.panel).map_or(&self.inputs, |panel| &panel.inputs)
    }

    /// The name of a source's view in a report.
    pub(super) fn name_of(&self, source: usize) -> String {
        let Source { choice, panel, .. } = &self.sources[source];
        let view = choice.name();
        self.panels.get(*panel).map_or_else(|| view.to_owned(), |panel| format!("{}: {view}", panel.name))
    }

    /// The first source of each panel, which also serves novelty, the map and the tests.
    pub(super) fn leading_sources(&self) -> impl Iterator<Item = usize> {
        let panel = |source: usize| self.sources[source].panel;
        (0..self.sources.len()).filter(move |&source| source == 0 || panel(source) != panel(source - 1))
    }

    pub(crate) fn is_given(&self) -> bool {
        self.sources[0].choice.kind.is_given
    }

    /// The bags with just the model's features, in its order.
    pub(crate) fn matched(&self, bags: &Bags) -> Result<Bags> {
        if self.panels.is_empty() {
            bags.require_one_panel("this model")?;
            return if self.is_given() { Ok(bags.clone()) } else { self.inputs.matched(bags) };
        }
        ensure!(
            bags.has_panels(),
            Data,
            "the model needs bags with the panels {}, but these have no panels",
            listing(self.panels.iter().map(|panel| &panel.name))
        );
        let matched = |Panel { name, inputs }: &Panel| {
            let own = bags.panel(name)?;
            inputs.matched(&own).map_err(|cause| own.in_panel(cause))
        };
        Ok(bags.with_panels(self.panels.iter().map(matched).collect::<Result<_>>()?))
    }

    /// Names the levels of categorical columns that [`Self::matched`] leaves out.
    pub(crate) fn warn_of_new_levels(&self, job: &Job, bags: &Bags) {
        for part in bags.parts() {
            let panel = self.panels.iter().find(|panel| Some(&*panel.name) == part.panel_name());
            let levels =
                part.unknown_levels(panel.map_or(&self.inputs, |own| &own.inputs).features.as_deref());
            if !levels.is_empty() {
                job.warn(&format!(
                    "the model has never seen these levels, so their points count as none of those that it knows: {}",
                    listing(levels)
                ));
            }
        }
    }

    /// Under each source, of bags that are matched and loaded.
    pub(super) fn view(&self, engine: Engine, bags: &Bags) -> Result<Vec<Array2<f64>>> {
        self.view_under(engine, bags, &(0..self.sources.len()).collect::<Vec<usize>>())
    }

    /// [`Self::view`] under the sources at these rising positions.
    pub(super) fn view_under(
        &self,
        engine: Engine,
        bags: &Bags,
        chosen: &[usize],
    ) -> Result<Vec<Array2<f64>>> {
        let (parts, mut summaries) = (bags.parts().collect::<Vec<Bags>>(), Vec::new());
        let chosen: Vec<&Source> = chosen.iter().map(|&source| &self.sources[source]).collect();
        for sources in chosen.chunk_by(|first, second| first.panel == second.panel) {
            let mut forms = Forms::new(self.inputs_of(sources[0]), &parts[sources[0].panel]);
            for Source { choice, thinned, view, .. } in sources {
                summaries.push(engine.job.nth_part(summaries.len(), chosen.len(), || {
                    view.summarise(engine, forms.get(engine, *thinned, choice.encoded)?)
                })?);
            }
        }
        Ok(summaries)
    }

    pub(crate) fn code(&self, job: &Job, bags: &Bags) -> Result<Array2<f64>> {
        covariates::code(job, &self.codings, bags)
    }

    /// `weights` are those of the first view.
    pub(crate) fn describe(&self, report: &mut Report, weights: &[f64]) {
        report.add_count("dim", self.inputs.dim);
        report.add_names("features", self.inputs.features.as_deref());
        if !self.panels.is_empty() {
            report.add_texts("panels", self.panels.iter().map(|panel| &panel.name));
        }
        report.add_texts("covariates", self.codings.iter().map(|coding| &coding.name));
        report.add_count("encoder", self.inputs.encoder.is_some().into());
        report.add_texts("method", [self.sources[0].choice.kind.name]);
        self.sources[0].view.describe(report, weights);
        if let Some(cap) = self.inputs.size_cap {
            report.add_numbers("size_cap", [cap]);
        }
    }
}
