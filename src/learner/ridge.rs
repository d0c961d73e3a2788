//! Weighted kernel ridge regression with unpenalised intercepts, within the span of the reference examples.
//!
//! The examples become orthogonal features, after which any penalty, and leaving out any group, has a closed form.
//! With every example as a reference this is exact; with fewer it is the Nyström method.

use ndarray::{Array1, Array2, Axis, aview1, concatenate, s};

use super::{Examples, Expansion, Kernels, Learner, Tuned, spread};
use crate::runtime::linear_algebra::{
    add_lower_square, cancellable_eigen, cancellably, centre_columns, inverse_root, mirror_lower,
    parallel_product, product, product_with_transpose, pseudo_inverse_root, solve, transposed_product,
};
use crate::runtime::{Job, Result, memory};

/// The least lλ, relative to the kernel's spread. It keeps duplicate bags solvable at zero penalty.
const LEAST_SHIFT: f64 = 1e-9;
/// This share of the spread is added to the diagonal among the references, which covers the Gram's rounding errors.
const JITTER: f64 = 1e-5;
const ROWS_PER_TASK: usize = 256;
/// Sums over the examples are made in this many parts, however many threads there are.
const PARTS: usize = 8;

#[derive(Debug)]
pub(crate) struct Ridge;

impl Learner for Ridge {
    fn name(&self) -> &'static str {
        "ridge"
    }

    fn parameter(&self) -> Option<&'static str> {
        Some("penalty")
    }

    fn takes_landmark_bags(&self) -> bool {
        true
    }

    fn tune<'a>(
        &self,
        job: &Job,
        kernels: &'a Kernels,
        examples: &'a Examples,
        given: Option<&[f64]>,
    ) -> Result<Tuned<'a>> {
        tune_in_blocks(job, kernels, examples, given, 1)
    }
}

/// [`Ridge::tune`] where the examples are several blocks of equal length, each with an intercept of its own, as the
/// outputs of an operator kernel are. The fit has the intercepts of each block in turn.
pub(crate) fn tune_in_blocks<'a>(
    job: &Job,
    kernels: &'a Kernels,
    examples: &'a Examples,
    given: Option<&[f64]>,
    blocks: usize,
) -> Result<Tuned<'a>> {
    let count = (examples.weights.len() / blocks) as f64;
    let (basis, spread) = Basis::new(job, kernels, &examples.weights, blocks)?;
    // From strong to weak, half a decade apart. Weaker ones would fit the Gram's rounding errors.
    let usual = || (0..15).map(|step| spread / count * 10_f64.powf(3.0 - 0.5 * f64::from(step))).collect();
    let mut penalties: Vec<f64> = given.map_or_else(usual, <[f64]>::to_vec);
    penalties.sort_by(|first, second| second.total_cmp(first));
    penalties.iter_mut().for_each(|penalty| *penalty = penalty.max(LEAST_SHIFT * spread / count));
    let gains = Array2::from_shape_fn((blocks + basis.values.len(), penalties.len()), |(feature, index)| {
        feature.checked_sub(blocks).map_or(1.0, |k| (basis.values[k] + count * penalties[index]).recip())
    });
    let path = Path { projections: basis.project(examples)?, basis, gains, examples };
    let mut held_out = path.held_out(job)?;
    let chosen = examples.choose(job, &held_out)?;
    let fit = Box::new(move |_: &Job| path.fit(chosen));
    Ok(Tuned { parameter: penalties[chosen], held_out: held_out.swap_remove(chosen), by_group: true, fit })
}

/// Features that are orthogonal under the weights: first the intercepts, of unit length, and then (K − F M) B.
struct Basis<'a> {
    kernels: &'a Kernels,
    /// F, with a column for each block.
    intercepts: Array2<f64>,
    /// M = Fᵀ W K, the part of the kernel that the intercepts explain.
    explained: Array2<f64>,
    /// B, with a row for each reference.
    rotation: Array2<f64>,
    /// The squared length of each column of (K − F M) B.
    values: Vec<f64>,
    /// Those columns, if the decomposition gave them.
    known: Option<Array2<f64>>,
}

