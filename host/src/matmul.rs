//! Matrix multiplication.

use anyhow::{Result, ensure};
use cust::Gpu;
use kernels_gpu::matmul::matmul;

use crate::gpu::random_floats;

/// The product of `a` (`rows` by `inner`) and `b` (`inner` by `columns`), in row-major order.
pub fn multiply(
    gpu: &Gpu,
    a: &[f32],
    b: &[f32],
    [rows, inner, columns]: [usize; 3],
) -> Result<Vec<f32>> {
    let (a, b, mut product) = (gpu.upload(a)?, gpu.upload(b)?, gpu.zeros(rows * columns)?);
    gpu.launch(matmul(a.rows(inner), b.rows(columns), product.rows_mut(columns)))?;
    Ok(product.to_vec()?)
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
        let gpu = crate::gpu::open().unwrap();
        assert_eq!(
            multiply(&gpu, &[1.0, 2.0], &[3.0, 4.0, 5.0, 6.0], [1, 2, 2]).unwrap(),
            [13.0, 16.0]
        );
        for shape in [[1, 1, 1], [16, 16, 16], [15, 33, 17], [40, 1, 3], [2, 0, 2]] {
            check(&gpu, shape).unwrap();
        }
    }
}
