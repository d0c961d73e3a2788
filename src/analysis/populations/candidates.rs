//! Candidates that were made without the labels. One matrix product judges them all against many shuffles.

use ndarray::{Array2, ArrayView1};

use super::design::{Contrast, Design, LANES, Lanes};
use crate::runtime::linear_algebra::product_with_transpose;
use crate::runtime::{Job, Result, memory, vectorised};

/// A row for each candidate, whose product with a contrast is their correlation.
pub(super) struct Candidates(Array2<f64>);

impl Candidates {
    /// `fill` writes a candidate's share of each bag.
    pub(super) fn new(
        job: &Job,
        design: &Design,
        count: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<Self> {
        let mut matrix = memory::matrix(count, design.rows(), "the candidate populations")?;
        let tasks = memory::flat_mut(&mut matrix).chunks_mut(LANES * design.rows()).enumerate();
        let scratch = || (vec![0.0; design.bags()], vec![[0.0; LANES]; design.bags()], Vec::<Lanes>::new());
        job.for_each_with(tasks, scratch, |(own, shares, left), (task, rows)| {
            for lane in 0..rows.len() / design.rows() {
                fill(task * LANES + lane, own);
                shares.iter_mut().zip(&*own).for_each(|(shares, own)| shares[lane] = *own);
            }
            let squares = vectorised!(_simd => design.regress(shares, left));
            for (lane, row) in rows.chunks_mut(design.rows()).enumerate() {
                let scale = f64::from(squares[lane]).sqrt().recip();
                row.iter_mut().zip(&*left).for_each(|(value, left)| *value = f64::from(left[lane]) * scale);
            }
        })?;
        Ok(Self(matrix))
    }

    /// A row for each contrast, and a column for each candidate.
    pub(super) fn correlations(&self, contrasts: &[&Contrast]) -> Result<Array2<f64>> {
        let mut rows = memory::matrix(contrasts.len(), self.0.ncols(), "the shuffled labels")?;
        rows.indexed_iter_mut()
            .for_each(|((contrast, row), value)| *value = f64::from(contrasts[contrast][row]));
        product_with_transpose(&rows, &self.0)
    }
}

/// The positions of the `N` values that are farthest from 0, with their sizes, farthest first.
pub(super) fn strongest<const N: usize>(values: ArrayView1<f64>) -> impl Iterator<Item = (usize, f64)> {
    let mut best = [(0, 0.0); N];
    for (position, value) in values.iter().enumerate() {
        if value.abs() > best[N - 1].1 {
            best[N - 1] = (position, value.abs());
            best.sort_by(|first, second| second.1.total_cmp(&first.1));
        }
    }
    best.into_iter().filter(|(_, size)| *size > 0.0)
}
