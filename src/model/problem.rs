//! The part of a fit that comes from labels: the target, the bags' weights and their groups.

use std::collections::HashMap;

use ndarray::{Array1, Array2, Axis};
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::labels::Labels;
use super::target::Target;
use crate::bags::Bags;
use crate::learner::calibration::{calibrate, class_scores};
use crate::learner::weighted_means;
use crate::runtime::{Job, Result, Settings, ensure, error, listing};

#[derive(Clone)]
pub(super) struct Problem {
    pub(super) target: Target,
    /// The caller's weight for each bag.
    bag_weights: Vec<f64>,
    /// What multiplies the weight of each class's bags.
    class_weights: Vec<f64>,
    balance: bool,
    /// The bags of each group. Without groups, each bag is its own.
    pub(super) groups: Vec<Vec<usize>>,
    /// The number of draws that each bag is worth.
    pub(super) sizes: Vec<f64>,
}

/// A weight for each of the sorted `classes`.
fn class_weights(classes: &[String], labels: &Labels, settings: Settings) -> Result<Vec<f64>> {
    let weights = settings.numbers("class_weights");
    let names = settings.texts("weighted_classes");
    let wanted = names.unwrap_or(classes).len();
    let weights = weights.unwrap_or_else(|| vec![1.0; if names.is_some() { 0 } else { wanted }]);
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

impl Problem {
    pub(super) fn new(job: &Job, bags: &Bags, labels: &Labels, settings: Settings) -> Result<Self> {
        let task = if settings.uses("task") { settings.choice("task") } else { "auto" };
        let target = Target::new(job, bags, labels, task)?;
        let weighs_classes =
            settings.uses("balance") && (settings.flag("balance") || settings.is_set("class_weights"));
        let classes = target.classes().map_or(0, |(names, _)| names.len());
        ensure!(
            !weighs_classes || classes > 0,
            Option,
            "class weights need a classifier, but the labels are numbers to regress"
        );
        let class_weights = match target.classes() {
            Some((names, _)) if settings.uses("class_weights") => class_weights(names, labels, settings)?,
            _ => vec![1.0; classes],
        };
        let groups = labels.groups_of(job, bags)?;
        target.check_groups(&groups)?;
        let balance = weighs_classes && settings.flag("balance");
        let size =
            |bag| bags.tally().map_or_else(|| bags.concentration(bag).recip(), |tally| tally.draws[bag]);
        Ok(Self {
            target,
            bag_weights: labels.weights_of(job, bags)?,
            class_weights,
            balance,
            groups,
            sizes: (0..bags.len()).map(size).collect(),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.bag_weights.len()
    }

    /// Each bag's weight in the loss. Their mean is 1.
    pub(super) fn weights(&self) -> Vec<f64> {
        let mut weights = self.bag_weights.clone();
        if let Some((names, observed)) = self.target.classes() {
            let mut totals = vec![0.0; names.len()];
            observed.iter().zip(&weights).for_each(|(&class, weight)| totals[class] += weight);
            for (weight, &class) in weights.iter_mut().zip(observed) {
                *weight *= self.class_weights[class] / if self.balance { totals[class] } else { 1.0 };
            }
        }
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        weights.iter().map(|weight| weight / mean).collect()
    }

    /// Each bag's class, or 0 in a regression.
    pub(super) fn strata(&self) -> Vec<usize> {
        self.target.classes().map_or_else(|| vec![0; self.len()], |(_, observed)| observed.to_vec())
    }

    /// The problem of some bags, which are sorted.
    pub(super) fn select(&self, bags: &[usize]) -> Self {
        let renumber = |group: &Vec<usize>| {
            group.iter().filter_map(|bag| bags.binary_search(bag).ok()).collect::<Vec<usize>>()
        };
        Self {
            target: self.target.select(bags),
            bag_weights: bags.iter().map(|&bag| self.bag_weights[bag]).collect(),
            class_weights: self.class_weights.clone(),
            balance: self.balance,
            sizes: bags.iter().map(|&bag| self.sizes[bag]).collect(),
            groups: self.groups.iter().map(renumber).filter(|group| !group.is_empty()).collect(),
        }
    }

    /// The same bags with their labels shuffled by [`Self::shuffler`].
    pub(super) fn shuffled(&self, blocks: &[Vec<usize>], random: &mut ChaCha8Rng) -> Self {
        self.with_target(self.target.select(&self.shuffler(blocks)(random)))
    }

    /// Draws the bag that each takes its label from, as labels might have fallen if they had nothing to do with the bags.
    /// If each group has one label, whole groups trade labels, within each of `blocks`; if not, the bags of each group do.
    pub(super) fn shuffler(&self, blocks: &[Vec<usize>]) -> impl Fn(&mut ChaCha8Rng) -> Vec<usize> {
        let uniform = |group: &Vec<usize>| group.iter().all(|&bag| self.target.same(bag, group[0]));
        // Each circle's members trade among themselves.
        let circles: Vec<Vec<&[usize]>> = if self.groups.iter().all(uniform) {
            let groups = || self.groups.iter().map(Vec::as_slice);
            let within = |block: &Vec<usize>| {
                groups().filter(|group| block.binary_search(&group[0]).is_ok()).collect()
            };
            blocks.iter().map(within).collect()
        } else {
            self.groups.iter().map(|group| group.chunks(1).collect()).collect()
        };
        move |random| {
            let mut sources = (0..self.len()).collect::<Vec<usize>>();
            let mut donors = Vec::new();
            for members in &circles {
                donors.clear();
                donors.extend(members.iter().map(|member| member[0]));
                donors.shuffle(random);
                for (member, &donor) in members.iter().zip(&donors) {
                    member.iter().for_each(|&bag| sources[bag] = donor);
                }
            }
            sources
        }
    }

    pub(super) fn with_target(&self, target: Target) -> Self {
        Self { target, ..self.clone() }
    }

    /// Each group's weighted squared error. A score beyond its class's code is no error, and an output's error
    /// counts as a share of its variance.
    pub(super) fn group_errors(&self, scores: &Array2<f64>, weights: &[f64]) -> Array1<f64> {
        let targets = self.target.matrix();
        let errors = if self.target.classes().is_some() {
            (scores.clamp(-1.0, 1.0) - &targets).pow2().sum_axis(Axis(1))
        } else {
            let variances = targets.var_axis(Axis(0), 0.0);
            let units = variances.mapv(|variance| if variance > 0.0 { variance.recip() } else { 0.0 });
            (scores - &targets).pow2().dot(&units)
        };
        self.groups.iter().map(|group| group.iter().map(|&bag| weights[bag] * errors[bag]).sum()).collect()
    }

    /// The loss of held-out scores, and the sharpness that turns them into probabilities. For classes it is
    /// the log loss; for values, the mean squared error as a share of the variance, summed over the outputs.
    pub(super) fn judge(&self, scores: &Array2<f64>, weights: &[f64]) -> (f64, f64) {
        match &self.target {
            Target::Classes { observed, .. } => {
                let (sharpness, loss) = calibrate(&class_scores(scores.clone()), observed, weights);
                (loss, sharpness)
            }
            Target::Values { observed, .. } => {
                let errors =
                    weighted_means((scores - observed).mapv_into(|error| error * error).view(), weights);
                let variances = observed.var_axis(Axis(0), 0.0);
                let shares = errors.iter().zip(&variances).filter(|(_, variance)| **variance > 0.0);
                (shares.map(|(error, variance)| error / variance).sum(), 1.0)
            }
        }
    }
}
