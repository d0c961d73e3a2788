//! What every call needs: errors, options, threads, progress, cancelling and reports.

pub(crate) mod cholesky;
#[allow(unsafe_code)]
mod crew;
mod error;
mod exponential;
#[allow(unsafe_code)]
mod filling;
mod householder;
mod job;
pub(crate) mod linear_algebra;
pub(crate) mod memory;
mod option_table;
mod options;
mod report;
mod spectrum;
pub(crate) mod statistics;
mod tridiagonal;
mod vectors;
mod workers;

pub use error::{Error, ErrorKind, Result};
pub(crate) use error::{ensure, error, listing};
pub(crate) use exponential::{Exponential, power_of_two};
pub(crate) use job::{GoOn, Job};
pub(crate) use option_table::Call;
pub use option_table::options_manual;
pub(crate) use options::Settings;
pub use options::{Options, Progress};
pub use report::{Dimension, Report, Reported, Value};
pub(crate) use spectrum::{Reduction, parallel_eigen};
pub(crate) use tridiagonal::{Factors, Tridiagonal};
pub(crate) use vectors::{called_once, vectorised};
pub(crate) use workers::Workers;
