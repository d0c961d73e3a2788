//! Bags that borrow the caller's matrices.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, required};
use super::matrix::{dk_matrix, input};
use super::options::or_defaults;
use super::pointers::{UserData, array, optional_array, positions, texts};
use crate::runtime::Result;
use crate::{Bags, Context, Grouping, Lender, Options, Points};

/// Told, exactly once, that the library has no more use for what bags borrowed, or for their reader. That happens in
/// the `dk_bags_free` of the last bags that share it, or already in the call that makes them if that fails or copies.
pub type dk_release_callback = Option<unsafe extern "C" fn(user_data: *mut c_void)>;

/// Runs the callback when it is dropped.
pub(super) struct Release(pub(super) dk_release_callback, pub(super) UserData);

impl Drop for Release {
    fn drop(&mut self) {
        if let Some(callback) = self.0 {
            // SAFETY: the header's rule for loans.
            unsafe { callback(self.1.pointer()) }
        }
    }
}

/// The views last as long as this does, which is all that their lifetime means. They are dropped before the release.
struct Loan {
    matrices: Vec<Points<'static>>,
    _release: Release,
}

impl Lender for Loan {
    fn count(&self) -> usize {
        self.matrices.len()
    }

    fn matrix(&self, index: usize) -> Points<'_> {
        self.matrices[index].view()
    }
}

/// Sound under the header's rules for pointers and for loans.
unsafe fn borrow(
    context: Option<&Context>,
    matrices: &[dk_matrix],
    grouping: Option<Grouping>,
    weights: *const f64,
    release: Release,
    options: Option<&Options>,
) -> Result<Bags> {
    let rows = matrices.iter().map(|matrix| matrix.rows).fold(0, usize::saturating_add);
    let name = if grouping.is_some() { "points" } else { "matrices[i]" };
    // SAFETY: the caller keeps the elements, unchanged, until the release, which the loan holds with the views.
    let matrices =
        matrices.iter().map(|matrix| unsafe { input(Some(matrix), name) }).collect::<Result<_>>()?;
    // SAFETY: passed on from the caller.
    let weights = unsafe { optional_array(weights, rows, "weights") }?;
    let loan = Loan { matrices, _release: release };
    required(context, "context")?.borrow_bags(loan, grouping, weights, or_defaults(options))
}

fn one(points: Option<&dk_matrix>) -> Result<&[dk_matrix]> {
    required(points, "points").map(std::slice::from_ref)
}

/// Like `dk_bags_new`, but the points are not copied. The elements of `points` are on loan until `release` is called,
/// which may be NULL. All other arguments are copied. So are points that have missing values or "text_features", after
/// which the loan ends at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_borrow(
    context: Option<&Context>,
    points: Option<&dk_matrix>,
    offsets: *const u64,
    n_bags: usize,
    weights: *const f64,
    release: dk_release_callback,
    user_data: *mut c_void,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    let release = Release(release, UserData::new(user_data));
    // SAFETY: the header's rules for pointers and for loans.
    create(out, || unsafe {
        let offsets = positions(offsets, n_bags.saturating_add(1), "offsets")?;
        borrow(context, one(points)?, Some(Grouping::Offsets(&offsets)), weights, release, options)
    })
}

/// `dk_bags_from_text_ids`, with the points on loan as in `dk_bags_borrow`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_borrow_text_ids(
    context: Option<&Context>,
    points: Option<&dk_matrix>,
    ids: *const *const c_char,
    weights: *const f64,
    release: dk_release_callback,
    user_data: *mut c_void,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    let release = Release(release, UserData::new(user_data));
    // SAFETY: the header's rules for pointers and for loans.
    create(out, || unsafe {
        let ids = texts(ids, required(points, "points")?.rows, "ids")?;
        borrow(context, one(points)?, Some(Grouping::TextIds(&ids)), weights, release, options)
    })
}

/// `dk_bags_from_number_ids`, with the points on loan as in `dk_bags_borrow`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_borrow_number_ids(
    context: Option<&Context>,
    points: Option<&dk_matrix>,
    ids: *const f64,
    weights: *const f64,
    release: dk_release_callback,
    user_data: *mut c_void,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    let release = Release(release, UserData::new(user_data));
    // SAFETY: the header's rules for pointers and for loans.
    create(out, || unsafe {
        let ids = array(ids, required(points, "points")?.rows, "ids")?;
        borrow(context, one(points)?, Some(Grouping::NumberIds(ids)), weights, release, options)
    })
}

/// `dk_bags_from_matrices`, with the elements of every matrix on loan as in `dk_bags_borrow`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_borrow_matrices(
    context: Option<&Context>,
    matrices: *const dk_matrix,
    n_bags: usize,
    weights: *const f64,
    release: dk_release_callback,
    user_data: *mut c_void,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    let release = Release(release, UserData::new(user_data));
    // SAFETY: the header's rules for pointers and for loans.
    create(out, || unsafe {
        let matrices = array(matrices, n_bags, "matrices")?;
        borrow(context, matrices, None, weights, release, options)
    })
}
