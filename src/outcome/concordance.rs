//! Harrell's concordance: among the pairs of bags whose order is known, the share that the scores put in that order.
//!
//! As for the AUC, bags are compared within their fold, or else by their ranks in training.

use ndarray::Array1;

use super::measure::{Forecast, Measure, Validated};
use crate::learner::Spells;
use crate::runtime::statistics::sorted;

/// A Fenwick tree, which counts the bags so far at each rank of the scores.
struct Tally(Vec<f64>);

impl Tally {
    fn add(&mut self, rank: usize) {
        let mut node = rank + 1;
        while node < self.0.len() {
            self.0[node] += 1.0;
            node += 1 << node.trailing_zeros();
        }
    }

    fn below(&self, rank: usize) -> f64 {
        let nodes = std::iter::successors(Some(rank), |&node| (node > 0).then(|| node & (node - 1)));
        nodes.map(|node| self.0[node]).sum()
    }
}

/// For each bag: the pairs that it is in, and those in which the earlier event has the higher score. A tie counts half.
struct Pairs {
    known: Array1<f64>,
    agreeing: Array1<f64>,
}

impl Pairs {
    /// Of bags that share one of the `sets`.
    fn within(sets: &[Vec<usize>], spells: &Spells, scores: &Array1<f64>) -> Self {
        let mut pairs = Self { known: Array1::zeros(scores.len()), agreeing: Array1::zeros(scores.len()) };
        for bags in sets {
            let order = spells.in_order(bags);
            let ties: Vec<&[usize]> = order.chunk_by(|&a, &b| spells.are_tied(a, b)).collect();
            let is_event = |bag: usize| spells.events[bag];
            // Each event against all later bags, and then each bag against all earlier events.
            pairs.sweep(ties.iter().rev().copied(), bags, |bag| scores[bag], [&is_event, &|_| true]);
            pairs.sweep(ties.iter().copied(), bags, |bag| -scores[bag], [&|_| true, &is_event]);
        }
        pairs
    }

    /// Pairs each bag that `asks` with the bags of earlier `ties` that `answer`. They agree if its value is the higher.
    fn sweep<'a>(
        &mut self,
        ties: impl Iterator<Item = &'a [usize]>,
        bags: &[usize],
        value: impl Fn(usize) -> f64,
        [asks, answers]: [&dyn Fn(usize) -> bool; 2],
    ) {
        let values = sorted(bags.iter().map(|&bag| value(bag)));
        let rank = |bag: usize| values.partition_point(|&other| other < value(bag));
        let mut tally = Tally(vec![0.0; bags.len() + 1]);
        for tied in ties {
            for &bag in tied.iter().filter(|&&bag| asks(bag)) {
                self.known[bag] += tally.below(bags.len());
                self.agreeing[bag] += 0.5 * (tally.below(rank(bag)) + tally.below(rank(bag) + 1));
            }
            tied.iter().filter(|&&bag| answers(bag)).for_each(|&bag| tally.add(rank(bag)));
        }
    }

    /// Of all tested bags, by the last column of their ranks.
    fn pooled(spells: &Spells, forecast: &Forecast) -> Self {
        let ranks = forecast.ranks.column(forecast.ranks.ncols() - 1).to_owned();
        Self::within(&[forecast.tested().collect()], spells, &ranks)
    }

    /// The concordance, and each bag's influence on it.
    fn estimate(&self) -> (f64, Array1<f64>) {
        let (total, estimate) = (self.known.sum(), self.agreeing.sum() / self.known.sum());
        (estimate, (&self.agreeing - &self.known * estimate) * (2.0 / total))
    }
}

pub(super) fn pooled(spells: &Spells, forecast: &Forecast) -> f64 {
    Pairs::pooled(spells, forecast).estimate().0
}

/// `score` gives a number for each bag, which should be high for an early event.
pub(super) fn measure(
    spells: &Spells,
    validated: &Validated,
    score: impl Fn(&Forecast) -> Array1<f64>,
) -> Measure {
    let (estimate, influences) = validated.over_rounds(|round| {
        let (forecast, folds) = (&validated.forecasts[round], &validated.rounds[round]);
        let pairs = Pairs::within(folds, spells, &score(forecast));
        let all_have_pairs = folds.iter().all(|fold| fold.iter().any(|&bag| pairs.known[bag] > 0.0));
        if all_have_pairs { pairs } else { Pairs::pooled(spells, forecast) }.estimate()
    });
    // Wilson's interval, for as many trials as give the influences' variance. Without signal an event is worth about
    // 9/4 of them, and a near perfect score is not taken to be worth more.
    let least = (2.25 * validated.groups_with(|bag| spells.events[bag])).recip();
    let per_trial = (validated.variance(&influences) / (estimate * (1.0 - estimate)).max(1e-12)).max(least);
    let interval = validated.score_interval(estimate, |share| share * (1.0 - share) * per_trial);
    Measure::single(["concordance", "baseline_concordance"], interval, influences, least)
}
