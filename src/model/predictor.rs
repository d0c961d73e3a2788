//! The part of a model that is fitted to labels: from a geometry to scores.

use ndarray::{Array1, Array2};

use super::geometry::{Geometry, Outer};
use super::search::Learner;
use crate::learner::smoother;
use crate::runtime::linear_algebra::product;
use crate::runtime::{Job, Report, Result};

#[derive(Clone, Debug)]
pub(super) struct Predictor {
    pub(super) learner: Learner,
    /// One, unless the outputs of a regression have different kernels.
    pub(super) heads: Vec<Head>,
    pub(super) intercepts: Array1<f64>,
    /// For the smoother, the weights by which it normalises each row of the kernel.
    pub(super) normaliser: Option<Vec<f64>>,
    /// Each training bag's scores from a fit that left it out.
    pub(super) held_out: Array2<f64>,
    /// Their loss. Having been minimised, it flatters the model a little.
    pub(super) loss: f64,
    pub(super) sharpness: f64,
    /// The share of the kernel's spectrum that was negative, and was removed.
    pub(super) repaired: f64,
}

/// One outer kernel's share of the scores.
#[derive(Clone, Debug)]
pub(super) struct Head {
    pub(super) outer: Outer,
    /// The penalty or the cost.
    pub(super) parameter: f64,
    /// A row for each reference bag and a column for each output.
    pub(super) coefficients: Array2<f64>,
}

impl Predictor {
    pub(super) fn scores(&self, job: &Job, geometry: &Geometry) -> Result<Array2<f64>> {
        let mut scores = Array2::zeros((geometry.gram.nrows(), self.intercepts.len())) + &self.intercepts;
        for head in &self.heads {
            let mut kernel = geometry.kernel(job, &head.outer)?;
            if let Some(weights) = &self.normaliser {
                smoother::normalise(&mut kernel, weights);
            }
            scores += &product(&kernel, &head.coefficients)?;
        }
        Ok(scores)
    }

    pub(super) fn describe(&self, report: &mut Report, has_covariates: bool) {
        report.add_texts("learner", [self.learner.name()]);
        report.add_texts("outer", self.heads.iter().map(|head| &head.outer.kernel));
        if has_covariates {
            report.add_numbers("covariate_weight", self.heads.iter().map(|head| head.outer.covariate_weight));
        }
        if let Some(name) = self.learner.parameter() {
            report.add_numbers(name, self.heads.iter().map(|head| head.parameter));
        }
        report.add_numbers("selection_loss", [self.loss]);
        report.add_numbers("repaired", [self.repaired]);
    }
}
