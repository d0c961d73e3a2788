//! Chooses landmarks in batches, each as large as all before it. Seeds are drawn where the landmarks so far leave
//! most of k(x, x) unexplained, as in randomly pivoted Cholesky. Each then moves to the centre of the points
//! nearest to it, which serves them better than any one of them does.

use std::collections::HashSet;

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::peaks::peaks;
use super::sums::by_slices;
use super::{Landmarks, Prepare, diagonal, points_per_slice, unchanged, usual_count};
use crate::bags::{Bags, Naming, Transform, Values, print_of_point};
use crate::engine::Engine;
use crate::gram::PairSums;
use crate::kernel::Kernel;
use crate::runtime::{Job, Result, memory, vectorised};

pub(super) const FIRST_BATCH: usize = 32;
/// A batch looks at this many candidates for each landmark, and at no fewer than [`SMALLEST_POOL`].
pub(super) const POOL_PER_LANDMARK: usize = 12;
const SMALLEST_POOL: usize = 1024;
/// Times that the seeds move to the centres of their cells.
const ROUNDS: usize = 3;
/// A population of c points stands out of the sampling noise of a bag of n once c is about √n. This many times
/// √n candidates from each bag therefore meet any that matters.
const CANDIDATES_PER_ROOT: f64 = 10.0;
const FEWEST_CANDIDATES: usize = 1 << 13;
const MOST_CANDIDATE_VALUES: usize = 1 << 21;
/// Density is measured against this many points.
pub(super) const REFERENCE_POINTS: usize = 128;
/// The share of the points, from the lowest density up, that get the greatest chance.
const RAREST_SHARE: f64 = 1e-3;
const LANDMARKS_PER_PEAK: usize = 16;
/// Seeking peaks compares this many times fewer pairs than a usual embedding.
const PEAK_ECONOMY: usize = 8;
const LARGEST_PEAK_POOL: usize = 1 << 15;

/// A sample of the points to choose landmarks from.
pub(crate) struct Candidates {
    /// Bags of one point.
    points: Bags,
    /// Each point's chance to enter a batch's pool, which favours sparse regions, where rare populations are.
    chances: Vec<f64>,
    /// The number of points that they were drawn from.
    population: usize,
    random: ChaCha8Rng,
}

/// How many candidates to draw from a bag of a given size.
pub(crate) fn candidate_counts(sides: &[&Bags]) -> impl Fn(usize) -> usize + use<> {
    let roots: f64 = sides.iter().flat_map(|bags| bags.sizes()).map(|size| (size as f64).sqrt()).sum();
    let most = (MOST_CANDIDATE_VALUES / sides[0].dim()) as f64;
    let per_root = CANDIDATES_PER_ROOT.min(most / roots).max(FEWEST_CANDIDATES as f64 / roots);
    move |size| ((per_root * (size as f64).sqrt()).ceil() as usize).min(size)
}

impl Candidates {
    /// From the bags of all `sides`, which have the same features.
    pub(crate) fn new(engine: Engine, sides: &[&Bags], prepare: Prepare, seed: u64) -> Result<Self> {
        let (job, count) = (engine.job, candidate_counts(sides));
        let sample = |bags: &&Bags| {
            let sample = prepare(&bags.sample(job, &count, 1, seed)?)?;
            Ok(sample.single_points(0..sample.point_count()))
        };
        let mut samples: Vec<Bags> = sides.iter().map(sample).collect::<Result<_>>()?;
        let points = if samples.len() == 1 { samples.remove(0) } else { joined(&samples)? };
        Self::among(engine, points, sides.iter().map(|bags| bags.point_count()).sum(), seed)
    }

