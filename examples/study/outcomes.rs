//! Survival times, assessment on another cohort, and models that are adjusted for a confounder.

use distkern::ndarray::Array2;
use distkern::{Labels, Options};

use crate::common::Random;
use crate::options;
use crate::plan::{Plan, covers, first, names};
use crate::replicates::replicate;
use crate::table::{heading, row};

/// Bags whose first feature moves by `effect` for each unit of log hazard, and who are followed for up to `longest`.
fn followed(random: &mut Random, count: usize, effect: f64, longest: f64) -> (Plan, Labels) {
    let plan = Plan::numbers((0..count).map(|_| random.normal())).shifted(effect);
    let mut spells = Array2::zeros((count, 2));
    for (bag, (mut spell, subject)) in spells.rows_mut().into_iter().zip(&plan.subjects).enumerate() {
        let (time, end) = (-random.uniform().ln() / subject.label.exp(), longest * random.uniform());
        // Two events are the fewest that can be fitted.
        let end = if bag < 2 { time } else { end };
        (spell[0], spell[1]) = ((20.0 * time.min(end)).ceil(), f64::from(time <= end));
    }
    (plan, Labels::survival(spells.view()))
}

pub fn survival() {
    let columns = [
        "design",
        "runs",
        "validated concordance",
        "on new bags",
        "90% interval covers that",
        "test rejects",
    ];
    heading("Survival times", &columns);
    for (design, count, effect, longest) in [
        ("40 bags, no signal", 40, 0.0, 3.0),
        ("60 bags, no signal, a quarter with events", 60, 0.0, 0.4),
        ("40 bags", 40, 0.4, 3.0),
        ("100 bags, a quarter with events", 100, 0.4, 0.4),
    ] {
        let [validated, truth, covered, rejects] = replicate(design, 100, |lab, random| {
            let [(plan, labels), (new, outcomes)] =
                [count, 600].map(|count| followed(random, count, effect, longest));
            let bags = plan.bags(lab, random);
            let report = lab.0.cross_validate(&bags, &labels, None, &options!(baselines = false)).unwrap();
            let model = lab.fit(&bags, &labels, Options::new());
            let truth = first(
                &lab.0.assess(&model, &new.bags(lab, random), &outcomes, &Options::new()).unwrap(),
                "concordance",
            );
            let test = lab.0.test_groups(&bags, &labels, None, &options!(permutations = 99)).unwrap();
            let interval = report.numbers("concordance").unwrap();
            [interval[0], truth, covers(interval, truth), f64::from(first(&test, "p_value") <= 0.05)]
        });
        let rejects = if effect == 0.0 { rejects.rejections() } else { rejects.percent() };
        row(design, &[validated.runs(), validated.plain(), truth.plain(), covered.coverage(), rejects]);
    }
}

pub fn assessment() {
    heading(
        "The 90% intervals of an assessment cover",
        &["design", "runs", "AUC or concordance", "Brier score"],
    );
    type Cohort = fn(&mut Random, usize) -> (Plan, Labels);
    fn classes(random: &mut Random, count: usize, share: f64, effect: f64) -> (Plan, Labels) {
        let plan = Plan::of_classes(
            (0..count).map(|bag| if bag < 4 { bag % 2 } else { (random.uniform() < share).into() }),
        );
        let labels = plan.labels();
        (plan.shifted(effect), labels)
    }
    let designs: [(&str, &str, Cohort); 4] = [
        ("two classes, a weak signal", "auc", |random, count| classes(random, count, 0.5, 0.4)),
        ("two classes, a strong signal", "auc", |random, count| classes(random, count, 0.5, 1.5)),
        ("a class of 15%", "auc", |random, count| classes(random, count, 0.15, 0.7)),
        ("survival times", "concordance", |random, count| followed(random, count, 0.4, 3.0)),
    ];
    for (design, ranking, cohort) in designs {
        let [of_ranking, of_brier] = replicate(design, 20, |lab, random| {
            let (plan, labels) = cohort(random, 60);
            let model = lab.fit(&plan.bags(lab, random), &labels, Options::new());
            let options = if ranking == "auc" { Options::new() } else { options!(horizon = 10) };
            let mut assess = |count| {
                let (plan, labels) = cohort(random, count);
                lab.0.assess(&model, &plan.bags(lab, random), &labels, &options).unwrap()
            };
            let (truth, cohorts) = (assess(3000), [40; 20].map(assess));
            [ranking, "brier"].map(|name| {
                cohorts.iter().map(|own| covers(own.numbers(name).unwrap(), first(&truth, name))).sum::<f64>()
                    / 20.0
            })
        });
        row(design, &[of_ranking.runs(), of_ranking.coverage(), of_brier.coverage()]);
    }
}

pub fn adjustment() {
    let columns = [
        "the label follows",
        "runs",
        "no effect, plain",
        "no effect, adjusted",
        "an effect, adjusted",
        "an effect, and no confounding",
    ];
    heading("AUC on new bags of a model of 60 bags", &columns);
    // With the levels of the confounder, or 0 for a number, and how far it moves each feature.
    for (design, levels, moves) in [
        ("two batches", 2, [0.0, 1.0, 1.0]),
        ("two batches that are far apart", 2, [0.0, 10.0, 0.0]),
        ("six batches", 6, [0.0, 1.0, 1.0]),
        ("age", 0, [0.0, 1.0, 1.0]),
        ("two batches that also move the marker", 2, [0.7, 0.7, 0.0]),
        ("two batches that move only the marker", 2, [0.7, 0.0, 0.0]),
    ] {
        let [plain, null, real, best] = replicate(design, 40, |lab, random| {
            let mut area = |effect: f64, pull: f64, is_adjusted: bool| {
                let mut cohort = |count: usize| {
                    let place = |bag| {
                        if levels > 0 {
                            (bag % levels) as f64 / (levels - 1) as f64
                        } else {
                            random.uniform()
                        }
                    };
                    let places: Vec<f64> = (0..count).map(place).collect();
                    let ill = places
                        .iter()
                        .map(|place| usize::from(random.uniform() < 0.5 + pull * (0.6 * place - 0.3)));
                    let plan = Plan::of_classes(ill).shifted(effect).each(|bag, subject| {
                        subject
                            .centre
                            .iter_mut()
                            .zip(moves)
                            .for_each(|(own, by)| *own += pull * by * places[bag]);
                    });
                    let values = if levels > 0 {
                        names((0..count).map(|bag| bag % levels))
                    } else {
                        Labels::numbers(&places)
                    };
                    (plan.bags(lab, random), plan, values)
                };
                let [(bags, plan, values), (new, truth, _)] = [60, 300].map(&mut cohort);
                let bags = if is_adjusted {
                    lab.0.with_confounder(&bags, "confounder", &values).unwrap()
                } else {
                    bags
                };
                truth.auc(lab, &lab.fit(&bags, &plan.labels(), Options::new()), &new)
            };
            [area(0.0, 1.0, false), area(0.0, 1.0, true), area(0.7, 1.0, true), area(0.7, 0.0, false)]
        });
        row(design, &[plain.runs(), plain.plain(), null.near(0.5), real.plain(), best.plain()]);
    }
}
