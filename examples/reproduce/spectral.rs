//! Spectral clustering after Ng, Jordan and Weiss.

use distkern::ndarray::{Array2, Axis};
use faer::{Mat, Side};

use crate::Result;
use crate::common::Random;

const STARTS: u64 = 20;
const ROUNDS: usize = 50;

/// A cluster below `count` for each row of a kernel matrix whose entries are positive.
pub fn clusters(kernel: &Array2<f64>, count: usize) -> Result<Vec<usize>> {
    let (size, degrees) = (kernel.nrows(), kernel.sum_axis(Axis(1)));
    let first = size.checked_sub(count).ok_or("there are fewer items than clusters")?;
    let normalised = Mat::from_fn(size, size, |i, j| kernel[(i, j)] / (degrees[i] * degrees[j]).sqrt());
    let eigen =
        normalised.self_adjoint_eigen(Side::Lower).map_err(|_| "the eigenvectors did not converge")?;
    let mut points = Array2::from_shape_fn((size, count), |(row, column)| eigen.U()[(row, first + column)]);
    for mut point in points.rows_mut() {
        point /= point.dot(&point).sqrt();
    }
    let tries = (0..STARTS).map(|seed| k_means(&points, count, &mut Random::new(seed)));
    Ok(tries.min_by(|first, second| first.0.total_cmp(&second.0)).unwrap_or_default().1)
}

/// The sum of squares within the clusters, and each point's cluster.
fn k_means(points: &Array2<f64>, count: usize, random: &mut Random) -> (f64, Vec<usize>) {
    let starts: Vec<usize> = (0..count).map(|_| random.whole(0..points.nrows())).collect();
    let (mut centres, mut nearest) = (points.select(Axis(0), &starts), Vec::new());
    for _ in 0..ROUNDS {
        nearest = (points.rows().into_iter())
            .filter_map(|point| {
                let squares = (&centres - &point).pow2().sum_axis(Axis(1));
                squares.into_iter().zip(0..).min_by(|first, second| first.0.total_cmp(&second.0))
            })
            .collect();
        for (cluster, mut centre) in centres.rows_mut().into_iter().enumerate() {
            let members: Vec<usize> =
                (0..nearest.len()).filter(|&point| nearest[point].1 == cluster).collect();
            if let Some(mean) = points.select(Axis(0), &members).mean_axis(Axis(0)) {
                centre.assign(&mean);
            }
        }
    }
    (nearest.iter().map(|(square, _)| square).sum(), nearest.iter().map(|&(_, cluster)| cluster).collect())
}
