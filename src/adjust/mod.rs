//! What a model or a test must allow for: covariates, bag size, and bags that are copies of each other.

pub(crate) mod confounders;
pub(crate) mod copies;
pub(crate) mod covariates;
mod depth;
pub(crate) mod imputed;
mod kernel_copies;
pub(crate) mod numbered;
pub(crate) mod size;
