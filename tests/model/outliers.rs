//! Bad bags are flagged with their reasons, and clean cohorts rarely have a flag.

use distkern::{Bags, ErrorKind, Options, Report};

use crate::cohort::Lab;
use crate::common::{Random, assert_refused};
use crate::tissue::{cells, donors, named, reads};

fn check(lab: &Lab, bags: &Bags) -> (Vec<usize>, Report) {
    let report = lab.0.outliers(bags, &Options::new()).unwrap();
    let flagged = report.numbers("flagged").unwrap();
    ((0..flagged.len()).filter(|&bag| flagged[bag] == 1.0).collect(), report)
}

#[test]
fn several_bad_bags_do_not_hide_each_other() {
    let (lab, mut donors) = (Lab::new(), donors([400; 30]));
    donors[..6].iter_mut().for_each(|donor| donor.shifts[1] = 2.0);
    donors[10].shifts[3] = -1.5;
    let cloud = cells(&mut Random::new(1), &donors)
        .0
        .map(|bag, _, column, value| if (bag, column) == (20, 5) { 1.5 } else { value });
    let (flagged, report) = check(&lab, &named(&lab.0, &cloud));
    assert_eq!(flagged, [0, 1, 2, 3, 4, 5, 10, 20]);
    let reasons = report.texts("reason").unwrap();
    assert_eq!([0, 10, 20, 21].map(|bag| &reasons[bag]), ["CD4 high", "CD19 low", "CD56 narrow", ""]);
    assert!(report.numbers("shifts").unwrap()[10 * 6 + 3] < -5.0);

    // Neither units nor a transform matter.
    let (_, logged) = check(&lab, &named(&lab.0, &cloud.map(|_, _, _, value| 1e6 * value.ln())));
    assert_eq!(logged.texts("reason").unwrap(), reasons);
}

#[test]
fn a_contaminant_and_a_bloom_are_named_in_count_bags() {
    let (lab, mut donors) = (Lab::new(), donors([2000; 60]));
    (donors[3].rare, donors[8].boost) = (0.5, 300.0);
    let (flagged, report) = check(&lab, &reads(&lab.0, &mut Random::new(2), &donors));
    let reasons = report.texts("reason").unwrap();
    assert_eq!(flagged, [3, 8]);
    assert!(reasons[3].contains("item 199 high") && reasons[8].contains("item 5 high"), "{reasons:?}");
}

#[test]
fn a_bag_that_is_a_little_off_everywhere_is_flagged_in_its_own_panel() {
    let (lab, mut random) = (Lab::new(), Random::new(5));
    let (usual, centres) = (lab.bags(&random.cloud(&[50; 30], 2)), random.matrix(30, 40));
    let moved = |bag, _, column, value| value + 0.3 * if bag == 4 { 3.0 } else { centres[(bag, column)] };
    let wide = lab.bags(&random.cloud(&[200; 30], 40).map(moved));
    let (flagged, report) =
        check(&lab, &lab.0.bags_from_panels(&[("a", &usual), ("b", &wide)], &Options::new()).unwrap());
    let reason = &report.texts("reason").unwrap()[4];
    assert!(flagged == [4] && reason.starts_with("b: x") && reason.ends_with("high"), "{flagged:?} {reason}");
}

#[test]
fn clean_cohorts_with_unequal_sizes_and_two_classes_are_rarely_flagged() {
    let (lab, mut random) = (Lab::new(), Random::new(3));
    let mut donors = donors((0..14).map(|bag| [300, 300, 8, 300, 40][bag % 5]));
    donors.iter_mut().step_by(2).for_each(|donor| donor.boost = 3.0);
    let has_flag = |bags: Bags| usize::from(!check(&lab, &bags).0.is_empty());
    let in_cells: usize = (0..100).map(|_| has_flag(lab.bags(&cells(&mut random, &donors).0))).sum();
    let in_reads: usize = (0..100).map(|_| has_flag(reads(&lab.0, &mut random, &donors))).sum();
    assert!(in_cells <= 8 && in_reads <= 8, "{in_cells} and {in_reads} of 100");
}

#[test]
fn odd_cohorts_have_finite_scores_and_too_few_bags_are_refused() {
    let (lab, mut random) = (Lab::new(), Random::new(4));
    let huge = random.cloud(&[9; 8], 2).map(|_, _, _, value| value * 1e300);
    for cloud in [random.cloud(&[1; 8], 2), random.cloud(&[4; 5], 2).map(|_, _, _, _| 1.0), huge] {
        let (flagged, report) = check(&lab, &lab.bags(&cloud));
        assert!(flagged.is_empty() && report.numbers("score").unwrap().iter().all(|score| score.is_finite()));
    }
    let few = lab.bags(&random.cloud(&[5; 4], 2));
    assert_refused(lab.0.outliers(&few, &Options::new()), ErrorKind::Data, &["at least 5 bags"]);
}
