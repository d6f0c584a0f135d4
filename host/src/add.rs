//! Vector addition.

use anyhow::{Result, ensure};
use cust::prelude::*;

use crate::gpu::{BLOCK, Gpu, blocks_for, random_floats};

pub fn add(Gpu { module, stream, .. }: &Gpu, a: &[f32], b: &[f32]) -> Result<Vec<f32>> {
    let (a, b, sum) = (a.as_dbuf()?, b.as_dbuf()?, DeviceBuffer::<f32>::zeroed(a.len())?);
    // SAFETY: `sum` is as long as `a`.
    unsafe {
        launch!(module.add<<<blocks_for(a.len())?, BLOCK, 0, stream>>>(
            a.as_device_ptr(), a.len(), b.as_device_ptr(), b.len(), sum.as_device_ptr()
        ))?;
    }
    Ok(sum.as_host_vec()?)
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
        let gpu = Gpu::open().unwrap();
        for count in [0, 1, 255, 256, 257, 5000] {
            check(&gpu, count).unwrap();
        }
    }
}
