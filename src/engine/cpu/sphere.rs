//! Adam along the unit sphere, for some rows of a table.

use ndarray::Array2;

use crate::engine::AdamStep;
use crate::runtime::memory::{flat, flat_mut};
use crate::runtime::vectorised;

#[inline(always)]
fn dot(first: &[f32], second: &[f32]) -> f32 {
    // Independent sums vectorise.
    let mut sums = [0.0; 8];
    let ((first, first_rest), (second, second_rest)) = (first.as_chunks::<8>(), second.as_chunks::<8>());
    for (first, second) in first.iter().zip(second) {
        (0..8).for_each(|lane| sums[lane] += first[lane] * second[lane]);
    }
    let [a, b, c, d, e, f, g, h] = sums;
    let mut total = ((a + e) + (c + g)) + ((b + f) + (d + h));
    for (first, second) in first_rest.iter().zip(second_rest) {
        total += first * second;
    }
    total
}

#[inline(always)]
pub(crate) fn make_unit(row: &mut [f32]) {
    let shrink = dot(row, row).sqrt().recip();
    row.iter_mut().for_each(|value| *value *= shrink);
}

pub(super) fn update(
    adam: AdamStep,
    rows: &[usize],
    gradient: &Array2<f32>,
    [means, squares]: &mut [Array2<f32>; 2],
    table: &mut Array2<f32>,
) {
    /// Rows that take each stage together, so that their waits for memory and for roots overlap.
    const GROUP: usize = 32;
    const CACHE_LINE: usize = 16;
    let outputs = table.ncols();
    let (table, means, squares) = (flat_mut(table), flat_mut(means), flat_mut(squares));
    let (mut tangents, of) = (vec![0.0; GROUP * outputs], |row: usize| row * outputs..(row + 1) * outputs);
    vectorised!(_simd => for (rows, gradients) in rows.chunks(GROUP).zip(flat(gradient).chunks(GROUP * outputs)) {
        // Reading the moments here brings them into the cache.
        let mut touched = 0;
        for &row in rows {
            for at in of(row).step_by(CACHE_LINE).chain([of(row).end - 1]) {
                touched ^= means[at].to_bits() ^ squares[at].to_bits();
            }
        }
        std::hint::black_box(touched);
        for ((&row, gradient), tangent) in rows.iter().zip(gradients.chunks(outputs)).zip(tangents.chunks_mut(outputs)) {
            let radial = dot(gradient, &table[of(row)]);
            for ((out, slope), value) in tangent.iter_mut().zip(gradient).zip(&table[of(row)]) {
                *out = slope - radial * value;
            }
        }
        for (&row, tangent) in rows.iter().zip(tangents.chunks(outputs)) {
            adam.apply(tangent, [&mut means[of(row)], &mut squares[of(row)]], &mut table[of(row)]);
        }
        for &row in rows {
            make_unit(&mut table[of(row)]);
        }
    });
}
