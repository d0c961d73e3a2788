//! Ridge regression on many examples, within the span of a few of them. It reads the kernel between the
//! examples and those landmarks a slice at a time, and holds nothing of size examples × examples.

use ndarray::{Array2, Axis, aview1, s};

use super::ridge::LEAST_SHIFT;
use super::{Expansion, spread, weighted_means};
use crate::runtime::linear_algebra::{cancellable_eigen, centre_columns, eigen, product, transposed_product};
use crate::runtime::{Job, Result, memory};

const ROWS_PER_SLICE: usize = 512;
/// Directions whose eigenvalue is below this share of the largest are the Gram's rounding errors.
const RESOLUTION: f64 = 1e-7;

/// The kernel between these examples and the landmarks.
pub(crate) type KernelRows<'a> = &'a (dyn Fn(&[usize]) -> Result<Array2<f64>> + Sync);

pub(crate) struct LandmarkRidge<'a> {
    rows: KernelRows<'a>,
    folds: &'a [Vec<usize>],
    pub(crate) spread: f64,
    /// The landmarks' mean row, which is taken from every row so that no large constant is squared.
    origin: ndarray::Array1<f64>,
    /// Turns a row into features whose inner products are the kernel.
    whitening: Array2<f64>,
    /// For each fold, Σ w v vᵀ over v = (1, targets, row).
    moments: Vec<Array2<f64>>,
    outputs: usize,
    target_means: ndarray::Array1<f64>,
}

impl<'a> LandmarkRidge<'a> {
    /// `among` is the kernel between the landmarks. The folds cover every example once.
    pub(crate) fn new(
        job: &Job,
        among: &Array2<f64>,
        rows: KernelRows<'a>,
        targets: &Array2<f64>,
        weights: &[f64],
        folds: &'a [Vec<usize>],
    ) -> Result<Self> {
        let mut centred = among.clone();
        let origin = centre_columns(centred.view_mut());
        centre_columns(centred.view_mut().reversed_axes());
        let (values, vectors) = cancellable_eigen(job, &centred)?;
        let first = values.partition_point(|&value| value <= RESOLUTION * values[values.len() - 1].max(0.0));
        let whitening = Array2::from_shape_fn((values.len(), values.len() - first), |(row, k)| {
            vectors[(row, first + k)] / values[first + k].sqrt()
        });

        let outputs = targets.ncols();
        let target_means = weighted_means(targets.view(), weights);
        let width = 1 + outputs + among.ncols();
        // Halves of folds share out evenly among more threads.
        let halves: Vec<&[usize]> =
            folds.iter().flat_map(|fold| <[_; 2]>::from(fold.split_at(fold.len() / 2))).collect();
        let sums = job.map(halves.len(), |half, go_on| {
            let mut sum = memory::matrix::<f64>(width, width, "the learner's moments")?;
            for examples in halves[half].chunks(ROWS_PER_SLICE).take_while(|_| go_on()) {
                let mut slice = Array2::ones((examples.len(), width));
                slice
                    .slice_mut(s![.., 1..=outputs])
                    .assign(&(targets.select(Axis(0), examples) - &target_means));
                slice.slice_mut(s![.., 1 + outputs..]).assign(&(rows(examples)? - &origin));
                slice
                    .rows_mut()
                    .into_iter()
                    .zip(examples)
                    .for_each(|(mut row, &example)| row *= weights[example].sqrt());
                sum += &transposed_product(&slice, &slice)?;
            }
            Ok(sum)
        })?;
        let moments = sums.chunks(2).map(|halves| &halves[0] + &halves[1]).collect();
        Ok(Self { rows, folds, spread: spread(among), origin, whitening, moments, outputs, target_means })
    }

    fn examples(&self) -> usize {
        self.folds.iter().map(Vec::len).sum()
    }

    /// The penalty that is really applied.
    pub(crate) fn usable(&self, penalty: f64) -> f64 {
        penalty.max(LEAST_SHIFT * self.spread / self.examples() as f64)
    }

    /// The fit at each penalty to all folds but `left_out`.
    fn solve(&self, left_out: Option<usize>, penalties: &[f64]) -> Result<Vec<Expansion>> {
        let mut moments = Array2::<f64>::zeros(self.moments[0].dim());
        self.moments
            .iter()
            .enumerate()
            .filter(|(fold, _)| Some(*fold) != left_out)
            .for_each(|(_, part)| moments += part);
        let (sums, rest) = (moments.row(0).to_owned(), 1 + self.outputs);
        let means = &sums / sums[0];
        moments.rows_mut().into_iter().zip(&sums).for_each(|(mut row, &sum)| row.scaled_add(-sum, &means));
        let block = |columns| {
            moments.slice(s![rest.., ..]).slice_axis(Axis(1), columns).as_standard_layout().into_owned()
        };
        let covariance =
            transposed_product(&self.whitening, &product(&block((rest..).into()), &self.whitening)?)?;
        let (values, vectors) = eigen(&covariance)?;
        let basis = product(&self.whitening, &vectors)?;
        let projections = transposed_product(&basis, &block((1..rest).into()))?;
        let at = |&penalty: &f64| {
            let shift = self.examples() as f64 * self.usable(penalty);
            let gains: Vec<f64> = values.iter().map(|value| (value.max(0.0) + shift).recip()).collect();
            let coefficients = product(&basis, &(&projections * &aview1(&gains).insert_axis(Axis(1))))?;
            let centre = &self.origin + &means.slice(s![rest..]);
            Ok(Expansion {
                intercepts: &self.target_means + &means.slice(s![1..rest]) - centre.dot(&coefficients),
                coefficients,
            })
        };
        penalties.iter().map(at).collect()
    }

    pub(crate) fn fit(&self, penalty: f64) -> Result<Expansion> {
        Ok(self.solve(None, &[penalty])?.remove(0))
    }

    /// For each penalty, each example's prediction by the fit that leaves its fold out.
    pub(crate) fn held_out(&self, job: &Job, penalties: &[f64]) -> Result<Vec<Array2<f64>>> {
        let by_fold = job.map(self.folds.len(), |fold, go_on| {
            let fits = self.solve(Some(fold), penalties)?;
            let all =
                Array2::from_shape_fn((self.origin.len(), fits.len() * self.outputs), |(row, column)| {
                    fits[column / self.outputs].coefficients[(row, column % self.outputs)]
                });
            let mut scores = vec![Array2::zeros((0, self.outputs)); fits.len()];
            for examples in self.folds[fold].chunks(ROWS_PER_SLICE).take_while(|_| go_on()) {
                let slice = product(&(self.rows)(examples)?, &all)?;
                for ((scores, part), fit) in
                    scores.iter_mut().zip(slice.axis_chunks_iter(Axis(1), self.outputs)).zip(&fits)
                {
                    scores
                        .append(Axis(0), (&part + &fit.intercepts).view())
                        .expect("the outputs are the same");
                }
            }
            Ok(scores)
        })?;
        Ok(super::folds::gather(self.folds, by_fold))
    }
}
