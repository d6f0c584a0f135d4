//! The threads of a safe kernel, and what they can do together.
//!
//! A [`Block`] parameter declares the block's shape, and lends its shared memory and its
//! collective operations. All threads of the block must make each such call together. The
//! compiler proves that they do, or names the branch at which they might part.

mod collective;
mod storage;
mod warp;

use core::marker::PhantomData;

use cust_core::abi::ParamClass;
use cust_core::safe::{Cover, Fingerprint, Parameter, Shape, Thread, kind};
pub use warp::Warp;

/// A block of `N` threads in one row. The host passes nothing for it.
///
/// A kernel that declares no block has 256 threads in a row, or 8 rows of 32 if an output is 2D.
pub type Block<const N: usize> = Block2<1, N>;

/// A block of `H` rows of `W` threads. The host passes nothing for it.
#[derive(Clone, Copy)]
pub struct Block2<const H: usize, const W: usize> {
    local: [usize; 2],
    position: [usize; 2],
    blocks: [usize; 2],
    stays_in_its_thread: PhantomData<*const ()>,
}

impl<const H: usize, const W: usize> Block2<H, W> {
    #[inline(always)]
    fn place(self) -> Thread {
        Thread { local: self.local, threads: [H, W], block: self.position, blocks: self.blocks }
    }

    /// This thread's number in the block, row by row.
    #[inline(always)]
    pub fn thread(self) -> usize {
        self.place().in_block()
    }

    /// This thread's row and column in the block.
    #[inline(always)]
    pub fn local(self) -> [usize; 2] {
        self.local
    }

    /// This thread's row and column in the grid.
    #[inline(always)]
    pub fn global(self) -> [usize; 2] {
        self.place().global()
    }

    /// The block's number in the grid, row by row.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.place().block_index()
    }

    /// The block's row and column among the blocks of the grid.
    #[inline(always)]
    pub fn position(self) -> [usize; 2] {
        self.position
    }

    /// The row and column in the grid of the block's first thread.
    #[inline(always)]
    pub fn origin(self) -> [usize; 2] {
        [self.position[0] * H, self.position[1] * W]
    }

    /// This thread's share of `0..count`, which the block's threads take in turn.
    #[inline(always)]
    pub fn indices(self, count: usize) -> impl Iterator<Item = usize> + Clone {
        steps(self.thread(), H * W, count)
    }

    /// Waits until every thread of the block is here.
    #[inline(always)]
    pub fn sync(self) {
        crate::thread::sync_threads();
    }
}

// SAFETY: gives access to no memory of the host's.
unsafe impl<const H: usize, const W: usize> Parameter for Block2<H, W> {
    type Kind = kind::Nothing;
    type Raw = ();
    type During<'k> = Self;
    const CLASS: ParamClass = ParamClass::Bytes;
    const LAYOUT: Fingerprint = Fingerprint::EMPTY.number(H as u64).number(W as u64);
    const SHAPE: Shape = {
        assert!(H * W >= 1 && H * W <= 1024, "a block has 1 to 1,024 threads");
        Shape { block: Some([H, W]), is_2d: H > 1 }
    };

    #[inline(always)]
    unsafe fn enter((): &(), Thread { local, block, blocks, .. }: Thread) -> Self {
        Self { local, position: block, blocks, stays_in_its_thread: PhantomData }
    }
}

/// All threads of the launch. The host passes nothing for it.
///
/// As a parameter, it says that the kernel is right for a grid of any size, so one that has no
/// output to cover gets as many blocks as the device runs at once.
#[derive(Clone, Copy)]
pub struct Grid {
    thread: usize,
    threads: usize,
    stays_in_its_thread: PhantomData<*const ()>,
}

impl Grid {
    /// This thread's number in the launch, block by block. It is the index of its `Out` element.
    #[inline(always)]
    pub fn thread(self) -> usize {
        self.thread
    }

    /// The number of threads in the launch.
    #[inline(always)]
    pub fn threads(self) -> usize {
        self.threads
    }

    /// This thread's share of `0..count`, which all threads take in turn.
    #[inline(always)]
    pub fn indices(self, count: usize) -> impl Iterator<Item = usize> + Clone {
        steps(self.thread, self.threads, count)
    }
}

// SAFETY: gives access to no memory.
unsafe impl Parameter for Grid {
    type Kind = kind::Nothing;
    type Raw = ();
    type During<'k> = Self;
    const CLASS: ParamClass = ParamClass::Bytes;
    const LAYOUT: Fingerprint = Fingerprint::EMPTY.text("Grid");

    fn cover(_: [usize; 2]) -> Cover {
        Cover::Any
    }

    #[inline(always)]
    unsafe fn enter((): &(), thread: Thread) -> Self {
        Self { thread: thread.index(), threads: thread.count(), stays_in_its_thread: PhantomData }
    }
}

/// `step_by` would divide to count its steps.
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
