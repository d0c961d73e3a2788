//! Naive f64 sums of differences.

use std::rc::Rc;

use distkern::ndarray::{Array2, ArrayView1, ArrayView2, aview1};

use crate::common::Cloud;

/// Each point's bag and normalised weight.
fn memberships(cloud: &Cloud) -> Vec<(usize, f64)> {
    let weight = |row: usize| cloud.weights.as_ref().map_or(1.0, |weights| weights[row]);
    let members = |bag| {
        let total: f64 = cloud.rows(bag).map(weight).sum();
        cloud.rows(bag).map(move |row| (bag, weight(row) / total))
    };
    (0..cloud.len()).flat_map(members).collect()
}

/// k(x, y) and its gradient in x.
type PairFunction = dyn Fn(ArrayView1<f64>, ArrayView1<f64>) -> (f64, Vec<f64>);

/// A kernel's notation, and its formula written out again.
#[derive(Clone)]
pub struct Naive {
    pub notation: String,
    pub at: Rc<PairFunction>,
}

impl Naive {
    /// From k and dk/dr at a distance r in bandwidths.
    pub fn radial(
        notation: String,
        bandwidths: &[f64],
        formula: impl Fn(f64) -> (f64, f64) + 'static,
    ) -> Self {
        let bandwidths = bandwidths.to_vec();
        let at = move |x: ArrayView1<f64>, y: ArrayView1<f64>| {
            let mut scaled: Vec<f64> =
                x.iter().zip(y).zip(bandwidths.iter().cycle()).map(|((x, y), unit)| (x - y) / unit).collect();
            let distance = scaled.iter().map(|part| part * part).sum::<f64>().sqrt().min(1e150);
            let (value, slope) = formula(distance);
            for (part, unit) in scaled.iter_mut().zip(bandwidths.iter().cycle()) {
                *part = if distance > 0.0 && slope != 0.0 { slope * (*part / distance) / unit } else { 0.0 };
            }
            (value, scaled)
        };
        Self { notation, at: Rc::new(at) }
    }
}

/// The Gaussian kernel of this bandwidth.
impl From<f64> for Naive {
    fn from(bandwidth: f64) -> Self {
        Self::radial(format!("gaussian({bandwidth:e})"), &[bandwidth], |r| {
            ((-0.5 * r * r).exp(), -r * (-0.5 * r * r).exp())
        })
    }
}

/// Calls `visit` with both bags, the row of `a`, w w k, and the gradient of that in the point of `a`.
fn for_pairs(
    kernel: &Naive,
    a: &Cloud,
    b: &Cloud,
    mut visit: impl FnMut((usize, usize), usize, f64, Vec<f64>),
) {
    let in_b = memberships(b);
    for (first, (i, weight_a)) in memberships(a).into_iter().enumerate() {
        for (second, &(j, weight_b)) in in_b.iter().enumerate() {
            let (value, mut gradient) = (kernel.at)(a.points.row(first), b.points.row(second));
            gradient.iter_mut().for_each(|part| *part *= weight_a * weight_b);
            visit((i, j), first, weight_a * weight_b * value, gradient);
        }
    }
}

pub fn gram(kernel: impl Into<Naive>, a: &Cloud, b: &Cloud) -> Array2<f64> {
    // Compensated, since a plain sum of a million terms is itself off by more than `double` may be.
    let (mut gram, mut lost) = (Array2::zeros((a.len(), b.len())), Array2::<f64>::zeros((a.len(), b.len())));
    for_pairs(&kernel.into(), a, b, |bags, _, term, _| {
        let (before, term) = (gram[bags], term + lost[bags]);
        gram[bags] = before + term;
        lost[bags] = term - (gram[bags] - before);
    });
    gram
}

/// The gradient of Σ upstream · G in the points of `a`, with those of `b` held still.
pub fn gradient(kernel: &Naive, a: &Cloud, b: &Cloud, upstream: ArrayView2<f64>) -> Array2<f64> {
    let mut total = Array2::zeros(a.points.dim());
    for_pairs(kernel, a, b, |bags, row, _, gradient| {
        total.row_mut(row).scaled_add(upstream[bags], &aview1(&gradient))
    });
    total
}
