//! How to divide a Gram or an embedding among other processes.

use crate::bags::Bags;
use crate::runtime::{Dimension, Report, Result, ensure, memory};

/// Enough that no worker waits long for the last block, and few enough that little is sent twice.
const BLOCKS_PER_WORKER: usize = 2;

/// The start and the end of consecutive bags.
type Run = [usize; 2];

/// At most `count` runs with about as many points in each. A bag goes to the share that holds its middle.
fn even_runs(bags: &Bags, count: usize) -> Vec<Run> {
    let offsets = bags.offsets();
    let share = |bag: usize| {
        ((offsets[bag] + offsets[bag + 1]) as f64 / 2.0 * count as f64 / bags.point_count() as f64).floor()
    };
    let mut runs: Vec<Run> = Vec::new();
    for bag in 0..bags.len() {
        match runs.last_mut() {
            Some([start, end]) if share(*start) == share(bag) => *end += 1,
            _ => runs.push([bag, bag + 1]),
        }
    }
    runs
}

fn root_up(count: usize) -> usize {
    (count as f64).sqrt().ceil() as usize
}

fn table<const N: usize>(
    name: &'static str,
    row: &'static str,
    columns: [&str; N],
    rows: &[[usize; N]],
) -> Report {
    let mut report = Report::default();
    let shape = [Dimension::new(row, rows.len(), None), Dimension::labelled("bound", columns)];
    report.add_array(name, &shape, rows.as_flattened().iter().map(|&bound| bound as f64));
    report
}

impl Bags {
    /// At most one of the `runs` of consecutive bags for each worker, with about as many points in each.
    pub fn plan_runs(&self, workers: usize) -> Result<Report> {
        ensure!(workers > 0, Argument, "a plan needs at least one worker");
        Ok(table("runs", "run", ["start", "end"], &even_runs(self, workers)))
    }

    /// The `blocks` of a Gram against `other`, a few for each worker, in the order to hand them out.
    /// Without `other` they cover the upper triangle.
    pub fn plan_blocks(&self, other: Option<&Self>, workers: usize) -> Result<Report> {
        ensure!(workers > 0, Argument, "a plan needs at least one worker");
        let wanted = workers.saturating_mul(BLOCKS_PER_WORKER);
        let (rows, columns) = match other {
            // A side with few bags leaves more of the cuts to the other.
            Some(other) => {
                let rows = even_runs(self, root_up(wanted).max(wanted.div_ceil(other.len())));
                let columns = even_runs(other, wanted.div_ceil(rows.len()));
                (rows, columns)
            }
            None => {
                let sides = even_runs(self, root_up(wanted.saturating_mul(2)));
                (sides.clone(), sides)
            }
        };
        let mut blocks = memory::reserved(rows.len().saturating_mul(columns.len()), "the blocks")?;
        for down in &rows {
            let off_diagonal = columns.iter().filter(|&across| other.is_some() || down < across);
            blocks.extend(off_diagonal.map(|across| [down[0], down[1], across[0], across[1]]));
        }
        if other.is_none() {
            // The blocks on the diagonal cost half as much, so they go last.
            blocks.extend(rows.iter().map(|&[start, end]| [start, end, start, end]));
        }
        Ok(table("blocks", "block", ["row_start", "row_end", "column_start", "column_end"], &blocks))
    }
}
