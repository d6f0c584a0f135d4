//! An output whose tiles are written from fragments.

use core::marker::PhantomData;
use core::mem::transmute_copy;

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{
    Coverage, Fingerprint, Parameter, RawRows, RawView, Rule, Shape, Thread, kind,
};

use super::{At, Corner, Fragment, assert_converged, four_axes, last_axes, thread, unrolled, warp};
use crate::block::Block;
use crate::block::shared::assert_uniform;
use crate::collective;
use crate::convert::cast;

/// This block's tile of `R` rows and `C` columns, in an output of `N` axes. The host passes
/// `buffer.rows_mut(width)` or `buffer.view_mut(size)`.
///
/// The launch has a block for each tile of each plane. Blocks get their tiles in an order that
/// suits the cache, so ask for the [`origin`](Self::origin) and do not derive it from the block's index.
/// Several such outputs must have the same number of tiles along each axis.
pub struct OutFragment<'k, T, const R: usize, const C: usize, const N: usize> {
    corner: Corner<T>,
    size: [usize; 4],
    origin: [usize; 4],
    borrow: PhantomData<&'k mut [T]>,
}

/// A block's tile of rows and columns.
pub type OutFragment2<'k, T, const R: usize, const C: usize> = OutFragment<'k, T, R, C, 2>;
/// A block's tile in one of several planes.
pub type OutFragment3<'k, T, const R: usize, const C: usize> = OutFragment<'k, T, R, C, 3>;
/// A block's tile in one plane of one of several volumes.
pub type OutFragment4<'k, T, const R: usize, const C: usize> = OutFragment<'k, T, R, C, 4>;

#[repr(C, align(16))]
struct Words([u32; 4]);

#[repr(C, align(8))]
struct Pair<T>([T; 2]);

