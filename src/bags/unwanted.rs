//! Columns that give away the bag: those that look like the outcome or a batch, row numbers, and a clock.

use super::trend::Trend;
use super::{Bags, mention};
use crate::runtime::{Job, Result, Settings, ensure, listing};

impl Bags {
    /// Whether a feature is whole numbers that rise through all bags, as the row names of a CSV file do. A short table
    /// may do that by chance.
    fn numbers_the_rows(&self, feature: usize) -> bool {
        let mut last = f64::NEG_INFINITY;
        let mut goes_on =
            |trend: Trend| trend.counts && trend.first > std::mem::replace(&mut last, trend.last);
        self.len() > 1
            && self.point_count() >= 100
            && (0..self.len()).all(|bag| self.trend(bag, feature).is_some_and(&mut goes_on))
    }

    /// Whether a feature is named time and never falls within a bag, like the clock that a cytometer records.
    fn is_clock(&self, feature: usize) -> bool {
        let rises = |bag| self.trend(bag, feature).is_some();
        self.feature_names().is_some_and(|names| names[feature].eq_ignore_ascii_case("time"))
            && (0..self.len()).all(rises)
    }

    /// The features to keep. The `text` columns hold codes.
    pub(super) fn wanted_features(
        &self,
        job: &Job,
        text: &[usize],
        settings: Settings,
    ) -> Result<Vec<usize>> {
        let (rule, has_levels) = (settings.choice("bag_level_features"), settings.is_set("text_levels"));
        let (steady_text, varying): (Vec<usize>, Vec<usize>) =
            text.iter().partition(|&&column| self.bag_level_values(column).is_some());
        ensure!(
            has_levels || varying.is_empty(),
            Data,
            "features must be numbers or logical, but these columns are not: {}; give their \"text_levels\", or name the features to use",
            listing(varying.iter().flat_map(|&column| self.feature_names().map(|names| &names[column])))
        );
        let steady_text = if has_levels && rule == "keep" { Vec::new() } else { steady_text };
        let mut kept: Vec<usize> = (0..self.dim).filter(|feature| !steady_text.contains(feature)).collect();
        ensure!(!kept.is_empty(), Data, "the points have no features that are numbers or vary within a bag");

        let warn = |columns: &[usize], what: &str, advice: &str| {
            let names: Vec<String> =
                columns.iter().map(|&column| mention(job, self.feature_names(), column)).collect();
            if !names.is_empty() {
                job.warn(&format!("left out the columns that {what}: {}{advice}", names.join(", ")));
            }
        };
        warn(&steady_text, "are not numbers and never vary within a bag", "");
        // With nothing else that varies within a bag, such columns are the data.
        let others_vary =
            |others: &[usize]| others.iter().any(|&feature| self.bag_level_values(feature).is_none());
        if rule == "drop" || (rule == "drop_named" && self.feature_names().is_some()) {
            let differs_by_bag = |mut values: Vec<f64>| {
                values.retain(|value| !value.is_nan());
                values.iter().any(|&value| value != values[0])
            };
            let (steady, others): (Vec<usize>, Vec<usize>) =
                kept.iter().partition(|&&feature| self.bag_level_values(feature).is_some_and(differs_by_bag));
            let (counters, others): (Vec<usize>, Vec<usize>) = others
                .iter()
                .partition(|&feature| !text.contains(feature) && self.numbers_the_rows(*feature));
            if others_vary(&others) {
                let advice = "; name the features to keep them";
                warn(&steady, "vary between bags but never within one", advice);
                warn(&counters, "just number the rows", advice);
                kept = others;
            }
        }
        if rule != "keep" {
            let (clocks, others): (Vec<usize>, Vec<usize>) =
                kept.iter().partition(|&feature| !text.contains(feature) && self.is_clock(*feature));
            if !clocks.is_empty() && others_vary(&others) {
                let advice = "; to keep them, name the features or set bag_level_features to \"keep\"";
                warn(&clocks, "look like a clock, never falling within a bag", advice);
                kept = others;
            }
        }
        Ok(kept)
    }
}
