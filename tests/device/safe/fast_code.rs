//! The faster code is what a launch starts, and it gives the CPU's results.

use cust::gpu::Result;
use cust_core::embedded::{self, Role};
use test_kernels::safe::fast_code::*;
use test_support::Random;

use crate::{RELEASE, on_each_build};

fn unchecked(kernel: &str) -> String {
    let mut modules = embedded::split(RELEASE).1.into_iter().map(|it| (it.header.clone(), it));
    let found = modules.find(|(it, _)| it.role == Role::Unchecked && it.kernels[0].0 == kernel);
    found.expect(kernel).1.ptx().unwrap().unwrap()
}

#[track_caller]
fn assert_caught<T>(outcome: Result<T>, mark: &str) {
    let source = include_str!("../../kernels/src/safe/fast_code.rs");
    crate::panics::panic_in("fast_code.rs", source, mark, outcome);
}

#[test]
fn the_unchecked_entries_have_the_faster_code() {
    for (kernel, wanted, unwanted) in [
        ("four_each", "ld.global.nc.v4.b32", "membar"),
        ("copy_halves", "ld.global.nc.v4.b32", "ld.global.b"),
        ("copy_arrays", "ld.global.nc.b32", "global.b8"),
        ("count_bins", "red.global.add.u32", "atom.global.add"),
        ("around", "+16]", "membar"),
        ("every_pair", "ld.global.nc.v4.b32", ".local"),
        ("columns", "begin inline asm", "membar"),
        ("ranges", "+16]", "membar"),
        ("probe", "rem.u32", "rem.u64"),
        ("sums_of_squares", "shfl.sync.bfly", "shfl.sync.idx"),
    ] {
        let ptx = unchecked(kernel);
        assert!(ptx.contains(wanted) && !ptx.contains(unwanted), "{kernel}:\n{ptx}");
    }
}

#[test]
fn a_threads_elements_stop_at_any_edge_and_take_any_alignment() {
    on_each_build(|gpu| {
        let all = Vec::from_iter(0..1100);
        let x = gpu.upload(&all)?;
        for (start, len) in
            [0, 1, 4].into_iter().flat_map(|it| [1, 3, 4, 1023, 1029].map(|len| (it, len)))
        {
            let mut y = gpu.upload(&[7; 1100])?;
            gpu.launch(four_each(x.slice(start..), y.slice_mut(start..start + len)))?;
            let is_written = |i: u32| (start..start + len).contains(&(i as usize));
            let right = all.iter().map(|&i| if is_written(i) { 7 + 2 * i } else { 7 });
            assert_eq!(y.to_vec()?, Vec::from_iter(right), "{len} from {start}");
        }
        gpu.launch(four_each(x.slice(..1023), &mut gpu.zeros(1024)?))?;
        assert_caught(gpu.synchronize(), "four");

        for [rows, cols] in [[1, 1], [2, 8], [5, 23], [18, 264]] {
            let image = Random::new(1).vec(rows * cols, |random| random.u8(..));
            let mut y = gpu.zeros(rows * cols)?;
            gpu.launch(patch_each(gpu.upload(&image)?.rows(cols), y.rows_mut(cols)))?;
            assert_eq!(y.to_vec()?, Vec::from_iter(image.iter().map(|it| it ^ 1)));
        }
        Ok(())
    });
}

#[test]
fn structs_and_arrays_are_copied_whole() {
    on_each_build(|gpu| {
        let mut random = Random::new(2);
        let halves = random.vec(300, |random| Halves([(); 8].map(|()| random.u16(..))));
        let mut copy = gpu.upload(&[Halves([1; 8]); 300])?;
        gpu.launch(copy_halves(&gpu.upload(&halves)?, &mut copy))?;
        assert_eq!(copy.to_vec()?, halves);

        let arrays = random.vec(33, |random| [(); 70].map(|()| random.u16(..)));
        let mut copy = gpu.upload(&[[1; 70]; 33])?;
        gpu.launch(copy_arrays(&gpu.upload(&arrays)?, &mut copy))?;
        assert_eq!(copy.to_vec()?, arrays);
        Ok(())
    });
}

