//! Each bag's shares of k-means clusters of the rank-normalised points. A point is divided among the clusters near it.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Statistics;
use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::persist::{Reader, Writer, require};
use crate::runtime::linear_algebra::{product, product_with_transpose};
use crate::runtime::memory::{self, flat_mut};
use crate::runtime::{Job, Result, power_of_two, vectorised};
use crate::view::{Input, References};

const CLUSTERS: usize = 64;
/// The centres are fitted to about this many values, from this range of points.
const VALUES: usize = 1 << 18;
const POINTS: Range<usize> = 1024..4096;
const POINTS_PER_CLUSTER: usize = 8;
const ROUNDS: usize = 8;
/// A smaller cluster says nothing of other bags, and its centre would give its points away.
const FEWEST_MEMBERS: usize = 3;
const POINTS_PER_TASK: usize = 256;
const VALUES_PER_SLICE: usize = 1 << 21;

#[derive(Debug)]
pub(super) struct Clusters {
    transform: Transform,
    centres: Array2<f64>,
    /// A cluster's share of a point falls by e for each such step in their squared distance.
    temperature: f64,
}

/// The squared distance from each point to each centre.
fn distances(points: ArrayView2<f64>, centres: &Array2<f64>) -> Result<Array2<f64>> {
    let squares =
        |rows: ArrayView2<f64>| rows.rows().into_iter().map(|row| row.dot(&row)).collect::<Array1<f64>>();
    let (mut distances, of_centres) =
        (product_with_transpose(&points.to_owned(), centres)?, squares(centres.view()).to_vec());
    for (row, own) in flat_mut(&mut distances).chunks_mut(centres.nrows()).zip(squares(points)) {
        row.iter_mut().zip(&of_centres).for_each(|(value, square)| *value = *value * -2.0 + square + own);
    }
    Ok(distances)
}

/// Turns a point's distances into its shares of the clusters.
#[inline(always)]
fn into_shares(row: &mut [f64], temperature: f64) {
    let least =
        row.iter().fold(f64::INFINITY, |least, &distance| if distance < least { distance } else { least });
    let rate = temperature.recip();
    for value in &mut *row {
        let exponent = (least - *value) * rate;
        *value = if exponent < -30.0 { 0.0 } else { power_of_two(exponent * std::f64::consts::LOG2_E) };
    }
    let scale = aview1(row).sum().recip();
    row.iter_mut().for_each(|share| *share *= scale);
}

