//! Survival times, ordered classes, several labels, missing labels, and `assess`, against naive sums.

use distkern::ndarray::Array2;
use distkern::{Bags, ErrorKind, Labels, Options, Report};

use crate::cohort::{Lab, Warnings, two_classes};
use crate::common::{Cloud, Random, assert_refused, gap};
use crate::options;

struct Followed {
    /// Bags of one point, whose one feature raises the hazard.
    bags: Bags,
    values: Vec<f64>,
    /// Whole times, so that many are tied, and the events.
    spells: Array2<f64>,
}

fn followed(lab: &Lab, seed: u64, count: usize) -> Followed {
    let mut random = Random::new(seed);
    let (points, mut spells) = (random.matrix(count, 1), Array2::zeros((count, 2)));
    for (mut spell, value) in spells.rows_mut().into_iter().zip(&points) {
        let (time, end) = ((-4.0 * random.uniform().ln() / value.exp()).ceil(), random.whole(1..12) as f64);
        (spell[0], spell[1]) = (time.min(end), f64::from(time <= end));
    }
    let values = points.iter().copied().collect();
    Followed { bags: lab.bags(&Cloud::new(points, &vec![1; count])), values, spells }
}

fn first(report: &Report, name: &str) -> f64 {
    report.numbers(name).unwrap()[0]
}

/// Efron's log partial likelihood.
fn log_likelihood(spells: &Array2<f64>, scores: &[f64]) -> f64 {
    let at_time = |time: f64| {
        let tied: Vec<usize> =
            (0..scores.len()).filter(|&i| spells[(i, 0)] == time && spells[(i, 1)] == 1.0).collect();
        let at_risk: f64 =
            (0..scores.len()).filter(|&i| spells[(i, 0)] >= time).map(|i| scores[i].exp()).sum();
        let own = tied.iter().map(|&i| scores[i].exp()).sum::<f64>() / tied.len() as f64;
        tied.iter().zip(0..).map(|(&i, past)| scores[i] - (at_risk - f64::from(past) * own).ln()).sum::<f64>()
    };
    (1..12).map(|time| at_time(f64::from(time))).sum()
}

#[test]
fn cox_maximises_the_penalised_partial_likelihood_with_and_without_landmark_bags() {
    let lab = Lab::new();
    let Followed { bags, values, spells } = followed(&lab, 1, 80);
    for (penalty, landmark_bags) in [(1e-8, 80), (0.3, 80), (0.3, 10)] {
        let options = options!(kernel = "linear", outer = "linear", transform = "none", penalty = penalty);
        let model = lab.fit(
            &bags,
            &Labels::survival(spells.view()),
            options.with("landmark_bags", landmark_bags).unwrap(),
        );
        let scores = lab.predict(&model, &bags, "score");
        // The view scales its kernel, and the penalty refers to the scaled one.
        let scale = model.describe().numbers("kernel_weight").unwrap()[0];
        let slope = (scores[(0, 0)] - scores[(1, 0)]) / (values[0] - values[1]);
        let objective = |slope: f64| {
            log_likelihood(&spells, &values.iter().map(|value| slope * value).collect::<Vec<f64>>())
                - 40.0 * penalty * slope * slope / scale
        };
        let derivative = (objective(slope + 1e-5) - objective(slope - 1e-5)) / 2e-5;
        assert!(slope > 0.1 && derivative.abs() < 2e-3, "{derivative} at {slope}");
        assert!(gap(&lab.predict(&model, &bags, "risk"), &scores.exp()) < 1e-12);
    }
}

#[test]
fn an_assessment_counts_harrells_pairs_and_allows_for_censoring() {
    let lab = Lab::new();
    let (training, new) = (followed(&lab, 2, 300), followed(&lab, 3, 1500));
    let model =
        lab.fit(&training.bags, &Labels::survival(training.spells.view()), options!(views = "kernel"));
    let report = lab
        .0
        .assess(&model, &new.bags, &Labels::survival(new.spells.view()), &options!(horizon = 6))
        .unwrap();
    let (risks, spells) = (report.numbers("predictions").unwrap(), &new.spells);
    let outlasts = |j: usize, i: usize| (spells[(j, 0)], -spells[(j, 1)]) > (spells[(i, 0)], -spells[(i, 1)]);
    let events = (0..risks.len()).filter(|&i| spells[(i, 1)] == 1.0);
    let pairs = events
        .flat_map(|i| (0..risks.len()).filter(move |&j| outlasts(j, i)).map(move |j| (risks[i], risks[j])));
    let (agreeing, all) = pairs
        .fold((0.0, 0.0), |(sum, all), (a, b)| (sum + f64::from(a > b) + 0.5 * f64::from(a == b), all + 1.0));
    assert!((first(&report, "concordance") - agreeing / all).abs() < 1e-12 && agreeing / all > 0.7);

    // The expected Brier score is known, though nearly half of the bags are lost before the horizon.
    let curve = lab.0.predict(&model, &new.bags, &options!(type = "survival", times = 6)).unwrap();
    let expected = |(said, value): (&f64, &f64)| {
        let truth = (-1.5 * value.exp()).exp();
        truth * (1.0 - truth) + (said - truth).powi(2)
    };
    let expected = curve.iter().zip(&new.values).map(expected).sum::<f64>() / 1500.0;
    assert!((first(&report, "brier") - expected).abs() < 0.015, "{} for {expected}", first(&report, "brier"));
    assert!(report.numbers("calibration").unwrap().chunks(5).all(|bin| (bin[0] - bin[1]).abs() < 0.15));
    let late = lab.0.assess(&model, &new.bags, &Labels::survival(new.spells.view()), &options!(horizon = 12));
    assert_refused(late, ErrorKind::Option, &["followed only to 11"]);
}

