//! Mini-batch Adam, written once for every back end and both kinds of encoder.

use ndarray::Array2;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::history::{History, Snapshot};
use super::pairwise::Pairwise;
use super::series::Series;
use super::{Encoder, Objective, network, plan, polynomial, table};
use crate::bags::{Bags, Naming, Transform, Values};
use crate::engine::{
    AdamStep, Batch, Engine, Layers, Precision, Upstream, ensure_finite_output, for_backend,
};
use crate::gram::PairSums;
use crate::kernel::Kernel;
use crate::runtime::memory::{self, flat};
use crate::runtime::{Call, ErrorKind, Result, Settings, ensure};

const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.999;
const EPSILON: f64 = 1e-8;

/// Takes the settings of `fit_encoder`.
pub(crate) fn fit(engine: Engine, bags: &Bags, settings: Settings) -> Result<Encoder> {
    bags.require_one_panel("an encoder")?;
    let options = plan::complete(settings, bags)?;
    let planned = options.settings(Call::FitEncoder)?;
    let (mut random, outputs) = (stream(planned, 0), planned.count("outputs"));
    let (features, transform, layers, items) = if planned.choice("encoder") == "table" {
        let (table, items) = table::initial(bags, outputs, &mut random)?;
        (None, Transform::None, vec![table], Some(items))
    } else {
        let hidden = planned.numbers("hidden").into_iter().flatten().map(|width| width as usize);
        let widths: Vec<usize> = std::iter::once(bags.dim()).chain(hidden).chain([outputs]).collect();
        let transform = Transform::fit(engine.job, planned.choice("transform"), bags)?;
        let mut layers = network::initial_layers(&widths, &mut random)?;
        network::assign_rows_by_name(&mut layers[0], bags.feature_names())?;
        (bags.feature_names().map(<[String]>::to_vec), transform, layers, None)
    };
    let zeros = |layer: &Array2<f32>| memory::matrix(layer.nrows(), layer.ncols(), "Adam's moments");
    let encoder = Encoder {
        features,
        items,
        transform,
        moments: layers.iter().map(|layer| Ok([zeros(layer)?, zeros(layer)?])).collect::<Result<_>>()?,
        layers,
        kernel: planned.choice("kernel").parse()?,
        history: History::default(),
        options,
    };
    train(engine, encoder, bags, settings)
}

/// A new encoder for these bags, trained from the start with the settings of `encoder`.
pub(crate) fn refit(engine: Engine, encoder: &Encoder, bags: &Bags) -> Result<Encoder> {
    fit(engine, &encoder.inputs_of(bags)?, encoder.options.settings(Call::FitEncoder)?)
}

/// Takes the settings of `resume_encoder`.
pub(crate) fn resume(engine: Engine, encoder: &Encoder, bags: &Bags, settings: Settings) -> Result<Encoder> {
    let (bags, mut encoder) = (encoder.inputs_of(bags)?, encoder.clone());
    if settings.is_set("steps") {
        let wanted = settings.count("steps");
        let done = encoder.history.steps.len();
        ensure!(
            wanted >= done,
            Option,
            "\"steps\" is the total to reach, and {done} are done, so it cannot be {wanted}"
        );
        encoder.options.set("steps", wanted as f64)?;
    }
    encoder.options = plan::complete(encoder.options.settings(Call::FitEncoder)?, &bags)?;
    train(engine, encoder, &bags, settings)
}

/// Takes the steps that remain. Of `call`, only `when_stopped` is read.
fn train(engine: Engine, mut encoder: Encoder, bags: &Bags, call: Settings) -> Result<Encoder> {
    ensure!(bags.len() > 1, Data, "an encoder learns to tell bags apart, so it needs at least two");
    let options = encoder.options.clone();
    let trainer = Trainer::new(engine, options.settings(Call::FitEncoder)?, encoder.outputs())?;
    let outcome = for_backend!(engine.backend, device => match encoder.items {
        Some(_) => table::train(&trainer, device, &mut encoder, bags),
        None => network::train(&trainer, device, &mut encoder, bags),
    });
    match outcome {
        Err(stop) if stop.kind() == ErrorKind::Cancelled && call.choice("when_stopped") == "keep" => {}
        outcome => outcome?,
    }
    let matrices = encoder.layers.iter().chain(encoder.moments.iter().flatten());
    let finite = matrices.flatten().all(|weight| weight.is_finite());
    ensure!(finite, Numerical, "training diverged; use a transform or a lower learning_rate");
    Ok(encoder)
}

/// Stream 0 draws the initial weights, and each later one a batch, so resuming needs no generator's state.
fn stream(settings: Settings, stream: usize) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(settings.number("seed") as u64);
    random.set_stream(stream as u64);
    random
}

