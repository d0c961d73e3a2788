use std::ffi::c_char;
use std::mem::MaybeUninit;

use ndarray::Array2;

use super::guard::{create, dk_status, guard, required};
use super::matrix::{Output, dk_matrix, dk_matrix_mut, input};
use super::pointers::{optional_array, texts};
use super::report::dk_report;
use crate::Chunks;

/// Starts to merge the embeddings of a cohort that is read one chunk at a time.
#[unsafe(no_mangle)]
pub extern "C" fn dk_chunks_new(out: Option<&mut MaybeUninit<*mut Chunks>>) -> dk_status {
    create(out, || Ok(Chunks::default()))
}

/// Adds a chunk's rows from `dk_embed`, with a name and a total for each. Bags of one name are parts of one bag. If
/// `names` is NULL for every chunk, each row is a whole bag. A total is the part's number of points or total weight;
/// it may be NaN for a bag that comes whole, and NULL is NaN for all. `dk_bags_describe` reports the "names" and
/// "totals" of a chunk, where it knows them.
/// `rows` is NULL, or a column that receives the zero-based row of each part's bag in `dk_chunks_embeddings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_chunks_add(
    chunks: Option<&mut Chunks>,
    embedded: Option<&dk_matrix>,
    names: *const *const c_char,
    totals: *const f64,
    rows: Option<&dk_matrix_mut>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe {
        let embedded = input(embedded, "embedded")?.to_f64("the embeddings")?;
        let names = (!names.is_null()).then(|| texts(names, embedded.nrows(), "names")).transpose()?;
        let totals = optional_array(totals, embedded.nrows(), "totals")?;
        let out = Output::optional(rows, (embedded.nrows(), 1), "rows")?;
        let rows = required(chunks, "chunks")?.add(embedded.view(), names.as_deref(), totals)?;
        if let Some(out) = out {
            out.write(Array2::from_shape_fn((rows.len(), 1), |(part, _)| rows[part] as f64).view());
        }
        Ok(())
    })
}

/// Reports the number of "bags" so far and of "landmarks", and the bags' "names" in order of first appearance.
#[unsafe(no_mangle)]
pub extern "C" fn dk_chunks_describe(
    chunks: Option<&Chunks>,
    out: Option<&mut MaybeUninit<*mut dk_report>>,
) -> dk_status {
    create(out, || Ok(required(chunks, "chunks")?.describe().into()))
}

/// Writes each bag's embedding, the weighted mean of its parts. `out` is bags x landmarks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_chunks_embeddings(
    chunks: Option<&Chunks>,
    out: Option<&dk_matrix_mut>,
) -> dk_status {
    guard(|| {
        let embeddings = required(chunks, "chunks")?.embeddings();
        // SAFETY: the header's rule for pointers.
        unsafe { Output::new(out, embeddings.dim(), "out") }?.write(embeddings);
        Ok(())
    })
}

/// Frees merged chunks.
#[unsafe(no_mangle)]
pub extern "C" fn dk_chunks_free(chunks: Option<Box<Chunks>>) {
    drop(chunks);
}
