//! The heat equation by explicit steps.

use cuda_std::prelude::*;

/// The diffusivity times a step's length, over the square of the spacing. Up to 1/4 is stable.
pub const RATE: f64 = 0.2;

/// One step. Everything outside `field` is at zero.
#[kernel]
pub fn diffuse(field: In2<f64>, next: Out2<f64>) {
    for ([row, col], next) in next {
        let at = |row, col| field.get(row, col).unwrap_or(0.0);
        let around = (at(row.wrapping_sub(1), col) + at(row + 1, col))
            + (at(row, col.wrapping_sub(1)) + at(row, col + 1));
        *next = (1.0 - 4.0 * RATE) * field.at(row, col) + RATE * around;
    }
}
