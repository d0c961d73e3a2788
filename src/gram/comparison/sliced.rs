//! Sliced Wasserstein distances. Each vector lane holds one direction, from projecting and sorting to comparing.

use ndarray::{Array2, ArrayView2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::sorting::{Float, Line, sort};
use super::vectorised;
use crate::bags::Bags;
use crate::engine::{Engine, Precision, add_transpose};
use crate::runtime::memory::{self, flat_mut};
use crate::runtime::{GoOn, Job, Result};

/// f32 is trusted for distances above this share of the bags' reach from the centre.
const LEAST_NARROW_DISTANCE: f64 = 1e-3;
/// Terms that are summed in the lanes' own type before they join an f64 total.
const RUN: usize = 256;
/// Bags that are compared with one other at a time, so that it is read once for them all.
const BLOCK: usize = 4;
const COLUMNS_PER_POLL: usize = 16;

/// Unit vectors, uniform on the sphere. A line has only one direction.
pub(super) fn directions(count: usize, dim: usize, seed: u64) -> Result<Array2<f64>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut directions = memory::matrix::<f64>(if dim == 1 { 1 } else { count }, dim, "the directions")?;
    for mut direction in directions.rows_mut() {
        direction.map_inplace(|value| {
            let (radius, turn): (f64, f64) = (random.sample(rand::distr::Open01), random.random());
            *value = (-libm::log(radius)).sqrt() * libm::cos(std::f64::consts::TAU * turn);
        });
        direction /= direction.dot(&direction).sqrt();
    }
    Ok(directions)
}

/// The mean over the directions of W₁, or of W₂² if `quadratic`.
pub(super) fn distances(
    engine: Engine,
    directions: &Array2<f64>,
    quadratic: bool,
    a: &Bags,
    b: Option<&Bags>,
) -> Result<Array2<f64>> {
    let problem = Problem { directions, quadratic, a, b };
    // Weighted bags are compared one direction at a time, where f32 gains nothing.
    if engine.precision != Precision::Double && !a.is_weighted() && !b.is_some_and(Bags::is_weighted) {
        let (distances, reaches) = problem.solve::<f32, 16>(engine.job)?;
        let first_column = reaches.len() - distances.ncols();
        let trusted = |((row, column), &distance): ((usize, usize), &f64)| {
            let least = LEAST_NARROW_DISTANCE * reaches[row].max(reaches[first_column + column]);
            let distance = if quadratic { distance.sqrt() } else { distance };
            (b.is_none() && row == column) || (least.max(1e-12)..1e12).contains(&distance)
        };
        if distances.indexed_iter().all(trusted) {
            return Ok(distances);
        }
    }
    Ok(problem.solve::<f64, 8>(engine.job)?.0)
}

struct Problem<'a> {
    directions: &'a Array2<f64>,
    quadratic: bool,
    a: &'a Bags,
    b: Option<&'a Bags>,
}

impl Problem<'_> {
    /// The distances, and the reach of each bag of `a` and then of `b`.
    fn solve<T: Float, const W: usize>(&self, job: &Job) -> Result<(Array2<f64>, Vec<f64>)> {
        let last = self.b.unwrap_or(self.a);
        let mut totals = memory::matrix::<f64>(self.a.len(), last.len(), "the distances")?;
        let (centre, mut all) = (last.rough_centre(), Vec::new());
        for bags in std::iter::once(self.a).chain(self.b) {
            all.extend(job.map(bags.len(), |bag, _| Slices::<T, W>::new(bags, bag, &centre))?);
        }
        for (index, group) in self.directions.axis_chunks_iter(Axis(0), W).enumerate() {
            job.advance((index * W) as f64 / self.directions.nrows() as f64)?;
            let group = in_lanes(group);
            job.run_tasks(all.iter_mut(), || (), |(), slices, go_on| slices.project(&group, go_on))?;
            let columns = &all[all.len() - last.len()..];
            // In a triangle the last rows are the longest, so they start first.
            let blocks =
                flat_mut(&mut totals).chunks_mut(BLOCK * last.len()).zip(all[..self.a.len()].chunks(BLOCK));
            job.run_tasks(
                blocks.enumerate().rev(),
                || (),
                |(), (block, (totals, rows)), go_on| {
                    let first_row = self.b.is_none().then_some(block * BLOCK);
                    if self.quadratic {
                        add_costs(rows, columns, first_row, totals, go_on, |gap| gap * gap);
                    } else {
                        add_costs(rows, columns, first_row, totals, go_on, T::magnitude);
                    }
                },
            )?;
        }
        if self.b.is_none() {
            add_transpose(job, &mut totals)?;
        }
        Ok((totals / self.directions.nrows() as f64, all.iter().map(|slices| slices.reach).collect()))
    }
}

