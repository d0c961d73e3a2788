//! Does accuracy or time jump where the library changes its method? Both sides of a threshold get nearly the same
//! data, so they differ by less than their standard errors suggest. Fits have all cores, one fit at a time.

use distkern::{Labels, Model, Options};

use crate::cohort::Lab;
use crate::common::Random;
use crate::plan::{Plan, first, size_near};
use crate::power::{lattice, marker_ranks_first, one_marker};
use crate::replicates::{Estimate, scaled, stream, timed};
use crate::table::{heading, row};

const NEW_BAGS: usize = 1000;

/// What is counted, the last count below the threshold, the runs, and the plan for a count, of new bags or not.
type Threshold = (&'static str, usize, usize, fn(usize, bool) -> Plan);

const THRESHOLDS: [Threshold; 7] = [
    ("points in each of 40 bags", 99, 6, |size, new| two_classes(if new { 400 } else { 40 }, size, 0.15)),
    ("points in 512 bags", 16_384, 2, |points, new| match new {
        true => two_classes(NEW_BAGS, 32, 0.2),
        false => {
            two_classes(512, 32, 0.2).each(|bag, subject| subject.size += usize::from(bag < points % 512))
        }
    }),
    ("bags", 256, 6, many),
    ("bags", 2000, 1, many),
    ("bags", 3000, 1, many),
    ("bags", 4000, 1, many),
    ("classes", 64, 3, |classes, new| lattice(classes, if new { 16 } else { 6 }, 4)),
];

fn two_classes(count: usize, size: usize, effect: f64) -> Plan {
    Plan::of_classes((0..count).map(|bag| bag % 2)).sized(&[size; 2]).shifted(effect).widened(effect)
}

fn many(count: usize, new: bool) -> Plan {
    two_classes(if new { NEW_BAGS } else { count }, 12, 0.35)
}

fn method(model: &Model) -> String {
    let report = model.describe();
    let route = report.texts("route").map_or("no kernel means", |route| &route[0]);
    format!("{route}, {} reference bags", first(&report, "reference_bags"))
}

pub fn run() {
    let lab = Lab::new();
    heading("Either side of each threshold", &["design", "runs", "method", "accuracy", "seconds to fit"]);
    for (name, below, runs, plan) in THRESHOLDS {
        for count in [below, below + 1] {
            let (train, new) = (plan(count, false), plan(count, true));
            let (mut rows, mut hits, mut used) = (Vec::new(), Vec::new(), String::new());
            for run in 0..scaled(runs) {
                let random = &mut stream(name, run);
                let bags = train.bags(&lab, random);
                let (model, seconds) = timed(|| lab.fit(&bags, &train.labels(), Options::new()));
                (hits, used) = (new.hits(&lab, &model, &new.bags(&lab, random)), method(&model));
                rows.push([Estimate::of(hits.clone()).mean, seconds]);
            }
            let [accuracy, seconds] = Estimate::of_columns(&rows);
            // A single fit has only the error that comes from its new bags.
            let accuracy = if rows.len() > 1 { accuracy } else { Estimate::of(hits) };
            row(&format!("{count} {name}"), &[seconds.runs(), used, accuracy.plain(), seconds.plain()]);
        }
    }
    importance(&lab);
    size_test(&lab);
}

fn importance(lab: &Lab) {
    heading("Importance of one shifted feature", &["features", "runs", "it ranks first", "seconds"]);
    for dim in [64, 65] {
        let measure = |run| {
            let bags = lab.bags(&one_marker(&mut stream("importance", run), 40, 20, dim, 1.0));
            let model = lab.fit(&bags, &Labels::flags((0..40).map(|bag| bag % 2 == 1)), Options::new());
            let (is_first, seconds) = timed(|| marker_ranks_first(lab, &model, &bags));
            [is_first, seconds]
        };
        let [is_first, seconds] = Estimate::of_columns(&(0..scaled(4)).map(measure).collect::<Vec<_>>());
        row(&dim.to_string(), &[seconds.runs(), is_first.percent(), seconds.plain()]);
    }
}

/// In each cohort, one class's bags grow until the model caps their size.
fn size_test(lab: &Lab) {
    let plan = |random: &mut Random, count: usize, gap: f64| {
        Plan::classes(&[count / 2; 2])
            .each(|_, subject| subject.size = size_near(random, 12.0 * (gap * subject.label).exp(), 0.5))
    };
    heading(
        "Either side of the size test's trigger, with 40 bags",
        &["size", "runs", "AUC of size itself", "AUC, no signal", "accuracy with a signal", "seconds to fit"],
    );
    let sides = |run| {
        let fit = |gap, effect| {
            let random = &mut stream("size test", run);
            let train = plan(random, 40, gap).widened(effect);
            let bags = train.bags(lab, random);
            timed(|| lab.fit(&bags, &train.labels(), Options::new()))
        };
        let mut gaps = [0.0, 1.28];
        for _ in 0..6 {
            let middle = 0.5 * (gaps[0] + gaps[1]);
            gaps[usize::from(fit(middle, 0.0).0.describe().numbers("size_cap").is_some())] = middle;
        }
        gaps.map(|gap| {
            let random = &mut stream("size test, new bags", run);
            let (null, (model, seconds)) = (plan(random, 400, gap), fit(gap, 0.5));
            let sizes: Vec<f64> = null.subjects.iter().map(|subject| subject.size as f64).collect();
            let new = null.clone().widened(0.5);
            let accuracy = Estimate::of(new.hits(lab, &model, &new.bags(lab, random))).mean;
            [null.auc_of(&sizes), null.auc(lab, &fit(gap, 0.0).0, &null.bags(lab, random)), accuracy, seconds]
        })
    };
    let found: Vec<[[f64; 4]; 2]> = (0..scaled(60)).map(sides).collect();
    for (side, name) in ["not capped", "capped"].into_iter().enumerate() {
        let [itself, null, accuracy, seconds] =
            Estimate::of_columns(&found.iter().map(|sides| sides[side]).collect::<Vec<_>>());
        row(name, &[null.runs(), itself.plain(), null.at_most(0.5), accuracy.plain(), seconds.plain()]);
    }
}
