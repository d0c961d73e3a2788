//! The cheapest route to a Gram whose D is within a tolerance: ever more landmarks, and then exact sums.
//!
//! Landmarks lose a residual. The part of it that comes from each point meeting itself is measured on a sample of
//! *probes* and added back to the self terms. The rest is estimated from the newer half of the landmarks: it
//! explained some of the probes' k(x, x) and added some to each D, and what is still unexplained is taken to add in
//! the same proportion. Bags differ less in fine detail than in coarse, so this errs on the high side.

use ndarray::{Array2, Axis, concatenate, s};

use super::selection::{FIRST_BATCH, POOL_PER_LANDMARK, REFERENCE_POINTS, candidate_counts};
use super::{Candidates, Landmarks, MOST_LANDMARKS, ROWS_PER_PRODUCT, diagonal, inner_products, unchanged};
use crate::bags::Bags;
use crate::engine::Engine;
use crate::gram::{into_distances, size_biases};
use crate::kernel::{Family, Kernel};
use crate::runtime::linear_algebra::{mirror_lower, product_with_transpose};
use crate::runtime::{Report, Result, Settings, memory};

/// All attempts together may cost this share of the exact sums.
const BUDGET: f64 = 0.2;
/// A route is taken if its estimated error is at most this share of the tolerance.
const MARGIN: f64 = 0.8;
/// A pass with fewer landmarks spends most of its time packing.
const FIRST_ATTEMPT: usize = 128;
const PROBES: usize = 4096;
const FEWEST_PROBES_PER_BAG: usize = 4;
/// A bag's own probes are mixed with this many average ones, so that a few cannot give a wild proportion.
const PRIOR_PROBES: f64 = 16.0;

/// Costs, in multiply-adds of the engine. They are fixed, so that the route never depends on timing or threads.
mod cost {
    /// Of a kernel value, besides one for each feature.
    pub(super) const FORMULA: f64 = 8.0;
    /// Of packing one coordinate, or of writing and reading one entry of a matrix.
    pub(super) const VALUE: f64 = 400.0;
    /// Of a multiply-add in a product of f64 matrices.
    pub(super) const PRODUCT: f64 = 4.0;
}

fn pair_cost(kernels: &[Kernel], dim: usize) -> f64 {
    let pairwise = |family| !matches!(family, Family::Polynomial { degree: 1, .. });
    match kernels.iter().flat_map(Kernel::terms).filter(|term| pairwise(term.family)).count() {
        0 => 0.0,
        terms => dim as f64 + cost::FORMULA * terms as f64,
    }
}

/// The cost of exact Grams of `a` against `b`, or against itself, in multiply-adds.
fn exact_cost(kernels: &[Kernel], a: &Bags, b: Option<&Bags>) -> f64 {
    let partners = b.map_or(a.point_count() as f64 / 2.0, |b| b.point_count() as f64);
    a.point_count() as f64 * partners * pair_cost(kernels, a.dim())
}

/// The matrix that the caller asked for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Gram,
    SquaredDistances { debiased: bool },
}

/// How one matrix is computed.
pub(crate) struct Plan<'a> {
    pub(crate) engine: Engine<'a>,
    pub(crate) kernel: &'a Kernel,
    pub(crate) a: &'a Bags,
    pub(crate) b: Option<&'a Bags>,
    pub(crate) wanted: Wanted,
}

/// One side's bags under some landmarks.
struct Embedded {
    embeddings: Array2<f64>,
    /// The columns of the newer half of the landmarks.
    newer: Array2<f64>,
    bags: Vec<Residual>,
}

/// What the landmarks lose of one bag.
struct Residual {
    /// The estimate of G_ii, with Σ w² (k(x, x) − the landmarks' k(x, x)) added back.
    self_term: f64,
    /// The size bias, if the caller wants it removed.
    bias: f64,
    /// The variance of what was added back.
    variance: f64,
    /// What the newer landmarks added to G_ii, less their part of the own pairs.
    gain: f64,
    /// What remains of k(x, x), over what the newer landmarks explained.
    proportion: f64,
}

