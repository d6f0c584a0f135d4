//! Reduces each run of equal keys, with a segmented scan.

use cuda_std::atomic::AtomicU64;
use cuda_std::prelude::*;

use super::look_back::{THREADS, before_warp, scan_round, take_tile};
use crate::Operator;

const ROUNDS: usize = 2;
pub const TILE: usize = THREADS * ROUNDS * 4;

/// For a range of elements: how many runs end in it, and the total of the values after the last
/// end.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Run<T> {
    ended: usize,
    rest: T,
}

#[derive(Clone, Copy, Plain)]
struct WithinRuns<Op>(Op);

impl<T: Plain, Op: Operator<T>> Operator<Run<T>> for WithinRuns<Op> {
    #[inline(always)]
    fn identity(self) -> Run<T> {
        Run { ended: 0, rest: self.0.identity() }
    }

    #[inline(always)]
    fn combine(self, left: Run<T>, right: Run<T>) -> Run<T> {
        let rest =
            if right.ended == 0 { self.0.combine(left.rest, right.rest) } else { right.rest };
        Run { ended: left.ended + right.ended, rest }
    }
}

#[doc(hidden)]
#[kernel]
pub fn reduce_by_key<K: Plain + PartialEq, T: Plain, Op: Operator<T>>(
    block: Block<THREADS>,
    keys: &[K],
    values: &[T],
    operator: Op,
    run_keys: &[Cell<K>],
    totals: &[Cell<T>],
    count: &[Cell<usize>],
    slots: &[AtomicU64],
) {
    let (warp, runs, values) = (block.warp(), WithinRuns(operator), &values[..keys.len()]);
    let number = take_tile::<Run<T>, K>(block, keys, TILE, slots);
    let first = number * TILE + (block.thread() / 32 * ROUNDS * 32 + warp.lane()) * 4;
    let (mut scanned, mut of_warp, mut ends) =
        ([[runs.identity(); 4]; ROUNDS], runs.identity(), 0u32);
    #[unroll]
    for item in 0..4 * ROUNDS {
        let index = first + item / 4 * 128 + item % 4;
        if let Some(key) = keys.get(index) {
            let is_end = keys.get(index + 1) != Some(key);
            let rest = if is_end { operator.identity() } else { values[index] };
            scanned[item / 4][item % 4] = Run { ended: is_end.into(), rest };
            ends |= u32::from(is_end) << item;
        }
    }
    #[unroll]
    for round in &mut scanned {
        scan_round(warp, round, &mut of_warp, true, runs);
    }
    let before = before_warp(block, number, of_warp, slots, runs);
    #[unroll]
    for item in 0..4 * ROUNDS {
        if ends >> item & 1 != 0 {
            let index = first + item / 4 * 128 + item % 4;
            let Run { ended, rest } = runs.combine(before, scanned[item / 4][item % 4]);
            run_keys[ended].set(keys[index]);
            totals[ended].set(operator.combine(rest, values[index]));
        }
    }
    if (number + 1) * TILE >= keys.len() && block.thread() == THREADS - 1 {
        count[0].set(before.ended + of_warp.ended);
    }
}
