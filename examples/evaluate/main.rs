//! Cross-validates a folder of bags, without and with an encoder: `make evaluate DATA=folder`.
//!
//! The bags are in `points.csv`, with a `bag` column and the features; or in `counts.csv`, with `bag`, `item` and
//! `count`; or in `images.u8`, a byte for each pixel, labelled by class. `labels.csv` has `bag`, `label`, and either columns
//! `fold1`, `fold2`, … that each give every bag's test fold as a whole number, or a `split` column of `train` and `test`.
//! A column `few` numbers, from 1, small sets of training bags that are each also tried as the only labelled ones.
//! Transforms, the encoder and every setting are fitted on the training bags of each fold alone.

mod dataset;
mod metrics;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use dataset::Dataset;
use distkern::{Bags, Context, Encoder, Options};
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
    let (bags, points) = (data.bags.len(), data.bags.point_count());
    let contents = match data.bags.item_count() {
        Some(items) => format!("{points} counts, {items} items"),
        None => format!("{points} points, {} features", data.bags.dim()),
    };
    println!("{bags} bags, {contents}; rounds of validation: {}", data.rounds.len());
    for (name, with_encoder) in [("without an encoder", false), ("with an encoder", true)] {
        let (start, mut rounds, mut few) = (Instant::now(), Vec::new(), Vec::new());
        for folds in &data.rounds {
            let mut outcomes = Vec::new();
            for tested in folds {
                let kept: Vec<usize> = (0..bags).filter(|bag| tested.binary_search(bag).is_err()).collect();
                let train = context.subset(&data.bags, &kept)?;
                let encoder = with_encoder.then(|| context.fit_encoder(&train, &defaults())).transpose()?;
                let test = |train: &Bags| validate(&context, &data, train, tested, encoder.as_ref());
                outcomes.extend(test(&train)?);
                for labelled in &data.few {
                    few.push(test(&context.subset(&data.bags, labelled)?)?);
                }
            }
            rounds.push(outcomes);
        }
        println!("{name}: {}", metrics::summary(&rounds));
        if !few.is_empty() {
            println!("{name}, from few labels: {}", metrics::summary(&few));
        }
        eprintln!("  took {:.1} s", start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn defaults() -> Options {
    Options::new().on_warning(|message| eprintln!("warning: {message}"))
}

/// The predictions for the bags `tested` of a model fitted to `train`.
fn validate(
    context: &Context,
    data: &Dataset,
    train: &Bags,
    tested: &[usize],
    encoder: Option<&Encoder>,
) -> Result<Vec<Outcome>> {
    let model = context.fit_model(train, &data.labels()?, encoder, &defaults())?;
    let (test, mut outcomes) = (context.subset(&data.bags, tested)?, Vec::new());
    let kind = if model.classes().is_some() { "prob" } else { "response" };
    let predictions = context.predict(&model, &test, &defaults().with("type", kind)?)?;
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
    Ok(outcomes)
}
