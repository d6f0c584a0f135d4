//! Each piece of work, with the range of its sizes.

use anyhow::Result;
use cuda_algorithms::bf16;

use crate::cases::*;
use crate::measure::{Bench, Outcome};
use crate::sizes::{Draw, Size};

pub struct Work {
    pub name: &'static str,
    /// What it is timed beside.
    pub library: &'static str,
    pub run: fn(&Bench, Size) -> Result<Outcome>,
    pub draw: fn(&mut Draw) -> Vec<usize>,
    /// A large power of two, and for some an awkward size.
    pub landmarks: &'static [&'static [usize]],
}

pub const TORCH: &str = "PyTorch";

/// From 2^14 elements up to 2^`BITS`.
fn line<const BITS: u32>(draw: &mut Draw) -> Vec<usize> {
    vec![draw.len(draw.work(14.0..=f64::from(BITS) - 1e-6))]
}

/// Rows and columns.
fn matrix(draw: &mut Draw) -> Vec<usize> {
    draw.shape::<2>(draw.work(14.0..=30.0)).into()
}

/// M, N and K, from 128 cubed to 8,192 cubed.
fn product(draw: &mut Draw) -> Vec<usize> {
    let shape = draw.shape::<3>(draw.work(21.0..=39.0));
    shape.map(|len| len.min(draw.len(32768.0))).into()
}

/// M, N and K, and a batch of 4 to 512.
fn batch(draw: &mut Draw) -> Vec<usize> {
    let batch = draw.any(2.0..=9.0);
    [&draw.shape::<3>(draw.work(24.0..=36.0) / batch)[..], &[batch as usize]].concat()
}

/// A length from 2^`LEAST` to 2^`MOST`, and a batch.
fn signals<const LEAST: u32, const MOST: u32>(draw: &mut Draw) -> Vec<usize> {
    let (work, least) = (draw.work(f64::from(LEAST.max(14))..=28.0), f64::from(LEAST));
    let about = draw.any(least..=work.log2().min(MOST.into()));
    let len = draw.points(about);
    vec![len, (work as usize / len).max(1)]
}

fn image(draw: &mut Draw) -> Vec<usize> {
    let (side, ratio) = (draw.work(7.0..=13.0), draw.any(-0.5..=0.5));
    vec![draw.points(side / ratio), draw.points(side * ratio)]
}

/// Rows, and 2^`LEAST` to 2^`MOST` columns.
fn rows<const LEAST: u32, const MOST: u32>(draw: &mut Draw) -> Vec<usize> {
    let work = draw.work(14.0..=29.0);
    let cols = draw.any(LEAST.into()..=work.log2().min(MOST.into()));
    vec![(work / cols) as usize, draw.len(cols)]
}

/// Rows, columns, and a `k` of up to 256.
fn candidates(draw: &mut Draw) -> Vec<usize> {
    let size = rows::<6, 24>(draw);
    [&size[..], &[(draw.any(0.0..=8.0) as usize).min(size[1] / 4)]].concat()
}

const fn work(
    (name, library): (&'static str, &'static str),
    run: fn(&Bench, Size) -> Result<Outcome>,
    draw: fn(&mut Draw) -> Vec<usize>,
    landmarks: &'static [&'static [usize]],
) -> Work {
    Work { name, library, run, draw, landmarks }
}

const PRODUCTS: &[&[usize]] = &[&[4096; 3], &[3001, 3001, 1999]];

pub const ALL: [Work; 33] = [
    work(("sum", "CUB"), sum, line::<31>, &[&[1 << 28]]),
    work(("argmax", "CUB"), greatest_index, line::<31>, &[&[1 << 28]]),
    work(("map", "CUB"), linear, line::<31>, &[&[1 << 28]]),
    work(("fill_uniform", "cuRAND"), fill::<false>, line::<31>, &[&[1 << 28]]),
    work(("fill_normal", "cuRAND"), fill::<true>, line::<31>, &[&[1 << 28]]),
    work(("dot", "cuBLAS"), dot_product, line::<31>, &[&[1 << 28]]),
    work(("segmented_sum", "CUB"), segmented_sum, rows::<2, 22>, &[&[1 << 18, 1 << 10]]),
    work(("scan", "CUB"), scan, line::<31>, &[&[1 << 28]]),
    work(("select", "CUB"), select_half, line::<31>, &[&[1 << 28]]),
    work(("unique", "CUB"), first_of_runs, line::<31>, &[&[1 << 28]]),
    work(("reduce_by_key", "CUB"), sums_of_runs, line::<31>, &[&[1 << 28]]),
    work(("histogram", "CUB"), count_bytes, line::<31>, &[&[1 << 30]]),
    work(("sort", "CUB"), sort_words, line::<31>, &[&[1 << 28]]),
    work(("sort_pairs", "CUB"), sort_with_values, line::<30>, &[&[1 << 28]]),
    work(("top_k", TORCH), greatest, candidates, &[&[1 << 11, 1 << 17, 64]]),
    work(("transpose", "a copy"), transposed, matrix, &[&[16384; 2], &[10_007, 3001]]),
    work(("gemm_f32", "cuBLAS"), multiply::<f32>, product, PRODUCTS),
    work(("gemm_f64", "cuBLAS"), multiply::<f64>, product, &[&[4096; 3]]),
    work(("gemm_bf16", "cuBLAS"), multiply::<bf16>, product, PRODUCTS),
    work(("gemm_batched_bf16", "cuBLAS"), multiply::<bf16>, batch, &[&[1024, 1024, 1024, 64]]),
    work(("gemv", "cuBLAS"), multiply_vector::<false>, matrix, &[&[16384; 2]]),
    work(("gemv_transposed", "cuBLAS"), multiply_vector::<true>, matrix, &[&[16384; 2]]),
    work(
        ("fft_short", "cuFFT"),
        transform,
        signals::<4, 12>,
        &[&[1024, 1 << 17], &[1000, 100_003]],
    ),
    work(("fft_long", "cuFFT"), transform, signals::<12, 24>, &[&[1 << 20, 128], &[1_000_003, 16]]),
    work(("fft_2d", "cuFFT"), transform_image, image, &[&[8192; 2]]),
    work(("rfft", "cuFFT"), transform_real, signals::<6, 20>, &[&[1024, 1 << 18]]),
    work(("irfft", "cuFFT"), transform_to_real, signals::<6, 20>, &[&[1024, 1 << 18]]),
    work(
        ("csr_stencil", "cuSPARSE"),
        stencil,
        |draw| vec![draw.work(4.0..=8.0) as usize],
        &[&[256]],
    ),
    work(
        ("csr_power_law", "cuSPARSE"),
        power_law,
        |draw| vec![draw.len(draw.work(12.0..=22.0))],
        &[&[1 << 22]],
    ),
    work(("softmax_f32", TORCH), softmax_of::<f32>, rows::<6, 18>, &[&[1 << 16, 4096]]),
    work(("softmax_bf16", TORCH), softmax_of::<bf16>, rows::<6, 18>, &[&[1 << 16, 4096]]),
    work(("layer_norm_f32", TORCH), norm::<f32, true>, rows::<6, 14>, &[&[1 << 16, 4096]]),
    work(("rms_norm_bf16", TORCH), norm::<bf16, false>, rows::<6, 14>, &[&[1 << 16, 4096]]),
];
