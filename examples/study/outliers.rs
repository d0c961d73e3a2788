//! How often does a clean cohort get a flag, and are bad bags found?

use distkern::{Bags, Options};

use crate::cohort::Lab;
use crate::common::Random;
use crate::plan::size_near;
use crate::replicates::replicate;
use crate::table::{heading, row};
use crate::tissue::{Donor, cells, donors, reads};

/// A name, the number of bags, and a change to the donor at each position.
type Design = (&'static str, usize, fn(&mut Random, usize, &mut Donor));

const CLEAN: [Design; 10] = [
    ("5 bags of 200", 5, |_, _, _| ()),
    ("8 bags", 8, |_, _, _| ()),
    ("12 bags", 12, |_, _, _| ()),
    ("30 bags", 30, |_, _, _| ()),
    ("200 bags", 200, |_, _, _| ()),
    ("30 bags of sizes that vary a hundredfold", 30, |random, _, donor| {
        donor.size = size_near(random, 100.0, 1.3)
    }),
    ("27 bags of 500 and 3 of 5", 30, |_, bag, donor| donor.size = if bag < 3 { 5 } else { 500 }),
    ("100 bags of 4", 100, |_, _, donor| donor.size = 4),
    ("two far classes of 15", 30, |_, bag, donor| set_apart(bag < 15, donor)),
    ("two far classes of 10 and 20", 30, |_, bag, donor| set_apart(bag < 10, donor)),
];

/// With the number of bad bags, which come first.
const BAD: [(&str, usize, usize); 5] =
    [("1 of 8", 8, 1), ("1 of 30", 30, 1), ("3 of 30", 30, 3), ("7 of 30", 30, 7), ("10 of 200", 200, 10)];

fn set_apart(is_case: bool, donor: &mut Donor) {
    if is_case {
        (donor.boost, donor.rare, donor.shifts[0]) = (3.0, 0.05, 1.0);
    }
}

fn flags(lab: &Lab, bags: &Bags) -> Vec<f64> {
    lab.0.outliers(bags, &Options::new()).unwrap().numbers("flagged").unwrap().to_vec()
}

fn any(flags: &[f64]) -> f64 {
    f64::from(flags.contains(&1.0))
}

pub fn run() {
    heading(
        "outliers in clean cohorts",
        &["design", "cohorts", "any flag in cells", "in Gaussian bags", "in counts"],
    );
    for (design, count, change) in CLEAN {
        let rates = replicate(design, 400, |lab, random| {
            let mut donors = donors(vec![200; count]);
            donors.iter_mut().enumerate().for_each(|(bag, donor)| change(random, bag, donor));
            let (centres, sizes) =
                (random.matrix(count, 3), donors.iter().map(|donor| donor.size).collect::<Vec<_>>());
            let moved = |bag: usize, _, column, value| {
                value + 0.3 * centres[(bag, column)] + donors[bag].shifts[column]
            };
            let gaussian = lab.bags(&random.cloud(&sizes, 3).map(moved));
            let cells = lab.bags(&cells(random, &donors).0);
            [cells, gaussian, reads(&lab.0, random, &donors)].map(|bags| any(&flags(lab, &bags)))
        });
        row(design, &[&[rates[0].runs()][..], &rates.map(|rate| rate.rejections())].concat());
    }
    let columns = [
        "bad bags",
        "a marker 3 times as bright",
        "its noise tripled",
        "a third of reads foreign",
        "any good bag",
    ];
    heading("The share of bad bags that outliers flags", &columns);
    for (design, count, bad) in BAD {
        let rates = replicate(design, 100, |lab, random| {
            let spoiled = |spoil: fn(&mut Donor)| {
                let mut donors = donors(vec![500; count]);
                donors[..bad].iter_mut().for_each(spoil);
                donors
            };
            let bright = lab.bags(&cells(random, &spoiled(|donor| donor.shifts[3] = 3.0_f64.ln())).0);
            let noisy = lab.bags(&cells(random, &spoiled(|donor| donor.noise[3] = 3.0)).0);
            let all = [bright, noisy, reads(&lab.0, random, &spoiled(|donor| donor.rare = 0.5))]
                .map(|bags| flags(lab, &bags));
            let found = |which: usize| all[which][..bad].iter().sum::<f64>() / bad as f64;
            [found(0), found(1), found(2), all.iter().map(|flags| any(&flags[bad..])).sum::<f64>() / 3.0]
        });
        row(design, &rates.map(|rate| rate.percent()));
    }
}
