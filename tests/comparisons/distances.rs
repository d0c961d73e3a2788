//! Against naive sums, and under changes that must not matter.

use std::f64::consts::PI;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use distkern::ndarray::{Array1, Array2, ArrayView2, Axis, array, aview1, s};
use distkern::{Comparison, Context, Counts, ErrorKind, ItemSpace, Options, Persist};

use crate::common::{Cloud, Random, assert_refused, context, context_with_threads, gap, largest, names};
use crate::options;

const METHODS: [&str; 5] = ["sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density", "hausdorff"];

fn squared(context: &Context, cloud: &Cloud, method: &str, fit: &Options) -> (Comparison, Array2<f64>) {
    let bags = cloud.bags(context);
    let comparison = context.fit_comparison(&bags, method, fit).unwrap();
    let distances = context.compare(&comparison, &bags, None, &options!(squared = true)).unwrap();
    (comparison, distances)
}

fn chosen(comparison: &Comparison, name: &str, columns: usize) -> Array2<f64> {
    let values = comparison.describe().numbers(name).unwrap().to_vec();
    Array2::from_shape_vec((values.len() / columns, columns), values).unwrap()
}

fn by_pair(cloud: &Cloud, entry: impl Fn(ArrayView2<f64>, ArrayView2<f64>) -> f64) -> Array2<f64> {
    let bag = |bag| cloud.points.slice(s![cloud.rows(bag), ..]);
    Array2::from_shape_fn((cloud.len(), cloud.len()), |(i, j)| entry(bag(i), bag(j)))
}

#[track_caller]
fn assert_close(found: &Array2<f64>, expected: &Array2<f64>, tolerance: f64, what: &str) {
    let error = gap(found, expected) / largest(expected.view());
    assert!(error <= tolerance, "{what}: {error:e}");
}

/// The integral of |F⁻¹ − G⁻¹|^p, between all the levels at which either steps.
fn transport(x: Array1<f64>, y: Array1<f64>, order: i32) -> f64 {
    let [x, y] = [x, y].map(|values| {
        let mut values = values.to_vec();
        values.sort_by(f64::total_cmp);
        values
    });
    let (n, m) = (x.len(), y.len());
    let mut levels: Vec<usize> = (0..=n).map(|i| i * m).chain((0..m).map(|j| j * n)).collect();
    levels.sort_unstable();
    let cost =
        |ends: &[usize]| (ends[1] - ends[0]) as f64 * (x[ends[0] / m] - y[ends[0] / n]).abs().powi(order);
    levels.windows(2).map(cost).sum::<f64>() / (n * m) as f64
}

#[test]
fn sliced_wasserstein_equals_the_naive_integral_on_hard_inputs() {
    let (context, mut random) = (context(), Random::new(1));
    let ragged = random.cloud(&[1, 2, 3, 8, 9, 63, 64, 65, 257, 1025], 3);
    let clouds = [
        ("equal sizes", random.cloud(&[300; 7], 17)),
        ("several bands", random.cloud(&[[70; 23], [3; 23]].concat(), 2)),
        ("a line", random.cloud(&[5, 40_000], 1)),
        ("an offset", ragged.clone().map(|_, _, _, value| value + 1e6)),
        ("ties", ragged.clone().map(|_, _, _, value| value.round())),
        ("tiny", ragged.clone().map(|_, _, _, value| value * 1e-30)),
        ("an outlier", ragged.clone().map(|_, row, _, value| if row == 30 { 1e30 } else { value })),
        ("clusters", random.cloud(&[40; 3], 3).map(|_, row, _, value| value + 1e5 * (row % 2) as f64)),
        ("ragged", ragged),
    ];
    for (what, cloud) in &clouds {
        for (method, order) in [(METHODS[0], 1), (METHODS[1], 2)] {
            let (comparison, found) = squared(&context, cloud, method, &options!(directions = 19));
            let directions = chosen(&comparison, "direction_vectors", cloud.points.ncols());
            let expected = by_pair(cloud, |x, y| {
                directions
                    .map_axis(Axis(1), |along| transport(x.dot(&along), y.dot(&along), order))
                    .mean()
                    .unwrap()
            });
            assert_close(&found, &expected, 2e-6, what);
        }
    }
}

#[test]
fn hausdorff_equals_the_naive_search() {
    let directed = |x: ArrayView2<f64>, y: ArrayView2<f64>| {
        let nearest = x.map_axis(Axis(1), |point| {
            (&y - &point).pow2().sum_axis(Axis(1)).fold(f64::MAX, |a, &b| a.min(b))
        });
        nearest.fold(0.0, |a: f64, &b| a.max(b))
    };
    for dim in [1, 3, 33] {
        let cloud = Random::new(2).cloud(&[1, 31, 32, 33, 200], dim);
        let expected = by_pair(&cloud, |x, y| directed(x, y).max(directed(y, x)));
        assert_close(&squared(&context(), &cloud, "hausdorff", &options!()).1, &expected, 1e-14, "hausdorff");
    }
}

