//! Weighted kernel ridge regression with unpenalised intercepts, within the span of the reference examples.
//!
//! Once the examples are features with tridiagonal inner products, any penalty, and leaving out any group, has a closed form.

use ndarray::{Array2, s};

use super::basis::{Basis, Overlap, ROWS_PER_TASK};
use super::{Examples, Kernels, Learner, Tuned};
use crate::runtime::linear_algebra::{product, solve, transposed_product, weighted_means};
use crate::runtime::{Factors, Job, Result, memory, vectorised};

/// A confounder's effect is shrunk by this share, so that leaving out all the bags of a batch has a solution.
const CONFOUNDER_SHRINKAGE: f64 = 1e-6;

/// Penalties whose leverages are found side by side.
const LANES: usize = 16;

#[derive(Debug)]
pub(crate) struct Ridge;

impl Learner for Ridge {
    fn name(&self) -> &'static str {
        "ridge"
    }

    fn parameter(&self) -> Option<&'static str> {
        Some("penalty")
    }

    fn takes_confounders(&self) -> bool {
        true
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
    let least = given.into_iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let basis = Basis::new(job, kernels, examples, blocks, Overlap::Tridiagonal(least))?;
    let (penalties, fixed) = (basis.penalties(given, 1.0), basis.fixed_count());
    let system = |penalty: &f64| {
        let Factors { pivots, multipliers } = basis.products.factors(count * penalty);
        let unpenalised =
            (0..fixed).map(|feature| (1.0 - CONFOUNDER_SHRINKAGE * f64::from(feature >= blocks)).recip());
        Factors {
            pivots: unpenalised.chain(pivots).collect(),
            multipliers: [vec![0.0; fixed], multipliers].concat(),
        }
    };
    let (systems, projections): (Vec<Factors>, _) =
        (penalties.iter().map(system).collect(), basis.project(examples)?);
    let solutions = systems.iter().map(|system| system.solve(projections.clone())).collect();
    let path = Path { basis, examples, systems, solutions };
    let mut held_out = path.held_out(job)?;
    let chosen = examples.choose(job, &held_out)?;
    let by_group = examples.confounders.is_none();
    let fit = Box::new(move |_: &Job| path.basis.expansion(&path.solutions[chosen]));
    Ok(Tuned { parameter: penalties[chosen], held_out: held_out.swap_remove(chosen), by_group, fit })
}

/// The solutions at several penalties.
struct Path<'a> {
    basis: Basis<'a>,
    examples: &'a Examples<'a>,
    /// For each penalty, the matrix of the normal equations, and their solution.
    systems: Vec<Factors>,
    solutions: Vec<Array2<f64>>,
}

/// For each feature, the multiplier and the reciprocal of the pivot under some penalties.
type Steps = Vec<[[f64; LANES]; 2]>;

/// xᵀ S⁻¹ x and yᵀ S⁻¹ x, for the matrices S of the `steps`.
#[inline(always)]
fn inverse_forms(steps: &Steps, x: &[f64], y: &[f64]) -> [[f64; LANES]; 2] {
    let [mut of_x, mut of_y, mut squares, mut products] = [[0.0; LANES]; 4];
    for ([multipliers, gains], (x, y)) in steps.iter().zip(x.iter().zip(y)) {
        for lane in 0..LANES {
            of_x[lane] = x - multipliers[lane] * of_x[lane];
            of_y[lane] = y - multipliers[lane] * of_y[lane];
            squares[lane] += gains[lane] * of_x[lane] * of_x[lane];
            products[lane] += gains[lane] * of_x[lane] * of_y[lane];
        }
    }
    [squares, products]
}

