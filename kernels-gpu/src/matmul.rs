//! Matrix multiplication through tiles in shared memory.

use core::mem::MaybeUninit;

use cuda_std::address_space;
use cuda_std::prelude::*;

/// The side of a tile, and of a block.
pub const TILE: usize = 16;

/// The product of `a` (`rows` by `inner`) and `b` (`inner` by `columns`), all in row-major order.
///
/// A block loads one tile of each matrix, so each value is read from global memory once for
/// `TILE` uses.
///
/// # Safety
///
/// `product` must have room for `rows * columns` values, and a block must be `TILE` by `TILE`.
#[kernel]
pub unsafe fn matmul(
    a: &[f32],
    b: &[f32],
    product: *mut f32,
    rows: usize,
    inner: usize,
    columns: usize,
) {
    type Tile = MaybeUninit<[[f32; TILE]; TILE]>;
    #[address_space(shared)]
    static mut A_TILE: Tile = Tile::uninit();
    #[address_space(shared)]
    static mut B_TILE: Tile = Tile::uninit();
    let (a_tile, b_tile) = ((&raw mut A_TILE).cast::<f32>(), (&raw mut B_TILE).cast::<f32>());

    let (x, y) = (thread::thread_idx_x() as usize, thread::thread_idx_y() as usize);
    let column = thread::block_idx_x() as usize * TILE + x;
    let row = thread::block_idx_y() as usize * TILE + y;

    let mut sum = 0.0;
    for start in (0..inner).step_by(TILE) {
        let from_a = if row < rows && start + x < inner { a[row * inner + start + x] } else { 0.0 };
        let from_b = if start + y < inner && column < columns {
            b[(start + y) * columns + column]
        } else {
            0.0
        };
        // SAFETY: each thread writes its own slot, and the barriers keep writes and reads apart.
        unsafe {
            *a_tile.add(y * TILE + x) = from_a;
            *b_tile.add(y * TILE + x) = from_b;
            thread::sync_threads();
            for k in 0..TILE {
                sum += *a_tile.add(y * TILE + k) * *b_tile.add(k * TILE + x);
            }
            thread::sync_threads();
        }
    }
    if row < rows && column < columns {
        // SAFETY: within `product`, and no other thread has this element.
        unsafe { *product.add(row * columns + column) = sum }
    }
}
