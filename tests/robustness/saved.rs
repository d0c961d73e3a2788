//! The committed fixtures, and all that can be asked of a saved object.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use distkern::ndarray::Array2;
use distkern::{
    Bags, Comparison, Context, Encoder, ErrorKind, Kernel, Landmarks, Model, Options, Persist, Populations,
    Report, Result, Value,
};

use crate::options;

/// The fixtures of a format version, relative to the checkout, where tests and fuzzers run.
pub fn folder(version: u64) -> PathBuf {
    Path::new("tests/fixtures").join(format!("v{version}"))
}

/// Every version that has fixtures.
pub fn versions() -> impl Iterator<Item = u64> {
    (1..).take_while(|&version| folder(version).is_dir())
}

pub fn files(version: u64) -> BTreeMap<String, Vec<u8>> {
    let paths = std::fs::read_dir(folder(version)).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "safetensors"))
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), std::fs::read(path).unwrap()))
        .collect()
}

/// The bags that saved objects are tried on.
pub type Inputs = Vec<(String, Bags)>;

pub fn inputs(files: &BTreeMap<String, Vec<u8>>) -> Inputs {
    let input = |(name, bytes): (&String, &Vec<u8>)| {
        Some((name.strip_prefix("bags-input-")?.to_owned(), Bags::from_bytes(bytes).unwrap()))
    };
    files.iter().filter_map(input).collect()
}

pub enum Saved {
    Bags(Bags),
    Comparison(Comparison),
    Encoder(Encoder),
    Landmarks(Landmarks),
    Model(Box<Model>),
    Populations(Box<Populations>),
}

/// Results by the name of the question. A question that does not suit the object has none.
#[derive(Default)]
pub struct Answers(pub BTreeMap<String, Value>);

/// Small data can be unsuitable, but it never shows a bug or runs out of memory.
pub fn tolerated<T>(result: Result<T>) -> Option<T> {
    let fault = |kind| matches!(kind, ErrorKind::Internal | ErrorKind::Memory);
    result.inspect_err(|error| assert!(!fault(error.kind()), "{error}")).ok()
}

impl Answers {
    fn report(&mut self, question: &str, report: Result<Report>) {
        for (name, value) in tolerated(report).iter().flat_map(Report::entries) {
            self.0.insert(format!("{question}: {name}"), value.clone());
        }
    }

    /// Callers allocate `shape` before they ask.
    fn matrix(&mut self, question: &str, shape: (usize, usize), matrix: Result<Array2<f64>>) {
        if let Some(matrix) = tolerated(matrix) {
            assert_eq!(matrix.dim(), shape, "{question}");
            self.0.insert(question.to_owned(), Value::Numbers(matrix.into_iter().collect()));
        }
    }

    fn points(&mut self, question: &str, bags: Result<Bags>) {
        if let Some(bags) = tolerated(bags) {
            self.matrix(question, (bags.point_count(), bags.dim()), bags.to_points());
        }
    }
}

