//! Scans, and the algorithms that compact their output with a scan. Each reads its input once.

use cuda_algorithms_kernels::kernels::{self, plan};
use cuda_algorithms_kernels::{Function, Operator};
use cust::Gpu;
use cust::gpu::library::slice_address;
use cust::gpu::{Listed, Plain, Result, Slice, SliceMut};

use crate::launch::{check_len, check_room, clear, launch_released, processors};
use crate::scratch::{padded_size, with_scratch};

/// Runs `scan(slots, threads)` with zeroed look-back slots for one aggregate of type `A` per tile.
fn with_slots<A>(
    gpu: &Gpu,
    tiles: usize,
    scan: impl FnOnce(SliceMut<u64>, usize) -> Result,
) -> Result {
    let len = tiles * plan::slots::<A>();
    with_scratch(gpu, &[padded_size::<u64>(len)], |mut scratch| {
        let mut slots = scratch.take(len);
        // The first tile reads no slot.
        if tiles > 1 {
            clear(gpu, slots.reborrow())?;
        }
        scan(slots, tiles * plan::SCAN_THREADS)
    })
}

/// How many blocks take `len` elements. Tiles of a quarter of the size are quicker, if all can run at once.
/// Release 0.50.0's kernels keep their size, and their further blocks find nothing to do.
fn tiles(gpu: &Gpu, len: usize, tile: usize) -> Result<usize> {
    let small = len.div_ceil(tile / 4);
    Ok(if len > tile && small <= processors(gpu)? { small } else { len.div_ceil(tile) })
}

fn scan<T: Plain, Op: Operator<T>, Crate>(
    gpu: &Gpu,
    input: Slice<T>,
    output: SliceMut<T>,
    operator: Op,
    is_exclusive: bool,
) -> Result
where
    kernels::scan<T, Op>: Listed<Crate>,
{
    check_len("a scan", "the output", output.len(), input.len())?;
    let early = if input.is_empty() || slice_address(&output).is_multiple_of(16) { 0 } else { 3 };
    with_slots::<T>(
        gpu,
        tiles(gpu, input.len() + early, plan::scan_tile::<T>())?,
        |slots, threads| {
            launch_released(
                gpu,
                kernels::scan::<T, Op>(input, operator, is_exclusive, output, slots)
                    .threads(threads),
            )
        },
    )
}

/// Sets each element of `output` to the total of `input` up to and including the same index.
///
/// The grouping of tiles varies between runs, so floats may be rounded differently.
pub fn inclusive_scan<'a, T: Plain, Op: Operator<T>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    output: impl Into<SliceMut<'a, T>>,
    operator: Op,
) -> Result
where
    kernels::scan<T, Op>: Listed<Crate>,
{
    scan(gpu, input.into(), output.into(), operator, false)
}

/// Like [`inclusive_scan`], but leaves out the element itself, so the first result is the
/// operator's identity.
pub fn exclusive_scan<'a, T: Plain, Op: Operator<T>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    output: impl Into<SliceMut<'a, T>>,
    operator: Op,
) -> Result
where
    kernels::scan<T, Op>: Listed<Crate>,
{
    scan(gpu, input.into(), output.into(), operator, true)
}

/// Checks the outputs of a compaction, and returns its number of tiles, which is at least one.
fn compaction_tiles(
    gpu: &Gpu,
    call: &str,
    len: usize,
    tile: usize,
    room: usize,
    count: &SliceMut<usize>,
) -> Result<usize> {
    check_room(call, "an output", room, len)?;
    check_len(call, "the count", count.len(), 1)?;
    Ok(tiles(gpu, len, tile)?.max(1))
}

/// Copies the elements that pass `test` to the start of `output`, in order.
///
/// `output` needs room for all of `input`; the rest of it is left unchanged. The number of selected
/// elements goes to the one element of `count`, for a later kernel or for `Buffer::get`.
pub fn select<'a, T: Plain, F: Function<T, Output = bool>, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    output: impl Into<SliceMut<'a, T>>,
    count: impl Into<SliceMut<'a, usize>>,
    test: F,
) -> Result
where
    kernels::select<T, F>: Listed<Crate>,
{
    let (input, output, count) = (input.into(), output.into(), count.into());
    let tiles = compaction_tiles(
        gpu,
        "`select`",
        input.len(),
        plan::select_tile::<T>(),
        output.len(),
        &count,
    )?;
    with_slots::<usize>(gpu, tiles, |slots, threads| {
        launch_released(
            gpu,
            kernels::select::<T, F>(input, test, output, count, slots).threads(threads),
        )
    })
}

/// Like [`select`], but keeps the first of each run of consecutive equal elements.
pub fn unique<'a, T: Plain + PartialEq, Crate>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, T>>,
    output: impl Into<SliceMut<'a, T>>,
    count: impl Into<SliceMut<'a, usize>>,
) -> Result
where
    kernels::unique<T>: Listed<Crate>,
{
    let (input, output, count) = (input.into(), output.into(), count.into());
    let tiles = compaction_tiles(
        gpu,
        "`unique`",
        input.len(),
        plan::select_tile::<T>(),
        output.len(),
        &count,
    )?;
    with_slots::<usize>(gpu, tiles, |slots, threads| {
        launch_released(gpu, kernels::unique::<T>(input, output, count, slots).threads(threads))
    })
}

/// For each run of consecutive equal `keys`, writes its key to `run_keys` and the total of its
/// `values` to `totals`. The outputs and `count` are as for [`select`].
pub fn reduce_by_key<'a, K: Plain + PartialEq, T: Plain, Op: Operator<T>, Crate>(
    gpu: &Gpu,
    (keys, values): (impl Into<Slice<'a, K>>, impl Into<Slice<'a, T>>),
    (run_keys, totals): (impl Into<SliceMut<'a, K>>, impl Into<SliceMut<'a, T>>),
    count: impl Into<SliceMut<'a, usize>>,
    operator: Op,
) -> Result
where
    kernels::reduce_by_key<K, T, Op>: Listed<Crate>,
{
    const CALL: &str = "`reduce_by_key`";
    let (keys, values, run_keys, totals, count) =
        (keys.into(), values.into(), run_keys.into(), totals.into(), count.into());
    check_len(CALL, "the slice of values", values.len(), keys.len())?;
    check_room(CALL, "an output", run_keys.len().min(totals.len()), keys.len())?;
    check_len(CALL, "the count", count.len(), 1)?;
    // As in `tiles`, but two blocks fit on a multiprocessor.
    let is_small = keys.len() <= 2 * processors(gpu)? * plan::BY_KEY_SMALL_TILE;
    let tile = if is_small { plan::BY_KEY_SMALL_TILE } else { plan::BY_KEY_TILE };
    let tiles = keys.len().div_ceil(tile).max(1);
    with_slots::<plan::Run<T>>(gpu, tiles, |slots, threads| {
        let call = kernels::reduce_by_key::<K, T, Op>(
            keys, values, operator, run_keys, totals, count, slots,
        );
        launch_released(gpu, call.threads(threads))
    })
}
