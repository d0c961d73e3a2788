//! The training loss of the caller's own points, with its gradient.

use ndarray::Array2;

use super::Objective;
use crate::bags::Bags;
use crate::engine::{Engine, Losses, Precision, for_backend};
use crate::gram::PairSums;
use crate::kernel::Kernel;
use crate::runtime::Result;

pub(crate) struct Loss {
    pub(crate) loss: f64,
    pub(crate) entropy: f64,
    /// Its rows are the points, bag after bag.
    pub(crate) gradient: Option<Array2<f64>>,
}

/// Where G in f32 cannot resolve the loss, it is computed again in f64.
pub(crate) fn loss(
    engine: Engine,
    objective: &Objective,
    kernel: &Kernel,
    bags: &Bags,
    with_gradient: bool,
) -> Result<Loss> {
    let kernels = std::slice::from_ref(kernel);
    let (job, sums) = (engine.job, PairSums::new(engine, kernels, bags, None)?);
    let forward_share = if with_gradient { 0.5 } else { 1.0 };
    let forward = if with_gradient { PairSums::gram_before_gradients } else { PairSums::gram };
    let gram = job.part(0.0, forward_share, || forward(&sums))?;
    let largest = gram.diag().fold(0.0, |most: f64, &value| most.max(value));
    for_backend!(engine.backend, device => {
        let mut evaluation = objective.evaluate(job, device, &device.upload_wide(gram)?)?;
        if engine.precision == Precision::Auto && !objective.resolves(&evaluation, largest) {
            let exact = PairSums::new(Engine { precision: Precision::Double, ..engine }, kernels, bags, None)?;
            let gram = job.part(forward_share, forward_share, || exact.gram())?;
            evaluation = objective.evaluate(job, device, &device.upload_wide(gram)?)?;
        }
        let backward = || Ok(sums.gradients(device.download_wide(&evaluation.upstream)?.view())?.remove(0));
        let gradient = with_gradient.then(|| job.part(forward_share, 1.0, backward)).transpose()?;
        Ok(Loss { loss: evaluation.loss, entropy: evaluation.entropy, gradient })
    })
}
