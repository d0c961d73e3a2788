use distkern::ndarray::{Array2, array, s};
use distkern::{Bags, ErrorKind, Grouping, Labels, Model, Options, Persist, Result};

use crate::cohort::{Lab, Warnings, auc, odd};
use crate::common::{Cloud, Random, assert_refused, gap, names};
use crate::options;

const TYPES: [&str; 4] = ["T", "B", "NK", "blast"];

/// A marker of noise, and a position among the first three `TYPES`. Odd bags have more of the first.
fn cells(seed: u64, bags: usize) -> Cloud {
    let mut random = Random::new(seed + 100);
    Random::new(seed).cloud(&vec![80; bags], 2).map(|bag, _, column, value| match column {
        0 => value,
        _ if bag % 2 == 1 && random.uniform() < 0.4 => 0.0,
        _ => random.whole(0..3) as f64,
    })
}

fn typed(levels: &[&str]) -> Options {
    options!(feature_names = names(&["x", "type"]), text_features = "type", text_levels = names(levels))
}

fn build(lab: &Lab, cloud: &Cloud, options: &Options) -> Result<Bags> {
    lab.0.bags(&cloud.points, Grouping::Offsets(&cloud.offsets), None, options)
}

fn recoded(cloud: &Cloud, code: impl Fn(usize, usize, f64) -> f64) -> Cloud {
    cloud.clone().map(|bag, row, column, value| if column == 1 { code(bag, row, value) } else { value })
}

#[test]
fn the_levels_in_use_become_sorted_indicators_of_the_same_element_type() {
    let points = array![[0.5_f32, 0.0], [1.5, 3.0], [2.5, 1.0], [3.5, 0.0]];
    let options = typed(&["T", "B", "unused", "T"]);
    let bags = Lab::new().0.bags(&points, Grouping::TextIds(&["a", "b", "a", "b"]), None, &options).unwrap();
    assert_eq!(bags.feature_names().unwrap(), ["x", "type=B", "type=T"]);
    assert_eq!(bags.to_points().unwrap(), array![[0.5, 0., 1.], [1.5, 0., 1.], [2.5, 1., 0.], [3.5, 0., 1.]]);
    assert_eq!(bags.describe().texts("dtype").unwrap(), ["f32"]);
    let loaded = Bags::from_bytes(&bags.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.describe().texts("categories").unwrap(), ["type"]);
}

#[test]
fn new_bags_may_reorder_lack_or_add_levels() {
    let (lab, warnings, new) = (Lab::new(), Warnings::default(), cells(2, 20));
    let training = build(&lab, &cells(1, 30), &typed(&TYPES)).unwrap();
    let model = lab.fit(&training, &Labels::flags(odd(30)), options!());
    let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let predict =
        |bags: &Bags| lab.0.predict(&model, bags, &warnings.listen(options!(type = "prob"))).unwrap();
    let of = |cloud: &Cloud, levels: &[&str]| predict(&build(&lab, cloud, &typed(levels)).unwrap());
    let by_hand = |cloud: &Cloud| {
        let points = Array2::from_shape_fn((cloud.points.nrows(), 4), |(row, column)| match column {
            3 => cloud.points[(row, 0)],
            level => f64::from(cloud.points[(row, 1)] == level as f64),
        });
        let options = options!(feature_names = names(&["type=T", "type=B", "type=NK", "x"]));
        predict(&Cloud { points, ..cloud.clone() }.bags_with(&lab.0, &options))
    };
    let usual = of(&new, &TYPES);
    assert!(auc(&usual.column(1).to_vec(), &odd(20)) > 0.95);
    assert_eq!(usual, by_hand(&new));
    assert_eq!(usual, of(&recoded(&new, |_, _, code| 2.0 - code), &["NK", "B", "T"]));
    for without in [recoded(&new, |_, _, code| code.min(1.0)), recoded(&new, |_, _, _| 0.0)] {
        assert_eq!(of(&without, &TYPES), by_hand(&without));
    }
    assert!(!warnings.take().contains("never seen"));
    let with_blasts = recoded(&new, |_, row, code| if row == 5 { 3.0 } else { code });
    let found = of(&with_blasts, &TYPES);
    assert!(warnings.take().contains("those that it knows: \"type=blast\""));
    assert_eq!(found, by_hand(&with_blasts));
    assert!(gap(&found.slice(s![1.., ..]).to_owned(), &usual.slice(s![1.., ..]).to_owned()) < 1e-5);
}

