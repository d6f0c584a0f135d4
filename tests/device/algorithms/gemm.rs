//! Dense products against sums in twice the precision of `f64`.

use cuda_algorithms::*;
use cust::Gpu;
use cust::gpu::Result;
use test_support::Random;

use crate::{assert_refused, with_precompiled};

/// The sum of the products, compensated, and that of their magnitudes.
pub fn exact_dot(terms: impl Iterator<Item = [f64; 2]>) -> (f64, f64) {
    let (mut sum, mut lost, mut size) = (0.0, 0.0, 0.0);
    for [a, b] in terms {
        let (product, next) = (a * b, sum + a * b);
        lost += a.mul_add(b, -product) + ((sum - (next - (next - sum))) + (product - (next - sum)));
        (sum, size) = (next, size + product.abs());
    }
    (sum + lost, size)
}

pub trait Tested: Scalar<Scale: From<f32>> + Into<f64> {
    /// Of the result, and of the sums.
    const EPSILONS: [f64; 2];
    fn near(value: f64) -> Self;
}

macro_rules! tested {
    ($($type:ty: $sum:ty, $near:expr;)*) => {$(
        impl Tested for $type {
            const EPSILONS: [f64; 2] = [1.0 / (1u64 << (<$type>::MANTISSA_DIGITS - 1)) as f64, <$sum>::EPSILON as f64];
            fn near(value: f64) -> Self {
                $near(value)
            }
        }
    )*};
}

tested! {
    f32: f32, |it| it as f32;
    f64: f64, |it| it;
    f16: f32, f16::from_f64;
    bf16: f32, bf16::from_f64;
}

/// Each matrix is a window that starts `skip` into rows whose pitch is a multiple of 8, plus `skip`.
/// Around it are NaNs, and so is an output that must not be read.
fn check<T: Tested>(
    gpu: &Gpu,
    [rows, cols, depth]: [usize; 3],
    flips: [bool; 2],
    skip: usize,
    beta: f32,
) -> Result {
    let (mut random, pitch) = (Random::new(1), |cols: usize| cols.next_multiple_of(8) + 8 + skip);
    let mut make = |[rows, cols]: [usize; 2], is_read: bool| {
        let is_inside = |at: usize| is_read && (skip..skip + cols).contains(&(at % pitch(cols)));
        Vec::from_iter(
            (0..rows * pitch(cols))
                .map(|at| T::near(if is_inside(at) { random.f64() - 0.5 } else { f64::NAN })),
        )
    };
    let stored = |[y, x]: [usize; 2], flips: bool| if flips { [x, y] } else { [y, x] };
    let sizes = [stored([rows, depth], flips[0]), stored([depth, cols], flips[1])];
    let (factors, old) = (sizes.map(|size| make(size, true)), make([rows, cols], beta != 0.0));
    let (buffers, mut output) =
        ([gpu.upload(&factors[0])?, gpu.upload(&factors[1])?], gpu.upload(&old)?);
    let [left, right] = [0, 1].map(|side| {
        let rows =
            buffers[side].rows(pitch(sizes[side][1])).window(.., skip..skip + sizes[side][1]);
        if flips[side] { Operand::transposed(rows) } else { rows.into() }
    });
    gemm(
        gpu,
        1.5.into(),
        left,
        right,
        beta.into(),
        output.rows_mut(pitch(cols)).window(.., skip..skip + cols),
    )?;

    let factors = factors.map(|it| Vec::from_iter(it.into_iter().map(Into::<f64>::into)));
    let at = |side: usize, place| {
        let [y, x] = stored(place, flips[side]);
        factors[side][y * pitch(sizes[side][1]) + skip + x]
    };
    let case = format!("{rows} by {cols} by {depth}, {flips:?}, skip {skip}, beta {beta}");
    // A large product is sampled, by a step that meets all places in a tile.
    let step = if rows * cols * depth > 1 << 24 { 101 } else { 1 };
    for (index, found) in
        output.to_vec()?.into_iter().map(Into::<f64>::into).enumerate().step_by(step)
    {
        let (y, x) = (index / pitch(cols), (index % pitch(cols)).wrapping_sub(skip));
        if x >= cols {
            assert!(found.is_nan(), "{case}: written outside, at {index}");
            continue;
        }
        let (sum, size) = exact_dot((0..depth).map(|k| [at(0, [y, k]), at(1, [k, x])]));
        let old = if beta == 0.0 { 0.0 } else { f64::from(beta) * old[index].into() };
        let (exact, [of_result, of_sums]) = (1.5 * sum + old, T::EPSILONS);
        let bound = of_result * (exact.abs() + 1e-4) + 8.0 * of_sums * (size + old.abs());
        assert!((found - exact).abs() <= bound, "{case}: {found} at {y}, {x}, not {exact}");
    }
    Ok(())
}

const FLIPS: [[bool; 2]; 4] = [[false, false], [false, true], [true, false], [true, true]];

