//! Covariates whose numbers are only names, as those of batches and plates are. A smooth curve cannot hold them fixed.
//!
//! Bags that share a number allow the classical test of lack of fit. A covariate can only confound through both the labels
//! and the points, so a misfit of either counts, and one that escapes both tests is weak twice over.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::confounders::{group_means, span_of};
use super::copies::group_numbers;
use crate::bags::{BagMoments, Bags, Column, Covariate};
use crate::runtime::linear_algebra::{orthonormal, remove_span};
use crate::runtime::statistics::{percentiles, sorted};
use crate::runtime::{Job, Result, memory};

/// The chance that a smooth effect is taken for categories, which costs power but no validity.
const ALPHA: f64 = 0.05;
/// Each category is a column of the design, so a number with more values stays a curve.
const MOST_LEVELS: usize = 500;
/// The commonest items stand for a count bag.
const ITEMS: usize = 64;

/// The same bags, with each numeric covariate that counts from one, or that no curve fits, marked as categories.
pub(crate) fn marked(
    job: &Job,
    bags: &Bags,
    targets: Option<&Array2<f64>>,
    groups: &[Vec<usize>],
) -> Result<Bags> {
    let (mut marked, mut of_points) = (bags.clone(), Vec::new());
    for covariate in bags.covariates() {
        let Column::Numbers(numbers) = &covariate.values else { continue };
        let Some(test) = LackOfFit::new(job, &marked, numbers, groups)? else { continue };
        let mut is_numbered = count_from_one(numbers);
        if let Some(targets) = targets.filter(|_| !is_numbered) {
            is_numbered = test.p_value(targets)? <= ALPHA / 2.0;
        }
        if !is_numbered && of_points.is_empty() {
            of_points = summaries(job, bags)?;
        }
        for panel in &of_points {
            is_numbered |= test.p_value(panel)? * of_points.len() as f64 <= ALPHA / 2.0;
        }
        if is_numbered {
            marked = marked.with_covariate(Covariate { is_numbered, ..covariate.clone() });
        }
    }
    Ok(marked)
}

/// [`marked`] confounders, for a call that has no labels or groups. There a misfit is ambiguous: the bags that share an age
/// may be one patient's, and categories would remove all differences between patients.
pub(crate) fn marked_without_groups(job: &Job, bags: &Bags) -> Result<Bags> {
    let alone: Vec<Vec<usize>> = (0..bags.len()).map(|bag| vec![bag]).collect();
    let mut certain = bags.clone();
    for confounder in marked(job, bags, None, &alone)?.confounders().into_iter().filter(|own| own.is_numbered)
    {
        if matches!(&confounder.values, Column::Numbers(numbers) if count_from_one(numbers)) {
            certain = certain.with_covariate(confounder.clone());
        } else {
            job.warn(&format!(
                "only a smooth effect of \"{}\" is removed, but bags that share a value of it are more alike than that \
                 explains; if its numbers name batches, give them as text",
                confounder.name
            ));
        }
    }
    Ok(certain)
}

/// Whether the values are 1, 2, 3 and so on, or that from 0. Batches of two or three bags give the test little power.
fn count_from_one(numbers: &[f64]) -> bool {
    let rising = sorted(numbers.iter().copied());
    (rising[0] == 0.0 || rising[0] == 1.0)
        && rising.windows(2).all(|pair| [0.0, 1.0].contains(&(pair[1] - pair[0])))
}

/// For each panel, a row for each bag.
fn summaries(job: &Job, bags: &Bags) -> Result<Vec<Array2<f64>>> {
    let of_part = |part: Bags| {
        if part.tally().is_none() {
            let BagMoments { means, deviations } = part.bag_moments(job)?;
            return memory::copy(&ndarray::concatenate![Axis(1), means, deviations]);
        }
        let usage = part.usage_by_frequency()?;
        let mut shares = memory::matrix(part.len(), usage.items.len().min(ITEMS), "the bags' summaries")?;
        for (mut row, entries) in shares.rows_mut().into_iter().zip(usage.bags()) {
            let common = entries.iter().filter(|entry| (entry.0 as usize) < ITEMS);
            common.for_each(|&(item, share)| row[item as usize] = share);
        }
        Ok(shares)
    };
    bags.parts().map(of_part).collect()
}

