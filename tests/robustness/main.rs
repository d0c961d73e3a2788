//! What people who depend on the library rely on: old files, limits, properties, and surviving any input.

mod capped;
#[path = "../common/mod.rs"]
mod common;
mod document;
mod fixtures;
mod forgery;
mod fuzzing;
mod limits;
mod properties;
mod recipes;
mod refusals;
mod saved;
mod scripts;
