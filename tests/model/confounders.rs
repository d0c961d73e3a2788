//! A model that is adjusted for a confounder does not follow it, and paired tests remove what a pair shares.

use distkern::ndarray::Array2;
use distkern::{Bags, ErrorKind, Labels, Options, Persist};

use crate::cohort::{Lab, Warnings, auc, groups_of, odd};
use crate::common::{Random, assert_refused};
use crate::options;

/// The odd bags are of a batch that shifts the first feature, and four in five of them are ill, against one in five of
/// the rest. Illness shifts the second.
fn batched(lab: &Lab, random: &mut Random, count: usize, [shift, effect]: [f64; 2]) -> (Bags, Vec<bool>) {
    let ill: Vec<bool> = (0..count).map(|bag| (bag / 2 % 5 == 0) != (bag % 2 == 1)).collect();
    let change =
        |bag: usize, column: usize| [shift * (bag % 2) as f64, effect * f64::from(ill[bag]), 0.0][column];
    (
        lab.bags(&random.cloud(&vec![12; count], 3).map(|bag, _, column, value| value + change(bag, column))),
        ill,
    )
}

fn adjusted(lab: &Lab, bags: &Bags) -> Bags {
    let bags = lab.0.with_confounder(bags, "batch", &Labels::flags(odd(bags.len()))).unwrap();
    Bags::from_bytes(&bags.to_bytes().unwrap()).unwrap()
}

#[test]
fn an_adjusted_model_is_at_chance_on_a_batch_effect_of_any_size_and_keeps_a_true_one() {
    let (lab, mut random) = (Lab::new(), Random::new(1));
    let mut mean_auc = |effects: [f64; 2], is_adjusted: bool, is_survival: bool| {
        let run = |_| {
            let ((bags, ill), (new, truth)) =
                (batched(&lab, &mut random, 60, effects), batched(&lab, &mut random, 100, effects));
            let times: Vec<f64> = ill.iter().map(|&ill| random.uniform() + f64::from(!ill)).collect();
            let spells = Array2::from_shape_fn((60, 2), |(bag, column)| [times[bag], 1.0][column]);
            let labels = if is_survival { Labels::survival(spells.view()) } else { Labels::flags(ill) };
            let model =
                lab.fit(&if is_adjusted { adjusted(&lab, &bags) } else { bags }, &labels, Options::new());
            auc(&lab.predict(&model, &new, "score").column(usize::from(!is_survival)).to_vec(), &truth)
        };
        (0..10).map(run).sum::<f64>() / 10.0
    };
    for is_survival in [false, true] {
        assert!(mean_auc([1.0, 0.0], false, is_survival) > 0.7);
        for shift in [1.0, 30.0] {
            let [null, real] = [0.0, 1.0].map(|effect| mean_auc([shift, effect], true, is_survival));
            assert!((null - 0.5).abs() < 0.07 && real > 0.95, "{null} and {real} at a shift of {shift}");
        }
    }
}

#[test]
fn a_label_that_is_the_batch_gives_a_model_that_says_nothing() {
    let (lab, warnings) = (Lab::new(), Warnings::default());
    let bags = adjusted(&lab, &batched(&lab, &mut Random::new(2), 20, [3.0, 0.0]).0);
    let model = lab.fit(&bags, &Labels::flags(odd(20)), warnings.listen(Options::new()));
    assert!(warnings.take().contains("confounders determine the labels"));
    let chances = lab.predict(&model, &bags, "prob");
    assert!(
        chances.rows().into_iter().all(|row| row == chances.row(0) && (row[0] - 0.5).abs() < 0.01),
        "{chances}"
    );
    let svm = lab.try_fit(&bags, &Labels::flags(odd(20)), options!(learner = "svm"));
    assert_refused(svm, ErrorKind::Option, &["confounders need"]);
}

#[test]
fn a_batch_of_one_bag_or_of_one_group_can_be_held_out() {
    let (lab, mut random) = (Lab::new(), Random::new(3));
    let ((bags, ill), (new, truth)) =
        (batched(&lab, &mut random, 40, [0.0, 1.5]), batched(&lab, &mut random, 40, [0.0, 1.5]));
    let sites = Labels::texts((0..40).map(|bag| ((bag + 7) / 8).to_string()));
    let bags = lab.0.with_confounder(&bags, "site", &sites).unwrap();
    for labels in [Labels::flags(ill.clone()), Labels::flags(ill).with_groups(sites).unwrap()] {
        for landmark_bags in [40, 20] {
            let model = lab.fit(&bags, &labels, options!(landmark_bags = landmark_bags));
            assert!(auc(&lab.predict(&model, &new, "score").column(1).to_vec(), &truth) > 0.95);
        }
    }
}

#[test]
fn a_repeated_design_finds_a_small_change_among_very_different_patients() {
    let (lab, mut random) = (Lab::new(), Random::new(4));
    // Each patient has four visits, and starts a treatment at one of the last three.
    let treated: Vec<bool> = (0..40).map(|bag| bag % 4 > bag / 4 % 3).collect();
    let labels = Labels::flags(treated.clone()).with_groups(groups_of(4, 40)).unwrap();
    let mut rejections = |effect: f64, runs: usize| {
        let rejects = |_: &usize| {
            let patients = random.matrix(10, 2);
            let cloud = (random.cloud(&[20; 40], 2)).map(|bag, _, column, value| {
                value + patients[(bag / 4, column)] + effect * f64::from(treated[bag])
            });
            let report =
                lab.0.test_groups(&lab.bags(&cloud), &labels, None, &options!(permutations = 99)).unwrap();
            report.numbers("p_value").unwrap()[0] <= 0.05
        };
        (0..runs).filter(rejects).count()
    };
    let (null, real) = (rejections(0.0, 100), rejections(0.4, 10));
    assert!(null <= 10 && real >= 8, "{null} of 100 and {real} of 10");
}

