//! Effect sizes: the share of the variation among the bags that each term explains, as in PERMANOVA.

use ndarray::{Array2, Axis, concatenate};

use super::dependence::Blocks;
use crate::adjust::confounders::{self, group_means};
use crate::bags::{Bags, Covariate};
use crate::runtime::linear_algebra::{parallel_product, standardised};
use crate::runtime::{Dimension, Job, Report, Result, memory};

/// Adds the table `terms`. Any blocks come first; each other term has what it adds to all the rest. The rows of
/// the Gram and of the targets are the means of the `units` of bags.
pub(super) fn describe(
    job: &Job,
    report: &mut Report,
    gram: &Array2<f64>,
    (bags, units): (&Bags, &[Vec<usize>]),
    targets: &Array2<f64>,
    blocks: &Blocks,
) -> Result<()> {
    let (count, covariates) = (units.len() as f64, bags.covariates());
    let labels = standardised(targets)? / count.sqrt();
    let block_sum = |block: &Vec<usize>| {
        block.iter().flat_map(|&row| block.iter().map(move |&column| gram[(row, column)])).sum::<f64>()
            / block.len() as f64
    };
    // The degrees of freedom and the sum of squares that a model fits, beyond those of the mean.
    let (of_mean, of_blocks) = (gram.sum() / count, blocks.0.iter().map(block_sum).sum::<f64>());
    let fitted = |columns: Array2<f64>| -> Result<[f64; 2]> {
        let basis = blocks.within(columns)?;
        let squares = (parallel_product(job, gram, &basis)? * &basis).sum();
        Ok([(blocks.0.len() + basis.ncols()) as f64 - 1.0, of_blocks + squares - of_mean])
    };
    let basis_of =
        |covariates: &[&Covariate]| group_means(&confounders::basis_of(job, bags, covariates)?, units);
    let all_but = |left_out: Option<usize>| {
        let kept = covariates.iter().enumerate().filter(|(index, _)| Some(*index) != left_out);
        basis_of(&kept.map(|(_, covariate)| covariate).collect::<Vec<&Covariate>>())
    };
    let with_labels = |basis: Array2<f64>| fitted(memory::copy(&concatenate![Axis(1), basis, labels])?);
    let (full, total) = (with_labels(all_but(None)?)?, [count - 1.0, gram.diag().sum() - of_mean]);
    let less = |first: [f64; 2], second: [f64; 2]| [first[0] - second[0], first[1] - second[1]];

    let mut terms = Vec::new();
    if !blocks.0.is_empty() {
        terms.push(("groups", fitted(basis_of(&[])?)?));
    }
    for (index, covariate) in covariates.iter().enumerate() {
        terms.push((&covariate.name, less(full, with_labels(all_but(Some(index))?)?)));
    }
    terms.push(("labels", less(full, fitted(all_but(None)?)?)));
    let residual = less(total, full);
    let noise = residual[1] / residual[0];
    let row = |[freedom, squares]: [f64; 2], noise: f64| {
        let squares = if freedom > 0.0 { squares } else { 0.0 };
        let omega = (squares - freedom * noise) / (total[1] + noise);
        [freedom, squares, squares / total[1], omega, squares / freedom / noise]
    };
    let shape = [
        Dimension::labelled("term", terms.iter().map(|term| term.0).chain(["residual", "total"])),
        Dimension::labelled("effect", ["df", "sum_of_squares", "r_squared", "omega_squared", "pseudo_f"]),
    ];
    let rows =
        terms.iter().map(|term| row(term.1, noise)).chain([residual, total].map(|own| row(own, f64::NAN)));
    report.add_array("terms", &shape, rows.flatten());
    Ok(())
}
