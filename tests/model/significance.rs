//! Permutation tests find a difference, and keep their level when there is none.

use distkern::{Labels, Options, Report, Result};

use crate::cohort::{Lab, Warnings, groups_of, spread_bags, two_classes};
use crate::common::Random;
use crate::options;

fn p(report: Result<Report>) -> f64 {
    report.unwrap().numbers("p_value").unwrap()[0]
}

#[test]
fn tests_reject_a_difference_and_rarely_a_true_null() {
    let lab = Lab::new();
    let options = options!(permutations = 99);
    let (cloud, wide) = two_classes(3, 16);
    assert_eq!(p(lab.0.test_groups(&lab.bags(&cloud), &Labels::flags(wide.clone()), None, &options)), 0.01);
    assert_eq!(p(lab.0.test_bags(&lab.bags(&spread_bags(4, &[1.0, 1.3], 1500)), None, &options)), 0.01);
    let (mut between_bags, mut between_groups) = (0, 0);
    for seed in 0..60 {
        let mut random = Random::new(seed);
        between_bags +=
            usize::from(p(lab.0.test_bags(&lab.bags(&random.cloud(&[20, 70], 2)), None, &options)) <= 0.1);
        between_groups += usize::from(
            p(lab.0.test_groups(
                &lab.bags(&random.cloud(&[10; 16], 2)),
                &Labels::flags(wide.clone()),
                None,
                &options,
            )) <= 0.1,
        );
    }
    assert!(
        (1..=13).contains(&between_bags) && (1..=13).contains(&between_groups),
        "{between_bags} and {between_groups} of 60"
    );
}

#[test]
fn a_small_group_of_small_bags_is_no_difference() {
    let (lab, mut random, options) = (Lab::new(), Random::new(5), options!(permutations = 99));
    let small: Vec<bool> = (0..27).map(|bag| bag < 6).collect();
    let sizes: Vec<usize> = small.iter().map(|&small| if small { 4 } else { 24 }).collect();
    let labels = Labels::flags(small);
    let rejects = |_: &usize| {
        p(lab.0.test_groups(&lab.bags(&random.cloud(&sizes, 4)), &labels, None, &options)) <= 0.05
    };
    let rejected = (0..400).filter(rejects).count();
    assert!(rejected <= 32, "{rejected} of 400");
}

/// Fourteen patients with three samples each. One sample of the first has the other label.
fn with_a_mixed_group() -> (Vec<bool>, Labels) {
    let ill: Vec<bool> = (0..42).map(|bag| bag == 1 || bag >= 21).collect();
    (ill.clone(), Labels::flags(ill).with_groups(groups_of(3, 42)).unwrap())
}

#[test]
fn one_group_with_both_labels_does_not_hide_a_difference() {
    let (lab, (ill, labels)) = (Lab::new(), with_a_mixed_group());
    let bags = lab
        .bags(&Random::new(6).cloud(&[12; 42], 2).map(|bag, _, _, value| value + 2.5 * f64::from(ill[bag])));
    assert!(p(lab.0.test_groups(&bags, &labels, None, &Options::new())) <= 0.01);
    let options = options!(permutations = 99, folds = 3, baselines = false);
    assert!(p(lab.0.cross_validate(&bags, &labels, None, &options)) <= 0.01);
}

#[test]
fn nor_does_it_make_patients_pass_for_a_difference() {
    let (lab, (_, labels), mut random) = (Lab::new(), with_a_mixed_group(), Random::new(7));
    let rejects = |_: &usize| {
        let centres = random.matrix(14, 2);
        let cloud = random.cloud(&[6; 42], 2).map(|bag, _, column, value| value + centres[(bag / 3, column)]);
        p(lab.0.test_groups(&lab.bags(&cloud), &labels, None, &options!(permutations = 99))) <= 0.05
    };
    let rejected = (0..200).filter(rejects).count();
    assert!(rejected <= 16, "{rejected} of 200");
}

#[test]
fn too_few_distinct_shuffles_are_reported() {
    let (lab, warnings) = (Lab::new(), Warnings::default());
    let labels = Labels::flags((0..20).map(|bag| bag < 8)).with_groups(groups_of(4, 20)).unwrap();
    let bags = lab.bags(&Random::new(8).cloud(&[10; 20], 2));
    let report = lab.0.test_groups(&bags, &labels, None, &warnings.listen(Options::new())).unwrap();
    assert_eq!(report.numbers("distinct_shuffles").unwrap(), [10.0]);
    assert!(warnings.take().contains("only 10 distinct shuffles"));
}
