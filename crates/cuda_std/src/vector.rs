//! Moves several elements at once between a slice and a thread's registers.
//!
//! A vector is `N` consecutive elements. It moves in accesses of up to 16 bytes where its address
//! allows that, and otherwise element by element. Elements outside the slice are skipped, so any
//! length and any start work, and nothing panics.
//!
//! ```
//! # use cuda_std::prelude::*;
//! use cuda_std::vector;
//!
//! /// Each block doubles 2,048 values, and each thread has two loads in flight.
//! #[kernel]
//! pub fn double(block: Block<256>, input: &[f32], output: &[Cell<f32>]) {
//!     let (first, mut values) = (2048 * block.index() + 4 * block.thread(), [[0.0; 4]; 2]);
//!     vector::load(input, first, 1024, &mut values);
//!     vector::store(output, first, 1024, &values.map(|four| four.map(|x| 2.0 * x)));
//! }
//! ```

use core::mem::MaybeUninit;

use cust_core::Plain;

use crate::__private::unroll;
use crate::cell::{Cell, copy};
use crate::convert::{from_words, to_words};

/// The widest access, in bytes, that divides the size of a `V`.
const fn width<V>() -> usize {
    1 << (size_of::<V>() | 16).trailing_zeros()
}

/// Calls `$function` with the integer of a `$vector`'s [`width`]. LLVM would split an aligned struct.
macro_rules! aligned {
    ($function:ident::<$vector:ty>($($argument:expr),*)) => {
        match const { width::<$vector>() } {
            16 => $function::<$vector, u128>($($argument),*),
            8 => $function::<$vector, u64>($($argument),*),
            4 => $function::<$vector, u32>($($argument),*),
            2 => $function::<$vector, u16>($($argument),*),
            _ => $function::<$vector, u8>($($argument),*),
        }
    };
}

/// Reads into `vectors[i]` the elements from `first + i * stride` on. Those that lie outside `values`
/// keep what they held.
///
/// `first` is a `usize`, or an `isize` if it may be below zero. The number of vectors should be a
/// constant, so that they stay in registers. With more than a few, so should the stride.
#[inline(always)]
pub fn load<T: Plain, const N: usize>(
    values: &[T],
    first: impl TryInto<i128>,
    stride: usize,
    vectors: &mut [[T; N]],
) {
    load_with::<T, N, false>(values, first, stride, vectors);
}

/// Like [`load`], for elements that will not be needed again. The caches evict them first, as with `__ldcs`.
#[inline(always)]
pub fn load_streaming<T: Plain, const N: usize>(
    values: &[T],
    first: impl TryInto<i128>,
    stride: usize,
    vectors: &mut [[T; N]],
) {
    load_with::<T, N, true>(values, first, stride, vectors);
}

#[inline(always)]
fn load_with<T: Plain, const N: usize, const STREAMS: bool>(
    values: &[T],
    first: impl TryInto<i128>,
    stride: usize,
    vectors: &mut [[T; N]],
) {
    // With a constant as a load's alternative, LLVM would widen the element right after the load, and
    // each load would then wait for the one before.
    if const { size_of::<T>() < 4 } {
        for value in vectors.as_flattened_mut() {
            unroll::<0>();
            *value = opaque(*value);
        }
    }
    let (count, to, streams) = (vectors.len(), vectors.as_mut_ptr(), STREAMS && is_global(values));
    // SAFETY: `visit` gives elements of the slice, whole vectors only if they are aligned, and
    // indices below `count` and `N`.
    visit::<T, N>(values, first, [stride, count], |from, vector, element| unsafe {
        match element {
            Some(element) => to.add(vector).cast::<T>().add(element).write(fetch(from, streams)),
            None => aligned!(read::<[T; N]>(to.add(vector), from.cast(), streams)),
        }
    });
}

/// Writes `vectors[i]` to the cells from `first + i * stride` on, as far as they lie inside `cells`.
/// The rest is as for [`load`].
#[inline(always)]
pub fn store<T: Plain, const N: usize>(
    cells: &[Cell<T>],
    first: impl TryInto<i128>,
    stride: usize,
    vectors: &[[T; N]],
) {
    let from = vectors.as_ptr();
    // SAFETY: as in `load_with`.
    visit::<_, N>(cells, first, [stride, vectors.len()], |to, vector, element| unsafe {
        match element {
            Some(element) => (*to).set(from.add(vector).cast::<T>().add(element).read()),
            None => aligned!(write::<[T; N]>(to.cast_mut().cast(), from.add(vector))),
        }
    });
}

/// Starts to bring the cache line of `values[index]` into L2, if there is such an element.
#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block, reason = "it reads no value")]
pub fn prefetch<T>(values: &[T], index: usize) {
    if index < values.len() && size_of::<T>() != 0 && is_global(values) {
        #[cfg(target_os = "cuda")]
        // SAFETY: a hint about a valid address.
        unsafe {
            asm!("prefetch.L2 [{}];", in(reg64) values.as_ptr().add(index), options(nomem, nostack))
        }
    }
}

