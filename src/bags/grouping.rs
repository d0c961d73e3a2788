//! Which rows form which bag.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::RandomState;

use super::{Naming, mention};
use crate::runtime::{Job, Result, ensure, error, memory};

/// How the rows of a matrix divide into bags.
#[derive(Clone, Copy, Debug)]
pub enum Grouping<'a> {
    /// Bag `i` is the rows `offsets[i]..offsets[i + 1]`.
    Offsets(&'a [usize]),
    /// Each row's bag id. Bags are ordered by first appearance, and rows may be interleaved.
    TextIds(&'a [&'a str]),
    /// The same with numbers as ids.
    NumberIds(&'a [f64]),
}

/// From here on, neighbouring whole numbers share one f64, so distinct ids may already have merged.
const LARGEST_EXACT_ID: f64 = 9_007_199_254_740_991.0;

/// A number as an id or a class name: the shortest decimal that reads back the same, with no exponent.
pub(crate) fn number_text(number: f64) -> String {
    (number + 0.0).to_string()
}

impl Grouping<'_> {
    /// The offsets of the bags once their rows are adjacent, and their names.
    pub(super) fn resolve(
        self,
        job: &Job,
        rows: usize,
        names: Option<&[String]>,
    ) -> Result<(Vec<usize>, Naming)> {
        let Self::Offsets(offsets) = self else {
            return self.identify(job, "bag", rows, names)?.gathered();
        };
        check_offsets(job, offsets, rows, names)?;
        Ok((offsets.to_vec(), Naming { names: names.map(<[String]>::to_vec), ..Naming::default() }))
    }

    /// The groups that ids give. `what` is what they name.
    pub(super) fn identify(
        self,
        job: &Job,
        what: &str,
        rows: usize,
        names: Option<&[String]>,
    ) -> Result<Groups> {
        ensure!(
            names.is_none(),
            Option,
            "bags grouped by id are named by their ids; leave out \"bag_names\""
        );
        let check_count = |count: usize| {
            ensure!(count == rows, Argument, "there are {count} bag ids for {rows} rows");
            ensure!(rows > 0, Data, "there are no rows");
            Ok(())
        };
        let missing = |row| error!(Data, "the {what} id of row {} is missing", job.position(row));
        match self {
            Self::Offsets(_) => unreachable!("offsets have no ids"),
            Self::TextIds(ids) => {
                check_count(ids.len())?;
                // Interned ids, as R's are, need not be read to be found equal.
                let same = |first: &&str, second: &&str| std::ptr::eq(*first, *second) || first == second;
                group(job, ids.chunk_by(same).map(|run| (run[0], run.len())), rows, |id, row| {
                    if id.is_empty() { Err(missing(row)) } else { Ok(id.to_owned()) }
                })
            }
            Self::NumberIds(ids) => {
                check_count(ids.len())?;
                let runs = ids.chunk_by(|first, second| first == second);
                group(job, runs.map(|run| ((run[0] + 0.0).to_bits(), run.len())), rows, |bits, row| {
                    let id = f64::from_bits(bits);
                    ensure!(
                        id.is_nan() || id.abs() <= LARGEST_EXACT_ID,
                        Data,
                        "the {what} id {id} of row {} is too large for a number to hold exactly; give ids as text",
                        job.position(row)
                    );
                    if id.is_nan() { Err(missing(row)) } else { Ok(number_text(id)) }
                })
            }
        }
    }
}

pub(super) fn check_name_count(names: Option<&[String]>, bags: usize) -> Result<()> {
    let count = names.map_or(bags, <[String]>::len);
    ensure!(count == bags, Argument, "there are {count} bag names for {bags} bags");
    Ok(())
}

fn check_offsets(job: &Job, offsets: &[usize], rows: usize, names: Option<&[String]>) -> Result<()> {
    ensure!(offsets.len() > 1, Argument, "there are no bags");
    let bags = offsets.len() - 1;
    check_name_count(names, bags)?;
    ensure!(offsets[0] == 0, Argument, "offsets must start at 0, not {}", offsets[0]);
    for (bag, ends) in offsets.windows(2).enumerate() {
        let (start, end) = (ends[0], ends[1]);
        ensure!(
            start <= end,
            Argument,
            "offsets fall from {start} to {end} at bag {}",
            mention(job, names, bag)
        );
        ensure!(start < end, Data, "bag {} is empty", mention(job, names, bag));
    }
    ensure!(
        offsets[bags] == rows,
        Argument,
        "offsets end at {}, but the points have {rows} rows",
        offsets[bags]
    );
    Ok(())
}

/// The distinct ids of some rows, in order of first appearance.
pub(super) struct Groups {
    pub(super) names: Vec<String>,
    sizes: Vec<usize>,
    /// Each row's group, unless the rows of each are adjacent.
    interleaved: Option<Vec<usize>>,
}

/// `runs` are ids, each with the number of rows in turn that have it. `name` is given an id and its first row.
fn group<Id: Copy + Eq + Hash>(
    job: &Job,
    runs: impl Iterator<Item = (Id, usize)>,
    rows: usize,
    name: impl Fn(Id, usize) -> Result<String>,
) -> Result<Groups> {
    let mut groups = Groups { names: Vec::new(), sizes: Vec::new(), interleaved: None };
    let (mut known, mut row) = (HashMap::with_hasher(RandomState::default()), 0);
    for (index, (id, len)) in runs.enumerate() {
        if index % (1 << 14) == 0 {
            job.poll()?;
        }
        let group = *known.entry(id).or_insert(groups.names.len());
        if group == groups.names.len() {
            groups.names.push(name(id, row)?);
            groups.sizes.push(0);
        } else if groups.interleaved.is_none() {
            groups.interleaved = Some(groups.positions(rows)?);
        }
        if let Some(positions) = &mut groups.interleaved {
            (0..len).for_each(|_| positions.push(group));
        }
        groups.sizes[group] += len;
        row += len;
    }
    Ok(groups)
}

impl Groups {
    /// Takes each row's group, in a vector with room for `rows`.
    pub(super) fn positions(&mut self, rows: usize) -> Result<Vec<usize>> {
        if let Some(positions) = self.interleaved.take() {
            return Ok(positions);
        }
        let mut positions = memory::reserved(rows, "the ids")?;
        self.sizes
            .iter()
            .enumerate()
            .for_each(|(group, size)| positions.resize(positions.len() + size, group));
        Ok(positions)
    }

    /// The offsets of the groups once their rows are adjacent, and where those rows were.
    fn gathered(self) -> Result<(Vec<usize>, Naming)> {
        let mut offsets = vec![0];
        self.sizes.iter().for_each(|size| offsets.push(offsets[offsets.len() - 1] + size));
        let mut caller_rows = None;
        if let Some(positions) = self.interleaved {
            let rows = caller_rows.insert(memory::zeros(positions.len(), 1, "the order of the rows")?);
            let mut next = offsets.clone();
            for (row, group) in positions.into_iter().enumerate() {
                rows[next[group]] = row;
                next[group] += 1;
            }
        }
        Ok((offsets, Naming { names: Some(self.names), features: None, grouped_by_id: true, caller_rows }))
    }
}
