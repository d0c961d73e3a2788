//! Planted populations are gated, and noise gives no findings.

use distkern::ndarray::{Array2, Axis, s};
use distkern::{Bags, ErrorKind, Grouping, Labels, Options, Persist, Populations, Report, Value};

use crate::cohort::{Lab, groups_of, odd};
use crate::common::{Cloud, Random, assert_refused, context_with_threads};
use crate::options;
use crate::tissue::{B, Donor, ITEMS, MARKERS, RARE, TYPES, best_f1, cells, donors, named, reads};

/// Every second donor is changed.
fn cohort(count: usize, size: usize, change: impl Fn(&mut Donor)) -> (Vec<Donor>, Labels) {
    let mut donors = donors(vec![size; count]);
    donors.iter_mut().skip(1).step_by(2).for_each(change);
    (donors, Labels::flags(odd(count)))
}

fn find(lab: &Lab, bags: &Bags, labels: &Labels) -> Populations {
    lab.0.find_populations(bags, labels, None, &options!(permutations = 99)).unwrap()
}

fn assign(lab: &Lab, found: &Populations, bags: &Bags) -> Array2<f64> {
    lab.0.assign_populations(found, bags, &Options::new()).unwrap()
}

fn numbers<'a>(report: &'a Report, name: &str) -> &'a [f64] {
    report.numbers(name).unwrap()
}

fn rules(found: &Populations) -> Vec<String> {
    found.describe().texts("population").unwrap().to_vec()
}

#[test]
fn a_new_rare_population_and_a_changed_common_one_are_each_found_once() {
    let (lab, (donors, labels)) =
        (Lab::new(), cohort(30, 1000, |donor| (donor.rare, donor.boost) = (0.01, 2.0)));
    let (cloud, types) = cells(&mut Random::new(1), &donors);
    let bags = named(&lab.0, &cloud);
    let names: Vec<&str> = types.iter().map(|&kind| TYPES[kind].0).collect();
    let found = lab.0.find_populations(&bags, &labels, Some(&names), &options!(permutations = 99)).unwrap();
    let (report, assigned) = (found.describe(), assign(&lab, &found, &bags));
    assert_eq!(found.count(), 2, "{:?}", rules(&found));
    assert!(
        best_f1(&assigned, &types, RARE) > 0.9 && best_f1(&assigned, &types, B) > 0.8,
        "{:?}",
        rules(&found)
    );
    assert_eq!(report.texts("direction").unwrap(), ["higher"; 2]);
    assert_eq!(report.texts("contrast").unwrap(), ["true"; 2]);

    // The limits in the report are the rules, and the shares are those of the assigned points.
    let (above, up_to) = (numbers(&report, "above"), numbers(&report, "up_to"));
    for (point, own) in cloud.points.rows().into_iter().zip(&assigned) {
        let meets = |rule: &usize| {
            (0..6).all(|at| point[at] > above[6 * rule + at] && point[at] <= up_to[6 * rule + at])
        };
        assert_eq!((0..2).find(meets), Some(*own as usize).filter(|_| !own.is_nan()));
    }
    let shares = lab.0.population_shares(&found, &bags, &Options::new()).unwrap();
    assert_eq!(shares.as_slice().unwrap(), numbers(&report, "shares"));
    for ((bag, population), share) in shares.indexed_iter() {
        let members = cloud.rows(bag).filter(|&row| assigned[(row, 0)] == population as f64).count();
        assert!((share - members as f64 / 1000.0).abs() < 1e-12);
    }
    for (shares, effect) in shares.columns().into_iter().zip(numbers(&report, "effect").chunks(3)) {
        let plain = shares.slice(s![1..;2]).mean().unwrap() - shares.slice(s![..;2]).mean().unwrap();
        assert!(
            (effect[0] / plain - 1.0).abs() < 0.1
                && 0.0 < effect[1]
                && effect[1] < plain
                && plain < effect[2]
        );
    }

    let place = |name: &str| report.texts("type").unwrap().iter().position(|own| own == name).unwrap();
    let rare = usize::from(numbers(&report, "share")[1] < 0.02);
    assert!(numbers(&report, "composition")[6 * rare + place("rare")] > 0.9);
    assert!(numbers(&report, "type_p_adjusted")[place("B")] <= 0.02);
    assert!(
        numbers(&report, "medians")[6 * rare + 4] > 10.0
            && numbers(&report, "percentiles")[6 * rare + 4] > 0.8
    );
}

