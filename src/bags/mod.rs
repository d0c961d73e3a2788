//! Ragged, weighted sets of points, and the transforms fitted to them.

mod batches;
mod build;
mod categories;
mod census;
mod copying;
mod counts;
mod covariates;
mod entries;
mod external;
mod features;
mod grouping;
mod imputation;
mod item_space;
mod items;
mod median;
mod mismatch;
mod missing;
mod moments;
mod order;
mod panels;
mod points;
mod portions;
mod ranks;
mod regrouping;
mod sampling;
mod saving;
mod source;
mod summaries;
mod tiles;
mod transform;
mod trend;
mod unwanted;

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

pub(crate) use batches::BAGS_PER_BATCH;
use batches::Stack;
pub(crate) use build::build;
pub(crate) use census::{Census, Usage};
pub(crate) use counts::build_counts;
pub use counts::{Counts, Ids, ItemSpace};
pub(crate) use covariates::{Column, Covariate};
use external::External;
pub(crate) use external::{borrow, from_reader};
pub use grouping::Grouping;
pub(crate) use grouping::number_text;
pub(crate) use items::{Items, Tally};
pub(crate) use median::{median, median_distance, pooled_sample};
pub use mismatch::check_columns;
pub(crate) use order::{BagMoments, print_of_point};
pub(crate) use panels::join_panels;
pub use points::Points;
use points::for_points;
pub(crate) use points::{Element, Values, for_values};
pub(crate) use portions::Slice;
pub use source::{Lender, Slot};
pub(crate) use transform::Transform;

use crate::runtime::{Job, Report, Result, ensure, memory};

/// Rows in one parallel task of a pass over points.
pub(crate) const ROWS_PER_TASK: usize = 1024;
/// Values of one feature that are handled together.
pub(crate) const VALUES_PER_BLOCK: usize = 256;

/// Bags of weighted points. They are immutable, and clones and subsets share their storage.
///
/// In count bags each point is an item, and has that item's coordinates, or none.
#[derive(Clone, Debug)]
pub struct Bags {
    values: Arc<Values>,
    /// Where the points are, if `values` has only their type. Such bags must be [loaded](Self::loaded) to be read.
    external: Option<External>,
    /// For count bags, which stored row each entry is. Otherwise entries and stored rows are the same.
    tally: Option<Tally>,
    /// By entry. They sum to 1 within each bag; `None` means equal weights.
    weights: Option<Arc<Vec<f64>>>,
    dim: usize,
    /// The entry at which each bag starts.
    starts: Arc<[usize]>,
    /// Bag `i` holds the points `offsets[i]..offsets[i + 1]`.
    offsets: Arc<[usize]>,
    names: Option<Arc<[String]>>,
    features: Option<Arc<[String]>>,
    /// The columns whose levels are among the features.
    categories: Arc<[String]>,
    covariates: Arc<[Covariate]>,
    /// The share of each bag's values that were filled in.
    imputed: Option<Arc<[f64]>>,
    /// If there are any, they hold the points. Each has these bags in this order, and has a `panel_name`.
    panels: Arc<[Bags]>,
    panel_name: Option<Arc<str>>,
    /// The caller never put these bags in an order, so nothing may be matched to them by position.
    grouped_by_id: bool,
    /// The caller's row of each point, where grouping moved it.
    caller_rows: Option<Arc<Vec<usize>>>,
    /// Whether this is a subset whose points, bag after bag, are in another order than the caller's rows.
    has_lost_row_order: bool,
}

/// What [`Bags`] know besides their points.
#[derive(Default)]
pub(crate) struct Naming {
    pub(crate) names: Option<Vec<String>>,
    pub(crate) features: Option<Vec<String>>,
    pub(crate) grouped_by_id: bool,
    pub(crate) caller_rows: Option<Vec<usize>>,
}

impl Bags {
    /// Takes finite, row-major values and normalised weights as they are.
    pub(crate) fn assemble(
        values: Values,
        dim: usize,
        offsets: &[usize],
        weights: Option<Vec<f64>>,
        naming: Naming,
    ) -> Self {
        Self {
            values: Arc::new(values),
            external: None,
            tally: None,
            weights: weights.map(Arc::new),
            dim,
            starts: offsets[..offsets.len() - 1].into(),
            offsets: offsets.into(),
            names: naming.names.map(Arc::from),
            features: naming.features.map(Arc::from),
            categories: Arc::default(),
            covariates: Arc::default(),
            imputed: None,
            panels: Arc::default(),
            panel_name: None,
            grouped_by_id: naming.grouped_by_id,
            caller_rows: naming.caller_rows.map(Arc::new),
            has_lost_row_order: false,
        }
    }

