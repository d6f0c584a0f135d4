//! `cuda_std::matrix` and `fused_gemm`, built for each kind of target, against the CPU.

use std::fmt::Debug;
use std::ops::{Add, Mul};

use cuda_algorithms::fused_gemm;
use cuda_std::matrix::{Element, f8e4m3, f8e5m2, tf32};
use cuda_std::{bf16, f16};
use cust::Gpu;
use cust::error::CudaError;
use cust::gpu::{Buffer, Plain, Result, Rows, RowsMut};
use test_kernels::matrix::*;
use test_support::{Random, in_own_process, in_own_process_with, ptx, skip};

use crate::{assert_refused, assert_same, checked, poison, poisoned};

static DEV: &str = ptx!("matrix_dev");
static BUILDS: [&str; 5] =
    [ptx!("matrix_sm_53"), ptx!("matrix_sm_75"), ptx!("matrix_sm_80"), DEV, ptx!("matrix_sm_90a")];
const SOURCE: &str = include_str!("../../kernels/src/matrix.rs");

fn on_each_build(test: impl Fn(&Gpu) -> Result) {
    on_builds(BUILDS, &test);
    checked(test, Gpu::cpu().and_then(|cpu| cpu.load(BUILDS[0]).map(|()| cpu)));
}

fn on_builds(builds: impl IntoIterator<Item = &'static str>, test: impl Fn(&Gpu) -> Result) {
    for ptx in builds {
        match Gpu::open(ptx) {
            Err(report) if report.code() == CudaError::NoBinaryForGpu => {
                skip("the device lacks these instructions")
            }
            gpu => checked(&test, gpu),
        }
    }
}

/// A type that holds the whole numbers from -8 to 8, so that products and sums are exact.
trait Number:
    Element<Sum: From<i16> + Add<Output = Self::Sum> + Mul<Output = Self::Sum> + PartialEq + Debug>
{
    fn of(value: i8) -> Self;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn of(value: i8) -> Self {
                Self::from_f32(value.into())
            }
        }
    )*};
}

numbers!(f16, bf16, tf32, f8e4m3, f8e5m2);

impl Number for i8 {
    fn of(value: i8) -> Self {
        value
    }
}

/// Random numbers in a window of a buffer, with other numbers all around.
struct Matrix<T: Plain> {
    values: Vec<i8>,
    buffer: Buffer<T>,
    size: [usize; 2],
    pitch: usize,
    skipped: usize,
}

impl<T: Plain> Matrix<T> {
    fn new(
        gpu: &Gpu,
        size @ [rows, cols]: [usize; 2],
        is_aligned: bool,
        of: fn(i8) -> T,
    ) -> Result<Self> {
        let (pitch, skipped) =
            if is_aligned { ((cols + 17).next_multiple_of(16), 16) } else { ((cols + 2) | 1, 1) };
        let values = Random::new((rows * pitch) as u64).vec((rows + 1) * pitch, |it| it.i8(-8..=8));
        let buffer = gpu.upload(&Vec::from_iter(values.iter().copied().map(of)))?;
        Ok(Self { values, buffer, size, pitch, skipped })
    }

    fn at(&self, row: usize, col: usize) -> i16 {
        self.values[row * self.pitch + self.skipped + col].into()
    }

    fn rows(&self) -> Rows<'_, T> {
        self.buffer
            .rows(self.pitch)
            .window(..self.size[0], self.skipped..self.skipped + self.size[1])
    }

    fn rows_mut(&mut self) -> RowsMut<'_, T> {
        self.buffer
            .rows_mut(self.pitch)
            .window(..self.size[0], self.skipped..self.skipped + self.size[1])
    }

    /// Checks the window, and that nothing around it has changed.
    #[track_caller]
    fn assert_is(&self, expected: impl Fn(usize, usize) -> T) -> Result
    where
        T: From<i16> + PartialEq + Debug,
    {
        let value = |index: usize| match (
            index / self.pitch,
            (index % self.pitch).wrapping_sub(self.skipped),
        ) {
            (row, col) if row < self.size[0] && col < self.size[1] => expected(row, col),
            _ => i16::from(self.values[index]).into(),
        };
        assert_same(&self.buffer.to_vec()?, &Vec::from_iter((0..self.values.len()).map(value)));
        Ok(())
    }
}

