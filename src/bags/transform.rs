//! Per-feature scaling, fitted on training bags and reused on new ones. Every bag counts equally.

use std::ops::Range;

use super::moments::moments;
use super::ranks::{Lines, knots, score_by_share};
use super::tiles::{FEATURES_PER_TILE, Tile};
use super::{Bags, Element, VALUES_PER_BLOCK, Values, for_values};
use crate::runtime::{Job, Result, ensure, memory, vectorised};

/// Standardised values are clamped here, so that none overflows, even in f32.
const LARGEST_STANDARD_VALUE: f64 = 1e30;
/// From this many features on, points that did not come in f64 are transformed into f32, since even a sample is large.
const FEWEST_WIDE_FEATURES: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Transform {
    None,
    /// Each feature's mean and the reciprocal of its standard deviation, which is 0 for a constant.
    Standardise(Vec<[f64; 2]>),
    /// asinh(x / cofactor) with each feature's cofactor, and then the moments of that.
    Asinh(Vec<f64>, Vec<[f64; 2]>),
    /// For each feature, rising values and their normal scores, joined by straight lines.
    Rank(Vec<Lines>),
}

impl Transform {
    /// `kind` is a value of the option `transform`.
    pub(crate) fn fit(job: &Job, kind: &str, bags: &Bags) -> Result<Self> {
        Self::fit_with(job, kind, None, bags)
    }

