//! The precompiled kernels, which `cuda_algorithms` embeds as PTX. Not part of the public
//! interface.
//!
//! This module's path is part of their fingerprints.
#![allow(clippy::missing_safety_doc, reason = "only `cuda_algorithms` launches these")]

#[cfg(any(
    not(target_os = "cuda"),
    feature = "precompiled-scan",
    feature = "precompiled-select",
    feature = "precompiled-histogram"
))]
pub mod clear;
pub mod decoding;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-fft"))]
pub mod fft;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-random"))]
pub mod fill;
pub mod gemm;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-gemv"))]
pub mod gemv;
mod instances;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-rows"))]
pub mod rows;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-sparse"))]
pub mod sparse;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-transpose"))]
pub mod transpose;
