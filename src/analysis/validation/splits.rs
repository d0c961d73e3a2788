//! The folds of a cross-validation: drawn, or given by the caller.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Round, ValidationOptions};
use crate::bags::{Bags, mention};
use crate::learner::deal_folds;
use crate::model::{Problem, Study};
use crate::runtime::{Job, Result, ensure, error};

pub(super) fn rounds(
    job: &Job,
    Study { bags, labels, problem, specification, .. }: &Study,
    options: &ValidationOptions,
) -> Result<Vec<Round>> {
    let rounds: Vec<Round> = match labels.folds_of(job, bags)? {
        Some(rounds) => {
            ensure!(
                !options.are_chosen,
                Option,
                "the folds are given, so leave out \"folds\" and \"repeats\""
            );
            let groups = labels.groups_of(job, bags)?;
            rounds
                .iter()
                .map(|round| with_whole_groups(job, bags, round, &groups, problem))
                .collect::<Result<_>>()?
        }
        None => {
            // Bags get the same folds in whatever order they come.
            let mut order = bags.canonical_order(job)?;
            if let Some(names) = bags.names() {
                order.sort_by_key(|&bag| &names[bag]);
            }
            let (mut random, mut keys) =
                (ChaCha8Rng::seed_from_u64(specification.view_options.seed), vec![0.0; bags.len()]);
            let draw = |_| {
                order.iter().for_each(|&bag| keys[bag] = random.random());
                deal_folds(&problem.groups, &problem.strata(), &keys, options.folds)
            };
            (0..options.repeats).map(draw).collect()
        }
    };
    for tested in rounds.iter().flatten() {
        let kept = problem.groups.iter().filter(|group| tested.binary_search(&group[0]).is_err());
        ensure!(kept.count() > 1, Data, "a fold leaves fewer than two bags or groups to train on");
    }
    Ok(rounds)
}

/// A round that the caller gave, which must not separate the caller's `groups`. A copy of a bag moves to its twin's fold.
fn with_whole_groups(
    job: &Job,
    bags: &Bags,
    round: &Round,
    groups: &[Vec<usize>],
    problem: &Problem,
) -> Result<Round> {
    let mut fold_of = vec![None; bags.len()];
    round
        .iter()
        .enumerate()
        .for_each(|(fold, tested)| tested.iter().for_each(|&bag| fold_of[bag] = Some(fold)));
    if let Some(group) =
        groups.iter().find(|group| group.iter().any(|&bag| fold_of[bag] != fold_of[group[0]]))
    {
        return Err(error!(
            Data,
            "the given folds separate the group of bag {}",
            mention(job, bags.names(), group[0])
        ));
    }
    let mut whole = vec![Vec::new(); round.len()];
    problem
        .groups
        .iter()
        .for_each(|group| fold_of[group[0]].into_iter().for_each(|fold| whole[fold].extend(group)));
    whole.retain(|tested| !tested.is_empty());
    whole.iter_mut().for_each(|tested| tested.sort_unstable());
    ensure!(!whole.is_empty(), Data, "every bag that the given folds test is a copy of a training bag");
    Ok(whole)
}

/// Each bag's fold as the caller's language counts, or NaN.
pub(super) fn fold_numbers(job: &Job, round: &Round, bags: usize) -> Vec<f64> {
    let mut numbers = vec![f64::NAN; bags];
    round
        .iter()
        .enumerate()
        .for_each(|(fold, tested)| tested.iter().for_each(|&bag| numbers[bag] = job.position(fold) as f64));
    numbers
}
