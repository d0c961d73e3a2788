//! The loops that a Gram needs: a tile's exponents, and the formula with pooling.

use std::ops::Range;

use super::{HEIGHT, ROWS_PER_SUM, Rows, Tile, WIDEST_STRIP, add_widened, argument, strips};
use crate::engine::cpu::lanes::Lanes;
use crate::engine::lines::Line;
use crate::engine::panels::{PANEL, PointPanel};
use crate::kernel::Formula;

/// Rows of the taller register tile.
const TALL: usize = 6;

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
    let rows = PointPanel { coordinates: &rows.coordinates[features.clone()], ..rows };
    let columns = PointPanel { coordinates: &columns.coordinates[features], ..columns };
    lanes.enable(
        #[inline(always)]
        move || {
            let (len, factor) = (rows.len.min(PANEL), lanes.constant(-0.5 * unit * unit));
            for strip in strips::<L>() {
                let mut top = 0;
                // Subtractions disturb the order of the multiply-adds, whose latency eight sums only just hide.
                // Twelve do better, unless the features are few.
                while !DOT && !FIRST && L::STRIP == 2 && top + HEIGHT < len {
                    register_tile::<L, DOT, FIRST, TALL>(lanes, factor, [top, strip], [rows, columns], tile);
                    top += TALL;
                }
                while top < len {
                    register_tile::<L, DOT, FIRST, HEIGHT>(
                        lanes,
                        factor,
                        [top, strip],
                        [rows, columns],
                        tile,
                    );
                    top += HEIGHT;
                }
            }
        },
    );
}

/// [`exponents`] for `ROWS` rows of one strip. `factor` multiplies squared distances.
#[inline(always)]
fn register_tile<L: Lanes, const DOT: bool, const FIRST: bool, const ROWS: usize>(
    lanes: L,
    factor: L::Vector,
    [top, strip]: [usize; 2],
    [rows, columns]: [PointPanel<L::Real>; 2],
    tile: &mut Tile<L::Real>,
) {
    // This changes nothing, but spares the loop its bounds checks.
    let top = top.min(PANEL - ROWS);
    // Starting from one norm and ending with the other halves the partial sums, and their errors.
    let mut sums = [[lanes.constant(0.0); WIDEST_STRIP]; ROWS];
    if DOT && FIRST {
        for v in 0..L::STRIP {
            for row in 0..ROWS {
                sums[row][v] = lanes.load(columns.half_norms, strip + v);
            }
        }
    }
    for (x, y) in rows.coordinates.iter().zip(columns.coordinates) {
        for row in 0..ROWS {
            let x = lanes.splat(x.0[top + row]);
            for v in 0..L::STRIP {
                let y = lanes.load(y, strip + v);
                let (a, b) = if DOT { (x, y) } else { (lanes.sub(x, y), lanes.sub(x, y)) };
                sums[row][v] = lanes.mul_add(a, b, sums[row][v]);
            }
        }
    }
    for row in 0..ROWS {
        let line = &mut tile[top + row];
        for v in 0..L::STRIP {
            let sum = sums[row][v];
            let exponent = match (DOT, FIRST) {
                (true, true) => lanes.add(sum, lanes.splat(rows.half_norms.0[top + row])),
                (true, false) => lanes.add(sum, lanes.load(line, strip + v)),
                (false, true) => lanes.mul(sum, factor),
                (false, false) => lanes.mul_add(sum, factor, lanes.load(line, strip + v)),
            };
            lanes.store(line, strip + v, exponent);
        }
    }
}

#[inline(never)]
pub(super) fn pool<L: Lanes, const SCALED: bool, F: Formula>(
    lanes: L,
    formula: F,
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
            // A wider strip has enough independent work without help.
            let (in_halves, in_turns) = (F::IS_LONG && L::STRIP == 2, L::STRIP == 2);
            let mut halves = [[zero; 2]; ROWS_PER_SUM];
            let mut result: Line<L::Real> = bytemuck::Zeroable::zeroed();
            for strip in strips::<L>() {
                let mut totals = [zero; WIDEST_STRIP];
                for (lines, weights) in lines.chunks(ROWS_PER_SUM).zip(weights.chunks(ROWS_PER_SUM)) {
                    if in_halves {
                        for (line, halves) in lines.iter().zip(&mut halves) {
                            for v in 0..2 {
                                halves[v] = formula
                                    .begin(lanes, argument::<L, SCALED>(lanes, line, strip + v, factor));
                            }
                        }
                    }
                    let mut sums = [zero; WIDEST_STRIP];
                    for ((line, &weight), halves) in lines.iter().zip(weights).zip(&halves) {
                        for v in 0..L::STRIP {
                            let begun = if in_halves {
                                halves[v]
                            } else {
                                formula.begin(lanes, argument::<L, SCALED>(lanes, line, strip + v, factor))
                            };
                            let value = if in_turns && v == 1 {
                                formula.finish_otherwise(lanes, begun)
                            } else {
                                formula.finish(lanes, begun)
                            };
                            sums[v] = lanes.mul_add(value, lanes.splat(weight), sums[v]);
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
