//! Do 90% intervals cover the truth 90% of the time? For a cross-validated measure, the truth is the performance on
//! new bags of the model that is fitted to the whole cohort.

use distkern::{Labels, Options, Report};

use crate::average;
use crate::cohort::{Lab, auc, rmse, spread_bags};
use crate::common::{Cloud, Random};

const COHORTS: u64 = 400;
/// The intervals' factors were set on other cohorts than these.
const FIRST_SEED: u64 = 10_000;
const NEW_BAGS: usize = 2000;

/// Bags of the given size, with a signal of each of these strengths, from 0 to 1.
type Signal = fn(u64, &[f64], usize) -> Cloud;

fn in_spread(seed: u64, strengths: &[f64], size: usize) -> Cloud {
    spread_bags(seed, &strengths.iter().map(|strength| 1.0 + 0.6 * strength).collect::<Vec<f64>>(), size)
}

/// In the mean of one of four features, all of whose means wander.
fn in_mean(seed: u64, strengths: &[f64], size: usize) -> Cloud {
    let mut random = Random::new(seed);
    let means = random.matrix(strengths.len(), 4) * 0.25;
    random.cloud(&vec![size; strengths.len()], 4).map(|bag, _, column, value| {
        value + means[(bag, column)] + if column == 0 { 0.6 * strengths[bag] } else { 0.0 }
    })
}

pub fn intervals(lab: &Lab) {
    for (name, signal) in [("spread", in_spread as Signal), ("mean", in_mean)] {
        for (count, size) in [(30, 20), (100, 10)] {
            let [predictions, error] =
                average(COHORTS, |seed| regression(lab, signal, FIRST_SEED + seed, count, size));
            let [accuracy, area] =
                average(COHORTS, |seed| classification(lab, signal, FIRST_SEED + seed, count, size));
            println!(
                "signal in the {name}, {count} bags; 90% intervals cover: predictions {predictions:.3}; validated RMSE {error:.3}, accuracy {accuracy:.3}, AUC {area:.3}"
            );
        }
    }
}

fn covers(report: &Report, name: &str, truth: f64) -> f64 {
    let ends = &report.numbers(name).unwrap()[1..];
    f64::from(ends[0] <= truth && truth <= ends[1])
}

fn regression(lab: &Lab, signal: Signal, seed: u64, count: usize, size: usize) -> [f64; 2] {
    let mut random = Random::new(3 * seed);
    let [known, truth] =
        [count, NEW_BAGS].map(|count| (0..count).map(|_| 2.0 * random.uniform()).collect::<Vec<f64>>());
    let (train, labels) = (lab.bags(&signal(3 * seed + 1, &known, size)), Labels::numbers(&known));
    let model = lab.fit(&train, &labels, Options::new());
    let found = lab.predict(&model, &lab.bags(&signal(3 * seed + 2, &truth, size)), "interval");
    let inside =
        found.rows().into_iter().zip(&truth).filter(|(row, truth)| (row[1]..=row[2]).contains(truth));
    let report = lab.0.cross_validate(&train, &labels, None, &Options::new()).unwrap();
    [inside.count() as f64 / NEW_BAGS as f64, covers(&report, "rmse", rmse(&found, &truth))]
}

fn classification(lab: &Lab, signal: Signal, seed: u64, count: usize, size: usize) -> [f64; 2] {
    let cohort = |seed, count| {
        let flags: Vec<bool> = (0..count).map(|bag| bag % 2 == 1).collect();
        let strengths: Vec<f64> = flags.iter().copied().map(f64::from).collect();
        (lab.bags(&signal(seed, &strengths, size)), flags)
    };
    let ((train, known), (test, truth)) = (cohort(3 * seed + 1, count), cohort(3 * seed + 2, NEW_BAGS));
    let labels = Labels::flags(known);
    let scores = lab.predict(&lab.fit(&train, &labels, Options::new()), &test, "score").column(1).to_vec();
    let right = scores.iter().zip(&truth).filter(|(score, flag)| (**score > 0.0) == **flag).count();
    let report = lab.0.cross_validate(&train, &labels, None, &Options::new()).unwrap();
    [
        covers(&report, "accuracy", right as f64 / NEW_BAGS as f64),
        covers(&report, "auc", auc(&scores, &truth)),
    ]
}
