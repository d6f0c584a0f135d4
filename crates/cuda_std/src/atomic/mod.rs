//! Atomics with a scope, for integers and floats.
//!
//! An operation is atomic only against threads within its scope: the block (`BlockAtomic*`), the
//! device (`Atomic*`), or the host and all devices (`SystemAtomic*`). A narrower scope is faster.
//! `core::sync::atomic` works too, with the system scope.
//!
//! Before sm_60 and on the Jetson TX2, read-modify-writes reach no further than the device. An
//! `f32` addition in global memory treats subnormal values as zero.

pub mod intrinsics;
pub mod mid;
mod raw;
mod types;

pub use core::sync::atomic::Ordering;

pub use types::*;
