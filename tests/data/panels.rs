use distkern::ndarray::{Array2, Axis};
use distkern::{Bags, Counts, ErrorKind, Grouping, ItemSpace, Kernel, Labels, Model, Persist};

use crate::cohort::{Lab, Warnings, auc, odd, rmse};
use crate::common::{Random, assert_refused, gap, names};
use crate::options;

fn ids(count: usize) -> Vec<String> {
    (0..count).map(|bag| format!("p{bag}")).collect()
}

/// Bags whose first feature is moved by their one of `shifts`.
fn tube(lab: &Lab, seed: u64, shifts: &[f64], size: usize, features: &[&str]) -> Bags {
    let cloud = Random::new(seed).cloud(&vec![size; shifts.len()], features.len());
    let options = options!(bag_names = ids(shifts.len()), feature_names = names(features));
    cloud
        .map(|bag, _, column, value| value + f64::from(column == 0) * shifts[bag])
        .bags_with(&lab.0, &options)
}

/// Counts, of which the first item's follows `shifts`.
fn stool(lab: &Lab, seed: u64, shifts: &[f64]) -> Bags {
    let mut random = Random::new(seed);
    let counts = Array2::from_shape_fn((shifts.len(), 4), |(bag, item)| {
        (200.0 + 10.0 * random.normal() + f64::from(item == 0) * 50.0 * shifts[bag]).round().max(1.0)
    });
    let options = options!(bag_names = ids(shifts.len()), item_names = names(&["a", "b", "c", "d"]));
    lab.0.count_bags(Counts::Dense((&counts).into()), ItemSpace::Identity, &options).unwrap()
}

/// Three panels, each of which shows one third of the outcome.
fn patients(lab: &Lab, seed: u64, count: usize) -> ([Bags; 3], Vec<f64>) {
    let parts = Random::new(seed).matrix(3, count);
    let part = |row| parts.row(row).to_vec();
    let panels = [
        tube(lab, seed + 1, &part(0), 120, &["CD3", "CD4"]),
        tube(lab, seed + 2, &part(1), 30, &["CD19", "CD20", "CD3"]),
        stool(lab, seed + 3, &part(2)),
    ];
    (panels, parts.sum_axis(Axis(0)).to_vec())
}

fn joined(lab: &Lab, [t, b, stool]: &[Bags; 3]) -> Bags {
    lab.0.bags_from_panels(&[("T", t), ("B", b), ("stool", stool)], &options!()).unwrap()
}

#[test]
fn a_model_blends_the_panels_whatever_their_order_and_survives_saving() {
    let lab = Lab::new();
    let ((panels, outcome), (new, truth)) = (patients(&lab, 10, 60), patients(&lab, 20, 40));
    let (labels, all_new) = (Labels::numbers(&outcome), joined(&lab, &new));
    let model = lab.fit(&joined(&lab, &panels), &labels, options!());
    let predicted = lab.predict(&model, &all_new, "response");
    let alone = lab.predict(&lab.fit(&panels[0], &labels, options!()), &new[0], "response");
    assert!(
        rmse(&predicted, &truth) < 0.6 * rmse(&alone, &truth),
        "{} {}",
        rmse(&predicted, &truth),
        rmse(&alone, &truth)
    );
    assert!(model.describe().texts("views").unwrap().contains(&"stool: abundances".to_owned()));

    let reversed = lab.0.subset(&panels[1], &(0..60).rev().collect::<Vec<usize>>()).unwrap();
    let other = [("stool", &panels[2]), ("B", &reversed), ("T", &panels[0])];
    let again = lab.fit(&lab.0.bags_from_panels(&other, &options!()).unwrap(), &labels, options!());
    assert!(gap(&lab.predict(&again, &all_new, "response"), &predicted) < 1e-9);

    let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let loaded_bags = Bags::from_bytes(&all_new.to_bytes().unwrap()).unwrap();
    assert_eq!((loaded.describe(), loaded_bags.describe()), (model.describe(), all_new.describe()));
    assert_eq!(lab.predict(&loaded, &loaded_bags, "response"), predicted);
    let one = lab.predict(&model, &lab.0.subset(&all_new, &[7]).unwrap(), "response");
    assert!((one[(0, 0)] - predicted[(7, 0)]).abs() < 1e-5);

    let report = lab.0.feature_importance(&model, &all_new, &options!()).unwrap();
    let mut ranked: Vec<_> =
        report.numbers("importance").unwrap().iter().zip(report.texts("features").unwrap()).collect();
    ranked.sort_by(|first, second| second.0.total_cmp(first.0));
    let is_high = |name: &str| ranked[..3].iter().any(|(_, own)| *own == name);
    assert!(["T: CD3", "B: CD19", "stool: a"].into_iter().all(is_high), "{ranked:?}");

    let (warnings, far) = (Warnings::default(), tube(&lab, 5, &[100.0; 40], 120, &["CD4", "CD3"]));
    let far = joined(&lab, &[far, new[1].clone(), new[2].clone()]);
    lab.0.predict(&loaded, &far, &warnings.listen(options!())).unwrap();
    assert!(warnings.take().contains("training range: \"T: CD4\""));

    let two = lab.0.bags_from_panels(&[("T", &new[0]), ("B", &new[1])], &options!()).unwrap();
    assert_refused(lab.0.predict(&model, &two, &options!()), ErrorKind::Data, &["no panel \"stool\""]);
    let swapped = joined(&lab, &[new[1].clone(), new[0].clone(), new[2].clone()]);
    assert_refused(
        lab.0.predict(&model, &swapped, &options!()),
        ErrorKind::Data,
        &["panel \"B\"", "\"CD19\""],
    );
}

