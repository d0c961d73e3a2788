//! The training losses, as functions of the Gram matrix, with their gradients in it.

use ndarray::{Array2, Axis, Zip};

use crate::engine::Precision;
use crate::gram::into_distances;
use crate::kernel::Kernel;
use crate::runtime::linear_algebra::shifted_inverse;
use crate::runtime::{Result, Settings, ensure, memory};

/// δ, added to the diagonal of K/M so that duplicate bags leave its determinant above zero.
const DETERMINANT_SHIFT: f64 = 1e-9;

#[derive(Clone, Copy)]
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

pub(crate) struct Evaluation {
    pub(crate) loss: f64,
    /// The Rényi-2 entropy of K/M.
    pub(crate) entropy: f64,
    /// Ḡ, the loss's gradient in G.
    pub(crate) upstream: Array2<f64>,
}

impl Objective {
    pub(crate) fn new(outer: Kernel, settings: Settings) -> Result<Self> {
        let logdet = settings.number("logdet");
        let loss = if settings.choice("objective") == "variance" {
            ensure!(
                !settings.is_set("logdet") || logdet == 0.0,
                Option,
                "the variance objective has no \"logdet\" term"
            );
            Loss::Variance
        } else {
            Loss::Entropy { logdet }
        };
        let resolution = if Precision::from_settings(settings) == Precision::Double { 1e-14 } else { 1e-6 };
        Ok(Self { loss, outer, resolution })
    }

    pub(crate) fn evaluate(&self, gram: &Array2<f64>) -> Result<Evaluation> {
        memory::probe::<f64>(3 * gram.nrows(), gram.ncols(), "the loss")?;
        let bags = gram.nrows() as f64;
        let self_terms = gram.diag().to_vec();
        let distances = into_distances(gram.clone(), &self_terms, &self_terms, 0.0);
        let trace = bags * self.outer.value(0.0);
        let density = distances.mapv(|distance| self.outer.value(distance) / trace);
        let purity = density.fold(0.0, |sum, value| sum + value * value);
        let entropy = -purity.ln();

        let Loss::Entropy { logdet } = self.loss else {
            let by_distance = Array2::from_elem(gram.dim(), -0.5 / (bags * bags));
            let loss = -0.5 * distances.sum() / (bags * bags);
            return Ok(Evaluation { loss, entropy, upstream: pull_back_distances(by_distance) });
        };
        let mut loss = -entropy;
        let mut by_density = &density * (2.0 / purity);
        if logdet > 0.0 {
            let (inverse, log_determinant) = shifted_inverse(&density, DETERMINANT_SHIFT)?;
            loss -= logdet * log_determinant;
            // The distance between duplicates is at its minimum, with no gradient. Their entries of the
            // inverse are near 1/δ, and would only magnify rounding.
            Zip::indexed(&mut by_density).and(&inverse).and(&distances).for_each(
                |(i, j), slope, inverse, &distance| {
                    if distance > self.resolution * (self_terms[i] + self_terms[j]) {
                        *slope -= logdet * inverse;
                    }
                },
            );
        }
        by_density.zip_mut_with(&distances, |slope, &distance| *slope *= self.outer.slope(distance) / trace);
        Ok(Evaluation { loss, entropy, upstream: pull_back_distances(by_density) })
    }
}

/// Turns a symmetric gradient in D into the gradient in G.
fn pull_back_distances(mut gradient: Array2<f64>) -> Array2<f64> {
    gradient.diag_mut().fill(0.0);
    let through_self_terms = gradient.sum_axis(Axis(1)) * 2.0;
    gradient *= -2.0;
    gradient.diag_mut().assign(&through_self_terms);
    gradient
}
