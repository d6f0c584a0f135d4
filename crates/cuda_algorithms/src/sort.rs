//! Stable radix sorts.

use cuda_algorithms_kernels::kernels::plan::{
    DIGITS, NoValue, SORT_THREADS, Step, released_sort_tile, sort_tile,
};
use cuda_algorithms_kernels::{Function, Identity, Key, kernels};
use cust::Gpu;
use cust::gpu::{Listed, Plain, Result, Slice, SliceMut, library};

use crate::launch::{check_len, counting_blocks, launch_released};
use crate::scratch::{padded_size, with_scratch};

/// The most elements that one launch moves. It bounds the memory for the tiles' counts.
const PORTION: usize = 1 << 28;

/// The direction of a sort. Either way, equal keys keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The smallest key first.
    Ascending,
    /// The largest key first.
    Descending,
}

/// A value that [`sort_pairs`] can move with a key: any number of 32 or 64 bits.
pub trait Payload: Plain + crate::sealed::Sealed {
    #[doc(hidden)]
    type Bits: Plain;
}

macro_rules! payloads {
    ($bits:ty: $($type:ty),*) => { $(impl Payload for $type { type Bits = $bits; })* };
}

payloads!(u32: u32, i32, f32);
payloads!(u64: u64, i64, f64, usize, isize);

/// Sorts numbers in ascending order. Floats are ordered as by `total_cmp`.
pub fn sort<'a, K: Key, Crate>(gpu: &Gpu, keys: impl Into<SliceMut<'a, K>>) -> Result
where
    kernels::sort<K, Identity>: Listed<Crate>,
{
    sort_by(gpu, keys, Identity, Order::Ascending)
}

/// Like [`sort`], and moves each of `values` with its key.
pub fn sort_pairs<'a, K: Key, V: Payload, Crate>(
    gpu: &Gpu,
    keys: impl Into<SliceMut<'a, K>>,
    values: impl Into<SliceMut<'a, V>>,
) -> Result
where
    kernels::sort<K, Identity, V::Bits>: Listed<Crate>,
{
    sort_pairs_by(
        gpu,
        keys,
        library::cast::<V, V::Bits, _>(values.into()),
        Identity,
        Order::Ascending,
    )
}

/// Sorts elements of up to 128 bytes by the key that `key` returns. Each byte of the key takes one
/// pass.
pub fn sort_by<'a, T: Plain, F: Function<T, Output: Key>, Crate>(
    gpu: &Gpu,
    items: impl Into<SliceMut<'a, T>>,
    key: F,
    order: Order,
) -> Result
where
    kernels::sort<T, F>: Listed<Crate>,
{
    let (none, items) = items.into().split_at(0);
    sort_in_portions(gpu, items, library::cast::<T, NoValue, _>(none), key, order, PORTION)
}

/// Like [`sort_by`], and moves each of `values` with its element.
pub fn sort_pairs_by<'a, T: Plain, V: Plain, F: Function<T, Output: Key>, Crate>(
    gpu: &Gpu,
    items: impl Into<SliceMut<'a, T>>,
    values: impl Into<SliceMut<'a, V>>,
    key: F,
    order: Order,
) -> Result
where
    kernels::sort<T, F, V>: Listed<Crate>,
{
    let (items, values) = (items.into(), values.into());
    check_len("a sort of pairs", "the slice of values", values.len(), items.len())?;
    sort_in_portions(gpu, items, values, key, order, PORTION)
}

fn sort_in_portions<T: Plain, V: Plain, F: Function<T, Output: Key>, Crate>(
    gpu: &Gpu,
    mut items: SliceMut<T>,
    mut values: SliceMut<V>,
    key: F,
    order: Order,
    portion: usize,
) -> Result
where
    kernels::sort<T, F, V>: Listed<Crate>,
{
    let (len, places) = (items.len(), size_of::<F::Output>());
    let (tile, larger) = const { (released_sort_tile::<T, V>(), sort_tile::<T, V>()) };
    if len < 2 {
        return Ok(());
    }
    // Whole tiles of either size, since a partial tile counts its padding under the largest digit.
    let mut portion = portion.min(Step::LIMIT / 2).next_multiple_of(tile);
    while !portion.is_multiple_of(larger) {
        portion += tile;
    }
    let (start_count, tile_counts) =
        (2 * DIGITS * places, len.min(portion).div_ceil(tile) * DIGITS);
    let sizes = [
        padded_size::<T>(len),
        padded_size::<V>(len),
        padded_size::<u64>(start_count),
        padded_size::<u32>(tile_counts),
    ];
    with_scratch(gpu, &sizes, |mut scratch| {
        let (mut from, mut to) =
            ((items.reborrow(), values.reborrow()), (scratch.take(len), scratch.take(len)));
        let (mut starts, mut counts) =
            (scratch.take::<u64>(start_count), scratch.take::<u32>(tile_counts));
        gpu.clear(starts.reborrow())?;
        let mut run = |step,
                       blocks: usize,
                       from: (Slice<T>, Slice<V>),
                       to: &mut (SliceMut<T>, SliceMut<V>),
                       counts: SliceMut<u32>| {
            // SAFETY: the lengths agree, each move has zeroed counts, and no block counts 2^32 elements.
            let call = unsafe {
                kernels::sort::<T, F, V>(
                    step,
                    key,
                    from.0,
                    from.1,
                    to.0.reborrow(),
                    to.1.reborrow(),
                    starts.reborrow(),
                    counts,
                )
            };
            launch_released(gpu, call.threads(blocks * SORT_THREADS))
        };
        let all = (from.0.reborrow().into(), from.1.reborrow().into());
        run(Step::COUNT, counting_blocks(gpu, len, 12, 1 << 14)?, all, &mut to, counts.reborrow())?;
        run(
            Step::find_starts(order == Order::Descending),
            places,
            all,
            &mut to,
            counts.reborrow(),
        )?;
        for place in 0..places {
            let all: (Slice<T>, Slice<V>) = (from.0.reborrow().into(), from.1.reborrow().into());
            for (number, first) in (0..len).step_by(portion).enumerate() {
                let range = first..len.min(first + portion);
                let tiles = range.len().div_ceil(tile);
                let part = (
                    all.0.slice(range.clone()),
                    if size_of::<V>() == 0 { all.1 } else { all.1.slice(range) },
                );
                if tiles > 1 {
                    gpu.clear(counts.reborrow().slice(..tiles * DIGITS))?;
                }
                run(Step::move_portion(place, number), tiles, part, &mut to, counts.reborrow())?;
            }
            (from, to) = (to, from);
        }
        if places % 2 == 1 {
            gpu.copy(from.0, to.0)?;
            if size_of::<V>() != 0 {
                gpu.copy(from.1, to.1)?;
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With the real size of a portion, this takes a GPU and gigabytes.
    #[test]
    fn portions_go_on_where_the_last_one_ended() -> Result {
        let (gpu, mut random) = (Gpu::new()?, fastrand::Rng::with_seed(1));
        let mut expected: Vec<_> =
            (0..30_011u32).map(|index| (random.u32(..) & 0xff03_ffff, index)).collect();
        let (keys, values): (Vec<_>, Vec<_>) = expected.iter().copied().unzip();
        let (mut keys, mut values) = (gpu.upload(&keys)?, gpu.upload(&values)?);
        sort_in_portions(
            &gpu,
            (&mut keys).into(),
            (&mut values).into(),
            Identity,
            Order::Ascending,
            5000,
        )?;
        expected.sort();
        assert!(keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(expected));
        Ok(())
    }
}
