//! Adds two vectors on the GPU.

fn main() -> cust::error::CudaResult<()> {
    let gpu = host::Gpu::open()?;
    let (a, b) = ([1.0, 2.0, 3.0], [10.0, 20.0, 30.0]);
    println!("{a:?} + {b:?} = {:?} on {}", gpu.add(&a, &b)?, gpu.name()?);
    Ok(())
}
