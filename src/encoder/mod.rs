//! A network that maps points to the unit sphere, trained without labels so that bags spread apart.

mod network;
mod objective;
mod sampling;
#[cfg(test)]
mod tests;
mod training;

use ndarray::{Array2, s};

use network::Network;
pub(crate) use objective::Objective;
pub(crate) use training::fit;

use crate::bags::{Bags, Transform, Values};
use crate::engine::{Engine, Layers, for_backend};
use crate::kernel::Kernel;
use crate::runtime::{Job, Report, Result, ensure, memory};

/// Encoding takes about this many values of the widest layer at a time.
const VALUES_PER_PASS: usize = 1 << 20;

/// A fitted encoder, with the transform that precedes it and the kernel that it was trained for.
#[derive(Clone, Debug)]
pub struct Encoder {
    pub(crate) features: Option<Vec<String>>,
    pub(crate) transform: Transform,
    /// Each layer's weights, with its bias as the last row.
    pub(crate) layers: Vec<Array2<f32>>,
    pub(crate) kernel: Kernel,
    /// The loss and the entropy of each step's batch, before the step.
    pub(crate) history: Vec<[f64; 2]>,
}

impl Encoder {
    /// The kernel between encoded points.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The number of features that it takes.
    pub fn dim(&self) -> usize {
        self.layers[0].nrows() - 1
    }

    /// The dimension of the encoded points.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].ncols()
    }

    /// Its shape, and the history of its training.
    pub fn describe(&self) -> Report {
        let mut report = self.kernel.describe();
        report.add_count("dim", self.dim());
        report.add_numbers("hidden", self.layers[1..].iter().map(|layer| (layer.nrows() - 1) as f64));
        report.add_count("outputs", self.outputs());
        report.add_texts("transform", [self.transform.name()]);
        report.add_numbers("loss", self.history.iter().map(|step| step[0]));
        report.add_numbers("entropy", self.history.iter().map(|step| step[1]));
        report.add_names("features", self.features.as_deref());
        report
    }

    /// The bags with just the encoder's features, in its order.
    pub(crate) fn inputs_of(&self, bags: &Bags) -> Result<Bags> {
        bags.matched(self.features.as_deref(), self.dim(), "the encoder")
    }

    pub(crate) fn encode(&self, engine: Engine, bags: &Bags) -> Result<Bags> {
        let bags = self.inputs_of(bags)?;
        let inputs = network_inputs(engine.job, &self.transform, &bags)?;
        let encoded = for_backend!(engine.backend, device => self.run(device, engine.job, &inputs))?;
        ensure!(
            encoded.iter().all(|value| value.is_finite()),
            Data,
            "some points are too large for the encoder"
        );
        bags.with_values(Values::F32(encoded), self.outputs(), None)
    }

    fn run<L: Layers>(&self, device: &L, job: &Job, inputs: &Array2<f32>) -> Result<Vec<f32>> {
        let mut network = Network::upload(device, &self.layers)?;
        let widest = self.layers.iter().map(Array2::ncols).fold(self.dim(), usize::max);
        let (rows, step) = (inputs.nrows(), VALUES_PER_PASS.div_ceil(widest));
        let mut encoded = memory::reserved(rows.saturating_mul(self.outputs()), "the encoded points")?;
        for first in (0..rows).step_by(step) {
            *network.input_mut() =
                device.upload(inputs.slice(s![first..rows.min(first + step), ..]).to_owned())?;
            encoded.extend_from_slice(memory::flat(&device.download(network.forward(job)?)?));
            job.advance(first as f64 / rows as f64)?;
        }
        Ok(encoded)
    }
}

/// The transformed points, bag after bag.
fn network_inputs(job: &Job, transform: &Transform, bags: &Bags) -> Result<Array2<f32>> {
    let values = transform.map(job, bags, |value| value as f32)?;
    Ok(Array2::from_shape_vec((bags.point_count(), bags.dim()), values).expect("each point gave one row"))
}

/// An encoder of the same shape, trained afresh on `bags` for as many steps.
pub(crate) fn refit(engine: Engine, encoder: &Encoder, bags: &Bags) -> Result<Encoder> {
    let options = crate::Options::new()
        .with("transform", encoder.transform.name())?
        .with("hidden", encoder.describe().numbers("hidden").unwrap_or_default().to_vec())?
        .with("outputs", encoder.outputs() as f64)?
        .with("steps", encoder.history.len() as f64)?;
    fit(engine, &encoder.inputs_of(bags)?, options.settings(crate::runtime::Call::FitEncoder)?)
}
