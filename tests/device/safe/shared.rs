//! Tiles that a block changes in place, large tiles and tiles of a launch's size, against the CPU.

use cust::Gpu;
use cust::gpu::Result;
use test_kernels::safe::shared::*;
use test_support::{Random, assert_refused, in_own_process_with, poison};

use crate::panics::panic_in;
use crate::{RELEASE, on_each_build};

const SOURCE: &str = include_str!("../../kernels/src/safe/shared.rs");

fn on_cpu(tile: &mut [u32], [rows, cols]: [usize; 2], step: Step) {
    let old = tile.to_vec();
    let at = |row: usize, col: usize| row * cols + col;
    let [top, left] = [step.rows[0], step.cols[0]];
    let window = (top..step.rows[1].min(rows))
        .flat_map(|row| (left..step.cols[1].min(cols)).map(move |col| (row, col)));
    let right = |row, col, default| if col + 1 < cols { old[at(row, col + 1)] } else { default };
    match step.kind {
        0 => (0..rows * cols)
            .for_each(|i| tile[i] = mix(old[at(rows - 1 - i / cols, (i + 1) % cols)], old[i])),
        1 => {
            let distance = 1usize.checked_shl(step.number).unwrap_or(old.len());
            for i in (0..old.len().saturating_sub(distance)).filter(|i| i & distance == 0) {
                let (a, b) = (old[i], old[i + distance]);
                (tile[i], tile[i + distance]) = (mix(a, b), mix(b, a ^ i as u32));
            }
        }
        2 => window.for_each(|(row, col)| {
            let above = if top > 0 { old[at(top - 1, col)] } else { 1 };
            tile[at(row, col)] = mix(
                mix(old[at(row, col)], above),
                if left > 0 { old[at(row, left - 1)] } else { 2 },
            );
        }),
        3 => window
            .filter(|(row, col)| (row + col) % 2 == step.number as usize % 2)
            .for_each(|(row, col)| tile[at(row, col)] = mix(old[at(row, col)], right(row, col, 3))),
        _ => window.for_each(|(row, col)| {
            let above = if row > 0 { tile[at(row - 1, col)] } else { 4 };
            tile[at(row, col)] = mix(mix(old[at(row, col)], above), right(row, col, 5));
        }),
    }
}

#[test]
fn random_steps_on_a_tile_give_the_cpus_result() {
    macro_rules! check {
        ($gpu:ident, $rows:literal, $cols:literal, $threads:literal) => {
            let mut random = Random::new($cols);
            let steps = random.vec(80, |random| {
                let mut range = |len: usize| match (random.u8(..8), random.usize(..len + 2)) {
                    (0, start) => [start, start + 1],
                    (1, start) => [start, usize::MAX],
                    (2, _) => [usize::MAX, 3],
                    (_, start) => [start / 2, random.usize(..len + 3)],
                };
                let (rows, cols) = (range($rows), range($cols));
                let number =
                    if random.u8(..8) == 0 { random.u32(30..70) } else { random.u32(..10) };
                Step { kind: random.u32(..5), number, rows, cols }
            });
            let mut expected = random.vec($rows * $cols, |random| random.u32(..));
            let (input, mut output) =
                ($gpu.upload(&expected)?, $gpu.upload(&[poison(); $rows * $cols])?);
            steps.iter().for_each(|&step| on_cpu(&mut expected, [$rows, $cols], step));
            let steps = $gpu.upload(&steps)?;
            $gpu.launch(run_steps::<$rows, $cols, $threads>(
                &steps,
                input.rows($cols),
                output.rows_mut($cols),
            ))?;
            assert_eq!(output.to_vec()?, expected);
        };
    }
    on_each_build(|gpu| {
        check!(gpu, 5, 6, 64);
        check!(gpu, 9, 35, 32);
        check!(gpu, 40, 3, 32);
        check!(gpu, 1, 64, 32);
        Ok(())
    });
}

#[test]
fn a_read_of_what_the_step_writes_panics_and_is_no_race() {
    on_each_build(|gpu| {
        let mut out = gpu.zeros(8)?;
        gpu.launch(read_what_the_step_writes(2, &mut out))?;
        let message = panic_in("shared.rs", SOURCE, "race", out.to_vec()).message;
        assert!(
            message.contains("column 2 cannot be read in the step that writes it"),
            "{message}"
        );
        gpu.launch(read_what_the_step_writes(1, &mut out))?;
        assert_eq!(out.to_vec()?, [1, 1, 2, 2, 2, 2, 2, 2]);
        Ok(())
    });
}

