//! Fitting, predicting, validating, explaining and saving models, through the Rust API.

mod approximations;
mod cases;
mod classes;
mod cohort;
#[path = "../common/mod.rs"]
mod common;
mod confounders;
mod copies;
mod covariates;
mod explanation;
mod fitting;
mod importance;
mod inputs;
mod kernels;
mod novelty;
mod outcomes;
mod outliers;
mod populations;
mod privacy;
mod saving;
mod selection;
mod significance;
mod size;
mod tissue;
mod validation;
mod views;
