//! Sums of bags against landmarks. The landmarks stay on the device, and the bags' points pass through it once,
//! as the caller stored them. Only the landmarks are sorted by form, so the host never has to see a transformed point.

use std::sync::Arc;

use ndarray::Array2;

use super::Cuda;
use super::blocks::{DeviceBlock, POINTS};
use super::landmarks::{Resident, Target};
use super::memory::Memory;
use super::pass::Pass;
use super::rows::DeviceRows;
use super::transfers::Conveyor;
use crate::bags::{Bags, Slice};
use crate::engine::Engine;
use crate::engine::panels::PANEL;
use crate::engine::tiling::Shape;
use crate::runtime::{Job, Result, memory};

/// A block of points is at most this large, and has at most this many panels for each multiprocessor.
const BYTES_PER_BLOCK: usize = 16 << 20;
const BLOCK_PANELS_PER_MULTIPROCESSOR: usize = 64;
/// About this many sums for each multiprocessor stay on the device between downloads.
const SUMS_PER_MULTIPROCESSOR: usize = 1 << 16;
const SUMS: &str = "the embeddings";

/// The sums against one target.
struct Totals<'a> {
    target: &'a Target<'a>,
    resident: &'a Resident,
    pass: Pass<'a>,
    sums: Array2<f64>,
    /// The first bag whose sums are on the device, and a row for it and for each of some bags after it.
    first_bag: usize,
    recent: Memory<f64>,
}

impl<'a> Totals<'a> {
    fn new(
        cuda: &'a Cuda,
        job: &'a Job<'a>,
        target: &'a Target<'a>,
        resident: &'a Resident,
        bags: usize,
    ) -> Result<Self> {
        let driver = &cuda.driver;
        let width = target.points.len() * target.owners.iter().max().map_or(0, |last| last + 1);
        let kept_bags = (SUMS_PER_MULTIPROCESSOR * driver.card.multiprocessors / width)
            .max(driver.most_segments())
            .min(bags);
        Ok(Self {
            target,
            resident,
            pass: Pass::new(driver, job, &resident.frame, target.terms, None)?,
            sums: memory::matrix(bags, width, SUMS)?,
            first_bag: 0,
            recent: Memory::zeros(driver, kept_bags * width, SUMS)?,
        })
    }

    /// Brings the sums of the bags before `end` to the host.
    fn collect(&mut self, end: usize) -> Result<()> {
        let width = self.sums.ncols();
        let rows = &mut memory::flat_mut(&mut self.sums)[self.first_bag * width..end * width];
        self.first_bag = end;
        self.recent.read(Some(self.pass.job), 0, rows)
    }

    /// `rows` are the slice's.
    fn add(&mut self, slice: &Slice, rows: DeviceRows) -> Result<()> {
        let (driver, width) = (self.pass.driver, self.sums.ncols());
        if (slice.first_bag + slice.bags.len() - self.first_bag) * width > self.recent.len() {
            self.collect(slice.first_bag)?;
            self.recent = Memory::zeros(driver, self.recent.len(), SUMS)?;
        }
        let (rows, all) = (
            DeviceRows { map: Some(&self.resident.map), ..rows },
            [0..slice.points.len(), 0..slice.bags.len()],
        );
        let points =
            Arc::new(DeviceBlock::pack(driver, self.pass.frame, rows, all, &self.resident.arithmetic)?);
        let total = |term: usize| {
            let column = self.target.owners[term] * self.target.points.len();
            let first = self.recent.at((slice.first_bag - self.first_bag) * width + column);
            (first, slice.share * self.pass.terms[term].weight)
        };
        for (landmarks, &arithmetic) in self.resident.blocks.iter().zip(&self.resident.arithmetic) {
            for terms in self.pass.term_groups() {
                let blocks = [Arc::clone(landmarks), Arc::clone(&points)];
                let sums = self.pass.segment_sums(blocks, arithmetic, Shape::Rectangle, terms)?;
                // SAFETY: the recent sums have a row for each of the slice's bags.
                unsafe { sums.add_to(driver, [1, width], total) }?;
            }
        }
        Ok(())
    }
}

impl Cuda {
    /// For each target, a row of sums for each bag. `select` picks the landmarks' features from a slice of the bags.
    pub(crate) fn sums_against(
        &self,
        engine: Engine,
        bags: &Bags,
        select: &dyn Fn(&Bags) -> Result<Bags>,
        targets: &[Target],
    ) -> Result<Vec<Array2<f64>>> {
        let (driver, job, bytes) = (&self.driver, engine.job, DeviceRows::bytes_per_point(bags));
        let most_points = (BLOCK_PANELS_PER_MULTIPROCESSOR * driver.card.multiprocessors * PANEL)
            .min(BYTES_PER_BLOCK.div_ceil(bytes))
            .min(bags.point_count());
        let mut conveyor = Conveyor::new(driver, most_points * bytes, POINTS)?;
        let residents =
            targets.iter().map(|target| self.resident(engine, target)).collect::<Result<Vec<_>>>()?;
        let mut totals = (targets.iter().zip(&residents))
            .map(|(target, resident)| Totals::new(self, job, target, resident, bags.len()))
            .collect::<Result<Vec<_>>>()?;
        for slice in bags.slices(most_points, driver.most_segments()) {
            let slice = slice?;
            let points = select(&slice.bags)?;
            assert!(targets.iter().all(|target| target.points.dim() == points.dim()));
            let rows = DeviceRows::send(job, &mut conveyor, &points)?;
            job.advance(slice.points.start as f64 / bags.point_count() as f64)?;
            totals.iter_mut().try_for_each(|totals| totals.add(&slice, rows))?;
        }
        totals.iter_mut().try_for_each(|totals| totals.collect(bags.len()))?;
        self.keep(&residents)?;
        Ok(totals.into_iter().map(|totals| totals.sums).collect())
    }
}