#[test]
fn noise_gives_no_findings_even_if_size_or_depth_follows_the_label() {
    let (lab, mut random, options) = (Lab::new(), Random::new(2), options!(permutations = 19));
    let (donors, labels) = (
        donors((0..24).map(|bag| if bag < 7 { 30 } else { 200 })),
        Labels::flags((0..24).map(|bag| bag < 7)),
    );
    let finds =
        |bags: Bags| usize::from(lab.0.find_populations(&bags, &labels, None, &options).unwrap().count() > 0);
    let in_cells: usize = (0..60).map(|_| finds(lab.bags(&cells(&mut random, &donors).0))).sum();
    let in_reads: usize = (0..60).map(|_| finds(reads(&lab.0, &mut random, &donors))).sum();
    assert!(in_cells <= 7 && in_reads <= 7, "{in_cells} and {in_reads} of 60");
}

#[test]
fn a_batch_or_a_patient_is_no_finding() {
    let (lab, mut random) = (Lab::new(), Random::new(3));
    let batch: Vec<bool> = (0..40).map(|bag| (bag % 2 == 1) != (bag < 8)).collect();
    let (mut donors, labels) = cohort(40, 300, |_| ());
    donors.iter_mut().zip(&batch).for_each(|(donor, &batch)| donor.shifts[5] = f64::from(batch));
    let adjusted = |bags: &Bags| lab.0.with_confounder(bags, "batch", &Labels::flags(batch.clone())).unwrap();
    let bags = lab.bags(&cells(&mut random, &donors).0);
    assert!(find(&lab, &bags, &labels).count() > 0);
    assert_eq!(find(&lab, &adjusted(&bags), &labels).count(), 0);
    donors.iter_mut().skip(1).step_by(2).for_each(|donor| donor.rare = 0.04);
    let (cloud, types) = cells(&mut random, &donors);
    let found = find(&lab, &adjusted(&lab.bags(&cloud)), &labels);
    assert!(best_f1(&assign(&lab, &found, &lab.bags(&cloud)), &types, RARE) > 0.8);

    // Ten patients with four samples each, whose B cells differ a great deal.
    let boosts = random.matrix(10, 1).exp();
    let mut donors = cohort(40, 300, |_| ()).0;
    donors.iter_mut().enumerate().for_each(|(bag, donor)| donor.boost = boosts[(bag / 4, 0)]);
    let by_patient = Labels::flags((0..40).map(|bag| bag < 20)).with_groups(groups_of(4, 40)).unwrap();
    assert_eq!(find(&lab, &lab.bags(&cells(&mut random, &donors).0), &by_patient).count(), 0);
    donors.iter_mut().skip(1).step_by(2).for_each(|donor| donor.boost *= 2.0);
    let (cloud, types) = cells(&mut random, &donors);
    let found = find(&lab, &lab.bags(&cloud), &labels.with_groups(groups_of(4, 40)).unwrap());
    assert!(best_f1(&assign(&lab, &found, &lab.bags(&cloud)), &types, B) > 0.7, "{:?}", rules(&found));
}

