//! Values that were filled in are never quite like measured ones, so a model can see how many a bag has.

use ndarray::Array2;

use super::size;
use crate::bags::Bags;
use crate::runtime::{Job, Result};

/// Warns if that number goes with the outcome, by the test that bag size gets.
pub(crate) fn check(job: &Job, bags: &Bags, targets: &Array2<f64>) -> Result<()> {
    for part in bags.parts() {
        if let Some(shares) = part.imputed_shares()
            && size::choose_cap(shares, targets)?.is_some()
        {
            job.warn(
                "the share of values that were filled in goes with the outcome, so results may reflect the filling; set \"missing\" to \"drop_points\" or \"drop_features\" instead",
            );
            break;
        }
    }
    Ok(())
}
