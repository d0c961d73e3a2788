//! The experiments that need no data.

use std::f64::consts::{E, PI, TAU};

use distkern::ndarray::{Array2, array, s};
use distkern::{Kernel, Labels, Report};

use crate::common::Random;
use crate::picture::Scale::{Linear, Logarithmic};
use crate::picture::{Chart, charts};
use crate::{Result, Run, mean, options, print_heading};

/// Six Gaussians, one on each half-axis, projected on the sphere and made ever wider.
pub fn six_distributions(run: &Run) -> Result<()> {
    const OUTER_BANDWIDTH: f64 = 0.5;
    let inner = Kernel::gaussian(0.5)?;
    let outer = Kernel::gaussian(OUTER_BANDWIDTH)?;
    let noise = Random::new(0).cloud(&[500; 6], 3);
    let deviations: Vec<f64> = (0..=30).map(|step| 10_f64.powf(f64::from(step) / 10.0 - 2.0)).collect();
    let diagnose = |deviation: &f64| {
        let centre = |bag: usize, axis| if bag / 2 == axis { [1.0, -1.0][bag % 2] } else { 0.0 };
        let mut cloud = noise.clone().map(|bag, _, axis, value| centre(bag, axis) + deviation * value);
        for mut point in cloud.points.rows_mut() {
            point /= point.dot(&point).sqrt();
        }
        run.context.diagnostics(&inner, &outer, &cloud.bags(&run.context), &options!())
    };
    let reports = deviations.iter().map(diagnose).collect::<distkern::Result<Vec<Report>>>()?;
    let curve = |name: &str, index: usize| -> Vec<f64> {
        reports.iter().filter_map(|report| Some(report.numbers(name)?[index])).collect()
    };
    let chart = |title, curves| Chart {
        title,
        x_label: "deviation of each Gaussian",
        scales: [Logarithmic, Linear],
        x: &deviations,
        curves,
    };
    let bound =
        curve("variance", 0).iter().map(|variance| 2.0 * variance / OUTER_BANDWIDTH.powi(2)).collect();
    let norms = vec![
        ("mean of the bags'", curve("mean_squared_norm", 0)),
        ("their mixture's", curve("mixture_squared_norm", 0)),
    ];
    let picture = charts(&[
        chart(
            "Entropy and variance",
            vec![("Rényi-2 entropy", curve("entropy", 0)), ("its bound, 2V/σ²", bound)],
        ),
        chart("Squared norms", norms),
        chart("The six eigenvalues of K/tr K", (0..6).map(|index| ("", curve("spectrum", index))).collect()),
    ]);
    run.save("six-distributions.svg", &picture)
}

/// Predicts the entropy of a rotated Gaussian's first coordinate from a sample.
pub fn entropy_task(run: &Run) -> Result<()> {
    const REPEATS: u64 = 25;
    const POINTS: usize = 500;
    let methods = [("the default model", options!()), ("density smoothing", options!(method = "density"))];
    let (context, mut errors) = (&run.context, [Vec::new(), Vec::new()]);
    for seed in 0..REPEATS {
        let mut random = Random::new(seed);
        let mixing = Array2::from_shape_simple_fn((2, 2), || random.uniform());
        let (mut cloud, mut entropies) = (random.cloud(&[POINTS; 100], 2), Vec::new());
        for bag in 0..cloud.len() {
            let (sine, cosine) = (PI * random.uniform()).sin_cos();
            let root = array![[cosine, -sine], [sine, cosine]].dot(&mixing);
            let rows = s![cloud.rows(bag), ..];
            let mixed = cloud.points.slice(rows).dot(&root.t());
            cloud.points.slice_mut(rows).assign(&mixed);
            entropies.push(0.5 * (TAU * E * root.row(0).dot(&root.row(0))).ln());
        }
        let bags = cloud.bags(context);
        let half = |first: usize| context.subset(&bags, &(first..first + 50).collect::<Vec<usize>>());
        for ((_, options), errors) in methods.iter().zip(&mut errors) {
            let model = context.fit_model(&half(0)?, &Labels::numbers(&entropies[..50]), None, options)?;
            let predicted = context.predict(&model, &half(50)?, &options!())?;
            errors.push(
                mean(predicted.iter().zip(&entropies[50..]).map(|(found, exact)| (found - exact).powi(2)))
                    .sqrt(),
            );
        }
    }
    let wins = errors[0].iter().zip(&errors[1]).filter(|(own, other)| own < other).count();
    print_heading(&["method", "median RMSE", "lower quartile", "upper quartile"]);
    for ((name, _), mut errors) in methods.into_iter().zip(errors) {
        errors.sort_by(f64::total_cmp);
        let [median, lower, upper] = [2, 1, 3].map(|quarters| errors[(errors.len() - 1) * quarters / 4]);
        println!("| {name} | {median:.3} | {lower:.3} | {upper:.3} |");
    }
    println!("\nThe default model has the lower error in {wins} of {REPEATS} repeats.");
    Ok(())
}
