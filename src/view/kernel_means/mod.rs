//! Kernel mean embeddings: the inner product of two bags is the mean of a kernel over all pairs of their points.
//!
//! Each kernel under each transform is a *channel*. A summary has a block of columns for each channel, then each
//! channel's self term, and then each one's size bias.

mod exact;
mod landmarks;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

pub(crate) use landmarks::landmark_count;

use super::{
    Fitted, Geometry, Input, Kind, LinearPart, References, SelfTerms, Shape, Supervision, View, Weighting,
    typical_distance,
};
use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::gram::kernels_at;
use crate::kernel::Kernel;
use crate::learner::spaced_sample;
use crate::persist::{Reader, Writer, require};
use crate::runtime::{Job, Report, Result, ensure, memory};

pub(super) const KIND: Kind = Kind {
    options: &["transform", "cofactors", "kernel", "bandwidth", "landmarks", "select"],
    is_default: |_| true,
    streams: |options| options.landmarks > 0,
    is_unbiased: true,
    by_distance: false,
    ..Kind::new("kernel", KernelMeans::fit, KernelMeans::read)
};

/// Multiples of the median distance. The median alone is too wide to see a small cluster.
const DEFAULT_BANDWIDTHS: [f64; 4] = [1.0, 0.5, 0.25, 0.125];
/// A channel's typical distance is taken among this many bags.
const BAGS_FOR_A_SCALE: usize = 256;
const ROWS_PER_TASK: usize = 128;

#[derive(Debug)]
struct KernelMeans {
    scalings: Vec<Scaling>,
    route: Box<dyn Route>,
    /// The last columns of the reference bags' summaries: their self terms, and then their size biases.
    self_terms: Array2<f64>,
    debiased: bool,
}

/// One transform, with the kernels that share a pass over its points.
#[derive(Debug)]
struct Scaling {
    transform: Transform,
    kernels: Vec<Kernel>,
    /// What each kernel is multiplied by, so that all channels have the same typical distance between bags.
    scales: Vec<f64>,
}

/// One channel of some bags, before its scale is applied.
struct Channel {
    block: Array2<f64>,
    self_terms: SelfTerms,
}

/// How the sums over pairs of points are made.
trait Route: Debug + Send + Sync {
    /// The number of landmark points, or 0.
    fn landmarks(&self) -> usize;

    /// The columns of a block.
    fn width(&self) -> usize;

    /// The power of a channel's scale that its block is multiplied by.
    fn power(&self) -> f64;

    /// The summaries of the input's bags.
    fn summarise(&self, engine: Engine, view: &KernelMeans, input: &Input) -> Result<Array2<f64>>;

    /// The summaries of the reference bags.
    fn references(&self, engine: Engine, view: &KernelMeans) -> Result<Array2<f64>>;

    /// The products of some `rows` with the references at `columns`: a weighted sum over some `blocks` of the summaries.
    fn products(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        blocks: &[(Range<usize>, f64)],
    ) -> Result<Array2<f64>>;

    /// [`LinearPart::point_scores`], where `weights` has one for each channel.
    fn point_scores(
        &self,
        engine: Engine,
        view: &KernelMeans,
        points: &Bags,
        weights: &[f64],
        coefficients: &Array2<f64>,
    ) -> Result<Array2<f64>>;

    /// Keeps what it needs of the references' blocks.
    fn keep(&mut self, _blocks: ArrayView2<f64>) -> Result<()> {
        Ok(())
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()>;
}

impl Scaling {
    /// Those that the options ask for, fitted to `bags`, each with the transformed bags. They are made one by one.
    fn fit_all(
        job: &Job,
        bags: &Bags,
        &References { encoded, options, .. }: &References,
    ) -> Result<impl Iterator<Item = Result<(Self, Bags)>>> {
        let (kernel, bandwidths) = (&options.kernel, options.bandwidths.as_deref());
        ensure!(
            bandwidths.is_none() || !kernel.is_fitted(),
            Option,
            "the kernel {kernel} has no bandwidth for \"bandwidth\" to set"
        );
        if bandwidths.is_some() || options.transform.as_ref().is_some_and(|transform| transform != "none") {
            bags.require_coordinates("a bandwidth or a transform")?;
        }
        // A bandwidth from the caller is in the units of the points as given.
        let in_own_units = bandwidths.is_some() || kernel.has_given_bandwidth();
        let transforms = match options.transform.as_deref() {
            Some(chosen) if !encoded => vec![chosen],
            _ if encoded || in_own_units || !bags.has_coordinates() => vec!["none"],
            _ if options.cofactors.is_some() => vec!["asinh"],
            _ => vec!["standardise", "rank"],
        };
        let fit = move |kind| {
            let transform = Transform::fit_with(job, kind, options.cofactors.clone(), bags)?;
            let points = transform.apply(job, bags)?;
            let kernels = match bandwidths {
                Some(bandwidths) => {
                    bandwidths.iter().map(|&bandwidth| kernel.fitted_with(bandwidth)).collect()
                }
                None => kernels_at(job, kernel, &points, &DEFAULT_BANDWIDTHS),
            }?;
            Ok((Self { transform, scales: vec![1.0; kernels.len()], kernels }, points))
        };
        Ok(transforms.into_iter().map(fit))
    }
}

impl KernelMeans {
    fn fit(engine: Engine, references: &References) -> Result<Fitted> {
        let exact = references.options.landmarks == 0;
        let (scalings, route) =
            if exact { exact::fit(engine, references) } else { landmarks::fit(engine, references) }?;
        let mut view = Self {
            scalings,
            route,
            self_terms: Array2::zeros((0, 0)),
            debiased: references.options.debiased,
        };
        if references.input.is_outline {
            return Ok((Arc::new(view), Array2::zeros((0, 0))));
        }
        let mut summaries = engine.job.announced("comparing the bags", || {
            if exact {
                view.route.references(engine, &view)
            } else {
                view.summarise(engine, references.input)
            }
        })?;
        view.settle(engine.job, &mut summaries)?;
        Ok((Arc::new(view), summaries))
    }

