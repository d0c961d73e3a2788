//! Accuracy, AUC and RMSE of held-out predictions.

use std::collections::{BTreeMap, BTreeSet};

/// One bag's held-out prediction.
pub enum Outcome {
    Class { label: String, probabilities: BTreeMap<String, f64> },
    Value { error: f64 },
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Each measure is taken over all predictions of a round, and then averaged over the rounds.
pub fn summary(rounds: &[Vec<Outcome>]) -> String {
    let over_rounds = |measure: fn(&[Outcome]) -> f64| mean(rounds.iter().map(|round| measure(round)));
    match rounds[0][0] {
        Outcome::Class { .. } => {
            format!("accuracy {:.3}, AUC {:.3}", over_rounds(accuracy), over_rounds(auc))
        }
        Outcome::Value { .. } => format!("RMSE {:.4}", over_rounds(rmse)),
    }
}

fn classified(round: &[Outcome]) -> impl Iterator<Item = (&String, &BTreeMap<String, f64>)> {
    round.iter().filter_map(|outcome| match outcome {
        Outcome::Class { label, probabilities } => Some((label, probabilities)),
        Outcome::Value { .. } => None,
    })
}

fn rmse(round: &[Outcome]) -> f64 {
    mean(round.iter().filter_map(|outcome| {
        if let Outcome::Value { error } = outcome { Some(error * error) } else { None }
    }))
    .sqrt()
}

fn accuracy(round: &[Outcome]) -> f64 {
    mean(classified(round).map(|(label, probabilities)| {
        let likeliest = probabilities.iter().max_by(|first, second| first.1.total_cmp(second.1));
        f64::from(likeliest.is_some_and(|(class, _)| class == label))
    }))
}

/// The mean over classes of each one's AUC against the rest.
fn auc(round: &[Outcome]) -> f64 {
    let classes: BTreeSet<&String> = classified(round).map(|(label, _)| label).collect();
    mean(classes.into_iter().map(|class| {
        let scores = |member: bool| -> Vec<f64> {
            let side = classified(round).filter(|(label, _)| (*label == class) == member);
            side.map(|(_, probabilities)| probabilities.get(class).copied().unwrap_or(0.0)).collect()
        };
        let (inside, outside) = (scores(true), scores(false));
        mean(
            inside
                .iter()
                .flat_map(|a| outside.iter().map(move |b| f64::from(a > b) + 0.5 * f64::from(a == b))),
        )
    }))
}
