//! Passes over a cohort, a few whole bags at a time. The sizes alone cut the batches, so a result has the same bits
//! whether the points are owned, borrowed or read.

use std::ops::Range;
use std::sync::Arc;

use super::{Bags, Element, Values, for_values};
use crate::runtime::{Job, Result, memory};

/// A batch ends with the bag that brings it to this many values.
pub(super) const VALUES_PER_BATCH: usize = 1 << 24;
/// Work that gives a long row for each bag takes no more than this many at a time.
pub(crate) const BAGS_PER_BATCH: usize = 4096;

impl Bags {
    /// The number of coordinates that are stored for the bags before `bag`.
    fn values_before(&self, bag: usize) -> usize {
        let own = if self.tally().is_some() { 0 } else { self.offsets[bag].saturating_mul(self.dim) };
        self.panels.iter().fold(own, |sum, panel| sum.saturating_add(panel.values_before(bag)))
    }

    /// Whether there are more points than a batch needs.
    pub(crate) fn is_large(&self) -> bool {
        self.values_before(self.len()) > VALUES_PER_BATCH
    }

    pub(crate) fn batches(&self, most_bags: usize) -> Vec<Range<usize>> {
        let (mut batches, mut first) = (Vec::new(), 0);
        for end in 1..=self.len() {
            let values = self.values_before(end) - self.values_before(first);
            if values >= VALUES_PER_BATCH || end - first == most_bags || end == self.len() {
                batches.push(std::mem::replace(&mut first, end)..end);
            }
        }
        batches
    }

    /// Visits each batch, loaded, with the position of its first bag.
    pub(crate) fn for_each_batch(
        &self,
        job: &Job,
        most_bags: usize,
        mut visit: impl FnMut(usize, &Self) -> Result<()>,
    ) -> Result<()> {
        self.for_batches(job, self.batches(most_bags), |batch, loaded| visit(batch.start, loaded))
    }

    /// Visits some batches, loaded, each as its part of the work on all.
    pub(crate) fn for_batches(
        &self,
        job: &Job,
        batches: Vec<Range<usize>>,
        mut visit: impl FnMut(Range<usize>, &Self) -> Result<()>,
    ) -> Result<()> {
        // The first touch of fresh memory would cost more than copying the points into it.
        let mut spare = None;
        batches.into_iter().try_for_each(|batch| {
            let [from, to] =
                [batch.start, batch.end].map(|bag| self.offsets[bag] as f64 / self.point_count() as f64);
            job.part(from, to, || {
                let loaded = self
                    .subset(job, &batch.clone().collect::<Vec<usize>>())?
                    .loaded_into(job, spare.take())?;
                visit(batch, &loaded)?;
                spare = Arc::into_inner(loaded.values);
                Ok(())
            })
        })
    }

    /// These bags with the points that `map` gives for each batch, of which there are at most `most_points` in all.
    pub(crate) fn map_batches(
        &self,
        job: &Job,
        most_points: usize,
        mut map: impl FnMut(&Self) -> Result<Self>,
    ) -> Result<Self> {
        let mut stack = Stack::new(most_points, None);
        job.part(0.0, 0.0, || self.for_each_batch(job, usize::MAX, |_, batch| stack.push(&map(batch)?)))?;
        let Self { names, covariates, panel_name, categories, grouped_by_id, imputed, .. } = self.clone();
        Ok(Self { names, covariates, panel_name, categories, grouped_by_id, imputed, ..stack.into_bags() })
    }

    /// One bag's part of the stored `values`. It is not a count bag.
    #[inline(always)]
    pub(super) fn run_of<'a, T>(&self, values: &'a [T], bag: usize) -> &'a [T] {
        &values[self.starts[bag] * self.dim..][..self.size(bag) * self.dim]
    }
}

/// Joins bags of points that have the same features and element type, and are all weighted or all not.
pub(super) struct Stack {
    most_points: usize,
    spare: Option<Values>,
    /// The outline of the first bags, and the values of all.
    found: Option<(Bags, Values)>,
    offsets: Vec<usize>,
    weights: Vec<f64>,
}

impl Stack {
    /// `spare` has their element type.
    pub(super) fn new(most_points: usize, spare: Option<Values>) -> Self {
        Self { most_points, spare, found: None, offsets: vec![0], weights: Vec::new() }
    }

    pub(super) fn push(&mut self, bags: &Bags) -> Result<()> {
        fn append<T: Element>(values: &mut Vec<T>, bags: &Bags, room: Option<usize>) -> Result<()> {
            if let Some(room) = room {
                *values = memory::reused(std::mem::take(values), room, "the points")?;
            }
            let own = T::slice_of(bags.values()).expect("the bags have one element type");
            (0..bags.len()).for_each(|bag| values.extend_from_slice(bags.run_of(own, bag)));
            Ok(())
        }
        let room = self.found.is_none().then(|| self.most_points.saturating_mul(bags.dim));
        let mut blank = || self.spare.take().unwrap_or_else(|| bags.values.emptied());
        let (_, values) = self.found.get_or_insert_with(|| (bags.outline(&[0, 1]), blank()));
        for_values!(values, values => append(values, bags, room))?;
        let before = self.offsets[self.offsets.len() - 1];
        self.offsets.extend(bags.offsets[1..].iter().map(|end| before + end));
        self.weights.extend(bags.point_weights()?.unwrap_or_default());
        Ok(())
    }

    pub(super) fn into_bags(self) -> Bags {
        let (first, values) = self.found.expect("there are bags");
        let weights = (!self.weights.is_empty()).then(|| self.weights.into());
        Bags { values: values.into(), weights, ..first.outline(&self.offsets) }
    }
}
