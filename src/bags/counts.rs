//! Count bags from counts as callers hold them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::entries::{Entries, Entry, Fault, Marks, Purpose, lines_of, zipped};
use super::{
    Bags, Grouping, Items, Naming, Points, Tally, Values, features, for_points, item_space, mention,
};
use crate::runtime::{Error, Job, Result, Settings, ensure, error, listing};

/// A bags × items matrix of counts, or of any weights that are not negative. Positions count from 0.
/// Entries may come in any order, and repeated ones add. Where `counts` is `None`, each entry counts 1.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Counts<'a> {
    /// A row for each bag and a column for each item.
    Dense(Points<'a>),
    /// Compressed rows: bag `i` has the entries `offsets[i]..offsets[i + 1]` of `items` and `counts`.
    ByBag { item_count: usize, offsets: &'a [usize], items: &'a [usize], counts: Option<&'a [f64]> },
    /// Compressed columns: item `j` has the entries `offsets[j]..offsets[j + 1]` of `bags` and `counts`.
    ByItem { bag_count: usize, offsets: &'a [usize], bags: &'a [usize], counts: Option<&'a [f64]> },
    /// The bag and the item of each entry, in a matrix of this `shape`.
    Triplets { shape: (usize, usize), bags: &'a [usize], items: &'a [usize], counts: Option<&'a [f64]> },
    /// A long table. Bags are ordered by first appearance. Items are ordered as in the option `item_names`,
    /// or else by their ids: texts first, then whole numbers by value.
    Ids { bags: Ids<'a>, items: Ids<'a>, counts: Option<&'a [f64]> },
}

/// A column of ids.
#[derive(Clone, Copy, Debug)]
pub enum Ids<'a> {
    /// Empty text is a missing id.
    Texts(&'a [&'a str]),
    /// They are named by their decimal form.
    Numbers(&'a [f64]),
}

/// What makes two items alike.
#[derive(Clone, Copy, Debug)]
pub enum ItemSpace<'a> {
    /// Nothing: the kernel between items is the identity.
    Identity,
    /// A row for each item, to which any kernel between points applies.
    Coordinates(Points<'a>),
    /// The items × items kernel matrix.
    Kernel(Points<'a>),
}

const MOST_ITEMS: usize = u32::MAX as usize;

/// The shape and names of the counts.
struct Table<'a> {
    job: &'a Job<'a>,
    shape: (usize, usize),
    naming: Naming,
    item_names: Option<Vec<String>>,
}

pub(crate) fn build_counts(job: &Job, counts: Counts, space: ItemSpace, settings: Settings) -> Result<Bags> {
    let mut table = Table {
        job,
        shape: (0, 0),
        naming: Naming { names: settings.texts("bag_names").map(<[String]>::to_vec), ..Naming::default() },
        item_names: settings.texts("item_names").map(<[String]>::to_vec),
    };
    ensure!(
        !matches!(counts, Counts::Ids { .. })
            || matches!(space, ItemSpace::Identity)
            || table.item_names.is_some(),
        Option,
        "items that are given by id need \"item_names\", to say which row of the coordinates or kernel is which"
    );
    let mut entries = table.read(counts)?;
    let draws = table.draws(&mut entries)?;
    let Entries { offsets, items: entries, counts: weights } = entries;

    let Table { shape: (_, count), mut naming, item_names: names, .. } = table;
    let (mut values, mut dim, mut kernel) = (Values::F64(Vec::new()), 0, None);
    match space {
        ItemSpace::Identity => {}
        ItemSpace::Coordinates(points) => {
            (values, dim) =
                (item_space::coordinates(job, points, count, names.as_deref())?, points.shape().1);
        }
        ItemSpace::Kernel(matrix) => kernel = Some(item_space::kernel(job, matrix, count, names.as_deref())?),
    }
    naming.features =
        settings.texts("feature_names").map(|names| features::check_names(names, dim)).transpose()?;
    let tally = Tally::new(Arc::new(Items { count, names, kernel }), entries, draws);
    Ok(Bags::assemble(values, dim, &offsets, Some(weights), naming).with_tally(tally))
}

impl Table<'_> {
    fn read(&mut self, counts: Counts) -> Result<Entries> {
        fn part<'a>(counts: Option<&'a [f64]>, range: &Range<usize>) -> Option<&'a [f64]> {
            counts.map(|all| &all[range.clone()])
        }
        match counts {
            Counts::Dense(matrix) => {
                self.start(matrix.shape())?;
                for_points!(matrix, matrix => {
                    let marks = Marks::new(self.job, matrix)?;
                    self.by_bag(marks.end(), |range, _| marks.entries(range))
                })
            }
            Counts::ByBag { item_count, offsets, items, counts } => {
                check_compressed(offsets, items.len(), counts)?;
                self.start((offsets.len() - 1, item_count))?;
                self.by_bag(items.len(), |range, _| {
                    zipped(lines_of(offsets, range.clone()), &items[range.clone()], part(counts, &range))
                })
            }
            Counts::ByItem { bag_count, offsets, bags, counts } => {
                check_compressed(offsets, bags.len(), counts)?;
                self.start((bag_count, offsets.len() - 1))?;
                self.by_bag(bags.len(), |range, purpose| {
                    let items = if purpose == Purpose::Counting {
                        vec![0; range.len()]
                    } else {
                        lines_of(offsets, range.clone())
                    };
                    zipped(&bags[range.clone()], items, part(counts, &range))
                })
            }
            Counts::Triplets { shape, bags, items, counts } => {
                check_lengths(bags.len(), items.len(), counts)?;
                self.start(shape)?;
                self.by_bag(bags.len(), |range, _| {
                    zipped(&bags[range.clone()], &items[range.clone()], part(counts, &range))
                })
            }
            Counts::Ids { bags, items, counts } => {
                let (bags, names) = bags.positions(self.job, "bag", self.naming.names.as_deref())?;
                self.naming = Naming { names: Some(names), grouped_by_id: true, ..Naming::default() };
                let items = self.place_items(items)?;
                let count = |names: &Option<Vec<String>>| names.as_ref().map_or(0, Vec::len);
                let shape = (count(&self.naming.names), count(&self.item_names));
                self.read(Counts::Triplets { shape, bags: &bags, items: &items, counts })
            }
        }
    }

    /// Each entry's position among the item names. Sorting makes them independent of the order of the rows.
    fn place_items(&mut self, ids: Ids) -> Result<Vec<usize>> {
        let (mut items, found) = ids.positions(self.job, "item", None)?;
        let names = self.item_names.get_or_insert_with(|| {
            let mut sorted = found.clone();
            sorted.sort_by_cached_key(|name| (name.parse::<u64>().ok(), name.clone()));
            sorted
        });
        let place_of: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let missing: Vec<&String> = found.iter().filter(|name| !place_of.contains_key(name)).collect();
        ensure!(missing.is_empty(), Data, "these items are not among the item names: {}", listing(missing));
        let places: Vec<usize> = found.iter().map(|name| place_of[name]).collect();
        items.iter_mut().for_each(|item| *item = places[*item]);
        Ok(items)
    }

    fn start(&mut self, shape: (usize, usize)) -> Result<()> {
        ensure!(shape.0 > 0, Argument, "there are no bags");
        ensure!(shape.1 > 0, Argument, "there are no items");
        ensure!(shape.1 <= MOST_ITEMS, Memory, "there can be at most {MOST_ITEMS} items, not {}", shape.1);
        for (what, names, count) in
            [("bag", &self.naming.names, shape.0), ("item", &self.item_names, shape.1)]
        {
            let given = names.as_ref().map_or(count, Vec::len);
            ensure!(given == count, Argument, "there are {given} {what} names for {count} {what}s");
        }
        let mut seen = HashSet::new();
        let repeated: Vec<&String> =
            self.item_names.iter().flatten().filter(|name| !seen.insert(*name)).collect();
        ensure!(
            repeated.is_empty(),
            Data,
            "item names must differ, but these are repeated: {}",
            listing(repeated)
        );
        self.shape = shape;
        Ok(())
    }

    fn bag(&self, bag: usize) -> String {
        mention(self.job, self.naming.names.as_deref(), bag)
    }

    /// Why an entry cannot be used.
    #[cold]
    fn refusal(&self, bag: usize, item: usize, count: f64) -> Error {
        let (bags, items) = self.shape;
        for (what, position, count) in [("bag", bag, bags), ("item", item, items)] {
            if position >= count {
                let position = self.job.position(position);
                let first = self.job.position(0);
                return error!(
                    Argument,
                    "there is no {what} {position} among {count} {what}s, which count from {first}"
                );
            }
        }
        error!(
            Data,
            "the count at bag {}, item {} is {count}; counts must be finite and not negative",
            self.bag(bag),
            mention(self.job, self.item_names.as_deref(), item)
        )
    }

    /// Checks the entries, which are `given` for any range of `0..end`, and orders them by bag.
    fn by_bag<Given: Iterator<Item = Entry>>(
        &self,
        end: usize,
        given: impl Fn(Range<usize>, Purpose) -> Given + Sync,
    ) -> Result<Entries> {
        Entries::by_bag(self.job, self.shape, end, given)?.map_err(|fault| match fault {
            Fault::Entry((bag, item, count)) => self.refusal(bag, item, count),
            Fault::EmptyBag(bag) => error!(Data, "bag {} is empty: all its counts are zero", self.bag(bag)),
        })
    }

    /// Turns counts into weights, and returns each bag's draws.
    fn draws(&self, entries: &mut Entries) -> Result<Vec<f64>> {
        let totals = entries.normalise(self.job)?;
        if let Some(bag) = totals.iter().position(|total| !total.sum.is_finite()) {
            return Err(error!(Data, "the counts of bag {} overflow; rescale them", self.bag(bag)));
        }
        Ok(totals.iter().map(|total| if total.is_whole { total.sum } else { 0.0 }).collect())
    }
}

