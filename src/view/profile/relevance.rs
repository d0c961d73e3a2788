//! Weights for a profile's statistics, from how closely each one's ranks follow the outcome.

use ndarray::{Array1, Array2, Axis};

use crate::runtime::linear_algebra::{centre_columns, transposed_product};
use crate::runtime::{Result, memory};
use crate::view::{Supervision, Weighting};

/// Each weighting's power of the squared correlation, and its prior. The square suits a few statistics among
/// thousands, and the first power suits many. Equal weights have the rest of the prior.
const POWERS: [(i32, f64); 2] = [(1, 0.25), (2, 0.25)];
const ROWS_PER_PRODUCT: usize = 512;

/// Over some bags: their number, and the sums of ranks, of targets, of their squares, and of their products.
#[derive(Clone)]
struct Sums {
    count: f64,
    ranks: [Array1<f64>; 2],
    targets: [Array1<f64>; 2],
    products: Array2<f64>,
}

impl Sums {
    fn zeros(statistics: usize, outputs: usize) -> Self {
        let pair = |width| [Array1::zeros(width), Array1::zeros(width)];
        Self {
            count: 0.0,
            ranks: pair(statistics),
            targets: pair(outputs),
            products: Array2::zeros((statistics, outputs)),
        }
    }

    fn of(ranks: &Array2<f64>, targets: &Array2<f64>) -> Result<Self> {
        let pair = |values: &Array2<f64>| [values.sum_axis(Axis(0)), values.pow2().sum_axis(Axis(0))];
        Ok(Self {
            count: ranks.nrows() as f64,
            ranks: pair(ranks),
            targets: pair(targets),
            products: transposed_product(ranks, targets)?,
        })
    }

    fn plus(mut self, sign: f64, other: &Self) -> Self {
        self.count += sign * other.count;
        let pairs =
            self.ranks.iter_mut().zip(&other.ranks).chain(self.targets.iter_mut().zip(&other.targets));
        pairs.for_each(|(own, other)| own.scaled_add(sign, other));
        self.products.scaled_add(sign, &other.products);
        self
    }

    /// The sums of squares about the means.
    fn scatter(&self, [sums, squares]: &[Array1<f64>; 2]) -> Array1<f64> {
        (squares - &(sums.pow2() / self.count.max(1.0)))
            .mapv_into(|scatter| if scatter > 1e-9 { scatter } else { 0.0 })
    }

    /// Each statistic's squared correlation with the targets, summed over them.
    fn squared_correlations(&self) -> Array1<f64> {
        let inverse =
            |pair| self.scatter(pair).mapv_into(|scatter| if scatter > 0.0 { scatter.recip() } else { 0.0 });
        let expected = &self.ranks[0].view().insert_axis(Axis(1)) * &self.targets[0] / self.count.max(1.0);
        (&self.products - &expected).pow2().dot(&inverse(&self.targets)) * inverse(&self.ranks)
    }
}

pub(super) fn weightings(
    &Supervision { summaries, rows, targets, folds, .. }: &Supervision,
) -> Result<Vec<Weighting>> {
    let mut targets = targets.clone();
    centre_columns(targets.view_mut());
    targets /= &targets.std_axis(Axis(0), 0.0).mapv(|deviation| deviation.max(1e-150));
    let zeros = Sums::zeros(summaries.ncols(), targets.ncols());
    let add = |sums: Sums, bags: &[usize]| {
        let ranks = memory::rows_of(summaries, &bags.iter().map(|&bag| rows[bag]).collect::<Vec<usize>>())?;
        Ok(sums.plus(1.0, &Sums::of(&ranks, &memory::rows_of(&targets, bags)?)?))
    };
    let by_fold: Vec<Sums> = folds
        .iter()
        .map(|fold| fold.chunks(ROWS_PER_PRODUCT).try_fold(zeros.clone(), add))
        .collect::<Result<_>>()?;
    let all = by_fold.iter().fold(zeros, |all, fold| all.plus(1.0, fold));
    let (spreads, overall) = (all.scatter(&all.ranks).sqrt(), all.squared_correlations());
    let without: Vec<Array1<f64>> =
        by_fold.iter().map(|fold| all.clone().plus(-1.0, fold).squared_correlations()).collect();
    let weighting = |(power, prior)| {
        // Every weighting gives about the same distances as equal weights would, so one bandwidth suits all folds.
        let weights = |relevance: &Array1<f64>| {
            let weights = relevance.powi(power) + 1e-20;
            (&weights * (spreads.sum() / weights.dot(&spreads).max(1e-100))).to_vec()
        };
        Weighting { weights: weights(&overall), without_folds: without.iter().map(weights).collect(), prior }
    };
    let prior = 1.0 - POWERS.iter().map(|(_, prior)| prior).sum::<f64>();
    Ok([Weighting { prior, ..Weighting::EQUAL }].into_iter().chain(POWERS.map(weighting)).collect())
}
