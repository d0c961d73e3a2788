//! Each formula and its derivative, written once for scalars and for vectors.

use std::f64::consts::{LN_2, LOG2_E};

/// The operations that formulas are made of, on one number or on a vector of them.
pub(crate) trait Arithmetic: Copy {
    type Number: Copy;

    fn number(self, value: f64) -> Self::Number;
    fn times(self, a: Self::Number, b: Self::Number) -> Self::Number;
    /// a · b + c.
    fn times_plus(self, a: Self::Number, b: Self::Number, c: Self::Number) -> Self::Number;
    fn over(self, a: Self::Number, b: Self::Number) -> Self::Number;
    fn root(self, x: Self::Number) -> Self::Number;
    /// 2^x. Results too small to matter in a sum may be exactly 0, as is that of `log2(0)`.
    fn exp2(self, x: Self::Number) -> Self::Number;
    /// 2^x for x above −100.
    fn moderate_exp2(self, x: Self::Number) -> Self::Number {
        self.exp2(x)
    }
    /// For positive, normal x. Of a smaller x it is hugely negative, or a NaN that `exp2` treats as such.
    fn log2(self, x: Self::Number) -> Self::Number;
    /// x, kept from 0 to a number so large that its kernel value is nothing, but still finite.
    fn bounded(self, x: Self::Number) -> Self::Number;
    /// `value` where x is positive and normal, and 0 elsewhere.
    fn unless_zero(self, x: Self::Number, value: Self::Number) -> Self::Number;

    #[inline(always)]
    fn plus(self, x: Self::Number, constant: f64) -> Self::Number {
        self.times_plus(x, self.number(1.0), self.number(constant))
    }

    #[inline(always)]
    fn scaled(self, x: Self::Number, constant: f64) -> Self::Number {
        self.times(x, self.number(constant))
    }

    #[inline(always)]
    fn reciprocal(self, x: Self::Number) -> Self::Number {
        self.over(self.number(1.0), x)
    }

    /// [`Self::bounded`] of an x that is not negative. Kernels with a cusp never take the dot form, whose x can be.
    #[inline(always)]
    fn capped(self, x: Self::Number) -> Self::Number {
        self.bounded(x)
    }

    /// Two factors of −2√x, found by multiplying, for formulas that leave the multipliers idle.
    /// Beside an exponential, `root` is faster.
    #[inline(always)]
    fn root_factors(self, x: Self::Number) -> [Self::Number; 2] {
        [self.root(x), self.number(-2.0)]
    }

    /// 1/√x.
    #[inline(always)]
    fn reciprocal_root(self, x: Self::Number) -> Self::Number {
        self.reciprocal(self.root(x))
    }

    /// e^(−x).
    #[inline(always)]
    fn decay(self, x: Self::Number) -> Self::Number {
        self.exp2(self.scaled(x, -LOG2_E))
    }

    #[inline(always)]
    fn whole_power(self, x: Self::Number, exponent: u32) -> Self::Number {
        match exponent {
            0 => self.number(1.0),
            1 => x,
            2 => self.times(x, x),
            3 => self.times(self.times(x, x), x),
            _ => {
                let mut power = x;
                for _ in 1..exponent {
                    power = self.times(power, x);
                }
                power
            }
        }
    }
}

/// Plain f64 arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Scalar;

impl Arithmetic for Scalar {
    type Number = f64;

    fn number(self, value: f64) -> f64 {
        value
    }

    fn times(self, a: f64, b: f64) -> f64 {
        a * b
    }

    fn times_plus(self, a: f64, b: f64, c: f64) -> f64 {
        a * b + c
    }

    fn over(self, a: f64, b: f64) -> f64 {
        a / b
    }

    fn root(self, x: f64) -> f64 {
        x.sqrt()
    }

    fn exp2(self, x: f64) -> f64 {
        x.exp2()
    }

    fn log2(self, x: f64) -> f64 {
        x.log2()
    }

    fn bounded(self, x: f64) -> f64 {
        x.clamp(0.0, 1e300)
    }

    fn unless_zero(self, x: f64, value: f64) -> f64 {
        if x >= f64::MIN_POSITIVE { value } else { 0.0 }
    }
}

/// A kernel as a function of one argument: the squared distance or the inner product, times its term's rate.
pub(crate) trait Formula: Copy {
    /// Whether the value is so long a chain of operations that a loop for each half of it is faster.
    const IS_LONG: bool;

    /// The constant that [`Self::slope`] leaves out, so that it is applied once and not to every pair.
    fn slope_factor(self) -> f64;

    /// The first half of the value, which is the argument itself unless [`Self::IS_LONG`].
    fn begin<A: Arithmetic>(self, a: A, argument: A::Number) -> A::Number;

    /// The value, from its first half.
    fn finish<A: Arithmetic>(self, a: A, begun: A::Number) -> A::Number;

    /// The same from other units of the core, if the formula has a second way. A loop may take the two in turns.
    #[inline(always)]
    fn finish_otherwise<A: Arithmetic>(self, a: A, begun: A::Number) -> A::Number {
        self.finish(a, begun)
    }

    #[inline(always)]
    fn value<A: Arithmetic>(self, a: A, argument: A::Number) -> A::Number {
        self.finish(a, self.begin(a, argument))
    }

    /// The derivative in the argument, divided by [`Self::slope_factor`]. At a cusp it is 0.
    fn slope<A: Arithmetic>(self, a: A, argument: A::Number) -> A::Number;
}

