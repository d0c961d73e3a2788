//! The comparisons between bags other than the set kernel, and the diagnostics.

#[path = "../common/mod.rs"]
mod common;
mod diagnostics;
mod distances;
mod outside;
