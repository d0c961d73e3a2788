//! Do tests reject 5% of true nulls, and how many false ones?

use distkern::{Labels, Options, Report};

use crate::cohort::Lab;
use crate::common::Random;
use crate::options;
use crate::plan::{Plan, first, names};
use crate::replicates::replicate;
use crate::table::{heading, row};

const COLUMNS: [&str; 4] = ["design", "nulls", "false rejections at 5%", "power"];

/// A null, and whether cross-validation's p-value is tried on it too. A model may rightly learn which bags are noisy,
/// so unequal spreads are no null for that.
pub type Design = (&'static str, bool, fn(&mut Random) -> Plan);

pub const DESIGNS: [Design; 21] = [
    ("12 + 12 bags", true, |_| Plan::classes(&[12, 12])),
    ("12 + 12, of 6 and 30 points", true, |_| Plan::classes(&[12, 12]).sized(&[6, 30])),
    ("5 + 25", true, |_| Plan::classes(&[5, 25])),
    ("7 + 21, of 6 and 30 points", true, |_| Plan::classes(&[7, 21]).sized(&[6, 30])),
    ("7 + 21, of 30 and 6 points", false, |_| Plan::classes(&[7, 21]).sized(&[30, 6])),
    ("12 + 12, the first noisier", false, |_| noisier(&[12, 12], 0)),
    ("7 + 21, the few noisier", false, |_| noisier(&[7, 21], 0)),
    ("7 + 21, the many noisier", false, |_| noisier(&[7, 21], 1)),
    ("8 + 8 + 8", true, |_| Plan::classes(&[8, 8, 8])),
    ("5 + 10 + 15, the fewest noisier", false, |_| noisier(&[5, 10, 15], 0)),
    ("a numeric label, 24 bags", true, |random| Plan::numbers((0..24).map(|_| 0.5 * random.normal()))),
    ("a skewed label, noisier where high, 30 bags", false, skewed),
    ("6 + 6 groups of 3", true, |random| Plan::classes(&[18, 18]).grouped(random, &[3; 12])),
    ("6 + 6 groups of 3, one mixed", true, |random| Plan::classes(&[17, 19]).grouped(random, &[3; 12])),
    ("12 pairs", true, |random| Plan::of_classes([0, 1].repeat(12)).grouped(random, &[2; 12])),
    ("5 groups of 4 + 12 single bags", true, |random| uneven_groups(random, [20, 12])),
    ("5 groups of 4 + 12 single bags, one mixed", false, |random| uneven_groups(random, [19, 13])),
    ("a batch that label and cells follow, 36 bags", true, |random| batches(random, 0.0)),
    ("such batches that differ in noise too", false, |random| batches(random, 0.2)),
    ("a covariate with a curved effect, 40 bags", true, |random| curved(random, false)),
    ("such a covariate and a numeric label", true, |random| curved(random, true)),
];

fn noisier(counts: &[usize], class: usize) -> Plan {
    Plan::classes(counts).each(|_, subject| {
        (subject.size, subject.wander) = (20, if subject.label as usize == class { 0.3 } else { 0.02 });
    })
}

fn skewed(random: &mut Random) -> Plan {
    Plan::numbers((0..30).map(|_| -0.5 * (1.0 - random.uniform()).ln()))
        .each(|_, subject| subject.wander = 0.4 * subject.label / (1.0 + subject.label))
}

fn uneven_groups(random: &mut Random, counts: [usize; 2]) -> Plan {
    Plan::classes(&counts).grouped(random, &[&[4; 5][..], &[1; 12]].concat())
}

/// Three batches, in which a fifth, a half and four fifths of the bags are cases.
fn batches(random: &mut Random, noise: f64) -> Plan {
    let classes = (0..36).map(|bag| usize::from(random.uniform() < [0.2, 0.5, 0.8][bag % 3]));
    let plan = Plan::of_classes(classes).each(|bag, subject| {
        let batch = (bag % 3) as f64;
        (subject.centre[2], subject.spread) = (0.7 * batch, 1.0 + 0.3 * batch);
        subject.wander += noise * batch;
    });
    Plan { covariate: Some(names((0..36).map(|bag| bag % 3))), ..plan }
}

/// Label and cells both follow the square of the covariate.
fn curved(random: &mut Random, is_numeric: bool) -> Plan {
    let ages: Vec<f64> = (0..40).map(|_| random.normal()).collect();
    let label = |age: &f64| {
        let liability = 0.5 * (age * age + random.normal());
        if is_numeric { liability } else { f64::from(liability > 0.4) }
    };
    let plan = Plan::numbers(ages.iter().map(label))
        .each(|bag, subject| subject.centre[2] = 0.5 * ages[bag].powi(2));
    Plan { is_numeric, covariate: Some(Labels::numbers(&ages)), ..plan }
}

/// `test` is given the effect, which is 0 for the null.
fn rates(
    design: &str,
    runs: usize,
    effect: f64,
    test: impl Fn(&Lab, &mut Random, f64) -> distkern::Result<Report> + Sync,
) {
    let rate = |runs, effect| {
        replicate(design, runs, |lab, random| {
            [f64::from(first(&test(lab, random, effect).unwrap(), "p_value") <= 0.05)]
        })[0]
    };
    let (null, power) = (rate(runs, 0.0), rate(runs / 5, effect));
    row(design, &[null.runs(), null.rejections(), power.percent()]);
}

pub fn run() {
    heading("test_bags; power against a shift of 0.5", &COLUMNS);
    for (sizes, runs) in [([40, 40], 600), ([10, 90], 600), ([100, 700], 200)] {
        rates(&format!("{} and {} points", sizes[0], sizes[1]), runs, 0.5, |lab, random, effect| {
            let plan = Plan::classes(&[1, 1]).sized(&sizes).each(|_, subject| subject.wander = 0.0);
            lab.0.test_bags(&plan.shifted(effect).bags(lab, random), None, &Options::new())
        });
    }
    heading("test_groups; power against a shift of 0.5", &COLUMNS);
    for (design, _, plan) in DESIGNS {
        rates(design, 1000, 0.5, |lab, random, effect| {
            let plan = plan(random).shifted(effect);
            lab.0.test_groups(&plan.bags(lab, random), &plan.labels(), None, &Options::new())
        });
    }
    heading("Cross-validation's p-value from 19 permutations; power against a shift of 0.8", &COLUMNS);
    for (design, _, plan) in DESIGNS.into_iter().filter(|design| design.1) {
        rates(design, 60, 0.8, |lab, random, effect| {
            // With one seed, the luck of so few permutations would not average out.
            let options =
                options!(permutations = 19, baselines = false, seed = random.whole(0..1 << 30) as f64);
            let plan = plan(random).shifted(effect);
            lab.0.cross_validate(&plan.bags(lab, random), &plan.labels(), None, &options)
        });
    }
}
