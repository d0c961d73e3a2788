//! The size of a bag, or its sequencing depth, is no evidence.

use distkern::ndarray::{Array2, s};
use distkern::{Bags, Counts, ItemSpace, Labels, Options};

use crate::cohort::{Lab, auc, graded, odd, rmse, spread_bags};
use crate::common::{Cloud, Random};
use crate::options;

#[test]
fn bag_size_does_not_leak() {
    let lab = Lab::new();
    let large: Vec<bool> = (0..30).map(|bag| bag % 2 == 1).collect();
    let sizes: Vec<usize> = large.iter().map(|&large| if large { 100 } else { 10 }).collect();
    let mean_auc = |options: Options| {
        let one = |seed| {
            let mut random = Random::new(seed);
            let model =
                lab.fit(&lab.bags(&random.cloud(&sizes, 5)), &Labels::flags(large.clone()), options.clone());
            auc(&lab.predict(&model, &lab.bags(&random.cloud(&sizes, 5)), "score").column(1).to_vec(), &large)
        };
        (0..20).map(one).sum::<f64>() / 20.0
    };
    let (default, plain) = (mean_auc(Options::new()), mean_auc(options!(debiased = false)));
    assert!(default < 0.62 && plain > 0.85, "{default} and {plain}");
}

#[test]
fn nor_do_uneven_weights() {
    let (lab, uneven) = (Lab::new(), odd(40));
    let one = |seed| {
        let mut random = Random::new(seed);
        let [train, test] = [(); 2].map(|()| {
            let weights =
                (0..40 * 80).map(|row| (1.5 * f64::from(uneven[row / 80]) * random.normal()).exp()).collect();
            lab.bags(&Cloud { weights: Some(weights), ..random.cloud(&[80; 40], 3) })
        });
        let model = lab.fit(&train, &Labels::flags(uneven.clone()), Options::new());
        auc(&lab.predict(&model, &test, "score").column(1).to_vec(), &uneven)
    };
    let mean = (0..12).map(one).sum::<f64>() / 12.0;
    assert!(mean < 0.6, "{mean}");
}

#[test]
fn nor_does_the_noise_of_small_bags_in_one_dimension() {
    let lab = Lab::new();
    let large: Vec<bool> = (0..40).map(|bag| bag % 2 == 1).collect();
    let sizes: Vec<usize> = large.iter().map(|&large| if large { 200 } else { 20 }).collect();
    let one = |seed| {
        let mut random = Random::new(seed);
        let model =
            lab.fit(&lab.bags(&random.cloud(&sizes, 1)), &Labels::flags(large.clone()), Options::new());
        auc(&lab.predict(&model, &lab.bags(&random.cloud(&sizes, 1)), "score").column(1).to_vec(), &large)
    };
    let mean = (0..20).map(one).sum::<f64>() / 20.0;
    assert!(mean < 0.62, "{mean}");
}

#[test]
fn a_tiny_bag_among_large_ones_gets_a_tame_prediction() {
    let lab = Lab::new();
    let (train, spreads) = graded(10, 20, 400);
    let model = lab.fit(&lab.bags(&train), &Labels::numbers(&spreads), options!(outer = "gaussian"));
    let predicted = lab.predict(&model, &lab.bags(&spread_bags(11, &[2.0; 40], 2)), "response");
    assert!(predicted.iter().all(|value| (-3.0..7.0).contains(value)), "{predicted}");
}

