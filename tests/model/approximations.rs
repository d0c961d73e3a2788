//! Landmarks depend on the cohort and the seed, and on nothing else.

use distkern::ndarray::{Array2, Axis};
use distkern::{Grouping, Labels, Options};

use crate::cohort::{Lab, graded};
use crate::common::{Random, gap};
use crate::options;

#[test]
fn each_fold_uses_the_approximation_of_the_whole_cohort() {
    // These are 16,401 points, and exact sums end at 16,384.
    let (lab, count) = (Lab::new(), 213);
    let (cloud, spreads) = graded(1, count, 77);
    let (bags, labels) = (lab.bags(&cloud), Labels::numbers(&spreads));
    let landmarks = lab.fit(&bags, &labels, Options::new()).describe().numbers("landmarks").unwrap()[0];
    assert!(landmarks > 0.0);
    let labels = labels.with_folds(Labels::texts((0..count).map(|bag| if bag % 3 == 0 { "a" } else { "b" })));
    let report = lab.0.cross_validate(&bags, &labels, None, &options!(baselines = false)).unwrap();
    let (kept, tested): (Vec<usize>, Vec<usize>) = (0..count).partition(|bag| bag % 3 == 0);
    let validated = Array2::from_shape_fn((tested.len(), 1), |(row, _)| {
        report.numbers("predictions").unwrap()[tested[row]]
    });
    let labels = Labels::numbers(&kept.iter().map(|&bag| spreads[bag]).collect::<Vec<f64>>());
    let [train, test] = [kept, tested].map(|own| lab.0.subset(&bags, &own).unwrap());
    let [same, exact] = [options!(landmarks = landmarks), Options::new()]
        .map(|options| gap(&lab.predict(&lab.fit(&train, &labels, options), &test, "response"), &validated));
    assert!(same < 1e-9 && exact > 1e-5, "{same} with landmarks and {exact} without");
}

#[test]
fn the_seed_changes_the_landmarks_and_the_order_of_rows_does_not() {
    let (lab, mut random) = (Lab::new(), Random::new(2));
    for size in [40, 2500] {
        let ((cloud, spreads), test) = (graded(3, 10, size), lab.bags(&graded(4, 5, 30).0));
        let labels = Labels::numbers(&spreads).with_ids((0..10).map(|bag| bag.to_string())).unwrap();
        let predictions = |rows: &[usize], seed: i32| {
            let ids: Vec<f64> = rows.iter().map(|row| (row / size) as f64).collect();
            let points = cloud.points.select(Axis(0), rows);
            let bags = lab.0.bags(&points, Grouping::NumberIds(&ids), None, &Options::new()).unwrap();
            // Nothing is left to choose or to draw but the landmarks.
            let options =
                options!(landmarks = 8, bandwidth = 1, outer = "linear", penalty = 1e-3, seed = seed);
            lab.predict(&lab.fit(&bags, &labels, options), &test, "response")
        };
        let mut rows: Vec<usize> = (0..10 * size).collect();
        let (expected, reseeded) = (predictions(&rows, 5), predictions(&rows, 6));
        (1..rows.len()).for_each(|row| rows.swap(row, random.whole(0..row + 1)));
        let [by_seed, by_order] = [reseeded, predictions(&rows, 5)].map(|found| gap(&found, &expected));
        assert!(
            by_seed > 1e-3 && by_order < 1e-5,
            "bags of {size}: {by_seed} by the seed and {by_order} by the order"
        );
    }
}
