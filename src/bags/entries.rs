//! Orders the entries of a matrix of counts by bag, and turns them into weights, on all threads.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use ndarray::ArrayView2;

use super::Element;
use crate::runtime::{GoOn, Job, Result, memory, vectorised};

const WHAT: &str = "the counts";
/// Fewer entries do not repay waking a thread.
const ENTRIES_PER_TASK: usize = 1 << 14;
/// Entries that are read together, in the nearest cache.
const ENTRIES_PER_PIECE: usize = 1 << 11;

/// A bag, an item and a count.
pub(super) type Entry = (usize, usize, f64);

/// Why some entries are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Items that are known to lie within the matrix may be given as 0.
    Counting,
    Placing,
}

/// Why there are no [`Entries`].
pub(super) enum Fault {
    /// The first that is outside the matrix, or whose count is negative or not finite.
    Entry(Entry),
    EmptyBag(usize),
}

/// The entries that are not zero, bag after bag.
pub(super) struct Entries {
    pub(super) offsets: Vec<usize>,
    pub(super) items: Vec<u32>,
    pub(super) counts: Vec<f64>,
}

/// Some adjacent entries.
struct Stretch<'a> {
    items: &'a mut [u32],
    counts: &'a mut [f64],
}

impl Stretch<'_> {
    fn split_off(&mut self, len: usize) -> Self {
        let parts = self.items.split_off_mut(..len).zip(self.counts.split_off_mut(..len));
        parts.map(|(items, counts)| Self { items, counts }).expect("the entries were counted")
    }
}

/// A bag's counts in sum.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Total {
    pub(super) sum: f64,
    pub(super) is_whole: bool,
    items: usize,
}

impl Entries {
    /// Checks each entry of a matrix of this shape, and orders them by bag. `given` has those in any range of `0..end`.
    pub(super) fn by_bag<Given: Iterator<Item = Entry>>(
        job: &Job,
        (bags, item_count): (usize, usize),
        end: usize,
        given: impl Fn(Range<usize>, Purpose) -> Given + Sync,
    ) -> Result<std::result::Result<Self, Fault>> {
        // Each share of the entries fills its own stretch of each bag, so any number of shares gives the same order.
        let shares = (end / ENTRIES_PER_TASK.max(bags.saturating_mul(8))).clamp(1, job.threads());
        let pieces = |share: usize| {
            let [first, last] = [share, share + 1].map(|share| end.min(share * end.div_ceil(shares)));
            (first..last)
                .step_by(ENTRIES_PER_PIECE)
                .map(move |start| start..last.min(start + ENTRIES_PER_PIECE))
        };
        let counted = job.map(shares, |share, go_on| {
            let mut sizes = memory::zeros::<usize>(bags, 1, "the bags")?;
            let mut pieces = pieces(share).take_while(|_| go_on());
            Ok(pieces
                .try_for_each(|piece| {
                    let mut count = |purpose| count(given(piece.clone(), purpose), item_count, &mut sizes);
                    // The second reading finds the faulty entry's item.
                    count(Purpose::Counting).or_else(|_| count(Purpose::Placing))
                })
                .map(|()| sizes))
        })?;
        let mut slots: Vec<Vec<usize>> = match counted.into_iter().collect() {
            Ok(sizes) => sizes,
            Err(entry) => return Ok(Err(Fault::Entry(entry))),
        };
        let mut offsets = memory::zeros::<usize>(bags + 1, 1, "the bags")?;
        for bag in 0..bags {
            // Each share's size becomes its start.
            offsets[bag + 1] = slots
                .iter_mut()
                .fold(offsets[bag], |start, slots| start + std::mem::replace(&mut slots[bag], start));
            if offsets[bag + 1] == offsets[bag] {
                return Ok(Err(Fault::EmptyBag(bag)));
            }
        }

        // No two threads write one value, so the atomics are plain stores. Converting them moves nothing.
        let items: Vec<_> = zeros(job, offsets[bags])?.into_iter().map(AtomicU32::new).collect();
        let counts: Vec<_> = zeros(job, offsets[bags])?.into_iter().map(AtomicU64::new).collect();
        let fill = |(): &mut (), (share, mut next): (usize, Vec<usize>), go_on: GoOn| {
            for piece in pieces(share).take_while(|_| go_on()) {
                place(given(piece, Purpose::Placing), &mut next, &items, &counts);
            }
        };
        job.run_tasks(slots.into_iter().enumerate(), || (), fill)?;
        let items = items.into_iter().map(AtomicU32::into_inner).collect();
        let counts = counts.into_iter().map(|count| f64::from_bits(count.into_inner())).collect();
        Ok(Ok(Self { offsets, items, counts }))
    }

