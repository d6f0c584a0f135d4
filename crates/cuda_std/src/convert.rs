//! The same bytes as another type.
//!
//! For a cast, both types must be [`Plain`] and have no padding, or the build fails. A
//! [`View`](crate::view::View) has a `cast` method. So do the host's views, and theirs cost a kernel
//! nothing.

use core::mem::MaybeUninit;

use cust_core::{Plain, assert_castable};

use crate::__private::unroll;
use crate::cell::Cell;

/// The bytes of `value` as another type of the same size.
///
/// ```
/// let bytes: [u8; 4] = cuda_std::convert::cast(0x0403_0201u32);
/// assert_eq!(bytes, [1, 2, 3, 4]);
/// ```
#[inline(always)]
pub fn cast<T: Plain, U: Plain>(value: T) -> U {
    const {
        assert_castable::<T, U>();
        assert!(
            size_of::<T>() == size_of::<U>(),
            "a cast of one value needs two types of one size"
        );
    }
    // SAFETY: all bytes are initialised, and any are a valid `U`.
    unsafe { core::mem::transmute_copy(&value) }
}

/// The bytes of `values` as values of another type, or those of cells as other cells.
///
/// # Panics
///
/// Unless they are aligned for `U`, and are a whole number of them.
///
/// ```
/// let pairs: &[[u16; 2]] = cuda_std::convert::cast_slice(&[1u16, 2, 3, 4]);
/// assert_eq!(pairs, [[1, 2], [3, 4]]);
/// ```
#[inline(always)]
#[track_caller]
pub fn cast_slice<T: CastTo<U>, U>(values: &[T]) -> &[U] {
    if values.is_empty() {
        return &[];
    }
    // SAFETY: the same bytes, aligned, under the same rules of access.
    unsafe {
        core::slice::from_raw_parts(start_as(values.as_ptr()), count_as::<T, U>(values.len()))
    }
}

/// A value, padded to whole words.
#[repr(C, align(4))]
pub(crate) struct Words<T>(pub T);

/// Calls `each(index, word)` with each 32-bit word of `value`, so that any `Plain` type can pass through
/// atomics. Padding, and the bytes past its end, are arbitrary numbers.
#[inline(always)]
pub fn to_words<T: Plain>(value: T, mut each: impl FnMut(usize, u32)) {
    let words = Words(value);
    for index in 0..size_of::<T>().div_ceil(4) {
        unroll::<0>();
        // SAFETY: the wrapper has this many words.
        each(
            index,
            freeze(unsafe { (&raw const words).cast::<MaybeUninit<u32>>().add(index).read() }),
        );
    }
}

/// The value whose 32-bit words are `word(index)`. It undoes [`to_words`].
///
/// ```
/// let zeros: [f32; 3] = cuda_std::convert::from_words(|_| 0);
/// assert_eq!(zeros, [0.0; 3]);
/// ```
#[inline(always)]
pub fn from_words<T: Plain>(mut word: impl FnMut(usize) -> u32) -> T {
    let mut words = MaybeUninit::<Words<T>>::uninit();
    for index in 0..size_of::<T>().div_ceil(4) {
        unroll::<0>();
        let word = word(index);
        // SAFETY: the wrapper has this many words.
        unsafe { words.as_mut_ptr().cast::<u32>().add(index).write(word) };
    }
    // SAFETY: all bytes are written, and any are valid.
    unsafe { words.assume_init().0 }
}

/// Turns uninitialised bytes into an arbitrary but defined value, like LLVM's `freeze`.
#[inline(always)]
fn freeze(word: MaybeUninit<u32>) -> u32 {
    by_device! {
        gpu => {
            let number;
            // SAFETY: copies a register.
            unsafe {
                asm!("mov.b32 {}, {};", out(reg32) number, in(reg32) word, options(pure, nomem, nostack))
            };
            number
        },
        cpu => {
            // SAFETY: a volatile read gives whatever bits the memory holds.
            unsafe { word.as_ptr().read_volatile() }
        },
    }
}

/// Elements that can be viewed as `U`: `Plain` values as others, and cells as other cells.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` cannot be cast to `{U}`",
    note = "`Plain` values can be cast to others, and cells to other cells"
)]
pub trait CastTo<U>: sealed::Checked<U> + Sized {}

mod sealed {
    pub trait Checked<U> {
        const CHECK: ();
    }
}

#[diagnostic::do_not_recommend]
impl<T: Plain, U: Plain> CastTo<U> for T {}
impl<T: Plain, U: Plain> CastTo<Cell<U>> for Cell<T> {}

impl<T: Plain, U: Plain> sealed::Checked<U> for T {
    const CHECK: () = assert_castable::<T, U>();
}

impl<T: Plain, U: Plain> sealed::Checked<Cell<U>> for Cell<T> {
    const CHECK: () = assert_castable::<T, U>();
}

#[inline(always)]
#[track_caller]
pub(crate) fn start_as<T: CastTo<U>, U>(start: *const T) -> *const U {
    let is_aligned = align_of::<U>() <= align_of::<T>() || start.cast::<U>().is_aligned();
    assert!(is_aligned, "the values are not aligned for the type that they are cast to");
    start.cast()
}

/// How many `U` take the room of `count` of `T`, which must fit in memory.
#[inline(always)]
#[track_caller]
pub(crate) fn count_as<T: CastTo<U>, U>(count: usize) -> usize {
    let ((), bytes) = (T::CHECK, count * size_of::<T>());
    assert!(
        bytes.is_multiple_of(size_of::<U>()),
        "{} bytes are not a whole number of the type that they are cast to",
        { bytes }
    );
    bytes / size_of::<U>()
}
