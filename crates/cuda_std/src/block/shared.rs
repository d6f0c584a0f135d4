//! A tile of shared memory that a block changes in place, with no races.
//!
//! Between two operations any thread may read any element. So each operation that writes has a
//! barrier on both sides of its writes, and chooses their addresses itself. The compiler drops a
//! barrier that follows another with no access between them.

use core::marker::PhantomData;
use core::ops::{Index, Range};

use cust_core::Plain;

use super::storage::{Team, row_and_col};
use crate::__private;
use crate::collective;
use crate::thread::sync_threads;
use crate::view::{Cells2, In2, View};

/// A tile in shared memory that the block changes in place, from
/// [`Block2::shared`](super::Block2::shared).
///
/// Each method that takes `&mut self` is a collective with its own barriers. All threads must call
/// it with the same tile and the same numbers, which the compiler proves.
///
/// ```
/// # use cuda_std::prelude::*;
/// /// A bitonic sort of each row of 1,024 keys.
/// #[kernel]
/// pub fn sort_rows(block: Block<512>, keys: In2<u32>, sorted: OutRow<u32>) {
///     block.shared([1, 1024], |_, i| keys.at(block.index(), i), |mut tile| {
///         for run in 1..=10 {
///             for bit in (0..run).rev() {
///                 tile.pairs(bit, |i, a, b| {
///                     if (*a > *b) == (i >> run & 1 == 0) {
///                         core::mem::swap(a, b);
///                     }
///                 });
///             }
///         }
///         sorted.for_each(|(i, key)| *key = tile.at(0, i));
///     });
/// }
/// ```
pub struct Shared<'s, T> {
    start: *mut T,
    size: [usize; 2],
    pitch: usize,
    team: Team,
    borrow: PhantomData<&'s mut [T]>,
}

impl<'s, T: Plain> Shared<'s, T> {
    /// # Safety
    ///
    /// The rows must be written and published by a barrier, and this block's alone for `'s`.
    #[inline(always)]
    pub(super) unsafe fn new(start: *mut T, size: [usize; 2], pitch: usize, team: Team) -> Self {
        Self { start, size, pitch, team, borrow: PhantomData }
    }

