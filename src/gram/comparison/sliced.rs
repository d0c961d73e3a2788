//! Sliced Wasserstein distances. Each vector lane holds one direction, from projecting and sorting to comparing.

use ndarray::{Array2, ArrayView2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::sorting::{SORT_BLOCK, project, sort};
use super::transport::{Sorted, TILE, cost, matched_costs};
use crate::bags::{Bags, Element, for_values};
use crate::engine::{Engine, Precision, add_transpose};
use crate::engine::{Line, Real};
use crate::runtime::memory::{self, flat_mut};
use crate::runtime::{GoOn, Job, Result, vectorised};

/// f32 is trusted for distances above this share of the bags' radius about the centre.
const LEAST_NARROW_DISTANCE: f64 = 1e-3;
/// Values that are compared between two looks at whether the call was cancelled.
const VALUES_PER_POLL: usize = 1 << 16;
/// Up to this many lines and results, each thread has its own copy of the points and its own directions.
const MOST_UNSHARED: usize = 1 << 18;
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
        let size = self
            .bags()
            .map(room::<W>)
            .sum::<usize>()
            .saturating_add(groups.len().saturating_mul(totals.len()));
        let radii = if groups.len() >= threads && size <= MOST_UNSHARED {
            let mut parts = job.map(threads, |first, go_on| {
                self.on_one_thread(groups[first..].iter().step_by(threads), go_on)
            })?;
            (0..groups.len()).for_each(|group| totals += &parts[group % threads].0[group / threads]);
            parts.swap_remove(0).1
        } else {
            self.on_all_threads(job, &groups, &mut totals)?
        };
        if self.b.is_none() {
            add_transpose(job, &mut totals)?;
        }
        Ok((totals / self.directions.nrows() as f64, radii))
    }

    /// The costs under each group, and the bags' radii. Nothing passes between the caches of two cores.
    fn on_one_thread<'g, T: Real, const W: usize>(
        &self,
        groups: impl Iterator<Item = &'g Vec<Line<T, W>>>,
        go_on: GoOn,
    ) -> Result<(Vec<Array2<f64>>, Vec<f64>)> {
        let (mut storage, mut costs) = (Vec::new(), Vec::new());
        let mut all = self.slices(&mut storage)?;
        all.iter_mut()
            .zip(self.bags())
            .for_each(|(slices, (bags, bag))| slices.read(bags, bag, &self.centre));
        for group in groups.take_while(|_| go_on()) {
            all.iter_mut().for_each(|slices| slices.project(group, go_on));
            let mut totals = self.matrix()?;
            let tiles = flat_mut(&mut totals).chunks_mut(TILE * self.columns()).enumerate();
            tiles.for_each(|(tile, totals)| self.add_tile(&all, tile, totals, go_on));
            costs.push(totals);
        }
        Ok((costs, all.iter().map(|slices| slices.radius).collect()))
    }

    /// Adds the same costs in the same order, with all threads on one group at a time. Returns the bags' radii.
    fn on_all_threads<T: Real, const W: usize>(
        &self,
        job: &Job,
        groups: &[Vec<Line<T, W>>],
        totals: &mut Array2<f64>,
    ) -> Result<Vec<f64>> {
        let mut storage = Vec::new();
        let mut all = self.slices(&mut storage)?;
        job.for_each(all.iter_mut().zip(self.bags()), |(slices, (bags, bag))| {
            slices.read(bags, bag, &self.centre)
        })?;
        for (index, group) in groups.iter().enumerate() {
            job.advance(index as f64 / groups.len() as f64)?;
            job.run_tasks(all.iter_mut(), || (), |(), slices, go_on| slices.project(group, go_on))?;
            // In a triangle the last rows are the longest, so they start first.
            let tiles = flat_mut(totals).chunks_mut(TILE * self.columns()).enumerate().rev();
            job.run_tasks(
                tiles,
                || (),
                |(), (tile, totals), go_on| self.add_tile(&all, tile, totals, go_on),
            )?;
        }
        Ok(all.iter().map(|slices| slices.radius).collect())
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

    fn slices<'s, T: Real, const W: usize>(
        &self,
        storage: &'s mut Vec<Line<T, W>>,
    ) -> Result<Vec<Slices<'s, T, W>>> {
        // Allocators keep one large block for the next call, but return many small ones to the system.
        *storage = memory::zeros(self.bags().map(room::<W>).sum(), 1, WHAT)?;
        let mut rest = &mut storage[..];
        let slices_of = |(bags, bag)| {
            let own = rest.split_off_mut(..room::<W>((bags, bag))).expect("the rooms add up to the storage");
            Slices::new(bags, bag, own)
        };
        self.bags().map(slices_of).collect()
    }

    fn add_tile<T: Real, const W: usize>(
        &self,
        all: &[Slices<T, W>],
        tile: usize,
        totals: &mut [f64],
        go_on: GoOn,
    ) {
        let rows = &all[tile * TILE..self.a.len().min((tile + 1) * TILE)];
        let columns = &all[all.len() - self.columns()..];
        let first_row = self.b.is_none().then_some(tile * TILE);
        if self.quadratic {
            add_costs::<T, W, true>(rows, columns, first_row, totals, go_on);
        } else {
            add_costs::<T, W, false>(rows, columns, first_row, totals, go_on);
        }
    }
}

