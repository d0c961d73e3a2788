//! Simulations behind `docs/accuracy.md`: `make study`, or `make study PARTS="tests planted" SCALE=4`.
//! `SCALE` multiplies the replicates. A larger run starts with the cohorts of a smaller one.

mod calibration;
mod chance;
#[path = "../../tests/model/cohort.rs"]
#[allow(dead_code, reason = "the study uses only some of the cohorts")]
mod cohort;
#[path = "../../tests/common/mod.rs"]
mod common;
mod intervals;
mod outcomes;
mod outliers;
mod plan;
mod populations;
mod power;
mod replicates;
mod significance;
mod size;
mod table;
mod thresholds;
#[path = "../../tests/model/tissue.rs"]
#[allow(dead_code, reason = "the study needs no names")]
mod tissue;

const PARTS: [(&str, fn()); 16] = [
    ("tests", significance::run),
    ("chance", chance::run),
    ("size", size::run),
    ("calibration", calibration::run),
    ("intervals", intervals::run),
    ("survival", outcomes::survival),
    ("assessment", outcomes::assessment),
    ("adjustment", outcomes::adjustment),
    ("thresholds", thresholds::run),
    ("populations", populations::run),
    ("many-cells", populations::large),
    ("outliers", outliers::run),
    ("planted", power::planted),
    ("many-features", power::many_features),
    ("many-classes", power::many_classes),
    ("many-bags", power::many_bags),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted.iter().find(|name| PARTS.iter().all(|(known, _)| known != name)) {
        refuse(&format!(
            "there is no part {unknown:?}; there are {}",
            PARTS.map(|(name, _)| name).join(", ")
        ));
    }
    println!("SCALE={}. {}", replicates::scale(), table::LEGEND);
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            eprintln!("{name} took {:.0} s", replicates::timed(run).1);
        }
    }
}

fn refuse(message: &str) -> ! {
    eprintln!("{message}");
    std::process::exit(2)
}
