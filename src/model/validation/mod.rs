//! Cross-validation. All that uses labels is fitted inside each fold, and by default so is all else.

mod metrics;
mod splits;

use ndarray::{Array2, Axis};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::fit::{check, represent};
use super::geometry::{Geometry, Training};
use super::labels::Labels;
use super::problem::Problem;
use super::search::{Learner, Search};
use super::significance::p_value;
use crate::bags::Bags;
use crate::encoder::{self, Encoder};
use crate::engine::Engine;
use crate::learner::calibration::{class_scores, probabilities};
use crate::learner::complement;
use crate::runtime::{Call, Options, Report, Result, Settings, memory};

/// One round: the sorted bags that each fold tests. Bags in none of them are only trained on.
type Round = Vec<Vec<usize>>;

struct Validation<'a> {
    engine: Engine<'a>,
    bags: &'a Bags,
    encoder: Option<&'a Encoder>,
    learner: Learner,
    settings: Settings<'a>,
    /// The geometry of all bags, if the folds share it.
    shared: Option<Training>,
}

pub(crate) fn cross_validate(
    engine: Engine,
    bags: &Bags,
    labels: &Labels,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<Report> {
    let (job, precomputed) = (engine.job, settings.choice("method") == "precomputed");
    let (problem, learner) = check(job, bags, labels, encoder, settings)?;
    let mut random = ChaCha8Rng::seed_from_u64(settings.number("seed") as u64);
    let rounds = splits::rounds(job, bags, labels, &problem, settings, &mut random)?;
    let blocks = splits::exchangeable(&rounds[0], &problem);
    let mut problems = vec![problem.clone()];
    problems.extend((0..settings.count("permutations")).map(|_| problem.shuffled(&blocks, &mut random)));

    let share = precomputed || settings.flag("share");
    let shared = share
        .then(|| job.part(0.0, 0.8, || represent(engine, bags, encoder, learner, settings)))
        .transpose()?;
    let validation =
        Validation { engine, bags, encoder, learner, settings, shared: shared.map(|(_, training)| training) };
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
    report.add_numbers("fold", rounds.iter().flat_map(|round| splits::fold_numbers(job, round, bags.len())));
    report.add_numbers("predictions", predictions.into_iter().flatten());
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
    let validation = Validation { engine, bags: &means, encoder: None, learner, settings, shared: None };
    validation.run(rounds, std::slice::from_ref(problem)).map(|[by_round, _]| by_round)
}

impl Validation<'_> {
    /// The first problem's predictions in each round, and the other problems' in the first round.
    fn run(&self, rounds: &[Round], problems: &[Problem]) -> Result<[Vec<Array2<f64>>; 2]> {
        let (mut by_round, mut others) = (Vec::new(), Vec::new());
        for (index, round) in rounds.iter().enumerate() {
            let problems = if index == 0 { problems } else { &problems[..1] };
            let mut predictions =
                self.engine.job.nth_part(index, rounds.len(), || self.round(round, problems))?;
            others.extend(predictions.drain(1..));
            by_round.extend(predictions);
        }
        Ok([by_round, others])
    }

    /// For each problem, each bag's probabilities or values; NaN for a bag that no fold tests.
    fn round(&self, round: &Round, problems: &[Problem]) -> Result<Vec<Array2<f64>>> {
        let (job, target) = (self.engine.job, &problems[0].target);
        let width = target.classes().map_or_else(|| target.matrix().ncols(), |(names, _)| names.len());
        let blank = |_| Ok(memory::matrix(self.bags.len(), width, "the predictions")? + f64::NAN);
        let mut predictions = problems.iter().map(blank).collect::<Result<Vec<Array2<f64>>>>()?;
        for (index, tested) in round.iter().enumerate() {
            job.nth_part(index, round.len(), || {
                let kept = complement(tested, self.bags.len());
                let (training, geometry) = job.part(0.0, 0.9, || self.split(&kept, tested))?;
                let search =
                    Search { job, settings: self.settings, learner: self.learner, training: &training };
                let problems: Vec<Problem> = problems.iter().map(|problem| problem.select(&kept)).collect();
                for (predictor, predictions) in
                    job.part(0.9, 1.0, || search.run(&problems))?.iter().zip(&mut predictions)
                {
                    let scores = predictor.scores(job, &geometry)?;
                    let found = if target.classes().is_some() {
                        probabilities(&class_scores(scores), predictor.sharpness)
                    } else {
                        scores
                    };
                    tested
                        .iter()
                        .zip(found.axis_iter(Axis(0)))
                        .for_each(|(&bag, row)| predictions.row_mut(bag).assign(&row));
                }
                Ok(())
            })?;
        }
        Ok(predictions)
    }

    fn split(&self, kept: &[usize], tested: &[usize]) -> Result<(Training, Geometry)> {
        if let Some(shared) = &self.shared {
            return shared.split(kept, tested);
        }
        let (engine, job) = (self.engine, self.engine.job);
        let bags = self.bags.subset(job, kept)?;
        let encoder = self
            .encoder
            .map(|encoder| job.part(0.0, 0.5, || encoder::refit(engine, encoder, &bags)))
            .transpose()?;
        let start = if encoder.is_some() { 0.5 } else { 0.0 };
        let (representation, training) =
            job.part(start, 0.8, || represent(engine, &bags, encoder.as_ref(), self.learner, self.settings))?;
        Ok((
            training,
            job.part(0.8, 1.0, || representation.geometry(engine, &self.bags.subset(job, tested)?))?,
        ))
    }
}
