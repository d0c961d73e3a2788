//! The examples as features that are orthogonal, or nearly so, within the span of the reference examples.
//!
//! With every example as a reference this is exact; with fewer it is the Nyström method.

use ndarray::{Array1, Array2, Axis, aview1, concatenate, s};

use super::{Examples, Expansion, Kernels, spread};
use crate::runtime::cholesky::parallel_inverse_root;
use crate::runtime::linear_algebra::{
    add_lower_square, cancellably, centre_columns, mirror_lower, parallel_product, product,
    pseudo_inverse_root, subtract_product, transposed_product,
};
use crate::runtime::{Job, Reduction, Result, Tridiagonal, memory};

/// The least lλ, relative to the kernel's spread. It keeps duplicate bags solvable at zero penalty.
const LEAST_SHIFT: f64 = 1e-9;
/// The least among the usual ones.
const USUAL_LEAST_SHIFT: f64 = 1e-4;
/// This share of the spread is added to the diagonal among the references, which covers the Gram's rounding errors.
const JITTER: f64 = 1e-5;
/// Eigenvalues below this share of the largest are rounding.
const ROUNDING: f64 = 1e-13;
pub(super) const ROWS_PER_TASK: usize = 256;
/// Sums over the examples are made in this many parts, however many threads there are.
const PARTS: usize = 8;

/// The form of the features' inner products under the weights.
#[derive(Clone, Copy)]
pub(super) enum Overlap {
    Diagonal,
    /// It takes about half as long to find. It only damps the directions in which the kernel is zero, so it is not used
    /// if the least of the caller's penalties, which it holds, is weaker than the usual ones.
    Tridiagonal(f64),
}

/// Features: first the unpenalised ones, which are orthonormal and orthogonal to the rest, and then (K − F M) B.
pub(super) struct Basis<'a> {
    kernels: &'a Kernels,
    /// F: an intercept for each block, and then any confounders.
    fixed: Array2<f64>,
    blocks: usize,
    spread: f64,
    /// M = Fᵀ W K, the part of the kernel that F explains.
    explained: Array2<f64>,
    /// B, with a row for each reference.
    rotation: Array2<f64>,
    /// The inner products of the columns of (K − F M) B.
    pub(super) products: Tridiagonal,
    /// Those columns, if the decomposition gave them.
    known: Option<Array2<f64>>,
}

