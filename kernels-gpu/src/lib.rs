//! The kernels of Warpsmith's applications, which `host` launches.
#![no_std]
#![forbid(unsafe_code)]

pub mod add;
pub mod aes;
pub mod bandwidth;
pub mod camera;
pub mod faces;
pub mod heat;
pub mod image;
pub mod matmul;
pub mod nbody;
pub mod options;
pub mod pi;
pub mod raid6;
pub mod raytrace;
pub mod search;
pub mod sivia;
pub mod sobel;
pub mod solve;
pub mod voxels;
