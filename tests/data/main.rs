//! Data as it is held: categorical columns, missing values and panels.

mod categories;
#[path = "../model/cohort.rs"]
#[allow(dead_code, reason = "the model's suite uses the rest")]
mod cohort;
#[path = "../common/mod.rs"]
mod common;
mod missing;
mod panels;
mod storage;
mod tables;
