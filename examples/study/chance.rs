//! Is the validated AUC 0.5 when the labels have nothing to do with the bags?

use crate::common::Random;
use crate::options;
use crate::plan::{Plan, covers};
use crate::replicates::replicate;
use crate::table::{heading, row};

/// With its folds and its runs.
type Design = (&'static str, i32, usize, fn(&mut Random) -> Plan);

const DESIGNS: [Design; 7] = [
    ("16 + 16 bags, 5 folds", 5, 300, |_| Plan::classes(&[16, 16])),
    ("8 + 8, leave-one-out", 16, 200, |_| Plan::classes(&[8, 8])),
    ("3 + 3 groups of 5", 5, 300, |random| Plan::classes(&[15, 15]).grouped(random, &[5; 6])),
    ("6 groups of 5, both classes in each", 5, 300, |random| {
        Plan::of_classes([0, 1].repeat(15)).grouped(random, &[5; 6])
    }),
    ("27 + 3", 5, 300, |_| Plan::classes(&[27, 3])),
    ("30 + 6", 5, 300, |_| Plan::classes(&[30, 6])),
    ("14 + 10 + 6", 5, 300, |_| Plan::classes(&[14, 10, 6])),
];

pub fn run() {
    heading("Validated AUC of unrelated labels", &["design", "runs", "AUC", "90% interval covers 0.5"]);
    for (design, folds, runs, plan) in DESIGNS {
        let [area, covered] = replicate(design, runs, |lab, random| {
            let (plan, options) = (plan(random), options!(folds = folds, baselines = false));
            let report =
                lab.0.cross_validate(&plan.bags(lab, random), &plan.labels(), None, &options).unwrap();
            let interval = report.numbers("auc").unwrap();
            [interval[0], covers(interval, 0.5)]
        });
        row(design, &[area.runs(), area.near(0.5), covered.coverage()]);
    }
}
