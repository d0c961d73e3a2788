//! Stopping and resuming, the diagnostics along training, and the paper's preset.

use std::ops::ControlFlow;

use distkern::{Encoder, ErrorKind, ItemSpace, Kernel, Options, Persist};

use crate::common::{Random, assert_refused, context};
use crate::options;
use crate::support::{between_rows, counts, dense, gram};

/// Cancels at the first report after training has begun.
fn stopping(options: Options) -> Options {
    options.on_progress(|progress| {
        if progress.fraction > 0.0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

#[test]
fn a_stopped_run_is_saved_and_resumed_to_the_same_bits() {
    let (context, mut random) = (context(), Random::new(1));
    let counted = dense(&context, &counts(&mut random, 20, 50, 0.3), ItemSpace::Identity);
    let points = random.cloud(&[30; 8], 3).bags(&context);
    for (bags, options) in [
        (&counted, options!(batch_bags = 8)),
        (&counted, options!(batch_points = 5, kernel = "matern32 + linear")),
        (
            &points,
            options!(
                batch_points = 10,
                hidden = Vec::<f64>::new(),
                precision = "double",
                objective = "variance"
            ),
        ),
    ] {
        let endless = stopping(options.clone().with("steps", 1e7).unwrap());
        assert_refused(context.fit_encoder(bags, &endless), ErrorKind::Cancelled, &[]);
        let stopped = context.fit_encoder(bags, &endless.with("when_stopped", "keep").unwrap()).unwrap();
        let total = stopped.describe().numbers("steps").unwrap()[0] + 25.0;

        let loaded = Encoder::from_bytes(&stopped.to_bytes().unwrap()).unwrap();
        let resumed = context.resume_encoder(&loaded, bags, &options!(steps = total)).unwrap();
        let unbroken = context.fit_encoder(bags, &options.with("steps", total).unwrap()).unwrap();
        assert!(resumed.to_bytes().unwrap() == unbroken.to_bytes().unwrap());
        assert_refused(
            context.resume_encoder(&resumed, bags, &options!(steps = 3)),
            ErrorKind::Option,
            &["total"],
        );
    }
}

#[test]
fn diagnostics_along_training_are_those_of_the_batch() {
    let (context, mut random) = (context(), Random::new(2));
    let bags = random.cloud(&[20; 6], 3).bags(&context);
    let early = context.fit_encoder(&bags, &options!(steps = 8, diagnostics_every = 4, logdet = 0)).unwrap();
    let report = context.resume_encoder(&early, &bags, &options!(steps = 9)).unwrap().describe();
    let numbers = |name| report.numbers(name).unwrap();
    assert_eq!(numbers("diagnostic_steps"), [0.0, 4.0, 8.0]);

    let gram = gram(&context, early.kernel(), &context.encode(&early, &bags, &options!()).unwrap(), None);
    let (own, mixed) = (gram.diag().mean().unwrap(), gram.mean().unwrap());
    let spectrum = &numbers("spectrum")[12..];
    for (found, expected) in [
        (numbers("mean_squared_norm")[2], own),
        (numbers("mixture_squared_norm")[2], mixed),
        (numbers("variance")[2], own - mixed),
        (numbers("entropy")[8], -spectrum.iter().map(|value| value * value).sum::<f64>().ln()),
        (numbers("von_neumann_entropy")[2], -spectrum.iter().map(|value| value * value.ln()).sum::<f64>()),
    ] {
        assert!((found - expected).abs() < 1e-5, "{found} for {expected}");
    }
    assert!(numbers("entropy")[8] > numbers("entropy")[0]);
}

#[test]
fn the_paper_preset_takes_bandwidths_from_uniform_points() {
    let (context, mut random) = (context(), Random::new(3));
    let bags = random.cloud(&[50; 16], 2).bags(&context);
    for outputs in [2, 3, 10] {
        let options = options!(preset = "paper", steps = 0, outputs = outputs as f64, batch_points = 25);
        let report = context.fit_encoder(&bags, &options).unwrap().describe();
        assert_eq!(report.numbers("learning_rate").unwrap(), [0.0005]);
        for (name, count, repeats) in [("kernel", 16 * 25, 5), ("outer", 16, 200)] {
            let mut total = 0.0;
            for _ in 0..repeats {
                let mut points = random.matrix(count, outputs);
                points.rows_mut().into_iter().for_each(|mut row| row /= row.dot(&row).sqrt());
                let distances =
                    between_rows(&points, |squared, _| if squared > 0.0 { squared.sqrt() } else { 2.0 });
                total +=
                    distances.rows().into_iter().map(|row| row.fold(2.0, |a: f64, &b| a.min(b))).sum::<f64>();
            }
            let sigma = report.texts(name).unwrap()[0].parse::<Kernel>().unwrap().bandwidth().unwrap();
            let ratio = sigma * sigma / (10.0 * total / (count * repeats) as f64);
            assert!((ratio - 1.0).abs() < 0.06, "{name}, {outputs} outputs: {ratio}");
        }
    }
    let both = options!(kernel = "gaussian(2)", bandwidth = 1);
    assert_refused(context.fit_encoder(&bags, &both), ErrorKind::Option, &["leave out \"bandwidth\""]);
}