#[test]
fn validation_tests_the_map_and_point_scores_find_the_one_panel_that_knows() {
    let (lab, flags, none) = (Lab::new(), odd(40), options!());
    let shifts: Vec<f64> = flags.iter().map(|&flag| f64::from(flag)).collect();
    let of = |shifts: &[f64]| {
        let noise = tube(&lab, 2, &[0.0; 40], 50, &["CD19"]);
        joined(&lab, &[tube(&lab, 1, shifts, 50, &["CD3", "CD4"]), noise, stool(&lab, 3, &[0.0; 40])])
    };
    let (labels, ages) =
        (Labels::flags(flags.clone()), Labels::numbers(&Random::new(4).matrix(1, 40).row(0).to_vec()));
    let bags = lab.0.with_covariate(&of(&shifts), "age", &ages).unwrap();
    let report = lab.0.cross_validate(&bags, &labels, None, &options!(repeats = 1)).unwrap();
    assert!(report.numbers("auc").unwrap()[0] > 0.95 && report.numbers("baseline_auc").unwrap()[0] > 0.95);
    let p_value =
        |bags: &Bags| lab.0.test_groups(bags, &labels, None, &none).unwrap().numbers("p_value").unwrap()[0];
    assert!(p_value(&bags) < 0.01 && p_value(&of(&[0.0; 40])) > 0.05);
    let map = lab.0.map_bags(&bags, None, &none).unwrap();
    let separates = |axis| {
        let along: Vec<f64> =
            map.numbers("coordinates").unwrap().iter().copied().skip(axis).step_by(2).collect();
        (auc(&along, &flags) - 0.5).abs() > 0.4
    };
    assert!(separates(0) || separates(1));

    let model = lab.fit(&bags, &labels, options!());
    let [t, b] = ["T", "B"].map(|name| bags.panel(name).unwrap());
    let [scores, idle] = [&t, &b].map(|panel| lab.0.explain(&model, panel, &none).unwrap());
    let high: Vec<bool> = t.to_points().unwrap().column(0).iter().map(|&value| value > 0.5).collect();
    assert!(auc(&scores.column(1).to_vec(), &high) > 0.85);
    assert!(idle.column(1).std(0.0) < 0.1 * scores.column(1).std(0.0));
    assert_refused(lab.0.explain(&model, &bags, &none), ErrorKind::Argument, &["dk_bags_panel"]);
    assert_eq!(lab.0.feature_importance(&model, &bags, &none).unwrap().texts("covariates").unwrap(), ["age"]);
}

#[test]
fn one_panel_cannot_leak_its_size_or_hide_a_copy() {
    let (lab, warnings, labels) = (Lab::new(), Warnings::default(), Labels::flags(odd(60)));
    let validate = |second: &Bags| {
        let first = Random::new(1).cloud(&[40; 60], 2).bags(&lab.0);
        let bags = lab.0.bags_from_panels(&[("a", &first), ("b", second)], &options!()).unwrap();
        let options = warnings.listen(options!(baselines = false, repeats = 1));
        lab.0.cross_validate(&bags, &labels, None, &options).unwrap().numbers("auc").unwrap()[0]
    };
    let sized =
        Random::new(2).cloud(&(0..60).map(|bag| 10 + 140 * (bag % 2)).collect::<Vec<_>>(), 2).bags(&lab.0);
    assert!(validate(&sized) < 0.7);
    validate(&lab.0.subset(&sized, &(0..59).chain([1]).collect::<Vec<usize>>()).unwrap());
    assert!(warnings.take().contains("1 = 59"));
}

