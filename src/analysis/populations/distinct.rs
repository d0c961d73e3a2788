//! Which of the gates that were found say something of their own.

use super::design::{Contrast, Design, Fit};
use super::grid::{Band, Grid, count};
use super::null::Null;
use super::search::Found;
use super::seeds::MOST_MARKERS;
use crate::runtime::{Job, Result};

/// Two populations look alike in a marker if their mean ranks are closer than this share of all points.
const ALIKE: f64 = 0.25;

pub(super) struct Population {
    pub(super) found: Found,
    /// The places of its points, which no earlier population has.
    pub(super) places: Vec<u64>,
    pub(super) statistic: f64,
    pub(super) p_value: f64,
}

pub(super) struct Judge<'a> {
    pub(super) grid: &'a Grid,
    pub(super) design: &'a Design,
    pub(super) contrasts: &'a [Contrast],
    pub(super) null: &'a Null<MOST_MARKERS>,
    pub(super) alpha: f64,
}

fn without(places: &[u64], others: &[u64]) -> Vec<u64> {
    places.iter().zip(others).map(|(own, other)| own & !other).collect()
}

fn are_opposed(first: &Found, second: &Found) -> bool {
    first.target == second.target && first.fit.product * second.fit.product < 0.0
}

impl Judge<'_> {
    /// `found` are in the order of the search, with their p-values among the points that it had left.
    pub(super) fn distinct(&self, job: &Job, found: &[(Found, f64)]) -> Result<Vec<Population>> {
        let (mut populations, mut free) = (Vec::<Population>::new(), self.grid.used.clone());
        for (index, (own, p_value)) in found.iter().enumerate() {
            job.poll()?;
            // It must differ as a share of the whole bag too, which is what is reported.
            let (fit, places) = (self.fit(own, &free, &self.grid.used), self.grid.within(&free, &own.gate));
            let statistic = fit.statistic.min(own.fit.statistic);
            let earlier = populations.last().map_or(0.0, |last| last.p_value);
            let p_value = self.p_value(own, statistic).max(*p_value).max(earlier);
            if p_value <= self.alpha
                && fit.product * own.fit.product > 0.0
                && !found[index + 1..].iter().any(|(later, _)| self.is_crowded_out(own, later))
                && !populations.iter().any(|earlier| self.repeats(own, &places, earlier))
            {
                free = without(&free, &places);
                populations.push(Population { found: own.clone(), places, statistic, p_value });
            }
        }
        Ok(populations)
    }

    /// Of the gate's part of the `chosen` places, as a share of those of `among`.
    fn fit(&self, found: &Found, chosen: &[u64], among: &[u64]) -> Fit {
        let shares = self.grid.shares_among(&self.grid.within(chosen, &found.gate), among);
        self.design.fit_one(&shares, &self.contrasts[found.target])
    }

    fn p_value(&self, found: &Found, statistic: f64) -> f64 {
        self.null.p_value(self.null.score(found.gate.len() - 1, statistic))
    }

    /// Whether a share only moves to make room for another, which changes by a greater factor.
    fn is_crowded_out(&self, own: &Found, other: &Found) -> bool {
        let used = &self.grid.used;
        let change = |found: &Found| {
            self.fit(found, used, used).product.powi(2) / count(&self.grid.within(used, &found.gate)) as f64
        };
        let rest = without(used, &self.grid.within(used, &other.gate));
        are_opposed(own, other)
            && change(other) > change(own)
            && self.p_value(own, self.fit(own, &rest, &rest).statistic) > self.alpha
    }

    /// Whether a gate, which has these `places` to itself, is only an earlier one with its edge moved, a sliver beside
    /// it, or its other side.
    fn repeats(&self, own: &Found, places: &[u64], earlier: &Population) -> bool {
        if are_opposed(own, &earlier.found) {
            return matches!((&own.gate[..], &earlier.found.gate[..]), ([a], [b]) if a.marker == b.marker);
        }
        let shared = count(&self.grid.within(&earlier.places, &own.gate));
        let sizes = [count(&earlier.places), count(&self.grid.within(&self.grid.used, &own.gate))];
        let is_alike = |band: &Band| {
            let marker = &self.grid.markers[band.marker];
            (marker.mean_rank(&earlier.places) - marker.mean_rank(places)).abs() < ALIKE
        };
        let overlaps = 2 * shared > sizes[0].min(sizes[1]) && 10 * shared > sizes[0].max(sizes[1]);
        overlaps || own.gate.iter().chain(&earlier.found.gate).all(is_alike)
    }
}
