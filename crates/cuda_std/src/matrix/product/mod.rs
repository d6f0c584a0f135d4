//! The product of two matrices, by the best instructions of the target.
//!
//! Whatever the type, a step covers 32 bytes along K. For 16 lines, which are rows of the left
//! operand or columns of the right one, a lane then has four words. With `line = lane / 4` and
//! `byte = lane % 4 * 4`, they are at `[line, byte]`, `[line + 8, byte]`, `[line, byte + 16]` and
//! `[line + 8, byte + 16]`.

mod cores;
#[cfg(target_feature = "compute_75")]
mod mma;
#[cfg(all(target_feature = "compute_90a", not(debug_assertions)))]
mod wgmma;

use super::tile::Layout;
use super::{Element, Fragment, Tile, begin_region, end_region, thread, unrolled, warp};
use crate::block::Block;
use crate::block::shared::assert_uniform;
use crate::collective;

const STEP_BYTES: usize = 32;

/// The left operand of a product, with `M` rows and `K` columns: a [`Fragment`] or a [`Tile`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a matrix of `{T}` with {M} rows and {K} columns",
    note = "the left operand has the rows of the result, and a column for each row of the right operand"
)]
pub trait Left<T, const M: usize, const K: usize>: Rows {}

#[cfg_attr(any(not(target_feature = "compute_90a"), debug_assertions), allow(dead_code))]
pub trait Rows: Copy {
    const IS_SHARED: bool;
    const IS_K_MAJOR: bool;

    /// This lane's words of its warp's rows. The warp must be converged, and the step must exist.
    unsafe fn words(&self, step: usize) -> [u32; 4];
    fn layout(&self) -> Option<Layout>;
}

impl<T: Element, const M: usize, const K: usize, const TRANSPOSED: bool> Left<T, M, K>
    for Tile<'_, T, M, K, TRANSPOSED>
{
}

impl<T: Element, const M: usize, const K: usize, const TRANSPOSED: bool> Rows
    for Tile<'_, T, M, K, TRANSPOSED>
{
    const IS_SHARED: bool = true;
    const IS_K_MAJOR: bool = !TRANSPOSED;

    #[inline(always)]
    unsafe fn words(&self, step: usize) -> [u32; 4] {
        words_of::<T>(Tile::layout(*self), !TRANSPOSED, false, thread() / 32 * 16, step)
    }

    #[inline(always)]
    fn layout(&self) -> Option<Layout> {
        Some(Tile::layout(*self))
    }
}

impl<T: Element, const M: usize, const K: usize> Left<T, M, K> for Fragment<T, M, K> {}

impl<T: Element, const M: usize, const K: usize> Rows for Fragment<T, M, K> {
    const IS_SHARED: bool = false;
    const IS_K_MAJOR: bool = true;

    /// A lane has two neighbouring elements of a row, which make a word only if they have 16 bits.
    #[inline(always)]
    unsafe fn words(&self, step: usize) -> [u32; 4] {
        let (mut words, lane) = ([0; 4], thread() % 32);
        let (quad, place) = (lane & !3, lane % 4);
        unrolled(4, |index| {
            let (half, side) = (index % 2, index / 2);
            words[index % 4] = match size_of::<T>() {
                2 => pack(|next| self.slot(8 * step + 2 * index + next)),
                4 => {
                    let from = |next| {
                        warp().shuffle(
                            pack(|_| self.slot(4 * step + 2 * half + next)),
                            quad + 2 * side + place / 2,
                        )
                    };
                    let (even, odd) = (from(0), from(1));
                    if place % 2 == 0 { even } else { odd }
                }
                _ => {
                    let mine = pack(|next| {
                        self.slot(16 * step + 8 * side + 2 * half + next / 2 * 4 + next % 2)
                    });
                    let from = |next| {
                        warp().shuffle(mine, quad + place % 2 * 2 + next) >> (place / 2 * 16)
                    };
                    from(0) & 0xffff | from(1) << 16
                }
            };
        });
        words
    }

    #[inline(always)]
    fn layout(&self) -> Option<Layout> {
        None
    }
}

#[inline(always)]
fn pack<T: Element>(element: impl Fn(usize) -> T) -> u32 {
    let mut word = 0u32;
    let start = (&raw mut word).cast::<T>();
    // SAFETY: that many elements fill the word, and they have no padding.
    unrolled(4 / size_of::<T>(), |index| unsafe { start.add(index).write(element(index)) });
    word
}

/// The elements of a line from `byte` on, which is a multiple of 4.
#[inline(always)]
fn word_of<T: Element>(tile: Layout, is_k_major: bool, line: usize, byte: usize) -> u32 {
    // SAFETY: the callers stay within the tile, which can be read.
    unsafe {
        if is_k_major {
            return tile.byte(line, byte).cast::<u32>().read();
        }
        pack(|next| {
            tile.byte(byte / size_of::<T>() + next, line * size_of::<T>()).cast::<T>().read()
        })
    }
}

