//! A model's inner product between bags: a weighted sum of Grams over transforms and bandwidths.

use std::sync::OnceLock;

use ndarray::Array2;

use super::geometry::typical_distance;
use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::gram::{PairSums, kernels_at, size_biases};
use crate::kernel::Kernel;
use crate::runtime::{Job, Report, Result, Settings, ensure, memory};

/// Multiples of the median distance. The median alone is too wide to see a small cluster.
const DEFAULT_BANDWIDTHS: [f64; 4] = [1.0, 0.5, 0.25, 0.125];

#[derive(Clone, Debug)]
pub(super) struct SetKernel {
    /// The reference bags, before any of the views' transforms.
    pub(super) training: Bags,
    pub(super) views: Vec<View>,
    pub(super) debiased: bool,
}

/// One transform, with the kernels that share a pass over its points.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub(super) transform: Transform,
    pub(super) kernels: Vec<Kernel>,
    /// One for each kernel. Several Grams are each given the same typical D; a single one is left as it is.
    pub(super) weights: Vec<f64>,
    /// The transformed reference bags, made on first use after loading.
    pub(super) points: OnceLock<Bags>,
}

impl View {
    fn reference_points(&self, job: &Job, training: &Bags) -> Result<&Bags> {
        if let Some(points) = self.points.get() {
            return Ok(points);
        }
        let points = self.transform.apply(job, training)?;
        Ok(self.points.get_or_init(|| points))
    }

    fn add_grams(&self, sums: &PairSums, total: &mut Array2<f64>) -> Result<()> {
        sums.grams()?.iter().zip(&self.weights).for_each(|(part, &weight)| total.scaled_add(weight, part));
        Ok(())
    }
}

fn add_scaled(total: &mut [f64], weight: f64, part: &[f64]) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += weight * part);
}

impl SetKernel {
    /// The fitted kernel, its Gram of the training bags, and the size bias to remove from each one's self term.
    /// `encoded` bags get no transform.
    pub(super) fn fit(
        engine: Engine,
        training: Bags,
        encoded: bool,
        settings: Settings,
    ) -> Result<(Self, Array2<f64>, Vec<f64>)> {
        let (job, count, debiased) = (engine.job, training.len(), settings.flag("debiased"));
        let (kernel, bandwidths): (Kernel, _) =
            (settings.choice("kernel").parse()?, settings.numbers("bandwidth"));
        ensure!(
            bandwidths.is_none() || !kernel.is_fitted(),
            Option,
            "the kernel {kernel} has no bandwidth for \"bandwidth\" to set"
        );
        if bandwidths.is_some() || !matches!(settings.choice("transform"), "auto" | "none") {
            training.require_coordinates("a bandwidth or a transform")?;
        }
        // A bandwidth from the caller is in the units of the points as given.
        let in_own_units = bandwidths.is_some() || kernel.has_given_bandwidth();
        let transforms = match settings.choice("transform") {
            "auto" if encoded || in_own_units || !training.has_coordinates() => vec!["none"],
            "auto" if settings.is_set("cofactors") => vec!["asinh"],
            "auto" => vec!["standardise", "rank"],
            chosen => vec![chosen],
        };
        let mut gram = memory::matrix::<f64>(count, count, "the Gram matrix")?;
        let (mut views, mut biases) = (Vec::new(), vec![0.0; count]);
        for (index, kind) in transforms.iter().enumerate() {
            let transform = Transform::fit_with(job, kind, settings.numbers("cofactors"), &training)?;
            let points = transform.apply(job, &training)?;
            let kernels = match &bandwidths {
                Some(bandwidths) => {
                    bandwidths.iter().map(|&bandwidth| kernel.fitted_with(bandwidth)).collect()
                }
                None => kernels_at(job, &kernel, &points, &DEFAULT_BANDWIDTHS),
            }?;
            let parts = job.nth_part(index, transforms.len(), || {
                PairSums::new(engine, &kernels, &points, None)?.grams()
            })?;
            let (mut weights, summed) = (Vec::new(), transforms.len() * kernels.len());
            for (kernel, part) in kernels.iter().zip(parts) {
                job.poll()?;
                let weight =
                    if summed == 1 { 1.0 } else { (summed as f64 * typical_distance(&part)?).recip() };
                gram.scaled_add(weight, &part);
                if debiased {
                    add_scaled(
                        &mut biases,
                        weight,
                        &size_biases(job, &points, kernel, &part.diag().to_vec())?,
                    );
                }
                weights.push(weight);
            }
            views.push(View { transform, kernels, weights, points: points.into() });
        }
        Ok((Self { training, views, debiased }, gram, biases))
    }

    /// G between new bags and the reference bags, and the new bags' self terms, debiased if the model is.
    pub(super) fn against(&self, engine: Engine, bags: &Bags) -> Result<(Array2<f64>, Vec<f64>)> {
        let job = engine.job;
        let mut gram = memory::matrix::<f64>(bags.len(), self.training.len(), "the Gram matrix")?;
        let mut self_terms = vec![0.0; bags.len()];
        for (index, view) in self.views.iter().enumerate() {
            let (points, references) =
                (view.transform.apply(job, bags)?, view.reference_points(job, &self.training)?);
            job.nth_part(index, self.views.len(), || {
                let sums = PairSums::new(engine, &view.kernels, &points, Some(references))?;
                job.part(0.0, 0.9, || view.add_grams(&sums, &mut gram))?;
                for ((own, kernel), &weight) in
                    job.part(0.9, 1.0, || sums.self_terms())?.iter().zip(&view.kernels).zip(&view.weights)
                {
                    add_scaled(&mut self_terms, weight, own);
                    if self.debiased {
                        add_scaled(&mut self_terms, -weight, &size_biases(job, &points, kernel, own)?);
                    }
                }
                Ok(())
            })?;
        }
        Ok((gram, self_terms))
    }

    /// The mean embedding of each of `bags`, or of each reference bag, at each of `places`, which are bags of one point.
    pub(super) fn embeddings_at(
        &self,
        engine: Engine,
        bags: Option<&Bags>,
        places: &Bags,
    ) -> Result<Array2<f64>> {
        let job = engine.job;
        let mut values =
            memory::matrix(bags.unwrap_or(&self.training).len(), places.len(), "the point scores")?;
        for (index, view) in self.views.iter().enumerate() {
            let points = match bags {
                Some(bags) => view.transform.apply(job, bags)?,
                None => view.reference_points(job, &self.training)?.clone(),
            };
            let sums =
                PairSums::new(engine, &view.kernels, &points, Some(&view.transform.apply(job, places)?))?;
            job.nth_part(index, self.views.len(), || view.add_grams(&sums, &mut values))?;
        }
        Ok(values)
    }

    pub(super) fn describe(&self, report: &mut Report) {
        let kernels =
            || self.views.iter().flat_map(|view| view.kernels.iter().map(move |kernel| (view, kernel)));
        report.add_texts("method", ["kernel"]);
        report.add_texts("transform", kernels().map(|(view, _)| view.transform.name()));
        report.add_texts("kernel", kernels().map(|(_, kernel)| kernel));
        report.add_numbers("bandwidth", kernels().map(|(_, kernel)| kernel.bandwidth().unwrap_or(f64::NAN)));
        report.add_numbers("kernel_weight", self.views.iter().flat_map(|view| view.weights.iter().copied()));
        report.add_count("debiased", self.debiased.into());
    }
}
