//! AVX-512 and AVX2 lanes.

use std::arch::x86_64::{
    __m256, __m256d, __m256i, __m512, __m512d, _CMP_GT_OQ, _MM_FROUND_NO_EXC, _MM_FROUND_TO_NEG_INF,
    _MM_MANT_NORM_1_2, _MM_MANT_SIGN_ZERO,
};

use std::f32::consts::LOG2_E;

use bytemuck::cast;
use pulp::x86::{V3, V4};

use super::lanes::{Lanes, lanes};
use crate::runtime::Exponential;

/// Adding this rounds to a multiple of 1/32, and leaves the number of those steps in the low bits.
const STEP_ROUNDER: f32 = 1.5 * (1 << STEP_SHIFT) as f32;
/// Moves a number of steps to where its whole part lies on the exponent.
const STEP_SHIFT: u32 = 18;
/// For |f| ≤ 1/64, 2^f is proportional to (f + VERTEX)² + LIFT within 1.6e-7. VERTEX is a whole number of steps.
const VERTEX: f32 = 1.4375;
const LIFT: f32 = 2.081_260_4;
/// The bits of 2^(j/32) over the quadratic at 0, less the j that the shift adds back.
const POWERS: [[u32; 16]; 2] = {
    const STEP: f64 = 1.021_897_148_654_116_6;
    let mut table = [[0; 16]; 2];
    let mut power = 1.0 / (VERTEX * VERTEX + LIFT) as f64;
    let mut j = 0;
    while j < 32 {
        table[j / 16][j % 16] = (power as f32).to_bits() - ((j as u32) << STEP_SHIFT);
        power *= STEP;
        j += 1;
    }
    table
};
/// The same for steps of 1/8.
const EIGHTH_SHIFT: i32 = 20;
/// For |f| ≤ 1/16 and u = f + INFLECTION, 2^f is proportional to u³ + CUBIC[0] u + CUBIC[1] within 1.5e-7.
/// INFLECTION is a whole number of steps, and the coefficients are rounded so that 2⁰ is exactly 1.
const INFLECTION: f32 = 1.5;
const CUBIC: [f32; 2] = [6.232_422, 6.005_882_3];
/// The bits of 2^(j/8) over the cubic at 0, less the j that the shift adds back.
const EIGHTHS: [u32; 8] = {
    let at_zero = (INFLECTION * INFLECTION + CUBIC[0]) as f64 * INFLECTION as f64 + CUBIC[1] as f64;
    let (mut table, mut power, mut j) = ([0; 8], 1.0 / at_zero, 0);
    while j < 8 {
        table[j] = (power as f32).to_bits() - ((j as u32) << EIGHTH_SHIFT);
        (power, j) = (power * 1.090_507_732_665_257_7, j + 1);
    }
    table
};
/// For each 32nd of [1, 2): the reciprocal of its middle, and log₂ of that middle.
const MIDDLES: [[[f32; 16]; 2]; 2] = {
    let (mut tables, mut j) = ([[[0.0; 16]; 2]; 2], 0);
    while j < 32 {
        let reciprocal = 64.0 / (65 + 2 * j) as f32;
        // −ln(1 − z) = Σ zⁿ/n.
        let (z, mut series, mut n) = (1.0 - reciprocal as f64, 0.0, 40);
        while n > 0 {
            (series, n) = (z * (1.0 / n as f64 + series), n - 1);
        }
        tables[0][j / 16][j % 16] = reciprocal;
        tables[1][j / 16][j % 16] = (series * std::f64::consts::LOG2_E) as f32;
        j += 1;
    }
    tables
};

lanes! {
    Avx512F32(V4): f32, __m512, strip 4, [splat_f32s, add_f32s, sub_f32s, mul_f32s, mul_add_f32s],

    fn zip(self, a: __m512, b: __m512) -> [__m512; 2] {
        let low: [u32; 16] = [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23];
        let high: [u32; 16] = [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31];
        let simd = self.0.avx512f;
        [simd._mm512_permutex2var_ps(a, cast(low), b), simd._mm512_permutex2var_ps(a, cast(high), b)]
    }

    // A table of 32 powers leaves a quadratic that is one multiply-add. All else can run on the adders,
    // which the inner products leave idle.
    fn moderate_power_of_two(self, x: __m512) -> __m512 {
        let simd = self.0.avx512f;
        let steps = self.add(x, self.splat(STEP_ROUNDER));
        let offset = self.sub(x, self.sub(steps, self.splat(STEP_ROUNDER + VERTEX)));
        let entry = simd._mm512_permutex2var_ps(cast(POWERS[0]), cast(steps), cast(POWERS[1]));
        let power = simd._mm512_add_epi32(cast(entry), simd._mm512_slli_epi32::<STEP_SHIFT>(cast(steps)));
        self.mul(cast(power), self.mul_add(offset, offset, self.splat(LIFT)))
    }

    fn power_of_two(self, x: __m512) -> __m512 {
        let simd = self.0.avx512f;
        let above = simd._mm512_cmp_ps_mask::<_CMP_GT_OQ>(x, self.splat(f32::LOWEST));
        simd._mm512_maskz_mov_ps(above, self.moderate_power_of_two(x))
    }

    fn rough_reciprocal_root(self, x: __m512) -> Option<__m512> {
        let simd = self.0.avx512f;
        Some(simd._mm512_rsqrt14_ps(simd._mm512_max_ps(x, self.splat(f32::MIN_POSITIVE))))
    }

    // The mantissa is within 1/64 of a tabled middle, which leaves three terms of log(1 + z).
    fn tabled_log2(self, x: __m512) -> Option<__m512> {
        let simd = self.0.avx512f;
        let mantissa = simd._mm512_getmant_ps::<_MM_MANT_NORM_1_2, _MM_MANT_SIGN_ZERO>(x);
        let index = simd._mm512_srli_epi32::<STEP_SHIFT>(cast(x));
        let reciprocal = simd._mm512_permutex2var_ps(cast(MIDDLES[0][0]), index, cast(MIDDLES[0][1]));
        let logarithm = simd._mm512_permutex2var_ps(cast(MIDDLES[1][0]), index, cast(MIDDLES[1][1]));
        let z = self.mul_add(mantissa, reciprocal, self.splat(-1.0));
        let series = self.mul_add(z, self.splat(LOG2_E / 3.0), self.splat(-LOG2_E / 2.0));
        let series = self.mul_add(series, z, self.splat(LOG2_E));
        Some(self.mul_add(series, z, self.add(logarithm, simd._mm512_getexp_ps(x))))
    }
}

