//! Count bags from counts as callers hold them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Bags, Grouping, Items, Naming, Points, Tally, Values, features, item_space, mention};
use crate::runtime::{Job, Result, Settings, ensure, error, listing, memory};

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

/// The entries that are not zero, as bag, item and count.
struct Table<'a> {
    job: &'a Job<'a>,
    shape: (usize, usize),
    naming: Naming,
    item_names: Option<Vec<String>>,
    entries: Vec<(usize, u32, f64)>,
}

pub(crate) fn build_counts(job: &Job, counts: Counts, space: ItemSpace, settings: Settings) -> Result<Bags> {
    let mut table = Table {
        job,
        shape: (0, 0),
        naming: Naming { names: settings.texts("bag_names").map(<[String]>::to_vec), ..Naming::default() },
        item_names: settings.texts("item_names").map(<[String]>::to_vec),
        entries: Vec::new(),
    };
    ensure!(
        !matches!(counts, Counts::Ids { .. })
            || matches!(space, ItemSpace::Identity)
            || table.item_names.is_some(),
        Option,
        "items that are given by id need \"item_names\", to say which row of the coordinates or kernel is which"
    );
    table.read(counts)?;
    let (offsets, entries, weights, draws) = table.compress()?;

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
    fn read(&mut self, counts: Counts) -> Result<()> {
        match counts {
            Counts::Dense(matrix) => {
                self.start(matrix.shape(), 0)?;
                matrix.try_for_each(|(bag, item), count| self.add(bag, item, count))
            }
            Counts::ByBag { item_count, offsets, items, counts } => {
                let bags = expand(offsets, items.len())?;
                self.read(Counts::Triplets {
                    shape: (offsets.len() - 1, item_count),
                    bags: &bags,
                    items,
                    counts,
                })
            }
            Counts::ByItem { bag_count, offsets, bags, counts } => {
                let items = expand(offsets, bags.len())?;
                self.read(Counts::Triplets {
                    shape: (bag_count, offsets.len() - 1),
                    bags,
                    items: &items,
                    counts,
                })
            }
            Counts::Triplets { shape, bags, items, counts } => {
                let lengths = (bags.len(), items.len(), counts.map_or(bags.len(), <[f64]>::len));
                ensure!(
                    lengths.0 == lengths.1 && lengths.0 == lengths.2,
                    Argument,
                    "the entries' bags, items and counts must be equally many, not {lengths:?}"
                );
                self.start(shape, bags.len())?;
                (0..bags.len()).try_for_each(|entry| {
                    self.add(bags[entry], items[entry], counts.map_or(1.0, |all| all[entry]))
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

    fn start(&mut self, shape: (usize, usize), entries: usize) -> Result<()> {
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
        (self.shape, self.entries) = (shape, memory::reserved(entries, "the counts")?);
        Ok(())
    }

    fn bag(&self, bag: usize) -> String {
        mention(self.job, self.naming.names.as_deref(), bag)
    }

    #[inline]
    fn add(&mut self, bag: usize, item: usize, count: f64) -> Result<()> {
        let (bags, items) = self.shape;
        for (what, position, count) in [("bag", bag, bags), ("item", item, items)] {
            ensure!(
                position < count,
                Argument,
                "there is no {what} {} among {count} {what}s, which count from {}",
                self.job.position(position),
                self.job.position(0)
            );
        }
        ensure!(
            count.is_finite() && count >= 0.0,
            Data,
            "the count at bag {}, item {} is {count}; counts must be finite and not negative",
            self.bag(bag),
            mention(self.job, self.item_names.as_deref(), item)
        );
        if count > 0.0 {
            if self.entries.len().is_multiple_of(1 << 12) {
                self.job.poll()?;
            }
            self.entries.try_reserve(1).map_err(|_| error!(Memory, "not enough memory for the counts"))?;
            self.entries.push((bag, item as u32, count));
        }
        Ok(())
    }

    /// The bags' offsets, each entry's item and weight, and each bag's draws.
    #[expect(clippy::type_complexity, reason = "the one caller names each part")]
    fn compress(&mut self) -> Result<(Vec<usize>, Vec<u32>, Vec<f64>, Vec<f64>)> {
        let mut ends = memory::zeros::<usize>(self.shape.0, 1, "the bags")?;
        self.entries.iter().for_each(|&(bag, ..)| ends[bag] += 1);
        if let Some(bag) = ends.iter().position(|&size| size == 0) {
            return Err(error!(Data, "bag {} is empty: all its counts are zero", self.bag(bag)));
        }
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        let mut by_bag = memory::reserved(self.entries.len(), "the counts")?;
        by_bag.resize(self.entries.len(), (0, 0.0));
        for (bag, item, count) in std::mem::take(&mut self.entries) {
            by_bag[ends[bag]] = (item, count);
            ends[bag] += 1;
        }

        let mut items = memory::reserved(by_bag.len(), "the counts")?;
        let mut weights: Vec<f64> = memory::reserved(by_bag.len(), "the counts")?;
        let (mut offsets, mut draws, mut start) = (vec![0], Vec::new(), 0);
        for (bag, &end) in ends.iter().enumerate() {
            self.job.poll()?;
            let own = &mut by_bag[std::mem::replace(&mut start, end)..end];
            own.sort_unstable_by(|first, second| first.0.cmp(&second.0).then(first.1.total_cmp(&second.1)));
            for repeats in own.chunk_by(|first, second| first.0 == second.0) {
                items.push(repeats[0].0);
                weights.push(repeats.iter().map(|entry| entry.1).sum());
            }
            let weights = &mut weights[offsets[bag]..];
            let total: f64 = weights.iter().sum();
            ensure!(total.is_finite(), Data, "the counts of bag {} overflow; rescale them", self.bag(bag));
            draws.push(if weights.iter().all(|count| count.fract() == 0.0) { total } else { 0.0 });
            weights.iter_mut().for_each(|weight| *weight /= total);
            offsets.push(items.len());
        }
        Ok((offsets, items, weights, draws))
    }
}

/// For each of a compressed matrix's entries, the row or column that it lies in.
fn expand(offsets: &[usize], entries: usize) -> Result<Vec<usize>> {
    ensure!(
        offsets.first() == Some(&0) && offsets.is_sorted() && offsets.last() == Some(&entries),
        Argument,
        "offsets must start at 0, never fall, and end at the number of entries, {entries}"
    );
    let mut lines = memory::reserved(entries, "the counts")?;
    offsets[1..].iter().enumerate().for_each(|(line, &end)| lines.resize(end, line));
    Ok(lines)
}

impl Ids<'_> {
    /// Each row's position among the distinct ids, and those ids in order of first appearance.
    fn positions(self, job: &Job, what: &str, names: Option<&[String]>) -> Result<(Vec<usize>, Vec<String>)> {
        let (grouping, rows) = match self {
            Self::Texts(ids) => (Grouping::TextIds(ids), ids.len()),
            Self::Numbers(ids) => (Grouping::NumberIds(ids), ids.len()),
        };
        let (offsets, naming) = grouping.resolve(job, what, rows, names)?;
        let mut positions = memory::zeros(rows, 1, "the ids")?;
        for (point, position) in expand(&offsets, rows)?.into_iter().enumerate() {
            positions[naming.caller_rows.as_ref().map_or(point, |rows| rows[point])] = position;
        }
        Ok((positions, naming.names.unwrap_or_default()))
    }
}
