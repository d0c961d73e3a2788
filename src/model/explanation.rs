//! A score for each point: what its bag's score would be, to first order, if the bag were only that point.
//! Their weighted mean is the bag's score. Under a linear outer kernel they are exact.

use ndarray::{Array1, Array2, ArrayView1, s};

use super::Model;
use super::geometry::Geometry;
use super::landmark_kernel::LandmarkKernel;
use super::representation::{ENTRIES_PER_PASS, Similarity};
use super::set_kernel::SetKernel;
use crate::bags::Bags;
use crate::engine::Engine;
use crate::learner::calibration::class_scores;
use crate::runtime::{Result, error, memory};

/// The derivatives of one bag's scores.
struct Sensitivity {
    /// In its inner product with each reference bag: references × outputs.
    to_products: Array2<f64>,
    /// In its own self term.
    to_self_term: Array1<f64>,
}

type Sensitivities<'a> = &'a dyn Fn(usize) -> Sensitivity;

/// Few enough that their kernels with the `references` stay in cache, if that is enough to repay packing those again.
fn points_per_pass(references: usize) -> usize {
    const ENTRIES_IN_CACHE: usize = 1 << 18;
    const FEWEST_POINTS: usize = 512;
    (ENTRIES_IN_CACHE / references).max(FEWEST_POINTS).min(ENTRIES_PER_PASS.div_ceil(references))
}

/// Copies the scores of encoded bags to the entries of `bags` from bag `first` on. An item that the table left
/// out moves nothing, so it gets its bag's score.
fn restore_unknown_items(
    bags: &Bags,
    first: usize,
    known: &[bool],
    (encoded, found): (&Bags, &Array2<f64>),
    scores: &mut Array2<f64>,
) {
    for bag in 0..encoded.len() {
        let mut bag_score = Array1::zeros(found.ncols());
        encoded.rows_of(bag).for_each(|row| bag_score.scaled_add(row.weight, &found.row(row.point)));
        let mut kept = encoded.rows_of(bag);
        for row in bags.rows_of(first + bag) {
            let own = known[row.stored].then(|| kept.next()).flatten();
            scores.row_mut(row.point).assign(&own.map_or(bag_score.view(), |own| found.row(own.point)));
        }
    }
}

impl Model {
    /// A row for each point, in the caller's order, and a column for each class or output.
    pub(crate) fn explain(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        let pulls = |bags: &Bags, sensitivity: Sensitivities| match &self.representation.similarity {
            Similarity::Sets(kernel) => self.exact_pulls(engine, kernel, bags, sensitivity),
            Similarity::Landmarks(kernel) => self.landmark_pulls(engine, kernel, bags, sensitivity),
            _ => Err(error!(Argument, "point scores need a model of method \"kernel\"")),
        };
        let mut scores =
            memory::matrix(bags.point_count(), self.training_scores.ncols(), "the point scores")?;
        let encoder = self.representation.encoder.as_ref();
        let known = encoder.map(|encoder| encoder.knows_items(bags)).transpose()?.flatten();
        engine.job.part(0.0, 0.5, || {
            self.representation.in_passes(engine, bags, |first, points, geometry| {
                let pass = self.explain_pass(engine, points, &geometry, pulls)?;
                if let Some(known) = &known {
                    restore_unknown_items(bags, first, known, (points, &pass), &mut scores);
                    return Ok(());
                }
                scores
                    .slice_mut(s![bags.offsets()[first]..bags.offsets()[first + points.len()], ..])
                    .assign(&pass);
                Ok(())
            })
        })?;
        bags.in_caller_order(if self.classes().is_some() { class_scores(scores) } else { scores })
    }

    fn explain_pass(
        &self,
        engine: Engine,
        bags: &Bags,
        geometry: &Geometry,
        pulls: impl Fn(&Bags, Sensitivities) -> Result<Array2<f64>>,
    ) -> Result<Array2<f64>> {
        let bag_scores = self.predictor.scores(engine.job, geometry)?;
        let mut pulls = pulls(bags, &|bag| self.sensitivity(geometry, bag, bag_scores.row(bag)))?;
        for (bag, ends) in bags.offsets().windows(2).enumerate() {
            let mut shift = bag_scores.row(bag).to_owned();
            bags.rows_of(bag).for_each(|row| shift.scaled_add(-row.weight, &pulls.row(row.point)));
            let mut block = pulls.slice_mut(s![ends[0]..ends[1], ..]);
            block += &shift;
        }
        Ok(pulls)
    }

