//! The element types that points can have.

use half::{bf16, f16};
use ndarray::{Array2, ArrayView2};

/// A borrowed matrix with one point in each row, in any supported type and with any strides.
#[derive(Clone, Copy, Debug)]
pub enum Points<'a> {
    /// IEEE double precision.
    F64(ArrayView2<'a, f64>),
    /// IEEE single precision.
    F32(ArrayView2<'a, f32>),
    /// IEEE half precision.
    F16(ArrayView2<'a, f16>),
    /// bfloat16.
    BF16(ArrayView2<'a, bf16>),
}

/// Owned points, row after row.
#[derive(Debug)]
pub(crate) enum Values {
    F64(Vec<f64>),
    F32(Vec<f32>),
    F16(Vec<f16>),
    BF16(Vec<bf16>),
}

pub(crate) trait Element: bytemuck::Pod + Send + Sync {
    fn widen(self) -> f64;
    fn narrow(value: f64) -> Self;
    fn is_finite(self) -> bool;
    fn into_values(values: Vec<Self>) -> Values;
    /// The values, if they have this type.
    fn slice_of(values: &Values) -> Option<&[Self]>;
    /// The view, if the points have this type.
    fn view_of<'a>(points: &Points<'a>) -> Option<ArrayView2<'a, Self>>;
}

macro_rules! elements {
    ($($type:ty => $variant:ident, $widen:expr, $narrow:expr);+) => {$(
        impl Element for $type {
            #[inline(always)]
            fn widen(self) -> f64 {
                $widen(self)
            }

            #[inline]
            fn narrow(value: f64) -> Self {
                $narrow(value)
            }

            #[inline]
            fn is_finite(self) -> bool {
                <$type>::is_finite(self)
            }

            fn into_values(values: Vec<Self>) -> Values {
                Values::$variant(values)
            }

            fn slice_of(values: &Values) -> Option<&[Self]> {
                if let Values::$variant(values) = values { Some(values) } else { None }
            }

            fn view_of<'a>(points: &Points<'a>) -> Option<ArrayView2<'a, Self>> {
                if let Points::$variant(view) = points { Some(*view) } else { None }
            }
        }

        impl<'a> From<ArrayView2<'a, $type>> for Points<'a> {
            fn from(view: ArrayView2<'a, $type>) -> Self {
                Self::$variant(view)
            }
        }

        impl<'a> From<&'a Array2<$type>> for Points<'a> {
            fn from(array: &'a Array2<$type>) -> Self {
                Self::$variant(array.view())
            }
        }
    )+};
}

elements!(
    f64 => F64, std::convert::identity, std::convert::identity;
    f32 => F32, f64::from, |value| value as f32;
    f16 => F16, widen_half, f16::from_f64;
    bf16 => BF16, |value: bf16| f64::from(f32::from_bits(u32::from(value.to_bits()) << 16)), bf16::from_f64
);

/// The crate's own conversion asks for the CPU's features at every value, so no loop over it vectorises.
#[inline(always)]
fn widen_half(value: f16) -> f64 {
    const SMALLEST: f32 = 1.0 / (1 << 24) as f32;
    let (sign, bits) = (u32::from(value.to_bits() & 0x8000) << 16, i32::from(value.to_bits() & 0x7fff));
    let exponent_shift = if bits >= 0x7c00 { 255 - 31 } else { 127 - 15 };
    let normal = f32::from_bits(((bits << 13) + (exponent_shift << 23)) as u32);
    let size = if bits < 0x400 { bits as f32 * SMALLEST } else { normal };
    f32::from_bits(size.to_bits() | sign).into()
}

/// Evaluates `$body` with `$inner` bound to the typed vector.
macro_rules! for_values {
    ($values:expr, $inner:ident => $body:expr) => {
        match $values {
            $crate::bags::Values::F64($inner) => $body,
            $crate::bags::Values::F32($inner) => $body,
            $crate::bags::Values::F16($inner) => $body,
            $crate::bags::Values::BF16($inner) => $body,
        }
    };
}

/// Evaluates `$body` with `$inner` bound to the typed view.
macro_rules! for_points {
    ($points:expr, $inner:ident => $body:expr) => {
        match $points {
            $crate::bags::Points::F64($inner) => $body,
            $crate::bags::Points::F32($inner) => $body,
            $crate::bags::Points::F16($inner) => $body,
            $crate::bags::Points::BF16($inner) => $body,
        }
    };
}

pub(crate) use {for_points, for_values};

impl Values {
    /// None, of this type.
    pub(super) fn emptied(&self) -> Self {
        for_values!(self, values => Element::into_values(values[..0].to_vec()))
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::F64(_) => "f64",
            Self::F32(_) => "f32",
            Self::F16(_) => "f16",
            Self::BF16(_) => "bf16",
        }
    }
}

impl Points<'_> {
    /// The same matrix, borrowed for as long as this is.
    pub fn view(&self) -> Points<'_> {
        for_points!(self, view => view.view().into())
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        for_points!(self, view => view.dim())
    }

    pub(crate) fn to_f64(self, what: &str) -> crate::Result<Array2<f64>> {
        fn widen<T: Element>(from: ArrayView2<T>, to: &mut Array2<f64>) {
            to.zip_mut_with(&from, |wide, value| *wide = value.widen());
        }
        let mut wide = crate::runtime::memory::matrix(self.shape().0, self.shape().1, what)?;
        for_points!(self, view => widen(view, &mut wide));
        Ok(wide)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_16_bit_value_widens_as_its_crate_says() {
        for bits in 0..=u16::MAX {
            let (half, brain) = (f16::from_bits(bits), bf16::from_bits(bits));
            for (found, expected) in [(half.widen(), half.to_f64()), (brain.widen(), brain.to_f64())] {
                assert!(
                    found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()),
                    "{bits:x}"
                );
            }
        }
    }
}