fn check_shapes<T: Tested>(gpu: &Gpu) -> Result {
    for flips in FLIPS {
        for (shape, skip, beta) in [
            ([0, 3, 2], 0, 0.0),
            ([3, 2, 0], 0, 2.0),
            ([1, 1, 1], 0, 0.0),
            ([128, 64, 64], 0, 0.0),
            ([131, 70, 45], 1, -0.5),
            ([67, 136, 330], 0, -0.5),
            ([9, 133, 20], 0, 0.0),
            ([5, 259, 17], 3, 0.0),
            // With split-K.
            ([7, 10, 2501], 0, -0.5),
            ([10, 6, 1999], 1, 0.0),
        ] {
            check::<T>(gpu, shape, flips, skip, beta)?;
        }
    }
    Ok(())
}

/// Enough tiles for the kernels of large products.
fn check_large<T: Tested>(gpu: &Gpu) -> Result {
    for (flips, (skip, beta)) in FLIPS
        .into_iter()
        .zip([(0, 0.0), (0, 0.5), (0, 0.0), (0, 0.5)])
        .chain([(FLIPS[0], (1, 0.5))])
    {
        let shape = if gpu.device().is_emulated() { [261, 528, 41] } else { [3001, 2904, 331] };
        check::<T>(gpu, shape, flips, skip, beta)?;
    }
    Ok(())
}

/// Few rows, and enough work to fill the device, so that the transposed product is computed.
fn check_few_rows(gpu: &Gpu) -> Result {
    let more = if gpu.device().is_emulated() { 1 } else { 67 };
    for (skip, flips) in FLIPS.into_iter().enumerate() {
        check::<f32>(gpu, [19, 701 * more, 301], flips, skip, 0.5)?;
    }
    check::<f32>(gpu, [32, 100 * more, 3001], FLIPS[0], 0, 0.0)?;
    check_batch::<f32>(gpu, [3 * more, 5, 250, 200], [1, 250 * 200])
}

#[test]
fn f32_products() {
    with_precompiled(check_shapes::<f32>);
}

#[test]
fn f64_products() {
    with_precompiled(check_shapes::<f64>);
}

#[test]
fn f16_products() {
    with_precompiled(check_shapes::<f16>);
}

#[test]
fn bf16_products() {
    with_precompiled(check_shapes::<bf16>);
}

#[test]
fn rows_of_halves_end_and_start_anywhere_in_a_wide_store() {
    // The pitch is odd for an odd `skip`, so the rows then take every alignment.
    with_precompiled(|gpu| {
        (1..=9)
            .chain(62..=66)
            .try_for_each(|cols| check::<f16>(gpu, [9, cols, 3], FLIPS[0], 1 + cols % 4, 0.5))
    });
}

#[test]
fn large_products() {
    // Two multiprocessors make the emulator's products large.
    test_support::in_own_process_with("", &[("WARPSMITH_PROCESSORS", "2")], || {
        with_precompiled(|gpu| {
            check_large::<f32>(gpu).and(check_large::<f64>(gpu)).and(check_few_rows(gpu))?;
            check_large::<bf16>(gpu).and(check_large::<f16>(gpu))
        });
    });
}

fn random_matrix<T: Tested>(random: &mut Random, len: usize) -> (Vec<T>, Vec<f64>) {
    let values = random.vec(len, |it| T::near(it.f64() - 0.5));
    (values.clone(), values.into_iter().map(Into::into).collect())
}

#[track_caller]
fn assert_near<T: Tested>(found: T, terms: impl Iterator<Item = [f64; 2]>, old: f64) {
    let ((sum, size), [of_result, of_sums], found) = (exact_dot(terms), T::EPSILONS, found.into());
    let bound = of_result * ((1.5 * sum + old).abs() + 1e-4) + 8.0 * of_sums * (size + old.abs());
    assert!((found - (1.5 * sum + old)).abs() <= bound, "{found}, not {}", 1.5 * sum + old);
}

/// The right operand is transposed, and has `planes` planes that lie `stride` apart.
fn check_batch<T: Tested>(
    gpu: &Gpu,
    [batch, m, n, k]: [usize; 4],
    [planes, stride]: [usize; 2],
) -> Result {
    let mut random = Random::new(2);
    let [a, b, c] = [batch * m * k, batch * stride + n * k, batch * m * n]
        .map(|len| random_matrix::<T>(&mut random, len));
    let (left, right, mut output) = (gpu.upload(&a.0)?, gpu.upload(&b.0)?, gpu.upload(&c.0)?);
    let right = BatchedOperand::transposed(right.slice(..).strided([planes, n, k], [stride, k, 1]));
    gemm_batched(
        gpu,
        1.5.into(),
        left.view([batch, m, k]),
        right,
        2.0.into(),
        output.view_mut([batch, m, n]),
    )?;
    for (index, found) in output.to_vec()?.into_iter().enumerate() {
        let (row, column) = (index / n * k, index / n / m % planes * stride + index % n * k);
        assert_near(found, (0..k).map(|i| [a.1[row + i], b.1[column + i]]), 2.0 * c.1[index]);
    }
    Ok(())
}

