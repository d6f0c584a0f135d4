//! Applies a function to each element.

use cuda_algorithms_kernels::{Function, kernels};
use cust::Gpu;
use cust::gpu::{Listed, Plain, Result, Slice, SliceMut};

use crate::launch::{check_len, launch_released};

/// Applies `function` to each element of `input`, and writes the results to `output`.
pub fn map<'a, T: Plain, F: Function<T, Output: Plain>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    output: impl Into<SliceMut<'a, F::Output>>,
    function: F,
) -> Result
where
    kernels::map<T, F>: Listed<Crate>,
{
    let (input, output) = (input.into(), output.into());
    check_len("`map`", "the output", output.len(), input.len())?;
    launch_released(gpu, kernels::map::<T, F>(input, function, output))
}
