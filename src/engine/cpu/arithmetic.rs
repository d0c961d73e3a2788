//! The operations of kernel formulas, on any [`Lanes`]. Those without a method of their own there are loops
//! over the lanes, which the compiler turns into single instructions.

use super::lanes::Lanes;
use crate::kernel::Arithmetic;

/// Operations on one lane.
pub(crate) trait Elementary: Copy {
    /// Terms of the series of atanh(z)/z that |z| ≤ 0.172 needs.
    const LOGARITHM_TERMS: u32;

    fn over(self, divisor: Self) -> Self;
    fn root(self) -> Self;
    fn bounded(self) -> Self;
    fn unless_zero(self, value: Self) -> Self;
    /// m in self = m · 2ⁿ, with √½ ≤ m < √2.
    fn mantissa(self) -> Self;
    /// That n.
    fn exponent(self) -> Self;
}

macro_rules! elementary {
    ($real:ident, $terms:literal, $largest:literal) => {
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
                const LOGARITHM_TERMS: u32 = $terms;

                #[inline(always)]
                fn over(self, divisor: Self) -> Self {
                    self / divisor
                }

                #[inline(always)]
                fn root(self) -> Self {
                    self.sqrt()
                }

                #[inline(always)]
                fn bounded(self) -> Self {
                    let positive = if self > 0.0 { self } else { 0.0 };
                    if positive < $largest { positive } else { $largest }
                }

                #[inline(always)]
                fn unless_zero(self, value: Self) -> Self {
                    if self >= Self::MIN_POSITIVE { value } else { 0.0 }
                }

                #[inline(always)]
                fn mantissa(self) -> Self {
                    Self::from_bits(
                        (rounded(self).to_bits() & ((1 << SHIFT) - 1))
                            + std::$real::consts::FRAC_1_SQRT_2.to_bits(),
                    )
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

elementary!(f32, 5, 1e35);
elementary!(f64, 10, 1e300);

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

/// Refines `rough`, which is one of the estimates of √x and 1/√x.
#[inline(always)]
fn newton_step<L: Lanes>(lanes: L, rough: L::Vector, root: L::Vector, reciprocal: L::Vector) -> L::Vector {
    lanes.mul(lanes.scaled(rough, -0.5), lanes.mul_add(root, reciprocal, lanes.constant(-3.0)))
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
    fn multiplied_root(self, x: L::Vector) -> L::Vector {
        let Some(estimate) = self.rough_reciprocal_root(x) else { return self.root(x) };
        let root = self.mul(x, estimate);
        newton_step(self, root, root, estimate)
    }

    #[inline(always)]
    fn reciprocal_root(self, x: L::Vector) -> L::Vector {
        let Some(estimate) = self.rough_reciprocal_root(x) else { return self.reciprocal(self.root(x)) };
        newton_step(self, estimate, self.mul(x, estimate), estimate)
    }

    #[inline(always)]
    fn exp2(self, x: L::Vector) -> L::Vector {
        self.power_of_two(x)
    }

    #[inline(always)]
    fn moderate_exp2(self, x: L::Vector) -> L::Vector {
        self.moderate_power_of_two(x)
    }

    /// n + 2 atanh((m − 1)/(m + 1)) / ln 2.
    #[inline(always)]
    fn log2(self, x: L::Vector) -> L::Vector {
        if let Some(logarithm) = self.tabled_log2(x) {
            return logarithm;
        }
        let mantissa = by_lane::<L>(x, x, |x, _| x.mantissa());
        let ratio = self.over(self.plus(mantissa, -1.0), self.plus(mantissa, 1.0));
        let square = self.mul(ratio, ratio);
        let last = L::Real::LOGARITHM_TERMS - 1;
        let coefficient = |term: u32| 2.0 * std::f64::consts::LOG2_E / f64::from(2 * term + 1);
        let mut series = self.constant(coefficient(last));
        for term in (0..last).rev() {
            series = self.mul_add(series, square, self.constant(coefficient(term)));
        }
        self.mul_add(series, ratio, by_lane::<L>(x, x, |x, _| x.exponent()))
    }

    #[inline(always)]
    fn bounded(self, x: L::Vector) -> L::Vector {
        by_lane::<L>(x, x, |x, _| x.bounded())
    }

    #[inline(always)]
    fn unless_zero(self, x: L::Vector, value: L::Vector) -> L::Vector {
        by_lane::<L>(x, value, Elementary::unless_zero)
    }
}
