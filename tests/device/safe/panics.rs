//! A panic is an `Err`, and the device stays usable.

use bench_kernels::programs;
use cust::error::KernelPanic;
use cust::gpu::Result;
use test_kernels::safe::launches::{greatest, step};
use test_kernels::safe::panics::*;
use test_support::{Random, in_own_process};

use crate::{RELEASE, assert_refused, on_each_build};

/// Checks the location of a panic against the line of `source` that ends in `// mark`.
#[track_caller]
pub fn panic_in<T>(file: &str, source: &str, mark: &str, outcome: Result<T>) -> KernelPanic {
    let report = outcome.err().expect("the kernel should have panicked");
    let panic = report.panic().unwrap_or_else(|| panic!("no panic in: {report}")).clone();
    let line = source.lines().nth(panic.line as usize - 1);
    let is_marked = line.is_some_and(|line| line.ends_with(&format!("// {mark}")));
    assert!(is_marked && panic.file.ends_with(file), "{report}");
    panic
}

#[track_caller]
pub fn panic_at<T>(mark: &str, outcome: Result<T>) -> KernelPanic {
    panic_in("panics.rs", include_str!("../../kernels/src/safe/panics.rs"), mark, outcome)
}

#[test]
fn after_1000_panicking_launches_the_next_is_right() {
    on_each_build(|gpu| {
        let (values, mut indices, mut gathered) =
            (gpu.upload(&[5, 6, 7])?, gpu.zeros(40)?, gpu.zeros(40)?);
        for launch in 0..1000 {
            gpu.write(&[3 + launch], indices.slice_mut(33..34))?;
            gpu.launch(gather(&values, &indices, &mut gathered))?;
            let panic = panic_at("gather", gathered.to_vec());
            assert_eq!(
                panic.message,
                format!("index out of bounds: the len is 3 but the index is {}", 3 + launch)
            );
            assert_eq!((&*panic.kernel, panic.thread), ("gather", [33, 0, 0]));
        }
        gpu.launch(gather(&values, &gpu.upload(&[2, 0, 1])?, gathered.slice_mut(..3)))?;
        assert_eq!(
            (&gathered.to_vec()?[..3], &values.to_vec()?[..]),
            (&[7, 5, 6][..], &[5, 6, 7][..])
        );
        Ok(())
    });
}

#[test]
fn many_threads_of_many_launches_give_one_report() {
    on_each_build(|gpu| {
        let (empty, indices, mut gathered) = (gpu.zeros(0)?, gpu.zeros(3000)?, gpu.zeros(3000)?);
        (0..5).try_for_each(|_| gpu.launch(gather(&empty, &indices, &mut gathered)))?;
        panic_at("gather", gpu.synchronize());
        assert_eq!(gathered.to_vec()?, [0; 3000]);
        Ok(())
    });
}

#[test]
fn a_read_outside_a_window_names_the_kernels_line() {
    on_each_build(|gpu| {
        let (matrix, mut value) = (gpu.zeros(16)?, gpu.zeros(1)?);
        for (row, col, message) in [
            (2, 0, "row 2 is out of bounds: there are 2 rows"),
            (0, 3, "the len is 3 but the index is 3"),
        ] {
            gpu.launch(read_at(matrix.rows(4).window(..2, ..3), row, col, &mut value))?;
            assert!(panic_at("read_at", value.to_vec()).message.ends_with(message));
        }
        Ok(())
    });
}

#[test]
fn loops_reductions_and_atomics_leave_the_device_usable() {
    on_each_build(|gpu| {
        gpu.launch(programs::saxpy(4, 1.0, &gpu.zeros(4)?, &mut gpu.zeros(3)?))?;
        assert_refused(gpu.synchronize(), "`y` is shorter than the loop");

        let values = gpu.upload(&[7u8; 2999])?;
        assert_refused(
            gpu.reduce(greatest::<u8>(3000, &values)),
            "the len is 2999 but the index is 2999",
        );
        assert_eq!(gpu.reduce(greatest::<u8>(2999, &values))?, 7);

        let (values, mut counter, mut most) =
            (gpu.upload(&[1.0, 3.0, 2.0])?, gpu.zeros(1)?, gpu.zeros(1)?);
        gpu.launch(greatest_of_tickets(4, &values, &mut counter, &mut most))?;
        panic_at("tickets", gpu.synchronize());
        assert_eq!(most.to_vec()?, [3.0]);
        Ok(())
    });
}

#[test]
fn a_panic_reaches_a_reader_of_what_another_stream_made_of_its_output() {
    on_each_build(|gpu| {
        let (indices, mut spoilt, mut copy) = (gpu.zeros(1)?, gpu.zeros(1)?, gpu.host_zeros(1)?);
        let (empty, other, idle) = (gpu.zeros(0)?, gpu.new_stream()?, gpu.new_stream()?);
        for is_noticed_first in [false, true] {
            gpu.launch(gather(&empty, &indices, &mut spoilt))?;
            if is_noticed_first {
                gpu.stream().synchronize().unwrap();
                idle.synchronize()?;
            }
            other.copy(&spoilt, &mut copy)?;
            panic_at("gather", copy.read());
            panic_at("gather", gpu.synchronize());
        }
        other.launch(step(&gpu.upload(&[2])?, 3, &mut copy))?;
        assert_eq!(*copy.read()?, [7]);
        idle.synchronize()
    });
}