/// This lane's words of the 16 lines from `first` on.
#[cfg_attr(not(target_feature = "compute_75"), allow(unused_variables))]
#[inline(always)]
fn words_of<T: Element>(
    tile: Layout,
    is_k_major: bool,
    is_right: bool,
    first: usize,
    step: usize,
) -> [u32; 4] {
    #[cfg(target_feature = "compute_75")]
    if is_k_major || size_of::<T>() == 2 {
        return mma::load_words(tile, is_k_major, is_right, first, step);
    }
    let (line, byte, mut words) =
        (first + thread() % 32 / 4, STEP_BYTES * step + thread() % 4 * 4, [0; 4]);
    unrolled(4, |index| {
        words[index % 4] =
            word_of::<T>(tile, is_k_major, line + index % 2 * 8, byte + index / 2 * 16);
    });
    words
}

/// # Safety
///
/// `sums` must have `N / 2` words, which must be written if it `accumulates`.
#[collective]
#[inline(always)]
unsafe fn multiply<
    T: Element,
    A: Left<T, M, K>,
    const M: usize,
    const K: usize,
    const N: usize,
    const K_MAJOR: bool,
>(
    sums: *mut u32,
    accumulates: bool,
    a: A,
    b: Tile<T, K, N, K_MAJOR>,
) {
    let steps = const {
        assert!(
            (K * size_of::<T>()).is_multiple_of(STEP_BYTES),
            "a product of 8-bit numbers needs a multiple of 32 terms"
        );
        K * size_of::<T>() / STEP_BYTES
    };
    let b = b.layout();
    assert_uniform(b.start.addr());
    if let Some(a) = a.layout() {
        assert_uniform(a.start.addr());
    }
    begin_region();
    // SAFETY: the caller's promise; the block is converged, and agrees on the tiles.
    unsafe { dispatch::<T, A, M, K, N, K_MAJOR>(sums, accumulates, a, b, steps) };
    end_region();
}

#[inline(always)]
unsafe fn dispatch<
    T: Element,
    A: Rows,
    const M: usize,
    const K: usize,
    const N: usize,
    const K_MAJOR: bool,
>(
    sums: *mut u32,
    accumulates: bool,
    a: A,
    b: Layout,
    steps: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        // A dev build keeps the sums in memory, and would store them while they are in flight.
        #[cfg(all(target_feature = "compute_90a", not(debug_assertions)))]
        if const { M.is_multiple_of(64) && N <= 256 && (size_of::<T>() == 2 || K_MAJOR && A::IS_K_MAJOR) }
        {
            return wgmma::multiply::<T, A, K, N, K_MAJOR>(sums, accumulates, a, b, steps);
        }
        if !accumulates {
            unrolled(N / 2, |slot| sums.add(slot).write(0));
        }
        #[cfg(target_feature = "compute_75")]
        if const { mma::has_instruction::<T>() } {
            return mma::multiply::<T, N, K_MAJOR>(sums, a, b, steps);
        }
        cores::multiply::<T, N, K_MAJOR>(sums, a, b, steps);
    }
}

impl<S: Copy, const M: usize, const N: usize> Fragment<S, M, N> {
    /// This matrix plus the product of `a` and `b`.
    ///
    /// All threads of the block must call it together, with the same tiles, which the compiler
    /// proves. Operands of 8 or 32 bits are fastest if `a` is not transposed and `b` is.
    #[collective]
    #[inline(always)]
    #[must_use = "it returns the sum, and leaves this matrix as it is"]
    pub fn mma<T: Element<Sum = S>, const K: usize, const TRANSPOSED: bool>(
        self,
        a: impl Left<T, M, K>,
        b: Tile<T, K, N, TRANSPOSED>,
    ) -> Self {
        // SAFETY: every slot is written, and an accumulator is a word.
        unsafe {
            Self::from_raw(|sums| {
                unrolled(Self::SLOTS, |slot| sums.add(slot).write(self.slot(slot)));
                multiply(sums.cast(), true, a, b);
            })
        }
    }
}

impl<const THREADS: usize> Block<THREADS> {
    /// The product of `a` and `b`; see [`Fragment::mma`].
    #[collective]
    #[inline(always)]
    pub fn matmul<
        T: Element,
        const M: usize,
        const K: usize,
        const N: usize,
        const TRANSPOSED: bool,
    >(
        self,
        a: impl Left<T, M, K>,
        b: Tile<T, K, N, TRANSPOSED>,
    ) -> Fragment<T::Sum, M, N> {
        Fragment::<T::Sum, M, N>::fits(self);
        let _ = Fragment::<T::Sum, M, N>::SLOTS;
        // SAFETY: the product writes every slot, and an accumulator is a word.
        unsafe { Fragment::from_raw(|sums: *mut T::Sum| multiply(sums.cast(), false, a, b)) }
    }
}
