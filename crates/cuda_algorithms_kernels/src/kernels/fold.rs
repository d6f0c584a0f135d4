//! Combines a range of terms with a group of whole warps.

use cuda_std::convert::from_words;
use cuda_std::prelude::*;
use cuda_std::vector;

use super::look_back::rounds;
use crate::Operator;

/// The most loads of four elements that a thread has in flight.
pub const MAX_LOADS: usize = 4;

/// One slice, or two side by side.
pub trait Source: Copy {
    type Item: Copy;
    const LOADS: usize;

    fn len(self) -> usize;
    /// As [`vector::load`], for `count` vectors.
    fn load(self, first: usize, stride: usize, count: usize) -> [[Self::Item; 4]; MAX_LOADS];
}

impl<T: Plain> Source for &[T] {
    type Item = T;
    const LOADS: usize = rounds::<T>(MAX_LOADS);

    #[inline(always)]
    fn len(self) -> usize {
        <[T]>::len(self)
    }

    #[inline(always)]
    fn load(self, first: usize, stride: usize, count: usize) -> [[T; 4]; MAX_LOADS] {
        let mut values = [[from_words(|_| 0); 4]; MAX_LOADS];
        vector::load(self, first, stride, &mut values[..count]);
        values
    }
}

impl<T: Plain> Source for [&[T]; 2] {
    type Item = [T; 2];
    const LOADS: usize = rounds::<[T; 2]>(MAX_LOADS);

    #[inline(always)]
    fn len(self) -> usize {
        self[0].len().min(self[1].len())
    }

    #[inline(always)]
    fn load(self, first: usize, stride: usize, count: usize) -> [[[T; 2]; 4]; MAX_LOADS] {
        let (a, b) = (self[0].load(first, stride, count), self[1].load(first, stride, count));
        core::array::from_fn(|i| core::array::from_fn(|j| [a[i][j], b[i][j]]))
    }
}

/// The terms `term(index, item)` of a source, and how to combine them.
#[derive(Clone, Copy)]
pub struct Fold<S, F, Op> {
    pub source: S,
    pub term: F,
    pub operator: Op,
}

impl<S: Source, A: Plain, F: Fn(usize, S::Item) -> A + Copy, Op: Operator<A>> Fold<S, F, Op> {
    /// The part of the total that falls to warp number `index` of `warps`, in each of its lanes. The
    /// parts are in the order of the warps.
    #[inline(always)]
    pub fn of_warp(self, warp: Warp, index: usize, warps: usize) -> A {
        if Op::IS_COMMUTATIVE {
            self.in_any_order(warp, index, warps)
        } else {
            self.in_order(warp, index, warps)
        }
    }

    #[unroll_hints]
    #[inline(always)]
    fn in_any_order(self, warp: Warp, index: usize, warps: usize) -> A {
        let (mut total, tile) = (self.operator.identity(), 128 * S::LOADS);
        let mut first = index * tile + 4 * warp.lane();
        #[unroll(1)]
        while first < self.source.len() {
            total = self.operator.combine(total, self.vectors(first, S::LOADS));
            first += warps * tile;
        }
        warp.reduce(total, |left, right| self.operator.combine(left, right))
    }

    /// As [`of_warp`](Self::of_warp), and each warp takes a contiguous range.
    #[unroll_hints]
    #[inline(always)]
    pub fn in_order(self, warp: Warp, index: usize, warps: usize) -> A {
        let combine = |left, right| self.operator.combine(left, right);
        let share = (self.source.len() / warps.max(1) + 128) & !127;
        let (mut start, mut total) = (index * share, self.operator.identity());
        let end = self.source.len().min(start + share);
        #[unroll(1)]
        while start < end {
            total = combine(total, warp.reduce(self.vectors(start + 4 * warp.lane(), 1), combine));
            start += 128;
        }
        total
    }

    /// The total of `count` vectors of terms, 128 apart, as far as they exist.
    #[unroll_hints]
    #[inline(always)]
    fn vectors(self, first: usize, count: usize) -> A {
        let (items, mut total) = (self.source.load(first, 128, count), self.operator.identity());
        let left = self.source.len().saturating_sub(first).min(128 * count);
        #[unroll]
        for slot in 0..4 * count {
            let offset = slot / 4 * 128 + slot % 4;
            if offset < left {
                let term = (self.term)(first + offset, items[slot / 4][slot % 4]);
                total = self.operator.combine(total, term);
            }
        }
        total
    }
}
