//! Combining all elements into one value.

use std::ops::Mul;

use cuda_algorithms_kernels::kernels::{self, plan};
use cuda_algorithms_kernels::{Function, Identity, Operator, Sum};
use cust::Gpu;
use cust::gpu::library::host_result;
use cust::gpu::{Listed, Plain, Result, Slice, SliceMut};

use crate::launch::{check_len, launch_released, processors};
use crate::scratch::{padded_size, with_scratch};

const BLOCKS_PER_PROCESSOR: usize = 8;

/// Runs `pass(earlier, partials, threads)` once or twice.
fn in_passes<A: Plain>(
    gpu: &Gpu,
    len: usize,
    result: SliceMut<A>,
    pass: impl Fn(Slice<A>, SliceMut<A>, usize) -> Result,
) -> Result {
    let blocks = len.div_ceil(plan::REDUCE_TILE).clamp(1, BLOCKS_PER_PROCESSOR * processors(gpu)?);
    // A second launch would take longer than a few more tiles.
    let blocks = if blocks <= 3 { 1 } else { blocks };
    with_scratch(gpu, &[padded_size::<A>(blocks)], |mut scratch| {
        let (mut partials, mut earlier) = (scratch.take(blocks), Slice::from(scratch.take(0)));
        if blocks > 1 {
            pass(earlier, partials.reborrow(), blocks * plan::REDUCE_THREADS)?;
            earlier = partials.into();
        }
        pass(earlier, result, plan::REDUCE_THREADS)
    })
}

fn reduce_to<T: Plain, F: Function<T, Output: Plain>, Op: Operator<F::Output>, Crate>(
    gpu: &Gpu,
    input: Slice<T>,
    result: SliceMut<F::Output>,
    function: F,
    operator: Op,
) -> Result
where
    kernels::reduce<T, Op, F>: Listed<Crate>,
{
    in_passes(gpu, input.len(), result, |earlier, partials, threads| {
        launch_released(
            gpu,
            kernels::reduce::<T, Op, F>(input, function, operator, earlier, partials)
                .threads(threads),
        )
    })
}

/// Combines all elements, and waits for the result. An empty input gives the operator's identity.
///
/// The order in which floats are added depends on the device and the alignment, but is the same in
/// every run.
pub fn reduce<'a, T: Plain, Op: Operator<T>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    operator: Op,
) -> Result<T>
where
    kernels::reduce<T, Op>: Listed<Crate>,
{
    map_reduce(gpu, input, Identity, operator)
}

/// Like [`reduce`], but first applies `function` to each element.
pub fn map_reduce<'a, T: Plain, F: Function<T, Output: Plain>, Op: Operator<F::Output>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    function: F,
    operator: Op,
) -> Result<F::Output>
where
    kernels::reduce<T, Op, F>: Listed<Crate>,
{
    host_result(gpu, |result| reduce_to(gpu, input.into(), result, function, operator))
}

/// Like [`reduce`], but writes to the one element of `result`, and does not wait.
pub fn reduce_into<'a, T: Plain, Op: Operator<T>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    result: impl Into<SliceMut<'a, T>>,
    operator: Op,
) -> Result
where
    kernels::reduce<T, Op>: Listed<Crate>,
{
    let result = result.into();
    check_len("`reduce_into`", "the result", result.len(), 1)?;
    reduce_to(gpu, input.into(), result, Identity, operator)
}

fn dot_to<T: Plain + Mul<Output = T>, Crate>(
    gpu: &Gpu,
    left: Slice<T>,
    right: Slice<T>,
    result: SliceMut<T>,
) -> Result
where
    Sum: Operator<T>,
    kernels::dot<T>: Listed<Crate>,
{
    check_len("`dot`", "the second vector", right.len(), left.len())?;
    in_passes(gpu, left.len(), result, |earlier, partials, threads| {
        launch_released(gpu, kernels::dot::<T>(left, right, earlier, partials).threads(threads))
    })
}

/// The dot product of two vectors. It waits for the result.
pub fn dot<'a, T: Plain + Mul<Output = T>, Crate>(
    gpu: &Gpu,
    left: impl Into<Slice<'a, T>>,
    right: impl Into<Slice<'a, T>>,
) -> Result<T>
where
    Sum: Operator<T>,
    kernels::dot<T>: Listed<Crate>,
{
    host_result(gpu, |result| dot_to(gpu, left.into(), right.into(), result))
}

/// Like [`dot`], but writes to the one element of `result`, and does not wait.
pub fn dot_into<'a, T: Plain + Mul<Output = T>, Crate>(
    gpu: &Gpu,
    left: impl Into<Slice<'a, T>>,
    right: impl Into<Slice<'a, T>>,
    result: impl Into<SliceMut<'a, T>>,
) -> Result
where
    Sum: Operator<T>,
    kernels::dot<T>: Listed<Crate>,
{
    let result = result.into();
    check_len("`dot_into`", "the result", result.len(), 1)?;
    dot_to(gpu, left.into(), right.into(), result)
}

fn extreme<T: Plain, F: Function<T, Output: Plain + PartialOrd>, Crate>(
    gpu: &Gpu,
    input: Slice<T>,
    key: F,
    is_greatest: bool,
) -> Result<Option<usize>>
where
    kernels::extreme<T, F>: Listed<Crate>,
{
    let found: plan::Found<F::Output> = host_result(gpu, |result| {
        in_passes(gpu, input.len(), result, |earlier, partials, threads| {
            launch_released(
                gpu,
                kernels::extreme::<T, F>(input, key, is_greatest, earlier, partials)
                    .threads(threads),
            )
        })
    })?;
    Ok((found.index != usize::MAX).then_some(found.index))
}

macro_rules! extremes {
    ($($name:ident $by:ident $word:literal $is_greatest:literal;)*) => {$(
        #[doc = concat!("The index of the first ", $word, " element, ignoring NaNs; `None` if there is none.")]
        /// It waits for the result.
        pub fn $name<'a, T: Plain + PartialOrd, Crate>(gpu: &Gpu, input: impl Into<Slice<'a, T>>) -> Result<Option<usize>>
        where
            kernels::extreme<T, Identity>: Listed<Crate>,
        {
            $by(gpu, input, Identity)
        }

        #[doc = concat!("Like [`", stringify!($name), "`], but compares the key that `key` returns for each element.")]
        pub fn $by<'a, T: Plain, F: Function<T, Output: Plain + PartialOrd>, Crate>(
            gpu: &Gpu,
            input: impl Into<Slice<'a, T>>,
            key: F,
        ) -> Result<Option<usize>>
        where
            kernels::extreme<T, F>: Listed<Crate>,
        {
            extreme(gpu, input.into(), key, $is_greatest)
        }
    )*};
}

extremes! {
    argmin argmin_by "minimum" false;
    argmax argmax_by "maximum" true;
}
