//! Kernels as a Rust programmer writes them; slices keep their bounds checks. Each file has a twin in `../cuda`.
//!
//! # Safety
//!
//! Each `unsafe` kernel needs the launch shape and the output size that `../src/cases.rs` gives it.
#![allow(missing_docs, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

pub mod compute;
pub mod matmul;
pub mod memory;
pub mod stencil;
