//! Point scores, feature importance and the map.

use distkern::ndarray::{Array2, Axis, concatenate};
use distkern::{Grouping, Labels, Options};

use crate::cohort::{Lab, auc, graded, odd, two_classes};
use crate::common::{Cloud, Random, gap};
use crate::options;

#[test]
fn linear_point_scores_are_the_predictions_of_single_points() {
    let lab = Lab::new();
    let (cloud, wide) = two_classes(1, 8);
    let model = lab.fit(&lab.bags(&cloud), &Labels::flags(wide), options!(outer = "linear"));
    let points = Random::new(2).matrix(30, 2);
    let ids: Vec<f64> = (0..30).map(|row| (row % 4) as f64).collect();
    let interleaved = lab.0.bags(&points, Grouping::NumberIds(&ids), None, &Options::new()).unwrap();
    let singles = lab.predict(&model, &lab.bags(&Cloud::new(points, &[1; 30])), "score");
    assert!(gap(&lab.0.explain(&model, &interleaved, &Options::new()).unwrap(), &singles) < 1e-4);
}

#[test]
fn linear_point_scores_are_the_derivative_in_the_points_weight() {
    let lab = Lab::new();
    let ((train, spreads), new, exact) =
        (graded(3, 12, 30), graded(4, 1, 10).0, options!(precision = "double"));
    let model = lab.fit(&lab.bags(&train), &Labels::numbers(&spreads), options!(outer = "linear"));
    let toward = |point: usize, by: f64| {
        let weights =
            Some((0..10).map(|row| (1.0 - by) / 10.0 + if row == point { by } else { 0.0 }).collect());
        lab.0.predict(&model, &lab.bags(&Cloud { weights, ..new.clone() }), &exact).unwrap()[(0, 0)]
    };
    let expected = Array2::from_shape_fn((10, 1), |(point, _)| {
        toward(point, 0.0) + (toward(point, 1e-5) - toward(point, -1e-5)) / 2e-5
    });
    assert!(gap(&lab.0.explain(&model, &lab.bags(&new), &exact).unwrap(), &expected) < 1e-5);
}

#[test]
fn curved_point_scores_are_one_function_shifted_to_each_bags_score() {
    let (lab, exact) = (Lab::new(), options!(precision = "double"));
    let ((train, spreads), points) = (graded(3, 12, 30), graded(4, 1, 40).0.points);
    // Two bags of the same points, one weighted toward the outlying ones and one away from them.
    let outlying: Vec<bool> = points.column(0).iter().map(|value| value.abs() > 2.0).collect();
    let weights =
        Array2::from_shape_fn((2, 40), |(bag, row)| if outlying[row] == (bag == 0) { 4.0 } else { 1.0 });
    let both = Cloud::new(concatenate![Axis(0), points, points], &[40, 40]);
    let bags = lab.bags(&Cloud { weights: Some(weights.iter().copied().collect()), ..both });
    for (learner, outer) in
        [("ridge", "gaussian"), ("ridge", "cauchy + polynomial"), ("smoother", "gaussian")]
    {
        let model = lab.fit(
            &lab.bags(&train),
            &Labels::numbers(&spreads),
            options!(learner = learner, outer = outer, debiased = false),
        );
        let scores = lab.0.explain(&model, &bags, &exact).unwrap().into_shape_with_order((2, 40)).unwrap();
        let means = ((&scores * &weights).sum_axis(Axis(1)) / weights.sum_axis(Axis(1))).insert_axis(Axis(1));
        assert!(gap(&means, &lab.0.predict(&model, &bags, &exact).unwrap()) < 1e-9, "{learner}, {outer}");
        assert!((&scores.row(0) - &scores.row(1)).std(0.0) < 1e-9, "{learner}, {outer}");
        assert!(auc(&scores.row(0).to_vec(), &outlying) > 0.9, "{learner}, {outer}");
    }
}

#[test]
fn a_planted_cluster_and_its_feature_stand_out() {
    let lab = Lab::new();
    let planted = |bag: usize, row: usize| bag % 2 == 1 && row.is_multiple_of(10);
    let cloud = Random::new(5).cloud(&[200; 16], 3).map(|bag, row, column, value| {
        if planted(bag, row) && column == 1 { 4.0 + 0.3 * value } else { value }
    });
    let bags = lab.bags(&cloud);
    let model = lab.fit(&bags, &Labels::flags((0..16).map(|bag| bag % 2 == 1)), Options::new());
    let scores = lab.0.explain(&model, &bags, &Options::new()).unwrap();
    assert!(
        auc(&scores.column(1).to_vec(), &(0..3200).map(|row| planted(row / 200, row)).collect::<Vec<bool>>())
            > 0.95
    );
    let means = scores.into_shape_with_order((16, 200, 2)).unwrap().mean_axis(Axis(1)).unwrap();
    assert!(gap(&means, &lab.predict(&model, &bags, "score")) < 1e-9);
    let report = lab.0.feature_importance(&model, &bags, &Options::new()).unwrap();
    let importance = report.numbers("importance").unwrap();
    assert!(importance[1] > 2.0 * importance[0].max(importance[2]), "{importance:?}");
}

#[test]
fn the_points_that_cause_a_class_rank_first_in_every_bag_of_it() {
    let lab = Lab::new();
    for (seed, options) in [(7, Options::new()), (8, Options::new()), (9, options!(outer = "gaussian"))] {
        let mut random = Random::new(seed);
        let planted: Vec<usize> = (0..44).map(|bag| bag % 2 * random.whole(6..70)).collect();
        let bags = lab.bags(
            &random
                .cloud(&[120; 44], 3)
                .map(|bag, row, _, value| if row % 120 < planted[bag] { 0.4 * value - 2.5 } else { value }),
        );
        let scores =
            lab.0.explain(&lab.fit(&bags, &Labels::flags(odd(44)), options), &bags, &Options::new()).unwrap();
        for (scores, &count) in
            scores.column(1).to_vec().chunks(120).zip(&planted).filter(|(_, count)| **count > 0)
        {
            let area = auc(scores, &(0..120).map(|row| row < count).collect::<Vec<bool>>());
            assert!(area >= 0.9, "seed {seed}: {area} with {count} planted");
        }
    }
}

#[test]
fn the_map_keeps_the_distances_and_orders_the_bags() {
    let lab = Lab::new();
    let (cloud, spreads) = graded(6, 12, 300);
    let report = lab
        .0
        .map_bags(&lab.bags(&cloud), None, &options!(dimensions = 12, distances = true, debiased = false))
        .unwrap();
    let matrix = |name| Array2::from_shape_vec((12, 12), report.numbers(name).unwrap().to_vec()).unwrap();
    let coordinates = matrix("coordinates");
    let apart = Array2::from_shape_fn((12, 12), |(i, j)| {
        (&coordinates.row(i) - &coordinates.row(j)).pow2().sum().sqrt()
    });
    assert!(
        gap(&apart, &matrix("distances")) < 1e-6
            && (report.numbers("explained").unwrap().iter().sum::<f64>() - 1.0).abs() < 1e-6
    );
    for options in [Options::new(), options!(landmark_bags = 8)] {
        let report = lab.0.map_bags(&lab.bags(&cloud), None, &options).unwrap();
        let first: Vec<f64> = report.numbers("coordinates").unwrap().iter().step_by(2).copied().collect();
        assert!(
            (auc(&first, &spreads.iter().map(|&spread| spread > 2.0).collect::<Vec<bool>>()) - 0.5).abs()
                > 0.45
        );
    }
}
