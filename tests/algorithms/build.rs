//! Builds the test kernels for the oldest GPU, and those on tensor cores for theirs.

use std::path::PathBuf;

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    let tensor = CudaBuilder::new("kernels").build_args(&["--no-default-features"]);
    for (name, builder) in [
        ("own", CudaBuilder::new("kernels").arch(NvvmArch::Compute53)),
        ("ampere", tensor.clone().arch(NvvmArch::Compute80)),
        ("hopper", tensor.arch(NvvmArch::Compute90a)),
    ] {
        builder.copy_to(out.join(name).with_extension("ptx")).build().unwrap();
    }
}
