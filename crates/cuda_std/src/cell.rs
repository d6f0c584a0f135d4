//! Memory that any thread may read and write, for access patterns that no output or tile fits.

use core::cell::UnsafeCell;
use core::fmt;
use core::mem::MaybeUninit;

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{Element, kind};

#[cfg(not(target_os = "cuda"))]
pub(crate) use crate::native::copy_cell as copy;

/// A value in global or shared memory that any thread may read and write, as fast as through a
/// pointer.
///
/// A kernel takes cells as `&[Cell<T>]` or as a [`Cells2`](crate::view::Cells2), and gets them in
/// shared memory from [`Block2::cells`](crate::block::Block2::cells).
///
/// ```
/// # use cuda_std::prelude::*;
/// #[kernel(for_each)]
/// pub fn scatter(i: usize, order: &[u32], values: &[f32], sorted: &[Cell<f32>]) {
///     sorted[order[i] as usize].set(values[i]);
/// }
/// ```
///
/// # Races
///
/// Nothing stops two threads from racing on a cell, so put a barrier between one thread's write and
/// another's access. A race is a bug, which the emulator's `race` checker reports, but it is not
/// undefined behaviour: each aligned piece of up to 8 bytes has a value that some thread wrote. So a
/// struct may tear. To wait for another thread, use an atomic.
#[repr(transparent)]
pub struct Cell<T>(UnsafeCell<T>);

impl<T: Plain> Cell<T> {
    /// Reads the value.
    #[inline(always)]
    pub fn get(&self) -> T {
        let mut value = MaybeUninit::uninit();
        // SAFETY: both hold a `T`, and any mixture of written bytes is a valid one.
        unsafe {
            copy::<T, false>(value.as_mut_ptr(), self.0.get());
            value.assume_init()
        }
    }

    /// Writes the value.
    #[inline(always)]
    pub fn set(&self, value: T) {
        // SAFETY: both hold a `T`.
        unsafe { copy::<T, true>(self.0.get(), &value) }
    }

    /// Reads the value, and writes what `change` makes of it. The two steps are not one atomic
    /// operation.
    #[inline(always)]
    pub fn update(&self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }

    /// Exchanges the values of two cells. That is not atomic either.
    #[inline(always)]
    pub fn swap(&self, other: &Self) {
        let (mine, theirs) = (self.get(), other.get());
        self.set(theirs);
        other.set(mine);
    }
}

impl<T: Plain + fmt::Debug> fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cell").field(&self.get()).finish()
    }
}

// SAFETY: a transparent wrapper, whose accesses may race.
unsafe impl<T: Plain> Element for Cell<T> {
    type Kind = kind::Output<T>;
    type RowsKind = kind::OutputRows<T>;
    type ViewKind<const N: usize> = kind::OutputView<T, N>;
    type Stored = T;
    const SLICE_CLASS: ParamClass = ParamClass::Slice;
}

/// # Safety
///
/// Both pointers must be valid and aligned, and only the cell may be in use by other threads.
#[cfg(target_os = "cuda")]
#[inline(always)]
pub(crate) unsafe fn copy<T, const TO_CELL: bool>(to: *mut T, from: *const T) {
    /// A larger value is copied in a loop.
    const MAX_UNROLLED: usize = 256;
    unsafe extern "C" {
        fn __warpsmith_load_cell(to: *mut u8, cell: *const u8, size: usize, align: usize);
        fn __warpsmith_store_cell(cell: *mut u8, from: *const u8, size: usize, align: usize);
    }
    macro_rules! copy_at {
        ($offset:expr, $size:expr) => {{
            let (to, from) = (to.byte_add($offset).cast(), from.byte_add($offset).cast());
            match TO_CELL {
                true => {
                    __warpsmith_store_cell(to, from, const { $size }, const { align_of::<T>() })
                }
                false => {
                    __warpsmith_load_cell(to, from, const { $size }, const { align_of::<T>() })
                }
            }
        }};
    }
    // SAFETY: the caller's promise; a size is a multiple of its alignment.
    unsafe {
        if const { size_of::<T>() <= MAX_UNROLLED } {
            return copy_at!(0, size_of::<T>());
        }
        for piece in 0..size_of::<T>() / align_of::<T>() {
            copy_at!(piece * align_of::<T>(), align_of::<T>());
        }
    }
}
