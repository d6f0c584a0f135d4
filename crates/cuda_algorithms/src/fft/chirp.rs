//! Transforms a length that has a large prime factor, with Bluestein's algorithm.

use cuda_algorithms_kernels::precompiled::fft::Complex;
use cuda_algorithms_kernels::precompiled::fft::chirp::{
    Batch, apply_filter, make_filter, pad, unpad,
};
use cuda_algorithms_kernels::precompiled::fft::mixed::{POINTS, form};
use cust::Gpu;
use cust::gpu::library::cast;
use cust::gpu::{Result, Slice, SliceMut};

use super::passes;
use super::plan::Axis;
use super::radices::Radices;
use crate::launch::launch;

/// How many padded points are processed at once, unless one transform has more. They fit in the
/// cache of a large GPU.
const BATCH_POINTS: usize = 1 << 21;

/// The padded length, and how many transforms make a batch.
fn sizes(axis: Axis) -> (usize, usize) {
    let padded = (2 * axis.len - 1).next_power_of_two();
    (padded, (BATCH_POINTS / padded).clamp(1, axis.total / axis.len))
}

/// The padded length, if one block can do a whole convolution. It is the cheapest of the first few.
pub fn short_len(axis: Axis) -> Option<usize> {
    let lengths =
        2 * axis.len - 1..=(2 * axis.len - 1).next_power_of_two().min(POINTS * axis.threads);
    let costs =
        lengths.filter_map(|len| Some((len * (2 + Radices::of(len, axis.threads)?.steps()), len)));
    costs.take(4).min().map(|(_, len)| len)
}

fn padded_axis(axis: Axis, len: usize, total: usize, sign: f32) -> Axis {
    Axis { len, inner: 1, total, sign, is_in_place: true, ..axis }
}

pub fn scratch_points(axis: Axis) -> usize {
    let (len, count) = sizes(axis);
    let long =
        || len + len * count + passes::scratch_points(padded_axis(axis, len, len * count, 1.0));
    short_len(axis).map_or_else(long, |len| axis.len + len)
}

fn batch(axis: Axis, first: usize) -> Batch {
    Batch {
        first,
        len: axis.len,
        inner: axis.inner,
        padded_bits: sizes(axis).0.ilog2(),
        sign: axis.sign,
    }
}

/// Like [`run`], for an axis that has a [`short_len`], and for data in any form.
pub fn run_short(
    gpu: &Gpu,
    (axis, form): (Axis, u32),
    input: Slice<f32>,
    output: SliceMut<f32>,
    spare: SliceMut<Complex>,
) -> Result {
    let len = short_len(axis).expect("the caller has checked");
    let (mut chirp, rest) = spare.split_at(axis.len);
    let (mut filter, rest) = rest.split_at(len);
    launch(gpu, make_filter(batch(axis, 0), chirp.reborrow(), filter.reborrow()))?;
    passes::run(
        gpu,
        padded_axis(axis, len, len, 1.0),
        cast(input.slice(..0)),
        filter.reborrow(),
        rest,
    )?;
    let tables = [chirp.into(), filter.into()];
    passes::run_mixed(
        gpu,
        (axis.pass(axis.len, 1), form),
        (len, axis.threads),
        tables,
        input,
        output,
    )
}

/// If `input` is empty, it transforms `output` in place.
pub fn run(
    gpu: &Gpu,
    axis: Axis,
    input: Slice<Complex>,
    mut output: SliceMut<Complex>,
    spare: SliceMut<Complex>,
) -> Result {
    let ((len, count), transforms, none) = (sizes(axis), axis.total / axis.len, input.slice(..0));
    let batch = |first| batch(axis, first);
    if short_len(axis).is_some() {
        return run_short(gpu, (axis, form::COMPLEX), cast(input), cast(output), spare);
    }
    let (mut filter, spare) = spare.split_at(len);
    let (mut batch_points, mut spare) = spare.split_at(len * count);
    let mut transform = |points: SliceMut<Complex>, sign| {
        passes::run(gpu, padded_axis(axis, len, points.len(), sign), none, points, spare.reborrow())
    };
    launch(gpu, make_filter(batch(0), batch_points.reborrow().slice(..0), filter.reborrow()))?;
    transform(filter.reborrow(), 1.0)?;
    let filter = Slice::from(filter);
    for first in (0..transforms).step_by(count) {
        let points = count.min(transforms - first) * len;
        let mut padded = batch_points.reborrow().slice(..points);
        let source = if input.is_empty() { output.reborrow().into() } else { input };
        launch(gpu, pad(batch(first), source, padded.reborrow()))?;
        transform(padded.reborrow(), 1.0)?;
        launch(gpu, apply_filter(filter, padded.reborrow()))?;
        transform(padded.reborrow(), -1.0)?;
        launch(gpu, unpad(points, batch(first), Slice::from(padded), output.reborrow()))?;
    }
    Ok(())
}
