//! Every family of kernel, between points and between bags.

use std::rc::Rc;

use distkern::ndarray::{Array2, ArrayView1, Axis, concatenate};
use distkern::{ErrorKind, Kernel, Options};

use crate::common::{Cloud, Random, assert_refused, context, gap, largest};
use crate::contract::check;
use crate::options;
use crate::reference::Naive;

fn radial_kernels(bandwidths: &[f64]) -> Vec<Naive> {
    let spelled: Vec<String> = bandwidths.iter().map(f64::to_string).collect();
    let named = |name: &str| format!("{name}({})", spelled.join(" "));
    let student = |p: f64| {
        let formula =
            move |r: f64| (1.0 / (1.0 + r.powf(p)), -p * r.powf(p - 1.0) / (1.0 + r.powf(p)).powi(2));
        Naive::radial(format!("student({}, power={p})", spelled.join(" ")), bandwidths, formula)
    };
    let (root3, root5) = (3_f64.sqrt(), 5_f64.sqrt());
    vec![
        Naive::radial(named("laplacian"), bandwidths, |r| ((-r).exp(), -(-r).exp())),
        Naive::radial(named("cauchy"), bandwidths, |r| {
            (1.0 / (1.0 + r * r), -2.0 * r / (1.0 + r * r).powi(2))
        }),
        Naive::radial(named("inverse_multiquadric"), bandwidths, |r| {
            ((1.0 + r * r).powf(-0.5), -r * (1.0 + r * r).powf(-1.5))
        }),
        Naive::radial(named("matern32"), bandwidths, move |r| {
            ((1.0 + root3 * r) * (-root3 * r).exp(), -3.0 * r * (-root3 * r).exp())
        }),
        Naive::radial(named("matern52"), bandwidths, move |r| {
            let decay = (-root5 * r).exp();
            ((1.0 + root5 * r + 5.0 * r * r / 3.0) * decay, -5.0 / 3.0 * r * (1.0 + root5 * r) * decay)
        }),
        student(0.5),
        student(1.0),
        student(1.7),
    ]
}

/// From k and dk/dt at the inner product t.
fn of_product(notation: &str, formula: impl Fn(f64) -> (f64, f64) + 'static) -> Naive {
    let at = move |x: ArrayView1<f64>, y: ArrayView1<f64>| {
        let (value, slope) = formula(x.dot(&y));
        (value, (&y * slope).to_vec())
    };
    Naive { notation: notation.to_owned(), at: Rc::new(at) }
}

fn product_kernels() -> Vec<Naive> {
    vec![
        of_product("linear", |t| (t, 1.0)),
        of_product("polynomial(1, 2)", |t| (t + 2.0, 1.0)),
        of_product("polynomial", |t| ((t + 1.0).powi(2), 2.0 * (t + 1.0))),
        of_product("polynomial(degree=3, offset=0)", |t| (t.powi(3), 3.0 * t * t)),
        of_product("polynomial(12, 0.5)", |t| ((t + 0.5).powi(12), 12.0 * (t + 0.5).powi(11))),
        of_product("exponential(0.2)", |t| ((0.2 * t).exp(), 0.2 * (0.2 * t).exp())),
        of_product("exponential(3)", |t| ((3.0 * t).exp(), 3.0 * (3.0 * t).exp())),
        of_product("binomial(0.02)", |t| ((1.0 - 0.02 * t).recip(), 0.02 * (1.0 - 0.02 * t).powi(-2))),
        of_product("binomial(0.02, 1.5)", |t| {
            ((1.0 - 0.02 * t).powf(-1.5), 0.03 * (1.0 - 0.02 * t).powf(-2.5))
        }),
    ]
}

fn energy() -> Naive {
    let minus_distance = Naive::radial(String::new(), &[1.0], |r| (-r, -1.0));
    let at = move |x: ArrayView1<f64>, y: ArrayView1<f64>| {
        let ((value, gradient), norm) = ((minus_distance.at)(x, y), x.dot(&x).sqrt());
        (value + norm + y.dot(&y).sqrt(), gradient.iter().zip(x).map(|(part, x)| part + x / norm).collect())
    };
    Naive { notation: "energy".to_owned(), at: Rc::new(at) }
}

