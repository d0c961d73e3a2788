//! How a model weighs the candidate kernels.

use distkern::{Labels, Model, Options, Persist};

use crate::cohort::{Lab, auc, odd};
use crate::common::{Cloud, Random, gap};
use crate::options;

fn kept(model: &Model) -> (Vec<String>, Vec<f64>) {
    let report = model.describe();
    (report.texts("transform").unwrap().to_vec(), report.numbers("bandwidth").unwrap().to_vec())
}

/// Bags whose means wander. The odd ones have a few points in a tight cluster, well inside the others.
fn hidden_cluster(seed: u64, count: usize) -> Cloud {
    let mut random = Random::new(seed);
    let shifts = random.matrix(count, 8) * 0.1;
    random.cloud(&vec![100; count], 8).map(|bag, row, column, value| {
        if bag % 2 == 1 && row % 100 < 5 { 0.7 + 0.2 * value } else { shifts[(bag, column)] + value }
    })
}

#[test]
fn a_tight_cluster_gets_a_narrow_kernel_that_beats_the_sum() {
    let lab = Lab::new();
    let (train, test) = (lab.bags(&hidden_cluster(1, 40)), lab.bags(&hidden_cluster(2, 300)));
    let [chosen, summed] = [Options::new(), options!(select = false)]
        .map(|options| lab.fit(&train, &Labels::flags(odd(40)), options));
    let all = kept(&summed).1;
    assert_eq!(all.len(), 8);
    // A kernel's weight includes its scale, which is all that it has in the plain sum.
    let [weights, scales] =
        [&chosen, &summed].map(|model| model.describe().numbers("kernel_weight").unwrap().to_vec());
    let share = |(bandwidth, weight): (f64, f64)| {
        let channel = all.iter().position(|&own| own == bandwidth).unwrap();
        if bandwidth < 0.3 * all[0] { weight / scales[channel] / 8.0 } else { 0.0 }
    };
    let narrow: f64 = kept(&chosen).1.into_iter().zip(weights).map(share).sum();
    assert!(narrow > 0.8, "the narrow half has {narrow} of the weight");
    // Both may rank every bag rightly, so their probabilities tell them apart.
    let quality = |model| {
        let chances = lab.predict(model, &test, "prob");
        let loss = (0..300).map(|bag| -chances[(bag, bag % 2)].ln()).sum::<f64>() / 300.0;
        (auc(&chances.column(1).to_vec(), &odd(300)), loss)
    };
    let (chosen, summed) = (quality(&chosen), quality(&summed));
    assert!(chosen.0 >= summed.0 && chosen.1 < summed.1, "{chosen:?} and {summed:?}");

    // What is kept must be the kernel that was trained on, on either route and after saving.
    for options in [Options::new(), options!(landmarks = 256)] {
        let model = lab.fit(&train, &Labels::flags(odd(40)), options);
        let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let fitted = model.training_predictions(&options!(type = "score")).unwrap();
        assert!(kept(&loaded).1.len() < 8 && gap(&lab.predict(&loaded, &train, "score"), &fitted) < 1e-4);
    }
}

#[test]
fn a_correlation_under_long_tails_gets_the_rank_transform() {
    let (lab, mut cloud) = (Lab::new(), Random::new(3).cloud(&[100; 60], 4));
    for (row, mut point) in cloud.points.rows_mut().into_iter().enumerate() {
        point[1] += point[0] * if (row / 100) % 2 == 1 { 0.25 } else { -0.25 };
        point.mapv_inplace(|value| (2.5 * value).exp());
    }
    let (transforms, _) = kept(&lab.fit(&lab.bags(&cloud), &Labels::flags(odd(60)), Options::new()));
    assert!(transforms.iter().all(|name| name == "rank"), "{transforms:?}");
}

#[test]
fn a_few_bags_keep_the_sum() {
    let lab = Lab::new();
    let model = lab.fit(&lab.bags(&hidden_cluster(4, 5)), &Labels::flags(odd(5)), Options::new());
    assert_eq!(kept(&model).1.len(), 8);
}

#[test]
fn the_choice_ignores_the_order_of_more_bags_than_it_looks_at() {
    let (lab, count) = (Lab::new(), 300);
    let bags = lab.bags(&hidden_cluster(5, count));
    let backward = lab.0.subset(&bags, &(0..count).rev().collect::<Vec<usize>>()).unwrap();
    let forward = lab.fit(&bags, &Labels::flags(odd(count)), Options::new());
    let backward = lab.fit(&backward, &Labels::flags(odd(count).into_iter().rev()), Options::new());
    assert!(kept(&forward).1.len() < 8 && kept(&forward).0 == kept(&backward).0);
}

#[test]
fn shuffled_labels_do_not_change_the_choice_for_the_true_ones() {
    let (lab, labels) = (Lab::new(), Labels::flags(odd(30)));
    let bags = lab.bags(&hidden_cluster(6, 30));
    for share in [false, true] {
        let [alone, among_shuffles] = [0, 19].map(|count| {
            lab.0
                .cross_validate(&bags, &labels, None, &options!(share = share, permutations = count))
                .unwrap()
        });
        assert_eq!(alone.numbers("predictions"), among_shuffles.numbers("predictions"));
        assert_eq!(among_shuffles.numbers("p_value").unwrap(), [0.05]);
    }
}

#[test]
fn many_bags_do_not_teach_a_curved_kernel_their_size_but_do_teach_it_a_curve() {
    let (lab, count) = (Lab::new(), 240);
    let (mut random, sizes) = (Random::new(7), [10, 60].repeat(count / 2));
    let area = |train: &Cloud, test: &Cloud, labels: &[bool]| {
        let model = lab.fit(&lab.bags(train), &Labels::flags(labels.to_vec()), Options::new());
        (auc(&lab.predict(&model, &lab.bags(test), "score").column(1).to_vec(), labels), model.describe())
    };
    let (leaked, _) = area(&random.cloud(&sizes, 1), &random.cloud(&sizes, 1), &odd(count));
    assert!(leaked < 0.62, "{leaked}");

    // Shares of two clusters that are extreme or middling, which no linear function of the shares can tell.
    let extreme: Vec<bool> = (0..count).map(|bag| bag % 8 < 4).collect();
    let sizes = [100, 200].repeat(count / 2);
    let mut cohort = || {
        random.cloud(&sizes, 1).map(|bag, row, _, value| {
            let tenths = [1, 9, 5, 5][bag % 8 / 2];
            value + if row % 10 < tenths { 8.0 } else { 0.0 }
        })
    };
    let (found, report) = area(&cohort(), &cohort(), &extreme);
    assert!(found > 0.99 && report.texts("outer").unwrap()[0].contains("gaussian"), "{found}: {report:?}");
}
