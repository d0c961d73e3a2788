//! The folds of a cross-validation: drawn, or given by the caller.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Round;
use crate::bags::{Bags, mention};
use crate::learner::{complement, deal_folds};
use crate::model::labels::Labels;
use crate::model::problem::Problem;
use crate::runtime::{Job, Result, Settings, ensure, error};

pub(super) fn rounds(
    job: &Job,
    bags: &Bags,
    labels: &Labels,
    problem: &Problem,
    settings: Settings,
    random: &mut ChaCha8Rng,
) -> Result<Vec<Round>> {
    let rounds = match labels.folds_of(job, bags)? {
        Some(rounds) => {
            ensure!(
                !settings.is_set("folds") && !settings.is_set("repeats"),
                Option,
                "the folds are given, so leave out \"folds\" and \"repeats\""
            );
            rounds
        }
        None => (0..settings.count("repeats"))
            .map(|_| draw(bags, problem, settings.count("folds"), random))
            .collect(),
    };
    for tested in rounds.iter().flatten() {
        if let Some(group) = problem.groups.iter().find(|group| {
            group
                .iter()
                .any(|bag| tested.binary_search(bag).is_ok() != tested.binary_search(&group[0]).is_ok())
        }) {
            return Err(error!(
                Data,
                "the given folds separate the group of bag {}",
                mention(job, bags.names(), group[0])
            ));
        }
        let kept = problem.select(&complement(tested, bags.len()));
        ensure!(kept.groups.len() > 1, Data, "a fold leaves fewer than two bags or groups to train on");
    }
    Ok(rounds)
}

/// Stratified folds that keep groups whole. Named bags get the same folds in whatever order they come.
fn draw(bags: &Bags, problem: &Problem, count: usize, random: &mut ChaCha8Rng) -> Round {
    let mut order: Vec<usize> = (0..bags.len()).collect();
    if let Some(names) = bags.names() {
        order.sort_by_key(|&bag| &names[bag]);
    }
    let mut keys = vec![0.0; bags.len()];
    order.into_iter().for_each(|bag| keys[bag] = random.random());
    deal_folds(&problem.groups, &problem.strata(), &keys, count)
}

/// The sets of bags within which labels may be shuffled. Folds that were balanced on the true classes must
/// stay balanced, or the shuffled labels would do worse than chance, and the true ones look better than they are.
pub(super) fn exchangeable(round: &Round, problem: &Problem) -> Vec<Vec<usize>> {
    let strata = problem.strata();
    let mixed = |fold: &&Vec<usize>| fold.iter().any(|&bag| strata[bag] != strata[fold[0]]);
    if 2 * round.iter().filter(mixed).count() <= round.len() {
        return vec![(0..problem.len()).collect()];
    }
    let mut tested = round.concat();
    tested.sort_unstable();
    round.iter().cloned().chain([complement(&tested, problem.len())]).collect()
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
