use std::sync::{Arc, Mutex};

use distkern::ndarray::{Axis, s};
use distkern::{Labels, Model, Options, Persist};

use crate::common::{Cloud, Random, context, gap};
use crate::{clustered, options, plant, relative_error};

fn odd(count: usize) -> Labels {
    Labels::flags((0..count).map(|bag| bag % 2 == 1))
}

/// Standard-normal bags. The odd ones begin with `rare` points of a small cluster.
fn planted(seed: u64, bags: usize, size: usize, rare: usize) -> Cloud {
    let mut cloud = Random::new(seed).cloud(&vec![size; bags], 8);
    (1..bags).step_by(2).for_each(|bag| plant(&mut cloud, bag, rare));
    cloud
}

#[test]
fn a_large_cohort_takes_landmarks_quietly_and_finds_a_rare_cluster() {
    let (context, warnings) = (context(), Arc::new(Mutex::new(Vec::new())));
    let heard = warnings.clone();
    let options = Options::new().on_warning(move |message| heard.lock().unwrap().push(message.to_owned()));
    let model =
        context.fit_model(&planted(1, 20, 20_000, 100).bags(&context), &odd(20), None, &options).unwrap();
    assert_eq!(model.describe().texts("route").unwrap(), ["landmarks"]);
    assert_eq!(model.describe().numbers("landmarks").unwrap(), [512.0]);
    assert_eq!(*warnings.lock().unwrap(), [""; 0]);

    let (bytes, new) = (model.to_bytes().unwrap(), planted(2, 4, 20_000, 100).bags(&context));
    assert!(bytes.len() < 1_000_000, "{} bytes", bytes.len());
    assert_eq!(
        context.predict(&model, &new, &Options::new()).unwrap().column(0).to_vec(),
        [0.0, 1.0, 0.0, 1.0]
    );
    let score = |model: &Model| context.predict(model, &new, &options!(type = "score")).unwrap();
    assert_eq!(score(&Model::from_bytes(&bytes).unwrap()), score(&model));

    let points = context.explain(&model, &context.subset(&new, &[1]).unwrap(), &Options::new()).unwrap();
    let least_rare = points.slice(s![..100, 1]).fold(f64::INFINITY, |least, &score| least.min(score));
    assert!(points.slice(s![100.., 1]).iter().filter(|&&score| score > least_rare).count() < 200);
}

#[test]
fn enough_landmarks_give_the_exact_models_predictions_and_point_scores() {
    let (context, cloud) = (context(), clustered(3, &[150; 24], 2));
    let means: Vec<f64> =
        (0..24).map(|bag| cloud.points.slice(s![cloud.rows(bag), 0]).mean().unwrap()).collect();
    let (bags, new) = (cloud.bags(&context), clustered(3, &[40, 200, 1], 2).bags(&context));
    for outer in ["linear", "gaussian(1)"] {
        let [exact, found] = [0, 200].map(|count| {
            let options =
                options!(landmarks = count, bandwidth = vec![2.0, 4.0], outer = outer, penalty = 0.01);
            let model = context.fit_model(&bags, &Labels::numbers(&means), None, &options).unwrap();
            [context.predict(&model, &new, &Options::new()), context.explain(&model, &new, &Options::new())]
                .map(Result::unwrap)
        });
        for (found, exact) in found.iter().zip(&exact) {
            assert!(relative_error(found, exact) < 0.01, "{outer}: {}", relative_error(found, exact));
        }
    }
}

#[test]
fn bag_size_leaks_no_more_than_under_exact_sums() {
    let (context, sizes) = (context(), [50, 500].repeat(30));
    let mean_auc = |options: Options| {
        let auc = |seed| {
            let bags = Random::new(seed).cloud(&sizes, 5).bags(&context);
            let options = options.clone().with("share", true).unwrap();
            context.cross_validate(&bags, &odd(60), None, &options).unwrap().numbers("auc").unwrap()[0]
        };
        (0..6).map(auc).sum::<f64>() / 6.0
    };
    // Small bags scatter more even when debiased, so exact sums too are a little above chance.
    let [exact, plain, debiased] =
        [options!(landmarks = 0), options!(landmarks = 128, debiased = false), options!(landmarks = 128)]
            .map(mean_auc);
    assert!(
        plain > 0.85 && debiased <= exact + 0.03,
        "AUC is {plain} plain, {debiased} debiased and {exact} exact"
    );
}

#[test]
fn the_analyses_work_through_landmarks() {
    let (context, mut cloud, options) = (context(), planted(5, 20, 400, 40), options!(landmarks = 64));
    let (bags, labels) = (cloud.bags(&context), odd(20));
    assert!(
        context.cross_validate(&bags, &labels, None, &options).unwrap().numbers("auc").unwrap()[0] > 0.95
    );
    assert!(
        context.test_groups(&bags, &labels, None, &options).unwrap().numbers("p_value").unwrap()[0] < 0.01
    );
    let map = context.map_bags(&bags, None, &options).unwrap();
    let first_axis: Vec<f64> = map.numbers("coordinates").unwrap().iter().copied().step_by(2).collect();
    assert!(first_axis.windows(2).all(|pair| pair[0] * pair[1] < 0.0), "{first_axis:?}");

    let model = context.fit_model(&bags, &labels, None, &options).unwrap();
    let report = context.feature_importance(&model, &bags, &Options::new()).unwrap();
    let (moved, others) = report.numbers("importance").unwrap().split_at(3);
    assert!(moved.iter().all(|moved| others.iter().all(|other| moved > other)), "{report:?}");

    let probabilities = |bags| context.predict(&model, bags, &options!(type = "prob")).unwrap();
    // Training sums all candidate kernels in one pass and prediction only those kept, so they round differently.
    assert!(
        gap(&model.training_predictions(&options!(type = "prob")).unwrap(), &probabilities(&bags)) < 2e-6
    );
    cloud.points.invert_axis(Axis(0));
    let (reversed, mut expected) = (cloud.bags(&context), probabilities(&bags));
    expected.invert_axis(Axis(0));
    assert!(gap(&probabilities(&reversed), &expected) < 1e-4);
}
