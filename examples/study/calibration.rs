//! Do models, intervals and tests claim no more than the data holds?

use distkern::{Labels, Options, Report};

use crate::cohort::{Lab, auc, graded, rmse, spread_bags};
use crate::common::Random;
use crate::{average, options};

fn first(report: &Report, name: &str) -> f64 {
    report.numbers(name).unwrap()[0]
}

fn alternating(count: usize) -> Vec<bool> {
    (0..count).map(|bag| bag % 2 == 1).collect()
}

pub fn size(lab: &Lab) {
    let labels = Labels::flags(alternating(40));
    let sizes: Vec<usize> = alternating(40).iter().map(|&large| if large { 500 } else { 50 }).collect();
    for dim in [1, 2, 5, 10] {
        let [area] = average(30, |seed| {
            let mut random = Random::new(seed);
            let mut cohort = || lab.bags(&random.cloud(&sizes, dim));
            let model = lab.fit(&cohort(), &labels, Options::new());
            [auc(&lab.predict(&model, &cohort(), "score").column(1).to_vec(), &alternating(40))]
        });
        println!(
            "label = bag size (50 or 500) in {dim} dimensions, 30 cohorts: mean AUC on new bags {area:.3}"
        );
    }
}

pub fn chance(lab: &Lab) {
    let labels = Labels::flags(alternating(40));
    let [area, accuracy] = average(200, |seed| {
        let report =
            lab.0.cross_validate(&lab.bags(&graded(seed, 40, 30).0), &labels, None, &Options::new()).unwrap();
        ["auc", "accuracy"].map(|name| first(&report, name))
    });
    println!("labels unrelated to the bags, 200 cohorts: mean AUC {area:.3}, accuracy {accuracy:.3}");
}

pub fn intervals(lab: &Lab) {
    for (count, size, first_seed) in [(30, 25, 1000), (100, 12, 2000)] {
        intervals_at(lab, count, size, first_seed);
    }
}

/// The truth is the performance, on 500 new bags, of the model fitted to all `count`.
fn intervals_at(lab: &Lab, count: usize, size: usize, first_seed: u64) {
    let covers = |report: &Report, name, truth: f64| {
        let ends = &report.numbers(name).unwrap()[1..];
        f64::from(ends[0] <= truth && truth <= ends[1])
    };
    let [predictions, error] = average(300, |seed| {
        let ((train, spreads), (test, truth)) =
            (graded(first_seed + 2 * seed, count, size), graded(first_seed + 2 * seed + 1, 500, size));
        let (train, labels) = (lab.bags(&train), Labels::numbers(&spreads));
        let found = lab.predict(&lab.fit(&train, &labels, Options::new()), &lab.bags(&test), "interval");
        let inside = found
            .rows()
            .into_iter()
            .zip(&truth)
            .filter(|(row, truth)| (row[1]..=row[2]).contains(truth))
            .count();
        let report = lab.0.cross_validate(&train, &labels, None, &Options::new()).unwrap();
        [inside as f64 / 500.0, covers(&report, "rmse", rmse(&found, &truth))]
    });
    let [accuracy, area] = average(300, |seed| {
        let cohort = |seed, count| {
            lab.bags(&spread_bags(
                seed,
                &alternating(count).iter().map(|&wide| if wide { 1.5 } else { 1.0 }).collect::<Vec<f64>>(),
                size,
            ))
        };
        let (train, labels, truth) =
            (cohort(first_seed + 2 * seed, count), Labels::flags(alternating(count)), alternating(500));
        let scores = lab
            .predict(
                &lab.fit(&train, &labels, Options::new()),
                &cohort(first_seed + 2 * seed + 1, 500),
                "score",
            )
            .column(1)
            .to_vec();
        let right = scores.iter().zip(&truth).filter(|(score, wide)| (**score > 0.0) == **wide).count();
        let report = lab.0.cross_validate(&train, &labels, None, &Options::new()).unwrap();
        [covers(&report, "accuracy", right as f64 / 500.0), covers(&report, "auc", auc(&scores, &truth))]
    });
    println!(
        "90% intervals, 300 cohorts of {count} bags, cover: predictions {predictions:.3}; validated RMSE {error:.3}, accuracy {accuracy:.3}, AUC {area:.3}"
    );
}

pub fn tests(lab: &Lab) {
    let rejects = |report: distkern::Result<Report>| f64::from(first(&report.unwrap(), "p_value") <= 0.05);
    let (labels, options) = (Labels::flags(alternating(30)), options!(permutations = 99));
    let sizes: Vec<usize> = alternating(30).iter().map(|&large| if large { 60 } else { 20 }).collect();
    let [bags, groups, by_size] = average(1000, |seed| {
        let mut random = Random::new(seed);
        [
            rejects(lab.0.test_bags(&lab.bags(&random.cloud(&[150, 400], 3)), None, &options)),
            rejects(lab.0.test_groups(&lab.bags(&graded(seed, 30, 20).0), &labels, None, &options)),
            rejects(lab.0.test_groups(&lab.bags(&random.cloud(&sizes, 3)), &labels, None, &options)),
        ]
    });
    let options = options!(permutations = 19, share = true);
    let [validation] = average(500, |seed| {
        [rejects(lab.0.cross_validate(&lab.bags(&graded(seed, 30, 20).0), &labels, None, &options))]
    });
    println!(
        "true nulls rejected at 0.05, of 1,000: two bags {bags:.3}; groups {groups:.3}; groups that differ in bag size {by_size:.3}"
    );
    println!("  and of 500: cross-validation's p-value {validation:.3}");
}
