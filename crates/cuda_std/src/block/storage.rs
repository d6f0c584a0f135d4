//! Shared memory that is written, published by a barrier, and then borrowed by a closure.

use cust_core::Plain;

use super::{Block2, Shared};
use crate::collective;
use crate::thread::{thread_idx_x, thread_idx_y};
use crate::view::{Atomic, Cells2, In2};

/// Shared memory for `rows` by `cols` values. The compiler allocates it once for each call site
/// after inlining. It takes only a size that follows from the arguments, so all threads agree on it.
#[collective]
#[inline(always)]
pub(crate) fn allocate<T>(rows: usize, cols: usize) -> *mut T {
    by_device! {
        gpu => {
            unsafe extern "C" {
                safe fn __warpsmith_block_storage(
                    rows: usize,
                    cols: usize,
                    size: usize,
                    align: usize,
                ) -> *mut u8;
            }
            __warpsmith_block_storage(rows, cols, size_of::<T>(), align_of::<T>()).cast()
        },
        cpu => crate::native::allocate(rows, cols),
    }
}

/// Marks the end of the reads. In a loop it becomes a barrier before the next iteration's writes.
#[inline(always)]
pub(crate) fn release() {
    by_device! {
        gpu => {
            unsafe extern "C" {
                safe fn __warpsmith_release_storage();
            }
            __warpsmith_release_storage();
        },
        cpu => crate::native::release(),
    }
}

impl<const H: usize, const W: usize> Block2<H, W> {
    /// Calls `read` with the values of all threads, indexed by [`thread`](Self::thread).
    ///
    /// ```
    /// # use cuda_std::prelude::*;
    /// #[kernel]
    /// pub fn reverse_each_block(block: Block<64>, values: Out<u32>) {
    ///     let mine = values.mine();
    ///     let value = mine.as_deref().copied().unwrap_or(0);
    ///     let opposite = block.share(value, |all| all[63 - block.thread()]);
    ///     if let Some(mine) = mine {
    ///         *mine = opposite;
    ///     }
    /// }
    /// ```
    #[collective]
    #[inline(always)]
    pub fn share<T: Plain, R>(self, mine: T, read: impl FnOnce(&[T]) -> R) -> R {
        self.share_tiles([mine], |[tile]| read(tile.as_flattened()))
    }

    /// Calls `read` with one `H` by `W` tile for each element of `mine`. Each thread's value is at
    /// its [`local`](Self::local) row and column.
    #[collective]
    #[inline(always)]
    pub fn share_tiles<T: Plain, const K: usize, R>(
        self,
        mine: [T; K],
        read: impl FnOnce(&[[[T; W]; H]; K]) -> R,
    ) -> R {
        let start = allocate::<T>(K, H * W);
        for (tile, &value) in mine.iter().enumerate() {
            // SAFETY: within the storage; each thread writes its own slot of each tile.
            unsafe { start.add(tile * H * W + self.thread()).write(value) }
        }
        self.sync();
        // SAFETY: all slots are written, and none is written again before `release`.
        let result = read(unsafe { &*start.cast() });
        release();
        result
    }

    /// Fills a tile cooperatively with `value(row, col)`, and calls `read` with it.
    ///
    /// The size can be any expression of constants, generic parameters and the kernel's arguments,
    /// so a tile can have a halo: `[H + 2 * radius, W + 2 * radius]`. The launcher reserves the
    /// memory, and refuses a launch that needs more than the GPU has.
    #[collective]
    #[inline(always)]
    pub fn tile<T: Plain, R>(
        self,
        size: [usize; 2],
        value: impl FnMut(usize, usize) -> T,
        read: impl FnOnce(In2<T>) -> R,
    ) -> R {
        self.shared(size, value, |tile| read(tile.view()))
    }

    /// Like [`tile`](Self::tile), with each row padded by one element to avoid bank conflicts.
    #[collective]
    #[inline(always)]
    pub fn padded_tile<T: Plain, R>(
        self,
        size: [usize; 2],
        value: impl FnMut(usize, usize) -> T,
        read: impl FnOnce(In2<T>) -> R,
    ) -> R {
        self.padded_shared(size, value, |tile| read(tile.view()))
    }

    /// Like [`tile`](Self::tile), for a tile that the block then changes in place, free of races.
    #[collective]
    #[inline(always)]
    pub fn shared<T: Plain, R>(
        self,
        [rows, cols]: [usize; 2],
        value: impl FnMut(usize, usize) -> T,
        work: impl FnOnce(Shared<T>) -> R,
    ) -> R {
        self.shared_with_pitch([rows, cols], cols, value, work)
    }

