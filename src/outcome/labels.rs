//! Labels as the caller holds them, and how they are matched to bags.

use std::collections::HashMap;

use ndarray::{Array2, ArrayView2, Axis};

use crate::bags::{Bags, Column, Covariate, mention, number_text};
use crate::runtime::{Job, Result, ensure, error, listing};

/// An outcome for each bag: by position, or by id with [`Self::with_ids`].
#[derive(Clone, Debug)]
pub struct Labels {
    values: LabelValues,
    ids: Option<Vec<String>>,
    pub(super) output_names: Option<Vec<String>>,
    groups: Option<Box<Labels>>,
    weights: Option<Box<Labels>>,
    folds: Option<Box<Labels>>,
}

/// A missing value is NaN, empty text or `None`.
#[derive(Clone, Debug)]
pub(super) enum LabelValues {
    Numbers(Array2<f64>),
    Texts(Vec<String>),
    Flags(Vec<Option<bool>>),
}

impl Labels {
    fn new(values: LabelValues) -> Self {
        Self { values, ids: None, output_names: None, groups: None, weights: None, folds: None }
    }

    /// One number for each bag.
    pub fn numbers(values: &[f64]) -> Self {
        Self::matrix(ndarray::aview1(values).insert_axis(Axis(1)))
    }

    /// A row of outputs for each bag.
    pub fn matrix(values: ArrayView2<f64>) -> Self {
        Self::new(LabelValues::Numbers(Array2::from_shape_fn(values.dim(), |index| values[index])))
    }

    /// A class name for each bag.
    pub fn texts(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(LabelValues::Texts(values.into_iter().map(Into::into).collect()))
    }

    /// True or false for each bag.
    pub fn flags(values: impl IntoIterator<Item = impl Into<Option<bool>>>) -> Self {
        Self::new(LabelValues::Flags(values.into_iter().map(Into::into).collect()))
    }

    /// Gives each label its bag's id. Labels may then be in any order, repeat, and cover other bags too.
    pub fn with_ids(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let ids: Vec<String> = ids.into_iter().map(Into::into).collect();
        let count = self.values.len();
        ensure!(ids.len() == count, Argument, "there are {} ids for {count} labels", ids.len());
        self.ids = Some(ids);
        Ok(self)
    }

