//! Simulations behind `docs/accuracy.md`: `make study`, or `make study PARTS="tests planted"`.

mod calibration;
#[path = "../../tests/model/cohort.rs"]
#[allow(dead_code, reason = "the study uses only some of the cohorts")]
mod cohort;
#[path = "../../tests/common/mod.rs"]
mod common;
mod intervals;
mod power;

use cohort::Lab;

type Part = (&'static str, fn(&Lab));

const PARTS: [Part; 7] = [
    ("size", calibration::size),
    ("chance", calibration::chance),
    ("intervals", intervals::intervals),
    ("tests", calibration::tests),
    ("planted", power::planted),
    ("learners", power::learners),
    ("many-bags", power::many_bags),
];

fn main() {
    let (lab, wanted) = (Lab::new(), std::env::args().skip(1).collect::<Vec<String>>());
    if let Some(unknown) = wanted.iter().find(|name| PARTS.iter().all(|(known, _)| known != name)) {
        eprintln!("there is no part {unknown:?}; there are {}", PARTS.map(|(name, _)| name).join(", "));
        std::process::exit(2);
    }
    PARTS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
        .for_each(|(_, run)| run(&lab));
}

/// The mean of each measure over this many seeds.
fn average<const N: usize>(seeds: u64, measure: impl Fn(u64) -> [f64; N]) -> [f64; N] {
    (0..seeds).map(measure).fold([0.0; N], |sums, values| {
        std::array::from_fn(|index| sums[index] + values[index] / seeds as f64)
    })
}
