//! More than 2^32 elements, made and checked on the device.

use cuda_algorithms::*;
use cust::Gpu;
use cust::gpu::{Result, Slice};
use test_kernels::algorithms::inputs::*;
use test_kernels::algorithms::own::Widen;

const LEN: usize = (1 << 32) + 70_001;

/// One test, since each part takes most of the device's memory.
#[test]
fn past_two_to_the_32() {
    crate::with_own(|gpu| {
        if gpu.device().is_emulated() || gpu.device().total_memory().unwrap() < 75 << 30 {
            test_support::skip("this needs a GPU with 75 GiB");
            return Ok(());
        }
        [bytes, words, sorted, products, rows, transforms]
            .into_iter()
            .try_for_each(|part| part(gpu).map(|()| gpu.free_scratch()))
    });
}

fn bytes(gpu: &Gpu) -> Result {
    let (mut bytes, mut counts) = (gpu.zeros::<u8>(LEN)?, gpu.zeros(256)?);
    gpu.write(&[9, 200], bytes.slice_mut(LEN - 3..LEN - 1))?;
    histogram(gpu, &bytes, &mut counts, Identity)?;
    assert_eq!((counts.get(0)?, counts.get(9)?, counts.get(200)?), (LEN as u64 - 2, 1, 1));
    assert_eq!((argmax(gpu, &bytes)?, map_reduce(gpu, &bytes, Widen, Sum)?), (Some(LEN - 2), 209));

    let ([rows, cols], mut output) = ([65_537, 65_536], gpu.zeros(LEN)?);
    gpu.launch(random_bytes(LEN, 1, &mut bytes))?;
    let input = bytes.slice(..rows * cols).rows(cols);
    transpose(gpu, input, output.slice_mut(..rows * cols).rows_mut(rows))?;
    assert_eq!(
        gpu.reduce(badly_transposed(rows * cols, input, output.slice(..rows * cols).rows(rows)))?,
        0
    );
    Ok(())
}

fn words(gpu: &Gpu) -> Result {
    let (mut input, mut output, mut count) =
        (gpu.zeros::<u32>(LEN)?, gpu.zeros(LEN)?, gpu.zeros(1)?);
    map(gpu, &output, &mut input, Linear { scale: 0, offset: 3 })?;
    inclusive_scan(gpu, &input, &mut output, Sum)?;
    assert_eq!(gpu.reduce(off_the_line(LEN, &output, 3, 3))?, 0);

    unique(gpu, &output, &mut input, &mut count)?;
    assert_eq!((count.get(0)?, gpu.reduce(off_the_line(LEN, &input, 3, 3))?), (LEN, 0));
    gpu.launch(count_up(LEN, &mut input))?;
    select(gpu, &input, &mut output, &mut count, Within { least: 0, greatest: u32::MAX - 1 })?;
    assert_eq!((count.get(0)?, output.get(LEN - 2)?), (LEN - 1, 70_000));

    let mut totals = gpu.zeros(LEN)?;
    reduce_by_key(gpu, (&input, &input), (&mut output, &mut totals), &mut count, Sum)?;
    assert_eq!((count.get(0)?, gpu.reduce(off_the_line(LEN, &totals, 0, 1))?), (LEN, 0));
    Ok(())
}

fn sorted(gpu: &Gpu) -> Result {
    let mut keys = gpu.zeros(LEN)?;
    gpu.launch(random_words(LEN, 2, &mut keys))?;
    let before = gpu.reduce(checksum(LEN, &keys))?;
    sort(gpu, &mut keys)?;
    assert_eq!((gpu.reduce(descents(LEN, &keys))?, gpu.reduce(checksum(LEN, &keys))?), (0, before));
    Ok(())
}

/// The last row of an output of more than 2^32 elements, and then of an operand.
fn products(gpu: &Gpu) -> Result {
    let ([rows, cols], mut large) = ([65_537, 65_536], gpu.zeros::<f32>(LEN)?);
    let (mut left, mut right, mut sums) = (gpu.zeros(rows)?, gpu.zeros(cols)?, gpu.zeros(rows)?);
    fill_uniform(gpu, &mut left, 3, 0).and(fill_uniform(gpu, &mut right, 3, 1))?;
    gemm(
        gpu,
        1.0,
        left.rows(1),
        right.rows(cols),
        0.0,
        large.slice_mut(..rows * cols).rows_mut(cols),
    )?;
    assert_eq!(large.get(rows * cols - 1)?, left.get(rows - 1)? * right.get(cols - 1)?);
    gemm(gpu, 1.0, large.slice(..rows * cols).rows(cols), right.rows(1), 0.0, sums.rows_mut(1))?;
    let expected = left.get(rows - 1)? * dot(gpu, &right, &right)?;
    assert!((sums.get(rows - 1)? / expected - 1.0).abs() < 1e-3);

    fill_uniform(gpu, &mut large, 4, 0)?;
    let mut host = cuda_algorithms_kernels::Philox::new(4, 0).at_block(LEN as u64 / 4);
    assert_eq!(large.get(LEN - 1)?, host.uniform::<f32>());
    Ok(())
}