macro_rules! formula {
    (
        $(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* }, |$a:ident, $x:ident|
        $(let $begun:ident = $begin:expr;)? value: $value:expr, $(or: $otherwise:expr,)? slope: $factor:expr, $slope:expr
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name { $(pub(crate) $field: $type),* }

        #[allow(unused_variables, reason = "not every part needs every parameter")]
        impl Formula for $name {
            const IS_LONG: bool = !stringify!($($begun)?).is_empty();

            fn slope_factor(self) -> f64 {
                let Self { $($field),* } = self;
                $factor
            }

            #[inline(always)]
            fn begin<A: Arithmetic>(self, $a: A, $x: A::Number) -> A::Number {
                let Self { $($field),* } = self;
                $(let $x = $begin;)?
                $x
            }

            #[inline(always)]
            fn finish<A: Arithmetic>(self, $a: A, $x: A::Number) -> A::Number {
                let Self { $($field),* } = self;
                $(let $begun = $x;)?
                $value
            }

            $(#[inline(always)]
            fn finish_otherwise<A: Arithmetic>(self, $a: A, $x: A::Number) -> A::Number {
                $otherwise
            })?

            #[inline(always)]
            fn slope<A: Arithmetic>(self, $a: A, $x: A::Number) -> A::Number {
                let Self { $($field),* } = self;
                $slope
            }
        }
    };
}

formula! {
    /// 2^x. Of −log₂e · r²/2σ² it is the Gaussian kernel, and of log₂e · βt the exponential one.
    PowerOfTwo {}, |a, x|
    value: a.exp2(x),
    slope: LN_2, a.exp2(x)
}

formula! {
    /// [`PowerOfTwo`] where x is known to be above −100.
    ModeratePowerOfTwo {}, |a, x|
    value: a.moderate_exp2(x),
    slope: LN_2, a.moderate_exp2(x)
}

formula! {
    /// e^(−√u), of u = r²/σ².
    Laplacian {}, |a, u|
    value: a.decay(a.root(a.capped(u))),
    slope: -0.5, {
        let r = a.root(a.bounded(u));
        a.unless_zero(u, a.over(a.decay(r), r))
    }
}

formula! {
    /// 1/(1 + u), of u = r²/σ².
    Cauchy {}, |a, u|
    value: a.reciprocal(a.plus(a.bounded(u), 1.0)),
    slope: -1.0, a.whole_power(Cauchy {}.value(a, u), 2)
}

formula! {
    /// 1/(1 + u^(p/2)), of u = r²/σ².
    Student { power: f64 }, |a, u|
    let logarithm = a.log2(a.capped(u));
    value: a.reciprocal(a.plus(a.exp2(a.scaled(logarithm, 0.5 * power)), 1.0)),
    slope: -0.5 * power, {
        let (u, raised) = (a.bounded(u), a.exp2(a.scaled(a.log2(a.bounded(u)), 0.5 * power)));
        let value = a.reciprocal(a.plus(raised, 1.0));
        a.unless_zero(u, a.over(a.times(a.times(raised, value), value), u))
    }
}

formula! {
    /// [`Student`] at its default power of 1, which needs no logarithm.
    UnitStudent {}, |a, u|
    value: {
        let [root, factor] = a.root_factors(a.capped(u));
        a.over(a.number(-2.0), a.times_plus(root, factor, a.number(-2.0)))
    },
    slope: -0.5, a.unless_zero(u, a.over(a.whole_power(UnitStudent {}.value(a, u), 2), a.root(a.bounded(u))))
}

formula! {
    /// 1/√(1 + u), of u = r²/σ².
    InverseMultiquadric {}, |a, u|
    value: a.reciprocal_root(a.plus(a.bounded(u), 1.0)),
    slope: -0.5, a.whole_power(InverseMultiquadric {}.value(a, u), 3)
}

formula! {
    /// (1 + √u) e^(−√u), of u = 3r²/σ².
    Matern32 {}, |a, u|
    value: {
        let s = a.root(a.bounded(u));
        a.times(a.plus(s, 1.0), a.decay(s))
    },
    slope: -0.5, a.decay(a.root(a.bounded(u)))
}

formula! {
    /// (1 + √u + u/3) e^(−√u), of u = 5r²/σ².
    Matern52 {}, |a, u|
    value: {
        let (u, s) = (a.bounded(u), a.root(a.bounded(u)));
        a.times(a.times_plus(u, a.number(1.0 / 3.0), a.plus(s, 1.0)), a.decay(s))
    },
    slope: -1.0 / 6.0, Matern32 {}.value(a, u)
}

formula! {
    /// −√u, of u = r²/σ²: the part of the energy kernel that depends on both points.
    MinusDistance {}, |a, u|
    value: {
        let [root, factor] = a.root_factors(u);
        a.times(a.scaled(root, 0.5), factor)
    },
    or: a.scaled(a.root(u), -1.0),
    slope: -0.5, a.unless_zero(u, a.reciprocal_root(u))
}

formula! {
    /// (t + c)^p.
    Polynomial { degree: u32, offset: f64 }, |a, t|
    value: a.whole_power(a.plus(t, offset), degree),
    slope: f64::from(degree), a.whole_power(a.plus(t, offset), degree - 1)
}

formula! {
    /// (1 − x)^(−α), of x = βt.
    Binomial { power: f64 }, |a, x|
    let logarithm = a.log2(a.plus(a.scaled(x, -1.0), 1.0));
    value: a.exp2(a.scaled(logarithm, -power)),
    slope: power, Binomial { power: power + 1.0 }.value(a, x)
}

formula! {
    /// [`Binomial`] at its default power of 1.
    UnitBinomial {}, |a, x|
    value: a.reciprocal(a.times_plus(x, a.number(-1.0), a.number(1.0))),
    slope: 1.0, a.whole_power(UnitBinomial {}.value(a, x), 2)
}
