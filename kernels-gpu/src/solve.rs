//! The vector updates of conjugate gradients. Their scalars stay on the device.

use cuda_std::prelude::*;

/// A quotient that is 0 once the solution is exact, so that further iterations change nothing.
fn ratio(top: f64, bottom: f64) -> f64 {
    if bottom > 0.0 { top / bottom } else { 0.0 }
}

/// Moves the solution along `direction`, whose product with the matrix is `image`.
#[kernel(for_each)]
pub fn advance(
    i: usize,
    size: &[f64],
    curvature: &[f64],
    direction: &[f64],
    image: &[f64],
    diagonal: &[f64],
    solution: &mut f64,
    residual: &mut f64,
    scaled_residual: &mut f64,
) {
    let step = ratio(size[0], curvature[0]);
    *solution += step * direction[i];
    *residual -= step * image[i];
    *scaled_residual = *residual / diagonal[i];
}

/// The next direction, conjugate to all before it.
#[kernel(for_each)]
pub fn turn(
    i: usize,
    size: &[f64],
    old_size: &[f64],
    scaled_residual: &[f64],
    direction: &mut f64,
) {
    *direction = scaled_residual[i] + ratio(size[0], old_size[0]) * *direction;
}
