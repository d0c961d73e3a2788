//! What the kernels take: field for field the structs of the same names in `kernels/`, which explain them.

use super::handles::Address;

/// Kernels in one launch.
pub(super) const MOST_TERMS: usize = 4;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Constants<T> {
    pub(super) factor: T,
    pub(super) weight: T,
    pub(super) parameters: [T; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Term {
    pub(super) narrow: Constants<f32>,
    pub(super) wide: Constants<f64>,
    pub(super) formula: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Block {
    pub(super) narrow: Address,
    pub(super) wide: Address,
    pub(super) halves: Address,
    pub(super) norms: Address,
    pub(super) bounds: Address,
    pub(super) bags: Address,
    pub(super) segment_at: Address,
    pub(super) segments: i32,
    pub(super) panels: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct SplitPoints {
    pub(super) narrow: Address,
    pub(super) halves: Address,
    pub(super) norms: Address,
    pub(super) panels: i32,
    pub(super) dim: i32,
    pub(super) steps: i32,
    pub(super) grid: f32,
    pub(super) dither: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct SplitSources {
    pub(super) narrow: Address,
    pub(super) sources: Address,
    pub(super) panels: i32,
    pub(super) dim: i32,
    pub(super) octets: i32,
    pub(super) scale: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Transform {
    pub(super) cofactors: Address,
    pub(super) moments: Address,
    pub(super) knots: Address,
    pub(super) knot_count: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Rows {
    pub(super) values: Address,
    pub(super) weights: Address,
    pub(super) transform: Transform,
    pub(super) centre: Address,
    pub(super) element: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct PackRows {
    pub(super) rows: Rows,
    pub(super) bounds: Address,
    pub(super) bag_sizes: Address,
    pub(super) segment_at: Address,
    pub(super) narrow: Address,
    pub(super) wide: Address,
    pub(super) scale: f64,
    pub(super) panels: i32,
    pub(super) segments: i32,
    pub(super) dim: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Pairs {
    pub(super) rows: Block,
    pub(super) columns: Block,
    pub(super) terms: Address,
    pub(super) unit: f64,
    pub(super) term_count: i32,
    pub(super) dim: i32,
    pub(super) chunk: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Gram {
    pub(super) pairs: Pairs,
    pub(super) pieces: Address,
    pub(super) row_pieces: i32,
    pub(super) column_pieces: i32,
    pub(super) triangle: i32,
    pub(super) diagonal: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct SumPieces {
    pub(super) input: Address,
    pub(super) output: Address,
    pub(super) bounds: Address,
    pub(super) unit: i32,
    pub(super) outer: i32,
    pub(super) pieces: i32,
    pub(super) segments: i32,
    pub(super) inner: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct AddSums {
    pub(super) sums: Address,
    pub(super) row_bags: Address,
    pub(super) column_bags: Address,
    pub(super) totals: [Address; MOST_TERMS],
    pub(super) weights: [f64; MOST_TERMS],
    pub(super) strides: [i64; 2],
    pub(super) terms: i32,
    pub(super) rows: i32,
    pub(super) columns: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Gradient {
    pub(super) pairs: Pairs,
    pub(super) upstream: Address,
    pub(super) pulls: Address,
    pub(super) sources: Address,
    pub(super) source_scale: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct UnpackPulls {
    pub(super) pulls: Address,
    pub(super) rows: Address,
    pub(super) largest_upstream: Address,
    pub(super) factor: f64,
    pub(super) count: i32,
    pub(super) dim: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct CopyBytes {
    pub(super) from: Address,
    pub(super) to: Address,
    pub(super) count: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct GatherRows {
    pub(super) source: Address,
    pub(super) rows: Address,
    pub(super) output: Address,
    pub(super) count: i64,
    pub(super) columns: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ScatterRows {
    pub(super) source: Address,
    pub(super) bounds: Address,
    pub(super) members: Address,
    pub(super) output: Address,
    pub(super) count: i64,
    pub(super) columns: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Factor {
    pub(super) values: Address,
    pub(super) outer_stride: i64,
    pub(super) inner_stride: i64,
    pub(super) outer_count: i32,
    pub(super) ones_at_outer: i32,
    pub(super) ones_at_inner: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Product {
    pub(super) left: Factor,
    pub(super) right: Factor,
    pub(super) output: Address,
    pub(super) gate: Address,
    pub(super) inner_count: i32,
    pub(super) chunk: i32,
    pub(super) rectify: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct AddChunks {
    pub(super) chunks: Address,
    pub(super) totals: Address,
    pub(super) length: i64,
    pub(super) count: i32,
    pub(super) fresh: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Normalise {
    pub(super) input: Address,
    pub(super) other: Address,
    pub(super) shortest: f64,
    pub(super) rows: i64,
    pub(super) columns: i32,
    pub(super) backward: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Adam {
    pub(super) gradient: Address,
    pub(super) means: Address,
    pub(super) squares: Address,
    pub(super) weights: Address,
    pub(super) count: i64,
    pub(super) rate: f32,
    pub(super) mean_decay: f32,
    pub(super) square_decay: f32,
    pub(super) epsilon: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct SphereAdam {
    pub(super) adam: Adam,
    pub(super) rows: Address,
    pub(super) columns: i64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Outer {
    pub(super) gram: Address,
    pub(super) terms: Address,
    pub(super) radial_count: i32,
    pub(super) term_count: i32,
    pub(super) size: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Density {
    pub(super) outer: Outer,
    pub(super) density: Address,
    pub(super) shares: Address,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct LossGradient {
    pub(super) outer: Outer,
    pub(super) density: Address,
    pub(super) barrier: Address,
    pub(super) upstream: Address,
    pub(super) per_distance: f64,
    pub(super) per_density: f64,
    pub(super) trace: f64,
    pub(super) through_trace: f64,
    pub(super) resolution: f64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ReduceRows {
    pub(super) values: Address,
    pub(super) results: Address,
    pub(super) rows: i64,
    pub(super) columns: i64,
    pub(super) largest: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct AddTranspose {
    pub(super) matrix: Address,
    pub(super) size: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct SymmetricWindow {
    pub(super) matrix: Address,
    pub(super) output: Address,
    pub(super) largest: Address,
    pub(super) size: i64,
    pub(super) first_row: i64,
    pub(super) first_column: i64,
    pub(super) rows: i64,
    pub(super) columns: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct WideProduct {
    pub(super) left: Address,
    pub(super) right: Address,
    pub(super) output: Address,
    pub(super) left_strides: [i64; 2],
    pub(super) right_strides: [i64; 2],
    pub(super) rows: i64,
    pub(super) columns: i64,
    pub(super) inner_count: i64,
    pub(super) symmetric: i32,
}
