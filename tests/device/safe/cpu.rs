//! What only the CPU device does. The build would refuse most of these kernels, so they have no PTX.

use std::mem::MaybeUninit;

use bench_kernels::programs::{WEIGHTS, convolve};
use cuda_std::atomic::{AtomicU32, Ordering::Relaxed};
use cuda_std::prelude::*;
use cust::Gpu;
use cust::gpu::Result;
use test_support::{
    Random, assert_refused, in_own_process, in_own_process_with, output_of_own_process,
};

use crate::panics::panic_in;

const SOURCE: &str = include_str!("cpu.rs");

#[kernel]
fn diverge(block: Block<64>, case: u32, out: Out<u32>) {
    let (thread, warp) = (block.thread(), block.warp());
    match case {
        0 if thread < 40 => block.sync(),  // some return
        1 if thread >= 32 => block.sync(), // a warp returns
        2 if thread > 0 => block.sync(),   // the first returns
        3 if thread < 9 => _ = block.sum(1),
        3 => _ = block.sum(1),                          // two calls
        4 if thread % 32 < 7 => _ = warp.shuffle(1, 0), // some lanes
        5 if thread < 7 => _ = warp.ballot(true),       // warp and block
        5 => block.sync(),
        6 => block.tile([1, 8 + thread], |_, _| 0, |_| ()), // two sizes
        7 => block.shared(
            [8, 8],
            |_, _| 0,
            |mut tile| {
                tile.update_window(0..thread, 0..8, |_, _, _, it| *it = 1); // two ranges
            },
        ),
        8 => {
            for _ in 0..=thread / 63 {
                block.sync(); // two trip counts
            }
        }
        99 => out.for_each(|(_, out)| *out = block.sum(1)),
        _ => {}
    }
}

#[test]
fn threads_that_diverge_at_a_collective_get_a_report() -> Result {
    let (cpu, cases) = (
        Gpu::cpu()?,
        [
            ("some return", "only 40 of the block's 64 threads"),
            ("a warp returns", "only 32 of the block's 64 threads"),
            ("the first returns", "has returned without making this call"),
            ("two calls", "this thread waits here, and thread 0 at"),
            ("some lanes", "only 7 of a warp's 32 lanes"),
            ("warp and block", "and thread 7 waits at"),
            ("two sizes", "different tiles, sizes or ranges"),
            ("two ranges", "different tiles, sizes or ranges"),
            ("two trip counts", "only 1 of the block's 64 threads"),
        ],
    );
    let mut out = cpu.zeros(640)?;
    for (case, (mark, cause)) in (0..).zip(cases) {
        cpu.launch(diverge(case, &mut out))?;
        let message = panic_in("cpu.rs", SOURCE, mark, cpu.synchronize()).message;
        assert!(message.contains(cause), "{mark}: {message}");
    }
    cpu.launch(diverge(99, &mut out))?;
    assert_eq!(out.to_vec()?, [64; 640]);
    Ok(())
}

#[kernel]
fn needs_a_gpu(case: u32, out: Out<u32>) {
    #[cuda_std::address_space(shared)]
    static mut SLOT: MaybeUninit<u32> = MaybeUninit::uninit();
    // SAFETY: the block's first thread alone writes the slot.
    out.for_each(|(i, out)| unsafe {
        match case {
            0 => asm!("trap;"),
            1 => *out = cuda_std::warp::activemask(),
            _ => (&raw mut SLOT).write(MaybeUninit::new(7 + i as u32)),
        }
    });
}

#[test]
fn what_it_cannot_run_is_an_error_that_names_the_way_out() {
    // Another test's launch could take the blame for the static.
    in_own_process(|| {
        let cpu = Gpu::cpu().unwrap();
        for (case, cause) in (0..).zip(["inline PTX", "`activemask`", "`SLOT`"]) {
            cpu.launch(needs_a_gpu(case, &mut cpu.zeros(1).unwrap())).unwrap();
            let outcome = cpu.synchronize();
            assert_refused(outcome.clone(), cause);
            assert_refused(outcome, "WARPSMITH_DEVICE=emulator");
        }
    });
}

#[kernel]
fn coordinates(_: Block2<3, 5>, bad: usize, out: Out2<[u32; 4]>) {
    for ([_, col], out) in out {
        assert!(col != bad); // column
        let (thread, block) = (thread::thread_idx(), thread::block_idx());
        *out = [thread.x, thread.y, block.x, block.y];
    }
}

