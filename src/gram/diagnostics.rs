//! How distinct a kernel makes the bags: the spectrum of K/tr K, its entropies, and variances in feature space.

use ndarray::{Array2, Zip};

use super::{into_distances, own_values};
use crate::bags::{Bags, median};
use crate::kernel::Kernel;
use crate::runtime::{Dimension, Job, Reduction, Report, Result, ensure, memory};

/// Eigenvalues of K/tr K below this are within the error of a Gram in double precision, and count as zero.
const LEAST_EIGENVALUE: f64 = 1e-12;

/// The eigenvalues of K/tr K, falling. They sum to 1.
#[derive(Clone, Debug)]
pub(crate) struct Spectrum(pub(crate) Vec<f64>);

impl Spectrum {
    /// For the kernel matrix that `outer` makes of `gram`, with plain distances.
    pub(crate) fn new(job: &Job, gram: &Array2<f64>, outer: &Kernel) -> Result<Self> {
        memory::probe::<f64>(gram.nrows(), gram.ncols(), "the spectrum")?;
        let self_terms = gram.diag().to_vec();
        let mut density = into_distances(gram.clone(), &self_terms, &self_terms, 0.0);
        for (values, products) in density.rows_mut().into_iter().zip(gram.rows()) {
            job.poll()?;
            Zip::from(values)
                .and(products)
                .for_each(|value, &product| *value = outer.between(*value, product));
        }
        let trace = density.diag().sum();
        ensure!(
            trace > 0.0 && density.iter().all(|value| value.is_finite()),
            Data,
            "the kernel {outer} is zero or not finite between these bags"
        );
        density /= trace;
        let mut values = Reduction::new(job, density)?.eigenvalues(job)?;
        values.reverse();
        values.iter_mut().filter(|value| **value < LEAST_EIGENVALUE).for_each(|value| *value = 0.0);
        let total: f64 = values.iter().sum();
        Ok(Self(values.into_iter().map(|value| value / total).collect()))
    }

    /// Rényi's entropy of an order from 0 to infinity, in natural units. Order 1 is von Neumann's.
    pub(crate) fn entropy(&self, order: f64) -> f64 {
        let positive = self.0.iter().filter(|&&value| value > 0.0);
        let largest = self.0[0];
        let excess = order - 1.0;
        let entropy = if excess == 0.0 {
            -positive.map(|value| value * value.ln()).sum::<f64>()
        } else if excess.abs() < 0.5 {
            // Σ λ^α − 1, without the cancellation near order 1.
            -positive.map(|value| value * (excess * value.ln()).exp_m1()).sum::<f64>().ln_1p() / excess
        } else {
            // Relative to the largest, so that high orders do not underflow.
            let relative: f64 = positive.map(|value| (value / largest).powf(order)).sum();
            -largest.ln() - (largest * relative).ln() / excess
        };
        entropy.max(0.0)
    }
}

/// The spread of the bags' mean embeddings μ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    /// The mean of |μ|²: mean(diag G).
    pub(crate) mean_squared_norm: f64,
    /// |mean of μ|², the embedding of all bags mixed: mean(G).
    pub(crate) mixture_squared_norm: f64,
}

impl Spread {
    pub(crate) fn new(gram: &Array2<f64>) -> Self {
        let bags = gram.nrows() as f64;
        Self { mean_squared_norm: gram.diag().sum() / bags, mixture_squared_norm: gram.sum() / (bags * bags) }
    }

    /// The distributional variance, which is half the mean of D.
    pub(crate) fn variance(self) -> f64 {
        (self.mean_squared_norm - self.mixture_squared_norm).max(0.0)
    }
}

/// Each bag's variance in feature space, Σ w k(x, x) − G_ii.
fn bag_variances(job: &Job, bags: &Bags, inner: &Kernel, gram: &Array2<f64>) -> Result<Vec<f64>> {
    let own_value = own_values(job, bags, inner)?;
    let own = |bag| {
        bags.rows_of(bag).filter(|row| row.weight > 0.0).map(|row| row.weight * own_value(row)).sum::<f64>()
    };
    Ok((0..bags.len()).map(|bag| (own(bag) - gram[(bag, bag)]).max(0.0)).collect())
}

/// `outer`, with any bandwidth that it lacks set to the median distance between bags that differ.
fn fitted_outer(outer: &Kernel, gram: &Array2<f64>) -> Result<Kernel> {
    if outer.is_fitted() {
        return Ok(outer.clone());
    }
    let mut squares = memory::reserved(gram.len() / 2, "the distances between bags")?;
    for ((row, column), product) in gram.indexed_iter().filter(|((row, column), _)| column < row) {
        let own = gram[(row, row)] + gram[(column, column)];
        squares.extend(Some(own - 2.0 * product).filter(|&square| square > LEAST_EIGENVALUE * own));
    }
    outer.fitted_with(if squares.is_empty() { 1.0 } else { median(&mut squares).sqrt() })
}

/// Adds every diagnostic of `bags`, whose Gram under `inner` is `gram`.
pub(crate) fn diagnose(
    job: &Job,
    bags: &Bags,
    gram: &Array2<f64>,
    [inner, outer]: [&Kernel; 2],
    orders: &[f64],
    report: &mut Report,
) -> Result<()> {
    let outer = fitted_outer(outer, gram)?;
    let spectrum = Spectrum::new(job, gram, &outer)?;
    let spread = Spread::new(gram);
    report.add_texts("outer", [outer]);
    report.add_numbers("orders", orders.iter().copied());
    report.add_numbers("entropy", orders.iter().map(|&order| spectrum.entropy(order)));
    report.add_numbers("von_neumann_entropy", [spectrum.entropy(1.0)]);
    report.add_numbers("spectrum", spectrum.0);
    report.add_numbers("variance", [spread.variance()]);
    report.add_numbers("mean_squared_norm", [spread.mean_squared_norm]);
    report.add_numbers("mixture_squared_norm", [spread.mixture_squared_norm]);
    report.add_array(
        "bag_variances",
        &[Dimension::new("bag", bags.len(), bags.names())],
        bag_variances(job, bags, inner, gram)?,
    );
    report.add_names("names", bags.names());
    Ok(())
}
