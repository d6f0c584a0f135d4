//! Matrix products on the tensor cores, in safe kernels.
//!
//! A block keeps a matrix in its registers as a [`Fragment`]. Its [`pipeline`](Block::pipeline)
//! copies [`Tile`]s of [`Tiled`] parameters to shared memory, and [`Fragment::mma`] multiplies them.
//!
//! ```
//! use cuda_std::matrix::{Fragment, OutFragment2, Tiled2};
//! use cuda_std::prelude::*;
//!
//! #[kernel]
//! pub fn multiply(block: Block<128>, a: Tiled2<f16, 64, 64>, b: Tiled2<f16, 64, 128>, c: OutFragment2<f32, 64, 128>) {
//!     let ([top, left], mut sum) = (c.origin(), Fragment::splat(block, 0.0));
//!     let origins = |step| ([top, 64 * step], [64 * step, left]);
//!     block.pipeline(3, (a, b), a.cols().div_ceil(64), origins, |_, (a, b)| sum = sum.mma(a, b));
//!     c.store(sum);
//! }
//! ```
//!
//! | built for | products | copies |
//! | --- | --- | --- |
//! | sm_90a | `wgmma`, if the block is a multiple of 128 threads; else `mma` | TMA |
//! | sm_80 and later | `mma` | `cp.async` |
//! | sm_75 | `mma` for `f16` and 8-bit floats; else as below | plain loads |
//! | older | fused multiply-adds | plain loads |
//!
//! [`Block`]: crate::block::Block

mod element;
mod fragment;
mod output;
mod pipeline;
mod product;
mod rows;
mod tile;
mod tiled;
#[cfg(target_feature = "compute_90a")]
mod tma;

pub use element::{Element, tf32};
pub use fragment::{At, Fragment};
pub use output::{OutFragment, OutFragment2, OutFragment3, OutFragment4};
pub use pipeline::Sources;
pub use product::Left;
pub use rows::PerRow;
pub use tile::Tile;
pub use tiled::{Tiled, Tiled2, Tiled3, Tiled4};

#[cfg(doc)]
use crate::block::Block;
use crate::block::Warp;
use crate::collective;
pub use crate::float::{f8e4m3, f8e5m2};

/// The compiler proves that the whole block reaches this together. It costs no instruction.
#[collective]
#[inline(always)]
fn assert_converged() {
    by_device! {
        gpu => {
            // SAFETY: only a comment.
            unsafe { asm!("// warpsmith.converged", options(nomem, nostack)) }
        },
        cpu => crate::thread::sync_threads(),
    }
}

/// Like [`assert_converged`], and no thread may exit before the matching [`end_region`]. If one could
/// panic there, the compiler makes the kernel trap instead.
#[collective]
#[inline(always)]
fn begin_region() {
    by_device! {
        gpu => {
            // SAFETY: only a comment.
            unsafe { asm!("// warpsmith.converged warpsmith.begin", options(nomem, nostack)) }
        },
        cpu => crate::thread::sync_threads(),
    }
}

#[inline(always)]
fn end_region() {
    by_device! {
        gpu => {
            // SAFETY: only a comment.
            unsafe { asm!("// warpsmith.end", options(nomem, nostack)) }
        },
        cpu => (),
    }
}

/// A block that has fragments is one row of threads.
#[inline(always)]
fn thread() -> usize {
    crate::thread::thread_idx_x() as usize
}

#[inline(always)]
fn warp() -> Warp {
    Warp::of_thread(thread())
}

/// A loop that must unroll for its arrays to stay in registers.
#[inline(always)]
fn unrolled(count: usize, mut work: impl FnMut(usize)) {
    let mut index = 0;
    while index < count {
        crate::__private::unroll::<0>();
        work(index);
        index += 1;
    }
}

/// A loop whose code should stay small.
#[inline(always)]
fn rolled(count: usize, mut work: impl FnMut(usize)) {
    let mut index = 0;
    while index < count {
        crate::__private::unroll::<1>();
        work(index);
        index += 1;
    }
}

/// An index of `N` axes as one of four.
#[inline(always)]
fn four_axes<const N: usize>(index: [usize; N], missing: usize) -> [usize; 4] {
    let mut all = [missing; 4];
    *all.last_chunk_mut().expect("at most four axes") = index;
    all
}

/// The last `N` of four axes.
#[inline(always)]
fn last_axes<const N: usize>(all: [usize; 4]) -> [usize; N] {
    *all.last_chunk().expect("at most four axes")
}

/// The part of a view that starts at some origin, within one plane. It is empty past an edge.
#[derive(Clone, Copy)]
struct Corner<T> {
    start: *mut T,
    rows: usize,
    cols: usize,
    pitch: usize,
}

impl<T> Corner<T> {
    #[inline(always)]
    fn new(start: *mut T, size: [usize; 4], strides: [usize; 3], origin: [usize; 4]) -> Self {
        let along = |axis: usize| origin[axis].wrapping_mul(strides[axis]);
        let offset = along(0).wrapping_add(along(1)).wrapping_add(along(2)).wrapping_add(origin[3]);
        let has_plane = (origin[0] < size[0]) & (origin[1] < size[1]);
        Self {
            start: start.wrapping_add(offset),
            rows: if has_plane { size[2].saturating_sub(origin[2]) } else { 0 },
            cols: size[3].saturating_sub(origin[3]),
            pitch: strides[2],
        }
    }

    #[inline(always)]
    fn element(self, row: usize, col: usize) -> *mut T {
        self.start.wrapping_add(row.wrapping_mul(self.pitch)).wrapping_add(col)
    }

    /// Whether each row starts at a multiple of `bytes`.
    #[inline(always)]
    fn is_aligned(&self, bytes: usize) -> bool {
        (self.start.addr() | self.pitch.wrapping_mul(size_of::<T>())).is_multiple_of(bytes)
    }
}
