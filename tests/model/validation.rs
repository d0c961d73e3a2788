//! Cross-validation and the permutation tests.

use distkern::ndarray::{Array2, Axis};
use distkern::{ErrorKind, Labels, Options};

use crate::cohort::{Lab, auc, graded, groups_of, odd, rmse, two_classes};
use crate::common::{Random, assert_refused, gap};
use crate::options;

#[test]
fn each_fold_is_an_ordinary_fit_that_never_saw_its_tested_bags() {
    let lab = Lab::new();
    let (cloud, spreads) = graded(1, 12, 30);
    let (bags, folds) =
        (lab.bags(&cloud), Labels::numbers(&(0..12).map(|bag| (bag % 3) as f64).collect::<Vec<f64>>()));
    let settings = options!(steps = 3, hidden = 8);
    for encoded in [false, true] {
        let encoder = |bags: &distkern::Bags| encoded.then(|| lab.0.fit_encoder(bags, &settings).unwrap());
        let labels = Labels::numbers(&spreads).with_folds(folds.clone());
        let report = lab.0.cross_validate(&bags, &labels, encoder(&bags).as_ref(), &Options::new()).unwrap();
        let predictions =
            Array2::from_shape_vec((12, 1), report.numbers("predictions").unwrap().to_vec()).unwrap();
        let (tested, kept): (Vec<usize>, Vec<usize>) = (0..12).partition(|bag| bag % 3 == 1);
        let (train, labels) = (
            lab.0.subset(&bags, &kept).unwrap(),
            Labels::numbers(&kept.iter().map(|&bag| spreads[bag]).collect::<Vec<f64>>()),
        );
        let model = lab.0.fit_model(&train, &labels, encoder(&train).as_ref(), &Options::new()).unwrap();
        assert!(
            gap(
                &predictions.select(Axis(0), &tested),
                &lab.predict(&model, &lab.0.subset(&bags, &tested).unwrap(), "response")
            ) < 1e-12
        );
        let &[estimate, low, high] = report.numbers("rmse").unwrap() else {
            panic!("one output has three numbers")
        };
        assert!((estimate - rmse(&predictions, &spreads)).abs() < 1e-12 && low < estimate && estimate < high);
    }
}

#[test]
fn a_signal_that_means_cannot_see_is_significant() {
    let lab = Lab::new();
    let (cloud, wide) = two_classes(2, 30);
    let centred = cloud.clone().map(|bag, _, column, value| {
        value - cloud.points.column(column).slice(distkern::ndarray::s![cloud.rows(bag)]).mean().unwrap()
            + 0.1 * (bag / 2) as f64
    });
    let options = options!(permutations = 19, repeats = 2, share = true);
    let report =
        lab.0.cross_validate(&lab.bags(&centred), &Labels::flags(wide.clone()), None, &options).unwrap();
    let number = |name| report.numbers(name).unwrap();
    let by_round = number("predictions")
        .chunks(60)
        .map(|round| auc(&round.iter().skip(1).step_by(2).copied().collect::<Vec<f64>>(), &wide));
    assert!((number("auc")[0] - by_round.sum::<f64>() / 2.0).abs() < 1e-12);
    assert!(number("accuracy")[0] > 0.9 && number("baseline_auc")[0] < 0.7 && number("p_value") == [0.05]);
    assert!(number("accuracy")[1] < 0.95 && number("balanced_accuracy")[0] == number("accuracy")[0]);
    let in_first_fold =
        |class: bool| (0..30).filter(|&bag| number("fold")[bag] == 0.0 && wide[bag] == class).count();
    assert!(
        in_first_fold(false) == 3 && in_first_fold(true) == 3 && number("fold")[..30] != number("fold")[30..]
    );
}

#[test]
fn groups_keep_a_patients_samples_from_vouching_for_each_other() {
    let lab = Lab::new();
    let patients = Labels::numbers(&(0..60).map(|bag| (bag / 3) as f64).collect::<Vec<f64>>());
    let (mut leaky, mut grouped, mut inner) = (0.0, 0.0, 0.0);
    for seed in 0..5 {
        let mut random = Random::new(seed);
        let centres = random.matrix(20, 6);
        let bags = lab.bags(
            &random.cloud(&[10; 60], 6).map(|bag, _, column, value| 0.3 * value + centres[(bag / 3, column)]),
        );
        let labels = Labels::flags((0..60).map(|bag| bag / 3 % 2 == 0));
        let by_patient = labels.clone().with_groups(patients.clone()).unwrap();
        let validate = |labels| lab.0.cross_validate(&bags, labels, None, &options!(share = true)).unwrap();
        let report = validate(&by_patient);
        assert!(
            report
                .numbers("fold")
                .unwrap()
                .chunks(3)
                .all(|folds| folds[0] == folds[1] && folds[1] == folds[2])
        );
        (leaky, grouped) = (
            leaky + validate(&labels).numbers("auc").unwrap()[0],
            grouped + report.numbers("auc").unwrap()[0],
        );
        for learner in ["svm", "ridge", "smoother"] {
            inner += lab
                .fit(&bags, &by_patient, options!(learner = learner))
                .describe()
                .numbers("selection_loss")
                .unwrap()[0];
        }
        let across = by_patient.with_folds(Labels::flags((0..60).map(|bag| bag < 10)));
        assert_refused(
            lab.0.cross_validate(&bags, &across, None, &Options::new()),
            ErrorKind::Data,
            &["separate the group of bag 9"],
        );
    }
    assert!(leaky / 5.0 > 0.95 && grouped / 5.0 < 0.7 && inner / 15.0 > 0.55, "{leaky}, {grouped}, {inner}");
}

#[test]
fn without_a_signal_the_auc_is_a_half_however_few_bags_a_fold_tests() {
    let (lab, mut random, trials) = (Lab::new(), Random::new(4), 60);
    let by_site = Labels::flags((0..30).map(|bag| bag < 15)).with_groups(groups_of(5, 30)).unwrap();
    for (count, labels, folds) in [(18, Labels::flags(odd(18)), 18), (30, by_site, 5)] {
        let (mut mean, mut covered) = (0.0, 0);
        for _ in 0..trials {
            let bags = lab.bags(&random.cloud(&vec![6; count], 2));
            let report = lab
                .0
                .cross_validate(&bags, &labels, None, &options!(folds = folds, baselines = false))
                .unwrap();
            let area = report.numbers("auc").unwrap();
            mean += area[0] / f64::from(trials);
            covered += usize::from((area[1]..=area[2]).contains(&0.5));
        }
        // A true 90% interval covers fewer than 49 of 60 once in 70 times.
        assert!(
            (0.42..0.58).contains(&mean) && covered >= 49,
            "{folds} folds: a mean of {mean}, and {covered} covered"
        );
    }
}

#[test]
fn baselines_are_the_same_whether_or_not_the_model_has_their_views() {
    let (lab, (cloud, wide)) = (Lab::new(), two_classes(4, 18));
    let [shared, apart] = [options!(permutations = 3), options!(views = "kernel")].map(|options| {
        let options = options.with("repeats", 2).unwrap();
        lab.0.cross_validate(&lab.bags(&cloud), &Labels::flags(wide.clone()), None, &options).unwrap()
    });
    assert_eq!(shared.shape("baselines")[0].len, 3);
    for name in ["baselines", "baseline_ranks"] {
        assert_eq!(shared.numbers(name), apart.numbers(name));
    }
}
