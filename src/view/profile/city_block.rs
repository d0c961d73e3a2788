//! Weighted sums of absolute differences between rows of ranks, in single precision.

use ndarray::Array2;

use crate::runtime::{Result, memory, vectorised};

/// A register tile is this many rows against one panel of references.
const ROWS: usize = 4;
const PANEL: usize = 32;

/// The references in panels, each of which has a line for each statistic.
#[derive(Debug)]
pub(super) struct Panels {
    lines: Vec<[f32; PANEL]>,
    count: usize,
    width: usize,
}

impl Panels {
    pub(super) fn new(ranks: &Array2<f64>) -> Result<Self> {
        Self::pack(ranks.dim(), |reference, statistic| ranks[(reference, statistic)] as f32)
    }

    fn pack((count, width): (usize, usize), value: impl Fn(usize, usize) -> f32) -> Result<Self> {
        let mut lines = memory::zeros::<[f32; PANEL]>(count.div_ceil(PANEL), width, "the profiles")?;
        for reference in 0..count {
            let panel = lines[reference / PANEL * width..][..width].iter_mut().enumerate();
            panel.for_each(|(statistic, line)| line[reference % PANEL] = value(reference, statistic));
        }
        Ok(Self { lines, count, width })
    }

    /// From each of `rows` to the references at the rising positions `columns`.
    pub(super) fn distances(
        &self,
        rows: &Array2<f64>,
        columns: &[usize],
        weights: &[f64],
    ) -> Result<Array2<f64>> {
        if columns.len() < self.count {
            let value = |column: usize, statistic: usize| {
                self.lines[columns[column] / PANEL * self.width + statistic][columns[column] % PANEL]
            };
            return Self::pack((columns.len(), self.width), value)?.distances(rows, columns, weights);
        }
        let weights: Vec<f32> =
            (0..self.width).map(|column| weights.get(column).map_or(1.0, |&weight| weight as f32)).collect();
        let mut tiles =
            memory::zeros::<[f32; ROWS]>(rows.nrows().div_ceil(ROWS), self.width, "the profiles")?;
        for (row, values) in rows.rows().into_iter().enumerate() {
            tiles[row / ROWS * self.width..]
                .iter_mut()
                .zip(values)
                .for_each(|(tile, &value)| tile[row % ROWS] = value as f32);
        }
        let mut distances = memory::matrix(rows.nrows(), self.count, "the distances between bags")?;
        for (panel, lines) in self.lines.chunks(self.width).enumerate() {
            for (tile, out) in
                tiles.chunks(self.width).zip(memory::flat_mut(&mut distances).chunks_mut(ROWS * self.count))
            {
                let sums = vectorised!(_simd => tile_sums(tile, lines, &weights));
                for (out, sums) in out.chunks_mut(self.count).zip(sums) {
                    out[panel * PANEL..].iter_mut().zip(sums).for_each(|(out, sum)| *out = f64::from(sum));
                }
            }
        }
        Ok(distances)
    }
}

#[inline(always)]
fn tile_sums(tile: &[[f32; ROWS]], lines: &[[f32; PANEL]], weights: &[f32]) -> [[f32; PANEL]; ROWS] {
    #[inline(always)]
    fn add(sums: &mut [f32; PANEL], value: f32, line: &[f32; PANEL], weight: f32) {
        for lane in 0..PANEL {
            sums[lane] += weight * (value - line[lane]).abs();
        }
    }
    // Named rows stay in registers, where an array of them would not.
    let [mut first, mut second, mut third, mut fourth] = [[0.0; PANEL]; ROWS];
    for ((values, line), &weight) in tile.iter().zip(lines).zip(weights) {
        add(&mut first, values[0], line, weight);
        add(&mut second, values[1], line, weight);
        add(&mut third, values[2], line, weight);
        add(&mut fourth, values[3], line, weight);
    }
    [first, second, third, fourth]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_match_naive_sums_across_the_edges_of_tiles() {
        let matrix = |count, phase: f64| {
            Array2::from_shape_fn((count, 19), |(row, column)| {
                (phase * (row * 19 + column) as f64).sin().abs()
            })
        };
        let (references, rows) = (matrix(2 * PANEL + 1, 1.3), matrix(2 * ROWS + 1, 0.7));
        let weights: Vec<f64> = (0..19).map(f64::from).collect();
        for columns in [(0..references.nrows()).collect(), vec![1, PANEL, 2 * PANEL]] {
            let found = Panels::new(&references).unwrap().distances(&rows, &columns, &weights).unwrap();
            for ((row, column), distance) in found.indexed_iter() {
                let expected =
                    (&rows.row(row) - &references.row(columns[column])).abs().dot(&ndarray::aview1(&weights));
                assert!((distance - expected).abs() < 1e-4);
            }
        }
    }
}
