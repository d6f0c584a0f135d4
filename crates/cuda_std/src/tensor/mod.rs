//! Matrix products on the tensor cores, of `f16` or `bf16` with `f32` sums.
//!
//! [`mma`] is for one warp, from sm_80. [`wgmma`] is for four, and needs sm_90a. Using one on
//! another architecture is a build error.

pub mod mma;
pub mod wgmma;

use cust_core::Plain;
use half::{bf16, f16};

/// What the tensor cores multiply: `f16` and `bf16`.
pub trait Half: Plain + crate::float::sealed::Sealed {
    #[doc(hidden)]
    const IS_BF16: bool;
}

impl Half for f16 {
    const IS_BF16: bool = false;
}

impl Half for bf16 {
    const IS_BF16: bool = true;
}

/// The row and column, within 16 by 8 sums, of a lane's value number `index`.
#[inline(always)]
fn place_of_sum(lane: usize, index: usize) -> [usize; 2] {
    [lane / 4 + index / 2 * 8, lane % 4 * 2 + index % 2]
}
