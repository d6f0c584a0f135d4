//! Softmax and norms of rows, against `f64`.

use cuda_algorithms::*;
use cust::Gpu;
use cust::gpu::Result;
use test_support::Random;

use crate::gemm::Tested;
use crate::{assert_refused, with_precompiled};

#[derive(Clone, Copy, Debug)]
enum Call {
    Softmax,
    LayerNorm,
    RmsNorm,
}

fn exact(call: Call, row: &[f64], weight: &[f64], bias: &[f64]) -> Vec<f64> {
    let mean_of =
        |term: &dyn Fn(f64) -> f64| row.iter().map(|&x| term(x)).sum::<f64>() / row.len() as f64;
    let (max, mean) = (row.iter().copied().fold(f64::MIN, f64::max), mean_of(&|x| x));
    let (sum, variance, square) = (
        mean_of(&|x| (x - max).exp()) * row.len() as f64,
        mean_of(&|x| (x - mean).powi(2)),
        mean_of(&|x| x * x),
    );
    let value = |i: usize| match call {
        Call::Softmax => (row[i] - max).exp() / sum,
        Call::LayerNorm => (row[i] - mean) / (variance + 0.01).sqrt() * weight[i] + bias[i],
        Call::RmsNorm => row[i] / (square + 0.01).sqrt() * weight[i],
    };
    (0..row.len()).map(value).collect()
}

/// The rows start `skip` into a pitch that is a multiple of 8, with NaNs around them.
fn check<T: Tested + RowScalar>(gpu: &Gpu, call: Call, [rows, cols, skip]: [usize; 3]) -> Result {
    let (mut random, pitch) = (Random::new(1), cols.next_multiple_of(8) + 8);
    let is_inside = |at: usize| (skip..skip + cols).contains(&(at % pitch));
    // With such a mean, a variance from the sum of squares would cancel.
    let element = |at| T::near(if is_inside(at) { 100.0 + 6.0 * random.f64() } else { f64::NAN });
    let values = Vec::from_iter((0..rows * pitch).map(element));
    let [weight, bias] = [(); 2].map(|()| random.vec(cols, |it| T::near(it.f64() - 0.5)));
    let (input, mut output) =
        (gpu.upload(&values)?, gpu.upload(&vec![T::near(f64::NAN); rows * pitch])?);
    let (from, to) = (
        input.rows(pitch).window(.., skip..skip + cols),
        output.rows_mut(pitch).window(.., skip..skip + cols),
    );
    match call {
        Call::Softmax => softmax(gpu, from, to),
        Call::LayerNorm => {
            layer_norm(gpu, from, &gpu.upload(&weight)?, &gpu.upload(&bias)?, 0.01, to)
        }
        Call::RmsNorm => rms_norm(gpu, from, &gpu.upload(&weight)?, 0.01, to),
    }?;
    let [values, weight, bias, found] = [values, weight, bias, output.to_vec()?]
        .map(|it| Vec::from_iter(it.into_iter().map(Into::<f64>::into)));
    assert!(
        found.iter().enumerate().all(|(at, it)| is_inside(at) || it.is_nan()),
        "written outside"
    );
    // The least `f16` is 6e-8, and a mean near 100 is rounded by 4e-6 in each step.
    let absolute = if matches!(call, Call::Softmax) { 6e-8 } else { 2e-5 };
    for (row, found) in values.chunks(pitch).zip(found.chunks(pitch)) {
        for (exact, found) in
            exact(call, &row[skip..][..cols], &weight, &bias).into_iter().zip(&found[skip..])
        {
            let bound = (T::EPSILONS[0] + 2e-6) * exact.abs() + absolute;
            assert!(
                (found - exact).abs() <= bound,
                "{call:?} of {rows} by {cols}: {found}, not {exact}"
            );
        }
    }
    Ok(())
}

fn check_shapes<T: Tested + RowScalar>(gpu: &Gpu) -> Result {
    let shapes = [
        [0, 8, 0],
        [3, 0, 0],
        [1, 1, 0],
        [70, 8, 0],
        [37, 131, 0],
        [9, 256, 1],
        [11, 768, 0],
        [5, 1031, 3],
        [2, 17_000, 0],
        [2, 16_385, 0],
    ];
    [Call::Softmax, Call::LayerNorm, Call::RmsNorm]
        .into_iter()
        .try_for_each(|call| shapes.into_iter().try_for_each(|shape| check::<T>(gpu, call, shape)))
}

#[test]
fn rows_of_any_length_and_start() {
    with_precompiled(|gpu| {
        check_shapes::<f32>(gpu).and(check_shapes::<f16>(gpu)).and(check_shapes::<bf16>(gpu))
    });
}

#[test]
fn softmax_of_extreme_values() {
    with_precompiled(|gpu| {
        let (inf, mut output) = (f32::INFINITY, gpu.zeros(12)?);
        let rows = [
            [-inf, 3.0],
            [f32::MAX, f32::MIN],
            [f32::MIN; 2],
            [-inf; 2],
            [inf, 0.0],
            [0.0, f32::NAN],
        ];
        softmax(gpu, gpu.upload(rows.as_flattened())?.rows(2), output.rows_mut(2))?;
        let found = output.to_vec()?;
        assert_eq!(found[..6], [0.0, 1.0, 1.0, 0.0, 0.5, 0.5]);
        assert!(found[6..].iter().all(|it| it.is_nan()), "{found:?}");
        Ok(())
    });
}

#[test]
fn sizes_that_disagree_are_refused() {
    with_precompiled(|gpu| {
        let (six, mut output) = (gpu.zeros::<f32>(6)?, gpu.zeros(6)?);
        assert_refused(
            softmax(gpu, six.rows(3), output.rows_mut(2)),
            "must be 2 by 3, and is 3 by 2",
        );
        assert_refused(
            rms_norm(gpu, six.rows(3), &six, 0.0, output.rows_mut(3)),
            "the weight must have 3",
        );
        let refused =
            layer_norm(gpu, six.rows(3), six.slice(..3), six.slice(..0), 0.0, output.rows_mut(3));
        assert_refused(refused, "the bias must have 3");
        Ok(())
    });
}
