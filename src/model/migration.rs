//! Rewrites a model of format version 1 as one of version 2 that predicts the same.
//!
//! Such a model has one view, whose entries have no prefix, and one outer kernel for each head, on distances without
//! their size bias.

use ndarray::Array2;

use crate::persist::{Reader, Writer, require};
use crate::runtime::statistics::sort_columns;
use crate::runtime::{Result, memory};

/// Entries that keep their names, and those whose names begin so.
const UNCHANGED: [&str; 7] =
    ["dim", "learner", "coded_covariates", "selection_loss", "repaired", "novelty_scale", "point_count"];
const UNCHANGED_STEMS: [&str; 2] = ["encoder.", "coding"];

fn new_name(name: &str, is_precomputed: bool) -> String {
    match (name, name.split_once('.')) {
        _ if UNCHANGED.contains(&name) || UNCHANGED_STEMS.iter().any(|stem| name.starts_with(stem)) => {
            name.to_owned()
        }
        ("features", _) => if is_precomputed { "view0.names" } else { name }.to_owned(),
        ("classes" | "label_type" | "output_names", _) => format!("outcome.{name}"),
        ("names" | "held_out", _) => format!("record.{name}"),
        ("training_scores", _) => "record.scores".to_owned(),
        ("intercepts" | "normaliser", _) => format!("head0.{name}"),
        (_, Some((head, "parameter" | "coefficients"))) if head.starts_with("head") => name.to_owned(),
        (_, Some((head, entry))) if head.starts_with("head") => format!("{head}.term0.{entry}"),
        _ => name
            .strip_prefix("view")
            .map_or_else(|| format!("view0.{name}"), |rest| format!("view0.scaling{rest}")),
    }
}

pub(super) fn from_version_1(reader: &mut Reader) -> Result<()> {
    let mut added = Writer::default();
    let similarity =
        reader.choice("similarity", &["kernel", "landmarks", "distances", "precomputed"])?.to_owned();
    let self_terms = reader.list("self_terms", None)?;
    match similarity.as_str() {
        "distances" => added.text("views".into(), reader.text("comparison.method")?),
        "precomputed" => {
            added.text("views".into(), "precomputed");
            added.indices("view0.references".into(), 0..self_terms.len())?;
        }
        _ => {
            added.text("views".into(), "kernel");
            // Only the sum over the channels was kept, and only that is ever used, so the first channel has it all.
            let lengths = reader
                .numbered("view", "weights")
                .map(|at| Ok(reader.list(&format!("{at}weights"), None)?.len()));
            let mut terms = memory::matrix::<f64>(
                self_terms.len(),
                2 * lengths.sum::<Result<usize>>()?.max(1),
                "the self terms",
            )?;
            terms.column_mut(0).assign(&ndarray::aview1(&self_terms));
            added.array("view0.self_terms".into(), &terms)?;
        }
    }
    added.flag("view0.thinned".into(), false);
    let held_out = reader.matrix::<f64>("held_out", None, None)?;
    for (index, at) in reader.numbered("head", "coefficients").enumerate() {
        added.indices(format!("{at}term0.view"), [0])?;
        added.list(format!("{at}term0.weights"), &[])?;
        added.numbers(&format!("{at}term0."), [("unit", 1.0), ("share", 1.0)])?;
        if index > 0 {
            added.list(format!("{at}intercepts"), &vec![0.0; reader.list("intercepts", None)?.len()])?;
        }
    }
    add_outcome(reader, &held_out, &mut added)?;
    added.matrix::<f64>("contributions".into(), 2, &[])?;
    added.numbers("", [("seed", 0.0), ("bag_count", held_out.nrows() as f64)])?;
    reader.rename(|name| new_name(name, similarity == "precomputed"));
    reader.amend(added);
    Ok(())
}

fn add_outcome(reader: &Reader, held_out: &Array2<f64>, added: &mut Writer) -> Result<()> {
    let (bags, outputs) = held_out.dim();
    require(bags > 0, "held_out")?;
    if reader.names("classes", None)?.is_some() {
        let observed: Vec<f64> = reader
            .indices("observed", Some(bags), usize::MAX)?
            .into_iter()
            .map(|class| class as f64)
            .collect();
        added.text("outcome.task".into(), "classify");
        added.numbers("outcome.", [("temperature", reader.number("sharpness")?.recip())])?;
        return added.list("record.observed".into(), &observed);
    }
    let observed = reader.matrix::<f64>("observed", Some(bags), Some(outputs))?;
    // Version 1 widened its intervals by this factor each time that it gave them.
    let mut errors = (held_out - &observed).abs() * (1.0 + 8.0 / bags as f64).sqrt();
    sort_columns(&mut errors);
    added.text("outcome.task".into(), "regress");
    added.array("outcome.errors".into(), &errors)?;
    added.array("record.observed".into(), &observed)
}
