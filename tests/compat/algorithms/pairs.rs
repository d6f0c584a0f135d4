//! The source of `pairs-0.50.0.ptx`. Neither file may change.
//!
//! That release sorted pairs of small elements in smaller tiles, so it needs more blocks.

use cuda_algorithms_kernels::{Function, kernels};
use cuda_std::Plain;

#[derive(Clone, Copy, Plain)]
pub struct LowByte;

impl Function<u32> for LowByte {
    type Output = u8;

    fn apply(self, value: u32) -> u8 {
        value as u8
    }
}

cuda_std::instances!(kernels::sort<u32, LowByte, u32>);
