//! How unlike the training bags a new bag is: as a whole, and in each feature and covariate.

use ndarray::{Array1, Array2};

use super::representation::{Representation, Summaries};
use super::{Cohort, Model, kernel};
use crate::adjust::copies::group_numbers;
use crate::bags::{BagMoments, Bags, Column, mention};
use crate::learner::spaced_sample;
use crate::runtime::statistics::sorted;
use crate::runtime::{Job, Result, memory};
use crate::view::typical_distance;

/// The share of training bags whose own distance would score at most 1.
const USUAL_SHARE: f64 = 0.95;
/// That share is taken among this many of them.
const SAMPLE: usize = 512;
/// A bag whose distance scores more is named in a warning, as is one with a value a whole range beyond the training range.
const FAR: f64 = 2.0;
/// A range is widened by this many standard errors of a new bag's mean.
const STANDARD_ERRORS: f64 = 3.0;
const HIGHEST_SCORE: f64 = 1e6;
const SHOWN: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Novelty {
    /// For each panel, the D to the nearest reference bag that scores 1.
    pub(super) scales: Vec<f64>,
    /// For each feature's mean in a bag, and then for each numeric covariate: the least and the most in training, and
    /// the usual standard deviation within a bag.
    pub(super) ranges: Option<Array2<f64>>,
}

pub(super) struct Strangeness {
    distances: Vec<f64>,
    /// For each bag and each range, how many ranges the bag lies beyond it. Within the range it is negative.
    excesses: Array2<f64>,
}

fn numeric_covariates(representation: &Representation) -> impl Iterator<Item = &String> {
    representation.codings.iter().filter(|coding| coding.levels.is_none()).map(|coding| &coding.name)
}

/// The moments of the features, and then the numeric covariates, of bags whose covariates could be coded.
fn moments(job: &Job, representation: &Representation, bags: &Bags) -> Result<BagMoments> {
    let mut moments = bags.bag_moments(job)?;
    for name in numeric_covariates(representation) {
        if let Some(Column::Numbers(numbers)) =
            bags.covariates().iter().find(|own| own.name == *name).map(|own| &own.values)
        {
            moments.means.push_column(ndarray::aview1(numbers)).expect("each bag has one");
            moments.deviations.push_column(Array1::zeros(bags.len()).view()).expect("each bag has one");
        }
    }
    Ok(moments)
}

/// The D under one source from a training bag to its nearest reference bag, which few exceed.
fn usual_gap(job: &Job, cohort: &Cohort, source: usize, groups: &[Vec<usize>]) -> Result<f64> {
    let Cohort { representation, summaries, references, keys } = cohort;
    let some = spaced_sample(&references.iter().map(|&bag| keys[bag]).collect::<Vec<f64>>(), &[], SAMPLE);
    let (rows, columns): (Vec<usize>, Vec<usize>) =
        (some.iter().map(|&own| references[own]).collect(), (0..references.len()).collect());
    let geometry = kernel::geometry(
        job,
        &*representation.sources[source].view,
        &summaries.by_source[source],
        &rows,
        &columns,
    )?;
    // Where bags differ only by sampling, debiased gaps are noise about zero, and the noise is the scale.
    let typical = typical_distance(&memory::columns_of(&geometry.products, &some)?)?;
    let noise = (0.25 * geometry.rows.biases.fold(0.0, |most: f64, &bias| most.max(bias)))
        .clamp(1e-6 * typical, 0.25 * typical);
    let (distances, group_of) = (geometry.into_debiased_distances(), group_numbers(groups));
    let gaps = sorted(distances.rows().into_iter().zip(&rows).map(|(distances, &bag)| {
        let others = distances.iter().zip(references).filter(|&(_, &other)| group_of[other] != group_of[bag]);
        others.fold(f64::MAX, |nearest, (&distance, _)| nearest.min(distance))
    }));
    Ok(gaps[((USUAL_SHARE * gaps.len() as f64).ceil() as usize).max(1) - 1].max(noise))
}

impl Novelty {
    pub(super) fn fit(job: &Job, cohort: &Cohort, bags: &Bags, groups: &[Vec<usize>]) -> Result<Self> {
        let representation = &cohort.representation;
        if representation.is_given() {
            return Ok(Self { scales: vec![1.0], ranges: None });
        }
        let BagMoments { means, deviations } = moments(job, representation, bags)?;
        let ranges = Array2::from_shape_fn((means.ncols(), 3), |(column, part)| match part {
            0 => means.column(column).fold(f64::INFINITY, |least, &mean| least.min(mean)),
            1 => means.column(column).fold(f64::NEG_INFINITY, |most, &mean| most.max(mean)),
            _ => deviations.column(column).mean().unwrap_or(0.0),
        });
        let scales = representation.leading_sources().map(|source| usual_gap(job, cohort, source, groups));
        Ok(Self { scales: scales.collect::<Result<_>>()?, ranges: Some(ranges) })
    }

