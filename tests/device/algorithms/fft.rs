//! Fourier transforms against RustFFT's in `f64`.

use cuda_algorithms::*;
use cust::Gpu;
use cust::gpu::Result;
use rustfft::num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};
use test_support::Random;

use crate::{assert_refused, poisoned, with_precompiled};

fn check(gpu: &Gpu, [rows, cols]: [usize; 2], batch: usize, direction: Direction) -> Result {
    let points = Random::new(1)
        .vec(rows * cols * batch, |it| Complex32::new(it.f32() - 0.5, it.f32() - 0.5));
    let (input, mut output) = (gpu.upload(&points)?, poisoned(gpu, points.len())?);
    match rows {
        1 => fft(gpu, &input, &mut output, cols, direction)?,
        _ => fft_2d(gpu, &input, &mut output, [rows, cols], direction)?,
    }
    let widen = |it: Complex32| Complex64::new(it.re.into(), it.im.into());
    let mut exact = Vec::from_iter(points.into_iter().map(widen));
    let way =
        if direction == Direction::Forward { FftDirection::Forward } else { FftDirection::Inverse };
    let [down, across] = [rows, cols].map(|len| FftPlanner::new().plan_fft(len, way));
    let found = output.to_vec()?;
    for (exact, found) in exact.chunks_mut(rows * cols).zip(found.chunks(rows * cols)) {
        across.process(exact);
        for x in (0..cols).filter(|_| rows > 1) {
            let mut column = Vec::from_iter(exact[x..].iter().step_by(cols).copied());
            down.process(&mut column);
            exact[x..].iter_mut().step_by(cols).zip(column).for_each(|(to, from)| *to = from);
        }
        let error: f64 =
            exact.iter().zip(found).map(|(exact, &found)| (exact - widen(found)).norm_sqr()).sum();
        let error = (error / exact.iter().map(Complex64::norm_sqr).sum::<f64>()).sqrt();
        assert!(
            error < 1e-6,
            "{rows} by {cols}, {batch} times, {direction:?}: the error is {error:e}"
        );
    }
    Ok(())
}

pub fn check_lengths(gpu: &Gpu, lengths: impl IntoIterator<Item = usize>) -> Result {
    let directions =
        [Direction::Forward, Direction::Inverse, Direction::Forward].into_iter().cycle();
    lengths
        .into_iter()
        .zip(directions)
        .try_for_each(|(len, way)| check(gpu, [1, len], (9000 / len).clamp(1, 37), way))
}

#[test]
fn every_short_length() {
    with_precompiled(|gpu| check_lengths(gpu, 1..=66));
}

#[test]
fn powers_of_two() {
    with_precompiled(|gpu| {
        check_lengths(
            gpu,
            (7..=if gpu.device().is_emulated() { 17 } else { 22 }).map(|bits| 1 << bits),
        )
    });
}

#[test]
fn lengths_of_small_factors_and_of_large_ones() {
    with_precompiled(|gpu| {
        check_lengths(gpu, [343, 1000, 1029, 2025, 2100, 3 << 12, 44_100, 127, 1009, 2 * 4099])
    });
}

#[test]
fn three_passes_and_several_batches_of_a_convolution() {
    with_precompiled(|gpu| {
        check(gpu, [1, 7usize.pow(4) * 125], 1, Direction::Inverse)?;
        if gpu.device().is_emulated() {
            test_support::skip("the convolutions take millions of points, and so a GPU");
            return Ok(());
        }
        check(gpu, [1, 1009], 2500, Direction::Forward).and(check(
            gpu,
            [1, 1_000_003],
            2,
            Direction::Inverse,
        ))
    });
}

#[test]
fn each_radix_after_another_and_the_longest_of_one_pass() {
    with_precompiled(|gpu| {
        check_lengths(
            gpu,
            [121, 169, 196, 143 * 12, 4095, 6561, 7680, 2039, 4093, 13 * 13 * 13 * 11],
        )
    });
}

