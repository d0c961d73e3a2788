//! The Nadaraya–Watson smoother: a mean of the targets, weighted by the kernel.

use ndarray::{Axis, aview1};

use super::{Examples, Expansion, Kernels, Learner, Tuned};
use crate::runtime::linear_algebra::weighted_means;
use crate::runtime::{Job, Result, memory};

#[derive(Debug)]
pub(crate) struct Smoother;

impl Learner for Smoother {
    fn name(&self) -> &'static str {
        "smoother"
    }

    fn parameter(&self) -> Option<&'static str> {
        None
    }

    fn is_local(&self) -> bool {
        true
    }

    fn tune<'a>(
        &self,
        _: &Job,
        kernels: &'a Kernels,
        examples: &'a Examples,
        _: Option<&[f64]>,
    ) -> Result<Tuned<'a>> {
        let Examples { targets, weights, groups, .. } = examples;
        let intercepts = weighted_means(targets.view(), weights);
        let coefficients = (*targets - &intercepts) * aview1(weights).insert_axis(Axis(1));
        let fitted = Expansion { coefficients, intercepts, normaliser: Some(weights.clone()) };
        let mut others = memory::copy(kernels.held_out())?;
        for group in *groups {
            group.iter().for_each(|&row| group.iter().for_each(|&column| others[(row, column)] = 0.0));
        }
        Ok(Tuned {
            parameter: 0.0,
            held_out: fitted.scores(&others)?,
            by_group: true,
            fit: Box::new(|_| Ok(fitted)),
        })
    }
}
