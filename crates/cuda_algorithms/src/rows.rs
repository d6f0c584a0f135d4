//! Softmax and norms of rows.

use cuda_algorithms_kernels::kernels::plan::Lanes;
use cuda_algorithms_kernels::precompiled::rows::{self as kernels, ITEMS, THREADS, stride};
use cust::Gpu;
use cust::gpu::library::{invalid, slice_address};
use cust::gpu::{Plain, Result, Rows, RowsMut, Slice};
use half::{bf16, f16};

use crate::launch::{check_len, has_whole_vectors, launch};

/// A norm's weight, its bias and its epsilon. An RMS norm has no bias.
type Norm<'a, T> = (Slice<'a, T>, Slice<'a, T>, f32);

/// What [`softmax`], [`layer_norm`] and [`rms_norm`] take: `f32`, `f16` and `bf16`. They compute in `f32`.
pub trait RowScalar: Plain + crate::sealed::Sealed {
    #[doc(hidden)]
    fn launch(
        gpu: &Gpu,
        input: Rows<Self>,
        norm: Option<Norm<Self>>,
        output: RowsMut<Self>,
    ) -> Result;
}

/// Sets each row of `output` to `exp(x) / sum(exp(x))`, for that row `x` of `input`, without overflow.
///
/// Minus infinity gives zero. A row with a NaN, with infinity, or with only minus infinity gives NaNs.
pub fn softmax<T: RowScalar>(gpu: &Gpu, input: Rows<T>, output: RowsMut<T>) -> Result {
    run(gpu, "`softmax`", input, None, output)
}

/// Sets each row of `output` to `(x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias`, for
/// that row `x` of `input`.
pub fn layer_norm<'a, T: RowScalar>(
    gpu: &Gpu,
    input: Rows<T>,
    weight: impl Into<Slice<'a, T>>,
    bias: impl Into<Slice<'a, T>>,
    epsilon: f32,
    output: RowsMut<T>,
) -> Result {
    let (call, bias) = ("`layer_norm`", bias.into());
    check_len(call, "the bias", bias.len(), input.size()[1])?;
    run(gpu, call, input, Some((weight.into(), bias, epsilon)), output)
}

/// Sets each row of `output` to `x / sqrt(mean(x²) + epsilon) * weight`, for that row `x` of `input`.
pub fn rms_norm<'a, T: RowScalar>(
    gpu: &Gpu,
    input: Rows<T>,
    weight: impl Into<Slice<'a, T>>,
    epsilon: f32,
    output: RowsMut<T>,
) -> Result {
    let weight = weight.into();
    run(gpu, "`rms_norm`", input, Some((weight, weight.slice(..0), epsilon)), output)
}

fn run<T: RowScalar>(
    gpu: &Gpu,
    call: &str,
    input: Rows<T>,
    norm: Option<Norm<T>>,
    output: RowsMut<T>,
) -> Result {
    let (size @ [rows, cols], [height, width]) = (input.size(), output.size());
    if size != [height, width] {
        return Err(invalid(
            call,
            format!("the output must be {rows} by {cols}, and is {height} by {width}"),
        ));
    }
    if let Some((weight, ..)) = norm {
        check_len(call, "the weight", weight.len(), cols)?;
    }
    if size.contains(&0) { Ok(()) } else { T::launch(gpu, input, norm, output) }
}

macro_rules! scalars {
    ($($type:ty: $wide:literal),*) => {$(
        impl RowScalar for $type {
            fn launch(gpu: &Gpu, input: Rows<Self>, norm: Option<Norm<Self>>, output: RowsMut<Self>) -> Result {
                let starts = norm.map_or(0, |(weight, bias, _)| slice_address(&weight) | slice_address(&bias));
                let is_wide = has_whole_vectors(&input) && has_whole_vectors(&output) && starts.is_multiple_of(16);
                let [rows, cols] = input.size();
                let lanes = Lanes::new(cols.div_ceil(ITEMS).max(stride(if is_wide { $wide } else { 1 })), THREADS);
                let threads = rows * lanes.count();
                macro_rules! run {
                    ($vector:ty, $n:literal) => {{
                        let (input, output) = (input.cast::<$vector>(), output.cast::<$vector>());
                        let Some((weight, bias, epsilon)) = norm else {
                            return launch(gpu, kernels::softmax::<Self, $vector, $n>(lanes, input, output).threads(threads));
                        };
                        if bias.is_empty() {
                            let call = kernels::rms_norm::<Self, $vector, $n>(lanes, input, weight.cast(), epsilon, output);
                            return launch(gpu, call.threads(threads));
                        }
                        let call = kernels::layer_norm::<Self, $vector, $n>(lanes, input, weight.cast(), bias.cast(), epsilon, output);
                        launch(gpu, call.threads(threads))
                    }};
                }
                if is_wide { run!(u128, $wide) } else { run!(Self, 1) }
            }
        }
    )*};
}

scalars!(f32: 4, f16: 8, bf16: 8);
