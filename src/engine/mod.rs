//! The pooled pair sum Σ w w k and its gradient, and the layers that training composes.
//!
//! This level packs points and decides precision. A back end supplies [`PairLoops`], [`Layers`] and [`Losses`].

mod cpu;
#[allow(unsafe_code)]
mod cuda;
mod frame;
mod gradient;
mod layers;
mod lines;
mod loss;
mod mixing;
mod packing;
mod panels;
mod tiling;

use std::cell::OnceCell;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use cpu::Moments;
pub(crate) use cpu::{Cpu, make_unit};
use cuda::Cuda;
pub(crate) use cuda::Target;
use frame::Frame;
pub(crate) use layers::{AdamStep, Batch, Layers, ensure_finite_output};
pub(crate) use lines::{Line, Real, for_register_lanes};
pub(crate) use loss::{Density, Losses, Slopes, Upstream};
pub(crate) use mixing::Mixture;
use packing::Packed;
use panels::Panels;
use tiling::Shape;

use crate::bags::{Bags, Transform};
use crate::kernel::{Family, Term};
use crate::runtime::{Job, Report, Result, Settings};

/// The error allowed in a pair sum. `docs/accuracy.md` states the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Auto,
    Double,
    Fast,
}

impl Precision {
    pub(crate) fn from_settings(settings: Settings) -> Self {
        match if settings.uses("precision") { settings.choice("precision") } else { "auto" } {
            "double" => Self::Double,
            "fast" => Self::Fast,
            _ => Self::Auto,
        }
    }
}

/// Where the work runs.
pub(crate) enum Backend {
    Cpu(Cpu),
    Cuda(Cuda),
}

/// Evaluates `$body` with `$device` bound to the back end's own type.
macro_rules! for_backend {
    ($backend:expr, $device:ident => $body:expr) => {
        match $backend {
            $crate::engine::Backend::Cpu($device) => $body,
            $crate::engine::Backend::Cuda($device) => $body,
        }
    };
}

pub(crate) use for_backend;

impl Backend {
    pub(crate) fn new(settings: Settings) -> Result<Self> {
        let cpu = Cpu::new(settings.choice("instruction_set"))?;
        match settings.choice("device") {
            "cuda" => Cuda::new(cpu).map(Self::Cuda),
            _ => Ok(Self::Cpu(cpu)),
        }
    }

    /// The CPU, if that is where the work runs.
    pub(crate) fn cpu(&self) -> Option<&Cpu> {
        match self {
            Self::Cpu(cpu) => Some(cpu),
            Self::Cuda(_) => None,
        }
    }

    /// The GPU, if that is where the work runs.
    pub(crate) fn cuda(&self) -> Option<&Cuda> {
        match self {
            Self::Cpu(_) => None,
            Self::Cuda(cuda) => Some(cuda),
        }
    }

    /// Roughly how many times faster this back end sums pairs than the host does.
    pub(crate) fn advantage(&self) -> f64 {
        if self.cpu().is_some() { 1.0 } else { 100.0 }
    }

    pub(crate) fn describe(&self, report: &mut Report) {
        for_backend!(self, device => device.describe(report));
    }
}

/// Pair sums over packed points. The caller undoes the packing.
trait PairLoops {
    /// The frame, with the dot form limited to where this back end's meets the contract.
    fn adapt(&self, frame: Frame) -> Frame;

    /// For each term, without its weight, Σ w w k by bag of `rows` and bag of `columns`, over the pairs that `shape` covers.
    /// That of a triangle has its transpose added.
    fn gram(&self, job: &Job, pairs: Pairs, terms: &[Term]) -> Result<Vec<Array2<f64>>>;

    /// The pulls under the slope Σ weight · `Formula::slope` of the terms, with weights and upstream in [−1, 1].
    /// For a triangle, `upstream` is symmetric and each unordered pair of points counts once.
    fn gradient(&self, job: &Job, pairs: Pairs, terms: &[Term], upstream: ArrayView2<f64>) -> Result<Pulls>;
}

/// The pairs of points that one pass visits. Both sides were packed in the same frame.
#[derive(Clone, Copy)]
struct Pairs<'a> {
    rows: &'a Packed,
    columns: &'a Packed,
    shape: Shape,
}

