//! The learners against scikit-learn 1.9.1, and their shortcuts against refitting.

use ndarray::{Array1, Array2, s};

use super::{Examples, Expansion, Kernels, Learner, Ridge, folds, svm};
use crate::Options;
use crate::runtime::{Job, Workers, memory};

/// The kernel among 60 training examples, the kernel of 6 new ones against them, and the training targets.
fn problem() -> (Array2<f64>, Array2<f64>, Array2<f64>) {
    let point = |i: usize| ((1.7 * i as f64).sin(), (2.3 * i as f64).cos());
    let kernel =
        |i, j| (-2.0 * ((point(i).0 - point(j).0).powi(2) + (point(i).1 - point(j).1).powi(2))).exp();
    let targets =
        Array2::from_shape_fn((60, 1), |(i, _)| point(i).0 * point(i).1 + 0.3 * (5.1 * i as f64).sin());
    (
        Array2::from_shape_fn((60, 60), |(i, j)| kernel(i, j)),
        Array2::from_shape_fn((6, 60), |(i, j)| kernel(60 + i, j)),
        targets,
    )
}

fn scores(fit: &Expansion, rows: &Array2<f64>) -> Array1<f64> {
    (rows.dot(&fit.coefficients) + &fit.intercepts).column(0).to_owned()
}

#[track_caller]
fn assert_close(found: Array1<f64>, expected: &[f64], tolerance: f64) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
        "{found}"
    );
}

fn with_job<T>(work: impl FnOnce(&Job) -> T) -> T {
    work(&Job::new(&Workers::new(2), &Options::new(), 0, "test"))
}

/// Ridge's fit at one penalty within the span of `references`, and its scores when each of `groups` is left out.
fn ridge(
    kernel: &Array2<f64>,
    references: Vec<usize>,
    targets: &Array2<f64>,
    weights: &[f64],
    groups: &[Vec<usize>],
    penalty: f64,
) -> (Expansion, Array2<f64>) {
    let all = memory::block(kernel, &(0..kernel.nrows()).collect::<Vec<_>>(), &references).unwrap();
    let kernels = Kernels { all, cross_fitted: None, references };
    let examples = Examples {
        spells: None,
        confounders: None,
        targets,
        weights: weights.to_vec(),
        groups,
        folds: Vec::new(),
        losses: Box::new(|_| Array1::ones(1)),
        leniency: 0.0,
    };
    with_job(|job| {
        let tuned = Ridge.tune(job, &kernels, &examples, Some(&[penalty])).unwrap();
        ((tuned.fit)(job).unwrap(), tuned.held_out)
    })
}

fn exact_ridge(kernel: &Array2<f64>, weights: &[f64], targets: &Array2<f64>, penalty: f64) -> Expansion {
    let singles: Vec<Vec<usize>> = (0..weights.len()).map(|example| vec![example]).collect();
    ridge(kernel, singles.concat(), targets, weights, &singles, penalty).0
}

#[test]
fn svm_decision_values_match_libsvm() {
    let (kernel, new, targets) = problem();
    let signs = targets.mapv(|target| (target - 0.05).signum());
    // SVC(C=cost, kernel="precomputed", tol=1e-9).decision_function; libsvm caches the kernel in f32.
    for (cost, expected) in [
        (0.3, [0.907608, -0.960841, 0.543644, 0.410464, -1.023203, -1.234709]),
        (30.0, [0.868115, -0.71571, 2.399677, 0.67905, -3.872186, -4.117598]),
    ] {
        let (fit, converged) = with_job(|job| svm::fit(job, &kernel, &signs, &[1.0; 60], cost)).unwrap();
        assert!(converged);
        assert_close(scores(&fit, &new), &expected, 1e-4);
    }
}

#[test]
fn ridge_matches_scikit_learn() {
    let (kernel, new, targets) = problem();
    // KernelRidge(alpha=60 * 0.01) after KernelCenterer, on centred targets.
    let expected = [0.6113115257, 0.0251440267, 0.4222685962, 0.462208507, -0.83250734, -0.4284864984];
    assert_close(scores(&exact_ridge(&kernel, &[1.0; 60], &targets, 0.01), &new), &expected, 1e-9);
}

