//! The integer micro-kernel, on AVX-512 VNNI, AVX-VNNI and plain AVX2.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::integers::{IntegerKernel, IntegerPanel};
use super::micro::{HEIGHT, Tile};
use crate::engine::panels::PANEL;

/// Declares a function that returns the kernel if the CPU has the features.
macro_rules! kernel {
    (
        $name:ident($($feature:tt),+): $whole:ty, $real:ty, strip $strip:literal,
        [$splat_whole:ident, $dot:ident, $convert:ident, $splat:ident, $mul_add:ident, $add:ident]
    ) => {
        pub(super) fn $name() -> Option<IntegerKernel> {
            $(#[target_feature(enable = $feature)])+
            fn exponents(rows: IntegerPanel, columns: IntegerPanel, tile: &mut Tile<f32>) {
                let unit = $splat(rows.step * columns.step);
                let norms = cast_slice::<_, $real>(&columns.half_norms.0);
                for strip in (0..norms.len()).step_by($strip) {
                    for top in (0..rows.len.min(PANEL).div_ceil(HEIGHT)).map(|group| group * HEIGHT % PANEL) {
                        let mut sums = [[$splat_whole(0); $strip]; HEIGHT];
                        for (x, y) in rows.pairs.iter().zip(columns.pairs) {
                            let y = &cast_slice::<_, $whole>(&y.0)[strip..][..$strip];
                            for row in 0..HEIGHT {
                                let x = $splat_whole(cast(x.0[top + row]));
                                for v in 0..$strip {
                                    sums[row][v] = $dot(sums[row][v], x, y[v]);
                                }
                            }
                        }
                        for row in 0..HEIGHT {
                            let line = cast_slice_mut::<_, $real>(&mut tile[top + row].0);
                            for v in 0..$strip {
                                let partial = $mul_add($convert(sums[row][v]), unit, norms[strip + v]);
                                line[strip + v] = $add(partial, $splat(rows.half_norms.0[top + row]));
                            }
                        }
                    }
                }
            }

            // SAFETY: the closure is returned only if the CPU has every feature that `exponents` enables.
            let kernel: IntegerKernel = |rows, columns, tile| unsafe { exponents(rows, columns, tile) };
            ($(is_x86_feature_detected!($feature))&&+).then_some(kernel)
        }
    };
}

kernel! {
    avx512("avx512f", "avx512vnni"): __m512i, __m512, strip 4,
    [_mm512_set1_epi32, _mm512_dpwssd_epi32, _mm512_cvtepi32_ps, _mm512_set1_ps, _mm512_fmadd_ps, _mm512_add_ps]
}

kernel! {
    avx_vnni("avx2", "fma", "avxvnni"): __m256i, __m256, strip 2,
    [_mm256_set1_epi32, _mm256_dpwssd_avx_epi32, _mm256_cvtepi32_ps, _mm256_set1_ps, _mm256_fmadd_ps, _mm256_add_ps]
}

#[target_feature(enable = "avx2")]
fn add_dot(sum: __m256i, x: __m256i, y: __m256i) -> __m256i {
    _mm256_add_epi32(sum, _mm256_madd_epi16(x, y))
}

kernel! {
    avx2("avx2", "fma"): __m256i, __m256, strip 2,
    [_mm256_set1_epi32, add_dot, _mm256_cvtepi32_ps, _mm256_set1_ps, _mm256_fmadd_ps, _mm256_add_ps]
}
