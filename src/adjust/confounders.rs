//! Holding covariates fixed: what they can explain, and which bags are alike in them.

use ndarray::{Array2, Axis, aview1};

use super::covariates::{Coding, code};
use crate::bags::{Bags, Column, Covariate};
use crate::runtime::linear_algebra::{
    orthonormal, product, pseudo_inverse_root, standardised, transposed_product, weighted_means,
};
use crate::runtime::statistics::{percentiles, sorted};
use crate::runtime::{Job, Result, ensure, listing, memory};

/// A numeric covariate halves a stratum only if both halves keep at least this many groups.
const FEWEST_IN_A_STRATUM: usize = 6;

/// [`basis_of`] all the bags' covariates.
pub(crate) fn basis(job: &Job, bags: &Bags) -> Result<Array2<f64>> {
    basis_of(job, bags, &bags.covariates().iter().collect::<Vec<&Covariate>>())
}

/// [`span_of`], if that leaves enough bags to learn from.
pub(crate) fn basis_of(job: &Job, bags: &Bags, covariates: &[&Covariate]) -> Result<Array2<f64>> {
    let (basis, count) = (span_of(job, bags, covariates)?, bags.len());
    ensure!(
        basis.ncols() + 3 <= count,
        Data,
        "holding {} fixed takes {} degrees of freedom, which leaves too few of the {count} bags",
        listing(covariates.iter().map(|own| &own.name)),
        basis.ncols()
    );
    Ok(basis)
}

/// Orthonormal columns that span a constant and some of the bags' covariates. A number also enters through a linear spline in its
/// ranks, with more pieces the more bags there are, since its effect need not be straight. Ranks flatten the tails,
/// where a curved effect is greatest, so its square enters too.
pub(super) fn span_of(job: &Job, bags: &Bags, covariates: &[&Covariate]) -> Result<Array2<f64>> {
    let count = bags.len();
    let coded = code(job, &Coding::fit_each(covariates, count), bags)?;
    let mut columns: Vec<Vec<f64>> = coded.columns().into_iter().map(|column| column.to_vec()).collect();
    let numbers: Vec<&Vec<f64>> = (covariates.iter())
        .filter_map(
            |covariate| if let Column::Numbers(numbers) = &covariate.values { Some(numbers) } else { None },
        )
        .collect();
    // All the bags' numbers share the pieces, so that a covariate has the same ones in any set of them.
    let sharing = bags.covariates().iter().filter(|own| matches!(own.values, Column::Numbers(_))).count();
    let pieces = pieces(count, sharing);
    columns.extend(numbers.iter().flat_map(|numbers| spline(numbers, pieces)));
    for numbers in numbers.iter().filter(|_| pieces > 1) {
        let column = aview1(numbers).insert_axis(Axis(1)).to_owned();
        columns.push(standardised(&column)?.pow2().into_iter().collect());
    }
    for covariate in covariates {
        if let (Column::Numbers(numbers), true) = (&covariate.values, covariate.is_numbered) {
            let mut levels = sorted(numbers.iter().copied());
            levels.dedup();
            columns.extend(
                levels.iter().map(|level| numbers.iter().map(|own| f64::from(own == level)).collect()),
            );
        }
    }
    with_constant(columns, count)
}

/// Orthonormal columns that span a constant and smooth functions of each of the `targets`.
pub(crate) fn basis_of_targets(targets: &Array2<f64>) -> Result<Array2<f64>> {
    let (count, mut columns) = (targets.nrows(), Vec::new());
    for column in standardised(targets)?.columns() {
        columns.extend(spline(&column.to_vec(), pieces(count, targets.ncols())));
        columns.push(column.to_vec());
    }
    with_constant(columns, count)
}

/// How many pieces each of so many `splines` over `count` bags may have.
fn pieces(count: usize, splines: usize) -> usize {
    ((count as f64).cbrt() as usize).min(count / (8 * splines.max(1)))
}