    /// The number of bags, which is at least one.
    #[expect(clippy::len_without_is_empty, reason = "bags are never empty")]
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// The number of features, which is 0 for count bags without item coordinates, and for bags with panels.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The number of points in all bags together.
    pub fn point_count(&self) -> usize {
        self.offsets[self.len()]
    }

    /// The number of points in each bag.
    pub fn sizes(&self) -> impl ExactSizeIterator<Item = usize> {
        self.offsets.windows(2).map(|ends| ends[1] - ends[0])
    }

    /// The bags' names or ids.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The features' names.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.features.as_deref()
    }

    /// The sizes, names and element type.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        report.add_count("bags", self.len());
        report.add_count("points", self.point_count());
        report.add_count("dim", self.dim);
        report.add_numbers("sizes", self.sizes().map(|size| size as f64));
        if !self.is_weighted() && self.tally.is_none() && !self.has_panels() {
            report.add_numbers("totals", self.sizes().map(|size| size as f64));
        }
        report.add_texts("dtype", [self.values.type_name()]);
        report.add_texts("storage", [self.storage()]);
        report.add_count("weighted", self.is_weighted().into());
        report.add_count("grouped_by_id", self.grouped_by_id.into());
        report.add_names("names", self.names());
        report.add_names("features", self.feature_names());
        report.add_names("categories", Some(&*self.categories).filter(|names| !names.is_empty()));
        self.imputed.iter().for_each(|shares| report.add_numbers("imputed", shares.iter().copied()));
        self.describe_items(&mut report);
        self.describe_panels(&mut report);
        report.add_texts("covariates", self.predictors().iter().map(|covariate| &covariate.name));
        report.add_texts("confounders", self.confounders().iter().map(|covariate| &covariate.name));
        report.add_count("bytes", self.bytes());
        report
    }

    /// The memory that these bags alone would take. A host's garbage collector cannot see it.
    fn bytes(&self) -> usize {
        fn width<T>(_: &[T]) -> usize {
            size_of::<T>()
        }
        let points = self.point_count();
        let row =
            self.dim * for_values!(&*self.values, values => width(values)) * usize::from(!self.has_reader());
        let stored = self.tally().map_or(points * row, |Tally { items, .. }| {
            let kernel = items.kernel.as_ref().map_or(0, |kernel| kernel.len() * size_of::<f64>());
            points * size_of::<u32>() + items.count * row + kernel
        });
        let panels: usize = self.panels.iter().map(Self::bytes).sum();
        stored + usize::from(self.is_weighted()) * points * size_of::<f64>() + panels
    }

    /// A copy of the points: in the caller's row order, or bag after bag for a subset.
    pub fn to_points(&self) -> Result<Array2<f64>> {
        self.require_coordinates("a copy of the points")?;
        let held = self.held_alone("a copy of the points")?;
        let mut points = memory::matrix(self.point_count(), self.dim, "the points")?;
        for (point, row) in memory::flat_mut(&mut points).chunks_mut(self.dim).zip(held.rows()) {
            held.read(row.stored, point);
        }
        self.in_caller_order(points)
    }

    pub(crate) fn subset(&self, job: &Job, chosen: &[usize]) -> Result<Self> {
        ensure!(!chosen.is_empty(), Argument, "a subset needs at least one bag");
        let mut offsets = vec![0];
        for &bag in chosen {
            ensure!(
                bag < self.len(),
                Argument,
                "there is no bag {} among {} bags",
                job.position(bag),
                self.len()
            );
            offsets.push(offsets[offsets.len() - 1] + self.size(bag));
        }
        Ok(Self {
            tally: self.tally().map(|tally| tally.subset(chosen)),
            starts: chosen.iter().map(|&bag| self.starts[bag]).collect(),
            offsets: offsets.into(),
            names: self.names().map(|names| chosen.iter().map(|&bag| names[bag].clone()).collect()),
            covariates: self.covariates.iter().map(|covariate| covariate.select(chosen)).collect(),
            imputed: self.imputed_shares().map(|shares| chosen.iter().map(|&bag| shares[bag]).collect()),
            panels: self.panels.iter().map(|panel| panel.subset(job, chosen)).collect::<Result<_>>()?,
            caller_rows: None,
            has_lost_row_order: self.has_lost_row_order || self.caller_rows.is_some() || !chosen.is_sorted(),
            ..self.clone()
        })
    }

    /// A [subset](Self::subset) of different bags. If they came from a table, its points keep the order of their rows.
    fn subset_in_rows(&self, job: &Job, chosen: &[usize]) -> Result<Self> {
        let subset = self.subset(job, chosen)?;
        if !self.grouped_by_id || self.has_lost_row_order || self.tally.is_some() {
            return Ok(subset);
        }
        let points = chosen.iter().flat_map(|&bag| self.offsets[bag]..self.offsets[bag + 1]);
        let caller_rows = Some(self.closed_up_rows(points));
        Ok(Self { caller_rows, has_lost_row_order: false, ..subset })
    }

    /// The caller's rows of some points, renumbered as if there were no others.
    fn closed_up_rows(&self, points: impl Iterator<Item = usize>) -> Arc<Vec<usize>> {
        let mut kept: Vec<usize> =
            points.map(|point| self.caller_rows().map_or(point, |rows| rows[point])).collect();
        let mut rising = kept.clone();
        rising.sort_unstable();
        kept.iter_mut().for_each(|row| *row = rising.partition_point(|other| other < row));
        Arc::new(kept)
    }

    /// The same bags with new points, given bag after bag. Count bags become point bags.
    pub(crate) fn with_values(
        &self,
        values: Values,
        dim: usize,
        features: Option<Arc<[String]>>,
    ) -> Result<Self> {
        Ok(Self {
            values: Arc::new(values),
            tally: None,
            weights: self.point_weights()?.map(Arc::new),
            dim,
            starts: self.offsets[..self.len()].into(),
            features,
            ..self.clone()
        })
    }

    /// The weight of each point, bag after bag, unless all are equal within their bags.
    pub(crate) fn point_weights(&self) -> Result<Option<Vec<f64>>> {
        if !self.is_weighted() {
            return Ok(None);
        }
        let mut weights = memory::reserved(self.point_count(), "the weights")?;
        weights.extend(self.rows().map(|row| row.weight));
        Ok(Some(weights))
    }

    /// Reorders a matrix that has a row for each point, bag after bag, to the caller's rows.
    pub(crate) fn in_caller_order(&self, by_point: Array2<f64>) -> Result<Array2<f64>> {
        let Some(caller_rows) = &self.caller_rows else { return Ok(by_point) };
        let mut by_row =
            memory::matrix(by_point.nrows(), by_point.ncols(), "a copy in the caller's row order")?;
        for (point, &row) in by_point.rows().into_iter().zip(caller_rows.iter()) {
            by_row.row_mut(row).assign(&point);
        }
        Ok(by_row)
    }

    pub(crate) fn size(&self, bag: usize) -> usize {
        self.offsets[bag + 1] - self.offsets[bag]
    }

    pub(crate) fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    pub(crate) fn is_grouped_by_id(&self) -> bool {
        self.grouped_by_id
    }

    pub(crate) fn has_lost_row_order(&self) -> bool {
        self.has_lost_row_order
    }

    pub(crate) fn caller_rows(&self) -> Option<&[usize]> {
        self.caller_rows.as_deref().map(Vec::as_slice)
    }

    /// The storage, indexed by [`Row::stored`].
    pub(crate) fn values(&self) -> &Values {
        &self.values
    }

    /// Point number `point`, which lies in `bag`.
    #[inline]
    pub(crate) fn row(&self, bag: usize, point: usize) -> Row {
        self.locator(bag)(point)
    }

    /// [`Self::row`] for many points of one bag.
    #[inline(always)]
    pub(crate) fn locator(&self, bag: usize) -> impl Fn(usize) -> Row {
        let start = self.starts[bag];
        let first = self.offsets[bag];
        let equal = 1.0 / self.size(bag) as f64;
        let items = self.tally().map(|tally| &tally.entries[..]);
        let weights = self.weights.as_deref().map(Vec::as_slice);
        move |point| {
            let entry = start + point - first;
            let stored = items.map_or(entry, |items| items[entry] as usize);
            Row { point, stored, weight: weights.map_or(equal, |weights| weights[entry]) }
        }
    }

    /// Every point, bag after bag.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
        self.rows_in(0..self.point_count())
    }

    #[inline]
    pub(crate) fn rows_of(&self, bag: usize) -> impl Iterator<Item = Row> {
        (self.offsets[bag]..self.offsets[bag + 1]).map(self.locator(bag))
    }

    /// The points with these rising numbers.
    #[inline]
    pub(crate) fn rows_in(&self, points: Range<usize>) -> impl Iterator<Item = Row> {
        let mut bag = self.bag_of(points.start).min(self.len() - 1);
        let (mut end, mut locate) = (self.offsets[bag + 1], self.locator(bag));
        points.map(
            #[inline(always)]
            move |point| {
                if point == end {
                    bag += 1;
                    (end, locate) = (self.offsets[bag + 1], self.locator(bag));
                }
                locate(point)
            },
        )
    }

    pub(crate) fn bag_of(&self, point: usize) -> usize {
        self.offsets.partition_point(|&offset| offset <= point) - 1
    }

    #[inline(always)]
    pub(crate) fn read(&self, stored: usize, point: &mut [f64]) {
        for_values!(&*self.values, values => {
            for (out, value) in point.iter_mut().zip(&values[stored * self.dim..][..self.dim]) {
                *out = value.widen();
            }
        });
    }

    /// One feature of several stored rows.
    #[inline(always)]
    pub(crate) fn read_feature(&self, stored: &[usize], feature: usize, out: &mut [f64]) {
        for_values!(&*self.values, values => {
            let (values, dim) = (&values[feature..], self.dim);
            for (out, stored) in out.iter_mut().zip(stored) {
                *out = values[stored * dim].widen();
            }
        });
    }

    /// Visits one feature of all points, with their weights, in blocks of up to [`VALUES_PER_BLOCK`].
    fn for_each_block(&self, feature: usize, visit: &mut dyn FnMut(&[f64], &[f64])) {
        let mut values = [0.0; VALUES_PER_BLOCK];
        let mut weights = [0.0; VALUES_PER_BLOCK];
        let mut len = 0;
        for bag in 0..self.len() {
            let locate = self.locator(bag);
            let mut next = self.offsets[bag];
            let end = self.offsets[bag + 1];
            while next < end {
                let count = (end - next).min(VALUES_PER_BLOCK - len);
                let slots = values[len..len + count].iter_mut().zip(&mut weights[len..]);
                for_values!(&*self.values, stored => for (index, (value, weight)) in slots.enumerate() {
                    let row = locate(next + index);
                    (*value, *weight) = (stored[row.stored * self.dim + feature].widen(), row.weight);
                });
                (next, len) = (next + count, len + count);
                if len == VALUES_PER_BLOCK || next == self.point_count() {
                    visit(&values[..len], &weights[..len]);
                    len = 0;
                }
            }
        }
    }

    pub(crate) fn value(&self, stored: usize, feature: usize) -> f64 {
        for_values!(&*self.values, values => values[stored * self.dim + feature].widen())
    }

    /// One feature of the `stored` rows. In so short a loop, their cache misses overlap.
    pub(crate) fn column(&self, feature: usize, stored: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let (stored, dim) = (stored.into_iter(), self.dim);
        for_values!(&*self.values, values => stored.map(|row| values[row * dim + feature].widen()).collect())
    }

    /// A new row of `width` values for each point, computed in parallel from its coordinates.
    pub(crate) fn map_points<T: bytemuck::Zeroable + Send>(
        &self,
        job: &Job,
        width: usize,
        map: impl Fn(&[f64], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        self.require_coordinates("this call")?;
        let shape = (self.point_count(), width);
        let scratch = || vec![0.0; self.dim];
        job.filled(shape, ROWS_PER_TASK, "the points", scratch, |point, first, out| {
            for (out, row) in out.chunks_mut(width).zip(self.rows_in(first..self.point_count())) {
                self.read(row.stored, point);
                map(point, out);
            }
        })
    }
}

/// Where one point is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    /// Its number among all points, counted bag after bag.
    pub(crate) point: usize,
    /// Its row in the storage, which subsets share. In count bags, its item.
    pub(crate) stored: usize,
    pub(crate) weight: f64,
}

/// How a message refers to a bag or a column: by name if it has one, else by position.
pub(crate) fn mention(job: &Job, names: Option<&[String]>, index: usize) -> String {
    names.map_or_else(|| job.position(index).to_string(), |names| format!("\"{}\"", names[index]))
}