/// The results of `work` on runs of the rows of `points`, in order.
fn by_runs<T: Send>(
    job: &Job,
    points: &Array2<f64>,
    work: impl Fn(ArrayView2<f64>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let runs: Vec<ArrayView2<f64>> = points.axis_chunks_iter(Axis(0), POINTS_PER_TASK).collect();
    job.map(runs.len(), |run, _| work(runs[run]))
}

/// Each point's nearest centre, and its squared distance from that.
fn nearest(job: &Job, points: &Array2<f64>, centres: &Array2<f64>) -> Result<Vec<(usize, f64)>> {
    let least = |row: ndarray::ArrayView1<f64>| {
        // The margin keeps rounding from deciding between centres that are equally far.
        (1..row.len()).fold((0, row[0]), |best, centre| {
            if row[centre] < best.1 - 1e-9 { (centre, row[centre]) } else { best }
        })
    };
    Ok(by_runs(job, points, |run| {
        Ok(distances(run, centres)?.rows().into_iter().map(least).collect::<Vec<_>>())
    })?
    .concat())
}

/// The seeds of k-means++: fewer than `count` if there are no more distinct points.
fn seeds(job: &Job, points: &Array2<f64>, count: usize, seed: u64) -> Result<Vec<usize>> {
    let (mut random, mut seeds) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
    let (mut gaps, squares) = (vec![1e100; points.nrows()], points.pow2().sum_axis(Axis(1)));
    while let Some(chances) = WeightedIndex::new(&gaps).ok().filter(|_| seeds.len() < count) {
        job.poll()?;
        let seed = random.sample(chances);
        let distances = points.dot(&points.row(seed)) * -2.0 + &squares + squares[seed];
        gaps.iter_mut().zip(distances).for_each(|(gap, distance): (&mut f64, _)| {
            *gap = if distance < 1e-9 { 0.0 } else { gap.min(distance) }
        });
        seeds.push(seed);
    }
    Ok(seeds)
}

impl Clusters {
    /// Calls `visit` with each point's bag, its weight in that, and `reduce` of its shares.
    fn for_each_point(
        &self,
        job: &Job,
        bags: &Bags,
        reduce: impl Fn(Array2<f64>) -> Result<Array2<f64>> + Sync,
        mut visit: impl FnMut(usize, f64, ndarray::ArrayView1<f64>),
    ) -> Result<()> {
        let most = VALUES_PER_SLICE.div_ceil(bags.dim() + CLUSTERS);
        for slice in bags.slices(most, most) {
            let slice = slice?;
            let runs = by_runs(job, &transformed(job, &self.transform, &slice.bags)?, |run| {
                let mut shares = distances(run, &self.centres)?;
                vectorised!(_simd => for row in flat_mut(&mut shares).chunks_mut(self.centres.nrows()) {
                    into_shares(row, self.temperature);
                });
                reduce(shares)
            })?;
            let rows = (0..slice.bags.len())
                .flat_map(|bag| slice.bags.rows_of(bag).map(move |row| (bag, row.weight)));
            for ((bag, weight), shares) in rows.zip(runs.iter().flat_map(|run| run.rows())) {
                visit(slice.first_bag + bag, slice.share * weight, shares);
            }
        }
        Ok(())
    }
}

fn transformed(job: &Job, transform: &Transform, bags: &Bags) -> Result<Array2<f64>> {
    let values = transform.map(job, bags, |value| value)?;
    Ok(Array2::from_shape_vec((bags.point_count(), bags.dim()), values).expect("each point gave one row"))
}

impl Statistics for Clusters {
    fn fit(engine: Engine, &References { input, .. }: &References) -> Result<Self> {
        input.bags.require_coordinates("the view \"clusters\"")?;
        let (job, count) = (engine.job, (VALUES / input.bags.dim()).clamp(POINTS.start, POINTS.end));
        let pooled = input.sample(job)?.pooled(job, count, input.seed)?;
        let transform = Transform::fit(job, "rank", &pooled)?;
        let points = transformed(job, &transform, &pooled)?;
        let count = (points.nrows() / POINTS_PER_CLUSTER).clamp(1, CLUSTERS);
        let mut centres = memory::rows_of(&points, &seeds(job, &points, count, input.seed)?)?;
        for round in 1..=ROUNDS {
            let (mut sums, mut sizes) = (Array2::<f64>::zeros(centres.dim()), vec![0; centres.nrows()]);
            for ((centre, _), point) in nearest(job, &points, &centres)?.into_iter().zip(points.rows()) {
                sums.row_mut(centre).scaled_add(1.0, &point);
                sizes[centre] += 1;
            }
            sums.rows_mut().into_iter().zip(&sizes).for_each(|(mut sum, &size)| sum /= size.max(1) as f64);
            let fewest = if round == ROUNDS {
                FEWEST_MEMBERS.min(sizes.iter().copied().fold(1, usize::max))
            } else {
                1
            };
            centres = memory::rows_of(
                &sums,
                &(0..sizes.len()).filter(|&centre| sizes[centre] >= fewest).collect::<Vec<usize>>(),
            )?;
        }
        let scatter = nearest(job, &points, &centres)?.iter().map(|(_, distance)| distance).sum::<f64>();
        Ok(Self { transform, centres, temperature: (scatter / points.nrows() as f64).max(1e-3) })
    }

    fn read(reader: &Reader, at: &str, dim: usize) -> Result<Self> {
        let name = format!("{at}centres");
        let (centres, temperature) =
            (reader.matrix(&name, None, Some(dim))?, reader.number(&format!("{at}temperature"))?);
        require(centres.nrows() > 0 && temperature > 0.0, &name)?;
        Ok(Self { transform: Transform::read(reader, at, dim)?, centres, temperature })
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        self.transform.write(writer, at)?;
        writer.array(format!("{at}centres"), &self.centres)?;
        writer.numbers(at, [("temperature", self.temperature)])
    }

    fn widths(&self) -> [usize; 2] {
        [self.centres.nrows(); 2]
    }

    fn of(&self, job: &Job, input: &Input) -> Result<Array2<f64>> {
        let mut profiles = memory::matrix(input.bags.len(), self.centres.nrows(), "the profiles")?;
        self.for_each_point(job, input.sample(job)?, Ok, |bag, weight, shares| {
            profiles.row_mut(bag).scaled_add(weight, &shares)
        })?;
        Ok(profiles)
    }

    fn of_points(&self, job: &Job, points: &Bags, slopes: &Array2<f64>) -> Result<Array2<f64>> {
        let mut scores = memory::matrix(points.len(), slopes.ncols(), "the point scores")?;
        self.for_each_point(
            job,
            points,
            |shares| product(&shares, slopes),
            |point, _, own| scores.slice_mut(s![point, ..]).assign(&own),
        )?;
        Ok(scores)
    }
}