#[test]
fn density_is_the_l2_distance_between_the_estimates() {
    let (cloud, width) = (Random::new(3).cloud(&[4, 9, 30], 1), 0.4);
    let estimate = |x: ArrayView2<f64>, at: f64| {
        x.mapv(|x| (-0.5 * ((x - at) / width).powi(2)).exp()).mean().unwrap() / (width * (2.0 * PI).sqrt())
    };
    let integral = by_pair(&cloud, |x, y| {
        (-200..200)
            .map(|step| 0.05 * f64::from(step))
            .map(|at| 0.05 * (estimate(x, at) - estimate(y, at)).powi(2))
            .sum()
    });
    let found = squared(&context(), &cloud, "density", &options!(width = width)).1;
    assert_close(&(found / (4.0 * PI * width * width).sqrt()), &integral, 1e-5, "density");
}

#[test]
fn fisher_vectors_are_the_scaled_gradients_of_the_log_likelihood() {
    let cloud = Random::new(4)
        .cloud(&[400, 800, 600], 2)
        .map(|_, row, _, value| if row % 4 == 0 { 9.0 + 0.5 * value } else { value });
    let (comparison, found) = squared(&context(), &cloud, "fisher", &options!(components = 2));
    let (weights, means) =
        (chosen(&comparison, "component_weights", 1), chosen(&comparison, "component_means", 2));
    let deviations = chosen(&comparison, "component_deviations", 2);
    let fitted = distkern::ndarray::concatenate![Axis(1), weights, means, deviations];
    let in_order = fitted.select(Axis(0), if weights[(0, 0)] > 0.5 { &[0, 1] } else { &[1, 0] });
    assert!(
        gap(&in_order, &array![[0.75, 0.0, 0.0, 1.0, 1.0], [0.25, 9.0, 9.0, 0.5, 0.5]]) < 0.08,
        "{fitted}"
    );

    let log_likelihood = |x: ArrayView2<f64>, mixture: &Array2<f64>| {
        let normal =
            |x: f64, mean: f64, deviation: f64| (-0.5 * ((x - mean) / deviation).powi(2)).exp() / deviation;
        let density = |x: &[f64]| {
            mixture.map_axis(Axis(1), |c| c[0] * normal(x[0], c[1], c[3]) * normal(x[1], c[2], c[4])).sum()
        };
        x.map_axis(Axis(1), |x| (density(&x.to_vec()) / mixture.column(0).sum()).ln()).mean().unwrap()
    };
    let vector = |x: ArrayView2<f64>| {
        Array2::from_shape_fn(fitted.dim(), |(k, j)| {
            let moved = |by: f64| {
                log_likelihood(
                    x,
                    &Array2::from_shape_fn(fitted.dim(), |at| {
                        fitted[at] + if at == (k, j) { by } else { 0.0 }
                    }),
                )
            };
            let weight = weights[(k, 0)];
            let information = if j == 0 {
                1.0 / weight
            } else {
                j.div_ceil(2) as f64 * weight / deviations[(k, (j - 1) % 2)].powi(2)
            };
            (moved(1e-5) - moved(-1e-5)) / 2e-5 / information.sqrt()
        })
    };
    assert_close(&found, &by_pair(&cloud, |x, y| (vector(x) - vector(y)).pow2().sum()), 1e-6, "fisher");
}

#[test]
fn row_order_threads_batches_column_order_and_saving_change_nothing() {
    let context = context();
    let cloud = Random::new(5).cloud(&[50, 50, 50, 50, 50, 7, 700], 3);
    let reversed_rows: Vec<usize> = (0..cloud.len()).flat_map(|bag| cloud.rows(bag).rev()).collect();
    let reversed = Cloud { points: cloud.points.select(Axis(0), &reversed_rows), ..cloud.clone() };
    let bags = cloud.bags_with(&context, &options!(feature_names = names(&["x", "y", "z"])));
    let swapped = Cloud { points: cloud.points.select(Axis(1), &[2, 0, 0, 1]), ..cloud.clone() }
        .bags_with(&context, &options!(feature_names = names(&["z", "extra", "x", "y"])));
    for method in METHODS {
        let all = squared(&context, &cloud, method, &options!()).1;
        assert_eq!(all, all.t());
        for threads in [1, 3, 20] {
            let other = context_with_threads(threads);
            assert_eq!(all, squared(&other, &cloud, method, &options!()).1);
        }
        assert_close(&squared(&context, &reversed, method, &options!()).1, &all, 5e-6, method);

        let fitted = context.fit_comparison(&bags, method, &options!()).unwrap();
        let loaded = Comparison::from_bytes(&fitted.to_bytes().unwrap()).unwrap();
        assert_eq!(loaded.describe(), fitted.describe());
        let some = context.subset(&swapped, &[6, 1]).unwrap();
        let cross = context.compare(&loaded, &some, Some(&bags), &options!(squared = true)).unwrap();
        assert_close(&cross, &all.select(Axis(0), &[6, 1]), 5e-6, method);
    }
}

