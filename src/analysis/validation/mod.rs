//! Cross-validation. All that uses labels is fitted inside each fold, and by default so is all else.

mod baselines;
mod rounds;
mod splits;

use ndarray::Array2;

use super::shuffles::Shuffles;
use crate::engine::Engine;
use crate::model::{Problem, Samples, Study};
use crate::outcome::{self, Forecast, Measure, Outcome, Validated, likeliest};
use crate::runtime::{Dimension, Job, Report, Result, memory};

/// One round: the sorted bags that each fold tests. Bags in none of them are only trained on.
type Round = Vec<Vec<usize>>;

pub(crate) struct ValidationOptions {
    /// The folds of each round and the rounds, and whether the caller chose either.
    pub(crate) folds: usize,
    pub(crate) repeats: usize,
    pub(crate) are_chosen: bool,
    /// Whether the folds share views that are fitted to all bags.
    pub(crate) share: bool,
    pub(crate) permutations: usize,
    pub(crate) baselines: bool,
    pub(crate) level: f64,
}

pub(crate) fn cross_validate(engine: Engine, study: &Study, options: &ValidationOptions) -> Result<Report> {
    let (job, Study { bags, problem, specification, .. }) = (engine.job, study);
    let rounds = splits::rounds(job, study, options)?;
    // Each shuffle holds its labels, weights, groups and predictions: a few dozen numbers for each bag.
    memory::probe::<f64>(
        options.permutations,
        (32 + 4 * problem.outcome.targets().ncols()) * bags.len(),
        "the permutations",
    )?;
    let mut shuffles = (options.permutations > 0)
        .then(|| Shuffles::new(job, bags, problem, specification.view_options.seed))
        .transpose()?;
    let mut problems: Vec<Problem> = vec![problem.clone()];
    problems.extend(
        (0..options.permutations).flat_map(|_| Some(problem.taking_from(&shuffles.as_mut()?.draw()))),
    );
    let baselines = if options.baselines { baselines::all(job, study)? } else { Vec::new() };
    let end = if baselines.is_empty() { 1.0 } else { 0.9 };
    let plan = &rounds::Plan { rounds: &rounds, share: options.share, samples: Samples::default() };
    let is_companion = |baseline: &&Study| specification.includes(&baseline.specification);
    let companions: Vec<&Study> =
        baselines.iter().map(|(_, baseline)| baseline).filter(is_companion).collect();
    let found = job.part(0.0, end, || rounds::run(engine, study, &companions, plan, &problems))?;

    let mut report = Report::default();
    outcome::describe(&mut report, &*found.response, bags.names(), Some(&problem.outcome.observed()));
    report.add_count("bags", bags.len());
    study.left_out.describe(&mut report);
    report.add_texts("confounders", bags.confounders().iter().map(|confounder| &confounder.name));
    report.add_count("rounds", rounds.len());
    report.add_numbers("level", [options.level]);
    let validated = Validated {
        forecasts: &found.by_round,
        rounds: &rounds,
        groups: &problem.groups,
        level: options.level,
    };
    let (measures, columns) = (problem.outcome.measures(&validated), found.response.columns());
    add_measures(&mut report, &measures, |measure| measure.name, &columns);
    job.set_stage("baseline");
    let (mut rivals, mut rival_ranks) = (Vec::new(), Vec::<f64>::new());
    let mut of_companions = found.companions.iter().peekable();
    for (index, (_, baseline)) in baselines.iter().enumerate() {
        let [from, to] =
            [index, index + 1].map(|done| end + (1.0 - end) * done as f64 / baselines.len() as f64);
        let forecasts = match of_companions.next_if(|_| is_companion(&baseline)) {
            Some(known) => known,
            None => {
                &job.part(from, to, || rounds::run(engine, baseline, &[], plan, &problems[..1]))?.by_round
            }
        };
        rivals.push(problem.outcome.measures(&Validated { forecasts, ..validated }));
        rival_ranks.extend(forecasts.iter().flat_map(|forecast| &forecast.ranks));
    }
    if let Some(means) = rivals.first() {
        add_measures(&mut report, means, |measure| measure.baseline_name, &columns);
        let shape = [
            Dimension::labelled("baseline", baselines.iter().map(|(name, _)| name)),
            Dimension::labelled("measure", measures.iter().map(|measure| &measure.label)),
            Dimension::statistic(),
        ];
        report.add_array("baselines", &shape, rivals.iter().flatten().flat_map(|measure| measure.interval));
        if !rival_ranks.is_empty() {
            let [round, bag] = [
                Dimension::new("round", rounds.len(), None),
                Dimension::new("bag", bags.len(), bags.names()),
            ];
            report.add_array("baseline_ranks", &[shape[0].clone(), round, bag, columns.clone()], rival_ranks);
        }
        let pairs = rivals.iter().flat_map(|rival| measures.iter().zip(rival));
        report.add_array(
            "differences",
            &shape,
            pairs.flat_map(|(own, rival)| validated.difference(own, rival)),
        );
    }
    if let Some(shuffles) = shuffles {
        let forecasts = std::iter::once(&found.by_round[0]).chain(&found.shuffled);
        shuffles.describe(
            &mut report,
            &problems
                .iter()
                .zip(forecasts)
                .map(|(own, forecast)| own.outcome.merit(forecast))
                .collect::<Vec<f64>>(),
        );
        report.add_count("permutations", options.permutations);
    }
    add_predictions(job, &mut report, study, &validated, columns)?;
    Ok(report)
}

