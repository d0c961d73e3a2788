//! G = W Wᵀ for count bags whose items resemble only themselves.
//!
//! Items that many bags hold go through a dense product, zeros and all. The others go through lists of their holders.

use std::sync::{Mutex, PoisonError};

use bytemuck::Zeroable;
use ndarray::Array2;
use pulp::Simd;

use crate::bags::{Bags, Census};
use crate::engine::{Engine, Line, Precision, Real};
use crate::runtime::linear_algebra::mirror_lower;
use crate::runtime::{Job, Result, memory, vectorised};

/// An item is common if over one in this many bags of each side hold it.
const DENSE_SHARE: usize = 8;
/// With this many common items for each other one, all count as common, which spares the lists.
const MOST_COMMON_PER_RARE: usize = 8;
/// A smaller dense product takes about a millisecond even in f64.
const FEWEST_NARROW_PRODUCTS: usize = 1 << 26;
/// Sums restart after this many items, and join the f64 totals after a stretch. No term is negative, so in f32
/// that bounds the error by 26 roundings, or 1.6e-6.
const ITEMS_PER_SUM: usize = 16;
const ITEMS_PER_STRETCH: usize = 128;
/// In f32, smaller weights count as 0. Their products could be subnormal, which is slow.
const SMALLEST_NARROW_WEIGHT: f64 = 1e-18;
const WHAT: &str = "the counts";

#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) bags: &'a Bags,
    pub(super) census: &'a Census,
}

#[derive(Clone, Copy)]
enum Role {
    Common { line: u32 },
    Rare { list: u32 },
    Unshared,
}

/// How each item in use takes part.
struct Plan {
    /// For the rows, and then for the columns unless they are the same. With none, every item has its own line.
    roles: Vec<Vec<Role>>,
    /// The lines of a panel: one for each common item, and zeros up to whole sums.
    common: usize,
    /// Where each rare item's list of column bags starts, and where the last one ends.
    lists: Vec<usize>,
}

/// `places` has each row item's place among the columns' items.
pub(super) fn overlaps(
    engine: Engine,
    rows: Side,
    columns: Option<Side>,
    places: &[Option<usize>],
) -> Result<Array2<f64>> {
    let sides: Vec<Side> = std::iter::once(rows).chain(columns).collect();
    let columns = columns.unwrap_or(rows);
    let shared = || {
        let found = places.iter().map(|place| place.and_then(|item| columns.census.find(item)));
        found.enumerate().filter_map(|(own, other)| Some((own, other?)))
    };
    let is_common = |(own, other): (usize, usize)| {
        [(rows, own), (columns, other)]
            .iter()
            .all(|(side, item)| side.census.holders[*item] as usize * DENSE_SHARE > side.bags.len())
    };
    let rare = shared().filter(|&item| !is_common(item)).count();
    let is_dense = rare * MOST_COMMON_PER_RARE <= shared().count() - rare;
    let roles = sides.iter().map(|side| vec![Role::Unshared; side.census.items.len()]).collect();
    let mut plan = Plan { roles, common: 0, lists: Vec::with_capacity(rare + 1) };
    plan.lists.push(0);
    for (own, other) in shared() {
        let role = if is_dense || is_common((own, other)) {
            plan.common += 1;
            Role::Common { line: (plan.common - 1) as u32 }
        } else {
            let list = plan.lists.len() - 1;
            plan.lists.push(plan.lists[list] + columns.census.holders[other] as usize);
            Role::Rare { list: list as u32 }
        };
        plan.roles.iter_mut().zip([own, other]).for_each(|(roles, item)| roles[item] = role);
    }
    plan.solve(engine, &sides)
}

/// The Gram of bags with themselves, if so few of their counts are zero that a census could not repay its time.
pub(super) fn dense_overlaps(engine: Engine, bags: &Bags) -> Option<Result<Array2<f64>>> {
    /// Counting an entry and looking up its role take as long as this many products.
    const PRODUCTS_PER_ENTRY: f64 = 80.0;
    let (items, entries) = (bags.item_count()?, bags.point_count() as f64);
    let (most_unused, pairs) =
        (items as f64 - entries / bags.len() as f64, 0.5 * (bags.len().max(32) as f64).powi(2));
    let plan = Plan { roles: vec![Vec::new()], common: items, lists: vec![0] };
    (most_unused * pairs <= PRODUCTS_PER_ENTRY * entries)
        .then(|| plan.solve(engine, &[Side { bags, census: &Census::default() }]))
}

/// A bag's weight on a rare item.
#[derive(Clone, Copy, Zeroable)]
struct Held {
    list: u32,
    bag: u32,
    weight: f64,
}

