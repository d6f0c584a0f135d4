//! Calls cuBLAS, through `cudarc`, on buffers and a stream of `cust`, after a Rust kernel.
//!
//! It needs a GPU and `libcublas.so`: `cargo run -p host --features cublas --example cublas`.

use anyhow::{Result, ensure};
use cudarc::cublas::{result, sys};
use cust::prelude::*;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
const COUNT: u32 = 1000;

fn main() -> Result<()> {
    // This is the device's primary context, which cuBLAS uses too.
    let context = cust::quick_init()?;
    ensure!(!context.device().is_emulated(), "cuBLAS cannot use the emulator; this needs a GPU");
    // SAFETY: only tries to load NVIDIA's library.
    ensure!(unsafe { sys::is_culib_present() }, "libcublas.so is not on the library path");
    let module = Module::from_ptx(PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    let counting: Vec<f32> = (1..=COUNT).map(|value| value as f32).collect();
    let (a, ones) = (counting.as_dbuf()?, [1.0f32; COUNT as usize].as_dbuf()?);
    let sum = DeviceBuffer::<f32>::zeroed(a.len())?;

    let (blas, mut dot) = (result::create_handle()?, 0.0);
    // SAFETY: all three buffers hold `COUNT` floats. cuBLAS queues on our stream, after the
    // kernel, and waits for the result before it returns.
    unsafe {
        launch!(module.add<<<COUNT.div_ceil(256), 256, 0, stream>>>(
            a.as_device_ptr(), a.len(), ones.as_device_ptr(), ones.len(), sum.as_device_ptr()
        ))?;
        result::set_stream(blas, stream.as_inner().cast())?;
        let (x, y) = (sum.as_device_ptr().as_ptr(), ones.as_device_ptr().as_ptr());
        sys::cublasSdot_v2(blas, COUNT as i32, x, 1, y, 1, &mut dot).result()?;
        result::destroy_handle(blas)?;
    }

    let expected = (COUNT * (COUNT + 1) / 2 + COUNT) as f32;
    ensure!(dot == expected, "cuBLAS gave {dot}, not {expected}");
    println!("cuBLAS summed the kernel's output: {dot}");
    Ok(())
}
