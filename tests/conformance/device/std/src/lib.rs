//! As much of `std` as the tests of `core` and `alloc` need, for the device.
#![no_std]
#![feature(
    allocator_api,
    asm_experimental_arch,
    const_eval_select,
    core_intrinsics,
    f16,
    min_specialization,
    str_from_raw_parts
)]
#![allow(internal_features)]
#![warn(clippy::undocumented_unsafe_blocks)]

extern crate alloc as alloc_crate;

pub mod hint;
mod one_thread;

pub use core::*;

pub use alloc_crate::{borrow, boxed, fmt, format, rc, slice, str, string, vec};
pub use conformance_macros::test;

pub mod prelude {
    pub use core::prelude::rust_2024::*;

    pub use alloc_crate::borrow::ToOwned;
    pub use alloc_crate::boxed::Box;
    pub use alloc_crate::string::{String, ToString};
    pub use alloc_crate::vec::Vec;
    pub use cuda_std::{FloatExt as _, GpuFloat as _};

    /// For a helper of tests that are left out.
    pub trait HalfExp2 {
        fn exp2(self) -> Self;
    }

    impl HalfExp2 for f16 {
        fn exp2(self) -> Self {
            (self as f32).exp2() as f16
        }
    }
}

/// Only a test that fails has anything to say, and its panic gives the line.
#[macro_export]
macro_rules! println {
    ($($argument:tt)*) => {
        if false {
            let _ = format_args!($($argument)*);
        }
    };
}

#[macro_export]
macro_rules! eprintln {
    ($($argument:tt)*) => { $crate::println!($($argument)*) };
}

#[macro_export]
macro_rules! print {
    ($($argument:tt)*) => { $crate::println!($($argument)*) };
}

#[macro_export]
macro_rules! dbg {
    ($value:expr) => {
        $value
    };
}

pub mod alloc {
    pub use alloc_crate::alloc::{Global as System, *};
}

pub mod collections {
    pub use alloc_crate::collections::*;

    pub type HashMap<K, V> = hashbrown::HashMap<K, V>;
    pub type HashSet<T> = hashbrown::HashSet<T>;
}

pub mod ffi {
    pub use core::ffi::*;

    pub use alloc_crate::ffi::{CString, NulError};

    pub enum OsStr {}
}

#[expect(deprecated)]
pub mod hash {
    pub use core::hash::{SipHasher as DefaultHasher, *};

    /// Not random, so that a failure repeats.
    pub type RandomState = BuildHasherDefault<DefaultHasher>;
}

pub mod os {
    pub use core::ffi as raw;
}

pub mod panic {
    pub use core::panic::*;

    /// It catches nothing, so a test that needs it to is left out.
    pub fn catch_unwind<R>(action: impl FnOnce() -> R) -> Result<R, core::convert::Infallible> {
        Ok(action())
    }
}

pub mod process {
    /// What a test returns.
    pub trait Termination {
        fn is_success(&self) -> bool;
    }

    impl Termination for () {
        fn is_success(&self) -> bool {
            true
        }
    }

    impl<E> Termination for Result<(), E> {
        fn is_success(&self) -> bool {
            self.is_ok()
        }
    }
}

pub mod sync {
    pub use core::sync::*;

    pub use alloc_crate::sync::*;

    pub use crate::one_thread::{Mutex, MutexGuard, OnceLock};

    pub mod mpsc {
        pub fn channel() {}
    }
}

pub mod task {
    pub use core::task::*;

    pub use alloc_crate::task::*;
}

pub mod thread {
    pub use crate::one_thread::{LocalKey, OneThread};

    pub struct Thread;

    impl Thread {
        pub fn unpark(&self) {}
    }

    pub fn current() -> Thread {
        Thread
    }

    /// Wakes at once, as it may.
    pub fn park() {}

    pub fn panicking() -> bool {
        false
    }
}

// The rest is only imported, or is used to describe a failure.

pub mod env {
    pub fn var(name: &str) -> Result<crate::string::String, &str> {
        Err(name)
    }
}

pub mod fs {
    pub fn write<T>(path: &str, _contents: T) -> Result<(), &str> {
        Err(path)
    }
}

pub mod path {
    pub enum Path {}
}
