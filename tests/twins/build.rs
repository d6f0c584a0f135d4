//! Builds the Rust kernels as `cargo xtask build-ptx` would: default options, for sm_53.

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() {
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    CudaBuilder::new("kernels")
        .arch(NvvmArch::Compute53)
        .copy_to(out.join("twins.ptx"))
        .build()
        .unwrap();
}