fn dot<S: From<i16> + Add<Output = S>>(start: i16, len: usize, term: impl Fn(usize) -> i16) -> S {
    (0..len).fold(start.into(), |sum, k| sum + term(k).into())
}

/// Rows, columns, terms, stages, and whether the rows are aligned.
const CASES: [(usize, usize, usize, usize, bool); 7] = [
    (128, 96, 192, 2, true),
    (130, 170, 397, 3, true),
    (67, 33, 101, 3, false),
    (5, 16, 300, 1, true),
    (1, 1, 1, 7, true),
    (3, 2, 0, 2, true),
    (0, 9, 9, 2, false),
];

fn check_product<T: Number>(
    gpu: &Gpu,
    is_k_major: bool,
    launch: impl Fn(Rows<T>, Rows<T>, usize, RowsMut<T::Sum>) -> Result,
) -> Result {
    for (rows, cols, depth, stages, is_aligned) in CASES {
        let turn = |line, k| if is_k_major { [line, k] } else { [k, line] };
        let [a, b] =
            [rows, cols].map(|lines| Matrix::new(gpu, turn(lines, depth), is_aligned, T::of));
        let (a, b, mut c) =
            (a?, b?, Matrix::new(gpu, [rows, cols], is_aligned, |it| i16::from(it).into())?);
        launch(a.rows(), b.rows(), stages, c.rows_mut())?;
        let at = |matrix: &Matrix<T>, [row, col]: [usize; 2]| matrix.at(row, col);
        c.assert_is(|y, x| dot(c.at(y, x), depth, |k| at(&a, turn(y, k)) * at(&b, turn(x, k))))?;
    }
    Ok(())
}

macro_rules! products {
    ($($test:ident: $kernel:ident<$type:ty, $($size:literal),*>;)*) => {$(
        #[test]
        fn $test() {
            on_each_build(|gpu| {
                check_product::<$type>(gpu, stringify!($kernel) == "k_major", |a, b, stages, c| {
                    gpu.launch($kernel::<$type, $($size),*>(a, b, stages, c))
                })
            });
        }
    )*};
}

products! {
    products_of_f16: k_major<f16, 64, 48, 16, 128>;
    products_of_e4m3: k_major<f8e4m3, 64, 160, 64, 128>;
    products_of_i8: k_major<i8, 128, 16, 96, 256>;
    products_of_tf32: k_major<tf32, 64, 16, 48, 128>;
    transposed_products_of_bf16: mn_major<bf16, 128, 96, 32, 256>;
    transposed_products_of_e5m2: mn_major<f8e5m2, 32, 32, 32, 64>;
    transposed_products_of_tf32: mn_major<tf32, 16, 16, 16, 32>;
}

#[test]
fn a_fragment_of_any_width_is_a_left_operand() {
    macro_rules! check {
        ($gpu:ident: $($type:ty),*) => {$(
            let (x, w) = (Matrix::new($gpu, [70, 61], false, <$type>::of)?, Matrix::new($gpu, [13, 61], true, <$type>::of)?);
            let mut y = Matrix::new($gpu, [70, 13], true, |it| it.into())?;
            $gpu.launch(from_registers::<$type>(x.rows(), w.rows(), y.rows_mut()))?;
            y.assert_is(|row, col| dot(0, 61, |k| x.at(row, k) * w.at(col, k)))?;
        )*};
    }
    on_each_build(|gpu| {
        check!(gpu: tf32, i8, f8e5m2);
        Ok(())
    });
}

#[test]
fn a_product_truncates_what_tf32_lacks() {
    let x = 1.0 + 3.0 / 2048.0;
    assert_eq!(tf32::from_f32(x).to_f32(), 1.0 + 4.0 / 2048.0);
    on_each_build(|gpu| {
        let (x, w, mut y) = (gpu.upload(&[x])?, gpu.upload(&[tf32::of(1)])?, poisoned(gpu, 1)?);
        gpu.launch(from_registers::<tf32>(x.rows(1).cast(), w.rows(1), y.rows_mut(1)))?;
        assert_eq!(y.to_vec()?, [1.0 + 2.0 / 2048.0]);
        Ok(())
    });
}

