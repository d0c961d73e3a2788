//! The encoder's layers on the CPU.

use faer::{Accum, MatMut, MatRef};
use ndarray::Array2;

use super::{Cpu, sphere};
use crate::bags::{Bags, Naming, Values};
use crate::engine::layers::{SHORTEST_ROW, ensure_finite_output};
use crate::engine::{AdamStep, Batch, Engine, Layers, Upstream};
use crate::kernel::Term;
use crate::runtime::linear_algebra::multiply_into;
use crate::runtime::memory::{self, flat, flat_mut};
use crate::runtime::{Job, Result};

type Matrix = Array2<f32>;

/// Rows in one task. The number is fixed, because it decides the order of the weight gradient's sum.
const ROWS_PER_TASK: usize = 256;

fn reshape(buffer: &mut Matrix, rows: usize, cols: usize) -> Result<&mut [f32]> {
    if buffer.dim() != (rows, cols) {
        // Batches differ a little in size, so the memory is kept if it will do.
        let (mut values, len) =
            (std::mem::take(buffer).into_raw_vec_and_offset().0, rows.saturating_mul(cols));
        if !(len..len.saturating_mul(2)).contains(&values.capacity()) {
            values = memory::zeros(rows, cols, "a layer of the encoder")?;
        }
        values.resize(len, 0.0);
        *buffer = Matrix::from_shape_vec((rows, cols), values).expect("it holds whole rows");
    }
    Ok(flat_mut(buffer))
}

fn rows(values: &[f32], cols: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / cols, cols)
}

fn multiply(out: &mut [f32], left: MatRef<f32>, right: MatRef<f32>) {
    let out = MatMut::from_row_major_slice_mut(out, left.nrows(), right.ncols());
    multiply_into(out, Accum::Replace, left, right, 1.0);
}

fn dot(first: &[f32], second: &[f32]) -> f64 {
    first.iter().zip(second).fold(0.0, |sum, (&a, &b)| sum + f64::from(a) * f64::from(b))
}

/// Calls `work` with each row of `input`, and the same row of `output`.
fn for_each_row(
    job: &Job,
    input: &Matrix,
    output: &mut [f32],
    work: impl Fn(&[f32], &mut [f32]) + Sync,
) -> Result<()> {
    let (cols, values) = (input.ncols(), 4 * ROWS_PER_TASK * input.ncols());
    job.for_each(flat(input).chunks(values).zip(output.chunks_mut(values)), |(rows, outs)| {
        rows.chunks(cols).zip(outs.chunks_mut(cols)).for_each(|(row, out)| work(row, out));
    })
}

impl Layers for Cpu {
    type Buffer = Matrix;

    fn upload(&self, values: Matrix) -> Result<Matrix> {
        Ok(values)
    }

    fn download(&self, buffer: &Matrix) -> Result<Matrix> {
        Ok(buffer.clone())
    }

    fn download_owned(&self, buffer: Matrix) -> Result<Matrix> {
        Ok(buffer)
    }

    fn gather_rows(&self, source: &Matrix, rows: &[usize], output: &mut Matrix) -> Result<()> {
        let (cols, source) = (source.ncols(), flat(source));
        for (out, row) in reshape(output, rows.len(), cols)?.chunks_mut(cols).zip(rows) {
            out.copy_from_slice(&source[row * cols..][..cols]);
        }
        Ok(())
    }

