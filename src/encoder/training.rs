//! Mini-batch Adam, written once for every back end.

use ndarray::Array2;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::network::{Network, initial_layers};
use super::sampling::Sampler;
use super::{Encoder, Objective, network_inputs};
use crate::bags::{Bags, Transform};
use crate::engine::{AdamStep, Batch, Engine, Layers, for_backend};
use crate::kernel::{Kernel, Term};
use crate::runtime::{Result, Settings, ensure, memory};

const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.999;
const EPSILON: f64 = 1e-8;

pub(crate) fn fit(engine: Engine, bags: &Bags, settings: Settings) -> Result<Encoder> {
    ensure!(bags.len() > 1, Data, "an encoder learns to tell bags apart, so it needs at least two");
    let mut random = ChaCha8Rng::seed_from_u64(settings.number("seed") as u64);
    let hidden = settings.numbers("hidden").into_iter().flatten().map(|width| width as usize);
    let widths: Vec<usize> =
        std::iter::once(bags.dim()).chain(hidden).chain([settings.count("outputs")]).collect();
    let objective = Objective::new(Kernel::gaussian(settings.number("outer_bandwidth"))?, settings)?;
    let mut encoder = Encoder {
        features: bags.feature_names().map(<[String]>::to_vec),
        transform: Transform::fit(engine.job, settings.choice("transform"), bags)?,
        layers: initial_layers(&widths, &mut random)?,
        kernel: Kernel::gaussian(settings.number("bandwidth"))?,
        history: Vec::new(),
    };
    let trainer = Trainer { engine, terms: encoder.kernel.terms().copied().collect(), objective };
    for_backend!(engine.backend, device => trainer.train(device, &mut encoder, bags, settings, &mut random))?;
    let finite = encoder.layers.iter().flatten().all(|weight| weight.is_finite());
    ensure!(finite, Numerical, "training diverged; use a transform or a lower learning_rate");
    Ok(encoder)
}

pub(super) struct Trainer<'a> {
    pub(super) engine: Engine<'a>,
    pub(super) terms: Vec<Term>,
    pub(super) objective: Objective,
}

impl Trainer<'_> {
    fn train<L: Layers>(
        &self,
        device: &L,
        encoder: &mut Encoder,
        bags: &Bags,
        settings: Settings,
        random: &mut ChaCha8Rng,
    ) -> Result<()> {
        let job = self.engine.job;
        let inputs = device.upload(network_inputs(job, &encoder.transform, bags)?)?;
        let sampler = Sampler::new(bags, settings.count("batch_bags"), settings.count("batch_points"))?;
        let mut network = Network::upload(device, &encoder.layers)?;
        let zeros = |layer: &Array2<f32>| {
            device.upload(memory::matrix(layer.nrows(), layer.ncols(), "Adam's moments")?)
        };
        let mut moments = encoder
            .layers
            .iter()
            .map(|layer| Ok([zeros(layer)?, zeros(layer)?]))
            .collect::<Result<Vec<_>>>()?;
        let (steps, rate) = (settings.count("steps"), settings.number("learning_rate"));
        for step in 0..steps {
            let (points, batch) = sampler.draw(random);
            device.gather_rows(&inputs, &points, network.input_mut())?;
            encoder
                .history
                .push(job.nth_part(step, steps, || self.differentiate(device, &mut network, &batch))?);
            network.update(adam_step(rate, step), &mut moments)?;
        }
        encoder.layers = network.download()?;
        Ok(())
    }

    /// The loss and the entropy of the network's input. Leaves the gradients in the network.
    pub(super) fn differentiate<L: Layers>(
        &self,
        device: &L,
        network: &mut Network<L>,
        batch: &Batch,
    ) -> Result<[f64; 2]> {
        let mut record = [0.0; 2];
        let mut upstream = |gram: &Array2<f64>| {
            let evaluation = self.objective.evaluate(gram)?;
            record = [evaluation.loss, evaluation.entropy];
            Ok(evaluation.upstream)
        };
        network.forward(self.engine.job)?;
        network.backward(self.engine.job, |encoded, gradient| {
            device.gram_pullback(self.engine, &self.terms, encoded, batch, &mut upstream, gradient)
        })?;
        Ok(record)
    }
}

fn adam_step(rate: f64, step: usize) -> AdamStep {
    let seen = |decay: f64| 1.0 - decay.powf((step + 1) as f64);
    AdamStep {
        rate: (rate * seen(SQUARE_DECAY).sqrt() / seen(MEAN_DECAY)) as f32,
        mean_decay: MEAN_DECAY as f32,
        square_decay: SQUARE_DECAY as f32,
        epsilon: (EPSILON * seen(SQUARE_DECAY).sqrt()) as f32,
    }
}
