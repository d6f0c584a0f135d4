//! The best few elements of each row.

use cuda_algorithms_kernels::Key;
use cuda_algorithms_kernels::kernels::{self, plan};
use cust::Gpu;
use cust::gpu::library::invalid;
use cust::gpu::{Listed, Result, Rows, RowsMut, Slice};

use crate::Order;
use crate::launch::{launch, processors};
use crate::scratch::{padded_size, with_scratch};

/// Writes the first `k` elements that a sort of each row would give, and their columns. So
/// `Order::Descending` finds the greatest. Of equal elements, the earlier comes first.
///
/// `k` is the width of `values` and `indices`: at most 1,024, and at most that of `input`.
pub fn top_k<T: Key, Crate>(
    gpu: &Gpu,
    input: Rows<T>,
    values: RowsMut<T>,
    indices: RowsMut<usize>,
    order: Order,
) -> Result
where
    kernels::top_k<T>: Listed<Crate>,
{
    let refuse = |detail| Err(invalid("`top_k`", detail));
    let ([rows, cols], [_, k]) = (input.size(), values.size());
    if [values.size(), indices.size()] != [[rows, k]; 2] {
        return refuse(format!(
            "the values are {:?} and the indices {:?}; both must have the size {:?}",
            values.size(),
            indices.size(),
            [rows, k]
        ));
    }
    if k > cols {
        return refuse(format!("rows of {cols} do not have {k} elements"));
    }
    if k > plan::MAX_K {
        return refuse(format!(
            "k is {k}, and can be at most {}; use `sort_pairs` for more",
            plan::MAX_K
        ));
    }
    if rows * k == 0 {
        return Ok(());
    }
    // Long rows are split into parts, whose winners make the rows of the next round.
    let (enough, shortest) = (8 * processors(gpu)?, (16 * k).max(8192));
    let parts_of = |cols: usize| (enough / rows).min(cols / shortest).max(cols.div_ceil(1 << 31));
    let rounds = std::iter::successors(Some(parts_of(cols)), |&parts| Some(parts_of(parts * k)));
    let rounds = Vec::from_iter(rounds.take_while(|&parts| parts > 1));
    let sizes = rounds
        .iter()
        .flat_map(|it| [padded_size::<T>, padded_size::<usize>].map(|size| size(rows * it * k)));
    let flip = if order == Order::Ascending { u64::MAX } else { 0 };
    with_scratch(gpu, &Vec::from_iter(sizes), |mut scratch| {
        let (mut input, mut earlier) = (input, Slice::from(scratch.take(0)).rows(1));
        for &parts in &rounds {
            let (mut values, mut indices) =
                (scratch.take(rows * parts * k), scratch.take(rows * parts * k));
            let winners = (values.reborrow().rows_mut(k), indices.reborrow().rows_mut(k));
            launch(
                gpu,
                kernels::top_k::<T>(input, earlier, parts as u32, flip, winners.0, winners.1)
                    .blocks(rows * parts),
            )?;
            (input, earlier) =
                (Slice::from(values).rows(parts * k), Slice::from(indices).rows(parts * k));
        }
        launch(gpu, kernels::top_k::<T>(input, earlier, 1, flip, values, indices).blocks(rows))
    })
}
