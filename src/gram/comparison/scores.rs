//! The sums that EM and Fisher vectors need of points under a mixture, with one point in each vector lane.

use std::f64::consts::{LN_2, LOG2_E};

use ndarray::{Array1, Array2, ArrayView1};
use pulp::Simd;

use super::mixture::Mixture;
use crate::engine::{Line, Real};
use crate::runtime::memory::flat;
use crate::runtime::vectorised;

pub(super) const LANES: usize = 8;

/// cbindgen:ignore
type Lanes = Line<f64, LANES>;

/// Weighted sums over points, by component, of the responsibility γ, γu and γu², where u = (x − mean)/deviation.
pub(super) struct Moments {
    pub(super) masses: Array1<f64>,
    pub(super) firsts: Array2<f64>,
    pub(super) seconds: Array2<f64>,
    /// Up to a constant, and 0 unless the caller asked for the likelihood.
    pub(super) log_likelihood: f64,
}

impl Moments {
    pub(super) fn merged(mut self, other: Self) -> Self {
        self.masses += &other.masses;
        self.firsts += &other.firsts;
        self.seconds += &other.seconds;
        self.log_likelihood += other.log_likelihood;
        self
    }
}

pub(super) struct Scorer {
    dim: usize,
    /// Each component's mean and reciprocal deviation of each feature.
    shapes: Vec<[f64; 2]>,
    log_peaks: Vec<f64>,
}

/// Running [`Moments`].
pub(super) struct Sums<'a> {
    scorer: &'a Scorer,
    /// The points that are not added yet, by feature, and their weights.
    points: Vec<Lanes>,
    weights: Lanes,
    waiting: usize,
    shares: Vec<Lanes>,
    masses: Vec<Lanes>,
    /// The first and second moments, laid out like the shapes.
    powers: Vec<[Lanes; 2]>,
    log_likelihood: Option<f64>,
}

impl Scorer {
    pub(super) fn new(mixture: &Mixture) -> Self {
        let log_peak = |(weight, deviations): (&f64, ArrayView1<f64>)| {
            deviations.fold(weight.ln(), |sum, deviation| sum - deviation.ln())
        };
        let shapes = flat(&mixture.means).iter().zip(flat(&mixture.deviations));
        Self {
            dim: mixture.means.ncols(),
            shapes: shapes.map(|(&mean, deviation)| [mean, deviation.recip()]).collect(),
            log_peaks: mixture.weights.iter().zip(mixture.deviations.rows()).map(log_peak).collect(),
        }
    }

    pub(super) fn sums(&self, with_likelihood: bool) -> Sums<'_> {
        let zeros = |count| vec![Lanes::splat(0.0); count];
        Sums {
            scorer: self,
            points: zeros(self.dim),
            weights: Lanes::splat(0.0),
            waiting: 0,
            shares: zeros(self.log_peaks.len()),
            masses: zeros(self.log_peaks.len()),
            powers: vec![[Lanes::splat(0.0); 2]; self.shapes.len()],
            log_likelihood: with_likelihood.then_some(0.0),
        }
    }
}

