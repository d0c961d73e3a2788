//! Which items some count bags use, and their weights on just those.

use super::Bags;
use crate::runtime::{Result, memory};

/// With more items than this for each entry, as hashed ids have, sorting beats a table of all items.
const MOST_ITEMS_PER_ENTRY: usize = 64;

/// The items in use.
#[derive(Default)]
pub(crate) struct Census {
    /// Rising.
    pub(crate) items: Vec<usize>,
    /// How many bags hold each.
    pub(crate) holders: Vec<u32>,
    /// By item, the position of those in use, unless there are too many for a table.
    positions: Vec<u32>,
}

/// Bags as rows of weights on the items that they use.
pub(crate) struct Usage {
    /// The items in use.
    pub(crate) items: Vec<usize>,
    pub(crate) offsets: Vec<usize>,
    /// A position in `items`, and its weight.
    pub(crate) entries: Vec<(u32, f64)>,
}

impl Census {
    /// The position in `items` of one that is in use.
    #[inline(always)]
    pub(crate) fn position(&self, item: usize) -> usize {
        match self.positions.get(item) {
            Some(&position) => position as usize,
            None => self.items.partition_point(|&other| other < item),
        }
    }

    /// The position of any item, if it is in use.
    pub(crate) fn find(&self, item: usize) -> Option<usize> {
        Some(self.position(item)).filter(|&position| self.items.get(position) == Some(&item))
    }
}

impl Usage {
    pub(crate) fn bags(&self) -> impl ExactSizeIterator<Item = &[(u32, f64)]> {
        self.offsets.windows(2).map(|ends| &self.entries[ends[0]..ends[1]])
    }
}

impl Bags {
    pub(crate) fn census(&self) -> Result<Census> {
        let count = self.item_count().expect("only count bags have items");
        let entries = (0..self.len()).flat_map(|bag| self.entries_of(bag).0);
        if count / MOST_ITEMS_PER_ENTRY > self.point_count() {
            let mut all = memory::reserved::<u32>(self.point_count(), "the items")?;
            all.extend(entries);
            all.sort_unstable();
            let (items, holders) =
                all.chunk_by(u32::eq).map(|same| (same[0] as usize, same.len() as u32)).unzip();
            return Ok(Census { items, holders, positions: Vec::new() });
        }
        // The table counts each item's holders, and then takes its position.
        let mut positions = memory::zeros::<u32>(count, 1, "the items")?;
        let table = &mut positions[..];
        entries.for_each(|&item| table[item as usize] += 1);
        let used = table.iter().filter(|&&holders| holders > 0).count();
        let (mut items, mut holders) = (Vec::with_capacity(used), Vec::with_capacity(used));
        for (item, slot) in table.iter_mut().enumerate().filter(|(_, slot)| **slot > 0) {
            holders.push(std::mem::replace(slot, items.len() as u32));
            items.push(item);
        }
        Ok(Census { items, holders, positions })
    }

    /// The weights of count bags, over just the items that they use, rising.
    pub(crate) fn usage(&self) -> Result<Usage> {
        let census = self.census()?;
        self.usage_of(census.items.clone(), |item| census.position(item) as u32)
    }

    /// The same with the items that most bags hold first, which is the quickest order for a `Mixture`.
    pub(crate) fn usage_by_frequency(&self) -> Result<Usage> {
        let census = self.census()?;
        let mut order: Vec<usize> = (0..census.items.len()).collect();
        order.sort_by_key(|&position| std::cmp::Reverse(census.holders[position]));
        let mut ranks = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&position, rank)| ranks[position] = rank);
        let items = order.into_iter().map(|position| census.items[position]).collect();
        self.usage_of(items, |item| ranks[census.position(item)])
    }

    fn usage_of(&self, items: Vec<usize>, position: impl Fn(usize) -> u32) -> Result<Usage> {
        let mut entries = memory::reserved(self.point_count(), "the counts")?;
        for bag in 0..self.len() {
            entries.extend(self.rows_of(bag).map(|row| (position(row.stored), row.weight)));
        }
        Ok(Usage { items, offsets: self.offsets.to_vec(), entries })
    }
}