impl Path<'_> {
    fn steps(&self) -> Vec<Steps> {
        let steps = |systems: &[Factors]| {
            let mut steps = vec![[[0.0; LANES]; 2]; systems[0].pivots.len()];
            for (lane, Factors { pivots, multipliers }) in systems.iter().enumerate() {
                for (step, (pivot, &multiplier)) in steps.iter_mut().zip(pivots.iter().zip(multipliers)) {
                    (step[0][lane], step[1][lane]) = (multiplier, pivot.recip());
                }
            }
            steps
        };
        self.systems.chunks(LANES).map(steps).collect()
    }

    /// For each penalty, each example's scores from the fit, with the same lλ, that leaves its whole group out.
    fn held_out(&self, job: &Job) -> Result<Vec<Array2<f64>>> {
        let ((count, outputs), penalties) = (self.examples.targets.dim(), self.systems.len());
        // Side by side, so that the features are read once for all penalties.
        let solutions =
            Array2::from_shape_fn((self.solutions[0].nrows(), penalties * outputs), |(feature, column)| {
                self.solutions[column / outputs][(feature, column % outputs)]
            });
        let steps = self.steps();
        let groups = self.examples.groups;
        let tasks: Vec<&[Vec<usize>]> =
            groups.chunks((ROWS_PER_TASK * groups.len()).div_ceil(count)).collect();
        let found =
            job.map_jobs(tasks.len(), |job, task| self.leave_out(job, tasks[task], &solutions, &steps))?;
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
    fn leave_out(
        &self,
        job: &Job,
        groups: &[Vec<usize>],
        solutions: &Array2<f64>,
        steps: &[Steps],
    ) -> Result<Array2<f64>> {
        let (rows, Examples { targets, weights, .. }) = (groups.concat(), self.examples);
        let (outputs, (trained, mut held_out)) = (targets.ncols(), self.basis.features(&rows)?);
        let is_within = self.examples.confounders.is_some();
        if is_within {
            held_out
                .get_or_insert_with(|| trained.clone())
                .slice_mut(s![.., ..self.basis.fixed_count()])
                .fill(0.0);
        }
        let held_out = held_out.as_ref().unwrap_or(&trained);
        let (fitted, mut scores) = (product(&trained, solutions)?, product(held_out, solutions)?);
        let mut first = 0;
        for group in groups {
            let own = first..first + group.len();
            first = own.end;
            if let &[example] = &group[..] {
                let (row, weight) = (own.start, weights[example]);
                let [x, y] = [&trained, held_out].map(|all| &memory::flat(all)[row * all.ncols()..]);
                let forms: Vec<_> =
                    steps.iter().map(|steps| vectorised!(_simd => inverse_forms(steps, x, y))).collect();
                for (column, score) in scores.row_mut(row).iter_mut().enumerate() {
                    let (penalty, residual) =
                        (column / outputs, targets[(example, column % outputs)] - fitted[(row, column)]);
                    let [leverage, own_share] =
                        [0, 1].map(|form| forms[penalty / LANES][form][penalty % LANES]);
                    *score -= weight * own_share * residual / (1.0 - weight * leverage);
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
            let by_feature = memory::copy(&features.t())?;
            for (penalty, system) in self.systems.iter().enumerate() {
                job.poll()?;
                let place = s![own.clone(), penalty * outputs..(penalty + 1) * outputs];
                let residuals = (&observed - &fitted.slice(place)) * &roots;
                // The change in the solution, by a system as large as the group or as the features, whichever is less.
                let change = if let Some(moments) = &moments {
                    let rest = system.to_dense() - moments;
                    solve(&rest, &transposed_product(&features, &residuals)?)?
                } else {
                    let solved = system.solve(by_feature.clone());
                    let rest = Array2::eye(group.len()) - product(&features, &solved)?;
                    product(&solved, &solve(&rest, &residuals)?)?
                };
                scores.slice_mut(place).scaled_add(-1.0, &product(&held_out, &change)?);
            }
        }
        if is_within {
            let means = weighted_means(targets.view(), weights);
            scores.indexed_iter_mut().for_each(|((_, column), score)| *score += means[column % outputs]);
        }
        Ok(scores)
    }
}
