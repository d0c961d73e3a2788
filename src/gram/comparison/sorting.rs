//! Projects points on several directions, one in each vector lane, and sorts all lanes at once with a bitonic network.

use pulp::Simd;

use crate::engine::{Line, Real};
use crate::runtime::GoOn;

/// The stages within this many lines run together, in the nearest cache.
pub(super) const SORT_BLOCK: usize = 64;
/// Below this many lines a sort is too short to be worth interrupting.
const LONG: usize = 1 << 15;

/// The products of the points with the directions. Each has a line for each feature, the points `W` at a time.
#[inline(always)]
pub(super) fn project<T: Real, const W: usize>(
    simd: impl Simd,
    points: &[Line<T, W>],
    directions: &[Line<T, W>],
    lines: &mut [Line<T, W>],
) {
    /// As many sums as hide the wait for each.
    const GROUP: usize = 8;
    for (lines, points) in lines.as_chunks_mut::<W>().0.iter_mut().zip(points.chunks_exact(directions.len()))
    {
        for (group, lines) in lines.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            let mut sums = [Line::splat(0.0); GROUP];
            for (&direction, values) in directions.iter().zip(points) {
                for (sum, &value) in sums.iter_mut().zip(&values.0.as_chunks::<GROUP>().0[group]) {
                    *sum = T::fused(simd, direction, Line([value; W]), *sum);
                }
            }
            *lines = sums;
        }
    }
}

/// Sorts each lane of a whole number of blocks, rising. Sorting stops early once `go_on` is false.
#[inline(always)]
pub(super) fn sort<T: Real, const W: usize>(simd: impl Simd, lines: &mut [Line<T, W>], go_on: GoOn) {
    let levels = (lines.len() / SORT_BLOCK).next_power_of_two().ilog2();
    for block in lines.as_chunks_mut::<SORT_BLOCK>().0 {
        for group in block.as_chunks_mut::<16>().0 {
            sort_sixteen(simd, group);
        }
        pass::<T, W, 4, true>(simd, block, 8);
        pass::<T, W, 8, false>(simd, block, 1);
        pass::<T, W, 8, true>(simd, block, 8);
        pass::<T, W, 8, false>(simd, block, 1);
    }
    for level in 1..=levels {
        // Merging two sorted runs takes `level` stages between blocks. A pass over memory does up to three.
        let mut left = (level - 1) / 3 * 3;
        match level - left {
            1 => pass::<T, W, 2, true>(simd, lines, SORT_BLOCK << left),
            2 => pass::<T, W, 4, true>(simd, lines, SORT_BLOCK << left),
            _ => pass::<T, W, 8, true>(simd, lines, SORT_BLOCK << left),
        }
        while left > 0 {
            if lines.len() > LONG && !go_on() {
                return;
            }
            left -= 3;
            pass::<T, W, 8, false>(simd, lines, SORT_BLOCK << left);
        }
        for block in lines.as_chunks_mut::<SORT_BLOCK>().0 {
            pass::<T, W, 8, false>(simd, block, 8);
            pass::<T, W, 8, false>(simd, block, 1);
        }
    }
    for line in lines {
        *line = T::key(simd, *line);
    }
}

/// Turns the values into keys, and sorts them.
#[inline(always)]
fn sort_sixteen<T: Real, const W: usize>(simd: impl Simd, group: &mut [Line<T, W>; 16]) {
    let mut held = *group;
    for line in &mut held {
        *line = T::key(simd, *line);
    }
    macro_rules! stages {
        ($($bits:literal)+) => { $(exchange(simd, &mut held, $bits);)+ };
    }
    stages!(1 3 1 7 2 1 15 4 2 1);
    *group = held;
}

/// log₂ K stages, on groups of K lines that lie `stride` apart. If `MIRRORED`, the first stage pairs each line with
/// its mirror image in the block. Lines past the end count as infinite, and so never move.
#[inline(always)]
fn pass<T: Real, const W: usize, const K: usize, const MIRRORED: bool>(
    simd: impl Simd,
    lines: &mut [Line<T, W>],
    stride: usize,
) {
    let beyond = Line::splat(f64::INFINITY);
    for block in lines.chunks_mut(K * stride) {
        for offset in 0..stride.min(block.len()) {
            let place =
                |k: usize| k * stride + if MIRRORED && k >= K / 2 { stride - 1 - offset } else { offset };
            let mut held = [beyond; K];
            for (k, held) in held.iter_mut().enumerate() {
                *held = *block.get(place(k)).unwrap_or(&beyond);
            }
            exchange(simd, &mut held, if MIRRORED { K - 1 } else { K / 2 });
            exchange(simd, &mut held, K / 4);
            exchange(simd, &mut held, K / 8);
            for (k, held) in held.iter().enumerate() {
                if let Some(line) = block.get_mut(place(k)) {
                    *line = *held;
                }
            }
        }
    }
}

/// Orders each two lines whose indices differ in just these bits.
#[inline(always)]
fn exchange<T: Real, const W: usize, const K: usize>(
    simd: impl Simd,
    held: &mut [Line<T, W>; K],
    bits: usize,
) {
    for low in 0..K {
        let high = low ^ bits;
        if low < high {
            let (first, second) = (held[low], held[high]);
            held[low] = T::lower(simd, first, second);
            held[high] = T::higher(simd, first, second);
        }
    }
}
