//! What default models predict.

use distkern::ndarray::{Array2, Axis, s};
use distkern::{ErrorKind, Labels, Options};

use crate::cohort::{Lab, auc, graded, rmse, spread_bags, two_classes};
use crate::common::{Cloud, Random, assert_refused, gap};
use crate::options;

#[test]
fn every_learner_classifies_and_its_probabilities_follow_its_scores() {
    let lab = Lab::new();
    let spreads: Vec<f64> = (0..24).map(|bag| [1.0, 9.0, 3.0][bag % 3]).collect();
    let labels = Labels::texts((0..24).map(|bag| ["b", "c", "a"][bag % 3]));
    let (train, test) = (lab.bags(&spread_bags(1, &spreads, 80)), lab.bags(&spread_bags(2, &spreads, 80)));
    for learner in ["svm", "ridge", "smoother"] {
        let model = lab.fit(&train, &labels, options!(learner = learner));
        assert_eq!(model.classes().unwrap(), ["a", "b", "c"]);
        let [classes, probabilities, scores] =
            ["response", "prob", "score"].map(|kind| lab.predict(&model, &test, kind));
        for bag in 0..24 {
            let class = [1, 2, 0][bag % 3];
            assert_eq!(classes[(bag, 0)], class as f64, "{learner}");
            assert!(probabilities[(bag, class)] > 0.5 && (probabilities.row(bag).sum() - 1.0).abs() < 1e-12);
            assert!(scores.row(bag).iter().all(|&score| score <= scores[(bag, class)]));
        }
        assert!(
            gap(
                &model.training_predictions(&options!(type = "prob")).unwrap(),
                &lab.predict(&model, &train, "prob")
            ) < 0.05
        );
    }
}

#[test]
fn few_bags_and_lopsided_classes() {
    let lab = Lab::new();
    let (test, truth) = two_classes(3, 20);
    let test = lab.bags(&test);
    for (narrow, wide) in [(3, 3), (47, 3)] {
        let flags: Vec<bool> = (0..narrow + wide).map(|bag| bag >= narrow).collect();
        let train = lab.bags(&spread_bags(
            4,
            &flags.iter().map(|&flag| if flag { 2.5 } else { 1.0 }).collect::<Vec<f64>>(),
            60,
        ));
        let model = lab.fit(&train, &Labels::flags(flags), Options::new());
        let [classes, probabilities, scores] =
            ["response", "prob", "score"].map(|kind| lab.predict(&model, &test, kind));
        assert!(auc(&probabilities.column(1).to_vec(), &truth) > 0.95);
        for (first, second) in (0..20).zip(1..20) {
            assert_eq!(classes[(first, 0)] == 1.0, probabilities[(first, 1)] > 0.5);
            assert_eq!(
                scores[(first, 1)] > scores[(second, 1)],
                probabilities[(first, 1)] > probabilities[(second, 1)]
            );
        }
    }
    let four = lab.bags(&two_classes(5, 4).0);
    let fit = |labels: [&str; 4]| lab.try_fit(&four, &Labels::texts(labels), Options::new());
    assert_refused(fit(["a", "a", "a", "lone"]), ErrorKind::Data, &["two bags", "\"lone\""]);
    assert_refused(fit(["a"; 4]), ErrorKind::Data, &["two classes"]);
}

#[test]
fn regression_with_each_transform_and_with_an_encoder() {
    let lab = Lab::new();
    let ((train, spreads), (test, truth)) = (graded(6, 30, 150), graded(7, 30, 150));
    let (train, test, labels) = (lab.bags(&train), lab.bags(&test), Labels::numbers(&spreads));
    for transform in ["auto", "rank", "standardise", "asinh", "none"] {
        let model = lab.fit(&train, &labels, options!(transform = transform));
        assert!(rmse(&lab.predict(&model, &test, "response"), &truth) < 0.25, "{transform}");
    }
    let encoder = lab.0.fit_encoder(&train, &options!(steps = 10, batch_points = 30)).unwrap();
    let model = lab.0.fit_model(&train, &labels, Some(&encoder), &Options::new()).unwrap();
    assert!(rmse(&lab.predict(&model, &test, "response"), &truth) < 0.3);
}

#[test]
fn order_units_and_company_do_not_change_a_prediction() {
    let lab = Lab::new();
    let ((train, wide), test) = (two_classes(8, 20), two_classes(9, 6).0);
    let probabilities = |train: &Cloud, wide: &[bool], test: &Cloud| {
        lab.predict(
            &lab.fit(&lab.bags(train), &Labels::flags(wide.to_vec()), Options::new()),
            &lab.bags(test),
            "prob",
        )
    };
    let expected = probabilities(&train, &wide, &test);
    let reversed = Cloud { points: train.points.slice(s![..;-1, ..]).to_owned(), ..train.clone() };
    assert!(
        gap(&probabilities(&reversed, &wide.iter().rev().copied().collect::<Vec<bool>>(), &test), &expected)
            < 1e-3
    );
    let in_other_units =
        |cloud: &Cloud| cloud.clone().map(|_, _, column, value| 1e4 + value * [1e3, 1e-2][column]);
    assert!(gap(&probabilities(&in_other_units(&train), &wide, &in_other_units(&test)), &expected) < 1e-3);
    let alone = Cloud::new(test.points.slice(s![180..240, ..]).to_owned(), &[60]);
    assert!(gap(&probabilities(&train, &wide, &alone), &expected.select(Axis(0), &[3])) < 1e-5);
}