impl<'a> Basis<'a> {
    /// The examples are `blocks` runs of equal length.
    pub(super) fn new(
        job: &Job,
        kernels: &'a Kernels,
        examples: &Examples,
        blocks: usize,
        overlap: Overlap,
    ) -> Result<Self> {
        let weights = &examples.weights[..];
        let (count, length) = (weights.len(), weights.len() / blocks);
        let unit = (length as f64).sqrt().recip();
        let confounders = examples.confounders.as_ref();
        let shape = (count, blocks + confounders.map_or(0, Array2::ncols));
        let fixed =
            Array2::from_shape_fn(shape, |(row, column)| match (column.checked_sub(blocks), confounders) {
                (Some(column), Some(confounders)) => confounders[(row, column)],
                _ => unit * f64::from(row / length == column),
            });
        let weighted = &fixed * &aview1(weights).insert_axis(Axis(1));
        let mut among = memory::rows_of(&kernels.all, &kernels.references)?;
        let spread = spread(&among);
        let may_reduce = matches!(overlap, Overlap::Tridiagonal(least) if least * length as f64 >= USUAL_LEAST_SHIFT * spread);
        let explained = transposed_product(&weighted, &kernels.all)?;
        let mut basis = Self {
            kernels,
            fixed,
            blocks,
            spread,
            explained,
            rotation: Array2::zeros((0, 0)),
            products: Tridiagonal::default(),
            known: None,
        };
        let roots: Array1<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        if among.nrows() == count {
            subtract_product(&mut among, &basis.fixed, &basis.explained);
            let by_row = product(&among, &weighted)?;
            subtract_product(&mut among, &by_row, &memory::copy(&basis.fixed.t())?);
            among.zip_mut_with(&roots, |value, root| *value *= root);
            among *= &roots.view().insert_axis(Axis(1));
            let reduction = Reduction::new(job, among)?;
            let rounding = ROUNDING * reduction.tridiagonal.norm();
            // Only the eigenvectors can tell which directions of an indefinite kernel to leave out.
            let is_reduced = may_reduce && rounding > 1e-200 && reduction.tridiagonal.exceeds(-rounding);
            let mut vectors = basis.directions(job, reduction, is_reduced)?;
            vectors *= &roots.recip().insert_axis(Axis(1));
            let along_fixed = transposed_product(&weighted, &vectors)?;
            subtract_product(&mut vectors, &basis.fixed, &along_fixed);
            basis.share_root(job, vectors, weights, if is_reduced { 2.0 * rounding } else { 0.0 })?;
            return Ok(basis);
        }
        centre_columns(among.view_mut());
        centre_columns(among.view_mut().reversed_axes());
        among.diag_mut().mapv_inplace(|value| value + JITTER * spread);
        let mut whitening = parallel_inverse_root(job, &among)?
            .map_or_else(|| cancellably(job, &among, pseudo_inverse_root), Ok)?;
        // Coefficients that sum to zero make −D/2 as good as the inner products that D comes from.
        centre_columns(whitening.view_mut());
        let all: Vec<usize> = (0..count).collect();
        let parts: Vec<&[usize]> = all.chunks(count.div_ceil(PARTS)).collect();
        let sums = job.map(parts.len(), |part, go_on| {
            let mut sum = memory::matrix(among.nrows(), among.nrows(), "the learner's moments")?;
            for rows in parts[part].chunks(ROWS_PER_TASK).take_while(|_| go_on()) {
                let slice =
                    basis.centred(&kernels.all, rows)? * roots.select(Axis(0), rows).insert_axis(Axis(1));
                add_lower_square(&mut sum, &slice);
            }
            Ok(sum)
        })?;
        let mut moments = sums.into_iter().reduce(|total, sum| total + sum).expect("there are examples");
        mirror_lower(job, &mut moments)?;
        let times = |left: &Array2<f64>, right: &Array2<f64>| parallel_product(job, left, right);
        let covariance =
            times(&whitening.t().as_standard_layout().into_owned(), &times(&moments, &whitening)?)?;
        let reduction = Reduction::new(job, covariance)?;
        let is_reduced = may_reduce && reduction.tridiagonal.exceeds(-0.5 * LEAST_SHIFT * spread);
        basis.rotation = times(&whitening, &basis.directions(job, reduction, is_reduced)?)?;
        Ok(basis)
    }

    /// Orthonormal columns along which the reduced matrix is tridiagonal, or else its eigenvectors whose values are more
    /// than rounding. Its form along them is kept.
    fn directions(&mut self, job: &Job, reduction: Reduction, is_reduced: bool) -> Result<Array2<f64>> {
        if is_reduced {
            self.products = reduction.tridiagonal.clone();
            return reduction.rotation(job);
        }
        let (values, vectors) = reduction.eigen(job)?;
        let least = values.last().map_or(0.0, |largest| ROUNDING * largest).max(1e-200);
        let first = values.partition_point(|&value| value <= least);
        self.products = Tridiagonal::of_diagonal(values[first..].to_vec());
        memory::copy(&vectors.slice(s![.., first..]))
    }

