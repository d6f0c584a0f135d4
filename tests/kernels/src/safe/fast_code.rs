//! First drafts that the compiler or the library has a faster way for.

use cuda_std::atomic::AtomicU32;
use cuda_std::atomic::Ordering::Relaxed;
use cuda_std::prelude::*;

#[kernel]
pub fn four_each(x: &[u32], y: Out<u32, 4>) {
    for (i, y) in y {
        *y += 2 * x[i]; // four
    }
}

#[kernel]
pub fn patch_each(x: In2<u8>, y: Out2<u8, 2, 8>) {
    for ([row, col], y) in y {
        *y = x.at(row, col) ^ 1;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C, align(16))]
pub struct Halves(pub [u16; 8]);

#[kernel]
pub fn copy_halves(x: &[Halves], y: Out<Halves>) {
    y.for_each(|(i, y)| *y = x[i]);
}

#[kernel]
pub fn copy_arrays(x: &[[u16; 70]], y: Out<[u16; 70]>) {
    y.for_each(|(i, y)| *y = x[i]);
}

#[kernel]
pub fn count_bins(grid: Grid, bins: &[u32], counts: &[AtomicU32]) {
    for i in grid.indices(bins.len()) {
        counts[bins[i] as usize].fetch_add(1, Relaxed);
    }
}

/// Marks a thread's element number `n`, and the one after it.
#[kernel]
pub fn mark_in_row(_: Block<32>, n: usize, mut row: OutRow<u32>) {
    for (col, element) in [row.nth(n), row.next()].into_iter().flatten() {
        *element = col as u32 + 1;
    }
}

#[kernel]
pub fn mark_in_chunk(n: usize, mut chunk: Out<u32, 4>) {
    for (i, element) in [chunk.nth(n), chunk.next()].into_iter().flatten() {
        *element = i as u32 + 1;
    }
}

/// Sums `steps` elements of a ring of `width`, backwards from each.
#[kernel]
pub fn walk_back(ring: &[u32], width: usize, steps: usize, sums: Out<u32>) {
    for (mut x, sum) in sums {
        let mut total = 0;
        for _ in 0..steps {
            total += ring[x]; // ring
            x = if x == 0 { width - 1 } else { x - 1 };
        }
        *sum = total;
    }
}

pub fn inclusive_sums([start, end]: [i32; 2]) -> [u32; 2] {
    let mut sums = [0u32; 2];
    for k in start..=end {
        sums[0] = sums[0].rotate_left(3) ^ k as u32;
    }
    for k in start as u8..=end as u8 {
        sums[1] = sums[1].rotate_left(3) ^ u32::from(k);
    }
    sums
}

#[kernel]
pub fn inclusive(ranges: &[[i32; 2]], sums: Out<[u32; 2]>) {
    sums.for_each(|(i, sums)| *sums = inclusive_sums(ranges[i]));
}

#[kernel]
#[allow(clippy::needless_range_loop)] // The range is what is tested.
pub fn around(values: &[u32], sums: Out<u32>) {
    for (i, sum) in sums {
        let mut total = 0;
        for k in i..=i + 4 {
            total += values[k]; // around
        }
        *sum = total;
    }
}

#[kernel]
pub fn every_pair(rows: &[[u32; 32]], out: Out<u32>) {
    for (i, out) in out {
        *out = fold_pairs(rows[i].map(|it| it ^ 5));
    }
}

#[inline(always)]
pub fn fold_pairs(array: [u32; 32]) -> u32 {
    let mut sum = 0u32;
    for a in array {
        for b in array {
            sum = sum.wrapping_mul(a) ^ b;
        }
    }
    sum
}

/// Each lane's own view of the sum of its warp's squares.
#[kernel]
pub fn sums_of_squares(block: Block<64>, grid: Grid, values: &[f32], sums: Out<f32>) {
    let value = values[grid.thread()];
    let sum = block.warp().sum(value * value);
    sums.for_each(|(_, out)| *out = sum);
}

/// Composes nine affine maps at once, which is associative but not commutative.
pub fn compose(first: [[u32; 2]; 9], second: [[u32; 2]; 9]) -> [[u32; 2]; 9] {
    core::array::from_fn(|k| {
        let ([a, b], [c, d]) = (first[k], second[k]);
        [c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d)]
    })
}

#[kernel]
pub fn compose_all(block: Block<128>, maps: &[[[u32; 2]; 9]], out: Out<[[u32; 2]; 9]>) {
    let total = block.reduce(maps[block.thread()], compose);
    out.for_each(|(_, out)| *out = total);
}

/// The same for one map of 16-bit numbers, which fits a register.
pub fn compose_short([a, b]: [u16; 2], [c, d]: [u16; 2]) -> [u16; 2] {
    [c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d)]
}

#[kernel]
pub fn compose_in_warp(block: Block<32>, maps: &[[u16; 2]], out: Out<[u16; 2]>) {
    let total = block.warp().reduce(maps[block.thread()], compose_short);
    out.for_each(|(_, out)| *out = total);
}

/// Walks from `start` in steps of `stride`, and folds each element with the one after it.
#[inline(always)]
pub fn fold_column(values: &[u32], start: usize, stride: usize, count: usize) -> u32 {
    (0..count).fold(0u32, |sum, k| {
        let at = start + k * stride;
        sum.wrapping_mul(values[at]) ^ values[at + 1]
    })
}

#[kernel]
pub fn columns(values: &[u32], stride: usize, count: usize, out: Out<u32>) {
    out.for_each(|(i, out)| *out = fold_column(values, i, stride, count));
}

/// Writes each element twice, the second time only on some paths.
#[kernel]
pub fn first_above(values: &[u32], limits: &[u32], found: Out<u32>) {
    for (i, found) in found {
        let limit = limits[i];
        *found = u32::MAX;
        for (k, &value) in values.iter().enumerate().rev() {
            if value > limit {
                *found = k as u32;
            }
        }
    }
}

/// Loops whose trip counts are hidden in an inclusive range, a window and a start of `i + 1`.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // The ranges are what is tested.
pub fn fold_ranges(values: &[u32], i: usize, end: usize) -> u32 {
    let mut sum = 0u32;
    for row in -1isize..=1 {
        for k in i + 1..i + 4 {
            sum = sum.rotate_left(1) ^ values[k + 1] ^ values[k - 1] ^ row as u32; // window
        }
    }
    for k in i + 1..end {
        sum = sum.rotate_left(1) ^ values[k - 1]; // behind
    }
    sum
}

#[kernel]
pub fn ranges(values: &[u32], end: usize, out: Out<u32>) {
    out.for_each(|(i, out)| *out = fold_ranges(values, i, end));
}

/// The first slot from each key's own that holds a zero.
#[kernel]
pub fn probe(table: &[u32], keys: &[u32], slots: Out<u32>) {
    for (i, found) in slots {
        let mut slot = keys[i] as usize % table.len();
        while table[slot] != 0 {
            slot = (slot + 1) % table.len();
        }
        *found = slot as u32;
    }
}
