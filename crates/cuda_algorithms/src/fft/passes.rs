//! Runs the passes of a length that has only small prime factors.

use cuda_algorithms_kernels::precompiled::fft::mixed::{Plan, form, transform_mixed};
use cuda_algorithms_kernels::precompiled::fft::registers::{self, transform_in_registers};
use cuda_algorithms_kernels::precompiled::fft::{Complex, Pass};
use cust::Gpu;
use cust::gpu::library::cast;
use cust::gpu::{Result, Slice, SliceMut};

use super::plan::Axis;
use super::radices::Radices;
use crate::launch::{launch, processors};

/// The scratch memory needed, in points. Only the last pass can work in place.
pub fn scratch_points(axis: Axis) -> usize {
    let without_spare = if axis.is_in_place { 1 } else { 2 };
    if axis.pass_lengths().len() > without_spare { axis.total } else { 0 }
}

/// If `input` is empty, it transforms `output` in place.
pub fn run(
    gpu: &Gpu,
    axis: Axis,
    input: Slice<Complex>,
    mut output: SliceMut<Complex>,
    mut spare: SliceMut<Complex>,
) -> Result {
    let (lengths, mut done, mut is_in_spare) = (axis.pass_lengths(), 1, false);
    for (index, &len) in lengths.iter().enumerate() {
        let run = |input: Slice<Complex>, output: SliceMut<Complex>| {
            let pass = (axis.pass(len, done), form::COMPLEX);
            run_pass(gpu, pass, axis.threads, cast(input), cast(output))
        };
        let (left, reads_input) = (lengths.len() - index - 1, index == 0 && !axis.is_in_place);
        let writes_spare = left > 0 && if reads_input { left % 2 == 0 } else { !is_in_spare };
        match (reads_input, is_in_spare, writes_spare) {
            (true, _, true) => run(input, spare.reborrow()),
            (true, _, false) => run(input, output.reborrow()),
            (_, true, _) => run(spare.reborrow().into(), output.reborrow()),
            (_, _, true) => run(output.reborrow().into(), spare.reborrow()),
            _ => run(input.slice(..0), output.reborrow()),
        }?;
        (done, is_in_spare) = (done * len, writes_spare);
    }
    Ok(())
}

/// Panics unless the slices hold what `pass` reads and writes. Only complex points can stay in place.
fn check_lens((pass, form): (Pass, u32), input: usize, output: usize) {
    let [signal, spectrum] = match form {
        form::COMPLEX => [2 * pass.len; 2],
        form::EVEN => [2 * pass.len, 2 * (pass.len + 1)],
        _ => [pass.len, 2 * (pass.len / 2 + 1)],
    };
    let [from, to] = if pass.sign > 0.0 { [signal, spectrum] } else { [spectrum, signal] }
        .map(|it| it * pass.columns);
    assert!(output >= to && (input >= from || input == 0 && form == form::COMPLEX));
}

/// Runs `pass` in registers if its length allows that.
pub fn run_pass(
    gpu: &Gpu,
    (pass, form): (Pass, u32),
    threads: usize,
    input: Slice<f32>,
    output: SliceMut<f32>,
) -> Result {
    check_lens((pass, form), input.len(), output.len());
    macro_rules! in_registers {
        ($first:literal, $second:literal) => {
            match (form, pass.stride) {
                (form::EVEN, _) => in_registers!($first, $second, true, true),
                (_, 1) => in_registers!($first, $second, true, false),
                _ => in_registers!($first, $second, false, false),
            }
        };
        ($first:literal, $second:literal, $($flag:literal),*) => {{
            let call = transform_in_registers::<$first, $second, $($flag),*>(pass, cast(input), cast(output));
            launch(gpu, call.blocks(pass.columns.div_ceil(registers::THREADS / $second)))
        }};
    }
    // SAFETY: the pass covers points that both slices have, and only a last one is in place.
    unsafe {
        match if form == form::ODD { 0 } else { pass.len } {
            16 if form == form::COMPLEX && pass.stride == 1 => in_registers!(4, 4, true, false),
            32 if form == form::EVEN => in_registers!(8, 4, true, true),
            32 if pass.stride == 1 => in_registers!(8, 4, true, false),
            64 => in_registers!(8, 8),
            128 => in_registers!(16, 8),
            256 => in_registers!(16, 16),
            512 => in_registers!(32, 16),
            1024 => in_registers!(32, 32),
            _ => {
                let none = [cast(input.slice(..0)); 2];
                run_mixed(gpu, (pass, form), (pass.len, threads), none, input, output)
            }
        }
    }
}

/// Runs `pass` with columns of `len` points in shared memory, in blocks of at most `threads`. `len` is
/// the pass's own unless there is a chirp and a filter.
pub fn run_mixed(
    gpu: &Gpu,
    (pass, form): (Pass, u32),
    (len, threads): (usize, usize),
    [chirp, filter]: [Slice<Complex>; 2],
    input: Slice<f32>,
    output: SliceMut<f32>,
) -> Result {
    check_lens((pass, form), input.len(), output.len());
    assert!(len >= pass.len);
    let (large, wanted) = (
        Radices::of(len, threads).expect("the plan has checked"),
        if pass.stride == 1 { 1 } else { 8 },
    );
    let small =
        Radices::of(len, 256).filter(|it| it.columns(256) >= wanted && it.steps() <= large.steps());
    let (radices, threads) = small.map_or((large, threads), |small| (small, 256));
    // A small batch is spread over the device.
    let most = radices.columns(threads).min((pass.columns / processors(gpu)?).max(wanted.min(4)));
    let (plan, blocks) = radices.plan(pass, most);
    let plan = Plan { form, ..plan };
    // SAFETY: the pass covers points that both slices have, and the plan fits such a block.
    unsafe {
        match threads {
            256 => launch(
                gpu,
                transform_mixed::<256>(pass, plan, chirp, filter, input, output).blocks(blocks),
            ),
            _ => launch(
                gpu,
                transform_mixed::<512>(pass, plan, chirp, filter, input, output).blocks(blocks),
            ),
        }
    }
}
