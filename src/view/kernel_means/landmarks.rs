//! Sums through landmark points, in linear time. A block is a bag's embedding, and no training point is kept.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use super::{Channel, KernelMeans, Route, Scaling};
use crate::bags::Bags;
use crate::engine::Engine;
use crate::gram::landmarks::{Candidates, FEWEST_LANDMARKS, Landmarks, candidate_counts, usual_count};
use crate::gram::size_bias;
use crate::persist::{Part, Reader, Writer, require};
use crate::runtime::linear_algebra::{add_inner_products, transposed_product};
use crate::runtime::{Result, ensure, memory};
use crate::view::{Input, References, SelfTerms, Shape};

/// Among more points than this, landmarks are quicker than exact sums.
const MOST_EXACT_POINTS: usize = 1 << 14;
/// Bags of this mean size lose nothing to landmarks, so their model need not keep their points.
const LARGEST_EXACT_MEAN_SIZE: usize = 99;
/// Sampling leaves an error of about 1/√n among n points, so landmarks beyond a few times √n gain little.
const LANDMARKS_PER_ROOT: usize = 2;
/// Choosing this many takes too little time to save on.
const CHEAP_LANDMARKS: usize = 256;
/// The pair loops take landmarks in sets of this many.
const LANDMARKS_PER_PANEL: usize = 64;
const POINTS_PER_LANDMARK: usize = 16;
/// Whitening a bag costs the square of the number of landmarks, so many small bags get only this many between them.
const LANDMARKS_TIMES_BAGS: usize = 1 << 20;
/// Points on which the landmarks' own k(x, x) is measured.
const PROBES: usize = 512;

/// The number of landmark points for these bags, or 0 for exact sums.
pub(crate) fn landmark_count(bags: &Bags, given: Option<usize>) -> Result<usize> {
    if let Some(count) = given {
        ensure!(count == 0 || bags.tally().is_none(), Option, "count bags do not use \"landmarks\"");
        return Ok(count);
    }
    let (points, mean_size) = (bags.point_count(), bags.point_count() / bags.len());
    if bags.tally().is_some() || (points <= MOST_EXACT_POINTS && mean_size <= LARGEST_EXACT_MEAN_SIZE) {
        return Ok(0);
    }
    let useful =
        (LANDMARKS_PER_ROOT * points.isqrt()).max(CHEAP_LANDMARKS).min(usual_count(points, bags.dim()));
    let affordable = (LANDMARKS_TIMES_BAGS / bags.len())
        .max(2 * mean_size)
        .clamp(FEWEST_LANDMARKS, useful - useful % LANDMARKS_PER_PANEL);
    Ok(affordable.min(points / POINTS_PER_LANDMARK))
}

#[derive(Debug)]
struct Embedded {
    /// For each scaling, the landmarks among its points, and each kernel's mean k(x, x) as the landmarks see it.
    landmarks: Vec<(Landmarks, Vec<f64>)>,
    /// The blocks of the reference bags.
    embeddings: Array2<f64>,
}

pub(super) fn fit(engine: Engine, references: &References) -> Result<(Vec<Scaling>, Box<dyn Route>)> {
    let (job, Input { bags, seed, .. }) = (engine.job, references.input);
    let (sample, counts) = (references.input.sample(job)?, candidate_counts(&[bags]));
    let order = sample.canonical_order(job)?;
    let drawn =
        sample.subset(job, &order)?.systematic_sample(job, |bag| counts(bags.size(order[bag])), *seed)?;
    let (mut scalings, mut landmarks) = (Vec::new(), Vec::new());
    for fitted in Scaling::fit_all(job, &drawn, references)? {
        let (scaling, points) = fitted?;
        let points = points.single_points(0..points.point_count());
        let probes = points
            .subset(job, &(0..points.len()).step_by(points.len().div_ceil(PROBES)).collect::<Vec<usize>>())?;
        let mut candidates = Candidates::among(engine, points, bags.point_count(), *seed)?;
        let chosen = candidates.choose(
            engine,
            &scaling.kernels[scaling.kernels.len() / 2],
            references.options.landmarks,
        )?;
        let chosen = Landmarks::new(candidates.disguise(job, &chosen.points)?, scaling.kernels.clone());
        let own_values = chosen.own_values(engine, &probes)?;
        landmarks.push((chosen, own_values));
        scalings.push(scaling);
    }
    Ok((scalings, Box::new(Embedded { landmarks, embeddings: Array2::zeros((0, 0)) })))
}

