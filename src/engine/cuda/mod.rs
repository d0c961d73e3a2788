//! The CUDA back end: the host side of the kernels in `kernels/`.

mod arguments;
mod arithmetic;
mod blocks;
mod driver;
mod gradient;
mod gram;
mod layers;
mod loss;
mod matrix;
mod memory;
mod pass;

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::frame::Frame;
use super::{PairLoops, Pairs, Pulls};
use crate::kernel::Term;
use crate::runtime::{Job, Report, Result};
use driver::Driver;
use pass::Pass;

pub(crate) struct Cuda {
    driver: Arc<Driver>,
}

impl Cuda {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { driver: Arc::new(Driver::open()?) })
    }

    pub(crate) fn describe(&self, report: &mut Report) {
        let card = &self.driver.card;
        report.add_texts("device", ["cuda"]);
        report.add_texts("gpu", [&card.name]);
        report.add_texts("compute_capability", [card.capability]);
        report.add_texts("cuda_driver", [card.driver_version]);
    }
}

impl PairLoops for Cuda {
    fn adapt(&self, frame: Frame) -> Frame {
        let reach = arithmetic::dot_reach(&frame);
        if frame.radial { frame.with_dot_reach(reach) } else { frame.widened() }
    }

    fn gram(&self, job: &Job, pairs: Pairs, terms: &[Term]) -> Result<Vec<Array2<f64>>> {
        Pass::new(&self.driver, job, &pairs.rows.frame, terms, None)?.gram(pairs)
    }

    fn gradient(&self, job: &Job, pairs: Pairs, terms: &[Term], upstream: ArrayView2<f64>) -> Result<Pulls> {
        Pass::new(&self.driver, job, &pairs.rows.frame, terms, None)?.gradient(pairs, upstream)
    }
}
