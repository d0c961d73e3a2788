//! What count bags add to point bags: each point is one of a shared set of items.

use std::collections::HashMap;
use std::sync::Arc;

use ndarray::Array2;

use super::{Bags, Naming, Values};
use crate::runtime::{Report, Result, ensure, memory};

/// The items that count bags share. Their coordinates, if any, are the bags' stored rows.
#[derive(Debug)]
pub(crate) struct Items {
    pub(crate) count: usize,
    pub(crate) names: Option<Vec<String>>,
    /// The caller's kernel between items: symmetric, and positive semi-definite but for rounding.
    pub(crate) kernel: Option<Array2<f64>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Tally {
    pub(crate) items: Arc<Items>,
    /// The item of each stored entry. No item is repeated within a bag.
    pub(super) entries: Arc<Vec<u32>>,
    /// Each bag's total count, or 0 if its counts are not whole and so are no sample of known size.
    pub(crate) draws: Arc<[f64]>,
}

impl Items {
    /// The place of each `wanted` item among the `count` items of `owner`: by name if both have names, and by position
    /// if neither has, or if the names are just the positions.
    pub(crate) fn places_among(
        &self,
        wanted: impl Iterator<Item = usize>,
        names: Option<&[String]>,
        count: usize,
        owner: &str,
    ) -> Result<Vec<Option<usize>>> {
        let (Some(own), Some(names)) = (&self.names, names) else {
            ensure!(
                self.count == count,
                Data,
                "the bags have {} items, not the {count} of {owner}; name the items of both to match them",
                self.count
            );
            // The order of named items may be the library's own, which says nothing about the other side's columns.
            let are_positions = |names: &[String]| {
                (0..=1).any(|first| {
                    names.iter().zip(first..).all(|(name, place)| name.parse() == Ok::<usize, _>(place))
                })
            };
            ensure!(
                self.names.as_deref().or(names).is_none_or(are_positions),
                Data,
                "only the items of {} have names; name those of both, since by position they could misalign",
                if names.is_some() { owner } else { "these bags" }
            );
            return Ok(wanted.map(Some).collect());
        };
        let place_of: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let shares = own.iter().any(|name| place_of.contains_key(name));
        ensure!(shares, Data, "the bags share no item's name with {owner}");
        Ok(wanted.map(|item| place_of.get(&own[item]).copied()).collect())
    }
}

impl Tally {
    pub(crate) fn new(items: Arc<Items>, entries: Vec<u32>, draws: Vec<f64>) -> Self {
        Self { items, entries: Arc::new(entries), draws: draws.into() }
    }

    pub(super) fn subset(&self, chosen: &[usize]) -> Self {
        Self { draws: chosen.iter().map(|&bag| self.draws[bag]).collect(), ..self.clone() }
    }
}

impl Bags {
    /// The number of items, if these are count bags.
    pub fn item_count(&self) -> Option<usize> {
        self.tally().map(|tally| tally.items.count)
    }

    /// The items' names, if these are count bags that have them.
    pub fn item_names(&self) -> Option<&[String]> {
        self.tally()?.items.names.as_deref()
    }

    /// For count bags, a row for each entry, bag after bag: the zero-based position of its item, and its weight.
    /// Results that have a row for each point have these rows.
    pub fn to_entries(&self) -> Result<Array2<f64>> {
        self.require_one_panel("a list of entries")?;
        ensure!(self.tally.is_some(), Argument, "only count bags have entries; these are bags of points");
        let mut entries = memory::matrix(self.point_count(), 2, "the entries")?;
        for (entry, row) in memory::flat_mut(&mut entries).chunks_mut(2).zip(self.rows()) {
            entry.copy_from_slice(&[row.stored as f64, row.weight]);
        }
        Ok(entries)
    }

    /// Count bags with just their counts, under the identity kernel.
    pub(crate) fn without_item_space(&self) -> Option<Self> {
        let tally = self.tally()?;
        let items =
            Arc::new(Items { count: tally.items.count, names: tally.items.names.clone(), kernel: None });
        let values = Arc::new(Values::F64(Vec::new()));
        let tally = Some(Tally { items, ..tally.clone() });
        Some(Self { values, dim: 0, features: None, tally, ..self.clone() })
    }

    pub(crate) fn tally(&self) -> Option<&Tally> {
        self.tally.as_ref()
    }

    /// Makes count bags of bags whose stored rows are the items' coordinates.
    pub(crate) fn with_tally(self, tally: Tally) -> Self {
        Self { tally: Some(tally), ..self }
    }

    /// False for count bags with only an item kernel, or with neither.
    pub(crate) fn has_coordinates(&self) -> bool {
        self.dim > 0
    }

    /// Refuses `what` for count bags whose items are not points.
    pub(crate) fn require_coordinates(&self, what: &str) -> Result<()> {
        self.require_one_panel(what)?;
        ensure!(
            self.has_coordinates(),
            Argument,
            "{what} needs points, but these count bags have no item coordinates; give them some, or encode them"
        );
        Ok(())
    }

    pub(super) fn describe_items(&self, report: &mut Report) {
        let Some(Tally { items, .. }) = self.tally() else { return };
        let without_coordinates = if items.kernel.is_some() { "matrix" } else { "identity" };
        report.add_count("items", items.count);
        report.add_texts(
            "item_kernel",
            [if self.has_coordinates() { "coordinates" } else { without_coordinates }],
        );
        report.add_names("item_names", items.names.as_deref());
    }

    /// One bag of the stored rows: the items of count bags.
    pub(crate) fn item_points(&self) -> Self {
        let count = self.item_count().expect("only count bags have items");
        let empty = Self::assemble(Values::F64(Vec::new()), self.dim, &[0, count], None, Naming::default());
        Self { values: self.values.clone(), features: self.features.clone(), ..empty }
    }

    /// One bag of these items.
    pub(crate) fn some_items(&self, items: &[usize]) -> Self {
        let tally = self.tally().expect("only count bags have items");
        let entries = items.iter().map(|&item| item as u32).collect();
        Self { offsets: [0, items.len()].into(), ..self.item_points() }.with_tally(Tally::new(
            tally.items.clone(),
            entries,
            vec![0.0],
        ))
    }

    /// Applies a map of points. Count bags pass each item through it once, and stay count bags.
    pub(crate) fn map_coordinates(&self, map: impl FnOnce(&Self) -> Result<Self>) -> Result<Self> {
        if self.tally.is_none() {
            return map(self);
        }
        let Self { values, dim, features, .. } = map(&self.item_points())?;
        Ok(Self { values, dim, features, ..self.clone() })
    }

    /// The same bags with other entries, given bag after bag, on items with these coordinates.
    pub(crate) fn recounted(
        &self,
        (values, dim): (Values, usize),
        offsets: &[usize],
        weights: Vec<f64>,
        tally: Tally,
    ) -> Self {
        let Self { values, weights, starts, offsets, .. } =
            Self::assemble(values, dim, offsets, Some(weights), Naming::default());
        Self { values, weights, dim, starts, offsets, features: None, tally: Some(tally), ..self.clone() }
    }

    /// The items of a count bag, and their weights unless those are equal.
    pub(crate) fn entries_of(&self, bag: usize) -> (&[u32], Option<&[f64]>) {
        let items = &self.tally().expect("only count bags have items").entries;
        let entries = self.starts[bag]..self.starts[bag] + self.size(bag);
        (&items[entries.clone()], self.weights.as_ref().map(|weights| &weights[entries]))
    }
}
