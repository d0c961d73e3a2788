//! A small batch's Gram and its gradient under a [polynomial](super::polynomial), pair by pair.
//!
//! Points on the sphere need no centring or packing by form, and the slopes of all pairs fit in the cache. So each
//! pair's inner product is taken once.

use std::cell::RefCell;
use std::ops::{Range, RangeInclusive};

use bytemuck::Zeroable;
use ndarray::{Array2, s};
use pulp::Simd;

use super::polynomial::DEGREES;
use crate::engine::{Batch, Line, Real};
use crate::runtime::memory::{self, flat, flat_mut};
use crate::runtime::{Job, Result, vectorised};

/// The points of a panel.
const WIDTH: usize = 16;
/// The lines of a register tile.
const HEIGHT: usize = 4;
/// Fewer points take no time anyway, and the slopes of more would leave the cache.
const POINTS: RangeInclusive<usize> = 128..=1024;
/// Single points leave nothing to pool, and the engine has a quicker way for large bags.
const POINTS_PER_BAG: Range<usize> = 2..64;
/// Moving slopes between cores costs as much as computing them, so shares are few and large.
const BLOCKS_PER_SHARE: usize = 288;
/// The calling thread takes the first share, and has this part of one done by the time that the others wake.
const HEAD_START: f64 = 0.25;
const FEWEST_TERMS: usize = *DEGREES.start() + 1;
const MOST_TERMS: usize = *DEGREES.end() + 1;

type Lanes = Line<f32, WIDTH>;
type Block = [Lanes; WIDTH];

pub(super) struct Pairwise {
    /// Lowest first, padded with zeros.
    coefficients: [f32; MOST_TERMS],
    /// Kept from step to step.
    shares: RefCell<Vec<Share>>,
}

/// One task's pairs: those of each of some panels with itself and with every earlier one.
#[derive(Default)]
struct Share {
    panels: Range<usize>,
    points: Points,
    /// For each two panels, the polynomial's slopes times the weights of the earlier one's points, which have a line each.
    slopes: Vec<Block>,
    /// Half of G, for the bags from `first_bag` on against all up to the panels' last.
    sums: Array2<f64>,
    first_bag: usize,
    /// Room for a line for each bag.
    by_bag: Vec<Lanes>,
    /// The share of the gradient, laid out as [`Points::by_point`] is.
    pulls: Vec<Block>,
}

/// The first panels of a batch. The points that pad the last have no weight.
#[derive(Default)]
struct Points {
    dim: usize,
    /// For each panel, a line for each feature.
    by_feature: Vec<Lanes>,
    /// For each panel, a block for each [`WIDTH`] features, with a line for each point.
    by_point: Vec<Block>,
    bags: Vec<[usize; WIDTH]>,
    weights: Vec<Lanes>,
}

impl Pairwise {
    pub(super) fn new(coefficients: &[f64]) -> Self {
        let coefficients =
            std::array::from_fn(|power| coefficients.get(power).map_or(0.0, |&term| term as f32));
        Self { coefficients, shares: RefCell::default() }
    }

    /// Whether it is quicker than the engine.
    pub(super) fn pays(batch: &Batch) -> bool {
        let bags = batch.offsets.len() - 1;
        POINTS.contains(&batch.offsets[bags]) && POINTS_PER_BAG.contains(&(batch.offsets[bags] / bags))
    }

