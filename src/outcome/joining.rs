//! How labels are matched to bags: by position, or by id.

use std::collections::HashMap;

use super::label_values::LabelValues;
use super::labels::Labels;
use crate::bags::{Bags, mention};
use crate::runtime::{Job, Report, Result, ensure, error, listing};

/// The bags that have a label, with their labels.
pub(crate) struct Labelled {
    pub(crate) bags: Bags,
    pub(crate) labels: Labels,
    pub(crate) left_out: LeftOut,
}

/// The bags whose label is missing: their positions as the caller's language counts, and their names.
#[derive(Clone, Debug, Default)]
pub(crate) struct LeftOut {
    pub(crate) positions: Vec<f64>,
    pub(crate) names: Option<Vec<String>>,
}

impl LeftOut {
    pub(crate) fn describe(&self, report: &mut Report) {
        if !self.positions.is_empty() {
            report.add_numbers("left_out", self.positions.iter().copied());
            report.add_names("left_out_names", self.names.as_deref());
        }
    }
}

impl Labels {
    /// Leaves out the bags whose label is missing, with a warning that names them.
    pub(crate) fn without_missing(&self, job: &Job, bags: &Bags) -> Result<Labelled> {
        let rows = self.rows(bags, "label")?;
        let (missing, kept): (Vec<usize>, Vec<usize>) =
            (0..bags.len()).partition(|&bag| self.values.is_missing(rows[bag]));
        if missing.is_empty() {
            return Ok(Labelled { bags: bags.clone(), labels: self.clone(), left_out: LeftOut::default() });
        }
        ensure!(!kept.is_empty(), Data, "the label of every bag is missing");
        let labels = self.of_some(bags, &kept, "label")?;
        let left_out = LeftOut {
            positions: missing.iter().map(|&bag| job.position(bag) as f64).collect(),
            names: bags.names().map(|names| missing.iter().map(|&bag| names[bag].clone()).collect()),
        };
        let named =
            left_out.names.as_ref().map_or_else(|| listing(&left_out.positions).replace('"', ""), listing);
        job.warn(&format!(
            "{} of the {} bags are left out, since their label is missing: {named}",
            missing.len(),
            bags.len()
        ));
        Ok(Labelled { bags: bags.subset(job, &kept)?, labels, left_out })
    }

    /// The labels, groups, weights and folds of the `kept` bags. Those with ids need no change.
    fn of_some(&self, bags: &Bags, kept: &[usize], what: &str) -> Result<Self> {
        let mut some = self.clone();
        if self.ids.is_none() {
            self.rows(bags, what)?;
            some.values = self.values.select(kept);
        }
        for (extra, what) in
            [(&mut some.groups, "group"), (&mut some.weights, "weight"), (&mut some.folds, "fold")]
        {
            if let Some(extra) = extra {
                **extra = extra.of_some(bags, kept, what)?;
            }
        }
        Ok(some)
    }

    /// One value for each bag, in the bags' order. `what` names the values in messages.
    pub(super) fn join(&self, job: &Job, bags: &Bags, what: &str) -> Result<LabelValues> {
        let rows = self.rows(bags, what)?;
        let is_bad = |&bag: &usize| self.values.is_missing(rows[bag]) || self.values.is_infinite(rows[bag]);
        let missing: Vec<usize> = (0..rows.len()).filter(is_bad).collect();
        if let [first, others @ ..] = &missing[..] {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(", like those of {} more", others.len())
            };
            return Err(error!(
                Data,
                "the {what} of bag {} is missing or not finite{others}",
                mention(job, bags.names(), *first)
            ));
        }
        Ok(self.values.select(&rows))
    }

    /// The row of each bag's value.
    fn rows(&self, bags: &Bags, what: &str) -> Result<Vec<usize>> {
        let count = self.values.len();
        ensure!(self.values.width() > 0, Argument, "the {what}s have no columns");
        if let (Some(ids), Some(names)) = (&self.ids, bags.names()) {
            return self.rows_by_id(ids, names, what);
        }
        ensure!(
            self.ids.is_none(),
            Data,
            "the {what}s have ids, but the bags have no names to match them to; name the bags, or leave out the ids"
        );
        ensure!(
            !bags.is_grouped_by_id(),
            Data,
            "the bags were grouped by id, so each {what} needs its bag's id; by position they could misalign"
        );
        ensure!(count == bags.len(), Data, "there are {count} {what}s for {} bags", bags.len());
        Ok((0..count).collect())
    }

    fn rows_by_id(&self, ids: &[String], names: &[String], what: &str) -> Result<Vec<usize>> {
        let mut rows_of: HashMap<&str, Vec<usize>> = HashMap::new();
        ids.iter().enumerate().for_each(|(row, id)| rows_of.entry(id).or_default().push(row));
        // Software spells one number in many ways (100000, 1e+05, 007), so unique equal numbers match too.
        let ids_by_number = by_number(rows_of.keys().copied());
        let names_by_number = by_number(names.iter().map(String::as_str));
        let respelled = |name: &str| {
            let number = number_key(name)?;
            names_by_number[&number].and(*ids_by_number.get(&number)?)
        };
        let (mut rows, mut unmatched) = (Vec::new(), Vec::new());
        for name in names {
            let Some(found) = rows_of.get(name.as_str()).or_else(|| rows_of.get(respelled(name)?)) else {
                unmatched.push(name);
                continue;
            };
            let row = found[0];
            let same = |&other: &usize| {
                self.values.same(row, other) || (self.values.is_missing(row) && self.values.is_missing(other))
            };
            let steady = found.iter().all(same);
            ensure!(
                steady,
                Data,
                "the {what} varies within bag \"{name}\", or is missing in only some of its rows; each bag has one"
            );
            rows.push(row);
        }
        if unmatched.is_empty() {
            return Ok(rows);
        }
        rows.iter().for_each(|&row| drop(rows_of.remove(ids[row].as_str())));
        let spare: Vec<&String> = ids.iter().filter(|id| rows_of.remove(id.as_str()).is_some()).collect();
        let hint = if spare.is_empty() {
            String::new()
        } else {
            format!("; these ids match no bag: {}", listing(spare))
        };
        Err(error!(Data, "these bags have no {what}: {}{hint}", listing(unmatched)))
    }
}

/// The bits of an id that is a number which an f64 holds exactly enough to tell it from its neighbours.
fn number_key(id: &str) -> Option<u64> {
    id.parse::<f64>().ok().filter(|number| number.abs() < 1e15).map(|number| (number + 0.0).to_bits())
}

/// Each number's spelling, or `None` where it has several.
fn by_number<'a>(ids: impl Iterator<Item = &'a str>) -> HashMap<u64, Option<&'a str>> {
    let mut spellings = HashMap::new();
    for (number, id) in ids.filter_map(|id| Some((number_key(id)?, id))) {
        let spelling = spellings.entry(number).or_insert(Some(id));
        *spelling = spelling.filter(|&known| known == id);
    }
    spellings
}
