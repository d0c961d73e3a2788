//! Kernel formulas and their derivatives. One kernel type serves between points and between bags.

pub(crate) mod formula;
mod notation;
mod saving;
mod term;

use std::sync::Arc;

pub(crate) use formula::{Arithmetic, Formula};
pub(crate) use term::{Family, Term, for_formula};

use crate::runtime::{Report, Result, ensure, power_of_two, vectorised};

const MOST_TERMS: usize = 64;

/// A kernel between two points, or between two bags: one formula, or a weighted sum of them.
///
/// It is made from text such as `"matern52(bandwidth=2)"` or `"0.5*gaussian(1) + linear"` with [`str::parse`],
/// and displays as such text. `docs/kernels.md` lists the families.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    parts: Arc<[Part]>,
}

/// One term of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    pub(crate) term: Term,
    pub(crate) bandwidths: Bandwidths,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Bandwidths {
    /// The term's own, if its family has one.
    Shared,
    /// One for each feature. The term's own is then 1.
    ByFeature(Arc<[f64]>),
    /// Still to be chosen from data.
    Automatic,
}

impl Kernel {
    /// exp(−r² / 2σ²) at distance r, where σ is `bandwidth`, from 1e-100 to 1e100.
    pub fn gaussian(bandwidth: f64) -> Result<Self> {
        Self::new("gaussian", &[("bandwidth", &[bandwidth])])
    }

    /// The inner product.
    pub fn linear() -> Self {
        let term = Term { family: Family::LINEAR, bandwidth: 1.0, weight: 1.0 };
        Self { parts: [Part { term, bandwidths: Bandwidths::Shared }].into() }
    }

    /// A kernel of one family. Parameters that are left out have their defaults; a bandwidth that is left
    /// out is chosen from data by [`crate::Context::fit_kernel`] or [`crate::Context::fit_model`].
    pub fn new(family: &str, parameters: &[(&str, &[f64])]) -> Result<Self> {
        Ok(Self { parts: [notation::part(family, parameters)?].into() })
    }

