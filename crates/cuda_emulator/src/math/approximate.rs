//! The `.approx` instructions. The results are within the PTX ISA's bounds, and mostly closer to
//! the true value than a GPU's.

use super::native::{NAN_F64, Native};

/// `div.approx.f32`, which multiplies by a reciprocal that is flushed if it is subnormal.
pub fn divide(a: f32, b: f32) -> f32 {
    let huge = b.is_finite() && b.abs() > 2f32.powi(126);
    (if huge { a * 0f32.copysign(b) } else { a / b }).with_nan_of([])
}

/// The `.approx.ftz.f64` instructions read and write only the upper half of a number.
pub fn on_upper_half(bits: u64, function: fn(f64) -> f64) -> u64 {
    const UPPER: u64 = 0xffff_ffff_0000_0000;
    let argument = f64::from_bits(bits & UPPER);
    let result = function(argument);
    match result.is_nan() {
        true if argument.is_nan() => 0x7fff_ffff_0000_0000,
        true => NAN_F64,
        false => result.to_bits() & UPPER,
    }
}