pub(super) struct Trainer<'a> {
    pub(super) engine: Engine<'a>,
    pub(super) settings: Settings<'a>,
    kernel: Kernel,
    outer: Kernel,
    objective: Objective,
    series: Option<Series>,
    pairwise: Option<Pairwise>,
}

impl<'a> Trainer<'a> {
    /// The settings are complete.
    pub(super) fn new(engine: Engine<'a>, settings: Settings<'a>, outputs: usize) -> Result<Self> {
        let outer: Kernel = settings.choice("outer").parse()?;
        let (kernel, precision) = (settings.choice("kernel").parse()?, Precision::from_settings(settings));
        let allows_polynomial = precision == Precision::Fast
            && engine.backend.cpu().is_some()
            && PairSums::is_one_plain_pass(&kernel);
        let polynomial = allows_polynomial.then(|| polynomial::coefficients(&kernel)).flatten();
        // Rounding to 16 bits could leave G indefinite, which the polynomial cannot, so that has to be asked for.
        let precision = if settings.is_set("precision") { precision } else { Precision::Auto };
        Ok(Self {
            engine: Engine { precision, ..engine },
            settings,
            series: polynomial.as_deref().and_then(|polynomial| Series::new(polynomial, outputs)),
            pairwise: polynomial.as_deref().map(Pairwise::new),
            kernel,
            objective: Objective::new(outer.clone(), settings)?,
            outer,
        })
    }

    /// Calls `step` until the history is as long as planned. A step that fails must have changed nothing.
    pub(super) fn run<L: Layers>(
        &self,
        device: &L,
        history: &mut History,
        mut step: impl FnMut(&mut ChaCha8Rng, AdamStep, Upstream<L>) -> Result<()>,
    ) -> Result<()> {
        let job = self.engine.job;
        let first = history.steps.len();
        let steps = self.settings.count("steps");
        let rate = self.settings.number("learning_rate");
        let every = self.settings.count("diagnostics_every");
        for index in first..steps {
            let (mut record, mut snapshot) = ([0.0; 2], None);
            let mut upstream = |gram: &L::Wide| {
                let diagnosed = every > 0 && index % every == 0;
                if diagnosed {
                    device.announce_download(gram);
                }
                let evaluation = self.objective.evaluate(job, device, gram)?;
                record = [evaluation.loss, evaluation.entropy];
                snapshot = diagnosed
                    .then(|| Snapshot::new(job, index, &*device.download_wide(gram)?, &self.outer))
                    .transpose()?;
                Ok(evaluation.upstream)
            };
            job.nth_part(index - first, steps - first, || {
                device.step(|| {
                    step(&mut stream(self.settings, index + 1), adam_step(rate, index), &mut upstream)
                })
            })?;
            history.steps.push(record);
            history.snapshots.extend(snapshot);
        }
        Ok(())
    }

    /// The loss's gradient in the encoded `points` of a batch.
    pub(super) fn pull_back<L: Layers>(
        &self,
        device: &L,
        points: &L::Buffer,
        batch: &Batch,
        upstream: Upstream<L>,
        gradient: &mut L::Buffer,
    ) -> Result<()> {
        let series = self.series.as_ref().filter(|series| series.pays(batch));
        let pairwise = self.pairwise.as_ref().filter(|_| Pairwise::pays(batch));
        if series.is_none() && pairwise.is_none() && PairSums::is_one_plain_pass(&self.kernel) {
            let terms: Vec<_> = self.kernel.terms().copied().collect();
            return device.gram_pullback(self.engine, &terms, points, batch, upstream, gradient);
        }
        let points = device.download(points)?;
        let job = self.engine.job;
        ensure_finite_output(flat(&points).iter().fold(true, |all, own| all & own.is_finite()))?;
        let mut on_host =
            |gram| Ok(device.download_wide(&upstream(&device.upload_wide(gram)?)?)?.into_owned());
        if let Some(series) = series {
            *gradient = device.upload(series.pull_back(job, &points, batch, on_host)?)?;
            return Ok(());
        }
        if let Some(pairwise) = pairwise {
            *gradient = device.upload(pairwise.pull_back(job, &points, batch, on_host)?)?;
            return Ok(());
        }
        let dim = points.ncols();
        let values = Values::F32(points.into_raw_vec_and_offset().0);
        let bags = Bags::assemble(values, dim, &batch.offsets, batch.weights.clone(), Naming::default());
        let sums = PairSums::new(self.engine, std::slice::from_ref(&self.kernel), &bags, None)?;
        let upstream = on_host(job.part(0.0, 0.3, || sums.gram())?)?;
        let wide = job.part(0.3, 1.0, || sums.gradients(upstream.view()))?.remove(0);
        *gradient = device.upload(wide.mapv(|value| value as f32))?;
        Ok(())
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
