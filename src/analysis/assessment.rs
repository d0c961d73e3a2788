//! A fitted model's measures on another cohort.

use super::validation::{add_confusion, add_measures};
use crate::adjust::copies;
use crate::bags::Bags;
use crate::engine::Engine;
use crate::model::Model;
use crate::outcome::{self, Labelled, Labels, Validated};
use crate::runtime::{Dimension, Report, Result, ensure};

pub(crate) fn assess(
    engine: Engine,
    model: &Model,
    bags: &Bags,
    labels: &Labels,
    level: f64,
    horizon: Option<f64>,
) -> Result<Report> {
    let (job, response) = (engine.job, &*model.response);
    ensure!(
        !labels.has_folds() && !labels.has_weights(),
        Argument,
        "an assessment uses no folds or bag weights"
    );
    let Labelled { bags, labels, left_out } = labels.without_missing(job, bags)?;
    let outcome = outcome::like(job, &bags, &labels, response)?;
    ensure!(
        horizon.is_none() || outcome.spells().is_some(),
        Option,
        "only a survival model uses \"horizon\""
    );
    let groups = labels.groups_of(job, &bags)?;
    ensure!(groups.len() > 1, Data, "an assessment needs at least two bags or groups");
    let twins = copies::find(job, &bags, false, &groups)?;
    if !twins.is_empty() {
        copies::warn(job, &bags, &twins);
    }

    let scores = model.scores_of_new(engine, &bags)?;
    let forecasts = [response.forecast(scores.clone(), &scores, &*outcome)];
    let (rounds, groups) = ([vec![(0..bags.len()).collect()]], copies::join(&groups, &twins));
    let validated = Validated { forecasts: &forecasts, rounds: &rounds, groups: &groups, level };

    let mut report = Report::default();
    outcome::describe(&mut report, response, bags.names(), Some(&outcome.observed()));
    report.add_count("bags", bags.len());
    left_out.describe(&mut report);
    report.add_numbers("level", [level]);
    add_measures(&mut report, &outcome.measures(&validated), |measure| measure.name, &response.columns());
    response.claims(scores, &*outcome, horizon)?.describe(&mut report, &validated);
    let shape = [Dimension::new("bag", bags.len(), bags.names()), response.columns()];
    report.add_array("predictions", &shape, forecasts[0].values.iter().copied());
    add_confusion(&mut report, &*outcome, &forecasts)?;
    Ok(report)
}
