//! Importance goes to the features that carry the outcome.

use distkern::{Bags, Labels, Model, Options};

use crate::cohort::{Lab, auc, odd};
use crate::common::Random;

fn importance(lab: &Lab, model: &Model, bags: &Bags) -> Vec<f64> {
    lab.0.feature_importance(model, bags, &Options::new()).unwrap().numbers("importance").unwrap().to_vec()
}

fn place(importance: &[f64], feature: usize) -> usize {
    importance.iter().filter(|&&other| other >= importance[feature]).count()
}

#[test]
fn correlated_bystanders_get_little() {
    let lab = Lab::new();
    for (seed, correlation) in [(1, 0.85_f64), (2, 0.95), (3, 0.995)] {
        let mut random = Random::new(seed);
        let common = random.matrix(50 * 80, 1);
        let bags = lab.bags(&random.cloud(&[80; 50], 6).map(|bag, row, column, value| match column {
            0..4 => correlation.sqrt() * common[(row, 0)] + (1.0 - correlation).sqrt() * value,
            4 => value + 0.45 * (bag % 2) as f64,
            _ => value,
        }));
        let found = importance(&lab, &lab.fit(&bags, &Labels::flags(odd(50)), Options::new()), &bags);
        assert!(found[..4].iter().all(|&own| own < 0.2 * found[4]), "{correlation}: {found:?}");
    }
}

#[test]
fn the_only_marker_of_a_rare_class_is_in_the_top_two() {
    let lab = Lab::new();
    let class = |bag: usize| if bag % 30 == 7 { 2 } else { bag % 2 };
    let labels = Labels::texts((0..210).map(|bag| ["a", "b", "rare"][class(bag)]));
    for seed in 0..3 {
        let bags = lab.bags(&Random::new(seed).cloud(&[20; 210], 5).map(|bag, _, column, value| {
            match (class(bag), column) {
                (0, 1) => value + 1.2,
                (2, 3) => value + 3.0,
                _ => value,
            }
        }));
        let found = importance(&lab, &lab.fit(&bags, &labels, Options::new()), &bags);
        assert!(place(&found, 3) <= 2, "{found:?}");
    }
}

#[test]
fn one_marker_among_500_is_found_and_ranked_first() {
    let (lab, mut random) = (Lab::new(), Random::new(4));
    let [train, test] = [(); 2].map(|()| {
        let cloud = random.cloud(&[20; 40], 501);
        lab.bags(&cloud.map(|bag, _, column, value| value + f64::from(bag % 2 == 1 && column == 317)))
    });
    let model = lab.fit(&train, &Labels::flags(odd(40)), Options::new());
    let area = auc(&lab.predict(&model, &test, "score").column(1).to_vec(), &odd(40));
    assert!(area > 0.9, "{area}");
    assert_eq!(place(&importance(&lab, &model, &train), 317), 1);
}
