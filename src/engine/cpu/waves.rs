//! Tasks run in waves. Each writes its own result, and the results of a wave are then added in task order,
//! so no sum depends on which thread ran what.

use crate::engine::Pairs;
use crate::engine::tiling::{BlockSize, Shape, Task, Tiling};
use crate::runtime::{Job, Result};

/// A wave ends when each thread's results take about this much, so that they stay in cache.
const BYTES_PER_THREAD: usize = 1 << 19;
/// A wave also ends, to report progress, after about this many tiles for each thread.
const TILES_PER_THREAD: usize = 1 << 14;
/// Fewer tasks for each thread would leave threads idle at the end of each wave.
const FEWEST_TASKS_PER_THREAD: usize = 8;

/// Enough tasks to keep many threads busy on a small input, and fewer where each has a large result.
pub(super) const MANY_TASKS: usize = 256;
pub(super) const FEW_TASKS: usize = 80;

fn block_size(pairs: Pairs, tasks: usize) -> BlockSize {
    /// A block of this many lines stays in the L2 cache.
    const LINES_IN_CACHE: usize = 1024;
    let side = |tasks: usize| (pairs.rows.layout.len() * pairs.columns.layout.len() / tasks).isqrt();
    // Below four panels, passing results between cores costs so much that a small input makes do with 16 tasks.
    let balanced = side(tasks).max(side(16).min(4));
    BlockSize { panels: balanced.min(LINES_IN_CACHE / pairs.rows.frame.dim()).clamp(2, 16), segments: 128 }
}

/// Calls `run` on each wave of tasks, of which a large rectangle has at least about `tasks`. `result_bytes` is the size of a task's result.
pub(super) fn for_each_wave(
    job: &Job,
    pairs: Pairs,
    tasks: usize,
    result_bytes: impl Fn(&Task) -> usize,
    mut run: impl FnMut(&[Task]) -> Result<()>,
) -> Result<()> {
    let tiling = Tiling::new(pairs, block_size(pairs, tasks));
    let total = match pairs.shape {
        Shape::Rectangle => pairs.rows.layout.len() * pairs.columns.layout.len(),
        Shape::Triangle | Shape::Diagonal => tiling.tasks().map(|task| task.tile_count()).sum(),
    };
    let (mut tasks, mut wave, mut done) = (tiling.tasks(), Vec::new(), 0);
    let threads = job.threads();
    loop {
        let (mut bytes, mut tiles) = (0, 0);
        wave.clear();
        while wave.len() < threads * FEWEST_TASKS_PER_THREAD
            || (bytes < threads * BYTES_PER_THREAD && tiles < threads * TILES_PER_THREAD)
        {
            let Some(task) = tasks.next() else { break };
            bytes += result_bytes(&task);
            tiles += task.tile_count();
            wave.push(task);
        }
        if wave.is_empty() {
            return Ok(());
        }
        run(&wave)?;
        done += tiles;
        job.advance(done as f64 / total as f64)?;
    }
}

/// Cuts `storage` into consecutive pieces of these lengths, first growing it if need be.
pub(super) fn split_into_pieces<'a, T: bytemuck::Zeroable + Send>(
    job: &Job,
    storage: &'a mut Vec<T>,
    lengths: impl Iterator<Item = usize> + Clone,
) -> Result<Vec<&'a mut [T]>> {
    let total: usize = lengths.clone().sum();
    if storage.len() < total {
        *storage = job.zeros((total + total / 8, 1), (1 << 17) / size_of::<T>(), "partial sums")?;
    }
    let mut rest = &mut storage[..];
    Ok(lengths.filter_map(|length| rest.split_off_mut(..length)).collect())
}
