//! The numerical contract, on every instruction set, or on the device that `DISTKERN_TEST_DEVICE` names.

mod cancelling;
#[path = "../common/mod.rs"]
mod common;
mod contract;
mod hard_inputs;
mod invariance;
mod kernels;
mod loss;
mod reference;
mod shapes;
