//! Builds a kernel crate to PTX. It needs Rust and nothing else.
//!
//! In the host's `build.rs`:
//!
//! ```no_run
//! use cuda_builder::{CudaBuilder, NvvmArch};
//!
//! let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
//! CudaBuilder::new("../kernels")
//!     .arch(NvvmArch::Compute53)
//!     .copy_to(out.join("kernels.ptx"))
//!     .build()
//!     .unwrap();
//! ```
//!
//! The first build on a machine compiles the back end and the device's `core` into a per-user
//! cache. `docs/building.md` lists the environment variables.

mod arch;
mod assembly;
mod backend;
#[allow(missing_docs)]
mod build;
mod build_script;
mod cache;
mod device_cargo;
mod error;
#[allow(missing_docs)]
mod no_ptx;
#[allow(missing_docs)]
mod nvidia;
mod options;
mod progress;
#[allow(missing_docs)]
mod ptxas;
mod rust_src;
mod rustc_messages;
mod staging;
mod sysroot;
#[allow(missing_docs)]
mod toolchain;

pub use arch::NvvmArch;
pub use error::CudaBuilderError;
pub use options::{CudaBuilder, DebugInfo, EmitOption, MathLibrary, PanicReports};

/// For `cargo warpsmith`; not part of the public interface.
#[doc(hidden)]
pub mod tooling {
    pub use crate::build::{Artifact, build, clippy};
    pub use crate::cache::{cache_dir, write_atomically};
    pub use crate::no_ptx::cause as why_no_ptx;
    pub use crate::nvidia::{find_libdevice, find_programs, tools_dir};
    pub use crate::options::{skip_passes, with_remarks};
    pub use crate::ptxas::{Assembled, KernelUsage, assemble};
    pub use crate::rust_src::{find_rust_src, obtain_rust_src};
    pub use crate::toolchain::{PINNED_RUST, Toolchain};
    pub use rustc_codegen_nvvm::Remark;
}