#[test]
fn kernels_and_landmarks_fill_in_absent_levels_and_refuse_unknown_ones() {
    let (lab, cloud, none) = (Lab::new(), cells(3, 6), options!());
    let all = build(&lab, &cloud, &typed(&TYPES)).unwrap();
    let fewer =
        build(&lab, &recoded(&cloud, |bag, _, code| code.min(1.0 + f64::from(bag == 0))), &typed(&TYPES));
    let two = build(&lab, &recoded(&cloud, |_, _, code| code.min(1.0)), &typed(&TYPES)).unwrap();
    let [padded, bare] = [&fewer.unwrap(), &two].map(|bags| lab.0.subset(bags, &[1, 2, 3]).unwrap());
    let kernel = lab.0.fit_kernel(&all, &none).unwrap();
    let gram = |bags| lab.0.gram(&kernel, bags, Some(&all), &none).unwrap().value;
    assert_eq!(gram(&padded), gram(&bare));
    let landmarks = lab.0.fit_landmarks(&kernel, &all, &options!(landmarks = 16)).unwrap();
    let embed = |bags| lab.0.embed(&landmarks, bags, &none).unwrap().value;
    assert_eq!(embed(&padded), embed(&bare));
    assert_refused(lab.0.gram(&kernel, &all, Some(&two), &none), ErrorKind::Data, &["\"type=NK\""]);
}

#[test]
fn ids_and_numbers_in_text_are_no_categories() {
    let (lab, warnings, cloud) = (Lab::new(), Warnings::default(), cells(4, 6));
    let attempt = |rule: &str, code: &dyn Fn(usize, usize) -> usize, text: &dyn Fn(usize) -> String| {
        let options = typed(&[]).with("text_levels", (0..480).map(text).collect::<Vec<String>>()).unwrap();
        let options = warnings.listen(options.with("bag_level_features", rule).unwrap());
        build(&lab, &recoded(&cloud, |bag, row, _| code(bag, row) as f64), &options)
    };
    let (id, data) = (|code| format!("c{code}"), ErrorKind::Data);
    assert_refused(attempt("keep", &|_, row| row, &id), data, &["\"type\" has 480 different texts"]);
    assert_refused(attempt("drop", &|_, row| row % 80, &id), data, &["\"type\" looks like ids"]);
    assert_refused(attempt("drop", &|bag, row| 2 * bag + row % 2, &id), data, &["looks like ids"]);
    let amount = |code| if code == 0 { "n/a".to_owned() } else { format!("{code}.5") };
    assert_refused(attempt("keep", &|_, row| row % 9, &amount), data, &["numbers as text", "\"n/a\""]);
    assert_refused(attempt("keep", &|_, _| 480, &id), data, &["the code 480"]);
    assert_eq!(attempt("drop", &|_, row| row % 9, &|code| code.to_string()).unwrap().dim(), 10);
    assert!(warnings.take().contains("taken as 9 categories"));
}

#[test]
fn a_category_of_whole_bags_never_reaches_a_model() {
    let (lab, warnings) = (Lab::new(), Warnings::default());
    let sites = recoded(&cells(5, 12), |bag, _, _| (bag % 3) as f64);
    let with_gaps = recoded(&sites, |_, row, code| if row % 7 == 0 { f64::NAN } else { code });
    for cloud in [&sites, &with_gaps] {
        let options = warnings.listen(typed(&TYPES).with("bag_level_features", "drop").unwrap());
        assert_eq!(build(&lab, cloud, &options).unwrap().feature_names().unwrap(), ["x"]);
        assert!(warnings.take().contains("never vary within a bag: \"type\""));
    }
    let with_a_slip = recoded(&sites, |_, row, code| if row == 3 { 1.0 } else { code });
    let dropping = typed(&TYPES).with("bag_level_features", "drop").unwrap();
    assert_refused(build(&lab, &with_a_slip, &dropping), ErrorKind::Data, &["one value in most bags"]);
    let mut random = Random::new(6);
    let pairs = Random::new(7).cloud(&[2; 200], 2).map(|_, _, _, _| f64::from(random.uniform() < 0.1));
    assert_eq!(build(&lab, &pairs, &dropping).unwrap().dim(), 3, "tiny bags have one level by chance");
    let kept = build(&lab, &sites, &typed(&TYPES)).unwrap();
    let fitted = lab.try_fit(&kept, &Labels::flags(odd(12)), options!());
    assert_refused(fitted, ErrorKind::Data, &["\"type\" never varies within a bag", "covariate"]);
}
