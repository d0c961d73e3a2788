//! Runs of launches that come again, as CUDA graphs. A kernel reads its arguments and its true grid from device
//! memory, so one graph serves every run of the same kernels whose grids are about as large.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys;

use super::card::Module;
use super::handles::{Address, Owned};
use crate::runtime::Result;

/// In every block of every kernel.
pub(super) const THREADS: usize = 128;
pub(super) const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, u16::MAX as u32, u16::MAX as u32];
const MOST_GRAPHS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) function: sys::CUfunction,
    pub(super) grid: [u32; 3],
    /// Where its `Call` of `kernels/distkern.cu` is.
    pub(super) call: Address,
}

// SAFETY: any thread may use a function's handle.
unsafe impl Send for Launch {}

impl Launch {
    /// With room for batches of other sizes. Blocks beyond the true grid end at once.
    fn roomy(mut self) -> Self {
        for (axis, (blocks, most)) in self.grid.iter_mut().zip(LARGEST_GRID).enumerate() {
            if axis == 0 || *blocks > 1 {
                *blocks = (*blocks + *blocks / 4 + 1).min(most);
            }
        }
        self
    }

    fn serves(&self, wanted: &Self) -> bool {
        /// So few blocks cost nothing, whether or not they have work.
        const FEW: u64 = 256;
        let blocks = |launch: &Self| launch.grid.map(u64::from).iter().product::<u64>();
        (self.function, self.call) == (wanted.function, wanted.call)
            && self.grid.iter().zip(&wanted.grid).all(|(own, wanted)| own >= wanted)
            && blocks(self) / 4 <= blocks(wanted) + FEW
    }
}

#[derive(Default)]
pub(super) struct Graphs(Vec<(Vec<Launch>, Owned<sys::CUgraphExec>)>);

impl Graphs {
    /// A graph that makes these launches in turn.
    pub(super) fn of(&mut self, module: &'static Module, wanted: &[Launch]) -> Result<sys::CUgraphExec> {
        let serves = |own: &[Launch]| {
            own.len() == wanted.len() && own.iter().zip(wanted).all(|(own, wanted)| own.serves(wanted))
        };
        if let Some((_, graph)) = self.0.iter().find(|(launches, _)| serves(launches)) {
            return Ok(graph.raw);
        }
        let launches: Vec<Launch> = wanted.iter().map(|launch| launch.roomy()).collect();
        let graph = module.graph(|plan| {
            let mut last: Option<sys::CUgraphNode> = None;
            for &Launch { function, grid: [x, y, z], mut call } in &launches {
                let mut parameters = [(&raw mut call).cast::<c_void>()];
                let node = sys::CUDA_KERNEL_NODE_PARAMS {
                    func: function,
                    gridDimX: x,
                    gridDimY: y,
                    gridDimZ: z,
                    blockDimX: THREADS as u32,
                    blockDimY: 1,
                    blockDimZ: 1,
                    sharedMemBytes: 0,
                    kernelParams: parameters.as_mut_ptr(),
                    extra: null_mut(),
                    kern: null_mut(),
                    ctx: null_mut(),
                };
                let (mut added, before) =
                    (null_mut(), last.as_ref().map_or(std::ptr::null(), std::ptr::from_ref));
                // SAFETY: every kernel takes one address, which the driver copies before it returns.
                unsafe { sys::cuGraphAddKernelNode_v2(&mut added, plan, before, last.iter().len(), &node) }
                    .result()?;
                last = Some(added);
            }
            Ok(())
        })?;
        if self.0.len() == MOST_GRAPHS {
            // The driver keeps a graph that is running until it ends.
            self.0.remove(0);
        }
        let raw = graph.raw;
        self.0.push((launches, graph));
        Ok(raw)
    }
}
