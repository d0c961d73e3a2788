//! Models on kernels of the caller's choosing: inner, outer, operator-valued and precomputed.

use distkern::ndarray::{Array2, s};
use distkern::{Bags, ErrorKind, Kernel, Labels, Options};

use crate::cohort::{Lab, Warnings, graded, rmse};
use crate::common::{Cloud, assert_refused, gap, names};
use crate::options;

fn rows_of(lab: &Lab, matrix: &Array2<f64>) -> Bags {
    lab.bags(&Cloud::new(matrix.clone(), &vec![1; matrix.nrows()]))
}

#[test]
fn any_inner_and_outer_kernel_regresses() {
    let lab = Lab::new();
    let ((train, spreads), (test, truth)) = (graded(1, 30, 100), graded(2, 20, 100));
    let (train, test) = (lab.bags(&train), lab.bags(&test));
    for (inner, outer) in [
        ("laplacian", "cauchy"),
        ("energy", "matern32"),
        ("polynomial", "linear"),
        ("matern52(2) + linear", "polynomial"),
        ("cauchy", "student + linear"),
    ] {
        let model = lab.fit(&train, &Labels::numbers(&spreads), options!(kernel = inner, outer = outer));
        assert!(rmse(&lab.predict(&model, &test, "response"), &truth) < 0.3, "{inner} and {outer}");
    }
}

#[test]
fn every_comparison_feeds_a_learner() {
    let lab = Lab::new();
    let ((train, spreads), (test, truth)) = (graded(1, 30, 100), graded(2, 20, 100));
    let (train, test, labels) = (lab.bags(&train), lab.bags(&test), Labels::numbers(&spreads));
    for (method, learner, most) in [
        ("sliced_wasserstein1", "ridge", 0.25),
        ("sliced_wasserstein2", "ridge", 0.25),
        ("fisher", "ridge", 0.3),
        ("density", "smoother", 0.4),
        ("hausdorff", "smoother", 0.45),
    ] {
        let model = lab.fit(&train, &labels, options!(method = method));
        assert_eq!(model.describe().texts("learner").unwrap(), [learner]);
        assert!(rmse(&lab.predict(&model, &test, "response"), &truth) < most, "{method}");
    }
    assert_refused(
        lab.try_fit(&train, &labels, options!(method = "hausdorff", learner = "ridge")),
        ErrorKind::Option,
        &["smoother"],
    );
    assert_refused(
        lab.try_fit(&train, &labels, options!(directions = 5)),
        ErrorKind::Option,
        &["\"directions\""],
    );
}

#[test]
fn a_precomputed_kernel_gives_the_same_model() {
    let lab = Lab::new();
    let ((train, spreads), test) = (graded(3, 12, 30), graded(4, 5, 30).0);
    let (train, test, labels, kernel) =
        (lab.bags(&train), lab.bags(&test), Labels::numbers(&spreads), Kernel::gaussian(1.5).unwrap());
    let gram = |a, b| lab.0.gram(&kernel, a, b, &Options::new()).unwrap().value;
    let (square, cross) = (gram(&train, None), gram(&test, Some(&train)));
    let direct = lab.fit(&train, &labels, options!(kernel = "gaussian(1.5)", outer = "linear"));
    let fit =
        |matrix: &Array2<f64>| lab.try_fit(&rows_of(&lab, matrix), &labels, options!(method = "precomputed"));
    let model = fit(&square).unwrap();
    assert!(
        gap(
            &lab.predict(&model, &rows_of(&lab, &cross), "response"),
            &lab.predict(&direct, &test, "response")
        ) < 1e-9
    );

    let transposed = lab.0.predict(&model, &rows_of(&lab, &cross.t().to_owned()), &Options::new());
    assert_refused(transposed, ErrorKind::Argument, &["12 x 5", "transposed"]);
    assert_refused(fit(&square.slice(s![.., ..11]).to_owned()), ErrorKind::Argument, &["12 x 11"]);
    assert_refused(
        fit(&(&square + &Array2::from_shape_fn((12, 12), |(i, _)| i as f64))),
        ErrorKind::Data,
        &["not symmetric"],
    );
    assert_refused(
        fit(&lab.0.distances(&kernel, &train, None, &Options::new()).unwrap().value),
        ErrorKind::Data,
        &["distances"],
    );
}

#[test]
fn an_indefinite_kernel_and_a_zero_penalty_are_repaired_and_reported() {
    let lab = Lab::new();
    let warnings = Warnings::default();
    let place = |i: usize| (i / 2) as f64;
    let labels = Labels::numbers(&(0..10).map(|i| place(i) + 0.1 * (i % 2) as f64).collect::<Vec<f64>>());
    let twins = Array2::from_shape_fn((10, 10), |(i, j)| (-(place(i) - place(j)).powi(2)).exp());
    let model = lab.fit(
        &rows_of(&lab, &twins),
        &labels,
        warnings.listen(options!(method = "precomputed", penalty = 0)),
    );
    assert!((lab.predict(&model, &rows_of(&lab, &twins), "response")[(4, 0)] - 2.05).abs() < 1e-4);
    assert!(warnings.take().contains("penalty was raised"));

    let indefinite = &twins - &(Array2::<f64>::eye(10) * 0.05);
    let model = lab.fit(
        &rows_of(&lab, &indefinite),
        &labels,
        warnings.listen(options!(method = "precomputed", penalty = 1e-6)),
    );
    assert!(
        model.describe().numbers("repaired").unwrap()[0] > 0.01 && warnings.take().contains("indefinite")
    );
    assert!((lab.predict(&model, &rows_of(&lab, &indefinite), "response")[(4, 0)] - 2.05).abs() < 1e-3);
}

#[test]
fn operator_kernels_reduce_to_separate_regressions() {
    let lab = Lab::new();
    let ((train, spreads), test) = (graded(5, 20, 40), graded(6, 6, 40).0);
    let (train, test) = (lab.bags(&train), lab.bags(&test));
    let outputs = Array2::from_shape_fn((20, 2), |(bag, output)| {
        if output == 0 { spreads[bag] } else { 50.0 * (3.0 * spreads[bag]).sin() }
    });
    // All outputs share the choice of kernels between points, so there must be none.
    let predict = |outputs: &Array2<f64>, options: Options| {
        let options = options.with("select", false).unwrap();
        lab.predict(&lab.fit(&train, &Labels::matrix(outputs.view()), options), &test, "response")
    };
    let column = |matrix: &Array2<f64>, output: usize| matrix.slice(s![.., output..=output]).to_owned();
    let diagonal = predict(&outputs, options!(operator = "diagonal"));
    (0..2).for_each(|output| {
        assert!(gap(&column(&diagonal, output), &predict(&column(&outputs, output), Options::new())) < 1e-9)
    });

    // With orthonormal rows, each row's mixture of the outputs is a regression of its own.
    let (rotation, outers) =
        (distkern::ndarray::array![[0.6, 0.8], [-0.8, 0.6]], ["gaussian(0.7)", "linear"]);
    let options = options!(
        operator = "combined",
        operator_matrix = rotation.iter().copied().collect::<Vec<f64>>(),
        outer = names(&outers),
        penalty = 0.01
    );
    let (combined, mixed) = (predict(&outputs, options).dot(&rotation.t()), outputs.dot(&rotation.t()));
    (0..2).for_each(|row| {
        assert!(
            gap(
                &column(&combined, row),
                &predict(&column(&mixed, row), options!(outer = outers[row], penalty = 0.01))
            ) < 1e-8
        )
    });
}
