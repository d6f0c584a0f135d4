//! Kernels for the tests and the benchmark of `cuda_algorithms`.
#![no_std]
#![allow(missing_docs, clippy::missing_safety_doc)]

#[cfg(any(not(target_os = "cuda"), target_feature = "compute_80"))]
pub mod ampere;
#[cfg(any(not(target_os = "cuda"), target_feature = "compute_90a"))]
pub mod hopper;
pub mod inputs;
#[cfg(feature = "own")]
pub mod intervals;
#[cfg(feature = "own")]
pub mod own;
