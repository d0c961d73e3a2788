//! Exact sums over all pairs of points. A block is a bag's products with the reference bags, whose points are kept.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, s};

use super::{Channel, KernelMeans, Route, Scaling};
use crate::bags::{Bags, Row};
use crate::engine::Engine;
use crate::gram::{PairSums, size_biases};
use crate::kernel::Kernel;
use crate::persist::{Part, Reader, Writer, require};
use crate::runtime::linear_algebra::transposed_product;
use crate::runtime::{Job, Result, memory};
use crate::view::{Input, References, SelfTerms, Shape};

/// A new bag that is larger than this, and than every reference bag, is compared with itself in blocks.
const LARGEST_BLOCK: usize = 2048;
/// Points are scored so many at a time that their products stay in cache, if that repays packing the references again.
const ENTRIES_IN_CACHE: usize = 1 << 18;
const FEWEST_POINTS: usize = 512;

#[derive(Debug)]
struct Exact {
    references: Bags,
    /// The references under each transform, made on first use after loading.
    transformed: Vec<OnceLock<Bags>>,
}

pub(super) fn fit(engine: Engine, references: &References) -> Result<(Vec<Scaling>, Box<dyn Route>)> {
    let bags = references.input.bags.anonymous();
    let fitted = Scaling::fit_all(engine.job, &bags, references)?.collect::<Result<Vec<_>>>()?;
    let (scalings, transformed) =
        fitted.into_iter().map(|(scaling, points)| (scaling, OnceLock::from(points))).unzip();
    Ok((scalings, Box::new(Exact { references: bags, transformed })))
}

pub(super) fn read(reader: &Reader, at: &str, shape: Shape, scalings: &[Scaling]) -> Result<Box<dyn Route>> {
    let references = Bags::read_part(reader, &format!("{at}training."))?.anonymous();
    require(
        (references.len(), references.dim()) == (shape.references, shape.dim),
        &format!("{at}training.offsets"),
    )?;
    // Items without coordinates have only their own inner product.
    let is_linear = |scaling: &Scaling| scaling.kernels.iter().all(Kernel::is_linear);
    require(shape.dim > 0 || scalings.iter().all(is_linear), &format!("{at}scaling0.kernels"))?;
    Ok(Box::new(Exact { references, transformed: vec![OnceLock::new(); scalings.len()] }))
}

fn with_biases(job: &Job, bags: &Bags, kernel: &Kernel, squares: Vec<f64>) -> Result<SelfTerms> {
    Ok(SelfTerms { biases: size_biases(job, bags, kernel, &squares)?.into(), squares: squares.into() })
}

/// Each kernel's self terms, in a time that is linear in the size of a bag of over `most` points. Such a bag is dealt
/// into blocks at random, and the pairs within those stand for all its pairs. That adds far less error than its own
/// sampling has.
fn self_terms(
    engine: Engine,
    kernels: &[Kernel],
    bags: &Bags,
    most: usize,
    seed: u64,
) -> Result<Vec<SelfTerms>> {
    let exact = |bags: &Bags| {
        let squares = PairSums::new(engine, kernels, bags, None)?.self_terms()?;
        kernels
            .iter()
            .zip(squares)
            .map(|(kernel, squares)| with_biases(engine.job, bags, kernel, squares))
            .collect::<Result<Vec<_>>>()
    };
    if bags.tally().is_some() || bags.sizes().all(|size| size <= most) {
        return exact(bags);
    }
    let (mut blocks, mut owners) = (Vec::<Vec<Row>>::new(), Vec::new());
    for bag in 0..bags.len() {
        let rows = bags.shuffled_rows(bag, seed);
        for block in rows.chunks(rows.len().div_ceil(rows.len().div_ceil(most))) {
            owners.push((bag, block.iter().map(|row| row.weight).sum::<f64>()));
            blocks.push(block.to_vec());
        }
    }
    let merge = |parts: SelfTerms| {
        let mut terms = SelfTerms::zeros(bags.len());
        for ((&(bag, share), square), bias) in owners.iter().zip(parts.debiased()).zip(&parts.biases) {
            terms.squares[bag] += share * square + share * share * bias;
            terms.biases[bag] += share * share * bias;
        }
        terms
    };
    Ok(exact(&bags.regrouped(&blocks)?)?.into_iter().map(merge).collect())
}