#[test]
fn a_loop_across_blocks_keeps_each_threads_coordinates_and_goes_on_after_a_panic() -> Result {
    let (cpu, [rows, cols]) = (Gpu::cpu()?, [29, 1003]);
    for bad in [usize::MAX, 0, 507] {
        let mut out = cpu.upload(&vec![[9; 4]; rows * cols])?;
        cpu.launch(coordinates(bad, out.rows_mut(cols)))?;
        if bad < cols {
            let panic = panic_in("cpu.rs", SOURCE, "column", cpu.synchronize());
            assert_eq!(panic.block[0] * 5 + panic.thread[0], bad as u32);
        }
        let right = (0..rows * cols).map(|i| match [i / cols, i % cols] {
            [_, col] if col == bad => [9; 4],
            [row, col] => [col % 5, row % 3, col / 5, row / 3].map(|it| it as u32),
        });
        assert_eq!(out.to_vec()?, Vec::from_iter(right));
    }
    Ok(())
}

/// Each thread waits for the one after it, and then all blocks wait for each other.
#[kernel]
fn wait_for_later_threads(block: Block<40>, grid: Grid, turns: &[AtomicU32], all: &AtomicU32) {
    let turn = &turns[block.index()];
    while turn.load(Relaxed) as usize != 39 - block.thread() {}
    turn.fetch_add(1, Relaxed);
    all.fetch_add(1, Relaxed);
    while (all.load(Relaxed) as usize) < grid.threads() {}
}

#[test]
fn a_thread_that_spins_lets_the_others_run() -> Result {
    let cpu = Gpu::cpu()?;
    let (mut turns, mut all) = (cpu.zeros(1024)?, cpu.zeros(1)?);
    cpu.launch(wait_for_later_threads(&mut turns, &mut all))?;
    assert_eq!((turns.get(0)?, turns.to_vec()?.iter().sum()), (40, all.get(0)?));
    Ok(())
}

#[test]
fn more_blocks_than_cores_can_wait_for_each_other() {
    in_own_process_with("", &[("WARPSMITH_THREADS", "1")], || {
        let cpu = Gpu::cpu().unwrap();
        let (mut turns, mut all) = (cpu.zeros(7).unwrap(), cpu.zeros(1).unwrap());
        cpu.launch(wait_for_later_threads(&mut turns, &mut all).blocks(7)).unwrap();
        assert_eq!((turns.to_vec().unwrap(), all.get(0).unwrap()), (vec![40; 7], 280));
    });
}

#[kernel]
fn mark_in_a_block(block: Block<64>, grid: Grid, bad: usize, marks: &[Cell<u32>]) {
    block.sync();
    for i in grid.indices(marks.len()) {
        assert!(i != bad); // in a block
        marks[i].set(1);
    }
}

#[test]
fn a_panic_does_not_cut_short_other_threads_grid_stride_loops() -> Result {
    let cpu = Gpu::cpu()?;
    let mut marks = cpu.zeros(10_000)?;
    cpu.launch(mark_in_a_block(69, &mut marks).blocks(1))?;
    panic_in("cpu.rs", SOURCE, "in a block", cpu.synchronize());
    let right = (0..10_000).map(|i| u32::from(i < 69 || i % 64 != 5));
    assert_eq!(marks.to_vec()?, Vec::from_iter(right));
    Ok(())
}

#[test]
fn each_gpu_has_its_own_constants() -> Result {
    let all = [Gpu::cpu()?, Gpu::cpu()?, Gpu::cpu()?];
    all[0].set(&WEIGHTS, &[[1.0; 5]; 5])?;
    all[1].set(&WEIGHTS, &[[2.0; 5]; 5])?;
    for (index, expected) in [(0, 25.0), (2, 0.0), (1, 50.0), (0, 25.0)] {
        let (image, mut filtered) = (all[index].upload(&[1.0])?, all[index].upload(&[-1.0])?);
        all[index].launch(convolve(image.rows(1), filtered.rows_mut(1)))?;
        assert_eq!(filtered.to_vec()?, [expected]);
    }
    Ok(())
}

#[test]
fn the_library_and_native_kernels_share_buffers() {
    in_own_process_with("", &[("WARPSMITH_DEVICE", "cpu")], || {
        let (cpu, mut keys) =
            (Gpu::open(crate::RELEASE).unwrap(), Random::new(1).vec(9001, |it| it.u32(..1000)));
        assert_eq!(
            (cpu.device().is_cpu(), &*cpu.device().name().unwrap()),
            (true, "Warpsmith CPU device")
        );
        let (input, mut output) = (cpu.upload(&keys).unwrap(), cpu.zeros(keys.len()).unwrap());
        cpu.launch(test_kernels::safe::launches::step(&input, 3, &mut output)).unwrap();
        cuda_algorithms::sort(&cpu, &mut output).unwrap();
        keys.sort();
        assert!(output.to_vec().unwrap().into_iter().eq(keys.iter().map(|key| 3 * key + 1)));
    });
}

#[test]
fn a_checker_that_does_not_apply_gets_a_note() {
    let settings = [("WARPSMITH_DEVICE", "cpu"), ("WARPSMITH_CHECK", "race")];
    output_of_own_process("", &settings, || drop(Gpu::new().unwrap())).inspect(|[_, stderr]| {
        assert!(stderr.contains("WARPSMITH_CHECK does not apply"), "{stderr}")
    });
}
