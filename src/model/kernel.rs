//! The kernel between bags: a sum of terms, each an outer kernel on one view.

use ndarray::{Array2, ArrayViewMut2, Axis, concatenate};

use super::representation::{Source, Summaries};
use crate::kernel::Kernel;
use crate::runtime::linear_algebra::product_with_transpose;
use crate::runtime::{Job, Result, ensure, memory};
use crate::view::{Geometry, SelfTerms, View};

const ROWS_PER_TASK: usize = 128;

#[derive(Clone, Debug)]
pub(crate) struct Term {
    /// The position of its view among the model's, and the weights of that view's parts.
    pub(crate) source: usize,
    pub(crate) weights: Vec<f64>,
    pub(crate) outer: Kernel,
    /// What the covariates count for beside the points, and the typical D of the points that this is a multiple of.
    pub(crate) covariate_weight: f64,
    pub(crate) unit: f64,
    /// If `outer` takes distances without their size bias, the least that such a distance counts as.
    pub(crate) floor: Option<f64>,
    /// Its part of the whole kernel's variation among the training bags.
    pub(crate) share: f64,
}

/// The reference bags that a kernel has columns for.
#[derive(Clone, Debug)]
pub(crate) struct Columns {
    /// Their rising positions among the views' references.
    pub(crate) positions: Vec<usize>,
    pub(crate) covariates: Array2<f64>,
}

/// The bags that a kernel has rows for.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) summaries: &'a Summaries,
    /// For each, the row of the summaries that has its views, and the row that has its covariates.
    pub(crate) bags: &'a [usize],
    pub(crate) donors: &'a [usize],
}

impl Term {
    fn add_to(
        &self,
        mut kernel: ArrayViewMut2<f64>,
        geometry: Geometry,
        covariates: [&Array2<f64>; 2],
    ) -> Result<()> {
        let Geometry { products, rows, columns } = geometry;
        let [rows, columns] =
            [rows, columns].map(|terms| if self.floor.is_some() { terms.debiased() } else { terms.squares });
        let (weight, floor) = (self.covariate_weight * self.unit, self.floor.unwrap_or(0.0));
        let shared = (covariates[0].ncols() > 0)
            .then(|| product_with_transpose(covariates[0], covariates[1]))
            .transpose()?;
        let norms = covariates.map(|covariates| covariates.pow2().sum_axis(Axis(1)));
        let mut distances = vec![0.0; columns.len()];
        for (row, (mut out, products)) in kernel.rows_mut().into_iter().zip(products.rows()).enumerate() {
            let mut products = products.to_vec();
            for ((distance, product), column) in distances.iter_mut().zip(&products).zip(&columns) {
                *distance = (rows[row] + column - 2.0 * product).max(floor);
            }
            for (column, &shared) in shared.iter().flat_map(|shared| shared.row(row)).enumerate() {
                distances[column] += weight * (norms[0][row] + norms[1][column] - 2.0 * shared).max(0.0);
                products[column] += weight * shared;
            }
            self.outer.add_between(&distances, &products, out.as_slice_mut().expect("kernels are row-major"));
        }
        Ok(())
    }
}

/// Adds the `terms` to `kernel`.
pub(super) fn add(
    job: &Job,
    kernel: &mut Array2<f64>,
    sources: &[Source],
    terms: &[Term],
    rows: Rows,
    columns: &Columns,
) -> Result<()> {
    job.try_for_each(kernel.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK).enumerate(), |(task, mut out)| {
        let own = task * ROWS_PER_TASK..task * ROWS_PER_TASK + out.nrows();
        let covariates = memory::rows_of(&rows.summaries.covariates, &rows.donors[own.clone()])?;
        for term in terms {
            let (summaries, bags) = (&rows.summaries.by_source[term.source], &rows.bags[own.clone()]);
            let geometry =
                sources[term.source].view.compare(summaries, bags, &columns.positions, &term.weights)?;
            term.add_to(out.view_mut(), geometry, [&covariates, &columns.covariates])?;
        }
        ensure!(
            out.iter().all(|value| value.abs() < 1e150),
            Data,
            "the model's outer kernel overflows on these bags"
        );
        Ok(())
    })
}

/// The sum of the `terms`.
pub(super) fn between(
    job: &Job,
    sources: &[Source],
    terms: &[Term],
    rows: Rows,
    columns: &Columns,
) -> Result<Array2<f64>> {
    let mut kernel = memory::matrix(rows.bags.len(), columns.positions.len(), "the kernel matrix")?;
    add(job, &mut kernel, sources, terms, rows, columns).map(|()| kernel)
}

/// [`View::compare`] with equal weights, for some rows of the summaries, on all threads.
pub(super) fn geometry(
    job: &Job,
    view: &dyn View,
    summaries: &Array2<f64>,
    rows: &[usize],
    columns: &[usize],
) -> Result<Geometry> {
    memory::probe::<f64>(2 * rows.len(), columns.len(), "the Gram matrix")?;
    let tasks: Vec<&[usize]> = rows.chunks(ROWS_PER_TASK).collect();
    let mut parts = job.map(tasks.len(), |task, _| view.compare(summaries, tasks[task], columns, &[]))?;
    let products = concatenate(Axis(0), &parts.iter().map(|part| part.products.view()).collect::<Vec<_>>());
    let rows = SelfTerms {
        squares: parts.iter().flat_map(|part| part.rows.squares.iter().copied()).collect(),
        biases: parts.iter().flat_map(|part| part.rows.biases.iter().copied()).collect(),
    };
    let products = products.expect("the parts have the same columns");
    let products = if products.is_standard_layout() { products } else { memory::copy(&products)? };
    Ok(Geometry { products, rows, columns: parts.swap_remove(0).columns })
}