#[test]
fn a_fragment_is_shared_reduced_and_stored_in_each_of_several_planes() {
    on_each_build(|gpu| {
        for [planes, rows, cols] in [[11, 64, 32], [2, 40, 32], [3, 37, 29]] {
            let x = Random::new(1).vec(planes * rows * cols, |it| it.i8(-7..=7));
            let bias = Random::new(2).vec(rows, |it| it.i8(..));
            let upload =
                |values: &[i8]| gpu.upload(&Vec::from_iter(values.iter().copied().map(f16::of)));
            let (mut y, mut sums) =
                (poisoned(gpu, planes * rows * rows)?, poisoned(gpu, planes * rows)?);
            let outputs = (y.view_mut([planes, rows, rows]), sums.rows_mut(rows));
            gpu.launch(gram(
                upload(&x)?.view([planes, rows, cols]),
                &upload(&bias)?,
                outputs.0,
                outputs.1,
            ))?;
            let at = |row: usize, k: usize| i16::from(x[row * cols + k]);
            let product =
                |row, col| dot::<f32>(0, cols, |k| at(row, k) * at(row / rows * rows + col, k));
            let biased = |i| f16::from_f32(product(i / rows, i % rows) + f32::from(bias[i % rows]));
            assert_same(&y.to_vec()?, &Vec::from_iter((0..y.len()).map(biased)));
            let sum = |row| (0..rows).map(|col| product(row, col)).sum();
            assert_same(&sums.to_vec()?, &Vec::from_iter((0..sums.len()).map(sum)));
        }
        Ok(())
    });
}

#[test]
fn a_pipeline_in_a_loop_follows_a_table_and_gives_zeros_out_of_bounds() {
    on_each_build(|gpu| {
        let values = Random::new(3).vec(5 * 256, |it| it.i8(-8..=8));
        let pages = gpu.upload(&Vec::from_iter(values.iter().copied().map(bf16::of)))?;
        for table in [&[4, 0, 5, 2, 1 << 32, 2, usize::MAX, 3][..], &[1], &[]] {
            let mut sums = poisoned(gpu, 256)?;
            gpu.launch(add_pages(pages.view([5, 16, 16]), &gpu.upload(table)?, sums.rows_mut(16)))?;
            let value = |page: usize, i: usize| {
                if page < 5 { 2 * i16::from(values[256 * page + i]) } else { 0 }
            };
            let expected =
                (0..256).map(|i| dot::<f32>(0, table.len(), |step| value(table[step], i)));
            assert_same(&sums.to_vec()?, &Vec::from_iter(expected));
        }
        Ok(())
    });
}

/// The report must name the line that ends in `marker`.
fn assert_panics(
    gpu: &Gpu,
    marker: &str,
    launch: impl Fn(Rows<f16>, &Buffer<u32>, RowsMut<f32>) -> Result,
) -> Result {
    let (x, picks, mut y) = (gpu.zeros(48 * 16)?, gpu.upload(&[77])?, gpu.zeros(256)?);
    let line = 1 + SOURCE.lines().position(|it| it.ends_with(marker)).unwrap();
    let outcome = launch(x.rows(16), &picks, y.rows_mut(16)).and_then(|()| gpu.synchronize());
    assert_refused(outcome, &format!("matrix.rs:{line}:"));
    Ok(())
}

