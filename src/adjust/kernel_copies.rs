//! Copies in a precomputed kernel. Their rows differ by rounding of an unknown size, and in a debiased kernel also in
//! their own two columns. So they are known by lying far nearer to each other than to any other bag.

use crate::bags::Bags;
use crate::runtime::statistics::sorted;
use crate::runtime::{Job, Result};

/// Copies are at most this share as far from each other as from the next bag. Along one dimension that is also a
/// bag's chance to have such a neighbour by accident, and in more dimensions the chance is far less.
const NEARNESS: f64 = 1e-3;
/// The values of a row that show its usual spread.
const SAMPLED: usize = 32;

struct Kernel<'a> {
    bags: &'a Bags,
    /// Each bag's stored row, and its column.
    rows: Vec<usize>,
    columns: Vec<usize>,
    diagonal: Vec<f64>,
}

impl Kernel<'_> {
    fn entry(&self, row: usize, column: usize) -> f64 {
        self.bags.value(self.rows[row], self.columns[column])
    }

    /// Half the two bags' squared distance, or the largest gap between their values for another bag if that is more.
    /// `None` if it exceeds `reach`.
    fn separation(&self, first: usize, second: usize, reach: f64) -> Option<f64> {
        let own = self.diagonal[first].midpoint(self.diagonal[second]) - self.entry(first, second);
        let others = (0..self.rows.len()).filter(|&other| other != first && other != second);
        let gaps = others.map(|other| (self.entry(first, other) - self.entry(second, other)).abs());
        std::iter::once(own).chain(gaps).try_fold(0.0, |most: f64, gap| (gap <= reach).then(|| most.max(gap)))
    }

    fn spread(&self, bag: usize) -> f64 {
        let others = (0..self.rows.len()).step_by(self.rows.len().div_ceil(SAMPLED));
        let gaps = sorted(others.map(|other| (self.entry(bag, other) - self.diagonal[bag]).abs()));
        gaps[gaps.len() / 2]
    }
}

/// The sets of two or more copies, each in rising order. A matrix of the wrong shape has none, and its view refuses it.
pub(super) fn sets(job: &Job, bags: &Bags) -> Result<Vec<Vec<usize>>> {
    let count = bags.len();
    let (Ok(columns), true) = (bags.find_features(bags.names(), count, ""), bags.point_count() == count)
    else {
        return Ok(Vec::new());
    };
    let rows: Vec<usize> = bags.rows().map(|row| row.stored).collect();
    let diagonal = rows.iter().zip(&columns).map(|(&row, &column)| bags.value(row, column)).collect();
    let kernel = Kernel { bags, rows, columns, diagonal };

    let (mut sets, mut is_taken) = (Vec::new(), vec![false; count]);
    for first in 0..count {
        if is_taken[first] {
            continue;
        }
        job.poll()?;
        let (reach, mut set, mut radius) = (NEARNESS * kernel.spread(first), vec![first], 0.0_f64);
        for (other, is_taken) in is_taken.iter_mut().enumerate().skip(first + 1).filter(|(_, taken)| !**taken)
        {
            if let Some(separation) = kernel.separation(first, other, reach) {
                (*is_taken, radius) = (true, radius.max(separation));
                set.push(other);
            }
        }
        let mut others = (0..count).filter(|other| set.binary_search(other).is_err());
        if set.len() > 1 && others.all(|other| kernel.separation(first, other, radius / NEARNESS).is_none()) {
            sets.push(set);
        }
    }
    Ok(sets)
}
