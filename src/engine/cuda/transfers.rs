//! Copies that are too large for a parcel. They pass through two pinned buffers in turn, so that the host works
//! on one while the device copies the other.

use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::card::lock;
use super::driver::Driver;
use super::handles::{Address, Byte, Owned, Pinned};
use super::memory::Memory;
use crate::runtime::{Job, Result};

/// The part of an array that a buffer takes.
const PIECE: usize = 4 << 20;
/// One thread copies more slowly than the bus does, so each takes this much.
pub(super) const BYTES_PER_TASK: usize = 256 << 10;

struct Buffers<'a> {
    driver: &'a Driver,
    pair: Vec<Pinned>,
}

impl<'a> Buffers<'a> {
    fn new(driver: &'a Driver, len: usize) -> Result<Self> {
        let mut buffers = Self { driver, pair: Vec::new() };
        for _ in 0..2 {
            let kept = lock(&driver.pinned)?.pop().filter(|kept| kept.len() >= len);
            buffers.pair.push(kept.map_or_else(|| driver.module.pin(len), Ok)?);
        }
        Ok(buffers)
    }
}

impl Drop for Buffers<'_> {
    fn drop(&mut self) {
        if self.driver.synchronize().is_ok()
            && let Ok(mut kept) = lock(&self.driver.pinned)
        {
            kept.append(&mut self.pair);
        }
    }
}

fn copy(job: Option<&Job>, from: &[Byte], to: &mut [Byte]) -> Result<()> {
    let tasks = to.chunks_mut(BYTES_PER_TASK).zip(from.chunks(BYTES_PER_TASK));
    let work = |(to, from): (&mut [Byte], &[Byte])| to.copy_from_slice(from);
    match job {
        Some(job) => job.for_each(tasks, work)?,
        None => tasks.for_each(work),
    }
    Ok(())
}

impl Driver {
    /// With a `job`, all its threads help.
    ///
    /// # Safety
    /// As many bytes from `to` on must lie within an array.
    pub(super) unsafe fn upload(&self, job: Option<&Job>, bytes: &[Byte], to: Address) -> Result<()> {
        let mut buffers = Buffers::new(self, PIECE)?;
        for (index, piece) in bytes.chunks(PIECE).enumerate() {
            let (buffer, to) = (&mut buffers.pair[index % 2], to + (index * PIECE) as Address);
            // SAFETY: each buffer was last sent before the wait that came before the other was sent.
            copy(job, piece, &mut unsafe { buffer.bytes() }[..piece.len()])?;
            self.synchronize()?;
            // SAFETY: the caller vouches for the array, and dropping the buffers waits for the copy.
            self.queue()?.follow_with(|stream| unsafe { buffer.send(piece.len(), to, stream) })?;
        }
        Ok(())
    }

    /// Waits for all work so far, and reads an array.
    ///
    /// # Safety
    /// As many bytes from `from` on must lie within an array.
    pub(super) unsafe fn download(&self, job: Option<&Job>, from: Address, bytes: &mut [Byte]) -> Result<()> {
        let (mut buffers, len) = (Buffers::new(self, PIECE)?, bytes.len());
        let fetch = |buffers: &Buffers, index: usize| {
            let (buffer, first) = (&buffers.pair[index % 2], index * PIECE);
            // SAFETY: the caller vouches for the array, and dropping the buffers waits for the copy.
            let fetch =
                |stream| unsafe { buffer.fetch(PIECE.min(len - first), from + first as Address, stream) };
            if first < len { self.queue()?.follow_with(fetch) } else { Ok(()) }
        };
        fetch(&buffers, 0)?;
        for (index, piece) in bytes.chunks_mut(PIECE).enumerate() {
            self.synchronize()?;
            fetch(&buffers, index + 1)?;
            // SAFETY: this buffer's copy has ended, and only the other's has begun.
            copy(job, &unsafe { buffers.pair[index % 2].bytes() }[..piece.len()], piece)?;
        }
        Ok(())
    }
}

/// Brings blocks to the device on a stream of its own, each while the one before it is worked on.
pub(super) struct Conveyor<'a> {
    buffers: Buffers<'a>,
    places: [Memory<u8>; 2],
    stream: Owned<sys::CUstream>,
    arrived: Owned<sys::CUevent>,
    turn: usize,
}

impl<'a> Conveyor<'a> {
    /// For blocks of up to `len` bytes.
    pub(super) fn new(driver: &'a Arc<Driver>, len: usize, what: &'static str) -> Result<Self> {
        let conveyor = Self {
            buffers: Buffers::new(driver, len)?,
            places: [Memory::new(driver, len, what)?, Memory::new(driver, len, what)?],
            stream: driver.module.stream()?,
            arrived: driver.module.event()?,
            turn: 0,
        };
        // Earlier work may still be using this memory.
        driver.synchronize()?;
        Ok(conveyor)
    }

    /// Sends the `len` bytes that `fill` writes. Work that is queued before the next call may read them.
    pub(super) fn send(
        &mut self,
        len: usize,
        fill: impl FnOnce(&mut [Byte]) -> Result<()>,
    ) -> Result<Address> {
        let driver = self.buffers.driver;
        self.turn = 1 - self.turn;
        let (buffer, place) = (&mut self.buffers.pair[self.turn], &self.places[self.turn]);
        assert!(len <= place.len());
        driver.queue()?.flush()?;
        // SAFETY: the last call waited for the work on the block before its own, which had this buffer and place.
        fill(&mut unsafe { buffer.bytes() }[..len])?;
        // SAFETY: as above, and dropping the conveyor waits for the copy.
        driver.module.call("sending a block", || unsafe {
            buffer.send(len, place.at(0), self.stream.raw)?;
            result::event::record(self.arrived.raw, self.stream.raw)
        })?;
        let mut queue = driver.queue()?;
        queue.wait()?;
        let plainly = sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
        // SAFETY: the event is live, and the stream waits for what it stands for now.
        let await_block = |stream| unsafe { result::stream::wait_event(stream, self.arrived.raw, plainly) };
        queue.follow_with(await_block)?;
        Ok(place.at(0))
    }
}

impl Drop for Conveyor<'_> {
    fn drop(&mut self) {
        // SAFETY: the stream is live.
        let wait = || unsafe { result::stream::synchronize(self.stream.raw) };
        let _ = self.buffers.driver.module.call("closing", wait);
    }
}
