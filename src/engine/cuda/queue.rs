//! Work for the device's one stream, gathered on the host. The arguments of its launches and its small uploads
//! make one *parcel*, which takes one copy. If the work is of a kind that repeats, its launches take one graph.

use cudarc::driver::{DriverError, result, sys};

use super::arguments::CopyBytes;
use super::card::Module;
use super::graphs::{Graphs, LARGEST_GRID, Launch, THREADS};
use super::handles::{Address, Byte, Owned, Pinned, bytes_of};
use crate::runtime::{Error, Result, ensure};

/// A parcel begins with a slot for each launch, and its uploads follow.
const SLOT: usize = 256;
const SLOTS: usize = 96;
/// The most that a parcel carries, either way.
pub(super) const PARCEL_LOAD: usize = 1 << 20;
const PARCEL: usize = SLOT * SLOTS + PARCEL_LOAD;
/// Arrays start at a multiple of this, and own the bytes up to the next, so they can be copied in such units.
pub(super) const ALIGNMENT: usize = 16;
/// The units that one thread copies, as in `kernels/layers.cuh`.
const UNITS_PER_THREAD: usize = 4;
const WORK: &str = "a kernel, or a copy";

/// As in `kernels/distkern.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Call<A> {
    grid: [u32; 4],
    arguments: A,
}

pub(super) struct Queue {
    module: &'static Module,
    stream: Owned<sys::CUstream>,
    /// The host fills one while the device may still be reading the other.
    parcels: [Pinned; 2],
    /// Those sent since the last wait. The first of them is `parcels[0]`, and the one being filled is the next.
    sent: usize,
    /// Where every parcel goes. The stream's order keeps each until its launches have ended.
    delivered: Owned<Address>,
    launches: Vec<Launch>,
    load: usize,
    graphs: Graphs,
    /// The number of callers whose work repeats.
    pub(super) repeating: usize,
    /// A failure may have cost any caller some work, so all of them get it until it is cleared.
    pub(super) failure: Option<Error>,
}

impl Queue {
    pub(super) fn new(module: &'static Module) -> Result<Self> {
        Ok(Self {
            module,
            stream: module.stream()?,
            parcels: [module.pin(PARCEL)?, module.pin(PARCEL)?],
            sent: 0,
            delivered: module.allocate(PARCEL, "the kernels' arguments")?,
            launches: Vec::new(),
            load: 0,
            graphs: Graphs::default(),
            repeating: 0,
            failure: None,
        })
    }

    /// The parcel being filled, with a free slot and room for `load` more.
    fn parcel(&mut self, load: usize) -> Result<&mut [Byte]> {
        if self.launches.len() == SLOTS || self.load + load > PARCEL_LOAD {
            self.flush()?;
        }
        if self.sent == self.parcels.len() {
            self.wait()?;
        }
        // SAFETY: this parcel has not been sent since the last wait.
        Ok(unsafe { self.parcels[self.sent].bytes() })
    }

    /// # Safety
    /// As for [`super::driver::Driver::launch`].
    pub(super) unsafe fn launch<A: Copy>(
        &mut self,
        name: &str,
        grid: [usize; 3],
        arguments: A,
    ) -> Result<()> {
        const { assert!(size_of::<Call<A>>() <= SLOT) };
        let fits = grid.iter().zip(LARGEST_GRID).all(|(&blocks, most)| blocks <= most as usize);
        ensure!(fits, Memory, "the work is too large for one launch of {name}");
        let (function, grid @ [x, y, z]) = (self.module.function(name)?, grid.map(|blocks| blocks as u32));
        self.parcel(0)?;
        let (slot, call) = (self.launches.len() * SLOT, [Call { grid: [x, y, z, 0], arguments }]);
        self.parcel(0)?[slot..][..size_of_val(&call)].copy_from_slice(bytes_of(&call));
        self.launches.push(Launch { function, grid, call: self.delivered.raw + slot as Address });
        Ok(())
    }

