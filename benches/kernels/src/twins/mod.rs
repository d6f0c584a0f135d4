//! Kernels as a Rust programmer writes them; slices keep their bounds checks. Each file has a twin
//! in `benches/cuda/twins`. `vector_add` is shared with the safe programs.
//!
//! # Safety
//!
//! Each `unsafe` kernel needs the launch shape and the output size that `bench-twins` gives it.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]
#![allow(clippy::needless_range_loop, reason = "a first draft indexes")]

pub mod assorted;
pub mod compute;
pub mod held_out;
pub mod matmul;
pub mod memory;
pub mod polybench;
pub mod robotics;
pub mod rodinia;
pub mod stencil;

pub use crate::vector_add::*;
