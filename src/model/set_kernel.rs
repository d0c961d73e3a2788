//! A model's inner product between bags: a weighted sum of Grams over transforms and bandwidths.

use std::sync::OnceLock;

use ndarray::{Array1, Array2};

use super::blend::{Blend, Cell, Grid, Summand};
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
    /// One for each kernel.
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

/// The transforms and kernels that the options ask for.
pub(super) struct Recipe<'a> {
    pub(super) transforms: Vec<&'a str>,
    pub(super) debiased: bool,
    kernel: Kernel,
    bandwidths: Option<Vec<f64>>,
    cofactors: Option<Vec<f64>>,
}

impl<'a> Recipe<'a> {
    /// `encoded` bags get no transform.
    pub(super) fn new(training: &Bags, encoded: bool, settings: Settings<'a>) -> Result<Self> {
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
        let debiased = settings.flag("debiased");
        let cofactors = settings.numbers("cofactors");
        Ok(Self { transforms, debiased, kernel, bandwidths, cofactors })
    }

    /// One of the transforms fitted to `bags`, their transformed points, and the kernels between those.
    pub(super) fn view(&self, job: &Job, kind: &str, bags: &Bags) -> Result<(Transform, Bags, Vec<Kernel>)> {
        let transform = Transform::fit_with(job, kind, self.cofactors.clone(), bags)?;
        let points = transform.apply(job, bags)?;
        let kernels = match &self.bandwidths {
            Some(bandwidths) => {
                bandwidths.iter().map(|&bandwidth| self.kernel.fitted_with(bandwidth)).collect()
            }
            None => kernels_at(job, &self.kernel, &points, &DEFAULT_BANDWIDTHS),
        }?;
        Ok((transform, points, kernels))
    }

    /// Kernels that cost as much as those of one view.
    pub(super) fn stand_ins(&self) -> Vec<Kernel> {
        let count = self.bandwidths.as_ref().map_or(DEFAULT_BANDWIDTHS.len(), Vec::len);
        vec![self.kernel.clone(); if self.kernel.is_fitted() { 1 } else { count }]
    }
}

/// The weight of one of `summed` Grams. Several are each given the same typical D; a single one is left as it is.
pub(super) fn gram_weight(gram: &Array2<f64>, summed: usize) -> Result<f64> {
    Ok(if summed == 1 { 1.0 } else { (summed as f64 * typical_distance(gram)?).recip() })
}

/// Reports each view's transform, kernels and weights. No `landmarks` means exact sums.
pub(super) fn describe_views<'a>(
    report: &mut Report,
    views: impl Iterator<Item = (&'a Transform, &'a [Kernel], &'a [f64])> + Clone,
    debiased: bool,
    landmarks: usize,
) {
    let kernels = || {
        views
            .clone()
            .flat_map(|(transform, kernels, _)| kernels.iter().map(move |kernel| (transform, kernel)))
    };
    report.add_texts("method", ["kernel"]);
    report.add_texts("transform", kernels().map(|(transform, _)| transform.name()));
    report.add_texts("kernel", kernels().map(|(_, kernel)| kernel));
    report.add_numbers("bandwidth", kernels().map(|(_, kernel)| kernel.bandwidth().unwrap_or(f64::NAN)));
    report.add_numbers("kernel_weight", views.clone().flat_map(|(.., weights)| weights.iter().copied()));
    report.add_count("debiased", debiased.into());
    report.add_texts("route", [if landmarks == 0 { "exact" } else { "landmarks" }]);
    report.add_count("landmarks", landmarks);
}

impl SetKernel {
    /// Puts each kernel's Gram of the training bags in the grid.
    pub(super) fn fit(engine: Engine, training: Bags, recipe: &Recipe, grid: &mut Grid) -> Result<Self> {
        let (job, transforms) = (engine.job, &recipe.transforms);
        let mut views = Vec::new();
        for (view, kind) in transforms.iter().enumerate() {
            let (transform, points, kernels) = recipe.view(job, kind, &training)?;
            let grams = job.nth_part(view, transforms.len(), || {
                job.announced("the exact sums for one transform", || {
                    PairSums::new(engine, &kernels, &points, None)?.grams()
                })
            })?;
            let mut weights = Vec::new();
            for (kernel, gram) in grams.into_iter().enumerate() {
                job.poll()?;
                let biases = if recipe.debiased {
                    size_biases(job, &points, &kernels[kernel], &gram.diag().to_vec())?
                } else {
                    vec![0.0; training.len()]
                };
                let weight = gram_weight(&gram, transforms.len() * kernels.len())?;
                let summand = Summand { gram: gram * weight, biases: Array1::from(biases) * weight };
                grid.push(Cell { view, kernel }, summand);
                weights.push(weight);
            }
            views.push(View { transform, kernels, weights, points: points.into() });
        }
        Ok(Self { training, views, debiased: recipe.debiased })
    }

    pub(super) fn blended(&self, blend: Blend) -> Self {
        let gain = blend.gain(self.views.len(), self.views[0].kernels.len());
        let mut views = blend.views(&self.views);
        for view in &mut views {
            view.kernels = blend.kernels(&view.kernels);
            view.weights = blend.kernels(&view.weights).iter().map(|weight| gain * weight).collect();
        }
        Self { training: self.training.clone(), views, debiased: self.debiased }
    }

    /// G between new bags and the reference bags, and the new bags' self terms, debiased if the model is.
    pub(super) fn against(&self, engine: Engine, bags: &Bags) -> Result<(Array2<f64>, Vec<f64>)> {
        let job = engine.job;
        let mut gram = memory::matrix::<f64>(bags.len(), self.training.len(), "the Gram matrix")?;
        let mut self_terms = vec![0.0; bags.len()];
        for (index, view) in self.views.iter().enumerate() {
            let points = view.transform.apply(job, bags)?;
            let references = view.reference_points(job, &self.training)?;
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
        let views = self.views.iter().map(|view| (&view.transform, &view.kernels[..], &view.weights[..]));
        describe_views(report, views, self.debiased, 0);
    }
}
