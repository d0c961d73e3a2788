//! What covariates explain is not credited to the points.

use distkern::ndarray::{Array1, Axis};
use distkern::{Bags, Labels, Options};

use crate::cohort::{Lab, auc};
use crate::common::{Cloud, Random, gap};
use crate::options;

fn with(lab: &Lab, bags: &Bags, name: &str, values: &Labels) -> Bags {
    lab.0.with_covariate(bags, name, values).unwrap()
}

#[test]
fn a_test_allows_for_a_batch_and_still_finds_an_effect() {
    let (lab, mut random) = (Lab::new(), Random::new(1));
    let batches = Labels::texts((0..48).map(|bag| ["x", "y", "z"][bag % 3]));
    let mut rejections = |effect: f64, adjusted: bool, trials: usize| {
        let rejects = |_: &usize| {
            let ill: Vec<bool> = (0..48).map(|bag| random.uniform() < [0.15, 0.5, 0.85][bag % 3]).collect();
            let bags = lab.bags(&random.cloud(&[12; 48], 3).map(|bag, _, column, value| {
                value + if column == 0 { effect * f64::from(ill[bag]) } else { (bag % 3) as f64 }
            }));
            let bags = if adjusted { with(&lab, &bags, "batch", &batches) } else { bags };
            let report =
                lab.0.test_groups(&bags, &Labels::flags(ill), None, &options!(permutations = 99)).unwrap();
            report.numbers("p_value").unwrap()[0] <= 0.05
        };
        (0..trials).filter(rejects).count()
    };
    let (confounded, adjusted, real) =
        (rejections(0.0, false, 10), rejections(0.0, true, 100), rejections(1.0, true, 10));
    assert!(
        confounded >= 9 && adjusted <= 10 && real >= 9,
        "{confounded} of 10, {adjusted} of 100 and {real} of 10"
    );
}

/// Bags of noise, and an outcome that follows their ages.
fn aged(lab: &Lab, seed: u64) -> (Bags, Vec<f64>, Vec<bool>) {
    let mut random = Random::new(seed);
    let ages: Vec<f64> = (0..40).map(|_| 55.0 + 12.0 * random.normal()).collect();
    let bags = with(lab, &lab.bags(&random.cloud(&[10; 40], 3)), "age", &Labels::numbers(&ages));
    let old = ages.iter().map(|age| age + 3.0 * random.normal() > 55.0).collect();
    (bags, ages, old)
}

#[test]
fn validation_shows_that_the_points_add_nothing_to_age() {
    let (lab, mut p_values) = (Lab::new(), Vec::new());
    for seed in 0..4 {
        let (bags, _, old) = aged(&lab, seed);
        let report = lab
            .0
            .cross_validate(&bags, &Labels::flags(old), None, &options!(permutations = 19, folds = 3))
            .unwrap();
        let shape = report.shape("baselines");
        let place = |axis: usize, name: &str| {
            shape[axis].labels.as_ref().unwrap().iter().position(|own| own == name).unwrap()
        };
        let start = 3 * (place(0, "covariates") * shape[1].len + place(1, "auc"));
        let [alone, gain] =
            ["baselines", "differences"].map(|name| &report.numbers(name).unwrap()[start..start + 3]);
        assert!(alone[0] > 0.85 && gain[1] <= 0.0, "{alone:?} and {gain:?}");
        assert!((alone[0] + gain[0] - report.numbers("auc").unwrap()[0]).abs() < 1e-12);
        p_values.push(report.numbers("p_value").unwrap()[0]);
    }
    assert!(p_values.iter().filter(|&&p| p <= 0.05).count() <= 1, "{p_values:?}");
}

#[test]
fn point_scores_do_not_follow_age() {
    let lab = Lab::new();
    let ((train, _, old), (test, ages, truth)) = (aged(&lab, 5), aged(&lab, 6));
    let model = lab.fit(&train, &Labels::flags(old), Options::new());
    assert!(auc(&lab.predict(&model, &test, "score").column(1).to_vec(), &truth) > 0.85);
    let scores = lab.0.explain(&model, &test, &Options::new()).unwrap();
    let plain = lab.bags(&Cloud::new(test.to_points().unwrap(), &[10; 40]));
    let older = with(&lab, &plain, "age", &Labels::numbers(&(Array1::from(ages) + 20.0).to_vec()));
    assert_eq!(gap(&lab.0.explain(&model, &older, &Options::new()).unwrap(), &scores), 0.0);
    assert!(scores.std_axis(Axis(0), 0.0)[1] > 0.0);
}

#[test]
fn a_rare_site_is_not_lost_among_landmark_bags() {
    let (lab, mut random) = (Lab::new(), Random::new(7));
    let mut cohort = |sites: &[&str]| {
        with(&lab, &lab.bags(&random.cloud(&vec![4; sites.len()], 2)), "site", &Labels::texts(sites.to_vec()))
    };
    let effect = |site: &str| {
        [("north", 0.0), ("south", 1.0), ("island", 5.0)].iter().find(|own| own.0 == site).unwrap().1
    };
    let (all, test) = (["north", "south", "island"], cohort(&["north", "south", "island"]));
    for first in [11, 58, 140] {
        let sites: Vec<&str> =
            (0..600).map(|bag| all[if bag % 150 == first { 2 } else { bag % 2 }]).collect();
        let values: Vec<f64> = sites
            .iter()
            .zip(Random::new(8).matrix(600, 1))
            .map(|(site, noise)| effect(site) + 0.1 * noise)
            .collect();
        let model = lab.fit(&cohort(&sites), &Labels::numbers(&values), options!(landmark_bags = 50));
        let predicted = lab.predict(&model, &test, "response");
        assert!(
            predicted.iter().zip(all).all(|(found, site)| (found - effect(site)).abs() < 0.5),
            "{predicted}"
        );
    }
}

#[test]
fn a_test_allows_for_a_curved_effect_of_a_number() {
    let (lab, mut random) = (Lab::new(), Random::new(9));
    let rejects = |_: &usize| {
        let doses: Vec<f64> = (0..48).map(|_| random.normal()).collect();
        let outcome: Vec<f64> = doses.iter().map(|dose| dose * dose + 0.7 * random.normal()).collect();
        let cloud = random.cloud(&[12; 48], 2).map(|bag, _, _, value| value + 0.5 * doses[bag].powi(2));
        let bags = with(&lab, &lab.bags(&cloud), "dose", &Labels::numbers(&doses));
        let report = lab.0.test_groups(&bags, &Labels::numbers(&outcome), None, &options!(permutations = 99));
        report.unwrap().numbers("p_value").unwrap()[0] <= 0.05
    };
    let rejections = (0..200).filter(rejects).count();
    assert!(rejections <= 18, "{rejections} of 200");
}