    /// Names the columns of numeric labels.
    pub fn with_output_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        let width = self.values.width();
        ensure!(names.len() == width, Argument, "there are {} output names for {width} outputs", names.len());
        self.output_names = Some(names);
        Ok(self)
    }

    /// Gives each bag a group, such as its patient. No split inside a fit separates a group.
    pub fn with_groups(mut self, groups: Labels) -> Result<Self> {
        ensure!(
            groups.values.width() == 1,
            Argument,
            "groups must have one column, not {}",
            groups.values.width()
        );
        self.groups = Some(groups.alone());
        Ok(self)
    }

    /// Gives each bag a weight above 0 in the loss. `weights` are numbers, matched to the bags as labels are.
    pub fn with_weights(mut self, weights: Labels) -> Result<Self> {
        ensure!(
            matches!(&weights.values, LabelValues::Numbers(numbers) if numbers.ncols() == 1),
            Argument,
            "weights must be one column of numbers"
        );
        self.weights = Some(weights.alone());
        Ok(self)
    }

    /// Gives the fold that tests each bag in cross-validation, with a column for each round. Flags give one split:
    /// the bags that are true are tested.
    pub fn with_folds(mut self, folds: Labels) -> Self {
        self.folds = Some(folds.alone());
        self
    }

    pub(crate) fn has_folds(&self) -> bool {
        self.folds.is_some()
    }

    pub(crate) fn has_weights(&self) -> bool {
        self.weights.is_some()
    }

    /// The name of the class that `text` spells, such as "true" for "TRUE", if some label is of that class.
    pub(crate) fn class_named(&self, text: &str) -> Option<String> {
        match &self.values {
            LabelValues::Numbers(numbers) => text
                .parse()
                .ok()
                .filter(|number| numbers.iter().any(|label| label == number))
                .map(number_text),
            LabelValues::Texts(texts) => texts.iter().find(|label| *label == text).cloned(),
            LabelValues::Flags(_) => text.to_lowercase().parse::<bool>().ok().map(|flag| flag.to_string()),
        }
    }

    fn alone(self) -> Box<Self> {
        Box::new(Self { ids: self.ids, ..Self::new(self.values) })
    }

    /// One value for each bag, in the bags' order. `what` names the values in messages.
    pub(super) fn join(&self, job: &Job, bags: &Bags, what: &str) -> Result<LabelValues> {
        let count = self.values.len();
        ensure!(self.values.width() > 0, Argument, "the {what}s have no columns");
        let rows = if let (Some(ids), Some(names)) = (&self.ids, bags.names()) {
            self.rows_by_id(ids, names, what)?
        } else {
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
            (0..count).collect()
        };
        let missing: Vec<usize> = (0..rows.len()).filter(|&bag| self.values.is_missing(rows[bag])).collect();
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
            let row = found.iter().copied().find(|&row| self.values.is_missing(row)).unwrap_or(found[0]);
            let steady =
                self.values.is_missing(row) || found.iter().all(|&other| self.values.same(row, other));
            ensure!(steady, Data, "the {what} varies within bag \"{name}\"; each bag has one");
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

    /// The bags of each group. Without groups, each bag is its own.
    pub(crate) fn groups_of(&self, job: &Job, bags: &Bags) -> Result<Vec<Vec<usize>>> {
        let Some(groups) = &self.groups else { return Ok((0..bags.len()).map(|bag| vec![bag]).collect()) };
        Ok(groups.join(job, bags, "group")?.members(0))
    }

    pub(crate) fn weights_of(&self, job: &Job, bags: &Bags) -> Result<Vec<f64>> {
        let Some(LabelValues::Numbers(weights)) =
            self.weights.as_ref().map(|weights| weights.join(job, bags, "weight")).transpose()?
        else {
            return Ok(vec![1.0; bags.len()]);
        };
        if let Some((bag, weight)) =
            weights.iter().enumerate().find(|(_, weight)| !(1e-100..=1e100).contains(*weight))
        {
            return Err(error!(
                Data,
                "the weight of bag {} is {weight:?}; it must be from 1e-100 to 1e100, so leave out bags that should not count",
                mention(job, bags.names(), bag)
            ));
        }
        Ok(weights.into_iter().collect())
    }

    /// For each given round, the bags that each fold tests.
    pub(crate) fn folds_of(&self, job: &Job, bags: &Bags) -> Result<Option<Vec<Vec<Vec<usize>>>>> {
        let Some(folds) = &self.folds else { return Ok(None) };
        let folds = folds.join(job, bags, "fold")?;
        let round = |column| {
            let mut members = folds.members(column);
            ensure!(members.len() > 1, Data, "the given folds put every bag in the same one");
            Ok(if matches!(folds, LabelValues::Flags(_)) { members.split_off(1) } else { members })
        };
        (0..folds.width()).map(round).collect::<Result<_>>().map(Some)
    }

    pub(crate) fn as_covariate(&self, job: &Job, bags: &Bags, name: &str) -> Result<Covariate> {
        ensure!(
            self.values.width() == 1,
            Argument,
            "the covariate \"{name}\" must have one column, not {}",
            self.values.width()
        );
        let values = match self.join(job, bags, &format!("\"{name}\" value"))? {
            LabelValues::Numbers(numbers) => {
                ensure!(
                    numbers.iter().all(|number| number.abs() <= 1e100),
                    Data,
                    "the covariate \"{name}\" is beyond 1e100"
                );
                Column::Numbers(numbers.into_iter().collect())
            }
            LabelValues::Flags(flags) => {
                Column::Numbers(flags.iter().map(|&flag| f64::from(flag == Some(true))).collect())
            }
            LabelValues::Texts(texts) => Column::Texts(texts),
        };
        Ok(Covariate { name: name.to_owned(), values })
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

impl LabelValues {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.nrows(),
            Self::Texts(texts) => texts.len(),
            Self::Flags(flags) => flags.len(),
        }
    }

    pub(super) fn width(&self) -> usize {
        if let Self::Numbers(numbers) = self { numbers.ncols() } else { 1 }
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Numbers(_) => "number",
            Self::Texts(_) => "text",
            Self::Flags(_) => "logical",
        }
    }

    fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.row(row).iter().any(|number| !number.is_finite()),
            Self::Texts(texts) => texts[row].is_empty(),
            Self::Flags(flags) => flags[row].is_none(),
        }
    }

    fn same(&self, first: usize, second: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.row(first) == numbers.row(second),
            Self::Texts(texts) => texts[first] == texts[second],
            Self::Flags(flags) => flags[first] == flags[second],
        }
    }

    fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(numbers) => {
                Self::Numbers(Array2::from_shape_fn((rows.len(), numbers.ncols()), |(row, output)| {
                    numbers[(rows[row], output)]
                }))
            }
            Self::Texts(texts) => Self::Texts(rows.iter().map(|&row| texts[row].clone()).collect()),
            Self::Flags(flags) => Self::Flags(rows.iter().map(|&row| flags[row]).collect()),
        }
    }

    /// The rows that have each of a column's distinct values, in the order of the values.
    fn members(&self, column: usize) -> Vec<Vec<usize>> {
        let (names, codes) = self.categories(column);
        let mut members = vec![Vec::new(); names.len()];
        codes.iter().enumerate().for_each(|(row, &code)| members[code].push(row));
        members
    }

    /// The distinct values of a column, sorted and as text, and each row's place among them.
    pub(super) fn categories(&self, column: usize) -> (Vec<String>, Vec<usize>) {
        fn code<T: PartialOrd + Copy>(
            values: Vec<T>,
            name: impl Fn(T) -> String,
        ) -> (Vec<String>, Vec<usize>) {
            let mut distinct = values.clone();
            distinct.sort_by(|first, second| first.partial_cmp(second).expect("joined labels are never NaN"));
            distinct.dedup();
            let codes = values.iter().map(|value| distinct.partition_point(|known| known < value)).collect();
            (distinct.into_iter().map(name).collect(), codes)
        }
        match self {
            Self::Numbers(numbers) => code(numbers.column(column).to_vec(), number_text),
            Self::Texts(texts) => code(texts.iter().collect(), String::clone),
            Self::Flags(flags) => {
                code(flags.iter().map(|&flag| flag == Some(true)).collect(), |flag| flag.to_string())
            }
        }
    }
}
