//! Cross-validation. All that uses labels is fitted inside each fold, and by default so is all else.

mod metrics;
mod rounds;
mod splits;

use ndarray::Array2;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rounds::Validation;

use super::confusion::add_confusion;
use super::fit::check;
use super::labels::Labels;
use super::problem::Problem;
use super::search::Learner;
use super::significance::p_value;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Call, Dimension, Options, Report, Result, Settings, memory};

/// One round: the sorted bags that each fold tests. Bags in none of them are only trained on.
type Round = Vec<Vec<usize>>;

pub(crate) fn cross_validate(
    engine: Engine,
    bags: &Bags,
    labels: &Labels,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<Report> {
    let job = engine.job;
    let precomputed = settings.choice("method") == "precomputed";
    let (problem, learner) = check(job, bags, labels, encoder, settings)?;
    let mut random = ChaCha8Rng::seed_from_u64(settings.number("seed") as u64);
    let rounds = splits::rounds(job, bags, labels, &problem, settings, &mut random)?;
    let blocks = splits::exchangeable(&rounds[0], &problem);
    // Each shuffle holds its labels, weights, groups, coefficients and predictions: a few dozen numbers for each bag.
    let per_shuffle = (32 + 4 * problem.target.matrix().ncols()) * bags.len();
    memory::probe::<f64>(settings.count("permutations"), per_shuffle, "the permutations")?;
    let mut problems = vec![problem.clone()];
    problems.extend((0..settings.count("permutations")).map(|_| problem.shuffled(&blocks, &mut random)));

    let share = precomputed || settings.flag("share");
    let mut validation = Validation::new(engine, bags, encoder, learner, settings);
    if share {
        job.part(0.0, 0.8, || validation.share())?;
    }
    let [predictions, shuffled] =
        job.part(if share { 0.8 } else { 0.0 }, 0.99, || validation.run(&rounds, &problems))?;

    let (mut report, level) = (Report::default(), settings.number("level"));
    problem.target.describe(&mut report);
    report.add_names("names", bags.names());
    report.add_count("bags", bags.len());
    report.add_count("rounds", rounds.len());
    report.add_numbers("level", [level]);
    metrics::describe(&mut report, metrics::NAMES, &problem, &predictions, level);
    if !precomputed {
        job.set_stage("baseline");
        let baseline = job.part(0.99, 1.0, || baseline(engine, bags, encoder, &rounds, &problem))?;
        metrics::describe(&mut report, metrics::BASELINE_NAMES, &problem, &baseline, level);
    }
    if problems.len() > 1 {
        let all = std::iter::once(&predictions[0]).chain(&shuffled);
        let merits: Vec<f64> = problems
            .iter()
            .zip(all)
            .map(|(problem, predictions)| metrics::merit(problem, predictions))
            .collect();
        report.add_numbers("p_value", [p_value(&merits)]);
        report.add_count("permutations", shuffled.len());
    }
    let (round, bag) =
        (Dimension::new("round", rounds.len(), None), Dimension::new("bag", bags.len(), bags.names()));
    let column = match problem.target.classes() {
        Some((classes, observed)) => {
            add_confusion(&mut report, classes, observed, &predictions)?;
            Dimension::labelled("class", classes)
        }
        None => report.shape("rmse")[0].clone(),
    };
    let folds = rounds.iter().flat_map(|round| splits::fold_numbers(job, round, bags.len()));
    report.add_array("fold", &[round.clone(), bag.clone()], folds);
    report.add_array("predictions", &[round, bag, column], predictions.into_iter().flatten());
    Ok(report)
}

/// The predictions of the default model when each bag is reduced to its mean; for count bags, of a linear
/// model on the items' frequencies.
fn baseline(
    engine: Engine,
    bags: &Bags,
    encoder: Option<&Encoder>,
    rounds: &[Round],
    problem: &Problem,
) -> Result<Vec<Array2<f64>>> {
    let (means, options) = match bags.without_item_space() {
        Some(frequencies) => (frequencies, Options::new().with("outer", "linear")?),
        None => {
            let means = encoder
                .map_or_else(|| Ok(bags.clone()), |encoder| encoder.inputs_of(bags))?
                .means(engine.job)?;
            // A bandwidth from the number of standardised features exists even when all the means are the same.
            let bandwidth = (means.dim() as f64).sqrt();
            (means, Options::new().with("transform", "standardise")?.with("bandwidth", bandwidth)?)
        }
    };
    let settings = options.settings(Call::FitModel)?;
    let learner = Learner::choose(&problem.target, bags.len(), settings)?;
    let mut validation = Validation::new(engine, &means, None, learner, settings);
    validation.run(rounds, std::slice::from_ref(problem)).map(|[by_round, _]| by_round)
}
