//! Cross-validates a folder of bags, without and with an encoder: `make evaluate DATA=folder`.
//!
//! The bags are in `points.csv`, with a `bag` column and the features; or in `counts.csv`, with `bag`, `item` and
//! `count`; or in `images.u8`, a byte for each pixel, labelled by class. `labels.csv` has `bag`, `label`, and either columns
//! `fold1`, `fold2`, … that each give every bag's test fold as a whole number, or a `split` column of `train` and `test`.
//! With a split, a column `few` numbers, from 1, small sets of training bags that are each also tried as the only labelled ones.
//! Transforms, the encoder and every setting are fitted on the training bags of each fold alone.

mod dataset;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use dataset::{Dataset, Measure, with_warnings};
use distkern::{Context, Labels, Options, Report};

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
    println!("{bags} bags, {contents}");
    let training = context.subset(&data.bags, &data.training)?;
    for (heading, with_encoder) in [("without an encoder", false), ("with an encoder", true)] {
        let start = Instant::now();
        let encoder = with_encoder.then(|| context.fit_encoder(&training, &with_warnings())).transpose()?;
        if let Some(folds) = &data.folds {
            let folds = Labels::matrix(folds.view()).with_ids(data.bags.names().unwrap_or_default())?;
            let labels = data.labels()?.with_folds(folds);
            // Each fold trains an encoder of its own, with this one's settings.
            let report = context.cross_validate(&data.bags, &labels, encoder.as_ref(), &with_warnings())?;
            println!("{heading}: {}", summary(&report));
        } else {
            // `cross_validate` would choose the learner that suits all the bags, and not the training bags.
            let Measure { name, value } = data.test(&context, &data.training, encoder.as_ref())?;
            println!("{heading}: {name} {value:.4}");
        }
        if !data.few.is_empty() {
            let Measure { name, value } = data.test_few(&context, encoder.as_ref())?;
            println!("{heading}, from few labels: {name} {value:.4}");
        }
        eprintln!("  took {:.1} s", start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn summary(report: &Report) -> String {
    let estimate = |measure| report.numbers(measure).map_or(f64::NAN, |interval| interval[0]);
    match report.numbers("rmse") {
        Some(_) => format!("RMSE {:.4}", estimate("rmse")),
        None => format!("accuracy {:.3}, AUC {:.3}", estimate("accuracy"), estimate("auc")),
    }
}