#[test]
fn a_weight_of_three_is_three_copies() {
    let (kernel, new, targets) = problem();
    let copies: Vec<usize> = (0..60).chain(0..30).chain(0..30).collect();
    let weights: Vec<f64> = (0..60).map(|example| if example < 30 { 1.5 } else { 0.5 }).collect();
    let big = memory::block(&kernel, &copies, &copies).unwrap();
    let big_new = memory::block(&new, &[0, 1, 2, 3, 4, 5], &copies).unwrap();
    let big_targets = memory::rows_of(&targets, &copies).unwrap();
    let ridge = |kernel, weights: &[f64], targets| exact_ridge(kernel, weights, targets, 0.01);
    assert_close(
        scores(&ridge(&kernel, &weights, &targets), &new),
        &scores(&ridge(&big, &[1.0; 120], &big_targets), &big_new).to_vec(),
        1e-9,
    );
    let svm = |kernel, weights: &[f64], targets: &Array2<f64>, cost| {
        with_job(|job| svm::fit(job, kernel, &targets.signum(), weights, cost)).unwrap().0
    };
    assert_close(
        scores(&svm(&kernel, &weights, &targets, 2.0), &new),
        &scores(&svm(&big, &[1.0; 120], &big_targets, 1.0), &big_new).to_vec(),
        1e-4,
    );
}

#[test]
fn held_out_predictions_equal_refits() {
    let (kernel, _, targets) = problem();
    let weights: Vec<f64> = (0..60).map(|example| [0.5, 1.5][example % 2]).collect();
    let groups = vec![vec![0], vec![1], (2..20).collect(), (20..60).collect::<Vec<usize>>()];
    let shortcut = ridge(&kernel, (0..60).collect(), &targets, &weights, &groups, 0.01).1;
    let by_landmarks = ridge(&kernel, (1..60).collect(), &targets, &weights, &groups, 0.01).1;
    for group in &groups {
        let kept = folds::complement(group, 60);
        let total: f64 = kept.iter().map(|&example| weights[example]).sum();
        let scaled: Vec<f64> =
            kept.iter().map(|&example| weights[example] * kept.len() as f64 / total).collect();
        let among = memory::block(&kernel, &kept, &kept).unwrap();
        let fit = exact_ridge(&among, &scaled, &memory::rows_of(&targets, &kept).unwrap(), 0.6 / total);
        let expected = scores(&fit, &memory::block(&kernel, group, &kept).unwrap()).to_vec();
        let of_group = |all: &Array2<f64>| all.slice(s![group[0]..group[0] + group.len(), 0]).to_owned();
        assert_close(of_group(&shortcut), &expected, 1e-9);
        assert_close(of_group(&by_landmarks), &expected, 1e-3);
    }
}

#[test]
fn ridge_leaves_out_the_negative_part_of_a_kernel_and_takes_any_rank() {
    let (kernel, _, targets) = problem();
    let wave =
        |rate: f64| Array1::from_shape_fn(60, |i| (rate * std::f64::consts::TAU * i as f64 / 60.0).cos());
    let square = |wave: Array1<f64>| Array2::from_shape_fn((60, 60), |(i, j)| wave[i] * wave[j]);
    let (low_rank, negative) = (square(wave(1.0)) + 3.0 * square(wave(2.0)), square(wave(3.0)));
    let singles: Vec<Vec<usize>> = (0..60).map(|example| vec![example]).collect();
    for penalty in [0.0, 1e-5, 0.1] {
        let fit =
            |kernel: &Array2<f64>| ridge(kernel, singles.concat(), &targets, &[1.0; 60], &singles, penalty);
        let (definite, indefinite) = (fit(&low_rank), fit(&(&low_rank - &negative)));
        assert_close(definite.1.column(0).to_owned(), &indefinite.1.column(0).to_vec(), 1e-7);
        // Rounding takes new rows out of the span, which would show any huge coefficients that cancel within it.
        let rounded = &low_rank + &kernel * 1e-7;
        assert_close(scores(&definite.0, &rounded), &scores(&indefinite.0, &rounded).to_vec(), 1e-5);
    }
}

#[test]
fn a_group_larger_than_the_landmarks_is_left_out_as_by_a_refit() {
    let (kernel, _, targets) = problem();
    let groups = vec![(0..30).collect::<Vec<usize>>(), (30..60).collect()];
    let (references, kept) = ((0..8).collect::<Vec<usize>>(), &groups[0]);
    let held_out = ridge(&kernel, references.clone(), &targets, &[1.0; 60], &groups, 0.01).1;
    let singles: Vec<Vec<usize>> = kept.iter().map(|&example| vec![example]).collect();
    let (among, known) =
        (memory::block(&kernel, kept, kept).unwrap(), memory::rows_of(&targets, kept).unwrap());
    let refit = ridge(&among, references.clone(), &known, &[1.0; 30], &singles, 0.02).0;
    let expected = scores(&refit, &memory::block(&kernel, &groups[1], &references).unwrap());
    assert_close(held_out.slice(s![30.., 0]).to_owned(), &expected.to_vec(), 1e-9);
}
