//! Reductions in two launches: each block writes a partial result, then one block combines those.

use core::ops::Mul;

use cuda_std::convert::from_words;
use cuda_std::prelude::*;

use super::fold::{Fold, MAX_LOADS, Source};
use super::lanes::of_warp;
use crate::{Function, Identity, Operator, Sum};

pub const THREADS: usize = 512;
pub const TILE: usize = THREADS * MAX_LOADS * 4;

/// Reduces this block's part of `terms` into its element of `partials`. If there are results of an
/// `earlier` launch, the one block reduces those instead.
#[inline(always)]
fn finish<S: Source, A: Plain>(
    block: Block<THREADS>,
    grid: Grid,
    terms: Fold<S, impl Fn(usize, S::Item) -> A + Copy, impl Operator<A>>,
    earlier: &[A],
    partials: &[Cell<A>],
) {
    let (warp, operator, warps) = (block.warp(), terms.operator, grid.threads() / 32);
    let index = block.index() * (THREADS / 32) + warp.index();
    let part = if earlier.is_empty() {
        terms.of_warp(warp, index, warps)
    } else {
        Fold { source: earlier, term: |_, it| it, operator }.in_order(
            warp,
            warp.index(),
            THREADS / 32,
        )
    };
    let part = of_warp(block, part, warp.lane());
    if warp.index() == 0 {
        let mine = if warp.lane() < THREADS / 32 { part } else { operator.identity() };
        let total = warp.reduce(mine, |left, right| operator.combine(left, right));
        if warp.lane() == 0 {
            partials[block.index()].set(total);
        }
    }
}

#[doc(hidden)]
#[kernel]
pub fn reduce<T: Plain, Op: Operator<F::Output>, F: Function<T, Output: Plain> = Identity>(
    block: Block<THREADS>,
    grid: Grid,
    input: &[T],
    function: F,
    operator: Op,
    earlier: &[F::Output],
    partials: &[Cell<F::Output>],
) {
    let term = move |_, value| function.apply(value);
    finish(block, grid, Fold { source: input, term, operator }, earlier, partials);
}

#[doc(hidden)]
#[kernel]
pub fn dot<T: Plain + Mul<Output = T>>(
    block: Block<THREADS>,
    grid: Grid,
    left: &[T],
    right: &[T],
    earlier: &[T],
    partials: &[Cell<T>],
) where
    Sum: Operator<T>,
{
    let term = |_, [left, right]: [T; 2]| left * right;
    finish(block, grid, Fold { source: [left, right], term, operator: Sum }, earlier, partials);
}

/// The best key so far.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Found<K> {
    /// `usize::MAX` if there is none.
    pub index: usize,
    key: K,
}

#[derive(Clone, Copy, Plain)]
struct Best {
    is_greatest: u8,
}

impl<K: Plain + PartialOrd> Operator<Found<K>> for Best {
    const IS_COMMUTATIVE: bool = true;

    #[inline(always)]
    fn identity(self) -> Found<K> {
        Found { index: usize::MAX, key: from_words(|_| 0) }
    }

    #[inline(always)]
    fn combine(self, left: Found<K>, right: Found<K>) -> Found<K> {
        let (is_above, is_below) = (right.key > left.key, right.key < left.key);
        let is_tie = (left.index.max(right.index) == usize::MAX) | !(is_above | is_below);
        let takes_right =
            if is_tie { right.index < left.index } else { is_above == (self.is_greatest != 0) };
        if takes_right { right } else { left }
    }
}

#[doc(hidden)]
#[kernel]
pub fn extreme<T: Plain, F: Function<T, Output: Plain + PartialOrd>>(
    block: Block<THREADS>,
    grid: Grid,
    input: &[T],
    function: F,
    is_greatest: bool,
    earlier: &[Found<F::Output>],
    partials: &[Cell<Found<F::Output>>],
) {
    let term = move |index, value| {
        let key = function.apply(value);
        Found { index: if key.partial_cmp(&key).is_some() { index } else { usize::MAX }, key }
    };
    let operator = Best { is_greatest: is_greatest.into() };
    finish(block, grid, Fold { source: input, term, operator }, earlier, partials);
}