impl<T: Plain, const R: usize, const C: usize, const N: usize> OutFragment<'_, T, R, C, N> {
    /// The length of each axis of the whole output.
    #[inline(always)]
    pub fn size(&self) -> [usize; N] {
        last_axes(self.size)
    }

    /// The index of the tile's first element. If the grid has more blocks than this output needs,
    /// the extra ones get an origin past its last row.
    #[inline(always)]
    pub fn origin(&self) -> [usize; N] {
        last_axes(self.origin)
    }

    /// What the tile holds now. Elements past an edge are the type's default.
    #[inline(always)]
    pub fn load<const THREADS: usize>(&self, block: Block<THREADS>) -> Fragment<T, R, C>
    where
        T: Default,
    {
        Fragment::<T, R, C>::fits(block);
        // SAFETY: the tile is this block's, and only `store` writes it, which takes `self`.
        unsafe { Fragment::read(self.corner) }
    }

    /// Writes the tile. Elements past an edge are dropped. All threads must call this together.
    #[collective]
    #[inline(always)]
    pub fn store(self, values: Fragment<T, R, C>) {
        let (to, slots) = (self.corner, Fragment::<T, R, C>::SLOTS);
        assert_uniform(to.start.addr());
        assert_converged();
        let cols = to.cols.min(C) as u32;
        let exists = |at: At, col: usize| (at.row < to.rows) & ((col as u32) < cols);
        let fits = |bytes: usize| {
            to.is_aligned(bytes) & (cols as usize * size_of::<T>()).is_multiple_of(bytes)
        };
        // SAFETY: each write is of elements that exist, and that no other thread writes.
        unsafe {
            if const {
                size_of::<T>() == 2
                    && align_of::<T>() == 2
                    && !T::HAS_PADDING
                    && C.is_multiple_of(32)
            } {
                // A lane now writes what its neighbours may have loaded.
                warp().sync();
                // Its eight elements among 32 columns, in the upper or the lower of its rows.
                let eight = |part: usize, half: usize| {
                    let word = |slot| transmute_copy(&[values.slot(slot), values.slot(slot + 1)]);
                    let first = 16 * part + 2 * half;
                    transpose([word(first), word(first + 4), word(first + 8), word(first + 12)])
                };
                if !fits(16) {
                    return unrolled(2, |half| {
                        let row = At::of(2 * half).row;
                        let cols = if row < to.rows { cols } else { 0 };
                        store_shifted(to.element(row, 0).cast(), cols, C / 32, |part| {
                            eight(part, half)
                        });
                    });
                }
                unrolled(slots / 8, |turn| {
                    let (at, col) = (At::of(turn % 2 * 2), turn / 2 * 32 + thread() % 4 * 8);
                    let words = eight(turn / 2, turn % 2);
                    if exists(at, col) {
                        to.element(at.row, col).cast::<Words>().write(Words(words));
                    }
                });
            } else if size_of::<T>() == 4 && fits(8) {
                unrolled(slots / 2, |pair| {
                    let (at, both) =
                        (At::of(2 * pair), [values.slot(2 * pair), values.slot(2 * pair + 1)]);
                    if exists(at, at.col) {
                        to.element(at.row, at.col).cast::<Pair<T>>().write(Pair(both));
                    }
                });
            } else {
                values.for_each(|at, value| {
                    if exists(at, at.col) {
                        to.element(at.row, at.col).write(value);
                    }
                });
            }
        }
    }

    #[inline(always)]
    fn of_block(start: *mut T, size: [usize; 4], strides: [usize; 3], block: usize) -> Self {
        let tiles = [size[0] * size[1], size[2].div_ceil(R), size[3].div_ceil(C)];
        let mut origin = [0, 0, size[2], 0];
        if block < tiles[0].wrapping_mul(tiles[1]).wrapping_mul(tiles[2]) {
            // The launcher refuses 2^31 tiles.
            let [plane, row, col] =
                place(block as u32, [tiles[0] as u32, tiles[1] as u32, tiles[2] as u32]);
            let planes = (size[1] as u32).max(1);
            origin = [
                (plane / planes) as usize,
                (plane % planes) as usize,
                row as usize * R,
                col as usize * C,
            ];
        }
        Self {
            corner: Corner::new(start, size, strides, origin),
            size,
            origin,
            borrow: PhantomData,
        }
    }
}

/// Writes `cols` elements of a row at any address. Each lane takes some elements from the one before it, so
/// that its stores are aligned: narrow ones are several times slower.
///
/// # Safety
///
/// The warp must be converged, and the row must belong to this lane's four.
#[inline(always)]
unsafe fn store_shifted(row: *mut u16, cols: u32, parts: usize, eight: impl Fn(usize) -> [u32; 4]) {
    let (early, place, mut previous) = (row.addr() as u32 / 2 % 8, thread() % 4, 0);
    unrolled(parts + 1, |part| {
        let own: u128 = if part < parts { cast(eight(part)) } else { 0 };
        let offered = if place == 3 { previous } else { own };
        let before = warp().shuffle(offered, thread() - place + (place + 3) % 4);
        let (all, first) = (
            own << (16 * early) | before.unbounded_shr(128 - 16 * early),
            (32 * part + 8 * place) as u32,
        );
        let to = row.wrapping_add(first as usize).wrapping_sub(early as usize);
        let (mut next, end) =
            (early.saturating_sub(first), (cols + early).saturating_sub(first).min(8));
        previous = own;
        // SAFETY: the elements from `next` to `end` are in the row, and each store is aligned.
        unsafe {
            if (next, end) == (0, 8) {
                return to.cast::<Words>().write(Words(cast(all)));
            }
            while next < end {
                crate::__private::unroll::<1>();
                let (count, bits) = (
                    1 << (next | 4).trailing_zeros().min((end - next).ilog2()),
                    all >> (16 * next),
                );
                match (count, to.wrapping_add(next as usize)) {
                    (4, to) => to.cast::<u64>().write(bits as u64),
                    (2, to) => to.cast::<u32>().write(bits as u32),
                    (_, to) => to.write(bits as u16),
                }
                next += count;
            }
        }
    });
}

