//! What default models can find, and at what size.

use distkern::ndarray::Axis;
use distkern::{Bags, Labels, Model, Options};

use crate::cohort::{Lab, auc, rmse};
use crate::common::{Cloud, Random};
use crate::options;
use crate::plan::{Plan, first};
use crate::replicates::{Estimate, replicate, stream, timed};
use crate::table::{heading, row};

/// Not the first feature, which ties would favour.
const MARKER: usize = 37;

fn odd(count: usize) -> Vec<bool> {
    (0..count).map(|bag| bag % 2 == 1).collect()
}

/// In half of 40 bags of 5,000 cells, 1% of the cells form a tight cluster at 3 in three of ten features.
pub fn planted() {
    heading(
        "A cluster of 1% of the cells",
        &["design", "runs", "validated AUC", "AUC of new bags' point scores"],
    );
    let is_planted = |bag: usize, row: usize| bag % 2 == 1 && row.is_multiple_of(100);
    for shift in [0.0, 0.1] {
        let design = format!("bag means shifted by {shift}");
        let [validated, ranked] = replicate(&design, 2, |lab, random| {
            let shifts = random.matrix(48, 10) * shift;
            let place = |bag, row, column, value: f64| {
                shifts[(bag, column)]
                    + if is_planted(bag, row) { 0.3 * value + 3.0 * f64::from(column < 3) } else { value }
            };
            let bags = lab.bags(&random.cloud(&[5000; 48], 10).map(place));
            let [train, new] =
                [0..40, 40..48].map(|part| lab.0.subset(&bags, &part.collect::<Vec<usize>>()).unwrap());
            let labels = Labels::flags(odd(40));
            let report = lab.0.cross_validate(&train, &labels, None, &options!(baselines = false)).unwrap();
            let scores =
                lab.0.explain(&lab.fit(&train, &labels, Options::new()), &new, &Options::new()).unwrap();
            let truth: Vec<bool> = (0..40_000).map(|row| is_planted(row / 5000, row)).collect();
            [first(&report, "auc"), auc(&scores.column(1).to_vec(), &truth)]
        });
        row(&design, &[validated.runs(), validated.plain(), ranked.plain()]);
    }
}

/// Noise in which all bag means wander a little, and the odd bags have one feature shifted.
pub fn one_marker(random: &mut Random, count: usize, size: usize, dim: usize, shift: f64) -> Cloud {
    let means = random.matrix(count, dim) * 0.2;
    random.cloud(&vec![size; count], dim).map(|bag, _, column, value| {
        value + means[(bag, column)] + shift * f64::from(column == MARKER && bag % 2 == 1)
    })
}

pub fn marker_ranks_first(lab: &Lab, model: &Model, bags: &Bags) -> f64 {
    let report = lab.0.feature_importance(model, bags, &Options::new()).unwrap();
    let found = report.numbers("importance").unwrap();
    f64::from(found.iter().filter(|&&other| other >= found[MARKER]).count() == 1)
}

pub fn many_features() {
    heading(
        "One marker among 500 noise features, 40 bags of 30",
        &["design", "runs", "AUC on new bags", "AUC of the marker's mean", "it ranks first in importance"],
    );
    for shift in [0.5, 1.0] {
        let design = format!("a shift of {shift}");
        let [area, best, is_first] = replicate(&design, 6, |lab, random| {
            let [train, new] = [40, 200].map(|count| one_marker(random, count, 30, 501, shift));
            let sums: Vec<f64> =
                (0..200).map(|bag| new.rows(bag).map(|row| new.points[(row, MARKER)]).sum()).collect();
            let train = lab.bags(&train);
            let model = lab.fit(&train, &Labels::flags(odd(40)), Options::new());
            let scores = lab.predict(&model, &lab.bags(&new), "score").column(1).to_vec();
            [auc(&scores, &odd(200)), auc(&sums, &odd(200)), marker_ranks_first(lab, &model, &train)]
        });
        row(&design, &[area.runs(), area.plain(), best.plain(), is_first.percent()]);
    }
}

/// So many bags of each class, about the points of a cubic lattice with this side.
pub fn lattice(classes: usize, each: usize, side: usize) -> Plan {
    Plan::classes(&vec![each; classes]).each(|_, subject| {
        let class = subject.label as usize;
        subject.centre =
            [class % side, class / side % side, class / side / side].map(|step| 1.5 * step as f64);
    })
}

pub fn many_classes() {
    heading(
        "1,000 classes on a lattice",
        &["design", "accuracy", "that of the nearest class mean", "seconds to fit", "to predict 1,000"],
    );
    let (lab, random) = (Lab::new(), &mut stream("many classes", 0));
    let (train, new) = (lattice(1000, 4, 10), lattice(1000, 1, 10));
    let clouds = [train.cloud(random), new.cloud(random)];
    let [known, unknown] = clouds.each_ref().map(|cloud| lab.bags(cloud));
    let (model, fitted) = timed(|| lab.fit(&known, &train.labels(), Options::new()));
    let (hits, predicted) = timed(|| new.hits(&lab, &model, &unknown));
    // The points of a class are consecutive, and every class has as many.
    let [centres, means] = clouds.map(|Cloud { points, .. }| {
        let shape = (1000, points.nrows() / 1000, points.ncols());
        points.into_shape_with_order(shape).unwrap().mean_axis(Axis(1)).unwrap()
    });
    let nearest = Estimate::of((0..1000).map(|class| {
        let distances = (&centres - &means.row(class)).pow2().sum_axis(Axis(1));
        f64::from(distances.iter().all(|&distance| distance >= distances[class]))
    }));
    row(
        "4 bags of each",
        &[Estimate::of(hits).plain(), nearest.plain(), format!("{fitted:.1}"), format!("{predicted:.1}")],
    );
}

/// Regression on many small bags in ten dimensions, whose spread is the outcome.
pub fn many_bags() {
    heading("Many bags", &["design", "RMSE", "seconds to fit", "to predict as many"]);
    let lab = Lab::new();
    for (count, size) in [(10_000, 50), (10_000, 500), (100_000, 50)] {
        let mut random = Random::new(2);
        let spreads: Vec<f64> = (0..count).map(|_| 1.0 + random.uniform()).collect();
        let mut cohort =
            || lab.bags(&random.cloud(&vec![size; count], 10).map(|bag, _, _, value| spreads[bag] * value));
        let (train, test) = (cohort(), cohort());
        let (model, fitted) = timed(|| lab.fit(&train, &Labels::numbers(&spreads), Options::new()));
        let (error, predicted) = timed(|| rmse(&lab.predict(&model, &test, "response"), &spreads));
        row(
            &format!("{count} bags of {size}"),
            &[format!("{error:.4}"), format!("{fitted:.1}"), format!("{predicted:.1}")],
        );
    }
}