    /// Copies `len` bytes within the device, or zeros if `from` is null.
    ///
    /// # Safety
    /// Both must be aligned, and have that length up to the end of their arrays.
    pub(super) unsafe fn copy(&mut self, from: Address, to: Address, len: usize) -> Result<()> {
        let count = len.div_ceil(ALIGNMENT);
        let grid = [count.div_ceil(THREADS * UNITS_PER_THREAD).max(1), 1, 1];
        // SAFETY: an array owns the whole of its last unit.
        unsafe { self.launch("copy_bytes", grid, CopyBytes { from, to, count: count as i64 }) }
    }

    /// # Safety
    /// `to` must be the start of an array of the length of `bytes`, which is at most [`PARCEL_LOAD`].
    pub(super) unsafe fn upload(&mut self, bytes: &[Byte], to: Address) -> Result<()> {
        let load = bytes.len().next_multiple_of(ALIGNMENT);
        self.parcel(load)?;
        let first = SLOT * SLOTS + self.load;
        self.parcel(load)?[first..][..bytes.len()].copy_from_slice(bytes);
        self.load += load;
        // SAFETY: the parcel has a free slot, so the bytes travel with this launch.
        unsafe { self.copy(self.delivered.raw + first as Address, to, bytes.len()) }
    }

    /// Waits for all work so far, and reads at most [`PARCEL_LOAD`] bytes.
    ///
    /// # Safety
    /// That many bytes from `from` on must lie within an array.
    pub(super) unsafe fn read(&mut self, from: Address, bytes: &mut [Byte]) -> Result<()> {
        let len = bytes.len();
        // SAFETY: the stream has sent the parcel before it overwrites it, and the wait follows.
        self.finish(|queue| unsafe { queue.parcels[0].fetch(len, from, queue.stream.raw) })?;
        // SAFETY: no copy is under way.
        bytes.copy_from_slice(&unsafe { self.parcels[0].bytes() }[..len]);
        Ok(())
    }

    /// Starts the gathered work.
    pub(super) fn flush(&mut self) -> Result<()> {
        if self.launches.is_empty() { Ok(()) } else { self.start(|_| Ok(())) }
    }

    /// Waits for all work so far.
    pub(super) fn wait(&mut self) -> Result<()> {
        self.finish(|_| Ok(()))
    }

    /// Starts the gathered work, and then lets `more` add to the stream.
    pub(super) fn follow_with(
        &mut self,
        more: impl FnOnce(sys::CUstream) -> Result<(), DriverError>,
    ) -> Result<()> {
        self.start(|queue| more(queue.stream.raw))
    }

    fn finish(&mut self, last: impl FnOnce(&Self) -> Result<(), DriverError>) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        let wait = |queue: &Self| unsafe { result::stream::synchronize(queue.stream.raw) };
        self.start(|queue| last(queue).and(wait(queue)))?;
        self.sent = 0;
        Ok(())
    }

    fn start(&mut self, then: impl FnOnce(&Self) -> Result<(), DriverError>) -> Result<()> {
        let (launches, load) = (std::mem::take(&mut self.launches), std::mem::take(&mut self.load));
        let outcome = if launches.is_empty() || self.failure.is_some() {
            self.module.call(WORK, || then(self))
        } else {
            self.send(launches, load, then)
        };
        self.failure = self.failure.take().or(outcome.err());
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn send(
        &mut self,
        launches: Vec<Launch>,
        load: usize,
        then: impl FnOnce(&Self) -> Result<(), DriverError>,
    ) -> Result<()> {
        let graph = (self.repeating > 0).then(|| self.graphs.of(self.module, &launches)).transpose()?;
        let len = if load > 0 { SLOT * SLOTS + load } else { SLOT * launches.len() };
        self.sent += 1;
        let (parcel, stream) = (&self.parcels[self.sent - 1], self.stream.raw);
        self.module.call(WORK, || {
            // SAFETY: the parcel is left alone until the next wait, and whoever asked for a launch vouched for it.
            unsafe {
                parcel.send(len, self.delivered.raw, stream)?;
                match graph {
                    Some(graph) => result::graph::launch(graph, stream)?,
                    None => launches.into_iter().try_for_each(|Launch { function, grid, mut call }| {
                        let (block, mut parameters) = ((THREADS as u32, 1, 1), [(&raw mut call).cast()]);
                        result::launch_kernel(function, grid.into(), block, 0, stream, &mut parameters)
                    })?,
                }
            }
            then(self)
        })
    }
}