    /// Orders each bag's items, adds repeated ones, and divides the counts by their totals.
    pub(super) fn normalise(&mut self, job: &Job) -> Result<Vec<Total>> {
        let Self { offsets, items, counts } = self;
        let bags = offsets.len() - 1;
        let mut totals = memory::zeros::<Total>(bags, 1, "the bags")?;
        let step = ENTRIES_PER_TASK.div_ceil(items.len() / bags);
        let mut rest = Stretch { items, counts };
        let tasks = totals.chunks_mut(step).enumerate().map(|(task, totals)| {
            let ends = &offsets[task * step..][..=totals.len()];
            (rest.split_off(ends[totals.len()] - ends[0]), ends, totals)
        });
        job.for_each(tasks, |(mut rest, ends, totals)| {
            vectorised!(_simd => for (ends, total) in ends.windows(2).zip(totals) {
                let Stretch { items, counts } = rest.split_off(ends[1] - ends[0]);
                let len = if is_rising(items) { items.len() } else { merge_repeats(items, counts) };
                *total = into_shares(&mut counts[..len]);
            });
        })?;

        let mut start = 0;
        for (bag, total) in totals.iter().enumerate() {
            let first = std::mem::replace(&mut start, offsets[bag + 1]);
            if first != offsets[bag] {
                items.copy_within(first..first + total.items, offsets[bag]);
                counts.copy_within(first..first + total.items, offsets[bag]);
            }
            offsets[bag + 1] = offsets[bag] + total.items;
        }
        items.truncate(offsets[bags]);
        counts.truncate(offsets[bags]);
        Ok(totals)
    }
}

/// Adds to each bag's size its entries above zero, or returns the first that cannot be used.
#[inline(never)]
fn count(
    mut entries: impl Iterator<Item = Entry>,
    item_count: usize,
    sizes: &mut [usize],
) -> std::result::Result<(), Entry> {
    entries.try_for_each(|entry @ (bag, item, count)| {
        let size = sizes.get_mut(bag).filter(|_| item < item_count).ok_or(entry)?;
        // The bits of positive numbers sort as they do, and take one comparison.
        if (1..f64::INFINITY.to_bits()).contains(&count.to_bits()) {
            *size += 1;
        } else if count != 0.0 {
            return Err(entry);
        }
        Ok(())
    })
}

/// Puts each entry above zero in its bag's `next` place.
#[inline(never)]
fn place(
    entries: impl Iterator<Item = Entry>,
    next: &mut [usize],
    items: &[AtomicU32],
    counts: &[AtomicU64],
) {
    let counts = &counts[..items.len()];
    entries.filter(|entry| entry.2 > 0.0).for_each(move |(bag, item, count)| {
        let at = next[bag];
        next[bag] = at + 1;
        items[at].store(item as u32, Ordering::Relaxed);
        counts[at].store(count.to_bits(), Ordering::Relaxed);
    });
}

fn zeros<T: bytemuck::Zeroable + Send>(job: &Job, len: usize) -> Result<Vec<T>> {
    job.zeros((len, 1), 16 * ENTRIES_PER_TASK, WHAT)
}

/// With no early exit, so that it vectorises.
#[inline(always)]
fn is_rising(items: &[u32]) -> bool {
    let mut rising = true;
    for (low, high) in items.iter().zip(&items[1..]) {
        rising &= low < high;
    }
    rising
}

/// Sorts the entries, adds those of one item, and returns how many are left.
fn merge_repeats(items: &mut [u32], counts: &mut [f64]) -> usize {
    // The bits of a positive count sort as it does.
    let mut entries: Vec<_> =
        items.iter().zip(&*counts).map(|(&item, count)| (item, count.to_bits())).collect();
    entries.sort_unstable();
    let mut len = 0;
    for repeats in entries.chunk_by(|first, second| first.0 == second.0) {
        (items[len], counts[len]) = (repeats[0].0, repeats.iter().map(|entry| f64::from_bits(entry.1)).sum());
        len += 1;
    }
    len
}

