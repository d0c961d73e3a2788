//! Copies and checks the caller's points and weights.

use std::sync::atomic::{AtomicBool, Ordering};

use ndarray::ArrayView2;

use super::copying::{all_finite, copy_stacked, deal, gather, rows_per_block};
use super::mismatch::check_widths;
use super::{Bags, Element, Grouping, Naming, Points, Values, features, for_points, for_values, mention};
use crate::runtime::{Job, Result, Settings, ensure, error, memory, vectorised};

/// A smaller table stays in cache while its rows are gathered from its columns.
const FEWEST_DEALT_BYTES: usize = 1 << 20;

/// Bags from the rows of `blocks`, taken as one stacked matrix.
pub(crate) fn build(
    job: &Job,
    blocks: &[Points],
    grouping: Grouping,
    weights: Option<&[f64]>,
    settings: Settings,
) -> Result<Bags> {
    let layout = Layout::new(job, blocks, grouping, settings)?;
    let (values, is_finite) = for_points!(blocks[0], first => layout.copy(first))?;
    let all = Bags { values: values.into(), ..layout.into_outline(weights)? };
    cleaned(job, all, is_finite, blocks.len() > 1, settings)
}

/// The bags without unwanted columns and missing values, and with indicators for their text. With `by_block`, each
/// bag came as a matrix of its own.
pub(super) fn cleaned(
    job: &Job,
    all: Bags,
    is_finite: bool,
    by_block: bool,
    settings: Settings,
) -> Result<Bags> {
    let names = settings.texts("text_features").unwrap_or_default();
    ensure!(names.is_empty() || all.features.is_some(), Option, "\"text_features\" needs \"feature_names\"");
    let text = if names.is_empty() {
        Vec::new()
    } else {
        all.find_features(Some(names), all.dim, "\"text_features\"")?
    };
    let kept = all.wanted_features(job, &text, settings)?;
    let text: Vec<usize> = (0..kept.len()).filter(|&column| text.contains(&kept[column])).collect();
    let (mut bags, policy) = (all.select_features(&kept)?, settings.choice("missing"));
    drop(all);
    bags.check_categories(job, &text, settings)?;
    if !is_finite && has_missing_values(job, &bags, &kept, policy, by_block)? {
        bags = bags.without_missing_values(job, policy, &text)?;
    }
    bags.with_indicators(names, settings.texts("text_levels").unwrap_or_default())
}

/// Refuses values that are infinite, or missing against the `policy`. `columns` are the caller's.
fn has_missing_values(
    job: &Job,
    bags: &Bags,
    columns: &[usize],
    policy: &str,
    by_block: bool,
) -> Result<bool> {
    let is_refused = |value: f64| value.is_infinite() || (value.is_nan() && policy == "error");
    let (refused, any) = for_values!(bags.values(), values => (
        values.iter().position(|value| is_refused(value.widen())),
        values.iter().any(|value| value.widen().is_nan()),
    ));
    let Some(refused) = refused else { return Ok(any) };
    let (point, feature) = (refused / bags.dim, refused % bags.dim);
    let place = place(job, (bags.offsets(), bags.names(), bags.caller_rows()), by_block, point);
    let column =
        mention(job, bags.feature_names(), if bags.features.is_some() { feature } else { columns[feature] });
    ensure!(bags.value(point, feature).is_nan(), Data, "the value at {place}, column {column} is infinite");
    let advice = match bags.require_some_values(job, feature) {
        Ok(()) => "to go on, set \"missing\" to \"drop_points\", \"impute\" or \"drop_features\"".to_owned(),
        Err(absence) => absence.message,
    };
    Err(error!(Data, "the value at {place}, column {column} is missing (NaN or NA); {advice}"))
}

/// The bag and row of a point, as the caller would look it up. With a block for each bag, rows count from its start.
fn place(
    job: &Job,
    (offsets, names, caller_rows): (&[usize], Option<&[String]>, Option<&[usize]>),
    by_block: bool,
    point: usize,
) -> String {
    let bag = offsets.partition_point(|&offset| offset <= point) - 1;
    let row = if by_block { point - offsets[bag] } else { caller_rows.map_or(point, |rows| rows[point]) };
    format!("bag {}, row {}", mention(job, names, bag), job.position(row))
}

/// The caller's matrices, and how their rows make bags.
pub(super) struct Layout<'a, 'p> {
    job: &'a Job<'a>,
    blocks: &'a [Points<'p>],
    dim: usize,
    offsets: Vec<usize>,
    naming: Naming,
}

