//! A mixture of Gaussians with diagonal covariances, fitted by EM to the pooled points.

use ndarray::{Array1, Array2, ArrayView1, Axis, Zip};
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::scores::{Moments, Scorer};
use crate::bags::{Bags, median, pooled_sample};
use crate::runtime::memory::{self, flat};
use crate::runtime::{Job, Result, ensure};

const SAMPLE_SIZE: usize = 16_384;
/// The same for any number of threads, because the tasks decide the order of the sums.
const POINTS_PER_TASK: usize = 512;
const MOST_ROUNDS: usize = 100;
/// EM stops when a round raises the mean log-likelihood by less.
const LEAST_GAIN: f64 = 1e-3;
/// No component is narrower than this share of a feature's spread, so none collapses onto repeated values.
const LEAST_DEVIATION: f64 = 0.03;
const LEAST_WEIGHT: f64 = 1e-6;

/// Matrices have a row for each component and a column for each feature.
#[derive(Clone, Debug)]
pub(crate) struct Mixture {
    pub(crate) weights: Array1<f64>,
    pub(crate) means: Array2<f64>,
    pub(crate) deviations: Array2<f64>,
}

impl Mixture {
    /// Has fewer than `components` if the points have fewer distinct values. Every bag weighs the same.
    pub(super) fn fit(job: &Job, bags: &Bags, components: usize, seed: u64) -> Result<Self> {
        let (points, weights) = pooled_sample(job, bags, SAMPLE_SIZE)?;
        let tasks = weights.len().div_ceil(POINTS_PER_TASK);
        memory::probe::<f64>(4 * (tasks + 8 * job.threads()) * components, bags.dim(), "the mixture")?;
        let spreads = points.map_axis(Axis(0), spread);
        let means = points
            .select(Axis(0), &kmeans_plus_plus(job, &(&points / &spreads), &weights, components, seed)?);
        let mut mixture = Self {
            weights: Array1::from_elem(means.nrows(), 1.0 / means.nrows() as f64),
            deviations: Array2::from_shape_fn(means.dim(), |(_, feature)| spreads[feature]),
            means: means.as_standard_layout().into_owned(),
        };
        let mut reached = f64::NEG_INFINITY;
        for round in 0..MOST_ROUNDS {
            job.advance(round as f64 / MOST_ROUNDS as f64)?;
            let scorer = Scorer::new(&mixture);
            let parts = job.map(tasks, |task, _| {
                let mut sums = scorer.sums(true);
                let sample = flat(&points).chunks(bags.dim()).zip(&weights).skip(task * POINTS_PER_TASK);
                sample.take(POINTS_PER_TASK).for_each(|(point, &weight)| sums.add(point, weight));
                Ok(sums.take())
            })?;
            let moments = parts.into_iter().reduce(Moments::merged).expect("the sample has a point");
            let gain = moments.log_likelihood - std::mem::replace(&mut reached, moments.log_likelihood);
            mixture = mixture.improved(&moments, &spreads);
            let finite = mixture.means.iter().chain(&mixture.deviations).all(|value| value.is_finite());
            ensure!(
                finite && reached.is_finite(),
                Data,
                "the mixture overflows on these points; rescale them"
            );
            if gain < LEAST_GAIN {
                break;
            }
        }
        Ok(mixture)
    }

    fn improved(&self, moments: &Moments, spreads: &Array1<f64>) -> Self {
        let weights = moments.masses.mapv(|mass| mass.max(LEAST_WEIGHT));
        let mut next = Self { weights: &weights / weights.sum(), ..self.clone() };
        Zip::indexed(&mut next.means).and(&mut next.deviations).for_each(|at, mean, deviation| {
            let mass = moments.masses[at.0].max(f64::MIN_POSITIVE);
            let shift = moments.firsts[at] / mass;
            let square = moments.seconds[at] / mass;
            *mean += *deviation * shift;
            *deviation = (*deviation * (square - shift * shift).sqrt()).max(LEAST_DEVIATION * spreads[at.1]);
        });
        next
    }
}

/// The median of the deviations from the median that are not zero, which neither outliers nor ties can upset.
fn spread(values: ArrayView1<f64>) -> f64 {
    let centre = median(&mut values.to_vec());
    let mut deviations: Vec<f64> =
        values.iter().map(|value| (value - centre).abs()).filter(|gap| gap.is_normal()).collect();
    if deviations.is_empty() { 1.0 } else { median(&mut deviations) }
}

/// Up to `count` rows that are far apart, as the first centres.
fn kmeans_plus_plus(
    job: &Job,
    points: &Array2<f64>,
    weights: &[f64],
    count: usize,
    seed: u64,
) -> Result<Vec<usize>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (mut chosen, mut chances) = (Vec::new(), weights.to_vec());
    while chosen.len() < count {
        job.poll()?;
        // The weights are all zero once every distinct point is a centre.
        let Ok(distribution) = WeightedIndex::new(&chances) else { break };
        let next = random.sample(distribution);
        for ((chance, weight), point) in chances.iter_mut().zip(weights).zip(points.rows()) {
            let square =
                Zip::from(point).and(points.row(next)).fold(0.0, |sum, x, y| sum + (x - y) * (x - y));
            *chance = if chosen.is_empty() { weight * square } else { chance.min(weight * square) };
        }
        chosen.push(next);
    }
    Ok(chosen)
}