    /// The whole tile, to read.
    #[inline(always)]
    pub fn view(&self) -> In2<'_, T> {
        // SAFETY: a write needs every thread's `&mut self`.
        unsafe { View::new(self.start, self.size, &[self.pitch]) }
    }

    /// One element. Panics if it is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, row: usize, col: usize) -> T {
        self.view().at(row, col)
    }

    /// Replaces each element by `value(old, row, col)`, where `old` is the tile as it was.
    ///
    /// The new values wait in registers, so the tile's size must be a constant. It costs two barriers.
    #[collective]
    #[inline(always)]
    pub fn update(&mut self, mut value: impl FnMut(In2<T>, usize, usize) -> T) {
        assert_uniform(self.start.addr());
        let (count, thread, threads) =
            (self.size[0] * self.size[1], self.team.thread(), self.team.threads);
        let iterations = count.div_ceil(threads);
        #[cfg(not(target_os = "cuda"))]
        let mut storage = alloc::vec::Vec::<T>::with_capacity(iterations);
        let new = by_device!(gpu => thread_storage::<T>(iterations), cpu => storage.as_mut_ptr());
        let position = |iteration| {
            let slot = iteration * threads + thread;
            (count.is_multiple_of(threads) || slot < count).then(|| row_and_col(slot, self.size))
        };
        for iteration in 0..iterations {
            __private::unroll::<0>();
            if let Some((row, col)) = position(iteration) {
                // SAFETY: within this thread's own storage.
                unsafe { new.add(iteration).write(value(self.view(), row, col)) }
            }
        }
        sync_threads();
        for iteration in 0..iterations {
            __private::unroll::<0>();
            if let Some((row, col)) = position(iteration) {
                // SAFETY: written above. The element is this thread's, and no thread reads now.
                unsafe { self.element(row, col).write(new.add(iteration).read()) }
            }
        }
        sync_threads();
    }

    /// Calls `change(others, row, col, element)` for each element in these rows and columns.
    /// `others` can read the rest of the tile. It costs one barrier.
    ///
    /// The part of a range that lies outside the tile is ignored.
    #[collective]
    #[inline(always)]
    pub fn update_window(
        &mut self,
        rows: Range<usize>,
        cols: Range<usize>,
        change: impl FnMut(Others<T>, usize, usize, &mut T),
    ) {
        self.update_region(Region::new(rows, cols, self.size), change);
    }

    /// Like [`update_window`](Self::update_window), for one colour of a checkerboard: the elements
    /// whose row and column add up to `parity`, modulo 2.
    #[collective]
    #[inline(always)]
    pub fn update_checkerboard(
        &mut self,
        rows: Range<usize>,
        cols: Range<usize>,
        parity: usize,
        change: impl FnMut(Others<T>, usize, usize, &mut T),
    ) {
        assert_uniform(parity % 2);
        let window = Region::new(rows, cols, self.size);
        self.update_region(Region { mask: 1, sum: parity % 2, ..window }, change);
    }

    /// Like [`update_window`](Self::update_window), one anti-diagonal at a time, from the top left.
    ///
    /// `others` can read all but the current anti-diagonal, so it sees the new values above and to
    /// the left. It costs one barrier for each anti-diagonal.
    #[collective]
    #[inline(always)]
    pub fn wavefront(
        &mut self,
        rows: Range<usize>,
        cols: Range<usize>,
        mut change: impl FnMut(Others<T>, usize, usize, &mut T),
    ) {
        let window = Region::new(rows, cols, self.size);
        let ([top, left], [height, width]) = (window.origin, window.size);
        self.begin_writes();
        let mut step = |diagonal: usize| {
            let region = Region { mask: usize::MAX, sum: top + left + diagonal, ..window };
            self.team.for_each_slot(height, |row| {
                let col = diagonal.wrapping_sub(row);
                if col < width {
                    // SAFETY: each row has one thread, and one element in the region. In this form
                    // only the last term of the address changes from step to step.
                    unsafe {
                        let element =
                            self.start.add((top + row) * self.pitch + left - row).add(diagonal);
                        self.visit(region, element, [top + row, left + col], &mut change);
                    }
                }
            });
            sync_threads();
        };
        // Unrolled fully, the few warps of a wavefront would wait for instructions. LLVM cannot unroll
        // a loop with a barrier by a factor that leaves a remainder.
        let steps = (height + width).saturating_sub(1);
        for group in 0..steps.div_ceil(4) {
            __private::unroll::<1>();
            for offset in 0..4 {
                // Past the last anti-diagonal, a step only waits.
                step(4 * group + offset);
            }
        }
    }

    /// Calls `change(i, a, b)` for each two elements whose row-major indices differ in `bit` alone.
    /// `a` has the lower index, `i`. This is one stage of a butterfly, and costs one barrier.
    #[collective]
    #[inline(always)]
    pub fn pairs(&mut self, bit: u32, mut change: impl FnMut(usize, &mut T, &mut T)) {
        assert_uniform(bit as usize);
        let (count, distance) = (self.size[0] * self.size[1], 1u32 << bit.min(30));
        self.begin_writes();
        let are_all_whole = count.is_power_of_two() & ((distance as usize) < count);
        // A pair's number is the index of its first element without `bit`.
        self.team.for_each_slot(count.next_power_of_two() / 2, |pair| {
            let first = (2 * pair as u32 - (pair as u32 & (distance - 1))) as usize;
            let second = first + distance as usize;
            if are_all_whole | (second < count) {
                // SAFETY: both exist and belong to no other pair, and no thread reads now.
                unsafe { change(first, &mut *self.slot(first), &mut *self.slot(second)) }
            }
        });
        sync_threads();
    }

    /// Gives up the freedom from races, so that any thread may write any element.
    #[collective]
    #[inline(always)]
    pub fn into_cells(self) -> Cells2<'s, T> {
        self.begin_writes();
        // SAFETY: every thread has given up its other ways to the tile.
        unsafe { View::new(self.start.cast(), self.size, &[self.pitch]) }
    }

    #[collective]
    #[inline(always)]
    fn update_region(
        &mut self,
        region: Region,
        mut change: impl FnMut(Others<T>, usize, usize, &mut T),
    ) {
        let ([rows, cols], [top, left], [height, width]) = (self.size, region.origin, region.size);
        self.begin_writes();
        let mut visit = |(row, col)| {
            if region.contains(row, col) {
                // SAFETY: each element is visited by one thread, once.
                unsafe { self.visit(region, self.element(row, col), [row, col], &mut change) }
            }
        };
        // All three avoid a division by the window's width, which is seldom a constant.
        if rows * cols <= self.team.threads {
            self.team.for_each_slot(rows * cols, |slot| visit(row_and_col(slot, self.size)));
        } else if width == 1 {
            self.team.for_each_slot(height, |row| visit((top + row, left)));
        } else {
            let first = top * cols;
            self.team
                .for_each_slot(height * cols, |slot| visit(row_and_col(first + slot, self.size)));
        }
        sync_threads();
    }

    /// # Safety
    ///
    /// `element` must be the one at `position`, in `region`, and this thread's alone. No thread may
    /// write outside the region.
    #[inline(always)]
    unsafe fn visit(
        &self,
        region: Region,
        element: *mut T,
        position @ [row, col]: [usize; 2],
        change: &mut impl FnMut(Others<T>, usize, usize, &mut T),
    ) {
        let Self { size, pitch, .. } = *self;
        let others = Others { anchor: element, position, size, pitch, region, borrow: PhantomData };
        // SAFETY: the caller's promise.
        change(others, row, col, unsafe { &mut *element });
    }

    /// Waits until no thread reads the tile.
    #[collective]
    #[inline(always)]
    fn begin_writes(&self) {
        assert_uniform(self.start.addr());
        sync_threads();
    }

    /// # Safety
    ///
    /// The element must exist.
    #[inline(always)]
    unsafe fn element(&self, row: usize, col: usize) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.start.add(row * self.pitch + col) }
    }

    /// # Safety
    ///
    /// There must be an element with this row-major index.
    #[inline(always)]
    unsafe fn slot(&self, slot: usize) -> *mut T {
        let padding = row_and_col(slot, self.size).0 * (self.pitch - self.size[1]);
        // SAFETY: the caller's promise.
        unsafe { self.start.add(slot + padding) }
    }
}

