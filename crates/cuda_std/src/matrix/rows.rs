//! One value for each row of a fragment.

use core::marker::PhantomData;
use core::ops::Index;

use cust_core::Plain;

use super::{At, Fragment, thread, unrolled, warp};
use crate::block::Block;
use crate::collective;

/// One value for each row of a block's [`Fragment`]s. `values[at]` is that of an element's row.
#[derive(Clone, Copy)]
pub struct PerRow<T>([T; 2], PhantomData<*const ()>);

impl<T: Copy> PerRow<T> {
    /// The same value for all rows.
    #[inline(always)]
    pub fn splat<const N: usize>(_: Block<N>, value: T) -> Self {
        const { assert!(N.is_multiple_of(32), "rows need a block of a multiple of 32 threads") };
        Self([value; 2], PhantomData)
    }

    /// Applies `change` to each row's value.
    #[inline(always)]
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> PerRow<U> {
        PerRow([change(self.0[0]), change(self.0[1])], PhantomData)
    }

    /// Combines each row's two values.
    #[inline(always)]
    pub fn zip<U: Copy, V>(
        self,
        other: PerRow<U>,
        mut combine: impl FnMut(T, U) -> V,
    ) -> PerRow<V> {
        PerRow([combine(self.0[0], other.0[0]), combine(self.0[1], other.0[1])], PhantomData)
    }

    /// Calls `visit` with each row and its value, in one of the threads that hold the row.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, T)) {
        if thread().is_multiple_of(4) {
            visit(At::of(0).row, self.0[0]);
            visit(At::of(2).row, self.0[1]);
        }
    }
}

impl<T> Index<At> for PerRow<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At) -> &T {
        &self.0[at.half % 2]
    }
}

impl PerRow<bool> {
    /// Whether any of this warp's 16 rows has `true`, in any thread. All lanes must call this together.
    #[collective]
    #[inline(always)]
    pub fn any_in_warp(self) -> bool {
        warp().ballot(self.0[0] | self.0[1]) != 0
    }
}

impl<T: Plain> PerRow<T> {
    /// Combines the values of the threads that hold a row, to finish
    /// [`reduce_own`](Fragment::reduce_own). All lanes of a warp must call this together.
    #[inline(always)]
    pub fn reduce(mut self, combine: impl Fn(T, T) -> T) -> Self {
        unrolled(4, |turn| {
            let row = &mut self.0[turn % 2];
            *row = combine(*row, warp().shuffle_xor(*row, 1 + turn / 2));
        });
        self
    }
}

impl<T: Plain, const R: usize, const C: usize> Fragment<T, R, C> {
    /// Combines the elements of each row. `combine` must be associative and commutative. All lanes
    /// of a warp must call this together.
    #[inline(always)]
    pub fn reduce_rows(self, combine: impl Fn(T, T) -> T) -> PerRow<T> {
        self.reduce_own(&combine).reduce(&combine)
    }

    /// The first half of [`reduce_rows`](Self::reduce_rows): it combines only this thread's elements
    /// of each row. A loop can put off the second half, [`PerRow::reduce`], which takes shuffles.
    #[inline(always)]
    pub fn reduce_own(self, combine: impl Fn(T, T) -> T) -> PerRow<T> {
        // Two chains for each row, so that neither waits for its last result.
        let mut chains = [self.slot(0), self.slot(1), self.slot(2), self.slot(3)];
        unrolled(Self::SLOTS - 4, |slot| {
            chains[slot % 4] = combine(chains[slot % 4], self.slot(slot + 4));
        });
        PerRow([combine(chains[0], chains[1]), combine(chains[2], chains[3])], PhantomData)
    }
}
