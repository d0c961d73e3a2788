//! Count bags and the table encoder, and stopping and resuming any encoder.

mod building;
#[path = "../common/mod.rs"]
mod common;
mod grams;
mod support;
mod tables;
mod training;
