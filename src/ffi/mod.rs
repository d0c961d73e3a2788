//! The C ABI. It converts arguments and has no logic of its own. cbindgen makes `include/distkern.h` from it.
//!
//! Handles cross as `Option<&T>` and `Option<Box<T>>`, which are nullable pointers. The header's preamble
//! states what callers promise about every pointer; `pointers.rs` holds every cast that relies on it.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod analysis;
mod bags;
mod borrowing;
mod chunks;
mod columns;
mod comparison;
mod context;
mod counts;
mod encoder;
mod gram;
mod guard;
mod kernel;
mod labels;
mod landmarks;
mod matrix;
mod model;
mod options;
mod planning;
mod pointers;
mod populations;
mod reader;
mod report;
mod residence;
mod roc;
mod saving;
