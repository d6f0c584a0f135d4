//! Operations among the 32 lanes of a warp.
//!
//! # Safety
//!
//! Each operation takes a `mask` of the lanes that take part. The calling lane must be in it, and
//! every lane in it that has not exited must make the same call with the same mask.
//!
//! Before sm_70 those lanes must also be converged: they must execute the same call site together,
//! and not one on each side of a branch. The union of the masks that the active lanes pass must be
//! exactly the active lanes. So a partial mask belongs inside a branch that only its lanes take.
#![allow(clippy::missing_safety_doc, reason = "the module's safety contract covers all")]

mod matching;
mod reduce;
mod shuffle;

pub use matching::{WarpMatchValue, warp_match_all, warp_match_any};
pub use reduce::{WarpReduceValue, WarpReductionOp, warp_reduce};
pub use shuffle::{
    WarpShuffleValue, warp_shuffle_down, warp_shuffle_idx, warp_shuffle_up, warp_shuffle_xor,
};

use crate::gpu_only;

/// This thread's lane index in its warp, from 0 to 31.
#[inline(always)]
pub fn lane_id() -> u32 {
    special_register!("laneid")
}

/// The lanes that happen to be running this instruction together.
#[gpu_only]
#[inline(always)]
pub fn activemask() -> u32 {
    let mask;
    // SAFETY: touches no memory.
    unsafe { asm!("activemask.b32 {};", out(reg32) mask, options(nostack)) };
    mask
}

/// Waits for the lanes in `mask`. Their earlier writes are then visible to all of them.
#[gpu_only]
#[inline(always)]
pub unsafe fn sync_warp(mask: u32) {
    // SAFETY: the caller upholds the module's contract.
    unsafe { asm!("bar.warp.sync {};", in(reg32) mask) };
}

/// The lanes in `mask` whose `predicate` is true.
#[gpu_only]
#[inline(always)]
pub unsafe fn warp_vote_ballot(mask: u32, predicate: bool) -> u32 {
    let votes;
    // SAFETY: the caller upholds the module's contract.
    unsafe {
        asm!(
            "{{ .reg .pred p; setp.ne.u32 p, {}, 0; vote.sync.ballot.b32 {}, p, {}; }}",
            in(reg32) u32::from(predicate),
            out(reg32) votes,
            in(reg32) mask,
            options(nomem, nostack),
        );
    }
    votes
}

/// Whether `predicate` is true on some lane in `mask`.
#[inline(always)]
pub unsafe fn warp_vote_any(mask: u32, predicate: bool) -> bool {
    // SAFETY: the caller upholds the module's contract.
    unsafe { warp_vote_ballot(mask, predicate) != 0 }
}

/// Whether `predicate` is true on every lane in `mask`.
#[inline(always)]
pub unsafe fn warp_vote_all(mask: u32, predicate: bool) -> bool {
    // SAFETY: the caller upholds the module's contract.
    unsafe { !warp_vote_any(mask, !predicate) }
}

/// The indices of the lanes in `mask` that have not exited, lowest first.
#[inline(always)]
unsafe fn live_lanes(mask: u32) -> impl Iterator<Item = u32> {
    // SAFETY: the caller upholds the module's contract.
    let mut rest = unsafe { warp_vote_ballot(mask, true) };
    core::iter::from_fn(move || {
        let lane = core::num::NonZero::new(rest)?.trailing_zeros();
        rest &= rest - 1;
        Some(lane)
    })
}
