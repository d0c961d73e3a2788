//! Projects points on several directions, one in each vector lane, and sorts all lanes at once with a bitonic network.
//!
//! The network takes one register's lanes at a time, `N` of a line's `W`, so that eight values fit in the registers.

use pulp::Simd;

use crate::engine::{Line, Real, for_register_lanes};
use crate::runtime::{GoOn, Result, memory};

/// Values that pass through the registers together.
const GROUP: usize = 8;
/// The stages within this many values run together, in the nearest cache.
const BLOCK: usize = 512;
/// Below this many values a sort is too short to be worth interrupting.
const LONG: usize = 1 << 15;

/// Room to sort bags of up to `len` points, and to align their values.
pub(super) fn room<T: Real, const W: usize>(len: usize) -> Result<Vec<T>> {
    memory::zeros(len.next_power_of_two().max(GROUP) + 1, W, "the projected points")
}

/// Writes to `lines` the products of the points with the directions. Each of those has a line for each feature, the
/// points `W` at a time. If `sorted`, each lane is then rising, unless `go_on` turned false.
#[inline(always)]
pub(super) fn project<T: Real, const W: usize, S: Simd>(
    simd: S,
    [points, directions]: [&[Line<T, W>]; 2],
    lines: &mut [Line<T, W>],
    room: &mut [T],
    sorted: bool,
    go_on: GoOn,
) {
    let (len, skipped) = (lines.len(), room.as_ptr().align_offset(align_of::<Line<T, W>>()).min(W));
    for_register_lanes!(S, T, N => for part in 0..W / N {
        let keys = &mut room[skipped..].as_chunks_mut::<N>().0[..len.next_power_of_two().max(GROUP)];
        project_part(simd, points, directions, part, &mut keys[..len.next_multiple_of(GROUP)]);
        if sorted {
            keys[len..].fill([T::round_from(f64::INFINITY); N]);
            sort(simd, keys, len, go_on);
        }
        for (line, &key) in lines.iter_mut().zip(&*keys) {
            line.0.as_chunks_mut().0[part] = T::key(simd, Line(key)).0;
        }
    });
}

/// The keys of the products with one part of the directions.
#[inline(always)]
fn project_part<T: Real, const W: usize, const N: usize>(
    simd: impl Simd,
    points: &[Line<T, W>],
    directions: &[Line<T, W>],
    part: usize,
    keys: &mut [[T; N]],
) {
    for (group, keys) in keys.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
        let mut sums = [Line::splat(0.0); GROUP];
        let points = &points[group * GROUP / W * directions.len()..][..directions.len()];
        for (direction, values) in directions.iter().zip(points) {
            let values = &values.0.as_chunks().0[group % (W / GROUP)];
            direction.part::<N>(part).add_multiples(simd, values, &mut sums);
        }
        for (key, sum) in keys.iter_mut().zip(sums) {
            *key = T::key(simd, sum).0;
        }
    }
}

/// Sorts each lane of the first `len` keys. Infinite ones pad them to a power of two.
#[inline(always)]
fn sort<T: Real, const N: usize>(simd: impl Simd, keys: &mut [[T; N]], len: usize, go_on: GoOn) {
    let levels = keys.len().ilog2();
    for first in (0..len).step_by(BLOCK) {
        let (block, len) = (&mut keys[first..], BLOCK.min(len - first));
        for group in block[..len.next_multiple_of(GROUP)].as_chunks_mut::<GROUP>().0 {
            let mut held = *group;
            macro_rules! stages {
                ($($bits:literal)+) => { $(exchange(simd, &mut held, $bits);)+ };
            }
            stages!(1 3 1 7 2 1);
            *group = held;
        }
        for level in 4..=levels.min(BLOCK.ilog2()) {
            if level <= 6 {
                start_merging(simd, block, len, level - 3, 8);
            } else {
                start_merging(simd, block, len, level - 6, 64);
                pass::<T, N, 8, false>(simd, block, len, 8);
            }
            pass::<T, N, 8, false>(simd, block, len, 1);
        }
    }
    for level in BLOCK.ilog2() + 1..=levels {
        // Merging two sorted runs takes `level` stages. A pass over memory does up to three.
        let mut left = (level - 1) / 3 * 3;
        start_merging(simd, keys, len, level - left, 1 << left);
        while 1 << left > BLOCK {
            if len > LONG && !go_on() {
                return;
            }
            left -= 3;
            pass::<T, N, 8, false>(simd, keys, len, 1 << left);
        }
        for first in (0..len).step_by(BLOCK) {
            let (block, len) = (&mut keys[first..], BLOCK.min(len - first));
            pass::<T, N, 8, false>(simd, block, len, 64);
            pass::<T, N, 8, false>(simd, block, len, 8);
            pass::<T, N, 8, false>(simd, block, len, 1);
        }
    }
}

