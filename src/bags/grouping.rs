//! Which rows form which bag.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Naming, mention};
use crate::runtime::{Job, Result, ensure, memory};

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
    /// The offsets of the bags once their rows are adjacent, and their names. `what` is what the ids name.
    pub(super) fn resolve(
        self,
        job: &Job,
        what: &str,
        rows: usize,
        names: Option<&[String]>,
    ) -> Result<(Vec<usize>, Naming)> {
        let check_ids = |count: usize| {
            ensure!(
                names.is_none(),
                Option,
                "bags grouped by id are named by their ids; leave out \"bag_names\""
            );
            ensure!(count == rows, Argument, "there are {count} bag ids for {rows} rows");
            Ok(())
        };
        match self {
            Self::Offsets(offsets) => {
                check_offsets(job, offsets, rows, names)?;
                Ok((offsets.to_vec(), Naming { names: names.map(<[String]>::to_vec), ..Naming::default() }))
            }
            Self::TextIds(ids) => {
                check_ids(ids.len())?;
                if let Some(row) = ids.iter().position(|id| id.is_empty()) {
                    ensure!(false, Data, "the {what} id of row {} is missing", job.position(row));
                }
                group(job, ids.iter().copied(), str::to_owned)
            }
            Self::NumberIds(ids) => {
                check_ids(ids.len())?;
                for (row, id) in ids.iter().enumerate() {
                    ensure!(!id.is_nan(), Data, "the {what} id of row {} is missing", job.position(row));
                    ensure!(
                        id.abs() <= LARGEST_EXACT_ID,
                        Data,
                        "the {what} id {id} of row {} is too large for a number to hold exactly; give ids as text",
                        job.position(row)
                    );
                }
                group(job, ids.iter().map(|id| (id + 0.0).to_bits()), |bits| {
                    number_text(f64::from_bits(bits))
                })
            }
        }
    }
}

fn check_offsets(job: &Job, offsets: &[usize], rows: usize, names: Option<&[String]>) -> Result<()> {
    ensure!(offsets.len() > 1, Argument, "there are no bags");
    let bags = offsets.len() - 1;
    if let Some(names) = names {
        ensure!(names.len() == bags, Argument, "there are {} bag names for {bags} bags", names.len());
    }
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

fn group<Id: Copy + Eq + Hash>(
    job: &Job,
    ids: impl ExactSizeIterator<Item = Id>,
    name: impl Fn(Id) -> String,
) -> Result<(Vec<usize>, Naming)> {
    ensure!(ids.len() > 0, Data, "there are no rows");
    let mut bag_of_row: Vec<usize> = memory::reserved(ids.len(), "the bag ids")?;
    let (mut bag_of_id, mut names, mut offsets) = (HashMap::new(), Vec::new(), vec![0]);
    let mut previous = None;
    for (row, id) in ids.enumerate() {
        if row % (1 << 16) == 0 {
            job.poll()?;
        }
        let bag = match previous {
            Some((same, bag)) if same == id => bag,
            _ => *bag_of_id.entry(id).or_insert_with(|| {
                names.push(name(id));
                offsets.push(0);
                names.len() - 1
            }),
        };
        previous = Some((id, bag));
        offsets[bag + 1] += 1;
        bag_of_row.push(bag);
    }
    for bag in 0..names.len() {
        offsets[bag + 1] += offsets[bag];
    }
    let mut caller_rows = None;
    if !bag_of_row.is_sorted() {
        let rows = caller_rows.insert(memory::zeros(bag_of_row.len(), 1, "the order of the rows")?);
        let mut next = offsets.clone();
        for (row, &bag) in bag_of_row.iter().enumerate() {
            rows[next[bag]] = row;
            next[bag] += 1;
        }
    }
    Ok((offsets, Naming { names: Some(names), features: None, grouped_by_id: true, caller_rows }))
}
