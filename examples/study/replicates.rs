//! Repeats a simulation on new cohorts, and estimates the means of what it measures.

use std::time::Instant;

use crate::cohort::Lab;
use crate::common::{Random, context_with_threads};

#[derive(Clone, Copy)]
pub struct Estimate {
    pub mean: f64,
    /// The standard error, which is NaN for a single value.
    pub error: f64,
    pub count: usize,
}

impl Estimate {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Self { mean, error: (variance / count).sqrt(), count: values.len() }
    }

    pub fn of_columns<const N: usize>(rows: &[[f64; N]]) -> [Self; N] {
        std::array::from_fn(|column| Self::of(rows.iter().map(|row| row[column])))
    }
}

pub fn scale() -> f64 {
    let Some(text) = std::env::var("SCALE").ok().filter(|text| !text.is_empty()) else { return 1.0 };
    let scale = text.parse().ok().filter(|scale: &f64| *scale > 0.0 && scale.is_finite());
    scale.unwrap_or_else(|| crate::refuse(&format!("SCALE must be a positive number, not {text:?}")))
}

pub fn scaled(runs: usize) -> usize {
    (runs as f64 * scale()).ceil() as usize
}

/// Seeded by the design's name, so that the rows of a table are independent, and a new row changes no other.
pub fn stream(design: &str, run: usize) -> Random {
    Random::new(u64::from(crc32fast::hash(design.as_bytes())) << 32 | run as u64)
}

/// Small fits gain little from threads, so each core runs whole replicates.
pub fn replicate<const N: usize>(
    design: &str,
    runs: usize,
    measure: impl Fn(&Lab, &mut Random) -> [f64; N] + Sync,
) -> [Estimate; N] {
    let (runs, threads) = (scaled(runs).max(2), std::thread::available_parallelism().map_or(1, usize::from));
    let (mut rows, measure) = (vec![[0.0; N]; runs], &measure);
    let share = runs.div_ceil(threads);
    std::thread::scope(|scope| {
        for (rows, first) in rows.chunks_mut(share).zip((0..).step_by(share)) {
            scope.spawn(move || {
                let lab = Lab(context_with_threads(1));
                for (row, run) in rows.iter_mut().zip(first..) {
                    *row = measure(&lab, &mut stream(design, run));
                }
            });
        }
    });
    Estimate::of_columns(&rows)
}

/// The result, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}