impl Saved {
    /// Loads `bytes` as whichever kind they are.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        type Loader = fn(&[u8]) -> Result<Saved>;
        let loaders: [Loader; 6] = [
            |bytes| Model::from_bytes(bytes).map(|model| Self::Model(model.into())),
            |bytes| Bags::from_bytes(bytes).map(Self::Bags),
            |bytes| Encoder::from_bytes(bytes).map(Self::Encoder),
            |bytes| Comparison::from_bytes(bytes).map(Self::Comparison),
            |bytes| Landmarks::from_bytes(bytes).map(Self::Landmarks),
            |bytes| Populations::from_bytes(bytes).map(|found| Self::Populations(found.into())),
        ];
        let of_another_kind = |result: &Result<Self>| {
            result.as_ref().is_err_and(|error| error.to_string().contains("is of kind"))
        };
        let mut results = loaders.iter().map(|load| load(bytes));
        results.find(|result| !of_another_kind(result)).unwrap_or_else(|| loaders[0](bytes))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Bags(bags) => bags.to_bytes(),
            Self::Comparison(comparison) => comparison.to_bytes(),
            Self::Encoder(encoder) => encoder.to_bytes(),
            Self::Landmarks(landmarks) => landmarks.to_bytes(),
            Self::Model(model) => model.to_bytes(),
            Self::Populations(found) => found.to_bytes(),
        }
    }

    pub fn describe(&self) -> Report {
        match self {
            Self::Bags(bags) => bags.describe(),
            Self::Comparison(comparison) => comparison.describe(),
            Self::Encoder(encoder) => encoder.describe(),
            Self::Landmarks(landmarks) => landmarks.describe(),
            Self::Model(model) => model.describe(),
            Self::Populations(found) => found.describe(),
        }
    }

    /// All that follows from the object and the inputs alone, with nothing fitted or drawn.
    pub fn answers(&self, context: &Context, inputs: &[(String, Bags)]) -> Answers {
        let (mut answers, exact) = (Answers::default(), options!(precision = "double"));
        answers.report("describe", Ok(self.describe()));
        match self {
            Self::Bags(bags) => {
                let (kernel, square) = (Kernel::gaussian(1.0).unwrap(), (bags.len(), bags.len()));
                let debiased = options!(precision = "double", squared = true, debiased = true);
                let distances = context.distances(&kernel, bags, None, &debiased);
                answers.matrix("distances", square, distances.map(|done| done.value));
                let distances = context.distances(&Kernel::linear(), bags, None, &debiased);
                answers.matrix("linear distances", square, distances.map(|done| done.value));
                answers.matrix("entries", (bags.point_count(), 2), bags.to_entries());
                answers.points("points", Ok(bags.clone()));
                bags.panel_names()
                    .for_each(|name| answers.points(&format!("panel {name}"), bags.panel(name)));
            }
            Self::Encoder(encoder) => answers.points("items", encoder.items()),
            Self::Model(model) => {
                for (kind, held_out) in [("response", false), ("score", true), ("interval", true)] {
                    let options = options!(type = kind, held_out = held_out);
                    let Some(width) = tolerated(model.prediction_width(&options)) else { continue };
                    let shape = (model.describe().numbers("bags").unwrap()[0] as usize, width);
                    answers.matrix(&format!("training {kind}"), shape, model.training_predictions(&options));
                }
            }
            Self::Comparison(_) | Self::Landmarks(_) | Self::Populations(_) => {}
        }
        for (name, bags) in inputs {
            match self {
                Self::Bags(_) => {}
                Self::Comparison(comparison) => {
                    let distances = context.compare(comparison, bags, None, &exact);
                    answers.matrix(&format!("compare {name}"), (bags.len(), bags.len()), distances);
                }
                Self::Encoder(encoder) => {
                    answers.points(&format!("encode {name}"), context.encode(encoder, bags, &Options::new()));
                }
                Self::Landmarks(landmarks) => {
                    let rows = context.embed(landmarks, bags, &exact).map(|done| done.value);
                    answers.matrix(&format!("embed {name}"), (bags.len(), landmarks.width()), rows);
                }
                Self::Model(model) => predictions(context, model, (name, bags), &mut answers),
                Self::Populations(found) => {
                    let assigned = context.assign_populations(found, bags, &Options::new());
                    answers.matrix(&format!("assign {name}"), (bags.point_count(), 1), assigned);
                    let shares = context.population_shares(found, bags, &Options::new());
                    answers.matrix(&format!("shares {name}"), (bags.len(), found.count()), shares);
                }
            }
        }
        answers
    }
}

fn predictions(context: &Context, model: &Model, (name, bags): (&str, &Bags), answers: &mut Answers) {
    for kind in ["response", "prob", "interval", "novelty", "survival"] {
        let options = options!(precision = "double", type = kind);
        let Some(width) = tolerated(model.prediction_width(&options)) else { continue };
        let predicted = context.predict(model, bags, &options);
        if let (Ok(predicted), Some(classes), "response") = (&predicted, model.classes(), kind) {
            assert!(predicted.iter().all(|&class| class < classes.len() as f64));
        }
        answers.matrix(&format!("{kind} {name}"), (bags.len(), width), predicted);
    }
    let scores = context.explain(model, bags, &options!(precision = "double"));
    answers.matrix(&format!("explain {name}"), (bags.point_count(), model.score_width()), scores);
}
