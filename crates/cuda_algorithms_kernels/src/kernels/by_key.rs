//! Reduces each run of equal keys, with a segmented scan.

use cuda_std::atomic::AtomicU64;
use cuda_std::convert::from_words;
use cuda_std::prelude::*;
use cuda_std::vector;

use super::look_back::{THREADS, before_warp, take_tile};
use crate::Operator;

const FEW_ROUNDS: usize = 4;
const MAX_ROUNDS: usize = 16;
/// The host launches a block for this many elements, as release 0.50.0's kernel needs.
pub const TILE: usize = THREADS * 8;
/// If it launches one for this many, the blocks take tiles of that size.
pub const SMALL_TILE: usize = THREADS * FEW_ROUNDS;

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

/// The inclusive scan of `value` within runs. The bits of `ends` mark the lanes that end one, and `carry`
/// goes before the first.
#[unroll_hints]
#[inline(always)]
fn scan_runs<T: Plain>(
    warp: Warp,
    mut value: T,
    ends: u32,
    carry: T,
    operator: impl Operator<T>,
) -> T {
    let start = 32 - (ends & !(u32::MAX << warp.lane())).leading_zeros() as usize;
    #[unroll]
    for step in 0..5 {
        let earlier = warp.shuffle_up(value, 1 << step);
        if warp.lane() >= start + (1 << step) {
            value = operator.combine(earlier, value);
        }
    }
    if start == 0 { operator.combine(carry, value) } else { value }
}

/// A warp takes 32 neighbours in each round, so that both its loads and its stores are coalesced.
#[unroll_hints]
#[inline(always)]
fn reduce_tile<K: Plain + PartialEq, T: Plain>(
    block: Block<THREADS>,
    rounds: usize,
    (keys, values): (&[K], &[T]),
    operator: impl Operator<T>,
    (run_keys, totals): (&[Cell<K>], &[Cell<T>]),
    count: &[Cell<usize>],
    slots: &[AtomicU64],
) {
    let (warp, lane, tile) = (block.warp(), block.warp().lane(), THREADS * rounds);
    if block.index() * tile >= keys.len().max(1) {
        return;
    }
    let number = take_tile::<Run<T>, K>(block, keys, tile, slots);
    let first = number * tile + warp.index() * rounds * 32 + lane;
    let left = keys.len().saturating_sub(first).min(32 * rounds + 1);
    let mut own = [[from_words::<K>(|_| 0)]; MAX_ROUNDS + 1];
    let mut sums = [[operator.identity()]; MAX_ROUNDS];
    vector::load(keys, first, 32, &mut own[..rounds + 1]);
    vector::load(values, first, 32, &mut sums[..rounds]);

    let (mut my_ends, mut ended, mut rest) = (0u32, 0, operator.identity());
    #[unroll]
    for i in 0..rounds {
        let next = warp.shuffle(if lane == 0 { own[i + 1][0] } else { own[i][0] }, lane + 1);
        let is_end = 32 * i < left && (32 * i + 1 == left || next != own[i][0]);
        let ends = warp.ballot(is_end);
        sums[i][0] = scan_runs(warp, sums[i][0], ends, rest, operator);
        rest = warp.shuffle(if is_end { operator.identity() } else { sums[i][0] }, 31);
        (my_ends, ended) = (my_ends | u32::from(is_end) << i, ended + ends.count_ones());
    }
    let of_warp = Run { ended: ended as usize, rest };
    let before = before_warp(block, number, of_warp, slots, WithinRuns(operator));

    let room = run_keys.len().min(totals.len());
    let [from, to] = [before.ended.min(room), room];
    let (run_keys, totals, mut next) = (&run_keys[from..to], &totals[from..to], 0);
    #[unroll]
    for i in 0..rounds {
        let is_end = my_ends >> i & 1 != 0;
        let ends = warp.ballot(is_end);
        let place = (next + (ends & !(u32::MAX << lane)).count_ones()) as usize;
        if is_end & (place < totals.len()) {
            run_keys[place].set(own[i][0]);
            totals[place].set(if place == 0 {
                operator.combine(before.rest, sums[i][0])
            } else {
                sums[i][0]
            });
        }
        next += ends.count_ones();
    }
    if (number + 1) * tile >= keys.len() && block.thread() == THREADS - 1 {
        count[0].set(before.ended + of_warp.ended);
    }
}

#[doc(hidden)]
#[kernel(min_blocks(2))]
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
    let (inputs, outputs) = ((keys, values), (run_keys, totals));
    if thread::grid_dim_x() as usize * SMALL_TILE >= keys.len() {
        reduce_tile(block, FEW_ROUNDS, inputs, operator, outputs, count, slots);
    } else {
        let rounds = const { if size_of::<(K, T)>() <= 8 { MAX_ROUNDS } else { TILE / THREADS } };
        reduce_tile(block, rounds, inputs, operator, outputs, count, slots);
    }
}
