//! Assigns tiles dynamically, in the order in which blocks start.
//!
//! CUDA does not promise that blocks start in the order of their indices. If each block takes a
//! ticket from an atomic counter, its look-back waits only for blocks that have already started.

use cuda_std::atomic::{AtomicU32, Ordering::Relaxed};
use cuda_std::prelude::*;
use cuda_std::{gpu_only, shared_array, unroll_hints};

const CACHE_LINE: usize = 128;

/// A block's ticket. It stays in shared memory, so that it takes no register between its uses.
#[derive(Clone, Copy)]
pub struct Ticket(*const u32);

impl Ticket {
    /// The index of the block's tile.
    #[inline(always)]
    pub fn tile(self) -> usize {
        // SAFETY: `take` has published it, and nothing writes it again.
        unsafe { self.0.read_volatile() as usize }
    }
}

/// Takes this block's tile of `input`, whose tiles have `tile` elements.
///
/// `states` has `stride` words for each tile. The last tile's first word doubles as the ticket
/// counter: no other tile reads that tile's state, and it is written only after all tickets have
/// been taken.
///
/// # Safety
///
/// All threads must call it, once. If there are several blocks, `states` must be zeroed for all.
#[unroll_hints]
#[inline(always)]
pub unsafe fn take<const THREADS: usize, T>(
    block: Block<THREADS>,
    (input, tile): (&[T], usize),
    (states, stride): (*mut u32, usize),
) -> Ticket {
    let (ticket, last) = (shared_array![u32; 1], thread::grid_dim_x() as usize - 1);
    // First, or it would wait behind the prefetches.
    let mut taken = 0;
    if block.thread() == 0 && last != 0 {
        // SAFETY: the caller's promise.
        taken = unsafe { AtomicU32::from_ptr(states.add(last * stride)) }.fetch_add(1, Relaxed);
    }
    // Some block is about to get the tile with this block's index, so prefetch it without waiting
    // for the ticket.
    let (start, bytes) = (block.index() * tile * size_of::<T>(), tile * size_of::<T>());
    #[unroll]
    for iteration in 0..bytes.div_ceil(THREADS * CACHE_LINE) {
        let offset = (iteration * THREADS + block.thread()) * CACHE_LINE;
        if offset < bytes && start + offset < size_of_val(input) {
            prefetch(input.as_ptr().cast::<u8>().wrapping_add(start + offset));
        }
    }
    if block.thread() == 0 {
        // SAFETY: a barrier separates this write from the reads.
        unsafe { ticket.write(taken) };
    }
    block.sync();
    Ticket(ticket)
}

#[gpu_only]
#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block, reason = "it reads no value")]
fn prefetch(address: *const u8) {
    // SAFETY: a hint, which changes no value.
    unsafe { cuda_std::asm!("prefetch.L2 [{}];", in(reg64) address, options(nomem, nostack)) }
}
