//! A cohort in the making. Its views are fitted to the reference bags, or to an outline of them if the cohort is large.
//! One pass over the bags then gives all the summaries that are still lacking, for several drafts at once.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::cohort::{Cohort, Training};
use super::forms::{Forms, Samples};
use super::problem::Problem;
use super::representation::{Inputs, Panel, Representation, Source, Summaries};
use super::specification::{Choice, Specification};
use crate::adjust::covariates::{self, Coding};
use crate::adjust::size;
use crate::bags::{BAGS_PER_BATCH, Bags};
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::learner::{complement, spaced_sample};
use crate::runtime::{Job, Result, memory};
use crate::view::{Input, References, landmark_count};

pub(super) struct Draft {
    representation: Representation,
    references: Vec<usize>,
    keys: Vec<f64>,
    by_source: Vec<Table>,
}

/// The summaries of all bags under one source.
struct Table {
    /// It is empty until it is given some rows.
    rows: Array2<f64>,
    lacks: Lack,
}

#[derive(Clone, Copy, PartialEq)]
enum Lack {
    Nothing,
    AllButReferences,
    /// The view is waiting to adopt them.
    All,
}

impl Table {
    /// `count` is the number of all bags. The references' `summaries` have no rows if the view is yet to adopt them.
    fn new(
        count: usize,
        references: &[usize],
        summaries: Array2<f64>,
        others: &[usize],
        of_others: Option<Array2<f64>>,
    ) -> Result<Self> {
        let mut table = Self { rows: Array2::zeros((0, 0)), lacks: Lack::All };
        if summaries.nrows() > 0 {
            table.place(count, references, summaries)?;
            table.lacks = if others.is_empty() { Lack::Nothing } else { Lack::AllButReferences };
        }
        if let Some(rows) = of_others {
            table.place(count, others, rows)?;
            table.lacks = Lack::Nothing;
        }
        Ok(table)
    }

    fn place(&mut self, count: usize, positions: &[usize], rows: Array2<f64>) -> Result<()> {
        if positions.len() == count {
            self.rows = rows;
            return Ok(());
        }
        if self.rows.nrows() == 0 {
            self.rows = memory::matrix(count, rows.ncols(), "the bags' summaries")?;
        }
        positions.iter().zip(rows.rows()).for_each(|(&bag, row)| self.rows.row_mut(bag).assign(&row));
        Ok(())
    }
}

/// Whether every view can take the bags a batch at a time.
pub(super) fn streams(specification: &Specification) -> bool {
    specification.views.iter().all(|view| (view.kind.streams)(&specification.view_options))
}

/// The specification for a `part` of `bags`.
fn of_part(specification: &Specification, bags: &Bags, part: &Bags) -> Result<Specification> {
    if bags.has_panels() { specification.for_panel(part) } else { Ok(specification.clone()) }
}

/// The same bags, with all points at hand but those that are taken a batch at a time.
pub(super) fn within_reach(job: &Job, bags: &Bags, specification: &Specification) -> Result<Bags> {
    if !bags.is_external() {
        return Ok(bags.clone());
    }
    bags.map_parts(|part| {
        if part.is_large() && streams(&of_part(specification, bags, part)?) {
            Ok(part.clone())
        } else if landmark_count(part, None)? == 0 {
            // These are so few points that exact sums are the default.
            part.loaded(job)
        } else {
            part.held_for(job, "a comparison of bags without landmarks")
        }
    })
}

/// Each training bag's key, and the positions of the references among the training bags, which are at `rows`.
fn choose_references(
    job: &Job,
    training: &Bags,
    rows: &[usize],
    problem: Option<&Problem>,
    most: usize,
) -> Result<(Vec<f64>, Vec<usize>)> {
    let mut keys = vec![0.0; rows.len()];
    training.canonical_order(job)?.into_iter().enumerate().for_each(|(place, bag)| keys[bag] = place as f64);
    let strata: Vec<Vec<usize>> =
        problem.map(Problem::strata).into_iter().chain(covariates::levels(training)).collect();
    let positions = spaced_sample(&keys, &strata, most);
    Ok((keys, positions))
}

