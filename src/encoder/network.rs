//! ReLU layers with a normalised output, composed from a back end's operations.

use ndarray::Array2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::sampling::Sampler;
use super::training::Trainer;
use super::{Encoder, network_inputs, ranks, sorted_places};
use crate::bags::Bags;
use crate::engine::{AdamStep, Batch, Layers, Upstream};
use crate::runtime::{Job, Result, memory};

/// Random layers between these widths, scaled to keep the size of a signal through ReLUs.
pub(super) fn initial_layers(widths: &[usize], random: &mut ChaCha8Rng) -> Result<Vec<Array2<f32>>> {
    let layer = |ends: &[usize]| {
        let mut weights = memory::matrix(ends[0] + 1, ends[1], "the network's weights")?;
        let bound = (6.0 / (ends[0] + 1) as f32).sqrt();
        weights.map_inplace(|weight| *weight = bound * (2.0 * random.random::<f32>() - 1.0));
        Ok(weights)
    };
    widths.windows(2).map(layer).collect()
}

/// Hands the first layer's random rows to the features in the order of their names.
pub(super) fn assign_rows_by_name(layer: &mut Array2<f32>, features: Option<&[String]>) -> Result<()> {
    reorder_rows(layer, &ranks(features.unwrap_or_default()))
}

/// Row i becomes what row `sources[i]` was. Later rows stay.
fn reorder_rows(matrix: &mut Array2<f32>, sources: &[usize]) -> Result<()> {
    let mut before = memory::matrix(matrix.nrows(), matrix.ncols(), "the network's weights")?;
    before.assign(matrix);
    for (row, &source) in sources.iter().enumerate() {
        matrix.row_mut(row).assign(&before.row(source));
    }
    Ok(())
}

fn reorder_first_layer(encoder: &mut Encoder, sources: &[usize]) -> Result<()> {
    let mut matrices = std::iter::once(&mut encoder.layers[0]).chain(&mut encoder.moments[0]);
    matrices.try_for_each(|matrix| reorder_rows(matrix, sources))
}

/// Trains with the features in the order of their names, since training magnifies any change in rounding.
pub(super) fn train<L: Layers>(
    trainer: &Trainer,
    device: &L,
    encoder: &mut Encoder,
    bags: &Bags,
) -> Result<()> {
    let names = encoder.features.as_deref().unwrap_or_default();
    let sorted = sorted_places(names);
    let ranks = ranks(names);
    let transform = encoder.transform.clone();
    let inputs = |bags: &Bags| {
        let mut inputs = network_inputs(trainer.engine.job, &transform, bags, 0..bags.point_count())?;
        if !sorted.is_sorted() {
            let mut before = vec![0.0; sorted.len()];
            for point in memory::flat_mut(&mut inputs).chunks_mut(sorted.len()) {
                before.copy_from_slice(point);
                point.iter_mut().zip(&sorted).for_each(|(value, &source)| *value = before[source]);
            }
        }
        Ok(inputs)
    };
    reorder_first_layer(encoder, &sorted)?;
    let outcome = train_on(trainer, device, encoder, bags, inputs);
    reorder_first_layer(encoder, &ranks)?;
    outcome
}

fn train_on<L: Layers>(
    trainer: &Trainer,
    device: &L,
    encoder: &mut Encoder,
    bags: &Bags,
    inputs: impl Fn(&Bags) -> Result<Array2<f32>>,
) -> Result<()> {
    let settings = trainer.settings;
    let sampler = Sampler::new(bags, settings.count("batch_bags"), settings.count("batch_points"))?;
    // A run that draws fewer points than there are transforms just those.
    let steps = settings.count("steps").saturating_sub(encoder.history.steps.len());
    let covers_an_epoch = steps as f64 * sampler.mean_size() >= bags.point_count() as f64;
    let all_inputs = covers_an_epoch.then(|| device.upload(inputs(bags)?)).transpose()?;
    let mut network = Network::upload(device, &encoder.layers)?;
    let upload = |[mean, square]: &[Array2<f32>; 2]| {
        Ok([device.upload(mean.clone())?, device.upload(square.clone())?])
    };
    let mut moments = encoder.moments.iter().map(upload).collect::<Result<Vec<_>>>()?;
    let outcome = trainer.run(device, &mut encoder.history, |random, adam, upstream| {
        let (points, batch) = sampler.draw(random);
        if let Some(all_inputs) = &all_inputs {
            device.gather_rows(all_inputs, &points, network.input_mut())?;
        } else {
            let rows = points.iter().map(|&point| bags.row(bags.bag_of(point), point)).collect();
            // The last batch goes first, so that this one can have its memory.
            *network.input_mut() = L::Buffer::default();
            *network.input_mut() = device.upload(inputs(&bags.regrouped(&[rows])?)?)?;
        }
        network.differentiate(trainer, &batch, upstream)?;
        network.update(adam, &mut moments)
    });
    // A call that was stopped keeps its whole steps.
    let download = |[mean, square]: &[L::Buffer; 2]| Ok([device.download(mean)?, device.download(square)?]);
    encoder.moments = moments.iter().map(download).collect::<Result<_>>()?;
    encoder.layers = network.download()?;
    outcome
}

