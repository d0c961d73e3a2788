//! Copies and checks the caller's item coordinates or item kernel.

use ndarray::Array2;

use super::{Points, Values, mention};
use crate::runtime::cholesky::first_indefinite_row;
use crate::runtime::{Job, Result, ensure, error};

/// A kernel may miss symmetry by this share of its largest entry, as one rounded to six digits does.
const ROUNDING: f64 = 1e-6;

fn finite(job: &Job, given: Points, names: Option<&[String]>, what: &str) -> Result<Array2<f64>> {
    let matrix = given.to_f64(what)?;
    if let Some(((item, column), _)) = matrix.indexed_iter().find(|(_, value)| !value.is_finite()) {
        let (item, column) = (mention(job, names, item), job.position(column));
        return Err(error!(
            Data,
            "the value of {what} at item {item}, column {column} is missing or infinite"
        ));
    }
    Ok(matrix)
}

pub(super) fn coordinates(
    job: &Job,
    given: Points,
    count: usize,
    names: Option<&[String]>,
) -> Result<Values> {
    let (rows, dim) = given.shape();
    ensure!(rows == count, Argument, "the item coordinates have {rows} rows, but there are {count} items");
    ensure!(dim > 0, Data, "the item coordinates have no columns");
    Ok(Values::F64(finite(job, given, names, "the item coordinates")?.into_raw_vec_and_offset().0))
}

pub(super) fn kernel(
    job: &Job,
    given: Points,
    count: usize,
    names: Option<&[String]>,
) -> Result<Array2<f64>> {
    let (rows, columns) = given.shape();
    ensure!(
        (rows, columns) == (count, count),
        Argument,
        "the item kernel is {rows} x {columns}, but there are {count} items"
    );
    let mut kernel = finite(job, given, names, "the item kernel")?;
    let largest = kernel.fold(0.0, |largest: f64, value| largest.max(value.abs()));
    ensure!(
        (1e-100..=1e100).contains(&largest),
        Data,
        "the item kernel's largest entry must be from 1e-100 to 1e100, not {largest:?}"
    );
    for row in 0..count {
        job.poll()?;
        for column in 0..row {
            let (lower, upper) = (kernel[(row, column)], kernel[(column, row)]);
            ensure!(
                (lower - upper).abs() <= ROUNDING * largest,
                Data,
                "the item kernel is not symmetric: between items {} and {} it is both {lower} and {upper}",
                mention(job, names, row),
                mention(job, names, column)
            );
            (kernel[(row, column)], kernel[(column, row)]) = (0.5 * (lower + upper), 0.5 * (lower + upper));
        }
    }
    // Independent roundings of the entries move an eigenvalue by about the root of their number in a row.
    match first_indefinite_row(job, &kernel, ROUNDING * largest * (count as f64).sqrt())? {
        Some(item) => Err(error!(
            Data,
            "the item kernel is indefinite, from item {} on; it must hold similarities that are positive \
             semi-definite, not distances",
            mention(job, names, item)
        )),
        None => Ok(kernel),
    }
}
