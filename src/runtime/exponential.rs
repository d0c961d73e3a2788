//! 2^x in a form that vectorises.

/// 2^x in one type.
pub(crate) trait Exponential: Sized {
    /// q in 2^f ≈ 1 + f q(f) on [0, 1], highest power first.
    const POLYNOMIAL: &[f64];
    /// Results below 2 to this power are 0, so that their products never become slow subnormals.
    const LOWEST: Self;
    /// Adding this rounds to a whole number.
    const ROUNDER: f64;

    /// As arithmetic alone, so that a loop over it vectorises. It is 0 unless x is above [`Self::LOWEST`], and must not overflow.
    fn power_of_two(self) -> Self;
}

macro_rules! power_of_two {
    () => {
        #[inline(always)]
        fn power_of_two(self) -> Self {
            let whole = (self - 0.5) + Self::ROUNDER as Self;
            let fraction = self - (whole - Self::ROUNDER as Self);
            let mut series = Self::POLYNOMIAL[0] as Self;
            for &term in &Self::POLYNOMIAL[1..] {
                series = series * fraction + term as Self;
            }
            let shift = whole.to_bits() << (Self::MANTISSA_DIGITS - 1);
            let keep = if self > Self::LOWEST { !0 } else { 0 };
            Self::from_bits((series * fraction + 1.0).to_bits().wrapping_add(shift) & keep)
        }
    };
}

impl Exponential for f32 {
    /// Minimax, with a relative error of 8.3e-8.
    const POLYNOMIAL: &[f64] = &[0.001_867_13, 0.009_017_031, 0.055_799_913, 0.240_164_44, 0.693_151_3];
    const LOWEST: Self = -64.0;
    const ROUNDER: f64 = 1.5 * (1_u64 << 23) as f64;

    power_of_two!();
}

impl Exponential for f64 {
    /// Chebyshev, with a relative error of 1.3e-15.
    const POLYNOMIAL: &[f64] = &[
        9.693777298298426e-9,
        9.586441203295087e-8,
        1.3286935541919544e-6,
        1.5247576328225964e-5,
        1.5403759532094086e-4,
        1.3333551969191356e-3,
        9.618129203070183e-3,
        5.5504108657345015e-2,
        0.2402265069593276,
        0.6931471805599442,
    ];
    const LOWEST: Self = -960.0;
    const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

    power_of_two!();
}

/// 2^x for x below 1000.
#[inline(always)]
pub(crate) fn power_of_two(x: f64) -> f64 {
    x.power_of_two()
}

#[cfg(test)]
mod tests {
    #[test]
    fn powers_match_the_standard_library() {
        for x in (-9000..900).map(|step| f64::from(step) / 10.0) {
            assert!((super::power_of_two(x) / x.exp2() - 1.0).abs() < 4e-15, "{x}");
        }
        assert_eq!([0.0, -1e4, f64::NEG_INFINITY].map(super::power_of_two), [1.0, 0.0, 0.0]);
    }
}
