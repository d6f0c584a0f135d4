//! The best `k` elements of each row, in order.
//!
//! A first pass finds a threshold that at least `k` elements reach. The second collects those in
//! shared memory. Whenever that fills up, and at the end, a bitonic sort keeps the best `k`.
//! In a short row, each element just counts the better ones.

use cuda_std::atomic::{AtomicU32, Ordering::Relaxed};
use cuda_std::convert::from_words;
use cuda_std::prelude::*;
use cuda_std::vector;

use crate::Key;

pub const THREADS: usize = 256;
const ITEMS: usize = 4;
/// Also the elements that a block looks at in one step.
pub const MAX_K: usize = THREADS * ITEMS;
const CAPACITY: usize = 2 * MAX_K;

/// Sorts the first `len` cells, greatest first. `len` is a power of two, and at least 2.
#[inline(always)]
fn sort<E: Plain + Ord>(block: Block<THREADS>, cells: &[Cell<E>], len: u32) {
    for run in 1..len.trailing_zeros() + 1 {
        for bit in (0..run).rev() {
            for pair in block.indices(len as usize / 2).map(|it| it as u32) {
                let low = 2 * pair - (pair & ((1 << bit) - 1));
                let [first, second] =
                    [low, low | 1 << bit].map(|at| &cells[at as usize % CAPACITY]);
                let (a, b) = (first.get(), second.get());
                if (a < b) == (low >> run & 1 == 0) {
                    first.set(b);
                    second.set(a);
                }
            }
            block.sync();
        }
    }
}

/// Each row of `input` is split into `parts` of at least `k` and fewer than 2^32 - 1 elements. Each
/// part has a block, and a row of the outputs. `earlier` is empty, or has the index of each element.
/// `flip` is all ones to get the least elements.
#[doc(hidden)]
#[kernel]
pub fn top_k<T: Key>(
    block: Block<THREADS>,
    input: In2<T>,
    earlier: In2<usize>,
    parts: u32,
    flip: u64,
    values: Cells2<T>,
    indices: Cells2<usize>,
) {
    let (warp, k, parts) = (block.warp(), values.cols() as u32, parts.max(1));
    let (row, part) = ((block.index() as u32 / parts) as usize, block.index() as u32 % parts);
    let start = input.cols() / parts as usize * part as usize;
    let len = if part + 1 == parts { input.cols() - start } else { input.cols() / parts as usize };
    let (all, none) = (&input.row(row)[start..][..len], T::rank(0, u32::MAX));
    let ranks = |tile: usize| {
        let (first, mut items) = (tile * MAX_K + block.thread(), [[from_words::<T>(|_| 0)]; ITEMS]);
        vector::load(all, first, THREADS, &mut items);
        core::array::from_fn::<_, ITEMS, _>(|item| match first + item * THREADS {
            index if index < len => T::rank(items[item][0].ordered_bits() ^ flip, index as u32),
            _ => none,
        })
    };
    let write = |place: usize, rank: T::Rank| {
        let at = T::position(rank) as usize;
        values.set(block.index(), place, all[at]);
        indices.set(block.index(), place, earlier.get(row, start + at).unwrap_or(start + at));
    };
    if len <= THREADS {
        let mine = ranks(0)[0];
        return block.share(mine, |all| {
            if block.thread() < len {
                let eights = &all.as_chunks::<8>().0[..len.div_ceil(8)];
                let place: u32 = eights
                    .iter()
                    .map(|it| it.map(|it| u32::from(it > mine)).into_iter().sum::<u32>())
                    .sum();
                if place < k {
                    write(place as usize, mine);
                }
            }
        });
    }

    // The least of the maxima of at least `k` groups.
    let mut maxima = [none; ITEMS];
    #[unroll(4)]
    for tile in 0..len.div_ceil(MAX_K) {
        let ranks = ranks(tile);
        maxima = core::array::from_fn(|item| maxima[item].max(ranks[item]));
    }
    let choose = |a: T::Rank, b: T::Rank| if k as usize > THREADS { a.min(b) } else { a.max(b) };
    let mut best = maxima.into_iter().fold(maxima[0], choose);
    #[unroll(1)]
    for bit in 0..5 {
        if (2 << bit) * k as usize <= THREADS {
            best = best.max(warp.shuffle_xor(best, 1 << bit));
        }
    }
    let least = block.reduce(best, Ord::min);

    block.atomics::<AtomicU32, _>(1, |count| {
        block.cells(
            [1, CAPACITY],
            |_, _| none,
            |cells| {
                let (cells, mut threshold, tiles) = (cells.row(0), least, len.div_ceil(MAX_K));
                let mut next = ranks(0);
                #[unroll(1)]
                for tile in 0..tiles {
                    let (current, mut is_full) = (next, tile + 1 == tiles);
                    next = ranks(tile + 1);
                    for rank in current.into_iter().filter(|&it| it >= threshold && it != none) {
                        let slot = count[0].fetch_add(1, Relaxed) as usize;
                        cells[slot % CAPACITY].set(rank);
                        is_full |= slot >= CAPACITY - MAX_K;
                    }
                    if block.any(is_full) {
                        let filled =
                            if block.thread() == 0 { count[0].swap(k, Relaxed) } else { 0 };
                        sort(block, cells, block.broadcast(filled).max(2).next_power_of_two());
                        threshold = cells[(k as usize).wrapping_sub(1) % CAPACITY].get();
                    }
                }
                block.indices(k as usize).for_each(|place| write(place, cells[place].get()));
            },
        );
    });
}
