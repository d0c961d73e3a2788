//! What default models can find, and at what size.

use std::time::Instant;

use distkern::{Labels, Options};

use crate::cohort::{Lab, auc, rmse, spread_bags};
use crate::common::Random;
use crate::{average, options};

/// In half of 40 bags of 5,000 cells, 1% of the cells form a tight cluster at 3 in three of ten features.
pub fn planted(lab: &Lab) {
    let is_planted = |bag: usize, row: usize| bag % 2 == 1 && row.is_multiple_of(100);
    for shift in [0.0, 0.1] {
        let mut random = Random::new(1);
        let shifts = random.matrix(48, 10) * shift;
        let place = |bag, row, column, value: f64| {
            shifts[(bag, column)]
                + if is_planted(bag, row) { 0.3 * value + 3.0 * f64::from(column < 3) } else { value }
        };
        let bags = lab.bags(&random.cloud(&[5000; 48], 10).map(place));
        let [train, new] =
            [0..40, 40..48].map(|part| lab.0.subset(&bags, &part.collect::<Vec<usize>>()).unwrap());
        let labels = Labels::flags((0..40).map(|bag| bag % 2 == 1));
        let validated =
            lab.0.cross_validate(&train, &labels, None, &Options::new()).unwrap().numbers("auc").unwrap()[0];
        let scores = lab
            .0
            .explain(&lab.fit(&train, &labels, Options::new()), &new, &Options::new())
            .unwrap()
            .column(1)
            .to_vec();
        let ranked = auc(&scores, &(0..40_000).map(|row| is_planted(row / 5000, row)).collect::<Vec<bool>>());
        println!(
            "planted cluster, bag means shifted by {shift}: validated AUC {validated:.3}; AUC of new bags' point scores {ranked:.3}"
        );
    }
}

/// The two classifiers on a signal in the spread, with few bags and with lopsided classes.
pub fn learners(lab: &Lab) {
    for (narrow, wide) in [(8, 8), (30, 30), (50, 10)] {
        let [svm, ridge] = average(100, |seed| {
            let cohort = |seed, scale: usize| {
                let flags: Vec<bool> =
                    (0..scale * (narrow + wide)).map(|bag| bag >= scale * narrow).collect();
                (
                    lab.bags(&spread_bags(
                        seed,
                        &flags.iter().map(|&wide| if wide { 1.5 } else { 1.0 }).collect::<Vec<f64>>(),
                        30,
                    )),
                    flags,
                )
            };
            let ((train, flags), (test, truth)) = (cohort(2 * seed, 1), cohort(2 * seed + 1, 5));
            ["svm", "ridge"].map(|learner| {
                let found = lab.predict(
                    &lab.fit(&train, &Labels::flags(flags.clone()), options!(learner = learner)),
                    &test,
                    "prob",
                );
                found
                    .column(1)
                    .iter()
                    .zip(&truth)
                    .map(|(found, &wide)| (found - f64::from(wide)).powi(2))
                    .sum::<f64>()
                    / truth.len() as f64
            })
        });
        println!("Brier score with {narrow} + {wide} bags: SVM {svm:.4}, ridge {ridge:.4}");
    }
}

/// Regression on many small bags in ten dimensions, whose spread is the outcome.
pub fn many_bags(lab: &Lab) {
    for (count, size) in [(10_000, 50), (10_000, 500), (100_000, 50)] {
        let mut random = Random::new(2);
        let spreads: Vec<f64> = (0..count).map(|_| 1.0 + random.uniform()).collect();
        let mut cohort =
            || lab.bags(&random.cloud(&vec![size; count], 10).map(|bag, _, _, value| spreads[bag] * value));
        let (train, test, start) = (cohort(), cohort(), Instant::now());
        let (model, fitted) =
            (lab.fit(&train, &Labels::numbers(&spreads), Options::new()), start.elapsed().as_secs_f64());
        let error = rmse(&lab.predict(&model, &test, "response"), &spreads);
        println!(
            "{count} bags of {size}: fit {fitted:.1} s, predict {:.1} s, RMSE {error:.4}",
            start.elapsed().as_secs_f64() - fitted
        );
    }
}
