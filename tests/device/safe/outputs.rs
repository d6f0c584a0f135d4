//! Views of more axes, rows and tiles of warps and blocks, and walking an output more than once.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cust::Gpu;
use test_kernels::safe::outputs::*;
use test_support::{Random, assert_refused};

use crate::panics::panic_in;
use crate::{RELEASE, on_each_build};

const SOURCE: &str = include_str!("../../kernels/src/safe/outputs.rs");

/// Every index of `size`, in row-major order.
fn indices<const N: usize>(size: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    (0..size.iter().product()).map(move |flat: usize| {
        std::array::from_fn(|axis| flat / size[axis + 1..].iter().product::<usize>() % size[axis])
    })
}

fn numbers<const N: usize>(size: [usize; N]) -> Vec<u32> {
    Vec::from_iter(
        indices(size).map(|index| 1 + index.iter().fold(0, |all, it| 100 * all + it) as u32),
    )
}

#[test]
fn each_element_of_a_window_of_a_volume_has_one_thread() {
    on_each_build(|gpu| {
        for size @ [planes, rows, cols] in
            [[1, 1, 1], [5, 11, 37], [9, 26, 66], [0, 3, 3], [3, 0, 3]]
        {
            // The input's first two axes change places, and the output has a margin.
            let values = Random::new(1).vec(planes * rows * cols, |random| random.u32(..1000));
            let at = |z, y, x| values[(y * planes + z) * cols + x];
            let whole = size.map(|len| len + 2);
            let expected = Vec::from_iter(indices(whole).map(|index| {
                let index @ [z, y, x] = index.map(|it| it.wrapping_sub(1));
                let sum = || {
                    at(z, y, x)
                        + if z + 1 < planes { at(z + 1, y, x) } else { 7 }
                        + at(z.max(1) - 1, 0, cols - 1)
                };
                if (0..3).all(|axis| index[axis] < size[axis]) { 3 * sum() } else { 0 }
            }));
            let (buffer, mut sum) = (gpu.upload(&values)?, gpu.zeros(expected.len())?);
            let (input, inner) = (
                buffer.slice(..).strided(size, [cols, planes * cols, 1]),
                size.map(|len| 1..len + 1),
            );
            gpu.launch(add_volume::<1, 1, 1>(input, sum.view_mut(whole).window(inner.clone())))?;
            gpu.launch(add_volume::<4, 1, 1>(input, sum.view_mut(whole).window(inner.clone())))?;
            gpu.launch(add_volume::<2, 3, 2>(input, sum.view_mut(whole).window(inner)))?;
            assert_eq!(sum.to_vec()?, expected);
        }
        let (short, mut sum) = (gpu.zeros(8)?, gpu.zeros(12)?);
        gpu.launch(add_volume::<1, 1, 1>(short.view([2, 2, 2]), sum.view_mut([3, 2, 2])))?;
        let message = panic_in("outputs.rs", SOURCE, "volume", sum.to_vec()).message;
        assert_eq!(message, "plane 2 is out of bounds: there are 2 planes");
        let (input, mut deep) =
            (short.slice(..).strided([70_000, 1, 1], [0; 3]), gpu.zeros(70_000)?);
        assert_refused(
            gpu.launch(add_volume::<1, 1, 1>(input, deep.view_mut([70_000, 1, 1]))),
            "at most 65535 planes",
        );
        Ok(())
    });
}

#[test]
fn four_axes_can_broadcast_an_input() {
    on_each_build(|gpu| {
        let size = [3, 10, 7, 6];
        let values = Random::new(2).vec(10 * 6, |random| random.u32(..1000));
        let (input, mut sum) = (gpu.upload(&values)?, gpu.zeros(size.iter().product())?);
        gpu.launch(add_batch(input.slice(..).strided(size, [0, 6, 0, 1]), sum.view_mut(size)))?;
        assert!(indices(size).map(|[_, z, _, x]| 2 * values[6 * z + x]).eq(sum.to_vec()?));
        Ok(())
    });
}

#[test]
fn outputs_of_different_ranks_share_a_grid() {
    on_each_build(|gpu| {
        for (len, plane, size) in
            [(5, [9, 19], [3, 5, 9]), (3000, [2, 2], [4, 1, 1]), (7, [3, 3], [0, 5, 5])]
        {
            let zeros = |size: &[usize]| gpu.zeros(size.iter().product());
            let (mut line, mut image, mut tiles) = (zeros(&[len])?, zeros(&plane)?, zeros(&plane)?);
            let mut volume = zeros(&size)?;
            gpu.launch(number_all(
                &mut line,
                image.view_mut(plane),
                volume.view_mut(size),
                tiles.rows_mut(plane[1]),
            ))?;
            assert_eq!(
                [line.to_vec()?, image.to_vec()?, tiles.to_vec()?],
                [numbers([len]), numbers(plane), numbers(plane)]
            );
            assert_eq!(volume.to_vec()?, numbers(size));
            gpu.clear(&mut volume)?;
            gpu.launch(number_by_loop(size, volume.view_mut(size)))?;
            assert_eq!(volume.to_vec()?, numbers(size));
        }
        Ok(())
    });
}