fn check_lengths(bags: usize, items: usize, counts: Option<&[f64]>) -> Result<()> {
    let lengths = (bags, items, counts.map_or(bags, <[f64]>::len));
    ensure!(
        lengths.0 == lengths.1 && lengths.0 == lengths.2,
        Argument,
        "the entries' bags, items and counts must be equally many, not {lengths:?}"
    );
    Ok(())
}

fn check_compressed(offsets: &[usize], entries: usize, counts: Option<&[f64]>) -> Result<()> {
    ensure!(
        offsets.first() == Some(&0) && offsets.is_sorted() && offsets.last() == Some(&entries),
        Argument,
        "offsets must start at 0, never fall, and end at the number of entries, {entries}"
    );
    check_lengths(entries, entries, counts)
}

impl Ids<'_> {
    /// Each row's position among the distinct ids, and those ids in order of first appearance.
    fn positions(self, job: &Job, what: &str, names: Option<&[String]>) -> Result<(Vec<usize>, Vec<String>)> {
        let (grouping, rows) = match self {
            Self::Texts(ids) => (Grouping::TextIds(ids), ids.len()),
            Self::Numbers(ids) => (Grouping::NumberIds(ids), ids.len()),
        };
        let mut groups = grouping.identify(job, what, rows, names)?;
        Ok((groups.positions(rows)?, groups.names))
    }
}
