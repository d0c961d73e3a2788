//! The micro-kernels, written once over [`Lanes`]. They hand each other one tile, which stays in the L1 cache,
//! so that forms and formulas add to the amount of code and do not multiply it.
#![expect(clippy::needless_range_loop, reason = "register arrays need indices that unroll to constants")]

use std::ops::Range;

use super::lanes::Lanes;
use crate::engine::frame::FEATURES_PER_SUM;
use crate::engine::packing::Run;
use crate::engine::panels::{Line, PANEL, PointPanel, Real};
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
    /// No exponent is below −100.
    pub(super) moderate: bool,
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
    fn weigh(&self, tile: &mut Tile<T>, rows: Rows<T>, column_factors: &Line<T>, mass: &mut Line<T>);

    /// pulls[k][b] += Σ_a tile[a][b] · (x_ak − y_bk), or · x_ak for inner products.
    /// The dot form subtracts once, after the sum.
    fn pull(
        &self,
        product: Product,
        tile: &Tile<T>,
        rows: PointPanel<T>,
        columns: PointPanel<T>,
        pulls: &mut [Line<T>],
    );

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
        match (rows.moderate && rows.term.family == Family::Gaussian, rows.factor == 1.0) {
            (true, true) => pool::<L, false>(*self, ModeratePowerOfTwo {}, tile, rows, share, pooled),
            (true, false) => pool::<L, true>(*self, ModeratePowerOfTwo {}, tile, rows, share, pooled),
            _ => {
                for_formula!(rows.term, formula => pool::<L, true>(*self, formula, tile, rows, share, pooled))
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
                        let (chunk, left) = (&terms[first..first + CHUNK], (run.lanes.end - first) as f64);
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
        mass: &mut Line<L::Real>,
    ) {
        if rows.moderate && rows.term.family == Family::Gaussian && rows.factor == 1.0 {
            return weigh::<L, false>(*self, ModeratePowerOfTwo {}, tile, rows, column_factors, mass);
        }
        for_formula!(rows.term, formula => weigh::<L, true>(*self, formula, tile, rows, column_factors, mass));
    }

    fn pull(
        &self,
        product: Product,
        tile: &Tile<L::Real>,
        rows: PointPanel<L::Real>,
        columns: PointPanel<L::Real>,
        pulls: &mut [Line<L::Real>],
    ) {
        let (tile, x, y) = (&tile[..rows.len], rows.coordinates, columns.coordinates);
        match product {
            Product::Difference => pull::<L, false>(*self, false, tile, x, y, pulls),
            _ => pull::<L, true>(*self, product == Product::Dot, tile, x, y, pulls),
        }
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

/// The first vector of each strip of a line.
#[inline(always)]
fn strips<L: Lanes>() -> impl Iterator<Item = usize> {
    (0..PANEL / L::WIDTH / L::STRIP).map(|strip| strip * L::STRIP)
}

#[inline(always)]
fn add_widened<T: Real>(line: &Line<T>, factor: f64, total: &mut Line<f64>) {
    for lane in 0..PANEL {
        total.0[lane] += factor * line.0[lane].into();
    }
}

/// The share of the exponents that comes from `features`: written if they are the `FIRST`, else added.
#[inline(never)]
fn exponents<L: Lanes, const DOT: bool, const FIRST: bool>(
    lanes: L,
    unit: f64,
    features: Range<usize>,
    rows: PointPanel<L::Real>,
    columns: PointPanel<L::Real>,
    tile: &mut Tile<L::Real>,
) {
    let (x, y) = (&rows.coordinates[features.clone()], &columns.coordinates[features]);
    lanes.enable(
        #[inline(always)]
        move || {
            let (zero, per_squared_distance) = (lanes.constant(0.0), lanes.constant(-0.5 * unit * unit));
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
fn pool<L: Lanes, const SCALED: bool>(
    lanes: L,
    formula: impl Formula,
    tile: &Tile<L::Real>,
    rows: Rows<L::Real>,
    share: f64,
    pooled: &mut Line<f64>,
) {
    let (lines, weights) = (&tile[rows.range.clone()], &rows.weights.0[rows.range]);
    lanes.enable(
        #[inline(always)]
        move || {
            let (zero, factor) = (lanes.constant(0.0), lanes.constant(rows.factor));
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

#[inline(never)]
fn weigh<L: Lanes, const SCALED: bool>(
    lanes: L,
    formula: impl Formula,
    tile: &mut Tile<L::Real>,
    rows: Rows<L::Real>,
    column_factors: &Line<L::Real>,
    mass: &mut Line<L::Real>,
) {
    let (lines, weights) = (&mut tile[rows.range.clone()], &rows.weights.0[rows.range]);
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
fn pull<L: Lanes, const DOT: bool>(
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
                let arm = if DOT { x } else { lanes.sub(x, lanes.load(&y[k], strip + v)) };
                sums[k][v] = lanes.mul_add(lanes.load(line, strip + v), arm, sums[k][v]);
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
fn transposed_square<L: Lanes>(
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
