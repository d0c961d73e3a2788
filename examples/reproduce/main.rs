//! The experiments of both papers, as Markdown tables and SVG pictures: `make reproduce DATA=folder`.
//! `docs/papers.md` says what is done, and what the folder holds.

#[path = "../../tests/common/mod.rs"]
mod common;
mod counts;
mod cytometry;
#[path = "../evaluate/dataset.rs"]
#[allow(dead_code, reason = "the folds are not used")]
mod dataset;
#[path = "../evaluate/measures.rs"]
#[allow(dead_code, reason = "only the accuracy is used")]
mod measures;
mod picture;
mod simulations;
mod spectral;
#[path = "../evaluate/validation.rs"]
#[allow(dead_code, reason = "the folds are not used")]
mod validation;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use distkern::{Bags, Context, Model, Options};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Part = (&'static str, fn(&Run) -> Result<()>);

const PARTS: [Part; 5] = [
    ("six", simulations::six_distributions),
    ("entropy", simulations::entropy_task),
    ("cytometry", cytometry::table),
    ("text", counts::text),
    ("pixels", counts::pixels),
];

struct Run {
    context: Context,
    data: PathBuf,
    figures: PathBuf,
}

impl Run {
    fn save(&self, name: &str, svg: &str) -> Result<()> {
        let path = self.figures.join(name);
        std::fs::create_dir_all(&self.figures)
            .and_then(|()| std::fs::write(&path, svg))
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
        println!("Drew {}.", path.display());
        Ok(())
    }

    /// Whether the model gives each bag its label.
    fn hits(&self, model: &Model, bags: &Bags, labels: &[&str]) -> Result<Vec<bool>> {
        let classes = model.classes().ok_or("the labels are not classes")?;
        let predicted = self.context.predict(model, bags, &Options::new())?;
        Ok(predicted.iter().zip(labels).map(|(&class, label)| classes[class as usize] == *label).collect())
    }
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn print_heading(cells: &[&str]) {
    println!("| {} |\n| --- |{}", cells.join(" | "), " ---: |".repeat(cells.len() - 1));
}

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
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let names = PARTS.map(|(name, _)| name);
    let [data, figures, wanted @ ..] = &arguments[..] else {
        return Err(format!("usage: reproduce DATA FIGURES [{}]", names.join(" ")).into());
    };
    if let Some(unknown) = wanted.iter().find(|part| names.iter().all(|name| name != part)) {
        return Err(format!("there is no part {unknown:?}; there are {}", names.join(", ")).into());
    }
    let run = Run { context: Context::new(&Options::new())?, data: data.into(), figures: figures.into() };
    for (name, part) in
        PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|part| part == name))
    {
        let start = Instant::now();
        println!("\n## {name}\n");
        part(&run)?;
        eprintln!("({name} took {:.0} s)", start.elapsed().as_secs_f64());
    }
    Ok(())
}
