//! Features by name: matching, selecting, and telling which ones describe the whole bag.

use std::collections::{HashMap, HashSet};

use super::{Bags, Element, Values, for_values, mention};
use crate::runtime::{Job, Result, Settings, ensure, listing, memory};

pub(super) fn check_names(names: &[String], dim: usize) -> Result<Vec<String>> {
    ensure!(names.len() == dim, Argument, "there are {} feature names for {dim} columns", names.len());
    let mut seen = HashSet::new();
    let repeated: Vec<&String> = names.iter().filter(|name| !seen.insert(*name)).collect();
    ensure!(
        repeated.is_empty(),
        Data,
        "feature names must differ, but these are repeated: {}",
        listing(repeated)
    );
    Ok(names.to_vec())
}

impl Bags {
    /// The columns that hold the `dim` features which `owner` expects: by name if both sides have names.
    pub(crate) fn find_features(
        &self,
        names: Option<&[String]>,
        dim: usize,
        owner: &str,
    ) -> Result<Vec<usize>> {
        if dim > 0 {
            self.require_coordinates(&format!("a comparison with {owner}"))?;
        }
        ensure!(
            dim > 0 || self.dim == 0,
            Data,
            "the bags have coordinates, but the items of {owner} have none"
        );
        let (Some(wanted), Some(present)) = (names, self.feature_names()) else {
            ensure!(self.dim == dim, Data, "the bags have {} features, not the {dim} of {owner}", self.dim);
            return Ok((0..dim).collect());
        };
        let column_of: HashMap<&String, usize> = present.iter().zip(0..).collect();
        let missing: Vec<&String> = wanted.iter().filter(|name| !column_of.contains_key(name)).collect();
        ensure!(
            missing.is_empty(),
            Data,
            "the bags lack these features of {owner}: {}; they have {}",
            listing(missing),
            listing(present)
        );
        Ok(wanted.iter().map(|name| column_of[name]).collect())
    }

    /// These bags with just the features that `owner` expects, in its order.
    pub(crate) fn matched(&self, names: Option<&[String]>, dim: usize, owner: &str) -> Result<Self> {
        self.select_features(&self.find_features(names, dim, owner)?)
    }

    pub(crate) fn select_features(&self, columns: &[usize]) -> Result<Self> {
        if columns.iter().copied().eq(0..self.dim) {
            return Ok(self.clone());
        }
        let names =
            self.feature_names().map(|names| columns.iter().map(|&column| names[column].clone()).collect());
        self.map_coordinates(|points| points.with_values(points.copy_values(columns)?, columns.len(), names))
    }

    /// These columns of the points, bag after bag, in their own type.
    pub(crate) fn copy_values(&self, columns: &[usize]) -> Result<Values> {
        for_values!(self.values(), values => {
            let mut copy = memory::zeros(self.point_count(), columns.len(), "the points")?;
            for (out, row) in copy.chunks_mut(columns.len()).zip(self.rows()) {
                for (out, column) in out.iter_mut().zip(columns) {
                    *out = values[row.stored * self.dim + column];
                }
            }
            Ok(Element::into_values(copy))
        })
    }

    /// Each bag's value of a feature, if that never varies within a bag.
    pub(crate) fn bag_level_values(&self, feature: usize) -> Option<Vec<f64>> {
        (0..self.len())
            .map(|bag| {
                let mut values = self.rows_of(bag).map(|row| self.value(row.stored, feature));
                values.next().filter(|&first| values.all(|value| value == first))
            })
            .collect()
    }

    /// Whether a feature is whole numbers that rise through all bags, as the row names of a CSV file do. A short table
    /// may do that by chance.
    fn numbers_the_rows(&self, feature: usize) -> bool {
        let mut last = f64::NEG_INFINITY;
        let mut values = self.rows().map(|row| self.value(row.stored, feature));
        self.len() > 1
            && self.point_count() >= 100
            && values.all(|value| value.fract() == 0.0 && value > std::mem::replace(&mut last, value))
    }

    /// Whether a feature is named time and never falls within a bag, like the clock that a cytometer records.
    fn is_clock(&self, feature: usize) -> bool {
        let rises = |bag| self.rows_of(bag).map(|row| self.value(row.stored, feature)).is_sorted();
        self.feature_names().is_some_and(|names| names[feature].eq_ignore_ascii_case("time"))
            && (0..self.len()).all(rises)
    }

    /// The columns that hold codes for text. They cannot be features, so each must describe the whole bag.
    fn text_columns(&self, names: &[String]) -> Result<Vec<usize>> {
        ensure!(self.feature_names().is_some(), Option, "\"text_features\" needs \"feature_names\"");
        let columns = self.find_features(Some(names), self.dim, "\"text_features\"")?;
        let varying: Vec<&String> = names
            .iter()
            .zip(&columns)
            .filter_map(|(name, &column)| self.bag_level_values(column).is_none().then_some(name))
            .collect();
        ensure!(
            varying.is_empty(),
            Data,
            "features must be numbers or logical, but these columns are not: {}; recode them, or name the features to use",
            listing(varying)
        );
        Ok(columns)
    }

    /// Leaves out text, and the columns that give away the bag: those that look like the outcome or a batch, row
    /// numbers, and a clock.
    pub(super) fn without_unwanted_features(self, job: &Job, settings: Settings) -> Result<Self> {
        let text = settings.texts("text_features").map(|names| self.text_columns(names)).transpose()?;
        let (text, rule) = (text.unwrap_or_default(), settings.choice("bag_level_features"));
        let mut kept: Vec<usize> = (0..self.dim).filter(|feature| !text.contains(feature)).collect();
        ensure!(!kept.is_empty(), Data, "the points have no features that are numbers");

        let warn = |columns: &[usize], what: &str, advice: &str| {
            let names: Vec<String> =
                columns.iter().map(|&column| mention(job, self.feature_names(), column)).collect();
            if !names.is_empty() {
                job.warn(&format!("left out the columns that {what}: {}{advice}", names.join(", ")));
            }
        };
        warn(&text, "are not numbers and never vary within a bag", "");
        // With nothing else that varies within a bag, such columns are the data.
        let others_vary =
            |others: &[usize]| others.iter().any(|&feature| self.bag_level_values(feature).is_none());
        if rule == "drop" {
            let differs_by_bag = |values: Vec<f64>| values.iter().any(|&value| value != values[0]);
            let (steady, others): (Vec<usize>, Vec<usize>) =
                kept.iter().partition(|&&feature| self.bag_level_values(feature).is_some_and(differs_by_bag));
            let (counters, others): (Vec<usize>, Vec<usize>) =
                others.iter().partition(|&&feature| self.numbers_the_rows(feature));
            if others_vary(&others) {
                let advice = "; name the features to keep them";
                warn(&steady, "vary between bags but never within one", advice);
                warn(&counters, "just number the rows", advice);
                kept = others;
            }
        }
        if rule != "keep" {
            let (clocks, others): (Vec<usize>, Vec<usize>) =
                kept.iter().partition(|&&feature| self.is_clock(feature));
            if !clocks.is_empty() && others_vary(&others) {
                let advice = "; to keep them, name the features or set bag_level_features to \"keep\"";
                warn(&clocks, "look like a clock, never falling within a bag", advice);
                kept = others;
            }
        }
        self.select_features(&kept)
    }
}
