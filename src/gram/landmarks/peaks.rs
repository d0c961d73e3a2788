//! Finds small, tight populations that the landmarks so far have missed. In many dimensions such a population need
//! not lie in a sparse region, but its points are far closer to each other than to any landmark.

use ndarray::{Array2, ArrayView1, Axis};

use super::selection::{densities, nearest, squared_distances};
use crate::bags::{Bags, median};
use crate::engine::Engine;
use crate::kernel::Kernel;
use crate::runtime::Result;

/// The bandwidth that tells a tight population, as a share of the usual distance to the nearest landmark.
const TIGHTNESS: f64 = 0.25;
/// A point counts as uncovered once the kernel at its nearest landmark is below this.
const UNCOVERED: f64 = 0.01;
/// Peaks are sought among this many of the likeliest points for each.
const SHORTLIST_PER_PEAK: usize = 32;
/// Times that a peak moves to the mean of its neighbours.
const SHIFTS: usize = 2;

/// The centres of the `count` densest places in `pool` that `landmarks` do not cover. Both are bags of one point.
pub(super) fn peaks(engine: Engine, pool: &Bags, landmarks: &Bags, count: usize) -> Result<Bags> {
    let reach = pool.usual_distance().unwrap_or(0.0).clamp(1e-90, 1e100);
    let gaps = nearest(engine, &Kernel::gaussian(reach)?, pool, landmarks)?;
    let gaps: Vec<f64> = gaps.iter().map(|(_, value)| reach * (-2.0 * value.min(1.0).ln()).sqrt()).collect();
    let bandwidth = (TIGHTNESS * median(&mut gaps.clone())).clamp(1e-3 * reach, reach);
    let affinity = |squared_distance: f64| (-0.5 * squared_distance / bandwidth / bandwidth).exp();

    let neighbours =
        densities(engine, pool, pool.len(), bandwidth)?.mapv(|mean| mean * pool.len() as f64 - 1.0);
    let mut cover: Vec<f64> = gaps.iter().map(|gap| affinity(gap * gap)).collect();
    let by_promise = |cover: &[f64], first: usize, second: usize| {
        let promise = |point: usize| neighbours[point] / (cover[point] + UNCOVERED);
        promise(second).total_cmp(&promise(first))
    };
    let mut shortlist: Vec<usize> = (0..pool.len()).collect();
    shortlist.sort_by(|&first, &second| by_promise(&cover, first, second));
    shortlist.truncate(SHORTLIST_PER_PEAK * count);

    let points = pool.subset(engine.job, &shortlist)?.to_points()?;
    let affinities = |centre: ArrayView1<f64>| squared_distances(&points, centre).mapv_into(affinity);
    let mut centres = Array2::zeros((count, pool.dim()));
    for mut centre in centres.axis_iter_mut(Axis(0)) {
        engine.job.poll()?;
        let rows = 0..shortlist.len();
        let best = rows.min_by(|&first, &second| by_promise(&cover, shortlist[first], shortlist[second]));
        centre.assign(&points.row(best.unwrap_or(0)));
        for _ in 0..SHIFTS {
            let pulls = affinities(centre.view());
            // Rounding can leave a centre of huge coordinates out of reach even of its own point.
            if pulls.sum() > 0.0 {
                centre.fill(0.0);
                for (point, share) in points.rows().into_iter().zip(&pulls / pulls.sum()) {
                    centre.scaled_add(share, &point);
                }
            }
        }
        for (&point, reached) in shortlist.iter().zip(affinities(centre.view())) {
            // What one peak has reached at all must not be taken again.
            cover[point] = if reached > UNCOVERED { f64::INFINITY } else { cover[point] };
        }
    }
    Ok(Bags::of_single_points(centres, pool.feature_names().map(<[String]>::to_vec)))
}
