//! Adam along the unit sphere, for some rows of a table.

use ndarray::Array2;

use crate::engine::AdamStep;
use crate::runtime::memory::{flat, flat_mut};

#[inline(always)]
fn dot(first: &[f32], second: &[f32]) -> f32 {
    // Independent sums vectorise.
    let mut sums = [0.0; 8];
    let ((first, first_rest), (second, second_rest)) = (first.as_chunks::<8>(), second.as_chunks::<8>());
    for (first, second) in first.iter().zip(second) {
        (0..8).for_each(|lane| sums[lane] += first[lane] * second[lane]);
    }
    sums.into_iter().chain(first_rest.iter().zip(second_rest).map(|(a, b)| a * b)).sum()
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
    let outputs = table.ncols();
    let mut tangent = vec![0.0; outputs];
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (gradient, row) in flat(gradient).chunks(outputs).zip(rows) {
                let [vector, means, squares] = [&mut *table, &mut *means, &mut *squares]
                    .map(|matrix| &mut flat_mut(matrix)[row * outputs..][..outputs]);
                let radial = dot(gradient, vector);
                for ((out, slope), value) in tangent.iter_mut().zip(gradient).zip(&*vector) {
                    *out = slope - radial * value;
                }
                adam.apply(&tangent, [means, squares], vector);
                make_unit(vector);
            }
        },
    );
}
