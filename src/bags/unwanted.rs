//! Columns that give away the bag: those that look like the outcome or a batch, row numbers, and a clock.

use super::trend::Trend;
use super::{Bags, mention};
use crate::runtime::{Job, Result, Settings, ensure, listing};

/// A pattern with a smaller chance than this is no accident.
const COINCIDENCE: f64 = 1e-3;

impl Bags {
    /// Whether a feature is whole numbers that never repeat, as the row names of a CSV file are: each bag has a stretch
    /// of its own, or together they leave no gap. A short table may do that by chance.
    fn numbers_the_rows(&self, feature: usize) -> bool {
        let counter = |bag| self.trend(bag, feature).filter(|trend| trend.counts);
        let Some(mut trends) = (0..self.len()).map(counter).collect::<Option<Vec<Trend>>>() else {
            return false;
        };
        // Measurements of a wide range seldom repeat either, so those out of order must be too dense for that.
        let repeats = |(size, trend): (usize, &Trend)| {
            (size * (size - 1) / 2) as f64 / (trend.greatest - trend.least + 1.0)
        };
        let chance = (-self.sizes().zip(&trends).map(repeats).sum::<f64>()).exp();
        let is_no_accident = trends.iter().all(|trend| trend.rises) || chance < COINCIDENCE;
        trends.sort_by(|a, b| a.least.total_cmp(&b.least));
        let are_apart = trends.windows(2).all(|pair| pair[0].greatest < pair[1].least);
        let greatest = trends.iter().map(|trend| trend.greatest).fold(f64::MIN, f64::max);
        let are_gapless = greatest - trends[0].least + 1.0 == self.point_count() as f64;
        self.len() > 1 && self.point_count() >= 100 && is_no_accident && (are_apart || are_gapless)
    }

    /// Whether a feature is named time and never falls within a bag, like the clock that a cytometer records.
    fn is_clock(&self, feature: usize) -> bool {
        let rises = |bag| self.trend(bag, feature).is_some_and(|trend| trend.rises);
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