#[test]
fn a_launch_by_name_reports_the_panic_too() {
    // Any wait in the context would take the report, another test's too.
    in_own_process(|| {
        let (raw, values) = (test_support::Gpu::load(RELEASE), test_support::upload(&[0usize; 2]));
        let (at, end) = (values.as_device_ptr(), values[1..].as_device_ptr());
        panic_at(
            "gather",
            test_support::run!(raw, "gather", 1, 256; at, 0usize, at, 1usize, end, 1usize),
        );
        test_support::run!(raw, "gather", 1, 256; at, 1usize, at, 1usize, end, 1usize).unwrap();
    });
}

#[test]
fn a_panic_after_a_barrier_leaves_the_device_usable() {
    on_each_build(|gpu| {
        let mut values = gpu.zeros(32)?;
        gpu.launch(read_past_a_tile(1, &mut values))?;
        assert_eq!(panic_at("tile", gpu.synchronize()).thread, [31, 0, 0]);
        gpu.launch(read_past_a_tile(0, &mut values))?;
        assert_eq!(values.to_vec()?, [1; 32]);
        Ok(())
    });
}

#[test]
fn one_launch_in_ten_of_a_tiled_kernel_has_a_bad_index() {
    const LEN: usize = 3 * 128;
    on_each_build(|gpu| {
        let random = &mut Random::new(16);
        // Only the last entry leads outside the table, and only a bad launch asks for it.
        let mut table = random.vec(99, |it| it.u32(..99));
        table.push(100);
        let (on_device, mut indices, mut out) =
            (gpu.upload(&table)?, gpu.zeros(LEN)?, gpu.zeros(LEN)?);
        for launch in 0..if gpu.device().is_emulated() { 200 } else { 10_000 } {
            let (mut chosen, place) = (random.vec(LEN, |it| it.u32(..99)), random.usize(..LEN));
            let (mark, thread) = match launch % 20 {
                9 => (Some(("fill", 100)), place % 128),
                19 => (Some(("after the tile", 99)), 127 - place % 128),
                _ => (None, 0),
            };
            mark.inspect(|&(_, index)| chosen[place] = index);
            gpu.write(&chosen, &mut indices)?;
            gpu.launch(look_up_and_mirror(&on_device, &indices, &mut out))?;
            if let Some((mark, _)) = mark {
                let panic = panic_at(mark, out.to_vec());
                assert_eq!((panic.block[0], panic.thread[0]), (place as u32 / 128, thread as u32));
            } else {
                let right = (0..LEN).map(|i| table[table[chosen[i ^ 1 ^ 127] as usize] as usize]);
                assert_eq!(out.to_vec()?, Vec::from_iter(right));
            }
        }
        Ok(())
    });
}

#[test]
fn no_loop_goes_on_without_the_vote_of_a_thread_that_panicked() {
    on_each_build(|gpu| {
        let (counts, mut rounds) = (gpu.upload(&[2, 5])?, gpu.zeros(64)?);
        for (by_warp, right) in [(0, [5, 5]), (1, [2, 5])] {
            gpu.launch(count_down_together(counts.slice(..1), by_warp, &mut rounds))?;
            assert_eq!(panic_at("count", gpu.synchronize()).thread, [32, 0, 0]);
            gpu.launch(count_down_together(&counts, by_warp, &mut rounds))?;
            assert_eq!(rounds.to_vec()?, right.map(|it| [it; 32]).concat());
        }
        Ok(())
    });
}

#[test]
fn threads_stop_waiting_for_one_that_panicked() {
    on_each_build(|gpu| {
        let (values, other) = (gpu.upload(&[1, 2, 3, 4])?, gpu.new_stream()?);
        for gpu in [gpu, &other] {
            gpu.launch(hold_a_lock(values.slice(..0), &mut gpu.zeros(1)?).threads(3))?;
            panic_at("lock", gpu.synchronize());
            gpu.launch(pass_on_a_turn(values.slice(..2), &mut gpu.zeros(1)?).threads(4 * 64))?;
            assert_eq!(panic_at("turn", gpu.synchronize()).block, [2, 0, 0]);
            let mut turn = gpu.zeros(1)?;
            gpu.launch(pass_on_a_turn(&values, &mut turn).threads(4 * 64))?;
            assert_eq!(turn.to_vec()?, [4]);
        }
        Ok(())
    });
}

/// Such a launch has no stream of a `Gpu`, through which the waiting threads could hear of it.
#[test]
fn launched_by_name_a_panic_that_others_wait_for_ends_the_context() {
    in_own_process(|| {
        let (raw, lock) = (test_support::Gpu::load(RELEASE), test_support::upload(&[0u32]));
        let at = lock.as_device_ptr();
        panic_at("lock", test_support::run!(raw, "hold_a_lock", 3, 1; at, 0usize, at, 1usize));
        lock.as_host_vec().unwrap_err();
    });
}
