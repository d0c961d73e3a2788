//! Sorts several sequences at once, one in each vector lane, with a bitonic network.

use std::ops::{Add, Mul, Sub};

use bytemuck::Zeroable;

use crate::runtime::GoOn;

/// Below this many lines a sort is too short to be worth interrupting.
const LONG: usize = 1 << 15;

/// f32 or f64.
pub(super) trait Float:
    Copy
    + Zeroable
    + Send
    + Sync
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    fn round_from(value: f64) -> Self;
    fn magnitude(self) -> Self;
}

macro_rules! float {
    ($($type:ty),+) => {$(
        impl Float for $type {
            #[inline(always)]
            fn round_from(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
        }
    )+};
}

float!(f32, f64);

/// One element of each of `W` sequences.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line<T, const W: usize>(pub(super) [T; W]);

impl<T: Float, const W: usize> Line<T, W> {
    #[inline(always)]
    pub(super) fn splat(value: T) -> Self {
        Self([value; W])
    }

    #[inline(always)]
    pub(super) fn zip(mut self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        for lane in 0..W {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }
}

/// Sorts each lane, rising. It stops early once `go_on` is false.
#[inline(always)]
pub(super) fn sort<T: Float, const W: usize>(lines: &mut [Line<T, W>], go_on: GoOn) {
    for level in 1..=lines.len().next_power_of_two().ilog2() {
        // Merging two sorted runs takes `level` stages, of which a pass over memory does up to three.
        let mut stages = level - ((level - 1) % 3 + 1);
        match level - stages {
            1 => pass::<T, W, 2, true>(lines, 1 << stages),
            2 => pass::<T, W, 4, true>(lines, 1 << stages),
            _ => pass::<T, W, 8, true>(lines, 1 << stages),
        }
        while stages > 0 {
            if lines.len() > LONG && !go_on() {
                return;
            }
            stages -= 3;
            pass::<T, W, 8, false>(lines, 1 << stages);
        }
    }
}

/// log₂ K stages, on groups of K lines that lie `stride` apart. If `MIRRORED`, the first stage pairs each line with
/// its mirror image in the block. Lines past the end count as infinite, and so never move.
#[inline(always)]
fn pass<T: Float, const W: usize, const K: usize, const MIRRORED: bool>(
    lines: &mut [Line<T, W>],
    stride: usize,
) {
    let beyond = Line::splat(T::round_from(f64::INFINITY));
    for block in lines.chunks_mut(K * stride) {
        for offset in 0..stride.min(block.len()) {
            let place =
                |k: usize| k * stride + if MIRRORED && k >= K / 2 { stride - 1 - offset } else { offset };
            let mut held = [beyond; K];
            for (k, held) in held.iter_mut().enumerate() {
                *held = *block.get(place(k)).unwrap_or(&beyond);
            }
            exchange(&mut held, if MIRRORED { K - 1 } else { K / 2 });
            exchange(&mut held, K / 4);
            exchange(&mut held, K / 8);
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
fn exchange<T: Float, const W: usize, const K: usize>(held: &mut [Line<T, W>; K], bits: usize) {
    for low in 0..K {
        let high = low ^ bits;
        if low < high {
            let (first, second) = (held[low], held[high]);
            held[low] = first.zip(second, |x, y| if x < y { x } else { y });
            held[high] = first.zip(second, |x, y| if x > y { x } else { y });
        }
    }
}
