//! Does a model learn bag size or sequencing depth, and does keeping that out cost a real signal?

use distkern::ndarray::Array2;
use distkern::{Bags, Counts, ItemSpace, Options};

use crate::cohort::Lab;
use crate::common::Random;
use crate::plan::{Plan, size_near};
use crate::replicates::replicate;
use crate::table::{heading, row};

const NEW_BAGS: usize = 160;
const ITEMS: usize = 150;

#[derive(Clone, Copy)]
enum Data {
    Points,
    Counts,
    Proportions,
}

/// The median size in each class, and the deviation of its logarithm.
type Sizes = ([f64; 2], f64);

const DESIGNS: [(&str, Data, Sizes); 7] = [
    ("points, 8 or 40", Data::Points, ([8.0, 40.0], 0.0)),
    ("points, about 12 or 20", Data::Points, ([12.0, 20.0], 0.5)),
    ("points, about 40 or 200", Data::Points, ([40.0, 200.0], 0.2)),
    ("counts, about 200 or 2,000", Data::Counts, ([200.0, 2000.0], 0.2)),
    ("counts, about 400 or 800", Data::Counts, ([400.0, 800.0], 0.7)),
    ("proportions, about 200 or 2,000", Data::Proportions, ([200.0, 2000.0], 0.2)),
    ("proportions, about 400 or 800", Data::Proportions, ([400.0, 800.0], 0.7)),
];

/// Unless sizes follow the label, each class has both kinds alike.
fn plan(random: &mut Random, count: usize, (medians, deviation): Sizes, follow: bool) -> Plan {
    Plan::classes(&[count / 2; 2]).each(|bag, subject| {
        subject.size =
            size_near(random, medians[if follow { subject.label as usize } else { bag % 2 }], deviation);
    })
}

/// Draws from Zipf's law, with noise in each bag's abundances. The signal raises every tenth item.
fn counts(random: &mut Random, plan: &Plan, signal: f64) -> Array2<f64> {
    let mut table = Array2::zeros((plan.subjects.len(), ITEMS));
    for (mut row, subject) in table.rows_mut().into_iter().zip(&plan.subjects) {
        let mut total = 0.0;
        let add = |item: usize| {
            let raised = signal * subject.label * f64::from(item % 10 == 3);
            total += (0.6 * random.normal() + raised).exp() / (item + 1) as f64;
            total
        };
        let ends: Vec<f64> = (0..ITEMS).map(add).collect();
        for _ in 0..subject.size {
            let drawn = total * random.uniform();
            row[ends.partition_point(|&end| end < drawn)] += 1.0;
        }
    }
    table
}

fn bags(lab: &Lab, random: &mut Random, data: Data, plan: &Plan, signal: f64) -> Bags {
    let table = match data {
        Data::Points => return plan.clone().widened(signal).bags(lab, random),
        Data::Counts => counts(random, plan, signal),
        Data::Proportions => {
            let mut table = counts(random, plan, signal);
            table.rows_mut().into_iter().for_each(|mut row| row /= row.sum());
            table
        }
    };
    lab.0.count_bags(Counts::Dense((&table).into()), ItemSpace::Identity, &Options::new()).unwrap()
}

pub fn run() {
    heading(
        "AUC on new bags when size follows the label; a signal is judged on new bags whose size does not",
        &[
            "design",
            "runs",
            "size itself",
            "model, no signal",
            "signal beside size",
            "signal, size unrelated",
        ],
    );
    for (name, data, sizes) in DESIGNS {
        for (count, runs) in [(24, 80), (160, 16)] {
            let design = format!("{name}; {count} bags");
            let area = |lab: &Lab, random: &mut Random, signal: f64, follow: [bool; 2]| {
                let [train, new] =
                    [plan(random, count, sizes, follow[0]), plan(random, NEW_BAGS, sizes, follow[1])];
                let model =
                    lab.fit(&bags(lab, random, data, &train, signal), &train.labels(), Options::new());
                let sizes: Vec<f64> = new.subjects.iter().map(|subject| subject.size as f64).collect();
                [new.auc_of(&sizes), new.auc(lab, &model, &bags(lab, random, data, &new, signal))]
            };
            let [itself, null] = replicate(&design, runs, |lab, random| area(lab, random, 0.0, [true; 2]));
            let [beside, alone] = replicate(&design, runs / 4, |lab, random| {
                [true, false].map(|follow| area(lab, random, 0.5, [follow, false])[1])
            });
            row(&design, &[null.runs(), itself.plain(), null.at_most(0.5), beside.plain(), alone.plain()]);
        }
    }
}
