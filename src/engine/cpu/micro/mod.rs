//! The micro-kernels, written once over [`Lanes`]. They hand each other one tile, which stays in the L1 cache,
//! so that each form and each formula is compiled once, and not once for every combination.
#![expect(clippy::needless_range_loop, reason = "register arrays need indices that unroll to constants")]

mod slopes;
mod values;

use std::ops::Range;

use slopes::{pull, transposed_square, weigh};
use values::{exponents, pool};

use super::lanes::Lanes;
use crate::engine::frame::FEATURES_PER_SUM;
use crate::engine::lines::{Line, Real};
use crate::engine::packing::Run;
use crate::engine::panels::{PANEL, PointPanel};
use crate::kernel::formula::ModeratePowerOfTwo;
use crate::kernel::{Family, Formula, Term, for_formula};

/// A value for each pair: a line for each row point, a lane for each column point.
pub(super) type Tile<T> = [Line<T>; PANEL];

/// Rows of a register tile.
pub(super) const HEIGHT: usize = 4;
/// The most that [`Lanes::STRIP`] can be.
const WIDEST_STRIP: usize = 4;
/// Sums over rows restart after this many, which bounds their rounding error even when all terms are equal.
const ROWS_PER_SUM: usize = 16;

/// What a tile holds for each pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Product {
    /// −|x − y|²/2, from the inner product and the norms.
    Dot,
    /// −|unit · (x − y)|²/2.
    Difference,
    /// x·y. The panels' norms are zero.
    Inner,
}

/// Some rows of a tile of exponents, and the formula to apply to `factor` times each.
pub(super) struct Rows<'a, T> {
    pub(super) range: Range<usize>,
    pub(super) weights: &'a Line<T>,
    pub(super) term: &'a Term,
    pub(super) factor: f64,
    /// No power of two in a Gaussian or an exponential kernel is below 2⁻¹⁰⁰.
    pub(super) moderate: bool,
}

impl<T> Rows<'_, T> {
    fn is_moderate_power(&self) -> bool {
        self.moderate && matches!(self.term.family, Family::Gaussian | Family::Exponential { .. })
    }
}

pub(super) trait MicroKernels<T: Real>: Send + Sync {
    fn exponents(
        &self,
        product: Product,
        unit: f64,
        rows: PointPanel<T>,
        columns: PointPanel<T>,
        tile: &mut Tile<T>,
    );

    /// pooled[b] += share · Σ_a w_a value(tile[a][b]).
    fn pool(&self, tile: &Tile<T>, rows: Rows<T>, share: f64, pooled: &mut Line<f64>);

    /// sums[r] += Σ w_b pooled[b] over the lanes of run r, and pooled ← 0.
    fn drain(&self, pooled: &mut Line<f64>, weights: &Line<T>, runs: &[Run], sums: &mut [f64]);

    /// tile[a][b] ← w_a · column_factors[b] · slope(tile[a][b]), and mass[b] += Σ_a |tile[a][b]|.
    fn weigh(&self, tile: &mut Tile<T>, rows: Rows<T>, column_factors: &Line<T>, mass: &mut Line<f64>);

    /// pulls[k][b] += Σ over the `range` of a of tile[a][b] · (x_ak − y_bk), or · x_ak for inner products.
    /// The dot form subtracts once, after the sum.
    fn pull(
        &self,
        product: Product,
        tile: &Tile<T>,
        range: Range<usize>,
        rows: PointPanel<T>,
        columns: PointPanel<T>,
        pulls: &mut [Line<T>],
    );

    /// scaled[k][b] ← factors[b] · lines[k][b].
    fn scale(&self, lines: &[Line<T>], factors: &Line<T>, scaled: &mut [Line<T>]);

    /// totals[k][b] += factors[b] · lines[k][b].
    fn add_scaled(&self, lines: &[Line<T>], factors: &Line<T>, totals: &mut [Line<T>]);

    /// lines[a][b] ← value(factor · lines[a][b]).
    fn evaluate(&self, lines: &mut [Line<T>], term: &Term, factor: f64);

