//! Per-feature scaling, fitted on training bags and reused on new ones. Every bag counts equally.

use super::{Bags, Element, Values};
use crate::runtime::statistics::normal_cdf;
use crate::runtime::{Job, Result, ensure, memory};

/// Rank normalisation keeps this many quantiles of a feature, evenly spaced in normal scores.
const KNOTS: usize = 257;
/// The normal score of the outermost quantiles; 0.02% of the points lie beyond each.
const EXTREME_SCORE: f64 = 3.5;
/// Standardised values are clamped here, so that none overflows, even in f32.
const LARGEST_STANDARD_VALUE: f64 = 1e30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Transform {
    None,
    /// Each feature's mean and the reciprocal of its standard deviation, which is 0 for a constant.
    Standardise(Vec<[f64; 2]>),
    /// asinh(x / cofactor) with each feature's cofactor, and then the moments of that.
    Asinh(Vec<f64>, Vec<[f64; 2]>),
    /// For each feature, rising values and their normal scores, joined by straight lines.
    Rank(Vec<Vec<[f64; 2]>>),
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
                let fitted = job.map(bags.dim(), |feature, _| {
                    let mut column = column(bags, feature)?;
                    let cofactor = cofactors
                        .as_ref()
                        .map_or_else(|| usual_cofactor(&column), |given| given[feature % given.len()]);
                    column.iter_mut().for_each(|[value, _]| *value = compress(*value, cofactor));
                    Ok((cofactor, moments(&column)))
                })?;
                let (cofactors, moments) = fitted.into_iter().unzip();
                Self::Asinh(cofactors, moments)
            }
            "standardise" => {
                Self::Standardise(job.map(bags.dim(), |feature, _| Ok(moments(&column(bags, feature)?)))?)
            }
            "rank" => Self::Rank(job.map(bags.dim(), |feature, _| Ok(knots(column(bags, feature)?)))?),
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
        let rising =
            |knots: &Vec<[f64; 2]>| !knots.is_empty() && knots.is_sorted_by(|low, high| low[0] < high[0]);
        match self {
            Self::None => true,
            Self::Standardise(moments) => moments.len() == dim,
            Self::Asinh(cofactors, moments) => {
                moments.len() == dim
                    && cofactors.len() == dim
                    && cofactors.iter().all(|&cofactor| cofactor > 0.0)
            }
            Self::Rank(features) => features.len() == dim && features.iter().all(rising),
        }
    }

    #[inline]
    fn value(&self, feature: usize, value: f64) -> f64 {
        match self {
            Self::None => value,
            Self::Standardise(moments) => standardise(value, moments[feature]),
            Self::Asinh(cofactors, moments) => {
                standardise(compress(value, cofactors[feature]), moments[feature])
            }
            Self::Rank(features) => interpolate(&features[feature], value),
        }
    }

    pub(crate) fn apply(&self, job: &Job, bags: &Bags) -> Result<Bags> {
        if *self == Self::None {
            return Ok(bags.clone());
        }
        bags.map_coordinates(|points| {
            points.with_values(Values::F64(self.map(job, points, |value| value)?), points.dim(), None)
        })
    }

    /// The transformed points, bag after bag, each value passed through `convert`.
    pub(crate) fn map<T: Element>(
        &self,
        job: &Job,
        bags: &Bags,
        convert: impl Fn(f64) -> T + Sync,
    ) -> Result<Vec<T>> {
        bags.map_points(job, bags.dim(), |point, out| {
            for (feature, (out, &value)) in out.iter_mut().zip(point).enumerate() {
                *out = convert(self.value(feature, value));
            }
        })
    }
}

/// The values of a feature that have weight, with weights that sum to 1.
fn column(bags: &Bags, feature: usize) -> Result<Vec<[f64; 2]>> {
    let mut column = memory::reserved(bags.point_count(), "a feature's values")?;
    let rows = bags.rows().filter(|row| row.weight > 0.0);
    column.extend(rows.map(|row| [bags.value(row.stored, feature), row.weight / bags.len() as f64]));
    Ok(column)
}

fn standardise(value: f64, [mean, scale]: [f64; 2]) -> f64 {
    ((0.5 * value - 0.5 * mean) * scale * 2.0).clamp(-LARGEST_STANDARD_VALUE, LARGEST_STANDARD_VALUE)
}

fn compress(value: f64, cofactor: f64) -> f64 {
    (value / cofactor).clamp(-1e150, 1e150).asinh()
}

/// The tenth percentile of the values' sizes other than zero, so that the rest lie on the logarithmic part.
fn usual_cofactor(column: &[[f64; 2]]) -> f64 {
    let mut sizes: Vec<f64> =
        column.iter().map(|[value, _]| value.abs()).filter(|&size| size > 0.0).collect();
    let rank = sizes.len() / 10;
    if sizes.is_empty() { 1.0 } else { *sizes.select_nth_unstable_by(rank, f64::total_cmp).1 }
}

fn moments(column: &[[f64; 2]]) -> [f64; 2] {
    // Halved offsets from a member, in units of the largest: nothing overflows, and a constant is exactly 0.
    let origin = column[0][0];
    let offset = |value: f64| 0.5 * value - 0.5 * origin;
    let unit = column.iter().fold(0.0, |unit: f64, &[value, _]| unit.max(offset(value).abs()));
    if unit <= 4.0 * f64::EPSILON * origin.abs() + 1e-290 {
        return [origin, 0.0];
    }
    let mean: f64 = column.iter().map(|&[value, weight]| weight * offset(value) / unit).sum();
    let variance: f64 =
        column.iter().map(|&[value, weight]| weight * (offset(value) / unit - mean).powi(2)).sum();
    [2.0 * (0.5 * origin + mean * unit), (0.5 / unit / variance.sqrt()).min(f64::MAX)]
}

fn knots(mut column: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    let scores = (0..KNOTS).map(|knot| EXTREME_SCORE * (2.0 * knot as f64 / (KNOTS - 1) as f64 - 1.0));
    let score_by_share: Vec<[f64; 2]> = scores.map(|score| [normal_cdf(score), score]).collect();
    column.sort_unstable_by(|first, second| first[0].total_cmp(&second[0]));
    // The margin keeps rounding in the running sum from deciding a quantile that falls between two values.
    let mut shares = score_by_share.iter().map(|[share, _]| share - 1e-9).peekable();
    let (mut knots, mut below) = (Vec::new(), 0.0);
    for ties in column.chunk_by(|first, second| first[0] == second[0]) {
        let mass: f64 = ties.iter().map(|[_, weight]| weight).sum();
        if std::iter::from_fn(|| shares.next_if(|&share| share <= below + mass)).count() > 0 {
            knots.push([ties[0][0], interpolate(&score_by_share, below + 0.5 * mass)]);
        }
        below += mass;
    }
    knots
}

/// The piecewise linear function through `knots`, constant beyond them.
fn interpolate(knots: &[[f64; 2]], value: f64) -> f64 {
    let above = knots.partition_point(|knot| knot[0] <= value);
    if above == 0 || above == knots.len() {
        return knots[above.saturating_sub(1)][1];
    }
    let ([low, low_score], [high, high_score]) = (knots[above - 1], knots[above]);
    let share = (0.5 * value - 0.5 * low) / (0.5 * high - 0.5 * low).max(f64::MIN_POSITIVE);
    low_score + share * (high_score - low_score)
}
