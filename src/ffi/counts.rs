use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, guard, required};
use super::matrix::{Output, dk_matrix, dk_matrix_mut, input};
use super::options::or_defaults;
use super::pointers::{optional_array, positions, texts};
use crate::runtime::{Result, ensure, error};
use crate::{Bags, Context, Counts, Ids, ItemSpace, Options};

/// Compressed rows: `bags` holds `n_bags + 1` offsets into `items` and `counts`.
pub const DK_SPARSE_CSR: i32 = 1;
/// Compressed columns: `items` holds `n_items + 1` offsets into `bags` and `counts`.
pub const DK_SPARSE_CSC: i32 = 2;
/// `bags` and `items` each hold a position for every entry.
pub const DK_SPARSE_TRIPLETS: i32 = 3;

/// Sound under the header's rule for pointers.
unsafe fn build(
    context: Option<&Context>,
    counts: Counts,
    coordinates: Option<&dk_matrix>,
    item_kernel: Option<&dk_matrix>,
    options: Option<&Options>,
) -> Result<Bags> {
    // SAFETY: passed on from the caller.
    let space = unsafe {
        match (coordinates, item_kernel) {
            (None, None) => ItemSpace::Identity,
            (_, None) => ItemSpace::Coordinates(input(coordinates, "coordinates")?),
            (None, _) => ItemSpace::Kernel(input(item_kernel, "item_kernel")?),
            _ => return Err(error!(Argument, "items have coordinates or a kernel, not both")),
        }
    };
    required(context, "context")?.count_bags(counts, space, or_defaults(options))
}

/// Copies a bags x items matrix of counts, or of any weights that are not negative, into count bags. Give the
/// items `coordinates` (items x features), or an `item_kernel` (items x items), or NULL for both, which makes
/// the kernel between items the identity. Takes the options of `count_bags`, such as "item_names".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_count_bags_dense(
    context: Option<&Context>,
    counts: Option<&dk_matrix>,
    coordinates: Option<&dk_matrix>,
    item_kernel: Option<&dk_matrix>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe {
        build(context, Counts::Dense(input(counts, "counts")?), coordinates, item_kernel, options)
    })
}

/// Like `dk_count_bags_dense`, for a sparse matrix with `n_entries` entries in one of the `DK_SPARSE_` layouts.
/// Positions and offsets count from 0. Entries may be in any order, and repeated ones add. NULL for `counts`
/// means that each entry counts 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_count_bags_sparse(
    context: Option<&Context>,
    layout: i32,
    n_bags: usize,
    n_items: usize,
    n_entries: usize,
    bags: *const u64,
    items: *const u64,
    counts: *const f64,
    coordinates: Option<&dk_matrix>,
    item_kernel: Option<&dk_matrix>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe {
        ensure!(
            (DK_SPARSE_CSR..=DK_SPARSE_TRIPLETS).contains(&layout),
            Argument,
            "the layout must be DK_SPARSE_CSR, DK_SPARSE_CSC or DK_SPARSE_TRIPLETS, not {layout}"
        );
        let length =
            |compressed, lines: usize| if layout == compressed { lines.saturating_add(1) } else { n_entries };
        let bags = &positions(bags, length(DK_SPARSE_CSR, n_bags), "bags")?;
        let items = &positions(items, length(DK_SPARSE_CSC, n_items), "items")?;
        let counts = optional_array(counts, n_entries, "counts")?;
        let counts = match layout {
            DK_SPARSE_CSR => Counts::ByBag { item_count: n_items, offsets: bags, items, counts },
            DK_SPARSE_CSC => Counts::ByItem { bag_count: n_bags, offsets: items, bags, counts },
            _ => Counts::Triplets { shape: (n_bags, n_items), bags, items, counts },
        };
        build(context, counts, coordinates, item_kernel, options)
    })
}

/// Like `dk_count_bags_sparse`, for a long table of `n_rows` rows with a bag id, an item id and a count. Give
/// each column of ids as text or as numbers, and NULL for the other. Bags come in order of first appearance and
/// are named by their ids, so their labels need ids too. With `coordinates` or an `item_kernel`, the option
/// "item_names" gives the id of each of its rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_count_bags_from_ids(
    context: Option<&Context>,
    n_rows: usize,
    bag_texts: *const *const c_char,
    bag_numbers: *const f64,
    item_texts: *const *const c_char,
    item_numbers: *const f64,
    counts: *const f64,
    coordinates: Option<&dk_matrix>,
    item_kernel: Option<&dk_matrix>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    fn ids<'a>(texts: &'a Option<Vec<&'a str>>, numbers: Option<&'a [f64]>, what: &str) -> Result<Ids<'a>> {
        match (texts, numbers) {
            (Some(texts), None) => Ok(Ids::Texts(texts)),
            (None, Some(numbers)) => Ok(Ids::Numbers(numbers)),
            _ => Err(error!(Argument, "exactly one of {what}_texts and {what}_numbers must be NULL")),
        }
    }
    // SAFETY: the header's rule for pointers.
    create(out, || unsafe {
        ensure!(n_rows > 0, Data, "there are no rows");
        let read =
            |ids: *const *const c_char, name| (!ids.is_null()).then(|| texts(ids, n_rows, name)).transpose();
        let bag_texts = read(bag_texts, "bag_texts")?;
        let item_texts = read(item_texts, "item_texts")?;
        let counts = Counts::Ids {
            bags: ids(&bag_texts, optional_array(bag_numbers, n_rows, "bag_numbers")?, "bag")?,
            items: ids(&item_texts, optional_array(item_numbers, n_rows, "item_numbers")?, "item")?,
            counts: optional_array(counts, n_rows, "counts")?,
        };
        build(context, counts, coordinates, item_kernel, options)
    })
}

/// Copies the entries of count bags to `out`, `dk_bags_point_count` x 2, bag after bag: the zero-based position of
/// each one's item, and its weight. Results with a row for each point, such as `dk_explain`'s, have these rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_entries(bags: Option<&Bags>, out: Option<&dk_matrix_mut>) -> dk_status {
    guard(|| {
        let bags = required(bags, "bags")?;
        // SAFETY: the header's rule for pointers.
        unsafe { Output::new(out, (bags.point_count(), 2), "out") }?.write(bags.to_entries()?.view());
        Ok(())
    })
}
