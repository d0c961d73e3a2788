//! Labels as the caller holds them, with their groups, weights and folds.

use std::collections::HashSet;

use ndarray::{Array2, ArrayView2, Axis};

use super::label_values::LabelValues;
use crate::bags::{Bags, Column, Covariate, mention, number_text};
use crate::runtime::{Job, Result, ensure, error};

/// An outcome for each bag: by position, or by id with [`Self::with_ids`].
#[derive(Clone, Debug)]
pub struct Labels {
    pub(super) values: LabelValues,
    pub(super) ids: Option<Vec<String>>,
    pub(super) output_names: Option<Vec<String>>,
    /// The classes from lowest to highest, if they have an order.
    pub(super) order: Option<Vec<String>>,
    /// Whether the two columns are a time and an event.
    pub(super) is_survival: bool,
    pub(super) groups: Option<Box<Labels>>,
    pub(super) weights: Option<Box<Labels>>,
    pub(super) folds: Option<Box<Labels>>,
}

impl Labels {
    fn new(values: LabelValues) -> Self {
        Self {
            values,
            ids: None,
            output_names: None,
            order: None,
            is_survival: false,
            groups: None,
            weights: None,
            folds: None,
        }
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

    /// Survival times with right censoring. A row has a bag's time, and 1 if its event was seen then or 0 if not.
    pub fn survival(times_and_events: ArrayView2<f64>) -> Self {
        Self { is_survival: true, ..Self::matrix(times_and_events) }
    }

    /// Says that the classes have an order: that of `classes`, from the lowest. It may name some that no bag has.
    pub fn with_order(mut self, classes: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let (classes, mut seen): (Vec<String>, _) =
            (classes.into_iter().map(Into::into).collect(), HashSet::new());
        if let Some(twice) = classes.iter().find(|class| !seen.insert(*class)) {
            return Err(error!(Argument, "the order has the class \"{twice}\" twice"));
        }
        self.order = Some(classes);
        Ok(self)
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.order.is_some()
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

    pub(crate) fn output_names(&self) -> Option<&[String]> {
        self.output_names.as_deref()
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

    /// The columns of `numbers` that a model has as its `width` outputs, found by name if both sides have names.
    pub(super) fn outputs_like(
        &self,
        numbers: &Array2<f64>,
        names: Option<&[String]>,
        width: usize,
    ) -> Result<Array2<f64>> {
        let (Some(names), Some(own)) = (names, &self.output_names) else {
            let given = numbers.ncols();
            ensure!(
                given == width,
                Data,
                "the labels have {given} columns, but the model has {width} outputs"
            );
            return Ok(numbers.clone());
        };
        let find = |name: &String| {
            (own.iter().position(|own| own == name))
                .ok_or_else(|| error!(Data, "the labels lack the model's output \"{name}\""))
        };
        crate::runtime::memory::columns_of(numbers, &names.iter().map(find).collect::<Result<Vec<usize>>>()?)
    }

    fn alone(self) -> Box<Self> {
        Box::new(Self { ids: self.ids, ..Self::new(self.values) })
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

    pub(crate) fn as_covariate(
        &self,
        job: &Job,
        bags: &Bags,
        name: &str,
        is_confounder: bool,
    ) -> Result<Covariate> {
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
        Ok(Covariate { name: name.to_owned(), values, is_confounder, is_numbered: false })
    }
}
