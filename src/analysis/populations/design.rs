//! The regression of a population's share on the outcome, in which each bag or group counts once.
//!
//! Shares enter as square roots, which makes the noise of counting alike for rare and common populations.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use crate::adjust::confounders;
use crate::adjust::copies::group_numbers;
use crate::bags::Bags;
use crate::model::Problem;
use crate::runtime::linear_algebra::{orthonormal, product, transposed_product};
use crate::runtime::statistics::sorted;
use crate::runtime::{Job, Result, ensure, memory, vectorised};

/// Candidates are judged this many at a time.
pub(super) const LANES: usize = 64;
/// One bag's value for each of those candidates.
pub(super) type Lanes = [f32; LANES];

/// Anscombe's offset, in points, for the root of a count.
const OFFSET: f64 = 0.375;
/// Added to each bag's variance, in points. It is half that of a count's root, and keeps a handful of points that
/// happen to fall evenly from looking like a sure difference.
const MODERATION: f64 = 0.125;

/// A target without what the covariates explain, as a unit vector over the rows of a [`Design`].
pub(super) type Contrast = Vec<f32>;

pub(super) struct Design {
    /// The bags of each row. A group with one outcome is one row, and any other has a row for each bag.
    rows: Vec<Vec<usize>>,
    row_of: Vec<usize>,
    /// The rows of each group with several outcomes. They are only compared with each other.
    blocks: Vec<Range<usize>>,
    /// Orthonormal columns that span a constant and the covariates, and the same as lists.
    basis: Array2<f64>,
    directions: Vec<Vec<f32>>,
    /// Each row's targets, and what the blocks and covariates leave of them.
    targets: Array2<f64>,
    residuals: Array2<f64>,
    freedom: f64,
    /// The share of one point in a bag of the usual size.
    unit: f64,
}

/// How well a candidate's share follows a contrast.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    /// The likelihood ratio statistic.
    pub(super) statistic: f64,
    /// The product of the contrast and the roots of the shares.
    pub(super) product: f64,
}

impl Design {
    /// `sizes` are the draws that each bag's shares come from.
    pub(super) fn new(job: &Job, bags: &Bags, problem: &Problem, sizes: &[f64]) -> Result<Self> {
        let (observed, mut rows, mut blocks) = (problem.outcome.observed(), Vec::new(), Vec::new());
        for group in &problem.groups {
            if group.iter().all(|&bag| observed.row(bag) == observed.row(group[0])) {
                rows.push(group.clone());
            } else {
                blocks.push(rows.len()..rows.len() + group.len());
                rows.extend(group.iter().map(|&bag| vec![bag]));
            }
        }
        let by_row = |values: &Array2<f64>| confounders::group_means(values, &rows);
        let centred = |mut values: Array2<f64>| {
            for block in &blocks {
                let mut own = values.slice_axis_mut(Axis(0), block.clone().into());
                own -= &own.mean_axis(Axis(0)).expect("a block has rows");
            }
            values
        };
        let mut spanned = centred(by_row(&confounders::basis(job, bags)?)?);
        // Centring may leave nothing but rounding. A block's own column is then what sets the scale.
        if let Some(block) = blocks.first() {
            let own = Array1::from_shape_fn(rows.len(), |row| f64::from(block.contains(&row)));
            spanned.push_column(own.view()).expect("it has a value for each row");
        }
        let basis = orthonormal(&memory::copy(&spanned)?)?;
        let freedom = rows.len() as f64 - (basis.ncols() + blocks.len().max(1)) as f64;
        ensure!(
            freedom >= 2.0,
            Data,
            "there are too few independent bags or groups to compare populations between: it takes four, and one more for each term of the covariates"
        );
        let targets = by_row(problem.outcome.targets())?;
        let mut residuals = centred(&targets - &targets.mean_axis(Axis(0)).expect("there are rows"));
        residuals -= &product(&basis, &transposed_product(&basis, &residuals)?)?;
        // Labels that the covariates determine leave only rounding.
        for (mut left, target) in residuals.columns_mut().into_iter().zip(targets.columns()) {
            if left.std(0.0) <= 1e-7 * target.std(0.0) {
                left.fill(0.0);
            }
        }
        ensure!(
            residuals.iter().any(|&residual| residual != 0.0),
            Data,
            "the labels do not vary once the covariates are allowed for, so no population can go with them"
        );
        let directions =
            basis.columns().into_iter().map(|column| column.mapv(|x| x as f32).to_vec()).collect();
        let unit = sorted(sizes.iter().copied())[sizes.len() / 2].recip();
        Ok(Self {
            row_of: group_numbers(&rows),
            rows,
            blocks,
            basis,
            directions,
            targets,
            residuals,
            freedom,
            unit,
        })
    }

    pub(super) fn bags(&self) -> usize {
        self.row_of.len()
    }

