//! Ridge regression whose outputs do not share one kernel.

use ndarray::{Array1, Array2, Axis, aview1, s};

use super::trainer::Trainer;
use super::{Search, Trained};
use crate::adjust::copies::group_numbers;
use crate::kernel::Kernel;
use crate::learner::ridge::tune_in_blocks;
use crate::learner::{Examples, Expansion, Kernels};
use crate::model::kernel::{self, Term};
use crate::model::predictor::Head;
use crate::model::problem::Problem;
use crate::outcome::Values;
use crate::runtime::linear_algebra::product;
use crate::runtime::{Job, Result, memory};

impl Search<'_> {
    /// Each output has a search of its own.
    pub(super) fn diagonal(self, job: &Job, problem: &Problem, folds: &[Vec<usize>]) -> Result<Trained> {
        let targets = problem.outcome.targets();
        let (outputs, blank) =
            (targets.ncols(), || memory::matrix(problem.len(), targets.ncols(), "the predictions"));
        let mut all = Trained {
            heads: Vec::new(),
            scores: blank()?,
            held_out: blank()?,
            by_group: true,
            repaired: 0.0,
            contributions: Vec::new(),
        };
        for output in 0..outputs {
            let single = problem.with_outcome(Values::of(memory::columns_of(targets, &[output])?));
            let everyone = Trainer::new(self, &single, group_numbers(folds))?;
            let mut part = job.nth_part(output, outputs, || self.shared(job, &everyone, folds))?;
            let (mut head, place) =
                (part.heads.remove(0), Array1::from_shape_fn(outputs, |other| f64::from(other == output)));
            head.expansion.coefficients =
                product(&head.expansion.coefficients, &place.clone().insert_axis(Axis(0)))?;
            head.expansion.intercepts = place * head.expansion.intercepts[0];
            all.heads.push(head);
            all.by_group &= part.by_group;
            all.scores.column_mut(output).assign(&part.scores.column(0));
            all.held_out.column_mut(output).assign(&part.held_out.column(0));
            all.repaired = all.repaired.max(part.repaired);
        }
        Ok(all)
    }

    /// The kernel Σ_s K_s a_s a_sᵀ, where `rows` has the a_s, one after another.
    pub(super) fn combined(
        self,
        job: &Job,
        everyone: &Trainer,
        folds: &[Vec<usize>],
        rows: &[f64],
    ) -> Result<Trained> {
        let (problem, by_bag) = (everyone.problem, everyone.examples()?);
        let (bags, outputs) = by_bag.targets.dim();
        let terms =
            self.with_judge(everyone, folds, |judge| self.operator_terms(job, problem, judge, folds))?;
        let mixing = |row: &[f64]| &aview1(row).insert_axis(Axis(1)) * &aview1(row);
        let parts: Vec<(&Term, Array2<f64>)> =
            terms.iter().cycle().zip(rows.chunks(outputs).map(mixing)).collect();
        let mut all = memory::matrix::<f64>(bags * outputs, bags * outputs, "the operator kernel")?;
        for (term, mixing) in &parts {
            let sources = &self.cohort.representation.sources;
            let part = kernel::between(
                job,
                sources,
                std::slice::from_ref(term),
                everyone.rows(),
                &everyone.columns,
            )?;
            for ((down, across), &share) in mixing.indexed_iter() {
                all.slice_mut(s![down * bags..(down + 1) * bags, across * bags..(across + 1) * bags])
                    .scaled_add(share, &part);
            }
        }
        let unstacked = |stacked: &Array2<f64>| {
            Array2::from_shape_fn((bags, outputs), |(bag, output)| stacked[(output * bags + bag, 0)])
        };
        let rows_of = |group: &Vec<usize>| {
            (0..outputs).flat_map(|output| group.iter().map(move |bag| output * bags + bag)).collect()
        };
        let examples = Examples {
            targets: &Array2::from_shape_fn((bags * outputs, 1), |(row, _)| {
                by_bag.targets[(row % bags, row / bags)]
            }),
            spells: None,
            confounders: None,
            weights: by_bag.weights.repeat(outputs),
            groups: &problem.groups.iter().map(rows_of).collect::<Vec<Vec<usize>>>(),
            folds: Vec::new(),
            losses: Box::new(|scores| (by_bag.losses)(&unstacked(scores))),
            leniency: by_bag.leniency,
        };
        let kernels = Kernels { all, cross_fitted: None, references: (0..bags * outputs).collect() };
        let tuned =
            tune_in_blocks(job, &kernels, &examples, self.specification.parameters.as_deref(), outputs)?;
        let Expansion { coefficients, intercepts, .. } = (tuned.fit)(job)?;
        let head = |(term, mixing): &(&Term, Array2<f64>)| {
            let (coefficients, intercepts) =
                (product(&unstacked(&coefficients), mixing)?, &intercepts / parts.len() as f64);
            let expansion = Expansion { coefficients, intercepts, normaliser: None };
            Ok(Head { terms: vec![(*term).clone()], parameter: tuned.parameter, expansion })
        };
        Ok(Trained {
            heads: parts.iter().map(head).collect::<Result<_>>()?,
            scores: unstacked(&product(&kernels.all, &coefficients)?) + &intercepts,
            held_out: unstacked(&tuned.held_out),
            by_group: true,
            repaired: 0.0,
            contributions: Vec::new(),
        })
    }

    /// One term for all rows of the operator, or one for each.
    fn operator_terms(
        &self,
        job: &Job,
        problem: &Problem,
        judge: &Trainer,
        folds: &[Vec<usize>],
    ) -> Result<Vec<Term>> {
        // Of a view that is here twice, the last has the thinned bags.
        let last = self.cohort.representation.sources.len() - 1;
        let term = |outer: &Kernel| {
            let source = if outer.is_linear() { 0 } else { last };
            let weights = self.weightings(job, source, problem, judge, folds)?.swap_remove(0).weights;
            let term = self.linear_term(source, weights, judge)?;
            let bandwidth =
                self.specification.outer_bandwidths.as_ref().map_or(term.unit.sqrt(), |given| given[0]);
            Ok(Term { outer: outer.fitted_with(bandwidth)?, covariate_weight: 1.0, ..term })
        };
        self.specification.outers.clone().unwrap_or(vec!["gaussian".parse()?]).iter().map(term).collect()
    }
}
