//! Mini-batches: some bags, and some points of each.

use rand::RngExt;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use crate::bags::Bags;
use crate::engine::Batch;
use crate::runtime::Result;

pub(super) struct Sampler<'a> {
    bags: &'a Bags,
    batch_bags: usize,
    batch_points: usize,
    /// The running sum of the weights within each bag, if there are weights.
    cumulative: Option<Vec<f64>>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(bags: &'a Bags, batch_bags: usize, batch_points: usize) -> Result<Self> {
        let mut cumulative = bags.point_weights()?;
        if let Some(weights) = &mut cumulative {
            for ends in bags.offsets().windows(2) {
                (ends[0] + 1..ends[1]).for_each(|point| weights[point] += weights[point - 1]);
            }
        }
        Ok(Self { bags, batch_bags: batch_bags.min(bags.len()), batch_points, cumulative })
    }

    /// The points in an average batch.
    pub(super) fn mean_size(&self) -> f64 {
        let drawn: usize = self.bags.sizes().map(|size| size.min(self.batch_points)).sum();
        drawn as f64 * self.batch_bags as f64 / self.bags.len() as f64
    }

    /// The numbers of a batch's points, and their division into bags. A small bag is taken whole. A large
    /// one is sampled: without replacement, or with replacement in proportion to its weights.
    pub(super) fn draw(&self, random: &mut ChaCha8Rng) -> (Vec<usize>, Batch) {
        let (mut points, mut offsets, mut weights) = (Vec::new(), vec![0], Vec::new());
        for bag in sample(random, self.bags.len(), self.batch_bags) {
            let (first, size) = (self.bags.offsets()[bag], self.bags.size(bag));
            if size <= self.batch_points {
                points.extend(first..first + size);
                weights.extend(self.bags.rows_of(bag).map(|row| row.weight));
            } else if let Some(cumulative) = &self.cumulative {
                let cumulative = &cumulative[first..first + size];
                points.extend((0..self.batch_points).map(|_| {
                    let target = (1.0 - random.random::<f64>()) * cumulative[size - 1];
                    first + cumulative.partition_point(|&sum| sum < target)
                }));
            } else {
                points.extend(sample(random, size, self.batch_points).into_iter().map(|point| first + point));
            }
            weights.resize(points.len(), 1.0 / self.batch_points as f64);
            offsets.push(points.len());
        }
        (points, Batch { offsets, weights: self.cumulative.is_some().then_some(weights) })
    }
}
