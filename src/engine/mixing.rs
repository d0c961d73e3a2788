//! G = A K Bᵀ for sparse weights A and B on items. Only 64 columns of K exist at a time.

use bytemuck::Zeroable;
use ndarray::Array2;

use super::add_transpose;
use super::lines::{Line, Real};
use super::panels::PANEL;
use crate::bags::Usage;
use crate::runtime::{Job, Result, memory};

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
        let count = self.columns.unwrap_or(self.rows).items.len();
        self.gram(job, &(0..count).collect::<Vec<_>>(), |panel, lines: &mut [Line<f64>]| {
            for (row, line) in lines.iter_mut().enumerate() {
                line.0
                    .iter_mut()
                    .zip(panel * PANEL..count)
                    .for_each(|(out, column)| *out = kernel(row, column));
            }
        })
    }

    /// Column item `m` is lane `slots[m] % 64` of panel `slots[m] / 64`. `fill` writes a panel of K, with a
    /// line for each row item.
    pub(super) fn gram<T: Real>(
        self,
        job: &Job,
        slots: &[usize],
        fill: impl Fn(usize, &mut [Line<T>]) + Sync,
    ) -> Result<Array2<f64>> {
        let columns = self.columns.unwrap_or(self.rows);
        let height = self.rows.bags().len();
        let width = columns.bags().len();
        let row_items = self.rows.items.len();
        let mut gram = memory::matrix::<f64>(height, width, "the Gram matrix")?;
        // Fresh pages that are first read and then written would fault twice.
        job.for_each(memory::flat_mut(&mut gram).chunks_mut(1 << 16), |values| values.fill(0.0))?;
        let panels = slots.iter().max().map_or(0, |last| last / PANEL + 1);
        // For each panel of the wave and each group of 64 row bags, a line for each column item.
        let stride = height.next_multiple_of(PANEL);
        let mut mixed = memory::zeros::<Line<T>>(panels.min(PANELS_PER_WAVE), stride, "the bags by item")?;
        memory::probe::<Line<T>>(job.threads().min(PANELS_PER_WAVE), row_items, "the item kernel")?;
        let row_weights = Weights::new(self.rows, Some)?;
        let simd = pulp::Arch::new();

        for first in (0..panels).step_by(PANELS_PER_WAVE) {
            job.advance(first as f64 / panels as f64)?;
            let wave = first..panels.min(first + PANELS_PER_WAVE);
            job.for_each_with(
                wave.clone().zip(mixed.chunks_mut(stride)),
                || vec![Line::zeroed(); row_items],
                |lines, (panel, mixed)| {
                    fill(panel, lines);
                    for (bag, entries) in row_weights.bags().enumerate() {
                        let group = &mut mixed[bag / PANEL * PANEL..][..PANEL];
                        for (line, sum) in group.iter_mut().zip(mix(simd, lines, entries)) {
                            line.0[bag % PANEL] = T::round_from(sum);
                        }
                    }
                },
            )?;
            let column_weights = Weights::new(columns, |item| {
                let (panel, lane) = (slots[item] / PANEL, slots[item] % PANEL);
                wave.contains(&panel).then(|| (panel - first) * stride + lane)
            })?;
            let bands = memory::flat_mut(&mut gram).chunks_mut(PANEL * width).enumerate().rev();
            job.for_each(bands, |(group, band)| {
                let (top, triangle) = (group * PANEL, self.columns.is_none());
                let needed =
                    column_weights.bags().enumerate().take(if triangle { top + PANEL } else { width });
                for (column, entries) in needed.filter(|(_, entries)| !entries.is_empty()) {
                    let mut sums = mix(simd, &mixed[top..], entries);
                    if let Some(diagonal) = column.checked_sub(top).filter(|_| triangle) {
                        sums[..diagonal].fill(0.0);
                        sums[diagonal] *= 0.5;
                    }
                    band.chunks_exact_mut(width).zip(sums).for_each(|(row, sum)| row[column] += sum);
                }
            })?;
        }
        if self.columns.is_none() {
            add_transpose(job, &mut gram)?;
        }
        Ok(gram)
    }
}

/// For each bag, which lines to add and with what weights.
struct Weights<T> {
    offsets: Vec<usize>,
    entries: Vec<(usize, T)>,
}

impl<T: Real> Weights<T> {
    /// Leaves out the items for which `line` is `None`.
    fn new(usage: &Usage, line: impl Fn(usize) -> Option<usize>) -> Result<Self> {
        let mut offsets = vec![0];
        let mut entries = memory::reserved(usage.entries.len(), "the counts")?;
        for bag in usage.bags() {
            entries.extend(
                bag.iter().filter_map(|&(item, weight)| Some((line(item as usize)?, T::round_from(weight)))),
            );
            offsets.push(entries.len());
        }
        Ok(Self { offsets, entries })
    }

    fn bags(&self) -> impl Iterator<Item = &[(usize, T)]> {
        self.offsets.windows(2).map(|ends| &self.entries[ends[0]..ends[1]])
    }
}

/// Σ weight · line.
fn mix<T: Real>(simd: pulp::Arch, lines: &[Line<T>], entries: &[(usize, T)]) -> [f64; PANEL] {
    simd.dispatch(
        #[inline(always)]
        || {
            let mut totals = [0.0; PANEL];
            for entries in entries.chunks(ENTRIES_PER_SUM) {
                let mut sums = [T::zeroed(); PANEL];
                for &(line, weight) in entries {
                    for (sum, &value) in sums.iter_mut().zip(&lines[line].0) {
                        *sum += weight * value;
                    }
                }
                for (total, sum) in totals.iter_mut().zip(sums) {
                    *total += sum.into();
                }
            }
            totals
        },
    )
}
