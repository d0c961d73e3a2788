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
use crate::runtime::linear_algebra::{standardised, transposed_product, weighted_means};
use crate::runtime::statistics::{order_by, student_quantile};
use crate::runtime::{Dimension, Job, Report, Result, ensure, memory};

/// The most predictions that are spent on the features, which keeps the time linear in their number.
const MOST_TRIALS: usize = 64;
/// With more features than that, so many of the likeliest are tried alone, and the rest start in so many sets.
const TRIED_ALONE: usize = 32;
const SETS: usize = 8;
/// A classifier's sample is drawn from this many times as many bags, among which a rare class is likely to be.
const POOL: usize = 8;

pub(crate) struct ImportanceOptions {
    pub(crate) bags: usize,
    pub(crate) points: usize,
    pub(crate) seed: u64,
    pub(crate) level: f64,
}

/// Some bags, in a random order, with their scores.
struct Sample<'a> {
    model: &'a Model,
    bags: Bags,
    scores: Array2<f64>,
    /// Each predicted class has the same total.
    weights: Vec<f64>,
    /// An interval reaches this many standard errors.
    reach: f64,
}

/// An estimate, and the ends of its interval.
pub(super) type Importance = [f64; 3];

pub(super) fn report_of(
    (of_features, features): (&[Importance], Option<&[String]>),
    (of_covariates, covariates): (&[Importance], &[String]),
    level: f64,
) -> Report {
    let mut report = Report::default();
    let mut add = |[name, with_intervals]: [&'static str; 2], axis: Dimension, found: &[Importance]| {
        report.add_numbers(name, found.iter().map(|own| own[0]));
        report.add_array(with_intervals, &[axis, Dimension::statistic()], found.iter().flatten().copied());
    };
    add(
        ["importance", "importance_interval"],
        Dimension::new("feature", of_features.len(), features),
        of_features,
    );
    let entries = ["covariate_importance", "covariate_importance_interval"];
    add(entries, Dimension::labelled("covariate", covariates), of_covariates);
    report.add_names("features", features);
    report.add_texts("covariates", covariates);
    report.add_numbers("level", [level]);
    report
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
    let (found, names) = if representation.inputs.dim == 0 {
        (job.part(0.1, 0.9, || sample.of_items(engine))?, sample.bags.item_names())
    } else {
        (
            job.part(0.1, 0.9, || sample.of_features(engine, &mut random))?,
            representation.inputs.features.as_deref(),
        )
    };
    // The bags are in a random order already, so each takes the covariate of the next.
    let next: Vec<usize> = (1..sample.bags.len()).chain([0]).collect();
    let of_covariate = |name: &String| {
        let covariate = sample.bags.covariates().iter().find(|covariate| covariate.name == *name);
        let moved = covariate.expect("the unchanged bags were scored, so they have it").select(&next);
        job.part(0.9, 1.0, || sample.change(engine, &sample.bags.with_covariate(moved)))
    };
    let covariates: Vec<String> = representation.codings.iter().map(|coding| coding.name.clone()).collect();
    let of_covariates: Vec<Importance> = covariates.iter().map(of_covariate).collect::<Result<_>>()?;
    Ok(report_of((&found, names), (&of_covariates, &covariates), options.level))
}

