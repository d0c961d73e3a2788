use std::ffi::c_char;

use super::guard::{dk_status, guard};
use super::pointers::{positions, texts};
use crate::check_columns;
use crate::runtime::ensure;

/// Checks the column names of `n_tables` tables, before a caller puts them in one order to make bags of them. Table i
/// has the `names` from `offsets[i]` up to `offsets[i + 1]`, and an error calls it `owners[i]`, such as "bag 3". All
/// must have the `wanted` columns or, if `n_wanted` is 0, the same columns in any order. The error blames the table
/// that is unlike most, and points out names that differ only by spaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_check_columns(
    names: *const *const c_char,
    offsets: *const u64,
    owners: *const *const c_char,
    n_tables: usize,
    wanted: *const *const c_char,
    n_wanted: usize,
) -> dk_status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (offsets, owners, wanted) = unsafe {
            let offsets = positions(offsets, n_tables.saturating_add(1), "offsets")?;
            (offsets, texts(owners, n_tables, "owners")?, texts(wanted, n_wanted, "wanted")?)
        };
        ensure!(offsets.is_sorted(), Argument, "the offsets must not fall");
        // SAFETY: as above.
        let names = unsafe { texts(names, offsets[n_tables], "names") }?;
        let own = offsets.windows(2).map(|ends| &names[ends[0]..ends[1]]);
        check_columns(&owners.into_iter().zip(own).collect::<Vec<_>>(), &wanted)
    })
}
