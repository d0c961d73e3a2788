//! Posts as bags of words, and digits as bags of pixels.

use std::collections::BTreeMap;
use std::path::Path;

use distkern::ndarray::{Array2, Axis};
use distkern::{Bags, Counts, Encoder, Ids, ItemSpace, Labels, Options, Report};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::picture::Scale::{Linear, Logarithmic};
use crate::picture::{Chart, charts, grid};
use crate::{Result, Run, mean, options, print_heading, spectral};

const PIXELS: usize = 28 * 28;

/// A row of `labels.csv`.
#[derive(Deserialize)]
struct Example {
    bag: String,
    label: String,
    split: String,
    /// The small training set that it is in, or 0.
    #[serde(default)]
    few: usize,
}

#[derive(Deserialize)]
struct Count {
    bag: String,
    item: f64,
    count: f64,
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let rows = csv::Reader::from_path(path).and_then(|mut reader| reader.deserialize().collect());
    Ok(rows.map_err(|cause| format!("{}: {cause}", path.display()))?)
}

/// Some bags, with their labels.
struct Set<'a> {
    bags: Bags,
    labels: Vec<&'a str>,
}

impl<'a> Set<'a> {
    /// `bags` are in the order of `examples`.
    fn new(
        run: &Run,
        bags: &Bags,
        examples: &'a [Example],
        wanted: impl Fn(&Example) -> bool,
    ) -> Result<Self> {
        let chosen: Vec<usize> = (0..examples.len()).filter(|&bag| wanted(&examples[bag])).collect();
        let labels = chosen.iter().map(|&bag| examples[bag].label.as_str()).collect();
        Ok(Self { bags: run.context.subset(bags, &chosen)?, labels })
    }

    /// The accuracy on `test` of a model that is fitted to this set.
    fn accuracy(&self, run: &Run, encoder: Option<&Encoder>, test: &Self, options: &Options) -> Result<f64> {
        let mut labels = Labels::texts(self.labels.iter().copied());
        if let Some(names) = self.bags.names() {
            labels = labels.with_ids(names)?;
        }
        let model = run.context.fit_model(&self.bags, &labels, encoder, options)?;
        Ok(mean(run.hits(&model, &test.bags, &test.labels)?.into_iter().map(f64::from)))
    }
}

fn numbers(report: &Report, name: &str) -> Vec<f64> {
    report.numbers(name).unwrap_or_default().to_vec()
}

/// The rows of a table of results. The second and third are without and with the regulariser.
fn encoders(run: &Run, bags: &Bags) -> Result<[(&'static str, Encoder); 5]> {
    let fit = |options: Options| run.context.fit_encoder(bags, &options);
    let default = fit(options!())?;
    let more = options!(steps = 5.0 * numbers(&default.describe(), "steps")[0]);
    let longer = run.context.resume_encoder(&default, bags, &more)?;
    Ok([
        ("untrained table", fit(options!(steps = 0))?),
        ("MDKE", fit(options!(logdet = 0))?),
        ("MDKE-R, the default", default),
        ("MDKE-R, five times as long", longer),
        ("MDKE-R, `paper` preset", fit(options!(preset = "paper"))?),
    ])
}

/// No encoder, and then each one.
fn with_none<'a>(encoders: &'a [(&str, Encoder)]) -> impl Iterator<Item = (&'a str, Option<&'a Encoder>)> {
    std::iter::once(("none", None)).chain(encoders.iter().map(|(name, encoder)| (*name, Some(encoder))))
}

fn training_curves(encoders: &[(&str, Encoder)]) -> String {
    let reports = [("MDKE", encoders[1].1.describe()), ("MDKE-R", encoders[2].1.describe())];
    let steps = numbers(&reports[0].1, "diagnostic_steps");
    let chart = |title, scale, curve: &dyn Fn(&Report) -> Vec<f64>| Chart {
        title,
        x_label: "step",
        scales: [Linear, scale],
        x: &steps,
        curves: reports.iter().map(|(name, report)| (*name, curve(report))).collect(),
    };
    let entropy = |report: &Report| {
        let by_step = numbers(report, "entropy");
        steps.iter().map(|&step| by_step[step as usize]).collect()
    };
    let smallest = |report: &Report| {
        let spectra = numbers(report, "spectrum");
        // Smaller eigenvalues are reported as 0.
        spectra
            .chunks(spectra.len() / steps.len())
            .map(|values| values[values.len() - 1].max(1e-12))
            .collect()
    };
    charts(&[
        chart("Rényi-2 entropy of the batch", Linear, &entropy),
        chart("Its smallest eigenvalue", Logarithmic, &smallest),
        chart("Its distributional variance", Linear, &|report| numbers(report, "variance")),
    ])
}

