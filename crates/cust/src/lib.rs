//! The host side of Warpsmith: devices, memory, streams and kernel launches.
//!
//! # The safe API
//!
//! Start with [`Gpu`], which loads a kernel crate's PTX, allocates [`Buffer`](gpu::Buffer)s and
//! launches kernels with no `unsafe`. Both types are in the [`prelude`], and the [`gpu`] module has
//! the rest.
//!
//! ```no_run
//! use cuda_std::prelude::{Out, kernel};
//! use cust::prelude::*;
//!
//! // This belongs in the crate that `ptx` is built from.
//! #[kernel]
//! pub fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
//!     y.for_each(|(i, y)| *y += a * x[i]);
//! }
//!
//! fn double(ptx: &str, values: &[f32]) -> cust::gpu::Result<Vec<f32>> {
//!     let gpu = Gpu::open(ptx)?;
//!     let (x, mut y) = (gpu.upload(values)?, gpu.zeros::<f32>(values.len())?);
//!     gpu.launch(saxpy(2.0, &x, &mut y))?; // Returns at once.
//!     y.to_vec() // Waits for the kernel.
//! }
//! ```
//!
//! # The low-level API
//!
//! The other modules, such as [`context`], [`memory`], [`module`] and [`stream`], follow CUDA's
//! driver API and implement Rust-CUDA's interface. Use them to launch `unsafe` kernels by name with
//! [`launch!`], or to port a Rust-CUDA program.
//!
//! # Drivers and contexts
//!
//! Every call goes through one table of driver functions, filled from NVIDIA's `libcuda.so.1` or
//! from the emulator, so a program needs no CUDA toolkit to build and no GPU to run. The
//! environment variable `WARPSMITH_DEVICE` chooses: `auto`, `gpu` or `emulator`.
//!
//! Each resource keeps its context alive and makes it current for the length of a call, so
//! resources may be used and dropped in any order and on any thread. Constructors use the calling
//! thread's current context.

mod compat;
mod core;
mod driver;
pub mod emulator;
pub mod error;
pub mod gpu;
pub mod nvtx;
pub mod sys;

use std::fmt;

pub use compat::{
    context, device, event, function, graph, link, memory, module, stream, surface, texture, util,
};
pub use cuda_std_macros::HostDeviceCopy as DeviceCopy;
pub use gpu::Gpu;

use crate::context::Context;
use crate::core::refuse;
use crate::device::Device;
use crate::error::{CudaError, CudaResult, Publish};

/// What most programs need: [`Gpu`] and its buffers, and the main types of the low-level API.
pub mod prelude {
    // Not `gpu::Result`, which would shadow the standard one.
    pub use crate::gpu::{Buffer, Gpu, HostBuffer, ManagedBuffer};

    pub use crate::context::{Context, ContextFlags};
    pub use crate::device::Device;
    pub use crate::event::{Event, EventFlags, EventStatus};
    pub use crate::function::Function;
    pub use crate::memory::{
        CopyDestination, DeviceBuffer, DevicePointer, DeviceSlice, DeviceVariable, UnifiedBuffer,
    };
    pub use crate::module::Module;
    pub use crate::stream::{Stream, StreamFlags};
    pub use crate::util::*;
    pub use crate::{CudaFlags, launch, launch_cooperative};
}

bitflags::bitflags! {
    /// Options of [`init`]. The driver defines none, so pass `CudaFlags::empty()`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CudaFlags: u32 {}
}

/// Loads and starts the driver. Any other call does so too; this one only does it sooner.
pub fn init(flags: CudaFlags) -> CudaResult<()> {
    if flags.bits() != 0 {
        return refuse(CudaError::InvalidValue, "init", "the driver defines no flags").publish();
    }
    driver::get().map(drop).publish()
}

/// Starts the driver and makes the first device's context current.
#[must_use = "the context ends when this value and all its resources are dropped"]
pub fn quick_init() -> CudaResult<Context> {
    Context::new(Device::get_device(0)?)
}

/// A release of CUDA, such as 10.2.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct CudaApiVersion {
    /// 1000 * major + 10 * minor.
    version: i32,
}

impl CudaApiVersion {
    /// The newest release that the driver supports.
    pub fn get() -> CudaResult<Self> {
        Ok(driver::get().publish()?.version)
    }

    /// The 10 of 10.2.
    pub fn major(self) -> i32 {
        self.version / 1000
    }

    /// The 2 of 10.2.
    pub fn minor(self) -> i32 {
        self.version % 1000 / 10
    }

    /// The newest version of PTX that a driver of this release reads, as `(major, minor)`.
    pub fn newest_ptx(self) -> (u32, u32) {
        match (self.major() as u32, self.minor() as u32) {
            (10, minor) => (6, minor + 3),
            (12, minor @ 6..) => (8, minor - 1),
            (major @ 11.., minor) => (major - 4, minor),
            (major, minor) => (major.saturating_sub(3), minor),
        }
    }
}

impl fmt::Display for CudaApiVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major(), self.minor())
    }
}

#[cfg(test)]
mod tests {
    use super::CudaApiVersion;

    #[test]
    fn each_release_reads_the_ptx_that_nvidia_lists_for_it() {
        let listed = [
            (9020, (6, 2)),
            (10020, (6, 5)),
            (11040, (7, 4)),
            (12050, (8, 5)),
            (12060, (8, 5)),
            (12090, (8, 8)),
            (13000, (9, 0)),
        ];
        for (version, ptx) in listed {
            assert_eq!(CudaApiVersion { version }.newest_ptx(), ptx, "{version}");
        }
    }
}
