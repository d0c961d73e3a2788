//! Options and kernels from any text: how to make such text, and how to try it.
//!
//! A script's first line names a call and its data. Each later line is `name: value; value; …`.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use distkern::{
    Bags, Context, Counts, Encoder, ErrorKind, ItemSpace, Kernel, Labels, Landmarks, Model, Options, Persist,
    Populations, Result, Value, options_manual,
};

use crate::capped::with_memory_cap;
use crate::common::{Random, context_with_threads};
use crate::options;
use crate::saved::Saved;

/// Ordinary numbers, and those at the edges of types and of the options' ranges.
#[rustfmt::skip]
pub const NUMBERS: [f64; 30] = [
    0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, 7.0, 32.0, 1e-3, 1e3, 1024.0, 1e6, 1e7, 1e-9, 1e-30, 1e30, 3e38, -3e38,
    1e-99, 1e99, 1e-100, 1e100, 1e-300, 1e300, 5e-324, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN,
];

pub fn pick<'a, T>(random: &mut Random, among: &'a [T]) -> &'a T {
    &among[random.whole(0..among.len())]
}

/// A sum of kernels that is mostly well formed.
pub fn kernel_text(random: &mut Random) -> String {
    #[rustfmt::skip]
    const FORMS: [&str; 20] = [
        "gaussian", "gaussian(#)", "gaussian(# #)", "gaussian(# # #)", "laplacian(#)", "laplacian", "cauchy(#)",
        "student(#, #)", "student(power=#)", "inverse_multiquadric(#)", "matern32(bandwidth=#)", "matern52(# #)",
        "energy", "linear", "polynomial", "polynomial(#, #)", "exponential(#)", "binomial(#, #)", "(#", "linear(#)",
    ];
    let terms: Vec<String> = (0..*pick(random, &[1, 1, 1, 2, 3]))
        .map(|_| format!("{}{}", pick(random, &["", "", "#*"]), pick(random, &FORMS)))
        .collect();
    let mut text = terms.join(" + ");
    while text.contains('#') {
        let among = *pick(random, &[&NUMBERS[..], &[0.3, 1.0, 2.0]]);
        text = text.replacen('#', &format!("{:?}", pick(random, among)), 1);
    }
    text
}

/// An option's row in the manual.
pub struct Row {
    pub call: String,
    pub name: String,
    pub values: String,
}

impl Row {
    /// The ends of its range, if it takes numbers.
    pub fn range(&self) -> Option<(f64, f64)> {
        let (low, high) = self.values.split_once(" from ")?.1.split_once(" to ")?;
        Some((low.parse().ok()?, high.parse().ok()?))
    }

    fn some_value(&self, random: &mut Random) -> String {
        if let Some(choices) = self.values.strip_prefix("one of ") {
            return pick(random, &choices.split(", ").collect::<Vec<_>>()).to_string();
        } else if self.values.contains("kernel") {
            return kernel_text(random);
        } else if self.values.contains("names") {
            return pick(random, &["a", "b", "größe", ""]).to_string();
        }
        let (low, high) = self.range().unwrap_or((0.0, 1.0));
        let (small, any) = ((random.whole(0..6) as f64).clamp(low, high), *pick(random, &NUMBERS));
        format!("{:?}", pick(random, &[low, high, small, small, small, any.clamp(low, high), any]))
    }
}

/// Every option of every call, those that it inherits included.
pub fn rows() -> Vec<Row> {
    let (mut rows, mut call) = (Vec::<Row>::new(), "");
    let manual = options_manual();
    for line in manual.lines() {
        let row =
            |name: &str, values: &str| Row { call: call.into(), name: name.into(), values: values.into() };
        if let Some(title) = line.strip_prefix("## ") {
            call = title;
        } else if let Some((_, parent)) = line.strip_suffix(").").and_then(|line| line.split_once("](#")) {
            let inherited = rows.iter().filter(|earlier| earlier.call == parent);
            rows.extend(inherited.map(|earlier| row(&earlier.name, &earlier.values)).collect::<Vec<Row>>());
        } else if let Some((name, rest)) = line.strip_prefix("| `").and_then(|line| line.split_once("` | ")) {
            rows.push(row(name, rest.split(" | ").next().unwrap()));
        }
    }
    rows
}