fn weighted_sum(terms: Vec<(f64, Naive)>) -> Naive {
    let notation = terms
        .iter()
        .map(|(weight, term)| format!("{weight:e}*{}", term.notation))
        .collect::<Vec<_>>()
        .join("+");
    let at = move |x: ArrayView1<f64>, y: ArrayView1<f64>| {
        terms.iter().fold((0.0, vec![0.0; x.len()]), |(total, gradient), (weight, term)| {
            let (value, slopes) = (term.at)(x, y);
            (
                total + weight * value,
                gradient.iter().zip(slopes).map(|(sum, slope)| sum + weight * slope).collect(),
            )
        })
    };
    Naive { notation, at: Rc::new(at) }
}

#[test]
fn every_kernel_meets_the_contract() {
    let mut random = Random::new(41);
    let (mut a, b) = (random.cloud(&[1, 5, 64], 3), random.cloud(&[2, 11], 3));
    a.weights = Some((0..70).map(|_| 0.1 + random.uniform()).collect());
    for kernel in
        [radial_kernels(&[1.2]), radial_kernels(&[0.5, 2.0, 30.0]), product_kernels(), vec![energy()]]
            .concat()
    {
        check(kernel.clone(), &a, None);
        check(kernel, &a, Some(&b));
    }
}

/// Bags of one point leave no sum in which the errors of an approximate root, logarithm or power could average out.
#[test]
fn single_pairs_at_every_distance() {
    let spread = Random::new(49).cloud(&[1; 80], 1).map(|_, row, _, value| value * 0.9_f64.powi(row as i32));
    for kernel in [radial_kernels(&[0.6]), product_kernels(), vec![0.6.into()]].concat() {
        check(kernel, &spread, None);
    }
    // Such a spread would send the energy kernel to f64.
    check(energy(), &Random::new(50).cloud(&[1; 80], 2), None);
}

#[test]
fn duplicates_and_remote_points_under_every_radial_kernel() {
    let mut random = Random::new(42);
    let points = random.matrix(12, 4);
    let twins = Cloud::new(concatenate![Axis(0), points, points, &points + 1e-6], &[1, 23, 12]);
    let apart = random.cloud(&[1, 2, 30], 4).map(|_, row, _, value| value + [0.0, 0.0, 9.0, 1e5][row % 4]);
    let outlier = random.cloud(&[3, 30], 4).map(|_, row, _, value| if row == 5 { 1e30 } else { value });
    for kernel in [radial_kernels(&[0.8]), vec![energy()]].concat() {
        [&twins, &apart, &outlier].into_iter().for_each(|cloud| check(kernel.clone(), cloud, None));
    }
}

#[test]
fn sums_of_kernels() {
    let cloud = Random::new(43).cloud(&[1, 20, 50], 3);
    let (radial, products) = (radial_kernels(&[1.5]), product_kernels());
    check(weighted_sum(vec![(0.5, 0.4.into()), (2.0, 3.0.into()), (1.0, radial[1].clone())]), &cloud, None);
    let mixed = [
        1e-8.into(),
        1.0.into(),
        radial[0].clone(),
        energy(),
        products[0].clone(),
        products[2].clone(),
        products[5].clone(),
    ];
    check(
        weighted_sum(mixed.into_iter().map(|term| (0.3, term)).collect()),
        &cloud,
        Some(&Random::new(44).cloud(&[4], 3)),
    );
}

#[test]
fn every_outer_kernel_has_the_gradient_of_its_loss() {
    let (context, cloud) = (context(), Random::new(45).cloud(&[2, 4, 3], 2));
    let (inner, options) = (Kernel::gaussian(1.0).unwrap(), options!(precision = "double", logdet = 0.02));
    let sum = weighted_sum(vec![(1.0, 0.5.into()), (2.0, product_kernels().remove(2))]);
    for outer in [radial_kernels(&[0.7]), product_kernels(), vec![sum]].concat() {
        let outer: Kernel = outer.notation.parse().unwrap();
        let found = |cloud: &Cloud, gradient| {
            context.entropy_loss(&inner, &outer, &cloud.bags(&context), gradient, &options).unwrap().value
        };
        let direction = Random::new(46).matrix(9, 2);
        let moved = |by: f64| {
            found(&cloud.clone().map(|_, row, column, value| value + by * direction[(row, column)]), false)
                .loss
        };
        let gradient = found(&cloud, true).gradient.unwrap();
        let difference = (moved(1e-5) - moved(-1e-5)) / 2e-5;
        assert!(
            ((&gradient * &direction).sum() - difference).abs() < 1e-5 * largest(gradient.view()),
            "{outer}"
        );
    }
}

