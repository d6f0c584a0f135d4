//! Products of dense matrices.

mod aligned;
mod cores;
mod fused;
mod tensor_cores;
mod tiling;
mod vector;

use cuda_algorithms_kernels::kernels::plan::Lanes;
use cuda_algorithms_kernels::precompiled::gemm::{Element, ITEMS, Scale, add_parts};
use cust::Gpu;
use cust::gpu::library::{invalid, parts, pitch, span};
use cust::gpu::{Plain, Result, Rows, RowsMut, Slice, View, ViewMut};
pub use fused::fused_gemm;
use half::{bf16, f16};
pub use vector::gemv;

use crate::launch::launch;

/// An operand of [`gemm`] or [`gemv`]. Convert rows with `From`, or use [`transposed`](Self::transposed).
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a, T: Plain> {
    rows: Rows<'a, T>,
    is_transposed: bool,
}

/// The former name of [`Operand`].
#[deprecated = "renamed to `Operand`"]
pub type Factor<'a, T> = Operand<'a, T>;

impl<'a, T: Plain> From<Rows<'a, T>> for Operand<'a, T> {
    fn from(rows: Rows<'a, T>) -> Self {
        Self { rows, is_transposed: false }
    }
}

impl<'a, T: Plain> Operand<'a, T> {
    /// The matrix whose columns are `rows`. Nothing is copied.
    pub fn transposed(rows: Rows<'a, T>) -> Self {
        Self { rows, is_transposed: true }
    }
}

/// An operand of [`gemm_batched`], with a plane for each product, or one plane for all. Convert a view
/// with `From`, or use [`transposed`](Self::transposed).
#[derive(Clone, Copy, Debug)]
pub struct BatchedOperand<'a, T: Plain> {
    view: View<'a, T, 3>,
    is_transposed: bool,
}

impl<'a, T: Plain> From<View<'a, T, 3>> for BatchedOperand<'a, T> {
    fn from(view: View<'a, T, 3>) -> Self {
        Self { view, is_transposed: false }
    }
}

impl<'a, T: Plain> BatchedOperand<'a, T> {
    /// The transpose of each plane of `view`. Nothing is copied.
    pub fn transposed(view: View<'a, T, 3>) -> Self {
        Self { view, is_transposed: true }
    }

    fn size(&self) -> [usize; 3] {
        let [planes, rows, cols] = self.view.size();
        if self.is_transposed { [planes, cols, rows] } else { [planes, rows, cols] }
    }
}

fn one_plane<T: Plain, Access>(rows: Rows<T, Access>) -> View<T, 3, Access> {
    let ([height, width], pitch) = (rows.size(), pitch(&rows));
    span(rows).strided([1, height, width], [0, pitch, 1])
}

/// A batch of products whose shapes agree, and whose output is not empty.
pub struct Product<'a, T: Element> {
    left: BatchedOperand<'a, T>,
    right: BatchedOperand<'a, T>,
    scale: Scale<T::Sum>,
    output: ViewMut<'a, T, 3>,
}

impl<T: Element> Product<'_, T> {
    /// The batch, M, N and K.
    fn size(&self) -> [usize; 4] {
        let [batch, rows, cols] = self.output.size();
        [batch, rows, cols, self.left.size()[2]]
    }
}

/// What [`gemm`] multiplies: `f32`, `f64`, `f16` and `bf16`.
pub trait Scalar: Element<Sum = <Self as Scalar>::Scale> + crate::sealed::Sealed {
    /// The type of `alpha`, `beta` and the accumulators: `f64` for `f64`, and otherwise `f32`.
    type Scale: Plain
        + Default
        + PartialEq
        + std::ops::Add<Output = Self::Scale>
        + std::ops::Mul<Output = Self::Scale>;

    #[doc(hidden)]
    fn run(gpu: &Gpu, product: Product<Self>) -> Result;
    #[doc(hidden)]
    fn run_gemv(gpu: &Gpu, product: vector::Product<Self>) -> Result;
    /// Finishes a product with split-K. `partials` has a copy of the output for each part.
    #[doc(hidden)]
    fn add_parts(
        gpu: &Gpu,
        scale: Scale<Self::Sum>,
        partials: Slice<Self::Sum>,
        output: ViewMut<Self, 3>,
    ) -> Result;
}

