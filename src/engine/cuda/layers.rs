//! The encoder's layers on the GPU.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::Cuda;
use super::arguments::{
    Adam, AddChunks, Factor, GatherRows, Normalise, Product, ScatterRows, SphereAdam, UnpackPulls,
};
use super::handles::Address;
use super::matrix::{LAYER, Matrix};
use super::memory::{Memory, address_of};
use super::pass::{Pass, WARP};
use super::rows::{DeviceRows, Element};
use crate::engine::frame::Frame;
use crate::engine::gradient::scaled_terms;
use crate::engine::layers::SHORTEST_ROW;
use crate::engine::packing::Packed;
use crate::engine::tiling::Task;
use crate::engine::{AdamStep, Batch, Engine, Layers, PairLoops, Upstream};
use crate::kernel::Term;
use crate::runtime::{Job, Result, memory};

/// The part of a product that one block of threads computes, as in `kernels/layers.cuh`.
const PRODUCT_TILE: (usize, usize) = (64, 32);
/// A layer takes its rows in slices of about this many multiply-adds for each multiprocessor.
const WORK_PER_SLICE: usize = 1 << 28;
/// The weight gradient is summed in chunks of at least this many rows, side by side.
const SHORTEST_CHUNK: usize = 128;
const MOST_CHUNKS: usize = 128;

impl Product {
    fn new(left: Factor, right: Factor, inner_count: usize, output: Address) -> Self {
        let inner_count = inner_count as i32;
        Self { left, right, output, gate: 0, inner_count, chunk: inner_count, rectify: 0 }
    }
}

impl Adam {
    fn new(
        step: AdamStep,
        gradient: &Matrix,
        moments: &[Matrix; 2],
        weights: &Matrix,
        count: usize,
    ) -> Result<Self> {
        assert!(moments.iter().all(|moment| moment.len() == weights.len()));
        Ok(Self {
            gradient: gradient.row(0)?,
            means: moments[0].row(0)?,
            squares: moments[1].row(0)?,
            weights: weights.row(0)?,
            count: count as i64,
            rate: step.rate,
            mean_decay: step.mean_decay,
            square_decay: step.square_decay,
            epsilon: step.epsilon,
        })
    }
}

impl Cuda {
    /// Calls `work` on slices of a layer's rows that are short enough to cancel between.
    fn in_slices(
        &self,
        job: &Job,
        rows: usize,
        weights: &Matrix,
        mut work: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let step = (WORK_PER_SLICE * self.driver.card.multiprocessors / weights.len())
            .clamp(SHORTEST_CHUNK, 1 << 20);
        for first in (0..rows).step_by(step) {
            if first > 0 {
                self.driver.synchronize()?;
                job.poll()?;
            }
            work(first..rows.min(first + step))?;
        }
        Ok(())
    }

    /// # Safety
    /// The factors, the gate and the output must have the shapes that `product` states.
    unsafe fn multiply(&self, product: Product) -> Result<()> {
        let tiles = |count: i32, size: usize| (count as usize).div_ceil(size);
        let grid = [
            tiles(product.left.outer_count, PRODUCT_TILE.0),
            tiles(product.right.outer_count, PRODUCT_TILE.1),
            tiles(product.inner_count, product.chunk as usize),
        ];
        // SAFETY: the caller vouches for the shapes in `product`, and the grid covers just those.
        unsafe { self.driver.launch("product", grid, product) }
    }

    fn run_normalise(&self, input: &Matrix, other: &mut Matrix, backward: bool) -> Result<()> {
        assert_eq!((input.rows, input.cols), (other.rows, other.cols));
        let arguments = Normalise {
            input: input.row(0)?,
            other: other.row(0)?,
            shortest: SHORTEST_ROW,
            rows: input.rows as i64,
            columns: input.cols as i32,
            backward: backward.into(),
        };
        // SAFETY: the shapes are equal.
        unsafe { self.driver.launch_each("normalise", input.rows, arguments) }
    }
}

impl Layers for Cuda {
    type Buffer = Matrix;

    fn step(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.driver.repeatedly(work)
    }

    fn upload(&self, values: Array2<f32>) -> Result<Matrix> {
        Matrix::new(&self.driver, values)
    }

    fn download(&self, buffer: &Matrix) -> Result<Array2<f32>> {
        let mut values = memory::matrix(buffer.rows, buffer.cols, LAYER)?;
        buffer.memory()?.read(None, 0, memory::flat_mut(&mut values))?;
        Ok(values)
    }

