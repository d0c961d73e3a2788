//! The outer kernel and the loss's gradient on the GPU, where G and Ḡ stay.

use std::borrow::Cow;

use ndarray::{Array2, ArrayView2};

use super::Cuda;
use super::arguments::{self, LossGradient, Outer, ReduceRows, WideProduct};
use super::matrix::{BAGS_BY_BAGS, Wide};
use super::memory::{Memory, address_of};
use super::pass::{WARP, describe};
use super::queue::ALIGNMENT;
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

    /// Writes the sum or the largest magnitude of each row to `results`, from `first` on.
    fn reduce(&self, matrix: &Wide, largest: bool, (results, first): (&Memory<f64>, usize)) -> Result<()> {
        assert!(first + matrix.rows <= results.len());
        let arguments = ReduceRows {
            values: matrix.values.at(0),
            results: results.at(first),
            rows: matrix.rows as i64,
            columns: matrix.cols as i64,
            largest: largest.into(),
        };
        // SAFETY: each row has a result.
        unsafe { self.driver.launch_each("reduce_rows", matrix.rows * WARP, arguments) }
    }

    /// One number, which stays on the device.
    pub(super) fn largest_magnitude(&self, matrix: &Wide) -> Result<Memory<f64>> {
        let (by_row, largest) =
            (Wide::new(&self.driver, 1, matrix.rows)?, Memory::new(&self.driver, 1, "the loss")?);
        self.reduce(matrix, true, (&by_row.values, 0))?;
        self.reduce(&by_row, true, (&largest, 0))?;
        Ok(largest)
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
        Ok(Wide::of(Memory::upload(&self.driver, memory::flat(&values), BAGS_BY_BAGS)?, rows, cols))
    }

    fn download_wide<'a>(&self, matrix: &'a Wide) -> Result<Cow<'a, Array2<f64>>> {
        if let Some(copy) = matrix.copy.get() {
            return Ok(Cow::Borrowed(copy));
        }
        let mut values = memory::matrix(matrix.rows, matrix.cols, BAGS_BY_BAGS)?;
        matrix.values.read(None, 0, memory::flat_mut(&mut values))?;
        Ok(Cow::Owned(values))
    }

    fn announce_download(&self, gram: &Wide) {
        gram.announced.set(true);
    }

    fn density(&self, job: &Job, outer: &Kernel, gram: &Wide, for_host: bool) -> Result<Density<Wide>> {
        const SUMS: usize = 4;
        let (size, len) = (gram.rows, gram.rows * gram.rows);
        let (_terms, outer) = self.outer(outer, gram, |term| term.weight)?;
        // The matrix, the sums and a copy of G lie together, so that one download brings whichever are wanted.
        let sums = len.next_multiple_of(ALIGNMENT / size_of::<f64>());
        let matrix = Wide::of(Memory::new(&self.driver, sums + SUMS + len, BAGS_BY_BAGS)?, size, size);
        let shares = Wide::new(&self.driver, SUMS, size)?;
        let arguments =
            arguments::Density { outer, density: matrix.values.at(0), shares: shares.values.at(0) };
        // SAFETY: G is square, and the outputs have just been allocated for its size.
        unsafe { self.driver.launch_each("loss_density", size * WARP, arguments) }?;
        self.reduce(&shares, false, (&matrix.values, sums))?;
        // SAFETY: G starts its memory, and its copy is aligned and ends the other.
        unsafe {
            self.driver.queue()?.copy(
                gram.values.at(0),
                matrix.values.at(sums + SUMS),
                len * size_of::<f64>(),
            )
        }?;
        let (first, end) =
            (if for_host { 0 } else { sums }, sums + SUMS + if gram.announced.get() { len } else { 0 });
        let mut values = memory::zeros(end - first, 1, BAGS_BY_BAGS)?;
        matrix.values.read(Some(job), first, &mut values)?;
        let (before, rest) = values.split_at(sums - first);
        let [trace, purity, distances, overflows] = std::array::from_fn(|sum| rest[sum]);
        for (wide, values) in [(&matrix, before), (gram, &rest[SUMS..])] {
            if let Ok(values) = ArrayView2::from_shape((size, size), values) {
                let _ = wide.copy.set(memory::copy(&values)?);
            }
        }
        // This is the first that the host hears of a batch's G.
        ensure_finite_output(overflows < 1.0)?;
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
                assert!(matrices.all(|matrix| (matrix.rows, matrix.cols) == (gram.rows, gram.cols)));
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
