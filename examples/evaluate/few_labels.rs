//! Learning from a few labelled bags of each class, without and with an encoder.

use std::collections::{BTreeMap, BTreeSet};

use distkern::Options;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::table::Timed;
use crate::validation::Validation;

const DRAWS_PER_FOLD: usize = 10;

/// The means over the first round's folds, without and with an encoder. Both are fitted to the same draws.
pub fn run(validation: &Validation, per_class: usize, encoder_options: &Options) -> Result<Vec<Timed>> {
    let Validation { context, data, .. } = validation;
    let groups = data.groups.as_deref().or(data.bags.names()).unwrap_or_default();
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for tested in data.first_round() {
        let training: Vec<usize> =
            (0..data.bags.len()).filter(|bag| tested.binary_search(bag).is_err()).collect();
        let sets: Vec<Vec<usize>> = (0..DRAWS_PER_FOLD)
            .map(|_| draw(&training, &data.label_texts, groups, per_class, &mut random))
            .collect();
        without.push(Timed::run(|| validation.test_each(&sets, &tested, None))?);
        with.push(Timed::run(|| {
            let encoder = context.fit_encoder(&context.subset(&data.bags, &training)?, encoder_options)?;
            validation.test_each(&sets, &tested, Some(&encoder))
        })?);
    }
    Ok(vec![Timed::combined(&without), Timed::combined(&with)])
}

/// The bags of `per_class` random groups for each class, or of all groups for a class that has fewer. A group that
/// holds several classes counts for each of them.
fn draw(
    training: &[usize],
    labels: &[String],
    groups: &[String],
    per_class: usize,
    random: &mut ChaCha8Rng,
) -> Vec<usize> {
    let mut groups_by_class: BTreeMap<&String, BTreeSet<&String>> = BTreeMap::new();
    for &bag in training {
        groups_by_class.entry(&labels[bag]).or_default().insert(&groups[bag]);
    }
    let mut chosen = BTreeSet::new();
    for candidates in groups_by_class.into_values() {
        let mut candidates = Vec::from_iter(candidates);
        candidates.shuffle(random);
        candidates.sort_by_key(|group| !chosen.contains(group));
        chosen.extend(candidates.into_iter().take(per_class));
    }
    training.iter().copied().filter(|&bag| chosen.contains(&groups[bag])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draw_takes_whole_training_groups_of_each_class() {
        let texts = |letters: &str| letters.chars().map(String::from).collect::<Vec<String>>();
        let (labels, groups) = (texts("ababababcc"), texts("ppqqrrsstt"));
        for seed in 0..20 {
            let drawn =
                draw(&Vec::from_iter(2..10), &labels, &groups, 2, &mut ChaCha8Rng::seed_from_u64(seed));
            let classes: String = drawn.iter().map(|&bag| labels[bag].as_str()).collect();
            assert_eq!(classes, "ababcc");
            assert!(drawn.chunks(2).all(|pair| pair[0] >= 2 && groups[pair[0]] == groups[pair[1]]));
        }
    }
}
