//! Cross-validates a folder of bags, without and with an encoder: `make evaluate DATA=folder`.
//!
//! `points.csv` has a `bag` column and the features. `labels.csv` has `bag`, `label`, and either columns
//! `fold1`, `fold2`, … that each give every bag's test fold, or a `split` column of `train` and `test`.
//! Transforms, the encoder and every setting are fitted on the training bags of each fold alone.

mod dataset;
mod metrics;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use dataset::Dataset;
use distkern::{Context, Options};
use metrics::Outcome;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let folder = std::env::args_os().nth(1).ok_or("usage: evaluate FOLDER")?;
    let context = Context::new(&Options::new().with("index_base", 1)?)?;
    let data = Dataset::read(&context, folder.as_ref())?;
    let (bags, points, dim) = (data.bags.len(), data.bags.point_count(), data.bags.dim());
    println!("{bags} bags, {points} points, {dim} features; rounds of validation: {}", data.rounds.len());
    for (name, with_encoder) in [("without an encoder", false), ("with an encoder", true)] {
        let start = Instant::now();
        let rounds = data.rounds.iter().map(|folds| validate(&context, &data, folds, with_encoder));
        println!("{name}: {}", metrics::summary(&rounds.collect::<Result<Vec<_>>>()?));
        eprintln!("  took {:.1} s", start.elapsed().as_secs_f64());
    }
    Ok(())
}

/// The held-out predictions of one round.
fn validate(
    context: &Context,
    data: &Dataset,
    folds: &[Vec<usize>],
    with_encoder: bool,
) -> Result<Vec<Outcome>> {
    let defaults = Options::new().on_warning(|message| eprintln!("warning: {message}"));
    let mut outcomes = Vec::new();
    for tested in folds {
        let kept: Vec<usize> = (0..data.bags.len()).filter(|bag| !tested.contains(bag)).collect();
        let (train, test) = (context.subset(&data.bags, &kept)?, context.subset(&data.bags, tested)?);
        let encoder = with_encoder.then(|| context.fit_encoder(&train, &defaults)).transpose()?;
        let model = context.fit_model(&train, &data.labels()?, encoder.as_ref(), &defaults)?;
        let kind = if model.classes().is_some() { "prob" } else { "response" };
        let predictions = context.predict(&model, &test, &defaults.clone().with("type", kind)?)?;
        for (&bag, row) in tested.iter().zip(predictions.rows()) {
            let label = &data.label_texts[bag];
            outcomes.push(match model.classes() {
                Some(classes) => Outcome::Class {
                    label: label.clone(),
                    probabilities: classes.iter().cloned().zip(row.to_vec()).collect(),
                },
                None => Outcome::Value { error: row[0] - label.parse::<f64>()? },
            });
        }
    }
    Ok(outcomes)
}