pub fn text(run: &Run) -> Result<()> {
    let examples: Vec<Example> = read(&run.data.join("news5/labels.csv"))?;
    let entries: Vec<Count> = read(&run.data.join("news5/counts.csv"))?;
    let ids: Vec<&str> = entries.iter().map(|entry| entry.bag.as_str()).collect();
    let (items, counts): (Vec<f64>, Vec<f64>) = entries.iter().map(|entry| (entry.item, entry.count)).unzip();
    let table = Counts::Ids { bags: Ids::Texts(&ids), items: Ids::Numbers(&items), counts: Some(&counts) };
    let bags = run.context.count_bags(table, ItemSpace::Identity, &options!())?;
    let places: BTreeMap<&String, usize> = bags.names().unwrap_or_default().iter().zip(0..).collect();
    let place =
        |Example { bag, .. }: &Example| places.get(bag).copied().ok_or(format!("post {bag} has no counts"));
    let bags = run
        .context
        .subset(&bags, &examples.iter().map(place).collect::<std::result::Result<Vec<_>, _>>()?)?;

    let train = Set::new(run, &bags, &examples, |example| example.split == "train")?;
    let test = Set::new(run, &bags, &examples, |example| example.split == "test")?;
    let mut few = BTreeMap::new();
    for set in examples.iter().map(|example| example.few).filter(|&set| set > 0) {
        few.insert(set, Set::new(run, &bags, &examples, |example| example.few == set)?);
    }
    let encoders = encoders(run, &train.bags)?;
    print_heading(&["encoder", "5 labels a class", "all labels"]);
    for (name, encoder) in with_none(&encoders) {
        let accuracy = |set: &Set| set.accuracy(run, encoder, &test, &options!());
        let with_few = mean(few.values().map(accuracy).collect::<Result<Vec<f64>>>()?);
        println!("| {name} | {with_few:.3} | {:.3} |", accuracy(&train)?);
    }
    println!();
    run.save("training-text.svg", &training_curves(&encoders))
}

pub fn pixels(run: &Run) -> Result<()> {
    let (context, path) = (&run.context, run.data.join("mnist/images.u8"));
    let examples: Vec<Example> = read(&run.data.join("mnist/labels.csv"))?;
    let bytes = std::fs::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let images = Array2::from_shape_vec((examples.len(), PIXELS), bytes.into_iter().map(f32::from).collect())
        .map_err(|_| {
            format!("{} must hold {PIXELS} bytes for each of {} labels", path.display(), examples.len())
        })?;
    let bags = context.count_bags(Counts::Dense((&images).into()), ItemSpace::Identity, &options!())?;
    let train = Set::new(run, &bags, &examples, |example| example.split == "train")?;
    let test = Set::new(run, &bags, &examples, |example| example.split == "test")?;
    let encoders = encoders(run, &train.bags)?;
    print_heading(&["encoder", "accuracy"]);
    for (name, encoder) in with_none(&encoders) {
        println!("| {name} | {:.3} |", train.accuracy(run, encoder, &test, &options!())?);
    }
    println!();
    run.save("training-pixels.svg", &training_curves(&encoders))?;

    // A pixel that is never lit is not learned, and stays at the origin.
    let (encoder, mut groups) = (&encoders[2].1, [None; PIXELS]);
    let lengths = encoder.items()?.to_points()?.pow2().sum_axis(Axis(1));
    let learned: Vec<usize> = (0..PIXELS).filter(|&pixel| lengths[pixel] > 0.0).collect();
    let kernel =
        context.gram(encoder.kernel(), &context.subset(&encoder.items()?, &learned)?, None, &options!())?;
    for (pixel, cluster) in learned.into_iter().zip(spectral::clusters(&kernel.value, 10)?) {
        groups[pixel] = Some(cluster);
    }
    run.save("pixel-clusters.svg", &grid(&groups))?;
    Ok(())
}