#[test]
fn survival_times_that_cannot_be_fitted_are_refused() {
    let lab = Lab::new();
    let Followed { bags, spells, .. } = followed(&lab, 4, 12);
    let fit = |change: fn(usize, f64) -> f64, options| {
        let spells = Array2::from_shape_fn(spells.dim(), |at| change(at.1, spells[at]));
        lab.try_fit(&bags, &Labels::survival(spells.view()), options)
    };
    assert_refused(fit(|_, value| value + 1.0, Options::new()), ErrorKind::Data, &["censored, not 2"]);
    assert_refused(
        fit(|column, value| [-value, value][column], Options::new()),
        ErrorKind::Data,
        &["negative"],
    );
    assert_refused(
        fit(|column, value| [value, 0.0][column], Options::new()),
        ErrorKind::Data,
        &["two events"],
    );
    assert_refused(fit(|_, value| value, options!(learner = "ridge")), ErrorKind::Option, &["\"cox\""]);
    let numbers = lab.try_fit(&bags, &Labels::matrix(spells.view()), options!(learner = "cox"));
    assert_refused(numbers, ErrorKind::Option, &["\"cox\""]);
    // Times that are all the same say nothing, which is no failure.
    let model = fit(|_, _| 1.0, Options::new()).unwrap();
    assert!(lab.predict(&model, &bags, "risk").iter().all(|risk| (risk - 1.0).abs() < 0.1));
}

#[test]
fn the_chance_of_reaching_each_ordered_class_rises_with_the_signal() {
    let (lab, mut random) = (Lab::new(), Random::new(5));
    let order = ["low", "unused", "middle", "high", "extreme"];
    let grades: Vec<usize> = (0..60).map(|bag| [0, 0, 1, 1, 1, 2, 2, 2, 2, 3][bag % 10]).collect();
    let bags = lab.bags(&random.cloud(&[10; 60], 2).map(|bag, _, _, value| value + 0.5 * grades[bag] as f64));
    let labels = Labels::texts(grades.iter().map(|&grade| order[grade + grade.min(1)]));
    let model = lab.fit(&bags, &labels.clone().with_order(order).unwrap(), Options::new());
    assert_eq!(model.classes().unwrap(), ["low", "middle", "high", "extreme"]);
    let mut rows: Vec<Vec<f64>> =
        lab.predict(&model, &bags, "prob").rows().into_iter().map(|row| row.to_vec()).collect();
    rows.sort_by(|a, b| b[0].total_cmp(&a[0]));
    for class in 1..4 {
        assert!(
            rows.windows(2)
                .all(|pair| pair[1][class..].iter().sum::<f64>()
                    >= pair[0][class..].iter().sum::<f64>() - 1e-12)
        );
    }
    assert!(rows[0][0] > 0.8 && rows[59][3] > 0.5, "{:?} and {:?}", rows[0], rows[59]);
    assert_refused(
        lab.try_fit(&bags, &labels, options!(task = "ordinal")),
        ErrorKind::Data,
        &["their order"],
    );
    let short = labels.with_order(["low", "middle", "high"]).unwrap();
    assert_refused(
        lab.try_fit(&bags, &short, Options::new()),
        ErrorKind::Data,
        &["\"extreme\" is not in the order"],
    );
}

#[test]
fn each_of_several_labels_is_found_in_its_own_feature() {
    let (lab, mut random) = (Lab::new(), Random::new(6));
    let answers =
        Array2::from_shape_fn((60, 3), |(_, label)| f64::from(random.uniform() < [0.5, 0.15, 0.5][label]));
    let signal = |bag, column| if column < 2 { 2.0 * answers[(bag, column)] } else { 0.0 };
    let bags = lab.bags(&random.cloud(&[10; 60], 3).map(|bag, _, column, value| value + signal(bag, column)));
    for operator in ["shared", "diagonal"] {
        let options = options!(operator = operator, baselines = false);
        let report = lab.0.cross_validate(&bags, &Labels::matrix(answers.view()), None, &options).unwrap();
        let (areas, accuracies) = (report.numbers("auc").unwrap(), report.numbers("accuracy").unwrap());
        assert!(accuracies[0] > 0.9 && accuracies[3] > 0.9 && areas[7] < 0.5, "{accuracies:?} and {areas:?}");
    }
}

#[test]
fn a_bag_without_a_label_is_left_out_with_its_group_and_weight() {
    let (lab, warnings, (cloud, wide)) = (Lab::new(), Warnings::default(), two_classes(7, 12));
    let (bags, kept): (_, Vec<usize>) = (lab.bags(&cloud), (0..12).filter(|&bag| bag != 3).collect());
    let labels = |bags: &[usize]| {
        let numbers = |value: fn(usize) -> usize| {
            Labels::numbers(&bags.iter().map(|&bag| value(bag) as f64).collect::<Vec<f64>>())
        };
        let flags = Labels::flags(bags.iter().map(|&bag| (bag != 3).then_some(wide[bag])));
        flags.with_groups(numbers(|bag| bag / 2)).unwrap().with_weights(numbers(|bag| 1 + bag)).unwrap()
    };
    let model = lab.fit(&bags, &labels(&(0..12).collect::<Vec<usize>>()), warnings.listen(Options::new()));
    assert!(warnings.take().contains("label is missing: 3"));
    assert_eq!(model.describe().numbers("left_out").unwrap(), [3.0]);
    let expected = lab.fit(&lab.0.subset(&bags, &kept).unwrap(), &labels(&kept), Options::new());
    assert_eq!(lab.predict(&model, &bags, "prob"), lab.predict(&expected, &bags, "prob"));
}
