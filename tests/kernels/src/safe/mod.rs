//! The kernels of `tests/device/safe`.
#![forbid(unsafe_code)]

pub mod arithmetic;
#[cfg(feature = "safe")]
pub mod blocks;
#[cfg(feature = "safe")]
pub mod cells;
#[cfg(feature = "safe")]
pub mod fast_code;
#[cfg(feature = "safe")]
pub mod launches;
#[cfg(feature = "safe")]
pub mod moved_checks;
#[cfg(feature = "safe")]
pub mod outputs;
#[cfg(feature = "safe")]
pub mod panics;
#[cfg(feature = "safe")]
pub mod shared;
#[cfg(feature = "safe")]
pub mod vectors;
#[cfg(feature = "safe")]
pub mod views;

// Another crate's generic kernel, for two more types.
#[cfg(feature = "safe")]
cuda_std::instances!(bench_kernels::programs::matmul<f64, 8>, bench_kernels::programs::matmul<i32, 5>);
