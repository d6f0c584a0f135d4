//! Cells and appending, against the CPU, and the races that the checker must report.

use std::fmt::Debug;

use cust::Gpu;
use cust::gpu::{Plain, Result};
use test_kernels::safe::cells::*;
use test_support::{Random, assert_refused, in_own_process_with, poison};

use crate::panics::panic_in;
use crate::{DEV, RELEASE, on_each_build};

const SOURCE: &str = include_str!("../../kernels/src/safe/cells.rs");

pub fn record(random: &mut Random) -> Record {
    Record(random.u8(..), random.u64(..), [(); 3].map(|()| random.u16(..)))
}

#[test]
fn cells_take_values_of_any_size_at_checked_indices() {
    fn inputs<T: Plain + Debug>(
        make: impl FnMut(&mut Random) -> T,
    ) -> (Vec<usize>, Vec<T>, Vec<T>) {
        let (mut random, mut order) = (Random::new(1), Vec::from_iter(0..301));
        random.shuffle(&mut order);
        let (values, mut expected) = (random.vec(299, make), vec![poison(); 301]);
        order.iter().zip(&values).for_each(|(&to, &value)| expected[to] = value);
        (order, values, expected)
    }
    macro_rules! check {
        ($gpu:ident, $type:ty, $make:expr) => {
            let (order, values, expected) = inputs::<$type>($make);
            let (order, values) = ($gpu.upload(&order)?, $gpu.upload(&values)?);
            let mut cells = $gpu.upload(&vec![poison(); 301])?;
            $gpu.launch(scatter::<$type>(299, &order, &values, &mut cells))?;
            assert_eq!(cells.to_vec()?, expected);
            $gpu.launch(scatter::<$type>(299, &order, &values, cells.slice_mut(..200)))?;
            panic_in("cells.rs", SOURCE, "scatter", cells.to_vec());
        };
    }
    on_each_build(|gpu| {
        check!(gpu, u8, |random| random.u8(..));
        check!(gpu, [u8; 3], |random| [(); 3].map(|()| random.u8(..)));
        check!(gpu, Record, record);
        check!(gpu, [u32; 100], |random| [(); 100].map(|()| random.u32(..)));

        let mut words = gpu.upload(&[0x0101_0101; 50])?;
        gpu.launch(add_to_bytes(199, &mut words))?;
        assert_eq!(words.slice(..).cast::<u8>().to_vec()?, Vec::from_iter((1..=199).chain([1])));
        Ok(())
    });
}

#[test]
fn cells_with_their_barriers_are_right() {
    on_each_build(|gpu| {
        let mut expected = Random::new(2).vec(2 * 151, |random| random.u16(..));
        let mut keys = gpu.upload(&expected)?;
        gpu.launch(sort_by_swaps::<true>(keys.rows_mut(151)).blocks(2))?;
        expected.chunks_mut(151).for_each(<[u16]>::sort);
        assert_eq!(keys.to_vec()?, expected);

        let (mut scratch, mut out) = (gpu.zeros(128)?, gpu.zeros(128)?);
        gpu.launch(rotate_in_warps::<true>(&mut scratch, &mut out))?;
        let expected = (0..128).map(|i| i / 32 * 32 + (i + 1) % 32);
        assert!(expected.map(|i| Record(i as u8, 3 * i, [i as u16; 3])).eq(out.to_vec()?));
        Ok(())
    });
}

