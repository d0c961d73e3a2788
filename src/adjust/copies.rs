//! Bags that were entered more than once. A copy in training would vouch for its twin in a test.

use statrs::function::factorial::ln_factorial;

use super::kernel_copies;
use crate::bags::{Bags, mention};
use crate::runtime::{Job, Result};

/// A bag that makes up over this share of all bags is a common value, as tiny bags of a few levels have, and no copy.
const COMMON_SHARE: f64 = 0.125;
/// Nor is one whose points repeat so much that a new sample of them would be the same with more than this chance.
const COINCIDENCE: f64 = 1e-3;
const SHOWN: usize = 8;

/// The sets of identical bags that `groups` would separate. One identical panel makes a copy. `is_kernel` says that the
/// bags are the rows of a kernel matrix among themselves.
pub(crate) fn find(
    job: &Job,
    bags: &Bags,
    is_kernel: bool,
    groups: &[Vec<usize>],
) -> Result<Vec<Vec<usize>>> {
    let (group_of, most) = (group_numbers(groups), (COMMON_SHARE * bags.len() as f64).max(2.0));
    let mut sets = Vec::new();
    for part in bags.parts() {
        let mut identical = part.identical_sets(job)?;
        if is_kernel {
            let near = kernel_copies::sets(job, &part)?;
            identical.retain(|exact| !near.iter().any(|set| exact.iter().all(|bag| set.contains(bag))));
            identical.extend(near);
        }
        let identical = identical.into_iter().filter(|set| {
            set.len() as f64 <= most && set.iter().any(|&bag| group_of[bag] != group_of[set[0]])
        });
        for set in identical {
            if !recurs_by_chance(&part.subset(job, &set[..1])?.loaded(job)?.multiplicities(0)) {
                sets.push(set);
            }
        }
    }
    sets.sort_unstable();
    sets.dedup();
    Ok(sets)
}

/// Whether points that occur these numbers of times could well be drawn again, as those of a single cell type are.
fn recurs_by_chance(counts: &[u64]) -> bool {
    let total: u64 = counts.iter().sum();
    let own =
        counts.iter().map(|&count| count as f64 * (count as f64 / total as f64).ln() - ln_factorial(count));
    total > counts.len() as u64 && ln_factorial(total) + own.sum::<f64>() > COINCIDENCE.ln()
}

/// The group of each bag.
pub(crate) fn group_numbers(groups: &[Vec<usize>]) -> Vec<usize> {
    let mut numbers = vec![0; groups.iter().map(Vec::len).sum()];
    groups.iter().zip(0..).for_each(|(group, number)| group.iter().for_each(|&bag| numbers[bag] = number));
    numbers
}

/// The groups, with all that share a set of `copies` joined.
pub(crate) fn join(groups: &[Vec<usize>], copies: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let (mut group_of, mut joined) = (group_numbers(groups), groups.to_vec());
    for pair in copies.iter().flat_map(|set| set.windows(2)) {
        let (kept, emptied) = (group_of[pair[0]], group_of[pair[1]]);
        let moved = std::mem::take(&mut joined[emptied]);
        moved.iter().for_each(|&bag| group_of[bag] = kept);
        joined[kept].extend(moved);
    }
    joined.retain(|group| !group.is_empty());
    joined.iter_mut().for_each(|group| group.sort_unstable());
    joined
}

pub(crate) fn warn(job: &Job, bags: &Bags, copies: &[Vec<usize>]) {
    let name = |set: &Vec<usize>| {
        set.iter().map(|&bag| mention(job, bags.names(), bag)).collect::<Vec<_>>().join(" = ")
    };
    let mut shown: Vec<String> = copies.iter().take(SHOWN).map(name).collect();
    shown.extend((copies.len() > SHOWN).then(|| format!("and {} more sets", copies.len() - SHOWN)));
    job.warn(&format!(
        "these bags are identical, so they stay together in every split and shuffle: {}",
        shown.join(", ")
    ));
}
