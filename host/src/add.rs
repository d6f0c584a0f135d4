//! Vector addition.

use anyhow::{Result, ensure};
use cust::Gpu;

use crate::gpu::random_floats;

pub fn add(gpu: &Gpu, a: &[f32], b: &[f32]) -> Result<Vec<f32>> {
    let (a, b, mut sum) = (gpu.upload(a)?, gpu.upload(b)?, gpu.zeros(a.len())?);
    gpu.launch(kernels_gpu::add::add(&a, &b, &mut sum))?;
    Ok(sum.to_vec()?)
}

/// Adds two random vectors, and fails unless the CPU gets the same bits.
pub fn check(gpu: &Gpu, count: usize) -> Result<()> {
    let (a, b) = (random_floats(count, 1), random_floats(count, 2));
    for (i, sum) in add(gpu, &a, &b)?.into_iter().enumerate() {
        ensure!(sum == a[i] + b[i], "element {i} is {sum}, and {} on the CPU", a[i] + b[i]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_around_a_block_match_the_cpu() {
        let gpu = crate::gpu::open().unwrap();
        for count in [0, 1, 255, 256, 257, 5000] {
            check(&gpu, count).unwrap();
        }
    }
}
