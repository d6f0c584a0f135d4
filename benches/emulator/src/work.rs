//! The three computations, each timed as plain Rust and on the emulator, and compared.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use test_support::{Gpu, Random, poisoned, run, upload};

use crate::plain;

const APPLICATIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/applications.ptx"));
const TWINS: &str = include_str!(concat!(env!("OUT_DIR"), "/twins.ptx"));

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Work {
    Matmul,
    Sobel,
    NBody,
}

impl Work {
    /// The usual size, and the one that is about ten times the work.
    pub fn sizes(self) -> [usize; 2] {
        match self {
            Self::Matmul => [256, 560],
            Self::Sobel => [1024, 3240],
            Self::NBody => [2048, 6480],
        }
    }

    pub fn operations(self, n: usize) -> f64 {
        (n as f64).powi(if matches!(self, Self::Matmul) { 3 } else { 2 })
    }

    /// The bytes of its inputs and outputs.
    pub fn bytes(self, n: usize) -> usize {
        match self {
            Self::Matmul => 3 * 4 * n * n,
            Self::Sobel => 2 * 2 * n * n,
            Self::NBody => 28 * n,
        }
    }

    /// The best seconds of plain Rust and of the emulator, which take turns.
    pub fn time(self, n: usize, rounds: usize) -> Result<[f64; 2]> {
        let mut random = Random::new(1);
        let gpu = Gpu::load(if matches!(self, Self::NBody) { TWINS } else { APPLICATIONS });
        let close = |a: &f32, b: &f32| (a - b).abs() <= 1e-3 * (1.0 + b.abs());
        let (times, agree) = match self {
            Self::Matmul => {
                let [a, b] = [(); 2].map(|()| random.vec(n * n, |random| random.f32() - 0.5));
                let (x, y, out) = (upload(&a), upload(&b), poisoned::<f32>(n * n));
                let [x_at, y_at, out_at] = [&x, &y, &out].map(|buffer| buffer.as_device_ptr());
                let (mut expected, tiles) = (vec![0.0; n * n], n as u32 / 16);
                let times = best(
                    rounds,
                    || plain::matmul(black_box(&a), &b, n, &mut expected),
                    || Ok(run!(gpu, "matmul", (tiles, tiles), (16, 16); x_at, n * n, y_at, n * n, out_at, n, n, n)?),
                )?;
                (times, out.as_host_vec()?.iter().zip(&expected).all(|(a, b)| close(a, b)))
            }
            Self::Sobel => {
                let gray = random.vec(n * n, |random| random.u16(..8192));
                let (input, out) = (upload(&gray), poisoned::<u16>(n * n));
                let (from, to) = (input.as_device_ptr(), out.as_device_ptr());
                let (mut expected, blocks) = (vec![0; n * n], (n * n).div_ceil(256) as u32);
                let times = best(
                    rounds,
                    || plain::sobel(black_box(&gray), n, &mut expected),
                    || Ok(run!(gpu, "sobel", blocks, 256; from, n * n, n as u32, n as u32, u16::MAX, to)?),
                )?;
                (times, out.as_host_vec()? == expected)
            }
            Self::NBody => {
                let bodies = random.vec(n, |random| [(); 4].map(|()| random.f32()));
                let (input, out) = (upload(&bodies), poisoned::<f32>(3 * n));
                let (from, to) = (input.as_device_ptr(), out.as_device_ptr());
                let mut expected = vec![[0.0; 3]; n];
                let times = best(
                    rounds,
                    || plain::n_body(black_box(&bodies), &mut expected),
                    || Ok(run!(gpu, "n_body", n.div_ceil(256) as u32, 256; from, n, to, n)?),
                )?;
                let expected = expected.as_flattened();
                (times, out.as_host_vec()?.iter().zip(expected).all(|(a, b)| close(a, b)))
            }
        };
        ensure!(agree, "the emulator's {self:?} differs from plain Rust's");
        Ok(times)
    }
}

fn best(
    rounds: usize,
    mut plain: impl FnMut(),
    mut emulated: impl FnMut() -> Result<()>,
) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..rounds {
        let start = Instant::now();
        plain();
        let middle = Instant::now();
        emulated()?;
        best[1] = best[1].min(middle.elapsed().as_secs_f64());
        best[0] = best[0].min((middle - start).as_secs_f64());
    }
    Ok(best)
}