impl<'a, 'p> Layout<'a, 'p> {
    pub(super) fn new(
        job: &'a Job<'a>,
        blocks: &'a [Points<'p>],
        grouping: Grouping,
        settings: Settings,
    ) -> Result<Self> {
        let rows = blocks
            .iter()
            .try_fold(0_usize, |rows, block| rows.checked_add(block.shape().0))
            .ok_or_else(|| error!(Memory, "the number of points overflows"))?;
        let (offsets, mut naming) = grouping.resolve(job, rows, settings.texts("bag_names"))?;
        let widths: Vec<usize> = blocks.iter().map(|block| block.shape().1).collect();
        check_widths(&widths, |bag| format!("bag {}", mention(job, naming.names.as_deref(), bag)))?;
        let dim = widths[0];
        ensure!(dim > 0, Data, "the points have no features");
        naming.features =
            settings.texts("feature_names").map(|names| features::check_names(names, dim)).transpose()?;
        let layout = Self { job, blocks, dim, offsets, naming };
        for_points!(blocks[0], first => layout.views(first).map(drop))?;
        Ok(layout)
    }

    /// The bags, with none of their points.
    pub(super) fn into_outline(self, weights: Option<&[f64]>) -> Result<Bags> {
        let weights = weights.map(|weights| self.normalise(weights)).transpose()?;
        let none = for_points!(self.blocks[0], first => Element::into_values(first.iter().take(0).copied().collect()));
        Ok(Bags::assemble(none, self.dim, &self.offsets, weights, self.naming))
    }

    fn rows(&self) -> usize {
        self.offsets[self.offsets.len() - 1]
    }

    fn caller_row(&self, point: usize) -> usize {
        self.naming.caller_rows.as_ref().map_or(point, |rows| rows[point])
    }

    fn bag(&self, bag: usize) -> String {
        format!("bag {}", mention(self.job, self.naming.names.as_deref(), bag))
    }

    fn place(&self, point: usize) -> String {
        let Naming { names, caller_rows, .. } = &self.naming;
        place(
            self.job,
            (&self.offsets, names.as_deref(), caller_rows.as_deref()),
            self.blocks.len() > 1,
            point,
        )
    }

    /// All the blocks, in the type of the first.
    fn views<T: Element>(&self, _first: ArrayView2<T>) -> Result<Vec<ArrayView2<'p, T>>> {
        let view = |(bag, block)| {
            T::view_of(block).ok_or_else(|| {
                error!(Argument, "{} has another element type than the first bag", self.bag(bag))
            })
        };
        self.blocks.iter().enumerate().map(view).collect()
    }

    /// The values, and whether all are finite.
    fn copy<T: Element>(&self, first: ArrayView2<T>) -> Result<(Values, bool)> {
        let (views, dim) = (self.views(first)?, self.dim);
        let block_starts: &[usize] = if views.len() > 1 { &self.offsets } else { &[0] };
        let caller_rows = self.naming.caller_rows.as_deref();
        if let Some(rows) = caller_rows.filter(|_| {
            !views[0].is_standard_layout() && views[0].len() >= FEWEST_DEALT_BYTES / size_of::<T>()
        }) {
            return deal(self.job, views[0], &self.offsets, rows);
        }
        let (is_finite, step) = (AtomicBool::new(true), rows_per_block(dim));
        let values = self.job.filled(
            (self.rows(), dim),
            step,
            "the points",
            || (),
            |(), first, out| {
                match caller_rows {
                    Some(rows) => gather(views[0].view(), &rows[first..], out),
                    None => copy_stacked(&views, block_starts, first, out),
                }
                if !vectorised!(_simd => all_finite(out)) {
                    is_finite.store(false, Ordering::Relaxed);
                }
            },
        )?;
        Ok((T::into_values(values), is_finite.into_inner()))
    }

    fn normalise(&self, given: &[f64]) -> Result<Vec<f64>> {
        ensure!(
            given.len() == self.rows(),
            Argument,
            "there are {} weights for {} points",
            given.len(),
            self.rows()
        );
        let mut weights = memory::reserved(given.len(), "the weights")?;
        for point in 0..given.len() {
            let weight = given[self.caller_row(point)];
            ensure!(
                weight.is_finite() && weight >= 0.0,
                Data,
                "the weight at {} is {weight}; weights must be finite and not negative",
                self.place(point)
            );
            weights.push(weight);
        }
        for (bag, ends) in self.offsets.windows(2).enumerate() {
            let weights = &mut weights[ends[0]..ends[1]];
            // Dividing by the largest first keeps the sum from overflowing.
            let largest = weights.iter().copied().fold(0.0, f64::max);
            ensure!(largest > 0.0, Data, "all weights of {} are zero", self.bag(bag));
            let total: f64 = weights.iter().map(|weight| weight / largest).sum();
            weights.iter_mut().for_each(|weight| *weight = *weight / largest / total);
        }
        Ok(weights)
    }
}
