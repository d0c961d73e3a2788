//! A model's inner product between bags: a weighted sum of Grams over transforms and bandwidths.

use ndarray::Array2;

use crate::bags::{Bags, Transform, median};
use crate::engine::Engine;
use crate::gram::{PairSums, into_distances, kernels_at, size_biases};
use crate::kernel::Kernel;
use crate::runtime::{Job, Report, Result, Settings, memory};

/// Multiples of the median distance. The median alone is too wide to see a small cluster.
const DEFAULT_BANDWIDTHS: [f64; 4] = [1.0, 0.5, 0.25, 0.125];
/// A typical D counts as at least this share of the self terms, so that rounding is never blown up.
const LEAST_TYPICAL_DISTANCE: f64 = 1e-5;

#[derive(Clone, Debug)]
pub(super) struct SetKernel {
    /// The training bags, before any of the views' transforms.
    pub(super) training: Bags,
    pub(super) views: Vec<View>,
    pub(super) debiased: bool,
    /// Of the training bags, less their size bias if `debiased`.
    pub(super) self_terms: Vec<f64>,
    /// The largest size bias that was removed. No debiased D between training bags is below −2 times it.
    pub(super) largest_bias: f64,
}

/// One transform, with the kernels that share a pass over its points.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub(super) transform: Transform,
    pub(super) kernels: Vec<Kernel>,
    /// One for each kernel, giving its Gram a typical D of 1.
    pub(super) weights: Vec<f64>,
    /// The transformed training bags, made on first use after loading.
    pub(super) points: std::sync::OnceLock<Bags>,
}

/// Running weighted sums of the self terms and their size biases.
struct SelfTerms {
    plain: Vec<f64>,
    biases: Vec<f64>,
}

impl SelfTerms {
    fn zeros(bags: usize) -> Self {
        Self { plain: vec![0.0; bags], biases: vec![0.0; bags] }
    }

    fn add(
        &mut self,
        job: &Job,
        bags: &Bags,
        kernel: &Kernel,
        weight: f64,
        terms: &[f64],
        debiased: bool,
    ) -> Result<()> {
        self.plain.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
        if debiased {
            self.biases
                .iter_mut()
                .zip(size_biases(job, bags, kernel, terms)?)
                .for_each(|(sum, bias)| *sum += weight * bias);
        }
        Ok(())
    }

    fn corrected(&self) -> Vec<f64> {
        self.plain.iter().zip(&self.biases).map(|(term, bias)| term - bias).collect()
    }
}

/// The median plain D between distinct bags.
pub(super) fn typical_distance(gram: &Array2<f64>) -> Result<f64> {
    let (count, terms) = (gram.nrows(), gram.diag());
    let resolution = LEAST_TYPICAL_DISTANCE * terms.sum() / count as f64;
    let mut distances = memory::reserved(count * count / 2, "the distances between bags")?;
    let pairs = (0..count).flat_map(|i| (0..i).map(move |j| terms[i] + terms[j] - 2.0 * gram[(i, j)]));
    distances.extend(pairs.filter(|&distance| distance > resolution));
    Ok(if distances.is_empty() { resolution } else { median(&mut distances) })
}

impl SetKernel {
    /// The fitted kernel and its Gram of the training bags. `encoded` bags get no transform.
    pub(super) fn fit(
        engine: Engine,
        training: Bags,
        encoded: bool,
        settings: Settings,
    ) -> Result<(Self, Array2<f64>)> {
        let (job, count, debiased) = (engine.job, training.len(), settings.flag("debiased"));
        let bandwidths = settings.numbers("bandwidth");
        let transforms = match settings.choice("transform") {
            "auto" if encoded || bandwidths.is_some() => vec!["none"],
            "auto" => vec!["standardise", "rank"],
            chosen => vec![chosen],
        };
        let mut gram = memory::matrix::<f64>(count, count, "the Gram matrix")?;
        let (mut views, mut terms) = (Vec::new(), SelfTerms::zeros(count));
        for (index, kind) in transforms.iter().enumerate() {
            let transform = Transform::fit(job, kind, &training)?;
            let points = transform.apply(job, &training)?;
            let kernels = match &bandwidths {
                Some(bandwidths) => bandwidths.iter().copied().map(Kernel::gaussian).collect(),
                None => kernels_at(job, &"gaussian".parse()?, &points, &DEFAULT_BANDWIDTHS),
            }?;
            let parts = job.nth_part(index, transforms.len(), || {
                PairSums::new(engine, &kernels, &points, None)?.grams()
            })?;
            let mut weights = Vec::new();
            for (kernel, part) in kernels.iter().zip(parts) {
                job.poll()?;
                let weight = typical_distance(&part)?.recip();
                gram.scaled_add(weight, &part);
                terms.add(job, &points, kernel, weight, &part.diag().to_vec(), debiased)?;
                weights.push(weight);
            }
            views.push(View { transform, kernels, weights, points: points.into() });
        }
        let largest_bias = terms.biases.iter().copied().fold(0.0, f64::max);
        Ok((Self { training, views, debiased, self_terms: terms.corrected(), largest_bias }, gram))
    }

    /// K from G, between bags with these self terms and the training bags. No outer kernel means linear.
    pub(super) fn apply_outer(
        &self,
        gram: Array2<f64>,
        row_terms: &[f64],
        outer: Option<&Kernel>,
    ) -> Array2<f64> {
        let Some(outer) = outer else { return gram };
        // The floor keeps the noisy D of a bag smaller than any in training from making K huge.
        into_distances(gram, row_terms, &self.self_terms, -2.0 * self.largest_bias)
            .mapv_into(|distance| outer.between(distance, 0.0))
    }

    /// K between new bags and the training bags.
    pub(super) fn against(&self, engine: Engine, bags: &Bags, outer: Option<&Kernel>) -> Result<Array2<f64>> {
        let job = engine.job;
        let mut gram = memory::matrix::<f64>(bags.len(), self.training.len(), "the Gram matrix")?;
        let mut terms = SelfTerms::zeros(bags.len());
        for (index, view) in self.views.iter().enumerate() {
            let training = match view.points.get() {
                Some(points) => points,
                None => {
                    let points = view.transform.apply(job, &self.training)?;
                    view.points.get_or_init(|| points)
                }
            };
            let points = view.transform.apply(job, bags)?;
            job.nth_part(index, self.views.len(), || {
                let operands = PairSums::new(engine, &view.kernels, &points, Some(training))?;
                for (part, &weight) in job.part(0.0, 0.9, || operands.grams())?.iter().zip(&view.weights) {
                    gram.scaled_add(weight, part);
                }
                if outer.is_some() {
                    let own = job.part(0.9, 1.0, || operands.self_terms())?;
                    for ((own, kernel), &weight) in own.iter().zip(&view.kernels).zip(&view.weights) {
                        terms.add(job, &points, kernel, weight, own, self.debiased)?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(self.apply_outer(gram, &terms.corrected(), outer))
    }

    pub(super) fn describe(&self, report: &mut Report) {
        let kernels =
            || self.views.iter().flat_map(|view| view.kernels.iter().map(move |kernel| (view, kernel)));
        report.add_texts("transform", kernels().map(|(view, _)| view.transform.name()));
        report.add_numbers("bandwidth", kernels().filter_map(|(_, kernel)| kernel.bandwidth()));
        report.add_numbers("kernel_weight", self.views.iter().flat_map(|view| view.weights.iter().copied()));
        report.add_count("debiased", self.debiased.into());
    }
}
