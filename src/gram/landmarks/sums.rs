//! B, the Gram of bags against landmarks, from one slice of the bags at a time.

use std::sync::Arc;

use ndarray::{Array2, Axis, s};

use super::{Landmarks, Prepare, points_per_slice, summing};
use crate::bags::{Bags, Slice, Transform};
use crate::engine::{Engine, Target};
use crate::gram::PairSums;
use crate::gram::routes::Group;
use crate::runtime::{Job, Result, memory};

/// On the CPU one thread takes a slice through every step, so it has few enough values to stay in that thread's cache.
const VALUES_PER_TASK: usize = 1 << 16;
const POINTS_PER_TASK: std::ops::Range<usize> = 256..2048;
const BAGS_PER_TASK: usize = 64;
/// The results of this many tasks for each thread are held at once.
const TASKS_PER_THREAD: usize = 32;
const BAGS_PER_SLICE: usize = 1024;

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
        let mut sums = memory::matrix::<f64>(bags.len(), landmarks.width(), "the embeddings")?;
        let add = |slice: &Slice, parts: Vec<Array2<f64>>| {
            let mut rows = sums.slice_mut(s![slice.first_bag..slice.first_bag + slice.bags.len(), ..]);
            for (mut columns, part) in rows.axis_chunks_iter_mut(Axis(1), landmarks.count()).zip(&parts) {
                columns.scaled_add(slice.share, part);
            }
        };
        engine.job.nth_part(index, sets.len(), || {
            by_slices(engine, bags, (select, transform), landmarks, Ok, add)
        })?;
        Ok(sums)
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

/// Gives `take` each slice of the bags in turn, with what `reduce` makes of its part of B for each kernel.
pub(super) fn by_slices<T: Send>(
    engine: Engine,
    bags: &Bags,
    (select, transform): (Prepare, &Transform),
    Landmarks { points, kernels, .. }: &Landmarks,
    reduce: impl Fn(Vec<Array2<f64>>) -> Result<T> + Sync,
    mut take: impl FnMut(&Slice, T),
) -> Result<()> {
    let Engine { job, backend, precision } = engine;
    let group = Group::plain(kernels)?.filter(|group| group.terms.len() == kernels.len());
    let packed = group
        .map(|Group { terms, .. }| engine.pack_columns(&terms, points).map(|own| (own, terms)))
        .transpose()?;
    let grams = |job: &Job, slice: &Bags| {
        let engine = Engine { job, backend, precision };
        let Some((columns, terms)) = &packed else {
            return PairSums::new(engine, kernels, &transform.apply(job, slice)?, Some(points))?.grams();
        };
        let grams = engine.grams_against(slice, transform, columns)?.into_iter().zip(terms);
        Ok(grams.map(|(gram, term)| if term.weight == 1.0 { gram } else { gram * term.weight }).collect())
    };
    // Other kernels pack the landmarks again for each slice, and a GPU needs long passes.
    let (most_points, most_bags, at_once) = if packed.is_some() && backend.cpu().is_some() {
        let most_points = (VALUES_PER_TASK / bags.dim()).clamp(POINTS_PER_TASK.start, POINTS_PER_TASK.end);
        (most_points, BAGS_PER_TASK, TASKS_PER_THREAD * job.threads())
    } else {
        (points_per_slice(bags), BAGS_PER_SLICE, 1)
    };
    let mut slices = bags.slices(most_points, most_bags);
    loop {
        let some: Vec<Slice> = slices.by_ref().take(at_once).collect::<Result<_>>()?;
        let Some((first, last)) = some.first().zip(some.last()) else { return Ok(()) };
        let [from, to] =
            [first.points.start, last.points.end].map(|point| point as f64 / bags.point_count() as f64);
        let selected: Vec<Bags> = some.iter().map(|slice| select(&slice.bags)).collect::<Result<_>>()?;
        let results = job.part(from, to, || {
            job.map_jobs(some.len(), |job, index| reduce(grams(job, &selected[index])?))
        })?;
        some.iter().zip(results).for_each(|(slice, result)| take(slice, result));
    }
}
