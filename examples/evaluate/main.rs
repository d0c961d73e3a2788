//! Validates the model on folders of bags: `make evaluate DATA="folder ..."`.
//! `docs/evaluating.md` describes the folders, the variables and the measures.

mod arguments;
mod dataset;
mod few_labels;
mod forest;
mod measures;
mod table;
mod validation;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use arguments::Arguments;
use dataset::{Dataset, Unlabelled};
use distkern::{Context, Options};
use table::{Row, Table, Timed};
use validation::Validation;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Follows a folder's name in the row of its `few` sets.
const FEW_SUFFIX: &str = ", few";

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
    let arguments = Arguments::parse(std::env::args_os().skip(1))?;
    let context = Context::new(&Options::new().with("index_base", 1)?)?;
    let mut methods = vec!["model"];
    methods.extend((arguments.encoder || arguments.few.is_some()).then_some("with encoder"));
    methods.extend(arguments.python.is_some().then_some("forest"));
    let longest_name = arguments.folders.iter().map(|folder| name_of(folder).chars().count()).max();
    let mut table =
        Table::begin(longest_name.unwrap_or(0) + FEW_SUFFIX.len(), &methods, arguments.few.is_some());
    let mut failures = 0;
    for folder in &arguments.folders {
        match evaluate(&context, &arguments, folder, &mut table) {
            Ok(()) => {}
            Err(error) if error.is::<Unlabelled>() => table.skip(&name_of(folder), &error.to_string()),
            Err(error) => {
                eprintln!("error in {}: {error}", name_of(folder));
                failures += 1;
            }
        }
    }
    table.print_means();
    match failures {
        0 if table.is_empty() => Err("every folder was skipped".into()),
        0 => Ok(()),
        _ => Err(format!("{failures} of {} folders failed", arguments.folders.len()).into()),
    }
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into_owned()
}

fn evaluate(context: &Context, arguments: &Arguments, folder: &Path, table: &mut Table) -> Result<()> {
    let (name, mut data) = (name_of(folder), Dataset::read(context, folder)?);
    let task_is = |task| arguments.model_options.sets("task", task);
    let has_classes = task_is("classify") || (data.has_classes && !task_is("regress"));
    data.has_classes = has_classes;
    let validation = Validation { context, data: &data, options: &arguments.model_options.options()? };
    let encoder_options = arguments.encoder_options.options()?;
    if let Some(per_class) = arguments.few {
        if has_classes {
            table.add(
                &name,
                Row { has_classes, results: few_labels::run(&validation, per_class, &encoder_options)? },
            );
        } else {
            table.skip(&name, "FEW needs classes, and the labels are numbers");
        }
        return Ok(());
    }

    let (mut results, mut encoder) = (vec![Timed::run(|| validation.run(None))?], None);
    if arguments.encoder {
        results.push(Timed::run(|| {
            encoder =
                Some(context.fit_encoder(&context.subset(&data.bags, &data.training)?, &encoder_options)?);
            validation.run(encoder.as_ref())
        })?);
    }
    if let Some(python) = &arguments.python {
        results.push(forest::run(python, folder, has_classes)?);
    }
    table.add(&name, Row { has_classes, results });
    if encoder.is_some() && !data.few.is_empty() {
        let test = |encoder| Timed::run(|| validation.test_each(&data.few, &data.tested, encoder));
        table.print(
            &(name + FEW_SUFFIX),
            &Row { has_classes, results: vec![test(None)?, test(encoder.as_ref())?] },
        );
    }
    Ok(())
}