#[test]
fn numbers_and_several_classes_name_their_contrast() {
    let (lab, mut donors) = (Lab::new(), donors([400; 30]));
    let doses: Vec<f64> = (0..30).map(|bag| f64::from(bag) / 29.0).collect();
    donors.iter_mut().zip(&doses).for_each(|(donor, dose)| donor.rare = 0.1 * (1.0 - dose));
    let report =
        find(&lab, &lab.bags(&cells(&mut Random::new(4), &donors).0), &Labels::numbers(&doses)).describe();
    // The doses have a standard deviation of 0.3.
    assert!((-0.04..-0.02).contains(&numbers(&report, "effect")[0]), "{report:?}");

    donors.iter_mut().enumerate().for_each(|(bag, donor)| donor.rare = if bag % 3 == 1 { 0.03 } else { 0.0 });
    let classes = Labels::texts((0..30).map(|bag| ["a", "b", "c"][bag % 3]));
    let report = find(&lab, &lab.bags(&cells(&mut Random::new(5), &donors).0), &classes).describe();
    assert_eq!(report.texts("contrast").unwrap(), ["b"]);
}

#[test]
fn every_outcome_names_its_contrast_and_bags_without_a_label_are_left_out() {
    let (lab, mut donors) = (Lab::new(), donors([300; 30]));
    donors.iter_mut().enumerate().for_each(|(bag, donor)| donor.rare = 0.05 * (bag / 10) as f64);
    let (cloud, types) = cells(&mut Random::new(11), &donors);
    let (bags, names) = (lab.bags(&cloud), types.iter().map(|&kind| TYPES[kind].0).collect::<Vec<_>>());
    let times =
        Array2::from_shape_fn((30, 2), |(bag, column)| [40.0 - bag as f64, f64::from(bag % 5 > 0)][column]);
    let answers = Array2::from_shape_fn((30, 2), |(bag, column)| f64::from([bag % 2 == 0, bag < 15][column]));
    let grades =
        Labels::texts((0..30).map(|bag| if bag == 3 { "" } else { ["low", "mid", "high"][bag / 10] }));
    for (labels, contrast, direction, count) in [
        (Labels::survival(times.view()), "risk", "higher", 30.0),
        (
            Labels::matrix(answers.view()).with_output_names(["even", "early"]).unwrap(),
            "early",
            "lower",
            30.0,
        ),
        (grades.with_order(["low", "mid", "high"]).unwrap(), "rising class", "higher", 29.0),
    ] {
        let found =
            lab.0.find_populations(&bags, &labels, Some(&names), &options!(permutations = 99)).unwrap();
        let report = Populations::from_bytes(&found.to_bytes().unwrap()).unwrap().describe();
        assert_eq!(
            [&report.texts("contrast").unwrap()[0], &report.texts("direction").unwrap()[0]],
            [contrast, direction]
        );
        assert_eq!(
            (numbers(&report, "bags"), report.numbers("left_out").is_some()),
            (&[count][..], count < 30.0)
        );
        assert!(numbers(&report, "composition")[5] > 0.9, "{report:?}");
    }
}

#[test]
fn count_bags_give_items_and_not_those_that_a_rising_one_crowds_out() {
    let (lab, (donors, labels)) =
        (Lab::new(), cohort(40, 5000, |donor| (donor.rare, donor.boost) = (0.003, 40.0)));
    let bags = reads(&lab.0, &mut Random::new(6), &donors);
    let found = find(&lab, &bags, &labels);
    let mut items = numbers(&found.describe(), "item").to_vec();
    let entries = bags.to_entries().unwrap();
    for (entry, own) in entries.rows().into_iter().zip(assign(&lab, &found, &bags)) {
        assert_eq!(
            items.iter().position(|&item| item == entry[0]),
            Some(own as usize).filter(|_| !own.is_nan())
        );
    }
    items.sort_by(f64::total_cmp);
    assert_eq!(items, [5.0, (ITEMS - 1) as f64]);
    assert_eq!(Populations::from_bytes(&found.to_bytes().unwrap()).unwrap().describe(), found.describe());
    let points = lab.bags(&Random::new(0).cloud(&[3], 2));
    assert_refused(
        lab.0.assign_populations(&found, &points, &Options::new()),
        ErrorKind::Argument,
        &["count bags"],
    );
}