impl Draft {
    pub(super) fn new(
        engine: Engine,
        bags: &Bags,
        &Training { problem, ref encoder }: &Training,
        specification: &Specification,
        samples: Option<&Samples>,
    ) -> Result<Self> {
        let (job, count) = (engine.job, bags.len());
        let rows = problem.map_or_else(|| (0..count).collect(), |problem| problem.rows.clone());
        let training = bags.subset(job, &rows)?;
        let (places, positions) =
            choose_references(job, &training, &rows, problem, specification.reference_bags)?;
        let mut keys = vec![0.0; count];
        rows.iter().zip(places).for_each(|(&row, place)| keys[row] = place);
        let references: Vec<usize> = positions.iter().map(|&position| rows[position]).collect();
        let others = complement(&references, count);
        // The samples of many more bags than the references could outgrow memory.
        let samples = samples.filter(|_| count <= specification.reference_bags.saturating_mul(2));

        let (mut sources, mut known, mut panels) = (Vec::new(), Vec::new(), Vec::new());
        let parts: Vec<Bags> = bags.parts().collect();
        for (panel, (part, training)) in parts.iter().zip(training.parts()).enumerate() {
            let specification = &of_part(specification, bags, part)?;
            let inputs = inputs(job, part, &training, problem, encoder.clone(), specification)?;
            let (in_outline, reference_bags) =
                (part.is_large() && streams(specification), part.subset(job, &references)?);
            let sample =
                samples.filter(|_| in_outline).map(|all| all.of(engine, panel, &inputs, part)).transpose()?;
            let mut forms = if in_outline {
                let known = sample.as_ref().map(|sample| sample.subset(job, &references)).transpose()?;
                Forms::in_outline(&inputs, &reference_bags, known)
            } else {
                Forms::new(&inputs, &reference_bags)
            };
            let plan = plan(specification, inputs.size_cap.is_some());
            for (index, &(choice, thinned)) in plan.iter().enumerate() {
                let (Choice { kind, encoded }, options) = (choice, &specification.view_options);
                let fitted = job.nth_part(panel * plan.len() + index, parts.len() * plan.len(), || {
                    let (input, training, positions) =
                        (forms.get(engine, thinned, encoded)?, &training, &positions);
                    (kind.fit)(
                        engine,
                        &References { name: kind.name, input, encoded, training, positions, options },
                    )
                });
                let (view, summaries) = fitted.map_err(|cause| part.in_panel(cause))?;
                let mut of_others = None;
                // A view that needed only the references' sample needs no more of the other bags.
                let sample_suffices = summaries.nrows() > 0 && !(others.is_empty() || thinned || encoded);
                if let Some(sample) = sample.as_ref().filter(|_| sample_suffices) {
                    let input = Input::outline(
                        part.subset(job, &others)?.offsets(),
                        sample.subset(job, &others)?,
                        inputs.seed,
                    );
                    of_others = Some(job.part(0.0, 0.0, || view.summarise(engine, &input))?);
                }
                sources.push(Source { choice, panel, thinned, view });
                known.push((summaries, of_others));
            }
            panels.push(Panel { name: part.panel_name().unwrap_or_default().to_owned(), inputs });
        }
        if !others.is_empty() {
            // The kernel matrices are made after the long pass over the bags, which is too late to refuse them.
            let summaries: usize = known.iter().map(|(summaries, _)| summaries.ncols()).sum();
            let width = summaries + specification.kernel_matrices() * references.len();
            memory::probe::<f64>(rows.len(), width, "the bags' summaries and kernels")?;
        }
        let table = |(summaries, of_others)| Table::new(count, &references, summaries, &others, of_others);
        let by_source = known.into_iter().map(table).collect::<Result<_>>()?;
        let inputs = if bags.has_panels() { Inputs::of_panels(&panels) } else { panels.remove(0).inputs };
        let representation = Representation { inputs, panels, sources, codings: Coding::fit_all(&training) };
        Ok(Self { representation, references, keys, by_source })
    }

    /// The sources that lack summaries of some bags of the batch, with those bags.
    fn wants(&self, batch: Range<usize>) -> Vec<(Vec<usize>, Vec<usize>)> {
        let lacking =
            |lack| (0..self.by_source.len()).filter(|&own| self.by_source[own].lacks == lack).collect();
        let others = batch.clone().filter(|bag| self.references.binary_search(bag).is_err()).collect();
        let mut wants =
            vec![(lacking(Lack::All), batch.collect()), (lacking(Lack::AllButReferences), others)];
        wants.retain(|(sources, bags): &(Vec<usize>, Vec<usize>)| !sources.is_empty() && !bags.is_empty());
        wants
    }

    /// Takes what it lacks from the `loaded` bags of a batch.
    fn take(&mut self, engine: Engine, batch: Range<usize>, loaded: &Bags) -> Result<()> {
        for (sources, bags) in self.wants(batch.clone()) {
            let some = loaded
                .subset(engine.job, &bags.iter().map(|bag| bag - batch.start).collect::<Vec<usize>>())?;
            for (&source, rows) in
                sources.iter().zip(self.representation.view_under(engine, &some, &sources)?)
            {
                self.by_source[source].place(self.keys.len(), &bags, rows)?;
            }
        }
        Ok(())
    }

    pub(super) fn complete(engine: Engine, bags: &Bags, mut drafts: Vec<Self>) -> Result<Vec<Cohort>> {
        let (job, count) = (engine.job, drafts.len());
        let mut batches = bags.batches(BAGS_PER_BATCH);
        batches.retain(|batch| drafts.iter().any(|draft| !draft.wants(batch.clone()).is_empty()));
        let take = |batch: Range<usize>, loaded: &Bags| {
            drafts.iter_mut().enumerate().try_for_each(|(index, draft)| {
                job.nth_part(index, count, || draft.take(engine, batch.clone(), loaded))
            })
        };
        job.announced("comparing the bags", || bags.for_batches(job, batches, take))?;
        drafts.into_iter().map(|draft| draft.into_cohort(job, bags)).collect()
    }

    fn into_cohort(self, job: &Job, bags: &Bags) -> Result<Cohort> {
        let Self { mut representation, references, keys, mut by_source } = self;
        for (Source { view, .. }, table) in representation.sources.iter_mut().zip(&mut by_source) {
            if table.lacks == Lack::All {
                Arc::get_mut(view).expect("only its draft has it").adopt(
                    job,
                    &mut table.rows,
                    &references,
                )?;
            }
        }
        let by_source = by_source.into_iter().map(|table| table.rows).collect();
        let summaries = Summaries { by_source, covariates: representation.code(job, bags)? };
        Ok(Cohort { representation, summaries, references, keys })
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