    /// Computes G, asks `upstream` for Ḡ, and returns the gradient in the points. Only its part along the sphere is the kernel's.
    pub(super) fn pull_back(
        &self,
        job: &Job,
        points: &Array2<f32>,
        batch: &Batch,
        upstream: impl FnOnce(Array2<f64>) -> Result<Array2<f64>>,
    ) -> Result<Array2<f32>> {
        let (shares, terms) = (&mut *self.shares.borrow_mut(), &self.coefficients);
        let (bags, dim) = (batch.offsets.len() - 1, points.ncols());
        divide(points.nrows().div_ceil(WIDTH), shares);
        let short = terms
            .first_chunk::<FEWEST_TERMS>()
            .filter(|_| terms[FEWEST_TERMS..].iter().all(|&term| term == 0.0));
        job.for_each(shares.iter_mut(), |share| {
            share.points.load(points, batch, share.panels.end);
            match short {
                Some(terms) => vectorised!(simd => share.sum(simd, terms)),
                None => vectorised!(simd => share.sum(simd, terms)),
            }
        })?;

        let mut half = memory::matrix::<f64>(bags, bags, "the Gram matrix")?;
        for Share { sums, first_bag, .. } in shares.iter() {
            half.slice_mut(s![*first_bag..sums.ncols(), ..sums.ncols()]).scaled_add(1.0, sums);
        }
        let by_gram = upstream(&half + &half.t())?;
        let both = Array2::from_shape_fn((bags, bags), |(i, j)| (by_gram[(i, j)] + by_gram[(j, i)]) as f32);
        job.for_each(shares.iter_mut(), |share| vectorised!(simd => share.pull(simd, &both)))?;

        let mut gradient = memory::matrix::<f32>(points.nrows(), dim, "the gradient")?;
        vectorised!(simd => for share in shares.iter() {
            for (out, blocks) in flat_mut(&mut gradient).chunks_mut(WIDTH * dim).zip(share.pulls.chunks(dim.div_ceil(WIDTH))) {
                for (point, out) in out.chunks_mut(dim).enumerate() {
                    let (whole, rest) = out.as_chunks_mut::<WIDTH>();
                    for (out, block) in whole.iter_mut().zip(blocks) {
                        *out = f32::sum(simd, Line(*out), block[point]).0;
                    }
                    rest.iter_mut().zip(&blocks[blocks.len() - 1][point].0).for_each(|(out, pull)| *out += pull);
                }
            }
        });
        Ok(gradient)
    }
}

/// Cuts the triangle of pairs of panels, from its long end and by its size alone.
fn divide(panels: usize, shares: &mut Vec<Share>) {
    let count = (panels * (panels + 1) / 2).div_ceil(BLOCKS_PER_SHARE);
    shares.resize_with(count, Share::default);
    let mut end = panels;
    for (share, later) in shares.iter_mut().zip((0..count).rev()) {
        let start = (panels as f64 * (later as f64 / (count as f64 + HEAD_START)).sqrt()) as usize;
        (share.panels, end) = (start..end, start);
    }
}

impl Points {
    fn load(&mut self, given: &Array2<f32>, batch: &Batch, panels: usize) {
        let (dim, depth) = (given.ncols(), given.ncols().div_ceil(WIDTH));
        self.dim = dim;
        self.by_feature.resize(panels * dim, Lanes::zeroed());
        self.by_point.resize(panels * depth, Block::zeroed());
        let rooms = self.by_feature.chunks_mut(dim).zip(self.by_point.chunks_mut(depth));
        for (points, (lines, blocks)) in flat(given).chunks(WIDTH * dim).zip(rooms) {
            for (lane, point) in (0..WIDTH).zip(points.chunks(dim)) {
                let (whole, rest) = point.as_chunks::<WIDTH>();
                blocks.iter_mut().zip(whole).for_each(|(block, values)| block[lane].0 = *values);
                if !rest.is_empty() {
                    blocks[depth - 1][lane].0[..rest.len()].copy_from_slice(rest);
                }
                lines.iter_mut().zip(point).for_each(|(line, &value)| line.0[lane] = value);
            }
        }
        self.bags = vec![[batch.offsets.len() - 2; WIDTH]; panels];
        self.weights = vec![Lanes::zeroed(); panels];
        for (bag, ends) in batch.offsets.windows(2).enumerate() {
            for point in ends[0]..ends[1].min(panels * WIDTH) {
                self.bags[point / WIDTH][point % WIDTH] = bag;
                self.weights[point / WIDTH].0[point % WIDTH] = batch.weight(point, ends[1] - ends[0]) as f32;
            }
        }
    }

    fn bags_in(&self, panel: usize) -> Range<usize> {
        self.bags[panel][0]..self.bags[panel][WIDTH - 1] + 1
    }

    /// A bag's weights in a panel, with zeros in the other lanes.
    #[inline(always)]
    fn weights_of(&self, bag: usize, panel: usize) -> Lanes {
        let mut weights = self.weights[panel];
        for (weight, &owner) in weights.0.iter_mut().zip(&self.bags[panel]) {
            *weight = if owner == bag { *weight } else { 0.0 };
        }
        weights
    }
}

