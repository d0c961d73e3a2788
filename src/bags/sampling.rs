//! Fewer points from each bag, drawn along the orders that come from the data.

use std::sync::Arc;

use rand::seq::{SliceRandom, index};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Binomial;

use super::{Bags, Row, Tally};
use crate::runtime::{Job, Result};

impl Bags {
    fn canonical_draws(&self, bag: usize, seed: u64) -> (Vec<Row>, ChaCha8Rng) {
        let ((rows, stream), mut random) = (self.canonical_rows(bag), ChaCha8Rng::seed_from_u64(seed));
        random.set_stream(stream);
        (rows, random)
    }

    /// A bag's points that have weight, in a random order.
    pub(crate) fn shuffled_rows(&self, bag: usize, seed: u64) -> Vec<Row> {
        let (mut rows, mut random) = self.canonical_draws(bag, seed);
        rows.shuffle(&mut random);
        rows
    }

    /// The same bags with at most `most(bag)` points each. It is a systematic sample, which stands for its bag
    /// more closely than independent draws would. Count bags become point bags.
    pub(crate) fn systematic_sample(
        &self,
        job: &Job,
        most: impl Fn(usize) -> usize + Sync,
        seed: u64,
    ) -> Result<Self> {
        let members = self.map_bags(job, |bag| {
            let ((rows, mut random), count) = (self.canonical_draws(bag, seed), most(bag).max(1));
            if rows.len() <= count {
                return rows;
            }
            let (mut rest, mut passed) = (&rows[..], 0.0);
            let draw = |stratum: usize| {
                let share = (stratum as f64 + random.random::<f64>()) / count as f64;
                while rest.len() > 1 && passed + rest[0].weight < share {
                    (passed, rest) = (passed + rest[0].weight, &rest[1..]);
                }
                Row { weight: 1.0, ..rest[0] }
            };
            (0..count).map(draw).collect()
        })?;
        self.with_members(&members)
    }

    /// About `total` points, as many from each bag, in an order that comes from the data.
    pub(crate) fn pooled(&self, job: &Job, total: usize, seed: u64) -> Result<Self> {
        let ordered = self.subset(job, &self.canonical_order(job)?)?;
        ordered.systematic_sample(job, |_| total.div_ceil(self.len()), seed)
    }

    /// The bags as they might have been had none been worth more than `most` draws. `sizes` says what each is worth.
    /// Weighted points become equal ones in every bag, or uneven weights would still tell some bags from others.
    pub(crate) fn thinned(&self, job: &Job, sizes: &[f64], most: f64, seed: u64) -> Result<Self> {
        if self.tally().is_none() && !self.is_weighted() && sizes.iter().all(|&size| size <= most) {
            return Ok(self.clone());
        }
        let members = self.map_bags(job, |bag| match self.tally() {
            Some(_) => self.thinned_counts(bag, sizes[bag], most, seed),
            None if self.size(bag) as f64 <= most && !self.is_weighted() => self.rows_of(bag).collect(),
            None => self.thinned_points(bag, sizes[bag].min(most) as usize, seed),
        })?;
        let Some(tally) = self.tally() else { return self.with_members(&members) };
        let (mut offsets, mut weights, mut items, mut draws) = (vec![0], Vec::new(), Vec::new(), Vec::new());
        for rows in &members {
            let total: f64 = rows.iter().map(|row| row.weight).sum();
            weights.extend(rows.iter().map(|row| row.weight / total));
            items.extend(rows.iter().map(|row| row.stored as u32));
            offsets.push(items.len());
            draws.push(total);
        }
        Ok(Self {
            tally: Some(Tally::new(tally.items.clone(), items, draws)),
            weights: Some(Arc::new(weights)),
            starts: offsets[..self.len()].into(),
            offsets: offsets.into(),
            ..self.clone()
        })
    }

    /// So many different points, each with a chance in proportion to its weight, by sequential Poisson sampling.
    fn thinned_points(&self, bag: usize, count: usize, seed: u64) -> Vec<Row> {
        let mut rows: Vec<(usize, Row)> = self.shuffled_rows(bag, seed).into_iter().enumerate().collect();
        let key = |(place, row): &(usize, Row)| (*place as f64 + 0.5) / row.weight;
        rows.sort_by(|first, second| key(first).total_cmp(&key(second)));
        rows.into_iter().take(count.max(1)).map(|(_, row)| Row { weight: 1.0, ..row }).collect()
    }

    /// Up to `most` of a count bag's `size` draws, taken without replacement. The weights of the result are its counts.
    /// A bag that loses none becomes whole counts too, or its rounding would tell it from those that did.
    fn thinned_counts(&self, bag: usize, size: f64, most: f64, seed: u64) -> Vec<Row> {
        let (mut rows, mut random) = self.canonical_draws(bag, seed);
        let counts: Vec<u64> = rows.iter().map(|row| (row.weight * size).round().max(1.0) as u64).collect();
        let total: u64 = counts.iter().sum();
        let wanted = total.min(most as u64);
        let chance = wanted as f64 / total as f64;
        let thin =
            |&count: &u64| random.sample(Binomial::new(count, chance).expect("the chance is at most 1"));
        let mut kept: Vec<u64> = counts.iter().map(thin).collect();
        // Keeping each draw by chance misses the total by about its root, so that many are then moved at random.
        let found: u64 = kept.iter().sum();
        let movable = if found > wanted { found } else { total - found };
        let mut moved =
            index::sample(&mut random, movable as usize, found.abs_diff(wanted) as usize).into_vec();
        moved.sort_unstable();
        let (mut moved, mut passed) = (moved.into_iter().peekable(), 0);
        for (kept, count) in kept.iter_mut().zip(counts) {
            passed += if found > wanted { *kept } else { count - *kept };
            let own = std::iter::from_fn(|| moved.next_if(|&draw| (draw as u64) < passed)).count() as u64;
            *kept = if found > wanted { *kept - own } else { *kept + own };
        }
        rows.iter_mut().zip(kept).for_each(|(row, count)| row.weight = count as f64);
        rows.retain(|row| row.weight > 0.0);
        rows.sort_unstable_by_key(|row| row.stored);
        rows
    }
}
