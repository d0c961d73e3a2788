//! What can be learned of a cohort and of a model: validation, tests, importance and the map.

mod assessment;
mod dependence;
mod effects;
mod importance;
mod map;
mod outliers;
mod panels;
mod perturbation;
mod populations;
mod roc;
mod shuffles;
mod significance;
mod validation;

pub(crate) use assessment::assess;
pub(crate) use importance::{ImportanceOptions, importance};
pub(crate) use map::map;
pub(crate) use outliers::outliers;
pub use populations::Populations;
pub(crate) use populations::{PointTypes, Testing, find_populations};
pub use roc::roc_curve;
pub(crate) use significance::{test_bags, test_groups};
pub(crate) use validation::{ValidationOptions, cross_validate};