struct LackOfFit {
    /// The bags of one group that share a number count once, or a patient's own level would look like a batch's.
    units: Vec<Vec<usize>>,
    /// The units that have each number.
    levels: Vec<Vec<usize>>,
    /// Orthonormal columns that span all covariates, and what the levels leave of those.
    curve: Array2<f64>,
    others: Array2<f64>,
    /// Those of the misfit and of the pure error.
    freedoms: [f64; 2],
}

impl LackOfFit {
    /// `None` if the curve already passes through every level, or too few units share one.
    fn new(job: &Job, bags: &Bags, numbers: &[f64], groups: &[Vec<usize>]) -> Result<Option<Self>> {
        let mut by_number: BTreeMap<u64, BTreeMap<usize, Vec<usize>>> = BTreeMap::new();
        for (bag, (number, group)) in numbers.iter().zip(group_numbers(groups)).enumerate() {
            by_number.entry((number + 0.0).to_bits()).or_default().entry(group).or_default().push(bag);
        }
        let (mut units, mut levels) = (Vec::new(), Vec::new());
        for own in by_number.into_values() {
            levels.push((units.len()..units.len() + own.len()).collect::<Vec<usize>>());
            units.extend(own.into_values());
        }
        if !(3..=MOST_LEVELS).contains(&levels.len()) || levels.len() == units.len() {
            return Ok(None);
        }
        let covariates: Vec<&Covariate> = bags.covariates().iter().collect();
        let curve = orthonormal(&group_means(&span_of(job, bags, &covariates)?, &units)?)?;
        let others = orthonormal(&within(&levels, &curve)?)?;
        let full = levels.len() + others.ncols();
        let freedoms = [full.saturating_sub(curve.ncols()), units.len().saturating_sub(full)];
        let is_testable = freedoms[0] > 0 && freedoms[1] > 2;
        Ok(is_testable.then_some(Self {
            units,
            levels,
            curve,
            others,
            freedoms: freedoms.map(|own| own as f64),
        }))
    }

    /// That of the worst fitted column, times the number of columns. Ranks keep heavy tails from passing for a misfit.
    fn p_value(&self, values: &Array2<f64>) -> Result<f64> {
        let mut ranks = group_means(values, &self.units)?;
        for mut column in ranks.columns_mut() {
            let own = percentiles(&column.to_vec());
            column.assign(&ndarray::aview1(&own));
        }
        let mut pure = within(&self.levels, &ranks)?;
        remove_span(&mut pure, &self.others)?;
        remove_span(&mut ranks, &self.curve)?;
        let ([left, pure], [misfit, error]) =
            ([ranks, pure].map(|own| own.pow2().sum_axis(Axis(0))), self.freedoms);
        let ratios = (&left - &pure) / misfit / (pure.mapv(|squares| squares.max(1e-12)) / error);
        let law = FisherSnedecor::new(misfit, error).expect("both freedoms are positive");
        Ok(law.sf(ratios.fold(0.0, |most, &ratio| ratio.max(most))) * values.ncols() as f64)
    }
}

/// Each row less the mean of its level.
fn within(levels: &[Vec<usize>], values: &Array2<f64>) -> Result<Array2<f64>> {
    let mut left = memory::copy(values)?;
    for (rows, mean) in levels.iter().zip(group_means(values, levels)?.rows()) {
        rows.iter().for_each(|&row| left.row_mut(row).scaled_add(-1.0, &mean));
    }
    // What is constant within every level leaves only rounding.
    Ok(left.mapv_into(|value| if value.abs() < 1e-10 { 0.0 } else { value }))
}
