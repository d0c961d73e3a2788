//! Inputs on which the dot-product form cancels, or f32 overflows or drifts.

use distkern::ndarray::{Axis, concatenate};
use distkern::{Kernel, Options};

use crate::common::{Cloud, Random, backends, gap};
use crate::contract::check;
use crate::options;

const SIZES: [usize; 4] = [1, 2, 30, 70];

#[test]
fn far_from_the_origin() {
    let mut random = Random::new(11);
    let mut shifted = || random.cloud(&SIZES, 5).map(|_, _, _, value| value + 1e6);
    check(1.5, &shifted(), None);
    check(1.5, &shifted(), Some(&shifted()));
}

#[test]
fn clusters_at_any_distance() {
    let mut random = Random::new(12);
    for apart in [3.0, 8.0, 20.0, 50.0, 1e3, 1e5, 1e12] {
        let cloud = random.cloud(&SIZES, 3).map(|_, row, _, value| value + apart * (row % 2) as f64);
        check(1.0, &cloud, None);
        check(
            1.0,
            &cloud,
            Some(&random.cloud(&[9, 20], 3).map(|bag, _, _, value| value + apart * bag as f64)),
        );
    }
}

#[test]
fn outliers_of_any_size() {
    for outlier in [1e30, -1e200, f64::MAX] {
        let place = |_, row: usize, _, value: f64| {
            [outlier, value, -outlier, outlier].get(row).copied().unwrap_or(value)
        };
        check(1.0, &Random::new(13).cloud(&SIZES, 4).map(place), None);
    }
}

#[test]
fn very_narrow_and_very_wide_kernels() {
    let cloud = Random::new(14).cloud(&SIZES, 4);
    for bandwidth in [1e-100, 1e-8, 0.01, 0.03, 0.1, 0.3, 30.0, 1e4, 1e12, 1e100] {
        check(bandwidth, &cloud, None);
    }
}

#[test]
fn heavy_tails() {
    let mut random = Random::new(15);
    for bandwidth in [0.1, 1.0] {
        check(bandwidth, &random.cloud(&[90, 3, 150], 3).map(|_, _, _, value| (2.0 * value).exp()), None);
    }
}

/// Close pairs of single points are where errors cannot average out. Equal coordinates make them add up.
#[test]
fn close_pairs_at_every_radius() {
    let mut random = Random::new(16);
    for (dim, equal) in
        [(1, false), (2, false), (10, false), (12, true), (32, false), (32, true), (100, true), (700, true)]
    {
        let step = 0.5 / (dim as f64).sqrt();
        let mut centres = random.matrix(48, dim).mapv(|value| if equal { value.signum() } else { value });
        for (index, mut centre) in centres.rows_mut().into_iter().enumerate() {
            centre *= 0.7 * 1.08_f64.powi(index as i32) / centre.dot(&centre).sqrt();
        }
        let neighbours =
            centres.mapv(|value| value + step * if equal { value.signum() } else { random.normal() });
        check(1.0, &Cloud::new(concatenate![Axis(0), centres, neighbours], &[1; 96]), None);
    }
}

#[test]
fn identical_rows() {
    for value in [1e-3, 0.3, 1.7] {
        check(1.0, &Random::new(17).cloud(&[130, 70], 2).map(|bag, _, _, _| value * bag as f64), None);
    }
}

#[test]
fn a_bag_against_its_copy() {
    let original = Random::new(18).matrix(100, 6);
    let points = concatenate![Axis(0), original, original, &original + 1e-6];
    let (cloud, kernel) = (Cloud::new(points, &[100; 3]), Kernel::gaussian(1.2).unwrap());
    for (name, context) in backends() {
        let (bags, copy, defaults) = (cloud.bags(&context), cloud.bags(&context), Options::new());
        let own = context.gram(&kernel, &bags, None, &defaults).unwrap().value;
        assert!(
            gap(&own, &context.gram(&kernel, &bags, Some(&copy), &defaults).unwrap().value)
                < 2e-6 * own[(0, 0)]
        );
        for other in [None, Some(&copy)] {
            let squared = context.distances(&kernel, &bags, other, &options!(squared = true)).unwrap().value;
            assert!(squared.iter().all(|value| (0.0..1e-6).contains(value)), "{name}: {squared}");
            assert!(
                context
                    .distances(&kernel, &bags, other, &defaults)
                    .unwrap()
                    .value
                    .iter()
                    .all(|root| *root < 1e-3)
            );
        }
    }
}
