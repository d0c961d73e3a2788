//! Scores as the caller wants them: values, classes, probabilities, intervals, risks or novelty.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::novelty::Strangeness;
use super::representation::Summaries;
use super::{Model, Rows};
use crate::bags::{BAGS_PER_BATCH, Bags};
use crate::engine::Engine;
use crate::outcome::Prediction;
use crate::runtime::{Result, Settings, ensure, error, memory};

/// New bags are taken as many at a time as keep a kernel matrix at about this many entries.
const ENTRIES_PER_PASS: usize = 1 << 21;

fn bags_per_pass(references: usize) -> usize {
    ENTRIES_PER_PASS.div_ceil(references).min(BAGS_PER_BATCH)
}

/// The options `type`, `level` and `times`.
pub(crate) enum Request {
    Prediction(Prediction),
    Novelty,
}

impl Request {
    pub(crate) fn new(settings: Settings) -> Result<Self> {
        let kind = settings.choice("type");
        ensure!(
            kind == "interval" || !settings.is_set("level"),
            Option,
            "only type \"interval\" uses \"level\""
        );
        ensure!(
            kind == "survival" || !settings.is_set("times"),
            Option,
            "only type \"survival\" uses \"times\""
        );
        Ok(Self::Prediction(match kind {
            "novelty" => return Ok(Self::Novelty),
            "prob" => Prediction::Probabilities,
            "score" => Prediction::Scores,
            "interval" => Prediction::Interval(settings.number("level")),
            "risk" => Prediction::Risk,
            "survival" => Prediction::Survival(settings.given_numbers("times")),
            _ => Prediction::Response,
        }))
    }
}

impl Model {
    /// The columns of a prediction.
    pub(crate) fn width(&self, request: &Request) -> Result<usize> {
        let Request::Prediction(prediction) = request else {
            ensure!(
                !self.representation.is_given(),
                Option,
                "novelty needs a bag's kernel with itself, which a precomputed kernel lacks"
            );
            return Ok(1);
        };
        self.response.width(prediction)
    }

    pub(crate) fn predict(&self, engine: Engine, bags: &Bags, request: &Request) -> Result<Array2<f64>> {
        memory::probe::<f64>(bags.len(), self.width(request)?, "the predictions")?;
        let Request::Prediction(prediction) = request else {
            let (_, strangeness) =
                self.scores_and_strangeness(engine, &self.representation.matched(bags)?)?;
            return Ok(strangeness.scores().insert_axis(Axis(1)));
        };
        Ok(self.response.present(self.scores_of_new(engine, bags)?, prediction))
    }

    /// The scores of the caller's bags, with a warning about any that are far from those in training.
    pub(crate) fn scores_of_new(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        self.representation.warn_of_new_levels(engine.job, bags);
        let bags = &self.representation.matched(bags)?;
        let (scores, strangeness) = self.scores_and_strangeness(engine, bags)?;
        strangeness.warn(engine.job, &self.representation, bags);
        Ok(scores)
    }

    fn scores_and_strangeness(&self, engine: Engine, bags: &Bags) -> Result<(Array2<f64>, Strangeness)> {
        let job = engine.job;
        let (covariates, mut distances) = (self.representation.code(job, bags)?, Vec::new());
        let scores = self.scores_with(engine, bags, covariates.view(), |summaries| {
            self.novelty.distances(job, self, summaries).map(|found| distances.extend(found))
        })?;
        Ok((scores, self.novelty.assess(job, &self.representation, bags, distances)?))
    }

    /// The scores of bags that are matched. Two classes share one column.
    pub(crate) fn scores(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        self.scores_with(engine, bags, self.representation.code(engine.job, bags)?.view(), |_| Ok(()))
    }

    /// [`Self::scores`] with these coded covariates. `visit` sees the summaries of consecutive runs of the bags.
    pub(super) fn scores_with(
        &self,
        engine: Engine,
        bags: &Bags,
        covariates: ArrayView2<f64>,
        mut visit: impl FnMut(&Summaries) -> Result<()>,
    ) -> Result<Array2<f64>> {
        let (job, all) = (engine.job, (0..bags.len()).collect::<Vec<usize>>());
        let mut scores = memory::matrix(bags.len(), self.predictor.width(), "the predictions")?;
        bags.for_each_batch(job, bags_per_pass(self.predictor.columns.positions.len()), |first, batch| {
            let (place, own) = (s![first..first + batch.len(), ..], &all[..batch.len()]);
            let by_source = self.representation.view(engine, batch)?;
            let summaries = Summaries { by_source, covariates: memory::copy(&covariates.slice(place))? };
            let rows = Rows { summaries: &summaries, bags: own, donors: own };
            scores.slice_mut(place).assign(&self.predictor.scores(
                job,
                &self.representation.sources,
                rows,
            )?);
            visit(&summaries)
        })?;
        ensure!(
            scores.iter().all(|score: &f64| score.is_finite()),
            Data,
            "the model's kernel overflows on these bags"
        );
        Ok(scores)
    }

    /// The predictions for the training bags, by the final fit or by the fits that held each one out.
    pub(crate) fn fitted(&self, request: &Request, held_out: bool) -> Result<Array2<f64>> {
        self.width(request)?;
        let Request::Prediction(prediction) = request else {
            return Err(error!(Option, "training bags have no novelty; predict new bags"));
        };
        let record = self.record.as_ref().ok_or_else(|| {
            error!(Argument, "a model's file holds no labels or fitted values of its training bags; predict those bags instead")
        })?;
        memory::probe::<f64>(self.bags, self.width(request)?, "the predictions")?;
        Ok(self
            .response
            .present(if held_out { &record.held_out } else { &record.scores }.clone(), prediction))
    }
}