impl<T: Plain> Index<[usize; 2]> for Shared<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, [row, col]: [usize; 2]) -> &T {
        &self.view().row(row)[col]
    }
}

/// The elements of a window whose row and column add up to `sum` in the bits of `mask`.
#[derive(Clone, Copy)]
struct Region {
    origin: [usize; 2],
    size: [usize; 2],
    mask: usize,
    sum: usize,
}

impl Region {
    /// All of a window, as far as it lies in the tile.
    #[inline(always)]
    fn new(rows: Range<usize>, cols: Range<usize>, tile: [usize; 2]) -> Self {
        let clip = |range: Range<usize>, len: usize| {
            assert_uniform(range.start);
            assert_uniform(range.end);
            let start = range.start.min(len);
            (start, range.end.min(len).saturating_sub(start))
        };
        let ((top, height), (left, width)) = (clip(rows, tile[0]), clip(cols, tile[1]));
        Self { origin: [top, left], size: [height, width], mask: 0, sum: 0 }
    }

    #[inline(always)]
    fn contains(self, row: usize, col: usize) -> bool {
        let ([top, left], [height, width]) = (self.origin, self.size);
        (top <= row)
            & (row < top + height)
            & (left <= col)
            & (col < left + width)
            & (row.wrapping_add(col) & self.mask == self.sum)
    }
}

/// The elements of a [`Shared`] tile that the current step does not write.
#[derive(Clone, Copy)]
pub struct Others<'s, T> {
    /// The element that is being changed, and its position. A neighbour is at a constant offset from it.
    anchor: *mut T,
    position: [usize; 2],
    size: [usize; 2],
    pitch: usize,
    region: Region,
    borrow: PhantomData<&'s [T]>,
}

impl<T: Plain> Others<'_, T> {
    /// One element. Panics if it is out of bounds, or if this step writes it.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, row: usize, col: usize) -> T {
        let [rows, cols] = self.size;
        assert!(row < rows, "row {} is out of bounds: there are {} rows", { row }, { rows });
        assert!(col < cols, "column {} is out of bounds: there are {} columns", { col }, { cols });
        assert!(
            !self.region.contains(row, col),
            "row {}, column {} cannot be read in the step that writes it; `update` can",
            { row },
            { col }
        );
        let (down, right) =
            (row.wrapping_sub(self.position[0]), col.wrapping_sub(self.position[1]));
        let offset = down.wrapping_mul(self.pitch).wrapping_add(right) as isize;
        // SAFETY: it exists, and no thread writes it before the next barrier.
        unsafe { self.anchor.offset(offset).read() }
    }
}

#[inline(always)]
pub(crate) fn assert_uniform(value: usize) {
    by_device! {
        gpu => {
            unsafe extern "C" {
                safe fn __warpsmith_assert_uniform(value: usize);
            }
            __warpsmith_assert_uniform(value);
        },
        cpu => crate::native::assert_uniform(value),
    }
}

/// Room on the stack for `count` values. Stable Rust cannot size an array by such an expression.
#[cfg(target_os = "cuda")]
#[inline(always)]
fn thread_storage<T>(count: usize) -> *mut T {
    unsafe extern "C" {
        safe fn __warpsmith_thread_storage(count: usize, size: usize, align: usize) -> *mut u8;
    }
    __warpsmith_thread_storage(count, size_of::<T>(), align_of::<T>()).cast()
}
