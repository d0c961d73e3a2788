//! Labels as they might have fallen if they had nothing to do with the bags' points.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::function::factorial::ln_factorial;

use crate::adjust::confounders;
use crate::bags::Bags;
use crate::model::Problem;
use crate::runtime::statistics::order_by;
use crate::runtime::{Job, Report, Result};

/// With fewer distinct shuffles than this, a p-value cannot reach 0.01.
const FEW: f64 = 100.0;

/// Groups that have one label trade it with others that are alike in their covariates. The bags of a group with
/// several labels trade among themselves.
pub(super) struct Shuffles {
    /// The members of a pool trade with each other. Each is one bag, or a whole group.
    pools: Vec<Vec<Vec<usize>>>,
    count: usize,
    /// The groups that have several labels.
    pub(super) mixed: Vec<Vec<usize>>,
    distinct: f64,
    random: ChaCha8Rng,
}

impl Shuffles {
    pub(super) fn new(job: &Job, bags: &Bags, problem: &Problem, seed: u64) -> Result<Self> {
        let mut keys = vec![0.0; bags.len()];
        bags.canonical_order(job)?.into_iter().enumerate().for_each(|(place, bag)| keys[bag] = place as f64);
        let ordered = |group: &Vec<usize>| {
            order_by(&group.iter().map(|&bag| keys[bag]).collect::<Vec<f64>>())
                .into_iter()
                .map(|own| group[own])
                .collect()
        };
        let mut groups: Vec<Vec<usize>> = problem.groups.iter().map(ordered).collect();
        groups.sort_by(|first, second| keys[first[0]].total_cmp(&keys[second[0]]));
        let observed = problem.outcome.observed();
        let label =
            |bag: usize| observed.row(bag).iter().map(|value| (value + 0.0).to_bits()).collect::<Vec<u64>>();
        let (uniform, mixed): (Vec<Vec<usize>>, Vec<Vec<usize>>) =
            groups.into_iter().partition(|group| group.iter().all(|&bag| label(bag) == label(group[0])));
        let of_groups = confounders::strata(bags, &uniform)
            .into_iter()
            .map(|own| own.iter().map(|&group| uniform[group].clone()).collect());
        let of_bags = mixed.iter().map(|group| group.iter().map(|&bag| vec![bag]).collect());
        let pools: Vec<Vec<Vec<usize>>> = of_groups.chain(of_bags).collect();
        let arrangements = |pool: &Vec<Vec<usize>>| {
            let mut labels: Vec<Vec<u64>> = pool.iter().map(|member| label(member[0])).collect();
            labels.sort_unstable();
            ln_factorial(labels.len() as u64)
                - labels.chunk_by(|a, b| a == b).map(|same| ln_factorial(same.len() as u64)).sum::<f64>()
        };
        let distinct = pools.iter().map(arrangements).sum::<f64>().exp().round().min(f64::MAX);
        if distinct < FEW {
            let limit = if distinct == 1.0 {
                "no shuffle changes the labels, so the test can find nothing".to_owned()
            } else {
                format!(
                    "the labels have only {distinct} distinct shuffles, so the p-value cannot fall much below {:.2}",
                    distinct.recip()
                )
            };
            job.warn(&format!("{limit}; it needs more groups or bags that are alike in their covariates"));
        }
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random = ChaCha8Rng::from_seed(random.random());
        Ok(Self { pools, count: bags.len(), mixed, distinct, random })
    }

    /// The bag that each takes its label from.
    pub(super) fn draw(&mut self) -> Vec<usize> {
        let (mut donors, mut firsts) = (vec![0; self.count], Vec::new());
        for members in &self.pools {
            firsts.clear();
            firsts.extend(members.iter().map(|member| member[0]));
            firsts.shuffle(&mut self.random);
            members
                .iter()
                .zip(&firsts)
                .for_each(|(member, &donor)| member.iter().for_each(|&bag| donors[bag] = donor));
        }
        donors
    }

    /// Adds the chance of a statistic at least as high as the first among all of them.
    pub(super) fn describe(&self, report: &mut Report, statistics: &[f64]) {
        let bar = statistics[0] - 1e-9 * statistics[0].abs();
        let as_high = statistics
            .iter()
            .filter(|&&statistic| statistic >= bar || statistic.is_nan() || bar.is_nan())
            .count();
        report.add_numbers("p_value", [as_high as f64 / statistics.len() as f64]);
        report.add_numbers("distinct_shuffles", [self.distinct]);
    }
}
