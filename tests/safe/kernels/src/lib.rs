//! The kernels of the tests in `../gpu`.
#![no_std]
#![forbid(unsafe_code)]
#![allow(missing_docs)]

pub mod blocks;
pub mod launches;
pub mod moved_checks;
pub mod panics;
pub mod views;

// Another crate's generic kernel, for two more types.
cuda_std::instances!(safe_programs::matmul<f64, 8>, safe_programs::matmul<i32, 5>);
