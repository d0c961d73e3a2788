//! Portions of bags too large to copy whole: slices that cover them, and samples that stand for them.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Bags, Naming, Values};
use crate::runtime::{Job, Result, memory};

/// Consecutive whole bags, or a stretch of one. Count bags become point bags.
pub(crate) struct Slice {
    pub(crate) bags: Bags,
    pub(crate) first_bag: usize,
    /// Its points, among those of all the bags.
    pub(crate) points: Range<usize>,
    /// The share of its bag's weight that a stretch has; 1 for whole bags.
    pub(crate) share: f64,
}

impl Bags {
    /// A bag for each row.
    pub(crate) fn of_single_points(points: Array2<f64>, features: Option<Vec<String>>) -> Self {
        let dim = points.ncols();
        let offsets = (0..=points.nrows()).collect::<Vec<usize>>();
        let values = Values::F64(points.into_raw_vec_and_offset().0);
        Self::assemble(values, dim, &offsets, None, Naming { features, ..Naming::default() })
    }

    /// Slices within both limits that hold every point of positive weight.
    pub(crate) fn slices(&self, most_points: usize, most_bags: usize) -> impl Iterator<Item = Result<Slice>> {
        let mut start = 0;
        let ranges = std::iter::from_fn(move || {
            let bag = (start < self.point_count()).then(|| self.bag_of(start))?;
            let end = if self.size(bag) > most_points {
                let stretch = self.size(bag).div_ceil(self.size(bag).div_ceil(most_points));
                self.offsets[bag + 1].min(start + stretch)
            } else {
                let ends = &self.offsets[bag + 1..=self.len().min(bag + most_bags)];
                ends[ends.partition_point(|&end| end - start <= most_points) - 1]
            };
            Some(std::mem::replace(&mut start, end)..end)
        });
        ranges.filter_map(|points| self.slice(points).transpose())
    }

    fn slice(&self, points: Range<usize>) -> Result<Option<Slice>> {
        let first_bag = self.bag_of(points.start);
        let last_bag = self.bag_of(points.end - 1);
        let skipped = points.start - self.offsets[first_bag];
        let inner_ends = self.offsets[first_bag + 1..=last_bag].iter().map(|end| end - points.start);
        let mut bags = Self {
            starts: self.starts[first_bag..=last_bag].iter().map(|start| start + skipped).collect(),
            offsets: std::iter::once(0).chain(inner_ends).chain([points.len()]).collect(),
            names: None,
            covariates: Arc::default(),
            caller_rows: None,
            imputed: None,
            ..self.clone()
        };
        let mut share = (points.len() as f64 / self.size(first_bag) as f64).min(1.0);
        let reweighted = share < 1.0 && self.is_weighted();
        if reweighted {
            share = bags.rows().map(|row| row.weight).sum();
        }
        if share == 0.0 {
            return Ok(None);
        }
        if reweighted || self.tally().is_some() {
            let values = bags.copy_values(&(0..self.dim).collect::<Vec<usize>>())?;
            bags = bags.with_values(values, self.dim, self.features.clone())?;
        }
        if reweighted {
            bags.weights = Some(Arc::new(bags.rows().map(|row| row.weight / share).collect()));
        }
        Ok(Some(Slice { bags, first_bag, points, share }))
    }

    /// Σ w² of a bag, the reciprocal of its effective size.
    pub(crate) fn concentration(&self, bag: usize) -> f64 {
        if self.is_weighted() {
            self.rows_of(bag).map(|row| row.weight * row.weight).sum()
        } else {
            (self.size(bag) as f64).recip()
        }
    }

    /// The same bags with `count(size)` equally weighted points each, drawn in proportion to weight^`power`.
    /// A bag's draws are spread evenly over its rows.
    pub(crate) fn sample(
        &self,
        job: &Job,
        count: impl Fn(usize) -> usize,
        power: i32,
        seed: u64,
    ) -> Result<Self> {
        let mut offsets = vec![0];
        for size in self.sizes() {
            offsets.push(offsets[offsets.len() - 1] + count(size).clamp(1, size));
        }
        let mut values = memory::zeros::<f64>(offsets[self.len()], self.dim, "a sample of the points")?;
        let mut rest = &mut values[..];
        let draw = |first: usize, batch: &Self| {
            let ends = offsets[first..=first + batch.len()].windows(2);
            let outs = ends.filter_map(|ends| rest.split_off_mut(..(ends[1] - ends[0]) * self.dim));
            job.for_each(outs.enumerate(), |(bag, out)| {
                // With one stream for all, bags that give few points would all give those at the same positions.
                let mut random = ChaCha8Rng::seed_from_u64(seed);
                random.set_stream((first + bag) as u64);
                batch.draw(bag, power, random, out);
            })
        };
        job.part(0.0, 0.0, || self.for_each_batch(job, usize::MAX, draw))?;
        let naming = Naming { features: self.feature_names().map(<[String]>::to_vec), ..Naming::default() };
        Ok(Self::assemble(Values::F64(values), self.dim, &offsets, None, naming))
    }

    /// Fills `out` with points of one bag.
    fn draw(&self, bag: usize, power: i32, mut random: ChaCha8Rng, out: &mut [f64]) {
        let count = out.len() / self.dim;
        let mut cumulative = Vec::new();
        if self.is_weighted() {
            cumulative.extend(self.rows_of(bag).scan(0.0, |sum, row| {
                *sum += row.weight.powi(power);
                Some(*sum)
            }));
        }
        for (stratum, point) in out.chunks_mut(self.dim).enumerate() {
            let quantile = ((stratum + 1) as f64 - random.random::<f64>()) / count as f64;
            let row = match cumulative.last() {
                Some(total) => cumulative.partition_point(|&sum| sum < quantile * total),
                None => (quantile * self.size(bag) as f64).ceil() as usize - 1,
            };
            self.read(self.row(bag, self.offsets[bag] + row).stored, point);
        }
    }
}
