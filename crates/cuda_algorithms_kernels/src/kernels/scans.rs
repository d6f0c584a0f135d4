//! Prefix scans. A warp scans 128 elements at a time, in the registers that it loaded them into.

use cuda_std::atomic::AtomicU64;
use cuda_std::prelude::*;
use cuda_std::vector;

use super::look_back::{THREADS, before_warp, rounds, rounds_for, scan_round, take_tile};
use crate::Operator;

const MAX_ROUNDS: usize = 8;

pub const fn tile<T>() -> usize {
    THREADS * rounds::<T>(MAX_ROUNDS) * 4
}

/// The tiles start up to three elements early, where that aligns the stores.
#[doc(hidden)]
#[kernel(min_blocks(2))]
pub fn scan<T: Plain, Op: Operator<T>>(
    block: Block<THREADS>,
    input: &[T],
    operator: Op,
    is_exclusive: bool,
    output: &[Cell<T>],
    slots: &[AtomicU64],
) {
    let (warp, most) = (block.warp(), const { rounds::<T>(MAX_ROUNDS) });
    let early = vector::misalignment::<4, _>(output);
    let rounds = rounds_for(input.len() + early, 4, most);
    let number = take_tile::<T, T>(block, input, THREADS * rounds * 4, slots);
    let start = (number * THREADS + block.thread() / 32 * 32) * rounds * 4;
    let (first, end) =
        ((start + warp.lane() * 4) as isize - early as isize, start + 128 * rounds - early);
    let (mut values, mut of_warp) = ([[operator.identity(); 4]; MAX_ROUNDS], operator.identity());
    vector::load(&input[..end.min(input.len())], first, 128, &mut values[..most]);
    #[unroll]
    for round in 0..most {
        if round < rounds {
            scan_round(warp, &mut values[round], &mut of_warp, is_exclusive, operator);
        }
    }
    let before = before_warp(block, number, of_warp, slots, operator);
    #[unroll]
    for round in 0..most {
        values[round] = values[round].map(|value| operator.combine(before, value));
    }
    vector::store(&output[..end.min(output.len())], first, 128, &values[..most]);
}
