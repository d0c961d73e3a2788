use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use distkern::ndarray::s;
use distkern::{ErrorKind, Kernel, Options, Report};

use crate::common::{Random, assert_refused, context, device};
use crate::{clustered, options, relative_error, squared_distances};

/// On a GPU, exact sums of these sizes are the quicker route.
fn assert_landmarks(report: &Report) {
    assert!(report.texts("route").unwrap() == ["landmarks"] || device() != "cpu", "{report:?}");
}

#[test]
fn grams_and_distances_are_within_the_tolerance() {
    let (context, kernel, mut random) = (context(), Kernel::gaussian(4.0).unwrap(), Random::new(1));
    let mut cloud = clustered(1, &[20_000, 9000, 12_000, 500, 16_000, 14_000], 6);
    cloud.weights = Some((0..cloud.points.nrows()).map(|_| random.uniform()).collect());
    let bags = cloud.bags(&context);
    let exact = context.gram(&kernel, &bags, None, &Options::new()).unwrap();
    assert_eq!(exact.report.texts("route").unwrap(), ["exact"]);
    let wanted = squared_distances(&exact.value);

    let found = context.gram(&kernel, &bags, None, &options!(tolerance = 0.01)).unwrap();
    assert_landmarks(&found.report);
    assert_eq!(found.value, found.value.t());
    assert!(relative_error(&found.value, &exact.value) <= 0.01);
    assert!(relative_error(&squared_distances(&found.value), &wanted) <= 0.01);
    assert!(found.report.numbers("estimated_error").unwrap()[0] <= 0.01);

    // The sides share two bags, between which D is 0.
    let (a, b) =
        (context.subset(&bags, &[0, 1, 2, 3]).unwrap(), context.subset(&bags, &[2, 3, 4, 5]).unwrap());
    let cross =
        context.distances(&kernel, &a, Some(&b), &options!(tolerance = 0.01, squared = true)).unwrap();
    assert_landmarks(&cross.report);
    assert!(relative_error(&cross.value, &wanted.slice(s![..4, 2..]).to_owned()) <= 0.01);
}

#[test]
fn the_residual_is_restored_where_only_sampling_noise_separates_bags() {
    let (context, kernel) = (context(), Kernel::gaussian(2.0).unwrap());
    let bags = Random::new(2).cloud(&[3000; 24], 8).bags(&context);
    let gram = context.gram(&kernel, &bags, None, &Options::new()).unwrap().value;
    let found = context.distances(&kernel, &bags, None, &options!(tolerance = 0.06, squared = true)).unwrap();
    assert_landmarks(&found.report);
    assert!(relative_error(&found.value, &squared_distances(&gram)) <= 0.05);

    let debiased = options!(tolerance = 0.5, squared = true, debiased = true);
    let debiased = context.distances(&kernel, &bags, None, &debiased).unwrap();
    assert_landmarks(&debiased.report);
    assert!((debiased.value.sum() - debiased.value.diag().sum()).abs() < 0.1 * found.value.sum());
}

#[test]
fn small_inputs_and_narrow_kernels_stay_exact() {
    let context = context();
    for (sizes, bandwidth) in [([300; 4], 3.0), ([15_000; 4], 0.3)] {
        let (bags, kernel) = (clustered(3, &sizes, 6).bags(&context), Kernel::gaussian(bandwidth).unwrap());
        let found = context.gram(&kernel, &bags, None, &options!(tolerance = 0.001)).unwrap();
        assert_eq!(found.report.texts("route").unwrap(), ["exact"]);
        assert_eq!(found.value, context.gram(&kernel, &bags, None, &Options::new()).unwrap().value);
    }
}

#[test]
fn long_work_announces_its_time() {
    let (context, warning) = (context(), Arc::new(OnceLock::new()));
    let bags = Random::new(4).cloud(&[10_000_000; 2], 1).bags(&context);
    let (written, read) = (warning.clone(), warning.clone());
    let options = Options::new()
        .on_warning(move |message| drop(written.set(message.to_owned())))
        .on_progress(move |_| read.get().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(())));
    assert_refused(
        context.gram(&Kernel::gaussian(1.0).unwrap(), &bags, None, &options),
        ErrorKind::Cancelled,
        &[],
    );
    assert!(warning.get().unwrap().starts_with("the exact sums will take about"));
}
