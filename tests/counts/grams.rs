//! G = W K Wᵀ, against dense f64 products.

use distkern::ndarray::{Array2, Axis, array, concatenate, s};
use distkern::{ErrorKind, ItemSpace, Kernel};

use crate::common::{Cloud, Random, assert_refused, backends, context, context_with_threads, gap, largest};
use crate::options;
use crate::support::{between_rows, counts, dense, gram, named, weights};

#[test]
fn coordinates_meet_the_contract_under_every_route() {
    let mut random = Random::new(4);
    let (counts, mut places) = (counts(&mut random, 70, 131, 0.3), random.matrix(131, 3) * 0.7);
    let (weights, norms) = (weights(&counts), places.map_axis(Axis(1), |row| row.dot(&row).sqrt()));
    let energy =
        between_rows(&places, |squared, _| -squared.sqrt()) + &norms + norms.view().insert_axis(Axis(1));
    let stretched = &places / &array![1.0, 2.0, 4.0];
    let mut cases = vec![
        ("energy", places.clone(), energy),
        ("gaussian(1 2 4)", places.clone(), between_rows(&stretched, |squared, _| (-0.5 * squared).exp())),
        (
            "polynomial(2, 1) + 3*linear",
            places.clone(),
            between_rows(&places, |_, t| (t + 1.0).powi(2) + 3.0 * t),
        ),
    ];
    // Far items need safer arithmetic, which reorders them.
    places.slice_mut(s![..;3, 0]).mapv_inplace(|value| value + 1e5);
    places.slice_mut(s![1..;7, 1]).mapv_inplace(|value| value + 9.0);
    let sum = between_rows(&places, |squared, _| (-0.5 * squared).exp() + 2.0 / (1.0 + squared));
    cases.push(("gaussian(1) + 2*cauchy(1)", places, sum));

    for (backend, context) in backends() {
        for (text, places, matrix) in &cases {
            let (kernel, expected) = (text.parse().unwrap(), weights.dot(matrix).dot(&weights.t()));
            let scale = largest(weights.dot(&matrix.mapv(f64::abs)).dot(&weights.t()).view());
            let all = dense(&context, &counts, ItemSpace::Coordinates(places.into()));
            let some = context.subset(&all, &[69, 3, 5]).unwrap();
            for (precision, allowed) in [("auto", 2e-6 * scale), ("double", 1e-12 * scale)] {
                let options = options!(precision = precision);
                let within = context.gram(&kernel, &all, None, &options).unwrap().value;
                assert!(gap(&within, &expected) <= allowed, "{backend}, {text}, {precision}");
                assert_eq!(within, within.t());
                let across = context.gram(&kernel, &some, Some(&all), &options).unwrap().value;
                assert!(gap(&across, &expected.select(Axis(0), &[69, 3, 5])) <= allowed, "{backend}, {text}");
                let own = context.self_terms(&kernel, &all, &options).unwrap().value;
                assert!(own.iter().zip(expected.diag()).all(|(own, exact)| (own - exact).abs() <= allowed));
            }
        }
    }
}

#[test]
fn many_items_give_the_same_bits_on_any_number_of_threads() {
    let mut random = Random::new(5);
    let (counts, places) = (counts(&mut random, 66, 2200, 0.15), random.matrix(2200, 2));
    let on = |threads: i32| {
        let context = context_with_threads(threads);
        let bags = dense(&context, &counts, ItemSpace::Coordinates((&places).into()));
        gram(&context, &Kernel::gaussian(0.5).unwrap(), &bags, None)
    };
    let (weights, matrix) = (weights(&counts), between_rows(&places, |squared, _| (-2.0 * squared).exp()));
    let expected = weights.dot(&matrix).dot(&weights.t());
    assert!(gap(&on(1), &expected) < 2e-6 * largest(expected.view()));
    assert_eq!(on(1), on(3));

    let context = context();
    let bags = dense(&context, &counts, ItemSpace::Coordinates((&places).into()));
    let across = gram(&context, &Kernel::gaussian(0.5).unwrap(), &bags, Some(&bags));
    assert!(gap(&across, &expected) < 2e-6 * largest(expected.view()));
}

#[test]
fn overlaps_meet_the_contract_for_common_and_rare_items() {
    let mut random = Random::new(8);
    let mixed =
        concatenate![Axis(1), counts(&mut random, 181, 2100, 0.6), counts(&mut random, 181, 900, 0.03)];
    // Equal terms round alike, which is the worst case of a long sum.
    let (equal, rare) = (Array2::ones((150, 3001)), counts(&mut random, 37, 500, 0.01));
    for counts in [mixed, equal, rare] {
        let expected = weights(&counts).dot(&weights(&counts).t());
        let on = |threads: i32, precision: &str, across: bool| {
            let context = context_with_threads(threads);
            let [a, b] = [(); 2].map(|()| dense(&context, &counts, ItemSpace::Identity));
            let options = options!(precision = precision);
            context.gram(&Kernel::linear(), &a, across.then_some(&b), &options).unwrap().value
        };
        for (precision, allowed) in [("auto", 2e-6), ("double", 1e-12)] {
            for across in [false, true] {
                let found = on(1, precision, across);
                assert!(
                    gap(&found, &expected) <= allowed * largest(expected.view()),
                    "{precision}, {across}"
                );
                assert!(found == on(3, precision, across) && (across || found == found.t()));
            }
        }
    }
}