    /// From bags of one point, which were drawn from `population` points.
    pub(crate) fn among(engine: Engine, points: Bags, population: usize, seed: u64) -> Result<Self> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(1);
        let chances = engine.job.part(0.0, 0.0, || chances(engine, &points))?;
        Ok(Self { points, chances, population, random })
    }

    /// `count` landmarks for `kernel`, or as many as there are candidates. The last few go to tight populations.
    pub(crate) fn choose(&mut self, engine: Engine, kernel: &Kernel, count: usize) -> Result<Landmarks> {
        let peak_count = if count < self.points.len() { count / LANDMARKS_PER_PEAK } else { 0 };
        let landmarks = self.cover(engine, kernel, count - peak_count)?;
        if peak_count == 0 {
            return Ok(landmarks);
        }
        let pairs = usual_count(self.population, self.points.dim()) / PEAK_ECONOMY * self.population;
        let size = pairs.isqrt().clamp(SMALLEST_POOL, LARGEST_PEAK_POOL);
        let pool =
            self.points.subset(engine.job, &draw(&vec![1.0; self.points.len()], size, &mut self.random))?;
        let found = engine.job.part(0.0, 0.0, || peaks(engine, &pool, &landmarks.points, peak_count))?;
        Ok(Landmarks::new(joined(&[landmarks.points, found])?, landmarks.kernels))
    }

    /// The landmarks, with each that is a candidate itself moved a little toward two near neighbours, so that they
    /// give away no point of the data.
    pub(crate) fn disguise(&self, job: &Job, landmarks: &Bags) -> Result<Bags> {
        /// The share of the way to each neighbour.
        const STEP: f64 = 0.1;
        let mut points = landmarks.to_points()?;
        let prints =
            self.points.map_points(job, 1, |point, out: &mut [u64]| out[0] = print_of_point(point))?;
        let prints: HashSet<u64> = prints.into_iter().collect();
        // Near neighbours among these serve as well as the very nearest.
        let count = self.points.len();
        let pool = self
            .points
            .subset(job, &(0..count).step_by(count.div_ceil(SMALLEST_POOL)).collect::<Vec<_>>())?;
        let pool = pool.to_points()?;
        job.for_each(points.axis_iter_mut(Axis(0)), |mut point| {
            if !prints.contains(&print_of_point(&point.to_vec())) {
                return;
            }
            let mut others: Vec<(f64, usize)> =
                squared_distances(&pool, point.view()).into_iter().zip(0..).collect();
            let order = |first: &(f64, usize), second: &(f64, usize)| {
                first.0.total_cmp(&second.0).then(first.1.cmp(&second.1))
            };
            let kept = others.len().min(3);
            others.select_nth_unstable_by(kept - 1, order);
            others[..kept].sort_unstable_by(order);
            // The nearest may be the point itself. One that many share is its own neighbour, and stays.
            for &(_, other) in others.iter().skip(1).take(2) {
                point.zip_mut_with(&pool.row(other), |own, other| *own += STEP * (other - *own));
            }
        })?;
        Ok(Bags::of_single_points(points, None))
    }

    /// `count` landmarks, or as many as there are candidates, each of which explains about as much as it can.
    pub(super) fn cover(&mut self, engine: Engine, kernel: &Kernel, count: usize) -> Result<Landmarks> {
        if count >= self.points.len() {
            return Ok(Landmarks::new(self.points.clone(), vec![kernel.clone()]));
        }
        let first = engine.job.part(0.0, 0.0, || self.batch(engine, kernel, None, count.min(FIRST_BATCH)))?;
        let mut landmarks = Landmarks::new(first, vec![kernel.clone()]);
        while landmarks.count() < count {
            landmarks = self.extend(engine, &landmarks, landmarks.count().min(count - landmarks.count()))?;
        }
        Ok(landmarks)
    }

    /// The landmarks, followed by `count` more.
    pub(super) fn extend(&mut self, engine: Engine, known: &Landmarks, count: usize) -> Result<Landmarks> {
        let batch =
            engine.job.part(0.0, 0.0, || self.batch(engine, &known.kernels[0], Some(known), count))?;
        Ok(Landmarks::new(joined(&[known.points.clone(), batch])?, known.kernels.clone()))
    }

    fn batch(
        &mut self,
        engine: Engine,
        kernel: &Kernel,
        known: Option<&Landmarks>,
        count: usize,
    ) -> Result<Bags> {
        let job = engine.job;
        let size = (POOL_PER_LANDMARK * count).max(SMALLEST_POOL);
        let pool = self.points.subset(job, &draw(&self.chances, size, &mut self.random))?;
        let mut residuals = diagonal(job, kernel, &pool)?;
        if let Some(known) = known {
            let explained = known.squared_lengths(engine, &pool, known.count())?;
            residuals.iter_mut().zip(&explained).for_each(|(residual, length)| *residual -= length);
        }
        // Only their ratios matter, and a positive floor lets any point be drawn.
        let largest = residuals.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        residuals.iter_mut().for_each(|residual| *residual = (*residual / largest).max(1e-12));
        let seeds = draw(&residuals, count, &mut self.random);
        let mut centres = pool.subset(job, &seeds)?;
        for round in 0..ROUNDS {
            let cells = nearest(engine, kernel, &pool, &centres)?;
            // Weighing by the kernel then draws each centre into any tight cluster of its cell.
            let pull = |(&(cell, value), residual): (&(usize, f64), &f64)| {
                (cell, if round == 0 { *residual } else { residual * value.max(0.0) })
            };
            centres = moved(&centres, &pool, &cells.iter().zip(&residuals).map(pull).collect::<Vec<_>>())?;
        }
        Ok(centres)
    }
}