#[test]
fn weights_and_counts_equal_repeated_points() {
    let context = context();
    let (items, counts) =
        (Random::new(6).matrix(5, 2), array![[2.0, 0.0, 1.0, 3.0, 0.0], [0.0, 1.0, 1.0, 0.0, 2.0]]);
    let repeated = Cloud::new(items.select(Axis(0), &[0, 0, 2, 3, 3, 3, 1, 2, 4, 4]), &[6, 4]);
    let twice = Cloud::new(items.select(Axis(0), &[0, 1, 2, 3, 4, 0, 1, 2, 3, 4]), &[5, 5]);
    let weighted = Cloud { weights: Some(counts.iter().copied().collect()), ..twice }.bags(&context);
    let count_bags = |space| context.count_bags(Counts::Dense((&counts).into()), space, &options!()).unwrap();
    let (counted, bare) =
        (count_bags(ItemSpace::Coordinates((&items).into())), count_bags(ItemSpace::Identity));
    for method in METHODS {
        let (comparison, expected) = squared(&context, &repeated, method, &options!());
        for (a, b) in [(&weighted, &weighted), (&counted, &counted), (&repeated.bags(&context), &weighted)] {
            assert_close(
                &context.compare(&comparison, a, Some(b), &options!(squared = true)).unwrap(),
                &expected,
                5e-6,
                method,
            );
        }
        context.fit_comparison(&counted, method, &options!()).unwrap();
        assert_refused(
            context.fit_comparison(&bare, method, &options!()),
            ErrorKind::Argument,
            &[method, "no item coordinates"],
        );
        assert_refused(
            context.compare(&comparison, &bare, None, &options!()),
            ErrorKind::Argument,
            &["no item coordinates"],
        );
    }
    let linear = distkern::Kernel::linear();
    let report = context.diagnostics(&linear, &linear, &bare, &options!()).unwrap();
    assert!(
        (&aview1(report.numbers("bag_variances").unwrap()) - &array![22.0 / 36.0, 10.0 / 16.0]).abs().sum()
            < 1e-12
    );
}

#[test]
fn a_mixture_survives_ties_constants_and_outliers() {
    let (context, cloud) = (context(), Random::new(7).cloud(&[100; 3], 3));
    let identical = cloud.clone().map(|_, _, _, _| 2.0);
    let (comparison, distances) = squared(&context, &identical, "fisher", &options!());
    assert_eq!((comparison.describe().numbers("components").unwrap(), distances.sum()), (&[1.0][..], 0.0));
    let hard = cloud.map(|bag, row, column, value| match (row, column) {
        (_, 0) => 5.0,
        (1, 1) => 1e30,
        _ if row % 5 > 0 => 0.0,
        _ => value + 3.0 * (bag / 2) as f64,
    });
    let distances = squared(&context, &hard, "fisher", &options!()).1;
    assert!(distances[(0, 1)] < distances[(1, 2)], "{distances}");
}

#[test]
fn mistakes_are_named() {
    let (context, mut random) = (context(), Random::new(8));
    let bags = random.cloud(&[3, 4], 2).bags(&context);
    assert_refused(
        context.fit_comparison(&bags, "sliced", &options!()),
        ErrorKind::Argument,
        &["\"sliced\"", "hausdorff"],
    );
    assert_refused(
        context.fit_comparison(&bags, "fisher", &options!(width = 1)),
        ErrorKind::Option,
        &["fisher", "width"],
    );
    let (wider, huge) = (random.cloud(&[3], 5), random.cloud(&[3, 3], 2).map(|_, _, _, value| value * 1e200));
    for method in ["sliced_wasserstein2", "fisher", "hausdorff"] {
        let comparison = context.fit_comparison(&bags, method, &options!()).unwrap();
        let compare = |cloud: &Cloud| context.compare(&comparison, &cloud.bags(&context), None, &options!());
        assert_refused(compare(&wider), ErrorKind::Data, &["5 features, not the 2"]);
        assert_refused(compare(&huge), ErrorKind::Data, &["overflows"]);
    }
}

#[test]
fn a_long_comparison_can_be_cancelled() {
    // Uncancelled, each would take minutes: the directions are many, and every point must search a whole bag.
    let context = context();
    let line = Array2::from_shape_fn((1_000_000, 2), |(row, column)| {
        if row < 500_000 { [row as f64, 0.0][column] } else { [0.0, 1.0][column] }
    });
    let bags = Cloud::new(line, &[500_000; 2]).bags(&context);
    for (method, fit) in [("hausdorff", options!()), ("sliced_wasserstein1", options!(directions = 100_000))]
    {
        let comparison = context.fit_comparison(&bags, method, &fit).unwrap();
        let started = AtomicBool::new(false);
        let stop = move |_| {
            if started.swap(true, Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        assert_refused(
            context.compare(&comparison, &bags, None, &options!().on_progress(stop)),
            ErrorKind::Cancelled,
            &[],
        );
    }
}
