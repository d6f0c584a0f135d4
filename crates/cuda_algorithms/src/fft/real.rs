//! Fourier transforms of real signals.

use cuda_algorithms_kernels::precompiled::fft::mixed::form;
use cuda_algorithms_kernels::precompiled::fft::{Complex, real};
use cust::Gpu;
use cust::gpu::library::{cast, invalid, slice_address, span};
use cust::gpu::{Result, Slice, SliceMut};
use num_complex::Complex32;

use super::{Direction, Transform, chirp, passes, points_of};
use crate::launch::{check_len, launch};
use crate::scratch::{padded_size, with_scratch};

/// Checks the lengths, and says whether pairs of samples can be read as complex points.
fn has_pairs(
    call: &str,
    (start, samples): (u64, usize),
    points: usize,
    len: usize,
) -> Result<bool> {
    if !samples.is_multiple_of(len) {
        return Err(invalid(call, format!("{samples} samples are not whole signals of {len}")));
    }
    check_len(call, "the slice of spectra", points, samples / len.max(1) * (len / 2 + 1))?;
    Ok(len > 2 && len.is_multiple_of(2) && start.is_multiple_of(align_of::<Complex>() as u64))
}

impl Transform {
    /// Whether one block can do a whole transform, and so the steps before and after it too.
    fn is_short(&self) -> bool {
        self.0.first().is_some_and(|&it| {
            if it.is_smooth() {
                it.pass_lengths().len() == 1
            } else {
                chirp::short_len(it).is_some()
            }
        })
    }

    fn run_short(
        &self,
        gpu: &Gpu,
        has_pairs: bool,
        input: Slice<f32>,
        output: SliceMut<f32>,
    ) -> Result {
        let (axis, form) = (self.0[0], if has_pairs { form::EVEN } else { form::ODD });
        if axis.is_smooth() {
            let pass = (axis.pass(axis.len, 1), form);
            return passes::run_pass(gpu, pass, axis.threads, input, output);
        }
        let needed = self.scratch_points();
        with_scratch(gpu, &[padded_size::<Complex>(needed)], |mut scratch| {
            chirp::run_short(gpu, (axis, form), input, output, scratch.take(needed))
        })
    }
}

/// The forward transform of each `len` consecutive samples of `signals`. Each gives the first
/// `len / 2 + 1` points of its spectrum, since the others are their conjugates.
///
/// It is fastest if `len` is even, and `signals` start at a multiple of 8 bytes.
pub fn rfft<'a>(
    gpu: &Gpu,
    signals: impl Into<Slice<'a, f32>>,
    spectra: impl Into<SliceMut<'a, Complex32>>,
    len: usize,
) -> Result {
    let (signals, spectra) = (signals.into(), points_of(spectra.into())?);
    let has_pairs =
        has_pairs("`rfft`", (slice_address(&signals), signals.len()), spectra.len(), len)?;
    if signals.is_empty() {
        return Ok(());
    }
    let [len, total] = [len, signals.len()].map(|it| if has_pairs { it / 2 } else { it });
    let transform = Transform::new(gpu, [1, len], total, Direction::Forward, !has_pairs)?;
    if transform.is_short() {
        return transform.run_short(gpu, has_pairs, signals, cast(spectra));
    }
    let needed = transform.scratch_points();
    with_scratch(gpu, &[total, needed].map(padded_size::<Complex>), |mut scratch| {
        let (mut points, spare) = (scratch.take(total), scratch.take(needed));
        if has_pairs {
            transform.run(gpu, cast(signals), points.reborrow(), spare)?;
            return launch(gpu, real::split(Slice::from(points).rows(len), spectra));
        }
        launch(gpu, real::widen(signals, points.reborrow()))?;
        transform.run(gpu, scratch.take(0).into(), points.reborrow(), spare)?;
        launch(gpu, real::truncate(Slice::from(points).rows(len), spectra))
    })
}

/// The inverse of [`rfft`], times `len`. It ignores the imaginary part of each spectrum's first point,
/// and of its last if `len` is even.
pub fn irfft<'a>(
    gpu: &Gpu,
    spectra: impl Into<Slice<'a, Complex32>>,
    signals: impl Into<SliceMut<'a, f32>>,
    len: usize,
) -> Result {
    let (spectra, signals) = (points_of(spectra.into())?, signals.into());
    let has_pairs =
        has_pairs("`irfft`", (slice_address(&signals), signals.len()), spectra.len(), len)?;
    if signals.is_empty() {
        return Ok(());
    }
    let (none, spectra) = (spectra.slice(..0), spectra.rows(len / 2 + 1));
    let [len, total] = [len, signals.len()].map(|it| if has_pairs { it / 2 } else { it });
    let transform = Transform::new(gpu, [1, len], total, Direction::Inverse, true)?;
    if transform.is_short() {
        return transform.run_short(gpu, has_pairs, cast(span(spectra)), signals);
    }
    let sizes = [if has_pairs { 0 } else { total }, transform.scratch_points()];
    with_scratch(gpu, &sizes.map(padded_size::<Complex>), |mut scratch| {
        let [mut points, spare] = sizes.map(|len| scratch.take(len));
        if has_pairs {
            let mut points = cast(signals);
            launch(gpu, real::join(spectra, points.reborrow()))?;
            return transform.run(gpu, none, points, spare);
        }
        launch(gpu, real::mirror(spectra, len, points.reborrow()))?;
        transform.run(gpu, none, points.reborrow(), spare)?;
        launch(gpu, real::narrow(Slice::from(points), signals))
    })
}
