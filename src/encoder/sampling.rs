//! Mini-batches: some bags, and some points of each.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use crate::bags::Bags;
use crate::engine::Batch;
use crate::runtime::{Result, error, memory};

pub(super) struct Sampler<'a> {
    bags: &'a Bags,
    batch_bags: usize,
    batch_points: usize,
    /// For each bag that has weights and is too large to take whole, the distribution of its points.
    weighted: Vec<Option<WeightedIndex<f64>>>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(bags: &'a Bags, batch_bags: usize, batch_points: usize) -> Result<Self> {
        if bags.is_weighted() {
            memory::probe::<f64>(bags.point_count(), 1, "the weights")?;
        }
        let distribution = |bag: usize| {
            let is_sampled = bags.is_weighted() && bags.size(bag) > batch_points;
            let made = is_sampled.then(|| WeightedIndex::new(bags.rows_of(bag).map(|row| row.weight)));
            made.transpose().map_err(|cause| error!(Data, "cannot sample a bag by its weights: {cause}"))
        };
        let weighted = (0..bags.len()).map(distribution).collect::<Result<_>>()?;
        Ok(Self { bags, batch_bags: batch_bags.min(bags.len()), batch_points, weighted })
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
            } else if let Some(distribution) = &self.weighted[bag] {
                points.extend((0..self.batch_points).map(|_| first + random.sample(distribution)));
            } else {
                points.extend(sample(random, size, self.batch_points).into_iter().map(|point| first + point));
            }
            weights.resize(points.len(), 1.0 / self.batch_points as f64);
            offsets.push(points.len());
        }
        (points, Batch { offsets, weights: self.bags.is_weighted().then_some(weights) })
    }
}

/// The same batch with fewer pairs: a point that was drawn several times is there once, with all their weight.
pub(super) fn without_repeats(points: &[usize], batch: &Batch) -> (Vec<usize>, Batch) {
    let (mut kept, mut weights) = (Vec::with_capacity(points.len()), Vec::with_capacity(points.len()));
    let (mut offsets, mut drawn) = (vec![0], Vec::new());
    for ends in batch.offsets.windows(2) {
        drawn.clear();
        drawn.extend((ends[0]..ends[1]).map(|row| (points[row], batch.weight(row, ends[1] - ends[0]))));
        drawn.sort_unstable_by_key(|&(point, _)| point);
        for repeats in drawn.chunk_by(|first, second| first.0 == second.0) {
            kept.push(repeats[0].0);
            weights.push(repeats.iter().map(|(_, weight)| weight).sum());
        }
        offsets.push(kept.len());
    }
    (kept, Batch { offsets, weights: Some(weights) })
}
