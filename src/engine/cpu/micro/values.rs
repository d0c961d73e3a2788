//! The loops that a Gram needs: a tile's exponents, and the formula with pooling.

use std::ops::Range;

use super::{HEIGHT, ROWS_PER_SUM, Rows, Tile, WIDEST_STRIP, add_widened, strips};
use crate::engine::cpu::lanes::Lanes;
use crate::engine::lines::Line;
use crate::engine::panels::{PANEL, PointPanel};
use crate::kernel::Formula;

/// The share of the exponents that comes from `features`: written if they are the `FIRST`, else added.
#[inline(never)]
pub(super) fn exponents<L: Lanes, const DOT: bool, const FIRST: bool>(
    lanes: L,
    unit: f64,
    features: Range<usize>,
    rows: PointPanel<L::Real>,
    columns: PointPanel<L::Real>,
    tile: &mut Tile<L::Real>,
) {
    let x = &rows.coordinates[features.clone()];
    let y = &columns.coordinates[features];
    lanes.enable(
        #[inline(always)]
        move || {
            let zero = lanes.constant(0.0);
            let per_squared_distance = lanes.constant(-0.5 * unit * unit);
            for strip in strips::<L>() {
                for top in (0..rows.len.min(PANEL).div_ceil(HEIGHT)).map(|group| group * HEIGHT % PANEL) {
                    // Starting from one norm and ending with the other halves the partial sums, and their errors.
                    let mut sums = [[zero; WIDEST_STRIP]; HEIGHT];
                    if DOT && FIRST {
                        for v in 0..L::STRIP {
                            for row in 0..HEIGHT {
                                sums[row][v] = lanes.load(columns.half_norms, strip + v);
                            }
                        }
                    }
                    for (x, y) in x.iter().zip(y) {
                        for row in 0..HEIGHT {
                            let x = lanes.splat(x.0[top + row]);
                            for v in 0..L::STRIP {
                                let y = lanes.load(y, strip + v);
                                let (a, b) = if DOT { (x, y) } else { (lanes.sub(x, y), lanes.sub(x, y)) };
                                sums[row][v] = lanes.mul_add(a, b, sums[row][v]);
                            }
                        }
                    }
                    for row in 0..HEIGHT {
                        let line = &mut tile[top + row];
                        for v in 0..L::STRIP {
                            let sum = sums[row][v];
                            let exponent = match (DOT, FIRST) {
                                (true, true) => lanes.add(sum, lanes.splat(rows.half_norms.0[top + row])),
                                (true, false) => lanes.add(sum, lanes.load(line, strip + v)),
                                (false, true) => lanes.mul(sum, per_squared_distance),
                                (false, false) => {
                                    lanes.mul_add(sum, per_squared_distance, lanes.load(line, strip + v))
                                }
                            };
                            lanes.store(line, strip + v, exponent);
                        }
                    }
                }
            }
        },
    );
}

#[inline(never)]
pub(super) fn pool<L: Lanes, const SCALED: bool>(
    lanes: L,
    formula: impl Formula,
    tile: &Tile<L::Real>,
    rows: Rows<L::Real>,
    share: f64,
    pooled: &mut Line<f64>,
) {
    let lines = &tile[rows.range.clone()];
    let weights = &rows.weights.0[rows.range];
    lanes.enable(
        #[inline(always)]
        move || {
            let zero = lanes.constant(0.0);
            let factor = lanes.constant(rows.factor);
            let mut result: Line<L::Real> = bytemuck::Zeroable::zeroed();
            for strip in strips::<L>() {
                let mut totals = [zero; WIDEST_STRIP];
                for (lines, weights) in lines.chunks(ROWS_PER_SUM).zip(weights.chunks(ROWS_PER_SUM)) {
                    let mut sums = [zero; WIDEST_STRIP];
                    for (line, &weight) in lines.iter().zip(weights) {
                        for v in 0..L::STRIP {
                            let exponent = lanes.load(line, strip + v);
                            let exponent = if SCALED { lanes.mul(exponent, factor) } else { exponent };
                            sums[v] =
                                lanes.mul_add(formula.value(lanes, exponent), lanes.splat(weight), sums[v]);
                        }
                    }
                    for v in 0..L::STRIP {
                        totals[v] = lanes.add(totals[v], sums[v]);
                    }
                }
                for v in 0..L::STRIP {
                    lanes.store(&mut result, strip + v, totals[v]);
                }
            }
            add_widened(&result, share, pooled);
        },
    );
}
