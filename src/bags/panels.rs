//! Several panels for each bag, such as the tubes of a patient, each with its own features and its own points.
//!
//! Bags with panels have no features of their own, so a call that knows nothing of panels cannot take one for the whole.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Bags, Column, Covariate, Naming, Values};
use crate::runtime::{Error, Job, Report, Result, ensure, error, listing};

/// Bags with the named `panels`. `drops` says whether to leave out the bags that lack one.
pub(crate) fn join_panels(job: &Job, panels: &[(&str, &Bags)], drops: bool) -> Result<Bags> {
    ensure!(!panels.is_empty(), Argument, "there are no panels");
    let mut seen = HashSet::new();
    for &(name, bags) in panels {
        ensure!(!name.is_empty(), Argument, "each panel needs a name");
        ensure!(seen.insert(name), Argument, "two panels have the name \"{name}\"");
        ensure!(!bags.has_panels(), Argument, "the panel \"{name}\" has panels of its own");
    }
    let (first, positions) = (panels[0].1, shared_bags(job, panels, drops)?);
    let (mut aligned, mut covariates) = (Vec::new(), Vec::new());
    for (&(name, bags), positions) in panels.iter().zip(&positions) {
        let is_whole = positions.iter().copied().eq(0..bags.len());
        let bags = if is_whole { bags.clone() } else { bags.subset_in_rows(job, positions)? };
        for own in bags.covariates() {
            let agrees = |known: &Covariate| known.name != own.name || are_equal(&known.values, &own.values);
            ensure!(
                covariates.iter().all(agrees),
                Data,
                "the covariate \"{}\" differs between the panels",
                own.name
            );
            covariates.push(own.clone());
        }
        aligned.push(Bags { panel_name: Some(name.into()), ..bags });
    }
    // The order in which they were given must not decide any draw.
    aligned.sort_by(|a, b| a.panel_name.cmp(&b.panel_name));
    let grouped_by_id = first.grouped_by_id || positions[0].len() < first.len();
    let bags = Bags { grouped_by_id, ..Bags::of_panels(aligned) };
    Ok(covariates.into_iter().fold(bags, |bags, covariate| bags.with_covariate(covariate)))
}

fn are_equal(first: &Column, second: &Column) -> bool {
    match (first, second) {
        (Column::Numbers(first), Column::Numbers(second)) => first == second,
        (Column::Texts(first), Column::Texts(second)) => first == second,
        _ => false,
    }
}