/// The *pull* on each packed point y, which is its unscaled gradient: Σ_x upstream · w_x w_y · slope · (x − y),
/// in the frame's coordinates. If the frame is not radial, x stands for x − y.
struct Pulls {
    /// The side of `rows`, then of `columns` unless the shape is a triangle.
    sides: Vec<Panels<f64>>,
    /// Σ |upstream · w_x w_y · slope| over the pairs, which sets the size of the rounding errors.
    mass: f64,
    /// For each side, a bound on those errors in a pull that do not average out, over the relative error allowed.
    least_resolved: [f64; 2],
}

/// A back end, within one call.
#[derive(Clone, Copy)]
pub(crate) struct Engine<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) backend: &'a Backend,
    pub(crate) precision: Precision,
}

/// The terms of one pass share the narrowest one's coordinates, which f32 must hold for the widest too.
pub(crate) const WIDEST_BANDWIDTH_RATIO: f64 = 1e6;

/// One or two sets of bags, packed for some terms.
pub(crate) struct Operands<'a> {
    engine: Engine<'a>,
    terms: Vec<Term>,
    a: Side,
    b: Option<Side>,
    moments: OnceCell<Moments>,
}

struct Side {
    bags: Bags,
    packed: Packed,
}

/// Bags that are packed once, for radial terms other than the energy kernel, to meet any number of other bags.
pub(crate) struct Columns {
    terms: Vec<Term>,
    packed: Packed,
}

impl<'a> Engine<'a> {
    /// For Grams between single points whose every entry the host needs. A GPU would take about as long to send
    /// them as the host takes to compute them.
    pub(crate) fn on_host(self) -> Self {
        Self { backend: self.backend.cuda().map_or(self.backend, Cuda::host), ..self }
    }

    fn frame(self, terms: &[Term], a: &Bags, b: Option<&Bags>) -> Result<Frame> {
        let frame = Frame::new(self.job, a, b, terms, self.precision)?;
        Ok(for_backend!(self.backend, device => device.adapt(frame)))
    }

    pub(crate) fn pack_columns(self, terms: &[Term], bags: &Bags) -> Result<Columns> {
        let frame = self.frame(terms, bags, None)?;
        Ok(Columns { terms: terms.to_vec(), packed: Packed::new(self.job, bags, &frame)? })
    }

    /// G of the transformed `rows` against the `columns`, for each of their terms without its weight.
    pub(crate) fn grams_against(
        self,
        rows: &Bags,
        transform: &Transform,
        columns: &Columns,
    ) -> Result<Vec<Array2<f64>>> {
        /// From here on, hardly any point is near enough to the centre for the dot form.
        const FEWEST_WIDE_FEATURES: usize = 128;
        let (job, frame) = (self.job, &columns.packed.frame);
        let is_wide =
            frame.dim() >= FEWEST_WIDE_FEATURES && frame.is_narrow() && *transform != Transform::None;
        let packed = if is_wide { Packed::transformed(job, rows, transform, frame)? } else { None };
        let rows = &packed.map_or_else(|| Packed::new(job, &transform.apply(job, rows)?, frame), Ok)?;
        let pairs = Pairs { rows, columns: &columns.packed, shape: Shape::Rectangle };
        for_backend!(self.backend, device => device.gram(self.job, pairs, &columns.terms))
    }

    /// `a` against `b`, or against itself. Both have the same features. All terms are radial, or none is.
    pub(crate) fn pack(self, terms: &[Term], a: &Bags, b: Option<&Bags>) -> Result<Operands<'a>> {
        let frame = self.frame(terms, a, b)?;
        let pack = |bags: &Bags| {
            Packed::new(self.job, bags, &frame).map(|packed| Side { bags: bags.clone(), packed })
        };
        let (a, b) = (pack(a)?, b.map(pack).transpose()?);
        let operands = Operands { engine: self, terms: terms.to_vec(), a, b, moments: OnceCell::new() };
        // The energy kernel grows with distance, so there a remote point matters to the near ones too.
        let remote = frame.is_narrow() && operands.sides().any(|side| side.packed.has_wide_panels());
        if remote && terms.iter().any(|term| term.family == Family::Energy) {
            return operands.in_double();
        }
        Ok(operands)
    }
}

