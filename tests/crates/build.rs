//! Builds the kernels so that their floats must equal the CPU's to the bit.

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() {
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    let builder = CudaBuilder::new("kernels").arch(NvvmArch::Compute53);
    let exact = builder.fma_contraction(false).override_libm(false);
    exact.copy_to(out.join("crates.ptx")).build().unwrap();
}
