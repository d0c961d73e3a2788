//! ReLU layers with a normalised output, composed from a back end's operations.

use ndarray::Array2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::engine::{AdamStep, Layers};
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

    pub(super) fn download(&self) -> Result<Vec<Array2<f32>>> {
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
        self.device.normalise(&self.activations[depth], &mut self.encoded)?;
        Ok(&self.encoded)
    }

    /// After [`Self::forward`], fills the weight gradients. `pull_back` is given the encoded points and
    /// writes the loss's gradient in them.
    pub(super) fn backward(
        &mut self,
        job: &Job,
        pull_back: impl FnOnce(&L::Buffer, &mut L::Buffer) -> Result<()>,
    ) -> Result<()> {
        let depth = self.weights.len();
        pull_back(&self.encoded, &mut self.output_gradients[depth - 1])?;
        self.device.normalise_backward(&self.activations[depth], &mut self.output_gradients[depth - 1])?;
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
    pub(super) fn update(&mut self, step: AdamStep, moments: &mut [[L::Buffer; 2]]) -> Result<()> {
        (self.weights.iter_mut().zip(&self.weight_gradients).zip(moments))
            .try_for_each(|((weights, gradient), moments)| self.device.adam(step, gradient, moments, weights))
    }
}