impl Plan<'_> {
    /// The matrix from landmarks if they meet the option `tolerance` at a small share of the exact cost, else from `exact`.
    pub(crate) fn run(
        &self,
        settings: Settings,
        report: &mut Report,
        exact: impl FnOnce() -> Result<Array2<f64>>,
    ) -> Result<Array2<f64>> {
        let job = self.engine.job;
        let tolerance = settings.number("tolerance");
        let seed = settings.number("seed") as u64;
        // Count bags have a quick exact route of their own.
        let counted = self.sides().iter().any(|bags| bags.tally().is_some());
        let attempts = if tolerance > 0.0 && !counted { self.affordable_attempts() } else { Vec::new() };
        let share = if attempts.is_empty() { 0.0 } else { 0.5 };
        let found = job.part(0.0, share, || self.approximate(&attempts, tolerance, seed))?;
        let (count, error) = found.as_ref().map_or((0, 0.0), |(_, count, error)| (*count, *error));
        report.add_texts("route", [if found.is_some() { "landmarks" } else { "exact" }]);
        report.add_count("landmarks", count);
        report.add_numbers("estimated_error", [error]);
        match found {
            Some((matrix, ..)) => Ok(matrix),
            None => job.part(share, 1.0, || job.announced("the exact sums", exact)),
        }
    }

    fn sides(&self) -> Vec<&Bags> {
        std::iter::once(self.a).chain(self.b).collect()
    }

    fn probes_per_bag(&self) -> usize {
        (PROBES / self.sides().iter().map(|bags| bags.len()).sum::<usize>()).max(FEWEST_PROBES_PER_BAG)
    }

    /// The number of landmarks in each attempt.
    fn affordable_attempts(&self) -> Vec<usize> {
        let sides = self.sides();
        let kernels = std::slice::from_ref(self.kernel);
        let dim = self.a.dim();
        let total = |count: &dyn Fn(usize) -> usize| {
            sides.iter().flat_map(|bags| bags.sizes()).map(count).sum::<usize>() as f64
        };
        let points = total(&|size| size);
        let bags = total(&|_| 1);
        let candidates = total(&candidate_counts(&sides));
        let probes_per_bag = self.probes_per_bag();
        let probes = total(&|size| size.min(probes_per_bag));
        let entries = self.a.len() as f64 * self.b.unwrap_or(self.a).len() as f64;
        let pair = pair_cost(kernels, dim);
        let packing = (dim + 4) as f64 * cost::VALUE;
        // Choosing `count` landmarks and measuring their error, apart from the pass over all points.
        let overhead = |count: f64| {
            let single_points = probes + bags + POOL_PER_LANDMARK as f64 * count / 2.0 + 2.0 * count;
            single_points * (packing + count * (pair + cost::VALUE + count * cost::PRODUCT))
                + entries * (cost::VALUE + 2.0 * count * cost::PRODUCT)
                + candidates * 4.0 * cost::VALUE
        };
        let budget = BUDGET * exact_cost(kernels, self.a, self.b) / self.engine.backend.advantage();
        let pass = |count: f64| points * (packing + count * pair / self.engine.backend.advantage());
        let mut spent = candidates * (4.0 * packing + REFERENCE_POINTS as f64 * pair);
        spent += 2.0 * overhead(FIRST_BATCH as f64) + pass(FIRST_ATTEMPT as f64 / 2.0) - pass(0.0);
        let counts = std::iter::successors(Some(FIRST_ATTEMPT), |count| Some(2 * count));
        let mut attempts: Vec<usize> = counts
            .take_while(|&count| {
                spent += overhead(count as f64) + pass(count as f64 / 2.0);
                count <= MOST_LANDMARKS && 2.0 * count as f64 <= candidates && spent <= budget
            })
            .collect();
        // Among this many points, packing them again costs more than the landmarks that a first attempt saves.
        if attempts.last() == Some(&MOST_LANDMARKS) {
            attempts.remove(0);
        }
        attempts
    }

    /// The matrix, the number of landmarks and the estimated error, from the first attempt that is good enough.
    fn approximate(
        &self,
        attempts: &[usize],
        tolerance: f64,
        seed: u64,
    ) -> Result<Option<(Array2<f64>, usize, f64)>> {
        let (engine, job, sides) = (self.engine, self.engine.job, self.sides());
        let (Some(&first), Some(&most)) = (attempts.first(), attempts.last()) else { return Ok(None) };
        self.kernel.check_fitted()?;
        let mut candidates = Candidates::new(engine, &sides, &unchanged, seed)?;
        let mut landmarks = candidates.cover(engine, self.kernel, first)?;
        let per_bag = self.probes_per_bag();
        let probes: Vec<Bags> =
            sides.iter().map(|bags| bags.sample(job, |_| per_bag, 2, !seed)).collect::<Result<_>>()?;
        let mut sums: Vec<Array2<f64>> = sides.iter().map(|bags| Array2::zeros((bags.len(), 0))).collect();
        for &count in attempts {
            let done = sums[0].ncols();
            if done > 0 {
                landmarks = candidates.extend(engine, &landmarks, count - done)?;
            }
            let batch = landmarks.points.subset(job, &(done..count).collect::<Vec<usize>>())?;
            let batch = Landmarks::new(batch, landmarks.kernels.clone());
            let mut embedded = Vec::new();
            for (side, bags) in sides.iter().enumerate() {
                let added = job.part(done as f64 / most as f64, count as f64 / most as f64, || {
                    job.nth_part(side, sides.len(), || {
                        job.announced("a pass over the points", || batch.sums(engine, bags, &unchanged))
                    })
                })?;
                memory::probe::<f64>(4 * bags.len(), count, "the embeddings")?;
                let joined = concatenate![Axis(1), sums[side], added];
                sums[side] = joined.as_standard_layout().into_owned();
                let embeddings = landmarks.whiten(engine, sums[side].clone())?;
                embedded.push(self.measure(&landmarks, bags, &probes[side], embeddings)?);
            }
            let (rows, columns) = (&embedded[0], &embedded[embedded.len() - 1]);
            let error = self.estimated_error(rows, columns)?;
            if error <= MARGIN * tolerance {
                return Ok(Some((self.matrix(rows, columns)?, count, error)));
            }
        }
        Ok(None)
    }

    fn measure(
        &self,
        landmarks: &Landmarks,
        bags: &Bags,
        probes: &Bags,
        embeddings: Array2<f64>,
    ) -> Result<Embedded> {
        let (job, half) = (self.engine.job, landmarks.count() / 2);
        let lengths = landmarks.squared_lengths(self.engine, probes, half)?;
        let lost = ndarray::Array1::from(diagonal(job, self.kernel, probes)?) - lengths.sum_axis(Axis(1));
        let lost = lost.mapv_into(|lost| lost.max(0.0));
        let gained = lengths.column(1);
        let prior = PRIOR_PROBES / lost.len() as f64;
        let (prior_lost, prior_gained) = (prior * lost.sum(), prior * gained.sum());
        let newer = embeddings.slice(s![.., half..]).as_standard_layout().into_owned();
        let residual = |bag: usize| {
            let own = s![probes.offsets()[bag]..probes.offsets()[bag + 1]];
            let lost = lost.slice(own);
            let gained = gained.slice(own);
            let count = probes.size(bag) as f64;
            let (concentration, embedding) = (bags.concentration(bag), embeddings.row(bag));
            let own_pairs = concentration * lost.sum() / count;
            let unseen = if bags.is_weighted() { 1.0 } else { 1.0 - count / bags.size(bag) as f64 };
            Residual {
                self_term: embedding.dot(&embedding) + own_pairs,
                bias: 0.0,
                variance: concentration.powi(2) * unseen * lost.var(0.0) / (count - 1.0).max(1.0),
                gain: newer.row(bag).dot(&newer.row(bag)) - concentration * gained.sum() / count,
                proportion: (lost.sum() + prior_lost) / (gained.sum() + prior_gained),
            }
        };
        let mut residuals: Vec<Residual> = (0..bags.len()).map(residual).collect();
        if self.wanted == (Wanted::SquaredDistances { debiased: true }) {
            let terms: Vec<f64> = residuals.iter().map(|bag| bag.self_term).collect();
            let biases = size_biases(job, bags, self.kernel, &terms)?;
            residuals.iter_mut().zip(biases).for_each(|(bag, bias)| bag.bias = bias);
        }
        Ok(Embedded { embeddings, newer, bags: residuals })
    }

    /// The relative Frobenius error of D; for a Gram, that of G itself if it is larger. NaN if it is unknown.
    fn estimated_error(&self, rows: &Embedded, columns: &Embedded) -> Result<f64> {
        let symmetric = self.b.is_none();
        let blocks = self.engine.job.map(rows.bags.len().div_ceil(ROWS_PER_PRODUCT), |block, _| {
            let range = block * ROWS_PER_PRODUCT..rows.bags.len().min((block + 1) * ROWS_PER_PRODUCT);
            let block = s![range.clone(), ..];
            let gram = product_with_transpose(&rows.embeddings.slice(block).to_owned(), &columns.embeddings)?;
            let gains = product_with_transpose(&rows.newer.slice(block).to_owned(), &columns.newer)?;
            let mut squares = [0.0; 4];
            for (((row, column), &product), &gain) in gram.indexed_iter().zip(&gains) {
                let first = &rows.bags[range.start + row];
                let second = &columns.bags[column];
                let proportion = first.proportion.max(second.proportion);
                if symmetric && range.start + row == column {
                    squares[2] += (proportion * first.gain).powi(2) + first.variance;
                    squares[3] += first.self_term.powi(2);
                    continue;
                }
                let error = proportion * (first.gain + second.gain - 2.0 * gain);
                squares[0] += error * error + first.variance + second.variance;
                squares[1] += (first.term() + second.term() - 2.0 * product).powi(2);
                squares[2] += (proportion * gain).powi(2);
                squares[3] += product * product;
            }
            Ok(squares)
        })?;
        let total = |index: usize| blocks.iter().map(|squares| squares[index]).sum::<f64>();
        let of_distances = (total(0) / total(1)).sqrt();
        let of_gram = (total(2) / total(3)).sqrt();
        let lone_bag = symmetric && rows.bags.len() == 1;
        Ok(match self.wanted {
            Wanted::Gram if lone_bag || of_gram > of_distances => of_gram,
            _ => of_distances,
        })
    }

    fn matrix(&self, rows: &Embedded, columns: &Embedded) -> Result<Array2<f64>> {
        let mut gram = inner_products(self.engine.job, &rows.embeddings, &columns.embeddings)?;
        if self.b.is_none() {
            mirror_lower(self.engine.job, &mut gram)?;
            gram.diag_mut().iter_mut().zip(&rows.bags).for_each(|(term, bag)| *term = bag.self_term);
        }
        let Wanted::SquaredDistances { debiased } = self.wanted else { return Ok(gram) };
        let terms = |side: &Embedded| side.bags.iter().map(Residual::term).collect::<Vec<f64>>();
        Ok(into_distances(
            gram,
            &terms(rows),
            &terms(columns),
            if debiased { f64::NEG_INFINITY } else { 0.0 },
        ))
    }
}

impl Residual {
    fn term(&self) -> f64 {
        self.self_term - self.bias
    }
}
