//! Each formula, written once for scalars and for vectors.

/// The operations that formulas are made of, on one number or on a vector of them.
pub(crate) trait Arithmetic: Copy {
    type Number: Copy;

    /// 2^x. Results too small to matter in a sum may be exactly 0.
    fn exp2(self, x: Self::Number) -> Self::Number;
}

/// Plain f64 arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Scalar;

impl Arithmetic for Scalar {
    type Number = f64;

    fn exp2(self, x: f64) -> f64 {
        x.exp2()
    }
}

/// A radial kernel as a function of the exponent e = −log₂e · r²/2σ², which is what a tile of pairs yields.
pub(crate) trait Formula: Copy {
    fn name(self) -> &'static str;

    fn value<A: Arithmetic>(self, arithmetic: A, exponent: A::Number) -> A::Number;

    /// The derivative in the exponent, divided by [`Self::slope_factor`].
    fn slope<A: Arithmetic>(self, arithmetic: A, exponent: A::Number) -> A::Number;

    /// The constant that [`Self::slope`] leaves out, so that it is applied once and not to every pair.
    fn slope_factor(self) -> f64;
}

#[derive(Clone, Copy)]
pub(crate) struct Gaussian;

impl Formula for Gaussian {
    fn name(self) -> &'static str {
        "gaussian"
    }

    #[inline(always)]
    fn value<A: Arithmetic>(self, arithmetic: A, exponent: A::Number) -> A::Number {
        arithmetic.exp2(exponent)
    }

    #[inline(always)]
    fn slope<A: Arithmetic>(self, arithmetic: A, exponent: A::Number) -> A::Number {
        arithmetic.exp2(exponent)
    }

    fn slope_factor(self) -> f64 {
        std::f64::consts::LN_2
    }
}
