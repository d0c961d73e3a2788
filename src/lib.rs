//! Learning from data in which each example is a *bag* of samples, such as a patient's cells.
//!
//! Every computation is a method of [`Context`]. Settings are named [`Options`].
//!
//! ```
//! use distkern::ndarray::Array2;
//! use distkern::{Context, Grouping, Labels, Options};
//!
//! // Eight bags of 20 points. The odd ones are three times as spread out.
//! let spread = |row: usize| if row / 20 % 2 == 0 { 1.0 } else { 3.0 };
//! let points = Array2::from_shape_fn((160, 2), |(row, column)| spread(row) * ((row * (column + 2)) as f64).sin());
//! let offsets: Vec<usize> = (0..=8).map(|bag| 20 * bag).collect();
//!
//! let defaults = Options::new();
//! let context = Context::new(&defaults)?;
//! let bags = context.bags(&points, Grouping::Offsets(&offsets), None, &defaults)?;
//! let (train, test) = (context.subset(&bags, &[0, 1, 2, 3, 4, 5])?, context.subset(&bags, &[6, 7])?);
//! let labels = Labels::texts(["narrow", "wide", "narrow", "wide", "narrow", "wide"]);
//! let model = context.fit_model(&train, &labels, None, &defaults)?;
//! assert_eq!(context.predict(&model, &test, &defaults)?.column(0).to_vec(), [0.0, 1.0]);
//! # Ok::<(), distkern::Error>(())
//! ```

mod adjust;
mod analysis;
mod api;
mod bags;
mod encoder;
mod engine;
#[cfg(not(test))]
#[allow(unsafe_code)]
mod ffi;
// The exports would pull the whole library into the unit tests, and more than double their build. The C suites test them.
#[cfg(test)]
#[allow(dead_code, non_camel_case_types, unsafe_code)]
mod ffi {
    mod guard;
}
mod gram;
mod kernel;
mod learner;
mod model;
mod outcome;
mod persist;
mod runtime;
mod view;

pub use analysis::{Populations, roc_curve};
pub use api::{Context, EntropyLoss, Gradients};
pub use bags::{Bags, Counts, Grouping, Ids, ItemSpace, Lender, Points, Slot, check_columns};
pub use encoder::Encoder;
pub use gram::chunks::Chunks;
pub use gram::comparison::Comparison;
pub use gram::landmarks::Landmarks;
pub use kernel::Kernel;
pub use model::Model;
pub use outcome::Labels;
pub use persist::Persist;
#[doc(hidden)]
pub use runtime::options_manual;
pub use runtime::{Dimension, Error, ErrorKind, Options, Progress, Report, Reported, Result, Value};
pub use {half, ndarray};