impl<'a> Sample<'a> {
    /// Every class that the model predicts in the pool is in the sample, however rare.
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
        order.truncate(if model.classes().is_some() { POOL * options.bags } else { options.bags });
        let mut bags = bags.subset(job, &order)?;
        if !is_counted {
            bags = bags.systematic_sample(job, |_| options.points, options.seed)?;
        }
        let scores = model.scores(engine, &bags)?;
        let predicted = model.response.present(scores.clone(), &Prediction::Response);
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
            reach: student_quantile(0.5 + 0.5 * options.level, chosen.len() as f64 - 1.0),
        })
    }

    /// By how much the standard deviation of the scores falls, counting only what still follows the scores as they were.
    /// A change that is the same for all bags, or is just new noise, takes nothing away.
    fn change(&self, engine: Engine, changed: &Bags) -> Result<Importance> {
        let changes = &self.scores - &self.model.scores(engine, changed)?;
        let [changes, deviations] =
            [&changes, &self.scores].map(|values| values - &weighted_means(values.view(), &self.weights));
        let by_bag = |values: Array2<f64>| values.sum_axis(Axis(1)) / self.scores.ncols() as f64;
        let (products, squares) = (by_bag(changes * &deviations), by_bag(deviations.pow2()));
        let variance = self.mean(squares.iter().copied())[0].max(f64::MIN_POSITIVE);
        // The delta method, since the deviation that divides the products comes from the same bags.
        let slope = 0.5 * self.mean(products.iter().copied())[0] / variance;
        let linear = products - (squares - variance) * slope;
        Ok(self.mean(linear.iter().copied()).map(|value| value.max(0.0) / variance.sqrt()))
    }

    /// The weighted mean of a value for each bag.
    fn mean(&self, values: impl Iterator<Item = f64> + Clone) -> Importance {
        let (total, count) = (self.weights.iter().sum::<f64>(), self.weights.len() as f64);
        let shares = || values.clone().zip(self.weights.iter().map(|weight| weight / total));
        let mean: f64 = shares().map(|(value, share)| value * share).sum();
        let variance: f64 = shares().map(|(value, share)| ((value - mean) * share).powi(2)).sum();
        let margin = self.reach * (variance * count / (count - 1.0)).sqrt();
        [mean, mean - margin, mean + margin]
    }

    /// The features, from the one whose mean or spread in a bag best follows the scores.
    fn by_promise(&self, job: &Job) -> Result<Vec<usize>> {
        let (moments, dim) = (self.bags.bag_moments(job)?, self.bags.dim());
        let both = standardised(&concatenate![Axis(1), moments.means, moments.deviations])?;
        let strengths = transposed_product(&both, &standardised(&self.scores)?)?.pow2().sum_axis(Axis(1));
        Ok(order_by(
            &(0..dim).map(|feature| -strengths[feature].max(strengths[dim + feature])).collect::<Vec<f64>>(),
        ))
    }

    /// Features that are shuffled as a set share its credit. The set that matters most is halved while trials remain.
    fn of_features(&self, engine: Engine, random: &mut ChaCha8Rng) -> Result<Vec<Importance>> {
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
        let mut found: Vec<(Importance, Vec<usize>)> = sets.map(&mut attempt).collect::<Result<_>>()?;
        for _ in 0..(MOST_TRIALS - found.len()) / 2 {
            let sets = (0..found.len()).filter(|&index| found[index].1.len() > 1);
            let Some(largest) = sets.max_by(|&a, &b| found[a].0[0].total_cmp(&found[b].0[0])) else { break };
            let (_, set) = found.swap_remove(largest);
            set.chunks(set.len().div_ceil(2))
                .try_for_each(|half| attempt(half).map(|half| found.push(half)))?;
        }
        let mut importance = vec![[0.0; 3]; dim];
        for (change, set) in found {
            set.iter()
                .for_each(|&feature| importance[feature] = change.map(|value| value / set.len() as f64));
        }
        Ok(importance)
    }

    /// For each item, the root mean square change in the scores, to first order, if it were left out.
    fn of_items(&self, engine: Engine) -> Result<Vec<Importance>> {
        let (bags, scores) = (&self.bags, self.model.explain(engine, &self.bags)?);
        let mut squares = memory::matrix(bags.item_count().unwrap_or_default(), bags.len(), "the items")?;
        for bag in 0..bags.len() {
            let mut bag_score = Array1::zeros(scores.ncols());
            bags.rows_of(bag).for_each(|row| bag_score.scaled_add(row.weight, &scores.row(row.point)));
            for row in bags.rows_of(bag) {
                squares[(row.stored, bag)] =
                    ((&scores.row(row.point) - &bag_score) * row.weight).pow2().mean().unwrap_or(0.0);
            }
        }
        let roots = |squares: ndarray::ArrayView1<f64>| {
            self.mean(squares.iter().copied()).map(|mean| mean.max(0.0).sqrt())
        };
        Ok(squares.rows().into_iter().map(roots).collect())
    }
}