    fn gather_rows(&self, source: &Matrix, rows: &[usize], output: &mut Matrix) -> Result<()> {
        assert!(rows.iter().all(|&row| row < source.rows));
        if let Some(values) = source.left_on_host() {
            *output = self.upload(values.select(Axis(0), rows))?;
            return Ok(());
        }
        output.reshape(&self.driver, rows.len(), source.cols)?;
        let numbers = Memory::upload(&self.driver, rows, "a batch")?;
        let arguments = GatherRows {
            source: source.row(0)?,
            rows: numbers.at(0),
            output: output.row(0)?,
            count: rows.len() as i64,
            columns: source.cols as i64,
        };
        // SAFETY: the rows were checked, and CUDA runs only where a usize has 64 bits.
        unsafe { self.driver.launch_each("gather_rows", output.len(), arguments) }
    }

    fn scatter_rows(&self, source: &Matrix, rows: &[usize], count: usize, output: &mut Matrix) -> Result<()> {
        assert!(rows.len() == source.rows && rows.iter().all(|&row| row < count));
        output.reshape(&self.driver, count, source.cols)?;
        // Each output row gathers its own terms, since atomic additions would have no fixed order.
        let mut members: Vec<usize> = (0..rows.len()).collect();
        members.sort_by_key(|&member| rows[member]);
        let bounds = (0..=count).map(|row| members.partition_point(|&member| rows[member] < row));
        let tables: Vec<usize> = bounds.chain(members.iter().copied()).collect();
        let tables = Memory::upload(&self.driver, &tables, "a batch")?;
        let arguments = ScatterRows {
            source: source.row(0)?,
            bounds: tables.at(0),
            members: tables.at(count + 1),
            output: output.row(0)?,
            count: count as i64,
            columns: source.cols as i64,
        };
        // SAFETY: the members are the source's rows, and the bounds lie within them.
        unsafe { self.driver.launch_each("scatter_rows", output.len(), arguments) }
    }

    fn dense(
        &self,
        job: &Job,
        input: &Matrix,
        weights: &Matrix,
        rectify: bool,
        output: &mut Matrix,
    ) -> Result<()> {
        assert_eq!(input.cols + 1, weights.rows);
        output.reshape(&self.driver, input.rows, weights.cols)?;
        self.in_slices(job, input.rows, weights, |rows| {
            let left = Factor { ones_at_inner: input.cols as i32, ..input.by_rows(rows.clone())? };
            let product = Product::new(left, weights.by_columns(0)?, weights.rows, output.row(rows.start)?);
            // SAFETY: the shapes were checked, and the ones stand for the input's missing column.
            unsafe { self.multiply(Product { rectify: rectify.into(), ..product }) }
        })
    }

    fn dense_backward(
        &self,
        job: &Job,
        input: &Matrix,
        weights: &Matrix,
        output_gradient: &Matrix,
        weight_gradient: &mut Matrix,
        mut input_gradient: Option<&mut Matrix>,
    ) -> Result<()> {
        assert_eq!(
            (input.rows, input.cols + 1, weights.cols),
            (output_gradient.rows, weights.rows, output_gradient.cols)
        );
        weight_gradient.reshape(&self.driver, weights.rows, weights.cols)?;
        if let Some(gradient) = &mut input_gradient {
            gradient.reshape(&self.driver, input.rows, input.cols)?;
        }
        self.in_slices(job, input.rows, weights, |rows| {
            let chunk = rows.len().div_ceil(MOST_CHUNKS).max(SHORTEST_CHUNK);
            let count = rows.len().div_ceil(chunk);
            let chunks = Memory::<f32>::new(&self.driver, count * weights.len(), "a layer's gradient")?;
            let (outer_count, ones_at_outer) = (weights.rows as i32, input.cols as i32);
            let left = Factor { outer_count, ones_at_outer, ..input.by_columns(rows.start)? };
            let product =
                Product::new(left, output_gradient.by_columns(rows.start)?, rows.len(), chunks.at(0));
            let add = AddChunks {
                chunks: chunks.at(0),
                totals: weight_gradient.row(0)?,
                length: weights.len() as i64,
                count: count as i32,
                fresh: (rows.start == 0).into(),
            };
            // SAFETY: the shapes were checked, and there is a matrix of the weights' shape for each chunk.
            unsafe {
                self.multiply(Product { chunk: chunk as i32, ..product })?;
                self.driver.launch_each("add_chunks_f32", weights.len(), add)?;
            }
            let Some(gradient) = &input_gradient else { return Ok(()) };
            let left = output_gradient.by_rows(rows.clone())?;
            let right = weights.by_rows(0..input.cols)?;
            let product = Product::new(left, right, weights.cols, gradient.row(rows.start)?);
            // SAFETY: the shapes were checked, and the gradient has the input's.
            unsafe { self.multiply(Product { gate: input.row(rows.start)?, ..product }) }
        })
    }

