//! The part of a fit that comes from labels: the outcome, the bags' weights and their groups.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use super::specification::LabelOptions;
use crate::adjust::{confounders, copies, imputed, numbered};
use crate::bags::Bags;
use crate::learner::Examples;
use crate::outcome::{self, Labels, Outcome};
use crate::runtime::linear_algebra::weighted_projection;
use crate::runtime::{Job, Result, ensure, error, listing};

#[derive(Clone)]
pub(crate) struct Problem {
    pub(crate) outcome: Arc<dyn Outcome>,
    /// The caller's weight for each bag, times that of its class.
    weights: Vec<f64>,
    /// If classes are balanced, the total weight that each should have.
    balance: Option<Arc<[f64]>>,
    /// The bags of each group. Without groups, each bag is its own.
    pub(crate) groups: Vec<Vec<usize>>,
    /// Each bag's rising position in the whole cohort.
    pub(crate) rows: Vec<usize>,
    /// The bag of the cohort whose covariates it has: itself, unless it was given another's by a shuffle.
    pub(crate) donors: Vec<usize>,
    /// A basis of the whole cohort's confounders, if it has any.
    confounders: Option<Arc<Array2<f64>>>,
}

/// A weight for each of the sorted `classes`.
fn class_weights(classes: &[String], labels: &Labels, options: &LabelOptions) -> Result<Vec<f64>> {
    let names = options.weighted_classes;
    let wanted = names.unwrap_or(classes).len();
    let weights =
        options.class_weights.clone().unwrap_or_else(|| vec![1.0; if names.is_some() { 0 } else { wanted }]);
    ensure!(
        weights.len() == wanted,
        Option,
        "there are {} class weights for {wanted} classes",
        weights.len()
    );
    let Some(names) = names else { return Ok(weights) };
    let mut weight_of = HashMap::new();
    for (name, weight) in names.iter().zip(weights) {
        // Labels by id may hold classes that none of these bags has, so those are no mistake.
        let class = labels.class_named(name).ok_or_else(|| {
            error!(Option, "there is a class weight for \"{name}\", but the classes are {}", listing(classes))
        })?;
        ensure!(weight_of.insert(class, weight).is_none(), Option, "the class \"{name}\" has two weights");
    }
    Ok(classes.iter().map(|class| weight_of.get(class).copied().unwrap_or(1.0)).collect())
}

/// The search inside a fit holds groups out, and must be left with something to learn from.
fn check_groups(outcome: &dyn Outcome, groups: &[Vec<usize>]) -> Result<()> {
    let unit = if groups.iter().all(|group| group.len() == 1) { "bag" } else { "group" };
    let Some((names, observed)) = outcome.classes() else {
        ensure!(groups.len() > 1, Data, "a model needs at least two {unit}s");
        return Ok(());
    };
    let mut counts = vec![0; names.len()];
    let classes_of = |group: &Vec<usize>| group.iter().map(|&bag| observed[bag]).collect::<BTreeSet<usize>>();
    groups.iter().flat_map(classes_of).for_each(|class| counts[class] += 1);
    let lone: Vec<&String> =
        names.iter().zip(counts).filter(|(_, count)| *count < 2).map(|(name, _)| name).collect();
    ensure!(
        lone.is_empty(),
        Data,
        "each class needs at least two {unit}s to be validated, but these have one: {}",
        listing(lone)
    );
    Ok(())
}

/// Refuses a named feature that is the outcome itself, since the model would only learn to copy it.
fn check_features(outcome: &dyn Outcome, bags: &Bags) -> Result<()> {
    for (feature, name) in
        bags.feature_names().filter(|names| names.len() > 1).into_iter().flatten().enumerate()
    {
        let copies = bags.bag_level_values(feature).is_some_and(|values| outcome.is_copied_by(&values));
        ensure!(!copies, Data, "the feature \"{name}\" is the outcome itself; leave it out of the features");
    }
    Ok(())
}

impl Problem {
    /// It also marks those of the bags' covariates that are [numbered](numbered).
    pub(crate) fn new(job: &Job, bags: &mut Bags, labels: &Labels, options: &LabelOptions) -> Result<Self> {
        let mut problem = Self::plain(outcome::of(job, bags, labels, options.task)?);
        problem.weights = labels.weights_of(job, bags)?;
        if let Some((names, observed)) = problem.outcome.classes() {
            let class_weights = class_weights(names, labels, options)?;
            problem
                .weights
                .iter_mut()
                .zip(observed)
                .for_each(|(weight, &class)| *weight *= class_weights[class]);
            problem.balance = options.balance.then(|| class_weights.into());
        } else {
            let weighs_classes = options.balance || options.class_weights.is_some();
            ensure!(!weighs_classes, Option, "class weights need a classifier of one column of classes");
        }
        problem.groups = labels.groups_of(job, bags)?;
        check_groups(&*problem.outcome, &problem.groups)?;
        bags.parts().try_for_each(|part| check_features(&*problem.outcome, &part))?;
        imputed::check(job, bags, problem.outcome.targets())?;
        let copies = copies::find(job, bags, options.is_kernel, &problem.groups)?;
        let joined = copies::join(&problem.groups, &copies);
        // If a class is nothing but one bag over and over, being that bag is what the class means.
        if !copies.is_empty() && check_groups(&*problem.outcome, &joined).is_ok() {
            copies::warn(job, bags, &copies);
            problem.groups = joined;
        }
        *bags = numbered::marked(job, bags, Some(problem.outcome.targets()), &problem.groups)?;
        if !bags.confounders().is_empty() {
            problem.confounders = Some(confounders::basis_of(job, bags, &bags.confounders())?.into());
            let variance = |targets: &Array2<f64>| targets.var_axis(Axis(0), 0.0).sum();
            if variance(&problem.adjusted_targets()?) < 1e-12 * variance(problem.outcome.targets()) {
                job.warn("the confounders determine the labels, so nothing is left for the bags to explain");
            }
        }
        Ok(problem)
    }

