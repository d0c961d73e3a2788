//! The linear-time route. With B the Gram of bags against landmarks z and K_zz = L Lᵀ, a bag's *embedding* is
//! its row of B L⁻ᵀ, and inner products of embeddings approximate G.
//!
//! L is triangular, so the first columns of an embedding are the embedding under the first landmarks alone.

mod peaks;
mod points;
mod saving;
mod selection;
mod sums;
#[cfg(test)]
mod tests;
mod tolerance;

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayViewMut2, Axis, s};

pub(crate) use selection::{Candidates, candidate_counts};
pub(crate) use tolerance::{Plan, Wanted};

use super::PairSums;
use crate::bags::{Bags, Transform};
use crate::engine::{Engine, Precision};
use crate::kernel::Kernel;
use crate::runtime::cholesky::parallel_inverse_root;
use crate::runtime::linear_algebra::{product_with_transpose, times_upper_triangle};
use crate::runtime::{Job, Report, Result, error, memory};

/// Whitening a bag costs the square of their number, and factoring K_zz the cube.
pub(crate) const MOST_LANDMARKS: usize = 2048;
pub(crate) const FEWEST_LANDMARKS: usize = 128;
const USUAL_LANDMARKS: usize = 512;
/// This share of K_zz's diagonal is added to it. It caps the magnification of errors in B at 1000, so those of
/// f32 sums stay near 1e-8 in G.
const RIDGE: f64 = 1e-6;
/// A slice holds about this many coordinates, so that its packed copy stays in cache.
const VALUES_PER_SLICE: usize = 1 << 21;
/// Rows of a matrix product in one task.
const ROWS_PER_PRODUCT: usize = 128;

/// Turns a slice or a sample of the caller's bags into the points that the landmarks lie among.
pub(crate) type Prepare<'a> = &'a dyn Fn(&Bags) -> Result<Bags>;

/// A fitted map from bags to vectors of one length, whose inner products approximate the Gram.
#[derive(Clone, Debug)]
pub struct Landmarks {
    /// Bags of one point.
    pub(crate) points: Bags,
    /// They share the pass over the points. An embedding has the columns of each in turn.
    pub(crate) kernels: Vec<Kernel>,
    /// L⁻ᵀ for each kernel, made on first use.
    whitenings: Arc<OnceLock<Vec<Array2<f64>>>>,
}

impl Landmarks {
    pub(crate) fn new(points: Bags, kernels: Vec<Kernel>) -> Self {
        Self { points, kernels, whitenings: Arc::default() }
    }

    /// The length of an embedding.
    pub fn width(&self) -> usize {
        self.count() * self.kernels.len()
    }

    pub(crate) fn count(&self) -> usize {
        self.points.len()
    }

