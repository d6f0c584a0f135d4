//! Each piece of work, on random data, with its results compared.

use anyhow::{Result, ensure};
use cuda_algorithms::*;
use cust::Gpu;

use crate::data::{Data, Random};
use crate::measure::{Bench, Outcome, WAITS};
use crate::sizes::Size;

/// Times a call with nothing to do before it, beside the case `$name` on the listed data.
macro_rules! beside {
    ($bench:ident, $name:expr, $size:expr, [$($data:ident),*], |$gpu:ident| $call:expr) => {
        $bench.beside($name, &$size, &[$($data.address()),*], |$gpu: &Gpu, is_timed| if is_timed { $call } else { Ok(()) })?
    };
}

pub trait Real: Random + Scalar<Scale: From<f32>> + Into<f64> {
    const TOLERANCE: f64;
}

impl Real for f32 {
    const TOLERANCE: f64 = 1e-5;
}

impl Real for f64 {
    const TOLERANCE: f64 = 1e-13;
}

impl Real for bf16 {
    const TOLERANCE: f64 = 1e-2;
}

fn compare<T: Real>(bench: &Bench, [ours, theirs]: [&Data<T>; 2]) -> Result<()> {
    bench.compare([ours.get(), theirs.get()], T::TOLERANCE, |it| [it.into()])
}

fn compare_words(bench: &Bench, [ours, theirs]: [&Data<u32>; 2]) -> Result<()> {
    bench.compare([ours.get(), theirs.get()], 0.0, |it| [it.into()])
}

fn compare_points(bench: &Bench, [ours, theirs]: [&Data<Complex32>; 2]) -> Result<()> {
    bench.compare([ours.get(), theirs.get()], 3e-6, |it| [it.re.into(), it.im.into()])
}

/// Positive, so that a sum does not cancel.
fn uniform(gpu: &Gpu, len: usize, skip: usize) -> Result<Data<f32>> {
    let mut data = Data::zeros(gpu, len, skip)?;
    fill_uniform(gpu, data.get_mut(), fastrand::u64(..), 0)?;
    Ok(data)
}

