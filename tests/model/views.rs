//! What must hold of every view, under every learner.

use std::sync::LazyLock;

use distkern::ndarray::{Array2, Axis};
use distkern::{Bags, Labels, Model, Persist};

use crate::cases::{BAGS, Case, Data, Order, fitted};
use crate::cohort::{Lab, graded, score_type};
use crate::common::{context_with_threads, gap};
use crate::options;

static FITTED: LazyLock<Vec<(Case, Model)>> = LazyLock::new(|| fitted(&Lab(context_with_threads(1))));

/// Lists all cases that fail, since what they have in common points to the cause.
#[track_caller]
fn assert_of_all(fault: impl Fn(&Lab, &Case, &Model) -> Option<String>) {
    let lab = Lab(context_with_threads(1));
    let faults: Vec<String> = FITTED
        .iter()
        .filter_map(|(case, model)| Some(format!("{case:?}: {}", fault(&lab, case, model)?)))
        .collect();
    assert!(faults.is_empty(), "{} of {} cases:\n{}", faults.len(), FITTED.len(), faults.join("\n"));
}

fn scores(lab: &Lab, model: &Model, bags: &Bags) -> Array2<f64> {
    lab.0.predict(model, bags, &options!(type = score_type(model), precision = "double")).unwrap()
}

fn apart(case: &Case, found: &Array2<f64>, expected: &Array2<f64>) -> Option<String> {
    let gap = gap(found, expected);
    (gap > case.tolerance()).then(|| format!("scores move by {gap:.1e}"))
}

/// In training and in prediction at once.
fn moved_by(order: Order, lab: &Lab, case: &Case, model: &Model) -> Option<String> {
    let mut found = scores(lab, &case.try_fit(lab, order).unwrap(), &case.new_bags(lab, order));
    if order == Order::Bags {
        found.invert_axis(Axis(0));
    }
    apart(case, &found, &scores(lab, model, &case.new_bags(lab, Order::Usual)))
}

#[test]
fn saving_and_loading_changes_no_answer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    assert_of_all(|lab, case, model| {
        let (bags, bytes) = (case.new_bags(lab, Order::Usual), model.to_bytes().unwrap());
        // Some models refuse some of these, and must go on refusing.
        let answers = |model: &Model| {
            let predicted = [score_type(model), "interval", "novelty"]
                .map(|kind| lab.0.predict(model, &bags, &options!(type = kind)).ok());
            (predicted, lab.0.explain(model, &bags, &options!()).ok())
        };
        model.save(&path).unwrap();
        let (whole, shared, expected) =
            (Model::from_bytes(&bytes).unwrap(), Model::load(&path).unwrap(), answers(model));
        assert!(expected.0[0].is_some(), "{case:?}");
        let same =
            [whole.to_bytes().unwrap() == bytes, answers(&whole) == expected, answers(&shared) == expected];
        same.contains(&false)
            .then(|| format!("the bytes, their answers and the file's answers agree: {same:?}"))
    });
}

#[test]
fn no_file_names_a_training_bag() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    assert_of_all(|_, case, model| {
        model.save(&path).unwrap();
        let names_one = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("patient-");
        assert!(names_one(model.to_bytes().unwrap()), "{case:?}");
        // The columns of a precomputed kernel are found by the names of the training bags.
        (case.data != Data::KernelRows && names_one(std::fs::read(&path).unwrap()))
            .then(|| "it does".to_owned())
    });
}

#[test]
fn the_order_of_bags_does_not_matter() {
    assert_of_all(|lab, case, model| moved_by(Order::Bags, lab, case, model));
}

#[test]
fn the_order_of_points_does_not_matter() {
    assert_of_all(|lab, case, model| moved_by(Order::Points, lab, case, model));
}

#[test]
fn the_order_of_columns_does_not_matter() {
    // What these draw at random is drawn column by column.
    let exempt = ["sliced_wasserstein1", "sliced_wasserstein2", "fisher"].map(Some);
    assert_of_all(|lab, case, model| {
        if exempt.contains(&case.view.as_deref()) { None } else { moved_by(Order::Columns, lab, case, model) }
    });
}

#[test]
fn new_columns_are_matched_by_name() {
    assert_of_all(|lab, case, model| {
        let [usual, reversed] =
            [Order::Usual, Order::Columns].map(|order| scores(lab, model, &case.new_bags(lab, order)));
        apart(case, &reversed, &usual)
    });
}

#[test]
fn a_bag_scores_the_same_alone_and_among_others() {
    assert_of_all(|lab, case, model| {
        let bags = case.new_bags(lab, Order::Usual);
        let together = scores(lab, model, &bags);
        [0, 7, BAGS - 1].into_iter().find_map(|bag| {
            let alone = scores(lab, model, &lab.0.subset(&bags, &[bag]).unwrap());
            apart(case, &alone, &together.select(Axis(0), &[bag]))
        })
    });
}

#[test]
fn two_threads_give_the_bits_of_one() {
    let two = Lab(context_with_threads(2));
    assert_of_all(|one, case, model| {
        let (again, bags) = (case.try_fit(&two, Order::Usual).unwrap(), case.new_bags(one, Order::Usual));
        let same = [
            again.to_bytes().unwrap() == model.to_bytes().unwrap(),
            scores(&two, &again, &bags) == scores(one, model, &bags),
        ];
        same.contains(&false).then(|| format!("the models and the scores agree: {same:?}"))
    });
}

#[test]
fn two_threads_give_the_bits_of_one_on_cohorts_of_many_tasks() {
    for (count, size) in [(300, 12), (40, 600)] {
        let (cloud, spreads) = graded(1, count, size);
        let [one, two] = [1, 2].map(|threads| {
            let lab = Lab(context_with_threads(threads));
            let bags = lab.bags(&cloud);
            let model = lab.fit(&bags, &Labels::numbers(&spreads), options!());
            (model.to_bytes().unwrap(), lab.0.explain(&model, &bags, &options!()).unwrap())
        });
        assert!(one == two, "{count} bags");
    }
}
