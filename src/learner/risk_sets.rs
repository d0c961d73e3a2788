//! Cox's partial likelihood, with Efron's rule for tied times. Each pass over it takes linear time.

use ndarray::Array1;

/// How long each example was followed, and whether that ended in its event.
#[derive(Clone, Debug)]
pub(crate) struct Spells {
    pub(crate) times: Vec<f64>,
    pub(crate) events: Vec<bool>,
}

impl Spells {
    /// Some examples in order of time. One that is censored at the time of an event outlasts that event.
    pub(crate) fn in_order(&self, examples: &[usize]) -> Vec<usize> {
        let mut order = examples.to_vec();
        order.sort_by(|&a, &b| {
            self.times[a].total_cmp(&self.times[b]).then(self.events[b].cmp(&self.events[a]))
        });
        order
    }

    pub(crate) fn are_tied(&self, first: usize, second: usize) -> bool {
        (self.times[first], self.events[first]) == (self.times[second], self.events[second])
    }
}

/// Who was still at risk at each event, among some of the examples.
pub(crate) struct RiskSets {
    order: Vec<usize>,
    /// Of every example. Those that are not among these have 0.
    weights: Array1<f64>,
    events: Vec<Event>,
}

struct Event {
    example: usize,
    /// The places, in the order, of the first event at this time and of the first example after those events.
    first: usize,
    beyond: usize,
    /// The share of those events that count as having happened already, and their mean weight.
    past: f64,
    weight: f64,
}

/// The likelihood at some scores.
pub(crate) struct Likelihood<'a> {
    sets: &'a RiskSets,
    /// Minus its logarithm.
    pub(crate) loss: f64,
    /// Each example's weight times exp(score − highest), and the sum of those in each event's risk set.
    risks: Array1<f64>,
    totals: Vec<f64>,
    highest: f64,
    /// The number of events that each example is expected to have had.
    expected: Array1<f64>,
}

impl RiskSets {
    pub(crate) fn new(spells: &Spells, weights: &[f64], examples: &[usize]) -> Self {
        let (order, mut events, mut first) = (spells.in_order(examples), Vec::new(), 0);
        for ties in order.chunk_by(|&a, &b| spells.are_tied(a, b)) {
            let (count, beyond) = (ties.len() as f64, first + ties.len());
            let weight = ties.iter().map(|&example| weights[example]).sum::<f64>() / count;
            let event =
                |(&example, past)| Event { example, first, beyond, past: f64::from(past) / count, weight };
            events.extend(ties.iter().filter(|&&example| spells.events[example]).zip(0_u32..).map(event));
            first = beyond;
        }
        let mut own = Array1::zeros(weights.len());
        examples.iter().for_each(|&example| own[example] = weights[example]);
        Self { order, weights: own, events }
    }

    pub(crate) fn of_all(spells: &Spells, weights: &[f64]) -> Self {
        Self::new(spells, weights, &(0..weights.len()).collect::<Vec<usize>>())
    }

    /// The total weight of the events.
    pub(crate) fn event_count(&self) -> f64 {
        self.events.iter().map(|event| event.weight).sum()
    }

    /// The sum of the examples' `values` over each event's risk set.
    fn sums(&self, values: &Array1<f64>) -> Vec<f64> {
        let mut later = vec![0.0; self.order.len() + 1];
        for (place, &example) in self.order.iter().enumerate().rev() {
            later[place] = later[place + 1] + values[example];
        }
        self.events
            .iter()
            .map(|own| (1.0 - own.past) * later[own.first] + own.past * later[own.beyond])
            .collect()
    }

    /// The transpose of [`Self::sums`]: for each example, the sum of the values of the events that it was at risk for.
    fn spread(&self, value: impl Fn(usize) -> f64) -> Array1<f64> {
        let mut steps = vec![0.0; self.order.len() + 1];
        for (index, event) in self.events.iter().enumerate() {
            let value = event.weight * value(index);
            steps[event.first] += (1.0 - event.past) * value;
            steps[event.beyond] += event.past * value;
        }
        let (mut sums, mut total) = (Array1::zeros(self.weights.len()), 0.0);
        for (&example, step) in self.order.iter().zip(steps) {
            total += step;
            sums[example] = total;
        }
        sums
    }

    /// `scores` are log hazards, one for every example.
    pub(crate) fn at(&self, scores: &Array1<f64>) -> Likelihood<'_> {
        let highest = self.order.iter().map(|&example| scores[example]).fold(f64::NEG_INFINITY, f64::max);
        // The floor keeps every risk set's total, and its square, above zero.
        let relative = scores.mapv(|score| (score - highest).clamp(-200.0, 0.0));
        let risks = relative.exp() * &self.weights;
        let totals = self.sums(&risks);
        let loss = |(event, total): (&Event, &f64)| {
            event.weight * total.ln() - self.weights[event.example] * (scores[event.example] - highest)
        };
        let (loss, expected) = (
            self.events.iter().zip(&totals).map(loss).sum(),
            self.spread(|event| totals[event].recip()) * &risks,
        );
        Likelihood { sets: self, loss, risks, totals, highest, expected }
    }
}

impl Likelihood<'_> {
    /// The martingale residuals, times the weights. They are minus the gradient of the loss in the scores.
    pub(crate) fn residuals(&self) -> Array1<f64> {
        let mut residuals = -&self.expected;
        self.sets.events.iter().for_each(|own| residuals[own.example] += self.sets.weights[own.example]);
        residuals
    }

    /// The Hessian of the loss in the scores, times `direction`.
    pub(super) fn curvature(&self, direction: &Array1<f64>) -> Array1<f64> {
        let sums = self.sets.sums(&(direction * &self.risks));
        direction * &self.expected
            - self.sets.spread(|event| sums[event] / self.totals[event].powi(2)) * &self.risks
    }

    /// For each event in turn, its example and the logarithm of the cumulative hazard of a score of 0 just after it.
    pub(crate) fn log_hazards(&self) -> impl Iterator<Item = (usize, f64)> {
        self.sets.events.iter().zip(&self.totals).scan(0.0, |hazard: &mut f64, (event, total)| {
            *hazard += event.weight / total;
            Some((event.example, hazard.ln() - self.highest))
        })
    }
}