/// The degrees of freedom that a test gives to a confounder with these numbers, and whether it rejects.
fn tested(lab: &Lab, bags: &Bags, numbers: &[f64], labels: &Labels) -> (f64, bool) {
    let bags = lab.0.with_confounder(bags, "number", &Labels::numbers(numbers)).unwrap();
    let report = lab.0.test_groups(&bags, labels, None, &options!(permutations = 99)).unwrap();
    (report.numbers("terms").unwrap()[0], report.numbers("p_value").unwrap()[0] <= 0.05)
}

#[test]
fn numbered_batches_are_held_fixed_as_categories() {
    let (lab, mut random) = (Lab::new(), Random::new(21));
    for (batches, first, step, strength) in [(12, 2101.0, 1.0, 1.0), (20, 0.5, 7.0, 1.0), (30, 1.0, 1.0, 0.1)]
    {
        let mut rejected = 0;
        for _ in 0..20 {
            let effects = random.matrix(batches, 1);
            let effect = |bag: usize| effects[(bag % batches, 0)];
            let labels = Labels::flags((0..60).map(|bag| effect(bag) > random.normal()).collect::<Vec<_>>());
            let bags =
                lab.bags(&random.cloud(&[20; 60], 2).map(|bag, _, _, value| value + strength * effect(bag)));
            let numbers: Vec<f64> = (0..60).map(|bag| first + step * (bag % batches) as f64).collect();
            let (freedom, rejects) = tested(&lab, &bags, &numbers, &labels);
            assert_eq!(freedom, batches as f64 - 1.0);
            rejected += usize::from(rejects);
        }
        assert!(rejected <= 3, "{rejected} of 20 with {batches} batches");
    }
}

#[test]
fn a_map_takes_batches_that_count_from_one_as_categories_and_names_an_ambiguous_number() {
    let (lab, mut random, warnings) = (Lab::new(), Random::new(24), Warnings::default());
    for (batches, first) in [(8, 1), (12, 0), (20, 1)] {
        // The batches have unequal sizes.
        let (effects, batch) = (random.matrix(batches, 2), |bag: usize| bag % 47 % batches);
        let cloud = random.cloud(&[20; 60], 2);
        let bags = lab.bags(&cloud.map(|bag, _, column, value| value + effects[(batch(bag), column)]));
        let distances = |confounder: Labels| {
            let bags = lab.0.with_confounder(&bags, "plate", &confounder).unwrap();
            let report = lab.0.map_bags(&bags, None, &warnings.listen(options!(distances = true))).unwrap();
            report.numbers("distances").unwrap().to_vec()
        };
        let as_text = distances(Labels::texts((0..60).map(|bag| batch(bag).to_string())));
        let gap_from = |first: usize| {
            let numbers: Vec<f64> = (0..60).map(|bag| (first + batch(bag)) as f64).collect();
            let own = distances(Labels::numbers(&numbers));
            own.iter().zip(&as_text).fold(0.0, |most, (own, text)| (own - text).abs().max(most))
        };
        assert!(gap_from(first) < 1e-6);
        assert_eq!(warnings.take(), "");
        // These could be the ages of patients with several samples each.
        assert!(gap_from(40) > 0.01 && warnings.take().contains("smooth effect of \"plate\""));
    }
}

#[test]
fn an_age_in_whole_years_stays_a_curve_though_each_patient_has_several_samples() {
    let (lab, mut random, mut as_categories) = (Lab::new(), Random::new(22), 0);
    for _ in 0..20 {
        let patients: Vec<[f64; 2]> =
            (0..50).map(|_| [random.whole(40..70) as f64, random.normal()]).collect();
        let shift = |bag: usize| patients[bag / 2][0] / 20.0 + 0.5 * patients[bag / 2][1];
        let bags = lab.bags(&random.cloud(&[15; 100], 2).map(|bag, _, _, value| value + shift(bag)));
        let labels = Labels::flags((0..100).map(|bag| bag % 4 < 2)).with_groups(groups_of(2, 100)).unwrap();
        let ages: Vec<f64> = (0..100).map(|bag| patients[bag / 2][0]).collect();
        as_categories += usize::from(tested(&lab, &bags, &ages, &labels).0 > 8.0);
    }
    assert!(as_categories <= 3, "{as_categories} of 20");
}

#[test]
fn effect_sizes_count_a_patient_with_several_samples_once() {
    let (lab, mut random, mut omega) = (Lab::new(), Random::new(23), 0.0);
    for _ in 0..40 {
        let patients = random.matrix(12, 3);
        let cloud =
            random.cloud(&[15; 72], 3).map(|bag, _, column, value| value + patients[(bag / 6, column)]);
        let labels = Labels::flags((0..72).map(|bag| bag < 36)).with_groups(groups_of(6, 72)).unwrap();
        let report =
            lab.0.test_groups(&lab.bags(&cloud), &labels, None, &options!(permutations = 1)).unwrap();
        let terms: Vec<&[f64]> = report.numbers("terms").unwrap().chunks(5).collect();
        assert_eq!([terms[0][0], terms[1][0], terms[2][0]], [1.0, 10.0, 11.0]);
        omega += terms[0][3] / 40.0;
    }
    assert!(omega.abs() < 0.015, "{omega}");
}
