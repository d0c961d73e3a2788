//! Labels as the caller holds them, and how they are matched to bags.

use std::collections::HashMap;

use ndarray::{Array2, ArrayView2, Axis};

use crate::bags::{Bags, mention, number_text};
use crate::runtime::{Job, Result, ensure, error, listing};

/// An outcome for each bag: by position, or by id with [`Self::with_ids`].
#[derive(Clone, Debug)]
pub struct Labels {
    values: LabelValues,
    ids: Option<Vec<String>>,
    pub(super) output_names: Option<Vec<String>>,
    groups: Option<Box<Labels>>,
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
        Self { values, ids: None, output_names: None, groups: None }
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
        self.groups = Some(Box::new(Self { groups: None, ..groups }));
        Ok(self)
    }

    /// One value for each bag, in the bags' order. `what` is "label" or "group".
    pub(super) fn join(&self, job: &Job, bags: &Bags, what: &str) -> Result<LabelValues> {
        let count = self.values.len();
        ensure!(self.values.width() > 0, Argument, "the {what}s have no columns");
        let rows = if let (Some(ids), Some(names)) = (&self.ids, bags.names()) {
            self.rows_by_id(ids, names, what)?
        } else {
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
        let (ids_by_number, names_by_number) =
            (by_number(rows_of.keys().copied()), by_number(names.iter().map(String::as_str)));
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
    pub(super) fn groups_of(&self, job: &Job, bags: &Bags) -> Result<Vec<Vec<usize>>> {
        let Some(groups) = &self.groups else { return Ok((0..bags.len()).map(|bag| vec![bag]).collect()) };
        let (names, codes) = groups.join(job, bags, "group")?.categories();
        let mut members = vec![Vec::new(); names.len()];
        codes.iter().enumerate().for_each(|(bag, &group)| members[group].push(bag));
        Ok(members)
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

    /// The distinct values of the first column, sorted and as text, and each row's place among them.
    pub(super) fn categories(&self) -> (Vec<String>, Vec<usize>) {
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
            Self::Numbers(numbers) => code(numbers.column(0).to_vec(), number_text),
            Self::Texts(texts) => code(texts.iter().collect(), String::clone),
            Self::Flags(flags) => {
                code(flags.iter().map(|&flag| flag == Some(true)).collect(), |flag| flag.to_string())
            }
        }
    }
}