    pub(super) fn rows(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn outputs(&self) -> usize {
        self.targets.ncols()
    }

    /// A contrast for each target, when each bag has the outcome of its one of `donors`.
    pub(super) fn contrasts(&self, donors: &[usize]) -> Vec<Contrast> {
        let contrast = |residuals: ndarray::ArrayView1<f64>| {
            let mut own: Array1<f64> =
                self.rows.iter().map(|row| residuals[self.row_of[donors[row[0]]]]).collect();
            own -= &self.basis.dot(&own.dot(&self.basis));
            let length = own.dot(&own).sqrt();
            let scale = if length > 1e-7 * residuals.dot(&residuals).sqrt() { length.recip() } else { 0.0 };
            own.iter().map(|value| (value * scale) as f32).collect()
        };
        self.residuals.columns().into_iter().map(contrast).collect()
    }

    /// The contrasts of the real labels.
    pub(super) fn observed(&self) -> Vec<Contrast> {
        self.contrasts(&(0..self.bags()).collect::<Vec<usize>>())
    }

    /// Fills `left` with each row's root share, less what the blocks and covariates explain, and gives the moderated sums
    /// of its squares.
    #[inline(always)]
    pub(super) fn regress(&self, shares: &[Lanes], left: &mut Vec<Lanes>) -> Lanes {
        let offset = (OFFSET * self.unit) as f32;
        left.resize(self.rows.len(), [0.0; LANES]);
        for (roots, bags) in left.iter_mut().zip(&self.rows) {
            let (mut sums, weight) = ([0.0; LANES], (bags.len() as f32).recip());
            for &bag in bags {
                for (sum, share) in sums.iter_mut().zip(&shares[bag]) {
                    *sum += weight * (share + offset).sqrt();
                }
            }
            *roots = sums;
        }
        for block in &self.blocks {
            let mut mean = [0.0; LANES];
            for roots in &left[block.clone()] {
                add_scaled(&mut mean, (block.len() as f32).recip(), roots);
            }
            for roots in &mut left[block.clone()] {
                add_scaled(roots, -1.0, &mean);
            }
        }
        for direction in &self.directions {
            let along = combine(direction, left);
            for (roots, weight) in left.iter_mut().zip(direction) {
                add_scaled(roots, -weight, &along);
            }
        }
        // Single precision sets a floor of its own.
        let mut squares = [(self.freedom * (MODERATION * self.unit).max(1e-12)) as f32; LANES];
        for roots in left.iter() {
            squares = std::array::from_fn(|lane| squares[lane] + roots[lane] * roots[lane]);
        }
        squares
    }

    /// From the product of a contrast with what [`Self::regress`] left, and the sum of squares.
    pub(super) fn fit(&self, product: f32, squares: f32) -> Fit {
        let product = f64::from(product);
        let explained = (product * product / f64::from(squares)).min(1.0 - 1e-6);
        Fit { statistic: -self.freedom * (-explained).ln_1p(), product }
    }

    fn regress_one(&self, shares: &[f64]) -> (Vec<f32>, f32) {
        let (shares, mut left): (Vec<Lanes>, _) =
            (shares.iter().map(|&x| [x as f32; LANES]).collect(), Vec::new());
        let squares = vectorised!(_simd => self.regress(&shares, &mut left));
        (left.iter().map(|lanes| lanes[0]).collect(), squares[0])
    }

    /// The fit of one candidate, which has these shares of the bags.
    pub(super) fn fit_one(&self, shares: &[f64], contrast: &Contrast) -> Fit {
        let (left, squares) = self.regress_one(shares);
        self.fit(left.iter().zip(contrast).map(|(root, weight)| root * weight).sum(), squares)
    }

    /// The typical share at the target's high end minus that at its low end, and the interval of effects that a test
    /// with this `critical` statistic would keep. A target's ends are its two values, or lie a standard deviation apart.
    pub(super) fn effect(&self, shares: &[f64], target: usize, critical: f64) -> [f64; 3] {
        let (left, squares) = self.regress_one(shares);
        let (left, given) =
            (Array1::from_iter(left.into_iter().map(f64::from)), self.residuals.column(target));
        let spread = given.dot(&given).max(1e-300);
        let slope = given.dot(&left) / spread;
        let pooled = (f64::from(squares) - slope * slope * spread).max(0.0) / self.freedom / spread;
        // A population often varies more where it is common, which the pooled variance misses in a small class.
        let robust =
            ((&left - &given * slope) * given / spread).pow2().sum() * self.rows() as f64 / self.freedom;
        let reach = (self.freedom * (critical / self.freedom).exp_m1() * pooled.max(robust)).sqrt();

        let (values, offset) = (self.targets.column(target), OFFSET * self.unit);
        let (centre, mut distinct) = (values.mean().expect("there are rows"), sorted(values.iter().copied()));
        distinct.dedup_by(|next, last| (*next - *last).abs() <= 1e-12 * last.abs());
        let ends = match distinct[..] {
            [low, high] => [low - centre, high - centre],
            _ => [-0.5, 0.5].map(|half| half * values.std(1.0)),
        };
        let root = |bags: &Vec<usize>| {
            bags.iter().map(|&bag| (shares[bag] + offset).sqrt()).sum::<f64>() / bags.len() as f64
        };
        let middle = self.rows.iter().map(root).sum::<f64>() / self.rows() as f64;
        let least = (middle + slope * ends[0]).min(middle + slope * ends[1]).max(offset.sqrt());
        // The smaller share is held, and all the doubt goes to the larger, where it counts for most.
        [slope, slope - reach, slope + reach].map(|slope| {
            let gap = (slope * (ends[1] - ends[0])).abs();
            ((least + gap).powi(2) - least.powi(2)).min(1.0).copysign(slope)
        })
    }
}

#[inline(always)]
fn add_scaled(sums: &mut Lanes, weight: f32, values: &Lanes) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += weight * value;
    }
}

/// The sum of the `rows`, each times its weight.
#[inline(always)]
pub(super) fn combine(weights: &[f32], rows: &[Lanes]) -> Lanes {
    let mut sums = [0.0; LANES];
    for (row, &weight) in rows.iter().zip(weights) {
        add_scaled(&mut sums, weight, row);
    }
    sums
}
