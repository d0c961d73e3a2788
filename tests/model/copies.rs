//! Bags that were entered twice under different ids.

use distkern::ndarray::{Axis, concatenate, s};
use distkern::{Bags, Labels, Options};

use crate::cohort::{Lab, Warnings, odd};
use crate::common::{Cloud, Random};
use crate::options;

/// Twenty bags of noise, and then all their rows again from last to first.
fn entered_twice(lab: &Lab, seed: u64) -> (Bags, Labels) {
    let points = Random::new(seed).matrix(20 * 15, 4);
    let cloud = Cloud::new(concatenate![Axis(0), points, points.slice(s![..;-1, ..])], &[15; 40]);
    let names: Vec<String> = (0..40).map(|bag| format!("tube{bag}")).collect();
    (
        cloud.bags_with(&lab.0, &options!(bag_names = names)),
        Labels::flags(odd(20).into_iter().chain(odd(20).into_iter().rev())),
    )
}

#[test]
fn copies_stay_in_one_fold_and_are_named() {
    let (lab, warnings, mut total) = (Lab::new(), Warnings::default(), 0.0);
    for seed in 0..8 {
        let (bags, labels) = entered_twice(&lab, seed);
        let report = lab
            .0
            .cross_validate(&bags, &labels, None, &warnings.listen(options!(baselines = false)))
            .unwrap();
        let folds = report.numbers("fold").unwrap();
        assert!(folds.iter().eq(folds.iter().rev()), "{folds:?}");
        assert!(warnings.take().contains("\"tube0\" = \"tube39\""));
        total += report.numbers("auc").unwrap()[0];
    }
    assert!(total / 8.0 < 0.65, "{}", total / 8.0);
}

#[test]
fn copies_are_shuffled_together_and_held_out_together() {
    let (lab, mut rejected, mut loss) = (Lab::new(), 0, 0.0);
    for seed in 0..20 {
        let (bags, labels) = entered_twice(&lab, seed);
        let report = lab.0.test_groups(&bags, &labels, None, &options!(permutations = 99)).unwrap();
        // The ways to choose 10 of 20 pairs.
        assert_eq!(report.numbers("distinct_shuffles").unwrap(), [184_756.0]);
        rejected += usize::from(report.numbers("p_value").unwrap()[0] <= 0.05);
        loss +=
            lab.fit(&bags, &labels, Options::new()).describe().numbers("selection_loss").unwrap()[0] / 20.0;
    }
    assert!(rejected <= 3 && loss > 0.55, "{rejected} of 20 rejected, and a loss of {loss}");
}
