//! Do 90% intervals cover the truth 90% of the time? For a cross-validated measure, the truth is the performance on
//! new bags of the model that is fitted to the whole cohort.

use distkern::ndarray::{Array2, Axis, s};
use distkern::{Bags, Labels, Model, Options, Report};

use crate::cohort::{Lab, rmse};
use crate::common::{Cloud, Random};
use crate::options;
use crate::plan::{DIM, Plan, covers};
use crate::replicates::{Estimate, replicate};
use crate::table::{heading, row};

const NEW_BAGS: usize = 1000;

/// The label's noise, given the part of it that the bag shows.
type Noise = fn(&mut Random, f64) -> f64;

const REGRESSIONS: [(&str, usize, usize, Noise); 5] = [
    ("normal errors", 30, 200, |random, _| 0.5 * random.normal()),
    ("errors of uneven size", 30, 200, |random, shown| 0.4 * (0.7 * shown).exp() * random.normal()),
    ("heavy tails (t, 4 degrees)", 30, 200, heavy),
    ("heavy tails (t, 4 degrees)", 80, 100, heavy),
    ("normal errors", 12, 200, |random, _| 0.5 * random.normal()),
];

/// The bags of each class, the runs, and the signal.
type Classification = (&'static str, [usize; 2], usize, fn(Plan) -> Plan);

const CLASSIFICATIONS: [Classification; 5] = [
    ("a weak shift", [15, 15], 200, |plan| plan.shifted(0.35)),
    ("a strong shift", [15, 15], 200, |plan| plan.shifted(1.2)),
    ("a signal in the spread", [15, 15], 200, |plan| plan.widened(0.5)),
    ("a shift", [32, 8], 150, |plan| plan.shifted(0.7)),
    ("a signal in the spread", [40, 40], 100, |plan| plan.widened(0.35)),
];

fn heavy(random: &mut Random, _: f64) -> f64 {
    0.5 * random.normal() / ((0..4).map(|_| random.normal().powi(2)).sum::<f64>() / 4.0).sqrt()
}

/// A cohort as the model sees it, and as the first baseline does.
struct Sample {
    plan: Plan,
    forms: [Bags; 2],
}

impl Sample {
    fn new(lab: &Lab, random: &mut Random, plan: Plan) -> Self {
        let cloud = plan.cloud(random);
        let mut means = Array2::zeros((cloud.len(), DIM));
        for (bag, mut mean) in means.rows_mut().into_iter().enumerate() {
            mean.assign(&cloud.points.slice(s![cloud.rows(bag), ..]).mean_axis(Axis(0)).unwrap());
        }
        Self { plan, forms: [lab.bags(&cloud), lab.bags(&Cloud::new(means, &vec![1; cloud.len()]))] }
    }

    /// The validation, and the final models of both forms.
    fn study(&self, lab: &Lab) -> (Report, [Model; 2]) {
        let labels: Labels = self.plan.labels();
        let of_means = options!(kernel = "linear", transform = "standardise", landmarks = 0);
        (
            lab.0.cross_validate(&self.forms[0], &labels, None, &Options::new()).unwrap(),
            [lab.fit(&self.forms[0], &labels, Options::new()), lab.fit(&self.forms[1], &labels, of_means)],
        )
    }
}

/// Whether a measure's interval covers the model's truth, and that of its difference from the means' covers theirs.
fn both_cover(report: &Report, measure: &str, [own, means]: [f64; 2]) -> [f64; 2] {
    let names = report.shape("differences")[1].labels.as_ref().unwrap();
    let at = 3 * names.iter().position(|name| name == measure).unwrap();
    [
        covers(report.numbers(measure).unwrap(), own),
        covers(&report.numbers("differences").unwrap()[at..], own - means),
    ]
}

fn regression(lab: &Lab, random: &mut Random, count: usize, noise: Noise) -> [f64; 3] {
    let [train, new] = [count, NEW_BAGS].map(|count| {
        let shown = Plan::numbers((0..count).map(|_| random.normal())).shifted(0.8).widened(0.3);
        let plan = shown.each(|_, subject| subject.label += noise(random, subject.label));
        Sample::new(lab, random, plan)
    });
    let ((report, [own, means]), truth) = (train.study(lab), new.plan.values());
    let found =
        [lab.predict(&own, &new.forms[0], "interval"), lab.predict(&means, &new.forms[1], "response")];
    let inside = found[0].rows().into_iter().zip(&truth).map(|(row, &truth)| covers(&row.to_vec(), truth));
    let inside = Estimate::of(inside).mean;
    let [error, difference] = both_cover(&report, "rmse", found.map(|found| rmse(&found, &truth)));
    [inside, error, difference]
}

fn classification(lab: &Lab, random: &mut Random, counts: &[usize], signal: fn(Plan) -> Plan) -> [f64; 4] {
    let [train, new] = [Plan::classes(counts), Plan::enlarged(counts, NEW_BAGS)]
        .map(|plan| Sample::new(lab, random, signal(plan)));
    let (report, models) = train.study(lab);
    let odds = [0, 1].map(|form| {
        let scores = lab.predict(&models[form], &new.forms[form], "score");
        (&scores.column(1) - &scores.column(0)).to_vec()
    });
    let accuracy = |odds: &Vec<f64>| {
        Estimate::of(
            odds.iter()
                .zip(new.plan.values())
                .map(|(odds, class)| f64::from((*odds > 0.0) == (class == 1.0))),
        )
        .mean
    };
    let right = both_cover(&report, "accuracy", odds.each_ref().map(accuracy));
    let area = both_cover(&report, "auc", odds.map(|odds| new.plan.auc_of(&odds)));
    [right[0], area[0], right[1], area[1]]
}

fn print(design: &str, found: &[Estimate]) {
    let cells = found.iter().map(|found| found.coverage());
    row(design, &std::iter::once(found[0].runs()).chain(cells).collect::<Vec<String>>());
}

pub fn run() {
    heading(
        "Coverage of 90% intervals: regression",
        &["design", "runs", "predictions", "RMSE", "RMSE − the means'"],
    );
    for (name, count, runs, noise) in REGRESSIONS {
        let design = format!("{name}, {count} bags");
        print(&design, &replicate(&design, runs, |lab, random| regression(lab, random, count, noise)));
    }
    heading(
        "Coverage of 90% intervals: classification",
        &["design", "runs", "accuracy", "AUC", "accuracy − the means'", "AUC − the means'"],
    );
    for (name, counts, runs, signal) in CLASSIFICATIONS {
        let design = format!("{name}, {} + {} bags", counts[0], counts[1]);
        print(&design, &replicate(&design, runs, |lab, random| classification(lab, random, &counts, signal)));
    }
}