pub fn check_batches<T: Tested>(gpu: &Gpu) -> Result {
    check_batch::<T>(gpu, [0, 4, 4, 4], [0, 16])?;
    check_batch::<T>(gpu, [5, 70, 9, 24], [5, 9 * 24])?;
    check_batch::<T>(gpu, [3, 5, 67, 33], [3, 67 * 33 + 1])?;
    check_batch::<T>(gpu, [3, 6, 5, 1500], [3, 7500])?;
    // One plane for all, said in both ways.
    check_batch::<T>(gpu, [4, 9, 8, 17], [1, 8 * 17])?;
    check_batch::<T>(gpu, [4, 9, 8, 16], [4, 0])
}

#[test]
fn batches() {
    with_precompiled(|gpu| {
        check_batches::<f32>(gpu)
            .and(check_batches::<f64>(gpu))
            .and(check_batches::<f16>(gpu))
            .and(check_batches::<bf16>(gpu))
    });
}

/// The matrix is a window with NaNs beside it.
pub fn check_vector<T: Tested>(
    gpu: &Gpu,
    [rows, cols, skip]: [usize; 3],
    is_transposed: bool,
    beta: f32,
) -> Result {
    let (mut random, pitch) = (Random::new(3), cols.next_multiple_of(8) + 8);
    let [len, depth] = if is_transposed { [cols, rows] } else { [rows, cols] };
    let [mut a, x, mut y] =
        [rows * pitch, depth, len].map(|len| random_matrix::<T>(&mut random, len));
    (0..rows * pitch)
        .filter(|at| !(skip..skip + cols).contains(&(at % pitch)))
        .for_each(|at| a.0[at] = T::near(f64::NAN));
    y.0.iter_mut().filter(|_| beta == 0.0).for_each(|it| *it = T::near(f64::NAN));
    let (matrix, mut output) = (gpu.upload(&a.0)?, gpu.upload(&y.0)?);
    let matrix = matrix.rows(pitch).window(.., skip..skip + cols);
    let matrix = if is_transposed { Operand::transposed(matrix) } else { matrix.into() };
    gemv(gpu, 1.5.into(), matrix, &gpu.upload(&x.0)?, beta.into(), &mut output)?;
    for (i, found) in output.to_vec()?.into_iter().enumerate() {
        let term =
            |k| [a.1[skip + if is_transposed { k * pitch + i } else { i * pitch + k }], x.1[k]];
        assert_near(found, (0..depth).map(term), f64::from(beta) * y.1[i]);
    }
    Ok(())
}

fn check_vectors<T: Tested>(gpu: &Gpu) -> Result {
    let shapes = [
        [0, 8, 0],
        [8, 0, 0],
        [1, 1, 0],
        [67, 520, 0],
        [131, 45, 1],
        [3, 70_000, 0],
        [2, 20_001, 3],
        [9001, 8, 0],
        [5000, 3, 0],
    ];
    for (shape, beta) in shapes.into_iter().zip([0.5, 0.0].into_iter().cycle()) {
        check_vector::<T>(gpu, shape, false, beta).and(check_vector::<T>(
            gpu,
            shape,
            true,
            0.5 - beta,
        ))?;
    }
    Ok(())
}

#[test]
fn a_matrix_times_a_vector() {
    with_precompiled(|gpu| {
        check_vectors::<f32>(gpu)
            .and(check_vectors::<f64>(gpu))
            .and(check_vectors::<f16>(gpu))
            .and(check_vectors::<bf16>(gpu))
    });
}

#[test]
fn shapes_that_disagree_are_refused() {
    with_precompiled(|gpu| {
        let (six, mut output) = (gpu.zeros::<f32>(6)?, gpu.zeros(4)?);
        let refused = gemm(gpu, 1.0, six.rows(3), six.rows(3), 0.0, output.rows_mut(2));
        assert_refused(refused, "2 by 3 times 2 by 3 does not give 2 by 2");
        assert_refused(
            gemv(gpu, 1.0, six.rows(3), &six, 0.0, &mut output),
            "the vector must have 3",
        );
        let mut run = |left| {
            gemm_batched(
                gpu,
                1.0,
                left,
                six.view([6, 1, 1]).window([0..2, 0..1, 0..1]),
                0.0,
                output.view_mut([2, 2, 1]),
            )
        };
        assert_refused(run(six.view([3, 2, 1])), "must have 2 planes or 1, and has 3");
        assert_refused(run(six.slice(..).strided([2, 2, 1], [1, 0, 1])), "rows of 1 overlap");
        Ok(())
    });
}
