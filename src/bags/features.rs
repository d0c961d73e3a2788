//! Features by name: matching, selecting, and telling which ones describe the whole bag.

use std::collections::{HashMap, HashSet};

use super::mismatch::stray_spaces;
use super::{Bags, Element, Values, for_values};
use crate::runtime::{Result, ensure, listing, memory};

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
        self.require_one_panel(&format!("a comparison with {owner}"))?;
        self.require_known_levels(names, owner)?;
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
            "the bags lack these features of {owner}: {}; they have {}{}",
            listing(&missing),
            listing(present),
            stray_spaces(&missing, present)
        );
        Ok(wanted.iter().map(|name| column_of[name]).collect())
    }

    /// These bags with just the features that `owner` expects, in its order.
    pub(crate) fn matched(&self, names: Option<&[String]>, dim: usize, owner: &str) -> Result<Self> {
        let bags = self.with_absent_levels(names, owner)?;
        bags.select_features(&bags.find_features(names, dim, owner)?)
    }

    /// These bags with zeros for the levels of `owner` that they lack. They may have no others.
    pub(crate) fn with_absent_levels(&self, names: Option<&[String]>, owner: &str) -> Result<Self> {
        self.require_known_levels(names, owner)?;
        self.with_levels(names)
    }

    fn require_known_levels(&self, names: Option<&[String]>, owner: &str) -> Result<()> {
        let unknown = self.unknown_levels(names);
        ensure!(
            unknown.is_empty(),
            Data,
            "the bags have levels that are not among those of {owner}: {}; to give all bags the same levels, make them in one call and take subsets",
            listing(unknown)
        );
        Ok(())
    }

    pub(crate) fn select_features(&self, columns: &[usize]) -> Result<Self> {
        if columns.iter().copied().eq(0..self.dim) {
            return Ok(self.clone());
        }
        let names =
            self.feature_names().map(|names| columns.iter().map(|&column| names[column].clone()).collect());
        if let Some(external) = &self.external {
            let external = Some(external.select(columns));
            return Ok(Self { external, dim: columns.len(), features: names, ..self.clone() });
        }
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

    /// A bag's values of a feature. Some can be missing only while the bags are being made.
    pub(super) fn known_values(&self, bag: usize, feature: usize) -> impl Iterator<Item = f64> {
        self.rows_of(bag).map(move |row| self.value(row.stored, feature)).filter(|value| !value.is_nan())
    }
}
