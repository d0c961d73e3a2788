//! Row-major points that the device packs itself.

use std::ops::Range;
use std::sync::Arc;

use super::arguments;
use super::driver::{Driver, LANDMARKS};
use super::handles::{Address, Byte, bytes_of};
use super::memory::{Memory, address_of};
use super::transfers::{BYTES_PER_TASK, Conveyor};
use crate::bags::{Bags, Transform, Values, for_values};
use crate::engine::panels::PANEL;
use crate::runtime::{Job, Result, memory};

/// As in `kernels/packing.cuh`.
#[derive(Clone, Copy)]
pub(super) enum Element {
    F64,
    F32,
    F16,
    BF16,
}

impl Element {
    fn of(bags: &Bags) -> Self {
        match bags.values() {
            Values::F64(_) => Self::F64,
            Values::F32(_) => Self::F32,
            Values::F16(_) => Self::F16,
            Values::BF16(_) => Self::BF16,
        }
    }

    fn size(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::BF16 => 2,
        }
    }
}

/// Rows on the device, in bags. Whoever makes this keeps the memory alive.
#[derive(Clone, Copy)]
pub(super) struct DeviceRows<'a> {
    pub(super) values: Address,
    /// Null for equal weights within each bag.
    pub(super) weights: Address,
    pub(super) element: Element,
    pub(super) offsets: &'a [usize],
    /// What becomes of the values, unless they stay as they are, around the origin.
    pub(super) map: Option<&'a Map>,
}

impl<'a> DeviceRows<'a> {
    /// The most that a point of `bags` takes, with its weight.
    pub(super) fn bytes_per_point(bags: &Bags) -> usize {
        (bags.dim() * Element::of(bags).size()).next_multiple_of(size_of::<f64>()) + size_of::<f64>()
    }

    /// Sends the points in their own type, which last until the conveyor's next block. They are not counts.
    pub(super) fn send(job: &Job, conveyor: &mut Conveyor, bags: &'a Bags) -> Result<Self> {
        let (element, count, offsets) = (Element::of(bags), bags.point_count(), bags.offsets());
        let (row, weight) = (bags.dim() * element.size(), size_of::<f64>());
        let weight_bytes = if bags.is_weighted() { count * weight } else { 0 };
        let stored: &[Byte] = for_values!(bags.values(), values => bytes_of(values));
        let first = conveyor.send(weight_bytes + count * row, |bytes| {
            let (weights, values) = bytes.split_at_mut(weight_bytes);
            let step = BYTES_PER_TASK / weight;
            job.for_each(weights.chunks_mut(step * weight).zip((0..).step_by(step)), |(out, first)| {
                for (out, point) in out.chunks_mut(weight).zip(bags.rows_in(first..count)) {
                    out.copy_from_slice(bytes_of(&[point.weight]));
                }
            })?;
            let step = BYTES_PER_TASK.div_ceil(row);
            job.for_each(values.chunks_mut(step * row).zip((0..).step_by(step)), |(mut out, mut point)| {
                // A bag's rows lie together.
                while !out.is_empty() {
                    let bag = bags.bag_of(point);
                    let len = out.len().min((offsets[bag + 1] - point) * row);
                    let run = out.split_off_mut(..len).expect("the length is at most that of the rest");
                    run.copy_from_slice(&stored[bags.row(bag, point).stored * row..][..len]);
                    point += len / row;
                }
            })
        })?;
        let weights = if bags.is_weighted() { first } else { 0 };
        Ok(Self { values: first + weight_bytes as Address, weights, element, offsets, map: None })
    }

    /// The rows that some panels hold, if all are packed in their own order.
    pub(super) fn in_panels(&self, panels: Range<usize>) -> Range<usize> {
        panels.start * PANEL..self.offsets[self.offsets.len() - 1].min(panels.end * PANEL)
    }

    /// Those from row `first` on.
    pub(super) fn arguments(&self, first: usize, dim: usize) -> arguments::Rows {
        let table = |which: fn(&Map) -> Option<&Memory<f64>>| address_of(self.map.and_then(which));
        arguments::Rows {
            values: self.values + (first * dim * self.element.size()) as Address,
            weights: if self.weights == 0 { 0 } else { self.weights + (first * size_of::<f64>()) as Address },
            transform: arguments::Transform {
                cofactors: table(|map| map.cofactors.as_ref()),
                moments: table(|map| map.moments.as_ref()),
                knots: table(|map| map.knots.as_ref()),
                knot_count: self.map.map_or(0, |map| map.knot_count as i32),
            },
            centre: table(|map| Some(&map.centre)),
            element: self.element as i32,
        }
    }
}

/// How points come to lie among some landmarks: a transform's tables, and the centre of a frame.
pub(super) struct Map {
    cofactors: Option<Memory<f64>>,
    moments: Option<Memory<f64>>,
    knots: Option<Memory<f64>>,
    knot_count: usize,
    centre: Memory<f64>,
}

impl Map {
    pub(super) fn new(driver: &Arc<Driver>, transform: &Transform, centre: &[f64]) -> Result<Self> {
        let upload = |values: &[f64]| Memory::upload(driver, values, LANDMARKS);
        let mut map =
            Self { cofactors: None, moments: None, knots: None, knot_count: 0, centre: upload(centre)? };
        assert!(transform.fits(centre.len()));
        match transform {
            Transform::None => {}
            Transform::Standardise(moments) => map.moments = Some(upload(moments.as_flattened())?),
            Transform::Asinh(cofactors, moments) => {
                (map.cofactors, map.moments) =
                    (Some(upload(cofactors)?), Some(upload(moments.as_flattened())?));
            }
            Transform::Rank(features) => {
                map.knot_count = features.iter().map(|lines| lines.knots().len()).fold(2, usize::max);
                let mut table = memory::reserved(features.len() * map.knot_count, LANDMARKS)?;
                for knots in features.iter().map(|lines| lines.knots()) {
                    table.extend((0..map.knot_count).map(|knot| knots[knot.min(knots.len() - 1)]));
                }
                map.knots = Some(upload(table.as_flattened())?);
            }
        }
        Ok(map)
    }
}
