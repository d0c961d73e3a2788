//! Large arrays that all threads fill. The first touch of fresh memory costs more than the work of most passes.

use std::mem::MaybeUninit;

use bytemuck::Zeroable;

use super::{Job, Result, memory};

/// A task writes up to this much, so that two threads seldom wait for the same huge page.
const MOST_BYTES_PER_TASK: usize = 4 << 20;
const FEWEST_TASKS: usize = 64;

impl Job<'_> {
    /// `rows * width` values, made in blocks of `step` rows. `work` is given a block's first row, and the block as
    /// zeros. `what` names the values in an error.
    pub(crate) fn filled<T: Zeroable + Send, S>(
        &self,
        shape: (usize, usize),
        step: usize,
        what: &str,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        self.refilled(Vec::new(), shape, step, what, scratch, work)
    }

    /// [`Self::filled`] with zeros.
    pub(crate) fn zeros<T: Zeroable + Send>(
        &self,
        shape: (usize, usize),
        step: usize,
        what: &str,
    ) -> Result<Vec<T>> {
        self.filled(shape, step, what, || (), |(), _, _| ())
    }

    /// [`Self::filled`], in the memory of `spare` if that is enough.
    pub(crate) fn refilled<T: Zeroable + Send, S>(
        &self,
        spare: Vec<T>,
        (rows, width): (usize, usize),
        step: usize,
        what: &str,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let len = rows.saturating_mul(width);
        let block_len = (step * width).max(1);
        let mut values =
            memory::reused(spare, len, what).map_err(|_| memory::refusal::<T>(rows, width, what))?;
        let room = &mut values.spare_capacity_mut()[..len];
        let blocks = ((len / FEWEST_TASKS).min(MOST_BYTES_PER_TASK / size_of::<T>()) / block_len).max(1);
        let tasks = room.chunks_mut(blocks * block_len).enumerate();
        self.run_tasks(tasks, scratch, |space, (task, room), go_on| {
            for (block, index) in room.chunks_mut(block_len).zip(task * blocks..).take_while(|_| go_on()) {
                work(space, index * step, zeroed(block));
            }
        })?;
        // SAFETY: the call was not cancelled and nothing panicked, so every block has been zeroed.
        unsafe { values.set_len(len) };
        Ok(values)
    }
}

fn zeroed<T: Zeroable>(room: &mut [MaybeUninit<T>]) -> &mut [T] {
    let start = room.as_mut_ptr().cast::<T>();
    // SAFETY: the room is borrowed for as long as the result, and zero bytes are a valid `T`.
    unsafe {
        start.write_bytes(0, room.len());
        std::slice::from_raw_parts_mut(start, room.len())
    }
}

/// Faults on 2 MiB pages are several times quicker for each byte, and most Linux systems give such pages only on request.
#[cfg(target_os = "linux")]
pub(super) fn ask_for_huge_pages<T>(room: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    /// Allocators mostly reuse smaller blocks, whose pages are there already.
    const FEWEST_BYTES: usize = 8 << 20;
    if size_of_val(room) >= FEWEST_BYTES {
        let start = room.as_mut_ptr().cast::<u8>();
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let bytes = (size_of_val(room) - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies within the room, and this advice changes no contents. A refusal is harmless.
        unsafe { libc::madvise(start.add(skipped).cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn ask_for_huge_pages<T>(_: &mut [T]) {}
