//! Feature importance: how much of the spread in the scores is lost when one feature is shuffled among all points.

use ndarray::{Array1, Array2, Axis, concatenate};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{panels, perturbation};
use crate::bags::{Bags, Values};
use crate::engine::Engine;
use crate::learner::spaced_sample;
use crate::model::Model;
use crate::outcome::Prediction;
use crate::runtime::linear_algebra::{centre_columns, transposed_product, weighted_means};
use crate::runtime::statistics::order_by;
use crate::runtime::{Job, Report, Result, ensure, memory};

/// The most predictions that are spent on the features, which keeps the time linear in their number.
const MOST_TRIALS: usize = 64;
/// With more features than that, so many of the likeliest are tried alone, and the rest start in so many sets.
const TRIED_ALONE: usize = 32;
const SETS: usize = 8;

pub(crate) struct ImportanceOptions {
    pub(crate) bags: usize,
    pub(crate) points: usize,
    pub(crate) seed: u64,
}

/// Some bags, in a random order, with their scores.
struct Sample<'a> {
    model: &'a Model,
    bags: Bags,
    scores: Array2<f64>,
    /// Each predicted class has the same total.
    weights: Vec<f64>,
}

/// The importance of each feature or item, and of each covariate, on a sample of `bags`.
pub(crate) fn importance(
    engine: Engine,
    model: &Model,
    bags: &Bags,
    options: &ImportanceOptions,
) -> Result<Report> {
    let (job, representation) = (engine.job, &model.representation);
    ensure!(!representation.is_given(), Argument, "a precomputed kernel has no features to weigh");
    ensure!(bags.len() > 1, Data, "importance shuffles features between bags, so it needs at least two");
    if !representation.panels.is_empty() {
        return panels::importance_by_panel(engine, model, bags, options);
    }
    let mut random = ChaCha8Rng::seed_from_u64(options.seed);
    let sample = job.part(0.0, 0.1, || {
        Sample::draw(engine, model, &representation.matched(bags)?, options, &mut random)
    })?;
    let mut report = Report::default();
    if representation.inputs.dim == 0 {
        report.add_numbers("importance", job.part(0.1, 0.9, || sample.of_items(engine))?);
        report.add_names("features", sample.bags.item_names());
    } else {
        report.add_numbers("importance", job.part(0.1, 0.9, || sample.of_features(engine, &mut random))?);
        report.add_names("features", representation.inputs.features.as_deref());
    }
    // The bags are in a random order already, so each takes the covariate of the next.
    let next: Vec<usize> = (1..sample.bags.len()).chain([0]).collect();
    let of_covariate = |name: &String| {
        let covariate = sample.bags.covariates().iter().find(|covariate| covariate.name == *name);
        let moved = covariate.expect("the unchanged bags were scored, so they have it").select(&next);
        job.part(0.9, 1.0, || sample.change(engine, &sample.bags.with_covariate(moved)))
    };
    let names = || representation.codings.iter().map(|coding| &coding.name);
    report.add_numbers("covariate_importance", names().map(of_covariate).collect::<Result<Vec<f64>>>()?);
    report.add_texts("covariates", names());
    Ok(report)
}

impl<'a> Sample<'a> {
    /// Every class that the model predicts is in the sample, however rare.
    fn draw(
        engine: Engine,
        model: &'a Model,
        bags: &Bags,
        options: &ImportanceOptions,
        random: &mut ChaCha8Rng,
    ) -> Result<Self> {
        let (job, is_counted) = (engine.job, bags.tally().is_some());
        let mut order = bags.canonical_order(job)?;
        order.shuffle(random);
        order.truncate(if model.classes().is_some() { order.len() } else { options.bags });
        let mut bags = bags.subset(job, &order)?;
        if !is_counted {
            bags = bags.systematic_sample(job, |_| options.points, options.seed)?;
        }
        let scores = model.scores(engine, &bags)?;
        let predicted = model.response.present(scores.clone(), Prediction::Response);
        let classes: Vec<usize> = predicted
            .column(0)
            .iter()
            .map(|&class| if model.classes().is_some() { class as usize } else { 0 })
            .collect();
        let chosen = spaced_sample(
            &(0..bags.len()).map(|bag| bag as f64).collect::<Vec<f64>>(),
            std::slice::from_ref(&classes),
            options.bags,
        );
        let mut sizes = vec![0.0_f64; model.score_width()];
        chosen.iter().for_each(|&bag| sizes[classes[bag]] += 1.0);
        let weights = chosen.iter().map(|&bag| sizes[classes[bag]].recip()).collect();
        Ok(Self {
            model,
            bags: bags.subset(job, &chosen)?,
            scores: memory::rows_of(&scores, &chosen)?,
            weights,
        })
    }