impl Share {
    /// Fills the slopes and the sums.
    #[inline(always)]
    fn sum<const TERMS: usize>(&mut self, simd: impl Simd, terms: &[f32; TERMS]) {
        let Self { panels, points, slopes, sums, first_bag, by_bag: means, .. } = self;
        let panel = |panel: usize| &points.by_feature[panel * points.dim..][..points.dim];
        slopes.resize(panels.clone().map(|own| own + 1).sum(), Block::zeroed());
        let (first, end) = (points.bags_in(panels.start).start, points.bags_in(panels.end - 1).end);
        (*first_bag, *sums) = (first, Array2::zeros((end - first, end)));
        let mut blocks = slopes.iter_mut();
        for own in panels.clone() {
            // Each bag's share of the kernel's mean at each of the panel's points.
            let means = zeroed(means, points.bags_in(own).end);
            for (other, block) in (0..=own).zip(&mut blocks) {
                for (group, cosines) in block.as_chunks_mut::<HEIGHT>().0.iter_mut().enumerate() {
                    let mut sums = [Lanes::zeroed(); HEIGHT];
                    for (row, column) in panel(other).iter().zip(panel(own)) {
                        column.add_multiples(simd, &row.0.as_chunks().0[group], &mut sums);
                    }
                    *cosines = sums;
                }
                // G gets its transpose added, and the panel's own pairs are here in both orders.
                let share = if other == own { 0.5 } else { 1.0 };
                for ((line, &bag), &weight) in
                    block.iter_mut().zip(&points.bags[other]).zip(&points.weights[other].0)
                {
                    let (value, slope) = value_and_slope(simd, terms, *line);
                    means[bag] = f32::multiply_add(simd, value, Line([share * weight; WIDTH]), means[bag]);
                    *line = f32::product(simd, slope, Line([weight; WIDTH]));
                }
            }
            for bag in points.bags_in(own) {
                let weights = points.weights_of(bag, own);
                for (sum, &mean) in flat_mut(sums)[(bag - first) * end..].iter_mut().zip(&*means) {
                    *sum += f32::product(simd, mean, weights).total();
                }
            }
        }
    }

    /// Fills the pulls. `both` is Ḡ plus its transpose.
    #[inline(always)]
    fn pull(&mut self, simd: impl Simd, both: &Array2<f32>) {
        let Self { panels, points, slopes, pulls, by_bag, .. } = self;
        let (depth, mut blocks) = (points.dim.div_ceil(WIDTH), slopes.iter_mut());
        let pulls = zeroed(pulls, points.by_point.len());
        for own in panels.clone() {
            let factors = zeroed(by_bag, points.bags_in(own).end);
            for bag in points.bags_in(own) {
                let weights = points.weights_of(bag, own);
                for (factor, &slope) in factors.iter_mut().zip(&flat(both)[bag * both.ncols()..]) {
                    *factor = f32::multiply_add(simd, weights, Line([slope; WIDTH]), *factor);
                }
            }
            for (other, block) in (0..=own).zip(&mut blocks) {
                for (line, &bag) in block.iter_mut().zip(&points.bags[other]) {
                    *line = f32::product(simd, *line, factors[bag]);
                }
                for part in 0..depth {
                    let [own, other] = [own * depth + part, other * depth + part];
                    add_product::<true>(simd, block, &points.by_point[other], &mut pulls[own]);
                    if other < own {
                        add_product::<false>(simd, block, &points.by_point[own], &mut pulls[other]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn zeroed<T: Zeroable + Clone>(room: &mut Vec<T>, len: usize) -> &mut [T] {
    room.clear();
    room.resize(len, T::zeroed());
    room
}

/// Horner's rule, for a polynomial and its derivative.
#[inline(always)]
fn value_and_slope<const TERMS: usize>(simd: impl Simd, terms: &[f32; TERMS], at: Lanes) -> (Lanes, Lanes) {
    let mut slope = Line([terms[TERMS - 1]; WIDTH]);
    let mut value = f32::multiply_add(simd, slope, at, Line([terms[TERMS - 2]; WIDTH]));
    for &term in terms[..TERMS - 2].iter().rev() {
        slope = f32::multiply_add(simd, slope, at, value);
        value = f32::multiply_add(simd, value, at, Line([term; WIDTH]));
    }
    (value, slope)
}

/// totals += left · right, or leftᵀ · right if `TRANSPOSED`.
#[inline(always)]
fn add_product<const TRANSPOSED: bool>(simd: impl Simd, left: &Block, right: &Block, totals: &mut Block) {
    // Without this the factors could be shuffled out of registers, where loading them is free.
    let left = std::hint::black_box(left);
    for (group, totals) in totals.as_chunks_mut::<HEIGHT>().0.iter_mut().enumerate() {
        let ([a, b, c, d], mut sums) = (&left.as_chunks::<HEIGHT>().0[group], *totals);
        for (k, line) in right.iter().enumerate() {
            let factors =
                if TRANSPOSED { &left[k].0.as_chunks().0[group] } else { &[a.0[k], b.0[k], c.0[k], d.0[k]] };
            line.add_multiples(simd, factors, &mut sums);
        }
        *totals = sums;
    }
}
