//! The standard library of GPU kernels.
//!
//! ```
//! use cuda_std::prelude::*;
//!
//! #[kernel]
//! pub fn add(a: &[f32], b: &[f32], sum: Out<f32>) {
//!     for (i, sum) in sum {
//!         *sum = a[i] + b[i];
//!     }
//! }
//! ```
//!
//! A safe kernel writes through a [`view`], and cooperates with other threads through its
//! [`block`]. An `unsafe fn` kernel takes raw pointers, and uses [`thread`], [`shared`] and
//! [`warp`] directly.
//!
//! The crate also compiles for the host, so that host and device can share types and functions, and
//! the CPU device can run safe kernels. Outside a kernel, a function that needs one panics.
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
        rustc_attrs,
        specialization
    ),
    allow(incomplete_features, internal_features)
)]

extern crate alloc;
// For the attributes, whose expansions name this crate.
#[cfg(target_os = "cuda")]
extern crate self as cuda_std;
#[cfg(not(target_os = "cuda"))]
extern crate std;

#[macro_use]
mod assembly;

pub mod async_copy;
pub mod atomic;
pub mod block;
pub mod cell;
pub mod convert;
pub mod device_launch;
pub mod float;
pub mod integer;
pub mod intrinsics;
pub mod io;
pub mod matrix;
pub mod mem;
pub mod misc;
pub mod ptr;
pub mod shared;
pub mod surface;
pub mod tensor;
pub mod texture;
pub mod thread;
pub mod vector;
pub mod view;
pub mod warp;

mod constant;
#[allow(missing_docs)]
mod entry;
#[allow(missing_docs)]
mod kernel_param;
#[cfg(not(target_os = "cuda"))]
#[allow(missing_docs)]
mod native;
#[cfg(target_os = "cuda")]
mod panic;
mod soft_math;

// The same macros as the prelude's, so that a glob import does not make them ambiguous.
pub use core::{assert_eq, assert_ne};
#[cfg(not(target_os = "cuda"))]
pub use std::{dbg, print, println};

use cuda_std_macros::collective;
pub use cuda_std_macros::{
    Plain, address_space, externally_visible, gpu_only, instances, kernel, unroll, unroll_hints,
};
pub use cust_core::Plain;
pub use cust_core::typed::Constant;
pub use float::{FloatExt, GpuFloat, bf16x2, f16x2};
pub use half::{bf16, f16};
pub use {glam, half};

/// What nearly every kernel uses, and the items that `std`'s prelude would provide.
pub mod prelude {
    pub use alloc::borrow::ToOwned;
    pub use alloc::boxed::Box;
    pub use alloc::rc::Rc;
    pub use alloc::string::{String, ToString};
    pub use alloc::vec::Vec;
    pub use alloc::{format, vec};

    pub use crate::block::{Block, Block2, Grid, Warp};
    pub use crate::cell::Cell;
    pub use crate::view::{
        Append, Cells2, Cells3, Cells4, In2, In3, In4, Out, Out2, Out3, Out4, OutPlanes, OutRow,
        OutStrided, OutSurface, OutTile, Sampler,
    };
    pub use crate::{
        Plain, asm, assert_eq, assert_ne, bf16, dbg, f16, kernel, print, println, thread, unroll,
        unroll_hints,
    };
}

/// What the macros expand to; not part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use cust_core::abi::{KernelDescriptor, ParamDescriptor, Str, TypedDescriptor};
    #[cfg(not(target_os = "cuda"))]
    pub use cust_core::native::{SharedStatic, submit};
    pub use cust_core::typed::*;

    pub use crate::device_launch::private::*;
    pub use crate::entry::{Count, Counts, borrow, reduce, this_thread};
    #[cfg(target_os = "cuda")]
    pub use crate::io::device::print;
    pub use crate::kernel_param::check_param;
    #[cfg(target_os = "cuda")]
    pub use crate::kernel_param::device::describe_param;
    #[cfg(not(target_os = "cuda"))]
    pub use crate::native::{argument, bytes_of, run_threads};
    pub use crate::shared::private::allocate as shared_array;

    /// The type that a function pointer returns.
    pub type ResultOf<F> = <F as Returns>::Result;

    pub trait Returns {
        type Result;
    }

    impl<A, R> Returns for fn(A) -> R {
        type Result = R;
    }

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
