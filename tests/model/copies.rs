//! Bags that were entered twice under different ids.

use distkern::ndarray::{Array2, Axis, concatenate, s};
use distkern::{Bags, Kernel, Labels, Options};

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

/// Kernels as users make them: a Gram, Gaussians of plain and of debiased distances, and one saved to five decimals.
fn kernels_of(lab: &Lab, bags: &Bags) -> [Array2<f64>; 4] {
    let kernel = Kernel::gaussian(2.0).unwrap();
    let [plain, debiased] = [false, true].map(|debiased| {
        let options = options!(debiased = debiased, squared = true);
        let distances = lab.0.distances(&kernel, bags, None, &options).unwrap().value;
        let scale = 10.0 * distances.mapv(f64::abs).mean().unwrap();
        distances.mapv(|distance| (-distance / scale).exp())
    });
    let saved = plain.mapv(|value| (value * 1e5).round() / 1e5);
    [lab.0.gram(&kernel, bags, None, &Options::new()).unwrap().value, plain, debiased, saved]
}

/// The sets of bags that a fit to this kernel calls identical.
fn copies_in(lab: &Lab, kernel: Array2<f64>) -> String {
    let (count, warnings) = (kernel.nrows(), Warnings::default());
    let rows = lab.bags(&Cloud::new(kernel, &vec![1; count]));
    lab.fit(&rows, &Labels::flags(odd(count)), warnings.listen(options!(method = "precomputed")));
    let warned = warnings.take();
    let sets = warned.split_once("split and shuffle: ").map_or("", |(_, rest)| rest);
    sets.chars().take_while(|letter| !letter.is_alphabetic()).collect()
}

#[test]
fn copies_in_a_precomputed_kernel_are_found_despite_rounding() {
    let lab = Lab::new();
    for (seed, (size, dim)) in [(5, 8), (40, 3), (300, 5), (1000, 2)].into_iter().enumerate() {
        let points = Random::new(seed as u64).matrix(24 * size, dim);
        let [first, fourth] = [0, 3].map(|bag| points.slice(s![bag * size..(bag + 1) * size;-1, ..]));
        let cloud = Cloud::new(concatenate![Axis(0), points, first, fourth, first], &[size; 27]);
        for kernel in kernels_of(&lab, &lab.bags(&cloud)) {
            assert_eq!(copies_in(&lab, kernel), "0 = 24 = 26, 3 = 25", "{size} x {dim}");
        }
    }
}

#[test]
fn bags_that_a_precomputed_kernel_finds_merely_alike_are_no_copies() {
    let (lab, mut random) = (Lab::new(), Random::new(7));
    for (count, size, dim) in [(200, 3, 2), (60, 40, 3), (16, 3000, 1)] {
        for kernel in kernels_of(&lab, &lab.bags(&random.cloud(&vec![size; count], dim))) {
            assert_eq!(copies_in(&lab, kernel), "", "{count} x {size} x {dim}");
        }
    }
    let places = random.matrix(40, 3);
    let squared = |i: usize, j: usize| (&places.row(i) - &places.row(j)).mapv(|gap| gap * gap).sum();
    let of = |entry: &dyn Fn(usize, usize) -> f64| Array2::from_shape_fn((40, 40), |(i, j)| entry(i, j));
    let very_wide = of(&|i, j| (-1e-6 * squared(i, j)).exp());
    let very_narrow = of(&|i, j| (-1e3 * squared(i, j)).exp());
    let siblings = of(&|i, j| 0.5 * (f64::from(i == j) + f64::from(i / 2 == j / 2)));
    for kernel in [very_wide, very_narrow, siblings] {
        assert_eq!(copies_in(&lab, kernel), "");
    }
    // Bag 1 lies this far from bag 0, where the others are about 1 apart.
    for (gap, expected) in [(1e-5, "0 = 1"), (1e-2, "")] {
        let mut places = places.clone();
        let moved = &places.row(0) + gap;
        places.row_mut(1).assign(&moved);
        assert_eq!(copies_in(&lab, places.dot(&places.t())), expected);
    }
}
