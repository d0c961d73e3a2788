//! Plain loops at the CPU's full vector width.

/// Evaluates `$body` with `$simd` bound to this CPU's widest instruction set, and compiled for it.
/// All that it calls must be `#[inline(always)]`.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        $crate::runtime::vectorised!(@arms $simd => $body; V4 "x86_64", V3 "x86_64", Neon "aarch64")
    };
    (@arms $simd:ident => $body:expr; $($set:ident $arch:literal),+) => {
        match pulp::Arch::new() {
            $(#[cfg(target_arch = $arch)]
            pulp::Arch::$set($simd) => $simd.vectorize(#[inline(always)] || $body),)+
            _ => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}

pub(crate) use vectorised;