#[test]
fn a_tiny_training_bag_does_no_harm() {
    let lab = Lab::new();
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let mut cohort = |first: usize| {
            let centres: Vec<f64> = (0..80).map(|_| 2.4 * random.uniform()).collect();
            let sizes: Vec<usize> = (0..80).map(|bag| if bag == 0 { first } else { 90 }).collect();
            let cloud = random.cloud(&sizes, 1).map(|bag, _, _, value| 0.6 * value + centres[bag]);
            (cloud, centres.iter().map(|centre| (4.0 * centre).cos()).collect::<Vec<f64>>())
        };
        let ((train, values), (test, truth)) = (cohort(1 + seed as usize), cohort(90));
        let error = |train: &Cloud, values: &[f64]| {
            let model = lab.fit(&lab.bags(train), &Labels::numbers(values), Options::new());
            rmse(&lab.predict(&model, &lab.bags(&test), "response"), &truth)
        };
        let others = Cloud::new(train.points.slice(s![train.offsets[1].., ..]).to_owned(), &[90; 79]);
        let (with, without) = (error(&train, &values), error(&others, &values[1..]));
        assert!(with < 1.15 * without, "seed {seed}: {with} with it and {without} without");
    }
}

const ITEMS: usize = 900;
/// An item's count and its bag's depth, as each form reports them.
type Form = fn(f64, f64) -> f64;
const FORMS: [(&str, Form); 3] = [
    ("counts", |count, _| count),
    ("proportions", |count, depth| count / depth),
    ("counts per million", |count, depth| (1e6 * count / depth).round()),
];

/// Draws from one long-tailed community. The odd bags are sequenced less deeply, and have `boost` times as much of
/// every tenth item.
fn sequenced(lab: &Lab, random: &mut Random, count: usize, boost: f64, form: Form) -> Bags {
    let shares = (Random::new(0).matrix(1, ITEMS) * 1.8).exp();
    let mut table = Array2::<f64>::zeros((count, ITEMS));
    for (mut row, odd) in table.rows_mut().into_iter().zip(odd(count)) {
        let (depth, mut total) = (if odd { 600 } else { 3400 } + random.whole(0..300), 0.0);
        let ends: Vec<f64> = (0..ITEMS)
            .map(|item| {
                total += shares[(0, item)] * if odd && item % 10 == 0 { boost } else { 1.0 };
                total
            })
            .collect();
        for _ in 0..depth {
            let place = total * random.uniform();
            row[ends.partition_point(|&end| end < place)] += 1.0;
        }
        row.mapv_inplace(|count| form(count, depth as f64));
    }
    lab.0.count_bags(Counts::Dense((&table).into()), ItemSpace::Identity, &Options::new()).unwrap()
}

fn auc_of_the_shallow(lab: &Lab, seed: u64, boost: f64, form: Form) -> f64 {
    let mut random = Random::new(seed);
    let [train, test] = [44, 100].map(|count| sequenced(lab, &mut random, count, boost, form));
    let model = lab.fit(&train, &Labels::flags(odd(44)), Options::new());
    auc(&lab.predict(&model, &test, "score").column(1).to_vec(), &odd(100))
}

#[test]
fn depth_does_not_leak_in_any_form() {
    let lab = Lab::new();
    for (name, form) in FORMS {
        let mean = (1..=6).map(|seed| auc_of_the_shallow(&lab, seed, 1.0, form)).sum::<f64>() / 6.0;
        assert!((0.4..0.6).contains(&mean), "{name}: {mean}");
    }
}

#[test]
fn a_signal_beside_a_difference_in_depth_is_found() {
    let lab = Lab::new();
    for (name, form) in FORMS {
        let found = auc_of_the_shallow(&lab, 7, 2.0, form);
        assert!(found > 0.9, "{name}: {found}");
    }
}

#[test]
fn counts_of_like_size_are_not_taken_for_scaled_single_draws() {
    let (lab, mut random) = (Lab::new(), Random::new(54));
    let counts = Array2::from_shape_fn((24, 6), |(bag, item)| {
        (random.whole(95..106) * if item == 3 { 1 + 2 * (bag % 2) } else { 1 }) as f64
    });
    let bags =
        lab.0.count_bags(Counts::Dense((&counts).into()), ItemSpace::Identity, &Options::new()).unwrap();
    let model = lab.fit(&bags, &Labels::flags((0..24).map(|bag| bag % 2 == 1)), Options::new());
    assert!(model.describe().numbers("size_cap").unwrap()[0] > 500.0);
}
