//! Fourier transforms of `f32`.

mod chirp;
mod passes;
mod plan;
mod radices;
mod real;

use cuda_algorithms_kernels::precompiled::fft::Complex;
use cuda_algorithms_kernels::precompiled::fft::mixed::room;
use cust::Gpu;
use cust::device::DeviceAttribute;
use cust::gpu::library::{attribute, cast, invalid, slice_address};
use cust::gpu::{Result, Slice, SliceMut};
use num_complex::Complex32;

use self::plan::Axis;
pub use self::real::{irfft, rfft};
use crate::launch::check_len;
use crate::scratch::{padded_size, with_scratch};

/// The sign of a transform's exponent. Neither direction is normalised, so a round trip multiplies
/// by the number of points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// `exp(-2πi jk / n)`.
    Forward,
    /// `exp(2πi jk / n)`.
    Inverse,
}

/// Transforms each `len` consecutive points of `input` into the same points of `output`.
///
/// Any length works. Those with no prime factor above 13 are fastest.
pub fn fft<'a>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, Complex32>>,
    output: impl Into<SliceMut<'a, Complex32>>,
    len: usize,
    direction: Direction,
) -> Result {
    fft_2d(gpu, input, output, [1, len], direction)
}

/// Like [`fft`], but transforms each image of `rows` by `cols` points in two dimensions.
pub fn fft_2d<'a>(
    gpu: &Gpu,
    input: impl Into<Slice<'a, Complex32>>,
    output: impl Into<SliceMut<'a, Complex32>>,
    [rows, cols]: [usize; 2],
    direction: Direction,
) -> Result {
    let (input, output) = (input.into(), output.into());
    let (total, points) = (input.len(), rows.saturating_mul(cols));
    check_len("a Fourier transform", "the output", output.len(), total)?;
    if !total.is_multiple_of(points) {
        return Err(invalid(
            "a Fourier transform",
            format!("{total} points are not whole transforms of {points}"),
        ));
    }
    if total == 0 || points == 1 {
        return gpu.copy(input, output);
    }
    let (input, output) = (points_of(input)?, points_of(output)?);
    let transform = Transform::new(gpu, [rows, cols], total, direction, false)?;
    let needed = transform.scratch_points();
    with_scratch(gpu, &[padded_size::<Complex>(needed)], |mut scratch| {
        transform.run(gpu, input, output, scratch.take(needed))
    })
}

/// The kernels move a point in one access, so it needs more alignment than a `Complex32` has.
fn points_of<Access>(points: Slice<Complex32, Access>) -> Result<Slice<Complex, Access>> {
    if points.is_empty() || slice_address(&points).is_multiple_of(align_of::<Complex>() as u64) {
        return Ok(cast(points));
    }
    Err(invalid(
        "a Fourier transform",
        "the points must start at a multiple of 8 bytes; copy them to a buffer of their own",
    ))
}

/// The axes that have more than one point.
struct Transform(Vec<Axis>);

impl Transform {
    fn new(
        gpu: &Gpu,
        [rows, cols]: [usize; 2],
        total: usize,
        direction: Direction,
        is_in_place: bool,
    ) -> Result<Self> {
        let sign = if direction == Direction::Forward { 1.0 } else { -1.0 };
        let shared = attribute(gpu, DeviceAttribute::MaxSharedMemoryPerBlockOptin)?;
        let threads = if shared > 1024 + room(512) * size_of::<Complex>() { 512 } else { 256 };
        let axes = [(cols, 1), (rows, cols)].into_iter().filter(|&(len, _)| len > 1).enumerate();
        let axis = |(index, (len, inner))| Axis {
            len,
            inner,
            total,
            sign,
            is_in_place: is_in_place || index > 0,
            threads,
        };
        Ok(Self(axes.map(axis).collect()))
    }

    fn scratch_points(&self) -> usize {
        let points = |&axis: &Axis| {
            if axis.is_smooth() {
                passes::scratch_points(axis)
            } else {
                chirp::scratch_points(axis)
            }
        };
        self.0.iter().map(points).max().unwrap_or(0)
    }

    fn run(
        &self,
        gpu: &Gpu,
        input: Slice<Complex>,
        mut output: SliceMut<Complex>,
        mut spare: SliceMut<Complex>,
    ) -> Result {
        self.0.iter().try_for_each(|&axis| {
            let run = if axis.is_smooth() { passes::run } else { chirp::run };
            let input = if axis.is_in_place { input.slice(..0) } else { input };
            run(gpu, axis, input, output.reborrow(), spare.reborrow())
        })
    }
}
