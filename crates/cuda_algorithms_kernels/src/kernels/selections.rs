//! Stream compaction: keeps some elements, in their original order.

use cuda_std::atomic::AtomicU64;
use cuda_std::convert::from_words;
use cuda_std::prelude::*;
use cuda_std::vector;

use super::look_back::{THREADS, before_warp, rounds, rounds_for, take_tile};
use crate::{Function, Sum};

const MAX_ITERATIONS: usize = 24;
const RELEASED_ITERATIONS: usize = 16;

/// The host launches a block for this many elements, as release 0.50.0's kernels need. These take more,
/// unless the host launches further blocks to ask for small tiles.
pub const fn tile<T>() -> usize {
    THREADS * rounds::<T>(RELEASED_ITERATIONS)
}

/// `keeps(before, value)` gets the element before `value`, if it `COMPARES` and there is one.
#[unroll_hints]
#[inline(always)]
fn keep<T: Plain, const COMPARES: bool>(
    block: Block<THREADS>,
    input: &[T],
    keeps: impl Fn(Option<T>, T) -> bool,
    output: &[Cell<T>],
    count: &[Cell<usize>],
    slots: &[AtomicU64],
) {
    let (warp, most) = (block.warp(), const { rounds::<T>(MAX_ITERATIONS) });
    let (all, released) = (input.len(), const { rounds::<T>(RELEASED_ITERATIONS) });
    let iterations = Some(rounds_for(all, 1, released)).filter(|&it| it < released).unwrap_or(most);
    let tile = THREADS * iterations;
    if block.index() * tile >= all.max(1) {
        return;
    }
    let number = take_tile::<usize, T>(block, input, tile, slots);
    let start = number * tile + block.thread() / 32 * iterations * 32;
    let (first, input) = (start + warp.lane(), &input[..all.min(start + 32 * iterations)]);
    let left = input.len().saturating_sub(first).min(32 * most) as u32;
    let (mut values, mut kept) = ([[from_words::<T>(|_| 0)]; MAX_ITERATIONS], 0u32);
    vector::load(input, first, 32, &mut values[..most]);
    let mut last = if COMPARES { input.get(start.wrapping_sub(1)).copied() } else { None };
    #[unroll]
    for i in 0..most {
        let ([value], mut before) = (values[i], None);
        if COMPARES {
            let rotated = warp.shuffle(value, warp.lane().wrapping_sub(1));
            (before, last) = (if warp.lane() == 0 { last } else { Some(rotated) }, Some(rotated));
        }
        kept |= u32::from((32 * i as u32) < left && keeps(before, value)) << i;
    }
    let of_warp = warp.sum(kept.count_ones()) as usize;
    let before = before_warp(block, number, of_warp, slots, Sum);
    let (to, mut next) = (&output[before.min(output.len())..], 0);
    #[unroll]
    for i in 0..most {
        if i == iterations {
            break;
        }
        let is_kept = kept >> i & 1 != 0;
        let lanes = warp.ballot(is_kept);
        let place = next + (lanes & !(u32::MAX << warp.lane())).count_ones();
        if is_kept & ((place as usize) < to.len()) {
            to[place as usize].set(values[i][0]);
        }
        next += lanes.count_ones();
    }
    if (number + 1) * tile >= all && block.thread() == THREADS - 1 {
        count[0].set(before + of_warp);
    }
}

#[doc(hidden)]
#[kernel(min_blocks(2))]
pub fn select<T: Plain, F: Function<T, Output = bool>>(
    block: Block<THREADS>,
    input: &[T],
    test: F,
    output: &[Cell<T>],
    count: &[Cell<usize>],
    slots: &[AtomicU64],
) {
    keep::<T, false>(block, input, |_, value| test.apply(value), output, count, slots);
}

#[doc(hidden)]
#[kernel(min_blocks(2))]
pub fn unique<T: Plain + PartialEq>(
    block: Block<THREADS>,
    input: &[T],
    output: &[Cell<T>],
    count: &[Cell<usize>],
    slots: &[AtomicU64],
) {
    keep::<T, true>(block, input, |before, value| before != Some(value), output, count, slots);
}
