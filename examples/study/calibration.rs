//! Do the probabilities of new bags mean what they say?

use distkern::ndarray::Array2;

use crate::plan::Plan;
use crate::replicates::replicate;
use crate::table::{heading, row};

const NEW_BAGS: usize = 600;
const BINS: usize = 5;

/// The bags of each class, with the rarest last, and the runs.
const DESIGNS: [(&[usize], usize); 6] =
    [(&[10, 10], 80), (&[50, 50], 40), (&[36, 4], 80), (&[108, 12], 40), (&[24, 12, 6], 60), (&[8; 6], 60)];

/// The mean probability of the last class; how far confidence in the likeliest class exceeds its accuracy; the
/// expected calibration error of that; and the log loss.
fn measures(probabilities: &Array2<f64>, truth: &[f64]) -> [f64; 4] {
    let (mut gaps, mut loss, count) = ([0.0; BINS], 0.0, truth.len() as f64);
    for (row, &class) in probabilities.rows().into_iter().zip(truth) {
        let (own, top) = (row[class as usize], row.iter().copied().fold(0.0, f64::max));
        // Tied classes share the credit.
        let hit = f64::from(own == top) / row.iter().filter(|&&other| other == top).count() as f64;
        gaps[((top * BINS as f64) as usize).min(BINS - 1)] += (top - hit) / count;
        loss -= own.ln() / count;
    }
    let last = probabilities.column(probabilities.ncols() - 1).sum() / count;
    [last, gaps.iter().sum(), gaps.iter().map(|gap| gap.abs()).sum(), loss]
}

pub fn run() {
    heading(
        "Probabilities of new bags",
        &[
            "design",
            "runs",
            "last class's share",
            "its mean probability",
            "confidence − accuracy",
            "calibration error",
            "log loss ÷ that of the shares",
        ],
    );
    for (counts, runs) in DESIGNS {
        let shares: Vec<f64> =
            counts.iter().map(|&count| count as f64 / counts.iter().sum::<usize>() as f64).collect();
        let entropy: f64 = shares.iter().map(|share| -share * share.ln()).sum();
        let (share, sizes) =
            (shares[shares.len() - 1], counts.iter().map(usize::to_string).collect::<Vec<_>>());
        for (signal, effect) in [("no", 0.0), ("weak", 0.35), ("strong", 1.2)] {
            let design = format!("{}, {signal} signal", sizes.join(" + "));
            let [last, excess, error, loss] = replicate(&design, runs, |lab, random| {
                let model = Plan::classes(counts).shifted(effect).fit(lab, random);
                let new = Plan::enlarged(counts, NEW_BAGS).shifted(effect);
                let [last, excess, error, loss] =
                    measures(&lab.predict(&model, &new.bags(lab, random), "prob"), &new.values());
                [last, excess, error, loss / entropy]
            });
            let share_text = format!("{share:.3}");
            row(
                &design,
                &[
                    last.runs(),
                    share_text,
                    last.near(share),
                    excess.at_most(0.0),
                    error.plain(),
                    loss.plain(),
                ],
            );
        }
    }
}
