//! The CPU back end: portable loops around a few vector micro-kernels, chosen at run time.

mod arithmetic;
mod dense;
mod gradient;
mod gram;
mod integers;
mod items;
mod lanes;
mod loss;
mod micro;
mod moments;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod sphere;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod vnni;
mod waves;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(super) use moments::Moments;
use ndarray::{Array2, ArrayView2};
pub(crate) use sphere::make_unit;

use super::frame::Form;
use super::frame::Frame;
use super::lines::Real;
use super::packing::Packed;
use super::panels::PointPanel;
use super::tiling::Shape;
use super::{PairLoops, Pairs, Pulls, add_transpose};
use crate::kernel::Term;
use crate::runtime::{Job, Report, Result, error};
use integers::IntegerKernel;
use micro::{MicroKernels, Product};

pub(crate) struct Cpu {
    instruction_set: &'static str,
    narrow: Box<dyn MicroKernels<f32>>,
    wide: Box<dyn MicroKernels<f64>>,
    integer: Option<IntegerKernel>,
}

impl Cpu {
    /// `instruction_set` is a value of the option of that name.
    pub(crate) fn new(instruction_set: &str) -> Result<Self> {
        let mut available = Self::available();
        let chosen = available
            .iter()
            .position(|cpu| instruction_set == "auto" || cpu.instruction_set == instruction_set);
        chosen.map(|index| available.swap_remove(index)).ok_or_else(|| {
            let names: Vec<&str> = available.iter().map(|cpu| cpu.instruction_set).collect();
            error!(Device, "this CPU cannot run {instruction_set}; it can run {}", names.join(", "))
        })
    }

    /// The instruction sets of this CPU, widest first.
    fn available() -> Vec<Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(|simd| Self {
                integer: vnni::avx512(),
                ..Self::with("avx512", x86::Avx512F32(simd), x86::Avx512F64(simd))
            }),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(|simd| Self {
                integer: vnni::avx_vnni().or_else(vnni::avx2),
                ..Self::with("avx2", x86::Avx2F32(simd), x86::Avx2F64(simd))
            }),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new()
                .map(|simd| Self::with("neon", neon::NeonF32(simd), neon::NeonF64(simd))),
            Some(Self::with("portable", portable::PortableF32, portable::PortableF64)),
        ];
        sets.into_iter().flatten().collect()
    }

    fn with(
        instruction_set: &'static str,
        narrow: impl MicroKernels<f32> + 'static,
        wide: impl MicroKernels<f64> + 'static,
    ) -> Self {
        Self { instruction_set, narrow: Box::new(narrow), wide: Box::new(wide), integer: None }
    }

    pub(crate) fn describe(&self, report: &mut Report) {
        report.add_texts("device", ["cpu"]);
        report.add_texts("instruction_set", [self.instruction_set]);
    }

    fn narrow_path(&self, pairs: Pairs, form: Form) -> Path<'_, f32> {
        let product = match form {
            _ if !pairs.rows.frame.radial => Product::Inner,
            Form::Dot => Product::Dot,
            _ => Product::Difference,
        };
        Path { micro: &*self.narrow, panel: Packed::narrow, product, unit: 1.0 }
    }

    fn wide_path(&self, pairs: Pairs) -> Path<'_, f64> {
        let product = if pairs.rows.frame.radial { Product::Difference } else { Product::Inner };
        Path { micro: &*self.wide, panel: Packed::wide, product, unit: 2.0 * pairs.rows.frame.scale }
    }
}

/// The arithmetic of one [`Form`].
struct Path<'a, T: Real> {
    micro: &'a dyn MicroKernels<T>,
    panel: fn(&Packed, usize) -> PointPanel<'_, T>,
    product: Product,
    /// One unit of the panels' coordinates, in the frame's.
    unit: f64,
}

impl<T: Real> Path<'_, T> {
    /// What turns this path's tiles into the argument of a term's formula.
    fn argument_factor(&self, pairs: Pairs, term: &Term) -> f64 {
        let squared_unit = if self.product == Product::Difference { 1.0 } else { self.unit * self.unit };
        pairs.rows.frame.argument_factor(term) * squared_unit
    }
}

impl PairLoops for Cpu {
    fn adapt(&self, frame: Frame) -> Frame {
        /// Beyond this many features even restarted f32 sums could break the contract.
        const MOST_NARROW_FEATURES: usize = 2048;
        if frame.dim() > MOST_NARROW_FEATURES { frame.widened() } else { frame }
    }

    fn gram(&self, job: &Job, pairs: Pairs, terms: &[Term]) -> Result<Vec<Array2<f64>>> {
        let mut grams = gram::gram(self, job, pairs, terms)?;
        if pairs.shape == Shape::Triangle {
            grams.iter_mut().try_for_each(|half| add_transpose(job, half))?;
        }
        Ok(grams)
    }

    fn gradient(&self, job: &Job, pairs: Pairs, terms: &[Term], upstream: ArrayView2<f64>) -> Result<Pulls> {
        gradient::gradient(self, job, pairs, terms, upstream, None)
    }
}
