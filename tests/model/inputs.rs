//! Ids, names, labels and options as users hold them, right and wrong.

use distkern::ndarray::{Array2, Axis};
use distkern::{ErrorKind, Grouping, Labels, Options};

use crate::cohort::{Lab, Warnings, graded, two_classes};
use crate::common::{Cloud, Random, assert_refused, gap, names};
use crate::options;

#[test]
fn labels_are_joined_by_id() {
    let lab = Lab::new();
    let (cloud, spreads) = graded(1, 8, 10);
    let ids: Vec<f64> = (0..80).map(|row| 1e5 * (1 + row / 10) as f64).collect();
    let bags = lab.0.bags(&cloud.points, Grouping::NumberIds(&ids), None, &Options::new()).unwrap();
    let table = |rows: &[usize]| {
        let values: Vec<f64> =
            rows.iter().map(|&bag| spreads.get(bag).copied().unwrap_or(f64::NAN)).collect();
        Labels::numbers(&values).with_ids(rows.iter().map(|bag| format!("{}e+05", bag + 1))).unwrap()
    };
    let fitted = |model: distkern::Model| model.training_predictions(&Options::new()).unwrap();
    let expected = fitted(lab.fit(&lab.bags(&cloud), &Labels::numbers(&spreads), Options::new()));
    assert_eq!(fitted(lab.fit(&bags, &table(&[7, 2, 8, 0, 1, 6, 2, 5, 4, 3]), Options::new())), expected);

    let fit = |labels: Labels| lab.try_fit(&bags, &labels, Options::new());
    assert_refused(
        fit(table(&[0, 1, 2, 3, 4, 5, 6, 8])),
        ErrorKind::Data,
        &["no label: \"800000\"", "no bag: \"9e+05\""],
    );
    assert_refused(fit(Labels::numbers(&spreads)), ErrorKind::Data, &["grouped by id"]);
    let by_row =
        Labels::numbers(&cloud.points.column(0).to_vec()).with_ids(ids.iter().map(f64::to_string)).unwrap();
    assert_refused(fit(by_row), ErrorKind::Data, &["varies within bag \"100000\""]);
}

#[test]
fn every_spelling_of_two_classes_gives_one_model() {
    let lab = Lab::new();
    let (cloud, wide) = two_classes(2, 10);
    let bags = lab.bags(&cloud);
    let found = |labels: Labels| lab.predict(&lab.fit(&bags, &labels, Options::new()), &bags, "prob");
    let expected = found(Labels::flags(wide.clone()));
    assert_eq!(
        found(Labels::numbers(&wide.iter().map(|&wide| f64::from(wide)).collect::<Vec<f64>>())),
        expected
    );
    let swapped = found(Labels::texts(wide.iter().map(|&wide| if wide { "größer" } else { "kleiner" })));
    assert!(gap(&swapped.select(Axis(1), &[1, 0]), &expected) < 1e-3);
}

#[test]
fn features_are_matched_by_name_and_the_outcome_is_no_feature() {
    let lab = Lab::new();
    let (cloud, spreads) = graded(3, 10, 20);
    let columns = |order: &[usize], features: &[&str], options: Options| {
        let value = |(row, column): (usize, usize)| {
            if order[column] == 2 { spreads[row / 20] } else { cloud.points[(row, order[column])] }
        };
        let cloud = Cloud { points: Array2::from_shape_fn((200, order.len()), value), ..cloud.clone() };
        cloud.bags_with(&lab.0, &options.with("feature_names", names(features)).unwrap())
    };
    let (plain, labels) = (columns(&[0, 1], &["x", "y"], Options::new()), Labels::numbers(&spreads));
    let model = lab.fit(&plain, &labels, Options::new());
    let extended = columns(&[2, 1, 0], &["dose", "y", "x"], Options::new());
    assert_eq!(lab.predict(&model, &extended, "response"), lab.predict(&model, &plain, "response"));
    assert_refused(
        lab.0.predict(&model, &columns(&[0], &["x"], Options::new()), &Options::new()),
        ErrorKind::Data,
        &["lack", "\"y\""],
    );
    assert_refused(
        lab.try_fit(&extended, &labels, Options::new()),
        ErrorKind::Data,
        &["\"dose\" is the outcome"],
    );
    assert_eq!(
        columns(&[2, 1, 0], &["dose", "y", "x"], options!(bag_level_features = "drop"))
            .feature_names()
            .unwrap(),
        ["y", "x"]
    );
}

#[test]
fn row_numbers_are_no_feature() {
    let lab = Lab::new();
    let options = options!(bag_level_features = "drop", feature_names = names(&["X", "step", "y"]));
    let cloud = Random::new(5).cloud(&[60, 50], 3);
    let value =
        |(row, column): (usize, usize)| [2.0 * row as f64, (row % 60) as f64, cloud.points[(row, 2)]][column];
    let numbered = Cloud::new(Array2::from_shape_fn((110, 3), value), &[60, 50]);
    assert_eq!(numbered.bags_with(&lab.0, &options).feature_names().unwrap(), ["step", "y"]);
}