#[test]
fn rows_and_tiles_belong_to_warps_and_blocks() {
    on_each_build(|gpu| {
        for size @ [rows, cols] in [[1, 1], [23, 70], [101, 5]] {
            let [mut a, mut b, mut c] =
                [gpu.zeros(rows * cols)?, gpu.zeros(rows * cols)?, gpu.zeros(rows * cols)?];
            gpu.launch(number_owners(a.rows_mut(cols), b.rows_mut(cols), c.rows_mut(cols)))?;
            let origins =
                |h, w| indices(size).map(move |[y, x]| (100 * (y / h * h) + x / w * w + 1) as u32);
            assert_eq!(a.to_vec()?, numbers(size));
            assert!(origins(5, 9).eq(b.to_vec()?) && origins(7, 33).eq(c.to_vec()?));
        }
        let values = Random::new(3).vec(7 * 32, |random| random.u32(..1000));
        let (input, mut sums) = (gpu.upload(&values)?, gpu.zeros(7)?);
        gpu.launch(sum_rows(input.rows(32), &mut sums).threads_2d(7, 32))?;
        let extra = |row| if row % 4 == 1 || row == 6 { 32 * 256 } else { 0 };
        assert!(
            (0..7)
                .map(|row| values[32 * row..][..32].iter().sum::<u32>() + extra(row))
                .eq(sums.to_vec()?)
        );
        Ok(())
    });
}

#[test]
fn an_output_can_be_walked_from_both_ends_and_indexed() {
    let expected = |len: usize, owner: fn(usize) -> usize| {
        let mut all = Vec::from_iter(0..len as u32);
        for thread in 0..64 {
            if let [first, middle @ .., last] =
                &Vec::from_iter((0..len).filter(|&i| owner(i) == thread))[..]
            {
                all.swap(*first, *last);
                for (k, &i) in middle.iter().enumerate() {
                    all[i] += (1000 * (k + 1) + 100_000 * (middle.len() - k)) as u32;
                }
            }
        }
        all
    };
    on_each_build(|gpu| {
        for len in [1, 33, 64, 158] {
            let count = || gpu.upload(&Vec::from_iter(0..len as u32));
            let [mut runs, mut row, mut strided] = [count()?, count()?, count()?];
            gpu.launch(walk_ends(&mut runs, row.rows_mut(len), &mut strided))?;
            assert_eq!(runs.to_vec()?, expected(len, |i| i / 5));
            assert_eq!(
                [row.to_vec()?, strided.to_vec()?],
                [(); 2].map(|()| expected(len, |i| i % 32))
            );
        }
        let mut patch = gpu.upload(&Vec::from_iter(10..22))?;
        let mut planes = gpu.upload(&[1, 2, 3, 4, 5, 6])?;
        gpu.launch(walk_patches(patch.rows_mut(4), planes.rows_mut(3)))?;
        assert_eq!(patch.to_vec()?, [5, 1, 2, 1, 4, 5, 6, 4, 2, 1, 2, 0]);
        assert_eq!(planes.to_vec()?, [4, 0, 6, 1, 2, 3]);
        gpu.launch(index_past_the_end(planes.slice_mut(..5)))?;
        panic_in("outputs.rs", SOURCE, "index", planes.to_vec());
        Ok(())
    });
}

#[test]
fn a_kernels_cast_checks_alignment_and_length() {
    on_each_build(|gpu| {
        let bytes = Random::new(4).vec(3 * 12, |random| random.u8(..));
        let (input, mut sums) = (gpu.upload(&bytes)?, gpu.zeros(3)?);
        for (cols, cause) in [(1..9, "not aligned"), (0..6, "6 bytes are not a whole number")] {
            gpu.launch(sum_words(input.rows(12).window(.., cols), &mut sums))?;
            assert!(panic_in("outputs.rs", SOURCE, "cast", sums.to_vec()).message.contains(cause));
        }
        gpu.launch(sum_words(input.rows(12).window(.., 4..), &mut sums))?;
        let word = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap());
        assert_eq!(sums.to_vec()?, [0, 12, 24].map(|row| word(row + 4) ^ word(row + 8)));
        // The host's casts cancel.
        let view = input.view([3, 12]).window([0..3, 4..12]).cast::<[u16; 2]>().cast();
        let before = sums.to_vec()?;
        gpu.launch(sum_words(view, &mut sums))?;
        gpu.launch(sum_words(
            input.rows(12).window(..1, 4..).cast::<u32>().cast(),
            sums.slice_mut(..1),
        ))?;
        assert_eq!(sums.to_vec()?, before);
        Ok(())
    });
}

#[test]
fn the_host_refuses_views_that_overlap_or_overrun() {
    let gpu = Gpu::open(RELEASE).unwrap();
    let mut buffer = gpu.zeros::<u16>(24).unwrap();
    macro_rules! refused {
        ($view:expr, $cause:literal) => {
            let panic = catch_unwind(AssertUnwindSafe(|| _ = $view)).expect_err($cause);
            assert!(panic.downcast_ref::<String>().unwrap().contains($cause), "{panic:?}");
        };
    }
    refused!(buffer.view([2, 3, 5]), "do not have the size");
    refused!(buffer.view([1 << 61, 8, 3]), "do not have the size");
    refused!(buffer.slice(..).strided([2, 3, 4], [13, 4, 1]), "needs 25 values");
    refused!(buffer.slice(..).strided([3, 1, 1], [1 << 63, 0, 1]), "more values than memory");
    refused!(buffer.slice(..).strided([2, 3], [6, 2]), "that is not 1");
    refused!(buffer.slice_mut(..).strided([2, 3, 4], [0, 4, 1]), "may overlap");
    refused!(buffer.slice_mut(..).strided([2, 3, 4], [11, 4, 1]), "may overlap");
    refused!(buffer.slice_mut(..).strided([2, 2, 4], [4, 4, 1]), "may overlap");
    refused!(buffer.view([2, 3, 4]).window([0..2, 1..4, 0..4]), "out of range");
    refused!(buffer.slice(1..5).cast::<u32>(), "not aligned");
    refused!(buffer.rows(3).window(.., ..2).cast::<u32>(), "6 bytes are not a whole number");
}
