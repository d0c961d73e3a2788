//! Makes a symmetric matrix tridiagonal by Householder reflections, on all threads, with the same bits for any number of them.

use faer::{Accum, MatMut, MatRef};
use ndarray::{Array2, aview1};
use pulp::Simd;

use super::linear_algebra::multiply_into;
use super::memory::flat_mut;
use super::{Job, Result, Tridiagonal, vectorised};

/// A pass over the triangle has a band for each so many rows, up to a limit, however many threads there are.
const ROWS_PER_BAND: usize = 128;
const MOST_BANDS: usize = 16;
/// Rows of the triangle that share each load of the vectors.
const ROWS_PER_PASS: usize = 4;
/// Writing the triangle costs more than reading it, so this many reflections are applied to it together.
const MOST_PENDING: usize = 24;

/// Row i becomes the v of the reflection I − v vᵀ that cleared that row.
pub(super) fn tridiagonalise(job: &Job, matrix: &mut Array2<f64>) -> Result<Tridiagonal> {
    let size = matrix.nrows();
    let (mut diagonal, mut below) = (vec![0.0; size], vec![0.0; size]);
    // The rows still lack −(v wᵀ + w vᵀ) for each pair in here.
    let mut pending: Vec<[Vec<f64>; 2]> = Vec::new();
    let mut parts = vec![0.0; (size / ROWS_PER_BAND).clamp(1, MOST_BANDS) * size];
    for last in (0..size).rev() {
        job.poll()?;
        let (above, row) = flat_mut(matrix)[..(last + 1) * size].split_at_mut(last * size);
        pending.iter().for_each(|[v, w]| subtract_pair(&mut row[..=last], [v, w], [w[last], v[last]]));
        diagonal[last] = row[last];
        row[last..].fill(0.0);
        let Some(previous) = last.checked_sub(1) else { break };
        below[previous] = into_reflection(&mut row[..last]);

        let next = &row[..last];
        let mut image = multiply(job, above, next, &mut parts)?;
        for [v, w] in &pending {
            let amounts = vectorised!(simd => [dot(simd, w, next), dot(simd, v, next)]);
            subtract_pair(&mut image, [v, w], amounts);
        }
        let half = 0.5 * aview1(&image).dot(&aview1(next));
        image.iter_mut().zip(next).for_each(|(w, v)| *w -= half * v);
        pending.push([next.to_vec(), image]);
        if pending.len() == MOST_PENDING {
            update(job, above, last, &std::mem::take(&mut pending))?;
        }
    }
    Ok(Tridiagonal { diagonal, below })
}

/// Replaces x by the v that reflects it onto its last axis, and returns its coordinate there.
fn into_reflection(x: &mut [f64]) -> f64 {
    let (squares, end) = (aview1(x).dot(&aview1(x)), x[x.len() - 1]);
    if squares < 1e-200 {
        x.fill(0.0);
        return 0.0;
    }
    let length = squares.sqrt().copysign(end);
    x[x.len() - 1] += length;
    let scale = (squares + length * end).sqrt().recip();
    x.iter_mut().for_each(|value| *value *= scale);
    -length
}

fn subtract_pair(values: &mut [f64], [v, w]: [&[f64]; 2], [of_v, of_w]: [f64; 2]) {
    vectorised!(_simd => for ((value, v), w) in values.iter_mut().zip(v).zip(w) {
        *value -= of_v * v + of_w * w;
    });
}

/// Over the length of `second`.
#[inline(always)]
fn dot<S: Simd>(simd: S, first: &[f64], second: &[f64]) -> f64 {
    let [(firsts, first_rest), (seconds, second_rest)] =
        [S::as_simd_f64s(&first[..second.len()]), S::as_simd_f64s(second)];
    let [mut a, mut b, mut c, mut d] = [simd.splat_f64s(0.0); 4];
    for (&first, &second) in firsts.iter().zip(seconds) {
        // Four sums in turn hide the wait for each.
        (a, b, c, d) = (b, c, d, simd.mul_add_f64s(first, second, a));
    }
    let rest: f64 = first_rest.iter().zip(second_rest).map(|(first, second)| first * second).sum();
    simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d))) + rest
}

