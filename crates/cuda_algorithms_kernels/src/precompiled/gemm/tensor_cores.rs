//! Multiplies matrices of 16-bit floats on the tensor cores.

use cuda_std::matrix::{Fragment, OutFragment3, Tiled3};
use cuda_std::prelude::*;
use cuda_std::vector;

use super::{Element, Scale};
use crate::HalfFloat;

/// One kernel for each pair of layouts, which BLAS calls N and T. Each operand is listed with its
/// tile, the axis of that tile which is K, and the method that turns it.
macro_rules! products {
    ($($name:ident: [$($left:tt)*] $left_k:literal $($turn_left:ident)?, [$($right:tt)*] $right_k:literal $($turn_right:ident)?;)*) => {$(
        /// With split-K, `output` is empty, a part has `steps` steps, and `partials` has a volume for each part.
        #[kernel(min_blocks(if C > 128 { 1 } else { 2 }))]
        pub fn $name<T: HalfFloat + Element<Sum = f32>, const R: usize, const C: usize, const K: usize, const THREADS: usize>(
            block: Block<THREADS>,
            left: Tiled3<T, $($left)*>,
            right: Tiled3<T, $($right)*>,
            [steps, stages]: [usize; 2],
            scale: Scale<f32>,
            output: OutFragment3<T, R, C>,
            partials: Cells4<f32>,
        ) {
            let is_split = C <= 128 && partials.size()[0] != 0;
            let [plane, top, first_col] = output.origin();
            let at @ [part, plane, top, first_col] =
                if is_split { place(block.index(), partials.size(), [R, C]) } else { [0, plane, top, first_col] };
            // An operand with one plane serves all products.
            let origin = |planes: usize, line, axis: usize, step: usize| {
                let (plane, k) = (if planes == 1 { 0 } else { plane }, K * (part * steps + step));
                if axis == 1 { [plane, line, k] } else { [plane, k, line] }
            };
            let origins = |step| {
                (origin(left.size()[0], top, $left_k, step), origin(right.size()[0], first_col, $right_k, step))
            };
            let mut sums = Fragment::splat(block, 0.0);
            block.pipeline(if C > 128 { 4 } else { stages }, (left, right), steps, origins, |_, (left, right)| {
                sums = sums.mma(left$(.$turn_left())?, right$(.$turn_right())?);
            });
            if is_split {
                return store_part(sums, partials, at);
            }
            let mut sums = sums.map(|_, sum| scale.alpha * sum);
            if scale.beta != 0.0 {
                sums = sums.zip(output.load(block), |sum, old| sum + scale.beta * old.widen());
            }
            output.store(sums.map(|_, sum| T::narrow(sum)));
        }

        products!(@instances $name f16);
        products!(@instances $name bf16);
    )*};
    (@instances $name:ident $type:ident) => {
        cuda_std::instances!($name<$type, 128, 128, 64, 256>);
        #[cfg(any(not(target_os = "cuda"), target_feature = "compute_90a"))]
        cuda_std::instances!($name<$type, 128, 256, 64, 256>, $name<$type, 64, 64, 128, 128>);
    };
}

products! {
    multiply_nn: [R, K] 1, [K, C] 0;
    multiply_nt: [R, K] 1, [C, K] 1 t;
    multiply_tn: [K, R] 0 t, [K, C] 0;
    multiply_tt: [K, R] 0 t, [C, K] 1 t;
}

/// The part, the plane, and the first row and column of a block's tile.
#[inline(always)]
fn place(
    block: usize,
    [_, planes, rows, cols]: [usize; 4],
    [height, width]: [usize; 2],
) -> [usize; 4] {
    let [planes, down, across] =
        [planes, rows.div_ceil(height), cols.div_ceil(width)].map(|it| (it as u32).max(1));
    let (row, rest) = (block as u32 % down, block as u32 / down);
    let (col, rest) = (rest % across, rest / across);
    [
        (rest / planes) as usize,
        (rest % planes) as usize,
        row as usize * height,
        col as usize * width,
    ]
}

#[inline(always)]
fn store_part<const R: usize, const C: usize>(
    sums: Fragment<f32, R, C>,
    partials: Cells4<f32>,
    [part, plane, top, left]: [usize; 4],
) {
    let [parts, planes, rows, _] = partials.size();
    if part < parts && plane < planes {
        let plane = partials.volume(part).plane(plane);
        // A thread's elements come in pairs of neighbours, and four lanes' pairs fill a cache sector.
        let mut even = 0.0;
        sums.for_each(|at, sum| {
            if at.col % 2 == 0 {
                even = sum;
            } else if top + at.row < rows {
                vector::store(plane.row(top + at.row), left + at.col - 1, 2, &[[even, sum]]);
            }
        });
    }
}