    /// Turns the `directions` V, along which the kernel is T, into features. With T + εI = L Lᵀ, the rotation is W V L⁻ᵀ.
    /// The features are then V (L − ε L⁻ᵀ), and their inner products are Lᵀ L − εI, within ε.
    fn share_root(
        &mut self,
        job: &Job,
        mut directions: Array2<f64>,
        weights: &[f64],
        jitter: f64,
    ) -> Result<()> {
        let factors = self.products.factors(jitter);
        let roots: Vec<f64> = factors.pivots.iter().map(|pivot| pivot.sqrt()).collect();
        let below: Vec<f64> =
            self.products.below.iter().zip(&roots).map(|(below, root)| below / root).collect();
        let reciprocals: Vec<f64> = roots.iter().map(|root| root.recip()).collect();
        let mut rotation = memory::matrix(directions.nrows(), directions.ncols(), "the features")?;
        let tasks = directions
            .axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK)
            .zip(rotation.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK));
        job.for_each(tasks.zip(weights.chunks(ROWS_PER_TASK)), |((mut features, mut rotation), weights)| {
            for ((mut row, mut out), weight) in
                features.rows_mut().into_iter().zip(rotation.rows_mut()).zip(weights)
            {
                let mut solved = 0.0;
                for k in 0..roots.len() {
                    solved = row[k] - factors.multipliers[k] * solved;
                    let (scaled, next) = (solved * reciprocals[k], row.get(k + 1).unwrap_or(&0.0));
                    (out[k], row[k]) =
                        (weight * scaled, roots[k] * row[k] + below[k] * next - jitter * scaled);
                }
            }
        })?;
        self.products = Tridiagonal {
            diagonal: factors
                .pivots
                .iter()
                .zip(&below)
                .map(|(pivot, below)| pivot + below * below - jitter)
                .collect(),
            below: below
                .iter()
                .zip(roots.iter().skip(1).chain(&[0.0]))
                .map(|(below, root)| below * root)
                .collect(),
        };
        (self.rotation, self.known) = (rotation, Some(directions));
        Ok(())
    }

    /// The number of unpenalised features.
    pub(super) fn fixed_count(&self) -> usize {
        self.fixed.ncols()
    }

    /// The values of λ to try, from strong to weak. The usual ones are half a decade apart, and suit a loss with this
    /// `curvature`; weaker ones would fit the Gram's rounding errors.
    pub(super) fn penalties(&self, given: Option<&[f64]>, curvature: f64) -> Vec<f64> {
        let unit = self.spread / (self.fixed.nrows() / self.blocks) as f64;
        let usual = || {
            (0..15)
                .map(|step| curvature * unit * USUAL_LEAST_SHIFT * 10_f64.powf(0.5 * f64::from(step)))
                .collect()
        };
        let mut penalties: Vec<f64> = given.map_or_else(usual, <[f64]>::to_vec);
        penalties.sort_by(|first, second| second.total_cmp(first));
        penalties.iter().map(|penalty| penalty.max(LEAST_SHIFT * unit)).collect()
    }

    /// The scores that a `solution` with a row for each feature gives new examples. Confounders have no part in them.
    pub(super) fn expansion(&self, solution: &Array2<f64>) -> Result<Expansion> {
        let coefficients = product(&self.rotation, &solution.slice(s![self.fixed_count().., ..]).to_owned())?;
        let blocks = s![..self.blocks, ..];
        let means = &solution.slice(blocks) - &product(&self.explained, &coefficients)?.slice(blocks);
        let intercepts = (means * self.fixed[(0, 0)]).into_iter().collect();
        Ok(Expansion { coefficients, intercepts, normaliser: None })
    }

    fn centred(&self, kernel: &Array2<f64>, rows: &[usize]) -> Result<Array2<f64>> {
        let mut centred = memory::rows_of(kernel, rows)?;
        subtract_product(&mut centred, &memory::rows_of(&self.fixed, rows)?, &self.explained);
        Ok(centred)
    }

    /// The features of some examples: as they are trained on, and as they are predicted when held out.
    pub(super) fn features(&self, rows: &[usize]) -> Result<(Array2<f64>, Option<Array2<f64>>)> {
        let with_intercepts = |features: &Array2<f64>, own: &[usize]| {
            let mut all = memory::matrix(rows.len(), self.fixed.ncols() + features.ncols(), "the features")?;
            for (out, (&row, &own)) in all.rows_mut().into_iter().zip(rows.iter().zip(own)) {
                let (mut first, mut rest) = out.split_at(Axis(0), self.fixed.ncols());
                first.assign(&self.fixed.row(row));
                rest.assign(&features.row(own));
            }
            Ok(all)
        };
        let rotated = |kernel| {
            let features = product(&self.centred(kernel, rows)?, &self.rotation)?;
            with_intercepts(&features, &(0..rows.len()).collect::<Vec<usize>>())
        };
        let trained = self
            .known
            .as_ref()
            .map_or_else(|| rotated(&self.kernels.all), |known| with_intercepts(known, rows))?;
        Ok((trained, self.kernels.cross_fitted.as_ref().map(rotated).transpose()?))
    }

    /// The inner products of the features with the targets, under the weights.
    pub(super) fn project(&self, examples: &Examples) -> Result<Array2<f64>> {
        let weights = aview1(&examples.weights).insert_axis(Axis(1));
        let means = transposed_product(&self.fixed, &(examples.targets * &weights))?;
        let mut deviations = examples.targets - &product(&self.fixed, &means)?;
        // Targets that the confounders determine leave only rounding, which would still rank the examples.
        if examples.confounders.is_some() && deviations.pow2().sum() < 1e-18 * examples.targets.pow2().sum() {
            deviations.fill(0.0);
        }
        deviations *= &weights;
        let projections = match &self.known {
            Some(known) => transposed_product(known, &deviations)?,
            None => transposed_product(&self.rotation, &transposed_product(&self.kernels.all, &deviations)?)?,
        };
        Ok(concatenate![Axis(0), means, projections].as_standard_layout().into_owned())
    }
}
