//! Reduces each segment of a slice with a group of lanes. One that is far too long for its group then
//! gets the whole block.

use cuda_std::prelude::*;
use cuda_std::vector;

use super::lanes::Lanes;
use super::look_back::rounds;
use crate::Operator;

pub const THREADS: usize = 256;
/// The most loads that a thread has in flight.
pub const LOADS: usize = 8;
/// The most elements for each lane of a group.
const MAX_SHARE: usize = 16 * LOADS;

/// The total of `values`, which a group of `lanes` shares.
#[unroll_hints]
#[inline(always)]
fn total<T: Plain, Op: Operator<T>>(
    block: Block<THREADS>,
    lanes: Lanes,
    values: &[T],
    operator: Op,
) -> T {
    let (rank, loads) = (lanes.place(block.thread()).1, const { rounds::<T>(LOADS) });
    // To keep the order, each lane takes a contiguous range.
    let share = lanes.place(values.len()).0 + 1;
    let (values, mut first, stride) = match Op::IS_COMMUTATIVE {
        true => (values, rank, lanes.count()),
        false => (&values[..values.len().min((rank + 1) * share)], rank * share, 1),
    };
    let (combine, mut total) = (|left, right| operator.combine(left, right), operator.identity());
    #[unroll(1)]
    while first < values.len() {
        let mut loaded = [[operator.identity()]; LOADS];
        vector::load(values, first, stride, &mut loaded[..loads]);
        #[unroll]
        for load in 0..loads {
            total = combine(total, loaded[load][0]);
        }
        first += loads * stride;
    }
    lanes.reduce(block, total, !Op::IS_COMMUTATIVE, combine)
}

/// Each segment is split into `parts`, with a total for each. With no `offsets`, each segment instead has
/// `parts` elements and one total.
#[doc(hidden)]
#[kernel]
pub fn segmented_reduce<T: Plain, Op: Operator<T>>(
    block: Block<THREADS>,
    input: &[T],
    offsets: &[usize],
    operator: Op,
    lanes: Lanes,
    parts: u32,
    totals: &[Cell<T>],
) {
    let bounds = |index: usize| {
        if index >= totals.len() {
            return [0, 0];
        } else if offsets.is_empty() {
            return [index, index + 1].map(|it| it * parts as usize);
        } else if parts <= 1 {
            return [offsets[index], offsets[index + 1]];
        }
        let (segment, part) = ((index as u32 / parts) as usize, (index as u32 % parts) as usize);
        let (start, end) = (offsets[segment], offsets[segment + 1]);
        if end < start || end > input.len() {
            return [start, end];
        }
        let share = (end - start).div_ceil(parts as usize).next_multiple_of(32);
        [part, part + 1].map(|it| end.min(start + it * share))
    };
    let first = lanes.place(block.index() * THREADS).0;
    let (mut lanes, mut next, mut is_last) = (lanes, None, false);
    let (group, limit) = (lanes.place(block.thread()).0, MAX_SHARE * lanes.count());
    let mut waits = true;
    // First all groups, and then one long segment at a time.
    #[unroll(1)]
    while !is_last {
        let index = first + next.unwrap_or(group);
        let ([start, end], len) = (bounds(index), input.len());
        assert!(
            start <= end && end <= len,
            "a segment cannot go from {} to {} in {} elements",
            { start },
            { end },
            { len }
        );
        let is_due = end - start <= limit || lanes.count() == THREADS;
        let total = total(block, lanes, &input[start..if is_due { end } else { start }], operator);
        if is_due && index < totals.len() && lanes.place(block.thread()).1 == 0 {
            totals[index].set(total);
        }
        waits &= !(is_due && index == first + group);
        is_last = !block.any(waits);
        if !is_last {
            next =
                Some(block.reduce(if waits { group as u32 } else { u32::MAX }, u32::min) as usize);
            lanes = Lanes::new(THREADS, THREADS);
        }
    }
}
