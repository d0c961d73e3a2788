//! How some bags relate to reference bags under one view: all that a kernel between bags is a function of.

use ndarray::{Array1, Array2};

use crate::bags::median;
use crate::runtime::{Result, memory};

/// A typical D counts as at least this share of the self terms, so that rounding is never blown up.
const LEAST_TYPICAL_DISTANCE: f64 = 1e-5;

pub(crate) struct Geometry {
    /// G, the inner products of the bags with the reference bags.
    pub(crate) products: Array2<f64>,
    pub(crate) rows: SelfTerms,
    pub(crate) columns: SelfTerms,
}

pub(crate) struct SelfTerms {
    /// Each bag's inner product with itself.
    pub(crate) squares: Array1<f64>,
    /// How much of that comes from the bag's size.
    pub(crate) biases: Array1<f64>,
}

impl SelfTerms {
    pub(crate) fn zeros(count: usize) -> Self {
        Self { squares: Array1::zeros(count), biases: Array1::zeros(count) }
    }

    pub(crate) fn debiased(&self) -> Array1<f64> {
        &self.squares - &self.biases
    }
}

impl Geometry {
    /// For a view that gives D, the squared distances. With self terms of zero, products of −D/2 have those
    /// distances, and to a learner with an intercept they are as good as the inner products that D comes from.
    pub(crate) fn of_distances(distances: Array2<f64>) -> Self {
        Self::of_products(distances * -0.5)
    }

    /// With self terms of zero.
    pub(super) fn of_products(products: Array2<f64>) -> Self {
        Self {
            rows: SelfTerms::zeros(products.nrows()),
            columns: SelfTerms::zeros(products.ncols()),
            products,
        }
    }

    /// Adds `weight` times the products of the same bags under another view.
    pub(crate) fn add(&mut self, weight: f64, other: &Self) {
        self.products.scaled_add(weight, &other.products);
        for (own, other) in [(&mut self.rows, &other.rows), (&mut self.columns, &other.columns)] {
            own.squares.scaled_add(weight, &other.squares);
            own.biases.scaled_add(weight, &other.biases);
        }
    }

    /// D without the part that comes from bag size. It can be negative.
    pub(crate) fn into_debiased_distances(self) -> Array2<f64> {
        let [rows, columns] = [&self.rows, &self.columns].map(|terms| terms.debiased().to_vec());
        crate::gram::into_distances(self.products, &rows, &columns, f64::NEG_INFINITY)
    }
}

/// The median D between distinct bags, from their products with each other.
pub(crate) fn typical_distance(products: &Array2<f64>) -> Result<f64> {
    let (count, terms) = (products.nrows(), products.diag().to_vec());
    let resolution = (LEAST_TYPICAL_DISTANCE * terms.iter().sum::<f64>() / count as f64).max(1e-80);
    let mut distances = memory::reserved(count * count / 2, "the distances between bags")?;
    for (i, row) in products.rows().into_iter().enumerate() {
        distances.extend(
            (0..i).map(|j| terms[i] + terms[j] - 2.0 * row[j]).filter(|&distance| distance > resolution),
        );
    }
    Ok(if distances.is_empty() { resolution } else { median(&mut distances) })
}
