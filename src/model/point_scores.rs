//! A score for each point, whose weighted mean over a bag is the score that the bag's points give it.
//!
//! Under a linear kernel between bags, a point's score is that of a bag of just that point. Any other model has a slope
//! that changes from bag to bag, and can turn round once a bag is clearly of one class. So its points are scored by the
//! linear model that best follows its scores over the reference bags, and shifted in each bag to the bag's own score.

use ndarray::{Array1, Array2, ArrayViewMut2, s};

use super::kernel::Term;
use super::representation::{Source, Summaries};
use super::{Model, Problem, Rows};
use crate::bags::Bags;
use crate::engine::Engine;
use crate::learner::{Examples, Kernels, Learner, Ridge, spread};
use crate::outcome::Values;
use crate::runtime::{Result, ensure, memory};

/// Terms on the linear parts of views, each with its coefficients.
#[derive(Clone, Debug)]
pub(super) struct PointModel(Vec<(Term, Array2<f64>)>);

impl Model {
    fn fit_point_model(&self, engine: Engine) -> Result<PointModel> {
        let (sources, job) = (&self.representation.sources, engine.job);
        let linear_part = |term: &Term| sources[term.source].view.linear_part();
        let mut terms: Vec<Term> =
            self.predictor.terms().filter(|term| linear_part(term).is_some()).cloned().collect();
        ensure!(
            !terms.is_empty() || self.predictor.terms().next().is_none(),
            Argument,
            "point scores need a view that gives them, such as \"kernel\", and this model has none"
        );
        let is_exact = |term: &Term| term.outer.is_linear() && sources[term.source].choice.kind.is_unbiased;
        if self.predictor.terms().all(is_exact) {
            let parts = self
                .predictor
                .heads
                .iter()
                .flat_map(|head| head.terms.iter().map(|term| (term, &head.expansion)));
            return Ok(PointModel(
                parts
                    .map(|(term, own)| (term.clone(), &own.coefficients * term.outer.between(0.0, 1.0)))
                    .collect(),
            ));
        }
        let by_source = sources
            .iter()
            .map(|source| job.part(0.0, 0.0, || source.view.references(engine)))
            .collect::<Result<_>>()?;
        let summaries =
            Summaries { by_source, covariates: Array2::zeros(self.predictor.columns.covariates.dim()) };
        let all = &self.predictor.columns.positions;
        let scores =
            self.predictor.scores(job, sources, Rows { summaries: &summaries, bags: all, donors: all })?;
        let mut kernel = memory::matrix(all.len(), all.len(), "the kernel matrix")?;
        for term in &mut terms {
            job.poll()?;
            let gram = linear_part(term)
                .expect("the others were left out")
                .gram(&summaries.by_source[term.source], &term.weights)?;
            term.share /= spread(&gram).max(1e-100);
            kernel.scaled_add(term.share, &gram);
        }
        ensure!(
            scores.iter().chain(&kernel).all(|value: &f64| value.abs() < 1e150),
            Data,
            "the model's kernel overflows on its own bags"
        );
        let problem = Problem::plain(Values::of(scores));
        let kernels = Kernels { all: kernel, cross_fitted: None, references: all.clone() };
        // Single points lie far beyond the bags' means, where a close fit is wild.
        let examples = Examples { leniency: 2.0, ..problem.examples(Vec::new())? };
        let coefficients = (Ridge.tune(job, &kernels, &examples, None)?.fit)(job)?.coefficients;
        Ok(PointModel(
            terms
                .into_iter()
                .map(|term| (&coefficients * term.share, term))
                .map(|(own, term)| (term, own))
                .collect(),
        ))
    }

    /// A row for each point, in the caller's order, and a column for each class or output.
    pub(crate) fn explain(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        if !self.representation.panels.is_empty() {
            return self.of_panel(bags)?.explain(engine, bags);
        }
        self.representation.warn_of_new_levels(engine.job, bags);
        let (job, bags) = (engine.job, &self.representation.matched(bags)?);
        let point_model = match self.point_model.get() {
            Some(known) => known,
            None => self.fit_point_model(engine).map(|fitted| self.point_model.get_or_init(|| fitted))?,
        };
        let mut scores = memory::matrix(bags.point_count(), self.predictor.width(), "the point scores")?;
        bags.for_each_batch(job, usize::MAX, |first, batch| {
            let points = bags.offsets()[first]..bags.offsets()[first + batch.len()];
            self.score_points(engine, batch, point_model, scores.slice_mut(s![points, ..]))
        })?;
        bags.in_caller_order(self.response.expanded(scores))
    }

    fn score_points(
        &self,
        engine: Engine,
        bags: &Bags,
        point_model: &PointModel,
        mut scores: ArrayViewMut2<f64>,
    ) -> Result<()> {
        let job = engine.job;
        // Coded covariates of zero are the average ones, so the scores hold only the points' part.
        let average = Array2::zeros((bags.len(), self.predictor.columns.covariates.ncols()));
        let bag_scores = job.part(0.0, 0.4, || self.scores_with(engine, bags, average.view(), |_| Ok(())))?;
        for (ends, own) in bags.offsets().windows(2).zip(bag_scores.rows()) {
            scores.slice_mut(s![ends[0]..ends[1], ..]).assign(&own);
        }
        for (index, (term, coefficients)) in point_model.0.iter().enumerate() {
            let [from, to] =
                [index, index + 1].map(|done| 0.4 + 0.6 * done as f64 / point_model.0.len() as f64);
            job.part(from, to, || self.add_deviations(engine, bags, term, coefficients, &mut scores))?;
        }
        Ok(())
    }

    /// Adds by how much each point's score under one term exceeds the mean in its bag.
    fn add_deviations(
        &self,
        engine: Engine,
        bags: &Bags,
        term: &Term,
        coefficients: &Array2<f64>,
        scores: &mut ArrayViewMut2<f64>,
    ) -> Result<()> {
        let Source { choice, view, .. } = &self.representation.sources[term.source];
        // An item has the same score wherever it occurs.
        let usage = bags.tally().map(|_| bags.usage()).transpose()?;
        let distinct = usage.as_ref().map_or_else(|| bags.clone(), |usage| bags.some_items(&usage.items));
        let (mut points, mut known) = (distinct.single_points(0..distinct.point_count()), None);
        if let Some(encoder) = self.encoder().filter(|_| choice.encoded) {
            (known, points) =
                (encoder.knows_items(bags)?, engine.job.part(0.0, 0.0, || encoder.encode(engine, &points))?);
        }
        let part = view.linear_part().expect("a point model has only such views");
        let found = part.point_scores(engine, &points, &term.weights, coefficients)?;
        let own =
            |point: usize| found.row(usage.as_ref().map_or(point, |usage| usage.entries[point].0 as usize));
        for bag in 0..bags.len() {
            // An item that a table leaves out moves nothing.
            let rows =
                || bags.rows_of(bag).filter(|row| known.as_ref().is_none_or(|known| known[row.stored]));
            let (total, mut mean) = (rows().map(|row| row.weight).sum::<f64>(), Array1::zeros(found.ncols()));
            rows().for_each(|row| mean.scaled_add(row.weight / total, &own(row.point)));
            for row in rows() {
                ndarray::Zip::from(scores.row_mut(row.point))
                    .and(own(row.point))
                    .and(&mean)
                    .for_each(|score, own, mean| *score += own - mean);
            }
        }
        Ok(())
    }
}