impl Sums<'_> {
    pub(super) fn add(&mut self, point: &[f64], weight: f64) {
        let lane = self.waiting % LANES;
        self.points.iter_mut().zip(point).for_each(|(lanes, &value)| lanes.0[lane] = value);
        (self.weights.0[lane], self.waiting) = (weight, lane + 1);
        if self.waiting == LANES {
            self.flush();
        }
    }

    /// The moments so far, after which the sums start again.
    pub(super) fn take(&mut self) -> Moments {
        if self.waiting > 0 {
            // Copies of a real point fill the other lanes, and weigh nothing.
            self.points
                .iter_mut()
                .for_each(|lanes| (self.waiting..LANES).for_each(|lane| lanes.0[lane] = lanes.0[0]));
            self.weights.0[self.waiting..].fill(0.0);
            self.flush();
        }
        let total = |lanes: &mut Lanes| std::mem::replace(lanes, Lanes::splat(0.0)).total();
        let shape = (self.masses.len(), self.scorer.dim);
        let [firsts, seconds] = [0, 1].map(|power| {
            let totals = self.powers.iter_mut().map(|powers| total(&mut powers[power])).collect();
            Array2::from_shape_vec(shape, totals).expect("there is one for each component and feature")
        });
        let log_likelihood = self.log_likelihood.as_mut().map_or(0.0, std::mem::take);
        Moments { masses: self.masses.iter_mut().map(total).collect(), firsts, seconds, log_likelihood }
    }

    fn flush(&mut self) {
        let (highest, totals) = vectorised!(simd => self.add_lanes(simd));
        if let Some(sum) = &mut self.log_likelihood {
            (0..LANES)
                .for_each(|lane| *sum += self.weights.0[lane] * (highest.0[lane] + totals.0[lane].ln()));
        }
        self.waiting = 0;
    }

    /// Returns each point's highest log density, and the sum of its densities over that one.
    #[inline(always)]
    fn add_lanes(&mut self, simd: impl Simd) -> (Lanes, Lanes) {
        let Scorer { dim, shapes, log_peaks } = self.scorer;
        let zero = Lanes::splat(0.0);
        let mut highest = Lanes::splat(f64::NEG_INFINITY);
        for ((share, shapes), &log_peak) in
            self.shares.iter_mut().zip(shapes.chunks_exact(*dim)).zip(log_peaks)
        {
            let mut squares = zero;
            for (&values, &shape) in self.points.iter().zip(shapes) {
                let scaled = scaled(simd, values, shape);
                squares = f64::fused(simd, scaled, scaled, squares);
            }
            *share = f64::fused(simd, squares, Lanes::splat(-0.5), Lanes::splat(log_peak));
            highest = f64::higher(simd, highest, *share);
        }
        let mut totals = zero;
        for share in &mut self.shares {
            *share = exponential(simd, f64::difference(simd, *share, highest));
            totals = f64::sum(simd, totals, *share);
        }
        let mut factors = self.weights;
        factors.0.iter_mut().zip(totals.0).for_each(|(factor, total)| *factor /= total);
        let components = shapes.chunks_exact(*dim).zip(self.powers.chunks_exact_mut(*dim));
        for ((&share, mass), (shapes, powers)) in self.shares.iter().zip(&mut self.masses).zip(components) {
            let share = product(simd, share, factors);
            *mass = f64::sum(simd, *mass, share);
            for ((&values, &shape), [first, second]) in self.points.iter().zip(shapes).zip(powers) {
                let scaled = scaled(simd, values, shape);
                let term = product(simd, share, scaled);
                (*first, *second) = (f64::sum(simd, *first, term), f64::fused(simd, term, scaled, *second));
            }
        }
        (highest, totals)
    }
}

#[inline(always)]
fn product(simd: impl Simd, first: Lanes, second: Lanes) -> Lanes {
    f64::fused(simd, first, second, Lanes::splat(-0.0))
}

#[inline(always)]
fn scaled(simd: impl Simd, values: Lanes, [mean, precision]: [f64; 2]) -> Lanes {
    product(simd, f64::difference(simd, values, Lanes::splat(mean)), Lanes::splat(precision))
}

/// e^x for x up to 0, to a relative 2e-14. Results below e^−300 become 0, so that no product becomes a slow subnormal.
#[inline(always)]
fn exponential(simd: impl Simd, exponents: Lanes) -> Lanes {
    /// Adding this rounds to a whole number, which the low bits then hold.
    const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
    const INVERSE_FACTORIALS: [f64; 13] = {
        let (mut terms, mut n) = ([1.0; 13], 1);
        while n < terms.len() {
            (terms[n], n) = (terms[n - 1] / n as f64, n + 1);
        }
        terms
    };
    let rounded = f64::fused(simd, exponents, Lanes::splat(LOG2_E), Lanes::splat(ROUNDER));
    let whole = f64::difference(simd, rounded, Lanes::splat(ROUNDER));
    let rest = f64::fused(simd, whole, Lanes::splat(-LN_2), exponents);
    let mut series = Lanes::splat(0.0);
    for &term in INVERSE_FACTORIALS.iter().rev() {
        series = f64::fused(simd, series, rest, Lanes::splat(term));
    }
    for lane in 0..LANES {
        let value = series.0[lane] * f64::from_bits(rounded.0[lane].to_bits().wrapping_add(1023) << 52);
        series.0[lane] = if exponents.0[lane] < -300.0 { 0.0 } else { value };
    }
    series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_matches_the_library() {
        for step in 0..3000 {
            let exponent = -0.0999 * f64::from(step);
            let found = vectorised!(simd => exponential(simd, Lanes::splat(exponent))).0[0];
            assert!((found / exponent.exp() - 1.0).abs() < 2e-14);
        }
        assert_eq!(vectorised!(simd => exponential(simd, Lanes::splat(f64::NEG_INFINITY))).0[0], 0.0);
    }
}