pub(super) fn read(reader: &Reader, at: &str, shape: Shape, scalings: &[Scaling]) -> Result<Box<dyn Route>> {
    let read = |(index, scaling): (usize, &Scaling)| {
        let at = format!("{at}scaling{index}.");
        Ok((
            Landmarks::read_part(reader, &at)?,
            reader.list(&format!("{at}own_values"), Some(scaling.kernels.len()))?,
        ))
    };
    let landmarks: Vec<(Landmarks, Vec<f64>)> =
        scalings.iter().enumerate().map(read).collect::<Result<_>>()?;
    let (name, count) = (format!("{at}embeddings"), landmarks[0].0.count());
    require(landmarks.iter().all(|(own, _)| (own.count(), own.points.dim()) == (count, shape.dim)), &name)?;
    let width = landmarks.iter().map(|(own, _)| own.width()).sum();
    Ok(Box::new(Embedded {
        landmarks,
        embeddings: reader.matrix(&name, Some(shape.references), Some(width))?,
    }))
}

impl Route for Embedded {
    fn landmarks(&self) -> usize {
        self.landmarks[0].0.count()
    }

    fn width(&self) -> usize {
        self.landmarks()
    }

    fn power(&self) -> f64 {
        0.5
    }

    fn summarise(
        &self,
        engine: Engine,
        view: &KernelMeans,
        Input { bags, .. }: &Input,
    ) -> Result<Array2<f64>> {
        let sets: Vec<_> = (self.landmarks.iter().zip(&view.scalings))
            .map(|((landmarks, _), scaling)| (landmarks, &scaling.transform))
            .collect();
        let mut embeddings = Landmarks::embed_all(engine, bags, &sets)?;
        let concentrations: Vec<f64> = (0..bags.len()).map(|bag| bags.concentration(bag)).collect();
        // The landmarks' own k(x, x) is taken at its training mean. Where a bag's differs from that, its distribution
        // does too, and by far more than the error in its bias.
        let channel = |(block, own_value): (ArrayView2<f64>, &f64)| {
            let squares: Array1<f64> = block.rows().into_iter().map(|row| row.dot(&row)).collect();
            let biases = concentrations
                .iter()
                .zip(&squares)
                .map(|(&share, &square)| size_bias(share, share * own_value, square))
                .collect();
            Ok(Channel { block: memory::copy(&block)?, self_terms: SelfTerms { squares, biases } })
        };
        // The work is done, so these parts of it count for nothing.
        engine.job.part(1.0, 1.0, || {
            view.stack(engine.job, bags.len(), |index| {
                let (embeddings, (_, own_values)) =
                    (std::mem::take(&mut embeddings[index]), &self.landmarks[index]);
                embeddings.axis_chunks_iter(Axis(1), self.width()).zip(own_values).map(channel).collect()
            })
        })
    }

    fn references(&self, _: Engine, view: &KernelMeans) -> Result<Array2<f64>> {
        memory::copy(&concatenate![Axis(1), self.embeddings, view.self_terms])
    }

    fn products(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        blocks: &[(Range<usize>, f64)],
    ) -> Result<Array2<f64>> {
        let mut products = memory::matrix(rows.len(), columns.len(), "the Gram matrix")?;
        for (block, weight) in blocks {
            let part = |all: &Array2<f64>, rows| memory::rows_of(&all.slice(s![.., block.clone()]), rows);
            let left = part(summaries, rows)?;
            if columns.len() < self.embeddings.nrows() {
                add_inner_products(&mut products, &left, &part(&self.embeddings, columns)?, 0, *weight);
            } else {
                add_inner_products(&mut products, &left, &self.embeddings, block.start, *weight);
            }
        }
        Ok(products)
    }

    fn point_scores(
        &self,
        engine: Engine,
        view: &KernelMeans,
        points: &Bags,
        weights: &[f64],
        coefficients: &Array2<f64>,
    ) -> Result<Array2<f64>> {
        let mut directions = transposed_product(&self.embeddings, coefficients)?;
        for (channel, (weight, scale)) in weights.iter().zip(view.scales()).enumerate() {
            directions
                .slice_mut(s![view.block(channel), ..])
                .mapv_inplace(|value| value * weight * scale.sqrt());
        }
        let (mut scores, mut first) =
            (memory::matrix(points.len(), coefficients.ncols(), "the point scores")?, 0);
        for (scaling, (landmarks, _)) in view.scalings.iter().zip(&self.landmarks) {
            let own = directions.slice(s![first..first + landmarks.width(), ..]).to_owned();
            landmarks.add_projections(
                engine,
                points,
                &|slice| scaling.transform.apply(engine.job, slice),
                &own,
                &mut scores,
            )?;
            first += landmarks.width();
        }
        Ok(scores)
    }

    fn keep(&mut self, blocks: ArrayView2<f64>) -> Result<()> {
        memory::copy(&blocks).map(|embeddings| self.embeddings = embeddings)
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        for (index, (landmarks, own_values)) in self.landmarks.iter().enumerate() {
            landmarks.write_part(writer, &format!("{at}scaling{index}."))?;
            writer.list(format!("{at}scaling{index}.own_values"), own_values)?;
        }
        writer.array(format!("{at}embeddings"), &self.embeddings)
    }
}
