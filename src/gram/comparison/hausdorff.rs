//! The Hausdorff distance. A point's search ends at the first neighbour that is too near to raise the maximum.

use ndarray::Array2;
use pulp::Simd;

use super::pairwise;
use crate::bags::Bags;
use crate::engine::{Line, Real};
use crate::runtime::{GoOn, Job, Result, memory, vectorised};

const LANES: usize = 8;
const VECTORS: usize = 4;
const PANEL: usize = VECTORS * LANES;
/// Lines of coordinates between two looks at whether the call was cancelled.
const LINES_PER_POLL: usize = 1 << 16;

/// One feature of the points of a panel.
type Feature = [Vector; VECTORS];
/// cbindgen:ignore
type Vector = Line<f64, LANES>;

/// A bag's points of positive weight, in panels of `dim` lines. Copies of the last fill the last panel.
struct Support {
    lines: Vec<Feature>,
    len: usize,
    dim: usize,
}

impl Support {
    fn new(bags: &Bags, bag: usize) -> Result<Self> {
        let rows = || bags.rows_of(bag).filter(|row| row.weight > 0.0);
        let (len, dim) = (rows().count(), bags.dim());
        let mut lines: Vec<Feature> = memory::zeros(len.div_ceil(PANEL), dim, "the packed points")?;
        let (mut rows, mut point) = (rows(), vec![0.0; dim]);
        for panel in lines.chunks_mut(dim) {
            for lane in 0..PANEL {
                if let Some(row) = rows.next() {
                    bags.read(row.stored, &mut point);
                }
                panel
                    .iter_mut()
                    .zip(&point)
                    .for_each(|(line, value)| line[lane / LANES].0[lane % LANES] = *value);
            }
        }
        Ok(Self { lines, len, dim })
    }

    #[inline(always)]
    fn panel(&self, index: usize) -> &[Feature] {
        &self.lines[index * self.dim..][..self.dim]
    }

    /// The largest squared distance from one of these points to the nearest of `other`, or `largest` if that is more.
    #[inline(always)]
    fn farthest_from(&self, simd: impl Simd, other: &Self, mut largest: f64, go_on: GoOn) -> f64 {
        // Each search starts where the last ended, since neighbouring rows often have the same neighbours.
        let (panels, mut at, mut work) = (other.len.div_ceil(PANEL), 0, 0);
        'points: for point in 0..self.len {
            let mut nearest = f64::INFINITY;
            for _ in 0..panels {
                work += self.dim;
                if work > LINES_PER_POLL {
                    if !go_on() {
                        return largest;
                    }
                    work = 0;
                }
                let squares =
                    squares_to::<VECTORS>(simd, self.panel(point / PANEL), point % PANEL, other.panel(at));
                nearest = nearest.min(least(simd, squares));
                if nearest <= largest {
                    continue 'points;
                }
                at = if at + 1 == panels { 0 } else { at + 1 };
            }
            largest = nearest;
        }
        largest
    }
}

/// Both directions from one visit to each pair, if `small` fits in `N` vectors.
#[inline(always)]
fn against_small<const N: usize>(simd: impl Simd, large: &Support, small: &Support) -> f64 {
    let (mut nearest, mut largest) = ([Vector::splat(f64::INFINITY); N], 0.0_f64);
    for point in 0..large.len {
        let squares = squares_to::<N>(simd, large.panel(point / PANEL), point % PANEL, small.panel(0));
        for (nearest, squares) in nearest.iter_mut().zip(squares) {
            *nearest = f64::lower(simd, *nearest, squares);
        }
        largest = largest.max(least(simd, squares));
    }
    for nearest in &mut nearest {
        *nearest = f64::difference(simd, Vector::splat(0.0), *nearest);
    }
    largest.max(least(simd, nearest).abs())
}

#[inline(always)]
fn least<S: Simd, const N: usize>(simd: S, vectors: [Vector; N]) -> f64 {
    let mut lowest = simd.splat_f64s(f64::INFINITY);
    for vector in &vectors {
        for &part in S::as_simd_f64s(&vector.0).0 {
            lowest = simd.min_f64s(lowest, part);
        }
    }
    simd.reduce_min_f64s(lowest)
}

#[inline(always)]
fn squared_distance(simd: impl Simd, first: &Support, second: &Support, go_on: GoOn) -> f64 {
    let (small, large) = if first.len < second.len { (first, second) } else { (second, first) };
    let short = large.lines.len() * PANEL <= LINES_PER_POLL;
    match small.len.div_ceil(LANES) {
        1 if short => against_small::<1>(simd, large, small),
        2 if short => against_small::<2>(simd, large, small),
        3 if short => against_small::<3>(simd, large, small),
        VECTORS if short => against_small::<VECTORS>(simd, large, small),
        _ => second.farthest_from(simd, first, first.farthest_from(simd, second, 0.0, go_on), go_on),
    }
}

/// From one point of a panel to each point in the first `N` vectors of another.
#[inline(always)]
fn squares_to<const N: usize>(
    simd: impl Simd,
    panel: &[Feature],
    lane: usize,
    other: &[Feature],
) -> [Vector; N] {
    let mut squares = [Vector::splat(0.0); N];
    for (own, line) in panel.iter().zip(other) {
        let own = Vector::splat(own[lane / LANES].0[lane % LANES]);
        for (squares, &values) in squares.iter_mut().zip(line) {
            let gaps = f64::difference(simd, values, own);
            *squares = f64::fused(simd, gaps, gaps, *squares);
        }
    }
    squares
}

/// The squared distances.
pub(super) fn distances(job: &Job, a: &Bags, b: Option<&Bags>) -> Result<Array2<f64>> {
    let supports = |bags: &Bags| job.map(bags.len(), |bag, _| Support::new(bags, bag));
    let (rows, columns) = (supports(a)?, b.map(supports).transpose()?);
    pairwise(job, a.len(), b.map(Bags::len), |row, column, go_on| {
        let first = &rows[row];
        let second = &columns.as_ref().unwrap_or(&rows)[column];
        vectorised!(simd => squared_distance(simd, first, second, go_on))
    })
}
