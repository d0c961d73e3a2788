//! The loops that a gradient adds: a tile's weighted slopes, their pulls on the points, and the transpose.

use std::ops::Range;

use super::{ROWS_PER_SUM, Rows, Tile, WIDEST_STRIP, add_widened, argument, strips};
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
    mass: &mut Line<f64>,
) {
    let lines = &mut tile[rows.range.clone()];
    let weights = &rows.weights.0[rows.range];
    lanes.enable(
        #[inline(always)]
        move || {
            let factor = lanes.constant(rows.factor);
            let mut slope_sums: Line<L::Real> = bytemuck::Zeroable::zeroed();
            for strip in strips::<L>() {
                let zeros = [lanes.constant(0.0); WIDEST_STRIP];
                let (mut totals, mut factors) = (zeros, zeros);
                for v in 0..L::STRIP {
                    factors[v] = lanes.load(column_factors, strip + v);
                }
                for (lines, weights) in lines.chunks_mut(ROWS_PER_SUM).zip(weights.chunks(ROWS_PER_SUM)) {
                    let mut sums = zeros;
                    for (line, &weight) in lines.iter_mut().zip(weights) {
                        for v in 0..L::STRIP {
                            let exponent = argument::<L, SCALED>(lanes, line, strip + v, factor);
                            let weight = lanes.mul(lanes.splat(weight), factors[v]);
                            let slope = lanes.mul(formula.slope(lanes, exponent), weight);
                            sums[v] = lanes.add(sums[v], slope);
                            lanes.store(line, strip + v, slope);
                        }
                    }
                    for v in 0..L::STRIP {
                        totals[v] = lanes.add(totals[v], sums[v]);
                    }
                }
                for v in 0..L::STRIP {
                    lanes.store(&mut slope_sums, strip + v, totals[v]);
                }
            }
            for lane in 0..PANEL {
                slope_sums.0[lane] = slope_sums.0[lane].magnitude();
            }
            add_widened(&slope_sums, 1.0, mass);
        },
    );
}

#[inline(never)]
pub(super) fn pull<L: Lanes, const DOT: bool>(
    lanes: L,
    subtract_after: bool,
    tile: &Tile<L::Real>,
    rows: Range<usize>,
    [x, y]: [&[Line<L::Real>]; 2],
    pulls: &mut [Line<L::Real>],
) {
    lanes.enable(
        #[inline(always)]
        move || {
            for strip in strips::<L>() {
                let minus_sums = [lanes.constant(0.0); WIDEST_STRIP];
                let mut strip = Strip { lanes, strip, tile, rows: rows.clone(), minus_sums };
                let mut done = 0;
                while done < x.len() {
                    let (sides, pulls) = ([&x[done..], &y[done..]], &mut pulls[done..]);
                    done += if DOT && subtract_after && done == 0 {
                        strip.pull_some::<DOT, true>(sides, pulls)
                    } else {
                        strip.pull_some::<DOT, false>(sides, pulls)
                    };
                }
            }
        },
    );
}

/// Some rows of one strip of a tile.
struct Strip<'a, L: Lanes> {
    lanes: L,
    strip: usize,
    tile: &'a Tile<L::Real>,
    rows: Range<usize>,
    /// Minus the sums over the rows, once a pull with `SUM` has found them.
    minus_sums: [L::Vector; WIDEST_STRIP],
}

impl<L: Lanes> Strip<'_, L> {
    /// Pulls as many of the first features as fill the registers, and returns their number.
    #[inline(always)]
    fn pull_some<const DOT: bool, const SUM: bool>(
        &mut self,
        sides: [&[Line<L::Real>]; 2],
        pulls: &mut [Line<L::Real>],
    ) -> usize {
        // The difference form holds y in registers too, so it takes fewer features at a time.
        let most = match (DOT, L::STRIP) {
            (false, _) => 2,
            (true, 2) => 5,
            (true, _) => 4,
        };
        // Small groups wait on their own sums, so the groups are of about one size.
        match pulls.len() / pulls.len().div_ceil(most) {
            5 if most == 5 => self.pull::<DOT, SUM, 5>(sides, pulls),
            4 if DOT => self.pull::<DOT, SUM, 4>(sides, pulls),
            3 if DOT => self.pull::<DOT, SUM, 3>(sides, pulls),
            2 => self.pull::<DOT, SUM, 2>(sides, pulls),
            _ => self.pull::<DOT, SUM, 1>(sides, pulls),
        }
    }

    #[inline(always)]
    fn pull<const DOT: bool, const SUM: bool, const COUNT: usize>(
        &mut self,
        [x, y]: [&[Line<L::Real>]; 2],
        pulls: &mut [Line<L::Real>],
    ) -> usize {
        let (lanes, x, y, pulls) = (self.lanes, &x[..COUNT], &y[..COUNT], &mut pulls[..COUNT]);
        // The minima change nothing, but spare the loop its bounds checks.
        let strip = self.strip.min(PANEL / L::WIDTH - L::STRIP);
        let mut sums = [[lanes.constant(0.0); WIDEST_STRIP]; COUNT];
        for row in self.rows.start..self.rows.end.min(PANEL) {
            let line = &self.tile[row];
            for k in 0..COUNT {
                let x = lanes.splat(x[k].0[row]);
                for v in 0..L::STRIP {
                    let displacement = if DOT { x } else { lanes.sub(x, lanes.load(&y[k], strip + v)) };
                    sums[k][v] = lanes.mul_add(lanes.load(line, strip + v), displacement, sums[k][v]);
                }
            }
            for v in 0..if SUM { L::STRIP } else { 0 } {
                self.minus_sums[v] = lanes.sub(self.minus_sums[v], lanes.load(line, strip + v));
            }
        }
        for k in 0..COUNT {
            for v in 0..L::STRIP {
                let sum = if DOT {
                    lanes.mul_add(self.minus_sums[v], lanes.load(&y[k], strip + v), sums[k][v])
                } else {
                    sums[k][v]
                };
                let total = lanes.add(lanes.load(&pulls[k], strip + v), sum);
                lanes.store(&mut pulls[k], strip + v, total);
            }
        }
        COUNT
    }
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
    for step in 0..L::WIDTH.ilog2() {
        let halves = square;
        for row in 0..L::WIDTH / 2 {
            let (a, b) = (halves[row], halves[row + L::WIDTH / 2]);
            [square[2 * row], square[2 * row + 1]] =
                if step == 0 { lanes.first_zip(a, b) } else { lanes.zip(a, b) };
        }
    }
    square
}
