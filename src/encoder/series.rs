//! A batch's Gram and its gradient in time linear in the points.
//!
//! Under a [polynomial](super::polynomial) in x·y, G is an inner product of the bags' moments.
//!
//! A constant 1 is variable 0, so that all monomials have the same degree. A monomial is a rising list of variables, and
//! they are ordered by their last variable, then by the one before, and so on.

use std::ops::Range;

use faer::{Accum, MatMut, MatRef};
use ndarray::{Array1, Array2};

use crate::engine::Batch;
use crate::runtime::linear_algebra::{multiply_into, product, product_with_transpose};
use crate::runtime::memory::{self, flat, flat_mut};
use crate::runtime::{Job, Result, vectorised};

const MOST_MONOMIALS: usize = 1 << 14;
/// Points whose monomials are made at once, which then stay in cache.
const CHUNK: usize = 64;

pub(super) struct Series {
    dim: usize,
    degree: usize,
    /// The square root of each monomial's coefficient in the kernel.
    roots: Array1<f64>,
    /// For each feature and each monomial of the degree below: the place of their product, and the feature's power in it.
    derivatives: Vec<(u32, f32)>,
    /// Each of those lower monomials but the first is an earlier one times a variable.
    parents: Vec<(u32, u32)>,
}

/// The number of monomials of a degree in so many variables.
fn count(degree: usize, variables: usize) -> usize {
    (0..degree).fold(1, |count: usize, k| count.saturating_mul(variables + k) / (k + 1))
}

fn monomials(degree: usize, variables: usize) -> Vec<Vec<usize>> {
    let Some(lower) = degree.checked_sub(1) else { return vec![Vec::new()] };
    let ending_in =
        |last| monomials(lower, last + 1).into_iter().map(move |rest| [rest, vec![last]].concat());
    (0..variables).flat_map(ending_in).collect()
}

/// Among the monomials of its degree.
fn place(monomial: &[usize]) -> u32 {
    monomial.iter().zip(1..).map(|(&last, degree)| count(degree, last) as u32).sum()
}

impl Series {
    /// `None` if the polynomial with these coefficients has too many monomials.
    pub(super) fn new(coefficients: &[f64], dim: usize) -> Option<Self> {
        let degree =
            Some(coefficients.len() - 1).filter(|&degree| count(degree, dim + 1) <= MOST_MONOMIALS)?;
        let factorial = |of: usize| (1..=of).product::<usize>() as f64;
        let root = |monomial: &Vec<usize>| {
            let features = &monomial[monomial.partition_point(|&variable| variable == 0)..];
            let repeats: f64 = features.chunk_by(usize::eq).map(|same| factorial(same.len())).product();
            (coefficients[features.len()] * factorial(features.len()) / repeats).sqrt()
        };
        let derivative = |variable: usize, lower: &Vec<usize>| {
            let mut monomial = [&lower[..], &[variable]].concat();
            monomial.sort_unstable();
            (place(&monomial), monomial.iter().filter(|&&own| own == variable).count() as f32)
        };
        let parent = |monomial: &Vec<usize>| {
            let (&last, rest) = monomial.split_last()?;
            (last > 0).then(|| (place(&[&[0], rest].concat()), last as u32))
        };
        let lower = monomials(degree - 1, dim + 1);
        Some(Self {
            dim,
            degree,
            roots: monomials(degree, dim + 1).iter().map(root).collect(),
            derivatives: (1..=dim)
                .flat_map(|own| lower.iter().map(move |lower| derivative(own, lower)))
                .collect(),
            parents: lower.iter().filter_map(parent).collect(),
        })
    }

    /// Whether it takes fewer multiply-adds than the pairs do.
    pub(super) fn pays(&self, batch: &Batch) -> bool {
        let bags = batch.offsets.len() - 1;
        let (bags, points) = (bags as f64, batch.offsets[bags] as f64);
        let series = (4.0 * points + 16.0 * bags) * self.derivatives.len() as f64
            + 4.0 * bags * bags * self.roots.len() as f64;
        series < 0.5 * points * points * (4 * self.dim + 20) as f64
    }

