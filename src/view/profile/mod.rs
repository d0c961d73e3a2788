//! Views that describe each bag by a list of statistics, its *profile*. Each statistic is ranked among the reference
//! bags, so that none has a scale, and D is the weighted sum of the differences in rank. Like a forest, this suits an
//! outcome that turns on a few statistics among many.

mod abundances;
mod city_block;
mod clusters;
mod quantiles;
mod relevance;

use std::fmt::Debug;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, s};

use super::{Fitted, Geometry, Input, Kind, LinearPart, References, Shape, Supervision, View, Weighting};
use crate::bags::Bags;
use crate::engine::Engine;
use crate::persist::{Reader, Writer};
use crate::runtime::linear_algebra::{centre_columns, product_with_transpose, transposed_product};
use crate::runtime::statistics::{percentile, sorted};
use crate::runtime::{Job, Result, memory};

// Clusters see much of what the kernel means do, so together those two count as much as the quantiles.
pub(super) const QUANTILES: Kind = Kind { prior: 1.5, ..kind::<quantiles::Quantiles>("quantiles") };
pub(super) const CLUSTERS: Kind = Kind { prior: 0.5, ..kind::<clusters::Clusters>("clusters") };
/// They are the only profile of count bags, and are also tried in an additive model, which suits many rare items.
pub(super) const ABUNDANCES: Kind = Kind {
    is_default: |bags| bags.tally().is_some(),
    prior: 2.0,
    tries_linear: true,
    ..kind::<abundances::Abundances>("abundances")
};

const fn kind<S: Statistics>(name: &'static str) -> Kind {
    Kind {
        is_default: |bags| bags.tally().is_none(),
        is_baseline: true,
        streams: |_| true,
        tries_linear: false,
        // The kernel is then exp(−D / the typical D).
        bandwidths: &[std::f64::consts::FRAC_1_SQRT_2],
        ..Kind::new(name, Profile::<S>::fit, Profile::<S>::read)
    }
}

const ROWS_PER_TASK: usize = 128;

trait Statistics: Debug + Send + Sync + Sized + 'static {
    fn fit(engine: Engine, references: &References) -> Result<Self>;
    fn read(reader: &Reader, at: &str, dim: usize) -> Result<Self>;
    fn write(&self, writer: &mut Writer, at: &str) -> Result<()>;

    /// How many of them are means over a bag's points, which come first, and how many there are.
    fn widths(&self) -> [usize; 2];

    /// A row for each bag.
    fn of(&self, job: &Job, input: &Input) -> Result<Array2<f64>>;

    /// For bags of one point, those statistics that are means, times `slopes`.
    fn of_points(&self, job: &Job, points: &Bags, slopes: &Array2<f64>) -> Result<Array2<f64>>;
}

#[derive(Debug)]
struct Profile<S> {
    statistics: S,
    /// Those of the reference bags: as they are, each one sorted, and as ranks.
    values: Array2<f64>,
    sorted: Vec<Vec<f64>>,
    ranks: city_block::Panels,
}

/// Replaces each value by its percentile in its column of `sorted`.
fn rank(sorted: &[Vec<f64>], mut values: ndarray::ArrayViewMut2<f64>) {
    for (mut column, sorted) in values.columns_mut().into_iter().zip(sorted) {
        // Most abundances are zero, so that rank is found once.
        let of_zero = percentile(sorted, 0.0);
        column.mapv_inplace(|value| if value == 0.0 { of_zero } else { percentile(sorted, value) });
    }
}

impl<S: Statistics> Profile<S> {
    /// The view, and the references' ranks.
    fn new(statistics: S, values: Array2<f64>) -> Result<(Self, Array2<f64>)> {
        let sorted: Vec<Vec<f64>> =
            values.columns().into_iter().map(|column| sorted(column.iter().copied())).collect();
        let mut ranks = memory::copy(&values)?;
        ranks.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK).for_each(|rows| rank(&sorted, rows));
        Ok((Self { statistics, values, sorted, ranks: city_block::Panels::new(&ranks)? }, ranks))
    }

    fn fit(engine: Engine, references: &References) -> Result<Fitted> {
        let statistics = S::fit(engine, references)?;
        let values = statistics.of(engine.job, references.input)?;
        Self::new(statistics, values).map(|(view, ranks)| (Arc::new(view) as _, ranks))
    }

    fn read(reader: &Reader, at: &str, shape: Shape) -> Result<Arc<dyn View>> {
        let statistics = S::read(reader, at, shape.dim)?;
        let values =
            reader.matrix(&format!("{at}profiles"), Some(shape.references), Some(statistics.widths()[1]))?;
        Ok(Arc::new(Self::new(statistics, values)?.0))
    }

    fn ranked(&self, job: &Job, mut values: Array2<f64>) -> Result<Array2<f64>> {
        job.for_each(values.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK), |rows| rank(&self.sorted, rows))?;
        Ok(values)
    }

    /// The references' statistics that are means, centred, and what their products are multiplied by.
    fn linear(&self, weights: &[f64]) -> Result<(Array2<f64>, Array1<f64>)> {
        let mut means = memory::copy(&self.values.slice(s![.., ..self.statistics.widths()[0]]))?;
        centre_columns(means.view_mut());
        let scale = |(column, sorted): (usize, &Vec<f64>)| {
            let (variance, size) = (means.column(column).var(0.0), sorted[0].abs().max(1e-100));
            if variance > 1e-22 * size * size { weights.get(column).unwrap_or(&1.0) / variance } else { 0.0 }
        };
        let scales = self.sorted.iter().enumerate().take(means.ncols()).map(scale).collect();
        Ok((means, scales))
    }
}

impl<S: Statistics> View for Profile<S> {
    fn summarise(&self, engine: Engine, input: &Input) -> Result<Array2<f64>> {
        self.ranked(engine.job, self.statistics.of(engine.job, input)?)
    }

    fn references(&self, engine: Engine) -> Result<Array2<f64>> {
        self.ranked(engine.job, memory::copy(&self.values)?)
    }

    fn compare(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        weights: &[f64],
    ) -> Result<Geometry> {
        self.ranks.distances(&memory::rows_of(summaries, rows)?, columns, weights).map(Geometry::of_distances)
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.array(format!("{at}profiles"), &self.values)?;
        self.statistics.write(writer, at)
    }

    fn weightings(&self, supervision: &Supervision) -> Result<Vec<Weighting>> {
        relevance::weightings(supervision)
    }

    fn linear_part(&self) -> Option<&dyn LinearPart> {
        Some(self)
    }
}

impl<S: Statistics> LinearPart for Profile<S> {
    fn gram(&self, _: &Array2<f64>, weights: &[f64]) -> Result<Array2<f64>> {
        let (means, scales) = self.linear(weights)?;
        product_with_transpose(&(&means * &scales), &means)
    }

    fn point_scores(
        &self,
        engine: Engine,
        points: &Bags,
        weights: &[f64],
        coefficients: &Array2<f64>,
    ) -> Result<Array2<f64>> {
        let (means, scales) = self.linear(weights)?;
        self.statistics.of_points(engine.job, points, &transposed_product(&(means * &scales), coefficients)?)
    }
}