/// Divides counts by their total.
#[inline(always)]
fn into_shares(counts: &mut [f64]) -> Total {
    // Independent sums vectorise.
    let (mut sums, (whole, rest)) = ([0.0; 8], counts.as_chunks::<8>());
    for counts in whole {
        (0..8).for_each(|lane| sums[lane] += counts[lane]);
    }
    let mut total = Total { sum: sums.iter().chain(rest).sum(), is_whole: true, items: counts.len() };
    for count in counts {
        total.is_whole &= count.trunc() == *count;
        *count /= total.sum;
    }
    total
}

/// The row or column of each of a few `entries` of a compressed matrix.
pub(super) fn lines_of(offsets: &[usize], entries: Range<usize>) -> Vec<usize> {
    let [first, end] =
        [entries.start + 1, entries.end].map(|end| offsets.partition_point(|&offset| offset < end));
    // Counting the starts and adding those up needs no branch, where a loop for each short line would mispredict.
    let mut lines = vec![0; entries.len()];
    offsets[first..end].iter().for_each(|start| lines[start - entries.start] += 1);
    lines.iter_mut().fold(first - 1, |last, line| {
        *line += last;
        *line
    });
    lines
}

/// The entries with these bags, items and counts. Without counts, each counts 1.
pub(super) fn zipped(
    bags: impl IntoIterator<Item: Borrow<usize>>,
    items: impl IntoIterator<Item: Borrow<usize>>,
    counts: Option<&[f64]>,
) -> impl Iterator<Item = Entry> {
    let mut entry = 0;
    bags.into_iter().zip(items).map(move |(bag, item)| {
        entry += 1;
        (*bag.borrow(), *item.borrow(), counts.and_then(|all| all.get(entry - 1)).map_or(1.0, |&count| count))
    })
}

/// Where a dense matrix is not zero, so that it is read in full only once.
pub(super) struct Marks<'a, T> {
    /// The matrix, turned if its columns lie closer together in memory than its rows.
    lines: ArrayView2<'a, T>,
    is_turned: bool,
    /// A bit for each value. Each line starts a new word.
    words: Vec<u64>,
}

impl<'a, T: Element> Marks<'a, T> {
    /// About the work of a word, in entries.
    const ENTRIES_PER_WORD: usize = 4;

    pub(super) fn new(job: &Job, matrix: ArrayView2<'a, T>) -> Result<Self> {
        let is_turned = matrix.strides()[0].unsigned_abs() < matrix.strides()[1].unsigned_abs();
        let lines = if is_turned { matrix.reversed_axes() } else { matrix };
        let (width, step) = (lines.ncols().div_ceil(64), (4 * ENTRIES_PER_TASK).div_ceil(lines.ncols()));
        let mark = |(): &mut (), first: usize, words: &mut [u64]| {
            for (words, line) in words.chunks_mut(width).zip(first..) {
                let line = lines.row(line);
                let line = line.as_standard_layout();
                let parts = line.as_slice().expect("it has the standard layout").chunks(64);
                vectorised!(_simd => for (word, part) in words.iter_mut().zip(parts) {
                    for (place, value) in part.iter().enumerate() {
                        *word |= u64::from(value.widen() != 0.0) << place;
                    }
                });
            }
        };
        Ok(Self { words: job.filled((lines.nrows(), width), step, WHAT, || (), mark)?, lines, is_turned })
    }

    /// The end of the ranges that [`Self::entries`] takes.
    pub(super) fn end(&self) -> usize {
        self.words.len() * Self::ENTRIES_PER_WORD
    }

    #[inline(always)]
    pub(super) fn entries(&self, range: Range<usize>) -> impl Iterator<Item = Entry> {
        let (lines, is_turned, width) = (self.lines, self.is_turned, self.lines.ncols().div_ceil(64));
        let words = range.start / Self::ENTRIES_PER_WORD..range.end / Self::ENTRIES_PER_WORD;
        words.filter(|&word| self.words[word] != 0).flat_map(move |word| {
            let (outer, first, mut left) = (word / width, word % width * 64, self.words[word]);
            std::iter::from_fn(move || {
                let inner = first + std::num::NonZero::new(left)?.trailing_zeros() as usize;
                left &= left - 1;
                let count = lines[(outer, inner)].widen();
                Some(if is_turned { (inner, outer, count) } else { (outer, inner, count) })
            })
        })
    }
}