impl Exact {
    fn transformed(&self, job: &Job, index: usize, scaling: &Scaling) -> Result<&Bags> {
        if let Some(points) = self.transformed[index].get() {
            return Ok(points);
        }
        let points = scaling.transform.apply(job, &self.references)?;
        Ok(self.transformed[index].get_or_init(|| points))
    }
}

impl Route for Exact {
    fn landmarks(&self) -> usize {
        0
    }

    fn width(&self) -> usize {
        self.references.len()
    }

    fn power(&self) -> f64 {
        1.0
    }

    fn summarise(&self, engine: Engine, view: &KernelMeans, input: &Input) -> Result<Array2<f64>> {
        view.stack(engine.job, input.bags.len(), |index| {
            let (job, scaling @ Scaling { kernels, .. }) = (engine.job, &view.scalings[index]);
            let (points, references) =
                (scaling.transform.apply(job, &input.bags)?, self.transformed(job, index, scaling)?);
            let blocks =
                job.part(0.0, 0.9, || PairSums::new(engine, kernels, &points, Some(references))?.grams())?;
            let most = references.sizes().fold(LARGEST_BLOCK, usize::max);
            let self_terms = job.part(0.9, 1.0, || self_terms(engine, kernels, &points, most, input.seed))?;
            Ok(blocks
                .into_iter()
                .zip(self_terms)
                .map(|(block, self_terms)| Channel { block, self_terms })
                .collect())
        })
    }

    fn references(&self, engine: Engine, view: &KernelMeans) -> Result<Array2<f64>> {
        view.stack(engine.job, self.width(), |index| {
            let Scaling { kernels, .. } = &view.scalings[index];
            let points = self.transformed(engine.job, index, &view.scalings[index])?;
            let channel = |(block, kernel): (Array2<f64>, &Kernel)| {
                Ok(Channel {
                    self_terms: with_biases(engine.job, points, kernel, block.diag().to_vec())?,
                    block,
                })
            };
            PairSums::new(engine, kernels, points, None)?
                .grams()?
                .into_iter()
                .zip(kernels)
                .map(channel)
                .collect()
        })
    }

    fn products(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        blocks: &[(Range<usize>, f64)],
    ) -> Result<Array2<f64>> {
        let mut products = memory::matrix::<f64>(rows.len(), columns.len(), "the Gram matrix")?;
        let is_whole = columns.iter().copied().eq(0..self.width());
        for (out, row) in memory::flat_mut(&mut products).chunks_mut(columns.len()).zip(rows) {
            for (block, weight) in blocks {
                let values = &memory::flat(summaries)[row * summaries.ncols()..][block.clone()];
                if is_whole {
                    out.iter_mut().zip(values).for_each(|(out, value)| *out += weight * value);
                } else {
                    out.iter_mut().zip(columns).for_each(|(out, &column)| *out += weight * values[column]);
                }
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
        let (job, step) = (engine.job, (ENTRIES_IN_CACHE / self.width()).max(FEWEST_POINTS));
        let weights: Array1<f64> =
            weights.iter().zip(view.scales()).map(|(weight, scale)| weight * scale).collect();
        let mut scores = memory::matrix(points.len(), coefficients.ncols(), "the point scores")?;
        for start in (0..points.len()).step_by(step) {
            let (some, mut weights) = (start..points.len().min(start + step), weights.iter());
            let mut products = memory::matrix(self.width(), some.len(), "the point scores")?;
            for (index, scaling) in view.scalings.iter().enumerate() {
                let places = scaling.transform.apply(job, &points.single_points(some.clone()))?;
                let sums = PairSums::new(
                    engine,
                    &scaling.kernels,
                    self.transformed(job, index, scaling)?,
                    Some(&places),
                )?;
                let grams = job.part(0.0, 0.0, || sums.grams())?;
                grams.iter().zip(&mut weights).for_each(|(gram, &weight)| products.scaled_add(weight, gram));
            }
            scores.slice_mut(s![some, ..]).assign(&transposed_product(&products, coefficients)?);
            job.advance(start as f64 / points.len() as f64)?;
        }
        Ok(scores)
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        self.references.write_part(writer, &format!("{at}training."))
    }
}
