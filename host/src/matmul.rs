//! Matrix multiplication.

use anyhow::{Result, ensure};
use cust::prelude::*;
use kernels_gpu::matmul::TILE;

use crate::gpu::{Gpu, random_floats};

/// The product of `a` (`rows` by `inner`) and `b` (`inner` by `columns`), in row-major order.
pub fn multiply(
    gpu: &Gpu,
    a: &[f32],
    b: &[f32],
    [rows, inner, columns]: [usize; 3],
) -> Result<Vec<f32>> {
    let Gpu { module, stream, .. } = gpu;
    let (a, b, product) =
        (a.as_dbuf()?, b.as_dbuf()?, DeviceBuffer::<f32>::zeroed(rows * columns)?);
    let grid = glam::usizevec2(columns.div_ceil(TILE), rows.div_ceil(TILE));
    // SAFETY: `product` has `rows * columns` values, and a block is one tile.
    unsafe {
        launch!(module.matmul<<<grid, glam::USizeVec2::splat(TILE), 0, stream>>>(
            a.as_device_ptr(), a.len(), b.as_device_ptr(), b.len(), product.as_device_ptr(),
            rows, inner, columns
        ))?;
    }
    Ok(product.as_host_vec()?)
}

/// Multiplies two random matrices, and fails unless each element is within the rounding error of
/// an `f32` sum from the CPU's result in `f64`.
pub fn check(gpu: &Gpu, shape @ [rows, inner, columns]: [usize; 3]) -> Result<()> {
    let (a, b) = (random_floats(rows * inner, 3), random_floats(inner * columns, 4));
    for (i, value) in multiply(gpu, &a, &b, shape)?.into_iter().enumerate() {
        let (row, column) = (i / columns, i % columns);
        let terms =
            (0..inner).map(|k| f64::from(a[row * inner + k]) * f64::from(b[k * columns + column]));
        let exact: f64 = terms.clone().sum();
        let bound = inner as f64 * f64::from(f32::EPSILON) * terms.map(f64::abs).sum::<f64>();
        ensure!(
            (f64::from(value) - exact).abs() <= bound,
            "row {row}, column {column} is {value}, and {exact} on the CPU"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_around_a_tile_match_the_cpu() {
        let gpu = Gpu::open().unwrap();
        assert_eq!(
            multiply(&gpu, &[1.0, 2.0], &[3.0, 4.0, 5.0, 6.0], [1, 2, 2]).unwrap(),
            [13.0, 16.0]
        );
        for shape in [[1, 1, 1], [16, 16, 16], [15, 33, 17], [40, 1, 3], [2, 0, 2]] {
            check(&gpu, shape).unwrap();
        }
    }
}
