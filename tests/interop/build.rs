//! Builds the applications' kernels as the host does.

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() {
    let ptx = std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("kernels.ptx");
    CudaBuilder::new("../../kernels-gpu").arch(NvvmArch::Compute53).copy_to(ptx).build().unwrap();
}
