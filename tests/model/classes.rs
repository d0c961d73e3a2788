//! Classes that are rare, many or unequal.

use distkern::ndarray::Axis;
use distkern::{Bags, Labels, Model, Options};

use crate::cohort::Lab;
use crate::common::Random;
use crate::options;

/// Their sorted order is that of their numbers.
fn labels(classes: &[usize]) -> Labels {
    Labels::texts(classes.iter().map(|class| format!("{class:03}")))
}

fn accuracy(lab: &Lab, model: &Model, bags: &Bags, classes: &[usize]) -> f64 {
    let predicted = lab.predict(model, bags, "response");
    predicted.iter().zip(classes).filter(|&(&found, &class)| found == class as f64).count() as f64
        / classes.len() as f64
}

#[test]
fn a_rare_class_is_found_on_both_sides_of_the_limit_on_reference_bags() {
    let (lab, mut random) = (Lab::new(), Random::new(1));
    let mut cohort = |classes: &[usize]| {
        let centres = random.matrix(classes.len(), 3);
        lab.bags(&random.cloud(&vec![3; classes.len()], 3).map(|bag, _, column, value| {
            value
                + centres[(bag, column)]
                + if column == classes[bag] { [2.0, 0.0, 9.0][column] } else { 0.0 }
        }))
    };
    let test = cohort(&[2; 100]);
    for (count, options, references) in
        [(2000, Options::new(), 2000), (2001, Options::new(), 2000), (1200, options!(landmark_bags = 80), 80)]
    {
        let classes: Vec<usize> = (0..count).map(|bag| if bag % 100 == 37 { 2 } else { bag % 2 }).collect();
        let model = lab.fit(&cohort(&classes), &labels(&classes), options);
        assert_eq!(model.describe().numbers("reference_bags").unwrap(), [f64::from(references)]);
        let recall = accuracy(&lab, &model, &test, &[2; 100]);
        assert!(recall >= 0.9, "{recall} with {count} bags");
    }
}

#[test]
fn many_separable_classes_are_told_apart() {
    let (lab, mut random) = (Lab::new(), Random::new(2));
    // The classes lie on a grid with rows of `width`. A single row is hardest for one score to each class.
    for (count, width, each) in [(200, 20, 4), (70, 70, 8)] {
        let mut cohort = |each: usize| {
            let classes: Vec<usize> = (0..count * each).map(|bag| bag % count).collect();
            let cloud = random.cloud(&vec![10; classes.len()], 2).map(|bag, _, column, value| {
                value + 2.5 * [classes[bag] % width, classes[bag] / width][column] as f64
            });
            (lab.bags(&cloud), classes)
        };
        let ((train, classes), (test, truth)) = (cohort(each), cohort(2));
        let found = accuracy(&lab, &lab.fit(&train, &labels(&classes), Options::new()), &test, &truth);
        assert!(found >= 0.95, "{found} for {count} classes");
    }
}

#[test]
fn without_a_signal_each_class_gets_its_share() {
    let (lab, mut random, counts) = (Lab::new(), Random::new(3), [14, 38, 58, 130]);
    let classes: Vec<usize> = (0..4).flat_map(|class| vec![class; counts[class]]).collect();
    let [train, test] = [(); 2].map(|()| lab.bags(&random.cloud(&[12; 240], 3)));
    for learner in ["ridge", "svm", "smoother"] {
        let model = lab.fit(&train, &labels(&classes), options!(learner = learner));
        let means = lab.predict(&model, &test, "prob").mean_axis(Axis(0)).unwrap();
        assert!(
            means.iter().zip(counts).all(|(mean, count)| (mean - count as f64 / 240.0).abs() < 0.02),
            "{learner}: {means}"
        );
    }
}