    /// [`Self::fit`], with the option `cofactors`.
    pub(crate) fn fit_with(job: &Job, kind: &str, cofactors: Option<Vec<f64>>, bags: &Bags) -> Result<Self> {
        if let Some(given) = cofactors.as_ref().map(Vec::len) {
            ensure!(kind == "asinh", Option, "only transform \"asinh\" uses \"cofactors\"");
            ensure!(
                given == 1 || given == bags.dim(),
                Option,
                "there are {given} cofactors for {} features",
                bags.dim()
            );
        }
        Ok(match kind {
            _ if !bags.has_coordinates() => Self::None,
            "asinh" => {
                let cofactors = job.map(bags.dim(), |feature, _| match &cofactors {
                    Some(given) => Ok(given[feature % given.len()]),
                    None => usual_cofactor(bags, feature),
                })?;
                let moments = moments(job, bags, |feature, value| compress(value, cofactors[feature]))?;
                Self::Asinh(cofactors, moments)
            }
            "standardise" => Self::Standardise(moments(job, bags, |_, value| value)?),
            "rank" => Self::Rank(job.map(bags.dim(), |feature, _| knots(bags, feature, score_by_share()))?),
            _ => Self::None,
        })
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Standardise(_) => "standardise",
            Self::Asinh(..) => "asinh",
            Self::Rank(_) => "rank",
        }
    }

    /// Whether a loaded transform can be applied to `dim` features.
    pub(crate) fn fits(&self, dim: usize) -> bool {
        match self {
            Self::None => true,
            Self::Standardise(moments) => moments.len() == dim,
            Self::Asinh(cofactors, moments) => {
                moments.len() == dim
                    && cofactors.len() == dim
                    && cofactors.iter().all(|&cofactor| cofactor > 0.0)
            }
            Self::Rank(features) => features.len() == dim,
        }
    }

    /// Transforms values of one feature.
    fn in_place(&self, feature: usize, values: &mut [f64]) {
        let moments = match self {
            Self::None => return,
            Self::Standardise(moments) => moments[feature],
            Self::Asinh(cofactors, moments) => {
                values.iter_mut().for_each(|value| *value = compress(*value, cofactors[feature]));
                moments[feature]
            }
            Self::Rank(lines) => return lines[feature].apply(values),
        };
        vectorised!(_simd => for value in values {
            *value = standardise(*value, moments);
        });
    }

    /// The features from `first` on, as many as there are, of several stored rows, transformed.
    fn read_tile(&self, bags: &Bags, stored: &[usize], first: usize, tile: &mut Tile<VALUES_PER_BLOCK>) {
        vectorised!(_simd => bags.read_tile(stored, first, tile));
        for (values, feature) in tile.iter_mut().zip(first..bags.dim()) {
            self.in_place(feature, &mut values[..stored.len()]);
        }
    }

    /// Visits each feature in turn, with its transformed values in up to [`VALUES_PER_BLOCK`] `stored` rows.
    pub(crate) fn for_each_feature(
        &self,
        bags: &Bags,
        stored: &[usize],
        mut visit: impl FnMut(usize, &[f64]),
    ) {
        let mut tile = [[0.0; VALUES_PER_BLOCK]; FEATURES_PER_TILE];
        for first in (0..bags.dim()).step_by(FEATURES_PER_TILE) {
            self.read_tile(bags, stored, first, &mut tile);
            tile.iter()
                .zip(first..bags.dim())
                .for_each(|(values, feature)| visit(feature, &values[..stored.len()]));
        }
    }

    pub(crate) fn apply(&self, job: &Job, bags: &Bags) -> Result<Bags> {
        if *self == Self::None {
            return Ok(bags.clone());
        }
        bags.map_coordinates(|points| {
            let values = if points.dim() < FEWEST_WIDE_FEATURES || matches!(points.values(), Values::F64(_)) {
                Values::F64(self.map(job, points, |value| value)?)
            } else {
                Values::F32(self.map(job, points, |value| value as f32)?)
            };
            points.with_values(values, points.dim(), None)
        })
    }

    /// The transformed points, bag after bag, each value passed through `convert`.
    pub(crate) fn map<T: Element>(
        &self,
        job: &Job,
        bags: &Bags,
        convert: impl Fn(f64) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.map_some(job, bags, 0..bags.point_count(), convert)
    }

    /// [`Self::map`] of the points with these numbers.
    pub(crate) fn map_some<T: Element>(
        &self,
        job: &Job,
        bags: &Bags,
        points: Range<usize>,
        convert: impl Fn(f64) -> T + Sync,
    ) -> Result<Vec<T>> {
        bags.require_coordinates("this call")?;
        let (count, dim) = (points.len(), bags.dim());
        // Rows fill the vectors as they lie, if short ones are taken several at a time.
        let run = if dim < FEATURES_PER_TILE { FEATURES_PER_TILE } else { 1 };
        let by_value = if let Self::Standardise(moments) = self { moments.repeat(run) } else { Vec::new() };
        let scratch = || (Vec::with_capacity(VALUES_PER_BLOCK), [[0.0; VALUES_PER_BLOCK]; FEATURES_PER_TILE]);
        job.filled((count, dim), VALUES_PER_BLOCK, "the points", scratch, |(stored, tile), first, out: &mut [T]| {
            stored.clear();
            stored.extend(bags.rows_in(points.start + first..points.start + count.min(first + VALUES_PER_BLOCK)).map(|row| row.stored));
            if !by_value.is_empty() && (run == 1 || stored.is_sorted_by(|row, next| row + 1 == *next)) {
                return for_values!(bags.values(), values => vectorised!(_simd => {
                    for (out, rows) in out.chunks_mut(run * dim).zip(stored.chunks(run)) {
                        for ((out, value), &moments) in out.iter_mut().zip(&values[rows[0] * dim..]).zip(&by_value) {
                            *out = convert(standardise(value.widen(), moments));
                        }
                    }
                }));
            }
            for first in (0..dim).step_by(FEATURES_PER_TILE) {
                self.read_tile(bags, stored, first, tile);
                for (out, lane) in out.chunks_mut(dim).zip(0..VALUES_PER_BLOCK) {
                    out[first..].iter_mut().zip(&*tile).for_each(|(out, values)| *out = convert(values[lane]));
                }
            }
        })
    }
}

#[inline(always)]
fn standardise(value: f64, [mean, scale]: [f64; 2]) -> f64 {
    ((0.5 * value - 0.5 * mean) * scale * 2.0).clamp(-LARGEST_STANDARD_VALUE, LARGEST_STANDARD_VALUE)
}

fn compress(value: f64, cofactor: f64) -> f64 {
    (value / cofactor).clamp(-1e150, 1e150).asinh()
}

/// The tenth percentile of the values' sizes other than zero, so that the rest lie on the logarithmic part.
fn usual_cofactor(bags: &Bags, feature: usize) -> Result<f64> {
    // The bits of a positive number sort as it does.
    let mut sizes = memory::reserved(bags.point_count(), "a feature's values")?;
    bags.for_each_block(feature, &mut |values, weights| {
        let counted = values.iter().zip(weights).filter(|&(&value, &weight)| value != 0.0 && weight > 0.0);
        sizes.extend(counted.map(|(value, _)| value.abs().to_bits()));
    });
    let rank = sizes.len() / 10;
    Ok(if sizes.is_empty() { 1.0 } else { f64::from_bits(*sizes.select_nth_unstable(rank).1) })
}
