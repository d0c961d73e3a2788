//! Sliced Wasserstein distances. Each vector lane holds one direction, from projecting and sorting to comparing.

use std::sync::Mutex;

use ndarray::{Array2, ArrayView2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::sorting::{self, project};
use super::transport::{Sorted, TILE_HEIGHT, TILE_WIDTH, cost, matched_sums};
use crate::bags::{Bags, Element, for_values};
use crate::engine::{Engine, Precision, add_transpose};
use crate::engine::{Line, Real};
use crate::runtime::memory::{self, flat_mut};
use crate::runtime::{GoOn, Job, Result, vectorised};

/// f32 is trusted for distances above this share of the bags' radius about the centre.
const LEAST_NARROW_DISTANCE: f64 = 1e-3;
/// Values that are compared between two looks at whether the call was cancelled.
const VALUES_PER_POLL: usize = 1 << 16;
/// Up to this many lines and results, each thread has its own projections and its own directions.
const MOST_UNSHARED: usize = 1 << 18;
/// This many bags on each side are compared together, over this many lines at a time, which then stay in cache.
const BAND: usize = 2 * TILE_HEIGHT * TILE_WIDTH;
const LINES_PER_RUN: usize = 64;
const WHAT: &str = "the projected points";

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
    let problem = Problem { directions, quadratic, a, b, centre: b.unwrap_or(a).rough_centre() };
    // Weighted bags are compared one direction at a time, where f32 gains nothing.
    if engine.precision != Precision::Double && !a.is_weighted() && !b.is_some_and(Bags::is_weighted) {
        let (distances, radii) = problem.solve::<f32, 16>(engine.job)?;
        let first_column = radii.len() - distances.ncols();
        let is_resolved = |((row, column), &distance): ((usize, usize), &f64)| {
            let least = LEAST_NARROW_DISTANCE * radii[row].max(radii[first_column + column]);
            let distance = if quadratic { distance.sqrt() } else { distance };
            (b.is_none() && row == column) || (least.max(1e-12)..1e12).contains(&distance)
        };
        if distances.indexed_iter().all(is_resolved) {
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
    centre: Vec<f64>,
}

impl Problem<'_> {
    /// The distances, and the reach of each bag of `a` and then of `b`.
    fn solve<T: Real, const W: usize>(&self, job: &Job) -> Result<(Array2<f64>, Vec<f64>)> {
        let groups: Vec<Vec<Line<T, W>>> =
            self.directions.axis_chunks_iter(Axis(0), W).map(in_lanes).collect();
        let (mut totals, threads) = (self.matrix()?, job.threads());
        let (point_lines, projected) = (
            self.bags().map(lines_of::<W>).sum::<usize>(),
            self.bags().map(|(bags, bag)| bags.size(bag)).sum(),
        );
        let is_unshared = groups.len() >= threads
            && groups.len().saturating_mul(totals.len()).saturating_add(projected) <= MOST_UNSHARED;
        let copies = if is_unshared { threads } else { 1 };
        // Allocators keep one large block for the next call, but return many small ones to the system.
        let mut storage = job.filled(
            (point_lines + copies * projected, 1),
            VALUES_PER_POLL / W,
            WHAT,
            || (),
            |(), _, _| (),
        )?;
        let (points, mut rest) = storage.split_at_mut(point_lines);
        let (points, radii) = self.read(job, points)?;
        let mut slices = || {
            let each = self.bags().zip(&points).map(|((bags, bag), points)| {
                let lines = rest.split_off_mut(..bags.size(bag)).expect("the storage has room for each copy");
                Slices::new(bags, bag, points, lines)
            });
            each.collect::<Result<Vec<_>>>()
        };
        if is_unshared {
            let rooms = (0..threads).map(|_| Ok((slices()?, self.sorting_room::<T, W>()?)));
            self.by_group(job, &groups, rooms.collect::<Result<_>>()?, &mut totals)?;
        } else {
            self.by_band(job, &groups, slices()?, &mut totals)?;
        }
        if self.b.is_none() {
            add_transpose(job, &mut totals)?;
        }
        Ok((totals / self.directions.nrows() as f64, radii))
    }

    /// Each bag's points less the centre, and the root mean square of those coordinates.
    fn read<'s, T: Real, const W: usize>(
        &self,
        job: &Job,
        mut room: &'s mut [Line<T, W>],
    ) -> Result<(Vec<Points<'s, T, W>>, Vec<f64>)> {
        let (values, mut all) = (room.len() * W, Vec::new());
        all.extend(self.bags().filter_map(|bag| Some((bag, room.split_off_mut(..lines_of::<W>(bag))?, 0.0))));
        let step = (all.len() * VALUES_PER_POLL / 4).div_ceil(values);
        job.for_each(all.chunks_mut(step), |some| {
            some.iter_mut()
                .for_each(|((bags, bag), points, radius)| *radius = read(bags, *bag, &self.centre, points));
        })?;
        Ok(all.into_iter().map(|(_, points, radius)| (&*points, radius)).unzip())
    }

    /// Each thread takes whole groups, in a room of its own, so no projections pass between the caches of two cores.
    fn by_group<T: Real, const W: usize>(
        &self,
        job: &Job,
        groups: &[Vec<Line<T, W>>],
        mut rooms: Vec<(Vec<Slices<T, W>>, Vec<T>)>,
        totals: &mut Array2<f64>,
    ) -> Result<()> {
        let mut costs = groups.iter().map(|_| self.matrix()).collect::<Result<Vec<_>>>()?;
        job.run_tasks(
            groups.iter().zip(&mut costs),
            one_each(&mut rooms),
            |(all, room), (group, costs), go_on| {
                all.iter_mut().for_each(|slices| slices.project(group, room, go_on));
                let bands = flat_mut(costs).chunks_mut(BAND * self.columns()).enumerate();
                bands.for_each(|(band, costs)| self.add_band(all, band * BAND, costs, go_on));
            },
        )?;
        costs.iter().for_each(|costs| *totals += costs);
        Ok(())
    }

    /// Adds the same costs in the same order, with all threads on one group at a time.
    fn by_band<T: Real, const W: usize>(
        &self,
        job: &Job,
        groups: &[Vec<Line<T, W>>],
        mut all: Vec<Slices<T, W>>,
        totals: &mut Array2<f64>,
    ) -> Result<()> {
        let rooms = (0..job.threads().min(all.len())).map(|_| self.sorting_room::<T, W>());
        let mut rooms = rooms.collect::<Result<Vec<_>>>()?;
        // The height of a band changes no sum.
        let height = if self.a.len() >= 4 * BAND * job.threads() { BAND } else { TILE_HEIGHT };
        for (index, group) in groups.iter().enumerate() {
            job.advance(index as f64 / groups.len() as f64)?;
            job.run_tasks(all.iter_mut(), one_each(&mut rooms), |room, slices, go_on| {
                slices.project(group, room, go_on)
            })?;
            // In a triangle the last rows are the longest, so they start first.
            let bands = flat_mut(totals).chunks_mut(height * self.columns()).enumerate().rev();
            job.run_tasks(
                bands,
                || (),
                |(), (band, totals), go_on| self.add_band(&all, band * height, totals, go_on),
            )?;
        }
        Ok(())
    }

    fn sorting_room<T: Real, const W: usize>(&self) -> Result<Vec<T>> {
        sorting::room::<T, W>(self.bags().map(|(bags, bag)| bags.size(bag)).max().unwrap_or_default())
    }

    fn columns(&self) -> usize {
        self.b.unwrap_or(self.a).len()
    }

    fn matrix(&self) -> Result<Array2<f64>> {
        memory::matrix(self.a.len(), self.columns(), "the distances")
    }

    /// Those of `a`, and then of `b`.
    fn bags(&self) -> impl Iterator<Item = (&Bags, usize)> {
        std::iter::once(self.a).chain(self.b).flat_map(|bags| (0..bags.len()).map(move |bag| (bags, bag)))
    }

    fn add_band<T: Real, const W: usize>(
        &self,
        all: &[Slices<T, W>],
        top: usize,
        totals: &mut [f64],
        go_on: GoOn,
    ) {
        let rows = &all[top..][..totals.len() / self.columns()];
        let columns = &all[all.len() - self.columns()..];
        let first_row = self.b.is_none().then_some(top);
        if self.quadratic {
            add_costs::<T, W, true>(rows, columns, first_row, totals, go_on);
        } else {
            add_costs::<T, W, false>(rows, columns, first_row, totals, go_on);
        }
    }
}