/// From each row of `points`.
pub(super) fn squared_distances(points: &Array2<f64>, centre: ArrayView1<f64>) -> Array1<f64> {
    let (centre, mut gaps) = (centre.to_vec(), Array1::zeros(centre.len()));
    let distance = |point: &[f64]| {
        gaps.iter_mut().zip(point.iter().zip(&centre)).for_each(|(gap, (own, centre))| *gap = own - centre);
        gaps.dot(&gaps)
    };
    memory::flat(points).chunks(points.ncols()).map(distance).collect()
}

/// Each centre at the weighted mean of its cell, or where it was if that has no weight.
/// `members` has each point's cell and weight.
fn moved(centres: &Bags, points: &Bags, members: &[(usize, f64)]) -> Result<Bags> {
    let (mut means, mut masses) = (centres.to_points()?, vec![0.0; centres.len()]);
    let mut point = vec![0.0; points.dim()];
    for (row, &(cell, weight)) in points.rows().zip(members).filter(|(_, (_, weight))| *weight > 0.0) {
        points.read(row.stored, &mut point);
        masses[cell] += weight;
        let share = weight / masses[cell];
        means
            .row_mut(cell)
            .iter_mut()
            .zip(&point)
            .for_each(|(mean, value)| *mean = (1.0 - share) * *mean + share * value);
    }
    Ok(Bags::of_single_points(means, points.feature_names().map(<[String]>::to_vec)))
}

/// Each point's mean Gaussian kernel with `references` evenly spaced ones.
pub(super) fn densities(
    engine: Engine,
    points: &Bags,
    references: usize,
    bandwidth: f64,
) -> Result<Array1<f64>> {
    let (rows, kernel) = (points.spaced_rows(references), [Kernel::gaussian(bandwidth)?]);
    let mut means = Array1::zeros(points.len());
    for some in rows.chunks(points_per_slice(points)) {
        let values =
            some.iter().flat_map(|&row| (0..points.dim()).map(move |feature| points.value(row, feature)));
        let reference = Bags::assemble(
            Values::F64(values.collect()),
            points.dim(),
            &[0, some.len()],
            None,
            Naming::default(),
        );
        let gram = PairSums::new(engine, &kernel, &reference, Some(points))?.gram()?;
        means.scaled_add(some.len() as f64 / rows.len() as f64, &gram.row(0));
    }
    Ok(means)
}