    /// Σ weight · kernel. No weight is negative; those that are 0 leave their kernel out.
    pub fn sum<'a>(kernels: impl IntoIterator<Item = (f64, &'a Kernel)>) -> Result<Self> {
        let mut parts = Vec::new();
        for (weight, kernel) in kernels {
            ensure!(weight >= 0.0, Argument, "a kernel's weight in a sum must be 0 or more, not {weight:?}");
            for part in kernel.parts().iter().filter(|_| weight != 0.0) {
                let term = Term { weight: weight * part.term.weight, ..part.term };
                notation::check_positive("weight", term.weight)?;
                parts.push(Part { term, ..part.clone() });
            }
            ensure!(parts.len() <= MOST_TERMS, Argument, "a sum can have at most {MOST_TERMS} kernels");
        }
        ensure!(!parts.is_empty(), Argument, "a sum needs a kernel whose weight is above 0");
        Ok(Self { parts: parts.into() })
    }

    /// σ, if the kernel has exactly one.
    pub fn bandwidth(&self) -> Option<f64> {
        match self.bandwidths()[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The kernel as text, and the family, weight and bandwidths of each term.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        report.add_texts("kernel", [self]);
        report.add_texts("family", self.parts.iter().map(|part| notation::name(part.term.family)));
        report.add_numbers("weight", self.terms().map(|term| term.weight));
        report.add_numbers("bandwidth", self.bandwidths());
        report.add_count("fitted", self.is_fitted().into());
        report
    }

    fn bandwidths(&self) -> Vec<f64> {
        self.parts.iter().flat_map(Part::bandwidths).collect()
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub(crate) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.parts.iter().map(|part| &part.term)
    }

    /// Whether no bandwidth is still to be chosen.
    pub(crate) fn is_fitted(&self) -> bool {
        self.parts.iter().all(|part| part.bandwidths != Bandwidths::Automatic)
    }

    pub(crate) fn has_given_bandwidth(&self) -> bool {
        !self.bandwidths().is_empty()
    }

    pub(crate) fn check_fitted(&self) -> Result<()> {
        ensure!(
            self.is_fitted(),
            Argument,
            "the kernel {self} has no bandwidth; give it one, or choose one with fit_kernel"
        );
        Ok(())
    }

    /// The kernel with `bandwidth` wherever one was still to be chosen.
    pub(crate) fn fitted_with(&self, bandwidth: f64) -> Result<Self> {
        notation::check_positive("bandwidth", bandwidth)?;
        let fit = |part: &Part| match part.bandwidths {
            Bandwidths::Automatic => {
                Part { term: Term { bandwidth, ..part.term }, bandwidths: Bandwidths::Shared }
            }
            _ => part.clone(),
        };
        Ok(Self { parts: self.parts.iter().map(fit).collect() })
    }

    /// Checks that the kernel can be used between bags.
    pub(crate) fn check_outer(&self) -> Result<()> {
        ensure!(
            self.terms().all(|term| term.family != Family::Energy),
            Argument,
            "the energy kernel is only for points, not for bags"
        );
        let shared = self.parts.iter().all(|part| !matches!(part.bandwidths, Bandwidths::ByFeature(_)));
        ensure!(shared, Argument, "a kernel between bags has one bandwidth, not one for each feature");
        Ok(())
    }

    /// The value between two bags at this squared distance and with this inner product.
    pub(crate) fn between(&self, squared_distance: f64, product: f64) -> f64 {
        self.terms()
            .map(|term| {
                term.weight * term.value(if term.family.is_radial() { squared_distance } else { product })
            })
            .sum()
    }

    /// Adds [`Self::between`] of each squared distance and inner product to `out`.
    pub(crate) fn add_between(&self, squared_distances: &[f64], products: &[f64], out: &mut [f64]) {
        for term in self.terms() {
            let inputs = if term.family.is_radial() { squared_distances } else { products };
            let (pairs, weight, rate) = (out.iter_mut().zip(inputs), term.weight, term.rate());
            match term.family {
                Family::Gaussian => vectorised!(_simd => for (out, input) in pairs {
                    *out += weight * power_of_two(rate * input);
                }),
                Family::LINEAR => pairs.for_each(|(out, input)| *out += weight * (rate * input)),
                _ => pairs.for_each(|(out, &input)| *out += weight * term.value(input)),
            }
        }
    }

    /// The same kernel, with terms that differ only in their weights as one.
    pub(crate) fn merged(&self) -> Self {
        let mut parts: Vec<Part> = Vec::new();
        for part in self.parts() {
            let is_like = |known: &&mut Part| {
                Part { term: Term { weight: part.term.weight, ..known.term }, ..(**known).clone() } == *part
            };
            match parts.iter_mut().find(is_like) {
                Some(known) => known.term.weight += part.term.weight,
                None => parts.push(part.clone()),
            }
        }
        Self { parts: parts.into() }
    }

    /// Whether it is a multiple of the inner product.
    pub(crate) fn is_linear(&self) -> bool {
        self.terms().all(|term| term.family == Family::LINEAR)
    }

    /// The derivatives of [`Self::between`] in the squared distance and in the inner product.
    pub(crate) fn slopes(&self, squared_distance: f64, product: f64) -> [f64; 2] {
        let slope = |radial: bool, input: f64| {
            self.terms()
                .filter(|term| term.family.is_radial() == radial)
                .map(|term| term.weight * term.slope(input))
                .sum()
        };
        [slope(true, squared_distance), slope(false, product)]
    }

    /// The value between a point and itself, if it is the same for all points.
    pub(crate) fn constant_diagonal(&self) -> Option<f64> {
        self.terms().all(|term| term.family.has_bandwidth()).then(|| self.between(0.0, 0.0))
    }

    /// The value between a point of this squared norm and itself.
    pub(crate) fn diagonal(&self, squared_norm: f64) -> f64 {
        let energy = self.terms().filter(|term| term.family == Family::Energy).map(|term| term.weight);
        self.between(0.0, squared_norm) + energy.map(|weight| 2.0 * weight * squared_norm.sqrt()).sum::<f64>()
    }
}

impl Part {
    /// Those that are known.
    fn bandwidths(&self) -> Vec<f64> {
        match &self.bandwidths {
            Bandwidths::Shared if self.term.family.has_bandwidth() => vec![self.term.bandwidth],
            Bandwidths::ByFeature(bandwidths) => bandwidths.to_vec(),
            _ => Vec::new(),
        }
    }
}
