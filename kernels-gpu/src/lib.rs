//! The kernels of Warpsmith's applications. Each has a module of the same name in `host`.
#![no_std]
#![forbid(unsafe_code)]

pub mod add;
pub mod bandwidth;
pub mod matmul;
pub mod raytrace;
pub mod sobel;
