//! The population of each point of new bags.

use std::collections::{BTreeSet, HashMap};

use ndarray::{Array2, aview1};

use super::{Definition, Gates, Populations};
use crate::bags::{Bags, ROWS_PER_TASK, Row};
use crate::runtime::{Job, Result, ensure, listing, memory};

const OWNER: &str = "the populations";

type Assigner<'a> = Box<dyn Fn(Row) -> Option<usize> + Sync + 'a>;

impl Gates {
    /// The first rule that holds for a point.
    pub(super) fn first(&self, value_of: impl Fn(usize) -> f64) -> Option<usize> {
        self.rules.iter().position(|rule| rule.holds(&value_of))
    }

    /// The bags with a feature for each level of their categories that is known here, and their column for each
    /// feature. Named bags need only the features that the rules use.
    fn matched(&self, job: &Job, bags: &Bags) -> Result<(Bags, Vec<usize>)> {
        let (Some(names), Some(_)) = (&self.features, bags.feature_names()) else {
            return Ok((bags.clone(), bags.find_features(None, self.overall.len(), OWNER)?));
        };
        let used: BTreeSet<usize> =
            self.rules.iter().flat_map(|rule| &rule.0).map(|own| own.feature).collect();
        let wanted: Vec<String> = used.iter().map(|&feature| names[feature].clone()).collect();
        let mut new = bags.unknown_levels(Some(&wanted));
        new.retain(|level| !names.contains(level));
        if !new.is_empty() {
            job.warn(&format!(
                "the populations were found without these levels, so their points count as none of those in the rules: {}",
                listing(new)
            ));
        }
        let (bags, mut columns) = (bags.with_levels(Some(&wanted))?, vec![0; names.len()]);
        for (feature, column) in
            used.into_iter().zip(bags.find_features(Some(&wanted), names.len(), OWNER)?)
        {
            columns[feature] = column;
        }
        Ok((bags, columns))
    }
}

impl Populations {
    /// The number of populations, which may be 0.
    pub fn count(&self) -> usize {
        self.findings.len()
    }

    /// With the bags whose rows it takes.
    fn assigner(&self, job: &Job, bags: &Bags) -> Result<(Bags, Assigner<'_>)> {
        bags.require_one_panel("assigning populations")?;
        match &self.definition {
            Definition::Gates(gates) => {
                let (own, columns) = gates.matched(job, bags)?;
                Ok((
                    own.clone(),
                    Box::new(move |row| gates.first(|feature| own.value(row.stored, columns[feature]))),
                ))
            }
            Definition::Items(found) => {
                ensure!(
                    bags.tally().is_some(),
                    Argument,
                    "these populations are items, so they take count bags, not bags of points"
                );
                let (used, items) = (bags.usage()?.items, &bags.tally().expect("these are count bags").items);
                let places =
                    items.places_among(used.iter().copied(), found.names.as_deref(), found.count, OWNER)?;
                let by_place: HashMap<usize, usize> = found.positions.iter().copied().zip(0..).collect();
                let own = |(item, place): (usize, Option<usize>)| Some((item, *by_place.get(&place?)?));
                let by_item: HashMap<usize, usize> = used.into_iter().zip(places).filter_map(own).collect();
                Ok((bags.clone(), Box::new(move |row| by_item.get(&row.stored).copied())))
            }
        }
    }

    /// One column, in the caller's order of the points. NaN is no population.
    pub(crate) fn assign(&self, job: &Job, bags: &Bags) -> Result<Array2<f64>> {
        let (bags, population_of) = self.assigner(job, bags)?;
        let mut assigned = memory::matrix(bags.point_count(), 1, "the points' populations")?;
        job.for_each(
            memory::flat_mut(&mut assigned).chunks_mut(ROWS_PER_TASK).enumerate(),
            |(task, out)| {
                for (out, row) in out.iter_mut().zip(bags.rows_in(task * ROWS_PER_TASK..bags.point_count())) {
                    *out = population_of(row).map_or(f64::NAN, |population| population as f64);
                }
            },
        )?;
        bags.in_caller_order(assigned)
    }

    /// A row for each bag, and a column for each population.
    pub(crate) fn shares(&self, job: &Job, bags: &Bags) -> Result<Array2<f64>> {
        let (bags, population_of) = self.assigner(job, bags)?;
        let mut shares = memory::matrix(bags.len(), self.count(), "the shares")?;
        let by_bag = bags.map_bags(job, |bag| tally(bags.rows_of(bag), self.count(), &population_of))?;
        shares.rows_mut().into_iter().zip(by_bag).for_each(|(mut row, own)| row.assign(&aview1(&own)));
        Ok(shares)
    }
}

/// The share of these points that is of each of `count` kinds.
pub(super) fn tally(
    rows: impl IntoIterator<Item = Row>,
    count: usize,
    kind_of: impl Fn(Row) -> Option<usize>,
) -> Vec<f64> {
    let (mut weights, mut total) = (vec![0.0; count], 0.0);
    for row in rows {
        total += row.weight;
        kind_of(row).into_iter().for_each(|kind| weights[kind] += row.weight);
    }
    weights.into_iter().map(|weight| weight / total).collect()
}
