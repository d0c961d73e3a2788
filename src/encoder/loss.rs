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

/// A loss that f32 cannot resolve is computed again in f64.
pub(crate) fn loss(
    engine: Engine,
    objective: &Objective,
    kernel: &Kernel,
    bags: &Bags,
    with_gradient: bool,
) -> Result<Loss> {
    let (job, sums) = (engine.job, PairSums::new(engine, std::slice::from_ref(kernel), bags, None)?);
    let forward_share = if with_gradient { 0.5 } else { 1.0 };
    let forward = if with_gradient { PairSums::gram_before_gradients } else { PairSums::gram };
    let gram = job.part(0.0, forward_share, || forward(&sums))?;
    let largest = gram.diag().fold(0.0, |most: f64, &value| most.max(value));
    for_backend!(engine.backend, device => {
        let evaluation = objective.evaluate(job, device, &device.upload_wide(gram)?)?;
        if engine.precision == Precision::Auto && !objective.resolves(&evaluation, largest) {
            drop(sums);
            return loss(Engine { precision: Precision::Double, ..engine }, objective, kernel, bags, with_gradient);
        }
        let backward = || Ok(sums.gradients(device.download_wide(&evaluation.upstream)?.view())?.remove(0));
        let gradient = with_gradient.then(|| job.part(forward_share, 1.0, backward)).transpose()?;
        Ok(Loss { loss: evaluation.loss, entropy: evaluation.entropy, gradient })
    })
}