/// Hands each thread of a step one of the `rooms`.
fn one_each<'a, R: Send>(rooms: &'a mut [R]) -> impl Fn() -> &'a mut R + Sync {
    let free = Mutex::new(rooms.iter_mut());
    move || free.lock().ok().and_then(|mut free| free.next()).expect("each thread has a room")
}

/// For each `W` points of a bag, a line for each feature.
type Points<'a, T, const W: usize> = &'a [Line<T, W>];

/// The lines that a bag's points take.
fn lines_of<const W: usize>((bags, bag): (&Bags, usize)) -> usize {
    bags.size(bag).div_ceil(W) * bags.dim()
}

/// Writes the points that have weight, less the centre, and returns the root mean square of those coordinates.
fn read<T: Real, const W: usize>(bags: &Bags, bag: usize, centre: &[f64], points: &mut [Line<T, W>]) -> f64 {
    let (dim, mut squares, mut count) = (bags.dim(), [0.0; W], 0);
    let mut rows = bags.rows_of(bag).filter(|row| row.weight > 0.0);
    for_values!(bags.values(), values => for lines in points.chunks_mut(dim) {
        let (mut starts, mut len) = ([0; W], 0);
        for (start, row) in starts.iter_mut().zip(&mut rows) {
            (*start, len) = (row.stored * dim, len + 1);
        }
        count += len;
        // Each lane has its own sum, so that none waits for another.
        for (feature, (line, centre)) in lines.iter_mut().zip(centre).enumerate() {
            for lane in 0..len.min(W) {
                let value = values[starts[lane] + feature].widen() - centre;
                line.0[lane] = T::round_from(value);
                squares[lane] += value * value;
            }
        }
    });
    (squares.iter().sum::<f64>() / (count * dim) as f64).sqrt()
}

