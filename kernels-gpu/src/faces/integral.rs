//! The pyramid and its integral images. Sums wrap, since only their differences are used.

use cuda_std::prelude::*;

use super::Row;

/// The integral images lie one below the other, in this order.
pub const SUMS: usize = 0;
/// That of the squared pixels.
pub const SQUARES: usize = 1;
/// That for rectangles at 45 degrees. It is made only if the cascade has some.
pub const TILTED: usize = 2;

/// Bilinear interpolation in fixed point, which gives the bits of OpenCV's `INTER_LINEAR_EXACT`.
fn sample(image: In2<u8>, y: u32, x: u32) -> u32 {
    let blend = |place: u32, at: &dyn Fn(usize) -> u32| {
        let (near, share) = (place as usize / 256, place % 256);
        at(near) * (256 - share) + at(near + usize::from(share > 0)) * share
    };
    (blend(y, &|row| blend(x, &|col| image.at(row, col).into())) + (1 << 15)) >> 16
}

/// Each block resizes one row, and writes the exclusive prefix sums of its pixels and their squares.
#[kernel]
pub fn scan_rows(
    block: Block<32>,
    image: In2<u8>,
    rows: &[Row],
    columns: &[u32],
    scanned: Cells2<[u32; 2]>,
) {
    let (row, warp, mut carry) = (rows[block.index()], block.warp(), [0; 2]);
    let add = |a: [u32; 2], b: [u32; 2]| [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])];
    for start in (0..row.width as usize).step_by(32) {
        let x = start + warp.lane();
        let is_inside = x < row.width as usize;
        let pixel = if is_inside {
            sample(image, row.source, columns[row.columns as usize + x])
        } else {
            0
        };
        let sums = add(carry, warp.scan([pixel, pixel * pixel], add));
        if is_inside {
            scanned.set(block.index(), x + 1, sums);
        }
        carry = warp.shuffle(sums, 31);
    }
}

/// A level's rows, and the number of its columns.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Extent {
    /// The first row.
    pub top: u32,
    /// The row after the last.
    pub bottom: u32,
    /// The number of columns.
    pub cols: u32,
}

/// Walks down from column `x`, `slope` columns sideways in each row and around at the edges. It
/// calls `write` with each place, and the sums of `scanned` above it.
fn walk(
    scanned: In2<[u32; 2]>,
    Extent { top, bottom, cols }: Extent,
    (x, slope): (usize, i32),
    write: impl Fn(usize, usize, [u32; 2]),
) {
    if x >= cols as usize {
        return;
    }
    let (mut x, mut sums, cols) = (x as i32, [0u32; 2], cols as i32);
    let wrapped = |x: i32| x + if x < 0 { cols } else { -cols * i32::from(x == cols) };
    for start in (top..bottom).step_by(8) {
        // The loads go first, so that they overlap.
        let steps: [_; 8] = core::array::from_fn(|i| {
            let (y, here) = (start as usize + i, x as usize);
            x = wrapped(x + slope);
            // A diagonal takes the sum that ends at the column on its left.
            let from = if slope < 0 { x as usize } else { here };
            (y, here, scanned.at(y.min(bottom as usize - 1), from))
        });
        for (y, x, value) in steps {
            if y < bottom as usize {
                write(y, x, sums);
            }
            sums = [sums[0].wrapping_add(value[0]), sums[1].wrapping_add(value[1])];
        }
    }
}

/// Completes [`SUMS`] and [`SQUARES`], with one thread for each column of each level.
#[kernel(for_each)]
pub fn scan_columns(
    [level, x]: [usize; 2],
    levels: &[Extent],
    scanned: In2<[u32; 2]>,
    integrals: Cells2<u32>,
) {
    walk(scanned, levels[level], (x, 0), |y, x, [sum, squares]| {
        integrals.set(SUMS * scanned.rows() + y, x, sum);
        integrals.set(SQUARES * scanned.rows() + y, x, squares);
    });
}

/// [`TILTED`] is the sum along the diagonals of slope -1, less that along those of slope 1, which
/// must be launched second. Where a diagonal starts does not matter: a rectangle has two corners on it.
#[kernel(for_each)]
pub fn scan_diagonals(
    [level, x]: [usize; 2],
    slope: i32,
    levels: &[Extent],
    scanned: In2<[u32; 2]>,
    integrals: Cells2<u32>,
) {
    walk(scanned, levels[level], (x, slope), |y, x, [sum, _]| {
        let y = TILTED * scanned.rows() + y;
        integrals.set(y, x, if slope < 0 { sum } else { integrals.at(y, x).wrapping_sub(sum) });
    });
}
