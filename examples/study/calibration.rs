//! Do models and tests claim no more than the data holds?

use distkern::{Labels, Options, Report};

use crate::cohort::{Lab, auc, graded};
use crate::common::Random;
use crate::{average, options};

fn first(report: &Report, name: &str) -> f64 {
    report.numbers(name).unwrap()[0]
}

fn alternating(count: usize) -> Vec<bool> {
    (0..count).map(|bag| bag % 2 == 1).collect()
}

pub fn size(lab: &Lab) {
    for (count, cohorts) in [(40, 30), (200, 5)] {
        let labels = Labels::flags(alternating(count));
        let sizes = [50, 500].repeat(count / 2);
        for dim in [1, 2, 5, 10] {
            let [area] = average(cohorts, |seed| {
                let mut random = Random::new(seed);
                let mut cohort = || lab.bags(&random.cloud(&sizes, dim));
                let model = lab.fit(&cohort(), &labels, Options::new());
                [auc(&lab.predict(&model, &cohort(), "score").column(1).to_vec(), &alternating(count))]
            });
            println!(
                "label = bag size (50 or 500), {cohorts} cohorts of {count} bags in {dim} dimensions: mean AUC on new bags {area:.3}"
            );
        }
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