    /// Like [`shared`](Self::shared), with each row padded by one element to avoid bank conflicts.
    #[collective]
    #[inline(always)]
    pub fn padded_shared<T: Plain, R>(
        self,
        [rows, cols]: [usize; 2],
        value: impl FnMut(usize, usize) -> T,
        work: impl FnOnce(Shared<T>) -> R,
    ) -> R {
        self.shared_with_pitch([rows, cols], cols.saturating_add(1), value, work)
    }

    /// Like [`tile`](Self::tile), for [cells](crate::cell::Cell), which any thread may read and write.
    ///
    /// Call [`sync`](Self::sync) between one thread's write and another's access.
    #[collective]
    #[inline(always)]
    pub fn cells<T: Plain, R>(
        self,
        size: [usize; 2],
        value: impl FnMut(usize, usize) -> T,
        work: impl FnOnce(Cells2<T>) -> R,
    ) -> R {
        self.shared(size, value, |tile| work(tile.into_cells()))
    }

    #[collective]
    #[inline(always)]
    fn shared_with_pitch<T: Plain, R>(
        self,
        [rows, cols]: [usize; 2],
        pitch: usize,
        mut value: impl FnMut(usize, usize) -> T,
        work: impl FnOnce(Shared<T>) -> R,
    ) -> R {
        let start = allocate::<T>(rows, pitch);
        self.team().for_each_element([rows, cols], |row, col| {
            let value = value(row, col);
            // SAFETY: within the storage, and only this thread has this slot.
            unsafe { start.add(row * pitch + col).write(value) }
        });
        self.sync();
        // SAFETY: all slots are written, and this call has the storage until `release`.
        let result = work(unsafe { Shared::new(start, [rows, cols], pitch, self.team()) });
        release();
        result
    }

    /// Calls `work` with `count` zeroed atomics in shared memory. `count` is like the size of a
    /// [`tile`](Self::tile).
    ///
    /// Call [`sync`](Self::sync) between updating them and reading the totals.
    #[collective]
    #[inline(always)]
    pub fn atomics<A: Atomic, R>(self, count: usize, work: impl FnOnce(&[A]) -> R) -> R {
        let start = allocate::<A>(1, count);
        // SAFETY: within the storage, and only this thread has this slot.
        self.team().for_each_slot(count, |slot| unsafe { start.add(slot).write(A::default()) });
        self.sync();
        // SAFETY: all are written, and from here until `release` every access is atomic.
        let result = work(unsafe { core::slice::from_raw_parts(start, count) });
        release();
        result
    }

    #[inline(always)]
    fn team(self) -> Team {
        Team { threads: H * W, width: W }
    }
}

/// A block's size, which is a constant after inlining. It holds no thread's index, so the compiler
/// can prove a tile uniform even while that is in memory.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub threads: usize,
    width: usize,
}

impl Team {
    #[inline(always)]
    pub fn thread(self) -> usize {
        let row = if self.threads > self.width { thread_idx_y() as usize } else { 0 };
        row * self.width + thread_idx_x() as usize
    }

    /// A block-stride loop. Unlike `indices`, it has a constant trip count, so it unrolls.
    #[inline(always)]
    pub fn for_each_slot(self, count: usize, mut work: impl FnMut(usize)) {
        for iteration in 0..count.div_ceil(self.threads) {
            let slot = iteration * self.threads + self.thread();
            // If the block size divides `count` there is no divergent branch, so `work` may contain
            // a barrier in any profile.
            if count.is_multiple_of(self.threads) || slot < count {
                work(slot);
            }
        }
    }

    /// Visits each row and column of a tile in some thread.
    #[inline(always)]
    fn for_each_element(self, [rows, cols]: [usize; 2], mut work: impl FnMut(usize, usize)) {
        // If a halo spoils the width, a thread's column changes in each iteration, at the cost of a
        // division. In a long loop it pays to visit the halo's columns apart.
        let even = 1 << cols.max(1).ilog2();
        let is_split = even >= 32
            && cols - even <= even / 4
            && rows > 1
            && !(rows * cols).is_multiple_of(self.threads)
            && rows * cols >= 4 * self.threads;
        let first = if is_split { even } else { cols };
        let mut visit = |left: usize, width: usize| {
            self.for_each_slot(rows * width, |slot| {
                let (row, col) = row_and_col(slot, [rows, width]);
                work(row, left + col);
            });
        };
        visit(0, first);
        if is_split {
            visit(first, cols - first);
        }
    }
}

/// Of a slot of a tile, in row-major order. A tile fits in shared memory, so 32 bits do.
#[inline(always)]
pub(super) fn row_and_col(slot: usize, [rows, cols]: [usize; 2]) -> (usize, usize) {
    let cols = (cols as u32).max(1);
    if rows == 1 {
        (0, slot)
    } else {
        ((slot as u32 / cols) as usize, (slot as u32 % cols) as usize)
    }
}
