//! The coordinates in which a pass works, and the arithmetic that each point needs.
//!
//! The rounding error of a squared distance grows with the points' distance from the centre. But a pair
//! only matters when its points are close to each other, so the nearer of the two decides the form.

use super::Precision;
use super::panels::PANEL;
use crate::bags::Bags;
use crate::kernel::{Family, Term};
use crate::runtime::{Job, Result, ensure};

/// Sums over features restart after this many, which keeps their rounding error from growing with dim.
pub(super) const FEATURES_PER_SUM: usize = 32;
/// The largest |x|² at which rounding x itself to f32 moves a kernel value by under 1e-6.
const DIFFERENCE_REACH: f64 = 800.0;
/// In f32, remote points are clamped here. They only meet near points there, at a kernel value of 0.
const LARGEST_NARROW_COORDINATE: f64 = 1e15;

/// How a tile computes its exponents, from cheapest to safest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// x·y − |x|²/2 − |y|²/2 in f32.
    Dot,
    /// −|x − y|²/2 in f32.
    Difference,
    /// The same in f64, on halves of the original coordinates, which are exact and cannot overflow.
    Wide,
}

pub(super) const FORMS: [Form; 3] = [Form::Dot, Form::Difference, Form::Wide];

/// The coordinates of the f32 panels, scale · (x − centre). A pair's *exponent* is −r²/2 in them, or x·y if
/// the frame is not radial; there, all points are of the dot form or all are wide, and no norms are packed.
#[derive(Clone)]
pub(super) struct Frame {
    centre: Vec<f64>,
    pub(super) scale: f64,
    pub(super) radial: bool,
    pub(super) precision: Precision,
    /// The largest |x|² for the dot form, or `None` if nothing is computed in f32.
    dot_reach: Option<f64>,
    /// The largest coordinate for the dot form, if that is limited too.
    pub(super) dot_extent: Option<f64>,
}

impl Frame {
    /// The terms are all radial, or none is.
    pub(super) fn new(
        job: &Job,
        a: &Bags,
        b: Option<&Bags>,
        terms: &[Term],
        precision: Precision,
    ) -> Result<Self> {
        // Centring on `b` keeps a new bag's rounding independent of the bags predicted with it.
        let centre = || b.unwrap_or(a).rough_centre();
        let most =
            || Ok(largest_squared_norm(job, a)?.max(b.map_or(Ok(0.0), |b| largest_squared_norm(job, b))?));
        Self::for_points(a.dim(), centre, most, terms, precision)
    }

    /// For any points within the unit sphere.
    pub(super) fn for_sphere(dim: usize, terms: &[Term], precision: Precision) -> Result<Self> {
        Self::for_points(dim, || vec![0.0; dim], || Ok(1.0), terms, precision)
    }

    /// Radial terms ask for the points' `centre`, and the others for their largest squared norm.
    fn for_points(
        dim: usize,
        centre: impl FnOnce() -> Vec<f64>,
        most: impl FnOnce() -> Result<f64>,
        terms: &[Term],
        precision: Precision,
    ) -> Result<Self> {
        // The worst error of the dot form is about this many roundings at the size of |x|².
        let roundings =
            1.0 + dim.min(FEATURES_PER_SUM) as f64 / 4.0 + ((dim - 1) / FEATURES_PER_SUM) as f64 / 2.0;
        let narrow = precision != Precision::Double;
        let condition_limit = if precision == Precision::Fast { DIFFERENCE_REACH } else { 48.0 / roundings };
        if !terms[0].family.is_radial() {
            return Self::for_products(
                dim,
                most()?,
                terms,
                precision,
                narrow.then_some(0.6 * condition_limit),
            );
        }
        // Below a power of 1 a Student kernel is infinitely steep at 0, so no rounding of x is harmless.
        let too_steep =
            terms.iter().any(|term| matches!(term.family, Family::Student { power } if power < 1.0));
        let cusp = terms.iter().any(|term| term.family.has_cusp());
        Ok(Self {
            centre: centre(),
            scale: terms.iter().map(Term::scale).fold(0.0, f64::max),
            radial: true,
            precision,
            dot_reach: (narrow && !too_steep).then_some(if cusp { -1.0 } else { condition_limit }),
            dot_extent: None,
        })
    }

