//! Matrix multiplication through tiles in shared memory.

use cuda_std::prelude::*;

/// The side of a tile, and of a block.
const TILE: usize = 16;

/// `product = a * b`.
///
/// A block loads one tile of each matrix, so each value is read from global memory once for
/// `TILE` uses.
#[kernel]
pub fn matmul(block: Block2<TILE, TILE>, a: In2<f32>, b: In2<f32>, product: Out2<f32>) {
    let ([y, x], [row, col]) = (block.local(), block.global());
    let mut sum = 0.0;
    for start in (0..a.cols()).step_by(TILE) {
        let mine = [a.get(row, start + x), b.get(start + y, col)].map(Option::unwrap_or_default);
        sum =
            block.share_tiles(mine, |[a, b]| (0..TILE).fold(sum, |sum, k| sum + a[y][k] * b[k][x]));
    }
    if let Some(element) = product.mine() {
        *element = sum;
    }
}