#[test]
fn a_count_is_that_many_draws() {
    let (context, mut random) = (context(), Random::new(6));
    let (counts, places) = (counts(&mut random, 9, 8, 0.4), random.matrix(8, 2));
    let repeated: Vec<usize> = counts
        .indexed_iter()
        .flat_map(|((_, item), &count)| std::iter::repeat_n(item, count as usize))
        .collect();
    let sizes: Vec<usize> = counts.sum_axis(Axis(1)).iter().map(|&total| total as usize).collect();
    let points = Cloud::new(places.select(Axis(0), &repeated), &sizes).bags(&context);
    let distances = |kernel: &Kernel, bags, debiased: bool| {
        context.distances(kernel, bags, None, &options!(debiased = debiased, squared = 1)).unwrap().value
    };
    let (kernel, matrix) =
        (Kernel::gaussian(1.0).unwrap(), between_rows(&places, |squared, _| (-0.5 * squared).exp()));
    let expected = distances(&kernel, &points, true);
    let placed = dense(&context, &counts, ItemSpace::Coordinates((&places).into()));
    let tabled = dense(&context, &counts, ItemSpace::Kernel((&matrix).into()));
    assert!(gap(&distances(&kernel, &placed, true), &expected) < 1e-5);
    assert!(gap(&distances(&Kernel::linear(), &tabled, true), &expected) < 1e-5);
    assert!(
        gap(&gram(&context, &kernel, &placed, Some(&points)), &gram(&context, &kernel, &points, None)) < 4e-6
    );

    let shares = dense(&context, &(&counts / 7.3), ItemSpace::Coordinates((&places).into()));
    assert!(gap(&distances(&kernel, &shares, true), &distances(&kernel, &placed, false)) < 1e-5);
}

#[test]
fn items_without_coordinates_are_matched_by_name() {
    let (context, mut random) = (context(), Random::new(7));
    let (mut early, mut late) = (counts(&mut random, 70, 90, 0.3), counts(&mut random, 5, 90, 0.3));
    early.slice_mut(s![.., 80..]).fill(0.0);
    late.slice_mut(s![.., ..10]).fill(0.0);
    let (first, last, all): (Vec<usize>, Vec<usize>, Vec<usize>) =
        ((0..80).collect(), (10..90).rev().collect(), (0..90).rev().collect());
    let linear = Kernel::linear();

    let (a, b) = (
        named(&context, &late, &last, ItemSpace::Identity),
        named(&context, &early, &first, ItemSpace::Identity),
    );
    assert!(gap(&gram(&context, &linear, &a, Some(&b)), &weights(&late).dot(&weights(&early).t())) < 1e-14);
    let within = gram(&context, &linear, &b, None);
    assert_eq!(within, within.t());
    let gaussian = context.gram(&Kernel::gaussian(1.0).unwrap(), &a, None, &options!());
    assert_refused(gaussian, ErrorKind::Argument, &["only the linear kernel"]);
    let backward = context.gram_backward(&linear, &a, None, Array2::ones((5, 5)).view(), &options!());
    assert_refused(backward, ErrorKind::Argument, &["gradient", "no item coordinates"]);

    let matrix = between_rows(&random.matrix(90, 4), |squared, _| (-0.2 * squared).exp());
    let with_kernel = |counts, items: &[usize], scale: f64| {
        let part = matrix.select(Axis(0), items).select(Axis(1), items) * scale;
        named(&context, counts, items, ItemSpace::Kernel((&part).into()))
    };
    let (trained, complete) = (with_kernel(&early, &first, 1.0), with_kernel(&late, &all, 1.0));
    let expected = weights(&late).dot(&matrix).dot(&weights(&early).t());
    assert!(gap(&gram(&context, &linear, &complete, Some(&trained)), &expected) < 1e-13);
    assert!(gap(&gram(&context, &linear, &trained, Some(&complete)), &expected.t().to_owned()) < 1e-13);
    let against_trained = |bags| context.gram(&linear, &bags, Some(&trained), &options!());
    assert_refused(against_trained(with_kernel(&late, &last, 1.0)), ErrorKind::Data, &["neither", "wörd"]);
    assert_refused(against_trained(with_kernel(&late, &all, 2.0)), ErrorKind::Data, &["different kernels"]);
    assert_refused(against_trained(a), ErrorKind::Argument, &["give it to both"]);
}

#[test]
fn item_kernels_must_agree_between_the_two_sides_items_too() {
    let context = context();
    let bag = |counts: [f64; 2], between: f64| {
        let kernel = array![[1.0, between], [between, 1.0]];
        dense(&context, &array![[counts[0], counts[1]]], ItemSpace::Kernel((&kernel).into()))
    };
    let (a, b) = (bag([1.0, 0.0], 0.1), bag([0.0, 1.0], 0.9));
    let found = context.gram(&Kernel::linear(), &a, Some(&b), &options!());
    assert_refused(found, ErrorKind::Data, &["different kernels", "0 and 1"]);
}
