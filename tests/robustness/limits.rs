//! Each limit of docs/limits.md is refused before the work takes memory: no block may exceed 8 MB.

use distkern::ndarray::{Array2, aview1};
use distkern::{Bags, Context, Counts, ErrorKind, Grouping, ItemSpace, Kernel, Labels, Options, Result};

use crate::capped::with_memory_cap;
use crate::common::{Random, assert_refused, context_with_threads};
use crate::options;
use crate::scripts::{Stage, rows};

#[track_caller]
fn refused<T>(kind: ErrorKind, phrases: &[&str], call: impl FnOnce(&Context) -> Result<T>) {
    let context = context_with_threads(1);
    assert_refused(with_memory_cap(8, || call(&context)), kind, phrases);
}

fn bags(count: usize, dim: usize) -> Bags {
    Random::new(1).cloud(&vec![2; count], dim).bags(&context_with_threads(1))
}

fn classes(count: usize) -> Labels {
    Labels::flags((0..count).map(|bag| bag % 2 == 0))
}

#[test]
fn too_many_bags() {
    let (many, labels) = (bags(10_001, 1), classes(10_001));
    for learner in ["svm", "smoother"] {
        refused(ErrorKind::Memory, &["10000", "not 10001"], |context| {
            context.fit_model(&many, &labels, None, &options!(learner = learner))
        });
        refused(ErrorKind::Memory, &["10000"], |context| {
            context.cross_validate(&bags(13_000, 1), &classes(13_000), None, &options!(learner = learner))
        });
    }
    refused(ErrorKind::Memory, &["10000", "not 10001"], |context| {
        context.test_groups(&many, &labels, None, &Options::new())
    });
    let outputs = Labels::matrix(Random::new(2).matrix(2001, 3).view());
    let combined = options!(operator = "combined", operator_matrix = vec![1.0; 3], outer = "linear");
    refused(ErrorKind::Memory, &["6000", "2001 x 3"], |context| {
        context.fit_model(&bags(2001, 1), &outputs, None, &combined)
    });
}

#[test]
fn kernel_matrices_that_cannot_fit_are_refused_before_the_bags_are_compared() {
    let (many, labels) = (bags(6000, 1), classes(6000));
    let few_landmarks = options!(landmark_bags = 100);
    refused(ErrorKind::Memory, &["summaries and kernels", "6000 x"], |context| {
        context.fit_model(&many, &labels, None, &few_landmarks)
    });
}

#[test]
fn too_many_items_kernels_or_terms() {
    let counts = Counts::Triplets { shape: (1, 1 << 32), bags: &[0], items: &[0], counts: None };
    refused(ErrorKind::Memory, &["4294967295 items"], |context| {
        context.count_bags(counts, ItemSpace::Identity, &Options::new())
    });
    refused(ErrorKind::Argument, &["64", "65"], |context| {
        context.grams(&vec![Kernel::linear(); 65], &bags(2, 1), None, &Options::new())
    });
    refused(ErrorKind::Argument, &["64"], |_| ["linear"; 65].join("+").parse::<Kernel>());
    refused(ErrorKind::Argument, &["32"], |_| "polynomial(33)".parse::<Kernel>());
}

#[test]
fn numbers_that_are_too_large() {
    let (four, defaults) = (bags(4, 1), Options::new());
    for bandwidth in [1e101, 1e-101] {
        refused(ErrorKind::Argument, &["1e100"], |_| Kernel::gaussian(bandwidth));
    }
    let huge = Labels::numbers(&[1.0, 2.0, 3.0, 1e101]);
    refused(ErrorKind::Data, &["1e100"], |context| context.fit_model(&four, &huge, None, &defaults));
    refused(ErrorKind::Data, &["1e100"], |context| {
        context.fit_model(&four, &classes(4).with_weights(huge.clone())?, None, &defaults)
    });
    refused(ErrorKind::Data, &["too large"], |context| {
        context.bags(&Array2::<f64>::zeros((1, 1)), Grouping::NumberIds(&[2_f64.powi(53)]), None, &defaults)
    });
    refused(ErrorKind::Data, &["1e100"], |context| {
        let (counts, kernel) = (Array2::<f64>::ones((1, 1)), Array2::from_elem((1, 1), 1e101));
        context.count_bags(Counts::Dense((&counts).into()), ItemSpace::Kernel((&kernel).into()), &defaults)
    });
}