/// A line for each feature. Lanes without a direction project everything to 0, which costs nothing.
fn in_lanes<T: Float, const W: usize>(directions: ArrayView2<f64>) -> Vec<Line<T, W>> {
    let line = |values: ndarray::ArrayView1<f64>| {
        Line(std::array::from_fn(|lane| T::round_from(values.get(lane).copied().unwrap_or(0.0))))
    };
    directions.columns().into_iter().map(line).collect()
}

/// One bag, and its projections on the current directions.
struct Slices<T, const W: usize> {
    /// Less the centre.
    points: Vec<T>,
    /// The root mean square of those coordinates.
    reach: f64,
    sorted: Vec<Line<T, W>>,
    /// Empty if they are equal.
    weights: Vec<f64>,
    /// With weights, the weight up to and including each sorted value.
    levels: Vec<[f64; W]>,
    /// With weights, room to sort one lane with them.
    pairs: Vec<[f64; 2]>,
}

impl<T: Float, const W: usize> Slices<T, W> {
    fn new(bags: &Bags, bag: usize, centre: &[f64]) -> Result<Self> {
        const WHAT: &str = "the projected points";
        let rows = || bags.rows_of(bag).filter(|row| row.weight > 0.0);
        let (len, mut point, mut squares) = (rows().count(), vec![0.0; bags.dim()], 0.0);
        let mut points = memory::zeros::<T>(len, bags.dim(), WHAT)?;
        for (out, row) in points.chunks_mut(bags.dim()).zip(rows()) {
            bags.read(row.stored, &mut point);
            point.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
            out.iter_mut().zip(&point).for_each(|(out, &value)| *out = T::round_from(value));
            squares += point.iter().map(|value| value * value).sum::<f64>();
        }
        let weighted = if bags.is_weighted() { len } else { 0 };
        let mut weights = memory::reserved(weighted, WHAT)?;
        weights.extend(rows().take(weighted).map(|row| row.weight));
        Ok(Self {
            reach: (squares / points.len() as f64).sqrt(),
            points,
            sorted: memory::zeros(len, 1, WHAT)?,
            weights,
            levels: memory::zeros(weighted, 1, WHAT)?,
            pairs: memory::zeros(weighted, 1, WHAT)?,
        })
    }

    fn project(&mut self, directions: &[Line<T, W>], go_on: GoOn) {
        vectorised(
            #[inline(always)]
            || {
                for (line, point) in self.sorted.iter_mut().zip(self.points.chunks_exact(directions.len())) {
                    let mut sum = Line::splat(T::zeroed());
                    for (&value, &direction) in point.iter().zip(directions) {
                        sum = sum.zip(direction, |sum, along| sum + along * value);
                    }
                    *line = sum;
                }
                if self.weights.is_empty() {
                    sort(&mut self.sorted, go_on);
                }
            },
        );
        for lane in (0..W).take_while(|_| !self.weights.is_empty() && go_on()) {
            for ((pair, line), &weight) in self.pairs.iter_mut().zip(&self.sorted).zip(&self.weights) {
                *pair = [line.0[lane].into(), weight];
            }
            self.pairs.sort_unstable_by(|first, second| first[0].total_cmp(&second[0]));
            let mut level = 0.0;
            for ((&[value, weight], line), levels) in
                self.pairs.iter().zip(&mut self.sorted).zip(&mut self.levels)
            {
                level += weight;
                (line.0[lane], levels[lane]) = (T::round_from(value), level);
            }
        }
    }

    #[inline(always)]
    fn level(&self, index: usize, lane: usize) -> f64 {
        self.levels
            .get(index)
            .map_or_else(|| (index + 1) as f64 / self.sorted.len() as f64, |levels| levels[lane])
    }
}

