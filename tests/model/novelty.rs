//! New bags that lie outside the training data get a high novelty, and are named in a warning.

use distkern::{Bags, Labels, Model, Options};

use crate::cohort::{Lab, Warnings, odd};
use crate::common::{Random, names};
use crate::options;

/// Bags named "s0", "s1" and so on, with two intensities and a constant, each of which `change` may alter.
fn cohort(lab: &Lab, seed: u64, ages: &[f64], change: impl Fn(usize, usize, f64) -> f64) -> Bags {
    let cloud = Random::new(seed).cloud(&vec![70; ages.len()], 3).map(|bag, _, column, value| {
        change(
            bag,
            column,
            [900.0 + 100.0 * value + 40.0 * (bag % 2) as f64, 500.0 + 60.0 * value, 2.0][column],
        )
    });
    let options = options!(
        feature_names = names(&["CD3", "CD8", "unused"]),
        bag_names = (0..ages.len()).map(|bag| format!("s{bag}")).collect::<Vec<String>>()
    );
    lab.0.with_covariate(&cloud.bags_with(&lab.0, &options), "age", &Labels::numbers(ages)).unwrap()
}

fn model(lab: &Lab) -> Model {
    let ages: Vec<f64> = (0..36).map(|bag| f64::from(30 + bag * 7 % 36)).collect();
    lab.fit(&cohort(lab, 1, &ages, |_, _, value| value), &Labels::flags(odd(36)), Options::new())
}

/// Checks that of three bags just the second stands out, and that of the features and covariates just these do.
#[track_caller]
fn assert_second_is_strange(lab: &Lab, model: &Model, bags: &Bags, culprits: &[&str]) {
    let (novelty, warnings) = (lab.predict(model, bags, "novelty"), Warnings::default());
    assert!(novelty[(1, 0)] > 2.0 && novelty[(0, 0)].max(novelty[(2, 0)]) < 1.5, "{novelty}");
    lab.0.predict(model, bags, &warnings.listen(Options::new())).unwrap();
    let heard = warnings.take();
    for name in ["s0", "s1", "s2", "CD3", "CD8", "unused", "age"] {
        assert_eq!(
            heard.contains(&format!("\"{name}\"")),
            name == "s1" || culprits.contains(&name),
            "{name}: {heard}"
        );
    }
}

#[test]
fn an_impossible_age_stands_out() {
    let lab = Lab::new();
    let model = model(&lab);
    for age in [480.0, -99.0] {
        assert_second_is_strange(
            &lab,
            &model,
            &cohort(&lab, 2, &[40.0, age, 60.0], |_, _, value| value),
            &["age"],
        );
    }
}

#[test]
fn a_feature_on_another_scale_stands_out_even_if_it_was_constant() {
    let lab = Lab::new();
    let model = model(&lab);
    let changed =
        |columns: &[usize], change: fn(f64) -> f64| {
            cohort(&lab, 3, &[45.0; 3], |bag, column, value| {
                if bag == 1 && columns.contains(&column) { change(value) } else { value }
            })
        };
    assert_second_is_strange(&lab, &model, &changed(&[2], |_| -3e4), &["unused"]);
    assert_second_is_strange(&lab, &model, &changed(&[1], |value| 1.4 * value), &["CD8"]);
    assert_second_is_strange(&lab, &model, &changed(&[0, 1], f64::ln), &["CD3", "CD8"]);
}

#[test]
fn ordinary_bags_bring_no_warning() {
    let (lab, warnings) = (Lab::new(), Warnings::default());
    let bags = cohort(&lab, 4, &[50.0; 60], |_, _, value| value);
    lab.0.predict(&model(&lab), &bags, &warnings.listen(Options::new())).unwrap();
    assert_eq!(warnings.take(), "");
}