pub fn sum(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (input, [mut ours, theirs]) =
        (uniform(bench.gpu, len, skip)?, Data::outputs(bench.gpu, 1, 0)?);
    let outcome = beside!(bench, "sum", [len], [input, theirs], |gpu| reduce_into(
        gpu,
        input.get(),
        ours.get_mut(),
        Sum
    ));
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

/// Both sides wait for the index.
pub fn greatest_index(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (gpu, input) = (bench.gpu, Data::<f32>::random(bench.gpu, len, skip)?);
    let (theirs, mut index) = (Data::<u32>::zeros(gpu, 2, 0)?, 0);
    let outcome = beside!(bench, WAITS, [len], [input, theirs], |gpu| {
        argmax(gpu, input.get()).map(|found| index = found.unwrap_or(len))
    });
    let ours = gpu.upload(&[index as u32])?;
    bench.compare([ours.slice(..), theirs.get().slice(..1)], 0.0, |it| [it.into()])?;
    Ok(outcome)
}

pub fn linear(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let input = Data::<f32>::random(bench.gpu, len, skip)?;
    let [mut ours, theirs] = Data::outputs(bench.gpu, len, skip)?;
    let outcome = beside!(bench, "map", [len], [input, theirs], |gpu| {
        map(gpu, input.get(), ours.get_mut(), Linear { scale: 3.0, offset: 1.0 })
    });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

/// The two sides order Philox's numbers differently, so their mean squares are compared. cuRAND
/// makes normal numbers only in aligned pairs.
pub fn fill<const IS_NORMAL: bool>(bench: &Bench, size: Size) -> Result<Outcome> {
    let (gpu, width) = (bench.gpu, 1 + usize::from(IS_NORMAL));
    let len = size.lengths[0] / width * width;
    let [mut ours, theirs] = Data::<f32>::outputs(gpu, len, size.skip * width)?;
    let outcome = beside!(bench, "fill", [len, IS_NORMAL.into()], [theirs, theirs], |gpu| {
        if IS_NORMAL {
            fill_normal(gpu, ours.get_mut(), 1, 0)
        } else {
            fill_uniform(gpu, ours.get_mut(), 1, 0)
        }
    });
    let [mut our_square, mut their_square] = Data::outputs(gpu, 1, 0)?;
    dot_into(gpu, ours.get(), ours.get(), our_square.get_mut())?;
    dot_into(gpu, theirs.get(), theirs.get(), their_square.get_mut())?;
    bench.compare([our_square.get(), their_square.get()], 0.1, |it| [it.into()]).map(|()| outcome)
}

pub fn dot_product(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (a, b) = (uniform(bench.gpu, len, skip)?, uniform(bench.gpu, len, skip)?);
    let [mut ours, theirs] = Data::outputs(bench.gpu, 1, 0)?;
    let outcome = beside!(bench, "dot", [len], [a, b, theirs], |gpu| dot_into(
        gpu,
        a.get(),
        b.get(),
        ours.get_mut()
    ));
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

/// The segments' lengths are spread evenly from 0 to twice the mean.
pub fn segmented_sum(
    bench: &Bench,
    Size { lengths: [count, mean, ..], skip }: Size,
) -> Result<Outcome> {
    let (gpu, mut random) = (bench.gpu, fastrand::Rng::with_seed(1));
    let ends = std::iter::successors(Some(0), |end| Some(end + random.usize(..=2 * mean)));
    let (ends, mut offsets) =
        (Vec::from_iter(ends.take(count + 1)), Data::zeros(gpu, count + 1, 0)?);
    gpu.write(&ends, offsets.get_mut())?;
    let (input, [mut ours, theirs]) =
        (uniform(gpu, ends[count], skip)?, Data::outputs(gpu, count, 0)?);
    let outcome = beside!(bench, "segmented_sum", [count], [input, theirs, offsets], |gpu| {
        segmented_reduce(gpu, input.get(), offsets.get(), ours.get_mut(), Sum)
    });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn scan(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (input, [mut ours, theirs]) =
        (Data::random(bench.gpu, len, skip)?, Data::outputs(bench.gpu, len, skip)?);
    let outcome = beside!(bench, "scan", [len], [input, theirs], |gpu| inclusive_scan(
        gpu,
        input.get(),
        ours.get_mut(),
        Sum
    ));
    compare_words(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn select_half(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (input, [mut ours, theirs]) =
        (Data::random(bench.gpu, len, skip)?, Data::outputs(bench.gpu, len, skip)?);
    let [mut count, their_count] = Data::outputs(bench.gpu, 1, 0)?;
    let outcome = beside!(bench, "select", [len], [input, theirs, their_count], |gpu| {
        select(
            gpu,
            input.get(),
            ours.get_mut(),
            count.get_mut(),
            Within { least: 0, greatest: u32::MAX / 2 },
        )
    });
    bench.compare([count.get(), their_count.get()], 0.0, |it| [it as f64])?;
    compare_words(bench, [&ours, &theirs]).map(|()| outcome)
}

/// Keys in runs of two on average.
fn runs(gpu: &Gpu, len: usize, skip: usize) -> Result<Data<u32>> {
    let mut keys = Data::zeros(gpu, len, skip)?;
    let top_bit = Linear { scale: 1 << 31, offset: 0 };
    map(gpu, Data::<u32>::random(gpu, len, 0)?.get(), keys.get_mut(), top_bit)?;
    Ok(keys)
}

pub fn first_of_runs(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (gpu, input) = (bench.gpu, runs(bench.gpu, len, skip)?);
    let [mut ours, theirs] = Data::outputs(gpu, len, skip)?;
    let [mut count, their_count] = Data::outputs(gpu, 1, 0)?;
    let outcome = beside!(bench, "unique", [len], [input, theirs, their_count], |gpu| {
        unique(gpu, input.get(), ours.get_mut(), count.get_mut())
    });
    bench.compare([count.get(), their_count.get()], 0.0, |it| [it as f64])?;
    compare_words(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn sums_of_runs(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (gpu, keys) = (bench.gpu, runs(bench.gpu, len, skip)?);
    let (values, [mut ours, theirs]) = (uniform(gpu, len, skip)?, Data::outputs(gpu, len, skip)?);
    let [mut run_keys, their_keys] = Data::outputs(gpu, len, skip)?;
    let [mut count, their_count] = Data::outputs(gpu, 1, 0)?;
    let outcome =
        beside!(bench, "by_key", [len], [keys, their_keys, values, theirs, their_count], |gpu| {
            let outputs = (run_keys.get_mut(), ours.get_mut());
            reduce_by_key(gpu, (keys.get(), values.get()), outputs, count.get_mut(), Sum)
        });
    bench.compare([count.get(), their_count.get()], 0.0, |it| [it as f64])?;
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn count_bytes(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (gpu, input) = (bench.gpu, Data::<u8>::random(bench.gpu, len, skip)?);
    let (mut ours, theirs) = (gpu.zeros(256)?, Data::<u32>::zeros(gpu, 256, 0)?);
    let outcome = beside!(bench, "histogram", [len], [input, theirs], |gpu| histogram(
        gpu,
        input.get(),
        &mut ours,
        Identity
    ));
    let widened = gpu.upload(&Vec::from_iter(theirs.get().to_vec()?.into_iter().map(u64::from)))?;
    bench.compare([ours.slice(..), widened.slice(..)], 0.0, |it| [it as f64]).map(|()| outcome)
}

pub fn sort_words(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let (input, [mut ours, theirs]) =
        (Data::random(bench.gpu, len, skip)?, Data::outputs(bench.gpu, len, skip)?);
    let shuffle_or_sort = |gpu: &Gpu, is_timed| {
        if is_timed { sort(gpu, ours.get_mut()) } else { gpu.copy(input.get(), ours.get_mut()) }
    };
    let outcome =
        bench.beside("sort", &[len], &[input.address(), theirs.address()], shuffle_or_sort)?;
    compare_words(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn sort_with_values(bench: &Bench, Size { lengths: [len, ..], skip }: Size) -> Result<Outcome> {
    let gpu = bench.gpu;
    let (keys, values) = (Data::<u32>::random(gpu, len, skip)?, Data::random(gpu, len, skip)?);
    let [mut our_keys, their_keys] = Data::outputs(gpu, len, skip)?;
    let [mut ours, theirs] = Data::outputs(gpu, len, skip)?;
    let data = [&keys, &their_keys, &values, &theirs].map(Data::address);
    let outcome = bench.beside("sort_pairs", &[len], &data, |gpu: &Gpu, is_timed| {
        if is_timed {
            return sort_pairs(gpu, our_keys.get_mut(), ours.get_mut());
        }
        gpu.copy(keys.get(), our_keys.get_mut()).and(gpu.copy(values.get(), ours.get_mut()))
    })?;
    compare_words(bench, [&ours, &theirs]).map(|()| outcome)
}

/// Only the values are compared, since PyTorch may order equal ones otherwise.
pub fn greatest(
    bench: &Bench,
    Size { lengths: [rows, cols, k, _], skip }: Size,
) -> Result<Outcome> {
    let (gpu, input) = (bench.gpu, Data::<f32>::random(bench.gpu, rows * cols, skip)?);
    let ([mut ours, theirs], [mut indices, their_indices]) =
        (Data::outputs(gpu, rows * k, 0)?, Data::outputs(gpu, rows * k, 0)?);
    let outcome =
        beside!(bench, "top_k", [rows, cols, 4, k], [input, theirs, their_indices], |gpu| {
            top_k(
                gpu,
                input.get().rows(cols),
                ours.get_mut().rows_mut(k),
                indices.get_mut().rows_mut(k),
                Order::Descending,
            )
        });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn transposed(
    bench: &Bench,
    Size { lengths: [rows, cols, ..], skip }: Size,
) -> Result<Outcome> {
    let (input, [mut ours, copy]) = (
        Data::<f32>::random(bench.gpu, rows * cols, skip)?,
        Data::outputs(bench.gpu, rows * cols, skip)?,
    );
    let outcome = beside!(bench, "copy", [rows * cols], [input, copy], |gpu| {
        transpose(gpu, input.get().rows(cols), ours.get_mut().rows_mut(rows))
    });
    let at = |data: &Data<f32>, index: usize| data.get().slice(index..=index).to_vec();
    for (y, x) in (0..50).map(|_| (fastrand::usize(..rows), fastrand::usize(..cols))) {
        ensure!(
            at(&ours, x * rows + y)? == at(&input, y * cols + x)?,
            "row {y}, column {x} is wrong"
        );
    }
    Ok(outcome)
}

pub fn multiply<T: Real>(
    bench: &Bench,
    Size { lengths: [m, n, k, batch], skip }: Size,
) -> Result<Outcome> {
    let (gpu, batch) = (bench.gpu, batch.max(1));
    let (a, b) = (
        Data::<T>::random(gpu, batch * m * k, skip)?,
        Data::<T>::random(gpu, batch * k * n, skip)?,
    );
    let [mut ours, theirs] = Data::outputs(gpu, batch * m * n, skip)?;
    let outcome = beside!(bench, "gemm", [m, n, k, batch, size_of::<T>()], [a, b, theirs], |gpu| {
        let (a, b) = (a.get().view([batch, m, k]), b.get().view([batch, k, n]));
        gemm_batched(gpu, 1.0.into(), a, b, 0.0.into(), ours.get_mut().view([batch, m, n]))
    });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn multiply_vector<const TRANSPOSED: bool>(
    bench: &Bench,
    Size { lengths: [rows, cols, ..], skip }: Size,
) -> Result<Outcome> {
    let (gpu, [len, depth]) = (bench.gpu, if TRANSPOSED { [cols, rows] } else { [rows, cols] });
    let (matrix, vector) = (uniform(gpu, rows * cols, skip)?, uniform(gpu, depth, skip)?);
    let [mut ours, theirs] = Data::outputs(gpu, len, skip)?;
    let outcome =
        beside!(bench, "gemv", [rows, cols, TRANSPOSED.into()], [matrix, vector, theirs], |gpu| {
            let rows = matrix.get().rows(cols);
            gemv(
                gpu,
                1.0,
                if TRANSPOSED { Operand::transposed(rows) } else { rows.into() },
                vector.get(),
                0.0,
                ours.get_mut(),
            )
        });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn transform(bench: &Bench, Size { lengths: [len, batch, ..], skip }: Size) -> Result<Outcome> {
    let (input, [mut ours, theirs]) =
        (Data::random(bench.gpu, len * batch, skip)?, Data::outputs(bench.gpu, len * batch, skip)?);
    let outcome = beside!(bench, "fft", [len, batch], [input, theirs], |gpu| {
        fft(gpu, input.get(), ours.get_mut(), len, Direction::Forward)
    });
    compare_points(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn transform_image(
    bench: &Bench,
    Size { lengths: [rows, cols, ..], skip }: Size,
) -> Result<Outcome> {
    let (input, [mut ours, theirs]) =
        (Data::random(bench.gpu, rows * cols, skip)?, Data::outputs(bench.gpu, rows * cols, skip)?);
    let outcome = beside!(bench, "fft_2d", [rows, cols], [input, theirs], |gpu| {
        fft_2d(gpu, input.get(), ours.get_mut(), [rows, cols], Direction::Forward)
    });
    compare_points(bench, [&ours, &theirs]).map(|()| outcome)
}

/// cuFFT takes only signals that start at a multiple of 8 bytes.
pub fn transform_real(
    bench: &Bench,
    Size { lengths: [len, batch, ..], skip }: Size,
) -> Result<Outcome> {
    let input = Data::random(bench.gpu, len * batch, 2 * skip)?;
    let [mut ours, theirs] = Data::outputs(bench.gpu, (len / 2 + 1) * batch, skip)?;
    let outcome = beside!(bench, "rfft", [len, batch], [input, theirs], |gpu| rfft(
        gpu,
        input.get(),
        ours.get_mut(),
        len
    ));
    compare_points(bench, [&ours, &theirs]).map(|()| outcome)
}

/// cuFFT may overwrite its input, so each side has its own, and the results are compared after one more call.
pub fn transform_to_real(
    bench: &Bench,
    Size { lengths: [len, batch, ..], skip }: Size,
) -> Result<Outcome> {
    let (gpu, signals) = (bench.gpu, Data::random(bench.gpu, len * batch, 0)?);
    let [mut input, their_input] = Data::outputs(gpu, (len / 2 + 1) * batch, skip)?;
    rfft(gpu, signals.get(), input.get_mut(), len)?;
    let [mut ours, theirs] = Data::outputs(gpu, len * batch, 2 * skip)?;
    let outcome = beside!(bench, "irfft", [len, batch], [their_input, theirs, input], |gpu| {
        irfft(gpu, input.get(), ours.get_mut(), len)
    });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

pub fn softmax_of<T: Real + RowScalar>(
    bench: &Bench,
    Size { lengths: [rows, cols, ..], skip }: Size,
) -> Result<Outcome> {
    let (input, [mut ours, theirs]) = (
        Data::<T>::random(bench.gpu, rows * cols, skip)?,
        Data::outputs(bench.gpu, rows * cols, skip)?,
    );
    let outcome = beside!(bench, "softmax", [rows, cols, size_of::<T>()], [input, theirs], |gpu| {
        softmax(gpu, input.get().rows(cols), ours.get_mut().rows_mut(cols))
    });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

/// Both outputs are aligned, since PyTorch allocates its own.
pub fn norm<T: Real + RowScalar, const IS_LAYER: bool>(
    bench: &Bench,
    Size { lengths: [rows, cols, ..], skip }: Size,
) -> Result<Outcome> {
    let (gpu, name) = (bench.gpu, if IS_LAYER { "layer_norm" } else { "rms_norm" });
    let (input, weight, bias) = (
        Data::<T>::random(gpu, rows * cols, skip)?,
        Data::<T>::random(gpu, cols, 0)?,
        Data::<T>::random(gpu, cols, 0)?,
    );
    let [mut ours, theirs] = Data::outputs(gpu, rows * cols, 0)?;
    let outcome =
        beside!(bench, name, [rows, cols, size_of::<T>()], [input, theirs, weight, bias], |gpu| {
            let (input, output) = (input.get().rows(cols), ours.get_mut().rows_mut(cols));
            match IS_LAYER {
                true => layer_norm(gpu, input, weight.get(), bias.get(), 1e-5, output),
                false => rms_norm(gpu, input, weight.get(), 1e-5, output),
            }
        });
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

/// A square matrix, for which `add_row` pushes each row's columns.
fn sparse(
    bench: &Bench,
    [rows, skip]: [usize; 2],
    mut add_row: impl FnMut(usize, &mut Vec<u32>),
) -> Result<Outcome> {
    let (gpu, mut offsets, mut columns) = (bench.gpu, vec![0], Vec::new());
    for row in 0..rows {
        add_row(row, &mut columns);
        offsets.push(columns.len());
    }
    let (values, vector) = (Data::random(gpu, columns.len(), 0)?, Data::random(gpu, rows, skip)?);
    let [mut ours, theirs] = Data::outputs(gpu, rows, skip)?;
    let mut matrix = Csr::new(gpu, rows, &offsets, &columns, &vec![0.0f32; columns.len()])?;
    gpu.copy(values.get(), matrix.values_mut())?;
    let (mut starts, mut indices) =
        (Data::zeros(gpu, rows + 1, 0)?, Data::zeros(gpu, columns.len(), 0)?);
    gpu.write(&Vec::from_iter(offsets.iter().map(|&it| it as u32)), starts.get_mut())?;
    gpu.write(&columns, indices.get_mut())?;
    let outcome = beside!(
        bench,
        "csr",
        [rows, columns.len()],
        [starts, indices, values, vector, theirs],
        |gpu| matrix.multiply(gpu, vector.get(), ours.get_mut())
    );
    compare(bench, [&ours, &theirs]).map(|()| outcome)
}

/// Seven points, on a cube.
pub fn stencil(bench: &Bench, Size { lengths: [side, ..], skip }: Size) -> Result<Outcome> {
    sparse(bench, [side.pow(3), skip], |row, columns| {
        let steps = [side * side, side, 1];
        let before = steps.into_iter().filter(|step| row / step % side > 0).map(|step| row - step);
        let after = steps
            .into_iter()
            .rev()
            .filter(|step| row / step % side < side - 1)
            .map(|step| row + step);
        columns.extend(before.chain([row]).chain(after).map(|it| it as u32));
    })
}

/// The share of rows longer than `4 * n` is `n` to the power of -1.3. The columns are random.
pub fn power_law(bench: &Bench, Size { lengths: [rows, ..], skip }: Size) -> Result<Outcome> {
    let mut random = fastrand::Rng::with_seed(1);
    sparse(bench, [rows, skip], |_, columns| {
        let len = ((4.0 * (1.0 - random.f64()).powf(-1.0 / 1.3)) as usize).min(rows);
        // One from each of `len` parts, so that they are sorted and none repeats.
        columns.extend(
            (0..len).map(|part| random.usize(part * rows / len..(part + 1) * rows / len) as u32),
        );
    })
}
