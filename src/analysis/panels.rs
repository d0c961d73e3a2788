//! Feature importance for a model of panels, found for each panel's own part of the scores.

use ndarray::Axis;

use super::importance::{Importance, ImportanceOptions, importance, report_of};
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
        let own = intervals(&report, "importance_interval");
        // The importance of features adds up to about the spread of the scores, and items are put on that scale.
        let scale = if bags.has_coordinates() {
            1.0
        } else {
            let scores = engine.job.part(0.0, 0.0, || model.scores(engine, bags))?;
            scores.var_axis(Axis(0), 0.0).mean().unwrap_or(0.0).sqrt()
                / own.iter().map(|own| own[0]).sum::<f64>().max(1e-100)
        };
        values.extend(own.iter().map(|own| own.map(|value| scale * value)));
        names.extend((0..own.len()).map(|feature| match report.texts("features") {
            Some(names) => format!("{panel}: {}", names[feature]),
            None => format!("{panel}: feature {}", feature + 1),
        }));
        reports.push(report);
    }
    let covariates = reports[0].texts("covariates").unwrap_or_default();
    let parts = || reports.iter().map(|report| intervals(report, "covariate_importance_interval"));
    let total = |covariate: usize| [0, 1, 2].map(|end| parts().map(|own| own[covariate][end]).sum());
    let totals: Vec<Importance> = (0..covariates.len()).map(total).collect();
    Ok(report_of((&values, Some(&names)), (&totals, covariates), options.level))
}

fn intervals<'a>(report: &'a Report, name: &str) -> &'a [Importance] {
    report.numbers(name).unwrap_or_default().as_chunks().0
}
