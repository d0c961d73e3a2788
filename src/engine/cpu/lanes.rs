//! The few vector operations that the micro-kernels are written in, and 2^x built from them.

use bytemuck::Pod;

use super::arithmetic::Elementary;
use crate::engine::lines::{Line, Real};
use crate::runtime::Exponential;

/// Vectors of one type on one instruction set. Holding a value proves that the CPU has that set.
pub(crate) trait Lanes: Copy + Send + Sync {
    type Real: Real + Exponential + Elementary;
    type Vector: Pod;

    const WIDTH: usize = size_of::<Self::Vector>() / size_of::<Self::Real>();
    /// Vectors across a register tile: 2 or 4, as many as four rows of them leave registers for.
    const STRIP: usize;

    /// Runs `code`, which must be `#[inline(always)]`, compiled for this instruction set.
    fn enable<R>(self, code: impl FnOnce() -> R) -> R;

    fn splat(self, value: Self::Real) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// a · b + c, fused where the instruction set can.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// A step of a transposition: a0 b0 a1 b1 …, across two vectors or else within each half of them.
    fn zip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// The first step. Where `zip` keeps within halves, this one exchanges the halves.
    #[inline(always)]
    fn first_zip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2] {
        self.zip(a, b)
    }

    /// 2^x, or 0 unless x is above [`Exponential::LOWEST`].
    fn power_of_two(self, x: Self::Vector) -> Self::Vector;

    /// 1/√x within 3.7e-4 for normal x, and finite for smaller, where refining that beats the exact instructions.
    /// One Newton step then leaves 2.1e-7.
    #[inline(always)]
    fn rough_reciprocal_root(self, _: Self::Vector) -> Option<Self::Vector> {
        None
    }

    /// [`Arithmetic::log2`](crate::kernel::Arithmetic::log2), where the instruction set has a shorter way than a series.
    #[inline(always)]
    fn tabled_log2(self, _: Self::Vector) -> Option<Self::Vector> {
        None
    }

    /// 2^x for x above −100, which may skip the check.
    #[inline(always)]
    fn moderate_power_of_two(self, x: Self::Vector) -> Self::Vector {
        self.power_of_two(x)
    }

    /// 2^f for f in [0, 1].
    #[inline(always)]
    fn power_of_fraction(self, fraction: Self::Vector) -> Self::Vector {
        let mut sum = self.constant(Self::Real::POLYNOMIAL[0]);
        for &coefficient in &Self::Real::POLYNOMIAL[1..] {
            sum = self.mul_add(sum, fraction, self.constant(coefficient));
        }
        self.mul_add(sum, fraction, self.constant(1.0))
    }

    /// 2^(x − n) for a whole n, and a vector whose low bits are n, ready to be shifted into the exponent.
    #[inline(always)]
    fn split_power(self, x: Self::Vector) -> (Self::Vector, Self::Vector) {
        let rounder = self.constant(Self::Real::ROUNDER);
        let whole = self.add(self.sub(x, self.constant(0.5)), rounder);
        (self.power_of_fraction(self.sub(x, self.sub(whole, rounder))), whole)
    }

    #[inline(always)]
    fn constant(self, value: f64) -> Self::Vector {
        self.splat(Real::round_from(value))
    }

    /// Vector number `index` of a line.
    #[inline(always)]
    fn load(self, line: &Line<Self::Real>, index: usize) -> Self::Vector {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&line.0[index * Self::WIDTH..][..Self::WIDTH]))
    }

    #[inline(always)]
    fn store(self, line: &mut Line<Self::Real>, index: usize, vector: Self::Vector) {
        bytemuck::cast_slice_mut(&mut line.0[index * Self::WIDTH..][..Self::WIDTH])
            .copy_from_slice(bytemuck::bytes_of(&vector));
    }
}

/// Declares a [`Lanes`] type over a pulp token, from pulp's names for its arithmetic and the other methods.
macro_rules! lanes {
    (
        $name:ident($token:ty): $real:ty, $vector:ty, strip $strip:literal,
        [$splat:ident, $add:ident, $sub:ident, $mul:ident, $mul_add:ident], $($methods:item)+
    ) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name(pub(super) $token);

        impl Lanes for $name {
            type Real = $real;
            type Vector = $vector;
            const STRIP: usize = $strip;

            #[inline(always)]
            fn enable<R>(self, code: impl FnOnce() -> R) -> R {
                self.0.vectorize(code)
            }

            #[inline(always)]
            fn splat(self, value: $real) -> $vector {
                bytemuck::cast(pulp::Simd::$splat(self.0, value))
            }

            $crate::engine::cpu::lanes::lanes!(@forward $vector, add $add(a, b), sub $sub(a, b), mul $mul(a, b), mul_add $mul_add(a, b, c));
            $(#[inline(always)] $methods)+
        }
    };
    (@forward $vector:ty, $($method:ident $pulp:ident($($operand:ident),+)),+) => {$(
        #[inline(always)]
        fn $method(self, $($operand: $vector),+) -> $vector {
            bytemuck::cast(pulp::Simd::$pulp(self.0, $(bytemuck::cast($operand)),+))
        }
    )+};
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) use lanes;