    /// Each point's score, but for a constant for each bag.
    fn exact_pulls(
        &self,
        engine: Engine,
        set_kernel: &SetKernel,
        bags: &Bags,
        sensitivity: Sensitivities,
    ) -> Result<Array2<f64>> {
        let total = bags.point_count();
        let step = points_per_pass(set_kernel.training.len());
        let mut pulls = memory::matrix::<f64>(total, self.training_scores.ncols(), "the point scores")?;
        for start in (0..total).step_by(step) {
            let end = total.min(start + step);
            let embeddings = set_kernel.embeddings_at(engine, None, &bags.single_points(start..end))?;
            for bag in bags.bag_of(start)..=bags.bag_of(end - 1) {
                let points = bags.offsets()[bag].max(start)..bags.offsets()[bag + 1].min(end);
                let Sensitivity { to_products, to_self_term } = sensitivity(bag);
                let mut pull =
                    embeddings.slice(s![.., points.start - start..points.end - start]).t().dot(&to_products);
                if to_self_term.iter().any(|&slope| slope != 0.0) {
                    let own = set_kernel.embeddings_at(
                        engine,
                        Some(&bags.subset(engine.job, &[bag])?),
                        &bags.single_points(points.clone()),
                    )?;
                    pull += &(&own.t() * &(2.0 * to_self_term));
                }
                pulls.slice_mut(s![points, ..]).assign(&pull);
            }
        }
        Ok(pulls)
    }

    /// The same through landmarks, where a bag's scores have a gradient in its embedding.
    fn landmark_pulls(
        &self,
        engine: Engine,
        kernel: &LandmarkKernel,
        bags: &Bags,
        sensitivity: Sensitivities,
    ) -> Result<Array2<f64>> {
        let mut pulls = memory::matrix(bags.point_count(), self.training_scores.ncols(), "the point scores")?;
        for (bag, ends) in bags.offsets().windows(2).enumerate() {
            let Sensitivity { to_products, to_self_term } = sensitivity(bag);
            let own = bags.subset(engine.job, &[bag])?;
            let mut gradient = kernel.references.t().dot(&to_products);
            if to_self_term.iter().any(|&slope| slope != 0.0) {
                let (embedding, _) = kernel.embed(engine, &own)?;
                gradient += &(&embedding.t() * &(2.0 * to_self_term));
            }
            pulls.slice_mut(s![ends[0]..ends[1], ..]).assign(&kernel.projections(
                engine,
                &own,
                gradient.view(),
            )?);
        }
        Ok(pulls)
    }

    fn sensitivity(&self, geometry: &Geometry, bag: usize, scores: ArrayView1<f64>) -> Sensitivity {
        let mut found = Sensitivity {
            to_products: Array2::zeros((geometry.gram.ncols(), scores.len())),
            to_self_term: Array1::zeros(scores.len()),
        };
        for head in &self.predictor.heads {
            let inputs = |reference| geometry.inputs(&head.outer, bag, reference);
            let mut to_kernel = head.coefficients.clone();
            if let Some(weights) = &self.predictor.normaliser {
                let mut total = f64::MIN_POSITIVE;
                let deviation = &scores - &self.predictor.intercepts;
                for (reference, &weight) in weights.iter().enumerate() {
                    total += weight * head.outer.kernel.between(inputs(reference).0, inputs(reference).1);
                    to_kernel.row_mut(reference).scaled_add(-weight, &deviation);
                }
                to_kernel /= total;
            }
            for (reference, slopes) in to_kernel.rows().into_iter().enumerate() {
                let [per_distance, per_product] =
                    head.outer.kernel.slopes(inputs(reference).0, inputs(reference).1);
                found.to_products.row_mut(reference).scaled_add(per_product - 2.0 * per_distance, &slopes);
                found.to_self_term.scaled_add(per_distance, &slopes);
            }
        }
        found
    }
}
