//! Reduce, scan and broadcast over a block.

use core::ops::Add;

use cust_core::Plain;

use super::storage::{allocate, release};
use super::{Block2, Warp};
use crate::collective;
use crate::thread;

/// If the warps' results are larger, a second barrier costs less than every thread combining them.
const MAX_BYTES_FOR_EACH_THREAD: usize = 128;

/// Where an operation takes `combine`, that function must be associative. It need not be
/// commutative: values are combined in thread order, the same way in every run. These operations
/// need a block whose size is a multiple of 32.
impl<const H: usize, const W: usize> Block2<H, W> {
    /// This thread's warp.
    #[inline(always)]
    pub fn warp(self) -> Warp {
        const { assert!((H * W).is_multiple_of(32), "this needs a block of a multiple of 32 threads") };
        Warp::of_thread(self.thread())
    }

    /// Combines the values of all threads, and returns the result to every thread.
    #[collective]
    #[inline(always)]
    pub fn reduce<T: Plain>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let of_warp = self.warp().reduce_to_first(value, &combine);
        if size_of::<T>() * (H * W / 32) <= MAX_BYTES_FOR_EACH_THREAD || H * W <= 64 {
            return self.share_by_warp(0, of_warp, |all| {
                (1..H * W / 32).fold(all[0], |total, warp| combine(total, all[warp]))
            });
        }
        self.broadcast(self.share_by_warp(0, of_warp, |all| {
            let mut total = of_warp;
            if self.thread() == 0 {
                for &next in &all[1..] {
                    // Unrolled, it would need registers for all of them.
                    crate::__private::unroll::<1>();
                    total = combine(total, next);
                }
            }
            total
        }))
    }

    /// The sum of the values of all threads.
    #[collective]
    #[inline(always)]
    pub fn sum<T: Plain + Add<Output = T>>(self, value: T) -> T {
        self.reduce(value, T::add)
    }

    /// The inclusive scan: combines the values of all threads up to and including this one.
    #[collective]
    #[inline(always)]
    pub fn scan<T: Plain>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        let in_warp = self.warp().scan(value, &combine);
        self.warps_before(in_warp, &combine).map_or(in_warp, |before| combine(before, in_warp))
    }

    /// Combines the values of all threads before this one. The first thread gets `identity`.
    #[collective]
    #[inline(always)]
    pub fn exclusive_scan<T: Plain>(self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
        let warp = self.warp();
        let in_warp = warp.scan(value, &combine);
        let lanes_before = warp.up(in_warp, 1);
        let before = self.warps_before(in_warp, &combine).unwrap_or(identity);
        if warp.lane() == 0 { before } else { combine(before, lanes_before) }
    }

    /// The first thread's `value`.
    #[collective]
    #[inline(always)]
    pub fn broadcast<T: Plain>(self, value: T) -> T {
        let slot = allocate::<T>(1, 1);
        if self.thread() == 0 {
            // SAFETY: one thread writes the one slot.
            unsafe { slot.write(value) }
        }
        self.sync();
        // SAFETY: written before the barrier, and not again before `release`.
        let value = unsafe { slot.read() };
        release();
        value
    }

    /// Whether `condition` holds in some thread.
    #[collective]
    #[inline(always)]
    pub fn any(self, condition: bool) -> bool {
        thread::sync_threads_or(condition.into()) != 0
    }

    /// Whether `condition` holds in every thread.
    #[collective]
    #[inline(always)]
    pub fn all(self, condition: bool) -> bool {
        thread::sync_threads_and(condition.into()) != 0
    }

    #[collective]
    #[inline(always)]
    fn warps_before<T: Plain>(self, scanned: T, combine: impl Fn(T, T) -> T) -> Option<T> {
        let mine = self.thread() / 32;
        self.share_by_warp(31, scanned, |all| {
            let step = |total, warp| if warp < mine { combine(total, all[warp]) } else { total };
            let total = (1..H * W / 32 - 1).fold(all[0], step);
            (mine > 0).then_some(total)
        })
    }

    /// Calls `read` with one `value` from each warp: that of lane number `lane`.
    #[collective]
    #[inline(always)]
    fn share_by_warp<T: Plain, R>(self, lane: usize, value: T, read: impl FnOnce(&[T]) -> R) -> R {
        let start = allocate::<T>(1, H * W / 32);
        if self.warp().lane() == lane {
            // SAFETY: each warp is full, so exactly one thread writes each slot.
            unsafe { start.add(self.thread() / 32).write(value) }
        }
        self.sync();
        // SAFETY: all slots are written, and none is written again before `release`.
        let result = read(unsafe { core::slice::from_raw_parts(start, H * W / 32) });
        release();
        result
    }
}
