//! Assigns tiles dynamically, in the order in which blocks start.
//!
//! CUDA does not promise that blocks start in the order of their indices. If each block takes a
//! ticket from an atomic counter, its look-back waits only for blocks that have already started.
//!
//! The last tile's state doubles as that counter: no other tile reads it, and it is written only
//! after all tickets have been taken.

use cuda_std::prelude::*;
use cuda_std::vector;

const CACHE_LINE: usize = 128;

/// Returns to the first thread the index of its block's tile of `input`, whose tiles have `tile`
/// elements. `increment(last)` must count in the state of that tile.
#[unroll_hints]
#[inline(always)]
pub fn take<const THREADS: usize, T>(
    block: Block<THREADS>,
    (input, tile): (&[T], usize),
    increment: impl FnOnce(usize) -> u32,
) -> u32 {
    let last = thread::grid_dim_x() as usize - 1;
    // First, or it would wait behind the prefetches.
    let taken = if block.thread() == 0 && last != 0 { increment(last) } else { 0 };
    // Some block is about to get the tile with this block's index, so prefetch it without waiting
    // for the ticket.
    let step = (CACHE_LINE / size_of::<T>().max(1)).max(1);
    #[unroll(1)]
    for offset in block.indices(tile.div_ceil(step)).map(|line| line * step) {
        vector::prefetch(input, block.index() * tile + offset);
    }
    taken
}