#[test]
fn debiased_distances_leave_out_each_points_pair_with_itself() {
    let (context, cloud) = (context(), Random::new(47).cloud(&[4, 9], 2));
    for naive in [1.0.into(), energy(), product_kernels().remove(2)] {
        let mean = |i: usize, j: usize, distinct: bool| {
            let pairs = cloud
                .rows(i)
                .flat_map(|a| cloud.rows(j).map(move |b| (a, b)))
                .filter(|(a, b)| !distinct || a != b);
            let values: Vec<f64> =
                pairs.map(|(a, b)| (naive.at)(cloud.points.row(a), cloud.points.row(b)).0).collect();
            values.iter().sum::<f64>() / values.len() as f64
        };
        let expected = Array2::from_shape_fn((2, 2), |(i, j)| {
            mean(i, i, true) + mean(j, j, true) - 2.0 * mean(i, j, false)
        });
        let options = options!(precision = "double", debiased = true, squared = true);
        let found = context
            .distances(&naive.notation.parse().unwrap(), &cloud.bags(&context), None, &options)
            .unwrap();
        assert!(gap(&found.value, &expected) < 1e-11, "{}", naive.notation);
    }
}

#[test]
fn notation_reads_back_and_faults_are_named() {
    let kernel: Kernel =
        " 2.5e+1*student(bandwidth = 0.1 1e+20, power=1.5)+ linear+binomial(0.5) + matern32".parse().unwrap();
    assert_eq!(
        kernel.to_string(),
        "25*student(bandwidth=0.1 1e20, power=1.5) + linear + binomial(rate=0.5, power=1) + matern32"
    );
    assert_eq!(kernel.to_string().parse::<Kernel>().unwrap(), kernel);
    for (notation, phrase) in [
        ("rbf", "there are gaussian"),
        ("gaussian(sigma=1)", "it has bandwidth"),
        ("gaussian(0)", "not 0"),
        ("gaussian(1", "cannot read"),
        ("gaussian(1, 2)", "cannot read"),
        ("student(1, 2.5)", "at most 2"),
        ("polynomial(1.5)", "whole number"),
        ("-1*linear", "weight"),
    ] {
        assert_refused(notation.parse::<Kernel>(), ErrorKind::Argument, &[phrase]);
    }
    let context = context();
    let bags = Random::new(48).cloud(&[30], 2).bags(&context);
    let gram = |notation: &str| context.gram(&notation.parse().unwrap(), &bags, None, &Options::new());
    assert_refused(gram("cauchy"), ErrorKind::Argument, &["no bandwidth"]);
    assert_refused(gram("gaussian(1 2 3)"), ErrorKind::Argument, &["3 bandwidths", "2 features"]);
    assert_refused(gram("binomial"), ErrorKind::Data, &["below 1"]);
    assert_refused(gram("exponential(1e4)"), ErrorKind::Data, &["overflows"]);
}

#[test]
fn a_binomial_kernel_between_bags_is_refused_beyond_its_pole() {
    let context = context();
    let bags = Cloud::new(distkern::ndarray::array![[0.99], [1.5], [0.2]], &[1; 3]).bags(&context);
    let (inner, outer) = (Kernel::linear(), "binomial(rate=1)".parse().unwrap());
    let spectrum = context.diagnostics(&inner, &outer, &bags, &options!());
    assert_refused(spectrum, ErrorKind::Data, &["not finite"]);
    let loss = context.entropy_loss(&inner, &outer, &bags, false, &options!());
    assert_refused(loss, ErrorKind::Data, &["not finite"]);
}
