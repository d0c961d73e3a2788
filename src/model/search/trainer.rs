//! The learner on some bags of a cohort, under any candidate kernels.

use ndarray::{Array1, Array2};

use super::candidates::Candidate;
use super::{Search, Trained, invariance};
use crate::learner::{Examples, Kernels, Learner, Repair, Ridge, deal_folds, spread};
use crate::model::kernel::{self, Columns, Rows, Term};
use crate::model::predictor::Head;
use crate::model::problem::Problem;
use crate::runtime::{Job, Result, ensure, memory};

const INNER_FOLDS: usize = 5;
/// A matrix with more of its spectrum below zero is no kernel, and repairing it would invent one.
const MOST_REPAIR: f64 = 0.25;

pub(super) struct Trainer<'a> {
    search: Search<'a>,
    pub(super) problem: &'a Problem,
    pub(super) columns: Columns,
    /// The positions, among the problem's bags, of those that have a column.
    pub(super) references: Vec<usize>,
    /// For each bag, the fold without which a view learned the weights that it is held out by.
    fold_of: Vec<usize>,
}

impl<'a> Trainer<'a> {
    pub(super) fn new(search: Search<'a>, problem: &'a Problem, fold_of: Vec<usize>) -> Result<Self> {
        let column = |(bag, row)| Some((bag, search.cohort.references.binary_search(row).ok()?));
        let (references, positions): (Vec<usize>, Vec<usize>) =
            problem.rows.iter().enumerate().filter_map(column).unzip();
        ensure!(
            !references.is_empty(),
            Data,
            "a fold leaves no landmark bag to train on; raise \"landmark_bags\""
        );
        let donors: Vec<usize> = references.iter().map(|&bag| problem.donors[bag]).collect();
        let columns =
            Columns { positions, covariates: memory::rows_of(&search.cohort.summaries.covariates, &donors)? };
        Ok(Self { search, problem, columns, references, fold_of })
    }

    pub(super) fn rows(&self) -> Rows<'a> {
        Rows {
            summaries: &self.search.cohort.summaries,
            bags: &self.problem.rows,
            donors: &self.problem.donors,
        }
    }

    pub(super) fn examples(&self) -> Result<Examples<'a>> {
        let problem = self.problem;
        problem.examples(deal_folds(
            &problem.groups,
            &problem.strata(),
            &self.search.keys(problem),
            INNER_FOLDS,
        ))
    }

    /// The sum of the candidates, and its repair if it needed one.
    fn kernels(&self, job: &Job, candidates: &[Candidate]) -> Result<(Kernels, Option<Repair>)> {
        let (sources, rows) = (&self.search.cohort.representation.sources, self.rows());
        let (learned, fixed): (Vec<&Candidate>, Vec<&Candidate>) =
            candidates.iter().partition(|own| !own.without_folds.is_empty());
        let terms =
            |candidates: &[&Candidate]| candidates.iter().map(|own| own.term.clone()).collect::<Vec<Term>>();
        let mut all = kernel::between(job, sources, &terms(&fixed), rows, &self.columns)?;
        let mut cross_fitted = (!learned.is_empty()).then(|| memory::copy(&all)).transpose()?;
        if let Some(cross_fitted) = &mut cross_fitted {
            kernel::add(job, &mut all, sources, &terms(&learned), rows, &self.columns)?;
            for fold in 0..learned[0].without_folds.len() {
                let members: Vec<usize> =
                    (0..self.problem.len()).filter(|&bag| self.fold_of[bag] == fold).collect();
                let [bags, donors] = [rows.bags, rows.donors]
                    .map(|all| members.iter().map(|&bag| all[bag]).collect::<Vec<usize>>());
                let blind =
                    |own: &&Candidate| Term { weights: own.without_folds[fold].clone(), ..own.term.clone() };
                let terms: Vec<Term> = learned.iter().map(blind).collect();
                let part = kernel::between(
                    job,
                    sources,
                    &terms,
                    Rows { bags: &bags, donors: &donors, ..rows },
                    &self.columns,
                )?;
                members
                    .iter()
                    .zip(part.rows())
                    .for_each(|(&bag, row)| cross_fitted.row_mut(bag).scaled_add(1.0, &row));
            }
        }
        let repair = if sources[0].choice.kind.is_given { self.repair(job, &mut all)? } else { None };
        Ok((Kernels { all, cross_fitted, references: self.references.clone() }, repair))
    }

    fn repair(&self, job: &Job, kernel: &mut Array2<f64>) -> Result<Option<Repair>> {
        let mut among =
            (!kernel.is_square()).then(|| memory::rows_of(kernel, &self.references)).transpose()?;
        let repair = Repair::apply(job, among.as_mut().unwrap_or(kernel))?;
        let share = repair.as_ref().map_or(0.0, |repair| repair.share);
        ensure!(
            share <= MOST_REPAIR,
            Data,
            "the kernel matrix is far from positive semi-definite: {:.0}% of its spectrum is negative; is it a matrix of distances?",
            100.0 * share
        );
        let rows = self.references.iter().zip(among.iter().flat_map(|among| among.rows()));
        rows.for_each(|(&bag, row)| kernel.row_mut(bag).assign(&row));
        Ok(repair)
    }

    /// For each candidate alone, each group's held-out loss at the learner's best parameter, and the kernel's spread.
    pub(super) fn judge(&self, job: &Job, candidates: &[Candidate]) -> Result<(Vec<Array1<f64>>, Vec<f64>)> {
        let (examples, specification) = (self.examples()?, self.search.specification);
        // Given values suit the kernel that the model will have, and a part of a blend has another scale.
        let is_stand_in = specification.learner.fits_spells();
        let given = specification.parameters.as_deref().filter(|_| !specification.blends() && !is_stand_in);
        let learner: &dyn Learner = if is_stand_in { &Ridge } else { specification.learner };
        let judged = job.map_jobs(candidates.len(), |job, index| {
            let (kernels, _) = self.kernels(job, &candidates[index..=index])?;
            let held_out = learner.tune(job, &kernels, &examples, given)?.held_out;
            Ok(((examples.losses)(&held_out), spread(&memory::rows_of(&kernels.all, &kernels.references)?)))
        })?;
        Ok(judged.into_iter().unzip())
    }

    /// Fits the sum of the candidates, and gives each group's held-out loss.
    pub(super) fn train(&self, job: &Job, candidates: Vec<Candidate>) -> Result<(Trained, Array1<f64>)> {
        let ((kernels, repair), examples) =
            (job.part(0.0, 0.4, || self.kernels(job, &candidates))?, self.examples()?);
        let specification = self.search.specification;
        job.advance(0.4)?;
        let tuned =
            specification.learner.tune(job, &kernels, &examples, specification.parameters.as_deref())?;
        let (mut expansion, mut held_out) = ((tuned.fit)(job)?, tuned.held_out);
        let losses = (examples.losses)(&held_out);
        invariance::impose(job, &kernels, &examples, &mut expansion, &mut held_out)?;
        repair.iter().try_for_each(|repair| repair.carry_over(&mut expansion))?;
        let (scores, terms) =
            (expansion.scores(&kernels.all)?, candidates.into_iter().map(|own| own.term).collect());
        let trained = Trained {
            heads: vec![Head { terms, parameter: tuned.parameter, expansion }],
            scores,
            held_out,
            by_group: tuned.by_group,
            repaired: repair.map_or(0.0, |repair| repair.share),
            contributions: Vec::new(),
        };
        Ok((trained, losses))
    }
}