#[test]
fn an_update_whose_result_is_unused_still_counts() {
    on_each_build(|gpu| {
        let (bins, mut counts) = (Vec::from_iter((0..1000).map(|i| i % 3)), gpu.zeros(3)?);
        gpu.launch(count_bins(&gpu.upload(&bins)?, &mut counts).threads(512))?;
        assert_eq!(counts.to_vec()?, [334, 333, 333]);
        Ok(())
    });
}

#[test]
fn nth_skips_as_any_iterator_does() {
    on_each_build(|gpu| {
        for n in [0, 1, 3, 4, 4000, 1 << 59, usize::MAX] {
            let marked = |len: usize, rank: fn(usize) -> usize| {
                let is_marked = |i| rank(i) == n || rank(i).checked_sub(1) == Some(n);
                Vec::from_iter((0..len).map(|i| if is_marked(i) { i as u32 + 1 } else { 0 }))
            };
            let (mut row, mut chunks) = (gpu.zeros(128_040)?, gpu.zeros(14)?);
            gpu.launch(mark_in_row(n, row.rows_mut(128_040)))?;
            assert!(row.to_vec()? == marked(128_040, |i| i / 32), "{n}");
            gpu.launch(mark_in_chunk(n, &mut chunks))?;
            assert_eq!(chunks.to_vec()?, marked(14, |i| i % 4), "{n}");
        }
        Ok(())
    });
}

#[test]
fn an_index_that_wraps_is_still_checked() {
    on_each_build(|gpu| {
        let (ring, mut sums) = (gpu.upload(&[1, 10, 100, 1000, 10_000])?, gpu.zeros(3)?);
        gpu.launch(walk_back(&ring, 5, 7, &mut sums))?;
        assert_eq!(sums.to_vec()?, [21_112, 11_122, 11_221]);
        gpu.launch(walk_back(&ring, 6, 7, &mut sums))?;
        assert_caught(sums.to_vec(), "ring");
        gpu.launch(walk_back(&ring, 5, 1, &mut gpu.zeros(6)?))?;
        assert_caught(gpu.synchronize(), "ring");
        Ok(())
    });
}

#[test]
fn an_inclusive_range_ends_at_its_end() {
    on_each_build(|gpu| {
        let (least, most) = (i32::MIN, i32::MAX);
        let ranges = [[0, 0], [3, 2], [-5, 5], [250, 255], [most - 9, most], [least, least + 300]];
        let mut sums = gpu.zeros(ranges.len())?;
        gpu.launch(inclusive(&gpu.upload(&ranges)?, &mut sums))?;
        assert_eq!(sums.to_vec()?, ranges.map(inclusive_sums));

        let (values, mut sums) = (gpu.upload(&[1, 2, 3, 4, 5, 6])?, gpu.zeros(2)?);
        gpu.launch(around(&values, &mut sums))?;
        assert_eq!(sums.to_vec()?, [15, 20]);
        gpu.launch(around(values.slice(..5), &mut sums))?;
        assert_caught(sums.to_vec(), "around");
        Ok(())
    });
}

#[test]
fn an_array_in_registers_has_its_values() {
    on_each_build(|gpu| {
        let rows = Random::new(3).vec(5, |random| [(); 32].map(|()| random.u32(..)));
        let mut out = gpu.zeros(5)?;
        gpu.launch(every_pair(&gpu.upload(&rows)?, &mut out))?;
        let right = rows.iter().map(|row| fold_pairs(row.map(|it| it ^ 5)));
        assert_eq!(out.to_vec()?, Vec::from_iter(right));
        Ok(())
    });
}

