//! Adds two vectors on the GPU.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = host::open()?;
    let (a, b) = ([1.0, 2.0, 3.0], [10.0, 20.0, 30.0]);
    let sum = host::add(&gpu, &a, &b)?;
    println!("{a:?} + {b:?} = {sum:?} on {}", gpu.device().name()?);
    Ok(())
}