    fn normalise(&self, _: &Job, input: &Matrix, output: &mut Matrix) -> Result<()> {
        output.reshape(&self.driver, input.rows, input.cols)?;
        self.run_normalise(input, output, false)
    }

    fn normalise_backward(&self, _: &Job, input: &Matrix, gradient: &mut Matrix) -> Result<()> {
        self.run_normalise(input, gradient, true)
    }

    fn gram_pullback(
        &self,
        engine: Engine,
        terms: &[Term],
        points: &Matrix,
        batch: &Batch,
        upstream: Upstream<Self>,
        gradient: &mut Matrix,
    ) -> Result<()> {
        assert_eq!(batch.offsets.last(), Some(&points.rows));
        let job = engine.job;
        gradient.reshape(&self.driver, points.rows, points.cols)?;
        // The points lie within the unit sphere, so they need no centring and one form serves them all.
        let frame = self.adapt(Frame::for_sphere(points.cols, terms, engine.precision)?);
        let packed = Packed::without_values(&frame, frame.scale, &batch.offsets)?;
        let weights = batch
            .weights
            .as_ref()
            .map(|weights| Memory::upload(&self.driver, weights, "a batch"))
            .transpose()?;
        let rows = DeviceRows {
            values: points.row(0)?,
            weights: address_of(weights.as_ref()),
            element: Element::F32,
            offsets: &batch.offsets,
            map: None,
        };
        let (slopes, largest_slope) = scaled_terms(&frame, terms);
        let mut pass = Pass::new(&self.driver, job, &frame, &slopes, Some(rows))?;

        let upstream = upstream(&job.part(0.0, 0.3, || pass.resident_gram(&packed, terms))?)?;
        let largest = self.largest_magnitude(&upstream)?;
        let scaled =
            |task: Task| Ok(upstream.symmetric_window(&self.driver, task.segments(), &largest)?.values);
        job.part(0.3, 1.0, || {
            pass.pull(&packed, &packed, scaled, |block, pulls| {
                let rows = rows.in_panels(block.panels.clone());
                let arguments = UnpackPulls {
                    pulls: pulls.at(0),
                    rows: gradient.row(rows.start)?,
                    largest_upstream: largest.at(0),
                    factor: 2.0 * frame.scale * largest_slope,
                    count: rows.len() as i32,
                    dim: points.cols as i32,
                };
                // SAFETY: the block's panels hold these rows, and the gradient has the points' shape.
                unsafe { self.driver.launch_each("unpack_pulls", rows.len() * points.cols, arguments) }
            })
        })
    }

    fn adam(
        &self,
        step: AdamStep,
        gradient: &Matrix,
        moments: &mut [Matrix; 2],
        weights: &mut Matrix,
    ) -> Result<()> {
        assert_eq!(gradient.len(), weights.len());
        let arguments = Adam::new(step, gradient, moments, weights, weights.len())?;
        // SAFETY: the lengths are equal.
        unsafe { self.driver.launch_each("adam", weights.len(), arguments) }
    }

    fn adam_on_sphere(
        &self,
        step: AdamStep,
        rows: &[usize],
        gradient: &Matrix,
        moments: &mut [Matrix; 2],
        table: &mut Matrix,
    ) -> Result<()> {
        assert_eq!((gradient.rows, gradient.cols), (rows.len(), table.cols));
        assert!(rows.iter().all(|&row| row < table.rows));
        let numbers = Memory::upload(&self.driver, rows, "a batch")?;
        let adam = Adam::new(step, gradient, moments, table, rows.len())?;
        let arguments = SphereAdam { adam, rows: numbers.at(0), columns: table.cols as i64 };
        // SAFETY: the shapes and the rows were checked.
        unsafe { self.driver.launch_each("sphere_adam", rows.len() * WARP, arguments) }
    }
}
