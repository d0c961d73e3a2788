use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, guard, required};
use super::matrix::{Output, dk_matrix_mut};
use super::options::or_defaults;
use super::pointers::{array, path as c_path, texts};
use super::report::dk_report;
use super::saving::{dk_bytes, to_bytes};
use crate::{Bags, Context, Labels, Options, Persist, Populations};

/// Finds the populations of points, or the items of count bags, whose shares differ with the labels once the bags'
/// covariates are allowed for. There may be none. `types` is NULL, or the `n_types` cell types of the rows of
/// `dk_bags_points`, where NULL or empty text is no type. Takes the options of `find_populations`, of which
/// `types_by_bag` must be set for the types of a subset that has reordered the rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_find_populations(
    context: Option<&Context>,
    bags: Option<&Bags>,
    labels: Option<&Labels>,
    types: *const *const c_char,
    n_types: usize,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Populations>>,
) -> dk_status {
    create(out, || {
        let bags = required(bags, "bags")?;
        let labels = required(labels, "labels")?;
        let are_given = !types.is_null() || n_types > 0;
        // SAFETY: the header's rule for pointers.
        let types = are_given.then(|| unsafe { texts(types, n_types, "types") }).transpose()?;
        required(context, "context")?.find_populations(bags, labels, types.as_deref(), or_defaults(options))
    })
}

/// Reports the number of "populations" and, best first, each one's rule as "population", its "effect" and its
/// "p_adjusted". `docs/c-abi.md` lists the other entries.
#[unsafe(no_mangle)]
pub extern "C" fn dk_populations_describe(
    populations: Option<&Populations>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(populations, "populations")?.describe().into()))
}

/// Writes the position of each point's population, or NaN for none. A point is in the first population whose rule it
/// meets. `out` has the rows of `dk_bags_points` or `dk_bags_entries`, and one column. Named features and items are
/// matched by name. `options` may hold callbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_assign_populations(
    context: Option<&Context>,
    populations: Option<&Populations>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
) -> dk_status {
    guard(|| {
        let (populations, bags) = (required(populations, "populations")?, required(bags, "bags")?);
        // SAFETY: the header's rule for pointers.
        let out = unsafe { Output::new(out, (bags.point_count(), 1), "out") }?;
        out.write(
            required(context, "context")?.assign_populations(populations, bags, or_defaults(options))?.view(),
        );
        Ok(())
    })
}

/// Writes the share of each bag that `dk_assign_populations` puts in each population. `out` has a row for each bag
/// and a column for each population, and is not looked at if there are none. `options` may hold callbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_population_shares(
    context: Option<&Context>,
    populations: Option<&Populations>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&dk_matrix_mut>,
) -> dk_status {
    guard(|| {
        let (populations, bags) = (required(populations, "populations")?, required(bags, "bags")?);
        let (context, shape) = (required(context, "context")?, (bags.len(), populations.count()));
        // SAFETY: the header's rule for pointers.
        let out = (shape.1 > 0).then(|| unsafe { Output::new(out, shape, "out") }).transpose()?;
        let shares = context.population_shares(populations, bags, or_defaults(options))?;
        out.into_iter().for_each(|out| out.write(shares.view()));
        Ok(())
    })
}

/// Saves populations to a file, whole or not at all: after a failure, an earlier file is intact. The file holds no
/// ids, labels or shares of the bags.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_populations_save(
    populations: Option<&Populations>,
    path: *const c_char,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    guard(|| required(populations, "populations")?.save(unsafe { c_path(path) }?))
}

/// Loads populations from a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_populations_load(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut Populations>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Populations::load(unsafe { c_path(path) }?))
}

/// Saves populations to memory, with the ids, labels and shares that `dk_populations_save` leaves out.
#[unsafe(no_mangle)]
pub extern "C" fn dk_populations_to_bytes(
    populations: Option<&Populations>,
    out: Option<&mut MaybeUninit<*mut dk_bytes>>,
) -> dk_status {
    to_bytes(populations, "populations", out)
}

/// Loads populations from `size` bytes of memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_populations_from_bytes(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<*mut Populations>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Populations::from_bytes(unsafe { array(data.cast(), size, "data") }?))
}

/// Frees populations.
#[unsafe(no_mangle)]
pub extern "C" fn dk_populations_free(populations: Option<Box<Populations>>) {
    drop(populations);
}

/// Finds the bags that are unlike the others, without labels. Takes the options of `outliers`. The report has each
/// bag's "score", "p_adjusted", whether it is "flagged", and the "reason"; `docs/c-abi.md` lists the other entries.
#[unsafe(no_mangle)]
pub extern "C" fn dk_outliers(
    context: Option<&Context>,
    bags: Option<&Bags>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || {
        Ok(required(context, "context")?.outliers(required(bags, "bags")?, or_defaults(options))?.into())
    })
}
