//! The training losses, as functions of the Gram matrix, with their gradients in it.

use ndarray::{Array2, Axis, Zip};

use crate::engine::Precision;
use crate::gram::into_distances;
use crate::kernel::Kernel;
use crate::runtime::linear_algebra::shifted_inverse;
use crate::runtime::{Result, Settings, ensure, memory};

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

pub(crate) struct Evaluation {
    pub(crate) loss: f64,
    /// The Rényi-2 entropy of K/M.
    pub(crate) entropy: f64,
    /// Ḡ, the loss's gradient in G.
    pub(crate) upstream: Array2<f64>,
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

    pub(crate) fn evaluate(&self, gram: &Array2<f64>) -> Result<Evaluation> {
        memory::probe::<f64>(3 * gram.nrows(), gram.ncols(), "the loss")?;
        let bags = gram.nrows() as f64;
        let self_terms = gram.diag().to_vec();
        let distances = into_distances(gram.clone(), &self_terms, &self_terms, 0.0);
        let mut density = Zip::from(&distances)
            .and(gram)
            .map_collect(|&distance, &product| self.outer.between(distance, product));
        let trace = density.diag().sum();
        ensure!(
            trace > 0.0 && trace.is_finite(),
            Data,
            "the kernel {} is zero or not finite between these bags",
            self.outer
        );
        density /= trace;
        let purity = density.fold(0.0, |sum, value| sum + value * value);
        let entropy = -purity.ln();

        let Loss::Entropy { logdet } = self.loss else {
            let by_distance = Array2::from_elem(gram.dim(), -0.5 / (bags * bags));
            let loss = -0.5 * distances.sum() / (bags * bags);
            return Ok(Evaluation { loss, entropy, upstream: pull_back_distances(by_distance) });
        };
        let mut loss = -entropy;
        let mut by_density = &density * (2.0 / purity);
        let mut inverse = Array2::zeros(gram.dim());
        if logdet > 0.0 {
            let log_determinant;
            (inverse, log_determinant) = shifted_inverse(&density, DETERMINANT_SHIFT)?;
            loss -= logdet * log_determinant;
            inverse *= logdet;
        }
        let through_trace = Zip::from(&by_density)
            .and(&inverse)
            .and(&density)
            .fold(0.0, |sum, a, b, value| sum + (a - b) * value);
        let mut by_product = Array2::zeros(gram.dim());
        for (((i, j), slope), by_product) in by_density.indexed_iter_mut().zip(&mut by_product) {
            let [per_distance, per_product] = self.outer.slopes(distances[(i, j)], gram[(i, j)]);
            let by_kernel = (*slope - inverse[(i, j)] - if i == j { through_trace } else { 0.0 }) / trace;
            // The distance between duplicates is at its minimum, with no gradient. Their entries of the
            // inverse are near 1/δ, and would only magnify rounding.
            let resolved = distances[(i, j)] > self.resolution * (self_terms[i] + self_terms[j]);
            *slope = per_distance * if resolved { by_kernel } else { *slope / trace };
            *by_product = per_product * by_kernel;
        }
        Ok(Evaluation { loss, entropy, upstream: pull_back_distances(by_density) + by_product })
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