    /// The kernel, the features, and the number of landmarks.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        report.add_count("landmarks", self.count());
        report.add_count("dim", self.points.dim());
        report.add_texts("kernel", &self.kernels);
        report.add_names("features", self.points.feature_names());
        report
    }

    fn whitenings(&self, engine: Engine) -> Result<&[Array2<f64>]> {
        if let Some(known) = self.whitenings.get() {
            return Ok(known);
        }
        let job = engine.job;
        let engine = Engine { precision: Precision::Double, ..engine.on_host() };
        let mut grams =
            job.part(0.0, 0.0, || PairSums::new(engine, &self.kernels, &self.points, None)?.grams())?;
        for gram in &mut grams {
            // Under some kernels a point at the origin has no length at all.
            let least = RIDGE * gram.diag().mean().filter(|&mean| mean > 0.0).unwrap_or(1.0);
            gram.diag_mut().mapv_inplace(|value| value + RIDGE * value.max(least));
        }
        let whitenings = job.map_jobs(grams.len(), |job, kernel| {
            parallel_inverse_root(job, &grams[kernel])?.ok_or_else(|| {
                error!(Numerical, "the kernel matrix of the landmarks is not positive definite")
            })
        })?;
        Ok(self.whitenings.get_or_init(|| whitenings))
    }

    /// A row for each bag. Named features are matched by name.
    pub(crate) fn embed(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        let bags = &bags.with_absent_levels(self.points.feature_names(), "the landmarks")?;
        let columns = bags.find_features(self.points.feature_names(), self.points.dim(), "the landmarks")?;
        self.whiten(engine, self.sums(engine, bags, &|slice| slice.select_features(&columns))?)
    }

    /// The bags' embeddings under several sets of landmarks, each of which lies among the points of its transform.
    pub(crate) fn embed_all(
        engine: Engine,
        bags: &Bags,
        sets: &[(&Self, &Transform)],
    ) -> Result<Vec<Array2<f64>>> {
        let sums = sums::all(engine, bags, &unchanged, sets)?;
        sets.iter().zip(sums).map(|((landmarks, _), sums)| landmarks.whiten(engine, sums)).collect()
    }

    /// B. `select` picks the landmarks' features from a slice of the bags.
    fn sums(&self, engine: Engine, bags: &Bags, select: Prepare) -> Result<Array2<f64>> {
        Ok(sums::all(engine, bags, select, &[(self, &Transform::None)])?.swap_remove(0))
    }

    /// Turns B into embeddings.
    fn whiten(&self, engine: Engine, mut sums: Array2<f64>) -> Result<Array2<f64>> {
        let whitenings = self.whitenings(engine)?;
        for_row_blocks(engine.job, &mut sums, |_, mut rows| {
            let rows = rows.as_slice_mut().expect("the sums are row-major");
            for (whitening, first) in whitenings.iter().zip((0..).step_by(self.count())) {
                times_upper_triangle(rows, self.width(), first..first + self.count(), whitening);
            }
            Ok(())
        })?;
        Ok(sums)
    }
}

/// The number of landmarks for so many points. Each costs points × features, so a large cohort of wide points gets fewer.
pub(crate) fn usual_count(points: usize, dim: usize) -> usize {
    /// The multiply-adds that are allowed for each point, or for all of them if that is more, which takes a few seconds.
    const FOR_EACH: u64 = 1 << 17;
    const FOR_ALL: u64 = 1 << 37;
    (FOR_EACH.max(FOR_ALL / points as u64) / dim as u64)
        .clamp(FEWEST_LANDMARKS as u64, USUAL_LANDMARKS as u64) as usize
}

fn points_per_slice(bags: &Bags) -> usize {
    VALUES_PER_SLICE.div_ceil(bags.dim() + 4)
}

/// The engine for sums against landmarks, whose errors whitening magnifies too much for `fast`.
fn summing(engine: Engine) -> Engine {
    let precision = if engine.precision == Precision::Fast { Precision::Auto } else { engine.precision };
    Engine { precision, ..engine }
}

/// Runs `work` on blocks of rows, on all threads. It is given the number of a block's first row.
fn for_row_blocks(
    job: &Job,
    matrix: &mut Array2<f64>,
    work: impl Fn(usize, ArrayViewMut2<f64>) -> Result<()> + Sync,
) -> Result<()> {
    let blocks = matrix.axis_chunks_iter_mut(Axis(0), ROWS_PER_PRODUCT).enumerate();
    job.try_for_each(blocks, |(block, rows)| work(block * ROWS_PER_PRODUCT, rows))
}

/// The Gram between two sets of embeddings.
pub(crate) fn inner_products(job: &Job, rows: &Array2<f64>, columns: &Array2<f64>) -> Result<Array2<f64>> {
    let mut gram = memory::matrix(rows.nrows(), columns.nrows(), "the Gram matrix")?;
    for_row_blocks(job, &mut gram, |first, mut out| {
        let block = rows.slice(s![first..first + out.nrows(), ..]).to_owned();
        product_with_transpose(&block, columns).map(|products| out.assign(&products))
    })?;
    Ok(gram)
}

pub(crate) fn unchanged(bags: &Bags) -> Result<Bags> {
    Ok(bags.clone())
}

/// k(x, x) for each point.
fn diagonal(job: &Job, kernel: &Kernel, points: &Bags) -> Result<Vec<f64>> {
    Ok(points.squared_norms(job)?.into_iter().map(|norm| kernel.diagonal(norm)).collect())
}
