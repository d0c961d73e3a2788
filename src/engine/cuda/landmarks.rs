//! Landmarks on the device. They stay from one call to the next, since a large cohort comes a batch at a time.

use std::any::Any;
use std::sync::{Arc, Weak};

use super::Cuda;
use super::arithmetic::Arithmetic;
use super::blocks::DeviceBlock;
use super::card::lock;
use super::driver::LANDMARKS;
use super::gram::PANELS_PER_MULTIPROCESSOR;
use super::pass::Pass;
use super::rows::Map;
use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::engine::frame::Frame;
use crate::engine::tiling::blocks;
use crate::kernel::Term;
use crate::runtime::Result;

/// A context keeps the landmarks that it used last, up to this many sets and this many coordinates.
const MOST_SETS: usize = 64;
const MOST_VALUES: usize = 1 << 23;

/// Landmarks, and how points come to lie among them.
pub(crate) struct Target<'a> {
    /// Something that lives as long as these points and terms do, and belongs to no others.
    pub(crate) identity: Weak<dyn Any + Send + Sync>,
    /// Bags of one point.
    pub(crate) points: &'a Bags,
    /// They are radial, and share a pass.
    pub(crate) terms: &'a [Term],
    /// Each term's kernel. A bag's row of sums has a column for each landmark, kernel after kernel.
    pub(crate) owners: &'a [usize],
    pub(crate) transform: &'a Transform,
}

/// A target on the device.
pub(super) struct Resident {
    identity: Weak<dyn Any + Send + Sync>,
    transform: Transform,
    values: usize,
    pub(super) frame: Frame,
    pub(super) map: Map,
    pub(super) blocks: Vec<Arc<DeviceBlock>>,
    /// For each block.
    pub(super) arithmetic: Vec<Arithmetic>,
}

impl Cuda {
    pub(super) fn resident(&self, engine: Engine, target: &Target) -> Result<Arc<Resident>> {
        let serves = |own: &&Arc<Resident>| {
            own.identity.ptr_eq(&target.identity)
                && own.frame.precision == engine.precision
                && own.transform == *target.transform
        };
        if let Some(known) = lock(&self.residents)?.iter().find(serves) {
            return Ok(Arc::clone(known));
        }
        let (driver, operands) = (&self.driver, engine.pack(target.terms, target.points, None)?);
        let (packed, frame) = (&operands.a.packed, &operands.a.packed.frame);
        let pass = Pass::new(driver, engine.job, frame, target.terms, None)?;
        let blocks = blocks(packed, pass.block_size(operands.pairs(), PANELS_PER_MULTIPROCESSOR));
        let upload = |block| DeviceBlock::upload(driver, engine.job, packed, block, LANDMARKS).map(Arc::new);
        Ok(Arc::new(Resident {
            identity: target.identity.clone(),
            transform: target.transform.clone(),
            values: target.points.len() * frame.dim(),
            frame: frame.clone(),
            map: Map::new(driver, target.transform, frame.centre())?,
            blocks: blocks.iter().map(upload).collect::<Result<_>>()?,
            arithmetic: blocks
                .iter()
                .map(|block| Arithmetic::for_any_columns(frame, target.terms, block.form))
                .collect(),
        }))
    }

    /// Only a call that has succeeded may do this, since a failure can leave them unfinished.
    pub(super) fn keep(&self, used: &[Arc<Resident>]) -> Result<()> {
        let (mut kept, mut values) = (lock(&self.residents)?, 0);
        kept.retain(|own| own.identity.strong_count() > 0 && !used.iter().any(|used| Arc::ptr_eq(own, used)));
        kept.splice(..0, used.iter().cloned());
        kept.truncate(MOST_SETS);
        kept.retain(|own| {
            values += own.values;
            values <= MOST_VALUES
        });
        Ok(())
    }
}