#[test]
fn every_option_just_outside_its_range() {
    let (stage, mut tried) = (Stage::new(), 0);
    for row in rows() {
        let Some((low, high)) = row.range() else { continue };
        let beyond = [low - low.abs().max(1e-300) / 2.0 - f64::from(low == 0.0), 2.0 * high, f64::NAN];
        let values = beyond.into_iter().filter(|value| !value.is_infinite()).map(|value| vec![value]);
        let too_long = row.values.contains("64 ").then(|| vec![low; 65]);
        for value in values.chain(too_long) {
            refused(ErrorKind::Option, &[&format!("\"{}\" must be", row.name)], |_| {
                stage.call(&row.call, 0, &Kernel::linear(), &Options::new().with(&row.name, value)?)
            });
            tried += 1;
        }
    }
    assert!(tried > 200, "{tried}");
}

#[test]
fn results_and_working_memory_that_do_not_fit() {
    fn short<T>(call: impl FnOnce(&Context) -> Result<T>) {
        refused(ErrorKind::Memory, &["not enough memory", " GB"], call);
    }
    let (many, wide, defaults) = (bags(2500, 2), bags(8, 700), Options::new());
    let (labels, unit) = (classes(2500), Kernel::gaussian(1.0).unwrap());
    let value = aview1(&[0.5]);
    let endless = value.broadcast((1 << 30, 1)).unwrap();
    short(|context| context.bags(endless, Grouping::Offsets(&[0, 1 << 30]), None, &defaults));
    short(|context| context.gram(&unit, &many, None, &defaults));
    short(|context| context.gram(&unit, &many, None, &options!(tolerance = 0.1)));
    short(|context| context.distances(&unit, &many, Some(&many), &defaults));
    short(|context| context.entropy_loss(&unit, &unit, &many, true, &defaults));
    short(|context| context.diagnostics(&unit, &unit, &many, &defaults));
    short(|context| context.fit_model(&many, &labels, None, &defaults));
    short(|context| context.fit_model(&many, &labels, None, &options!(landmarks = 16)));
    short(|context| context.cross_validate(&many, &labels, None, &defaults));
    short(|context| context.map_bags(&many, None, &defaults));
    short(|context| context.test_groups(&many, &labels, None, &defaults));
    short(|context| context.fit_encoder(&many, &options!(batch_bags = 4096)));
    short(|context| context.fit_encoder(&wide, &options!(hidden = 4096)));
    short(|context| context.fit_comparison(&wide, "sliced_wasserstein1", &options!(directions = 1e6)));
    short(|context| {
        context.embed(&context.fit_landmarks(&unit, &many, &options!(landmarks = 2048))?, &many, &defaults)
    });
    for method in ["sliced_wasserstein2", "fisher", "density", "hausdorff"] {
        short(|context| {
            context.compare(&context.fit_comparison(&many, method, &defaults)?, &many, None, &defaults)
        });
    }
    let counts = Counts::Triplets { shape: (2, 1 << 31), bags: &[0, 1], items: &[0, 9], counts: None };
    short(|context| {
        context.fit_encoder(&context.count_bags(counts, ItemSpace::Identity, &defaults)?, &defaults)
    });
}

#[test]
fn items_that_never_occur_take_no_memory() {
    let (context, defaults, last) = (context_with_threads(1), Options::new(), u32::MAX as usize - 1);
    with_memory_cap(8, || {
        let hashed = || {
            let (bags, items) = (&[0, 0, 1, 2, 3], &[last, 9, last, 7, 9]);
            let counts = Counts::Triplets { shape: (4, last + 1), bags, items, counts: None };
            context.count_bags(counts, ItemSpace::Identity, &defaults).unwrap()
        };
        let gram = context.gram(&Kernel::linear(), &hashed(), Some(&hashed()), &defaults).unwrap().value;
        assert_eq!(gram.row(0).to_vec(), [0.5, 0.5, 0.0, 0.5]);
        let model = context.fit_model(&hashed(), &classes(4), None, &defaults).unwrap();
        assert_eq!(context.predict(&model, &hashed(), &defaults).unwrap().nrows(), 4);
    });
}
