//! A caller's kernel matrix. It travels as bags of one point, whose features are the kernel's values against
//! the training bags, so that subsets, ids and matching by name work as for any bags.

use ndarray::Array2;

use crate::bags::{Bags, mention};
use crate::runtime::{Job, Result, ensure, error, memory};

/// Larger differences between K and its transpose, relative to the largest entry, are not rounding.
const ASYMMETRY: f64 = 1e-5;

/// The columns of the `count` training bags, which are found by name if both sides have names.
pub(super) fn rows(bags: &Bags, names: Option<&[String]>, count: usize) -> Result<Array2<f64>> {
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
    for (mut out, row) in kernel.rows_mut().into_iter().zip(bags.rows()) {
        out.iter_mut().zip(&columns).for_each(|(out, &column)| *out = bags.value(row.stored, column));
    }
    Ok(kernel)
}

/// The kernel among the training bags, made exactly symmetric.
pub(super) fn square(job: &Job, bags: &Bags) -> Result<Array2<f64>> {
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
