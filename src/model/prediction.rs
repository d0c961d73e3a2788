//! Scores as the caller wants them: values, classes, probabilities, intervals or novelty.

use ndarray::{Array2, s};

use super::representation::Similarity;
use super::target::Target;
use super::{Model, novelty};
use crate::bags::Bags;
use crate::engine::Engine;
use crate::learner::calibration::{class_scores, likeliest, probabilities};
use crate::runtime::statistics::student_quantile;
use crate::runtime::{Result, Settings, ensure, memory};

/// A transform, a bandwidth, an outer kernel and a penalty.
const CHOICES: f64 = 4.0;

impl Model {
    /// The columns of a prediction.
    pub(crate) fn width(&self, settings: Settings) -> Result<usize> {
        let kind = settings.choice("type");
        let classifies = self.classes().is_some();
        ensure!(
            classifies || !matches!(kind, "prob" | "score"),
            Option,
            "type \"{kind}\" needs a classifier, but this model is a regression"
        );
        ensure!(
            !classifies || kind != "interval",
            Option,
            "type \"interval\" needs a regression; a classifier has type \"prob\""
        );
        ensure!(
            kind == "interval" || !settings.is_set("level"),
            Option,
            "only type \"interval\" uses \"level\""
        );
        let precomputed = matches!(self.representation.similarity, Similarity::Precomputed);
        ensure!(
            kind != "novelty" || !precomputed,
            Option,
            "novelty needs a bag's kernel with itself, which a precomputed kernel lacks"
        );
        Ok(match kind {
            "novelty" => 1,
            "response" if classifies => 1,
            "interval" => 3 * self.score_width(),
            _ => self.score_width(),
        })
    }

    pub(crate) fn predict(&self, engine: Engine, bags: &Bags, settings: Settings) -> Result<Array2<f64>> {
        self.width(settings)?;
        if settings.choice("type") != "novelty" {
            return Ok(self.present(self.scores(engine, bags)?, settings));
        }
        let mut scores = memory::matrix(bags.len(), 1, "the predictions")?;
        self.representation.in_passes(engine, bags, |first, points, geometry| {
            (0..points.len()).for_each(|bag| {
                scores[(first + bag, 0)] = novelty::score(&geometry, bag, self.novelty_scale)
            });
            Ok(())
        })?;
        Ok(scores)
    }

    /// The learner's own outputs: for two classes, one column.
    pub(super) fn scores(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        let mut scores = memory::matrix(bags.len(), self.training_scores.ncols(), "the predictions")?;
        self.representation.in_passes(engine, bags, |first, points, geometry| {
            scores
                .slice_mut(s![first..first + points.len(), ..])
                .assign(&self.predictor.scores(engine.job, &geometry)?);
            Ok(())
        })?;
        ensure!(
            scores.iter().all(|score: &f64| score.is_finite()),
            Data,
            "the model's kernel overflows on these bags"
        );
        Ok(scores)
    }

    /// The predictions for the training bags, by the final fit or by the fits that held each one out.
    pub(crate) fn fitted(&self, settings: Settings) -> Result<Array2<f64>> {
        self.width(settings)?;
        ensure!(
            settings.choice("type") != "novelty",
            Option,
            "training bags have no novelty; predict new bags"
        );
        let scores = if settings.flag("held_out") { &self.predictor.held_out } else { &self.training_scores };
        Ok(self.present(scores.clone(), settings))
    }

    fn present(&self, scores: Array2<f64>, settings: Settings) -> Array2<f64> {
        match (&self.target, settings.choice("type")) {
            (Target::Values { observed, .. }, "interval") => {
                let errors = (&self.predictor.held_out - observed).abs();
                let margins: Vec<f64> = errors
                    .columns()
                    .into_iter()
                    .map(|errors| margin(errors.to_vec(), settings.number("level")))
                    .collect();
                let bound = |(bag, column): (usize, usize)| {
                    scores[(bag, column / 3)] + [0.0, -1.0, 1.0][column % 3] * margins[column / 3]
                };
                Array2::from_shape_fn((scores.nrows(), 3 * scores.ncols()), bound)
            }
            (Target::Values { .. }, _) => scores,
            (_, "score") => class_scores(scores),
            (_, "prob") => probabilities(&class_scores(scores), self.predictor.sharpness),
            _ => {
                let scores = class_scores(scores);
                Array2::from_shape_fn((scores.nrows(), 1), |(bag, _)| likeliest(scores.row(bag)) as f64)
            }
        }
    }
}

/// The size that a new error stays under with probability `level`, if it is like the held-out `errors`.
fn margin(mut errors: Vec<f64>, level: f64) -> f64 {
    errors.sort_by(f64::total_cmp);
    let count = errors.len();
    let rank = (level * (count + 1) as f64 - 1e-9).ceil().max(1.0) as usize;
    // Too few errors cannot vouch for so high a level by their ranks, so their tail is taken to be normal.
    let normal = || {
        student_quantile(0.5 + 0.5 * level, count as f64)
            * (errors.iter().map(|error| error * error).sum::<f64>() / count as f64).sqrt()
    };
    // The search made these errors least, and each of its choices flatters them as a fitted parameter would.
    let flattery = (1.0 + 2.0 * CHOICES / count as f64).sqrt();
    flattery * errors.get(rank - 1).copied().unwrap_or_else(|| normal().max(errors[count - 1]))
}