#[test]
fn a_bag_that_lacks_a_panel_is_named() {
    let (lab, warnings) = (Lab::new(), Warnings::default());
    let ([t, b, _], _) = patients(&lab, 1, 5);
    let join = |b: &Bags, missing| {
        lab.0.bags_from_panels(&[("T", &t), ("B", b)], &warnings.listen(options!(missing = missing)))
    };
    let (fewer, data) = (lab.0.subset(&b, &[4, 0, 2]).unwrap(), ErrorKind::Data);
    assert_refused(join(&fewer, "error"), data, &["\"B\" lacks the bags \"p1\", \"p3\"", "drop_bags"]);
    let kept = join(&fewer, "drop_bags").unwrap();
    assert!(warnings.take().contains("left out 2 of 5 bags"));
    assert_eq!(kept.names().unwrap(), ["p0", "p2", "p4"]);
    assert_eq!(
        kept.panel("B").unwrap().to_points().unwrap(),
        lab.0.subset(&b, &[0, 2, 4]).unwrap().to_points().unwrap()
    );
    assert_refused(join(&lab.0.subset(&b, &[0, 0]).unwrap(), "error"), data, &["two bags named \"p0\""]);
    assert_refused(join(&Random::new(1).cloud(&[3; 5], 1).bags(&lab.0), "error"), data, &["no names"]);
    assert_refused(join(&kept, "error"), ErrorKind::Argument, &["panels of its own"]);
}

#[test]
fn calls_for_one_panel_say_how_to_pick_it() {
    let (lab, none, labels) = (Lab::new(), options!(), Labels::flags(odd(8)));
    let ((panels, _), kernel) = (patients(&lab, 1, 8), Kernel::gaussian(1.0).unwrap());
    let (bags, context) = (joined(&lab, &panels), &lab.0);
    let encoder = context.fit_encoder(&panels[0], &options!(steps = 1)).unwrap();
    let table = context.fit_encoder(&panels[2], &options!(steps = 1)).unwrap();
    let landmarks = context.fit_landmarks(&kernel, &panels[0], &options!(landmarks = 8)).unwrap();
    let results = [
        bags.to_points().map(drop),
        context.fit_kernel(&bags, &none).map(drop),
        context.gram(&kernel, &bags, None, &none).map(drop),
        context.gram(&kernel, &panels[0], Some(&bags), &none).map(drop),
        context.distances(&kernel, &bags, Some(&panels[0]), &none).map(drop),
        context.self_terms(&kernel, &bags, &none).map(drop),
        context.gram_backward(&kernel, &bags, None, Array2::ones((8, 8)).view(), &none).map(drop),
        context.entropy_loss(&kernel, &kernel, &bags, true, &none).map(drop),
        context.diagnostics(&kernel, &kernel, &bags, &none).map(drop),
        context.fit_comparison(&bags, "hausdorff", &none).map(drop),
        context.fit_landmarks(&kernel, &bags, &none).map(drop),
        context.embed(&landmarks, &bags, &none).map(drop),
        context.fit_encoder(&bags, &none).map(drop),
        context.encode(&encoder, &bags, &none).map(drop),
        context.encode(&table, &bags, &none).map(drop),
        context.resume_encoder(&encoder, &bags, &none).map(drop),
        context.resume_encoder(&table, &bags, &none).map(drop),
        context.fit_model(&bags, &labels, Some(&encoder), &none).map(drop),
        context.fit_model(&bags, &labels, None, &options!(learner = "smoother")).map(drop),
        context.fit_model(&bags, &labels, None, &options!(method = "precomputed")).map(drop),
        context.predict(&lab.fit(&panels[0], &labels, options!()), &bags, &none).map(drop),
        context.test_bags(&context.subset(&bags, &[0, 1]).unwrap(), None, &none).map(drop),
    ];
    for result in results {
        assert_refused(result, ErrorKind::Argument, &["\"B\", \"T\", \"stool\"", "dk_bags_panel"]);
    }
}

#[test]
fn a_panel_keeps_the_rows_of_its_table_whatever_the_order_of_its_patients() {
    let lab = Lab::new();
    let table = |ids: &[&str]| {
        let rows = Array2::from_shape_fn((ids.len(), 1), |(row, _)| row as f64);
        lab.0.bags(&rows, Grouping::TextIds(ids), None, &options!()).unwrap()
    };
    let first = table(&["a", "a", "b", "c"]);
    for (ids, rows) in [
        (&["c", "c", "b", "a", "a"][..], &[0.0, 1.0, 2.0, 3.0, 4.0][..]),
        (&["b", "d", "a", "c", "b", "d", "a"], &[0.0, 2.0, 3.0, 4.0, 6.0]),
    ] {
        let panels = [("first", &first), ("second", &table(ids))];
        let joined = lab.0.bags_from_panels(&panels, &options!(missing = "drop_bags")).unwrap();
        let second = Bags::from_bytes(&joined.to_bytes().unwrap()).unwrap().panel("second").unwrap();
        assert_eq!(second.names().unwrap(), ["a", "b", "c"]);
        assert_eq!(second.to_points().unwrap().column(0).to_vec(), rows);
    }
}
