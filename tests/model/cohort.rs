//! Small generated cohorts.

use std::sync::{Arc, Mutex};

use distkern::ndarray::Array2;
use distkern::{Bags, Context, Labels, Model, Options};

use crate::common::{Cloud, Random, context};
use crate::options;

pub fn odd(count: usize) -> Vec<bool> {
    (0..count).map(|bag| bag % 2 == 1).collect()
}

/// Groups of `size` consecutive bags.
pub fn groups_of(size: usize, count: usize) -> Labels {
    Labels::numbers(&(0..count).map(|bag| (bag / size) as f64).collect::<Vec<f64>>())
}

/// Bags in two dimensions, each with the given spread in the first.
pub fn spread_bags(seed: u64, spreads: &[f64], size: usize) -> Cloud {
    Random::new(seed)
        .cloud(&vec![size; spreads.len()], 2)
        .map(|bag, _, column, value| if column == 0 { spreads[bag] * value } else { value })
}

/// Bags that take turns in being narrow and wide, and which are wide.
pub fn two_classes(seed: u64, count: usize) -> (Cloud, Vec<bool>) {
    let wide: Vec<bool> = (0..count).map(|bag| bag % 2 == 1).collect();
    (
        spread_bags(seed, &wide.iter().map(|&wide| if wide { 2.5 } else { 1.0 }).collect::<Vec<f64>>(), 60),
        wide,
    )
}

/// Bags whose spread is from 1 to 3, and those spreads.
pub fn graded(seed: u64, count: usize, size: usize) -> (Cloud, Vec<f64>) {
    let mut random = Random::new(seed + 1000);
    let spreads: Vec<f64> = (0..count).map(|_| 1.0 + 2.0 * random.uniform()).collect();
    (spread_bags(seed, &spreads, size), spreads)
}

/// A context, with calls that must succeed.
pub struct Lab(pub Context);

impl Lab {
    pub fn new() -> Self {
        Self(context())
    }

    pub fn bags(&self, cloud: &Cloud) -> Bags {
        cloud.bags(&self.0)
    }

    pub fn try_fit(&self, bags: &Bags, labels: &Labels, options: Options) -> distkern::Result<Model> {
        self.0.fit_model(bags, labels, None, &options)
    }

    pub fn fit(&self, bags: &Bags, labels: &Labels, options: Options) -> Model {
        self.try_fit(bags, labels, options).unwrap()
    }

    pub fn predict(&self, model: &Model, bags: &Bags, kind: &str) -> Array2<f64> {
        self.0.predict(model, bags, &options!(type = kind)).unwrap()
    }
}

#[derive(Default)]
pub struct Warnings(Arc<Mutex<String>>);

impl Warnings {
    pub fn listen(&self, options: Options) -> Options {
        let heard = Arc::clone(&self.0);
        options.on_warning(move |message| heard.lock().unwrap().push_str(message))
    }

    /// All since the last call.
    pub fn take(&self) -> String {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// The type of prediction that gives a model's scores as they are.
pub fn score_type(model: &Model) -> &'static str {
    if model.classes().is_some() { "score" } else { "response" }
}

pub fn rmse(predicted: &Array2<f64>, truth: &[f64]) -> f64 {
    (predicted.column(0).iter().zip(truth).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / truth.len() as f64)
        .sqrt()
}

pub fn auc(scores: &[f64], positive: &[bool]) -> f64 {
    let side = |wanted: bool| {
        scores.iter().zip(positive).filter(move |(_, flag)| **flag == wanted).map(|(score, _)| score)
    };
    let wins: f64 =
        side(true).flat_map(|a| side(false).map(move |b| f64::from(a > b) + 0.5 * f64::from(a == b))).sum();
    wins / (side(true).count() * side(false).count()) as f64
}
