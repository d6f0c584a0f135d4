//! A matrix in shared memory, in the swizzled layout that TMA writes and `wgmma` reads.

use core::marker::PhantomData;

use cust_core::typed::RawTiled;

use super::{At, Element, Fragment, rolled, thread};
use crate::block::Block;
use crate::block::storage::{allocate, release};
use crate::collective;

/// A matrix of `R` rows and `C` columns in shared memory, which the whole block can read.
///
/// A [`pipeline`](Block::pipeline) lends tiles of its sources. [`from_fn`](Self::from_fn) and
/// [`Fragment::share`] make one of any values.
#[derive(Clone, Copy)]
pub struct Tile<'s, T, const R: usize, const C: usize, const TRANSPOSED: bool = false> {
    start: *const T,
    borrow: PhantomData<&'s [T]>,
}

/// The swizzle repeats at this distance, so tiles start at its multiples.
#[repr(C, align(1024))]
pub(super) struct Page([u8; 1024]);

/// Rows as they are stored. They are cut into panels of at most 128 bytes, which follow each other.
#[derive(Clone, Copy)]
pub struct Layout {
    pub start: *mut u8,
    pub rows: usize,
    pub panel_bytes: usize,
}

impl Layout {
    #[inline(always)]
    pub fn of<T, const R: usize, const C: usize>(start: *mut u8) -> Self {
        let panel_bytes = const {
            let bytes = C * size_of::<T>();
            assert!(R > 0 && R.is_multiple_of(16), "a tile's rows are a multiple of 16");
            assert!(C > 0 && C.is_multiple_of(16), "a tile's columns are a multiple of 16");
            assert!(
                bytes.is_multiple_of(32),
                "a tile of 8-bit numbers has a multiple of 32 columns"
            );
            RawTiled::panel_bytes(bytes)
        };
        Self { start, rows: R, panel_bytes }
    }

    /// The distance of a row's byte from the start. `base` is a multiple of 8 rows and 32 bytes. It
    /// is kept apart from `within`, whose byte is below 32, so that a constant stays one.
    #[inline(always)]
    pub fn offset_from(self, base: [usize; 2], within: [usize; 2]) -> u32 {
        let ([top, left], [row, byte]) =
            ([base[0] as u32, base[1] as u32], [within[0] as u32, within[1] as u32]);
        let width = self.panel_bytes as u32;
        let swizzled = (row * width + byte) ^ ((row * width) >> 3 & (width - 16));
        (swizzled ^ (left % width)) + (left / width * self.rows as u32 + top) * width
    }

    #[inline(always)]
    pub fn byte(self, row: usize, byte: usize) -> *mut u8 {
        self.start.wrapping_add(self.offset_from([0, byte & !31], [row, byte & 31]) as usize)
    }
}

impl<T: Element, const R: usize, const C: usize, const TRANSPOSED: bool>
    Tile<'_, T, R, C, TRANSPOSED>
{
    /// # Safety
    ///
    /// The tile must be written and published, and nothing may write it during its lifetime.
    #[inline(always)]
    pub(super) unsafe fn new(start: *const u8) -> Self {
        Self { start: start.cast(), borrow: PhantomData }
    }

    #[inline(always)]
    pub(super) fn layout(self) -> Layout {
        let (rows, cols) = if TRANSPOSED { (C, R) } else { (R, C) };
        let panel_bytes = RawTiled::panel_bytes(cols * size_of::<T>());
        Layout { start: self.start.cast_mut().cast(), rows, panel_bytes }
    }

    /// One element. Panics if it is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, row: usize, col: usize) -> T {
        assert!(row < R, "row {} is out of bounds: there are {} rows", { row }, { R });
        assert!(col < C, "column {} is out of bounds: there are {} columns", { col }, { C });
        let (row, col) = if TRANSPOSED { (col, row) } else { (row, col) };
        // SAFETY: the element exists.
        unsafe { self.layout().byte(row, col * size_of::<T>()).cast::<T>().read() }
    }
}

impl<'s, T: Element, const R: usize, const C: usize> Tile<'s, T, R, C, true> {
    /// The transpose. Nothing is copied.
    #[inline(always)]
    pub fn t(self) -> Tile<'s, T, C, R> {
        Tile { start: self.start, borrow: PhantomData }
    }
}

impl<'s, T: Element, const R: usize, const C: usize> Tile<'s, T, R, C> {
    pub(super) const PAGES: usize = (R * C * size_of::<T>()).div_ceil(size_of::<Page>());

    /// The transpose. Nothing is copied.
    #[inline(always)]
    pub fn t(self) -> Tile<'s, T, C, R, true> {
        Tile { start: self.start, borrow: PhantomData }
    }

    /// Fills a tile cooperatively with `value(row, col)`, and calls `read` with it.
    #[collective]
    #[inline(always)]
    pub fn from_fn<const N: usize, X>(
        block: Block<N>,
        mut value: impl FnMut(usize, usize) -> T,
        read: impl FnOnce(Tile<T, R, C>) -> X,
    ) -> X {
        let fill = |layout: Layout| {
            rolled((R * C).div_ceil(N), |turn| {
                let index = turn * N + block.thread();
                if (R * C).is_multiple_of(N) || index < R * C {
                    let (row, col) = (index / C, index % C);
                    let value = value(row, col);
                    // SAFETY: within the tile, and only this thread has this element.
                    unsafe { layout.byte(row, col * size_of::<T>()).cast::<T>().write(value) }
                }
            });
        };
        // SAFETY: each element has a thread.
        unsafe { Self::lend(fill, read) }
    }

    /// # Safety
    ///
    /// The threads' calls of `fill` must write each element once.
    #[collective]
    #[inline(always)]
    unsafe fn lend<X>(fill: impl FnOnce(Layout), read: impl FnOnce(Tile<T, R, C>) -> X) -> X {
        let start = allocate::<Page>(1, Self::PAGES).cast();
        fill(Layout::of::<T, R, C>(start));
        publish();
        // SAFETY: all is written, and not again before `release`.
        let result = read(unsafe { Tile::new(start) });
        release();
        result
    }
}

impl<T: Element, const R: usize, const C: usize> Fragment<T, R, C> {
    /// Copies the matrix to shared memory, and calls `read` with it. There it can be transposed, or
    /// be the right operand of a product.
    #[collective]
    #[inline(always)]
    pub fn share<X>(self, read: impl FnOnce(Tile<T, R, C>) -> X) -> X {
        let fill = |layout: Layout| {
            super::unrolled(Self::SLOTS / 2, |pair| {
                let (at, left) = (At::of(2 * pair), pair / 2 * 8 * size_of::<T>());
                let within = [at.row, left % 32 + thread() % 4 * 2 * size_of::<T>()];
                let offset = layout.offset_from([0, left & !31], within) as usize;
                let values = [self.slot(2 * pair), self.slot(2 * pair + 1)];
                // SAFETY: within the tile, and only this thread has these elements.
                unsafe { layout.start.add(offset).cast::<[T; 2]>().write(values) }
            });
        };
        // SAFETY: the block's fragments hold each element once.
        unsafe { Tile::<T, R, C>::lend(fill, read) }
    }
}

/// A barrier after which the tensor cores, too, see what the threads have written.
#[collective]
#[inline(always)]
pub(super) fn publish() {
    #[cfg(target_feature = "compute_90a")]
    crate::async_copy::publish_writes();
    crate::thread::sync_threads();
}