    /// `most` is the largest inner product. f32 serves terms whose condition is within `condition_limit`.
    fn for_products(
        dim: usize,
        most: f64,
        terms: &[Term],
        precision: Precision,
        condition_limit: Option<f64>,
    ) -> Result<Self> {
        for term in terms {
            if let Family::Binomial { rate, .. } = term.family {
                ensure!(
                    rate * most < 1.0,
                    Data,
                    "a binomial kernel needs rate · |x|² below 1 for every point, but it reaches {:.4}",
                    rate * most
                );
            }
            ensure!(
                term.value(most) < 1e280 && most < 1e200,
                Data,
                "the kernel overflows on a point with |x|² = {most:.3e}; rescale the points"
            );
        }
        let moderate = |value: f64| (1e-12..1e12).contains(&value);
        let suits = |term: &Term, limit| {
            term.condition(most) <= limit && moderate(term.value(most)) && moderate(term.rate() * most)
        };
        let narrow = condition_limit.is_some_and(|limit| terms.iter().all(|term| suits(term, limit)));
        Ok(Self {
            centre: vec![0.0; dim],
            scale: most.max(1e-200).sqrt().recip(),
            radial: false,
            precision,
            dot_reach: narrow.then_some(f64::MAX),
            dot_extent: None,
        })
    }

    /// For a back end whose dot form rounds differently. A negative reach rules the form out, here or before.
    pub(super) fn with_dot_reach(self, reach: f64) -> Self {
        Self { dot_reach: self.dot_reach.map(|own| if own < 0.0 { own } else { reach }), ..self }
    }

    /// With nothing computed in f32.
    pub(super) fn widened(self) -> Self {
        Self { dot_reach: None, ..self }
    }

    pub(super) fn centre(&self) -> &[f64] {
        &self.centre
    }

    pub(super) fn dim(&self) -> usize {
        self.centre.len()
    }

    /// The least exponent of two points of the dot form.
    pub(super) fn least_dot_exponent(&self) -> f64 {
        self.dot_reach.map_or(f64::NEG_INFINITY, |reach| -2.0 * reach)
    }

    /// Whether anything is computed in f32.
    pub(super) fn is_narrow(&self) -> bool {
        self.dot_reach.is_some()
    }

    /// What turns an exponent into the argument of a term's formula.
    pub(super) fn argument_factor(&self, term: &Term) -> f64 {
        let factor = term.rate() / (self.scale * self.scale) * if self.radial { -2.0 } else { 1.0 };
        // The narrowest Gaussian's is 1 but for rounding, and at exactly 1 the multiplication is skipped.
        if (factor - 1.0).abs() < 1e-15 { 1.0 } else { factor }
    }

    /// Turns a feature's values into coordinates of the f32 panels.
    #[inline]
    pub(super) fn coordinate_map(&self, feature: usize) -> impl Fn(f64) -> f64 + use<> {
        let (centre, scale) = (self.centre[feature], self.scale);
        move |value| ((value - centre) * scale).clamp(-LARGEST_NARROW_COORDINATE, LARGEST_NARROW_COORDINATE)
    }

    /// Of up to a panel of stored rows.
    #[inline(always)]
    pub(super) fn squared_radii(&self, bags: &Bags, stored: &[usize]) -> [f64; PANEL] {
        let mut radii = [0.0; PANEL];
        if bags.dim() >= PANEL {
            for (radius, &row) in radii.iter_mut().zip(stored) {
                *radius = bags.squared_radius(row, &self.centre, self.scale);
            }
            return radii;
        }
        bags.for_each_feature::<PANEL>(
            stored,
            #[inline(always)]
            |feature, values| {
                let (centre, scale) = (self.centre[feature], self.scale);
                for (sum, value) in radii.iter_mut().zip(values) {
                    *sum += ((value - centre) * scale).powi(2);
                }
            },
        );
        radii
    }

    /// A squared radius that gives the form of a point with a coordinate of this size in the frame.
    pub(super) fn radius_for_form(&self, squared_radius: f64, size: f64) -> f64 {
        let too_large = self.dot_extent.is_some_and(|extent| size > extent);
        if too_large { squared_radius.max(DIFFERENCE_REACH) } else { squared_radius }
    }

    #[inline(always)]
    pub(super) fn form(&self, squared_radius: f64) -> Form {
        match self.dot_reach {
            Some(reach) if squared_radius <= reach => Form::Dot,
            Some(_) if squared_radius <= DIFFERENCE_REACH => Form::Difference,
            _ => Form::Wide,
        }
    }
}

fn largest_squared_norm(job: &Job, bags: &Bags) -> Result<f64> {
    let norms = bags.squared_norms(job)?;
    Ok(bags.rows().filter(|row| row.weight > 0.0).map(|row| norms[row.point]).fold(0.0, f64::max))
}
