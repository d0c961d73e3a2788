//! Count bags from counts as callers hold them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Bags, Grouping, Items, Naming, Points, Tally, Values, features, item_space, mention};
use crate::runtime::{Error, Job, Result, Settings, ensure, error, listing, memory, vectorised};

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
const ENTRIES_PER_POLL: usize = 1 << 16;

/// The shape and names of the counts.
struct Table<'a> {
    job: &'a Job<'a>,
    shape: (usize, usize),
    naming: Naming,
    item_names: Option<Vec<String>>,
}

/// The entries that are not zero, bag after bag.
struct Entries {
    offsets: Vec<usize>,
    items: Vec<u32>,
    counts: Vec<f64>,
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
    let draws = table.normalise(&mut entries)?;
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
        let count_at = |counts: Option<&[f64]>, entry: usize| counts.map_or(1.0, |all| all[entry]);
        match counts {
            Counts::Dense(matrix) => {
                self.start(matrix.shape())?;
                let mut entries = Vec::new();
                matrix.try_for_each_nonzero(|(bag, item), count| {
                    if entries.len().is_multiple_of(ENTRIES_PER_POLL) {
                        self.job.poll()?;
                    }
                    entries.try_reserve(1).map_err(|_| error!(Memory, "not enough memory for the counts"))?;
                    entries.push((bag, item, count));
                    Ok(())
                })?;
                self.by_bag(entries.iter().copied())
            }
            Counts::ByBag { item_count, offsets, items, counts } => {
                let places = compressed(offsets, items, counts)?;
                self.start((offsets.len() - 1, item_count))?;
                self.by_bag(places.map(|(bag, entry)| (bag, items[entry], count_at(counts, entry))))
            }
            Counts::ByItem { bag_count, offsets, bags, counts } => {
                let places = compressed(offsets, bags, counts)?;
                self.start((bag_count, offsets.len() - 1))?;
                self.by_bag(places.map(|(item, entry)| (bags[entry], item, count_at(counts, entry))))
            }
            Counts::Triplets { shape, bags, items, counts } => {
                check_lengths(bags.len(), items.len(), counts)?;
                self.start(shape)?;
                self.by_bag((0..bags.len()).map(|entry| (bags[entry], items[entry], count_at(counts, entry))))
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

    /// Checks each bag, item and count, and orders them by bag.
    fn by_bag(&self, given: impl Iterator<Item = (usize, usize, f64)> + Clone) -> Result<Entries> {
        let (bags, item_count) = self.shape;
        let mut offsets = memory::zeros::<usize>(bags.saturating_add(1), 1, "the bags")?;
        given.clone().enumerate().try_for_each(|(entry, (bag, item, count))| {
            if bag >= bags || item >= item_count || !(0.0..f64::INFINITY).contains(&count) {
                return Err(self.refusal(bag, item, count));
            }
            offsets[bag + 1] += usize::from(count > 0.0);
            if entry % ENTRIES_PER_POLL == 0 { self.job.poll() } else { Ok(()) }
        })?;
        if let Some(bag) = offsets[1..].iter().position(|&size| size == 0) {
            return Err(error!(Data, "bag {} is empty: all its counts are zero", self.bag(bag)));
        }
        // Each bag's slot holds its start, and has moved to its end once its entries are placed.
        let total = offsets[1..].iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));
        let mut items = memory::zeros(total, 1, "the counts")?;
        let mut counts = memory::zeros(total, 1, "the counts")?;
        given.filter(|entry| entry.2 > 0.0).for_each(|(bag, item, count)| {
            let place = offsets[bag + 1];
            offsets[bag + 1] += 1;
            (items[place], counts[place]) = (item as u32, count);
        });
        Ok(Entries { offsets, items, counts })
    }

    /// Orders each bag's items, adds repeated ones, and turns counts into weights. Returns each bag's draws.
    fn normalise(&self, Entries { offsets, items, counts }: &mut Entries) -> Result<Vec<f64>> {
        let (mut draws, mut start, mut unordered) = (Vec::new(), 0, Vec::new());
        for bag in 0..self.shape.0 {
            self.job.poll()?;
            let given = std::mem::replace(&mut start, offsets[bag + 1])..start;
            let first = offsets[bag];
            let mut end = first + given.len();
            if given.start != first || !items[given.clone()].is_sorted_by(|low, high| low < high) {
                // The bits of a positive count sort as it does.
                unordered.clear();
                unordered.extend(given.map(|entry| (items[entry], counts[entry].to_bits())));
                unordered.sort_unstable();
                end = first;
                for repeats in unordered.chunk_by(|first, second| first.0 == second.0) {
                    items[end] = repeats[0].0;
                    counts[end] = repeats.iter().map(|entry| f64::from_bits(entry.1)).sum();
                    end += 1;
                }
            }
            offsets[bag + 1] = end;
            let (total, whole) = vectorised!(_simd => into_shares(&mut counts[first..end]));
            ensure!(total.is_finite(), Data, "the counts of bag {} overflow; rescale them", self.bag(bag));
            draws.push(if whole { total } else { 0.0 });
        }
        items.truncate(offsets[self.shape.0]);
        counts.truncate(items.len());
        Ok(draws)
    }
}

/// Divides counts by their total. Returns that, and whether all were whole.
#[inline(always)]
fn into_shares(counts: &mut [f64]) -> (f64, bool) {
    let (total, mut whole) = (counts.iter().sum::<f64>(), true);
    for count in counts {
        whole &= count.trunc() == *count;
        *count /= total;
    }
    (total, whole)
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

/// For each of a compressed matrix's entries, the row or column that it lies in, and its number.
fn compressed(
    offsets: &[usize],
    positions: &[usize],
    counts: Option<&[f64]>,
) -> Result<impl Iterator<Item = (usize, usize)> + Clone> {
    let entries = positions.len();
    ensure!(
        offsets.first() == Some(&0) && offsets.is_sorted() && offsets.last() == Some(&entries),
        Argument,
        "offsets must start at 0, never fall, and end at the number of entries, {entries}"
    );
    check_lengths(entries, entries, counts)?;
    Ok(offsets
        .windows(2)
        .enumerate()
        .flat_map(|(line, ends)| (ends[0]..ends[1]).map(move |entry| (line, entry))))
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
