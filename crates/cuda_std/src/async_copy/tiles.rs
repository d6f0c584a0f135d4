//! Hopper's copy engine (TMA), which moves whole tiles of a matrix.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::safe::{Cover, Fingerprint, Parameter, TensorMap, Thread, kind};

use super::Barrier;
use crate::gpu_only;
#[cfg(target_os = "cuda")]
use crate::shared::address;

/// `H` rows of `W` elements in shared memory, as the copy engine lays them out.
///
/// Rows of exactly 128 bytes are swizzled, so that a column has no bank conflicts;
/// [`wgmma`](crate::tensor::wgmma) needs those.
#[repr(C, align(1024))]
pub struct Tile<T, const H: usize, const W: usize>(MaybeUninit<[[T; W]; H]>);

impl<T, const H: usize, const W: usize> Tile<T, H, W> {
    /// What a load counts on its barrier.
    pub const BYTES: usize = H * W * size_of::<T>();

    /// Where an element is. Each aligned 16 bytes of a row stay together.
    #[inline(always)]
    pub fn element(tile: *mut Self, row: usize, col: usize) -> *mut T {
        let is_swizzled = W * size_of::<T>() == TensorMap::SWIZZLED_ROW;
        let flipped = if is_swizzled { row % 8 * (W / 8) } else { 0 };
        tile.cast::<T>().wrapping_add(row * W + (col ^ flipped))
    }
}

/// A kernel's parameter: a matrix to load in tiles. The host passes `buffer.rows(width)`.
///
/// Its rows must start at multiples of 16 bytes. An element has 1, 2, 4 or 8 bytes, a tile's row a
/// multiple of 16 bytes, and a tile at most 256 rows and columns.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "cuda"), allow(dead_code))]
pub struct InTiles<'k, T, const H: usize, const W: usize>(&'k TensorMap, PhantomData<T>);

/// Like [`InTiles`], to store into. The host passes `buffer.rows_mut(width)`.
///
/// Its rows must also end at multiples of 16 bytes, because the hardware stores no smaller piece.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "cuda"), allow(dead_code))]
pub struct OutTiles<'k, T, const H: usize, const W: usize>(&'k TensorMap, PhantomData<T>);

impl<T: Plain, const H: usize, const W: usize> InTiles<'_, T, H, W> {
    /// Starts loading the tile that begins at a row and a column. What lies outside the matrix
    /// becomes zero. When it is there, [`Tile::BYTES`] are counted on `barrier`.
    ///
    /// # Safety
    ///
    /// `to` must be in shared memory, and nothing may touch it until the barrier's phase has ended.
    /// The column must be a multiple of 16 bytes.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn load(self, [row, col]: [i32; 2], to: *mut Tile<T, H, W>, barrier: &Barrier) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, {{{}, {}}}], [{}];",
                in(reg32) address(to), in(reg64) self.0, in(reg32) col, in(reg32) row, in(reg32) address(barrier),
            );
        }
    }
}

impl<T: Plain, const H: usize, const W: usize> OutTiles<'_, T, H, W> {
    /// Starts storing a tile at a row and a column. What would lie outside the matrix is dropped.
    ///
    /// # Safety
    ///
    /// `from` must be in shared memory, and its writers must have called [`publish_writes`] and
    /// then met this thread at a barrier. It must stay unchanged, and the thread alive, until
    /// [`wait_for_stores`] covers the store. No other thread may touch those elements of the
    /// matrix. The place must not be negative, and its column a multiple of 16 bytes.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn store(self, [row, col]: [i32; 2], from: *const Tile<T, H, W>) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [{}, {{{}, {}}}], [{}];",
                in(reg64) self.0, in(reg32) col, in(reg32) row, in(reg32) address(from),
            );
        }
    }
}

/// Makes what this thread has written to shared memory visible to the copy engine and to `wgmma`.
#[gpu_only]
#[inline(always)]
pub fn publish_writes() {
    // SAFETY: only orders accesses.
    unsafe { asm!("fence.proxy.async.shared::cta;") };
}

/// Makes one group of the stores of tiles that this thread has started since the last call.
#[gpu_only]
#[inline(always)]
pub fn commit_stores() {
    // SAFETY: touches no memory itself.
    unsafe { asm!("cp.async.bulk.commit_group;") };
}

/// Waits until all of this thread's groups of stores but the latest `PENDING` have read their tiles.
#[gpu_only]
#[inline(always)]
pub fn wait_for_stores<const PENDING: u32>() {
    // SAFETY: only waits.
    unsafe { asm!("cp.async.bulk.wait_group.read {};", const PENDING) };
}

macro_rules! parameters {
    ($($view:ident $kind:ident $ends:literal),*) => {$(
        // SAFETY: every access through it is `unsafe`.
        unsafe impl<T: Plain, const H: usize, const W: usize> Parameter for $view<'_, T, H, W> {
            type Kind = kind::$kind<T, H, W>;
            type Raw = TensorMap;
            type During<'k> = $view<'k, T, H, W>;
            const CLASS: ParamClass = ParamClass::InPlace;
            const LAYOUT: Fingerprint = {
                assert!(matches!(size_of::<T>(), 1 | 2 | 4 | 8), "a tile's element has 1, 2, 4 or 8 bytes");
                assert!(H >= 1 && H <= 256 && W >= 1 && W <= 256, "a tile has 1 to 256 rows and columns");
                assert!((W * size_of::<T>()).is_multiple_of(16), "a tile's row has a multiple of 16 bytes");
                T::LAYOUT.text(stringify!($view)).number(H as u64).number(W as u64)
            };

            fn cover([rows, _]: [usize; 2]) -> Cover {
                let rule = concat!("have 1 to 2^31 - 258 rows and columns, and each row must ", $ends, " at a multiple of 16 bytes");
                if rows == 0 { Cover::Unfit(rule) } else { Cover::Nothing }
            }

            #[inline(always)]
            unsafe fn enter(map: &TensorMap, _: Thread) -> $view<'_, T, H, W> {
                $view(map, PhantomData)
            }
        }
    )*};
}

parameters!(InTiles InputTiles "start", OutTiles OutputTiles "start and end");
