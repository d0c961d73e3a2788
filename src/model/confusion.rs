//! The confusion table of held-out predictions.

use ndarray::Array2;

use crate::learner::calibration::likeliest;
use crate::runtime::{Dimension, Report, Result, memory};

/// Counts the bags of all `rounds` by observed and likeliest class. A row of NaN is a bag that was not tested.
pub(super) fn add_confusion(
    report: &mut Report,
    classes: &[String],
    observed: &[usize],
    rounds: &[Array2<f64>],
) -> Result<()> {
    let mut table = memory::matrix::<f64>(classes.len(), classes.len(), "the confusion table")?;
    for (probabilities, &class) in rounds.iter().flat_map(|round| round.rows().into_iter().zip(observed)) {
        if !probabilities[0].is_nan() {
            table[(class, likeliest(probabilities))] += 1.0;
        }
    }
    let shape = ["observed", "predicted"].map(|name| Dimension::labelled(name, classes));
    report.add_array("confusion", &shape, table);
    Ok(())
}