/// The first one, two or three stages of a merge.
#[inline(always)]
fn start_merging<T: Real, const N: usize>(
    simd: impl Simd,
    keys: &mut [[T; N]],
    len: usize,
    stages: u32,
    stride: usize,
) {
    match stages {
        1 => pass::<T, N, 2, true>(simd, keys, len, stride),
        2 => pass::<T, N, 4, true>(simd, keys, len, stride),
        _ => pass::<T, N, 8, true>(simd, keys, len, stride),
    }
}

/// log₂ K stages, on groups of K keys that lie `stride` apart, in the blocks that hold any of the first `len`.
/// If `MIRRORED`, the first stage pairs each key with its mirror image in the block.
#[inline(always)]
fn pass<T: Real, const N: usize, const K: usize, const MIRRORED: bool>(
    simd: impl Simd,
    keys: &mut [[T; N]],
    len: usize,
    stride: usize,
) {
    for block in keys[..len.next_multiple_of(K * stride)].chunks_exact_mut(K * stride) {
        for offset in 0..stride {
            let place =
                |k: usize| k * stride + if MIRRORED && k >= K / 2 { stride - 1 - offset } else { offset };
            let mut held = [[T::zeroed(); N]; K];
            for (k, held) in held.iter_mut().enumerate() {
                *held = block[place(k)];
            }
            exchange(simd, &mut held, if MIRRORED { K - 1 } else { K / 2 });
            exchange(simd, &mut held, K / 4);
            exchange(simd, &mut held, K / 8);
            for (k, held) in held.iter().enumerate() {
                block[place(k)] = *held;
            }
        }
    }
}

/// Orders each two keys whose indices differ in just these bits.
#[inline(always)]
fn exchange<T: Real, const N: usize, const K: usize>(simd: impl Simd, held: &mut [[T; N]; K], bits: usize) {
    for low in 0..K {
        let high = low ^ bits;
        if low < high {
            let (first, second) = (Line(held[low]), Line(held[high]));
            held[low] = T::lower(simd, first, second).0;
            held[high] = T::higher(simd, first, second).0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<const N: usize>(len: usize) {
        let value = |index: usize, lane: usize| ((index * index * 31 + lane * index + 7) % 1009) as f32;
        let mut keys = vec![[f32::INFINITY; N]; len.next_power_of_two().max(GROUP)];
        (0..len).for_each(|index| keys[index] = std::array::from_fn(|lane| value(index, lane)));
        sort(pulp::Scalar::new(), &mut keys, len, &|| true);
        for lane in 0..N {
            let mut expected: Vec<f32> = (0..len).map(|index| value(index, lane)).collect();
            expected.sort_by(f32::total_cmp);
            assert!(keys.iter().zip(expected).all(|(key, expected)| key[lane] == expected), "{len}");
        }
    }

    #[test]
    fn every_length_is_sorted_in_registers_of_either_width() {
        for len in (1..70).chain([127, 129, 511, 512, 513, 1000, 2049, 4097, 9000]) {
            check::<8>(len);
            check::<16>(len);
        }
    }
}