/// The columns of a linear spline in the ranks of the `numbers`.
fn spline(numbers: &[f64], pieces: usize) -> Vec<Vec<f64>> {
    let ranks = percentiles(numbers);
    let hinge =
        |piece: usize| ranks.iter().map(|rank| (rank - piece as f64 / pieces as f64).max(0.0)).collect();
    (0..pieces).map(hinge).collect()
}

fn with_constant(mut columns: Vec<Vec<f64>>, count: usize) -> Result<Array2<f64>> {
    columns.push(vec![1.0; count]);
    let mut design = memory::matrix(count, columns.len(), "the covariates")?;
    design.indexed_iter_mut().for_each(|((bag, column), value)| *value = columns[column][bag]);
    orthonormal(&design)
}

/// Columns that span how some rows of a basis vary about their mean, and are orthonormal under those rows' `weights`.
pub(crate) fn contrasts(basis: &Array2<f64>, rows: &[usize], weights: &[f64]) -> Result<Array2<f64>> {
    let mut own = memory::rows_of(basis, rows)?;
    own -= &weighted_means(own.view(), weights);
    // What is constant among these rows leaves only rounding.
    own.mapv_inplace(|value| if value.abs() < 1e-10 { 0.0 } else { value });
    let weighted = &own * &aview1(weights).insert_axis(Axis(1));
    product(&own, &pseudo_inverse_root(&transposed_product(&weighted, &own)?)?)
}

/// The mean of each group's rows.
pub(crate) fn group_means(values: &Array2<f64>, groups: &[Vec<usize>]) -> Result<Array2<f64>> {
    let mut means = memory::matrix(groups.len(), values.ncols(), "the groups' means")?;
    for (mut mean, group) in means.rows_mut().into_iter().zip(groups) {
        group.iter().for_each(|&bag| mean.scaled_add(1.0 / group.len() as f64, &values.row(bag)));
    }
    Ok(means)
}

/// The numbers of the groups, in sets that are alike in the covariates of their first bags: the same in every category,
/// and near in every other number.
pub(crate) fn strata(bags: &Bags, groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let (mut strata, mut numeric) = (vec![(0..groups.len()).collect::<Vec<usize>>()], Vec::new());
    for covariate in bags.covariates() {
        match &covariate.values {
            Column::Numbers(numbers) if covariate.is_numbered => {
                strata = divide(strata, |group| (numbers[groups[*group][0]] + 0.0).to_bits());
            }
            Column::Numbers(numbers) => numeric.push(numbers),
            Column::Texts(texts) => strata = divide(strata, |group| &texts[groups[*group][0]]),
        }
    }
    loop {
        let before = strata.len();
        for numbers in &numeric {
            strata = strata
                .into_iter()
                .flat_map(|stratum| halve(stratum, |group| numbers[groups[group][0]]))
                .collect();
        }
        if strata.len() == before {
            return strata;
        }
    }
}

fn divide<T: Ord>(mut strata: Vec<Vec<usize>>, category: impl Fn(&usize) -> T) -> Vec<Vec<usize>> {
    strata.iter_mut().for_each(|stratum| stratum.sort_by_key(&category));
    let runs = strata.iter().flat_map(|stratum| stratum.chunk_by(|a, b| category(a) == category(b)));
    runs.map(<[usize]>::to_vec).collect()
}

/// Cuts a stratum between two different values, as near its middle as can be. A number with just two values is a
/// category, and is always cut.
fn halve(mut stratum: Vec<usize>, value: impl Fn(usize) -> f64) -> Vec<Vec<usize>> {
    stratum.sort_by(|&first, &second| value(first).total_cmp(&value(second)));
    let cuts: Vec<usize> =
        (1..stratum.len()).filter(|&cut| value(stratum[cut - 1]) < value(stratum[cut])).collect();
    let smaller_side = |cut: &usize| *cut.min(&(stratum.len() - cut));
    match cuts.iter().copied().max_by_key(smaller_side) {
        Some(cut) if cuts.len() == 1 || smaller_side(&cut) >= FEWEST_IN_A_STRATUM => {
            vec![stratum.split_off(cut), stratum]
        }
        _ => vec![stratum],
    }
}
