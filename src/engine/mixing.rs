//! G = A K Bᵀ for sparse weights A and B on items. Only 64 columns of K exist at a time.
//!
//! Where A is B, only the triangle of K below the diagonal is used, and G is that product plus its transpose. A row
//! item then meets only the columns before it, so there is least work if the most frequent items come first.

use std::ops::Range;

use bytemuck::Zeroable;
use ndarray::Array2;
use pulp::Simd;

use super::add_transpose;
use super::lines::{Line, Real};
use super::panels::PANEL;
use crate::bags::Usage;
use crate::runtime::{Job, Result, memory, vectorised};

/// Panels of column items whose part of A K is kept at once. A group of 64 bags' share stays in the L2 cache.
const PANELS_PER_WAVE: usize = 32;
/// Sums over a bag's items restart after this many, which bounds their rounding error.
const ENTRIES_PER_SUM: usize = 24;

/// The row bags, and the column bags unless they are the same.
#[derive(Clone, Copy)]
pub(crate) struct Mixture<'a> {
    pub(crate) rows: &'a Usage,
    pub(crate) columns: Option<&'a Usage>,
}

impl Mixture<'_> {
    /// G under a kernel that is looked up by the positions of a row item and a column item.
    pub(crate) fn gram_of_table(
        self,
        job: &Job,
        kernel: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Array2<f64>> {
        let [rows, columns] = [self.rows, self.columns.unwrap_or(self.rows)]
            .map(|side| (0..side.items.len()).collect::<Vec<_>>());
        self.gram(job, [&rows, &columns], |panel, row_panels, lines: &mut [Line<f64>]| {
            for (row, line) in lines[..rows.len()].iter_mut().enumerate().skip(row_panels.start * PANEL) {
                let outs = line.0.iter_mut().zip(&columns[panel * PANEL..]);
                outs.for_each(|(out, &column)| *out = kernel(row, column));
            }
        })
    }

    /// `slots` are those of the row items and of the column items. Slot `s` is lane `s % 64` of panel `s / 64`. `fill`
    /// writes K for a panel of columns and a range of row panels, into a line for each row slot.
    pub(super) fn gram<T: Real>(
        self,
        job: &Job,
        slots: [&[usize]; 2],
        fill: impl Fn(usize, Range<usize>, &mut [Line<T>]) + Sync,
    ) -> Result<Array2<f64>> {
        let rows = Weights::<T>::new(job, self.rows, slots[0])?;
        let columns = self.columns.map(|columns| Weights::new(job, columns, slots[1])).transpose()?;
        let (is_triangle, columns) = (columns.is_none(), columns.as_ref().unwrap_or(&rows));
        let (height, width) = (rows.offsets.len() - 1, columns.offsets.len() - 1);
        let [row_panels, panels] = slots.map(|slots| slots.iter().max().map_or(0, |last| last / PANEL + 1));
        let mut values = job.zeros((height, width), PANEL, "the Gram matrix")?;
        // For each panel of the wave and each group of 64 row bags, a line for each column item.
        let stride = height.next_multiple_of(PANEL);
        let mut mixed: Vec<Line<T>> =
            job.zeros((panels.min(PANELS_PER_WAVE), stride), 1, "the bags by item")?;
        memory::probe::<Line<T>>(job.threads().min(PANELS_PER_WAVE), row_panels * PANEL, "the item kernel")?;

        for first in (0..panels).step_by(PANELS_PER_WAVE) {
            job.advance(first as f64 / panels as f64)?;
            let wave = first..panels.min(first + PANELS_PER_WAVE);
            job.for_each_with(
                wave.clone().zip(mixed.chunks_mut(stride)),
                || vec![Line::zeroed(); row_panels * PANEL],
                |lines, (panel, mixed)| {
                    let needed = if is_triangle { panel } else { 0 }..row_panels;
                    fill(panel, needed.clone(), lines);
                    if is_triangle {
                        let diagonal = lines[panel * PANEL..][..PANEL].iter_mut().flat_map(|line| &mut line.0);
                        diagonal.for_each(|value| *value = *value * T::round_from(0.5));
                    }
                    vectorised!(simd => for bag in 0..height {
                        let (sums, mut narrow) = (mix(simd, rows.within(bag, &needed), |slot| &lines[slot]), [T::zeroed(); PANEL]);
                        narrow.iter_mut().zip(&sums).for_each(|(narrow, &sum)| *narrow = T::round_from(sum));
                        for (line, sum) in mixed[bag / PANEL * PANEL..][..PANEL].iter_mut().zip(std::hint::black_box(&narrow)) {
                            line.0[bag % PANEL] = *sum;
                        }
                    });
                },
            )?;
            let entries: Vec<_> = (0..width).map(|column| columns.within(column, &wave)).collect();
            // Until the last wave, each band of 64 rows is held column after column.
            job.for_each(values.chunks_mut(PANEL * width).enumerate(), |(group, band)| {
                let line = |slot: usize| &mixed[(slot / PANEL - first) * stride + group * PANEL + slot % PANEL];
                let columns = band.chunks_exact_mut(band.len() / width).zip(&entries);
                vectorised!(simd => for (totals, entries) in columns.filter(|(_, entries)| !entries.is_empty()) {
                    totals.iter_mut().zip(&mix(simd, entries, line)).for_each(|(total, sum)| *total += sum);
                });
            })?;
        }
        memory::probe::<f64>(job.threads() * PANEL.min(height), width, "the Gram matrix")?;
        job.for_each_with(values.chunks_mut(PANEL * width), Vec::new, turn_into_rows(width))?;
        let mut gram = Array2::from_shape_vec((height, width), values).expect("it holds whole rows");
        if is_triangle {
            add_transpose(job, &mut gram)?;
        }
        Ok(gram)
    }
}

