//! Holding covariates fixed in a test: what they can explain, and which bags are alike in them.

use ndarray::{Array2, aview1};

use super::covariates::{Coding, code};
use crate::bags::{Bags, Column};
use crate::runtime::linear_algebra::orthonormal;
use crate::runtime::statistics::percentiles;
use crate::runtime::{Job, Result, ensure, memory};

/// A numeric covariate halves a stratum only if both halves keep at least this many groups.
const FEWEST_IN_A_STRATUM: usize = 6;

/// Orthonormal columns that span a constant and the covariates. A number also enters through a linear spline in its
/// ranks, with more pieces the more bags there are, since its effect need not be straight. Ranks flatten the tails,
/// where a curved effect is greatest, so its square enters too.
pub(crate) fn basis(job: &Job, bags: &Bags) -> Result<Array2<f64>> {
    let count = bags.len();
    let coded = code(job, &Coding::fit_all(bags), bags)?;
    let mut columns: Vec<Vec<f64>> = coded.columns().into_iter().map(|column| column.to_vec()).collect();
    let numbers: Vec<&Vec<f64>> = (bags.covariates().iter())
        .filter_map(
            |covariate| if let Column::Numbers(numbers) = &covariate.values { Some(numbers) } else { None },
        )
        .collect();
    let pieces = ((count as f64).cbrt() as usize).min(count / (8 * numbers.len().max(1)));
    for ranks in numbers.iter().map(|numbers| percentiles(numbers)) {
        let hinge =
            |piece: usize| ranks.iter().map(|rank| (rank - piece as f64 / pieces as f64).max(0.0)).collect();
        columns.extend((0..pieces).map(hinge));
    }
    for numbers in numbers.iter().filter(|_| pieces > 1) {
        let numbers = aview1(numbers);
        let centred = &numbers - numbers.mean().unwrap_or(0.0);
        columns.push((&centred / centred.std(0.0).max(1e-150)).pow2().to_vec());
    }
    columns.push(vec![1.0; count]);
    let mut design = memory::matrix(count, columns.len(), "the covariates")?;
    design.indexed_iter_mut().for_each(|((bag, column), value)| *value = columns[column][bag]);
    let basis = orthonormal(&design)?;
    ensure!(
        basis.ncols() + 3 <= count,
        Data,
        "the covariates take {} degrees of freedom, which leaves too few of the {count} bags to test",
        basis.ncols()
    );
    Ok(basis)
}

/// The numbers of the groups, in sets that are alike in the covariates of their first bags: the same in every text,
/// and near in every number.
pub(crate) fn strata(bags: &Bags, groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let (mut strata, mut numeric) = (vec![(0..groups.len()).collect::<Vec<usize>>()], Vec::new());
    for covariate in bags.covariates() {
        match &covariate.values {
            Column::Numbers(numbers) => numeric.push(numbers),
            Column::Texts(texts) => {
                let text = |group: &usize| &texts[groups[*group][0]];
                strata.iter_mut().for_each(|stratum| stratum.sort_by_key(text));
                let runs = strata.iter().flat_map(|stratum| stratum.chunk_by(|a, b| text(a) == text(b)));
                strata = runs.map(<[usize]>::to_vec).collect();
            }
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