    /// Takes the channels' scales from the references' `summaries`, which it scales and keeps.
    fn settle(&mut self, job: &Job, summaries: &mut Array2<f64>) -> Result<()> {
        let (count, blocks) = (self.channel_count(), self.channel_count() * self.route.width());
        if count > 1 {
            self.route.keep(summaries.slice(s![.., ..blocks]))?;
            let some = spaced_sample(&summaries.column(blocks).to_vec(), &[], BAGS_FOR_A_SCALE);
            let scales = job.map(count, |channel, _| {
                let products = self.route.products(summaries, &some, &some, &[(self.block(channel), 1.0)])?;
                Ok((count as f64 * typical_distance(&products)?).recip())
            })?;
            self.scalings
                .iter_mut()
                .flat_map(|scaling| &mut scaling.scales)
                .zip(scales)
                .for_each(|(old, new)| *old = new);
            self.scale(job, summaries)?;
        }
        self.route.keep(summaries.slice(s![.., ..blocks]))?;
        self.self_terms = summaries.slice(s![.., blocks..]).to_owned();
        Ok(())
    }

    fn read(reader: &Reader, at: &str, shape: Shape) -> Result<Arc<dyn View>> {
        let scaling = |at: String| {
            let kernels = Kernel::read_all(reader, &at, 1..=64)?;
            let scales = reader.list(&format!("{at}weights"), Some(kernels.len()))?;
            require(scales.iter().all(|&scale| scale >= 0.0), &format!("{at}weights"))?;
            Ok(Scaling { transform: Transform::read(reader, &at, shape.dim)?, kernels, scales })
        };
        let scalings: Vec<Scaling> =
            reader.numbered(&format!("{at}scaling"), "weights").map(scaling).collect::<Result<_>>()?;
        let count: usize = scalings.iter().map(|scaling| scaling.kernels.len()).sum();
        let read_route = if reader.has(&format!("{at}embeddings")) { landmarks::read } else { exact::read };
        Ok(Arc::new(Self {
            route: read_route(reader, at, shape, &scalings)?,
            self_terms: reader.matrix(&format!("{at}self_terms"), Some(shape.references), Some(2 * count))?,
            debiased: reader.choice(&format!("{at}estimator"), &["debiased", "plain"])? == "debiased",
            scalings,
        }))
    }

    fn scales(&self) -> impl Iterator<Item = f64> {
        self.scalings.iter().flat_map(|scaling| scaling.scales.iter().copied())
    }

    fn channel_count(&self) -> usize {
        self.scales().count()
    }

    fn block(&self, channel: usize) -> Range<usize> {
        channel * self.route.width()..(channel + 1) * self.route.width()
    }

    /// One for each channel.
    fn completed(&self, weights: &[f64]) -> Vec<f64> {
        (0..self.channel_count()).map(|channel| weights.get(channel).copied().unwrap_or(1.0)).collect()
    }

    fn scale(&self, job: &Job, summaries: &mut Array2<f64>) -> Result<()> {
        let blocks = self
            .scales()
            .flat_map(|scale| std::iter::repeat_n(scale.powf(self.route.power()), self.route.width()));
        let factors: Array1<f64> = blocks.chain(self.scales()).chain(self.scales()).collect();
        job.for_each(summaries.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK), |mut rows| rows *= &factors)
    }