#[test]
fn without_its_barrier_each_is_reported_with_both_lines() {
    in_own_process_with(
        "",
        &[("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_CHECK", "race")],
        || {
            let report = |ptx, launch: fn(&Gpu) -> Result| {
                let gpu = Gpu::open(ptx).unwrap();
                let report = launch(&gpu).and_then(|()| gpu.synchronize()).unwrap_err().to_string();
                assert!(
                    report.contains("data race") && report.matches("safe/cells.rs:").count() >= 2,
                    "{report}"
                );
                report
            };
            for ptx in [RELEASE, DEV] {
                report(ptx, |gpu| {
                    let mut keys = gpu.upload(&Vec::from_iter((0..151).rev()))?;
                    gpu.launch(sort_by_swaps::<false>(keys.rows_mut(151)).blocks(1))
                });
                let report = report(ptx, |gpu| {
                    gpu.launch(rotate_in_warps::<false>(&mut gpu.zeros(64)?, &mut gpu.zeros(64)?))
                });
                for mark in ["// write", "// read"] {
                    let line = 1 + SOURCE.lines().position(|line| line.ends_with(mark)).unwrap();
                    assert!(report.contains(&format!("safe/cells.rs:{line}")), "{report}");
                }
            }
        },
    );
}

#[test]
fn a_race_on_an_index_stays_within_bounds() {
    for ptx in [RELEASE, DEV] {
        let gpu = Gpu::open(ptx).unwrap();
        let _bounds_only = gpu
            .device()
            .is_emulated()
            .then(|| cust::emulator::set("WARPSMITH_CHECK", "memory").unwrap());
        let threads = if gpu.device().is_emulated() { 5000 } else { 50_000_000 };
        let (mut index, mut table) = (gpu.zeros(1).unwrap(), gpu.zeros(300).unwrap());
        gpu.launch(race_on_an_index(threads, &mut index, table.slice_mut(100..200))).unwrap();
        let table = table.to_vec().unwrap();
        assert_eq!([&table[..100], &table[200..]], [[0; 100]; 2]);
    }
}

#[test]
fn every_value_is_appended_once_and_a_full_output_is_an_error() {
    on_each_build(|gpu| {
        let values = Random::new(3).vec(3001, |random| random.u32(..60_000));
        let expected = |is_first: bool, divisor| {
            let kept = (0..3001)
                .filter(|&i| (i % 3 == 0) == is_first && values[i].is_multiple_of(divisor));
            Vec::from_iter(kept.map(|i| Record(1, i as u64, [values[i] as u16; 3])))
        };
        let expected = [expected(true, 2), expected(false, 7)];
        let (input, mut counts) = (gpu.upload(&values)?, gpu.upload(&[0, 5])?);
        let (mut first, mut second) =
            (gpu.zeros(expected[0].len())?, gpu.zeros(5 + expected[1].len())?);
        let mut launch = || {
            let (a, b) = counts.slice_mut(..).split_at(1);
            gpu.launch(keep_multiples(3001, &input, [2, 7], (&mut first, a), (&mut second, b)))?;
            Ok((counts.to_vec()?, [first.to_vec()?, second.slice(5..).to_vec()?]))
        };
        let (totals, mut found) = launch()?;
        found.iter_mut().for_each(|list| list.sort_by_key(|it| it.1));
        assert_eq!(totals, [expected[0].len() as u32, 5 + expected[1].len() as u32]);
        assert_eq!(found, expected);
        let message = panic_in("cells.rs", SOURCE, "push", launch()).message;
        assert!(message.contains("is full: it has room for"), "{message}");

        let (none, both) = counts.slice_mut(..).split_at(0);
        let call = keep_multiples(1, &input, [2, 7], (&mut first, none), (&mut second, both));
        assert_refused(gpu.launch(call), "a count of exactly one element");
        Ok(())
    });
}

#[test]
fn fetch_update_loses_no_change() {
    on_each_build(|gpu| {
        let (mut products, mut peak) = (gpu.upload(&[1u64; 6])?, gpu.zeros(1)?);
        gpu.launch(update_atomics([11, 45], products.rows_mut(3), &mut peak))?;
        let mut expected = [1u64; 6];
        for (row, col) in (0..11).flat_map(|row| (0..45).map(move |col| (row, col))) {
            let product = &mut expected[row % 2 * 3 + col % 3];
            *product = product.wrapping_mul(2 * (row + col) as u64 + 1);
        }
        assert_eq!((products.to_vec()?, peak.get(0)?), (expected.to_vec(), 440.0));
        Ok(())
    });
}
