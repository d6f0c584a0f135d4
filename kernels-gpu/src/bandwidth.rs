//! Kernels whose speed shows how a GPU's memory wants to be used.

use core::mem::MaybeUninit;

use cuda_std::address_space;
use cuda_std::prelude::*;

/// The words in the shared table of [`sum_shared`], and the threads in its block.
pub const TABLE_WORDS: u32 = 1024;

/// Copies every word once, with neighbouring threads `stride` words apart.
///
/// # Safety
///
/// The length and the stride must be powers of two, `output` must be as long as `input`, and the
/// launch must be one-dimensional with a thread for each word.
#[kernel]
pub unsafe fn copy_strided(input: &[u32], stride: usize, output: *mut u32) {
    let unwrapped = thread::index_1d() as usize * stride;
    // Each pass over the buffer starts one word later.
    let i = (unwrapped & (input.len() - 1)) + (unwrapped >> input.len().trailing_zeros());
    // SAFETY: `input[i]` has checked the index, and no other thread has it.
    unsafe { *output.add(i) = input[i] }
}

/// Applies `rounds` of xorshift to each word: work to hide a copy behind.
///
/// # Safety
///
/// The launch must be one-dimensional, and `words` must have one for each thread.
#[kernel]
pub unsafe fn scramble(words: *mut u32, rounds: u32) {
    // SAFETY: no other thread has this word.
    let word = unsafe { &mut *words.add(thread::index_1d() as usize) };
    *word = (0..rounds).fold(*word, |word, _| {
        let word = word ^ word << 13;
        let word = word ^ word >> 17;
        word ^ word << 5
    });
}

/// Fills a shared table with squares, then each thread sums `rounds` consecutive entries, with
/// neighbouring threads `stride` entries apart. Threads of a warp that meet in a bank take turns.
///
/// # Safety
///
/// A block must have `TABLE_WORDS` threads in one dimension, and `sums` a word for each thread.
#[kernel]
pub unsafe fn sum_shared(stride: u32, rounds: u32, sums: *mut u32) {
    #[address_space(shared)]
    static mut TABLE: MaybeUninit<[u32; TABLE_WORDS as usize]> = MaybeUninit::uninit();
    let (table, me) = ((&raw mut TABLE).cast::<u32>(), thread::thread_idx_x());

    // SAFETY: each thread writes its own entry before the barrier, and its own sum after it.
    unsafe {
        *table.add(me as usize) = me * me;
        thread::sync_threads();
        let entry = |round| *table.add(((me * stride + round) % TABLE_WORDS) as usize);
        *sums.add(thread::index_1d() as usize) = (0..rounds).map(entry).fold(0, u32::wrapping_add);
    }
}
