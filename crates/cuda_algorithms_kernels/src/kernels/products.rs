//! The matrix product on the tensor cores, for `gemm` and `fused_gemm`.

use cuda_std::matrix::{Element, Fragment, OutFragment3, Tiled3};
use cuda_std::prelude::*;
use cuda_std::vector;

use crate::Epilogue;

/// Stores a block's sums. Unlike an [`Epilogue`], it may read the output.
pub trait Store<Sum: Copy>: Plain {
    type Input: Plain;
    type Output: Plain;

    fn store<const THREADS: usize, const R: usize, const C: usize>(
        self,
        block: Block<THREADS>,
        sums: Fragment<Sum, R, C>,
        inputs: In2<Self::Input>,
        output: OutFragment3<Self::Output, R, C>,
    );
}

impl<Sum: Copy, E: Epilogue<Sum>> Store<Sum> for E {
    type Input = E::Input;
    type Output = E::Output;

    #[inline(always)]
    fn store<const THREADS: usize, const R: usize, const C: usize>(
        self,
        block: Block<THREADS>,
        sums: Fragment<Sum, R, C>,
        inputs: In2<E::Input>,
        output: OutFragment3<E::Output, R, C>,
    ) {
        let [_, row, col] = output.origin();
        let both = sums.zip(Fragment::load(block, inputs, [row, col]), |sum, input| (sum, input));
        output.store(both.map(|at, (sum, it)| self.apply(sum, it, [row + at.row, col + at.col])));
    }
}

/// One entry for each pair of layouts, which BLAS calls N and T. Each operand is listed with its
/// tile, the axis of that tile which is K, and the method that turns it.
macro_rules! products {
    ($($name:ident: [$($left:tt)*] $left_k:literal $($turn_left:ident)?, [$($right:tt)*] $right_k:literal $($turn_right:ident)?;)*) => {$(
        /// Each of `steps` takes `K` terms, which are best 128 bytes. With split-K, `output` is empty,
        /// and `partials` has a volume for each part.
        #[kernel(min_blocks(if C > 128 { 1 } else { 2 }))]
        pub fn $name<T: Element, E: Store<T::Sum>, const K: usize, const R: usize = 128, const C: usize = 256, const THREADS: usize = 256>(
            block: Block<THREADS>,
            left: Tiled3<T, $($left)*>,
            right: Tiled3<T, $($right)*>,
            steps: usize,
            stages: usize,
            epilogue: E,
            inputs: In2<E::Input>,
            output: OutFragment3<E::Output, R, C>,
            partials: Cells4<T::Sum>,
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
            let mut sums = Fragment::splat(block, T::Sum::default());
            block.pipeline(if C > 128 { 4 } else { stages }, (left, right), steps, origins, |_, (left, right)| {
                sums = sums.mma(left$(.$turn_left())?, right$(.$turn_right())?);
            });
            if is_split { store_part(sums, partials, at) } else { epilogue.store(block, sums, inputs, output) }
        }
    )*};
}

products! {
    gemm_nn: [R, K] 1, [K, C] 0;
    fused_gemm: [R, K] 1, [C, K] 1 t;
    gemm_tn: [K, R] 0 t, [K, C] 0;
    gemm_tt: [K, R] 0 t, [C, K] 1 t;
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
fn store_part<S: Plain + Default, const R: usize, const C: usize>(
    sums: Fragment<S, R, C>,
    partials: Cells4<S>,
    [part, plane, top, left]: [usize; 4],
) {
    let [parts, planes, rows, _] = partials.size();
    if part < parts && plane < planes {
        let plane = partials.volume(part).plane(plane);
        // A thread's elements come in pairs of neighbours, and four lanes' pairs fill a cache sector.
        let mut even = S::default();
        sums.for_each(|at, sum| {
            if at.col % 2 == 0 {
                even = sum;
            } else if top + at.row < rows {
                vector::store(plane.row(top + at.row), left + at.col - 1, 2, &[[even, sum]]);
            }
        });
    }
}
