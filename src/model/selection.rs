//! Chooses the outer kernel and the penalty or cost, by the loss of held-out training bags.

use ndarray::{Array2, Axis};

use super::set_kernel::{SetKernel, typical_distance};
use super::target::Target;
use crate::kernel::Kernel;
use crate::learner::ridge::{self, Ridge};
use crate::learner::{Expansion, deal_folds, svm};
use crate::runtime::{Job, Report, Result, Settings, ensure, error, memory};

/// Multiples of the median distance between bags.
const DEFAULT_OUTER_BANDWIDTHS: [f64; 3] = [2.0, 1.0, 0.5];
/// A later candidate must lower the loss by this share, so that rounding never decides between equals.
const LEAST_IMPROVEMENT: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Learner {
    Ridge,
    Svm,
}

impl Learner {
    pub(super) fn new(target: &Target, settings: Settings) -> Result<Self> {
        let classes = matches!(target, Target::Classes { .. });
        let learner = match settings.choice("learner") {
            "auto" if classes => Self::Svm,
            "svm" => Self::Svm,
            _ => Self::Ridge,
        };
        ensure!(
            classes || learner == Self::Ridge,
            Option,
            "the SVM only classifies; a regression uses learner \"ridge\""
        );
        let (name, unused) = (learner.name(), if learner == Self::Svm { "penalty" } else { "cost" });
        ensure!(
            !settings.is_set(unused),
            Option,
            "learner \"{name}\" uses \"{}\", not \"{unused}\"",
            learner.parameter()
        );
        Ok(learner)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ridge => "ridge",
            Self::Svm => "svm",
        }
    }

    fn parameter(self) -> &'static str {
        match self {
            Self::Ridge => "penalty",
            Self::Svm => "cost",
        }
    }
}

/// What the search settled on.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub(super) learner: Learner,
    /// `None` is the linear kernel.
    pub(super) outer: Option<Kernel>,
    /// The penalty or the cost.
    pub(super) parameter: f64,
    /// The held-out loss. Having been minimised, it flatters the model a little.
    pub(super) loss: f64,
    pub(super) sharpness: f64,
}

impl Choice {
    pub(super) fn describe(&self, report: &mut Report) {
        report.add_texts("learner", [self.learner.name()]);
        report.add_texts("outer", [if self.outer.is_some() { "gaussian" } else { "linear" }]);
        if let Some(outer) = &self.outer {
            report.add_numbers("outer_bandwidth", outer.bandwidth());
        }
        report.add_numbers(self.learner.parameter(), [self.parameter]);
        report.add_numbers("selection_loss", [self.loss]);
    }
}

pub(super) struct Search<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) settings: Settings<'a>,
    pub(super) learner: Learner,
    pub(super) set_kernel: &'a SetKernel,
    pub(super) gram: &'a Array2<f64>,
    pub(super) target: &'a Target,
    pub(super) groups: &'a [Vec<usize>],
}

