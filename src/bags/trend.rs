//! Features that never fall within a bag: constants, clocks and row numbers.

use super::Bags;

/// A feature whose values, apart from missing ones, never fall within a bag.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trend {
    /// Both are NaN if every value is missing.
    pub(super) first: f64,
    pub(super) last: f64,
    /// Whether it is whole numbers, each above the one before.
    pub(super) counts: bool,
}

impl Trend {
    pub(super) fn of(mut values: impl Iterator<Item = f64>) -> Option<Self> {
        values.try_fold(Self { first: f64::NAN, last: f64::NAN, counts: true }, |trend, value| {
            let counts = trend.counts && value.fract() == 0.0 && value != trend.last;
            let falls = value < trend.last;
            (!falls).then(|| Self { first: trend.first.min(value), last: trend.last.max(value), counts })
        })
    }
}

impl Bags {
    pub(super) fn trend(&self, bag: usize, feature: usize) -> Option<Trend> {
        match &self.external {
            Some(external) => external.trend(self.starts[bag], feature),
            None => Trend::of(self.rows_of(bag).map(|row| self.value(row.stored, feature))),
        }
    }

    /// Each bag's value of a feature, if that never varies within a bag.
    pub(crate) fn bag_level_values(&self, feature: usize) -> Option<Vec<f64>> {
        let steady = |Trend { first, last, .. }| (first == last || first.is_nan()).then_some(first);
        (0..self.len()).map(|bag| steady(self.trend(bag, feature)?)).collect()
    }
}
