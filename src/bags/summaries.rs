//! Simple statistics of the points.

use super::{Bags, Element, Naming, ROWS_PER_TASK, Values, for_values, median};
use crate::runtime::{Job, Result, vectorised};

const CENTRE_SAMPLE: usize = 127;
const DISTANCE_SAMPLE: usize = 128;
/// Equally weighted points are summed this many at a time, as one long row that fills whole vectors.
const ROWS_PER_SUM: usize = 16;

impl Bags {
    /// The stored rows of up to `most` points, evenly spaced through the bags.
    pub(crate) fn spaced_rows(&self, most: usize) -> Vec<usize> {
        let points = self.point_count();
        let count = self.point_count().min(most);
        let chosen = (0..count).map(|rank| (2 * rank + 1) * points / (2 * count));
        chosen.map(|point| self.row(self.bag_of(point), point).stored).collect()
    }

    /// Each feature's median over some of the points. Outliers cannot drag it away from the others.
    pub(crate) fn rough_centre(&self) -> Vec<f64> {
        let sample = self.spaced_rows(CENTRE_SAMPLE);
        (0..self.dim())
            .map(|feature| {
                median(&mut sample.iter().map(|&row| self.value(row, feature)).collect::<Vec<_>>())
            })
            .collect()
    }

    /// The median distance between some pairs of the points, if there are two.
    pub(crate) fn usual_distance(&self) -> Option<f64> {
        let distance = |pair: &[usize]| {
            let square = |feature| (self.value(pair[0], feature) - self.value(pair[1], feature)).powi(2);
            (0..self.dim()).map(square).sum::<f64>().sqrt()
        };
        let mut distances: Vec<f64> = self.spaced_rows(DISTANCE_SAMPLE).windows(2).map(distance).collect();
        (!distances.is_empty()).then(|| median(&mut distances))
    }

    /// |x|² of each point, bag after bag. For items without coordinates it is the item kernel's diagonal.
    pub(crate) fn squared_norms(&self, job: &Job) -> Result<Vec<f64>> {
        if let Some(tally) = self.tally().filter(|_| !self.has_coordinates()) {
            let kernel = tally.items.kernel.as_ref();
            return Ok(self
                .rows()
                .map(|row| kernel.map_or(1.0, |kernel| kernel[(row.stored, row.stored)]))
                .collect());
        }
        self.map_points(job, 1, |point, norm| norm[0] = point.iter().map(|value| value * value).sum())
    }

    /// The same bags, each reduced to one point at its weighted mean.
    pub(crate) fn means(&self, job: &Job) -> Result<Self> {
        self.require_coordinates("a bag's mean")?;
        let dim = self.dim();
        let step = (ROWS_PER_TASK * self.len()).div_ceil(self.point_count());
        let scratch = || vec![0.0; ROWS_PER_SUM * dim];
        let means = job.filled((self.len(), dim), step, "the bags' means", scratch, |sums, first, means| {
            for (mean, bag) in means.chunks_mut(dim).zip(first..) {
                for_values!(self.values(), values => vectorised!(_simd => self.add_mean(values, bag, sums, mean)));
            }
        })?;
        let offsets: Vec<usize> = (0..=self.len()).collect();
        let points = Self::assemble(Values::F64(means), dim, &offsets, None, Naming::default());
        Ok(Self {
            values: points.values,
            tally: None,
            weights: None,
            starts: points.starts,
            offsets: points.offsets,
            caller_rows: None,
            ..self.clone()
        })
    }

    #[inline(always)]
    fn add_mean<T: Element>(&self, values: &[T], bag: usize, sums: &mut [f64], mean: &mut [f64]) {
        let (dim, size) = (self.dim(), self.size(bag));
        if self.is_weighted() || self.tally().is_some() {
            for row in self.rows_of(bag) {
                add_scaled(mean, row.weight, &values[row.stored * dim..][..dim]);
            }
            return;
        }
        let sums = &mut sums[..size.min(ROWS_PER_SUM) * dim];
        let weight = 1.0 / size as f64;
        sums.fill(0.0);
        for rows in values[self.starts[bag] * dim..][..size * dim].chunks(sums.len()) {
            add_scaled(sums, weight, rows);
        }
        for part in sums.chunks(dim) {
            add_scaled(mean, 1.0, part);
        }
    }
}

#[inline(always)]
fn add_scaled<T: Element>(sums: &mut [f64], weight: f64, values: &[T]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += weight * value.widen();
    }
}
