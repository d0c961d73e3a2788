//! B, the Gram of bags against landmarks, from one slice of the bags at a time.

use std::sync::Arc;

use ndarray::{Array2, Axis, s};

use super::{BAGS_PER_SLICE, Landmarks, Prepare, points_per_slice, summing};
use crate::bags::{Bags, Transform};
use crate::engine::{Engine, Target};
use crate::gram::PairSums;
use crate::gram::routes::Group;
use crate::runtime::{Result, memory};

/// For each set of landmarks, B of the bags under its transform. `select` picks a slice's features first.
pub(super) fn all(
    engine: Engine,
    bags: &Bags,
    select: Prepare,
    sets: &[(&Landmarks, &Transform)],
) -> Result<Vec<Array2<f64>>> {
    let engine = summing(engine);
    if let Some(sums) = through_the_device(engine, bags, select, sets)? {
        return Ok(sums);
    }
    let one = |(index, &(landmarks, transform)): (usize, &(&Landmarks, &Transform))| {
        let prepare = |slice: &Bags| transform.apply(engine.job, &select(slice)?);
        engine.job.nth_part(index, sets.len(), || packed_on_the_host(engine, bags, &prepare, landmarks))
    };
    sets.iter().enumerate().map(one).collect()
}

/// A GPU transforms and packs the points itself, if each set's kernels take them as they then are, in one pass.
fn through_the_device(
    engine: Engine,
    bags: &Bags,
    select: Prepare,
    sets: &[(&Landmarks, &Transform)],
) -> Result<Option<Vec<Array2<f64>>>> {
    let Some(cuda) = engine.backend.cuda() else { return Ok(None) };
    let groups = sets.iter().map(|(landmarks, _)| Group::plain(&landmarks.kernels));
    let Some(groups) = groups.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
    let targets: Vec<Target> = (groups.iter().zip(sets))
        .map(|(Group { terms, owners, .. }, (landmarks, transform))| {
            let identity = Arc::downgrade(&landmarks.whitenings);
            Target { identity, points: &landmarks.points, terms, owners, transform }
        })
        .collect();
    cuda.sums_against(engine, bags, select, &targets).map(Some)
}

fn packed_on_the_host(
    engine: Engine,
    bags: &Bags,
    prepare: Prepare,
    landmarks: &Landmarks,
) -> Result<Array2<f64>> {
    let mut sums = memory::matrix::<f64>(bags.len(), landmarks.width(), "the embeddings")?;
    let fraction = |point: usize| point as f64 / bags.point_count() as f64;
    for slice in bags.slices(points_per_slice(bags), BAGS_PER_SLICE) {
        let slice = slice?;
        let parts = engine.job.part(fraction(slice.points.start), fraction(slice.points.end), || {
            PairSums::new(engine, &landmarks.kernels, &prepare(&slice.bags)?, Some(&landmarks.points))?
                .grams()
        })?;
        let mut rows = sums.slice_mut(s![slice.first_bag..slice.first_bag + slice.bags.len(), ..]);
        for (mut columns, part) in rows.axis_chunks_iter_mut(Axis(1), landmarks.count()).zip(&parts) {
            columns.scaled_add(slice.share, part);
        }
    }
    Ok(sums)
}
