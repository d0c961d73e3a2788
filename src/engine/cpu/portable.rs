//! Lanes as small arrays, which the compiler vectorises for whatever the target always has.

use std::array::from_fn;

use super::lanes::Lanes;
use crate::runtime::Exponential;

macro_rules! portable {
    ($name:ident: [$real:ty; $width:literal]) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name;

        impl Lanes for $name {
            type Real = $real;
            type Vector = [$real; $width];
            const STRIP: usize = 2;

            #[inline(always)]
            fn enable<R>(self, code: impl FnOnce() -> R) -> R {
                code()
            }

            #[inline(always)]
            fn splat(self, value: $real) -> Self::Vector {
                [value; $width]
            }

            #[inline(always)]
            fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                from_fn(|lane| a[lane] + b[lane])
            }

            #[inline(always)]
            fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                from_fn(|lane| a[lane] - b[lane])
            }

            #[inline(always)]
            fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                from_fn(|lane| a[lane] * b[lane])
            }

            #[inline(always)]
            fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
                self.add(self.mul(a, b), c)
            }

            #[inline(always)]
            fn zip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2] {
                from_fn(|half| from_fn(|lane| [a, b][lane % 2][(half * $width + lane) / 2]))
            }

            #[inline(always)]
            fn power_of_two(self, x: Self::Vector) -> Self::Vector {
                from_fn(|lane| x[lane].power_of_two())
            }
        }
    };
}

portable!(PortableF32: [f32; 4]);
portable!(PortableF64: [f64; 2]);
