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
            pulp::Arch::$set($simd) => $simd.vectorize($crate::runtime::called_once(#[inline(always)] || $body)),)+
            _ => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}

pub(crate) use vectorised;

/// Any other kind of closure is called through a shim, which may not be inlined, and then lacks the instruction set.
#[inline(always)]
pub(crate) fn called_once<R, F: FnOnce() -> R>(closure: F) -> F {
    closure
}
