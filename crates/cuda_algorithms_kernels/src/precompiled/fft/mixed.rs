//! A mixed-radix pass, for lengths with no prime factor above 13.
//!
//! Its first step reads global memory and its last writes it, unless the points need other work there.
//!
//! The kernel is `unsafe` because its indices come from the host's radices: checking them would cost as
//! much as the butterflies.

use cuda_std::prelude::*;

pub use super::steps::POINTS;
use super::steps::{Columns, Global, shared};
use super::{Complex, Pass, real, source_of};

/// The points that a block's shared memory holds. A column takes up to a quarter more than its length,
/// and one more.
pub const fn room(threads: usize) -> usize {
    threads * POINTS / 4 * 5 + threads
}

/// What a pass's input and output hold; see [`real`].
pub mod form {
    pub const COMPLEX: u32 = 0;
    /// Pairs of samples, and half spectra. The pass has half their length.
    pub const EVEN: u32 = 1;
    /// Samples, and half spectra.
    pub const ODD: u32 = 2;
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Plan {
    /// No block's columns cross a multiple of this, so their addresses are evenly spaced.
    pub group: usize,
    /// Four bits for each step's radix less one, from the lowest on.
    pub radices: u32,
    pub blocks_in_group: u32,
    /// The columns of a block.
    pub count: u32,
    /// The length in shared memory, which is greater than the pass's for Bluestein's algorithm.
    pub len: u32,
    pub form: u32,
}

/// With a `chirp`, each column is convolved with the filter whose transform is `filter`. The slices hold
/// samples or points, as the plan's form says.
#[kernel(typed, min_blocks(1024 / THREADS), shared_bytes(room(THREADS) * size_of::<Complex>()))]
pub unsafe fn transform_mixed<const THREADS: usize>(
    block: Block<THREADS>,
    pass: Pass,
    plan: Plan,
    chirp: &[Complex],
    filter: &[Complex],
    input: &[f32],
    output: *mut [f32],
) {
    let (index, blocks, len) = (block.index() as u32, plan.blocks_in_group.max(1), pass.len as u32);
    let skipped = (index % blocks) as usize * plan.count as usize;
    let first = (index / blocks) as usize * plan.group + skipped;
    let more = if pass.inner == 1 { pass.unit } else { 0.0 };
    let columns = Columns {
        block,
        count: (plan.group - skipped).min(plan.count as usize) as u32,
        len: plan.len,
        sign: pass.sign,
        phase: pass.has_twiddles().then(|| [pass.angle(first) * len as f32, more * len as f32]),
    };
    let (input, output) = (source_of(input, output).cast_mut(), output.cast::<f32>());
    let side = |start: *mut f32, column: usize, stride, len| Global {
        start: start.cast::<Complex>().wrapping_add(column),
        stride,
        len,
    };
    let (source, target) = match pass.stride {
        1 => (side(input, first * pass.len, 1, len), side(output, first * pass.len, 1, len)),
        _ => (
            side(input, pass.source(first), pass.stride, len),
            side(output, pass.target(first), pass.done, len),
        ),
    };
    let (is_forward, is_plain) = (pass.sign > 0.0, chirp.is_empty());
    let samples = if plan.form == form::EVEN { 2 * len } else { len };
    let spectra = |start| side(start, first * (samples as usize / 2 + 1), 1, samples / 2 + 1);
    let sample = |start: *mut f32, column, index| {
        start.wrapping_add(first * pass.len + (column * len + index) as usize)
    };
    let point = |column, index| shared(column * (plan.len | 1) + index);
    // Pairs of samples are complex points already.
    let [reads, writes] = [is_forward, !is_forward].map(|are_samples| match plan.form {
        form::EVEN if are_samples => form::COMPLEX,
        form => form,
    });
    let [is_read, is_written] = [reads, writes].map(|form| is_plain && form == form::COMPLEX);

    // SAFETY: the host has checked the sizes and made the plan. Each column belongs to one block, and
    // between barriers each point to one thread.
    unsafe {
        if !is_read {
            let set = |x, j, value: Complex| point(x, j).write(value.signed(pass.sign));
            let spectrum = |x| move |k: usize| spectra(input).point(x, k as u32).read();
            match (reads, is_forward) {
                (form::COMPLEX, _) => {
                    columns.for_each(len, pass.stride > 1, |x, j| source.point(x, j).read(), set)
                }
                (form::EVEN, _) => columns.for_each(
                    len,
                    false,
                    |x, k| real::joined(spectrum(x), k as usize, pass.len),
                    set,
                ),
                (_, true) => columns.for_each(
                    len,
                    false,
                    |x, j| Complex { re: *sample(input, x, j), im: 0.0 },
                    set,
                ),
                _ => columns.for_each(
                    len,
                    false,
                    |x, k| real::mirrored(spectrum(x), k as usize, pass.len),
                    set,
                ),
            }
            block.sync();
        }
        // The second transform is an inverse, by conjugating before and after.
        #[unroll(1)]
        for turn in 0..if is_plain { 1 } else { 3 } {
            if !is_plain {
                let (table, its) = if turn == 1 { (filter, -1.0) } else { (chirp, 1.0) };
                let (last, own) = (table.len() as u32 - 1, if turn == 0 { 1.0 } else { -1.0 });
                let factor =
                    |_, j: u32| table.as_ptr().add(j.min(last) as usize).read().signed(its);
                columns.for_each(
                    if turn == 2 { len } else { plan.len },
                    false,
                    factor,
                    |x, j, factor| {
                        point(x, j).write(if j <= last {
                            point(x, j).read().signed(own) * factor
                        } else {
                            Complex::ZERO
                        });
                    },
                );
                block.sync();
            }
            if turn < 2 {
                columns.transform(
                    plan.radices,
                    is_read.then_some(source),
                    is_written.then_some(target),
                );
            }
        }
        if !is_written {
            let (get, halves) = (|x, j| point(x, j).read().signed(pass.sign), spectra(output));
            let split =
                |x, k| real::split_point(|j| point(x, j as u32).read(), k as usize, pass.len);
            match (writes, is_forward) {
                (form::COMPLEX, _) => columns
                    .for_each(len, pass.done > 1, get, |x, j, it| target.point(x, j).write(it)),
                (form::EVEN, _) => columns
                    .for_each(halves.len, false, split, |x, k, it| halves.point(x, k).write(it)),
                (_, true) => columns
                    .for_each(halves.len, false, get, |x, k, it| halves.point(x, k).write(it)),
                _ => {
                    columns.for_each(len, false, get, |x, j, it| sample(output, x, j).write(it.re))
                }
            }
        }
    }
}

cuda_std::instances!(transform_mixed<256>, transform_mixed<512>);
