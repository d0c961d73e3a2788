//! Feature importance: how far the scores move when one feature is shuffled among all points, or one item left out.

use ndarray::{Array1, Array2};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use super::Model;
use super::representation::Similarity;
use crate::bags::{Bags, Values};
use crate::engine::Engine;
use crate::runtime::{Report, Result, Settings, ensure, memory};

impl Model {
    /// The root mean square change in the scores for each feature and covariate, on a sample of `bags`.
    pub(crate) fn importance(&self, engine: Engine, bags: &Bags, settings: Settings) -> Result<Report> {
        let (job, representation) = (engine.job, &self.representation);
        ensure!(
            !matches!(representation.similarity, Similarity::Precomputed),
            Argument,
            "a precomputed kernel has no features to weigh"
        );
        ensure!(bags.len() > 1, Data, "importance shuffles features between bags, so it needs at least two");
        let mut random = ChaCha8Rng::seed_from_u64(settings.number("seed") as u64);
        let chosen =
            sample(&mut random, bags.len(), settings.count("sample_bags").min(bags.len())).into_vec();
        let mut bags = representation.inputs_of(&bags.subset(job, &chosen)?)?;
        let by_item = representation.dim == 0;
        if !by_item {
            bags = bags.thinned(settings.count("sample_points"), &mut random)?;
        }

        let dim = representation.dim.max(1);
        let count = 1 + dim + representation.codings.len();
        let score = |index: usize, bags: &Bags| job.nth_part(index, count, || self.scores(engine, bags));
        let (unchanged, mut changes) = (score(0, &bags)?, Vec::new());
        let change = |scores: Array2<f64>| (scores - &unchanged).pow2().mean().unwrap_or(0.0).sqrt();
        let mut report = Report::default();
        if by_item {
            report.add_numbers("importance", job.nth_part(1, count, || self.item_importance(engine, &bags))?);
            report.add_names("features", bags.item_names());
        } else {
            // One shuffle serves all features, so that luck does not rank them.
            let points = bags.to_points()?;
            let mut donors: Vec<usize> = (0..points.nrows()).collect();
            donors.shuffle(&mut random);
            for feature in 0..dim {
                let mut shuffled = memory::copy(&points)?;
                shuffled
                    .column_mut(feature)
                    .iter_mut()
                    .zip(&donors)
                    .for_each(|(value, &donor)| *value = points[(donor, feature)]);
                let values = Values::F64(shuffled.into_raw_vec_and_offset().0);
                changes.push(change(score(1 + feature, &bags.with_values(values, dim, None)?)?));
            }
            report.add_numbers("importance", changes.drain(..));
            report.add_names("features", representation.features.as_deref());
        }

        // The bags are in a random order already, so each takes the covariate of the next.
        let next: Vec<usize> = (1..bags.len()).chain([0]).collect();
        for (index, coding) in representation.codings.iter().enumerate() {
            let covariate = bags.covariates().iter().find(|covariate| covariate.name == coding.name);
            let covariate = covariate.expect("the unchanged bags were scored, so they have it");
            changes.push(change(score(1 + dim + index, &bags.with_covariate(covariate.select(&next)))?));
        }
        report.add_numbers("covariate_importance", changes);
        report.add_texts("covariates", representation.codings.iter().map(|coding| &coding.name));
        Ok(report)
    }

    /// For each item of `bags`, the root mean square change in the scores, to first order, if it were left out.
    fn item_importance(&self, engine: Engine, bags: &Bags) -> Result<Vec<f64>> {
        let scores = self.explain(engine, bags)?;
        let mut squares = memory::zeros::<f64>(bags.item_count().unwrap_or_default(), 1, "the items")?;
        for bag in 0..bags.len() {
            let mut bag_score = Array1::zeros(scores.ncols());
            bags.rows_of(bag).for_each(|row| bag_score.scaled_add(row.weight, &scores.row(row.point)));
            for row in bags.rows_of(bag) {
                squares[row.stored] +=
                    ((&scores.row(row.point) - &bag_score) * row.weight).pow2().mean().unwrap_or(0.0);
            }
        }
        Ok(squares.into_iter().map(|square| (square / bags.len() as f64).sqrt()).collect())
    }
}