/// Whether `values` start at an address that suits vectors of `N`.
///
/// Behind this test, a load of whole vectors has only its wide form. That matters for elements of 8 or
/// 16 bits, which otherwise take a register each.
#[inline(always)]
pub fn is_aligned<const N: usize, E>(values: &[E]) -> bool {
    values.as_ptr().addr().is_multiple_of(const { width::<[E; N]>() })
}

/// By how many elements `values` start after an address that suits vectors of `N`. It is less than
/// `N`, and zero if the size of an element is no power of two.
///
/// Subtract it from each `first` to get wide accesses.
#[inline(always)]
pub fn misalignment<const N: usize, E>(values: &[E]) -> usize {
    if size_of::<E>().is_power_of_two() {
        values.as_ptr().addr() % const { width::<[E; N]>() } / size_of::<E>()
    } else {
        0
    }
}

/// Calls `access(address, vector, None)` for each vector inside `slice`, if they are aligned and none
/// crosses an end. Otherwise it calls `access(address, vector, Some(element))` for each such element.
#[inline(always)]
fn visit<E, const N: usize>(
    slice: &[E],
    first: impl TryInto<i128>,
    [stride, count]: [usize; 2],
    access: impl Fn(*const E, usize, Option<usize>),
) {
    let first = first.try_into().unwrap_or(i128::MAX);
    let [before, after] =
        [first.min(0), first.max(0)].map(|it| it.unsigned_abs().min(usize::MAX as u128) as usize);
    // These many elements from `first` on lie before the slice's start, and before its end.
    let span = count.saturating_sub(1).saturating_mul(stride).saturating_add(N);
    let (skipped, end) =
        (before.min(span), slice.len().saturating_add(before).saturating_sub(after).min(span));

    let first = after.wrapping_sub(before);
    let address = slice.as_ptr().addr().wrapping_add(first.wrapping_mul(size_of::<E>()));
    let is_aligned = address.is_multiple_of(const { width::<[E; N]>() }) & stride.is_multiple_of(N);
    let start = slice.as_ptr().wrapping_add(first);
    if N > 1 && is_aligned & (skipped == 0) & end.is_multiple_of(N) & (span < usize::MAX) {
        for vector in 0..count {
            unroll::<0>();
            if vector * stride < end {
                access(start.wrapping_add(vector * stride), vector, None);
            }
        }
        return;
    }
    // If LLVM knew this to be zero, it would nest the tests, and ptxas could not predicate the accesses.
    let low = opaque(skipped as u32);
    for slot in 0..count * N {
        unroll::<0>();
        let offset = (slot / N).saturating_mul(stride).saturating_add(slot % N);
        // A small span, as a constant one is, needs only 32 bits.
        let is_inside = match span <= u32::MAX as usize / 2 {
            true => (offset as u32).wrapping_sub(low) < (end - skipped) as u32,
            false => (skipped <= offset) & (offset < end),
        };
        if is_inside {
            access(start.wrapping_add(offset), slot / N, Some(slot % N));
        }
    }
}

/// The same value, which LLVM cannot know. It has at most four bytes.
#[inline(always)]
fn opaque<T: Plain>(mut value: T) -> T {
    if cfg!(target_os = "cuda") {
        to_words(value, |_, word| value = from_words(|_| word));
    }
    value
}

#[inline(always)]
fn is_global<T>(values: &[T]) -> bool {
    by_device! {
        gpu => {
            unsafe extern "C" {
                // Unlike assembly, this folds away where LLVM knows the address space.
                #[link_name = "llvm.nvvm.isspacep.global"]
                safe fn isspacep(pointer: *const u8) -> bool;
            }
            isspacep(values.as_ptr().cast())
        },
        cpu => {
            _ = values;
            false
        },
    }
}

/// # Safety
///
/// `from` must be valid, and in global memory if it `streams`.
#[inline(always)]
unsafe fn fetch<T: Copy>(from: *const T, streams: bool) -> T {
    // SAFETY: the caller's promise.
    unsafe { if streams { crate::ptr::load_streaming(from) } else { from.read() } }
}

/// # Safety
///
/// Both must be valid for a `V`, and `from` must be aligned for a `Piece`, whose size divides that of a `V`.
#[inline(always)]
unsafe fn read<V, Piece: Copy>(to: *mut V, from: *const V, streams: bool) {
    let (to, from) = (to.cast::<MaybeUninit<Piece>>(), from.cast::<MaybeUninit<Piece>>());
    for piece in 0..size_of::<V>() / size_of::<Piece>() {
        unroll::<0>();
        // SAFETY: the caller's promise.
        unsafe { to.add(piece).write_unaligned(fetch(from.add(piece), streams)) }
    }
}

/// # Safety
///
/// As for [`read`], and it is `to` that is aligned, and may be in use as cells.
#[inline(always)]
unsafe fn write<V, Piece: Copy>(to: *mut V, from: *const V) {
    let (to, from) = (to.cast::<MaybeUninit<Piece>>(), from.cast::<MaybeUninit<Piece>>());
    for piece in 0..size_of::<V>() / size_of::<Piece>() {
        unroll::<0>();
        // SAFETY: the caller's promise.
        unsafe { copy::<_, true>(to.add(piece), &from.add(piece).read_unaligned()) }
    }
}
