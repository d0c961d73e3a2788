//! Files of every format version load whole, and give the answers that they gave when they were written.

use std::collections::BTreeMap;

use distkern::{Persist, Value};
use serde_json::{Value as Json, json};

use crate::common::{Random, context};
use crate::document::Document;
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

fn agree(actual: &Json, expected: &Json) -> bool {
    let (actual, expected) = (actual.as_array().unwrap(), expected.as_array().unwrap());
    let scale = expected.iter().filter_map(Json::as_f64).fold(1e-3, |scale, value| value.abs().max(scale));
    let close = |(a, b): (&Json, &Json)| match (a.as_f64(), b.as_f64()) {
        (Some(a), Some(b)) => (a - b).abs() <= TOLERANCE * scale,
        _ => a == b,
    };
    actual.len() == expected.len() && actual.iter().zip(expected).all(close)
}

#[test]
fn files_of_every_version_give_their_recorded_answers() {
    assert_eq!(versions().last(), Some(current_version()), "a new format version needs `make fixtures`");
    let context = context();
    for version in versions() {
        let recorded = std::fs::read(folder(version).join("answers.json")).unwrap();
        let recorded: BTreeMap<String, BTreeMap<String, Json>> = serde_json::from_slice(&recorded).unwrap();
        let files = files(version);
        assert!(recorded.keys().eq(files.keys()), "the files of version {version} are not those recorded");
        let inputs = inputs(&files);
        for (name, bytes) in &files {
            let loaded = Saved::load(bytes).unwrap_or_else(|error| panic!("v{version}/{name}: {error}"));
            let saved_again = Saved::load(&loaded.to_bytes().unwrap()).unwrap();
            for answers in [loaded, saved_again].map(|object| object.answers(&context, &inputs).0) {
                for (question, expected) in &recorded[name] {
                    let actual = answers.get(question).map(to_json);
                    assert!(
                        actual.as_ref().is_some_and(|actual| agree(actual, expected)),
                        "v{version}/{name}, {question}: {} was {expected}",
                        actual.unwrap_or_default()
                    );
                }
            }
        }
    }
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
