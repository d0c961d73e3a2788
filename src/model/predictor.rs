//! The part of a model that is fitted to labels: from summaries to scores.

use ndarray::Array2;

use super::kernel::{self, Columns, Rows, Term};
use super::representation::Source;
use crate::kernel::Kernel;
use crate::learner::{Expansion, Learner};
use crate::runtime::{Dimension, Job, Report, Result, memory};

#[derive(Clone, Debug)]
pub(crate) struct Predictor {
    pub(crate) learner: &'static dyn Learner,
    /// One, unless the outputs of a regression have different kernels.
    pub(crate) heads: Vec<Head>,
    pub(crate) columns: Columns,
    /// The loss of the held-out scores. Having been minimised, it flatters the model a little.
    pub(crate) loss: f64,
    /// The share of the kernel's spectrum that was negative, and was removed.
    pub(crate) repaired: f64,
    pub(crate) contributions: Vec<Contribution>,
}

/// One kernel's part of the scores.
#[derive(Clone, Debug)]
pub(crate) struct Head {
    pub(crate) terms: Vec<Term>,
    /// The penalty or the cost.
    pub(crate) parameter: f64,
    pub(crate) expansion: Expansion,
}

#[derive(Clone, Debug)]
pub(crate) struct Contribution {
    pub(crate) view: String,
    /// Its share of the kernel.
    pub(crate) weight: f64,
    /// The held-out error of its best kernel alone, as a share of that of predicting the mean.
    pub(crate) loss: f64,
}

impl Predictor {
    pub(crate) fn width(&self) -> usize {
        self.heads[0].expansion.intercepts.len()
    }

    pub(crate) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.heads.iter().flat_map(|head| &head.terms)
    }

    pub(crate) fn scores(&self, job: &Job, sources: &[Source], rows: Rows) -> Result<Array2<f64>> {
        let mut scores = memory::matrix(rows.bags.len(), self.width(), "the predictions")?;
        for head in &self.heads {
            scores +=
                &head.expansion.scores(&kernel::between(job, sources, &head.terms, rows, &self.columns)?)?;
        }
        Ok(scores)
    }

    pub(super) fn describe(&self, report: &mut Report, sources: &[Source]) {
        report.add_count("reference_bags", self.columns.positions.len());
        report.add_texts("learner", [self.learner.name()]);
        let outer = |head: &Head| {
            let first = &sources[head.terms[0].source];
            let own = head.terms.iter().filter(|term| sources[term.source].is_same_view(first));
            Kernel::sum(own.map(|term| (1.0, &term.outer)))
                .map_or_else(|_| head.terms[0].outer.clone(), |sum| sum.merged())
        };
        report.add_texts("outer", self.heads.iter().map(outer));
        if self.columns.covariates.ncols() > 0 {
            let weight = |head: &Head| head.terms.iter().map(|term| term.share * term.covariate_weight).sum();
            report.add_numbers("covariate_weight", self.heads.iter().map(weight));
        }
        if let Some(name) = self.learner.parameter() {
            report.add_numbers(name, self.heads.iter().map(|head| head.parameter));
        }
        report.add_numbers("selection_loss", [self.loss]);
        report.add_numbers("repaired", [self.repaired]);
        if !self.contributions.is_empty() {
            let names = || self.contributions.iter().map(|own| &own.view);
            report.add_texts("views", names());
            let shape = [
                Dimension::labelled("view", names()),
                Dimension::labelled("contribution", ["weight", "loss"]),
            ];
            report.add_array(
                "contributions",
                &shape,
                self.contributions.iter().flat_map(|own| [own.weight, own.loss]),
            );
        }
    }
}
