//! Chooses the blend of kernels between points: first a transform, then a bandwidth. The average of the candidates
//! stays unless one of them clearly beats it, as judged by a linear ridge that leaves out one group at a time.

use std::collections::BTreeMap;

use ndarray::Array1;

use super::{beats, reuse_or_decompose};
use crate::learner::ridge::{Ridge, default_penalties};
use crate::model::bank::Bank;
use crate::model::blend::Blend;
use crate::model::problem::Problem;
use crate::runtime::{Job, Result};

/// These are enough to tell a clear gain, and take milliseconds.
const MOST_JUDGED_BAGS: usize = 256;
/// Fewer give no usable standard error.
const FEWEST_GROUPS: usize = 6;

struct Judge<'a> {
    job: &'a Job<'a>,
    bank: &'a Bank<'a>,
    /// The judged bags, as positions among the reference bags.
    rows: Vec<usize>,
    /// The decompositions, which need no labels.
    ridges: BTreeMap<Blend, Option<Ridge>>,
}

/// A blend for each of several problems, which are on the sorted bags `kept` of those that the bank has.
pub(in crate::model) fn choose_blends(
    job: &Job,
    bank: &Bank,
    kept: &[usize],
    problems: &[Problem],
) -> Result<Vec<Blend>> {
    let (views, kernels) = bank.grid.shape();
    if views * kernels == 1 {
        return Ok(vec![Blend::ALL; problems.len()]);
    }
    let (bags, rows) = judged(bank, kept);
    let mut judge = Judge { job, bank, rows, ridges: BTreeMap::new() };
    let choose = |problem: &Problem| {
        let problem = problem.select(&bags);
        if problem.groups.len() < FEWEST_GROUPS {
            return Ok(Blend::ALL);
        }
        let mut best = (Blend::ALL, judge.losses(Blend::ALL, &problem)?);
        if views > 1 {
            let rivals = (0..views).map(|view| Blend { view: Some(view), kernel: None });
            best = judge.challenge(best, rivals, &problem)?;
        }
        if kernels > 1 {
            let view = best.0.view;
            let rivals = (0..kernels).map(|kernel| Blend { view, kernel: Some(kernel) });
            best = judge.challenge(best, rivals, &problem)?;
        }
        Ok(best.0)
    };
    problems.iter().map(choose).collect()
}

/// The bags to judge by, as sorted positions among those kept, and as positions among the reference bags.
/// They are spaced evenly by a number that comes from their data, so that their order in the list does not matter.
fn judged(bank: &Bank, kept: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let row_of = |(position, bag)| Some((position, bank.references.binary_search(bag).ok()?));
    let all: (Vec<usize>, Vec<usize>) = kept.iter().enumerate().filter_map(row_of).unzip();
    let (positions, rows) = &all;
    if rows.len() <= MOST_JUDGED_BAGS {
        return all;
    }
    let keys = bank.grid.keys(rows);
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by(|&first, &second| keys[first].total_cmp(&keys[second]));
    let mut chosen: Vec<usize> =
        (0..MOST_JUDGED_BAGS).map(|step| order[step * rows.len() / MOST_JUDGED_BAGS]).collect();
    chosen.sort_unstable();
    chosen.into_iter().map(|index| (positions[index], rows[index])).unzip()
}

impl Judge<'_> {
    /// Each group's held-out loss, at the blend's best penalty.
    fn losses(&mut self, blend: Blend, problem: &Problem) -> Result<Array1<f64>> {
        self.job.poll()?;
        let weights = problem.weights();
        let known = self.ridges.entry(blend).or_default();
        let gram = || Ok(self.bank.grid.blended(blend, &self.rows)?.gram);
        let ridge = reuse_or_decompose(known, &weights, || Ridge::new(self.job, &gram()?, &weights))?;
        let penalties = default_penalties(ridge.spread, weights.len());
        let held_out = ridge.held_out(&problem.target.matrix(), &penalties, &problem.groups)?;
        let losses = held_out.iter().map(|scores| problem.group_errors(scores, &weights));
        Ok(losses.min_by(|first, second| order(first.sum(), second.sum())).unwrap_or_default())
    }

    /// The best of the rivals if it beats the holder by a standard error of their difference, and else the holder.
    fn challenge(
        &mut self,
        holder: (Blend, Array1<f64>),
        rivals: impl Iterator<Item = Blend>,
        problem: &Problem,
    ) -> Result<(Blend, Array1<f64>)> {
        let rivals: Vec<(Blend, Array1<f64>)> =
            rivals.map(|blend| Ok((blend, self.losses(blend, problem)?))).collect::<Result<_>>()?;
        let best = rivals.into_iter().min_by(|first, second| order(first.1.sum(), second.1.sum()));
        let is_clear = |(_, losses): &(Blend, Array1<f64>)| {
            let gains = &holder.1 - losses;
            let standard_error = gains.std(1.0) * (gains.len() as f64).sqrt();
            gains.sum() > standard_error && beats(losses.sum(), holder.1.sum())
        };
        Ok(best.filter(is_clear).unwrap_or(holder))
    }
}

/// Of two losses, which are never negative; NaN comes last.
fn order(first: f64, second: f64) -> std::cmp::Ordering {
    first.abs().total_cmp(&second.abs())
}
