use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use super::guard::{create, dk_status, guard, required};
use super::pointers::{array, path as c_path};
use crate::{Bags, Comparison, Encoder, Landmarks, Model, Persist};

/// The saved form of a model, an encoder, landmarks or bags.
pub struct dk_bytes {
    bytes: Vec<u8>,
}

pub(super) fn to_bytes(
    saved: Option<&impl Persist>,
    name: &str,
    out: Option<&mut MaybeUninit<*mut dk_bytes>>,
) -> dk_status {
    create(out, || Ok(dk_bytes { bytes: required(saved, name)?.to_bytes()? }))
}

/// The first byte, valid as long as the handle; NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bytes_data(bytes: Option<&dk_bytes>) -> *const c_void {
    bytes.map_or(std::ptr::null(), |bytes| bytes.bytes.as_ptr().cast())
}

/// The number of bytes; 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bytes_size(bytes: Option<&dk_bytes>) -> usize {
    bytes.map_or(0, |bytes| bytes.bytes.len())
}

/// Frees bytes.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bytes_free(bytes: Option<Box<dk_bytes>>) {
    drop(bytes);
}

/// Saves a model to a file, whole or not at all: after a failure, an earlier file is intact. The file holds no ids,
/// labels or fitted values of the training bags.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_model_save(model: Option<&Model>, path: *const c_char) -> dk_status {
    // SAFETY: the header's rule for pointers.
    guard(|| required(model, "model")?.save(unsafe { c_path(path) }?))
}

/// Loads a model from a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_model_load(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut Model>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Model::load(unsafe { c_path(path) }?))
}

/// Saves a model to memory, with the ids, labels and fitted values that `dk_model_save` leaves out.
#[unsafe(no_mangle)]
pub extern "C" fn dk_model_to_bytes(
    model: Option<&Model>,
    out: Option<&mut MaybeUninit<*mut dk_bytes>>,
) -> dk_status {
    to_bytes(model, "model", out)
}

/// Loads a model from `size` bytes of memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_model_from_bytes(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<*mut Model>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Model::from_bytes(unsafe { array(data.cast(), size, "data") }?))
}

/// Saves an encoder to a file, whole or not at all: after a failure, an earlier file is intact.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_encoder_save(encoder: Option<&Encoder>, path: *const c_char) -> dk_status {
    // SAFETY: the header's rule for pointers.
    guard(|| required(encoder, "encoder")?.save(unsafe { c_path(path) }?))
}

/// Loads an encoder from a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_encoder_load(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut Encoder>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Encoder::load(unsafe { c_path(path) }?))
}

/// Saves an encoder to memory.
#[unsafe(no_mangle)]
pub extern "C" fn dk_encoder_to_bytes(
    encoder: Option<&Encoder>,
    out: Option<&mut MaybeUninit<*mut dk_bytes>>,
) -> dk_status {
    to_bytes(encoder, "encoder", out)
}

/// Loads an encoder from `size` bytes of memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_encoder_from_bytes(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<*mut Encoder>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Encoder::from_bytes(unsafe { array(data.cast(), size, "data") }?))
}

/// Saves bags to memory.
#[unsafe(no_mangle)]
pub extern "C" fn dk_bags_to_bytes(
    bags: Option<&Bags>,
    out: Option<&mut MaybeUninit<*mut dk_bytes>>,
) -> dk_status {
    to_bytes(bags, "bags", out)
}

/// Loads bags from `size` bytes of memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_bags_from_bytes(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<*mut Bags>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Bags::from_bytes(unsafe { array(data.cast(), size, "data") }?))
}

/// Saves a comparison to memory.
#[unsafe(no_mangle)]
pub extern "C" fn dk_comparison_to_bytes(
    comparison: Option<&Comparison>,
    out: Option<&mut MaybeUninit<*mut dk_bytes>>,
) -> dk_status {
    to_bytes(comparison, "comparison", out)
}

/// Loads a comparison from `size` bytes of memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_comparison_from_bytes(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<*mut Comparison>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Comparison::from_bytes(unsafe { array(data.cast(), size, "data") }?))
}

/// Saves landmarks to a file, whole or not at all: after a failure, an earlier file is intact.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_landmarks_save(landmarks: Option<&Landmarks>, path: *const c_char) -> dk_status {
    // SAFETY: the header's rule for pointers.
    guard(|| required(landmarks, "landmarks")?.save(unsafe { c_path(path) }?))
}

/// Loads landmarks from a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_landmarks_load(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut Landmarks>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Landmarks::load(unsafe { c_path(path) }?))
}

/// Saves landmarks to memory.
#[unsafe(no_mangle)]
pub extern "C" fn dk_landmarks_to_bytes(
    landmarks: Option<&Landmarks>,
    out: Option<&mut MaybeUninit<*mut dk_bytes>>,
) -> dk_status {
    to_bytes(landmarks, "landmarks", out)
}

/// Loads landmarks from `size` bytes of memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_landmarks_from_bytes(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<*mut Landmarks>>,
) -> dk_status {
    // SAFETY: the header's rule for pointers.
    create(out, || Landmarks::from_bytes(unsafe { array(data.cast(), size, "data") }?))
}