fn check_smooth(gpu: &Gpu, len: usize) -> Result {
    let mut expected = Random::new(1).vec(len, |random| random.u32(..));
    let (input, mut output) = (gpu.upload(&expected)?, gpu.upload(&vec![poison(); len])?);
    gpu.launch(smooth(3, &input, output.rows_mut(len)))?;
    for _ in 0..3 {
        expected = Vec::from_iter((0..len).map(|i| mix(expected[i], expected[(i + 1) % len])));
    }
    assert_eq!(output.to_vec()?, expected);
    Ok(())
}

#[test]
fn the_launch_decides_the_size_of_a_tile() {
    on_each_build(|gpu| {
        [1, 33, 1001, 6000].into_iter().try_for_each(|len| check_smooth(gpu, len))?;
        assert_refused(check_smooth(gpu, 40_000), "at least 320000 bytes of shared memory");

        let image = Random::new(2).vec(12 * 37, |random| random.u8(..));
        let (input, mut sums) = (gpu.upload(&image)?, gpu.zeros(1)?);
        gpu.launch(sizes_from_arguments(
            input.rows(37),
            Partition { parts: 0, halo: 2 },
            &mut sums,
        ))?;
        panic_in("shared.rs", SOURCE, "parts", sums.to_vec());
        let huge = Partition { parts: 1, halo: u32::MAX };
        assert_refused(
            gpu.launch(sizes_from_arguments(input.rows(37), huge, &mut sums))
                .and_then(|()| gpu.synchronize()),
            "smaller tiles",
        );
        gpu.launch(sizes_from_arguments(
            input.rows(37),
            Partition { parts: 3, halo: 2 },
            &mut sums,
        ))?;
        let column =
            |col: usize| (0..4).map(|row| u32::from(image[37 * row + col.clamp(2, 38) - 2])).sum();
        assert_eq!(sums.to_vec()?, [(0..41).map(column).fold(0, mix)]);
        Ok(())
    });
}

fn reverse(gpu: &Gpu, last_pick: usize) -> Result {
    let input = Random::new(3).vec(128 * 128, |random| random.u32(..));
    let picks = [128 * 128 - 1, 0, 5000, last_pick];
    let (buffers, mut output) = ((gpu.upload(&input)?, gpu.upload(&picks)?), gpu.zeros(4)?);
    gpu.launch(reverse_large(&buffers.0, &buffers.1, output.rows_mut(4)))?;
    gpu.synchronize()?;
    assert_eq!(output.to_vec()?, picks.map(|pick| input[0] ^ input[pick]));
    Ok(())
}

#[test]
fn a_tile_past_48_kib_works_and_its_panic_reaches_its_own_stream() {
    on_each_build(|gpu| {
        let streams = (0..5).map(|_| gpu.new_stream()).collect::<Result<Vec<_>>>()?;
        for stream in streams.iter().chain([gpu]) {
            panic_in("shared.rs", SOURCE, "large", reverse(stream, 1 << 20));
            streams.iter().try_for_each(Gpu::synchronize)?;
            reverse(stream, 77)?;
            check_smooth(stream, 99)?;
        }
        Ok(())
    });
}

#[test]
fn a_tx2_refuses_a_tile_that_it_has_no_room_for() {
    in_own_process_with(
        "",
        &[("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_BOARD", "tx2")],
        || {
            let gpu = Gpu::open(RELEASE).unwrap();
            assert_refused(reverse(&gpu, 0), "this device allows a block 49152");
            check_smooth(&gpu, 6000).unwrap();
        },
    );
}

#[test]
fn a_size_may_be_rounded_to_a_power_of_two_or_divided_with_a_sign() {
    on_each_build(|gpu| {
        for (len, twice) in [(0, 0), (1, -5), (2, 5), (3, -1), (1024, 2), (1025, 3)] {
            let mut sums = gpu.upload(&[poison()])?;
            gpu.launch(rounded_size(len, twice, &mut sums))?;
            assert_eq!(sums.to_vec()?, [(twice / 2 + 3) as u32 * len.next_power_of_two() as u32]);
        }
        Ok(())
    });
}

#[test]
fn threads_still_agree_on_a_step_after_optimisation() {
    on_each_build(|gpu| {
        let mut starts = Vec::from_iter((0..66).map(|i| if i % 2 == 0 { 1 << 40 } else { 0 }));
        starts[0] = 8;
        let (x, squares) = (gpu.upload(&[1.1f32; 8])?, gpu.upload(&[1.1f32 * 1.1; 8])?);
        let (starts, mut log, mut out) = (gpu.upload(&starts)?, gpu.zeros(64)?, gpu.zeros(64)?);
        gpu.launch(bit_from_floats(&starts, &x, &squares, &mut log, &mut out))?;
        let out = out.to_vec()?;
        let bit = usize::from(out[0][0] != 0.0);
        for (thread, [residual, value, _]) in out.iter().enumerate() {
            assert_eq!((*residual, *value), (out[0][0], (1 + (thread >> bit & 1)) as f32));
        }
        Ok(())
    });
}
