//! The Hausdorff distance. A point's search ends at the first neighbour that is too near to raise the maximum.

use ndarray::Array2;

use super::pairwise;
use crate::bags::Bags;
use crate::runtime::{GoOn, Job, Result, memory, vectorised};

const PANEL: usize = 32;
/// Lines of coordinates between two looks at whether the call was cancelled.
const LINES_PER_POLL: usize = 1 << 16;

/// One feature of some points.
type Line = [f64; PANEL];

/// A bag's points of positive weight, in panels of `dim` lines. Copies of the last fill the last panel.
struct Support {
    lines: Vec<Line>,
    len: usize,
    dim: usize,
}

impl Support {
    fn new(bags: &Bags, bag: usize) -> Result<Self> {
        let rows = || bags.rows_of(bag).filter(|row| row.weight > 0.0);
        let (len, dim) = (rows().count(), bags.dim());
        let mut lines: Vec<Line> = memory::zeros(len.div_ceil(PANEL), dim, "the packed points")?;
        let (mut rows, mut point) = (rows(), vec![0.0; dim]);
        for panel in lines.chunks_mut(dim) {
            for lane in 0..PANEL {
                if let Some(row) = rows.next() {
                    bags.read(row.stored, &mut point);
                }
                panel.iter_mut().zip(&point).for_each(|(line, value)| line[lane] = *value);
            }
        }
        Ok(Self { lines, len, dim })
    }

    #[inline(always)]
    fn panel(&self, index: usize) -> &[Line] {
        &self.lines[index * self.dim..][..self.dim]
    }

    /// The largest squared distance from one of these points to the nearest of `other`, or `largest` if that is more.
    #[inline(always)]
    fn farthest_from(&self, other: &Self, mut largest: f64, go_on: GoOn) -> f64 {
        // Each search starts where the last ended, since neighbouring rows often have the same neighbours.
        let (panels, mut at, mut work) = (other.len.div_ceil(PANEL), 0, 0);
        'points: for point in 0..self.len {
            let mut nearest = [f64::INFINITY; PANEL];
            for _ in 0..panels {
                work += self.dim;
                if work > LINES_PER_POLL {
                    if !go_on() {
                        return largest;
                    }
                    work = 0;
                }
                let squares = squares_to(self.panel(point / PANEL), point % PANEL, other.panel(at));
                if squares.iter().fold(false, |near, &square| near | (square <= largest)) {
                    continue 'points;
                }
                for (nearest, square) in nearest.iter_mut().zip(squares) {
                    *nearest = if square < *nearest { square } else { *nearest };
                }
                at = if at + 1 == panels { 0 } else { at + 1 };
            }
            largest = nearest.into_iter().fold(f64::INFINITY, f64::min);
        }
        largest
    }
}

/// From one point of a panel to each point of another.
#[inline(always)]
fn squares_to(panel: &[Line], lane: usize, other: &[Line]) -> Line {
    let mut squares = [0.0; PANEL];
    for (own, line) in panel.iter().zip(other) {
        for (square, value) in squares.iter_mut().zip(line) {
            *square += (value - own[lane]) * (value - own[lane]);
        }
    }
    squares
}

/// The squared distances.
pub(super) fn distances(job: &Job, a: &Bags, b: Option<&Bags>) -> Result<Array2<f64>> {
    let supports = |bags: &Bags| job.map(bags.len(), |bag, _| Support::new(bags, bag));
    let (rows, columns) = (supports(a)?, b.map(supports).transpose()?);
    pairwise(job, a.len(), b.map(Bags::len), |row, column, go_on| {
        let (first, second) = (&rows[row], &columns.as_ref().unwrap_or(&rows)[column]);
        vectorised!(_simd => second.farthest_from(first, first.farthest_from(second, 0.0, go_on), go_on))
    })
}