#[test]
fn indicators_read_as_names_and_weights_count() {
    let (lab, (donors, labels)) = (Lab::new(), cohort(24, 500, |donor| donor.boost = 3.0));
    let (cloud, types) = cells(&mut Random::new(7), &donors);
    let share = |row: usize| cloud.rows(row / 5).filter(|&cell| types[cell] == row % 5).count() as f64;
    let mut table =
        Cloud::new(Array2::from_shape_fn((120, 5), |(row, kind)| f64::from(row % 5 == kind)), &[5; 24]);
    table.weights = Some((0..120).map(share).collect());
    let names = Value::Texts(TYPES[..5].iter().map(|(name, ..)| format!("type={name}")).collect());
    assert_eq!(
        rules(&find(&lab, &table.bags_with(&lab.0, &options!(feature_names = names)), &labels)),
        ["type=B"]
    );
}

#[test]
fn threads_and_the_order_of_rows_bags_and_columns_change_nothing() {
    let (lab, (donors, labels)) = (Lab::new(), cohort(20, 300, |donor| donor.rare = 0.04));
    let (cloud, types) = cells(&mut Random::new(8), &donors);
    let mut names: Vec<&str> = types.iter().map(|&kind| TYPES[kind].0).collect();
    let options = options!(permutations = 199);
    let run = |threads| {
        context_with_threads(threads).find_populations(
            &named(&lab.0, &cloud),
            &labels,
            Some(&names),
            &options,
        )
    };
    let found = run(1).unwrap().describe();
    assert_eq!(found, run(6).unwrap().describe());

    // Rows are dealt from the bags in turn, last bag first, and the columns are reversed.
    let rows: Vec<usize> = (0..6000).map(|row| (19 - row % 20) * 300 + row / 20).collect();
    let ids: Vec<f64> = rows.iter().map(|row| (row / 300) as f64).collect();
    names = rows.iter().map(|&row| names[row]).collect();
    let points = cloud.points.select(Axis(0), &rows).slice(s![.., ..;-1]).to_owned();
    let features =
        options!(feature_names = Value::Texts(MARKERS.iter().rev().map(|&name| name.into()).collect()));
    let bags = lab.0.bags(&points, Grouping::NumberIds(&ids), None, &features).unwrap();
    let labels = labels.with_ids((0..20).map(|bag| bag.to_string())).unwrap();
    let other = lab.0.find_populations(&bags, &labels, Some(&names), &options).unwrap();
    assert_eq!(found.texts("population"), other.describe().texts("population"));
    for name in ["p_adjusted", "composition", "type_p_adjusted"] {
        assert!(
            numbers(&found, name)
                .iter()
                .zip(numbers(&other.describe(), name))
                .all(|(a, b)| (a - b).abs() < 1e-9)
        );
    }
    let [straight, dealt] =
        [&named(&lab.0, &cloud), &bags].map(|bags| assign(&lab, &other, bags).mapv(f64::to_bits));
    assert_eq!(straight.select(Axis(0), &rows), dealt);
}

#[test]
fn populations_survive_saving_and_a_file_holds_nothing_of_the_bags() {
    let (lab, folder) = (Lab::new(), tempfile::tempdir().unwrap());
    for rare in [0.04, 0.0] {
        let (donors, labels) = cohort(20, 300, |donor| donor.rare = rare);
        let (cloud, types) = cells(&mut Random::new(9), &donors);
        let (bags, names) =
            (named(&lab.0, &cloud), types.iter().map(|&kind| TYPES[kind].0).collect::<Vec<_>>());
        let found =
            lab.0.find_populations(&bags, &labels, Some(&names), &options!(permutations = 99)).unwrap();
        assert_eq!(found.count(), usize::from(rare > 0.0));
        assert_eq!(Populations::from_bytes(&found.to_bytes().unwrap()).unwrap().describe(), found.describe());
        found.save(folder.path().join("found")).unwrap();
        let loaded = Populations::load(folder.path().join("found")).unwrap();
        assert!(
            ["shares", "targets", "type_shares"].iter().all(|name| loaded.describe().numbers(name).is_none())
        );
        assert_eq!(
            assign(&lab, &loaded, &bags).mapv(f64::to_bits),
            assign(&lab, &found, &bags).mapv(f64::to_bits)
        );
    }
}