struct Data {
    bags: Bags,
    labels: Labels,
    encoder: Encoder,
    model: Model,
}

pub struct Stage {
    context: Context,
    rows: Vec<Row>,
    data: Vec<Data>,
    landmarks: Landmarks,
}

impl Stage {
    pub fn new() -> Self {
        let (context, mut random, defaults) = (context_with_threads(1), Random::new(1), Options::new());
        let points = random.cloud(&[3, 1, 4, 5, 2, 3, 4, 3], 2).bags(&context);
        let (table, places) = (random.matrix(8, 4).mapv(|value| value.abs().ceil()), random.matrix(4, 2));
        let counts = |space| context.count_bags(Counts::Dense((&table).into()), space, &defaults).unwrap();
        let classes = Labels::texts((0..8).map(|bag| ["a", "b"][bag % 2]));
        let outputs = Labels::matrix(random.matrix(8, 2).view());
        let data = [
            (points.clone(), &classes),
            (points.clone(), &outputs),
            (counts(ItemSpace::Identity), &classes),
            (counts(ItemSpace::Coordinates((&places).into())), &outputs),
        ];
        let data = data.map(|(bags, labels)| Data {
            encoder: context.fit_encoder(&bags, &options!(steps = 1, outputs = 2)).unwrap(),
            model: context.fit_model(&bags, labels, None, &defaults).unwrap(),
            labels: labels.clone(),
            bags,
        });
        let landmarks = context.fit_landmarks(&Kernel::gaussian(1.0).unwrap(), &points, &defaults).unwrap();
        Self { rows: rows(), data: data.into(), landmarks, context }
    }

    /// `script` with one more setting, or a new script if it names no call.
    pub fn extend(&self, script: &str, random: &mut Random) -> String {
        let call = script.split(' ').next().unwrap();
        let rows: Vec<&Row> = self.rows.iter().filter(|row| row.call == call).collect();
        if rows.is_empty() {
            let (call, data) = (&pick(random, &self.rows).call, random.whole(0..8));
            return format!("{call} {data} {}", kernel_text(random));
        }
        let row = pick(random, &rows);
        let is_list = row.values.contains("numbers") || row.values.ends_with("names") || row.name == "outer";
        let count = if is_list { *pick(random, &[0, 1, 1, 2, 2, 3, 4]) } else { 1 };
        let values: Vec<String> = (0..count).map(|_| row.some_value(random)).collect();
        format!("{script}\n{}: {}", row.name, values.join("; "))
    }