/// `skip` misaligns the signals.
fn check_real(gpu: &Gpu, len: usize, batch: usize, skip: usize) -> Result {
    let (samples, half) =
        (Random::new(2).vec(skip + len * batch, |it| it.f32() - 0.5), len / 2 + 1);
    let (mut spectra, mut signals) = (poisoned(gpu, half * batch)?, poisoned(gpu, samples.len())?);
    rfft(gpu, gpu.upload(&samples)?.slice(skip..), &mut spectra, len)?;
    let mut exact =
        Vec::from_iter(samples[skip..].iter().map(|&it| Complex64::from(f64::from(it))));
    FftPlanner::new().plan_fft_forward(len).process(&mut exact);
    let (exact, mut found) = (exact.chunks(len).flat_map(|it| &it[..half]), spectra.to_vec()?);
    let error: f64 = exact
        .zip(&found)
        .map(|(a, b)| (a - Complex64::new(b.re.into(), b.im.into())).norm_sqr())
        .sum();
    // A point's mean square is `len / 12`.
    assert!(error < 1e-12 * (found.len() * len) as f64 / 12.0, "forward, {len}: {error:e}");

    for spectrum in found.chunks_mut(half) {
        (spectrum[0].im, spectrum[if len.is_multiple_of(2) { half - 1 } else { 0 }].im) =
            (f32::NAN, f32::NAN);
    }
    irfft(gpu, &gpu.upload(&found)?, signals.slice_mut(skip..), len)?;
    for (found, sample) in signals.to_vec()?.into_iter().zip(samples).skip(skip) {
        assert!((found / len as f32 - sample).abs() < 2e-6, "inverse, {len}: {found} for {sample}");
    }
    Ok(())
}

#[test]
fn real_signals() {
    with_precompiled(|gpu| {
        for len in (1..=12).chain([34, 127, 1000, 1024, 2 * 4099, 20_000]) {
            check_real(gpu, len, 3, 0).and(check_real(gpu, len, 2, 1))?;
        }
        // In registers, with a last block and a last warp that are not full.
        (6..=11).try_for_each(|bits| check_real(gpu, 1 << bits, 37, 2))?;
        let (signals, mut spectra) = (gpu.zeros(6)?, gpu.zeros(6)?);
        rfft(gpu, signals.slice(..0), spectra.slice_mut(..0), 0)?;
        assert_refused(
            rfft(gpu, &signals, &mut spectra, 4),
            "6 samples are not whole signals of 4",
        );
        let shifted = spectra.slice_mut(..).cast::<f32>().slice(1..9).cast();
        assert_refused(rfft(gpu, &signals, shifted, 6), "a multiple of 8 bytes");
        assert_refused(rfft(gpu, &signals, &mut spectra, 6), "spectra must have 4 elements");
        Ok(())
    });
}

#[test]
fn images() {
    with_precompiled(|gpu| {
        for (size, batch) in [
            ([2, 3], 5),
            ([5, 1], 3),
            ([64, 128], 2),
            ([512, 9], 1),
            ([1024, 5], 2),
            ([30, 17], 2),
            ([23, 64], 2),
            ([1080, 6], 2),
            ([4096, 3], 1),
        ] {
            check(gpu, size, batch, Direction::Forward).and(check(
                gpu,
                size,
                1,
                Direction::Inverse,
            ))?;
        }
        Ok(())
    });
}

#[test]
fn no_points_are_fine_and_a_part_of_a_transform_is_refused() {
    with_precompiled(|gpu| {
        let (input, mut output) = (gpu.zeros(6)?, gpu.zeros(6)?);
        for len in [0, 8] {
            fft(gpu, input.slice(..0), output.slice_mut(..0), len, Direction::Forward)?;
            assert_refused(
                fft(gpu, &input, &mut output, len, Direction::Forward),
                "6 points are not whole transforms",
            );
        }
        Ok(())
    });
}
