//! What the embeddings of single points tell: how much of a kernel the landmarks keep, and each point's score.

use ndarray::{Array1, Array2, Axis, s};

use super::sums::by_slices;
use super::{Landmarks, Prepare, points_per_slice, summing, unchanged};
use crate::bags::{Bags, Naming, Slice, Transform, Values};
use crate::engine::Engine;
use crate::gram::PairSums;
use crate::runtime::linear_algebra::times_upper_triangle;
use crate::runtime::{Result, memory};

impl Landmarks {
    /// For each point and each run of `run` columns of each kernel, the squared length of that part of the point's embedding.
    /// Over one kernel's columns, this is the landmarks' own k(x, x).
    pub(super) fn squared_lengths(&self, engine: Engine, points: &Bags, run: usize) -> Result<Array2<f64>> {
        let engine = engine.on_host();
        let mut lengths = memory::matrix(
            points.point_count(),
            self.kernels.len() * self.count().div_ceil(run),
            "the points",
        )?;
        let (whitenings, count, width) = (self.whitenings(engine)?, self.count(), lengths.ncols());
        let reduce = |grams: Vec<Array2<f64>>| {
            let mut own = Array2::<f64>::zeros((grams[0].nrows(), width));
            for (kernel, (mut gram, whitening)) in grams.into_iter().zip(whitenings).enumerate() {
                times_upper_triangle(memory::flat_mut(&mut gram), count, 0..count, whitening);
                for (mut out, row) in own.rows_mut().into_iter().zip(gram.rows()) {
                    for (part, index) in
                        row.axis_chunks_iter(Axis(0), run).zip(kernel * count.div_ceil(run)..)
                    {
                        out[index] = part.dot(&part);
                    }
                }
            }
            Ok(own)
        };
        let place =
            |slice: &Slice, own: Array2<f64>| lengths.slice_mut(s![slice.points.clone(), ..]).assign(&own);
        let points = &points.single_points(0..points.point_count());
        engine.job.part(0.0, 0.0, || {
            by_slices(summing(engine), points, (&unchanged, &Transform::None), self, reduce, place)
        })?;
        Ok(lengths)
    }

    /// For each kernel, the mean of the landmarks' own k(x, x) over the points of `probes`.
    pub(crate) fn own_values(&self, engine: Engine, probes: &Bags) -> Result<Vec<f64>> {
        let totals = self.squared_lengths(engine, probes, self.count())?.sum_axis(Axis(0));
        Ok((totals / probes.point_count() as f64).to_vec())
    }

    /// Adds to each point's row of `totals` the inner products of its embedding with the columns of `directions`.
    /// A direction is a weighted sum of kernels at the landmarks, so no point's embedding is formed.
    pub(crate) fn add_projections(
        &self,
        engine: Engine,
        bags: &Bags,
        prepare: Prepare,
        directions: &Array2<f64>,
        totals: &mut Array2<f64>,
    ) -> Result<()> {
        let blocks = directions.axis_chunks_iter(Axis(0), self.count()).zip(self.whitenings(engine)?);
        let signed = blocks.map(|(block, whitening)| self.signed_bags(&whitening.dot(&block)));
        let signed = signed.collect::<Result<Vec<_>>>()?;
        let step = points_per_slice(bags);
        for start in (0..bags.point_count()).step_by(step) {
            let points = start..bags.point_count().min(start + step);
            let places = prepare(&bags.single_points(points.clone()))?;
            for (kernel, (sources, masses)) in self.kernels.chunks(1).zip(&signed) {
                let sums = engine.job.part(0.0, 0.0, || {
                    PairSums::new(summing(engine), kernel, sources, Some(&places))?.gram()
                })?;
                for (index, (values, &mass)) in sums.rows().into_iter().zip(masses).enumerate() {
                    totals.slice_mut(s![points.clone(), index / 2]).scaled_add(mass, &values);
                }
            }
        }
        Ok(())
    }

    /// Weights cannot be negative, so each column of `coefficients` becomes two bags of the landmarks: its positive
    /// part and its negative part. Each comes with the total of its coefficients.
    fn signed_bags(&self, coefficients: &Array2<f64>) -> Result<(Bags, Vec<f64>)> {
        let (mut weights, mut masses) = (Vec::new(), Vec::new());
        for column in coefficients.columns() {
            for sign in [1.0, -1.0] {
                let mut part: Array1<f64> = column.mapv(|value| (sign * value).max(0.0));
                masses.push(sign * part.sum());
                if part.sum() == 0.0 {
                    part[0] = 1.0;
                }
                weights.extend(&part / part.sum());
            }
        }
        memory::probe::<f64>(weights.len(), self.points.dim(), "the point scores")?;
        let values = Values::F64(memory::flat(&self.points.to_points()?).repeat(masses.len()));
        let offsets: Vec<usize> = (0..=masses.len()).map(|bag| bag * self.count()).collect();
        Ok((Bags::assemble(values, self.points.dim(), &offsets, Some(weights), Naming::default()), masses))
    }
}
