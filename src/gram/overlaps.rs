//! G = W Wᵀ for count bags whose items resemble only themselves.

use ndarray::Array2;

use crate::bags::Usage;
use crate::engine::Mixture;
use crate::runtime::linear_algebra::mirror_lower;
use crate::runtime::{Job, Result, memory, vectorised};

/// An item that over one in this many bags hold is quicker as a whole row, zeros and all, than as a list.
const DENSE_SHARE: usize = 8;
/// Whole rows that are added in one pass over the results.
const ROWS_PER_PASS: usize = 4;

/// The bags that hold each item, with their weights.
struct Holders {
    bags: usize,
    /// For each item, its part of `rows` if many bags hold it, or else of `lists`.
    parts: Vec<Part>,
    rows: Vec<f64>,
    lists: Vec<(usize, f64)>,
}

#[derive(Clone, Copy)]
enum Part {
    Row { start: usize },
    List { start: usize, end: usize },
}

impl Holders {
    fn new(usage: &Usage) -> Result<Self> {
        let (bags, mut counts) = (usage.bags().len(), vec![0; usage.items.len()]);
        usage.entries.iter().for_each(|&(item, _)| counts[item as usize] += 1);
        let (mut in_rows, mut in_lists) = (0, 0);
        let place = |count: usize| {
            if count * DENSE_SHARE > bags {
                in_rows += bags;
                return Part::Row { start: in_rows - bags };
            }
            in_lists += count;
            Part::List { start: in_lists - count, end: in_lists - count }
        };
        let mut parts: Vec<Part> = counts.into_iter().map(place).collect();
        let (mut rows, mut lists) =
            (memory::zeros(in_rows, 1, "the counts")?, memory::reserved(in_lists, "the counts")?);
        lists.resize(in_lists, (0, 0.0));
        for (bag, entries) in usage.bags().enumerate() {
            for &(item, weight) in entries {
                match &mut parts[item as usize] {
                    Part::Row { start } => rows[*start + bag] = weight,
                    Part::List { end, .. } => (lists[*end], *end) = ((bag, weight), *end + 1),
                }
            }
        }
        Ok(Self { bags, parts, rows, lists })
    }

    /// Adds to `out` the first bags' weights on each item, times that item's own weight.
    #[inline(always)]
    fn add(&self, items: impl Iterator<Item = (Part, f64)>, out: &mut [f64]) {
        let (mut waiting, mut count) = ([(0, 0.0); ROWS_PER_PASS], 0);
        for (part, weight) in items {
            match part {
                Part::Row { start } => {
                    waiting[count] = (start, weight);
                    count = (count + 1) % ROWS_PER_PASS;
                    if count == 0 {
                        self.add_rows(waiting, out);
                    }
                }
                Part::List { start, end } => {
                    for &(bag, other) in &self.lists[start..end] {
                        let Some(out) = out.get_mut(bag) else { break };
                        *out += weight * other;
                    }
                }
            }
        }
        for &row in &waiting[..count] {
            self.add_rows([row], out);
        }
    }

    #[inline(always)]
    fn add_rows<const N: usize>(&self, rows: [(usize, f64); N], out: &mut [f64]) {
        let rows = rows.map(|(start, weight)| (&self.rows[start..start + out.len()], weight));
        for (bag, out) in out.iter_mut().enumerate() {
            for (row, weight) in rows {
                *out += weight * row[bag];
            }
        }
    }
}

/// The Gram, through the column bags that hold each item. `places` has each row item's place among the columns' items.
pub(super) fn overlaps(job: &Job, mixture: Mixture, places: &[Option<usize>]) -> Result<Array2<f64>> {
    /// A band of this many results stays in the L1 cache, and this many values of whole rows in L2.
    const RESULTS_PER_BAND: usize = 2048;
    const VALUES_PER_STRETCH: usize = 1 << 15;
    /// Rows of this many values need no scalar tail.
    const WHOLE_VECTORS: usize = 32;
    let (rows, columns) = (mixture.rows, mixture.columns.unwrap_or(mixture.rows));
    let holders = Holders::new(columns)?;
    let part_of = |place: &Option<usize>| {
        let position = place.and_then(|item| columns.items.binary_search(&item).ok());
        position.map_or(Part::List { start: 0, end: 0 }, |position| holders.parts[position])
    };
    let (parts, width): (Vec<Part>, _) = (places.iter().map(part_of).collect(), holders.bags);
    // A band's bags go through the items together, one stretch at a time.
    let whole = (0..parts.len()).filter(|&item| matches!(parts[item], Part::Row { .. }));
    let ends: Vec<usize> =
        whole.step_by(VALUES_PER_STRETCH.div_ceil(width)).skip(1).chain([parts.len()]).collect();

    let (mut bags, band): (Vec<_>, _) = (rows.bags().collect(), (RESULTS_PER_BAND / width).clamp(1, 16));
    let mut gram = memory::matrix::<f64>(bags.len(), width, "the Gram matrix")?;
    let bands = memory::flat_mut(&mut gram).chunks_mut(band * width).zip(bags.chunks_mut(band));
    job.for_each(bands.enumerate(), |(index, (out, bags))| {
        let lower = ((index + 1) * band).next_multiple_of(WHOLE_VECTORS).min(width);
        let wanted = if mixture.columns.is_none() { lower } else { width };
        out.fill(0.0);
        vectorised!(_simd => for &end in &ends {
            for (out, entries) in out.chunks_mut(width).zip(&mut *bags) {
                let stretch;
                (stretch, *entries) = entries.split_at(entries.iter().take_while(|entry| (entry.0 as usize) < end).count());
                holders.add(stretch.iter().map(|&(item, weight)| (parts[item as usize], weight)), &mut out[..wanted]);
            }
        });
    })?;
    if mixture.columns.is_none() {
        mirror_lower(job, &mut gram)?;
    }
    Ok(gram)
}