    /// Computes G, asks `upstream` for Ḡ, and returns the gradient in the points. Only its part along the sphere is the kernel's.
    pub(super) fn pull_back(
        &self,
        job: &Job,
        points: &Array2<f32>,
        batch: &Batch,
        upstream: impl FnOnce(Array2<f64>) -> Result<Array2<f64>>,
    ) -> Result<Array2<f32>> {
        let (bags, width) = (batch.offsets.windows(2), self.roots.len());
        let mut moments = memory::matrix::<f64>(bags.len(), width, "the bags' moments")?;
        job.for_each_with(
            bags.clone().zip(flat_mut(&mut moments).chunks_mut(width)),
            || Workspace::new(self),
            |space, (ends, moments)| space.moments(points, batch, ends[0]..ends[1], moments),
        )?;
        moments *= &self.roots;
        let by_gram = upstream(product_with_transpose(&moments, &moments)?)?;
        let both = Array2::from_shape_fn(by_gram.dim(), |(i, j)| by_gram[(i, j)] + by_gram[(j, i)]);
        let by_moment = product(&both, &moments)? * &self.roots;

        let mut gradient = memory::matrix(points.nrows(), self.dim, "the gradient")?;
        let mut rest = flat_mut(&mut gradient);
        let outs = bags.clone().map(|ends| rest.split_off_mut(..(ends[1] - ends[0]) * self.dim));
        job.for_each_with(
            bags.zip(outs.flatten()).zip(flat(&by_moment).chunks(width)),
            || Workspace::new(self),
            |space, ((ends, out), slopes)| space.gradient(points, batch, ends[0]..ends[1], slopes, out),
        )?;
        Ok(gradient)
    }
}

/// One thread's buffers. Each line has a lane for each point of a chunk.
struct Workspace<'a> {
    series: &'a Series,
    variables: Vec<[f32; CHUNK]>,
    /// The monomials of one degree below the series', times the points' weights.
    lower: Vec<[f32; CHUNK]>,
    /// A number for each variable and each of those monomials.
    table: Vec<f32>,
}

impl<'a> Workspace<'a> {
    fn new(series: &'a Series) -> Self {
        let (variables, lower) = (series.dim + 1, count(series.degree - 1, series.dim + 1));
        Self {
            series,
            variables: vec![[1.0; CHUNK]; variables],
            lower: vec![[0.0; CHUNK]; lower],
            table: vec![0.0; variables * lower],
        }
    }

    /// Takes the chunk of the `bag` that starts at the point `first`, and returns its length.
    fn load(&mut self, points: &Array2<f32>, batch: &Batch, bag: &Range<usize>, first: usize) -> usize {
        let (&Series { dim, ref parents, .. }, len) = (self.series, CHUNK.min(bag.end - first));
        for (lane, point) in flat(points)[first * dim..].chunks(dim).take(len).enumerate() {
            self.variables[1..].iter_mut().zip(point).for_each(|(line, &value)| line[lane] = value);
            self.lower[0][lane] = batch.weight(first + lane, bag.len()) as f32;
        }
        let lanes = len.next_multiple_of(16).min(CHUNK);
        vectorised!(_simd => for (place, &(parent, variable)) in (1..).zip(parents) {
            let (done, rest) = self.lower.split_at_mut(place);
            let (line, factors) = (&done[parent as usize], &self.variables[variable as usize]);
            for lane in 0..lanes {
                rest[0][lane] = line[lane] * factors[lane];
            }
        });
        len
    }

    fn moments(&mut self, points: &Array2<f32>, batch: &Batch, bag: Range<usize>, moments: &mut [f64]) {
        let (variables, lower) = (self.variables.len(), self.lower.len());
        for first in bag.clone().step_by(CHUNK) {
            let len = self.load(points, batch, &bag, first);
            let sums = MatMut::from_row_major_slice_mut(&mut self.table, variables, lower);
            let accumulate = if first == bag.start { Accum::Replace } else { Accum::Add };
            let (left, right) = (lines(&self.variables, len), lines(&self.lower, len).transpose());
            multiply_into(sums, accumulate, left, right, 1.0);
        }
        let ending_in = |last: usize| &self.table[last * lower..][..count(self.series.degree - 1, last + 1)];
        moments.iter_mut().zip((0..variables).flat_map(ending_in)).for_each(|(out, &sum)| *out = sum.into());
    }

    /// `slopes` are those of the loss in the bag's moments.
    fn gradient(
        &mut self,
        points: &Array2<f32>,
        batch: &Batch,
        bag: Range<usize>,
        slopes: &[f64],
        out: &mut [f32],
    ) {
        let (dim, lower) = (self.series.dim, self.lower.len());
        for (entry, &(place, power)) in self.table.iter_mut().zip(&self.series.derivatives) {
            *entry = power * slopes[place as usize] as f32;
        }
        for (first, out) in bag.clone().step_by(CHUNK).zip(out.chunks_mut(CHUNK * dim)) {
            let len = self.load(points, batch, &bag, first);
            // The variables have served, so their lines take the result.
            let result = MatMut::from_row_major_slice_mut(self.variables[1..].as_flattened_mut(), dim, CHUNK);
            let table = MatRef::from_row_major_slice(&self.table[..dim * lower], dim, lower);
            multiply_into(result.subcols_mut(0, len), Accum::Replace, table, lines(&self.lower, len), 1.0);
            for (lane, point) in out.chunks_mut(dim).enumerate() {
                point.iter_mut().zip(&self.variables[1..]).for_each(|(out, line)| *out = line[lane]);
            }
        }
    }
}

fn lines(lines: &[[f32; CHUNK]], len: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(lines.as_flattened(), lines.len(), CHUNK).subcols(0, len)
}
