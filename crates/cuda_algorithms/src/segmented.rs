//! Combining each segment of a slice into one value.

use cuda_algorithms_kernels::Operator;
use cuda_algorithms_kernels::kernels::{self, plan};
use cust::Gpu;
use cust::gpu::{Listed, Plain, Result, Slice, SliceMut};

use crate::launch::{check_len, launch, processors};
use crate::scratch::{padded_size, with_scratch};

/// Enough elements to be worth a block.
const BLOCK_ELEMENTS: usize = 1 << 14;

/// Sets `totals[i]` to the total of `input[offsets[i]..offsets[i + 1]]`. An empty segment gives the
/// operator's identity.
///
/// `offsets` has one element more than `totals`. If they decrease, or pass the end of `input`, the
/// kernel panics. Floats are added in the same order in every run.
pub fn segmented_reduce<'a, T: Plain, Op: Operator<T>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    offsets: impl Into<Slice<'a, usize>>,
    totals: impl Into<SliceMut<'a, T>>,
    operator: Op,
) -> Result
where
    kernels::segmented_reduce<T, Op>: Listed<Crate>,
{
    let (input, offsets, totals) = (input.into(), offsets.into(), totals.into());
    check_len("`segmented_reduce`", "the slice of offsets", offsets.len(), totals.len() + 1)?;
    if totals.is_empty() {
        return Ok(());
    }
    let (segments, enough) = (totals.len(), 8 * processors(gpu)?);
    let run = |input: Slice<T>, offsets: Slice<usize>, parts: usize, totals: SliceMut<T>| {
        // The offsets are on the device, so the mean length has to do. With work to spare, a lane
        // takes several turns.
        let turns = (input.len() / (enough * BLOCK_ELEMENTS / 4)).clamp(1, 4);
        let mean = input.len() / totals.len();
        let wanted = (mean / plan::SEGMENT_LOADS / turns).max((mean / plan::SEGMENT_LOADS).min(8));
        let lanes = plan::Lanes::new(wanted, plan::SEGMENT_THREADS);
        let threads = totals.len() * lanes.count();
        let call = kernels::segmented_reduce::<T, Op>(
            input,
            offsets,
            operator,
            lanes,
            parts as u32,
            totals,
        );
        launch(gpu, call.threads(threads))
    };
    let parts = (4 * enough / segments).min(input.len() / segments / BLOCK_ELEMENTS);
    if parts <= 1 {
        return run(input, offsets, 1, totals);
    }
    with_scratch(gpu, &[padded_size::<T>(segments * parts)], |mut scratch| {
        let mut partials = scratch.take(segments * parts);
        run(input, offsets, parts, partials.reborrow())?;
        run(partials.into(), offsets.slice(..0), parts, totals)
    })
}
