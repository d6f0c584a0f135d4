//! Calls cuBLAS, through `cudarc`, on buffers and a stream of `cust`, after a Rust kernel.
//!
//! It needs a GPU and `libcublas.so`: `cargo run -p host --features cublas --example cublas`.

use anyhow::{Result, ensure};
use cudarc::cublas::{result, sys};
use cust::Gpu;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
const COUNT: u32 = 1000;

fn main() -> Result<()> {
    // This is the device's primary context, which cuBLAS uses too.
    let gpu = Gpu::open(PTX)?;
    ensure!(!gpu.device().is_emulated(), "cuBLAS cannot use the emulator; this needs a GPU");
    let _current = cust::context::Context::new(gpu.device())?;
    // SAFETY: only tries to load NVIDIA's library.
    ensure!(unsafe { sys::is_culib_present() }, "libcublas.so is not on the library path");

    let counting: Vec<f32> = (1..=COUNT).map(|value| value as f32).collect();
    let (a, ones) = (gpu.upload(&counting)?, gpu.upload(&[1.0f32; COUNT as usize])?);
    let mut sum = gpu.zeros(a.len())?;
    gpu.launch(kernels_gpu::add::add(&a, &ones, &mut sum))?;

    let (blas, mut dot) = (result::create_handle()?, 0.0);
    // SAFETY: both buffers hold `COUNT` floats. cuBLAS queues on our stream, after the
    // kernel, and waits for the result before it returns.
    unsafe {
        result::set_stream(blas, gpu.stream().as_inner().cast())?;
        let (x, y) = (sum.as_device_ptr().as_ptr(), ones.as_device_ptr().as_ptr());
        sys::cublasSdot_v2(blas, COUNT as i32, x, 1, y, 1, &mut dot).result()?;
        result::destroy_handle(blas)?;
    }

    let expected = (COUNT * (COUNT + 1) / 2 + COUNT) as f32;
    ensure!(dot == expected, "cuBLAS gave {dot}, not {expected}");
    println!("cuBLAS summed the kernel's output: {dot}");
    Ok(())
}