/// One side's weights, in panels of `W` bags.
struct Panels<'a, T, const W: usize> {
    /// For each panel, a line for each common item.
    common: Vec<Line<T, W>>,
    rare: Vec<&'a [Held]>,
}

impl Plan {
    fn solve(mut self, engine: Engine, sides: &[Side]) -> Result<Array2<f64>> {
        self.common = self.common.next_multiple_of(ITEMS_PER_SUM);
        let pairs = sides[0].bags.len().saturating_mul(sides[sides.len() - 1].bags.len());
        if engine.precision != Precision::Double
            && pairs.saturating_mul(self.common) >= FEWEST_NARROW_PRODUCTS
        {
            self.gram::<f32, 16>(engine.job, sides)
        } else {
            self.gram::<f64, 8>(engine.job, sides)
        }
    }

    fn gram<T: Real, const W: usize>(&self, job: &Job, sides: &[Side]) -> Result<Array2<f64>> {
        let rooms: Vec<_> = sides.iter().zip(&self.roles).map(|(side, roles)| side.rooms(roles, W)).collect();
        let in_lists = self.lists[self.lists.len() - 1];
        // Allocators keep one large block for the next call, but return many small ones to the system.
        let mut storage = memory::zeros(in_lists + rooms.iter().flatten().sum::<usize>(), 1, WHAT)?;
        let (holders, mut rest) = storage.split_at_mut(in_lists);
        let mut panels = Vec::new();
        for ((&side, roles), rooms) in sides.iter().zip(&self.roles).zip(rooms) {
            let rooms = rooms.into_iter().filter_map(|room| rest.split_off_mut(..room));
            panels.push(self.panels::<T, W>(job, side, roles, rooms)?);
        }
        let (rows, columns, is_triangle) = (&panels[0], &panels[sides.len() - 1], sides.len() == 1);
        let (height, width) = (sides[0].bags.len(), sides[sides.len() - 1].bags.len());
        let mut next = self.lists.clone();
        for entries in &columns.rare {
            job.poll()?;
            for &held in *entries {
                holders[next[held.list as usize]] = held;
                next[held.list as usize] += 1;
            }
        }

        let band = |(): &mut (), top: usize, out: &mut [f64]| {
            let (len, wanted) = (out.len() / width, if is_triangle { width.min(top + W) } else { width });
            let own = &rows.common[top / W * self.common..][..self.common];
            for left in (0..wanted).step_by(W).filter(|_| self.common > 0) {
                let other = &columns.common[left / W * self.common..][..self.common];
                let totals = vectorised!(simd => products(simd, own, other, len));
                for (out, totals) in out.chunks_mut(width).zip(&totals) {
                    out[left..].iter_mut().zip(totals).for_each(|(out, total)| *out = *total);
                }
            }
            for &Held { list, bag, weight } in rows.rare[top / W] {
                let (list, out) = (list as usize, &mut out[bag as usize % W * width..][..wanted]);
                // Each list is in the order of the panels.
                for other in &holders[self.lists[list]..self.lists[list + 1]] {
                    let Some(out) = out.get_mut(other.bag as usize) else { break };
                    *out += weight * other.weight;
                }
            }
        };
        let values = job.filled((height, width), W, "the Gram matrix", || (), band)?;
        let mut gram = Array2::from_shape_vec((height, width), values).expect("it holds whole rows");
        if is_triangle {
            mirror_lower(job, &mut gram)?;
        }
        Ok(gram)
    }

    /// `rooms` take each panel's rare entries.
    fn panels<'a, T: Real, const W: usize>(
        &self,
        job: &Job,
        side: Side,
        roles: &[Role],
        rooms: impl Iterator<Item = &'a mut [Held]>,
    ) -> Result<Panels<'a, T, W>> {
        /// Smaller tasks do not repay waking a thread.
        const ENTRIES_PER_TASK: usize = 1 << 13;
        /// A panel's bags go through this many lines together, which keeps those in cache.
        const LINES_PER_STRETCH: usize = 2048;
        let rooms: Vec<_> = rooms.map(|room| Mutex::new((room, 0))).collect();
        // A panel without common items still needs its turn.
        let (height, count) = (self.common.max(1), rooms.len());
        let fill = |(): &mut (), first: usize, lines: &mut [Line<T, W>]| {
            for (panel, lines) in (first..).zip(lines.chunks_mut(height)) {
                let (room, used) = &mut *rooms[panel].lock().unwrap_or_else(PoisonError::into_inner);
                let mut done = [0; W];
                for start in (0..height).step_by(LINES_PER_STRETCH) {
                    let lines = &mut lines[..height.min(start + LINES_PER_STRETCH)];
                    for (bag, done) in (panel * W..side.bags.len()).zip(&mut done) {
                        *used += side.spread(roles, bag, done, lines, &mut room[*used..]);
                    }
                }
            }
        };
        let step = (count * ENTRIES_PER_TASK).div_ceil(side.bags.point_count());
        let common = job.filled((count, height), step, WHAT, || (), fill)?;
        let rooms = rooms.into_iter().map(|room| room.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(Panels { common, rare: rooms.map(|(room, used)| &room[..used]).collect() })
    }
}