    /// tile += part.
    fn add_tile(&self, part: &Tile<T>, tile: &mut Tile<T>);

    fn transpose(&self, tile: &mut Tile<T>);

    /// totals += factor · lines.
    fn accumulate(&self, lines: &[Line<T>], factor: f64, totals: &mut [Line<f64>]);
}

impl<L: Lanes> MicroKernels<L::Real> for L {
    fn exponents(
        &self,
        product: Product,
        unit: f64,
        rows: PointPanel<L::Real>,
        columns: PointPanel<L::Real>,
        tile: &mut Tile<L::Real>,
    ) {
        let (lanes, dim) = (*self, rows.coordinates.len());
        for first in (0..dim).step_by(FEATURES_PER_SUM) {
            let features = first..dim.min(first + FEATURES_PER_SUM);
            match (product != Product::Difference, first == 0) {
                (true, true) => exponents::<L, true, true>(lanes, unit, features, rows, columns, tile),
                (true, false) => exponents::<L, true, false>(lanes, unit, features, rows, columns, tile),
                (false, true) => exponents::<L, false, true>(lanes, unit, features, rows, columns, tile),
                (false, false) => exponents::<L, false, false>(lanes, unit, features, rows, columns, tile),
            }
        }
    }

    fn pool(&self, tile: &Tile<L::Real>, rows: Rows<L::Real>, share: f64, pooled: &mut Line<f64>) {
        match (rows.is_moderate_power(), rows.factor == 1.0) {
            (true, true) => pool::<L, false, _>(*self, ModeratePowerOfTwo {}, tile, rows, share, pooled),
            (true, false) => pool::<L, true, _>(*self, ModeratePowerOfTwo {}, tile, rows, share, pooled),
            _ => {
                for_formula!(rows.term, formula => pool::<L, true, _>(*self, formula, tile, rows, share, pooled))
            }
        }
    }

    fn drain(&self, pooled: &mut Line<f64>, weights: &Line<L::Real>, runs: &[Run], sums: &mut [f64]) {
        self.enable(
            #[inline(always)]
            move || {
                // The padding lets each run be read in whole vectors, with the lanes past its end masked.
                const CHUNK: usize = 8;
                let mut terms = [0.0; PANEL + CHUNK];
                for lane in 0..PANEL {
                    terms[lane] = std::mem::take(&mut pooled.0[lane]) * weights.0[lane].into();
                }
                if runs.len() == PANEL {
                    return sums.iter_mut().zip(&terms[..PANEL]).for_each(|(sum, term)| *sum += term);
                }
                for (run, sum) in runs.iter().zip(sums) {
                    let (mut chains, mut first) = ([0.0; CHUNK], run.lanes.start);
                    while first < run.lanes.end.min(PANEL) {
                        let chunk = &terms[first..first + CHUNK];
                        let left = (run.lanes.end - first) as f64;
                        for lane in 0..CHUNK {
                            chains[lane] += if (lane as f64) < left { chunk[lane] } else { 0.0 };
                        }
                        first += CHUNK;
                    }
                    let [a, b, c, d, e, f, g, h] = chains;
                    *sum += ((a + e) + (c + g)) + ((b + f) + (d + h));
                }
            },
        );
    }

    fn weigh(
        &self,
        tile: &mut Tile<L::Real>,
        rows: Rows<L::Real>,
        column_factors: &Line<L::Real>,
        mass: &mut Line<f64>,
    ) {
        if rows.is_moderate_power() && rows.factor == 1.0 {
            return weigh::<L, false>(*self, ModeratePowerOfTwo {}, tile, rows, column_factors, mass);
        }
        for_formula!(rows.term, formula => weigh::<L, true>(*self, formula, tile, rows, column_factors, mass));
    }

