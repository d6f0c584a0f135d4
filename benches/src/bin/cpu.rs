//! Times the CPU device beside the same loops in rayon, and beside the emulator.

use std::hint::black_box;

use anyhow::{Result, ensure};
use bench_kernels::programs::{self, bt601_to_rgb};
use benches::{ensure_close, host_time, two_medians};
use clap::Parser;
use cuda_std::prelude::*;
use cust::Gpu;
use cust::gpu::Buffer;
use rayon::prelude::*;
use serde_json::json;

const SIDE: usize = 4096;
const LEN: usize = SIDE * SIDE;

/// Time the CPU device beside rayon and the emulator
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    json: benches::Json,
}

fn horner(x: f32) -> f32 {
    (1..17).fold(0.0, |sum, term| sum * x + term as f32)
}

fn escape_time(row: usize, col: usize) -> f32 {
    let [y, x] = [row, col].map(|it| it as f32 / 1024.0 - 2.0);
    let orbit =
        std::iter::successors(Some([x, y]), |[a, b]| Some([a * a - b * b + x, 2.0 * a * b + y]));
    orbit.take(32).take_while(|[a, b]| a * a + b * b < 4.0).count() as f32
}

/// The mean of the 3 by 3 pixels from this one on.
fn mean(at: impl Fn(usize, usize) -> f32, row: usize, col: usize) -> f32 {
    (0..9).map(|it| at(row + it / 3, col + it % 3)).sum::<f32>() / 9.0
}

#[kernel(for_each)]
fn polynomial(i: usize, x: &[f32], y: &mut f32) {
    *y = horner(x[i]);
}

#[kernel]
fn mandelbrot(image: Out2<f32>) {
    image.for_each(|([row, col], pixel)| *pixel = escape_time(row, col));
}

#[kernel]
fn box_filter(image: In2<f32>, filtered: Out2<f32>) {
    filtered.for_each(|([row, col], pixel)| *pixel = mean(|y, x| image.at(y, x), row, col));
}

#[kernel]
fn grid_stride_add(a: &[f32], b: &[f32], sum: OutStrided<f32>) {
    sum.for_each(|(i, sum)| *sum = a[i] + b[i]);
}

#[kernel]
fn grid_stride_copy(grid: Grid, a: &[f32], copy: &[Cell<f32>]) {
    grid.indices(a.len()).for_each(|i| copy[i].set(a[i]));
}

struct Bench {
    cpu: Gpu,
    rows: Vec<serde_json::Value>,
}

impl Bench {
    fn add(&mut self, name: &str, other: &str, [theirs, ours]: [f64; 2]) {
        println!(
            "{name:18}{other:>10}{:12.2}{:12.2}{:12.2}",
            theirs * 1e3,
            ours * 1e3,
            theirs / ours
        );
        self.rows.push(
            json!({ "kernel": name, "beside": other, "their_seconds": theirs, "seconds": ours }),
        );
    }

    /// Each side fills an output of `len`.
    fn beside_rayon(
        &mut self,
        (name, len): (&str, usize),
        kernel: impl Fn(&Gpu, &mut Buffer<f32>) -> cust::gpu::Result,
        rayon: impl Fn(&mut [f32]),
    ) -> Result<()> {
        let (mut ours, mut theirs) = (self.cpu.zeros(len)?, vec![0.0; len]);
        let times = two_medians(15, |side| {
            host_time(|| {
                if side == 0 {
                    rayon(black_box(&mut theirs));
                    return Ok(());
                }
                Ok(kernel(&self.cpu, &mut ours).and_then(|()| self.cpu.synchronize())?)
            })
        })?;
        ensure_close(
            ours.to_vec()?.into_iter().map(f64::from),
            theirs.into_iter().map(f64::from),
            1e-6,
        )?;
        self.add(name, "rayon", times);
        Ok(())
    }
}

fn each(output: &mut [f32], value: impl Fn(usize, f32) -> f32 + Sync) {
    output.par_iter_mut().enumerate().for_each(|(i, it)| *it = value(i, *it));
}

fn each_pixel(output: &mut [f32], cols: usize, value: impl Fn(usize, usize) -> f32 + Sync) {
    output.par_chunks_mut(cols).enumerate().for_each(|(row, line)| {
        line.iter_mut().enumerate().for_each(|(col, it)| *it = value(row, col));
    });
}

