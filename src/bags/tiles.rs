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
        for_values!(self.values(), values => for (lane, row) in (0..ROWS).zip(stored) {
            let mut wide = [0.0; FEATURES_PER_TILE];
            for (wide, value) in wide.iter_mut().zip(&values[row * self.dim + first..][..FEATURES_PER_TILE]) {
                *wide = value.widen();
            }
            for (line, value) in tile.iter_mut().zip(wide) {
                line[lane] = value;
            }
        });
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
