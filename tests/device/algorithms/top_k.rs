//! `top_k` against a stable sort.

use std::cmp::Ordering;

use cuda_algorithms::*;
use cuda_algorithms_kernels::{Key, kernels};
use cust::Gpu;
use cust::gpu::{Listed, Result};
use test_support::Random;

use crate::{assert_refused, assert_same, poisoned, with_precompiled};

fn check<T: Key, Crate>(
    gpu: &Gpu,
    [rows, cols, k]: [usize; 3],
    mut make: impl FnMut(usize) -> T,
    compare: fn(&T, &T) -> Ordering,
) -> Result
where
    kernels::top_k<T>: Listed<Crate>,
{
    let all = Vec::from_iter((0..rows * (cols + 1)).map(&mut make));
    for order in [Order::Descending, Order::Ascending] {
        let (input, mut values, mut indices) =
            (gpu.upload(&all)?, poisoned(gpu, rows * k)?, poisoned(gpu, rows * k)?);
        let outputs =
            (values.view_mut([rows, k]).into_rows(), indices.view_mut([rows, k]).into_rows());
        top_k(gpu, input.rows(cols + 1).window(.., 1..), outputs.0, outputs.1, order)?;
        let (values, indices) = (values.to_vec()?, indices.to_vec()?);
        for (y, row) in all.chunks(cols + 1).map(|row| &row[1..]).enumerate() {
            let mut sorted = Vec::from_iter(0..cols);
            sorted.sort_by(|&a, &b| {
                if order == Order::Ascending {
                    compare(&row[a], &row[b])
                } else {
                    compare(&row[b], &row[a])
                }
            });
            assert_same(&indices[y * k..][..k], &sorted[..k]);
            assert!((0..k).all(|x| compare(&values[y * k + x], &row[sorted[x]]).is_eq()));
        }
    }
    Ok(())
}

#[test]
fn the_best_of_rows_of_any_length() {
    with_precompiled(|gpu| {
        let mut random = Random::new(1);
        let shapes = [
            [0, 4, 2],
            [2, 0, 0],
            [1, 1, 1],
            [9, 64, 8],
            [3, 100, 100],
            [2, 1300, 257],
            [2, 5000, 1024],
            [2, 40_003, 5],
        ];
        for shape in shapes {
            check(gpu, shape, |_| f32::from_bits(random.u32(..)), f32::total_cmp)?;
        }
        check(gpu, [3, 3000, 40], |_| f64::from_bits(random.u64(..)), f64::total_cmp)?;
        check(gpu, [3, 3000, 40], |_| random.i64(..), Ord::cmp)?;
        check(gpu, [3, 3000, 40], |_| f16::from_bits(random.u16(..)), f16::total_cmp)?;
        check(gpu, [3, 3000, 40], |_| bf16::from_bits(random.u16(..)), bf16::total_cmp)
    });
}

/// In the last, one thread sees only the least key, so the threshold lets nearly all through.
#[test]
fn ties_and_sorted_rows() {
    let rows: [fn(usize) -> u32; 4] =
        [|_| 0, |_| u32::MAX, |i| i as u32 / 3, |i| if i % 256 == 1 { 0 } else { i as u32 }];
    with_precompiled(|gpu| {
        rows.into_iter().try_for_each(|make| check(gpu, [1, 17_001, 200], make, Ord::cmp))
    });
}

#[test]
fn a_k_that_cannot_be_had_is_refused() {
    with_precompiled(|gpu| {
        let (input, mut values, mut indices) =
            (gpu.zeros::<u32>(2000)?, gpu.zeros(1025)?, gpu.zeros(1025)?);
        let mut run = |cols, k: usize, width: usize| {
            let outputs =
                (values.slice_mut(..k).rows_mut(k), indices.slice_mut(..width).rows_mut(width));
            top_k(gpu, input.slice(..cols).rows(cols), outputs.0, outputs.1, Order::Descending)
        };
        assert_refused(run(2000, 1025, 1025), "use `sort_pairs`");
        assert_refused(run(4, 5, 5), "rows of 4 do not have 5 elements");
        assert_refused(run(9, 5, 4), "both must have the size [1, 5]");
        Ok(())
    });
}
