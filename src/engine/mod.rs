//! The pooled pair sum Σ w w k and its gradient, and the layers that training composes.
//!
//! This level packs points and decides precision. A back end supplies [`PairSums`] and [`Layers`].

mod cpu;
mod gradient;
mod layers;
mod packing;
mod panels;
mod tiling;

use ndarray::{Array2, ArrayView2};

pub(crate) use cpu::Cpu;
pub(crate) use layers::{AdamStep, Batch, Layers};
use packing::{Frame, Packed};
use panels::Panels;
use tiling::Shape;

use crate::bags::Bags;
use crate::kernel::Kernel;
use crate::runtime::{Job, Report, Result, Settings, ensure, error};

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
}

/// Evaluates `$body` with `$device` bound to the back end's own type.
macro_rules! for_backend {
    ($backend:expr, $device:ident => $body:expr) => {
        match $backend {
            $crate::engine::Backend::Cpu($device) => $body,
        }
    };
}

pub(crate) use for_backend;

impl Backend {
    pub(crate) fn new(settings: Settings) -> Result<Self> {
        let cpu = Cpu::new(settings.choice("instruction_set"))?;
        match settings.choice("device") {
            "cuda" => Err(error!(Device, "this build has no CUDA back end")),
            _ => Ok(Self::Cpu(cpu)),
        }
    }

    pub(crate) fn describe(&self, report: &mut Report) {
        for_backend!(self, device => device.describe(report));
    }
}

/// Pair sums over packed points. The caller completes the symmetry and undoes the packing.
trait PairSums {
    /// For each kernel, Σ w w k by bag of `rows` and bag of `columns`, over the pairs that `shape` covers.
    fn gram(&self, job: &Job, pairs: Pairs, kernels: &[Kernel]) -> Result<Vec<Array2<f64>>>;

    /// The gradient of Σ_ij upstream_ij G_ij, with upstream in [−1, 1]. For a triangle, `upstream` is
    /// symmetric and each unordered pair of points counts once.
    fn gradient(&self, job: &Job, pairs: Pairs, kernel: &Kernel, upstream: ArrayView2<f64>) -> Result<Pulls>;
}

/// The pairs of points that one pass visits. Both sides were packed in the same frame.
#[derive(Clone, Copy)]
struct Pairs<'a> {
    rows: &'a Packed,
    columns: &'a Packed,
    shape: Shape,
}

/// For each packed point y, Σ_x upstream · w_x w_y · slope · (x − y), in the frame's coordinates.
struct Pulls {
    /// The side of `rows`, then of `columns` unless the shape is a triangle.
    sides: Vec<Panels<f64>>,
    /// Σ |upstream · w_x w_y · slope| over the pairs, which sets the size of the rounding errors.
    mass: f64,
}

/// A back end, within one call.
#[derive(Clone, Copy)]
pub(crate) struct Engine<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) backend: &'a Backend,
    pub(crate) precision: Precision,
}

/// One or two sets of bags, packed for some kernels.
pub(crate) struct Operands<'a> {
    engine: Engine<'a>,
    kernels: &'a [Kernel],
    a: (&'a Bags, Packed),
    b: Option<(&'a Bags, Packed)>,
}

impl<'a> Engine<'a> {
    /// `a` against `b`, or against itself. Both have the same features.
    pub(crate) fn pack(
        self,
        kernels: &'a [Kernel],
        a: &'a Bags,
        b: Option<&'a Bags>,
    ) -> Result<Operands<'a>> {
        // All kernels share the narrowest one's coordinates, which f32 must hold for the widest too.
        let within =
            |wide: &Kernel| kernels.iter().all(|narrow| wide.bandwidth() <= 1e6 * narrow.bandwidth());
        ensure!(
            kernels.iter().all(within),
            Argument,
            "bandwidths that share a pass must be within a factor of 1e6"
        );
        // Centring on `b` keeps a new bag's rounding independent of the bags predicted with it.
        let frame = Frame::new(b.unwrap_or(a), kernels, self.precision);
        let pack = |bags| Packed::new(self.job, bags, &frame).map(|packed| (bags, packed));
        Ok(Operands { engine: self, kernels, a: pack(a)?, b: b.map(pack).transpose()? })
    }
}

impl Operands<'_> {
    fn pairs(&self) -> Pairs<'_> {
        match &self.b {
            Some((_, columns)) => Pairs { rows: &self.a.1, columns, shape: Shape::Rectangle },
            None => Pairs { rows: &self.a.1, columns: &self.a.1, shape: Shape::Triangle },
        }
    }

    fn sums(&self, pairs: Pairs) -> Result<Vec<Array2<f64>>> {
        for_backend!(self.engine.backend, device => device.gram(self.engine.job, pairs, self.kernels))
    }

    /// G for each kernel, from one pass over the pairs.
    pub(crate) fn grams(&self) -> Result<Vec<Array2<f64>>> {
        let mut grams = self.sums(self.pairs())?;
        if self.b.is_none() {
            grams.iter_mut().try_for_each(|half| add_transpose(self.engine.job, half))?;
        }
        Ok(grams)
    }

    /// G_ii of the bags of `a`, for each kernel.
    pub(crate) fn self_terms(&self) -> Result<Vec<Vec<f64>>> {
        let halves = self.sums(Pairs { rows: &self.a.1, columns: &self.a.1, shape: Shape::Diagonal })?;
        Ok(halves.iter().map(|half| half.iter().map(|value| 2.0 * value).collect()).collect())
    }
}

/// M ← M + Mᵀ, which is exactly symmetric.
fn add_transpose(job: &Job, matrix: &mut Array2<f64>) -> Result<()> {
    // Squares of this size keep both the rows and the columns in cache.
    const SQUARE: usize = 16;
    let size = matrix.nrows();
    let values = crate::runtime::memory::flat_mut(matrix);
    for top in (0..size).step_by(SQUARE) {
        job.poll()?;
        for left in (0..=top).step_by(SQUARE) {
            for row in top..size.min(top + SQUARE) {
                for column in left..(row + 1).min(left + SQUARE) {
                    let sum = values[row * size + column] + values[column * size + row];
                    (values[row * size + column], values[column * size + row]) = (sum, sum);
                }
            }
        }
    }
    Ok(())
}
