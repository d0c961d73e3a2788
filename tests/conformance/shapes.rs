//! Sizes on and beside every edge of the tiling, weights, element types and strides.

use distkern::half::{bf16, f16};
use distkern::ndarray::{Array2, ShapeBuilder, s};
use distkern::{Grouping, Kernel, Options, Points};

use crate::common::{Cloud, Random, backends, context, gap, largest};
use crate::contract::check;
use crate::reference;

fn usual_bandwidth(dim: usize) -> f64 {
    (0.5 * dim as f64).sqrt()
}

#[test]
fn one_bag_of_one_point_in_one_dimension() {
    let mut random = Random::new(1);
    check(1.0, &random.cloud(&[1], 1), None);
    check(1.0, &random.cloud(&[1], 1), Some(&random.cloud(&[1], 1)));
}

#[test]
fn every_kind_of_dimension() {
    let mut random = Random::new(2);
    for dim in [1, 2, 3, 4, 5, 6, 7, 17, 31, 32, 33, 65, 257, 700] {
        let a = random.cloud(&[1, 9, 40, 23], dim);
        check(usual_bandwidth(dim), &a, None);
        check(usual_bandwidth(dim), &a, Some(&random.cloud(&[5, 14], dim)));
    }
    check(usual_bandwidth(2049), &random.cloud(&[2, 3], 2049), None);
}

#[test]
fn sizes_beside_the_tile_edges() {
    let mut random = Random::new(3);
    for size in [2, 3, 4, 5, 15, 16, 17, 63, 64, 65, 127, 128, 129] {
        check(1.0, &random.cloud(&[size], 3), None);
        check(1.0, &random.cloud(&[size, 1, size], 3), Some(&random.cloud(&[size, 2], 3)));
    }
}

#[test]
fn bags_of_very_different_sizes_together_and_singly() {
    let together = Random::new(4).cloud(&[1, 7, 1000], 2);
    check(1.0, &together, None);
    let (context, kernel, defaults) = (context(), Kernel::gaussian(1.0).unwrap(), Options::new());
    let (bags, exact) = (together.bags(&context), reference::gram(1.0, &together, &together));
    for (i, j) in [(0, 1), (0, 2), (2, 1), (1, 1)] {
        let [a, b] = [i, j].map(|bag| context.subset(&bags, &[bag]).unwrap());
        let single = context.gram(&kernel, &a, Some(&b), &defaults).unwrap().value[(0, 0)];
        assert!((single - exact[(i, j)]).abs() < 2e-6 * exact[(i, i)].max(exact[(j, j)]));
    }
}

#[test]
fn many_tiny_bags() {
    let mut random = Random::new(5);
    let ragged: Vec<usize> = (0..150).map(|_| random.whole(1..4)).collect();
    check(1.0, &random.cloud(&[1; 300], 2), None);
    check(0.2, &random.cloud(&ragged, 2), Some(&random.cloud(&[1; 140], 2)));
}

#[test]
fn weights_that_are_uneven_tiny_or_zero() {
    let mut random = Random::new(6);
    let mut cloud = random.cloud(&[3, 70, 130], 4);
    let weight = |row: usize| [1.0, 0.0, 1e-30, 1e6][row % 4] * (0.5 + random.uniform());
    cloud.weights = Some((0..203).map(weight).collect());
    check(1.0, &cloud, None);
}

#[test]
fn zero_weights_and_repeats_change_nothing() {
    let (context, kernel) = (context(), Kernel::gaussian(1.0).unwrap());
    let points = Random::new(7).matrix(5, 3);
    let gram = |rows: &[usize], sizes: &[usize], weights: Option<Vec<f64>>| {
        let cloud = Cloud { weights, ..Cloud::new(points.select(distkern::ndarray::Axis(0), rows), sizes) };
        context.gram(&kernel, &cloud.bags(&context), None, &Options::new()).unwrap().value
    };
    let repeated = gram(&[0, 0, 1, 2, 3], &[3, 2], None);
    assert!(gap(&repeated, &gram(&[0, 1, 2, 3], &[2, 2], Some(vec![2.0, 1.0, 5.0, 5.0]))) < 2e-6);
    assert!(
        gap(&repeated, &gram(&[0, 4, 1, 2, 3, 4], &[3, 3], Some(vec![2.0, 0.0, 1.0, 1.0, 1.0, 0.0]))) < 2e-6
    );
}

#[test]
fn every_element_type_and_layout_gives_the_same_bits() {
    // Multiples of 1/16 below 8 are exact in all four types.
    let cloud = Random::new(8).cloud(&[30, 50], 5).map(|_, _, _, value| (16.0 * value).round() / 16.0);
    let (context, kernel, defaults) = (context(), Kernel::gaussian(1.5).unwrap(), Options::new());
    let gram = |points: Points| {
        let bags = context.bags(points, Grouping::Offsets(&cloud.offsets), None, &defaults).unwrap();
        context.gram(&kernel, &bags, None, &defaults).unwrap().value
    };
    let expected = gram((&cloud.points).into());
    assert_eq!(gram((&cloud.points.mapv(|value| value as f32)).into()), expected);
    assert_eq!(gram((&cloud.points.mapv(f16::from_f64)).into()), expected);
    assert_eq!(gram((&cloud.points.mapv(bf16::from_f64)).into()), expected);

    let mut padded = Array2::from_elem((160, 15).f(), f64::NAN);
    padded.slice_mut(s![..;-2, ..;3]).assign(&cloud.points);
    assert_eq!(gram(padded.slice(s![..;-2, ..;3]).into()), expected);
}

#[test]
fn several_kernels_share_a_pass() {
    let mut random = Random::new(9);
    let (a, b) = (random.cloud(&[1, 40, 90], 6), random.cloud(&[70, 2], 6));
    let kernels = [3.0, 0.05, 0.7, 200.0].map(|bandwidth| Kernel::gaussian(bandwidth).unwrap());
    for (name, context) in backends() {
        for other in [None, Some(&b)] {
            let bags = other.map(|other| other.bags(&context));
            let grams =
                context.grams(&kernels, &a.bags(&context), bags.as_ref(), &Options::new()).unwrap().value;
            for (kernel, gram) in kernels.iter().zip(&grams) {
                let scale = largest(reference::gram(kernel.bandwidth().unwrap(), &a, &a).view());
                let exact = reference::gram(kernel.bandwidth().unwrap(), &a, other.unwrap_or(&a));
                assert!(gap(gram, &exact) <= 2e-6 * scale, "{name}, {kernel:?}");
            }
        }
    }
}