fn beside_rayon(bench: &mut Bench) -> Result<()> {
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..LEN).map(|_| fastrand::f32())));
    let bytes = Vec::from_iter((0..LEN).map(|_| fastrand::u8(..)));
    let (x, y, pixels) = (bench.cpu.upload(&a)?, bench.cpu.upload(&b)?, bench.cpu.upload(&bytes)?);
    let (a, b, bytes, side) = (&a[..], &b[..], &bytes[..], black_box(SIDE));
    let add = |out: &mut [f32]| each(out, move |i, _| a[i] + b[i]);
    bench.beside_rayon(
        ("add", LEN),
        |gpu, out| gpu.launch(programs::vector_add(&x, &y, out)),
        add,
    )?;
    bench.beside_rayon(
        ("saxpy", LEN),
        |gpu, out| gpu.launch(programs::saxpy(LEN, 0.5, &x, out)),
        |out| each(out, move |i, old| old + 0.5 * a[i]),
    )?;
    bench.beside_rayon(
        ("polynomial", LEN),
        |gpu, out| gpu.launch(polynomial(LEN, &x, out)),
        |out| each(out, move |i, _| horner(a[i])),
    )?;
    let width = black_box(1.0 / LEN as f64);
    bench.beside_rayon(
        ("pi", 1),
        |gpu, out| gpu.write(&[gpu.reduce(programs::pi(LEN, width))? as f32], out),
        |out| {
            let middles = (0..LEN).into_par_iter().map(move |strip| (strip as f64 + 0.5) * width);
            out[0] = middles.map(move |x| width * 4.0 / (1.0 + x * x)).sum::<f64>() as f32;
        },
    )?;
    bench.beside_rayon(
        ("mandelbrot", LEN),
        |gpu, out| gpu.launch(mandelbrot(out.rows_mut(side))),
        |out| each_pixel(out, side, escape_time),
    )?;
    bench.beside_rayon(
        ("box_filter", (side - 2) * (side - 2)),
        |gpu, out| gpu.launch(box_filter(x.rows(side), out.rows_mut(side - 2))),
        |out| each_pixel(out, side - 2, move |row, col| mean(|y, x| a[y * side + x], row, col)),
    )?;
    bench.beside_rayon(
        ("nv12_to_rgb", 3 * LEN),
        |gpu, out| {
            gpu.launch(programs::nv12_to_rgb(
                pixels.rows(side),
                pixels.rows(side),
                out.rows_mut(side),
            ))
        },
        |out| {
            let (red, rest) = out.split_at_mut(LEN);
            let (green, blue) = rest.split_at_mut(LEN);
            let [red, green, blue] = [red, green, blue].map(|it| it.par_chunks_mut(side));
            (red, green, blue).into_par_iter().enumerate().for_each(
                move |(row, (red, green, blue))| {
                    for col in 0..side {
                        let [u, v] = [0, 1].map(|part| bytes[row / 2 * side + col / 2 * 2 + part]);
                        [red[col], green[col], blue[col]] =
                            bt601_to_rgb(bytes[row * side + col], u, v);
                    }
                },
            );
        },
    )?;
    bench.beside_rayon(
        ("grid_stride_copy", LEN),
        |gpu, out| gpu.launch(grid_stride_copy(&x, out)),
        |out| each(out, move |i, _| a[i]),
    )?;
    bench.beside_rayon(
        ("grid_stride_add", LEN),
        |gpu, out| gpu.launch(grid_stride_add(&x, &y, out)),
        add,
    )
}

fn beside_emulator(bench: &mut Bench) -> Result<()> {
    const N: usize = 512;
    let emulator = Gpu::open(test_support::ptx!("raw"))?;
    if !emulator.device().is_emulated() || emulator.device().is_cpu() {
        println!("To time the emulator too, set WARPSMITH_DEVICE=emulator.");
        return Ok(());
    }
    let values = Vec::from_iter((0..N * N).map(|_| f32::from(fastrand::i8(-9..9))));
    let mut sides = Vec::new();
    for gpu in [&emulator, &bench.cpu] {
        sides.push((gpu, gpu.upload(&values)?, gpu.zeros(N * N)?));
    }
    let times = two_medians(5, |side| {
        let (gpu, input, product) = &mut sides[side];
        let call = programs::matmul::<f32, 16>(input.rows(N), input.rows(N), product.rows_mut(N));
        host_time(|| Ok(gpu.launch(call).and_then(|()| gpu.synchronize())?))
    })?;
    ensure!(sides[0].2.to_vec()? == sides[1].2.to_vec()?, "the products differ");
    bench.add("tiled matmul", "emulator", times);
    Ok(())
}

fn main() -> Result<()> {
    let (options, mut bench) = (Options::parse(), Bench { cpu: Gpu::cpu()?, rows: Vec::new() });
    println!("The CPU device, on {} cores", rayon::current_num_threads());
    println!(
        "{:18}{:>10}{:>12}{:>12}{:>12}",
        "kernel", "beside", "theirs ms", "ours ms", "throughput"
    );
    beside_rayon(&mut bench)?;
    beside_emulator(&mut bench)?;
    options.json.write(&json!({ "cores": rayon::current_num_threads(), "cases": bench.rows }))
}
