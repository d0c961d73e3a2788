//! All that a learner needs to know of some bags: how they relate to a model's reference bags.

use ndarray::{Array2, Axis, Zip};

use crate::bags::median;
use crate::kernel::{Family, Kernel};
use crate::runtime::{Job, Result, memory};

/// A typical D counts as at least this share of the self terms, so that rounding is never blown up.
const LEAST_TYPICAL_DISTANCE: f64 = 1e-5;
const ENTRIES_PER_TASK: usize = 1 << 14;

/// What is known of each bag by itself.
#[derive(Clone, Debug)]
pub(super) struct Marks {
    /// G_ii, less its size bias if the model is debiased.
    pub(super) self_terms: Vec<f64>,
    /// A row for each bag, scaled like the Gram. It may have no columns.
    pub(super) covariates: Array2<f64>,
}

impl Marks {
    fn select(&self, bags: &[usize]) -> Result<Self> {
        Ok(Self {
            self_terms: bags.iter().map(|&bag| self.self_terms[bag]).collect(),
            covariates: memory::rows_of(&self.covariates, bags)?,
        })
    }
}

pub(super) struct Geometry {
    /// Between the bags and the reference bags. A method that gives distances has −D/2 and zero self terms.
    pub(super) gram: Array2<f64>,
    pub(super) rows: Marks,
    pub(super) columns: Marks,
}

/// A kernel between bags.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Outer {
    pub(super) kernel: Kernel,
    /// What the covariates count for beside the points.
    pub(super) covariate_weight: f64,
    /// The least D. Debiased ones can be negative, and that of a bag smaller than any in training very much so.
    pub(super) floor: f64,
}

impl Outer {
    /// Only a Gaussian kernel stays positive semi-definite on negative distances.
    pub(super) fn takes_negative_distances(kernel: &Kernel) -> bool {
        kernel.terms().all(|term| term.family == Family::Gaussian || !term.family.is_radial())
    }
}

/// The median plain D between distinct bags.
pub(super) fn typical_distance(gram: &Array2<f64>) -> Result<f64> {
    let (count, terms) = (gram.nrows(), gram.diag().to_vec());
    let resolution = (LEAST_TYPICAL_DISTANCE * terms.iter().sum::<f64>() / count as f64).max(1e-100);
    let mut distances = memory::reserved(count * count / 2, "the distances between bags")?;
    for (i, row) in gram.rows().into_iter().enumerate() {
        distances.extend(
            (0..i).map(|j| terms[i] + terms[j] - 2.0 * row[j]).filter(|&distance| distance > resolution),
        );
    }
    Ok(if distances.is_empty() { resolution } else { median(&mut distances) })
}

impl Geometry {
    pub(super) fn select(&self, rows: &[usize], columns: &[usize]) -> Result<Self> {
        Ok(Self {
            gram: memory::block(&self.gram, rows, columns)?,
            rows: self.rows.select(rows)?,
            columns: self.columns.select(columns)?,
        })
    }

    /// D from the points alone.
    pub(super) fn distance(&self, row: usize, column: usize) -> f64 {
        self.rows.self_terms[row] + self.columns.self_terms[column] - 2.0 * self.gram[(row, column)]
    }

    /// The squared distance and the inner product that `outer` is a function of.
    #[inline]
    pub(super) fn inputs(&self, outer: &Outer, row: usize, column: usize) -> (f64, f64) {
        let plain = (self.distance(row, column).max(outer.floor), self.gram[(row, column)]);
        if self.rows.covariates.ncols() == 0 {
            return plain;
        }
        let first = self.rows.covariates.row(row);
        let second = self.columns.covariates.row(column);
        let weight = outer.covariate_weight;
        Zip::from(first).and(second).fold(plain, |(distance, product), a, b| {
            (distance + weight * (a - b) * (a - b), product + weight * a * b)
        })
    }

    fn fill(&self, outer: &Outer, rows: impl Iterator<Item = usize>, out: &mut [f64]) {
        for (row, out) in rows.zip(out.chunks_mut(self.gram.ncols())) {
            for (column, out) in out.iter_mut().enumerate() {
                let (distance, product) = self.inputs(outer, row, column);
                *out = outer.kernel.between(distance, product);
            }
        }
    }

    /// K between the bags and the reference bags.
    pub(super) fn kernel(&self, job: &Job, outer: &Outer) -> Result<Array2<f64>> {
        let (height, width) = self.gram.dim();
        let mut kernel = memory::matrix(height, width, "the kernel matrix")?;
        let step = ENTRIES_PER_TASK.div_ceil(width);
        job.for_each(memory::flat_mut(&mut kernel).chunks_mut(step * width).enumerate(), |(task, out)| {
            self.fill(outer, task * step.., out)
        })?;
        Ok(kernel)
    }

    /// Some rows of [`Self::kernel`].
    pub(super) fn kernel_rows(&self, outer: &Outer, rows: &[usize]) -> Result<Array2<f64>> {
        let mut kernel = memory::matrix(rows.len(), self.gram.ncols(), "the kernel matrix")?;
        self.fill(outer, rows.iter().copied(), memory::flat_mut(&mut kernel));
        Ok(kernel)
    }

    /// A number for each bag that comes from its data, and not from its place in the list.
    pub(super) fn keys(&self) -> Vec<f64> {
        self.gram.sum_axis(Axis(1)).to_vec()
    }
}

/// The training bags' geometry, and the scales that a search needs.
pub(super) struct Training {
    pub(super) all: Geometry,
    /// The geometry of the reference bags, if they are only some of the training bags.
    pub(super) among: Option<Geometry>,
    pub(super) scales: Scales,
}

#[derive(Clone, Copy)]
pub(super) struct Scales {
    pub(super) typical_distance: f64,
    /// The largest size bias that was removed. No debiased D between reference bags is below −2 times it.
    pub(super) largest_bias: f64,
    /// The standard deviation of the size biases.
    pub(super) bias_spread: f64,
    /// The caller gave the kernel matrix, so it has no outer kernel and may be indefinite.
    pub(super) precomputed: bool,
    /// The method gives distances, and no inner products.
    pub(super) by_distance: bool,
}

impl Scales {
    /// The least automatic σ of an outer kernel. Debiasing multiplies a bag's own K by exp(bias/σ²), so under a
    /// narrower one small bags would dominate. And it removes only the mean of a bag's sampling noise: a kernel that
    /// bends on the scale of that noise can still tell noisy bags from quiet ones, and so learn their size.
    pub(super) fn narrowest_outer(&self) -> f64 {
        /// Less lets a model learn size from bags of one or two features.
        const PER_BIAS_SPREAD: f64 = 100.0;
        (0.5 * self.largest_bias).max(PER_BIAS_SPREAD * self.bias_spread).sqrt()
    }
}

impl Training {
    pub(super) fn references(&self) -> &Geometry {
        self.among.as_ref().unwrap_or(&self.all)
    }

    /// The training on the bags `kept`, and the geometry of the bags `tested` against it.
    pub(super) fn split(&self, kept: &[usize], tested: &[usize]) -> Result<(Self, Geometry)> {
        let landmarks: Vec<usize> = (0..self.all.gram.ncols()).collect();
        let columns = if self.among.is_some() { &landmarks } else { kept };
        let among = self.among.as_ref().map(|among| among.select(columns, columns)).transpose()?;
        Ok((
            Self { all: self.all.select(kept, columns)?, among, scales: self.scales },
            self.all.select(tested, columns)?,
        ))
    }
}