#[test]
fn row_numbers_are_known_in_any_order_but_distinct_measurements_stay() {
    let (lab, cloud) = (Lab::new(), Random::new(5).cloud(&[40; 3], 2));
    let stays = |number: &dyn Fn(usize, usize) -> usize| {
        let cloud =
            cloud.clone().map(|bag, row, column, value| [number(bag, row % 40) as f64, value][column]);
        cloud.bags_with(&lab.0, &options!(bag_level_features = "drop")).dim() == 2
    };
    let shuffled = |row: usize| row * 7 % 40;
    assert!(!stays(&|bag, row| 100 * (2 - bag) + row));
    assert!(!stays(&|bag, row| 500 * (bag * 2 % 3) + 2 * shuffled(row)));
    assert!(!stays(&|bag, row| 3 * shuffled(row) + bag));
    assert!(stays(&|bag, row| 100_000 * bag + 997 * shuffled(row)));
    assert!(stays(&|bag, row| 100 * bag + shuffled(row) / 2));
    assert!(stays(&|bag, row| 10 * bag + shuffled(row)));
}

#[test]
fn a_clock_is_no_feature_unless_it_is_asked_for() {
    let (lab, warnings) = (Lab::new(), Warnings::default());
    let cloud = Random::new(6).cloud(&[35; 4], 3);
    let ticking =
        cloud.clone().map(
            |bag, row, column, value| {
                if column == 1 { (row % 35 / 2 * (bag + 2)) as f64 / 7.0 } else { value }
            },
        );
    let features = |cloud: &Cloud, name: &str, rule: &str| {
        let options = options!(feature_names = names(&["x", name, "y"]), bag_level_features = rule);
        cloud.bags_with(&lab.0, &warnings.listen(options)).dim()
    };
    for name in ["time", "Time", "TIME"] {
        assert_eq!(features(&ticking, name, "drop"), 2);
        assert!(warnings.take().contains(name));
        assert_eq!((features(&ticking, name, "keep"), features(&cloud, name, "drop")), (3, 3));
    }
    assert_eq!(features(&ticking, "lifetime", "drop"), 3);
}

#[test]
fn automatic_bandwidths_survive_repeats_and_constants() {
    let lab = Lab::new();
    let repeats = Random::new(4)
        .cloud(&[100; 6], 3)
        .map(|_, row, column, value| if row % 5 > 0 || column == 2 { 7.0 } else { 7.0 + value });
    let bandwidth = lab.0.fit_kernel(&lab.bags(&repeats), &Options::new()).unwrap().bandwidth().unwrap();
    // Half the median distance between standard-normal points in two dimensions is 0.83.
    assert!((0.7..1.0).contains(&bandwidth), "{bandwidth}");
    let labels = Labels::numbers(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert!(
        lab.fit(&lab.bags(&repeats), &labels, Options::new())
            .training_predictions(&Options::new())
            .unwrap()
            .iter()
            .all(|value| (0.0..7.0).contains(value))
    );
    let identical = lab.bags(&repeats.map(|_, _, _, _| 3.0));
    assert_refused(lab.0.fit_kernel(&identical, &Options::new()), ErrorKind::Data, &["identical"]);
    assert_refused(lab.try_fit(&identical, &labels, Options::new()), ErrorKind::Data, &["identical"]);
}

#[test]
fn options_that_would_be_ignored_are_refused() {
    let lab = Lab::new();
    let (cloud, spreads) = graded(5, 6, 5);
    let fit = |options| lab.try_fit(&lab.bags(&cloud), &Labels::numbers(&spreads), options);
    assert_refused(fit(options!(steps = 5)), ErrorKind::Option, &["\"steps\"", "learner", "transform"]);
    assert_refused(fit(options!(cost = 1)), ErrorKind::Option, &["only classifies"]);
    assert_refused(fit(options!(cost = 1, learner = "ridge")), ErrorKind::Option, &["\"cost\""]);
    assert_refused(fit(options!(learner = "svm")), ErrorKind::Option, &["only classifies"]);
    assert_refused(fit(options!(balance = true)), ErrorKind::Option, &["classifier"]);
    assert_refused(
        fit(options!(outer = "linear", outer_bandwidth = 1)),
        ErrorKind::Option,
        &["outer_bandwidth"],
    );
    assert_refused(fit(options!(transform = "rank", cofactors = 5)), ErrorKind::Option, &["asinh"]);
    assert_refused(Options::new().with("learner", "forest"), ErrorKind::Option, &["svm", "\"forest\""]);
}