/// Reorders a band that is held column after column, through a copy.
fn turn_into_rows(width: usize) -> impl Fn(&mut Vec<f64>, &mut [f64]) {
    /// Columns that stay in the nearest cache.
    const STRETCH: usize = 32;
    move |copy, band| {
        band.clone_into(copy);
        let height = band.len() / width;
        for (stretch, columns) in copy.chunks(STRETCH * height).enumerate() {
            for (row, out) in band.chunks_mut(width).enumerate() {
                let outs = out[stretch * STRETCH..].iter_mut().zip(columns.chunks_exact(height));
                outs.for_each(|(out, column)| *out = column[row]);
            }
        }
    }
}

/// For each bag, the slots of its items, rising, with their weights.
struct Weights<'a, T> {
    offsets: &'a [usize],
    entries: Vec<(usize, T)>,
}

impl<'a, T: Real> Weights<'a, T> {
    fn new(job: &Job, usage: &'a Usage, slots: &[usize]) -> Result<Self> {
        let mut entries = memory::reserved(usage.entries.len(), "the counts")?;
        entries.extend(
            usage.entries.iter().map(|&(item, weight)| (slots[item as usize], T::round_from(weight))),
        );
        let mut rest = &mut entries[..];
        let bags = usage.bags().filter_map(|bag| rest.split_off_mut(..bag.len()));
        job.for_each(bags, |entries| entries.sort_unstable_by_key(|entry| entry.0))?;
        Ok(Self { offsets: &usage.offsets, entries })
    }

    /// A bag's entries in some panels.
    #[inline(always)]
    fn within(&self, bag: usize, panels: &Range<usize>) -> &[(usize, T)] {
        let entries = &self.entries[self.offsets[bag]..self.offsets[bag + 1]];
        let before = |panel: usize| match entries.last() {
            Some(last) if last.0 >= panel * PANEL => entries.partition_point(|entry| entry.0 < panel * PANEL),
            _ => entries.len(),
        };
        &entries[before(panels.start)..before(panels.end)]
    }
}

/// Σ weight · line.
#[inline(always)]
fn mix<'a, T: Real>(
    simd: impl Simd,
    entries: &[(usize, T)],
    line: impl Fn(usize) -> &'a Line<T>,
) -> [f64; PANEL] {
    let mut totals = [0.0; PANEL];
    for entries in entries.chunks(ENTRIES_PER_SUM) {
        let mut sums = Line::zeroed();
        for &(slot, weight) in entries {
            sums = T::multiply_add(simd, *line(slot), Line([weight; PANEL]), sums);
        }
        // Without this the widening would be merged into the loop, and split its vectors.
        for (total, &sum) in totals.iter_mut().zip(&std::hint::black_box(sums).0) {
            *total += sum.into();
        }
    }
    totals
}
