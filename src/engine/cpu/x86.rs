//! AVX-512 and AVX2 lanes.

use std::arch::x86_64::{
    __m256, __m256d, __m256i, __m512, __m512d, _CMP_GT_OQ, _MM_FROUND_NO_EXC, _MM_FROUND_TO_NEG_INF,
};

use bytemuck::cast;
use pulp::x86::{V3, V4};

use super::lanes::{Exponential, Lanes, lanes};

const FLOOR: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;

lanes! {
    Avx512F32(V4): f32, __m512, strip 4, [splat_f32s, add_f32s, sub_f32s, mul_f32s, mul_add_f32s],

    fn zip(self, a: __m512, b: __m512) -> [__m512; 2] {
        let low: [u32; 16] = [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23];
        let high: [u32; 16] = [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31];
        let simd = self.0.avx512f;
        [simd._mm512_permutex2var_ps(a, cast(low), b), simd._mm512_permutex2var_ps(a, cast(high), b)]
    }

    fn split(self, x: __m512) -> (__m512, __m512) {
        (self.0.avx512dq._mm512_reduce_ps::<FLOOR>(x), x)
    }

    fn times_power(self, value: __m512, whole: __m512, x: __m512) -> __m512 {
        let simd = self.0.avx512f;
        simd._mm512_maskz_scalef_ps(simd._mm512_cmp_ps_mask::<_CMP_GT_OQ>(x, self.splat(f32::LOWEST)), value, whole)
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

    fn split(self, x: __m512d) -> (__m512d, __m512d) {
        (self.0.avx512dq._mm512_reduce_pd::<FLOOR>(x), x)
    }

    fn times_power(self, value: __m512d, whole: __m512d, x: __m512d) -> __m512d {
        let simd = self.0.avx512f;
        simd._mm512_maskz_scalef_pd(simd._mm512_cmp_pd_mask::<_CMP_GT_OQ>(x, self.splat(f64::LOWEST)), value, whole)
    }
}

lanes! {
    Avx2F32(V3): f32, __m256, strip 2, [splat_f32s, add_f32s, sub_f32s, mul_f32s, mul_add_f32s],

    fn zip(self, a: __m256, b: __m256) -> [__m256; 2] {
        let avx = self.0.avx;
        let (low, high) = (avx._mm256_unpacklo_ps(a, b), avx._mm256_unpackhi_ps(a, b));
        [avx._mm256_permute2f128_ps::<0x20>(low, high), avx._mm256_permute2f128_ps::<0x31>(low, high)]
    }

    fn times_power(self, value: __m256, whole: __m256, x: __m256) -> __m256 {
        let (avx, avx2) = (self.0.avx, self.0.avx2);
        let scaled: __m256i = avx2._mm256_add_epi32(cast(value), avx2._mm256_slli_epi32::<23>(cast(whole)));
        avx._mm256_and_ps(cast(scaled), avx._mm256_cmp_ps::<_CMP_GT_OQ>(x, self.splat(f32::LOWEST)))
    }
}

lanes! {
    Avx2F64(V3): f64, __m256d, strip 2, [splat_f64s, add_f64s, sub_f64s, mul_f64s, mul_add_f64s],

    fn zip(self, a: __m256d, b: __m256d) -> [__m256d; 2] {
        let avx = self.0.avx;
        let (low, high) = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpackhi_pd(a, b));
        [avx._mm256_permute2f128_pd::<0x20>(low, high), avx._mm256_permute2f128_pd::<0x31>(low, high)]
    }

    fn times_power(self, value: __m256d, whole: __m256d, x: __m256d) -> __m256d {
        let (avx, avx2) = (self.0.avx, self.0.avx2);
        let scaled: __m256i = avx2._mm256_add_epi64(cast(value), avx2._mm256_slli_epi64::<52>(cast(whole)));
        avx._mm256_and_pd(cast(scaled), avx._mm256_cmp_pd::<_CMP_GT_OQ>(x, self.splat(f64::LOWEST)))
    }
}