/// For each panel, the positions of the bags that all panels have, in the order of the first.
fn shared_bags(job: &Job, panels: &[(&str, &Bags)], drops: bool) -> Result<Vec<Vec<usize>>> {
    let (first, count) = (panels[0].0, panels[0].1.len());
    if panels.iter().all(|(_, bags)| bags.names().is_none()) {
        let by_position = |&(name, bags): &(&str, &Bags)| {
            let own = bags.len();
            ensure!(
                own == count,
                Data,
                "the panel \"{name}\" has {own} bags, but \"{first}\" has {count}; name the bags to join them by id"
            );
            Ok((0..count).collect())
        };
        return panels.iter().map(by_position).collect();
    }
    let (mut places, mut all, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (panel, bags) in panels {
        let names = bags.names().ok_or_else(|| {
            error!(
                Data,
                "the bags of the panel \"{panel}\" have no names, so they cannot be joined to the others"
            )
        })?;
        let mut place_of = HashMap::new();
        for (place, name) in names.iter().enumerate() {
            let is_new = place_of.insert(name, place).is_none();
            ensure!(is_new, Data, "the panel \"{panel}\" has two bags named \"{name}\"");
        }
        all.extend(names.iter().filter(|name| seen.insert(*name)));
        places.push(place_of);
    }
    let gap = |((panel, _), places): (&(&str, &Bags), &HashMap<&String, usize>)| {
        let absent = all.iter().filter(|name| !places.contains_key(*name));
        (places.len() < all.len())
            .then(|| format!("the panel \"{panel}\" lacks the bags {}", listing(absent)))
    };
    let gaps = panels.iter().zip(&places).filter_map(gap).collect::<Vec<String>>().join("; ");
    let total = all.len();
    all.retain(|name| places.iter().all(|places| places.contains_key(name)));
    ensure!(!all.is_empty(), Data, "no bag is in every panel, so check their ids: {gaps}");
    if !gaps.is_empty() {
        ensure!(
            drops,
            Data,
            "{gaps}; leave out a panel, or those bags, as \"missing\" set to \"drop_bags\" does"
        );
        job.warn(&format!("left out {} of {total} bags: {gaps}", total - all.len()));
    }
    Ok(places.iter().map(|places| all.iter().map(|name| places[name]).collect()).collect())
}

impl Bags {
    /// Takes named panels of the same bags. A bag's size is that of all its panels together.
    pub(super) fn of_panels(panels: Vec<Self>) -> Self {
        let total = |bag| panels.iter().map(|panel| panel.offsets[bag]).sum();
        let offsets: Vec<usize> = (0..=panels[0].len()).map(total).collect();
        let blank = Self::assemble(Values::F64(Vec::new()), 0, &offsets, None, Naming::default());
        let bare = |panel: &Self| Self { covariates: Arc::default(), ..panel.clone() };
        Self { names: panels[0].names.clone(), panels: panels.iter().map(bare).collect(), ..blank }
    }

    pub(crate) fn has_panels(&self) -> bool {
        !self.panels.is_empty()
    }

    /// The sorted names of the panels, if there are any.
    pub fn panel_names(&self) -> impl Iterator<Item = &str> {
        self.panels.iter().filter_map(Self::panel_name)
    }

    /// Which panel of other bags these are.
    pub(crate) fn panel_name(&self) -> Option<&str> {
        self.panel_name.as_deref()
    }

    /// One panel alone, with the bags' covariates. It shares their points.
    pub fn panel(&self, name: &str) -> Result<Self> {
        ensure!(self.has_panels(), Argument, "these bags have no panels");
        self.parts().find(|part| part.panel_name() == Some(name)).ok_or_else(|| {
            error!(Data, "the bags have no panel \"{name}\"; they have {}", listing(self.panel_names()))
        })
    }

    /// Each panel, or else just these bags.
    pub(crate) fn parts(&self) -> impl Iterator<Item = Self> {
        let own = if self.has_panels() { &self.panels[..] } else { std::slice::from_ref(self) };
        own.iter().map(|part| Self {
            covariates: self.covariates.clone(),
            grouped_by_id: self.grouped_by_id,
            ..part.clone()
        })
    }

    /// These bags with the points that `map` gives for each of their [parts](Self::parts).
    pub(crate) fn map_parts(&self, map: impl Fn(&Self) -> Result<Self>) -> Result<Self> {
        if !self.has_panels() {
            return map(self);
        }
        let mapped = |part: Self| map(&part).map_err(|cause| part.in_panel(cause));
        Ok(self.with_panels(self.parts().map(mapped).collect::<Result<_>>()?))
    }

    /// These bags with other panels.
    pub(crate) fn with_panels(&self, panels: Vec<Self>) -> Self {
        let (covariates, grouped_by_id) = (self.covariates.clone(), self.grouped_by_id);
        Self { covariates, grouped_by_id, ..Self::of_panels(panels) }
    }

    /// Says in which panel a call failed.
    pub(crate) fn in_panel(&self, cause: Error) -> Error {
        let Some(name) = self.panel_name() else { return cause };
        Error { message: format!("in the panel \"{name}\", {}", cause.message), ..cause }
    }

    /// Refuses `what` for bags with panels.
    pub(crate) fn require_one_panel(&self, what: &str) -> Result<()> {
        ensure!(
            !self.has_panels(),
            Argument,
            "{what} takes one panel, but these bags have the panels {}; pick one with panel(), which is dk_bags_panel in C",
            listing(self.panel_names())
        );
        Ok(())
    }

    pub(super) fn describe_panels(&self, report: &mut Report) {
        if self.has_panels() {
            report.add_texts("panels", self.panel_names());
        }
        if let Some(name) = self.panel_name() {
            report.add_texts("panel", [name]);
        }
    }
}
