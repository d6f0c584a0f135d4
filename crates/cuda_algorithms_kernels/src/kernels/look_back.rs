//! The core of a single-pass scan, after Merrill and Garland's decoupled look-back.
//!
//! Each block has a tile. It publishes the tile's aggregate, combines the aggregates of the tiles
//! before it until it finds an inclusive prefix, and then publishes its own inclusive prefix.

use cuda_std::atomic::{AtomicU64, Ordering::Relaxed};
use cuda_std::convert::{from_words, to_words};
use cuda_std::prelude::*;

use super::ticket;
use crate::Operator;

pub const THREADS: usize = 512;

// The status of a tile's slots.
const INVALID: u32 = 0;
const AGGREGATE: u32 = 1;
const PREFIX: u32 = 2;

/// The trip count of a thread's unrolled loops over `T`s: `max` for elements of up to 4 bytes, and
/// proportionally less for larger ones, so that they take the same number of registers.
pub const fn rounds<T>(max: usize) -> usize {
    let fitting = 4 * max / if size_of::<T>() < 4 { 4 } else { size_of::<T>() };
    if fitting == 0 { 1 } else { fitting }
}

/// How many rounds of `width` elements a thread takes, up to `most`. The host asks for fewer by launching
/// more blocks than whole tiles would need.
#[inline(always)]
pub fn rounds_for(len: usize, width: usize, most: usize) -> usize {
    let covers = |rounds: usize| rounds * width * THREADS * thread::grid_dim_x() as usize >= len;
    if covers(most.div_ceil(4)) { most.div_ceil(4) } else { most }
}

/// Each 64-bit slot holds 32 bits of a value and a status flag. A reader that sees the same status
/// in all of a tile's slots therefore has a consistent value, with no fence.
const fn words_in<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// The slots per tile, padded to whole cache sectors, since accesses to one sector are serialised.
pub const fn slots<T>() -> usize {
    words_in::<T>().next_multiple_of(4)
}

/// The slots of a tile, if there is such a tile.
#[inline(always)]
fn slots_of<T>(all: &[AtomicU64], tile: usize) -> Option<&[AtomicU64]> {
    all.get(tile * slots::<T>()..tile * slots::<T>() + words_in::<T>())
}

#[inline(always)]
fn publish<T: Plain>(all: &[AtomicU64], tile: usize, state: u32, value: T) {
    if let Some(slots) = slots_of::<T>(all, tile) {
        to_words(value, |at, word| {
            slots[at].store(u64::from(state) << 32 | u64::from(word), Relaxed)
        });
    }
}

#[inline(always)]
fn peek<T: Plain>(slots: &[AtomicU64]) -> (u32, T) {
    let mut state = AGGREGATE | PREFIX;
    let value = from_words(|index| {
        let slot = slots[index].load(Relaxed);
        state &= (slot >> 32) as u32;
        slot as u32
    });
    (state, value)
}

/// The exclusive prefix of `tile`. The warp inspects 32 earlier tiles at a time.
#[inline(always)]
fn look_back<T: Plain>(
    warp: Warp,
    all: &[AtomicU64],
    tile: usize,
    operator: impl Operator<T>,
) -> T {
    let (mut end, mut total) = (tile as u32, operator.identity());
    loop {
        let earlier = (end + warp.lane() as u32).checked_sub(32);
        let slots = earlier.and_then(|tile| slots_of::<T>(all, tile as usize));
        let (state, value) = slots.map_or((PREFIX, operator.identity()), peek);
        let (prefixes, missing) = (warp.ballot(state == PREFIX), warp.ballot(state == INVALID));
        if missing > prefixes {
            continue;
        }
        let counts = prefixes >> warp.lane() <= 1;
        let value = if counts { value } else { operator.identity() };
        total = operator
            .combine(warp.reduce(value, |left, right| operator.combine(left, right)), total);
        if prefixes != 0 {
            return total;
        }
        end -= 32;
    }
}

/// Assigns this block a tile of `len` elements of `input`, and returns its index. `A` is the type
/// of a tile's aggregate, and `all` must have zeroed [`slots`] for each block.
#[inline(always)]
pub fn take_tile<A, T>(block: Block<THREADS>, input: &[T], len: usize, all: &[AtomicU64]) -> usize {
    let increment =
        |last: usize| all.get(last * slots::<A>()).map_or(0, |it| it.fetch_add(1, Relaxed));
    block.broadcast(ticket::take(block, (input, len), |last| increment(last) as u32)) as usize
}

/// The exclusive prefix of this warp over all tiles, given each warp's aggregate.
#[inline(always)]
pub fn before_warp<T: Plain>(
    block: Block<THREADS>,
    tile: usize,
    of_warp: T,
    all: &[AtomicU64],
    operator: impl Operator<T>,
) -> T {
    let (warp, lane, identity) = (block.warp(), block.warp().lane(), |_, _| operator.identity());
    block.cells([1, 32], identity, |totals| {
        if lane == 0 {
            totals.set(0, block.thread() / 32, of_warp);
        }
        block.sync();
        if warp.index() == 0 {
            let (in_tile, of_tile) = exclusive_in_warp(warp, totals.at(0, lane), operator);
            if lane == 0 {
                publish(all, tile, AGGREGATE, of_tile);
            }
            let before = look_back(warp, all, tile, operator);
            if lane == 0 {
                publish(all, tile, PREFIX, operator.combine(before, of_tile));
            }
            totals.set(0, lane, operator.combine(before, in_tile));
        }
        block.sync();
        totals.at(0, block.thread() / 32)
    })
}

/// This lane's exclusive prefix, and the warp's aggregate.
#[inline(always)]
pub fn exclusive_in_warp<T: Plain>(warp: Warp, value: T, operator: impl Operator<T>) -> (T, T) {
    let inclusive = warp.scan(value, |left, right| operator.combine(left, right));
    let before = warp.shuffle(inclusive, warp.lane().wrapping_sub(1));
    (if warp.lane() == 0 { operator.identity() } else { before }, warp.shuffle(inclusive, 31))
}

/// Scans four consecutive values per lane in place. `total` is the carry, both in and out.
#[inline(always)]
pub fn scan_round<T: Plain>(
    warp: Warp,
    values: &mut [T; 4],
    total: &mut T,
    is_exclusive: bool,
    operator: impl Operator<T>,
) {
    let (combine, [a, b, c, d]) = (|left, right| operator.combine(left, right), *values);
    let (ab, abc) = (combine(a, b), combine(combine(a, b), c));
    let (lanes_before, of_round) = exclusive_in_warp(warp, combine(abc, d), operator);
    let before = combine(*total, lanes_before);
    let [a, b, c] = [combine(before, a), combine(before, ab), combine(before, abc)];
    *values = if is_exclusive { [before, a, b, c] } else { [a, b, c, combine(c, d)] };
    *total = combine(*total, of_round);
}