/// Adds each pair's transport cost, summed over the lanes. With `first_row`, only below the diagonal.
fn add_costs<T: Float, const W: usize>(
    rows: &[Slices<T, W>],
    columns: &[Slices<T, W>],
    first_row: Option<usize>,
    totals: &mut [f64],
    go_on: GoOn,
    cost: impl Fn(T) -> T + Copy,
) {
    let end = first_row.map_or(columns.len(), |first| first + rows.len());
    for (index, column) in columns[..end].iter().enumerate() {
        if (index % COLUMNS_PER_POLL == 0 || column.sorted.len() > RUN) && !go_on() {
            return;
        }
        let even = |row: &Slices<T, W>| row.weights.is_empty() && column.weights.is_empty();
        let alike = rows.iter().all(|row| even(row) && row.sorted.len() == column.sorted.len());
        let together = alike.then(|| {
            let rows = std::array::from_fn(|row| &rows[row.min(rows.len() - 1)].sorted[..]);
            vectorised(
                #[inline(always)]
                || matched_costs(rows, &column.sorted, cost),
            )
        });
        for (at, row) in
            rows.iter().enumerate().filter(|(at, _)| first_row.is_none_or(|first| index < first + at))
        {
            totals[at * columns.len() + index] += match together {
                Some(costs) => costs[at],
                None if even(row) => vectorised(
                    #[inline(always)]
                    || ragged_cost(&row.sorted, &column.sorted, cost),
                ),
                None => weighted_cost(row, column, cost),
            };
        }
    }
}

#[inline(always)]
fn total<T: Float, const W: usize>(line: Line<T, W>) -> f64 {
    line.0.into_iter().map(Into::into).sum::<f64>()
}

/// With equal sizes and weights, the k-th value moves to the k-th.
#[inline(always)]
fn matched_costs<T: Float, const W: usize>(
    rows: [&[Line<T, W>]; BLOCK],
    column: &[Line<T, W>],
    cost: impl Fn(T) -> T + Copy,
) -> [f64; BLOCK] {
    let mut totals = [0.0; BLOCK];
    for (run, lines) in column.chunks(RUN).enumerate() {
        let mut sums = [Line::splat(T::zeroed()); BLOCK];
        for (index, &line) in (run * RUN..).zip(lines) {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = sum.zip(row[index].zip(line, |x, y| cost(x - y)), T::add);
            }
        }
        totals.iter_mut().zip(sums).for_each(|(all, sum)| *all += total(sum));
    }
    totals.map(|total| total / column.len() as f64)
}

/// With equal weights, the two quantile functions step at the same levels in every lane.
#[inline(always)]
fn ragged_cost<T: Float, const W: usize>(
    first: &[Line<T, W>],
    second: &[Line<T, W>],
    cost: impl Fn(T) -> T + Copy,
) -> f64 {
    let (long, short) = if first.len() >= second.len() { (first, second) } else { (second, first) };
    // In units of 1/(long · short), a long value holds `step` of the mass and a short one `span`.
    let (step, span) = (short.len() as i64, long.len() as i64);
    let (mut at, mut left, mut all) = (0, span, 0.0);
    for lines in long.chunks(RUN) {
        let mut sum = Line::splat(T::zeroed());
        for &line in lines {
            let (here, next) = (step.min(left), (at + 1).min(short.len() - 1));
            let (near, far) = (T::round_from(here as f64), T::round_from((step - here) as f64));
            let (near, far) = (
                line.zip(short[at], |x, y| near * cost(x - y)),
                line.zip(short[next], |x, y| far * cost(x - y)),
            );
            sum = sum.zip(near.zip(far, T::add), T::add);
            (at, left) = if left <= step { (next, left - step + span) } else { (at, left - step) };
        }
        all += total(sum);
    }
    all / (step as f64 * span as f64)
}

/// With weights, each lane has its own steps. The lanes advance in turn, so that their waits overlap.
fn weighted_cost<T: Float, const W: usize>(
    first: &Slices<T, W>,
    second: &Slices<T, W>,
    cost: impl Fn(T) -> T,
) -> f64 {
    let (first_end, second_end) = (first.sorted.len() - 1, second.sorted.len() - 1);
    let (mut places, mut reached, mut sums) = ([0; W], [0.0; W], [0.0; W]);
    for step in 0..=first_end + second_end {
        for lane in 0..W {
            let (i, j) = (places[lane], step - places[lane]);
            let (own, other) = (first.level(i, lane), second.level(j, lane));
            let level = own.min(other);
            sums[lane] +=
                (level - reached[lane]) * cost(first.sorted[i].0[lane] - second.sorted[j].0[lane]).into();
            reached[lane] = level;
            places[lane] += usize::from((i < first_end) & ((own <= other) | (j == second_end)));
        }
    }
    sums.iter().sum()
}
