//! Posts as bags of words, and digits as bags of pixels.

use distkern::ndarray::Axis;
use distkern::{Bags, Encoder, Options, Report};

use crate::dataset::{Dataset, with_warnings};
use crate::picture::Scale::{Linear, Logarithmic};
use crate::picture::{Chart, charts, grid};
use crate::validation::Validation;
use crate::{Result, Run, options, print_heading, spectral};

const PIXELS: usize = 28 * 28;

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

/// The paper compares kernels, so the models blend no other views with them.
fn kernel_alone() -> Result<Options> {
    Ok(with_warnings().with("outer", vec!["linear".to_owned(), "gaussian".to_owned()])?)
}

pub fn text(run: &Run) -> Result<()> {
    let context = &run.context;
    let data = Dataset::read(context, &run.data.join("news5"))?;
    let encoders = encoders(run, &context.subset(&data.bags, &data.training)?)?;
    let validation = Validation { context, data: &data, options: &kernel_alone()? };
    print_heading(&["encoder", "5 labels a class", "all labels"]);
    for (name, encoder) in with_none(&encoders) {
        let with_few = validation.test_each(&data.few, &data.tested, encoder)?.accuracy_or_rmse;
        let with_all = validation.test(&data.training, &data.tested, encoder)?.accuracy_or_rmse;
        println!("| {name} | {with_few:.3} | {with_all:.3} |");
    }
    println!();
    run.save("training-text.svg", &training_curves(&encoders))
}

pub fn pixels(run: &Run) -> Result<()> {
    let context = &run.context;
    let data = Dataset::read(context, &run.data.join("mnist"))?;
    if data.bags.item_count() != Some(PIXELS) {
        return Err(format!("mnist/images.u8 must hold {PIXELS} bytes for each label").into());
    }
    let encoders = encoders(run, &context.subset(&data.bags, &data.training)?)?;
    let validation = Validation { context, data: &data, options: &kernel_alone()? };
    print_heading(&["encoder", "accuracy"]);
    for (name, encoder) in with_none(&encoders) {
        let accuracy = validation.test(&data.training, &data.tested, encoder)?.accuracy_or_rmse;
        println!("| {name} | {accuracy:.3} |");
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