#[test]
fn a_panic_after_a_pipeline_leaves_the_gpu_usable() {
    // A dev build has checks for overflow inside the pipeline.
    on_builds(BUILDS.into_iter().filter(|&ptx| ptx != DEV), |gpu| {
        assert_panics(gpu, "// afterwards", |x, picks, y| gpu.launch(pick::<false>(x, picks, y)))?;
        assert_eq!(gpu.upload(&[7])?.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn a_panic_in_a_step_is_reported() {
    in_own_process(|| {
        let gpu = BUILDS.into_iter().rev().find_map(|ptx| Gpu::open(ptx).ok()).unwrap();
        assert_panics(&gpu, "// in the step", |x, picks, y| gpu.launch(pick::<true>(x, picks, y)))
            .unwrap();
    });
}

/// The host's conversions are checked against the formats' definition in `cuda_std`.
#[test]
fn eight_bit_floats_convert_as_on_the_host() {
    let ties = (0..=u16::MAX).step_by(4).map(|bits| f32::from_bits(u32::from(bits) << 16));
    let x = Vec::from_iter(ties.flat_map(|it| [it, it.next_up(), it.next_down()]));
    on_each_build(|gpu| {
        let (mut narrowed, mut widened) = (poisoned(gpu, x.len())?, poisoned(gpu, x.len())?);
        gpu.launch(eight_bits(x.len(), &gpu.upload(&x)?, &mut narrowed, &mut widened))?;
        let narrow = |&x: &f32| [f8e4m3::from_f32(x).to_bits(), f8e5m2::from_f32(x).to_bits()];
        assert_same(&narrowed.to_vec()?, &Vec::from_iter(x.iter().map(narrow)));
        for (bits, found) in (0..=u8::MAX).zip(widened.to_vec()?) {
            let expected = [f8e4m3::from_bits(bits).to_f32(), f8e5m2::from_bits(bits).to_f32()];
            assert_eq!(format!("{found:?}"), format!("{expected:?}"));
        }
        Ok(())
    });
}

fn check_fused(gpu: &Gpu) -> Result {
    for ([rows, cols, depth], input_rows, is_aligned) in
        [([130, 270, 140], 130, true), ([9, 33, 7], 1, false), ([2, 3, 600], 0, true)]
    {
        let [a, b] = [rows, cols].map(|lines| Matrix::new(gpu, [lines, depth], is_aligned, i8::of));
        let (a, b, inputs) = (a?, b?, Matrix::new(gpu, [input_rows, cols], is_aligned, i16::from)?);
        let mut c = Matrix::new(gpu, [rows, cols], is_aligned, i32::from)?;
        fused_gemm(
            gpu,
            a.rows(),
            b.rows(),
            Mix(-5),
            (input_rows != 0).then(|| inputs.rows()),
            c.rows_mut(),
        )?;
        let input =
            |y: usize, x| if input_rows == 0 { 0 } else { i32::from(inputs.at(y % input_rows, x)) };
        c.assert_is(|y, x| {
            -5 * dot::<i32>(0, depth, |k| a.at(y, k) * b.at(x, k)) + input(y, x) + 3 * y as i32
                - x as i32
        })?;
    }
    Ok(())
}

#[test]
fn a_fused_product_gives_its_epilogue_each_sum_input_and_index() {
    on_each_build(check_fused);
}

#[test]
fn a_fused_product_fits_on_a_tx2() {
    in_own_process_with(
        "",
        &[("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_BOARD", "tx2")],
        || {
            checked(check_fused, Gpu::open(BUILDS[0]));
        },
    );
}

#[test]
fn a_fused_product_refuses_wrong_shapes() {
    let refuses = |gpu: &Gpu| {
        let (a, inputs, mut c) = (gpu.zeros::<i8>(12)?, gpu.zeros(6)?, gpu.upload(&[poison(); 9])?);
        let wrong = fused_gemm(gpu, a.rows(4), a.rows(3), Mix(1), None, c.rows_mut(3));
        assert_refused(wrong, "3 by 4 times the transpose of 4 by 3 does not give 3 by 3");
        let wrong =
            fused_gemm(gpu, a.rows(4), a.rows(4), Mix(1), Some(inputs.rows(3)), c.rows_mut(3));
        assert_refused(wrong, "must be 3 by 3 or 1 by 3, and are 2 by 3");
        Ok(())
    };
    checked(refuses, Gpu::open(BUILDS[0]));
}

#[test]
fn two_outputs_share_their_order_or_are_refused() {
    let test = |gpu: &Gpu| {
        let (mut y, mut z) = (poisoned(gpu, 40 * 64)?, poisoned(gpu, 40 * 32)?);
        gpu.launch(two_outputs(y.rows_mut(64), z.rows_mut(32)))?;
        assert_same(&y.to_vec()?, &[1; 40 * 64]);
        assert_same(&z.to_vec()?, &Vec::from_iter((0..40 * 32).map(|i| i / 32)));
        let narrow = two_outputs(y.rows_mut(64), z.rows_mut(32).window(.., ..16));
        assert_refused(gpu.launch(narrow), "`z` has [1, 3, 1] planes, rows and columns of tiles");
        Ok(())
    };
    checked(test, Gpu::open(BUILDS[0]));
}