/// Sets `output` to `alpha * left * right + beta * output`. If `beta` is zero, `output` is not read.
///
/// Any shapes and pitches work. `f16` and `bf16` use the tensor cores from sm_80 on, and are
/// fastest if each row starts and ends at a multiple of 16 bytes. `f32` operands are never rounded
/// to a lower precision in order to use the tensor cores. The result is the same in every run.
pub fn gemm<'a, T: Scalar>(
    gpu: &Gpu,
    alpha: T::Scale,
    left: impl Into<Operand<'a, T>>,
    right: impl Into<Operand<'a, T>>,
    beta: T::Scale,
    output: RowsMut<'a, T>,
) -> Result {
    let [left, right] = [left.into(), right.into()].map(|it: Operand<T>| BatchedOperand {
        view: one_plane(it.rows),
        is_transposed: it.is_transposed,
    });
    multiply(
        gpu,
        "`gemm`",
        Product { left, right, scale: Scale { alpha, beta }, output: one_plane(output) },
    )
}

/// Like [`gemm`], for each plane of `output`.
pub fn gemm_batched<'a, T: Scalar>(
    gpu: &Gpu,
    alpha: T::Scale,
    left: impl Into<BatchedOperand<'a, T>>,
    right: impl Into<BatchedOperand<'a, T>>,
    beta: T::Scale,
    output: ViewMut<'a, T, 3>,
) -> Result {
    let (left, right, scale) = (left.into(), right.into(), Scale { alpha, beta });
    multiply(gpu, "`gemm_batched`", Product { left, right, scale, output })
}

fn multiply<T: Scalar>(gpu: &Gpu, call: &str, mut product: Product<T>) -> Result {
    let refuse = |detail| Err(invalid(call, detail));
    let ([_, rows, depth], [_, right_depth, cols], [batch, output_rows, output_cols]) =
        (product.left.size(), product.right.size(), product.output.size());
    if [right_depth, output_rows, output_cols] != [depth, rows, cols] {
        return refuse(format!(
            "{rows} by {depth} times {right_depth} by {cols} does not give {output_rows} by {output_cols}"
        ));
    }
    for (side, view) in [("left", &mut product.left.view), ("right", &mut product.right.view)] {
        let ([planes, rows, cols], (_, [stride, pitch, _])) = (view.size(), parts(*view));
        if planes != batch && planes != 1 {
            return refuse(format!(
                "the {side} operand must have {batch} planes or 1, and has {planes}"
            ));
        }
        if planes > 0 && rows > 1 && pitch < cols {
            return refuse(format!(
                "the {side} operand's rows of {cols} overlap, at a stride of {pitch}"
            ));
        }
        if stride == 0 {
            *view = view.window([0..planes.min(1), 0..rows, 0..cols]);
        }
    }
    if [batch, rows, cols].contains(&0) { Ok(()) } else { T::run(gpu, product) }
}

macro_rules! scalars {
    ($($type:ty: $sum:ty, $wide:literal, $run:expr;)*) => {$(
        impl Scalar for $type {
            type Scale = $sum;

            fn run(gpu: &Gpu, product: Product<Self>) -> Result {
                $run(gpu, product)
            }

            fn run_gemv(gpu: &Gpu, product: vector::Product<Self>) -> Result {
                if product.has_whole_vectors() { product.run::<u128, $wide, _, _>(gpu) } else { product.run::<Self, 1, _, _>(gpu) }
            }

            fn add_parts(gpu: &Gpu, scale: Scale<$sum>, partials: Slice<$sum>, output: ViewMut<Self, 3>) -> Result {
                let (size, len) = (output.size(), output.size().iter().product::<usize>());
                let (span, strides) = parts(output);
                // Without gaps it is one row, whose indices need no division.
                let output = if span.len() == len && strides[0] >= strides[1] * usize::from(size[0] > 1) {
                    span.view([1, 1, len])
                } else {
                    span.strided(size, strides)
                };
                // Lanes read different sectors, so a large output gets few.
                let lanes = Lanes::new((partials.len() / len).div_ceil(4).min((1 << 16) / len), 256);
                let groups = (len / (32 * ITEMS) * 32 + (len % (32 * ITEMS)).min(32)) * lanes.count();
                launch(gpu, add_parts::<Self>(lanes, scale, partials, output).threads(groups))
            }
        }
    )*};
}

scalars! {
    f32: f32, 4, cores::multiply_f32;
    f64: f64, 2, cores::multiply_f64;
    f16: f32, 8, tensor_cores::multiply_f16;
    bf16: f32, 8, tensor_cores::multiply_bf16;
}
