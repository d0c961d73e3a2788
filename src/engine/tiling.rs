//! Cuts a pass into tasks: pairs of blocks of panels. The cuts depend on the data alone, never on the
//! number of threads, so sums that follow the order of the tasks are reproducible.

use std::ops::Range;

use super::Pairs;
use super::frame::{FORMS, Form};
use super::packing::Packed;

/// Which pairs of points a pass covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// Every row point with every column point.
    Rectangle,
    /// One set with itself, each pair of panels once. A panel with itself counts half, so G is T + Tᵀ.
    Triangle,
    /// The part of the triangle within bags. The result has one column, G_ii / 2.
    Diagonal,
}

/// Consecutive panels of one form.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub(super) panels: Range<usize>,
    pub(super) segments: Range<usize>,
    pub(super) form: Form,
}

#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub(super) rows: &'a Block,
    pub(super) columns: &'a Block,
}

impl Task<'_> {
    pub(super) fn form(&self) -> Form {
        self.rows.form.min(self.columns.form)
    }

    /// Those of the rows and of the columns.
    pub(super) fn segments(&self) -> [Range<usize>; 2] {
        [self.rows.segments.clone(), self.columns.segments.clone()]
    }

    pub(super) fn tile_count(&self) -> usize {
        self.rows.panels.len() * self.columns.panels.len()
    }
}

/// The largest block, in panels and in segments, which bounds the size of a task's result.
#[derive(Clone, Copy)]
pub(super) struct BlockSize {
    pub(super) panels: usize,
    pub(super) segments: usize,
}

pub(super) struct Tiling<'a> {
    pairs: Pairs<'a>,
    row_blocks: Vec<Block>,
    column_blocks: Vec<Block>,
}

impl<'a> Tiling<'a> {
    pub(super) fn new(pairs: Pairs<'a>, size: BlockSize) -> Self {
        Self { pairs, row_blocks: blocks(pairs.rows, size), column_blocks: blocks(pairs.columns, size) }
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = Task<'_>> {
        self.row_blocks.iter().enumerate().flat_map(move |(index, rows)| {
            let partners = match self.pairs.shape {
                Shape::Rectangle => &self.column_blocks[..],
                Shape::Triangle | Shape::Diagonal => &self.column_blocks[..=index],
            };
            FORMS
                .into_iter()
                .flat_map(move |form| self.relevant(rows, partners, form))
                .map(move |columns| Task { rows, columns })
        })
    }

    /// The partners of one form; for the diagonal, only those that can share a bag with `rows`.
    fn relevant<'b>(&self, rows: &Block, partners: &'b [Block], form: Form) -> &'b [Block] {
        let partners = &partners[partners.partition_point(|block| block.form < form)..];
        let partners = &partners[..partners.partition_point(|block| block.form == form)];
        if self.pairs.shape != Shape::Diagonal {
            return partners;
        }
        let bags = |block: &Block| bag_span(self.pairs.rows, block.segments.clone());
        let wanted = bags(rows);
        let partners = &partners[partners.partition_point(|block| bags(block).end <= wanted.start)..];
        &partners[..partners.partition_point(|block| bags(block).start < wanted.end)]
    }
}

impl Pairs<'_> {
    /// Whether a Gaussian or an exponential kernel is above 2⁻¹⁰⁰ throughout a tile. Inner products take the dot
    /// form only if the kernel stays below 1e12, and so an exponential one above 1e-12.
    pub(super) fn is_moderate(&self, row_panel: usize, column_panel: usize) -> bool {
        self.rows.layout[row_panel].form.max(self.columns.layout[column_panel].form) == Form::Dot
            && (!self.rows.frame.radial || self.rows.frame.least_dot_exponent() > -100.0)
    }

    /// What a tile counts for: 0 if the pass leaves it out, and 1/2 for a panel with itself.
    pub(super) fn tile_share(&self, row_panel: usize, column_panel: usize) -> f64 {
        let bags = |panel| bag_span(self.rows, self.rows.segments_of(panel..panel + 1));
        let apart = || {
            let (rows, columns) = (bags(row_panel), bags(column_panel));
            rows.end <= columns.start || columns.end <= rows.start
        };
        match self.shape {
            Shape::Rectangle => 1.0,
            _ if row_panel == column_panel => 0.5,
            _ if row_panel < column_panel => 0.0,
            Shape::Diagonal if apart() => 0.0,
            _ => 1.0,
        }
    }
}

/// The range of bags that segments of one form lie in.
fn bag_span(packed: &Packed, segments: Range<usize>) -> Range<usize> {
    packed.segments[segments.start]..packed.segments[segments.end - 1] + 1
}

pub(super) fn blocks(packed: &Packed, size: BlockSize) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for (panel, layout) in packed.layout.iter().enumerate() {
        let segments = packed.segments_of(panel..panel + 1);
        match blocks.last_mut() {
            Some(block)
                if block.form == layout.form
                    && block.panels.len() < size.panels
                    && segments.end - block.segments.start <= size.segments =>
            {
                (block.panels.end, block.segments.end) = (panel + 1, segments.end);
            }
            _ => blocks.push(Block { panels: panel..panel + 1, segments, form: layout.form }),
        }
    }
    blocks
}
