//! Bags that a callback reads, one at a time.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use super::borrowing::{Release, dk_release_callback};
use super::guard::{create, dk_status, guard, required};
use super::matrix::{dk_matrix, input};
use super::options::or_defaults;
use super::pointers::{UserData, lossy_text, texts};
use crate::{Bags, Context, Options, Slot};

/// Asked for the bag at a zero-based position. It answers with `dk_slot_fill` or `dk_slot_fail`, and must give the same
/// points each time. The slot is valid until it returns, and on its thread.
pub type dk_read_callback = Option<unsafe extern "C" fn(user_data: *mut c_void, bag: usize, slot: *mut Slot)>;

/// Makes `n_bags` bags that need not fit in memory. `read` is called once for each bag here, and again by calls that take
/// the bags; `docs/large-data.md` says how often. It and `user_data` are on loan until `release` is called, which may be
/// NULL. Takes the options of `bags`, except those for text and for missing values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_from_reader(
    context: Option<&Context>,
    n_bags: usize,
    read: dk_read_callback,
    release: dk_release_callback,
    user_data: *mut c_void,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    let release = Release(release, UserData::new(user_data));
    create(out, || {
        let callback = required(read, "read")?;
        let read = move |bag, slot: &mut Slot| {
            // The whole of it is captured, so that it is dropped with the reader.
            let Release(_, user_data) = &release;
            // SAFETY: the header's rules for callbacks and for loans; the slot outlives the call.
            unsafe { callback(user_data.pointer(), bag, slot) }
        };
        required(context, "context")?.bags_from_reader(n_bags, read, or_defaults(options))
    })
}

/// Copies a bag's points, one in each row, in the element type of the first bag. `feature_names` is NULL, or has a name for
/// each column, by which it is matched to those of the first bag. Any fault is reported by the call that is reading.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_slot_fill(
    slot: Option<&mut Slot>,
    points: Option<&dk_matrix>,
    feature_names: *const *const c_char,
) {
    let Some(slot) = slot else { return };
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let given = unsafe { input(points, "points") }.and_then(|points| {
            let count = if feature_names.is_null() { 0 } else { points.shape().1 };
            // SAFETY: the header's rule for pointers.
            let names = unsafe { texts(feature_names, count, "feature_names") }?;
            Ok((points, names.into_iter().map(str::to_owned).collect::<Vec<String>>()))
        });
        match given {
            Ok((points, names)) => slot.fill(points, Some(&names[..]).filter(|names| !names.is_empty())),
            Err(cause) => slot.refuse(cause),
        }
        Ok(())
    });
}

/// Says why a bag cannot be read. The call that is reading fails with `DK_ERROR_IO`, and names the bag before `message`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_slot_fail(slot: Option<&mut Slot>, message: *const c_char) {
    if let Some(slot) = slot {
        // SAFETY: the header's rule for pointers.
        slot.fail(&unsafe { lossy_text(message) }.unwrap_or("the reader failed".into()));
    }
}
