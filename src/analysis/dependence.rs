//! The statistic of the tests: the unbiased Hilbert–Schmidt independence criterion between the bags and their labels,
//! over its standard error. That is estimated again in every shuffle, so noisier bags under one label do not pass for
//! a difference.

use ndarray::{Array2, ArrayViewMut2, Axis};

use crate::runtime::linear_algebra::{orthonormal, product, remove_span, remove_span_twice, standardised};
use crate::runtime::{Job, Result, memory};

const MOST_SWEEPS: usize = 200;

/// Groups whose bags are compared with each other, as a patient's are in a paired design. What they share is removed.
pub(super) struct Blocks(pub(super) Vec<Vec<usize>>);

impl Blocks {
    fn centre_rows(&self, mut values: ArrayViewMut2<f64>) {
        for block in &self.0 {
            let mean = values.select(Axis(0), block).sum_axis(Axis(0)) / block.len() as f64;
            block.iter().for_each(|&bag| values.row_mut(bag).scaled_add(-1.0, &mean));
        }
    }

    pub(super) fn centre(&self, values: &mut Array2<f64>) {
        self.centre_rows(values.view_mut());
    }

    pub(super) fn centre_twice(&self, gram: &mut Array2<f64>) {
        self.centre(gram);
        self.centre_rows(gram.view_mut().reversed_axes());
    }

    /// Orthonormal columns that span what the blocks leave of some columns of at most unit length.
    pub(super) fn within(&self, mut basis: Array2<f64>) -> Result<Array2<f64>> {
        self.centre(&mut basis);
        basis.mapv_inplace(|value| if value.abs() < 1e-10 { 0.0 } else { value });
        orthonormal(&basis)
    }
}

pub(super) struct Dependence {
    /// The Gram without what the covariates explain or the pairs within groups, and the squares of its entries.
    between: Array2<f64>,
    squares: Array2<f64>,
    /// Orthonormal columns that span a constant and the covariates.
    basis: Array2<f64>,
    /// What those leave of the standardised targets.
    pub(super) residuals: Array2<f64>,
}

impl Dependence {
    pub(super) fn new(
        job: &Job,
        mut gram: Array2<f64>,
        basis: Array2<f64>,
        targets: &Array2<f64>,
        blocks: &Blocks,
        groups: &[Vec<usize>],
    ) -> Result<Self> {
        blocks.centre_twice(&mut gram);
        let basis = blocks.within(basis)?;
        // Pairs within a group share its noise, so they are left out. Removing the covariates brings some of them back,
        // so the two take turns. Without covariates or groups this ends at the U-centred matrix.
        let (mut size, mut sweeps) = (None, 0..MOST_SWEEPS);
        loop {
            job.poll()?;
            let pairs = groups.iter().flat_map(|group| {
                group.iter().flat_map(move |&row| group.iter().map(move |&column| (row, column)))
            });
            let removed: f64 = pairs.map(|pair| std::mem::take(&mut gram[pair]).powi(2)).sum();
            let left = gram.iter().map(|value| value * value).sum::<f64>();
            if left <= 1e-18 * *size.get_or_insert(left + removed) {
                gram.fill(0.0);
                break;
            }
            if (sweeps.start > 0 && removed <= 1e-12 * left) || sweeps.next().is_none() {
                break;
            }
            remove_span_twice(&mut gram, &basis)?;
        }
        let mut residuals = standardised(targets)?;
        blocks.centre(&mut residuals);
        remove_span(&mut residuals, &basis)?;
        // Labels that the covariates determine leave only rounding.
        residuals.mapv_inplace(|residual| if residual.abs() < 1e-9 { 0.0 } else { residual });
        let mut squares = memory::copy(&gram)?;
        squares.mapv_inplace(|value| value * value);
        Ok(Self { between: gram, squares, basis, residuals })
    }

    /// For each order of the residuals. One matrix product serves all the orders.
    pub(super) fn statistics(&self, orders: &[Vec<usize>]) -> Result<Vec<f64>> {
        let (count, outputs) = self.residuals.dim();
        let mut shuffled = memory::matrix(count, orders.len() * outputs, "the shuffled labels")?;
        shuffled.indexed_iter_mut().for_each(|((row, column), value)| {
            *value = self.residuals[(orders[column / outputs][row], column % outputs)]
        });
        remove_span(&mut shuffled, &self.basis)?;
        let sums = (product(&self.between, &shuffled)? * &shuffled).sum_axis(Axis(0)).to_vec();
        // Chen and Qin's standard error, which holds however unequal the labels' spreads and numbers are.
        let squares = shuffled.pow2();
        let variances = (product(&self.squares, &squares)? * &squares).sum_axis(Axis(0)).to_vec();
        let ratio = |(sums, variances): (&[f64], &[f64])| {
            sums.iter().sum::<f64>() / (2.0 * variances.iter().sum::<f64>()).max(1e-200).sqrt()
        };
        Ok(sums.chunks(outputs).zip(variances.chunks(outputs)).map(ratio).collect())
    }
}