    /// With equal weights, and no groups.
    pub(crate) fn plain(outcome: Arc<dyn Outcome>) -> Self {
        let rows: Vec<usize> = (0..outcome.targets().nrows()).collect();
        let groups = rows.iter().map(|&bag| vec![bag]).collect();
        Self {
            outcome,
            weights: vec![1.0; rows.len()],
            balance: None,
            groups,
            donors: rows.clone(),
            rows,
            confounders: None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Each bag's weight in the loss. Their mean is 1.
    pub(crate) fn weights(&self) -> Vec<f64> {
        let mut weights = self.weights.clone();
        if let (Some(wanted), Some((_, observed))) = (&self.balance, self.outcome.classes()) {
            let mut totals = vec![0.0; wanted.len()];
            observed.iter().zip(&weights).for_each(|(&class, weight)| totals[class] += weight);
            weights
                .iter_mut()
                .zip(observed)
                .for_each(|(weight, &class)| *weight = *weight / totals[class] * wanted[class]);
        }
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        weights.iter().map(|weight| weight / mean).collect()
    }

    pub(crate) fn strata(&self) -> Vec<usize> {
        self.outcome.strata()
    }

    /// The problem of some bags, which are sorted.
    pub(crate) fn select(&self, bags: &[usize]) -> Self {
        let renumber = |group: &Vec<usize>| {
            group.iter().filter_map(|bag| bags.binary_search(bag).ok()).collect::<Vec<usize>>()
        };
        Self {
            groups: self.groups.iter().map(renumber).filter(|group| !group.is_empty()).collect(),
            rows: bags.iter().map(|&bag| self.rows[bag]).collect(),
            ..self.taking_from(bags)
        }
    }

    /// The same bags, each with the outcome, weight and covariates of its one of `donors`.
    pub(crate) fn taking_from(&self, donors: &[usize]) -> Self {
        Self {
            outcome: self.outcome.select(donors),
            weights: donors.iter().map(|&bag| self.weights[bag]).collect(),
            donors: donors.iter().map(|&bag| self.donors[bag]).collect(),
            ..self.clone()
        }
    }

    pub(super) fn with_outcome(&self, outcome: Arc<dyn Outcome>) -> Self {
        Self { outcome, ..self.clone() }
    }

    /// The confounders' columns for these bags, and the part of the targets that those explain.
    fn confounded(&self) -> Result<Option<(Array2<f64>, Array2<f64>)>> {
        let Some(basis) = &self.confounders else { return Ok(None) };
        let weights = self.weights();
        let contrasts = confounders::contrasts(basis, &self.rows, &weights)?;
        let explained = weighted_projection(self.outcome.targets(), &contrasts, &weights)?;
        Ok(Some((contrasts, explained)))
    }

    /// The targets without what the confounders explain.
    pub(super) fn adjusted_targets(&self) -> Result<Array2<f64>> {
        let targets = self.outcome.targets();
        Ok(self.confounded()?.map_or_else(|| targets.clone(), |(_, explained)| targets - explained))
    }

    /// What a learner is given, with these folds.
    pub(super) fn examples(&self, folds: Vec<Vec<usize>>) -> Result<Examples<'_>> {
        let ((confounders, explained), losses) = (self.confounded()?.unzip(), self.group_losses());
        Ok(Examples {
            targets: self.outcome.targets(),
            spells: self.outcome.spells(),
            confounders,
            weights: self.weights(),
            groups: &self.groups,
            folds,
            losses: match explained {
                Some(explained) => Box::new(move |scores| losses(&(scores + &explained))),
                None => Box::new(losses),
            },
            leniency: 0.0,
        })
    }

    /// Turns scores into each group's weighted squared error, as a share of that of predicting the mean. Every target
    /// counts equally, so a rare class counts as much as a common one.
    fn group_losses(&self) -> impl Fn(&Array2<f64>) -> Array1<f64> + Sync {
        let (weights, variances) = (self.weights(), self.outcome.targets().var_axis(Axis(0), 0.0));
        let count = (self.len() * variances.len()) as f64;
        let units = variances.mapv(|variance| if variance > 0.0 { (count * variance).recip() } else { 0.0 });
        move |scores| {
            let errors = self.outcome.residuals(scores).mapv_into(|error| error * error).dot(&units);
            self.groups
                .iter()
                .map(|group| group.iter().map(|&bag| weights[bag] * errors[bag]).sum())
                .collect()
        }
    }
}
