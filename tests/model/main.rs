//! Fitting, predicting, validating, explaining and saving models, through the Rust API.

mod cohort;
#[path = "../common/mod.rs"]
mod common;
mod explanation;
mod fitting;
mod inputs;
mod kernels;
mod saving;
mod selection;
mod validation;
