//! The training losses, as functions of the Gram matrix, with their gradients in that matrix.

use ndarray::Zip;

use crate::engine::{Losses, Precision, Slopes};
use crate::kernel::Kernel;
use crate::runtime::linear_algebra::{cancellably, shifted_inverse};
use crate::runtime::{Job, Result, Settings, ensure};

/// δ, added to the diagonal of K/M so that duplicate bags leave its determinant above zero.
const DETERMINANT_SHIFT: f64 = 1e-9;

#[derive(Clone)]
pub(crate) struct Objective {
    loss: Loss,
    outer: Kernel,
    /// Distances below this share of the self terms may be nothing but rounding.
    resolution: f64,
}

#[derive(Clone, Copy)]
enum Loss {
    /// log ‖K/M‖² − ε log det(K/M + δI).
    Entropy { logdet: f64 },
    /// mean(G) − mean(diag G).
    Variance,
}

pub(crate) struct Evaluation<W> {
    pub(crate) loss: f64,
    /// The Rényi-2 entropy of K/M.
    pub(crate) entropy: f64,
    /// Ḡ, the loss's gradient in G.
    pub(crate) upstream: W,
    /// The relative error in the log-determinant's gradient for each unit of error in K, and the mean of D.
    condition: f64,
    mean_distance: f64,
}

impl Objective {
    pub(crate) fn new(outer: Kernel, settings: Settings) -> Result<Self> {
        outer.check_fitted()?;
        outer.check_outer()?;
        let logdet = settings.numbers("logdet").map_or(0.0, |numbers| numbers[0]);
        let loss = if settings.choice("objective") == "variance" {
            ensure!(logdet == 0.0, Option, "the variance objective has no \"logdet\" term");
            Loss::Variance
        } else {
            Loss::Entropy { logdet }
        };
        let resolution = if Precision::from_settings(settings) == Precision::Double { 1e-14 } else { 1e-6 };
        Ok(Self { loss, outer, resolution })
    }

    /// Only the log-determinant brings a matrix to the host.
    pub(crate) fn evaluate<L: Losses>(
        &self,
        job: &Job,
        device: &L,
        gram: &L::Wide,
    ) -> Result<Evaluation<L::Wide>> {
        let for_host = matches!(self.loss, Loss::Entropy { logdet } if logdet > 0.0);
        let density = device.density(job, &self.outer, gram, for_host)?;
        ensure!(
            density.trace > 0.0 && density.trace.is_finite(),
            Data,
            "the kernel {} is zero or not finite between these bags",
            self.outer
        );
        let (entropy, mean_distance) =
            (-density.purity.ln(), density.distances / (density.bags as f64).powi(2));

        let Loss::Entropy { logdet } = self.loss else {
            let per_distance = -0.5 / (density.bags as f64).powi(2);
            let upstream = device.loss_gradient(job, &self.outer, gram, Slopes::Distances(per_distance))?;
            return Ok(Evaluation {
                loss: per_distance * density.distances,
                entropy,
                upstream,
                condition: 0.0,
                mean_distance,
            });
        };
        // The gradient of log ‖ρ‖² is 2ρ/‖ρ‖², whose inner product with ρ is 2.
        let (mut loss, mut through_trace, mut barrier, mut condition) = (-entropy, 2.0, None, 0.0);
        if logdet > 0.0 {
            let matrix = device.download_wide(&density.matrix)?;
            let (mut inverse, log_determinant) =
                cancellably(job, &matrix, |matrix| shifted_inverse(matrix, DETERMINANT_SHIFT))?;
            condition = inverse.diag().fold(0.0, |most: f64, &value| most.max(value)) / density.trace;
            inverse *= logdet;
            loss -= logdet * log_determinant;
            through_trace -= Zip::from(&inverse).and(&*matrix).fold(0.0, |sum, a, b| sum + a * b);
            barrier = Some(device.upload_wide(inverse)?);
        }
        let slopes = Slopes::Density {
            density: &density,
            per_density: 2.0 / density.purity,
            barrier: barrier.as_ref(),
            through_trace,
            resolution: self.resolution,
        };
        let upstream = device.loss_gradient(job, &self.outer, gram, slopes)?;
        Ok(Evaluation { loss, entropy, upstream, condition, mean_distance })
    }

    /// Whether rounding G, whose `largest` entry is given, to f32 leaves the gradient within the default contract.
    /// The inverse of a nearly singular K magnifies that rounding.
    pub(crate) fn resolves<W>(&self, evaluation: &Evaluation<W>, largest: f64) -> bool {
        const GRADIENT_TOLERANCE: f64 = 1e-4;
        let slope = |distance: f64| {
            let [by_distance, by_product] = self.outer.slopes(distance, largest);
            2.0 * by_distance.abs() + by_product.abs()
        };
        let rounding =
            0.5 * f64::from(f32::EPSILON) * largest * slope(0.0).max(slope(evaluation.mean_distance));
        evaluation.condition == 0.0 || rounding * evaluation.condition < GRADIENT_TOLERANCE
    }
}
