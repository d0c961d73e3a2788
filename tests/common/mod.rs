//! Seeded data and contexts for the test suites.
#![allow(dead_code, reason = "each suite uses its own part")]

use std::ops::Range;

use distkern::ndarray::{Array2, ArrayView2};
use distkern::{Bags, Context, ErrorKind, Grouping, Options};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn whole(&mut self, range: Range<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    pub fn matrix(&mut self, rows: usize, columns: usize) -> Array2<f64> {
        Array2::from_shape_simple_fn((rows, columns), || self.normal())
    }

    /// Bags of standard-normal points.
    pub fn cloud(&mut self, sizes: &[usize], dim: usize) -> Cloud {
        Cloud::new(self.matrix(sizes.iter().sum(), dim), sizes)
    }
}

/// Bags as plain arrays.
#[derive(Clone)]
pub struct Cloud {
    pub points: Array2<f64>,
    pub offsets: Vec<usize>,
    pub weights: Option<Vec<f64>>,
}

impl Cloud {
    pub fn new(points: Array2<f64>, sizes: &[usize]) -> Self {
        let mut offsets = vec![0];
        sizes.iter().for_each(|size| offsets.push(offsets[offsets.len() - 1] + size));
        Self { points, offsets, weights: None }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn rows(&self, bag: usize) -> Range<usize> {
        self.offsets[bag]..self.offsets[bag + 1]
    }

    /// Replaces each value by `change(bag, row, column, value)`.
    pub fn map(mut self, mut change: impl FnMut(usize, usize, usize, f64) -> f64) -> Self {
        for bag in 0..self.len() {
            for row in self.rows(bag) {
                for (column, value) in self.points.row_mut(row).iter_mut().enumerate() {
                    *value = change(bag, row, column, *value);
                }
            }
        }
        self
    }

    pub fn bags(&self, context: &Context) -> Bags {
        self.bags_with(context, &Options::new())
    }

    pub fn bags_with(&self, context: &Context, options: &Options) -> Bags {
        context
            .bags(&self.points, Grouping::Offsets(&self.offsets), self.weights.as_deref(), options)
            .unwrap()
    }
}

/// Options from `name => value` pairs.
#[macro_export]
macro_rules! options {
    ($($name:ident = $value:expr),*) => { distkern::Options::new()$(.with(stringify!($name), $value).unwrap())* };
}

/// The device that `DISTKERN_TEST_DEVICE` names, or else the CPU.
pub fn device() -> String {
    std::env::var("DISTKERN_TEST_DEVICE").unwrap_or_else(|_| "cpu".to_owned())
}

pub fn context() -> Context {
    context_with_threads(0)
}

/// On the instruction set that `DISTKERN_TEST_INSTRUCTION_SET` names, or else the widest.
pub fn context_with_threads(threads: i32) -> Context {
    let set = std::env::var("DISTKERN_TEST_INSTRUCTION_SET").unwrap_or_else(|_| "auto".to_owned());
    Context::new(&options!(threads = threads, device = device().as_str(), instruction_set = set.as_str()))
        .unwrap()
}

/// Every back end under test, with its name: each instruction set of this CPU, or the other device.
pub fn backends() -> Vec<(String, Context)> {
    if device() != "cpu" {
        return vec![(device(), context())];
    }
    let open = |name: &str| match Context::new(&options!(instruction_set = name)) {
        Err(error) if error.kind() == ErrorKind::Device && name != "portable" => None,
        context => Some((name.to_owned(), context.unwrap())),
    };
    ["avx512", "avx2", "neon", "portable"].into_iter().filter_map(open).collect()
}

pub fn largest(values: ArrayView2<f64>) -> f64 {
    assert!(values.iter().all(|value| value.is_finite()), "a value is not finite");
    values.fold(0.0, |largest, value| value.abs().max(largest))
}

pub fn gap(first: &Array2<f64>, second: &Array2<f64>) -> f64 {
    assert_eq!(first.dim(), second.dim());
    largest((first - second).view())
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// Checks that a call failed with this kind of error and a message that holds every phrase.
#[track_caller]
pub fn assert_refused<T>(result: distkern::Result<T>, kind: ErrorKind, phrases: &[&str]) {
    let Err(error) = result else { panic!("the call should have failed with {phrases:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(
        phrases.iter().all(|phrase| error.to_string().contains(phrase)),
        "{error} should mention {phrases:?}"
    );
}