/// Each measure under its `name`. One of each output has a row for each.
pub(super) fn add_measures(
    report: &mut Report,
    measures: &[Measure],
    name: fn(&Measure) -> &'static str,
    columns: &Dimension,
) {
    for same in measures.chunk_by(|first, second| first.name == second.name) {
        let shape: Vec<Dimension> =
            same[0].by_output.then(|| columns.clone()).into_iter().chain([Dimension::statistic()]).collect();
        report.add_array(name(&same[0]), &shape, same.iter().flat_map(|measure| measure.interval));
    }
}

fn add_predictions(
    job: &Job,
    report: &mut Report,
    Study { bags, problem, .. }: &Study,
    validated: &Validated,
    columns: Dimension,
) -> Result<()> {
    let Validated { forecasts, rounds, .. } = validated;
    let shape = [
        Dimension::new("round", rounds.len(), None),
        Dimension::new("bag", bags.len(), bags.names()),
        columns,
    ];
    let flat = |part: fn(&Forecast) -> &Array2<f64>| forecasts.iter().flat_map(part).copied();
    report.add_array(
        "fold",
        &shape[..2],
        rounds.iter().flat_map(|round| splits::fold_numbers(job, round, bags.len())),
    );
    report.add_array("predictions", &shape, flat(|forecast| &forecast.values));
    if forecasts[0].ranks.ncols() > 0 {
        report.add_array("ranks", &shape, flat(|forecast| &forecast.ranks));
    }
    add_confusion(report, &*problem.outcome, forecasts)
}

/// How often each class was predicted for each, if there are classes.
pub(super) fn add_confusion(
    report: &mut Report,
    outcome: &dyn Outcome,
    forecasts: &[Forecast],
) -> Result<()> {
    let Some((classes, observed)) = outcome.classes() else { return Ok(()) };
    let mut confusion = memory::matrix::<f64>(classes.len(), classes.len(), "the confusion table")?;
    for forecast in forecasts {
        forecast
            .tested()
            .for_each(|bag| confusion[(observed[bag], likeliest(forecast.values.row(bag)))] += 1.0);
    }
    report.add_array(
        "confusion",
        &["observed", "predicted"].map(|name| Dimension::labelled(name, classes)),
        confusion,
    );
    Ok(())
}
