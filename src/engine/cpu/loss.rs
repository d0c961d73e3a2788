//! The outer kernel and the loss's gradient on the CPU.

use std::borrow::Cow;

use ndarray::Array2;

use super::Cpu;
use crate::engine::{Density, Losses, Slopes};
use crate::kernel::{Family, Kernel};
use crate::runtime::linear_algebra::{product, transposed_product};
use crate::runtime::memory::{self, flat, flat_mut};
use crate::runtime::{Job, Result};

type Wide = Array2<f64>;

fn distance(self_terms: f64, product: f64) -> f64 {
    (self_terms - 2.0 * product).max(0.0)
}

/// The gradient in G. From a pair's flat index, whether i = j, G_ij and G_ii + G_jj, `slopes` gives
/// the symmetric gradient in its distance and in its inner product.
fn pull_back(job: &Job, gram: &Wide, slopes: impl Fn(usize, bool, f64, f64) -> [f64; 2]) -> Result<Wide> {
    let (size, own, products) = (gram.nrows(), gram.diag().to_vec(), flat(gram));
    let mut upstream = memory::matrix(size, size, "the loss")?;
    for (i, row) in flat_mut(&mut upstream).chunks_mut(size).enumerate() {
        job.poll()?;
        let mut through_self_term = 0.0;
        for (j, out) in row.iter_mut().enumerate() {
            let index = i * size + j;
            let [by_distance, by_product] = slopes(index, i == j, products[index], own[i] + own[j]);
            let by_distance = if i == j { 0.0 } else { by_distance };
            through_self_term += by_distance;
            *out = by_product - 2.0 * by_distance;
        }
        row[i] += 2.0 * through_self_term;
    }
    Ok(upstream)
}

impl Losses for Cpu {
    type Wide = Wide;

    fn upload_wide(&self, values: Wide) -> Result<Wide> {
        Ok(values)
    }

    fn download_wide<'a>(&self, matrix: &'a Wide) -> Result<Cow<'a, Wide>> {
        Ok(Cow::Borrowed(matrix))
    }

    fn density(&self, job: &Job, outer: &Kernel, gram: &Wide, _: bool) -> Result<Density<Wide>> {
        let (size, own, mut distances) = (gram.nrows(), gram.diag().to_vec(), 0.0);
        let mut matrix = memory::matrix(size, size, "the loss")?;
        let rows = flat_mut(&mut matrix).chunks_mut(size).zip(flat(gram).chunks(size));
        let mut row = vec![0.0; size];
        for ((values, products), row_term) in rows.zip(&own) {
            job.poll()?;
            for ((out, &product), column_term) in row.iter_mut().zip(products).zip(&own) {
                *out = distance(row_term + column_term, product);
            }
            outer.add_between(&row, products, values);
            distances += row.iter().sum::<f64>();
        }
        let trace = matrix.diag().sum();
        matrix /= trace;
        let purity = matrix.fold(0.0, |sum, value| sum + value * value);
        Ok(Density { matrix, bags: size, trace, purity, distances })
    }

    fn loss_gradient(&self, job: &Job, outer: &Kernel, gram: &Wide, slopes: Slopes<Wide>) -> Result<Wide> {
        match slopes {
            Slopes::Distances(slope) => pull_back(job, gram, |_, _, _, _| [slope, 0.0]),
            Slopes::Density { density, per_density, barrier, through_trace, resolution } => {
                let (values, barrier) = (flat(&density.matrix), barrier.map(flat));
                // A Gaussian's slope is a multiple of its value, which is known.
                let per_value = outer
                    .terms()
                    .map(|term| term.family)
                    .eq([Family::Gaussian])
                    .then(|| density.trace * outer.slopes(0.0, 0.0)[0] / outer.between(0.0, 0.0));
                pull_back(job, gram, |index, diagonal, product, self_terms| {
                    let distance = distance(self_terms, product);
                    let plain = per_density * values[index];
                    let whole = plain - barrier.map_or(0.0, |barrier| barrier[index]);
                    let by_kernel = (whole - if diagonal { through_trace } else { 0.0 }) / density.trace;
                    let [per_distance, per_product] = per_value.map_or_else(
                        || outer.slopes(distance, product),
                        |per_value| [per_value * values[index], 0.0],
                    );
                    let resolved = distance > resolution * self_terms;
                    [
                        per_distance * if resolved { by_kernel } else { plain / density.trace },
                        per_product * by_kernel,
                    ]
                })
            }
        }
    }

    fn mix(&self, weights: &Wide, kernel: &Wide) -> Result<Wide> {
        let gram = product(&product(weights, kernel)?, &weights.t().as_standard_layout().into_owned())?;
        Ok(Array2::from_shape_fn(gram.dim(), |(i, j)| 0.5 * (gram[(i, j)] + gram[(j, i)])))
    }

    fn mix_backward(&self, weights: &Wide, upstream: &Wide) -> Result<Wide> {
        transposed_product(weights, &product(upstream, weights)?)
    }
}
