//! The outer kernel and the loss's gradient on the GPU, where G and Ḡ stay.

use std::borrow::Cow;

use ndarray::Array2;

use super::Cuda;
use super::arguments::{self, LossGradient, Outer, ReduceRows, WideProduct};
use super::matrix::{BAGS_BY_BAGS, Wide};
use super::memory::{Memory, address_of};
use super::pass::{WARP, describe};
use crate::engine::layers::ensure_finite_output;
use crate::engine::{Density, Losses, Slopes};
use crate::kernel::{Kernel, Term};
use crate::runtime::{Job, Result, memory};

/// A matrix or its transpose, as a factor whose rows the product keeps.
#[derive(Clone, Copy)]
enum Side<'a> {
    Plain(&'a Wide),
    Transposed(&'a Wide),
}

impl<'a> Side<'a> {
    /// The matrix, with the factor's shape and strides.
    fn layout(self) -> (&'a Wide, [usize; 2], [i64; 2]) {
        match self {
            Self::Plain(matrix) => (matrix, [matrix.rows, matrix.cols], [matrix.cols as i64, 1]),
            Self::Transposed(matrix) => (matrix, [matrix.cols, matrix.rows], [1, matrix.cols as i64]),
        }
    }
}

impl Cuda {
    /// The kernel's terms under `weight`, and arguments that are valid while those and `gram` live.
    fn outer(
        &self,
        kernel: &Kernel,
        gram: &Wide,
        weight: fn(&Term) -> f64,
    ) -> Result<(Memory<arguments::Term>, Outer)> {
        assert_eq!(gram.rows, gram.cols);
        let (radial, others): (Vec<&Term>, _) = kernel.terms().partition(|term| term.family.is_radial());
        let described: Vec<_> = (radial.iter().chain(&others))
            .map(|&term| describe(&Term { weight: weight(term), ..*term }, term.rate()))
            .collect();
        let terms = Memory::upload(&self.driver, &described, "the kernels")?;
        let outer = Outer {
            gram: gram.values.at(0),
            terms: terms.at(0),
            radial_count: radial.len() as i32,
            term_count: described.len() as i32,
            size: gram.rows as i64,
        };
        Ok((terms, outer))
    }

    /// The sum or the largest magnitude of each of `rows` equal parts of `values`.
    fn reduce(&self, values: &Memory<f64>, rows: usize, largest: bool) -> Result<Memory<f64>> {
        let results = Memory::new(&self.driver, rows, "the loss")?;
        let arguments = ReduceRows {
            values: values.at(0),
            results: results.at(0),
            rows: rows as i64,
            columns: (values.len() / rows) as i64,
            largest: largest.into(),
        };
        // SAFETY: the rows lie within the values, and each has a result.
        unsafe { self.driver.launch_each("reduce_rows", rows * WARP, arguments) }?;
        Ok(results)
    }

    /// One number, which stays on the device.
    pub(super) fn largest_magnitude(&self, matrix: &Wide) -> Result<Memory<f64>> {
        self.reduce(&self.reduce(&matrix.values, matrix.rows, true)?, 1, true)
    }

    /// left · rightᵀ.
    fn wide_product(&self, left: Side, right: Side, symmetric: bool) -> Result<Wide> {
        let (left, [rows, inner], left_strides) = left.layout();
        let (right, [columns, depth], right_strides) = right.layout();
        assert!(inner == depth && (rows == columns || !symmetric));
        let output = Wide::new(&self.driver, rows, columns)?;
        let arguments = WideProduct {
            left: left.values.at(0),
            right: right.values.at(0),
            output: output.values.at(0),
            left_strides,
            right_strides,
            rows: rows as i64,
            columns: columns as i64,
            inner_count: inner as i64,
            symmetric: symmetric.into(),
        };
        // SAFETY: the shapes were checked.
        unsafe { self.driver.launch_each("wide_product", rows * columns, arguments) }?;
        Ok(output)
    }
}

impl Losses for Cuda {
    type Wide = Wide;

    fn upload_wide(&self, values: Array2<f64>) -> Result<Wide> {
        let (rows, cols) = values.dim();
        Ok(Wide { values: Memory::upload(&self.driver, memory::flat(&values), BAGS_BY_BAGS)?, rows, cols })
    }

    fn download_wide<'a>(&self, matrix: &'a Wide) -> Result<Cow<'a, Array2<f64>>> {
        let mut values = memory::matrix(matrix.rows, matrix.cols, BAGS_BY_BAGS)?;
        matrix.values.read(0, memory::flat_mut(&mut values))?;
        Ok(Cow::Owned(values))
    }

    fn density(&self, _: &Job, outer: &Kernel, gram: &Wide) -> Result<Density<Wide>> {
        let (size, mut sums) = (gram.rows, [0.0; 4]);
        let (_terms, outer) = self.outer(outer, gram, |term| term.weight)?;
        let matrix = Wide::new(&self.driver, size, size)?;
        let shares = Memory::new(&self.driver, sums.len() * size, "the loss")?;
        let arguments = arguments::Density { outer, density: matrix.values.at(0), shares: shares.at(0) };
        // SAFETY: G is square, and the outputs have just been allocated for its size.
        unsafe { self.driver.launch_each("loss_density", size * WARP, arguments) }?;
        self.reduce(&shares, sums.len(), false)?.read(0, &mut sums)?;
        let [trace, purity, distances, overflows] = sums;
        // This is the first that the host hears of a batch's G.
        ensure_finite_output(overflows == 0.0)?;
        Ok(Density { matrix, bags: size, trace, purity, distances })
    }

    fn loss_gradient(&self, _: &Job, outer: &Kernel, gram: &Wide, slopes: Slopes<Wide>) -> Result<Wide> {
        let (_terms, outer) =
            self.outer(outer, gram, |term| term.weight * term.rate() * term.slope_factor())?;
        let upstream = Wide::new(&self.driver, gram.rows, gram.cols)?;
        let common = LossGradient { outer, upstream: upstream.values.at(0), ..LossGradient::default() };
        let arguments = match slopes {
            Slopes::Distances(per_distance) => LossGradient { per_distance, ..common },
            Slopes::Density { density, per_density, barrier, through_trace, resolution } => {
                let mut matrices = barrier.into_iter().chain([&density.matrix]);
                assert!(matrices.all(|matrix| matrix.values.len() == gram.values.len()));
                LossGradient {
                    density: density.matrix.values.at(0),
                    barrier: address_of(barrier.map(|barrier| &barrier.values)),
                    per_density,
                    trace: density.trace,
                    through_trace,
                    resolution,
                    ..common
                }
            }
        };
        // SAFETY: every matrix has the shape of G, which is square.
        unsafe { self.driver.launch_each("loss_gradient", gram.rows * WARP, arguments) }?;
        Ok(upstream)
    }

    fn mix(&self, weights: &Wide, kernel: &Wide) -> Result<Wide> {
        let half = self.wide_product(Side::Plain(weights), Side::Transposed(kernel), false)?;
        self.wide_product(Side::Plain(&half), Side::Plain(weights), true)
    }

    fn mix_backward(&self, weights: &Wide, upstream: &Wide) -> Result<Wide> {
        let half = self.wide_product(Side::Plain(upstream), Side::Transposed(weights), false)?;
        self.wide_product(Side::Transposed(weights), Side::Transposed(&half), false)
    }
}