impl Side<'_> {
    /// The most rare entries that each panel of `width` bags can have.
    fn rooms(self, roles: &[Role], width: usize) -> Vec<usize> {
        let rare =
            roles.iter().zip(&self.census.holders).filter(|(role, _)| matches!(role, Role::Rare { .. }));
        let (all, offsets) = (rare.map(|(_, &holders)| holders as usize).sum::<usize>(), self.bags.offsets());
        let firsts = (0..self.bags.len()).step_by(width);
        firsts.map(|first| all.min(offsets[self.bags.len().min(first + width)] - offsets[first])).collect()
    }

    /// Writes a bag's weights into its lane or to `rare`, from the entry `done` up to one that lies beyond the lines.
    /// Returns how many were rare.
    #[inline(never)]
    fn spread<T: Real, const W: usize>(
        self,
        roles: &[Role],
        bag: usize,
        done: &mut usize,
        lines: &mut [Line<T, W>],
        rare: &mut [Held],
    ) -> usize {
        let (items, weights) = self.bags.entries_of(bag);
        let (weights, equal) = (weights.unwrap_or_default(), 1.0 / items.len() as f64);
        let (mut entry, mut used) = (*done, 0);
        // Looking the roles up first keeps their waits apart from those of the stores.
        let mut found = [Role::Unshared; 64];
        'entries: for items in items[entry..].chunks(found.len()) {
            found.iter_mut().zip(items).for_each(|(role, &item)| {
                *role = if roles.is_empty() {
                    Role::Common { line: item }
                } else {
                    roles[self.census.position(item as usize)]
                }
            });
            for &role in &found[..items.len()] {
                let weight = weights.get(entry).copied().unwrap_or(equal);
                match role {
                    Role::Common { line } => {
                        let Some(line) = lines.get_mut(line as usize) else { break 'entries };
                        let is_tiny = size_of::<T>() == size_of::<f32>() && weight < SMALLEST_NARROW_WEIGHT;
                        line.0[bag % W] = T::round_from(if is_tiny { 0.0 } else { weight });
                    }
                    Role::Rare { list } => {
                        (rare[used], used) = (Held { list, bag: bag as u32, weight }, used + 1)
                    }
                    Role::Unshared => {}
                }
                entry += 1;
            }
        }
        *done = entry;
        used
    }
}

/// The inner products of the first `len` bags of one panel with those of another.
#[inline(always)]
fn products<T: Real, const W: usize>(
    simd: impl Simd,
    rows: &[Line<T, W>],
    columns: &[Line<T, W>],
    len: usize,
) -> [[f64; W]; W] {
    const HEIGHT: usize = 4;
    let mut totals = [[0.0; W]; W];
    for (rows, columns) in rows.chunks(ITEMS_PER_STRETCH).zip(columns.chunks(ITEMS_PER_STRETCH)) {
        for (group, totals) in
            totals.as_chunks_mut::<HEIGHT>().0.iter_mut().enumerate().take(len.div_ceil(HEIGHT))
        {
            let mut subtotals = [Line::<T, W>::zeroed(); HEIGHT];
            for (rows, columns) in
                rows.as_chunks::<ITEMS_PER_SUM>().0.iter().zip(columns.as_chunks::<ITEMS_PER_SUM>().0)
            {
                let mut sums = [Line::zeroed(); HEIGHT];
                for (row, column) in rows.iter().zip(columns) {
                    column.add_multiples(simd, &row.0.as_chunks().0[group], &mut sums);
                }
                for (subtotal, sum) in subtotals.iter_mut().zip(sums) {
                    *subtotal = T::sum(simd, *subtotal, sum);
                }
            }
            // Without this the widening would be merged into the loop, and split its vectors.
            for (totals, subtotal) in totals.iter_mut().zip(std::hint::black_box(subtotals)) {
                totals.iter_mut().zip(&subtotal.0).for_each(|(total, &sum)| *total += sum.into());
            }
        }
    }
    totals
}
