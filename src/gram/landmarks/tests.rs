//! B from the device that `DISTKERN_TEST_DEVICE` names, against the CPU's in f64.

use half::{bf16, f16};
use ndarray::{Array1, Array2};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Landmarks, sums, unchanged};
use crate::Options;
use crate::bags::{Bags, Naming, Transform, Values};
use crate::engine::{Backend, Engine, Precision};
use crate::runtime::{Call, Job, Workers};

fn with_job<T>(work: impl FnOnce(&Job) -> T) -> T {
    work(&Job::new(&Workers::new(2), &Options::new(), 0, "test"))
}

#[track_caller]
fn check(bags: &Bags, sets: &[(&Landmarks, &Transform)]) {
    let device = std::env::var("DISTKERN_TEST_DEVICE").unwrap_or_else(|_| "cpu".to_owned());
    let [found, exact] =
        [(device.as_str(), Precision::Auto), ("cpu", Precision::Double)].map(|(device, precision)| {
            let options = Options::new().with("device", device).unwrap();
            let backend = Backend::new(options.settings(Call::Context).unwrap()).unwrap();
            with_job(|job| {
                sums::all(Engine { job, backend: &backend, precision }, bags, &unchanged, sets).unwrap()
            })
        });
    for ((found, exact), (landmarks, transform)) in found.iter().zip(&exact).zip(sets) {
        // Each landmark's kernel with itself is 1.
        let errors = (found - exact).abs();
        let case = format!("{}, dim {}, {:?}", transform.name(), bags.dim(), landmarks.kernels);
        assert!(
            errors.iter().all(|&error| error <= 2e-6),
            "{:e} ({case})",
            errors.iter().copied().max_by(f64::total_cmp).unwrap()
        );
        assert!(exact.iter().any(|&sum| sum > 0.01), "{case}");
    }
}

fn landmarks(points: Array2<f64>, kernels: &[&str]) -> Landmarks {
    let kernels = kernels.iter().map(|kernel| kernel.parse().unwrap()).collect();
    Landmarks::new(Bags::of_single_points(points, None), kernels)
}

/// Under emulation, the largest bag spans several blocks, and the sums of all bags several downloads.
#[test]
fn every_type_of_point_under_every_transform() {
    const DIM: usize = 3;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut offsets = vec![0];
    for bag in 0..500 {
        offsets.push(offsets[bag] + if bag == 300 { 4200 } else { random.random_range(1..4) });
    }
    // The features are skewed, tied and constant.
    let value = |index: usize| match (index % DIM, random.random::<f64>()) {
        (0, unit) => (6.0 * unit).exp(),
        (1, unit) => (4.0 * unit).round(),
        _ => 7.0,
    };
    let values: Vec<f64> = (0..offsets[500] * DIM).map(value).collect();
    let weight = |ends: &[usize]| {
        let shares: Array1<f64> = (0..ends[1] - ends[0]).map(|point| ((point + 1) % 3) as f64).collect();
        &shares / shares.sum()
    };
    let weights: Vec<f64> = offsets.windows(2).flat_map(weight).collect();
    let stored = [
        (Values::F32(values.iter().map(|&value| value as f32).collect()), None, ["standardise", "rank"]),
        (
            Values::F16(values.iter().map(|&value| f16::from_f64(value)).collect()),
            Some(weights),
            ["rank", "asinh"],
        ),
        (Values::BF16(values.iter().map(|&value| bf16::from_f64(value)).collect()), None, ["none", "asinh"]),
    ];
    for (values, weights, kinds) in stored {
        let all = Bags::assemble(values, DIM, &offsets, weights, Naming::default());
        let chosen: Vec<usize> = (0..500).rev().filter(|bag| bag % 7 != 0).collect();
        let bags = with_job(|job| all.subset(job, &chosen)).unwrap();
        let kernels = ["gaussian(0.4)", "0.5*gaussian(1) + 0.5*matern32(2)", "gaussian(2)", "matern52(1)"];
        let [first, second] = kinds.map(|kind| {
            // The points beyond these bags' reach the flat ends of a rank transform.
            let transform =
                with_job(|job| Transform::fit(job, kind, &all.subset(job, &chosen[..30])?)).unwrap();
            let points = with_job(|job| transform.apply(job, &all.single_points(0..40))).unwrap();
            (landmarks(points.to_points().unwrap(), &kernels), transform)
        });
        check(&bags, &[(&first.0, &first.1), (&second.0, &second.1)]);
    }
}

/// Single points on one line through the centre, where rounding errors are largest and cannot average out.
#[test]
fn points_at_any_distance_from_landmarks_of_any_form() {
    /// The length that the engine's coordinates give to one bandwidth.
    const SCALE: f64 = 1.201_122_408_786_449_8;
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let near = (0..60).map(|step| 9.0 + 0.2 * f64::from(step));
    let far = (0..40).map(|step| 21.0 * 1.3_f64.powi(step)).chain([28.0, 29.0, 100.5, 1e30, 1e200]);
    let radii: Vec<f64> = near.chain(far).flat_map(|radius| [radius, -radius]).collect();
    for (dim, equal) in [(1, true), (12, true), (32, false), (128, true), (129, true), (600, false)] {
        let direction =
            Array1::from_shape_simple_fn(dim, || if equal { 1.0 } else { random.random::<f64>().powi(8) });
        let direction = &direction / (SCALE * direction.dot(&direction).sqrt());
        let along = |radii: &[f64]| {
            Array2::from_shape_fn((radii.len(), dim), |(row, column)| radii[row] * direction[column])
        };
        let places = along(&[0.0, 0.0, 0.0, 0.0, 0.0, 11.0, 12.6, -12.5, -13.0, 28.2, -100.0]);
        let bags = Bags::of_single_points(along(&radii), None);
        for kernels in [
            &["gaussian(1)"][..],
            &["gaussian(1)", "gaussian(8)", "matern32(30)", "gaussian(3000)"],
            &["gaussian(1)", "inverse_multiquadric(100)"],
            &["laplacian(1)"],
        ] {
            check(&bags, &[(&landmarks(places.clone(), kernels), &Transform::None)]);
        }
    }
}