impl<'a> Basis<'a> {
    /// The basis, and the kernel's spread.
    fn new(job: &Job, kernels: &'a Kernels, weights: &[f64], blocks: usize) -> Result<(Self, f64)> {
        let (count, length) = (weights.len(), weights.len() / blocks);
        let unit = (length as f64).sqrt().recip();
        let intercepts =
            Array2::from_shape_fn(
                (count, blocks),
                |(row, block)| if row / length == block { unit } else { 0.0 },
            );
        let weighted = &intercepts * &aview1(weights).insert_axis(Axis(1));
        let explained = transposed_product(&weighted, &kernels.all)?;
        let mut basis = Self {
            kernels,
            intercepts,
            explained,
            rotation: Array2::zeros((0, 0)),
            values: Vec::new(),
            known: None,
        };
        let roots: Array1<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        let mut among = memory::rows_of(&kernels.all, &kernels.references)?;
        let spread = spread(&among);
        if among.nrows() == count {
            among -= &product(&basis.intercepts, &basis.explained)?;
            among -= &product_with_transpose(&product(&among, &weighted)?, &basis.intercepts)?;
            among *= &roots;
            among *= &roots.view().insert_axis(Axis(1));
            let mut vectors =
                basis.keep_positive(cancellable_eigen(job, &among)?)? / roots.insert_axis(Axis(1));
            vectors -= &product(&basis.intercepts, &transposed_product(&weighted, &vectors)?)?;
            let lengths = aview1(&basis.values).sqrt();
            basis.rotation = &vectors * &aview1(weights).insert_axis(Axis(1)) / &lengths;
            basis.known = Some(vectors * &lengths);
            return Ok((basis, spread));
        }
        centre_columns(among.view_mut());
        centre_columns(among.view_mut().reversed_axes());
        among.diag_mut().mapv_inplace(|value| value + JITTER * spread);
        let mut whitening =
            cancellably(job, &among, |among| inverse_root(among).or_else(|_| pseudo_inverse_root(among)))?;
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
        basis.rotation = times(&whitening, &basis.keep_positive(cancellable_eigen(job, &covariance)?)?)?;
        Ok((basis, spread))
    }

    /// Keeps the eigenvalues that are more than rounding, and returns their eigenvectors.
    fn keep_positive(&mut self, (values, vectors): (Vec<f64>, Array2<f64>)) -> Result<Array2<f64>> {
        let least = values.last().map_or(0.0, |largest| 1e-13 * largest).max(1e-200);
        let first = values.partition_point(|&value| value <= least);
        self.values = values[first..].to_vec();
        memory::copy(&vectors.slice(s![.., first..]))
    }

    fn centred(&self, kernel: &Array2<f64>, rows: &[usize]) -> Result<Array2<f64>> {
        Ok(memory::rows_of(kernel, rows)?
            - product(&memory::rows_of(&self.intercepts, rows)?, &self.explained)?)
    }

    /// The features of some examples: as they are trained on, and as they are predicted when held out.
    fn features(&self, rows: &[usize]) -> Result<(Array2<f64>, Option<Array2<f64>>)> {
        let rotated = |kernel| product(&self.centred(kernel, rows)?, &self.rotation);
        let with_intercepts = |features: Array2<f64>| {
            let mut all =
                memory::matrix(rows.len(), self.intercepts.ncols() + features.ncols(), "the features")?;
            let (mut first, mut rest) = all.view_mut().split_at(Axis(1), self.intercepts.ncols());
            first.assign(&self.intercepts.select(Axis(0), rows));
            rest.assign(&features);
            Ok(all)
        };
        let trained = self
            .known
            .as_ref()
            .map_or_else(|| rotated(&self.kernels.all), |known| memory::rows_of(known, rows))?;
        let held_out = self.kernels.cross_fitted.as_ref().map(|kernel| with_intercepts(rotated(kernel)?));
        Ok((with_intercepts(trained)?, held_out.transpose()?))
    }

    /// The inner products of the features with the targets, under the weights.
    fn project(&self, examples: &Examples) -> Result<Array2<f64>> {
        let weights = aview1(&examples.weights).insert_axis(Axis(1));
        let means = transposed_product(&self.intercepts, &(examples.targets * &weights))?;
        let deviations = (examples.targets - &product(&self.intercepts, &means)?) * weights;
        let projections = match &self.known {
            Some(known) => transposed_product(known, &deviations)?,
            None => transposed_product(&self.rotation, &transposed_product(&self.kernels.all, &deviations)?)?,
        };
        Ok(concatenate![Axis(0), means, projections].as_standard_layout().into_owned())
    }
}

/// The solutions at several penalties.
struct Path<'a> {
    basis: Basis<'a>,
    examples: &'a Examples<'a>,
    projections: Array2<f64>,
    /// What each feature's projection is multiplied by, with a column for each penalty.
    gains: Array2<f64>,
}

