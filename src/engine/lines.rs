//! Aligned lines of numbers, with their arithmetic on any instruction set. Every set gives the same bits,
//! except from `multiply_add` on a CPU that cannot fuse it.

use std::ops::{AddAssign, Mul, Sub};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::panels::PANEL;

/// `W` lanes that fill whole cache lines. By default there is one for each point of a panel.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line<T, const W: usize = PANEL>(pub(crate) [T; W]);

/// Evaluates `$body` with the constant `$lanes` as the number of `$real`s in one register of `$simd`, or in 32 bytes
/// if that is more. It serves loops that would run out of registers on whole lines.
macro_rules! for_register_lanes {
    ($simd:ty, $real:ty, $lanes:ident => $body:expr) => {
        match const { (if size_of::<<$simd>::f32s>() == 64 { 64 } else { 32 }) / size_of::<$real>() } {
            16 => {
                const $lanes: usize = 16;
                $body
            }
            8 => {
                const $lanes: usize = 8;
                $body
            }
            _ => {
                const $lanes: usize = 4;
                $body
            }
        }
    };
}

pub(crate) use for_register_lanes;

/// Applies an operation on vectors along some lines.
#[inline(always)]
fn by_vector<T: Pod, V: Pod, const W: usize>(
    [mut x, y, z]: [Line<T, W>; 3],
    operation: impl Fn(V, V, V) -> V,
) -> Line<T, W> {
    let (xs, ys, zs): (&mut [V], &[V], &[V]) = (cast_slice_mut(&mut x.0), cast_slice(&y.0), cast_slice(&z.0));
    for index in 0..xs.len() {
        xs[index] = operation(xs[index], ys[index], zs[index]);
    }
    x
}

macro_rules! operations {
    (declare $($(#[$doc:meta])* $name:ident($($operand:ident),+);)+) => {$(
        $(#[$doc])* fn $name<S: Simd, const W: usize>(simd: S, $($operand: Line<Self, W>),+) -> Line<Self, W>;
    )+};
    ($simd:ident: $($name:ident($x:ident $(, $rest:ident)*) = $value:expr;)+) => {$(
        #[inline(always)]
        fn $name<S: Simd, const W: usize>($simd: S, $x: Line<Self, W> $(, $rest: Line<Self, W>)*) -> Line<Self, W> {
            let _ = $simd;
            let [first, second, third, ..] = [$x, $($rest,)* $x, $x];
            by_vector([first, second, third], #[inline(always)] |x, y, z| {
                let [$x, $($rest,)* ..] = [x, y, z];
                $value
            })
        }
    )+};
}

/// f32 or f64, and the operations on its lines.
pub(crate) trait Real:
    Pod + Send + Sync + Into<f64> + AddAssign + Sub<Output = Self> + Mul<Output = Self>
{
    fn round_from(value: f64) -> Self;

    #[inline(always)]
    fn magnitude(self) -> Self {
        Self::round_from(self.into().abs())
    }

    operations! { declare
        sum(x, y);
        difference(x, y);
        product(x, y);
        absolute(x);
        /// x · y + z, rounded once.
        fused(x, y, z);
        /// x · y + z, rounded twice where that is quicker.
        multiply_add(x, y, z);
        /// To the form that `lower` and `higher` compare, and back.
        key(x);
        lower(x, y);
        higher(x, y);
    }
}

impl Real for f32 {
    #[inline(always)]
    fn round_from(value: f64) -> Self {
        value as Self
    }

    // Keys are integers, which have twice as many units for minima and maxima.
    operations! { simd:
        sum(x, y) = simd.add_f32s(x, y);
        difference(x, y) = simd.sub_f32s(x, y);
        product(x, y) = simd.mul_f32s(x, y);
        multiply_add(x, y, z) = simd.mul_add_e_f32s(x, y, z);
        absolute(x) = simd.abs_f32s(x);
        fused(x, y, z) = simd.mul_add_f32s(x, y, z);
        key(x) = {
            let negative = simd.less_than_i32s(bytemuck::cast::<S::u32s, _>(x), simd.splat_i32s(0));
            simd.select_u32s(negative, simd.xor_u32s(x, simd.splat_u32s(u32::MAX >> 1)), x)
        };
        lower(x, y) = simd.min_i32s(x, y);
        higher(x, y) = simd.max_i32s(x, y);
    }
}

impl Real for f64 {
    #[inline(always)]
    fn round_from(value: f64) -> Self {
        value
    }

    operations! { simd:
        sum(x, y) = simd.add_f64s(x, y);
        difference(x, y) = simd.sub_f64s(x, y);
        product(x, y) = simd.mul_f64s(x, y);
        multiply_add(x, y, z) = simd.mul_add_e_f64s(x, y, z);
        absolute(x) = simd.abs_f64s(x);
        fused(x, y, z) = simd.mul_add_f64s(x, y, z);
        key(x) = std::convert::identity::<S::f64s>(x);
        lower(x, y) = simd.min_f64s(x, y);
        higher(x, y) = simd.max_f64s(x, y);
    }
}

impl<T: Real, const W: usize> Line<T, W> {
    #[inline(always)]
    pub(crate) fn splat(value: f64) -> Self {
        Self([T::round_from(value); W])
    }

    /// The lanes from `N * index` on.
    #[inline(always)]
    pub(crate) fn part<const N: usize>(&self, index: usize) -> Line<T, N> {
        Line(self.0.as_chunks().0[index])
    }

    /// One step of a matrix product: adds the line times each factor to that factor's sum.
    #[inline(always)]
    pub(crate) fn add_multiples<const K: usize>(
        self,
        simd: impl Simd,
        factors: &[T; K],
        sums: &mut [Self; K],
    ) {
        for index in 0..K {
            sums[index] = T::multiply_add(simd, self, Self([factors[index]; W]), sums[index]);
        }
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub(crate) fn total(&self) -> f64 {
        let mut sums = [0.0; 4];
        for quarter in self.0.as_chunks::<4>().0 {
            sums.iter_mut().zip(quarter).for_each(|(sum, &value)| *sum += value.into());
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }
}