/// A line for each feature. Lanes without a direction project everything to 0, which costs nothing.
fn in_lanes<T: Real, const W: usize>(directions: ArrayView2<f64>) -> Vec<Line<T, W>> {
    let line = |values: ndarray::ArrayView1<f64>| {
        Line(std::array::from_fn(|lane| T::round_from(values.get(lane).copied().unwrap_or(0.0))))
    };
    directions.columns().into_iter().map(line).collect()
}

/// One bag, and its projections on the current directions.
struct Slices<'a, T, const W: usize> {
    len: usize,
    /// Less the centre.
    points: Points<'a, T, W>,
    lines: &'a mut [Line<T, W>],
    /// Empty, like the next two fields, if all the weights are equal.
    weights: Vec<f64>,
    levels: Vec<[f64; W]>,
    /// Room to sort one lane with its weights.
    pairs: Vec<[f64; 2]>,
}

impl<'a, T: Real, const W: usize> Slices<'a, T, W> {
    fn new(bags: &Bags, bag: usize, points: Points<'a, T, W>, lines: &'a mut [Line<T, W>]) -> Result<Self> {
        let weighted = if bags.is_weighted() { bags.size(bag) } else { 0 };
        let mut weights = memory::reserved(weighted, WHAT)?;
        weights.extend(bags.rows_of(bag).take(weighted).map(|row| row.weight).filter(|&weight| weight > 0.0));
        let len = if bags.is_weighted() { weights.len() } else { bags.size(bag) };
        let levels = memory::zeros(weights.len(), 1, WHAT)?;
        let pairs = memory::zeros(weights.len(), 1, WHAT)?;
        Ok(Self { len, points, lines: &mut lines[..len], weights, levels, pairs })
    }