/// As one row or segment, and as many whose last is like a row by itself.
fn rows(gpu: &Gpu) -> Result {
    let (mut input, mut output) = (gpu.zeros::<f32>(LEN)?, gpu.zeros::<f32>(LEN)?);
    gpu.write(&[3.0, 2.0], input.slice_mut(LEN - 3..LEN - 1))?;
    let (mut two, mut indices) = (gpu.zeros(2)?, gpu.zeros(2)?);
    top_k(gpu, input.rows(LEN), two.rows_mut(2), indices.rows_mut(2), Order::Descending)?;
    assert_eq!((two.to_vec()?, indices.to_vec()?), (vec![3.0, 2.0], vec![LEN - 3, LEN - 2]));
    segmented_reduce(gpu, &input, &gpu.upload(&[0, LEN - 2, LEN])?, &mut two, Sum)?;
    assert_eq!(two.to_vec()?, [3.0, 2.0]);
    gemv(gpu, 1.0, input.rows(LEN), &input, 0.0, two.slice_mut(..1))?;
    gemv(gpu, 2.0, Operand::transposed(input.rows(1)), &input, 0.0, two.slice_mut(1..))?;
    assert_eq!(two.to_vec()?, [13.0, 26.0]);
    softmax(gpu, input.rows(LEN), output.rows_mut(LEN))?;
    assert!((output.get(LEN - 3)? * LEN as f32 / 3f32.exp() - 1.0).abs() < 1e-2);

    let (end, mut weight, mut alone) = (LEN / 1024 * 1024, gpu.zeros(1024)?, gpu.zeros(1024)?);
    fill_normal(gpu, &mut input, 6, 0).and(fill_normal(gpu, &mut weight, 6, 1))?;
    let last = input.slice(end - 1024..end);
    layer_norm(
        gpu,
        input.slice(..end).rows(1024),
        &weight,
        &weight,
        0.1,
        output.slice_mut(..end).rows_mut(1024),
    )?;
    layer_norm(gpu, last.rows(1024), &weight, &weight, 0.1, alone.rows_mut(1024))?;
    assert_close(output.slice(end - 1024..end), alone.slice(..))?;

    let (size, right) = ([end / 1024, 32, 32], weight.view([1, 32, 32]));
    gemm_batched(
        gpu,
        1.0,
        input.slice(..end).view(size),
        right,
        0.0,
        output.slice_mut(..end).view(size),
    )?;
    gemm(gpu, 1.0, last.rows(32), weight.rows(32), 0.0, alone.rows_mut(32))?;
    assert_close(output.slice(end - 1024..end), alone.slice(..))?;

    drop(output);
    let (mut spectra, mut alone) = (gpu.zeros(end / 1024 * 513)?, gpu.zeros(513)?);
    rfft(gpu, input.slice(..end), &mut spectra, 1024).and(rfft(gpu, last, &mut alone, 1024))?;
    assert_close(spectra.slice(spectra.len() - 513..).cast(), alone.slice(..).cast())
}

/// A launch past 2^31 elements takes another entry, which may fuse other operations.
fn assert_close(found: Slice<f32>, alone: Slice<f32>) -> Result {
    for (found, alone) in found.to_vec()?.into_iter().zip(alone.to_vec()?) {
        assert!((found - alone).abs() < 1e-4, "{found}, not {alone}");
    }
    Ok(())
}

/// The last transform of a batch is the same as by itself.
fn transforms(gpu: &Gpu) -> Result {
    let (mut input, mut output, mut alone) = (gpu.zeros(LEN)?, gpu.zeros(LEN)?, gpu.zeros(8192)?);
    gpu.launch(random_points(LEN, 5, &mut input))?;
    for len in [1000, 1024, 8192] {
        let end = LEN / len * len;
        fft(gpu, input.slice(..end), output.slice_mut(..end), len, Direction::Forward)?;
        fft(gpu, input.slice(end - len..end), alone.slice_mut(..len), len, Direction::Forward)?;
        crate::assert_same(&output.slice(end - len..end).to_vec()?, &alone.slice(..len).to_vec()?);
    }
    Ok(())
}
