//! The kernels of the tests in `tests/gpu`, one module for each module there.
//!
//! # Safety
//!
//! Each kernel needs the launch shape and the buffer sizes that its test gives it.
#![allow(missing_docs, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

extern crate alloc;

/// A module that links the device runtime loads slowly, so those kernels get a build of their own.
#[cfg(any(feature = "device-launch", not(target_os = "cuda")))]
pub mod device_launch;

macro_rules! ordinary_modules {
    ($($name:ident)*) => {$(
        #[cfg(not(all(feature = "device-launch", target_os = "cuda")))]
        pub mod $name;
    )*};
}
ordinary_modules!(atomics barriers language memory panics parameters textures warp);

/// This thread's number in the launch.
pub fn me() -> usize {
    cuda_std::thread::index() as usize
}