    /// By how much the standard deviation of the scores falls, counting only what still follows the scores as they were.
    /// A change that is the same for all bags, or is just new noise, takes nothing away.
    fn change(&self, engine: Engine, changed: &Bags) -> Result<f64> {
        let changes = &self.scores - &self.model.scores(engine, changed)?;
        let deviations = &self.scores - &weighted_means(self.scores.view(), &self.weights);
        let mean = |values: Array2<f64>| weighted_means(values.view(), &self.weights).mean().unwrap_or(0.0);
        Ok(mean(changes * &deviations).max(0.0) / mean(deviations.pow2()).sqrt().max(f64::MIN_POSITIVE))
    }

    /// The features, from the one whose mean or spread in a bag best follows the scores.
    fn by_promise(&self, job: &Job) -> Result<Vec<usize>> {
        let (moments, dim) = (self.bags.bag_moments(job)?, self.bags.dim());
        let standardised = |values: &Array2<f64>| {
            let mut values = memory::copy(values)?;
            centre_columns(values.view_mut());
            Ok(&values / &values.std_axis(Axis(0), 0.0).mapv(|deviation| deviation.max(1e-150)))
        };
        let both = standardised(&concatenate![Axis(1), moments.means, moments.deviations])?;
        let strengths = transposed_product(&both, &standardised(&self.scores)?)?.pow2().sum_axis(Axis(1));
        Ok(order_by(
            &(0..dim).map(|feature| -strengths[feature].max(strengths[dim + feature])).collect::<Vec<f64>>(),
        ))
    }

    /// Features that are shuffled as a set share its credit. The set that matters most is halved while trials remain.
    fn of_features(&self, engine: Engine, random: &mut ChaCha8Rng) -> Result<Vec<f64>> {
        let (job, dim, features) = (engine.job, self.bags.dim(), self.by_promise(engine.job)?);
        let points = self.bags.to_points()?;
        let (shuffled, mut trials) =
            (perturbation::shuffled(job, &self.bags, &points, &features, random)?, 0);
        let mut attempt = |set: &'_ [usize]| {
            let mut changed = memory::copy(&points)?;
            set.iter().for_each(|&feature| changed.column_mut(feature).assign(&shuffled.column(feature)));
            let changed = self.bags.with_values(
                Values::F64(changed.into_raw_vec_and_offset().0),
                dim,
                self.bags.feature_names().map(Into::into),
            )?;
            trials += 1;
            Ok((
                job.nth_part(trials - 1, dim.min(MOST_TRIALS), || self.change(engine, &changed))?,
                set.to_vec(),
            ))
        };
        let (alone, rest) = features.split_at(if dim <= MOST_TRIALS { dim } else { TRIED_ALONE });
        let sets = alone.chunks(1).chain(rest.chunks(rest.len().div_ceil(SETS).max(1)));
        let mut found: Vec<(f64, Vec<usize>)> = sets.map(&mut attempt).collect::<Result<_>>()?;
        for _ in 0..(MOST_TRIALS - found.len()) / 2 {
            let sets = (0..found.len()).filter(|&index| found[index].1.len() > 1);
            let Some(largest) = sets.max_by(|&a, &b| found[a].0.total_cmp(&found[b].0)) else { break };
            let (_, set) = found.swap_remove(largest);
            set.chunks(set.len().div_ceil(2))
                .try_for_each(|half| attempt(half).map(|half| found.push(half)))?;
        }
        let mut importance = vec![0.0; dim];
        for (change, set) in found {
            set.iter().for_each(|&feature| importance[feature] = change / set.len() as f64);
        }
        Ok(importance)
    }

    /// For each item, the root mean square change in the scores, to first order, if it were left out.
    fn of_items(&self, engine: Engine) -> Result<Vec<f64>> {
        let (bags, total) = (&self.bags, self.weights.iter().sum::<f64>());
        let scores = self.model.explain(engine, bags)?;
        let mut squares = memory::zeros::<f64>(bags.item_count().unwrap_or_default(), 1, "the items")?;
        for (bag, weight) in self.weights.iter().enumerate() {
            let mut bag_score = Array1::zeros(scores.ncols());
            bags.rows_of(bag).for_each(|row| bag_score.scaled_add(row.weight, &scores.row(row.point)));
            for row in bags.rows_of(bag) {
                squares[row.stored] += weight
                    * ((&scores.row(row.point) - &bag_score) * row.weight).pow2().mean().unwrap_or(0.0);
            }
        }
        Ok(squares.into_iter().map(|square| (square / total).sqrt()).collect())
    }
}
