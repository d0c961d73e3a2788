//! One panel's part of a model. The kernel between bags is a sum over the panels, and so are the scores.

use std::sync::OnceLock;

use super::Model;
use crate::bags::Bags;
use crate::runtime::{Result, error, listing};

impl Model {
    /// The model of just the panel that `bags` were picked as, for its scores. It keeps the whole intercept.
    pub(crate) fn of_panel(&self, bags: &Bags) -> Result<Self> {
        let (panels, sources) = (&self.representation.panels, &self.representation.sources);
        let panel = panels.iter().position(|panel| Some(&*panel.name) == bags.panel_name()).ok_or_else(|| {
            error!(
                Argument,
                "point scores are for one of the model's panels {} at a time; pick it with panel(), which is dk_bags_panel in C",
                listing(panels.iter().map(|panel| &panel.name))
            )
        })?;
        let first = sources.partition_point(|source| source.panel < panel);
        let mut own = Self { point_model: OnceLock::new(), ..self.clone() };
        own.representation.inputs = panels[panel].inputs.clone();
        own.representation.panels.clear();
        own.representation.sources.retain(|source| source.panel == panel);
        own.representation.sources.iter_mut().for_each(|source| source.panel = 0);
        for head in &mut own.predictor.heads {
            head.terms.retain(|term| sources[term.source].panel == panel);
            head.terms.iter_mut().for_each(|term| term.source -= first);
        }
        Ok(own)
    }
}