    fn project(&mut self, directions: &[Line<T, W>], room: &mut [T], go_on: GoOn) {
        let is_even = self.weights.is_empty();
        vectorised!(simd => project(simd, [self.points, directions], self.lines, room, is_even, go_on));
        if is_even {
            return;
        }
        for lane in (0..W).take_while(|_| go_on()) {
            for ((pair, line), &weight) in self.pairs.iter_mut().zip(&*self.lines).zip(&self.weights) {
                *pair = [line.0[lane].into(), weight];
            }
            self.pairs.sort_unstable_by(|first, second| first[0].total_cmp(&second[0]));
            let mut level = 0.0;
            for ((&[value, weight], line), levels) in
                self.pairs.iter().zip(&mut *self.lines).zip(&mut self.levels)
            {
                level += weight;
                (line.0[lane], levels[lane]) = (T::round_from(value), level);
            }
        }
    }

    fn sorted(&self) -> Sorted<'_, T, W> {
        Sorted { lines: self.lines, levels: &self.levels }
    }
}

/// Adds the costs of up to [`BAND`] rows against every column. With `first_row`, only below the diagonal.
fn add_costs<T: Real, const W: usize, const QUADRATIC: bool>(
    rows: &[Slices<T, W>],
    columns: &[Slices<T, W>],
    first_row: Option<usize>,
    totals: &mut [f64],
    go_on: GoOn,
) {
    let (width, mut work) = (columns.len(), 0);
    let mut goes_on_after = |values: usize| {
        work += values;
        work <= VALUES_PER_POLL || {
            work = 0;
            go_on()
        }
    };
    let wanted = |row: usize| first_row.map_or(width, |first| first + row);
    // The tiles whose bags have one size and equal weights, each with its sums.
    let mut matched = Vec::new();
    for start in (0..wanted(rows.len())).step_by(BAND) {
        for top in (0..rows.len()).step_by(TILE_HEIGHT) {
            let bottom = rows.len().min(top + TILE_HEIGHT);
            for left in (start..wanted(bottom - 1).min(start + BAND)).step_by(TILE_WIDTH) {
                let right = width.min(left + TILE_WIDTH);
                let (len, mut bags) = (rows[top].len, rows[top..bottom].iter().chain(&columns[left..right]));
                if bags.all(|bag| bag.weights.is_empty() && bag.len == len) {
                    matched.push((top, left, [[0.0; TILE_WIDTH]; TILE_HEIGHT]));
                    continue;
                }
                for row in top..bottom {
                    for column in left..right.min(wanted(row)) {
                        let (first, second) = (&rows[row], &columns[column]);
                        totals[row * width + column] +=
                            cost::<T, W, QUADRATIC>(first.sorted(), second.sorted());
                        if !goes_on_after(first.len + second.len) {
                            return;
                        }
                    }
                }
            }
        }
        let longest = matched.iter().map(|&(top, ..)| rows[top].len).max().unwrap_or_default();
        for first in (0..longest).step_by(LINES_PER_RUN) {
            for (top, left, totals) in matched.iter_mut().filter(|tile| first < rows[tile.0].len) {
                let (rows, columns) = (runs(&rows[*top..], first), runs(&columns[*left..], first));
                let sums = vectorised!(simd => matched_sums::<T, W, QUADRATIC, _>(simd, rows, columns));
                totals
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(sums.as_flattened())
                    .for_each(|(total, sum)| *total += sum);
            }
            if !goes_on_after(matched.len() * LINES_PER_RUN) {
                return;
            }
        }
        for (top, left, sums) in matched.drain(..) {
            for (row, sums) in (top..rows.len()).zip(sums) {
                for (column, sum) in (left..wanted(row)).zip(sums) {
                    totals[row * width + column] += sum / rows[top].len as f64;
                }
            }
        }
    }
}

/// The run of lines from `first` on, of the first `K` bags. The last bag stands in for any that are lacking.
fn runs<'a, T, const W: usize, const K: usize>(
    bags: &'a [Slices<T, W>],
    first: usize,
) -> [&'a [Line<T, W>]; K] {
    std::array::from_fn(|bag| {
        let lines = &bags[bag.min(bags.len() - 1)].lines[first..];
        &lines[..lines.len().min(LINES_PER_RUN)]
    })
}
