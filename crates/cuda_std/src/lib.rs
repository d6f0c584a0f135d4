//! The standard library of GPU kernels.
//!
//! ```
//! use cuda_std::prelude::*;
//!
//! /// # Safety
//! /// `sum` must have room for `a.len()` values.
//! #[kernel]
//! pub unsafe fn add(a: &[f32], b: &[f32], sum: *mut f32) {
//!     let i = thread::index_1d() as usize;
//!     if i < a.len() {
//!         unsafe { *sum.add(i) = a[i] + b[i] };
//!     }
//! }
//! ```
//!
//! The crate also compiles for the host, so that both sides can share types and functions. There,
//! what needs a GPU panics when called.
#![no_std]
#![cfg_attr(
    target_os = "cuda",
    feature(
        alloc_error_handler,
        allow_internal_unstable,
        asm_experimental_arch,
        core_float_math,
        freeze,
        link_llvm_intrinsics,
        specialization
    ),
    allow(incomplete_features, internal_features)
)]

extern crate alloc;
#[cfg(not(target_os = "cuda"))]
extern crate std;

#[macro_use]
mod assembly;

pub mod atomic;
pub mod device_launch;
pub mod float;
pub mod intrinsics;
pub mod io;
pub mod mem;
pub mod misc;
pub mod ptr;
pub mod shared;
pub mod surface;
pub mod texture;
pub mod thread;
pub mod warp;

#[allow(missing_docs)]
mod kernel_param;
#[cfg(target_os = "cuda")]
mod panic;
mod soft_math;

// The same macros as the prelude's, so that a glob import does not make them ambiguous.
pub use core::{assert_eq, assert_ne};
#[cfg(not(target_os = "cuda"))]
pub use std::{dbg, print, println};

pub use cuda_std_macros::{address_space, externally_visible, gpu_only, kernel, unroll_hints};
pub use float::{FloatExt, GpuFloat};
pub use half::{bf16, f16};
pub use {glam, half};

/// What nearly every kernel uses, and what `std`'s prelude would have brought.
pub mod prelude {
    pub use alloc::borrow::ToOwned;
    pub use alloc::boxed::Box;
    pub use alloc::rc::Rc;
    pub use alloc::string::{String, ToString};
    pub use alloc::vec::Vec;
    pub use alloc::{format, vec};

    pub use crate::{assert_eq, assert_ne, dbg, f16, kernel, print, println, thread};
}

/// What the macros expand to; not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use cust_core::abi::{KernelDescriptor, ParamDescriptor, Str};

    pub use crate::device_launch::private::*;
    #[cfg(target_os = "cuda")]
    pub use crate::io::device::print;
    pub use crate::kernel_param::check_param;
    #[cfg(target_os = "cuda")]
    pub use crate::kernel_param::device::describe_param;
    pub use crate::shared::private::allocate as shared_array;

    #[inline(always)]
    pub fn unroll<const COUNT: u32>() {
        #[cfg(target_os = "cuda")]
        {
            unsafe extern "C" {
                safe fn __warpsmith_unroll(count: u32);
            }
            __warpsmith_unroll(COUNT);
        }
    }
}
