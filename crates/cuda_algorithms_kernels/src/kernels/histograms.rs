//! Histograms. A block keeps interleaved copies of its counters in shared memory, one for each lane
//! if they fit, so that a warp's updates have no bank conflicts.

use cuda_std::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use cuda_std::convert::from_words;
use cuda_std::prelude::*;
use cuda_std::vector;

use crate::{Bin, Function};

pub const THREADS: usize = 512;
/// 32 copies of 256 bins, and of one extra bin for the elements that have none.
const COUNTERS: usize = 32 * 257;
const LOADS_IN_FLIGHT: usize = 4;

/// Visits this thread's elements of `input`, with several loads of `N` elements in flight.
#[unroll_hints]
#[inline(always)]
fn visit_in<T: Plain, const N: usize>(grid: Grid, input: &[T], visit: impl Fn(T)) {
    let (tile, head) = (32 * LOADS_IN_FLIGHT * N, (N - vector::misalignment::<N, _>(input)) % N);
    let from = |index: usize| &input[index.min(input.len())..];
    let whole =
        if vector::is_aligned::<N, _>(from(head)) { from(head).len() / tile * tile } else { 0 };
    // With a short input, consecutive tiles go to different blocks, so that all are busy.
    let spread = thread::thread_idx_x() / 32 * thread::grid_dim_x() + thread::block_idx_x();
    let first =
        if whole < grid.threads() / 32 * tile { spread as usize } else { grid.thread() / 32 };
    let (mut start, span) = (first * tile + grid.thread() % 32 * N, tile - 31 * N);
    #[unroll(1)]
    loop {
        let (mine, mut loaded) = (from(head + start), [[from_words(|_| 0); N]; LOADS_IN_FLIGHT]);
        // The first test implies the others, which leave only the wide form of the load.
        if !((start < whole) & (mine.len() >= span) & vector::is_aligned::<N, _>(mine)) {
            break;
        }
        vector::load(&mine[..span], 0, 32 * N, &mut loaded);
        #[unroll]
        for &value in loaded.as_flattened() {
            visit(value);
        }
        start += grid.threads() * LOADS_IN_FLIGHT * N;
    }
    #[unroll(1)]
    for index in grid.indices(input.len() - whole) {
        let index = if index < head { index } else { index + whole };
        if index < input.len() {
            visit(input[index]);
        }
    }
}

/// Visits this thread's elements of `input`, in any order.
#[inline(always)]
pub fn visit_all<T: Plain>(grid: Grid, input: &[T], visit: impl Fn(T)) {
    if const { size_of::<T>() == 1 } {
        visit_in::<T, 16>(grid, input, visit);
    } else if const { size_of::<T>() <= 4 } {
        visit_in::<T, 4>(grid, input, visit);
    } else {
        visit_in::<T, 2>(grid, input, visit);
    }
}

/// Sums the copies of a bin's counter, and adds the sum to `total`. `copies` is a power of two.
#[unroll_hints]
#[inline(always)]
pub fn flush(counters: &[AtomicU32], bin: usize, copies: usize, total: &AtomicU64) {
    let mut count = 0;
    #[unroll(4)]
    for copy in 0..copies {
        // Each bin starts at a different copy, to avoid bank conflicts.
        let counter = counters.get(bin * copies + ((bin + copy) & (copies - 1)));
        count += counter.map_or(0, |it| it.load(Relaxed));
    }
    if count != 0 {
        total.fetch_add(count.into(), Relaxed);
    }
}

/// A block must get fewer than 2^32 elements.
#[doc(hidden)]
#[kernel(min_blocks(3))]
pub fn histogram<T: Plain, F: Function<T, Output: Bin>>(
    block: Block<THREADS>,
    grid: Grid,
    input: &[T],
    bin_of: F,
    counts: &[AtomicU64],
) {
    if counts.len() >= COUNTERS {
        #[unroll(1)]
        for index in grid.indices(input.len()) {
            if let Some(count) = counts.get(bin_of.apply(input[index]).index()) {
                count.fetch_add(1, Relaxed);
            }
        }
        return;
    }
    // For few elements, adding up the copies would take longer than the conflicts do.
    let most = if input.len() < 16 * grid.threads() { 8 } else { 32 };
    let copies = 1 << (COUNTERS as u32 / (counts.len() as u32 + 1)).max(1).min(most).ilog2();
    let mine = block.thread() as u32 & (copies - 1);
    let no_bin = (counts.len() as u32 * copies + mine).min(COUNTERS as u32 - 1);
    block.atomics::<AtomicU32, _>(COUNTERS, |counters| {
        visit_all(grid, input, |value| {
            let bin = bin_of.apply(value).index().min(COUNTERS) as u32;
            counters[(bin * copies + mine).min(no_bin) as usize].fetch_add(1, Relaxed);
        });
        block.sync();
        #[unroll(1)]
        for bin in block.indices(counts.len()) {
            flush(counters, bin, copies as usize, &counts[bin]);
        }
    });
}
