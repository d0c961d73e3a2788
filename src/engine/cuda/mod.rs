//! The CUDA back end: the host side of the kernels in `kernels/`.

mod arguments;
mod arithmetic;
mod blocks;
mod card;
mod driver;
mod embedding;
mod gradient;
mod gram;
mod graphs;
mod handles;
mod landmarks;
mod layers;
mod loss;
mod matrix;
mod memory;
mod pass;
mod queue;
mod rows;
mod transfers;

use std::sync::{Arc, Mutex};

use ndarray::{Array2, ArrayView2};

use super::frame::Frame;
use super::{Backend, Cpu, PairLoops, Pairs, Pulls};
use crate::kernel::Term;
use crate::runtime::{Job, Report, Result};
use driver::Driver;
use landmarks::Resident;
pub(crate) use landmarks::Target;
use pass::Pass;

pub(crate) struct Cuda {
    driver: Arc<Driver>,
    host: Box<Backend>,
    /// The one that was used last comes first.
    residents: Mutex<Vec<Arc<Resident>>>,
}

impl Cuda {
    pub(super) fn new(host: Cpu) -> Result<Self> {
        Ok(Self {
            driver: Arc::new(Driver::open()?),
            host: Box::new(Backend::Cpu(host)),
            residents: Mutex::default(),
        })
    }

    pub(super) fn host(&self) -> &Backend {
        &self.host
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
        arithmetic::adapt(frame)
    }

    fn gram(&self, job: &Job, pairs: Pairs, terms: &[Term]) -> Result<Vec<Array2<f64>>> {
        Pass::new(&self.driver, job, &pairs.rows.frame, terms, None)?.gram(pairs)
    }

    fn gradient(&self, job: &Job, pairs: Pairs, terms: &[Term], upstream: ArrayView2<f64>) -> Result<Pulls> {
        Pass::new(&self.driver, job, &pairs.rows.frame, terms, None)?.gradient(pairs, upstream)
    }
}
