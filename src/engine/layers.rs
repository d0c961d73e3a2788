//! What a back end supplies so that training can stay in the back end's memory.

use ndarray::Array2;

use super::{Engine, Losses, Upstream};
use crate::kernel::Term;
use crate::runtime::{Job, Result, ensure};

/// How the rows of a buffer divide into bags.
pub(crate) struct Batch {
    pub(crate) offsets: Vec<usize>,
    /// By row, summing to 1 within each bag; `None` means equal weights.
    pub(crate) weights: Option<Vec<f64>>,
}

impl Batch {
    /// The weight of a row whose bag has `size` rows.
    pub(crate) fn weight(&self, row: usize, size: usize) -> f64 {
        self.weights.as_ref().map_or(1.0 / size as f64, |weights| weights[row])
    }
}

/// The constants of one Adam update.
#[derive(Clone, Copy)]
pub(crate) struct AdamStep {
    /// The learning rate, with both moments' bias corrections folded in.
    pub(crate) rate: f32,
    pub(crate) mean_decay: f32,
    pub(crate) square_decay: f32,
    pub(crate) epsilon: f32,
}

impl AdamStep {
    /// The update on the host: the running mean and mean square of the gradient, and then the weights.
    #[inline(always)]
    pub(crate) fn apply(self, gradient: &[f32], [means, squares]: [&mut [f32]; 2], weights: &mut [f32]) {
        for (((weight, &gradient), mean), square) in weights.iter_mut().zip(gradient).zip(means).zip(squares)
        {
            *mean = self.mean_decay * *mean + (1.0 - self.mean_decay) * gradient;
            *square = self.square_decay * *square + (1.0 - self.square_decay) * gradient * gradient;
            *weight -= self.rate * *mean / (square.sqrt() + self.epsilon);
        }
    }
}

/// Operations on row-major f32 matrices in a back end's own memory. Each reshapes its outputs as needed,
/// and sums in a fixed order.
pub(crate) trait Layers: Losses {
    /// The default is an empty matrix.
    type Buffer: Default;

    /// Runs one step of training, whose operations every other step repeats.
    fn step(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work()
    }

    fn upload(&self, values: Array2<f32>) -> Result<Self::Buffer>;

    fn download(&self, buffer: &Self::Buffer) -> Result<Array2<f32>>;

    /// Downloads a buffer that is no longer needed.
    fn download_owned(&self, buffer: Self::Buffer) -> Result<Array2<f32>> {
        self.download(&buffer)
    }

    fn gather_rows(&self, source: &Self::Buffer, rows: &[usize], output: &mut Self::Buffer) -> Result<()>;

    /// Makes `output` `count` rows of zeros, and adds each row of `source` in turn to the one that `rows` names.
    fn scatter_rows(
        &self,
        source: &Self::Buffer,
        rows: &[usize],
        count: usize,
        output: &mut Self::Buffer,
    ) -> Result<()>;

    /// output = input · W + b, rectified if asked. `weights` is W with b as one more row.
    fn dense(
        &self,
        job: &Job,
        input: &Self::Buffer,
        weights: &Self::Buffer,
        rectify: bool,
        output: &mut Self::Buffer,
    ) -> Result<()>;

    /// The gradient in `weights`, and if asked in `input` before its ReLU.
    fn dense_backward(
        &self,
        job: &Job,
        input: &Self::Buffer,
        weights: &Self::Buffer,
        output_gradient: &Self::Buffer,
        weight_gradient: &mut Self::Buffer,
        input_gradient: Option<&mut Self::Buffer>,
    ) -> Result<()>;

    /// Divides each row by its length, or by [`SHORTEST_ROW`] if that is more.
    fn normalise(&self, job: &Job, input: &Self::Buffer, output: &mut Self::Buffer) -> Result<()>;

    /// Turns the gradient in the normalised rows into the gradient in `input`.
    fn normalise_backward(&self, job: &Job, input: &Self::Buffer, gradient: &mut Self::Buffer) -> Result<()>;

    /// Computes the symmetric Gram of `points` under the weighted sum of `terms`, which share a pass, asks
    /// `upstream` for Ḡ, and writes the gradient in the points.
    fn gram_pullback(
        &self,
        engine: Engine,
        terms: &[Term],
        points: &Self::Buffer,
        batch: &Batch,
        upstream: Upstream<Self>,
        gradient: &mut Self::Buffer,
    ) -> Result<()>;

    /// Updates the running mean and mean square of the gradient in `moments`, and then `weights`.
    fn adam(
        &self,
        step: AdamStep,
        gradient: &Self::Buffer,
        moments: &mut [Self::Buffer; 2],
        weights: &mut Self::Buffer,
    ) -> Result<()>;

    /// An Adam step along the unit sphere for `rows` of `table`, which are distinct and have a row of `gradient`
    /// each. Other rows and their moments are left as they are.
    fn adam_on_sphere(
        &self,
        step: AdamStep,
        rows: &[usize],
        gradient: &Self::Buffer,
        moments: &mut [Self::Buffer; 2],
        table: &mut Self::Buffer,
    ) -> Result<()>;
}

/// Refuses a network's output, or sums over that output, once training has overflowed.
pub(crate) fn ensure_finite_output(finite: bool) -> Result<()> {
    ensure!(
        finite,
        Numerical,
        "the network's output is not finite; use a transform or a lower learning_rate"
    );
    Ok(())
}

/// Keeps a zero vector, and the gradient through it, finite on the way to the sphere.
pub(super) const SHORTEST_ROW: f64 = 1e-6;