/// Half the chance is shared equally. The other half goes equally to each tenfold step in rarity.
fn chances(engine: Engine, points: &Bags) -> Result<Vec<f64>> {
    let bandwidth = (points.usual_distance().unwrap_or(0.0) / 3.0).clamp(1e-100, 1e100);
    let densities = densities(engine, points, REFERENCE_POINTS, bandwidth)?;
    // The bits of a number that is not negative sort as it does.
    let mut order: Vec<(u32, usize)> =
        densities.iter().map(|&density| (density as f32).to_bits()).zip(0..).collect();
    order.sort_unstable();
    let (count, mut chances) = (points.len() as f64, vec![0.0; points.len()]);
    for (rank, (_, point)) in order.into_iter().enumerate() {
        chances[point] = -RAREST_SHARE.ln() + (rank as f64 / count + RAREST_SHARE).recip();
    }
    Ok(chances)
}

/// Up to `count` different positions, rising, drawn in proportion to `weights`.
fn draw(weights: &[f64], count: usize, random: &mut ChaCha8Rng) -> Vec<usize> {
    let mut keys: Vec<(f64, usize)> =
        weights.iter().map(|weight| random.random::<f64>() / weight).zip(0..).collect();
    if count < keys.len() {
        keys.select_nth_unstable_by(count, |first, second| first.0.total_cmp(&second.0));
    }
    let mut drawn: Vec<usize> = keys.into_iter().take(count).map(|(_, position)| position).collect();
    drawn.sort_unstable();
    drawn
}

/// The seed nearest to each point, in the kernel's own distance, and the kernel's value there.
pub(super) fn nearest(
    engine: Engine,
    kernel: &Kernel,
    points: &Bags,
    seeds: &Bags,
) -> Result<Vec<(usize, f64)>> {
    let engine = engine.on_host();
    let own = diagonal(engine.job, kernel, seeds)?;
    let mut cells = Vec::new();
    // Measuring from the least keeps a narrow kernel's tiny values from being rounded away.
    let least = own.iter().copied().fold(f64::INFINITY, f64::min);
    let own: Vec<f64> = own.iter().map(|own| own - least).collect();
    let reduce = |grams: Vec<Array2<f64>>| {
        let cell = |row: &[f64]| vectorised!(_simd => first_least(&own, row));
        Ok(memory::flat(&grams[0])
            .chunks(own.len())
            .map(|row| (cell(row), row))
            .map(|(cell, row)| (cell, row[cell]))
            .collect())
    };
    let seeds = &Landmarks::new(seeds.clone(), vec![kernel.clone()]);
    by_slices(engine, points, (&unchanged, &Transform::None), seeds, reduce, |_, some: Vec<_>| {
        cells.extend(some)
    })?;
    Ok(cells)
}

/// The first position at which own − 2 · value is least.
#[inline(always)]
fn first_least(own: &[f64], values: &[f64]) -> usize {
    const LANES: usize = 16;
    let mut lanes = [f64::INFINITY; LANES];
    for (own, values) in own.chunks(LANES).zip(values.chunks(LANES)) {
        for ((least, own), value) in lanes.iter_mut().zip(own).zip(values) {
            let distance = own - 2.0 * value;
            *least = if distance < *least { distance } else { *least };
        }
    }
    let least = lanes.into_iter().fold(f64::INFINITY, f64::min);
    own.iter().zip(values).position(|(own, value)| own - 2.0 * value == least).unwrap_or(0)
}

/// All the points, as bags of one.
fn joined(parts: &[Bags]) -> Result<Bags> {
    let count = parts.iter().map(Bags::point_count).sum();
    let mut points: Array2<f64> = memory::matrix(count, parts[0].dim(), "the landmarks")?;
    let rows = parts.iter().flat_map(|bags| bags.rows().map(move |row| (bags, row.stored)));
    for (mut point, (bags, stored)) in points.axis_iter_mut(Axis(0)).zip(rows) {
        point.iter_mut().enumerate().for_each(|(feature, value)| *value = bags.value(stored, feature));
    }
    Ok(Bags::of_single_points(points, parts[0].feature_names().map(<[String]>::to_vec)))
}
