//! A caller's kernel matrix. It travels as bags of one point, whose features are the kernel's values against
//! the training bags, so that subsets, ids and matching by name work as for any bags.

use std::sync::Arc;

use ndarray::Array2;

use super::{Fitted, Geometry, Input, Kind, References, Shape, View};
use crate::bags::{Bags, mention};
use crate::engine::Engine;
use crate::persist::{Reader, Writer};
use crate::runtime::{Job, Report, Result, ensure, error, memory};

pub(super) const KIND: Kind = Kind {
    bandwidths: &[],
    is_unbiased: true,
    by_distance: false,
    is_given: true,
    ..Kind::new("precomputed", Precomputed::fit, Precomputed::read)
};

/// Larger differences between K and its transpose, relative to the largest entry, are not rounding.
const ASYMMETRY: f64 = 1e-5;

#[derive(Debug)]
struct Precomputed {
    /// The training bags, by which the columns of a new matrix are found.
    names: Option<Vec<String>>,
    count: usize,
    /// The positions of the reference bags among them.
    references: Vec<usize>,
}

impl Precomputed {
    fn fit(engine: Engine, &References { training, positions, .. }: &References) -> Result<Fitted> {
        let all = square(engine.job, training)?;
        let summaries =
            if positions.len() == all.nrows() { all } else { memory::block(&all, positions, positions)? };
        let names = training.names().map(<[String]>::to_vec);
        Ok((Arc::new(Self { names, count: training.len(), references: positions.to_vec() }), summaries))
    }

    fn read(reader: &Reader, at: &str, Shape { references, dim }: Shape) -> Result<Arc<dyn View>> {
        let references = reader.indices(&format!("{at}references"), Some(references), dim)?;
        Ok(Arc::new(Self { names: reader.names(&format!("{at}names"), Some(dim))?, count: dim, references }))
    }
}

impl View for Precomputed {
    fn summarise(&self, _: Engine, input: &Input) -> Result<Array2<f64>> {
        memory::columns_of(&rows(&input.bags, self.names.as_deref(), self.count)?, &self.references)
    }

    fn references(&self, _: Engine) -> Result<Array2<f64>> {
        Err(error!(Argument, "a model does not keep its precomputed kernel"))
    }

    fn compare(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        _: &[f64],
    ) -> Result<Geometry> {
        memory::block(summaries, rows, columns).map(Geometry::of_products)
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}names"), self.names.as_deref());
        writer.indices(format!("{at}references"), self.references.iter().copied())
    }

    fn describe(&self, report: &mut Report, _: &[f64]) {
        report.add_names("features", self.names.as_deref());
    }
}

/// The columns of the `count` training bags, which are found by name if both sides have names.
fn rows(bags: &Bags, names: Option<&[String]>, count: usize) -> Result<Array2<f64>> {
    ensure!(
        bags.point_count() == bags.len(),
        Data,
        "a precomputed kernel has one row for each bag, but these bags have several"
    );
    let (height, width) = (bags.len(), bags.dim());
    ensure!(
        width == count || (names.is_some() && bags.feature_names().is_some()),
        Argument,
        "the precomputed kernel is {height} x {width}, but needs a column for each of the {count} training bags{}",
        if height == count { "; is it transposed?" } else { "" }
    );
    let columns = bags.find_features(names, count, "the precomputed kernel (its training bags)")?;
    let mut kernel = memory::matrix(height, count, "the kernel matrix")?;
    let mut values = vec![0.0; width];
    for (out, row) in memory::flat_mut(&mut kernel).chunks_mut(count).zip(bags.rows()) {
        bags.read(row.stored, &mut values);
        out.iter_mut().zip(&columns).for_each(|(out, &column)| *out = values[column]);
    }
    Ok(kernel)
}

/// The kernel among the training bags, made exactly symmetric.
fn square(job: &Job, bags: &Bags) -> Result<Array2<f64>> {
    let mut kernel = rows(bags, bags.names(), bags.len())?;
    let largest = kernel.fold(0.0, |largest: f64, value| largest.max(value.abs()));
    ensure!(largest < 1e100, Data, "the precomputed kernel's values are too large; rescale them");
    for (i, j) in (0..bags.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let (below, above) = (kernel[(i, j)], kernel[(j, i)]);
        if (below - above).abs() > ASYMMETRY * largest {
            let [i, j] = [i, j].map(|bag| mention(job, bags.names(), bag));
            return Err(error!(
                Data,
                "the precomputed kernel is not symmetric: bags {i} and {j} have both {below} and {above}"
            ));
        }
        (kernel[(i, j)], kernel[(j, i)]) = (0.5 * (below + above), 0.5 * (below + above));
    }
    Ok(kernel)
}
