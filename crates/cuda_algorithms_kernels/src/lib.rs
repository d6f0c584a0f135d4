//! The device side of `cuda_algorithms`, for your own kernel crate.
//!
//! Define an [`Operator`] or a [`Function`] in that crate, and list the [`kernels`] that will use
//! it. The host's calls then accept it like a built-in one:
//!
//! ```
//! use cuda_algorithms_kernels::{Function, kernels};
//! use cuda_std::glam::Vec3;
//!
//! #[derive(Clone, Copy, cuda_std::Plain)]
//! pub struct Height;
//!
//! impl Function<Vec3> for Height {
//!     type Output = f32;
//!
//!     fn apply(self, point: Vec3) -> f32 {
//!         point.z
//!     }
//! }
//!
//! cuda_std::instances!(kernels::sort<Vec3, Height>);
//! # fn main() {}
//! ```
#![no_std]
#![allow(clippy::needless_range_loop, reason = "counted loops unroll, so arrays stay in registers")]

mod functions;
mod inclusion;
mod interval;
pub mod kernels;
mod matrices;
mod operators;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled"))]
#[doc(hidden)]
#[allow(missing_docs)]
pub mod precompiled;
mod random;

#[allow(deprecated)]
pub use functions::Itself;
pub use functions::{Bin, Convert, EvenBins, Function, Identity, Key, Linear, Within};
pub use inclusion::{Inclusion, Verdict};
pub use interval::{Endpoint, Interval};
pub use matrices::{Epilogue, HalfFloat};
pub use operators::{Max, Min, Operator, Sum};
pub use random::{Philox, Real};

/// Lets the traits gain methods without breaking anyone.
mod sealed {
    pub trait Sealed {}

    macro_rules! sealed {
        ($($type:ty),*) => { $(impl Sealed for $type {})* };
    }
    sealed!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);
    sealed!(cuda_std::f16, cuda_std::bf16);
    impl<T: Sealed> Sealed for Option<T> {}
}
