//! The operations of kernel formulas, on any [`Lanes`]. Those without a method of their own there are loops
//! over the lanes, which the compiler turns into single instructions.

use super::lanes::Lanes;
use crate::kernel::Arithmetic;

/// Operations on one lane.
pub(crate) trait Elementary: Copy {
    /// q in log₂((1 + z)/(1 − z)) ≈ z q(z²) for |z| ≤ 0.172, highest power first.
    const LOGARITHM: &[f64];

    fn over(self, divisor: Self) -> Self;
    fn root(self) -> Self;
    fn at_least_zero(self) -> Self;
    fn capped(self) -> Self;
    fn unless_zero(self, value: Self) -> Self;
    /// 2ⁿ in self = m · 2ⁿ, with √½ ≤ m < √2.
    fn nearest_power(self) -> Self;
    /// That n.
    fn exponent(self) -> Self;
}

macro_rules! elementary {
    ($real:ident, $logarithm:expr, $largest:literal) => {
        const _: () = {
            const SHIFT: u32 = $real::MANTISSA_DIGITS - 1;

            /// The bits of `value`, with the exponent field rounded at √2 instead of at 2.
            #[inline(always)]
            fn rounded(value: $real) -> $real {
                $real::from_bits(
                    value
                        .to_bits()
                        .wrapping_add($real::to_bits(1.0) - std::$real::consts::FRAC_1_SQRT_2.to_bits()),
                )
            }

            impl Elementary for $real {
                const LOGARITHM: &[f64] = &$logarithm;

                #[inline(always)]
                fn over(self, divisor: Self) -> Self {
                    self / divisor
                }

                #[inline(always)]
                fn root(self) -> Self {
                    self.sqrt()
                }

                #[inline(always)]
                fn at_least_zero(self) -> Self {
                    if self > 0.0 { self } else { 0.0 }
                }

                #[inline(always)]
                fn capped(self) -> Self {
                    if self < $largest { self } else { $largest }
                }

                #[inline(always)]
                fn unless_zero(self, value: Self) -> Self {
                    if self >= Self::MIN_POSITIVE { value } else { 0.0 }
                }

                #[inline(always)]
                fn nearest_power(self) -> Self {
                    Self::from_bits(rounded(self).to_bits() >> SHIFT << SHIFT)
                }

                #[inline(always)]
                fn exponent(self) -> Self {
                    // Placing the field in the low bits of a large number converts the field to a float with no integer instruction.
                    let large = (1_u64 << SHIFT) as Self;
                    Self::from_bits(large.to_bits() | (rounded(self).to_bits() >> SHIFT))
                        - (large + (Self::MAX_EXP - 1) as Self)
                }
            }
        };
    };
}

/// Minimax, with an error of 3e-8.
const SHORT_LOGARITHM: [f64; 3] = [0.598_973_867_6, 0.961_470_809_7, 2.885_391_289_4];
/// The series of 2 atanh(z) / ln 2.
const LONG_LOGARITHM: [f64; 10] = {
    let (mut series, mut term) = ([0.0; 10], 0);
    while term < 10 {
        series[9 - term] = 2.0 * std::f64::consts::LOG2_E / (2 * term + 1) as f64;
        term += 1;
    }
    series
};

elementary!(f32, SHORT_LOGARITHM, 1e35);
elementary!(f64, LONG_LOGARITHM, 1e300);

#[inline(always)]
fn by_lane<L: Lanes>(
    mut a: L::Vector,
    b: L::Vector,
    operation: impl Fn(L::Real, L::Real) -> L::Real,
) -> L::Vector {
    let (results, others): (&mut [L::Real], &[L::Real]) = (
        bytemuck::cast_slice_mut(std::slice::from_mut(&mut a)),
        bytemuck::cast_slice(std::slice::from_ref(&b)),
    );
    for lane in 0..L::WIDTH {
        results[lane] = operation(results[lane], others[lane]);
    }
    a
}

/// −2 times the factor by which a Newton step corrects estimates of √x and of 1/√x.
#[inline(always)]
fn correction<L: Lanes>(lanes: L, root: L::Vector, reciprocal: L::Vector) -> L::Vector {
    lanes.mul_add(root, reciprocal, lanes.constant(-3.0))
}

impl<L: Lanes> Arithmetic for L {
    type Number = L::Vector;

    #[inline(always)]
    fn number(self, value: f64) -> L::Vector {
        self.constant(value)
    }

    #[inline(always)]
    fn times(self, a: L::Vector, b: L::Vector) -> L::Vector {
        self.mul(a, b)
    }

    #[inline(always)]
    fn times_plus(self, a: L::Vector, b: L::Vector, c: L::Vector) -> L::Vector {
        self.mul_add(a, b, c)
    }

    #[inline(always)]
    fn plus(self, x: L::Vector, constant: f64) -> L::Vector {
        self.add(x, self.constant(constant))
    }

    #[inline(always)]
    fn over(self, a: L::Vector, b: L::Vector) -> L::Vector {
        by_lane::<L>(a, b, Elementary::over)
    }

    #[inline(always)]
    fn root(self, x: L::Vector) -> L::Vector {
        by_lane::<L>(x, x, |x, _| x.root())
    }

    #[inline(always)]
    fn root_factors(self, x: L::Vector) -> [L::Vector; 2] {
        let Some(estimate) = self.rough_reciprocal_root(x) else {
            return [self.root(x), self.constant(-2.0)];
        };
        let root = self.mul(x, estimate);
        [root, correction(self, root, estimate)]
    }

    #[inline(always)]
    fn reciprocal_root(self, x: L::Vector) -> L::Vector {
        let Some(estimate) = self.rough_reciprocal_root(x) else { return self.reciprocal(self.root(x)) };
        self.mul(self.scaled(estimate, -0.5), correction(self, self.mul(x, estimate), estimate))
    }

    #[inline(always)]
    fn exp2(self, x: L::Vector) -> L::Vector {
        self.power_of_two(x)
    }

    #[inline(always)]
    fn moderate_exp2(self, x: L::Vector) -> L::Vector {
        self.moderate_power_of_two(x)
    }

    /// n + 2 atanh((x − 2ⁿ)/(x + 2ⁿ)) / ln 2.
    #[inline(always)]
    fn log2(self, x: L::Vector) -> L::Vector {
        if let Some(logarithm) = self.tabled_log2(x) {
            return logarithm;
        }
        let power = by_lane::<L>(x, x, |x, _| x.nearest_power());
        let ratio = self.over(self.sub(x, power), self.add(x, power));
        let square = self.mul(ratio, ratio);
        let mut series = self.constant(L::Real::LOGARITHM[0]);
        for &coefficient in &L::Real::LOGARITHM[1..] {
            series = self.mul_add(series, square, self.constant(coefficient));
        }
        self.mul_add(series, ratio, by_lane::<L>(x, x, |x, _| x.exponent()))
    }

    #[inline(always)]
    fn bounded(self, x: L::Vector) -> L::Vector {
        by_lane::<L>(x, x, |x, _| x.at_least_zero().capped())
    }

    #[inline(always)]
    fn capped(self, x: L::Vector) -> L::Vector {
        by_lane::<L>(x, x, |x, _| x.capped())
    }

    #[inline(always)]
    fn unless_zero(self, x: L::Vector, value: L::Vector) -> L::Vector {
        by_lane::<L>(x, value, Elementary::unless_zero)
    }
}
