//! The cost of moving one sorted sample onto another, summed over the lanes: Σ mass · |gap|, or gap² if `QUADRATIC`.

use pulp::Simd;

use crate::engine::{Line, Real, for_register_lanes};
use crate::runtime::vectorised;

/// Terms that are summed in the lanes' own type before they join an f64 total.
const RUN: usize = 512;
/// The bags on each side of a tile, whose sums stay in registers.
pub(super) const TILE_HEIGHT: usize = 5;
pub(super) const TILE_WIDTH: usize = 2;

/// Each lane's values, rising.
#[derive(Clone, Copy)]
pub(super) struct Sorted<'a, T, const W: usize> {
    pub(super) lines: &'a [Line<T, W>],
    /// The weight up to and including each value. Empty if the weights are equal.
    pub(super) levels: &'a [[f64; W]],
}

impl<T, const W: usize> Sorted<'_, T, W> {
    #[inline(always)]
    fn level(&self, index: usize, lane: usize) -> f64 {
        self.levels
            .get(index)
            .map_or_else(|| (index + 1) as f64 / self.lines.len() as f64, |levels| levels[lane])
    }
}

/// Σ |gap| or Σ gap² over a short run of bags of one size and equal weights, in which the k-th value moves to the k-th.
#[inline(always)]
pub(super) fn matched_sums<T: Real, const W: usize, const QUADRATIC: bool, S: Simd>(
    simd: S,
    rows: [&[Line<T, W>]; TILE_HEIGHT],
    columns: [&[Line<T, W>]; TILE_WIDTH],
) -> [[f64; TILE_WIDTH]; TILE_HEIGHT] {
    let len = rows[0].len();
    let rows = [rows[0], &rows[1][..len], &rows[2][..len], &rows[3][..len], &rows[4][..len]];
    let columns = [&columns[0][..len], &columns[1][..len]];
    let mut totals = [[0.0; TILE_WIDTH]; TILE_HEIGHT];
    for_register_lanes!(S, T, N => {
        let mut sums = [[Line::<T, N>::splat(0.0); TILE_WIDTH]; TILE_HEIGHT];
        for index in 0..len {
            for part in 0..W / N {
                for (sums, row) in sums.iter_mut().zip(rows) {
                    for (sum, column) in sums.iter_mut().zip(columns) {
                        let gap = T::difference(simd, row[index].part(part), column[index].part(part));
                        *sum = if QUADRATIC {
                            T::multiply_add(simd, gap, gap, *sum)
                        } else {
                            T::sum(simd, *sum, T::absolute(simd, gap))
                        };
                    }
                }
            }
        }
        // Without this the lanes' sum would be merged into the loop, and split its vectors.
        for (total, sum) in totals.as_flattened_mut().iter_mut().zip(std::hint::black_box(sums).as_flattened()) {
            *total = sum.total();
        }
    });
    totals
}

/// For any two bags.
pub(super) fn cost<T: Real, const W: usize, const QUADRATIC: bool>(
    first: Sorted<T, W>,
    second: Sorted<T, W>,
) -> f64 {
    if !first.levels.is_empty() || !second.levels.is_empty() {
        return weighted_cost::<T, W, QUADRATIC>(first, second);
    }
    let (long, short) =
        if first.lines.len() >= second.lines.len() { (first, second) } else { (second, first) };
    vectorised!(simd => ragged_cost::<T, W, QUADRATIC>(simd, long.lines, short.lines))
}

/// With equal weights, the two quantile functions step at the same levels in every lane.
#[inline(always)]
fn ragged_cost<T: Real, const W: usize, const QUADRATIC: bool>(
    simd: impl Simd,
    long: &[Line<T, W>],
    short: &[Line<T, W>],
) -> f64 {
    // In units of 1/(long · short), a long value holds `step` of the mass and a short one `span`.
    let (step, span) = (short.len() as i64, long.len() as i64);
    let (mut at, mut left, mut total) = (0, span, 0.0);
    for lines in long.chunks(RUN) {
        let mut sums = [Line::splat(0.0); 2];
        for &line in lines {
            let (here, next) = (step.min(left), (at + 1).min(short.len() - 1));
            for (sum, (mass, target)) in sums.iter_mut().zip([(here, at), (step - here, next)]) {
                let mass = Line::splat(mass as f64);
                let gap = T::difference(simd, line, short[target]);
                let cost = if QUADRATIC {
                    T::fused(simd, gap, gap, Line::splat(-0.0))
                } else {
                    T::absolute(simd, gap)
                };
                *sum = T::fused(simd, mass, cost, *sum);
            }
            (at, left) = if left <= step { (next, left - step + span) } else { (at, left - step) };
        }
        total += T::sum(simd, sums[0], sums[1]).total();
    }
    total / (step as f64 * span as f64)
}

/// With weights, each lane has its own steps. The lanes advance in turn, so that their waits overlap.
fn weighted_cost<T: Real, const W: usize, const QUADRATIC: bool>(
    first: Sorted<T, W>,
    second: Sorted<T, W>,
) -> f64 {
    let (first_end, second_end) = (first.lines.len() - 1, second.lines.len() - 1);
    let (mut places, mut reached, mut sums) = ([0; W], [0.0; W], [0.0; W]);
    for step in 0..=first_end + second_end {
        for lane in 0..W {
            let (i, j) = (places[lane], step - places[lane]);
            let (own, other) = (first.level(i, lane), second.level(j, lane));
            let level = if own < other { own } else { other };
            let gap: f64 = (first.lines[i].0[lane] - second.lines[j].0[lane]).into();
            sums[lane] += (level - reached[lane]) * if QUADRATIC { gap * gap } else { gap.abs() };
            reached[lane] = level;
            places[lane] += usize::from((i < first_end) & ((own <= other) | (j == second_end)));
        }
    }
    sums.iter().sum()
}