lanes! {
    Avx512F64(V4): f64, __m512d, strip 4, [splat_f64s, add_f64s, sub_f64s, mul_f64s, mul_add_f64s],

    fn zip(self, a: __m512d, b: __m512d) -> [__m512d; 2] {
        let low: [u64; 8] = [0, 8, 1, 9, 2, 10, 3, 11];
        let high: [u64; 8] = [4, 12, 5, 13, 6, 14, 7, 15];
        let simd = self.0.avx512f;
        [simd._mm512_permutex2var_pd(a, cast(low), b), simd._mm512_permutex2var_pd(a, cast(high), b)]
    }

    fn power_of_two(self, x: __m512d) -> __m512d {
        let simd = self.0.avx512f;
        let fraction = self.0.avx512dq._mm512_reduce_pd::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(x);
        let above = simd._mm512_cmp_pd_mask::<_CMP_GT_OQ>(x, self.splat(f64::LOWEST));
        simd._mm512_maskz_scalef_pd(above, self.power_of_fraction(fraction), x)
    }
}

lanes! {
    Avx2F32(V3): f32, __m256, strip 2, [splat_f32s, add_f32s, sub_f32s, mul_f32s, mul_add_f32s],

    fn zip(self, a: __m256, b: __m256) -> [__m256; 2] {
        [self.0.avx._mm256_unpacklo_ps(a, b), self.0.avx._mm256_unpackhi_ps(a, b)]
    }

    fn first_zip(self, a: __m256, b: __m256) -> [__m256; 2] {
        [self.0.avx._mm256_permute2f128_ps::<0x20>(a, b), self.0.avx._mm256_permute2f128_ps::<0x31>(a, b)]
    }

    // A table of 8 powers leaves a cubic that is two multiply-adds.
    fn moderate_power_of_two(self, x: __m256) -> __m256 {
        let avx2 = self.0.avx2;
        let rounder = 1.5 * (1 << EIGHTH_SHIFT) as f32;
        let steps = self.add(x, self.splat(rounder));
        let offset = self.sub(x, self.sub(steps, self.splat(rounder + INFLECTION)));
        let entry = avx2._mm256_permutevar8x32_epi32(cast(EIGHTHS), cast(steps));
        let power = avx2._mm256_add_epi32(entry, avx2._mm256_slli_epi32::<EIGHTH_SHIFT>(cast(steps)));
        let quadratic = self.mul_add(offset, offset, self.splat(CUBIC[0]));
        self.mul(cast(power), self.mul_add(quadratic, offset, self.splat(CUBIC[1])))
    }

    fn power_of_two(self, x: __m256) -> __m256 {
        let above = self.0.avx._mm256_cmp_ps::<_CMP_GT_OQ>(x, self.splat(f32::LOWEST));
        self.0.avx._mm256_and_ps(self.moderate_power_of_two(x), above)
    }

    fn rough_reciprocal_root(self, x: __m256) -> Option<__m256> {
        Some(self.0.avx._mm256_rsqrt_ps(self.0.avx._mm256_max_ps(x, self.splat(f32::MIN_POSITIVE))))
    }
}

lanes! {
    Avx2F64(V3): f64, __m256d, strip 2, [splat_f64s, add_f64s, sub_f64s, mul_f64s, mul_add_f64s],

    fn zip(self, a: __m256d, b: __m256d) -> [__m256d; 2] {
        [self.0.avx._mm256_unpacklo_pd(a, b), self.0.avx._mm256_unpackhi_pd(a, b)]
    }

    fn first_zip(self, a: __m256d, b: __m256d) -> [__m256d; 2] {
        [self.0.avx._mm256_permute2f128_pd::<0x20>(a, b), self.0.avx._mm256_permute2f128_pd::<0x31>(a, b)]
    }

    fn power_of_two(self, x: __m256d) -> __m256d {
        let (value, whole) = self.split_power(x);
        let (avx, avx2) = (self.0.avx, self.0.avx2);
        let scaled: __m256i = avx2._mm256_add_epi64(cast(value), avx2._mm256_slli_epi64::<52>(cast(whole)));
        avx._mm256_and_pd(cast(scaled), avx._mm256_cmp_pd::<_CMP_GT_OQ>(x, self.splat(f64::LOWEST)))
    }
}