/// The lines that a bag's points and projections take.
fn room<const W: usize>((bags, bag): (&Bags, usize)) -> usize {
    bags.size(bag).next_multiple_of(SORT_BLOCK) + bags.size(bag).div_ceil(W) * bags.dim()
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
    points: &'a mut [Line<T, W>],
    /// The root mean square of those coordinates.
    radius: f64,
    /// Padded to whole blocks.
    lines: &'a mut [Line<T, W>],
    /// Empty, like the next two fields, if all the weights are equal.
    weights: Vec<f64>,
    levels: Vec<[f64; W]>,
    /// Room to sort one lane with its weights.
    pairs: Vec<[f64; 2]>,
}

impl<'a, T: Real, const W: usize> Slices<'a, T, W> {
    fn new(bags: &Bags, bag: usize, room: &'a mut [Line<T, W>]) -> Result<Self> {
        let weighted = if bags.is_weighted() { bags.size(bag) } else { 0 };
        let mut weights = memory::reserved(weighted, WHAT)?;
        weights.extend(bags.rows_of(bag).take(weighted).map(|row| row.weight).filter(|&weight| weight > 0.0));
        let len = if bags.is_weighted() { weights.len() } else { bags.size(bag) };
        let (lines, points) = room.split_at_mut(len.next_multiple_of(SORT_BLOCK));
        let levels = memory::zeros(weights.len(), 1, WHAT)?;
        let pairs = memory::zeros(weights.len(), 1, WHAT)?;
        Ok(Self { len, points, radius: 0.0, lines, weights, levels, pairs })
    }

    fn read(&mut self, bags: &Bags, bag: usize, centre: &[f64]) {
        let (dim, mut squares) = (bags.dim(), 0.0);
        for_values!(bags.values(), values => {
            for (index, row) in bags.rows_of(bag).filter(|row| row.weight > 0.0).enumerate() {
                let point = values[row.stored * dim..][..dim].iter().zip(centre);
                let mut square = 0.0;
                for (line, (value, centre)) in self.points[index / W * dim..][..dim].iter_mut().zip(point) {
                    let value = value.widen() - centre;
                    line.0[index % W] = T::round_from(value);
                    square += value * value;
                }
                squares += square;
            }
        });
        self.radius = (squares / (self.len * dim) as f64).sqrt();
    }

    fn project(&mut self, directions: &[Line<T, W>], go_on: GoOn) {
        vectorised!(simd => project(simd, self.points, directions, self.lines));
        if self.weights.is_empty() {
            self.lines[self.len..].fill(Line::splat(f64::INFINITY));
            return vectorised!(simd => sort(simd, self.lines, go_on));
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
        Sorted { lines: &self.lines[..self.len], levels: &self.levels }
    }
}

/// Adds the costs of a tile's rows against every column. With `first_row`, only below the diagonal.
fn add_costs<T: Real, const W: usize, const QUADRATIC: bool>(
    rows: &[Slices<T, W>],
    columns: &[Slices<T, W>],
    first_row: Option<usize>,
    totals: &mut [f64],
    go_on: GoOn,
) {
    let (width, mut work) = (columns.len(), 0);
    let end = first_row.map_or(width, |first| first + rows.len());
    for (left, columns) in (0..).step_by(TILE).zip(columns[..end].chunks(TILE)) {
        let same_size =
            rows.iter().chain(columns).all(|bag| bag.weights.is_empty() && bag.len == rows[0].len);
        let tile_costs = same_size.then(|| {
            let [rows, columns] = [rows, columns]
                .map(|side| std::array::from_fn(|at| side[at.min(side.len() - 1)].sorted().lines));
            matched_costs::<T, W, QUADRATIC>(rows, columns)
        });
        for (i, row) in rows.iter().enumerate() {
            let wanted = first_row.map_or(TILE, |first| first + i - left);
            for (j, column) in columns.iter().enumerate().take(wanted) {
                work += row.len + column.len;
                if work > VALUES_PER_POLL {
                    if !go_on() {
                        return;
                    }
                    work = 0;
                }
                let single_cost = || cost::<T, W, QUADRATIC>(row.sorted(), column.sorted());
                totals[i * width + left + j] += tile_costs.map_or_else(single_cost, |costs| costs[i][j]);
            }
        }
    }
}