/// A network and its working buffers, in a back end's memory.
pub(super) struct Network<'a, L: Layers> {
    device: &'a L,
    weights: Vec<L::Buffer>,
    /// The input, then each layer's output.
    activations: Vec<L::Buffer>,
    encoded: L::Buffer,
    /// The gradient in each layer's output.
    output_gradients: Vec<L::Buffer>,
    pub(super) weight_gradients: Vec<L::Buffer>,
}

impl<'a, L: Layers> Network<'a, L> {
    pub(super) fn upload(device: &'a L, layers: &[Array2<f32>]) -> Result<Self> {
        let empty = |count| std::iter::repeat_with(L::Buffer::default).take(count).collect();
        Ok(Self {
            device,
            weights: layers.iter().map(|layer| device.upload(layer.clone())).collect::<Result<_>>()?,
            activations: empty(layers.len() + 1),
            encoded: L::Buffer::default(),
            output_gradients: empty(layers.len()),
            weight_gradients: empty(layers.len()),
        })
    }

    fn download(&self) -> Result<Vec<Array2<f32>>> {
        self.weights.iter().map(|weights| self.device.download(weights)).collect()
    }

    pub(super) fn input_mut(&mut self) -> &mut L::Buffer {
        &mut self.activations[0]
    }

    /// Encodes the input.
    pub(super) fn forward(&mut self, job: &Job) -> Result<&L::Buffer> {
        let depth = self.weights.len();
        for (layer, weights) in self.weights.iter().enumerate() {
            let (before, after) = self.activations.split_at_mut(layer + 1);
            self.device.dense(job, &before[layer], weights, layer + 1 < depth, &mut after[0])?;
        }
        self.device.normalise(job, &self.activations[depth], &mut self.encoded)?;
        Ok(&self.encoded)
    }

    /// Fills the weight gradients for the input, which is `batch`.
    pub(super) fn differentiate(
        &mut self,
        trainer: &Trainer,
        batch: &Batch,
        upstream: Upstream<L>,
    ) -> Result<()> {
        let (job, depth) = (trainer.engine.job, self.weights.len());
        self.forward(job)?;
        trainer.pull_back(
            self.device,
            &self.encoded,
            batch,
            upstream,
            &mut self.output_gradients[depth - 1],
        )?;
        self.device.normalise_backward(
            job,
            &self.activations[depth],
            &mut self.output_gradients[depth - 1],
        )?;
        for layer in (0..depth).rev() {
            let (earlier, later) = self.output_gradients.split_at_mut(layer);
            let (input, weights) = (&self.activations[layer], &self.weights[layer]);
            self.device.dense_backward(
                job,
                input,
                weights,
                &later[0],
                &mut self.weight_gradients[layer],
                earlier.last_mut(),
            )?;
        }
        Ok(())
    }

    /// One Adam step along the weight gradients. `moments` has a pair for each layer.
    fn update(&mut self, step: AdamStep, moments: &mut [[L::Buffer; 2]]) -> Result<()> {
        (self.weights.iter_mut().zip(&self.weight_gradients).zip(moments))
            .try_for_each(|((weights, gradient), moments)| self.device.adam(step, gradient, moments, weights))
    }
}
