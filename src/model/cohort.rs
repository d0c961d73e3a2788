//! The views of a cohort, fitted to its training bags. The search for a model, the map and the tests all start here.

use std::sync::Arc;

use ndarray::Array2;

use super::problem::Problem;
use super::representation::{Forms, Inputs, Representation, Source, Summaries};
use super::specification::{Choice, Specification};
use crate::adjust::covariates::{self, Coding};
use crate::adjust::size;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::learner::{complement, spaced_sample};
use crate::runtime::{Job, Result, memory};
use crate::view::{Geometry, References};

pub(crate) struct Cohort {
    pub(crate) representation: Representation,
    /// Of all bags, including those that are not for training.
    pub(crate) summaries: Summaries,
    /// The rising positions of the reference bags.
    pub(crate) references: Vec<usize>,
    /// Each training bag's place in an order that comes from the data, along which samples and folds are drawn.
    pub(crate) keys: Vec<f64>,
}

impl Cohort {
    /// Fits to the bags of `problem`, or to all if there is none. The bags have just the encoder's features.
    pub(crate) fn fit(
        engine: Engine,
        bags: &Bags,
        problem: Option<&Problem>,
        encoder: Option<Arc<Encoder>>,
        specification: &Specification,
    ) -> Result<Self> {
        let (job, options) = (engine.job, &specification.view_options);
        let rows = problem.map_or_else(|| (0..bags.len()).collect(), |problem| problem.rows.clone());
        let training = bags.subset(job, &rows)?;
        let mut keys = vec![0.0; bags.len()];
        training
            .canonical_order(job)?
            .into_iter()
            .enumerate()
            .for_each(|(place, bag)| keys[rows[bag]] = place as f64);
        let size_cap = match problem.filter(|_| options.debiased) {
            Some(problem) => size::choose_cap(&size::sizes(job, &training)?, problem.outcome.targets())?,
            None => None,
        };
        let features =
            bags.feature_names().filter(|_| !specification.views[0].kind.is_given).map(<[String]>::to_vec);
        let dim = if specification.views[0].kind.is_given { bags.len() } else { bags.dim() };
        let inputs = Inputs { features, dim, encoder, size_cap, seed: options.seed };

        let strata: Vec<Vec<usize>> =
            problem.map(Problem::strata).into_iter().chain(covariates::levels(&training)).collect();
        let positions = spaced_sample(
            &rows.iter().map(|&row| keys[row]).collect::<Vec<f64>>(),
            &strata,
            specification.reference_bags,
        );
        let references: Vec<usize> = positions.iter().map(|&position| rows[position]).collect();
        let (reference_bags, share) =
            (bags.subset(job, &references)?, references.len() as f64 / bags.len() as f64);
        let (mut forms, plan) =
            (Forms::new(&inputs, &reference_bags), plan(specification, size_cap.is_some()));
        let (mut sources, mut by_source) = (Vec::new(), Vec::new());
        for (index, &(choice, thinned)) in plan.iter().enumerate() {
            let [from, to] = [index, index + 1].map(|done| share * done as f64 / plan.len() as f64);
            let (view, summaries) = job.part(from, to, || {
                let (Choice { kind, encoded }, positions) = (choice, &positions);
                let input = forms.get(engine, thinned, encoded)?;
                (kind.fit)(
                    engine,
                    &References { name: kind.name, input, encoded, training: &training, positions, options },
                )
            })?;
            sources.push(Source { choice, thinned, view });
            by_source.push(summaries);
        }
        drop(forms);
        let representation = Representation { inputs, sources, codings: Coding::fit_all(&training) };
        if references.len() < bags.len() {
            by_source = job.part(share, 1.0, || {
                with_the_others(engine, &representation, bags, &references, by_source)
            })?;
        }
        let summaries = Summaries { by_source, covariates: representation.code(job, bags)? };
        Ok(Self { representation, summaries, references, keys })
    }

    /// All bags against the reference bags, under the first view with equal weights.
    pub(crate) fn geometry(&self, job: &Job) -> Result<Geometry> {
        let rows: Vec<usize> = (0..self.keys.len()).collect();
        let columns: Vec<usize> = (0..self.references.len()).collect();
        super::kernel::geometry(
            job,
            &*self.representation.sources[0].view,
            &self.summaries.by_source[0],
            &rows,
            &columns,
        )
    }
}

/// Each view to fit, and whether to thin its bags. A view that cannot see size under a linear kernel gets whole bags
/// for that kernel, and thinned ones for any other.
fn plan(specification: &Specification, capped: bool) -> Vec<(Choice, bool)> {
    let forms = |&choice: &Choice| {
        let whole = !capped || choice.kind.is_unbiased;
        let thinned = capped && (!choice.kind.is_unbiased || specification.bends(choice.kind));
        [whole.then_some((choice, false)), thinned.then_some((choice, true))]
    };
    specification.views.iter().flat_map(forms).flatten().collect()
}

/// The summaries of all bags, given those of the `references`.
fn with_the_others(
    engine: Engine,
    representation: &Representation,
    bags: &Bags,
    references: &[usize],
    known: Vec<Array2<f64>>,
) -> Result<Vec<Array2<f64>>> {
    let blank = |known: &Array2<f64>| memory::matrix(bags.len(), known.ncols(), "the bags' summaries");
    let mut all: Vec<Array2<f64>> = known.iter().map(blank).collect::<Result<_>>()?;
    let mut place = |rows: &[usize], parts: Vec<Array2<f64>>| {
        for (all, part) in all.iter_mut().zip(parts) {
            rows.iter().zip(part.rows()).for_each(|(&row, summary)| all.row_mut(row).assign(&summary));
        }
    };
    place(references, known);
    let others = complement(references, bags.len());
    let passes: Vec<&[usize]> = others.chunks(super::prediction::bags_per_pass(references.len())).collect();
    for (index, rows) in passes.iter().enumerate() {
        place(
            rows,
            engine.job.nth_part(index, passes.len(), || {
                representation.view(engine, &bags.subset(engine.job, rows)?)
            })?,
        );
    }
    Ok(all)
}
