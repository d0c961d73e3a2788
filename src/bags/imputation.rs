//! Hot-deck imputation: a missing value is taken from a similar point of the same bag. Unlike a mean, that keeps the
//! bag's spread and most of its correlations.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayView1};
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::median::scramble;
use super::{Bags, Element, ROWS_PER_TASK, Row, for_values};
use crate::runtime::{Job, Result, memory};

/// A point takes a value from the nearest of so many points. The nearest of all would take quadratic time.
const CANDIDATES: usize = 32;
/// How closely features go together is judged on so many points.
const SAMPLE: usize = 1024;

impl Bags {
    /// Each bag must have some value of each feature. The `text` columns hold codes.
    pub(super) fn imputed(&self, job: &Job, text: &[usize]) -> Result<Self> {
        let fills = job.map_jobs(self.len(), |job, bag| HotDeck::new(self, bag, text)?.fills(job))?;
        let mut values = self.copy_values(&(0..self.dim).collect::<Vec<usize>>())?;
        for_values!(&mut values, values => for &(place, value) in fills.iter().flatten() {
            values[place] = Element::narrow(value);
        });
        let shares =
            fills.iter().zip(self.sizes()).map(|(own, size)| own.len() as f64 / (size * self.dim) as f64);
        Ok(Self {
            imputed: Some(shares.collect()),
            ..self.with_values(values, self.dim, self.features.clone())?
        })
    }

    /// The share of each bag's values that were filled in, if any were.
    pub(crate) fn imputed_shares(&self) -> Option<&[f64]> {
        self.imputed.as_deref()
    }
}

/// A number that does not depend on the order of the values.
fn fingerprint(values: impl Iterator<Item = f64>) -> u64 {
    values.filter(|value| !value.is_nan()).map(|value| scramble(value.to_bits())).fold(0, u64::wrapping_add)
}

/// The share of the variance of `values` that lies between the groups with one of `codes`.
fn share_between(codes: &Array1<f64>, values: &Array1<f64>) -> f64 {
    let (mean, mut groups) = (values.mean().unwrap_or(0.0), BTreeMap::new());
    for (code, value) in codes.iter().zip(values) {
        let (count, sum) = groups.entry(code.to_bits()).or_insert((0.0, 0.0));
        (*count, *sum) = (*count + 1.0, *sum + value - mean);
    }
    groups.values().map(|(count, sum)| sum * sum / count).sum::<f64>()
        / (values.len() as f64 * values.var(0.0))
}

/// One bag's points, in an order that depends on the order of neither rows nor columns.
struct HotDeck<'a> {
    rows: Vec<Row>,
    values: Array2<f64>,
    text: &'a [usize],
}

impl<'a> HotDeck<'a> {
    fn new(bags: &Bags, bag: usize, text: &'a [usize]) -> Result<Self> {
        let mut rows: Vec<Row> = bags.rows_of(bag).collect();
        let numbers = || (0..bags.dim).filter(|feature| !text.contains(feature));
        rows.sort_by_cached_key(|row| fingerprint(numbers().map(|feature| bags.value(row.stored, feature))));
        let mut values = memory::matrix(rows.len(), bags.dim, "a bag's points")?;
        for (point, row) in memory::flat_mut(&mut values).chunks_mut(bags.dim).zip(&rows) {
            bags.read(row.stored, point);
        }
        Ok(Self { rows, values, text })
    }

    /// What a difference in `other` counts for when `feature` is wanted, and what it counts as if it is unknown. Each
    /// feature counts by its squared correlation with the wanted one.
    fn weight(&self, feature: usize, other: usize, donors: &[usize]) -> [f64; 2] {
        let known = donors.iter().filter(|&&donor| !self.values[(donor, other)].is_nan()).take(SAMPLE);
        let [wanted, own] = [feature, other]
            .map(|column| known.clone().map(|&donor| self.values[(donor, column)]).collect::<Array1<f64>>());
        let Some(mean) = own.mean() else { return [0.0; 2] };
        let (relevance, spread) = match [feature, other].map(|column| self.text.contains(&column)) {
            [true, true] => (1.0, 0.5),
            [false, true] => (share_between(&own, &wanted), 0.5),
            [true, false] => (share_between(&wanted, &own), own.var(0.0)),
            [false, false] => {
                let covariance = (&own - mean).dot(&(&wanted - wanted[0])) / own.len() as f64;
                (covariance.powi(2) / (own.var(0.0) * wanted.var(0.0)), own.var(0.0))
            }
        };
        // Independent standardised values have a mean squared difference of 2.
        if (relevance / spread).is_finite() { [relevance / spread, 2.0 * relevance] } else { [0.0; 2] }
    }

    /// Over the features that the point has.
    fn distance(&self, point: usize, donor: usize, weights: &[[f64; 2]]) -> f64 {
        let pairs = self.values.row(point).into_iter().zip(self.values.row(donor)).enumerate();
        let term = |(feature, (own, other)): (usize, (&f64, &f64))| match own - other {
            gap if gap.is_nan() => weights[feature][1],
            gap if self.text.contains(&feature) => f64::from(gap != 0.0) * weights[feature][0],
            gap => gap * gap * weights[feature][0],
        };
        pairs.filter(|(_, (own, _))| !own.is_nan()).map(term).sum()
    }

    /// Each missing value's place among all bags' values, and what to put there. Features take turns, from the most
    /// complete, so each follows those that were filled in before it.
    fn fills(mut self, job: &Job) -> Result<Vec<(usize, f64)>> {
        let (dim, mut fills) = (self.values.ncols(), Vec::new());
        let gaps = |column: ArrayView1<f64>| column.iter().filter(|value| value.is_nan()).count();
        let mut features: Vec<usize> = (0..dim).filter(|&own| gaps(self.values.column(own)) > 0).collect();
        features.sort_by_cached_key(|&own| {
            let column = self.values.column(own);
            (gaps(column), (!self.text.contains(&own)).then(|| fingerprint(column.iter().copied())))
        });
        for (feature, turn) in features.into_iter().zip(0..) {
            let (lacking, donors): (Vec<usize>, Vec<usize>) =
                (0..self.rows.len()).partition(|&point| self.values[(point, feature)].is_nan());
            let weights: Vec<[f64; 2]> = (0..dim).map(|other| self.weight(feature, other, &donors)).collect();
            let chances = WeightedIndex::new(donors.iter().map(|&donor| self.rows[donor].weight))
                .expect("some point with weight has the feature");
            let mut random = ChaCha8Rng::seed_from_u64(turn);
            for (index, point) in lacking.into_iter().enumerate() {
                if index % ROWS_PER_TASK == 0 {
                    job.poll()?;
                }
                let candidates = (0..CANDIDATES).map(|_| donors[random.sample(&chances)]);
                let by_distance = candidates.map(|donor| (self.distance(point, donor, &weights), donor));
                let (_, donor) =
                    by_distance.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are candidates");
                self.values[(point, feature)] = self.values[(donor, feature)];
                fills.push((self.rows[point].point * dim + feature, self.values[(point, feature)]));
            }
        }
        Ok(fills)
    }
}
