//! The points that shares are counted in.
//!
//! The root of a small bag's share is lower, on average, than that of a large one's. So where size goes with the outcome,
//! all bags are cut down to a size at which it no longer does.

use super::assignment::tally;
use crate::adjust::size;
use crate::bags::{Bags, Row};
use crate::model::Problem;
use crate::runtime::{Job, Result};

/// The search takes about this many points, or values if that is fewer.
const POINTS: usize = 1 << 18;
const VALUES: usize = 1 << 23;
const FEWEST_IN_A_BAG: usize = 64;
/// A weighted bag is searched as up to this many equal draws for each of its points.
const DRAWS_PER_POINT: usize = 16;

pub(super) struct Sample<'a> {
    pub(super) bags: &'a Bags,
    /// The draws that each bag is worth, and the most that may be used.
    sizes: Vec<f64>,
    pub(super) cap: Option<f64>,
    seed: u64,
}

impl<'a> Sample<'a> {
    pub(super) fn new(job: &Job, bags: &'a Bags, problem: &Problem, seed: u64) -> Result<Self> {
        let sizes = size::sizes(job, bags)?;
        Ok(Self { bags, cap: size::choose_cap(&sizes, problem.outcome.targets())?, sizes, seed })
    }

    /// What each bag is worth, if it gives at most `most` draws.
    pub(super) fn sizes(&self, most: f64) -> Vec<f64> {
        self.sizes.iter().map(|size| size.min(most).min(self.cap.unwrap_or(most))).collect()
    }

    /// A bag's points, up to the cap and to `most`, in a random order.
    fn rows(&self, bag: usize, most: f64) -> Vec<Row> {
        let mut rows = self.bags.shuffled_rows(bag, self.seed);
        let kept = rows.len() as f64 * self.cap.unwrap_or(most).min(most) / self.sizes[bag];
        rows.truncate((kept.round() as usize).max(1));
        rows
    }

    /// Each bag's share of each of `count` kinds of points, as a list for each kind.
    pub(super) fn shares(
        &self,
        job: &Job,
        count: usize,
        is_capped: bool,
        kind_of: impl Fn(usize, Row) -> Option<usize> + Sync,
    ) -> Result<Vec<Vec<f64>>> {
        let by_bag = self.bags.map_bags(job, |bag| {
            let kind_of = |row| kind_of(bag, row);
            match self.cap.filter(|&cap| is_capped && cap < self.sizes[bag]) {
                Some(cap) => tally(self.rows(bag, cap), count, kind_of),
                None => tally(self.bags.rows_of(bag), count, kind_of),
            }
        })?;
        Ok((0..count).map(|kind| by_bag.iter().map(|shares| shares[kind]).collect()).collect())
    }

    /// The most points that the search takes from a bag: the largest number that keeps all within the budget.
    pub(super) fn searched_size(&self) -> usize {
        let budget = POINTS.min(VALUES / self.bags.dim());
        let points =
            |bag: usize| self.bags.size(bag) * if self.bags.is_weighted() { DRAWS_PER_POINT } else { 1 };
        let total = |most: usize| (0..self.bags.len()).map(|bag| points(bag).min(most)).sum::<usize>();
        let steps: Vec<usize> = (FEWEST_IN_A_BAG..=budget).step_by(FEWEST_IN_A_BAG).collect();
        FEWEST_IN_A_BAG * steps.partition_point(|&most| total(most) <= budget).max(1)
    }

    /// The stored rows that the search takes from each bag. They count equally.
    pub(super) fn searched(&self, job: &Job, most: usize) -> Result<Vec<Vec<usize>>> {
        self.bags.map_bags(job, |bag| {
            let rows = self.rows(bag, most as f64);
            if !self.bags.is_weighted() {
                return rows.iter().map(|row| row.stored).collect();
            }
            let count = most.min(DRAWS_PER_POINT * rows.len());
            let scale = count as f64 / rows.iter().map(|row| row.weight).sum::<f64>();
            let (mut drawn, mut passed) = (Vec::with_capacity(count), 0.5);
            for row in rows {
                passed += row.weight * scale;
                drawn.resize(passed as usize, row.stored);
            }
            drawn
        })
    }
}