#[test]
fn every_lane_gets_the_same_bits_of_a_sum() {
    on_each_build(|gpu| {
        let (values, mut sums) = (Random::new(4).vec(6400, |it| it.f32()), gpu.zeros(6400)?);
        gpu.launch(sums_of_squares(&gpu.upload(&values)?, &mut sums))?;
        for (values, sums) in values.chunks(32).zip(sums.to_vec()?.chunks(32)) {
            let right: f32 = values.iter().map(|it| it * it).sum();
            assert!(sums.iter().all(|&it| it == sums[0]) && (sums[0] - right).abs() < 1e-4);
        }
        Ok(())
    });
}

#[test]
fn reductions_keep_the_order_of_the_threads() {
    on_each_build(|gpu| {
        let mut random = Random::new(5);
        let maps = random.vec(128, |it| [(); 9].map(|()| [it.u32(..) | 1, it.u32(..)]));
        let mut out = gpu.zeros(128)?;
        gpu.launch(compose_all(&gpu.upload(&maps)?, &mut out))?;
        assert_eq!(out.to_vec()?, [maps.into_iter().reduce(compose).unwrap(); 128]);

        let (maps, mut out) = (random.vec(32, |it| [it.u16(..) | 1, it.u16(..)]), gpu.zeros(32)?);
        gpu.launch(compose_in_warp(&gpu.upload(&maps)?, &mut out))?;
        assert_eq!(out.to_vec()?, [maps.into_iter().reduce(compose_short).unwrap(); 32]);
        Ok(())
    });
}

#[test]
fn a_walk_down_a_column_takes_any_stride_and_count() {
    on_each_build(|gpu| {
        let values = Random::new(6).vec(2000, |random| random.u32(..) | 1);
        let (on_device, mut out) = (gpu.upload(&values)?, gpu.zeros(37)?);
        for (stride, count) in [0, 1, 41].into_iter().flat_map(|it| (0..40).map(move |n| (it, n))) {
            gpu.launch(columns(&on_device, stride, count, &mut out))?;
            let right = (0..37).map(|start| fold_column(&values, start, stride, count));
            assert_eq!(out.to_vec()?, Vec::from_iter(right), "{count} of {stride}");
        }
        Ok(())
    });
}

#[test]
fn an_element_that_is_written_often_keeps_the_last_value() {
    on_each_build(|gpu| {
        let (values, limits) = (gpu.upload(&[3, 1, 7, 5, 9])?, gpu.upload(&[0, 3, 7, 9])?);
        let mut found = gpu.upload(&[77; 4])?;
        gpu.launch(first_above(&values, &limits, &mut found))?;
        assert_eq!(found.to_vec()?, [0, 2, 4, u32::MAX]);
        Ok(())
    });
}

#[test]
fn a_range_from_an_index_keeps_its_ends_and_its_checks() {
    on_each_build(|gpu| {
        let values = Random::new(7).vec(44, |random| random.u32(..));
        let (on_device, mut out) = (gpu.upload(&values)?, gpu.zeros(40)?);
        for end in [0, 1, 2, 17, 45] {
            gpu.launch(ranges(&on_device, end, &mut out))?;
            assert_eq!(
                out.to_vec()?,
                Vec::from_iter((0..40).map(|i| fold_ranges(&values, i, end)))
            );
        }
        gpu.launch(ranges(&on_device, 46, &mut out))?;
        assert_caught(gpu.synchronize(), "behind");
        gpu.launch(ranges(on_device.slice(..43), 0, &mut out))?;
        assert_caught(gpu.synchronize(), "window");
        Ok(())
    });
}

#[test]
fn a_remainder_takes_all_32_bits_of_a_key() {
    on_each_build(|gpu| {
        let (table, keys) = ([1, 0, 1, 1, 0, 1, 1], [0, 2, 5, 1 << 31, u32::MAX]);
        let mut slots = gpu.zeros(5)?;
        gpu.launch(probe(&gpu.upload(&table)?, &gpu.upload(&keys)?, &mut slots))?;
        assert_eq!(slots.to_vec()?, [1, 4, 1, 4, 4]);
        Ok(())
    });
}