/// Subtracts v wᵀ + w vᵀ of each pair from the lower triangle of the `count` rows, and from a little beyond it.
fn update(job: &Job, rows: &mut [f64], count: usize, pairs: &[[Vec<f64>; 2]]) -> Result<()> {
    let (size, vectors) = (rows.len() / count, pairs.as_flattened());
    let [left, right] = [0, 1]
        .map(|swap| (0..vectors.len()).map(|k| &vectors[k ^ swap][..count]).collect::<Vec<_>>().concat());
    let [left, right] = [&left, &right].map(|all| MatRef::from_column_major_slice(all, count, vectors.len()));
    let step = ROWS_PER_BAND / 2;
    job.for_each(rows.chunks_mut(step * size).enumerate().rev(), |(band, rows)| {
        let (first, height) = (band * step, rows.len() / size);
        let out = MatMut::from_column_major_slice_mut(rows, size, height).subrows_mut(0, first + height);
        multiply_into(
            out,
            Accum::Add,
            left.subrows(0, first + height),
            right.subrows(first, height).transpose(),
            -1.0,
        );
    })
}

/// The symmetric matrix whose lower triangle is in `rows`, times `x`. Each band has its own sums in `parts`.
fn multiply(job: &Job, rows: &[f64], x: &[f64], parts: &mut [f64]) -> Result<Vec<f64>> {
    let (size, count) = (rows.len() / x.len(), (x.len() / ROWS_PER_BAND).clamp(1, MOST_BANDS));
    let edge = |band: usize| (x.len() as f64 * (band as f64 / count as f64).sqrt()) as usize;
    job.for_each(parts.chunks_mut(size).take(count).enumerate(), |(band, image)| {
        let (mut first, end) = (edge(band), edge(band + 1));
        image[..end].fill(0.0);
        vectorised!(simd => while first < end {
            first += if first + ROWS_PER_PASS <= end {
                add_rows::<_, ROWS_PER_PASS>(simd, (rows, size), first, x, image)
            } else {
                add_rows::<_, 1>(simd, (rows, size), first, x, image)
            };
        });
    })?;
    let mut image = vec![0.0; x.len()];
    for (band, part) in parts.chunks(size).take(count).enumerate() {
        image.iter_mut().zip(&part[..edge(band + 1)]).for_each(|(sum, value)| *sum += value);
    }
    Ok(image)
}

/// Adds to `image` what some rows of the triangle, from `first` on, give to the product. Returns their number.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "register arrays need indices that unroll to constants")]
fn add_rows<S: Simd, const ROWS: usize>(
    simd: S,
    (rows, size): (&[f64], usize),
    first: usize,
    x: &[f64],
    image: &mut [f64],
) -> usize {
    let count = first / S::F64_LANES;
    let [mut sums, mut factors] = [[simd.splat_f64s(0.0); ROWS]; 2];
    let mut values: [&[S::f64s]; ROWS] = [&[]; ROWS];
    for row in 0..ROWS {
        factors[row] = simd.splat_f64s(x[first + row]);
        values[row] = &S::as_simd_f64s(&rows[(first + row) * size..]).0[..count];
    }
    let (xs, images) = (&S::as_simd_f64s(x).0[..count], &mut S::as_mut_simd_f64s(image).0[..count]);
    for at in 0..count {
        let mut total = images[at];
        for row in 0..ROWS {
            total = simd.mul_add_f64s(factors[row], values[row][at], total);
            sums[row] = simd.mul_add_f64s(values[row][at], xs[at], sums[row]);
        }
        images[at] = total;
    }
    for row in 0..ROWS {
        let (own, mut sum) = (first + row, simd.reduce_sum_f64s(sums[row]));
        for column in count * S::F64_LANES..=own {
            let value = rows[own * size + column];
            sum += value * x[column];
            image[column] += if column < own { x[own] * value } else { sum };
        }
    }
    ROWS
}