    /// Each bag's distance from its nearest reference bag, as a multiple of the usual one, in its strangest panel.
    pub(super) fn distances(&self, job: &Job, model: &Model, summaries: &Summaries) -> Result<Vec<f64>> {
        let representation = &model.representation;
        let rows: Vec<usize> = (0..summaries.by_source[0].nrows()).collect();
        let mut found = vec![0.0_f64; rows.len()];
        if representation.is_given() {
            return Ok(found);
        }
        for (source, scale) in representation.leading_sources().zip(&self.scales) {
            let (view, summaries) = (&*representation.sources[source].view, &summaries.by_source[source]);
            let distances =
                kernel::geometry(job, view, summaries, &rows, &model.predictor.columns.positions)?
                    .into_debiased_distances();
            for (found, row) in found.iter_mut().zip(distances.rows()) {
                let nearest = row.fold(f64::INFINITY, |least, &distance| least.min(distance));
                *found = found.max((nearest.max(0.0) / scale).sqrt());
            }
        }
        Ok(found)
    }

    pub(super) fn assess(
        &self,
        job: &Job,
        representation: &Representation,
        bags: &Bags,
        distances: Vec<f64>,
    ) -> Result<Strangeness> {
        let Some(ranges) = &self.ranges else {
            return Ok(Strangeness { distances, excesses: Array2::zeros((bags.len(), 0)) });
        };
        let parts: Vec<Bags> = bags.parts().collect();
        let mut excesses = moments(job, representation, bags)?.means;
        for (bag, mut row) in excesses.rows_mut().into_iter().enumerate() {
            let noise = |part: &Bags| {
                std::iter::repeat_n(STANDARD_ERRORS * part.concentration(bag).sqrt(), part.dim())
            };
            let noises = parts.iter().flat_map(noise).chain(std::iter::repeat(0.0));
            for ((value, range), noise) in row.iter_mut().zip(ranges.rows()).zip(noises) {
                // A constant may have been rounded to single precision on its way here.
                let width = range[1] - range[0] + noise * range[2] + 1e-6 * range[0].abs() + 1e-300;
                *value = ((range[0] - *value).max(*value - range[1]) / width).min(HIGHEST_SCORE);
            }
        }
        Ok(Strangeness { distances, excesses })
    }
}

impl Strangeness {
    pub(super) fn scores(&self) -> Array1<f64> {
        self.excesses
            .rows()
            .into_iter()
            .zip(&self.distances)
            .map(|(row, &distance)| row.fold(distance, |most, &own| most.max(own)))
            .collect()
    }

    /// Names the bags that are far from all in training, and the features and covariates that are furthest out in them.
    pub(super) fn warn(&self, job: &Job, representation: &Representation, bags: &Bags) {
        let is_far = |&bag: &usize| {
            self.distances[bag] > FAR || self.excesses.row(bag).iter().any(|&excess| excess > 1.0)
        };
        let far: Vec<usize> = (0..bags.len()).filter(is_far).collect();
        if far.is_empty() {
            return;
        }
        let listed = |mut names: Vec<String>, count: usize| {
            names.extend((count > SHOWN).then(|| format!("and {} more", count - SHOWN)));
            names.join(", ")
        };
        let names =
            listed(far.iter().take(SHOWN).map(|&bag| mention(job, bags.names(), bag)).collect(), far.len());
        let beyond =
            |column: usize| far.iter().map(|&bag| self.excesses[(bag, column)].max(0.0)).sum::<f64>();
        let mut columns: Vec<(f64, usize)> = (0..self.excesses.ncols()).map(beyond).zip(0..).collect();
        columns.retain(|&(beyond, _)| beyond > 0.0);
        columns.sort_by(|first, second| second.0.total_cmp(&first.0));
        let name = |&(_, column): &(f64, usize)| match column.checked_sub(representation.inputs.dim) {
            Some(covariate) => {
                format!("\"{}\"", numeric_covariates(representation).nth(covariate).expect("it has a range"))
            }
            None => mention(job, representation.inputs.features.as_deref(), column),
        };
        let features = listed(columns.iter().take(SHOWN).map(name).collect(), columns.len());
        let cause = if columns.is_empty() {
            String::new()
        } else {
            format!("; these features are beyond their training range: {features}")
        };
        job.warn(&format!(
            "these bags lie far outside the training data, so check their units and distrust their predictions: {names}{cause}"
        ));
    }
}
