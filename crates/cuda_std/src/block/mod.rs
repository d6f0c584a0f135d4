//! The threads of a safe kernel, and what they can do together.
//!
//! A [`Block`] parameter declares the block's shape, and gives access to its shared memory and its
//! collective operations. All threads of the block must make each such call together. The compiler
//! proves that they do, or reports the branch at which they might diverge.

mod collective;
pub(crate) mod shared;
pub(crate) mod storage;
mod warp;

use core::marker::PhantomData;

use cust_core::abi::ParamClass;
use cust_core::typed::{Coverage, Fingerprint, Parameter, Rule, Shape, Thread, kind};

use crate::collective;
pub use shared::{Others, Shared};
pub use warp::Warp;

/// A block of `N` threads in one row. The host passes nothing for it.
///
/// A kernel that declares no block has 256 threads in a row, or 8 rows of 32 if an output has rows and columns.
pub type Block<const N: usize> = Block2<1, N>;

/// A block of `H` rows of `W` threads. The host passes nothing for it.
#[derive(Clone, Copy)]
pub struct Block2<const H: usize, const W: usize> {
    local: [usize; 2],
    position: [usize; 2],
    blocks: [usize; 2],
    plane: usize,
    planes: usize,
    not_send: PhantomData<*const ()>,
}

impl<const H: usize, const W: usize> Block2<H, W> {
    #[inline(always)]
    fn coordinates(self) -> Thread {
        let Self { local, position: block, blocks, plane, planes, .. } = self;
        Thread { local, threads: [H, W], block, blocks, plane, planes, is_inside: false }
    }

    /// This thread's linear index in the block, in row-major order.
    #[inline(always)]
    pub fn thread(self) -> usize {
        self.coordinates().in_block()
    }

    /// This thread's row and column in the block.
    #[inline(always)]
    pub fn local(self) -> [usize; 2] {
        self.local
    }

    /// This thread's row and column in the grid.
    #[inline(always)]
    pub fn global(self) -> [usize; 2] {
        self.coordinates().global()
    }

    /// The block's linear index in the grid, in row-major order.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.coordinates().block_index()
    }

    /// The block's row and column among the blocks of the grid.
    #[inline(always)]
    pub fn position(self) -> [usize; 2] {
        self.position
    }

    /// The block's plane in a 3D grid, and otherwise 0. Its rows and columns count within that plane.
    #[inline(always)]
    pub fn plane(self) -> usize {
        self.plane
    }

    /// The row and column in the grid of the block's first thread.
    #[inline(always)]
    pub fn origin(self) -> [usize; 2] {
        [self.position[0] * H, self.position[1] * W]
    }

    /// This thread's indices in a block-stride loop over `0..count`.
    #[inline(always)]
    pub fn indices(self, count: usize) -> impl Iterator<Item = usize> + Clone {
        steps(self.thread(), H * W, count)
    }

    /// Waits until every thread of the block has reached this call, as `__syncthreads` does.
    #[collective]
    #[inline(always)]
    pub fn sync(self) {
        crate::thread::sync_threads();
    }
}

// SAFETY: gives access to no memory that the host passed.
unsafe impl<const H: usize, const W: usize> Parameter for Block2<H, W> {
    type Kind = kind::Nothing;
    type Raw = ();
    type During<'k> = Self;
    const CLASS: ParamClass = ParamClass::Bytes;
    const LAYOUT: Fingerprint = Fingerprint::EMPTY.number(H as u64).number(W as u64);
    const SHAPE: Shape = {
        assert!(H * W >= 1 && H * W <= 1024, "a block has 1 to 1,024 threads");
        Shape { block: Some([H, W]), rank: if H > 1 { 2 } else { 1 }, ..Shape::ANY }
    };

    #[inline(always)]
    unsafe fn enter((): &(), Thread { local, block, blocks, plane, planes, .. }: Thread) -> Self {
        Self { local, position: block, blocks, plane, planes, not_send: PhantomData }
    }
}

/// All threads of the launch. The host passes nothing for it.
///
/// Taking this parameter declares that the kernel is correct for a grid of any size. If no output
/// determines the grid, the kernel gets as many blocks as the device can run at once.
#[derive(Clone, Copy)]
pub struct Grid {
    thread: usize,
    threads: usize,
    not_send: PhantomData<*const ()>,
}

impl Grid {
    /// This thread's linear index in the grid, block by block. It is the index of its `Out`
    /// element.
    #[inline(always)]
    pub fn thread(self) -> usize {
        self.thread
    }

    /// The number of threads in the launch.
    #[inline(always)]
    pub fn threads(self) -> usize {
        self.threads
    }

    /// This thread's indices in a grid-stride loop over `0..count`.
    #[inline(always)]
    pub fn indices(self, count: usize) -> impl Iterator<Item = usize> + Clone {
        let indices = steps(self.thread, self.threads, count);
        by_device!(gpu => indices, cpu => crate::native::taking_turns(indices))
    }
}

// SAFETY: gives access to no memory.
unsafe impl Parameter for Grid {
    type Kind = kind::Nothing;
    type Raw = ();
    type During<'k> = Self;
    const CLASS: ParamClass = ParamClass::Bytes;
    const LAYOUT: Fingerprint = Fingerprint::EMPTY.text("Grid");
    const COVERAGE: Coverage = Coverage::new(Rule::Any);

    #[inline(always)]
    unsafe fn enter((): &(), thread: Thread) -> Self {
        Self { thread: thread.index(), threads: thread.count(), not_send: PhantomData }
    }
}

/// Like `(next..end).step_by(step)`, which would divide to compute its trip count.
#[inline(always)]
pub(crate) fn steps(
    mut next: usize,
    step: usize,
    end: usize,
) -> impl Iterator<Item = usize> + Clone {
    core::iter::from_fn(move || {
        let index = next;
        if index >= end {
            return None;
        }
        next += step;
        Some(index)
    })
}
