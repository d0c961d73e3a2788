//! NEON lanes.

use std::arch::aarch64::{float32x4_t, float64x2_t};

use bytemuck::cast;
use pulp::aarch64::Neon;

use super::lanes::{Lanes, lanes};
use crate::runtime::Exponential;

lanes! {
    NeonF32(Neon): f32, float32x4_t, strip 4, [splat_f32s, add_f32s, sub_f32s, mul_f32s, mul_add_f32s],

    fn zip(self, a: float32x4_t, b: float32x4_t) -> [float32x4_t; 2] {
        [self.0.neon.vzip1q_f32(a, b), self.0.neon.vzip2q_f32(a, b)]
    }

    fn power_of_two(self, x: float32x4_t) -> float32x4_t {
        let (value, whole) = self.split_power(x);
        let neon = self.0.neon;
        let scaled = neon.vaddq_u32(cast(value), neon.vshlq_n_u32::<23>(cast(whole)));
        cast(neon.vandq_u32(scaled, neon.vcgtq_f32(x, self.splat(f32::LOWEST))))
    }
}

lanes! {
    NeonF64(Neon): f64, float64x2_t, strip 4, [splat_f64s, add_f64s, sub_f64s, mul_f64s, mul_add_f64s],

    fn zip(self, a: float64x2_t, b: float64x2_t) -> [float64x2_t; 2] {
        [self.0.neon.vzip1q_f64(a, b), self.0.neon.vzip2q_f64(a, b)]
    }

    fn power_of_two(self, x: float64x2_t) -> float64x2_t {
        let (value, whole) = self.split_power(x);
        let neon = self.0.neon;
        let scaled = neon.vaddq_u64(cast(value), neon.vshlq_n_u64::<52>(cast(whole)));
        cast(neon.vandq_u64(scaled, neon.vcgtq_f64(x, self.splat(f64::LOWEST))))
    }
}
