//! Kernel formulas and their derivatives. One kernel type serves between points and between bags.

mod formula;

pub(crate) use formula::{Arithmetic, Formula, Gaussian, Scalar};

use crate::runtime::{Report, Result, ensure};

/// Within these limits the square of a bandwidth, and of every distance that matters under it, fits an f64.
const BANDWIDTHS: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// A kernel between two points, or between two bags.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    pub(crate) family: Family,
    bandwidth: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Family {
    Gaussian,
}

/// Evaluates `$body` with `$formula` bound to the kernel's [`Formula`], so that it is compiled for each.
macro_rules! for_formula {
    ($kernel:expr, $formula:ident => $body:expr) => {
        match $kernel.family {
            $crate::kernel::Family::Gaussian => {
                let $formula = $crate::kernel::Gaussian;
                $body
            }
        }
    };
}

pub(crate) use for_formula;

impl Kernel {
    /// exp(−r² / 2σ²) at distance r, where σ is `bandwidth`, from 1e-100 to 1e100.
    pub fn gaussian(bandwidth: f64) -> Result<Self> {
        ensure!(
            BANDWIDTHS.contains(&bandwidth),
            Argument,
            "the bandwidth must be from 1e-100 to 1e100, not {bandwidth:e}"
        );
        Ok(Self { family: Family::Gaussian, bandwidth })
    }

    /// The length σ.
    pub fn bandwidth(&self) -> f64 {
        self.bandwidth
    }

    /// The family and its parameters.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        report.add_texts("kernel", [for_formula!(self, formula => formula.name())]);
        report.add_numbers("bandwidth", [self.bandwidth]);
        report
    }

    /// The factor α in the formula's argument, the exponent −(αr)²/2.
    pub(crate) fn scale(&self) -> f64 {
        std::f64::consts::LOG2_E.sqrt() / self.bandwidth
    }

    fn exponent_per_squared_distance(&self) -> f64 {
        -0.5 * self.scale() * self.scale()
    }

    pub(crate) fn value(&self, squared_distance: f64) -> f64 {
        let exponent = self.exponent_per_squared_distance() * squared_distance;
        for_formula!(self, formula => formula.value(Scalar, exponent))
    }

    /// The derivative of [`Self::value`] in the squared distance.
    pub(crate) fn slope(&self, squared_distance: f64) -> f64 {
        let rate = self.exponent_per_squared_distance();
        for_formula!(self, formula => rate * formula.slope_factor() * formula.slope(Scalar, rate * squared_distance))
    }
}