impl Search<'_> {
    /// The best choice, its fit to all training bags, and their scores.
    pub(super) fn run(&self) -> Result<(Choice, Expansion, Array2<f64>)> {
        let (outers, targets) = (self.outer_kernels()?, self.target.matrix());
        let (mut best, mut best_ridge_fit): (Option<Choice>, _) = (None, None);
        for (index, outer) in outers.iter().enumerate() {
            self.job.advance(index as f64 / outers.len() as f64)?;
            let kernel = self.kernel_matrix(outer.as_ref())?;
            let mut offer = |parameter, scores| {
                let (loss, sharpness) = self.target.judge(scores);
                let better = loss.is_finite()
                    && best.as_ref().is_none_or(|best| loss < best.loss * (1.0 - LEAST_IMPROVEMENT));
                if better {
                    best = Some(Choice {
                        learner: self.learner,
                        outer: outer.clone(),
                        parameter,
                        loss,
                        sharpness,
                    });
                }
                self.job.poll().map(|()| better)
            };
            if self.learner == Learner::Svm {
                let mut costs = self.settings.numbers("cost").unwrap_or_else(|| svm::default_costs(&kernel));
                costs.sort_by(f64::total_cmp);
                let held_out = svm::held_out(self.job, &kernel, &targets, &self.folds()?, &costs)?;
                costs
                    .into_iter()
                    .zip(held_out)
                    .try_for_each(|(cost, scores)| offer(cost, scores).map(drop))?;
                continue;
            }
            let ridge = Ridge::new(&kernel, &targets)?;
            for penalty in
                self.settings.numbers("penalty").unwrap_or_else(|| ridge::default_penalties(&kernel))
            {
                if offer(ridge.usable(penalty), ridge.held_out(penalty, self.groups)?)? {
                    best_ridge_fit = Some(ridge.fit(penalty)?);
                }
            }
        }
        let choice = best.ok_or_else(|| error!(Numerical, "no candidate model gave finite predictions"))?;
        let kernel = self.kernel_matrix(choice.outer.as_ref())?;
        let expansion =
            best_ridge_fit.map_or_else(|| self.fit_svm(&kernel, &targets, choice.parameter), Ok)?;
        let scores = expansion.scores(&kernel)?;
        Ok((choice, expansion, scores))
    }

    fn fit_svm(&self, kernel: &Array2<f64>, signs: &Array2<f64>, cost: f64) -> Result<Expansion> {
        let (expansion, converged) = svm::fit(self.job, kernel, signs, cost)?;
        if !converged {
            self.job.warn(&format!(
                "the SVM stopped short of its optimum at cost {cost:.3e}; a lower cost converges sooner"
            ));
        }
        Ok(expansion)
    }

    fn folds(&self) -> Result<Vec<Vec<usize>>> {
        let Target::Classes { observed, names, .. } = self.target else {
            unreachable!("the SVM only classifies")
        };
        let folds = deal_folds(self.groups, observed, &self.gram.sum_axis(Axis(1)).to_vec());
        for (class, name) in names.iter().enumerate() {
            let holders = folds.iter().filter(|fold| fold.iter().any(|&bag| observed[bag] == class)).count();
            ensure!(
                holders > 1,
                Data,
                "the groups cannot be split so that every fold trains on the class \"{name}\""
            );
        }
        Ok(folds)
    }

    /// From simplest to most flexible.
    fn outer_kernels(&self) -> Result<Vec<Option<Kernel>>> {
        let (outer, given) = (self.settings.choice("outer"), self.settings.numbers("outer_bandwidth"));
        if outer == "linear" {
            ensure!(given.is_none(), Option, "a linear outer kernel has no \"outer_bandwidth\"");
            return Ok(vec![None]);
        }
        let unit = typical_distance(self.gram)?.sqrt();
        // Debiasing multiplies a bag's own K by exp(bias/σ²); narrower kernels would let small bags dominate.
        let narrowest = (0.5 * self.set_kernel.largest_bias).sqrt();
        let linear = (outer == "auto" && given.is_none()).then_some(Ok(None));
        let mut bandwidths: Vec<f64> = match given {
            Some(multiples) => multiples.iter().map(|multiple| multiple * unit).collect(),
            None => DEFAULT_OUTER_BANDWIDTHS.iter().map(|multiple| narrowest.max(multiple * unit)).collect(),
        };
        bandwidths.dedup();
        linear
            .into_iter()
            .chain(bandwidths.into_iter().map(|bandwidth| Kernel::gaussian(bandwidth).map(Some)))
            .collect()
    }

    fn kernel_matrix(&self, outer: Option<&Kernel>) -> Result<Array2<f64>> {
        let mut gram = memory::matrix(self.gram.nrows(), self.gram.ncols(), "the kernel matrix")?;
        gram.assign(self.gram);
        let kernel = self.set_kernel.apply_outer(gram, &self.set_kernel.self_terms, outer);
        let usable = outer.is_none() || kernel.diag().iter().all(|&value| value < 1e12);
        ensure!(
            usable,
            Option,
            "\"outer_bandwidth\" is too narrow for the smallest bags; widen it, or set \"debiased\" to 0"
        );
        Ok(kernel)
    }
}
