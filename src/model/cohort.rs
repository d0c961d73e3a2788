//! The views of a cohort, fitted to its training bags. The search for a model, the map and the tests all start here.

use std::sync::Arc;

use ndarray::Array2;

use super::problem::Problem;
use super::representation::{Forms, Inputs, Panel, Representation, Source, Summaries};
use super::specification::{Choice, Specification};
use crate::adjust::covariates::{self, Coding};
use crate::adjust::size;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::learner::{complement, spaced_sample};
use crate::runtime::{Job, Result, memory};
use crate::view::{Geometry, References, typical_distance};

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
        let job = engine.job;
        let rows = problem.map_or_else(|| (0..bags.len()).collect(), |problem| problem.rows.clone());
        let training = bags.subset(job, &rows)?;
        let mut keys = vec![0.0; bags.len()];
        training
            .canonical_order(job)?
            .into_iter()
            .enumerate()
            .for_each(|(place, bag)| keys[rows[bag]] = place as f64);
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
        let (mut sources, mut by_source, mut panels) = (Vec::new(), Vec::new(), Vec::new());
        let parts: Vec<Bags> = bags.parts().collect();
        let others = training.parts().zip(reference_bags.parts());
        for (panel, (part, (training, reference_bags))) in parts.iter().zip(others).enumerate() {
            let specification =
                if bags.has_panels() { &specification.for_panel(part)? } else { specification };
            let inputs = inputs(job, part, &training, problem, encoder.clone(), specification)?;
            let (mut forms, plan) =
                (Forms::new(&inputs, &reference_bags), plan(specification, inputs.size_cap.is_some()));
            for (index, &(choice, thinned)) in plan.iter().enumerate() {
                let [from, to] = [index, index + 1].map(|done| {
                    share * (panel as f64 + done as f64 / plan.len() as f64) / parts.len() as f64
                });
                let fitted = job.part(from, to, || {
                    let (Choice { kind, encoded }, options) = (choice, &specification.view_options);
                    let (input, training, positions) =
                        (forms.get(engine, thinned, encoded)?, &training, &positions);
                    (kind.fit)(
                        engine,
                        &References { name: kind.name, input, encoded, training, positions, options },
                    )
                });
                let (view, summaries) = fitted.map_err(|cause| part.in_panel(cause))?;
                sources.push(Source { choice, panel, thinned, view });
                by_source.push(summaries);
            }
            panels.push(Panel { name: part.panel_name().unwrap_or_default().to_owned(), inputs });
        }
        let inputs = if bags.has_panels() { Inputs::of_panels(&panels) } else { panels.remove(0).inputs };
        let representation = Representation { inputs, panels, sources, codings: Coding::fit_all(&training) };
        if references.len() < bags.len() {
            by_source = job.part(share, 1.0, || {
                with_the_others(engine, &representation, bags, &references, by_source)
            })?;
        }
        let summaries = Summaries { by_source, covariates: representation.code(job, bags)? };
        Ok(Self { representation, summaries, references, keys })
    }

    /// All bags against the reference bags, under the first view with equal weights. Panels count equally.
    pub(crate) fn geometry(&self, job: &Job) -> Result<Geometry> {
        let rows: Vec<usize> = (0..self.keys.len()).collect();
        let columns: Vec<usize> = (0..self.references.len()).collect();
        let of = |source: usize| {
            let view = &*self.representation.sources[source].view;
            super::kernel::geometry(job, view, &self.summaries.by_source[source], &rows, &columns)
        };
        if self.representation.panels.is_empty() {
            return of(0);
        }
        let mut sum = Geometry::of_distances(memory::matrix(rows.len(), columns.len(), "the Gram matrix")?);
        for source in self.representation.leading_sources() {
            let own = of(source)?;
            sum.add(typical_distance(&memory::rows_of(&own.products, &self.references)?)?.recip(), &own);
        }
        Ok(sum)
    }
}

/// For the `bags` of one panel, or bags that have none.
fn inputs(
    job: &Job,
    bags: &Bags,
    training: &Bags,
    problem: Option<&Problem>,
    encoder: Option<Arc<Encoder>>,
    specification: &Specification,
) -> Result<Inputs> {
    let options = &specification.view_options;
    let size_cap = match problem.filter(|_| options.debiased) {
        Some(problem) => size::choose_cap(&size::sizes(job, training)?, problem.outcome.targets())?,
        None => None,
    };
    let is_given = specification.views.iter().any(|view| view.kind.is_given);
    let features = bags.feature_names().filter(|_| !is_given).map(<[String]>::to_vec);
    let dim = if is_given { bags.len() } else { bags.dim() };
    Ok(Inputs { features, dim, encoder, size_cap, seed: options.seed })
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