#[test]
fn weights_and_covariates_count() {
    let lab = Lab::new();
    let noise = |seed| lab.bags(&Random::new(seed).cloud(&[20; 40], 2));
    let rare = Labels::flags((0..40).map(|bag| bag % 5 == 0));
    let share = |labels: &Labels, options| {
        lab.predict(&lab.fit(&noise(12), labels, options), &noise(13), "prob").column(1).mean().unwrap()
    };
    let heavy = rare
        .clone()
        .with_weights(Labels::numbers(
            &(0..40).map(|bag| if bag % 5 == 0 { 4.0 } else { 1.0 }).collect::<Vec<f64>>(),
        ))
        .unwrap();
    let balanced = share(&rare, options!(balance = true));
    assert!(share(&rare, Options::new()) < 0.35 && balanced > 0.4);
    assert!(
        (share(&heavy, Options::new()) - balanced).abs() < 1e-4
            && (share(&rare, options!(class_weights = vec![1.0, 4.0])) - balanced).abs() < 1e-4
    );
    let by_name = |class: &str| options!(class_weights = 4.0, weighted_classes = class);
    assert!((share(&rare, by_name("TRUE")) - balanced).abs() < 1e-4);
    assert_refused(
        lab.try_fit(&noise(12), &rare, by_name("rare")),
        ErrorKind::Option,
        &["\"rare\"", "\"true\""],
    );

    let (ages, sites): (Vec<f64>, Vec<&str>) =
        (0..40).map(|bag| (20.0 + (bag * 7 % 40) as f64, ["north", "south", "west"][bag % 3])).unzip();
    let outcome: Vec<f64> =
        ages.iter().zip(&sites).map(|(age, &site)| 0.1 * age + 2.0 * f64::from(site == "south")).collect();
    let described = |seed| {
        let aged = lab.0.with_covariate(&noise(seed), "age", &Labels::numbers(&ages)).unwrap();
        lab.0.with_covariate(&aged, "site", &Labels::texts(sites.clone())).unwrap()
    };
    let model = lab.fit(&described(14), &Labels::numbers(&outcome), Options::new());
    assert!(rmse(&lab.predict(&model, &described(15), "response"), &outcome) < 0.2);
    assert_refused(lab.0.predict(&model, &noise(15), &Options::new()), ErrorKind::Data, &["\"age\""]);
}

#[test]
fn intervals_cover_and_novelty_flags_strangers() {
    let lab = Lab::new();
    let (mut covered, mut flagged) = (0, 0);
    for seed in 0..10 {
        let ((train, spreads), (test, truth)) = (graded(20 + seed, 40, 30), graded(40 + seed, 40, 30));
        let (model, test) =
            (lab.fit(&lab.bags(&train), &Labels::numbers(&spreads), Options::new()), lab.bags(&test));
        covered += lab
            .predict(&model, &test, "interval")
            .rows()
            .into_iter()
            .zip(truth)
            .filter(|(row, truth)| (row[1]..=row[2]).contains(truth))
            .count();
        flagged += lab.predict(&model, &test, "novelty").iter().filter(|&&score| score > 1.0).count();
        let stranger =
            lab.bags(&spread_bags(1, &[2.0], 30).map(|_, _, column, value| value + 3.0 * column as f64));
        assert!(lab.predict(&model, &stranger, "novelty")[(0, 0)] > 2.0);
    }
    assert!((340..=380).contains(&covered) && flagged < 40, "{covered} covered and {flagged} flagged of 400");
}

#[test]
fn landmark_bags_stand_in_for_all() {
    let lab = Lab::new();
    let ((train, spreads), (test, truth)) = (graded(16, 200, 20), graded(17, 100, 20));
    let (train, test) = (lab.bags(&train), lab.bags(&test));
    let error = |options| {
        rmse(&lab.predict(&lab.fit(&train, &Labels::numbers(&spreads), options), &test, "response"), &truth)
    };
    assert!(error(options!(landmark_bags = 40)) < 1.15 * error(Options::new()));
    let (cloud, wide) = two_classes(18, 60);
    let model = lab.fit(&lab.bags(&cloud), &Labels::flags(wide.clone()), options!(landmark_bags = 10));
    assert_eq!(model.describe().numbers("reference_bags").unwrap(), [10.0]);
    assert_eq!(
        lab.predict(&model, &lab.bags(&two_classes(19, 60).0), "response"),
        Array2::from_shape_fn((60, 1), |(bag, _)| f64::from(wide[bag]))
    );
}