    /// The summaries of `count` bags, from the channels of each scaling.
    fn stack(
        &self,
        job: &Job,
        count: usize,
        mut channels: impl FnMut(usize) -> Result<Vec<Channel>>,
    ) -> Result<Array2<f64>> {
        let (total, mut next) = (self.channel_count(), 0);
        let blocks = total * self.route.width();
        let mut summaries = memory::matrix(count, blocks + 2 * total, "the Gram matrices")?;
        for index in 0..self.scalings.len() {
            for Channel { block, self_terms } in
                job.nth_part(index, self.scalings.len(), || channels(index))?
            {
                let mut place = summaries.slice_mut(s![.., self.block(next)]);
                let outs = place.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK);
                job.for_each(outs.zip(block.axis_chunks_iter(Axis(0), ROWS_PER_TASK)), |(mut out, rows)| {
                    out.assign(&rows)
                })?;
                summaries.column_mut(blocks + next).assign(&self_terms.squares);
                if self.debiased {
                    summaries.column_mut(blocks + total + next).assign(&self_terms.biases);
                }
                next += 1;
            }
        }
        self.scale(job, &mut summaries)?;
        Ok(summaries)
    }
}

impl View for KernelMeans {
    fn summarise(&self, engine: Engine, input: &Input) -> Result<Array2<f64>> {
        self.route.summarise(engine, self, input)
    }

    fn references(&self, engine: Engine) -> Result<Array2<f64>> {
        self.route.references(engine, self)
    }

    fn compare(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        weights: &[f64],
    ) -> Result<Geometry> {
        let weights = Array1::from(self.completed(weights));
        let used = weights.indexed_iter().filter(|(_, weight)| **weight != 0.0);
        let blocks: Vec<(Range<usize>, f64)> =
            used.map(|(channel, &weight)| (self.block(channel), weight)).collect();
        let summed = |terms: ArrayView2<f64>| {
            let (squares, biases) = terms.split_at(Axis(1), weights.len());
            SelfTerms { squares: squares.dot(&weights), biases: biases.dot(&weights) }
        };
        Ok(Geometry {
            products: self.route.products(summaries, rows, columns, &blocks)?,
            rows: summed(
                summaries.slice(s![.., weights.len() * self.route.width()..]).select(Axis(0), rows).view(),
            ),
            columns: summed(memory::rows_of(&self.self_terms, columns)?.view()),
        })
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        for (index, scaling) in self.scalings.iter().enumerate() {
            let at = format!("{at}scaling{index}.");
            scaling.transform.write(writer, &at)?;
            Kernel::write_all(writer, &at, &scaling.kernels);
            writer.list(format!("{at}weights"), &scaling.scales)?;
        }
        writer.text(format!("{at}estimator"), if self.debiased { "debiased" } else { "plain" });
        writer.array(format!("{at}self_terms"), &self.self_terms)?;
        self.route.write(writer, at)
    }

    fn adopt(&mut self, job: &Job, summaries: &mut Array2<f64>, references: &[usize]) -> Result<()> {
        self.settle(job, &mut memory::rows_of(summaries, references)?)?;
        self.scale(job, summaries)
    }

    fn weightings(&self, supervision: &Supervision) -> Result<Vec<Weighting>> {
        let count = self.channel_count();
        let alone =
            |channel| (0..count).map(|other| if other == channel { count as f64 } else { 0.0 }).collect();
        let shares = (supervision.shares)((0..count).map(alone).collect())?;
        Ok(vec![Weighting {
            weights: shares.iter().map(|share| share * count as f64).collect(),
            ..Weighting::EQUAL
        }])
    }

    fn linear_part(&self) -> Option<&dyn LinearPart> {
        Some(self)
    }

    fn describe(&self, report: &mut Report, weights: &[f64]) {
        let kernels = self
            .scalings
            .iter()
            .flat_map(|scaling| scaling.kernels.iter().map(|kernel| (&scaling.transform, kernel)));
        let weights =
            self.completed(weights).into_iter().zip(self.scales()).map(|(weight, scale)| weight * scale);
        let used: Vec<_> = kernels.zip(weights).filter(|(_, weight)| *weight != 0.0).collect();
        report.add_texts("transform", used.iter().map(|((transform, _), _)| transform.name()));
        report.add_texts("kernel", used.iter().map(|((_, kernel), _)| kernel));
        report.add_numbers(
            "bandwidth",
            used.iter().map(|((_, kernel), _)| kernel.bandwidth().unwrap_or(f64::NAN)),
        );
        report.add_numbers("kernel_weight", used.iter().map(|(_, weight)| *weight));
        report.add_count("debiased", self.debiased.into());
        report.add_texts("route", [if self.route.landmarks() == 0 { "exact" } else { "landmarks" }]);
        report.add_count("landmarks", self.route.landmarks());
    }
}

impl LinearPart for KernelMeans {
    fn gram(&self, summaries: &Array2<f64>, weights: &[f64]) -> Result<Array2<f64>> {
        let all: Vec<usize> = (0..summaries.nrows()).collect();
        Ok(self.compare(summaries, &all, &all, weights)?.products)
    }

    fn point_scores(
        &self,
        engine: Engine,
        points: &Bags,
        weights: &[f64],
        coefficients: &Array2<f64>,
    ) -> Result<Array2<f64>> {
        self.route.point_scores(engine, self, points, &self.completed(weights), coefficients)
    }
}
