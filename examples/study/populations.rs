//! Does noise give findings, are planted populations gated, and do the intervals of the effects cover?

use distkern::ndarray::{Array2, s};
use distkern::{Bags, Labels, Options, Populations};

use crate::cohort::{Lab, odd};
use crate::common::Random;
use crate::options;
use crate::plan::{covers, size_near};
use crate::replicates::{replicate, timed};
use crate::significance::DESIGNS;
use crate::table::{heading, row};
use crate::tissue::{B, Donor, RARE, best_f1, cells, donors, reads};

/// The numbers of controls and cases, and a bag's size given whether it is a case.
type Null = (&'static str, [usize; 2], fn(&mut Random, bool) -> usize);

const NULLS: [Null; 7] = [
    ("12 + 12 bags of 200", [12, 12], |_, _| 200),
    ("4 + 26 bags", [26, 4], |_, _| 200),
    ("sizes that vary tenfold", [12, 12], |random, _| size_near(random, 150.0, 0.8)),
    ("cases a third as large", [15, 15], |random, case| {
        size_near(random, if case { 80.0 } else { 240.0 }, 0.3)
    }),
    ("cases a little smaller, sizes overlapping", [15, 15], |random, case| {
        size_near(random, if case { 110.0 } else { 170.0 }, 0.6)
    }),
    ("6 small cases, 24 large controls", [24, 6], |random, case| {
        size_near(random, if case { 30.0 } else { 240.0 }, 0.3)
    }),
    ("6 large cases, 24 small controls", [24, 6], |random, case| {
        size_near(random, if case { 400.0 } else { 50.0 }, 0.3)
    }),
];

/// A name, the number and size of the bags, the share of the rare type in cases, and the factor on their B cells.
const PLANTED: [(&str, usize, usize, f64, f64); 7] = [
    ("1% new, 15 + 15 bags of 1,000", 30, 1000, 0.01, 1.0),
    ("1% new, 6 + 6 bags of 1,000", 12, 1000, 0.01, 1.0),
    ("1% new, 25 + 25 bags of 300", 50, 300, 0.01, 1.0),
    ("0.2% new, 15 + 15 bags of 5,000", 30, 5000, 0.002, 1.0),
    ("B cells doubled, 15 + 15 bags of 1,000", 30, 1000, 0.0, 2.0),
    ("B cells up by half, 15 + 15 bags of 1,000", 30, 1000, 0.0, 1.5),
    ("1% new and B cells doubled, 15 + 15 bags of 1,000", 30, 1000, 0.01, 2.0),
];

/// The test is exact for any number of shuffles, and few make the study quick.
fn find(lab: &Lab, random: &mut Random, bags: &Bags, labels: &Labels, permutations: i32) -> Populations {
    let options = options!(permutations = permutations, seed = random.whole(0..1 << 30) as f64);
    lab.0.find_populations(bags, labels, None, &options).unwrap()
}

fn any(found: &Populations) -> f64 {
    f64::from(found.count() > 0)
}

fn planted(count: usize, size: usize, rare: f64, boost: f64) -> (Vec<Donor>, Labels) {
    let mut donors = donors(vec![size; count]);
    donors.iter_mut().skip(1).step_by(2).for_each(|donor| (donor.rare, donor.boost) = (rare, boost));
    (donors, Labels::flags(odd(count)))
}

/// 1 if every interval holds the difference in mean share that its rule gives in many new donors.
fn all_cover(found: &Populations, shares: &Array2<f64>) -> f64 {
    let truths = shares
        .columns()
        .into_iter()
        .map(|own| (&own.slice(s![1..;2]) - &own.slice(s![..;2])).mean().unwrap());
    found
        .describe()
        .numbers("effect")
        .unwrap()
        .chunks(3)
        .zip(truths)
        .map(|(own, truth)| covers(own, truth))
        .product()
}

pub fn run() {
    heading("find_populations on noise", &["design", "cohorts", "any finding in cells", "in counts"]);
    for (design, [controls, cases], size) in NULLS {
        let [in_cells, in_counts] = replicate(design, 400, |lab, random| {
            let are_cases = || (0..controls + cases).map(|bag| bag >= controls);
            let (donors, labels) =
                (donors(are_cases().map(|case| size(random, case))), Labels::flags(are_cases()));
            let both = [lab.bags(&cells(random, &donors).0), reads(&lab.0, random, &donors)];
            both.map(|bags| any(&find(lab, random, &bags, &labels, 19)))
        });
        row(design, &[in_cells.runs(), in_cells.rejections(), in_counts.rejections()]);
    }
    heading(
        "find_populations on the designs of test_groups; power against a shift of 0.8",
        &["design", "nulls", "any finding", "power"],
    );
    // A noisier class is no null here: its bags really do have other shares of the tails.
    for (design, _, plan) in DESIGNS.into_iter().filter(|design| !design.0.contains("noisier")) {
        let [null, power] = [(400, 0.0), (50, 0.8)].map(|(runs, effect)| {
            replicate(design, runs, |lab, random| {
                let plan = plan(random).shifted(effect);
                let bags = plan.bags(lab, random);
                [any(&find(lab, random, &bags, &plan.labels(), 19))]
            })[0]
        });
        row(design, &[null.runs(), null.rejections(), power.percent()]);
    }
    let columns = [
        "design",
        "cohorts",
        "any finding",
        "findings",
        "F1, new type",
        "F1, B cells",
        "all intervals cover",
    ];
    heading("find_populations on planted populations; one that is missed has an F1 of 0", &columns);
    for (design, count, size, rare, boost) in PLANTED {
        let [found, findings, of_rare, of_common, covered] = replicate(design, 40, |lab, random| {
            let (donors, labels) = planted(count, size, rare, boost);
            let (cloud, types) = cells(random, &donors);
            let bags = lab.bags(&cloud);
            let found = find(lab, random, &bags, &labels, 99);
            let assigned = lab.0.assign_populations(&found, &bags, &Options::new()).unwrap();
            let others = lab.bags(&cells(random, &planted(400, 500, rare, boost).0).0);
            let covered =
                all_cover(&found, &lab.0.population_shares(&found, &others, &Options::new()).unwrap());
            [
                any(&found),
                found.count() as f64,
                best_f1(&assigned, &types, RARE),
                best_f1(&assigned, &types, B),
                covered,
            ]
        });
        let [of_rare, of_common] = [(of_rare, rare > 0.0), (of_common, boost > 1.0)]
            .map(|(f1, is_planted)| if is_planted { f1.plain() } else { String::new() });
        row(
            design,
            &[found.runs(), found.percent(), findings.plain(), of_rare, of_common, covered.percent()],
        );
    }
}

pub fn large() {
    heading(
        "50 bags of 100,000 cells, with 1% of a new type in half of them",
        &["markers", "find_populations", "F1", "outliers"],
    );
    let (lab, mut random, (donors, labels)) = (Lab::new(), Random::new(0), planted(50, 100_000, 0.01, 1.0));
    let (mut cloud, types) = cells(&mut random, &donors);
    for markers in [6, 12, 32] {
        let known = cloud.points;
        let value = |(row, marker)| known.get((row, marker)).copied().unwrap_or_else(|| random.normal());
        cloud.points = Array2::from_shape_fn((types.len(), markers), value);
        let bags = lab.bags(&cloud);
        let (found, finding) =
            timed(|| lab.0.find_populations(&bags, &labels, None, &Options::new()).unwrap());
        let f1 = best_f1(&lab.0.assign_populations(&found, &bags, &Options::new()).unwrap(), &types, RARE);
        let checking = timed(|| lab.0.outliers(&bags, &Options::new()).unwrap()).1;
        row(
            &markers.to_string(),
            &[format!("{finding:.1} s"), format!("{f1:.3}"), format!("{checking:.1} s")],
        );
    }
}
