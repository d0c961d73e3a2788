//! The packed layout that every back end reads: 64 points side by side, one feature to a line.

use std::ops::Range;

use super::lines::{Line, Real};
use crate::runtime::{Job, Result, memory};

/// Points in a panel. A tile is the pairs between two panels.
pub(crate) const PANEL: usize = 64;
/// Panels in one parallel task of packing.
pub(super) const PANELS_PER_TASK: usize = 16;

/// Panels of equally many lines.
pub(super) struct Panels<T> {
    lines: Vec<Line<T>>,
    height: usize,
}

impl<T: Real> Panels<T> {
    pub(super) fn zeros(count: usize, height: usize) -> Result<Self> {
        Ok(Self { lines: memory::zeros(count, height, "the packed points")?, height })
    }

    /// `count` panels, made by all threads. `work` is given the number of a panel, and its lines as zeros.
    pub(super) fn filled(
        job: &Job,
        count: usize,
        height: usize,
        work: impl Fn(usize, &mut [Line<T>]) + Sync,
    ) -> Result<Self> {
        let lines = job.filled(
            (count, height),
            PANELS_PER_TASK,
            "the packed points",
            || (),
            |(), first, lines| {
                lines.chunks_mut(height).zip(first..).for_each(|(lines, panel)| work(panel, lines));
            },
        )?;
        Ok(Self { lines, height })
    }

    pub(super) fn panel(&self, index: usize) -> &[Line<T>] {
        &self.lines[index * self.height..][..self.height]
    }

    pub(super) fn lines(&self, panels: Range<usize>) -> &[Line<T>] {
        &self.lines[panels.start * self.height..panels.end * self.height]
    }

    pub(super) fn panel_mut(&mut self, index: usize) -> &mut [Line<T>] {
        &mut self.lines[index * self.height..][..self.height]
    }

    /// Consecutive groups of `count` panels.
    pub(super) fn groups_mut(&mut self, count: usize) -> std::slice::ChunksMut<'_, Line<T>> {
        self.lines.chunks_mut(count * self.height)
    }
}

/// A panel of points: the coordinates, then −|x|²/2, then the weights. Unused lanes hold zeros.
#[derive(Clone, Copy)]
pub(super) struct PointPanel<'a, T> {
    pub(super) coordinates: &'a [Line<T>],
    pub(super) half_norms: &'a Line<T>,
    pub(super) weights: &'a Line<T>,
    pub(super) len: usize,
}

impl<'a, T> PointPanel<'a, T> {
    /// The lines that follow the coordinates.
    pub(super) const EXTRA_LINES: usize = 2;

    pub(super) fn new(lines: &'a [Line<T>], len: usize) -> Self {
        let dim = lines.len() - Self::EXTRA_LINES;
        Self { coordinates: &lines[..dim], half_norms: &lines[dim], weights: &lines[dim + 1], len }
    }
}