    fn pull(
        &self,
        product: Product,
        tile: &Tile<L::Real>,
        range: Range<usize>,
        rows: PointPanel<L::Real>,
        columns: PointPanel<L::Real>,
        pulls: &mut [Line<L::Real>],
    ) {
        let sides = [rows.coordinates, columns.coordinates];
        match product {
            Product::Difference => pull::<L, false>(*self, false, tile, range, sides, pulls),
            _ => pull::<L, true>(*self, product == Product::Dot, tile, range, sides, pulls),
        }
    }

    fn scale(&self, lines: &[Line<L::Real>], factors: &Line<L::Real>, scaled: &mut [Line<L::Real>]) {
        self.enable(
            #[inline(always)]
            move || {
                let factors = *factors;
                for (line, scaled) in lines.iter().zip(scaled) {
                    *scaled = Line(std::array::from_fn(|lane| factors.0[lane] * line.0[lane]));
                }
            },
        );
    }

    fn add_scaled(&self, lines: &[Line<L::Real>], factors: &Line<L::Real>, totals: &mut [Line<L::Real>]) {
        self.enable(
            #[inline(always)]
            move || {
                for (line, total) in lines.iter().zip(totals) {
                    (0..PANEL).for_each(|lane| total.0[lane] += factors.0[lane] * line.0[lane]);
                }
            },
        );
    }

    fn evaluate(&self, lines: &mut [Line<L::Real>], term: &Term, factor: f64) {
        for_formula!(term, formula => evaluate(*self, formula, lines, factor));
    }

    fn add_tile(&self, part: &Tile<L::Real>, tile: &mut Tile<L::Real>) {
        self.enable(
            #[inline(always)]
            move || {
                for (part, line) in part.iter().zip(tile) {
                    (0..PANEL).for_each(|lane| line.0[lane] += part.0[lane]);
                }
            },
        );
    }

    fn transpose(&self, tile: &mut Tile<L::Real>) {
        let lanes = *self;
        lanes.enable(
            #[inline(always)]
            move || {
                for down in 0..PANEL / L::WIDTH {
                    for across in 0..=down {
                        let below = transposed_square(lanes, tile, down, across);
                        if across < down {
                            let above = transposed_square(lanes, tile, across, down);
                            for row in 0..L::WIDTH {
                                lanes.store(&mut tile[down * L::WIDTH + row], across, above[row]);
                            }
                        }
                        for row in 0..L::WIDTH {
                            lanes.store(&mut tile[across * L::WIDTH + row], down, below[row]);
                        }
                    }
                }
            },
        );
    }

    fn accumulate(&self, lines: &[Line<L::Real>], factor: f64, totals: &mut [Line<f64>]) {
        self.enable(
            #[inline(always)]
            move || {
                for (line, total) in lines.iter().zip(totals) {
                    add_widened(line, factor, total);
                }
            },
        );
    }
}

#[inline(never)]
fn evaluate<L: Lanes>(lanes: L, formula: impl Formula, lines: &mut [Line<L::Real>], factor: f64) {
    lanes.enable(
        #[inline(always)]
        move || {
            let factor = lanes.constant(factor);
            for line in lines {
                for v in 0..PANEL / L::WIDTH {
                    lanes.store(line, v, formula.value(lanes, lanes.mul(lanes.load(line, v), factor)));
                }
            }
        },
    );
}

/// The first vector of each strip of a line.
#[inline(always)]
fn strips<L: Lanes>() -> impl Iterator<Item = usize> {
    (0..PANEL / L::WIDTH / L::STRIP).map(|strip| strip * L::STRIP)
}

/// Vector number `index` of a line of exponents, as the argument of a formula.
#[inline(always)]
fn argument<L: Lanes, const SCALED: bool>(
    lanes: L,
    line: &Line<L::Real>,
    index: usize,
    factor: L::Vector,
) -> L::Vector {
    let exponent = lanes.load(line, index);
    if SCALED { lanes.mul(exponent, factor) } else { exponent }
}

#[inline(always)]
fn add_widened<T: Real>(line: &Line<T>, factor: f64, total: &mut Line<f64>) {
    for lane in 0..PANEL {
        total.0[lane] += factor * line.0[lane].into();
    }
}
