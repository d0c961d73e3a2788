//! Ridge regression whose outputs do not share one kernel.

use ndarray::{Array2, Axis, aview1, s};

use super::{Learner, Search, Trial, improvement, no_finite_model, reuse_or_decompose, trials};
use crate::kernel::Kernel;
use crate::learner::ridge::Ridge;
use crate::model::geometry::Outer;
use crate::model::predictor::{Head, Predictor};
use crate::model::problem::Problem;
use crate::runtime::linear_algebra::product;
use crate::runtime::{Result, Settings, ensure, memory};

/// A combined kernel is decomposed as one matrix of bags × outputs rows.
const MOST_COMBINED_ROWS: usize = 6_000;

pub(super) fn check_combined(problem: &Problem, settings: Settings) -> Result<()> {
    let (bags, outputs) = problem.target.matrix().dim();
    ensure!(
        bags * outputs <= MOST_COMBINED_ROWS && super::landmark_bags(bags, settings)?.is_none(),
        Memory,
        "operator \"combined\" takes at most {MOST_COMBINED_ROWS} bags x outputs and no landmark bags; there are {bags} x {outputs}"
    );
    Ok(())
}

impl Search<'_> {
    /// Each output has its own outer kernel and penalty.
    pub(super) fn by_output(&self, problems: &[Problem]) -> Result<Vec<Predictor>> {
        let outputs = problems[0].target.matrix().ncols();
        let single = |problem: &Problem, output| problem.with_target(problem.target.output(output));
        let singles: Vec<Problem> = problems
            .iter()
            .flat_map(|problem| (0..outputs).map(move |output| single(problem, output)))
            .collect();
        let merge = |parts: &[Predictor]| {
            let head = |(output, part): (usize, &Predictor)| {
                let mut coefficients = Array2::zeros((part.heads[0].coefficients.nrows(), outputs));
                coefficients.column_mut(output).assign(&part.heads[0].coefficients.column(0));
                Head { coefficients, ..part.heads[0].clone() }
            };
            Predictor {
                heads: parts.iter().enumerate().map(head).collect(),
                intercepts: parts.iter().map(|part| part.intercepts[0]).collect(),
                held_out: Array2::from_shape_fn((problems[0].len(), outputs), |(bag, output)| {
                    parts[output].held_out[(bag, 0)]
                }),
                loss: parts.iter().map(|part| part.loss).sum(),
                repaired: parts.iter().map(|part| part.repaired).fold(0.0, f64::max),
                ..parts[0].clone()
            }
        };
        Ok(self.shared(&singles)?.chunks(outputs).map(merge).collect())
    }

    /// The kernel Σ_s K_s a_s a_sᵀ, where the a_s are the rows of the option `operator_matrix`.
    pub(super) fn combined(&self, problems: &[Problem]) -> Result<Vec<Predictor>> {
        let (bags, outputs) = problems[0].target.matrix().dim();
        let size = bags * outputs;
        let terms = self.operator_terms(outputs)?;
        let mut kernel = memory::matrix::<f64>(size, size, "the operator kernel")?;
        for (outer, mixing) in &terms {
            let part = self.training.all.kernel(self.job, outer)?;
            for ((down, across), &share) in mixing.indexed_iter() {
                kernel
                    .slice_mut(s![down * bags..(down + 1) * bags, across * bags..(across + 1) * bags])
                    .scaled_add(share, &part);
            }
        }
        ensure!(
            kernel.iter().all(|value| value.abs() < 1e150),
            Data,
            "the outer kernels overflow on these bags"
        );

        let by_bag = |stacked: &Array2<f64>| {
            Array2::from_shape_fn((bags, outputs), |(bag, output)| stacked[(output * bags + bag, 0)])
        };
        let mut known = None;
        let solve = |problem: &Problem| {
            self.job.poll()?;
            let (targets, weights) = (problem.target.matrix(), problem.weights());
            let stacked = Array2::from_shape_fn((size, 1), |(row, _)| targets[(row % bags, row / bags)]);
            let rows_of = |group: &Vec<usize>| {
                (0..outputs).flat_map(|output| group.iter().map(move |bag| output * bags + bag)).collect()
            };
            let groups: Vec<Vec<usize>> = problem.groups.iter().map(rows_of).collect();
            let ridge = reuse_or_decompose(&mut known, &weights, || Ridge::new(self.job, &kernel, &weights))?;
            let penalties = self.penalties(ridge.spread, |penalty| ridge.usable(penalty));
            let held_out = ridge.held_out(&stacked, &penalties, &groups)?.iter().map(by_bag).collect();
            let Trial { parameter, held_out, loss, sharpness } =
                improvement(trials(problem, &weights, &penalties, held_out), f64::INFINITY)
                    .ok_or_else(no_finite_model)?;
            let fitted = ridge.fit(&stacked, parameter)?;
            let head = |(outer, mixing): &(Outer, Array2<f64>)| {
                Ok(Head {
                    outer: outer.clone(),
                    parameter,
                    coefficients: product(&by_bag(&fitted.coefficients), mixing)?,
                })
            };
            let heads = terms.iter().map(head).collect::<Result<_>>()?;
            Ok(Predictor {
                learner: Learner::Ridge,
                heads,
                intercepts: fitted.intercepts,
                normaliser: None,
                held_out,
                loss,
                sharpness,
                repaired: 0.0,
            })
        };
        problems.iter().map(solve).collect()
    }

    /// Each row's outer kernel, and its a aᵀ.
    fn operator_terms(&self, outputs: usize) -> Result<Vec<(Outer, Array2<f64>)>> {
        let entries = self.settings.numbers("operator_matrix").unwrap_or_default();
        ensure!(
            entries.len().is_multiple_of(outputs),
            Option,
            "\"operator_matrix\" has {} values, which is not rows of {outputs} outputs",
            entries.len()
        );
        let gaussian = ["gaussian".to_owned()];
        let rows = entries.len() / outputs;
        let texts =
            self.settings.texts("outer").filter(|_| self.settings.is_set("outer")).unwrap_or(&gaussian);
        ensure!(
            texts.len() == 1 || texts.len() == rows,
            Option,
            "there are {} outer kernels for the {rows} rows of \"operator_matrix\"",
            texts.len()
        );
        let scales = self.training.scales;
        let bandwidth = match self.settings.numbers("outer_bandwidth").as_deref() {
            Some(&[bandwidth]) => bandwidth,
            given => {
                ensure!(given.is_none(), Option, "operator \"combined\" takes one \"outer_bandwidth\"");
                scales.typical_distance.sqrt().max(scales.narrowest_outer())
            }
        };
        let term = |(row, text): (&[f64], &String)| {
            let outer = Outer::new(text.parse::<Kernel>()?.fitted_with(bandwidth)?, 1.0, self.training)?;
            let definite = !scales.precomputed
                && (scales.largest_bias == 0.0 || Outer::takes_negative_distances(&outer.kernel));
            ensure!(
                definite,
                Option,
                "operator \"combined\" needs definite kernels; with {} set \"debiased\" to 0",
                outer.kernel
            );
            Ok((outer, &aview1(row).insert_axis(Axis(1)) * &aview1(row)))
        };
        entries.chunks(outputs).zip(texts.iter().cycle()).map(term).collect()
    }
}
