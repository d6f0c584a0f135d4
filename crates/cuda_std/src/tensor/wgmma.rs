//! Hopper's product by a group of four warps, which reads its factors from shared memory and runs
//! beside the threads.
//!
//! One round is [`Sums::begin`], some [`Sums::add_product`], [`commit`], and later [`Sums::wait`].
//!
//! # Safety
//!
//! 128 threads in a row, from a multiple of 128, must make each `unsafe` call together, with the
//! same factors. Until a wait covers a product, nothing may write its tiles, and only further
//! products may use its sums. Tiles that threads wrote need
//! [`publish_writes`](crate::async_copy::publish_writes) before their barrier.
#![allow(clippy::missing_safety_doc, reason = "the module's rule holds for all")]

use core::marker::PhantomData;

use super::Half;
use crate::async_copy::Tile;
use crate::{gpu_only, thread};

/// Where a factor lies in shared memory. Its depth, along which the product sums, is 16.
///
/// Its lines are the rows of a left factor, or the columns of a right one. `BY_DEPTH` says that
/// each line's elements are neighbours.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "cuda"), allow(dead_code))]
pub struct Factor<T, const BY_DEPTH: bool>(u64, PhantomData<T>);

impl<T, const BY_DEPTH: bool> Factor<T, BY_DEPTH> {
    /// `leading` is the bytes from one tile to the next.
    #[gpu_only]
    #[inline(always)]
    fn describe(start: *const T, leading: usize) -> Self {
        const SWIZZLE_128_BYTES: u64 = 1 << 62;
        const EIGHT_ROWS: u64 = (8 * 128 / 16) << 32;
        let low = (crate::shared::address(start) >> 4 & 0x3fff) | (leading as u32 >> 4) << 16;
        Self(SWIZZLE_128_BYTES | EIGHT_ROWS | u64::from(low), PhantomData)
    }
}

impl<T: Half> Factor<T, true> {
    /// Each row of `tile` is a line, and columns `16 * step` and on are the depth. Tiles that
    /// follow it in memory add more lines.
    #[inline(always)]
    pub fn by_depth<const H: usize>(tile: *const Tile<T, H, 64>, step: usize) -> Self {
        Self::describe(tile.cast::<T>().wrapping_add(16 * step), 16)
    }
}

impl<T: Half> Factor<T, false> {
    /// Each column of `tile` is a line, and rows `16 * step` and on are the depth. Tiles that
    /// follow it in memory add more lines.
    #[inline(always)]
    pub fn by_line<const H: usize>(tile: *const Tile<T, H, 64>, step: usize) -> Self {
        Self::describe(tile.cast::<T>().wrapping_add(16 * 64 * step), size_of::<Tile<T, H, 64>>())
    }
}

/// This thread's part of 64 rows of sums, in `GROUPS` groups of 8 columns: 8, 16 or 32.
#[derive(Clone, Copy, Debug)]
pub struct Sums<const GROUPS: usize>(pub [[f32; 4]; GROUPS]);

impl<const GROUPS: usize> Default for Sums<GROUPS> {
    #[inline(always)]
    fn default() -> Self {
        Self([[0.0; 4]; GROUPS])
    }
}

#[cfg(target_os = "cuda")]
macro_rules! multiply {
    ($columns:literal, $($rest:tt)*) => {
        if T::IS_BF16 { multiply!(@ "bf16", $columns, $($rest)*) } else { multiply!(@ "f16", $columns, $($rest)*) }
    };
    (@ $type:literal, $columns:literal, $sums:ident, $left:ident, $right:ident, $($group:literal)*) => {
        asm!(
            concat!(
                "wgmma.mma_async.sync.aligned.m64n", $columns, "k16.f32.", $type, ".", $type,
                " {{{}, {}, {}, {}", $(multiply!(@four $group),)* "}}, {}, {}, 1, 1, 1, {}, {};"
            ),
            inout(reg32) $sums[0][0], inout(reg32) $sums[0][1], inout(reg32) $sums[0][2], inout(reg32) $sums[0][3],
            $(
                inout(reg32) $sums[$group][0], inout(reg32) $sums[$group][1],
                inout(reg32) $sums[$group][2], inout(reg32) $sums[$group][3],
            )*
            in(reg64) $left.0, in(reg64) $right.0, const !LEFT as u32, const !RIGHT as u32,
        )
    };
    (@four $group:literal) => { ", {}, {}, {}, {}" };
}

impl<const GROUPS: usize> Sums<GROUPS> {
    /// The row and column of this thread's value `self.0[group][index]`.
    #[inline(always)]
    pub fn place(group: usize, index: usize) -> [usize; 2] {
        let thread = thread::thread_idx_x() as usize % 128;
        let [row, col] = super::place_of_sum(thread % 32, index);
        [thread / 32 * 16 + row, group * 8 + col]
    }

    /// Starts a round of products, after anything else that has used the sums.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn begin(&mut self) {
        self.pin();
        // SAFETY: the caller keeps the module's rule.
        unsafe { asm!("wgmma.fence.sync.aligned;") };
    }

    /// Starts adding the product of 64 lines of `left` and `8 * GROUPS` lines of `right`.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn add_product<T: Half, const LEFT: bool, const RIGHT: bool>(
        &mut self,
        left: Factor<T, LEFT>,
        right: Factor<T, RIGHT>,
    ) {
        const { assert!(matches!(GROUPS, 8 | 16 | 32), "there are 8, 16 or 32 groups of sums") };
        let sums = &mut self.0[..];
        // SAFETY: the caller keeps the module's rule.
        unsafe {
            match GROUPS {
                8 => multiply!(64, sums, left, right, 1 2 3 4 5 6 7),
                16 => multiply!(128, sums, left, right, 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
                _ => {
                    multiply!(256, sums, left, right, 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
                }
            }
        }
    }

    /// Waits for all committed rounds but the latest `PENDING`.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn wait<const PENDING: u32>(&mut self) {
        // SAFETY: the caller keeps the module's rule.
        unsafe { asm!("wgmma.wait_group.sync.aligned {};", const PENDING) };
        self.pin();
    }

    /// Keeps the compiler from moving a use of the sums past this point.
    #[cfg(target_os = "cuda")]
    #[crate::unroll_hints]
    #[inline(always)]
    fn pin(&mut self) {
        #[unroll]
        for [a, b, c, d] in &mut self.0 {
            // SAFETY: a comment.
            unsafe {
                asm!(
                    "// {} {} {} {}",
                    inout(reg32) * a,
                    inout(reg32) * b,
                    inout(reg32) * c,
                    inout(reg32) * d
                )
            };
        }
    }
}

/// Ends a round of products.
#[gpu_only]
#[inline(always)]
pub unsafe fn commit() {
    // SAFETY: the caller keeps the module's rule.
    unsafe { asm!("wgmma.commit_group.sync.aligned;") };
}
