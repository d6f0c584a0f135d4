//! One-dimensional outputs.

use core::marker::PhantomData;

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{Coverage, Fingerprint, Parameter, RawSlice, Rule, Shape, Thread, kind};

use super::walk::{Run, Steps, element, is_interior, output};

/// This thread's `N` consecutive elements of an output, as `(index, &mut element)`.
///
/// ```
/// # use cuda_std::prelude::*;
/// #[kernel]
/// pub fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
///     for (i, y) in y {
///         *y += a * x[i];
///     }
/// }
/// ```
pub struct Out<'k, T, const N: usize = 1> {
    start: *mut T,
    walk: Run,
    borrow: PhantomData<&'k mut [T]>,
}

output!(Out<T, N> for [const N: usize], usize, usize, "its place among those that are left");

impl<T: Plain, const N: usize> ExactSizeIterator for Out<'_, T, N> {}

impl<T: Plain, const N: usize> Out<'_, T, N> {
    /// The length of the whole output.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.walk.len
    }

    #[inline(always)]
    unsafe fn locate(&self, index: usize) -> (usize, *mut T) {
        // SAFETY: the walk gave it.
        (index, unsafe { element(self.start, index) })
    }
}

impl<'k, T: Plain> Out<'k, T> {
    /// This thread's element; `None` past the end.
    #[inline(always)]
    pub fn mine(mut self) -> Option<&'k mut T> {
        self.next().map(|(_, element)| element)
    }
}

// SAFETY: no two threads have the same index, so their ranges do not overlap.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain, const N: usize> Parameter for Out<'_, T, N> {
    type Kind = kind::Output<T>;
    type Raw = RawSlice<T>;
    type During<'k> = Out<'k, T, N>;
    const CLASS: ParamClass = ParamClass::Slice;
    const SHAPE: Shape = Shape::output(1);
    const LAYOUT: Fingerprint = {
        assert!(N >= 1 && N <= 1 << 16, "a thread has 1 to 65,536 elements of an `Out`");
        T::LAYOUT.text("Out").number(N as u64)
    };
    const COVERAGE: Coverage = Coverage::tiled(Rule::Elements, [1, 1, N]);

    #[inline(always)]
    fn is_inside(raw: &Self::Raw, thread: Thread) -> bool {
        thread.index() * N + N <= raw.len
    }

    #[inline(always)]
    unsafe fn enter(&RawSlice { start, len }: &Self::Raw, thread: Thread) -> Out<'_, T, N> {
        let next = thread.index() * N;
        let is_interior = thread.is_inside || is_interior(N, next + N <= len);
        Out { start, walk: Run { next, left: N, len, is_interior }, borrow: PhantomData }
    }
}

/// This thread's elements of an output in a grid-stride loop, as `(index, &mut element)`.
///
/// It works with a grid of any size, so a thread can amortise its set-up over many elements.
pub struct OutStrided<'k, T> {
    raw: RawSlice<T>,
    walk: Steps,
    borrow: PhantomData<&'k mut [T]>,
}

output!(OutStrided<T> for [], usize, usize, "its place among those that are left");

impl<T: Plain> ExactSizeIterator for OutStrided<'_, T> {}

impl<T: Plain> OutStrided<'_, T> {
    /// The length of the whole output.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.raw.len
    }

    #[inline(always)]
    unsafe fn locate(&self, index: usize) -> (usize, *mut T) {
        // SAFETY: the walk gave it.
        (index, unsafe { element(self.raw.start, index) })
    }
}

// SAFETY: each thread's indices have a different remainder modulo the number of threads.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain> Parameter for OutStrided<'_, T> {
    type Kind = kind::Output<T>;
    type Raw = RawSlice<T>;
    type During<'k> = OutStrided<'k, T>;
    const CLASS: ParamClass = ParamClass::Slice;
    const SHAPE: Shape = Shape::output(1);
    const LAYOUT: Fingerprint = T::LAYOUT.text("OutStrided");
    const COVERAGE: Coverage = Coverage::new(Rule::Any);

    #[inline(always)]
    unsafe fn enter(&raw: &Self::Raw, thread: Thread) -> OutStrided<'_, T> {
        let walk = Steps { next: thread.index(), step: thread.count(), end: raw.len };
        OutStrided { raw, walk, borrow: PhantomData }
    }
}
