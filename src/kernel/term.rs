//! One formula with its parameters, and what the engine must know to evaluate it accurately.

use std::f64::consts::LOG2_E;

use super::formula::{Formula, Scalar};

/// A formula, with the parameters that are not a rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Family {
    Gaussian,
    Laplacian,
    Cauchy,
    Student {
        power: f64,
    },
    InverseMultiquadric,
    Matern32,
    Matern52,
    /// To the engine, −r/σ. `gram/` adds the norms.
    Energy,
    Polynomial {
        degree: u32,
        offset: f64,
    },
    Exponential {
        rate: f64,
    },
    Binomial {
        rate: f64,
        power: f64,
    },
}

/// A weighted formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    pub(crate) family: Family,
    /// σ; 1 for the families that have none.
    pub(crate) bandwidth: f64,
    pub(crate) weight: f64,
}

/// Evaluates `$body` with `$formula` bound to the term's [`Formula`], so that it is compiled for each.
macro_rules! for_formula {
    ($term:expr, $formula:ident => $body:expr) => {{
        use $crate::kernel::{Family as F, formula as f};
        for_formula!(@arms $term.family, $formula => $body;
            F::Gaussian | F::Exponential { .. } => f::PowerOfTwo {},
            F::Laplacian => f::Laplacian {},
            F::Cauchy => f::Cauchy {},
            F::Student { power: 1.0 } => f::UnitStudent {},
            F::Student { power } => f::Student { power },
            F::InverseMultiquadric => f::InverseMultiquadric {},
            F::Matern32 => f::Matern32 {},
            F::Matern52 => f::Matern52 {},
            F::Energy => f::MinusDistance {},
            F::Polynomial { degree, offset } => f::Polynomial { degree, offset },
            F::Binomial { power: 1.0, .. } => f::UnitBinomial {},
            F::Binomial { power, .. } => f::Binomial { power })
    }};
    (@arms $family:expr, $formula:ident => $body:expr; $($pattern:pat => $value:expr),+) => {
        match $family {
            $($pattern => {
                let $formula = $value;
                $body
            })+
        }
    };
}

pub(crate) use for_formula;

impl Family {
    pub(crate) const LINEAR: Self = Self::Polynomial { degree: 1, offset: 0.0 };

    /// Whether it is a function of distance, and not of the inner product.
    pub(crate) fn is_radial(self) -> bool {
        !matches!(self, Self::Polynomial { .. } | Self::Exponential { .. } | Self::Binomial { .. })
    }

    pub(crate) fn has_bandwidth(self) -> bool {
        self.is_radial() && self != Self::Energy
    }

    /// Whether its slope in the squared distance is unbounded at 0, which the dot form cannot resolve.
    pub(crate) fn has_cusp(self) -> bool {
        matches!(self, Self::Laplacian | Self::Student { .. } | Self::Energy)
    }
}

impl Term {
    /// The formula's argument for each unit of squared distance, or of inner product.
    pub(crate) fn rate(&self) -> f64 {
        let rate = match self.family {
            Family::Gaussian => -0.5 * LOG2_E,
            Family::Matern32 => 3.0,
            Family::Matern52 => 5.0,
            Family::Exponential { rate } => rate * LOG2_E,
            Family::Binomial { rate, .. } => rate,
            _ => 1.0,
        };
        rate / (self.bandwidth * self.bandwidth)
    }

    /// For a radial term, the α such that rounding αx moves its value no more than that of 2^(−(αr)²/2).
    pub(crate) fn scale(&self) -> f64 {
        let steepness = match self.family {
            Family::Gaussian | Family::InverseMultiquadric => 1.0,
            Family::Matern52 => 5.0 / 3.0,
            Family::Cauchy => 2.0,
            Family::Matern32 => 3.0,
            _ => 4.0,
        };
        (steepness * LOG2_E).sqrt() / self.bandwidth
    }

    /// For a function of the inner product, by how much it magnifies a relative error in one as large as `most`.
    pub(crate) fn condition(&self, most: f64) -> f64 {
        match self.family {
            Family::Exponential { rate } => rate * most,
            Family::Binomial { rate, power } => power / (1.0 - rate * most),
            Family::Polynomial { degree, .. } => degree.into(),
            _ => 1.0,
        }
    }

    /// Without the weight. `input` is the squared distance or the inner product.
    pub(crate) fn value(&self, input: f64) -> f64 {
        let argument = self.rate() * input;
        // The series diverges there, though its closed form may give a number.
        if matches!(self.family, Family::Binomial { .. }) && argument >= 1.0 {
            return f64::INFINITY;
        }
        for_formula!(self, formula => formula.value(Scalar, argument))
    }

    /// The derivative of [`Self::value`].
    pub(crate) fn slope(&self, input: f64) -> f64 {
        self.rate()
            * self.slope_factor()
            * for_formula!(self, formula => formula.slope(Scalar, self.rate() * input))
    }

    pub(crate) fn slope_factor(&self) -> f64 {
        for_formula!(self, formula => formula.slope_factor())
    }
}
