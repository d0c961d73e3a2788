//! Table 1 of Kachaiev and Recanatesi: eleven methods, few training bags and few cells.

use std::collections::BTreeMap;

use distkern::ndarray::{Array2, Axis};
use distkern::{Bags, Encoder, Grouping, Labels, Options};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use crate::dataset::Dataset;
use crate::{Result, Run, mean, options, print_heading};

const CELLS: usize = 200;
const TRAINING_BAGS: usize = 16;
/// The resamples are this many training sets, each with its own encoders and several draws of the cells.
const TRAINING_SETS: usize = 20;
const DRAWS: usize = 5;

const PRESETS: [&str; 2] = ["paper", "default"];

fn fixed_methods() -> [(&'static str, Options); 7] {
    let comparison = |method: &str| options!(method = method, outer = "gaussian");
    [
        ("GMM Fisher vector", options!(method = "fisher", outer = "linear")),
        ("sliced Wasserstein 1", comparison("sliced_wasserstein1")),
        ("sliced Wasserstein 2", comparison("sliced_wasserstein2")),
        ("MMD, linear", options!(outer = "linear", landmarks = 0)),
        ("MMD, Gaussian", options!(outer = "gaussian", landmarks = 0)),
        ("MMD, Cauchy", options!(outer = "cauchy", landmarks = 0)),
        ("MMD, inverse multiquadric", options!(outer = "inverse_multiquadric", landmarks = 0)),
    ]
}

fn encoder_methods() -> [(&'static str, Options); 4] {
    [
        ("distributional variance", options!(objective = "variance")),
        ("MDKE, untrained", options!(steps = 0)),
        ("MDKE", options!(logdet = 0)),
        ("MDKE-R", options!()),
    ]
}

/// For each method, an encoder under each preset.
fn fit_encoders(run: &Run, bags: &Bags) -> Result<Vec<Encoder>> {
    let mut encoders = Vec::new();
    for (_, options) in encoder_methods() {
        for preset in PRESETS {
            encoders.push(run.context.fit_encoder(bags, &options.clone().with("preset", preset)?)?);
        }
    }
    Ok(encoders)
}

/// The same bags, each with at most [`CELLS`] of its points.
fn thinned(run: &Run, bags: &Bags, points: &Array2<f64>, random: &mut ChaCha8Rng) -> Result<Bags> {
    let (mut rows, mut offsets, mut first) = (Vec::new(), vec![0], 0);
    for size in bags.sizes() {
        rows.extend(sample(random, size, size.min(CELLS)).into_iter().map(|row| first + row));
        offsets.push(rows.len());
        first += size;
    }
    Ok(run.context.bags(&points.select(Axis(0), &rows), Grouping::Offsets(&offsets), None, &options!())?)
}

pub fn table(run: &Run) -> Result<()> {
    let (context, mut random) = (&run.context, ChaCha8Rng::seed_from_u64(0));
    let Dataset { bags, label_texts, .. } = Dataset::read(context, &run.data.join("crohn"))?;
    // A subset gives its points bag after bag.
    let points = context.subset(&bags, &(0..bags.len()).collect::<Vec<usize>>())?.to_points()?;
    let mut classes: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    label_texts.iter().enumerate().for_each(|(bag, label)| classes.entry(label).or_default().push(bag));
    let each = TRAINING_BAGS / classes.len();
    if each == 0 || classes.values().any(|members| members.len() <= each) {
        return Err(format!("crohn needs 2 to {TRAINING_BAGS} classes, each of more than {each} bags").into());
    }
    let costs: Vec<f64> = (0..50).map(|step| 10_f64.powf(12.0 * f64::from(step) / 49.0 - 7.0)).collect();
    let (fixed, on_all) = (fixed_methods(), fit_encoders(run, &bags)?);
    let mut scores = vec![Vec::new(); fixed.len() + 2 * on_all.len()];

    for _ in 0..TRAINING_SETS {
        classes.values_mut().for_each(|members| members.shuffle(&mut random));
        let kept: Vec<usize> = classes.values().flat_map(|members| members[..each].to_vec()).collect();
        let tested: Vec<usize> = classes.values().flat_map(|members| members[each..].to_vec()).collect();
        let labels = Labels::texts(kept.iter().map(|&bag| &label_texts[bag]));
        let truth: Vec<&str> = tested.iter().map(|&bag| label_texts[bag].as_str()).collect();
        let on_training = fit_encoders(run, &context.subset(&bags, &kept)?)?;
        let mut methods = Vec::new();
        for (_, options) in &fixed {
            methods.push((None, options.clone().with("transform", "rank")?));
        }
        let encoders = on_all.iter().zip(&on_training).flat_map(|(all, training)| [all, training]);
        methods.extend(encoders.map(|encoder| (Some(encoder), options!(outer = "gaussian", landmarks = 0))));

        for _ in 0..DRAWS {
            let cells = thinned(run, &bags, &points, &mut random)?;
            let train = context.subset(&cells, &kept)?;
            let test = context.subset(&cells, &tested)?;
            for ((encoder, options), scores) in methods.iter().zip(&mut scores) {
                let model = context.fit_model(
                    &train,
                    &labels,
                    *encoder,
                    &options.clone().with("cost", costs.clone())?,
                )?;
                let hits = run.hits(&model, &test, &truth)?;
                let recall = |class: &&str| {
                    mean(
                        hits.iter()
                            .zip(&truth)
                            .filter(|(_, label)| *label == class)
                            .map(|(&hit, _)| hit.into()),
                    )
                };
                scores.push(100.0 * mean(classes.keys().map(recall)));
            }
        }
    }

    let cell = |scores: &Vec<f64>| {
        let centre = mean(scores.iter().copied());
        format!("{centre:.1} ± {:.1}", mean(scores.iter().map(|score| (score - centre).powi(2))).sqrt())
    };
    let cells: Vec<String> = scores.iter().map(cell).collect();
    println!("Balanced accuracy in %: mean ± standard deviation over {} resamples.\n", TRAINING_SETS * DRAWS);
    print_heading(&["fixed kernel", "accuracy"]);
    fixed.iter().zip(&cells).for_each(|((name, _), cell)| println!("| {name} | {cell} |"));
    println!();
    print_heading(&[
        "encoder",
        "`paper`, all bags",
        "`paper`, training bags",
        "defaults, all bags",
        "defaults, training bags",
    ]);
    for ((name, _), cells) in encoder_methods().iter().zip(cells[fixed.len()..].chunks(2 * PRESETS.len())) {
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}
