//! Feature importance for a model of panels, found for each panel's own part of the scores.

use ndarray::Axis;

use super::importance::{ImportanceOptions, importance};
use crate::bags::Bags;
use crate::engine::Engine;
use crate::model::Model;
use crate::runtime::{Report, Result};

/// Features and items are named `panel: feature`. A covariate is in every panel's part, so those add up.
pub(super) fn importance_by_panel(
    engine: Engine,
    model: &Model,
    bags: &Bags,
    options: &ImportanceOptions,
) -> Result<Report> {
    let (mut values, mut names, mut reports) = (Vec::new(), Vec::new(), Vec::new());
    let panels: Vec<Bags> = model.representation.matched(bags)?.parts().collect();
    for (index, bags) in panels.iter().enumerate() {
        let (model, panel) = (model.of_panel(bags)?, bags.panel_name().unwrap_or_default());
        let report =
            engine.job.nth_part(index, panels.len(), || importance(engine, &model, bags, options))?;
        let own = report.numbers("importance").unwrap_or_default();
        // The importance of features adds up to about the spread of the scores, and items are put on that scale.
        let scale = if bags.has_coordinates() {
            1.0
        } else {
            let scores = engine.job.part(0.0, 0.0, || model.scores(engine, bags))?;
            scores.var_axis(Axis(0), 0.0).mean().unwrap_or(0.0).sqrt() / own.iter().sum::<f64>().max(1e-100)
        };
        values.extend(own.iter().map(|value| scale * value));
        names.extend((0..own.len()).map(|feature| match report.texts("features") {
            Some(names) => format!("{panel}: {}", names[feature]),
            None => format!("{panel}: feature {}", feature + 1),
        }));
        reports.push(report);
    }
    let (mut joined, covariates) = (Report::default(), reports[0].texts("covariates").unwrap_or_default());
    joined.add_numbers("importance", values);
    joined.add_texts("features", names);
    let parts = || reports.iter().filter_map(|report| report.numbers("covariate_importance"));
    let total = |covariate: usize| parts().map(|own| own[covariate]).sum();
    joined.add_numbers("covariate_importance", (0..covariates.len()).map(total));
    joined.add_texts("covariates", covariates);
    Ok(joined)
}
