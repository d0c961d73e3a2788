//! An allocator that can refuse large blocks, as a machine short of memory does.
//! Code that does not expect a refusal aborts the test.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static LARGEST_BLOCK: Cell<usize> = const { Cell::new(usize::MAX) });

/// Runs `work` while this thread can have no block of over `megabytes`.
pub fn with_memory_cap<T>(megabytes: usize, work: impl FnOnce() -> T) -> T {
    let earlier = LARGEST_BLOCK.replace(megabytes << 20);
    let result = work();
    LARGEST_BLOCK.set(earlier);
    result
}

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

fn if_allowed(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if size <= LARGEST_BLOCK.get() { allocate() } else { std::ptr::null_mut() }
}

// SAFETY: each method fails with null, or is the system allocator's under the caller's own promises.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        if_allowed(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        if_allowed(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        if_allowed(size, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
