//! Symmetric tridiagonal matrices, which take any shift of their diagonal and are solved in linear time.

use ndarray::Array2;

use super::memory::flat_mut;

#[derive(Clone, Debug, Default)]
pub(crate) struct Tridiagonal {
    pub(crate) diagonal: Vec<f64>,
    /// Entry k lies between rows k and k + 1. The last is 0.
    pub(crate) below: Vec<f64>,
}

/// L D Lᵀ, where L has ones on its diagonal.
pub(crate) struct Factors {
    /// D.
    pub(crate) pivots: Vec<f64>,
    /// Entry k is that of L between rows k − 1 and k. The first is 0.
    pub(crate) multipliers: Vec<f64>,
}

impl Tridiagonal {
    pub(crate) fn of_diagonal(diagonal: Vec<f64>) -> Self {
        Self { below: vec![0.0; diagonal.len()], diagonal }
    }

    /// At least the largest eigenvalue's size, and at most three times that.
    pub(crate) fn norm(&self) -> f64 {
        let largest = |values: &[f64]| values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        largest(&self.diagonal) + 2.0 * largest(&self.below)
    }

    /// Those of this matrix + shift · I.
    pub(crate) fn factors(&self, shift: f64) -> Factors {
        let (mut pivot, mut above) = (1.0, 0.0);
        let step = |(&diagonal, &below): (&f64, &f64)| {
            let multiplier = above / pivot;
            (pivot, above) = (diagonal + shift - multiplier * above, below);
            (pivot, multiplier)
        };
        let (pivots, multipliers) = self.diagonal.iter().zip(&self.below).map(step).unzip();
        Factors { pivots, multipliers }
    }

    /// Whether every eigenvalue is greater than `bound`.
    pub(crate) fn exceeds(&self, bound: f64) -> bool {
        self.factors(-bound).pivots.iter().all(|&pivot| pivot > 0.0)
    }
}

impl Factors {
    /// The inverse times `right`.
    pub(crate) fn solve(&self, mut right: Array2<f64>) -> Array2<f64> {
        let mut rows: Vec<&mut [f64]> = {
            let width = right.ncols().max(1);
            flat_mut(&mut right).chunks_mut(width).collect()
        };
        let subtract = |row: &mut [f64], multiplier: f64, other: &[f64]| {
            row.iter_mut().zip(other).for_each(|(value, other)| *value -= multiplier * other);
        };
        for k in 1..rows.len() {
            let (done, rest) = rows.split_at_mut(k);
            subtract(rest[0], self.multipliers[k], done[k - 1]);
        }
        for k in (0..rows.len()).rev() {
            let ((rest, done), gain) = (rows.split_at_mut(k + 1), self.pivots[k].recip());
            rest[k].iter_mut().for_each(|value| *value *= gain);
            done.first().iter().for_each(|next| subtract(rest[k], self.multipliers[k + 1], next));
        }
        right
    }

    /// The matrix that they are the factors of.
    pub(crate) fn to_dense(&self) -> Array2<f64> {
        let mut dense = Array2::from_diag(&ndarray::aview1(&self.pivots));
        for (k, (multiplier, pivot)) in self.multipliers[1..].iter().zip(&self.pivots).enumerate() {
            (dense[(k, k + 1)], dense[(k + 1, k)]) = (multiplier * pivot, multiplier * pivot);
            dense[(k + 1, k + 1)] += multiplier * multiplier * pivot;
        }
        dense
    }
}
