//! Counting elements by bin.

use cuda_algorithms_kernels::kernels::{self, plan};
use cuda_algorithms_kernels::{Bin, Function};
use cust::Gpu;
use cust::gpu::{Listed, Plain, Result, Slice, SliceMut};

use crate::launch::{clear, counting_blocks, launch_released};

/// Sets each element of `counts` to the number of elements for which `bin_of` returns its index. An
/// element with no bin, or with a bin past the end of `counts`, is not counted.
///
/// For bytes, pass [`Identity`](crate::Identity) as `bin_of`. Up to 8,223 bins are counted in
/// shared memory.
pub fn histogram<'a, T: Plain, F: Function<T, Output: Bin>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    counts: impl Into<SliceMut<'a, u64>>,
    bin_of: F,
) -> Result
where
    kernels::histogram<T, F>: Listed<Crate>,
{
    let (input, mut counts) = (input.into(), counts.into());
    clear(gpu, counts.reborrow())?;
    if input.is_empty() {
        return Ok(());
    }
    let threads = counting_blocks(gpu, input.len(), 3, 1 << 16)? * plan::HISTOGRAM_THREADS;
    launch_released(gpu, kernels::histogram::<T, F>(input, bin_of, counts).threads(threads))
}