    fn scatter_rows(&self, source: &Matrix, rows: &[usize], count: usize, output: &mut Matrix) -> Result<()> {
        let cols = source.ncols();
        let sums = reshape(output, count, cols)?;
        sums.fill(0.0);
        for (values, row) in flat(source).chunks(cols).zip(rows) {
            sums[row * cols..][..cols].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        Ok(())
    }

    fn dense(
        &self,
        job: &Job,
        input: &Matrix,
        weights: &Matrix,
        rectify: bool,
        output: &mut Matrix,
    ) -> Result<()> {
        let (inputs, outputs) = (input.ncols(), weights.ncols());
        let (weights, bias) = flat(weights).split_at(inputs * outputs);
        let output = reshape(output, input.nrows(), outputs)?.chunks_mut(ROWS_PER_TASK * outputs);
        job.for_each(flat(input).chunks(ROWS_PER_TASK * inputs).zip(output), |(input, output)| {
            multiply(output, rows(input, inputs), rows(weights, outputs));
            let floor = if rectify { 0.0 } else { f32::NEG_INFINITY };
            for row in output.chunks_mut(outputs) {
                for (value, bias) in row.iter_mut().zip(bias) {
                    *value = if *value + bias < floor { floor } else { *value + bias };
                }
            }
        })
    }

    fn dense_backward(
        &self,
        job: &Job,
        input: &Matrix,
        weights: &Matrix,
        output_gradient: &Matrix,
        weight_gradient: &mut Matrix,
        input_gradient: Option<&mut Matrix>,
    ) -> Result<()> {
        let (count, inputs, outputs) = (input.nrows(), input.ncols(), weights.ncols());
        let mut partials =
            memory::zeros::<f32>(count.div_ceil(ROWS_PER_TASK), weights.len(), "a layer's gradient")?;
        let input_gradient = input_gradient.map(|buffer| reshape(buffer, count, inputs)).transpose()?;
        let mut input_gradients = input_gradient.map(|values| values.chunks_mut(ROWS_PER_TASK * inputs));
        let tasks = (flat(input).chunks(ROWS_PER_TASK * inputs))
            .zip(flat(output_gradient).chunks(ROWS_PER_TASK * outputs))
            .zip(partials.chunks_mut(weights.len()))
            .map(|task| (task, input_gradients.as_mut().and_then(Iterator::next)));
        job.for_each(tasks, |(((input, upstream), partial), input_gradient)| {
            let (partial, bias) = partial.split_at_mut(inputs * outputs);
            multiply(partial, rows(input, inputs).transpose(), rows(upstream, outputs));
            for row in upstream.chunks(outputs) {
                bias.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            if let Some(gradient) = input_gradient {
                let weights = rows(&flat(weights)[..inputs * outputs], outputs);
                multiply(gradient, rows(upstream, outputs), weights.transpose());
                gradient
                    .iter_mut()
                    .zip(input)
                    .for_each(|(value, &input)| *value = if input > 0.0 { *value } else { 0.0 });
            }
        })?;
        let total = reshape(weight_gradient, inputs + 1, outputs)?;
        total.fill(0.0);
        for partial in partials.chunks(total.len()) {
            total.iter_mut().zip(partial).for_each(|(sum, value)| *sum += value);
        }
        Ok(())
    }

    fn normalise(&self, job: &Job, input: &Matrix, output: &mut Matrix) -> Result<()> {
        for_each_row(job, input, reshape(output, input.nrows(), input.ncols())?, |row, out| {
            let shrink = dot(row, row).sqrt().max(SHORTEST_ROW).recip();
            out.iter_mut().zip(row).for_each(|(out, &value)| *out = (f64::from(value) * shrink) as f32);
        })
    }

    fn normalise_backward(&self, job: &Job, input: &Matrix, gradient: &mut Matrix) -> Result<()> {
        for_each_row(job, input, flat_mut(gradient), |row, gradient| {
            let length = dot(row, row).sqrt();
            let shrink = length.max(SHORTEST_ROW).recip();
            let radial = if length > SHORTEST_ROW { dot(gradient, row) * shrink * shrink } else { 0.0 };
            for (gradient, &value) in gradient.iter_mut().zip(row) {
                *gradient = ((f64::from(*gradient) - radial * f64::from(value)) * shrink) as f32;
            }
        })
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
        let values = flat(points).to_vec();
        let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
        ensure_finite_output(finite)?;
        let bags = Bags::assemble(
            Values::F32(values),
            points.ncols(),
            &batch.offsets,
            batch.weights.clone(),
            Naming::default(),
        );
        let operands = engine.pack(terms, &bags, None)?;
        let mut gram = memory::matrix(bags.len(), bags.len(), "the Gram matrix")?;
        for (part, term) in engine.job.part(0.0, 0.3, || operands.grams_before_gradients())?.iter().zip(terms)
        {
            gram.scaled_add(term.weight, part);
        }
        let upstream = upstream(&gram)?;
        let (gradients, _) = engine.job.part(0.3, 1.0, || operands.gradients_once(upstream.view()))?;
        let narrow = reshape(gradient, points.nrows(), points.ncols())?;
        narrow.iter_mut().zip(flat(&gradients[0])).for_each(|(narrow, &wide)| *narrow = wide as f32);
        Ok(())
    }

    fn adam(
        &self,
        step: AdamStep,
        gradient: &Matrix,
        moments: &mut [Matrix; 2],
        weights: &mut Matrix,
    ) -> Result<()> {
        step.apply(flat(gradient), moments.each_mut().map(flat_mut), flat_mut(weights));
        Ok(())
    }

    fn adam_on_sphere(
        &self,
        step: AdamStep,
        rows: &[usize],
        gradient: &Matrix,
        moments: &mut [Matrix; 2],
        table: &mut Matrix,
    ) -> Result<()> {
        sphere::update(step, rows, gradient, moments, table);
        Ok(())
    }
}
