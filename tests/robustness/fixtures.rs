//! Files of every format version load whole, and give the answers that they gave when they were written.

use std::collections::BTreeMap;

use distkern::ndarray::Array2;
use distkern::{Bags, Context, Model, Persist, Value};
use serde_json::{Value as Json, json};

use crate::common::{Random, context, gap, largest};
use crate::document::Document;
use crate::options;
use crate::saved::{Saved, files, folder, inputs, versions};

/// Encoders work in f32, which rounds differently from one instruction set to the next.
const TOLERANCE: f64 = 1e-4;

fn current_version() -> u64 {
    let bytes = Random::new(0).cloud(&[1], 1).bags(&context()).to_bytes().unwrap();
    Document::read(&bytes).unwrap().header.version
}

/// NaN becomes null.
fn to_json(value: &Value) -> Json {
    match value {
        Value::Texts(texts) => json!(texts),
        Value::Numbers(numbers) => {
            numbers.iter().map(|number| format!("{number:.5e}").parse::<f64>().unwrap()).collect()
        }
    }
}

fn agree(actual: &Json, expected: &Json, tolerance: f64) -> bool {
    let (actual, expected) = (actual.as_array().unwrap(), expected.as_array().unwrap());
    let scale = expected.iter().filter_map(Json::as_f64).fold(1e-3, |scale, value| value.abs().max(scale));
    let close = |(a, b): (&Json, &Json)| match (a.as_f64(), b.as_f64()) {
        (Some(a), Some(b)) => (a - b).abs() <= tolerance * scale,
        _ => a == b,
    };
    actual.len() == expected.len() && actual.iter().zip(expected).all(close)
}

type Recorded = BTreeMap<String, Json>;

/// Version 1 scored points by the local slope of a curved kernel, and at the bag's own covariates.
fn has_new_point_scores(version: u64, recorded: &Recorded) -> bool {
    let is_curved = || recorded["describe: outer"].as_array().unwrap().iter().any(|outer| outer != "linear");
    version == 1 && (is_curved() || recorded["describe: covariates"] != json!([]))
}

fn tolerance(version: u64, question: &str) -> f64 {
    // Version 1 approximated the t quantile.
    if version == 1 && question.contains("interval") { 0.01 } else { TOLERANCE }
}

/// Whether there is a score for each point, and, without covariates, each bag's own score is their weighted mean.
fn explains(context: &Context, model: &Model, bags: &Bags, scores: &Json) -> bool {
    let scores: Vec<f64> = serde_json::from_value(scores.clone()).unwrap();
    let scores = Array2::from_shape_vec((bags.point_count(), model.score_width()), scores).unwrap();
    if !model.describe().texts("covariates").unwrap().is_empty() {
        return true;
    }
    let (weights, mut means) = (weights(bags), Array2::zeros((bags.len(), scores.ncols())));
    let owners = bags.sizes().enumerate().flat_map(|(bag, size)| std::iter::repeat_n(bag, size));
    owners
        .enumerate()
        .for_each(|(point, bag)| means.row_mut(bag).scaled_add(weights[point], &scores.row(point)));
    let kind = if model.classes().is_some() { "score" } else { "response" };
    let expected = context.predict(model, bags, &options!(type = kind, precision = "double")).unwrap();
    gap(&means, &expected) <= TOLERANCE * largest(scores.view())
}

/// Each point's share of its bag.
fn weights(bags: &Bags) -> Vec<f64> {
    bags.to_entries().map(|entries| entries.column(1).to_vec()).unwrap_or_else(|_| {
        let document = Document::read(&bags.to_bytes().unwrap()).unwrap();
        document.arrays["weights"].bytes.as_chunks().0.iter().map(|&own| f64::from_le_bytes(own)).collect()
    })
}

#[test]
fn files_of_every_version_give_their_recorded_answers() {
    assert_eq!(versions().last(), Some(current_version()), "a new format version needs `make fixtures`");
    let (context, mut wrong) = (context(), Vec::new());
    for version in versions() {
        let recorded = std::fs::read(folder(version).join("answers.json")).unwrap();
        let recorded: BTreeMap<String, Recorded> = serde_json::from_slice(&recorded).unwrap();
        let files = files(version);
        assert!(recorded.keys().eq(files.keys()), "the files of version {version} are not those recorded");
        let inputs = inputs(&files);
        for (name, bytes) in &files {
            let loaded = Saved::load(bytes).unwrap_or_else(|error| panic!("v{version}/{name}: {error}"));
            let saved_again = Saved::load(&loaded.to_bytes().unwrap()).unwrap();
            for object in [loaded, saved_again] {
                let answers = object.answers(&context, &inputs).0;
                for (question, expected) in &recorded[name] {
                    let actual = answers.get(question).map(to_json);
                    let is_right = |actual: &Json| match (&object, question.strip_prefix("explain ")) {
                        (Saved::Model(model), Some(input))
                            if has_new_point_scores(version, &recorded[name]) =>
                        {
                            explains(
                                &context,
                                model,
                                &inputs.iter().find(|own| own.0 == input).unwrap().1,
                                actual,
                            )
                        }
                        _ => agree(actual, expected, tolerance(version, question)),
                    };
                    if !actual.as_ref().is_some_and(is_right) {
                        wrong.push(format!(
                            "v{version}/{name}, {question}: {} was {expected}",
                            actual.unwrap_or_default()
                        ));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// This covers what no answer shows, such as the optimiser's state.
#[test]
fn loading_and_saving_keeps_every_entry() {
    for (name, bytes) in files(current_version()) {
        let again = Saved::load(&bytes).unwrap().to_bytes().unwrap();
        let (before, after) = (Document::read(&bytes).unwrap(), Document::read(&again).unwrap());
        for (entry, array) in &before.arrays {
            assert_eq!(after.arrays.get(entry), Some(array), "{name}: {entry}");
        }
        for (entry, texts) in &before.header.texts {
            assert_eq!(after.header.texts.get(entry), Some(texts), "{name}: {entry}");
        }
    }
}

#[test]
#[ignore = "`make fixtures` runs this"]
fn write_the_fixtures_of_a_new_version() {
    let (context, folder) = (context(), folder(current_version()));
    assert!(!folder.exists(), "{} exists, and released fixtures never change", folder.display());
    let files: BTreeMap<String, Vec<u8>> = crate::recipes::fixtures(&context).into_iter().collect();
    let inputs = inputs(&files);
    let record = |(name, bytes): (&String, &Vec<u8>)| {
        let answers = Saved::load(bytes).unwrap().answers(&context, &inputs).0;
        assert!(answers.keys().any(|question| !question.starts_with("describe")), "{name} suits no input");
        let line = |(question, value)| format!("  {}: {}", json!(question), to_json(value));
        format!("{}: {{\n{}\n}}", json!(name), answers.iter().map(line).collect::<Vec<_>>().join(",\n"))
    };
    let answers = format!("{{\n{}\n}}\n", files.iter().map(record).collect::<Vec<_>>().join(",\n"));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("answers.json"), answers).unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.join(format!("{name}.safetensors")), bytes).unwrap();
    }
}
