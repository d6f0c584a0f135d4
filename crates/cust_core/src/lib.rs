//! What kernels, the compiler and the host must agree on.
//!
//! Users need only [`DeviceCopy`] and [`Plain`]. The hidden modules are contracts between Warpsmith's own
//! crates, which always share one version; they are not part of the public interface.
#![no_std]

#[cfg(feature = "manifest")]
extern crate alloc;
#[cfg(any(feature = "toolkit", not(any(target_os = "cuda", target_os = "none"))))]
extern crate std;

#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod device_copy;
#[cfg(feature = "manifest")]
#[doc(hidden)]
pub mod embedded;
#[cfg(feature = "manifest")]
#[doc(hidden)]
pub mod expression;
#[cfg(feature = "manifest")]
#[doc(hidden)]
pub mod manifest;
#[cfg(not(any(target_os = "cuda", target_os = "none")))]
#[doc(hidden)]
pub mod native;
#[doc(hidden)]
pub mod panic_record;
#[cfg(feature = "manifest")]
#[doc(hidden)]
pub mod panic_report;
mod plain;
#[cfg(feature = "toolkit")]
#[doc(hidden)]
pub mod toolkit;
#[doc(hidden)]
pub mod typed;

#[cfg(feature = "derive")]
pub use cuda_std_macros::DeviceCopy;
pub use device_copy::DeviceCopy;
pub use plain::Plain;
#[doc(hidden)]
pub use plain::assert_castable;

/// Where this crate's sources are; the builder compiles the back end against them.
#[cfg(feature = "manifest")]
#[doc(hidden)]
pub const SOURCE_DIR: &str = env!("CARGO_MANIFEST_DIR");