impl Operands<'_> {
    pub(crate) fn terms(&self) -> &[Term] {
        &self.terms
    }

    fn sides(&self) -> impl Iterator<Item = &Side> {
        std::iter::once(&self.a).chain(&self.b)
    }

    fn in_double(&self) -> Result<Self> {
        let engine = Engine { precision: Precision::Double, ..self.engine };
        engine.pack(&self.terms, &self.a.bags, self.b.as_ref().map(|b| &b.bags))
    }

    fn pairs(&self) -> Pairs<'_> {
        match &self.b {
            Some(b) => Pairs { rows: &self.a.packed, columns: &b.packed, shape: Shape::Rectangle },
            None => Pairs { rows: &self.a.packed, columns: &self.a.packed, shape: Shape::Triangle },
        }
    }

    fn sums(&self, pairs: Pairs) -> Result<Vec<Array2<f64>>> {
        for_backend!(self.engine.backend, device => device.gram(self.engine.job, pairs, &self.terms))
    }

    /// G for each term, without its weight, from one pass over the pairs.
    pub(crate) fn grams(&self) -> Result<Vec<Array2<f64>>> {
        self.sums(self.pairs())
    }

    /// The same, with as much of the gradient's work as is best done in this pass.
    pub(crate) fn grams_before_gradients(&self) -> Result<Vec<Array2<f64>>> {
        let one_pass = |cpu| Moments::with_gram(cpu, self.engine.job, self.pairs(), &self.terms);
        let Some((gram, moments)) = self.engine.backend.cpu().map_or(Ok(None), one_pass)? else {
            return self.grams();
        };
        self.moments.get_or_init(|| moments);
        Ok(vec![gram])
    }

    /// The same for count bags, on the CPU, where the packed points are the items that they use.
    pub(crate) fn mixed_grams(&self, mixture: Mixture) -> Result<Vec<Array2<f64>>> {
        let job = self.engine.job;
        let cpu = self.engine.backend.cpu().expect("only the CPU mixes items");
        let gram = |(index, term)| {
            job.nth_part(index, self.terms.len(), || cpu.mixed_gram(job, self.pairs(), term, mixture))
        };
        self.terms.iter().enumerate().map(gram).collect()
    }

    /// The same for G_ii of the bags of `a`, as one column.
    pub(crate) fn self_terms(&self) -> Result<Vec<Array2<f64>>> {
        let halves =
            self.sums(Pairs { rows: &self.a.packed, columns: &self.a.packed, shape: Shape::Diagonal })?;
        Ok(halves.into_iter().map(|half| half * 2.0).collect())
    }
}

/// M ← M + Mᵀ, which is exactly symmetric.
pub(crate) fn add_transpose(job: &Job, matrix: &mut Array2<f64>) -> Result<()> {
    /// Bands of this width keep both the rows and the columns in cache.
    const BAND: usize = 16;
    /// A smaller matrix is quicker on one thread.
    const FEWEST_SHARED_ROWS: usize = 256;
    let (size, mut rest) = (matrix.nrows(), Some(matrix.view_mut()));
    let bands = (0..size).step_by(BAND).filter_map(|first| {
        let (top, bottom) = rest.take()?.split_at(Axis(0), BAND.min(size - first));
        let width = top.nrows();
        let ((corner, right), (below, others)) =
            (top.split_at(Axis(1), width), bottom.split_at(Axis(1), width));
        rest = Some(others);
        Some([corner, right, below])
    });
    let add = |[mut corner, mut right, mut below]: [ArrayViewMut2<f64>; 3]| {
        for (row, column) in (0..corner.nrows()).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let sum = corner[(row, column)] + corner[(column, row)];
            (corner[(row, column)], corner[(column, row)]) = (sum, sum);
        }
        for (upper, lower) in
            right.axis_chunks_iter_mut(Axis(1), BAND).zip(below.axis_chunks_iter_mut(Axis(0), BAND))
        {
            ndarray::azip!((upper in upper, lower in lower.reversed_axes()) {
                *upper += *lower;
                *lower = *upper;
            });
        }
    };
    if size < FEWEST_SHARED_ROWS {
        bands.for_each(add);
        return Ok(());
    }
    job.for_each(bands, add)
}