    /// Sets the options and makes the call, which is soon cancelled. Returns whether it succeeded first.
    pub fn try_script(&self, script: &str, patience: Duration) -> bool {
        let mut lines = script.lines();
        let mut heading = lines.next().unwrap_or_default().splitn(3, ' ');
        let (call, choice) = (heading.next().unwrap(), heading.next().and_then(|text| text.parse().ok()));
        let kernel = heading.next().and_then(read_kernel).unwrap_or_else(|| Kernel::gaussian(1.0).unwrap());
        let mut options = Options::new();
        for (name, values) in lines.filter_map(|line| line.split_once(':')) {
            let texts = values.split_terminator(';').map(str::trim).filter(|_| !values.trim().is_empty());
            let texts: Vec<String> = texts.map(str::to_owned).collect();
            let numbers: Result<Vec<f64>, _> = texts.iter().map(|text| text.parse()).collect();
            if let Err(error) = options.set(name, numbers.map_or(Value::Texts(texts), Value::Numbers)) {
                assert!(error.kind() == ErrorKind::Option && error.to_string().contains(name), "{error}");
            }
        }
        let began = Instant::now();
        let options = options.on_progress(move |progress| {
            assert!((0.0..=1.0).contains(&progress.fraction));
            if began.elapsed() < patience { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let outcome = with_memory_cap(32, || self.call(call, choice.unwrap_or(0), &kernel, &options));
        outcome.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).is_ok()
    }

    /// `choice` picks the data, and whether an encoder comes too.
    pub fn call(&self, call: &str, choice: usize, kernel: &Kernel, options: &Options) -> Result<()> {
        let (context, Data { bags, labels, encoder, model }) = (&self.context, &self.data[choice % 4]);
        let (given, outer) = ((choice > 5).then_some(encoder), &Kernel::gaussian(1.0)?);
        let table = distkern::ndarray::array![[1.0, 2.0], [3.0, 2.0]];
        let methods = ["sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density", "hausdorff"];
        let made = match call {
            "context" => return Context::new(options).map(drop),
            "bags" => {
                Saved::Bags(context.bags(&table, distkern::Grouping::Offsets(&[0, 1, 2]), None, options)?)
            }
            "count_bags" => Saved::Bags(context.count_bags(
                Counts::Dense((&table).into()),
                ItemSpace::Identity,
                options,
            )?),
            "fit_kernel" => return context.fit_kernel(bags, options).map(drop),
            "gram" => return context.gram(kernel, bags, None, options).map(drop),
            "distances" => return context.distances(kernel, bags, Some(bags), options).map(drop),
            "grams" => return context.grams(&[kernel.clone(), outer.clone()], bags, None, options).map(drop),
            "gram_backward" => {
                let upstream = Random::new(1).matrix(bags.len(), bags.len());
                return context.gram_backward(kernel, bags, None, upstream.view(), options).map(drop);
            }
            "self_terms" => return context.self_terms(kernel, bags, options).map(drop),
            "diagnostics" => return context.diagnostics(kernel, kernel, bags, options).map(drop),
            "entropy_loss" if choice < 4 => {
                return context.entropy_loss(kernel, outer, bags, true, options).map(drop);
            }
            "entropy_loss" => return context.entropy_loss(outer, kernel, bags, true, options).map(drop),
            "fit_comparison" => {
                Saved::Comparison(context.fit_comparison(bags, methods[choice % 5], options)?)
            }
            "compare" => {
                let comparison = context.fit_comparison(bags, methods[choice % 5], &Options::new())?;
                return context.compare(&comparison, bags, None, options).map(drop);
            }
            "fit_landmarks" => Saved::Landmarks(context.fit_landmarks(kernel, bags, options)?),
            "embed" => return context.embed(&self.landmarks, bags, options).map(drop),
            "fit_encoder" => Saved::Encoder(context.fit_encoder(bags, options)?),
            "resume_encoder" => Saved::Encoder(context.resume_encoder(encoder, bags, options)?),
            "representation" | "fit_model" => {
                Saved::Model(context.fit_model(bags, labels, given, options)?.into())
            }
            "cross_validate" => return context.cross_validate(bags, labels, given, options).map(drop),
            "predict" => return context.predict(model, bags, options).map(drop),
            "fitted" => return model.training_predictions(options).map(drop),
            "explain" => return context.explain(model, bags, options).map(drop),
            "feature_importance" => return context.feature_importance(model, bags, options).map(drop),
            "find_populations" => {
                let bytes = context.find_populations(bags, labels, None, options)?.to_bytes()?;
                let loaded = Populations::from_bytes(&bytes).unwrap();
                loaded.describe();
                return context.assign_populations(&loaded, bags, &Options::new()).map(drop);
            }
            "outliers" => return context.outliers(bags, options).map(drop),
            "map_bags" => return context.map_bags(bags, given, options).map(drop),
            "test_bags" => {
                return context.test_bags(&context.subset(bags, &[2, 3])?, given, options).map(drop);
            }
            _ => return context.test_groups(bags, labels, given, options).map(drop),
        };
        // Whatever a call makes can be saved, loaded and used.
        let bytes = made.to_bytes()?;
        match Saved::load(&bytes) {
            Ok(loaded) if bytes.len() < 1 << 16 => {
                drop(loaded.answers(context, &[(String::new(), bags.clone())]))
            }
            loaded => assert!(
                loaded.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Memory),
                "{}",
                loaded.err().unwrap()
            ),
        }
        Ok(())
    }
}

/// Whatever is read is written in a form that reads back the same.
fn read_kernel(text: &str) -> Option<Kernel> {
    let kernel: Kernel = text.parse().ok()?;
    let written = kernel.to_string();
    assert_eq!(written.parse::<Kernel>().map(|again| again.to_string()).ok(), Some(written));
    kernel.describe();
    Some(kernel)
}