impl Path<'_> {
    fn solution(&self, penalty: usize) -> Array2<f64> {
        &self.projections * &self.gains.slice(s![.., penalty..=penalty])
    }

    fn fit(&self, penalty: usize) -> Result<Expansion> {
        let (solution, Basis { intercepts, explained, rotation, .. }) = (self.solution(penalty), &self.basis);
        let (means, slopes) = solution.view().split_at(Axis(0), intercepts.ncols());
        let coefficients = product(rotation, &slopes.to_owned())?;
        let intercepts = (&means - &product(explained, &coefficients)?) * intercepts[(0, 0)];
        Ok(Expansion { coefficients, intercepts: intercepts.into_iter().collect(), normaliser: None })
    }

    /// For each penalty, each example's scores from the fit, with the same lλ, that leaves its whole group out.
    fn held_out(&self, job: &Job) -> Result<Vec<Array2<f64>>> {
        let ((count, outputs), penalties) = (self.examples.targets.dim(), self.gains.ncols());
        // Side by side, so that the features are read once for all penalties.
        let solutions =
            Array2::from_shape_fn((self.gains.nrows(), penalties * outputs), |(feature, column)| {
                self.projections[(feature, column % outputs)] * self.gains[(feature, column / outputs)]
            });
        let groups = self.examples.groups;
        let tasks: Vec<&[Vec<usize>]> =
            groups.chunks((ROWS_PER_TASK * groups.len()).div_ceil(count)).collect();
        let found = job.map_jobs(tasks.len(), |job, task| self.leave_out(job, tasks[task], &solutions))?;
        let blank = |_| memory::matrix(count, outputs, "the held-out predictions");
        let mut held_out: Vec<Array2<f64>> = (0..penalties).map(blank).collect::<Result<_>>()?;
        for (groups, scores) in tasks.iter().zip(found) {
            for (&example, row) in groups.iter().flatten().zip(scores.rows()) {
                let parts = held_out.iter_mut().zip(row.exact_chunks(outputs));
                parts.for_each(|(all, part)| all.row_mut(example).assign(&part));
            }
        }
        Ok(held_out)
    }

    /// The held-out scores of the examples of some groups, side by side for all penalties.
    fn leave_out(&self, job: &Job, groups: &[Vec<usize>], solutions: &Array2<f64>) -> Result<Array2<f64>> {
        let (rows, Examples { targets, weights, .. }) = (groups.concat(), self.examples);
        let (outputs, (trained, held_out)) = (targets.ncols(), self.basis.features(&rows)?);
        let held_out = held_out.as_ref().unwrap_or(&trained);
        let (fitted, mut scores) = (product(&trained, solutions)?, product(held_out, solutions)?);
        let leverages = product(&trained.pow2(), &self.gains)?;
        let own_shares = product(&(&trained * held_out), &self.gains)?;
        let mut first = 0;
        for group in groups {
            let own = first..first + group.len();
            first = own.end;
            if let &[example] = &group[..] {
                let (row, weight) = (own.start, weights[example]);
                for (column, score) in scores.row_mut(row).iter_mut().enumerate() {
                    let (penalty, residual) =
                        (column / outputs, targets[(example, column % outputs)] - fitted[(row, column)]);
                    *score -= weight * own_shares[(row, penalty)] * residual
                        / (1.0 - weight * leverages[(row, penalty)]);
                }
                continue;
            }
            let roots = Array2::from_shape_fn((group.len(), 1), |(row, _)| weights[group[row]].sqrt());
            let features = &trained.slice(s![own.clone(), ..]) * &roots;
            let moments = (group.len() > features.ncols())
                .then(|| transposed_product(&features, &features))
                .transpose()?;
            let (observed, held_out) =
                (memory::rows_of(targets, group)?, held_out.slice(s![own.clone(), ..]).to_owned());
            for (penalty, gains) in self.gains.columns().into_iter().enumerate() {
                job.poll()?;
                let place = s![own.clone(), penalty * outputs..(penalty + 1) * outputs];
                let residuals = (&observed - &fitted.slice(place)) * &roots;
                // The change in the solution, by a system as large as the group or as the features, whichever is less.
                let change = if let Some(moments) = &moments {
                    let rest = Array2::from_diag(&gains.recip()) - moments;
                    solve(&rest, &transposed_product(&features, &residuals)?)?
                } else {
                    let scaled = &features * &gains;
                    let rest = Array2::eye(group.len()) - product_with_transpose(&scaled, &features)?;
                    transposed_product(&scaled, &solve(&rest, &residuals)?)?
                };
                scores.slice_mut(place).scaled_add(-1.0, &product(&held_out, &change)?);
            }
        }
        Ok(scores)
    }
}
