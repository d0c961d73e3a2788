use distkern::ndarray::{Array2, Axis, array, s};
use distkern::{Bags, ErrorKind, Grouping, Labels, Result};

use crate::cohort::{Lab, Warnings, odd};
use crate::common::{Cloud, Random, assert_refused, names};
use crate::options;

const NA: f64 = f64::NAN;

fn small(points: &Array2<f64>, policy: &str, warnings: &Warnings) -> Result<Bags> {
    let options = warnings.listen(options!(feature_names = names(&["CD3", "CD4"]), missing = policy));
    Lab::new().0.bags(
        points,
        Grouping::TextIds(&["a", "b", "a", "b", "a"]),
        Some(&[1., 1., 2., 1., 3.]),
        &options,
    )
}

/// Two features with a correlation of 0.9 and one of noise. The second is missing with a chance for each bag.
fn holed(seed: u64, bags: usize, size: usize, chance: impl Fn(usize) -> f64) -> Cloud {
    let (mut random, mut first) = (Random::new(seed + 100), 0.0);
    Random::new(seed).cloud(&vec![size; bags], 3).map(|bag, _, column, value| match column {
        0 => {
            first = value;
            value
        }
        1 if random.uniform() < chance(bag) => NA,
        1 => 0.9 * first + 0.19_f64.sqrt() * value,
        _ => value,
    })
}

#[test]
fn each_policy_says_what_it_did() {
    let (points, warnings) = (array![[1., 2.], [3., 4.], [5., NA], [7., 8.], [9., 10.]], Warnings::default());
    let phrases = ["bag \"a\", row 2, column \"CD4\" is missing", "drop_points"];
    assert_refused(small(&points, "error", &warnings), ErrorKind::Data, &phrases);

    let fewer = small(&points, "drop_points", &warnings).unwrap();
    assert_eq!(fewer.to_points().unwrap(), points.select(Axis(0), &[0, 1, 3, 4]));
    assert!(warnings.take().contains("1 of 5 points for missing values of \"CD4\"; the worst bag, \"a\""));
    let (lab, linear) = (Lab::new(), distkern::Kernel::linear());
    let squares = lab.0.self_terms(&linear, &fewer, &options!()).unwrap().value;
    assert!((squares[0] - (7.0 * 7.0 + 8.0 * 8.0)).abs() < 1e-3, "the weights 1 and 3 give the mean (7, 8)");

    assert_eq!(small(&points, "drop_features", &warnings).unwrap().feature_names().unwrap(), ["CD3"]);
    assert!(warnings.take().contains("have missing values: \"CD4\""));

    let mut filled = small(&points, "impute", &warnings).unwrap().to_points().unwrap();
    assert!([2.0, 10.0].contains(&std::mem::replace(&mut filled[(2, 1)], 6.0)));
    assert!(filled.iter().copied().eq((1..=10).map(f64::from)));
    assert!(warnings.take().contains("filled in 1 missing values of \"CD4\""));
}

#[test]
fn what_no_policy_can_mend_is_named() {
    let (warnings, data) = (Warnings::default(), ErrorKind::Data);
    let absent = array![[1., 2.], [3., NA], [5., 6.], [7., NA], [9., 10.]];
    let infinite = array![[1., NA], [3., 4.], [5., f64::INFINITY], [7., 8.], [9., 10.]];
    for policy in ["error", "drop_points", "impute"] {
        assert_refused(
            small(&absent, policy, &warnings),
            data,
            &["\"CD4\" is missing altogether in these bags: \"b\""],
        );
    }
    assert_refused(small(&infinite, "impute", &warnings), data, &["row 2, column \"CD4\" is infinite"]);
    let crossed = array![[1., 2.], [NA, 4.], [5., 6.], [7., NA], [9., 10.]];
    assert_refused(small(&crossed, "drop_points", &warnings), data, &["every point of bag \"b\""]);
    assert_refused(small(&crossed, "drop_features", &warnings), data, &["every column"]);
}

#[test]
fn imputing_keeps_spread_and_correlation_and_needs_only_the_bag() {
    let (lab, cloud) = (Lab::new(), holed(1, 2, 4000, |_| 0.4));
    let fill = |cloud: &Cloud| cloud.bags_with(&lab.0, &options!(missing = "impute")).to_points().unwrap();
    let filled = fill(&cloud);
    let correlation = (&filled.column(0) * &filled.column(1)).mean().unwrap();
    assert!((filled.column(1).std(0.0) - 1.0).abs() < 0.05 && correlation > 0.8, "{correlation}");
    let turned = Cloud::new(cloud.points.slice(s![4000..;-1, ..;-1]).to_owned(), &[4000]);
    assert_eq!(fill(&turned), filled.slice(s![4000..;-1, ..;-1]));
}

#[test]
fn a_missing_category_is_filled_with_one_of_its_bag() {
    let options = options!(
        feature_names = "type",
        text_features = "type",
        text_levels = names(&["B", "T"]),
        missing = "impute"
    );
    let points = array![[0.], [NA], [1.], [NA]];
    let bags = Lab::new().0.bags(&points, Grouping::Offsets(&[0, 2, 4]), None, &options).unwrap();
    assert_eq!(bags.to_points().unwrap(), array![[1., 0.], [1., 0.], [0., 1.], [0., 1.]]);
}

#[test]
fn how_much_is_missing_does_not_give_the_label_away() {
    let (lab, warnings, labels) = (Lab::new(), Warnings::default(), Labels::flags(odd(60)));
    for policy in ["drop_points", "impute"] {
        let auc = |seed| {
            let cloud = holed(seed, 60, 200, |bag| if bag % 2 == 1 { 0.3 } else { 0.0 });
            let bags = cloud.bags_with(&lab.0, &options!(missing = policy));
            let options = warnings.listen(options!(baselines = false, repeats = 1));
            lab.0.cross_validate(&bags, &labels, None, &options).unwrap().numbers("auc").unwrap()[0]
        };
        let mean = (0..4).map(auc).sum::<f64>() / 4.0;
        assert!(mean < 0.62, "{policy}: {mean}");
        assert_eq!(warnings.take().contains("filled in goes with the outcome"), policy == "impute");
    }
    let even = holed(9, 60, 50, |_| 0.3).bags_with(&lab.0, &options!(missing = "impute"));
    lab.fit(&even, &labels, warnings.listen(options!()));
    assert_eq!(warnings.take(), "");
}