#[test]
fn odd_data_finds_nothing_and_bad_input_is_named() {
    let (lab, labels, mut random) = (Lab::new(), Labels::flags(odd(12)), Random::new(10));
    let huge = random.cloud(&[9; 12], 2).map(|_, _, _, value| value * 1e300);
    for cloud in [random.cloud(&[1; 12], 1), random.cloud(&[5; 12], 3).map(|_, _, _, _| 2.0), huge] {
        assert_eq!(find(&lab, &lab.bags(&cloud), &labels).count(), 0);
    }
    let bags = lab.bags(&random.cloud(&[5; 12], 2));
    let attempt =
        |bags: &Bags, labels: &Labels, types, options| lab.0.find_populations(bags, labels, types, &options);
    assert_refused(
        attempt(&bags, &labels, Some(&["a"; 12]), Options::new()),
        ErrorKind::Data,
        &["12 types for 60 points"],
    );
    assert_refused(
        attempt(&bags, &labels, None, options!(permutations = 9)),
        ErrorKind::Option,
        &["9 permutations"],
    );
    let confounded = lab.0.with_covariate(&bags, "site", &labels).unwrap();
    assert_refused(attempt(&confounded, &labels, None, Options::new()), ErrorKind::Data, &["covariates"]);
    let few = Labels::numbers(&[0.5, 1.5, 2.5].map(|value| [value; 4]).concat())
        .with_groups(groups_of(4, 12))
        .unwrap();
    assert_refused(attempt(&bags, &few, None, Options::new()), ErrorKind::Data, &["too few"]);
}

#[test]
fn a_subset_that_reorders_the_rows_takes_its_types_only_bag_by_bag() {
    let lab = Lab::new();
    // Bag `row % 6` has as many points of type "a" as its number.
    let (ids, points) =
        ((0..60).map(|row| f64::from(row % 6)).collect::<Vec<_>>(), Random::new(9).matrix(60, 2));
    let kind = |bag: usize, point: usize| if point < bag { "a" } else { "b" };
    let by_row: Vec<&str> = (0..60).map(|row| kind(row % 6, row / 6)).collect();
    let by_bag: Vec<&str> = (0..60).map(|point| kind(point / 10, point % 10)).collect();
    let shares = |bags: &Bags, types: &[&str], by_bag: bool| {
        let options = options!(permutations = 19, types_by_bag = by_bag);
        let mut labels = Labels::flags(odd(6));
        if let Some(names) = bags.names() {
            labels = labels.with_ids(names)?;
        }
        let found = lab.0.find_populations(bags, &labels, Some(types), &options)?;
        Ok(found
            .describe()
            .numbers("type_shares")
            .unwrap()
            .iter()
            .step_by(2)
            .map(|own| (10.0 * own).round())
            .collect())
    };
    let interleaved = lab.0.bags(&points, Grouping::NumberIds(&ids), None, &options!()).unwrap();
    let subset = lab.0.subset(&interleaved, &[0, 1, 2, 3, 4, 5]).unwrap();
    let adjacent = lab.bags(&Cloud::new(points, &[10; 6]));
    let in_order = lab.0.subset(&adjacent, &[0, 1, 2, 3, 4, 5]).unwrap();
    for (bags, types, by_bag) in [
        (&interleaved, &by_row, false),
        (&interleaved, &by_bag, true),
        (&subset, &by_bag, true),
        (&in_order, &by_bag, false),
    ] {
        let found: Vec<f64> = shares(bags, types, by_bag).unwrap();
        assert_eq!(found, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    }
    let saved = Bags::from_bytes(&subset.to_bytes().unwrap()).unwrap();
    for bags in [subset, saved, lab.0.subset(&adjacent, &[1, 0, 2, 3, 4, 5]).unwrap()] {
        assert_refused(shares(&bags, &by_row, false), ErrorKind::Data, &["bag by bag"]);
    }
}