/// Exchanges words among the four lanes that hold a row: word `i` of lane `j` becomes word `j` of lane `i`.
#[inline(always)]
fn transpose(mut words: [u32; 4]) -> [u32; 4] {
    unrolled(4, |turn| {
        let distance = 1 + turn / 2;
        let low = turn % 2 * (3 - distance);
        let (a, b, is_high) =
            (words[low % 4], words[(low + distance) % 4], thread() & distance != 0);
        let other = warp().shuffle_xor(if is_high { a } else { b }, distance);
        (words[low % 4], words[(low + distance) % 4]) =
            if is_high { (other, b) } else { (a, other) };
    });
    words
}

/// A block's plane, row and column among the tiles, none of whose counts is zero.
///
/// Blocks that run together should share their inputs, so they go column by column through a band of
/// rows. With a single column they go row by row through a band of planes instead, last rows first:
/// under a triangular mask those have the most work, which should not come at the end.
#[inline(always)]
fn place(block: u32, [planes, down, across]: [u32; 3]) -> [u32; 3] {
    let in_bands = |index: u32, band: u32, count: u32, length: u32| {
        let first = index / band / length.max(1) * band;
        let (width, rest) = ((count - first).clamp(1, band), index - first * length);
        (first + rest % width, rest / width)
    };
    if across == 1 {
        let (plane, row) = in_bands(block, 8, planes, down);
        return [plane, down - 1 - row, 0];
    }
    let per_plane = (down * across).max(1);
    let (row, col) = in_bands(block % per_plane, 16, down, across);
    [block / per_plane, row, col]
}

macro_rules! parameter {
    ($n:literal, $kind:ty, $raw:ty, |$from:ident| $size:expr, $strides:expr) => {
        // SAFETY: each block has its own tile.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Plain, const R: usize, const C: usize> Parameter
            for OutFragment<'_, T, R, C, $n>
        {
            type Kind = $kind;
            type Raw = $raw;
            type During<'k> = OutFragment<'k, T, R, C, $n>;
            const CLASS: ParamClass = ParamClass::Slice;
            const SHAPE: Shape = Shape::output(1);
            const POINTEE_ALIGN: usize = align_of::<T>();
            const LAYOUT: Fingerprint = {
                assert!(R > 0 && C > 0, "a fragment has rows and columns");
                T::LAYOUT.text("OutFragment").number(R as u64).number(C as u64).number($n)
            };
            const COVERAGE: Coverage = Coverage::tiled(Rule::Fragments, [1, R, C]);

            #[inline(always)]
            unsafe fn enter($from: &Self::Raw, thread: Thread) -> Self::During<'_> {
                OutFragment::of_block(
                    $from.start,
                    four_axes($size, 1),
                    $strides,
                    thread.block_index(),
                )
            }
        }
    };
}

parameter!(2, kind::OutputRows<T>, RawRows<T>, |raw| [raw.rows, raw.cols], [0, 0, raw.pitch]);
parameter!(3, kind::OutputView<T, 3>, RawView<T, 3, 2>, |raw| raw.size, [0, raw.strides[0], raw.strides[1]]);
parameter!(4, kind::OutputView<T, 4>, RawView<T, 4, 3>, |raw| raw.size, raw.strides);

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn each_tile_has_one_block() {
        for tiles in [[1, 1, 1], [19, 5, 1], [3, 37, 4], [1, 16, 2], [8, 1, 1], [2, 15, 7]] {
            let count = tiles.iter().product();
            let places: HashSet<_> = (0..count).map(|block| super::place(block, tiles)).collect();
            assert_eq!(places.len(), count as usize);
            assert!(places.iter().all(|place| place.iter().zip(tiles).all(|(&at, len)| at < len)));
        }
    }
}
