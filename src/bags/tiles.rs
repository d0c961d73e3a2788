//! Reading points feature by feature. One feature of wide rows would miss the cache at every value, so a tile of
//! neighbouring features is read at once.

use super::{Bags, Element, for_values};

pub(super) const FEATURES_PER_TILE: usize = 16;

/// For each of some neighbouring features, its values in up to `ROWS` rows.
pub(super) type Tile<const ROWS: usize> = [[f64; ROWS]; FEATURES_PER_TILE];

impl Bags {
    /// The features from `first` on, as many as there are, of several stored rows.
    #[inline(always)]
    pub(super) fn read_tile<const ROWS: usize>(&self, stored: &[usize], first: usize, tile: &mut Tile<ROWS>) {
        if first + FEATURES_PER_TILE > self.dim {
            for (line, feature) in tile.iter_mut().zip(first..self.dim) {
                self.read_feature(stored, feature, line);
            }
            return;
        }
        for_values!(self.values(), values => fill((&values[first..], self.dim), stored, tile));
    }

    /// |scale · (x − centre)|² of one stored row, summed along the row. That suits rows of several tiles.
    #[inline(always)]
    pub(crate) fn squared_radius(&self, stored: usize, centre: &[f64], scale: f64) -> f64 {
        let mut sums = [0.0; FEATURES_PER_TILE];
        let (centres, last_centres) = centre.as_chunks::<FEATURES_PER_TILE>();
        for_values!(self.values(), values => {
            let (chunks, rest) = values[stored * self.dim..][..self.dim].as_chunks::<FEATURES_PER_TILE>();
            for (chunk, centres) in chunks.iter().zip(centres) {
                add_squares(chunk, centres, scale, &mut sums);
            }
            add_squares(rest, last_centres, scale, &mut sums);
        });
        sums.iter().sum()
    }

    /// Visits each feature in turn, with its values in the `stored` rows. Any further lanes are 0.
    #[inline(always)]
    pub(crate) fn for_each_feature<const ROWS: usize>(
        &self,
        stored: &[usize],
        mut visit: impl FnMut(usize, &[f64; ROWS]),
    ) {
        let tiled = self.dim - self.dim % FEATURES_PER_TILE;
        if tiled > 0 {
            let mut tile = [[0.0; ROWS]; FEATURES_PER_TILE];
            for first in (0..tiled).step_by(FEATURES_PER_TILE) {
                self.read_tile(stored, first, &mut tile);
                for (values, feature) in tile.iter().zip(first..) {
                    visit(feature, values);
                }
            }
        }
        let mut values = [0.0; ROWS];
        for feature in tiled..self.dim {
            self.read_feature(stored, feature, &mut values);
            visit(feature, &values);
        }
    }
}

#[inline(always)]
fn turn<T: Element, U, const ROWS: usize>(
    (values, dim): (&[T], usize),
    stored: &[usize],
    convert: impl Fn(T) -> U,
    tile: &mut [[U; ROWS]; FEATURES_PER_TILE],
) {
    // Copying these first lets all their cache misses overlap.
    const TOGETHER: usize = 32;
    let mut rows = [[T::zeroed(); FEATURES_PER_TILE]; TOGETHER];
    for (stored, first) in stored.chunks(TOGETHER).zip((0..ROWS).step_by(TOGETHER)) {
        for (copy, row) in rows.iter_mut().zip(stored) {
            copy.copy_from_slice(&values[row * dim..][..FEATURES_PER_TILE]);
        }
        rows[stored.len()..].fill([T::zeroed(); FEATURES_PER_TILE]);
        for (feature, line) in tile.iter_mut().enumerate() {
            for (out, row) in line[first..][..TOGETHER].iter_mut().zip(&rows) {
                *out = convert(row[feature]);
            }
        }
    }
}

#[inline(always)]
fn fill<T: Element, const ROWS: usize>(rows: (&[T], usize), stored: &[usize], tile: &mut Tile<ROWS>) {
    if size_of::<T>() > 2 {
        return turn(rows, stored, T::widen, tile);
    }
    // Half floats are slow to widen one by one, so they are turned first.
    let mut turned = [[T::zeroed(); ROWS]; FEATURES_PER_TILE];
    turn(rows, stored, std::convert::identity, &mut turned);
    for (wide, value) in tile.as_flattened_mut().iter_mut().zip(turned.as_flattened()) {
        *wide = value.widen();
    }
}

#[inline(always)]
fn add_squares<T: Element>(values: &[T], centres: &[f64], scale: f64, sums: &mut [f64]) {
    for ((sum, value), centre) in sums.iter_mut().zip(values).zip(centres) {
        *sum += ((value.widen() - centre) * scale).powi(2);
    }
}
