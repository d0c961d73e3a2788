use distkern::ndarray::{Axis, array};
use distkern::{ErrorKind, Kernel, Options, Report};

use crate::common::{Cloud, Random, assert_refused, context};
use crate::options;

fn diagnose(cloud: &Cloud, inner: &str, outer: &str, options: &Options) -> Report {
    let context = context();
    context
        .diagnostics(&inner.parse().unwrap(), &outer.parse().unwrap(), &cloud.bags(&context), options)
        .unwrap()
}

#[track_caller]
fn assert_near(report: &Report, name: &str, expected: &[f64]) {
    let found = report.numbers(name).unwrap();
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{name}: {found:?} {expected:?}");
}

#[test]
fn entropies_of_a_known_spectrum() {
    // Two copies of one bag and two remote bags give the eigenvalues 1/2, 1/4, 1/4 and 0.
    let cloud = Cloud::new(array![[0.0], [0.0], [50.0], [100.0]], &[1; 4]);
    let orders = vec![0.0, 0.75, 1.0 - 1e-12, 1.0, 2.0, 1e300, f64::INFINITY];
    let report = diagnose(&cloud, "gaussian(1)", "gaussian(0.01)", &options!(orders = orders));
    let (shannon, two) = (1.5 * 2_f64.ln(), 2_f64.ln());
    let fractional = 4.0 * (0.5_f64.powf(0.75) + 2.0 * 0.25_f64.powf(0.75)).ln();
    assert_near(&report, "spectrum", &[0.5, 0.25, 0.25, 0.0]);
    assert_near(&report, "entropy", &[3_f64.ln(), fractional, shannon, shannon, -0.375_f64.ln(), two, two]);
    assert_near(&report, "von_neumann_entropy", &[shannon]);
    assert_near(&report, "mean_squared_norm", &[1.0]);
    assert_near(&report, "mixture_squared_norm", &[0.375]);
}

#[test]
fn the_identities_of_the_paper_hold() {
    let (context, cloud) = (context(), Random::new(1).cloud(&[5, 40, 1, 17, 9], 3));
    let (bags, inner, outer) =
        (cloud.bags(&context), Kernel::gaussian(1.5).unwrap(), Kernel::gaussian(0.7).unwrap());
    let report = context.diagnostics(&inner, &outer, &bags, &options!()).unwrap();
    let double = options!(precision = "double");
    let squares = context.distances(&inner, &bags, None, &double).unwrap().value.mapv(|root| root * root);
    let variance = squares.mean().unwrap() / 2.0;
    assert_near(&report, "variance", &[variance]);
    let entropy = -context.entropy_loss(&inner, &outer, &bags, false, &double).unwrap().value.loss;
    assert_near(&report, "entropy", &[entropy]);
    assert!(entropy <= 2.0 * variance / 0.49);
    let self_terms = context.self_terms(&inner, &bags, &double).unwrap().value;
    assert_near(&report, "bag_variances", &self_terms.iter().map(|term| 1.0 - term).collect::<Vec<_>>());
}

#[test]
fn under_a_linear_kernel_a_bags_variance_is_that_of_its_points() {
    let cloud = Random::new(2).cloud(&[30, 8], 4);
    let variance =
        |bag| cloud.points.slice_axis(Axis(0), cloud.rows(bag).into()).var_axis(Axis(0), 0.0).sum();
    assert_near(
        &diagnose(&cloud, "linear", "linear", &options!()),
        "bag_variances",
        &[variance(0), variance(1)],
    );
}

#[test]
fn a_missing_outer_bandwidth_is_the_median_distance() {
    let cloud = Cloud::new(array![[0.0], [1.0], [4.0]], &[1; 3]);
    assert_eq!(
        diagnose(&cloud, "linear", "cauchy", &options!()).texts("outer").unwrap(),
        ["cauchy(bandwidth=3)"]
    );
    assert_near(
        &diagnose(&Cloud::new(array![[2.0]], &[1]), "linear", "gaussian", &options!()),
        "entropy",
        &[0.0],
    );
}

#[test]
fn unusable_kernels_and_orders_are_refused() {
    let context = context();
    let bags = Cloud::new(array![[0.0], [0.0]], &[1, 1]).bags(&context);
    let run =
        |outer: &str| context.diagnostics(&Kernel::linear(), &outer.parse().unwrap(), &bags, &options!());
    assert_refused(run("linear"), ErrorKind::Data, &["zero or not finite"]);
    assert_refused(run("energy"), ErrorKind::Argument, &["only for points"]);
    assert_refused(Options::new().with("orders", -1.0), ErrorKind::Option, &["orders"]);
}
