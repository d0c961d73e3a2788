//! The loops that a gradient adds: a tile's weighted slopes, their pulls on the points, and the transpose.

use super::{Rows, Tile, WIDEST_STRIP, strips};
use crate::engine::cpu::lanes::Lanes;
use crate::engine::lines::{Line, Real};
use crate::engine::panels::PANEL;
use crate::kernel::Formula;

#[inline(never)]
pub(super) fn weigh<L: Lanes, const SCALED: bool>(
    lanes: L,
    formula: impl Formula,
    tile: &mut Tile<L::Real>,
    rows: Rows<L::Real>,
    column_factors: &Line<L::Real>,
    mass: &mut Line<L::Real>,
) {
    let lines = &mut tile[rows.range.clone()];
    let weights = &rows.weights.0[rows.range];
    lanes.enable(
        #[inline(always)]
        move || {
            let factor = lanes.constant(rows.factor);
            let mut slope_sums: Line<L::Real> = bytemuck::Zeroable::zeroed();
            for strip in strips::<L>() {
                let mut sums = [lanes.constant(0.0); WIDEST_STRIP];
                let mut factors = sums;
                for v in 0..L::STRIP {
                    factors[v] = lanes.load(column_factors, strip + v);
                }
                for (line, &weight) in lines.iter_mut().zip(weights) {
                    for v in 0..L::STRIP {
                        let exponent = lanes.load(line, strip + v);
                        let exponent = if SCALED { lanes.mul(exponent, factor) } else { exponent };
                        let slope = lanes.mul(formula.slope(lanes, exponent), lanes.splat(weight));
                        sums[v] = lanes.add(sums[v], slope);
                        lanes.store(line, strip + v, lanes.mul(slope, factors[v]));
                    }
                }
                for v in 0..L::STRIP {
                    lanes.store(&mut slope_sums, strip + v, lanes.mul(sums[v], factors[v]));
                }
            }
            for lane in 0..PANEL {
                mass.0[lane] += slope_sums.0[lane].magnitude();
            }
        },
    );
}

#[inline(never)]
pub(super) fn pull<L: Lanes, const DOT: bool>(
    lanes: L,
    subtract_after: bool,
    tile: &[Line<L::Real>],
    x: &[Line<L::Real>],
    y: &[Line<L::Real>],
    pulls: &mut [Line<L::Real>],
) {
    lanes.enable(
        #[inline(always)]
        move || {
            for strip in strips::<L>() {
                let mut minus_sums = [lanes.constant(0.0); WIDEST_STRIP];
                if subtract_after {
                    for line in tile {
                        for v in 0..L::STRIP {
                            minus_sums[v] = lanes.sub(minus_sums[v], lanes.load(line, strip + v));
                        }
                    }
                }
                let mut done = 0;
                while done < x.len() {
                    let (x, y, pulls) = (&x[done..], &y[done..], &mut pulls[done..]);
                    // The difference form holds y in registers too, so it takes fewer features at a time.
                    done += match x.len() {
                        4 | 6.. if DOT => {
                            pull_features::<L, DOT, 4>(lanes, strip, tile, &minus_sums, x, y, pulls)
                        }
                        3 | 5 if DOT => {
                            pull_features::<L, DOT, 3>(lanes, strip, tile, &minus_sums, x, y, pulls)
                        }
                        2.. => pull_features::<L, DOT, 2>(lanes, strip, tile, &minus_sums, x, y, pulls),
                        _ => pull_features::<L, DOT, 1>(lanes, strip, tile, &minus_sums, x, y, pulls),
                    };
                }
            }
        },
    );
}

/// One strip of the first `COUNT` features. Returns `COUNT`.
#[inline(always)]
fn pull_features<L: Lanes, const DOT: bool, const COUNT: usize>(
    lanes: L,
    strip: usize,
    tile: &[Line<L::Real>],
    minus_sums: &[L::Vector; WIDEST_STRIP],
    x: &[Line<L::Real>],
    y: &[Line<L::Real>],
    pulls: &mut [Line<L::Real>],
) -> usize {
    let (x, y, pulls) = (&x[..COUNT], &y[..COUNT], &mut pulls[..COUNT]);
    let mut sums = [[lanes.constant(0.0); WIDEST_STRIP]; COUNT];
    for (line, row) in tile.iter().zip(0..PANEL) {
        for k in 0..COUNT {
            let x = lanes.splat(x[k].0[row]);
            for v in 0..L::STRIP {
                let displacement = if DOT { x } else { lanes.sub(x, lanes.load(&y[k], strip + v)) };
                sums[k][v] = lanes.mul_add(lanes.load(line, strip + v), displacement, sums[k][v]);
            }
        }
    }
    for k in 0..COUNT {
        for v in 0..L::STRIP {
            let sum = if DOT {
                lanes.mul_add(minus_sums[v], lanes.load(&y[k], strip + v), sums[k][v])
            } else {
                sums[k][v]
            };
            let total = lanes.add(lanes.load(&pulls[k], strip + v), sum);
            lanes.store(&mut pulls[k], strip + v, total);
        }
    }
    COUNT
}

/// The transpose of one vector-sized square of a tile: zipping its halves log₂ WIDTH times.
#[inline(always)]
pub(super) fn transposed_square<L: Lanes>(
    lanes: L,
    tile: &Tile<L::Real>,
    down: usize,
    across: usize,
) -> [L::Vector; 16] {
    let mut square = [lanes.constant(0.0); 16];
    for row in 0..L::WIDTH {
        square[row] = lanes.load(&tile[down * L::WIDTH + row], across);
    }
    for _ in 0..L::WIDTH.ilog2() {
        let halves = square;
        for row in 0..L::WIDTH / 2 {
            [square[2 * row], square[2 * row + 1]] = lanes.zip(halves[row], halves[row + L::WIDTH / 2]);
        }
    }
    square
}
