//! Features that follow a pattern within a bag: constants, clocks and row numbers.

use std::collections::HashSet;

use super::Bags;

/// A feature that `rises` or `counts` within a bag.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trend {
    /// Both are NaN if every value is missing.
    pub(super) least: f64,
    pub(super) greatest: f64,
    /// Whether its values, apart from missing ones, never fall.
    pub(super) rises: bool,
    /// Whether they are whole numbers, all different.
    pub(super) counts: bool,
}

impl Trend {
    /// `values` gives them afresh, since only those that fall need to be remembered.
    pub(super) fn of<I: Iterator<Item = f64>>(values: impl Fn() -> I) -> Option<Self> {
        let start = Self { least: f64::NAN, greatest: f64::NAN, rises: true, counts: true };
        let rising = values().try_fold(start, |trend, value| {
            let counts = trend.counts && value.fract() == 0.0 && value != trend.greatest;
            let falls = value < trend.greatest;
            (!falls).then(|| Self { counts, ..trend.including(value) })
        });
        rising.or_else(|| {
            let mut seen = HashSet::new();
            values().try_fold(Self { rises: false, ..start }, |trend, value| {
                (value.fract() == 0.0 && seen.insert((value + 0.0).to_bits())).then(|| trend.including(value))
            })
        })
    }

    fn including(self, value: f64) -> Self {
        Self { least: self.least.min(value), greatest: self.greatest.max(value), ..self }
    }
}

impl Bags {
    pub(super) fn trend(&self, bag: usize, feature: usize) -> Option<Trend> {
        match &self.external {
            Some(external) => external.trend(self.starts[bag], feature),
            None => Trend::of(|| self.rows_of(bag).map(|row| self.value(row.stored, feature))),
        }
    }

    /// Each bag's value of a feature, if that never varies within a bag.
    pub(crate) fn bag_level_values(&self, feature: usize) -> Option<Vec<f64>> {
        let steady = |Trend { least, greatest, .. }| (least == greatest || least.is_nan()).then_some(least);
        (0..self.len()).map(|bag| steady(self.trend(bag, feature)?)).collect()
    }
}
