//! Folds, for the search inside a fit and for cross-validation.

use std::collections::BTreeSet;

use ndarray::Array2;

use crate::runtime::statistics::order_by;

/// Deals whole groups to folds so that each class is spread evenly, and so is in every training set if it
/// has two groups. Groups are dealt in the order of `keys`, one for each example; keys that come from the
/// data make the folds independent of the order of the examples. Each fold is sorted.
pub(crate) fn deal_folds(
    groups: &[Vec<usize>],
    classes: &[usize],
    keys: &[f64],
    count: usize,
) -> Vec<Vec<usize>> {
    let class_count = classes.iter().max().map_or(0, |last| last + 1);
    let key = |group: &[usize]| group.iter().map(|&example| keys[example]).fold(f64::INFINITY, f64::min);
    let mut order: Vec<&Vec<usize>> = groups.iter().collect();
    order.sort_by(|first, second| key(first).total_cmp(&key(second)));

    let mut totals = vec![0.0; class_count];
    classes.iter().for_each(|&class| totals[class] += 1.0);
    let mut folds = vec![Vec::new(); count.min(groups.len())];
    let mut shares = vec![vec![0.0; class_count]; folds.len()];
    for group in order {
        let crowding = |fold: usize| {
            let fullest = group.iter().map(|&example| shares[fold][classes[example]]).fold(0.0, f64::max);
            (fullest, folds[fold].len())
        };
        let emptier = |first: &usize, second: &usize| {
            crowding(*first).partial_cmp(&crowding(*second)).expect("shares are finite")
        };
        let fold = (0..folds.len()).min_by(emptier).unwrap_or(0);
        group.iter().for_each(|&example| shares[fold][classes[example]] += 1.0 / totals[classes[example]]);
        folds[fold].extend(group);
    }
    folds.retain(|fold| !fold.is_empty());
    folds.iter_mut().for_each(|fold| fold.sort_unstable());
    folds
}

/// `count` examples, rising, spaced evenly in the order of their `keys`. Each value of each of the `strata` gets a
/// few, so that a rare class or site is not missed. All of them if there are no more.
pub(crate) fn spaced_sample(keys: &[f64], strata: &[Vec<usize>], count: usize) -> Vec<usize> {
    let (order, mut chosen) = (order_by(keys), BTreeSet::new());
    let spaced = |members: &[usize], count: usize| {
        let count = count.min(members.len());
        (0..count).map(|step| members[(2 * step + 1) * members.len() / (2 * count)]).collect::<Vec<usize>>()
    };
    for values in strata {
        let mut sorted = order.clone();
        sorted.sort_by_key(|&example| values[example]);
        let sets: Vec<&[usize]> =
            sorted.chunk_by(|&first, &second| values[first] == values[second]).collect();
        chosen
            .extend(sets.iter().flat_map(|members| spaced(members, count / (2 * strata.len() * sets.len()))));
    }
    let rest: Vec<usize> = order.into_iter().filter(|example| !chosen.contains(example)).collect();
    chosen.extend(spaced(&rest, count - chosen.len()));
    chosen.into_iter().collect()
}

/// The examples below `count` that are not among the sorted `tested`.
pub(crate) fn complement(tested: &[usize], count: usize) -> Vec<usize> {
    (0..count).filter(|example| tested.binary_search(example).is_err()).collect()
}

/// Turns each fold's scores, for each of several settings, into all examples' scores for each setting.
pub(super) fn gather(folds: &[Vec<usize>], by_fold: Vec<Vec<Array2<f64>>>) -> Vec<Array2<f64>> {
    let examples = folds.iter().map(Vec::len).sum();
    let mut gathered: Vec<Array2<f64>> =
        by_fold[0].iter().map(|scores| Array2::zeros((examples, scores.ncols()))).collect();
    for (tested, fold_scores) in folds.iter().zip(by_fold) {
        for (all, scores) in gathered.iter_mut().zip(fold_scores) {
            tested.iter().zip(scores.rows()).for_each(|(&example, row)| all.row_mut(example).assign(&row));
        }
    }
    gathered
}
